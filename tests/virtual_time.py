"""Runs a coroutine on a clock that jumps to the next timer, so that a test of waiting takes no time."""

import asyncio
import selectors


class _JumpingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "it would wait forever"
        self.now += timeout + 1e-10  # A timer that rounding sets to the present must still see time pass.
        return []


class _VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _JumpingSelector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def run(coroutine):
    with asyncio.Runner(loop_factory=_VirtualLoop) as runner:
        return runner.run(coroutine)


def now():
    return round(asyncio.get_running_loop().time(), 6)
