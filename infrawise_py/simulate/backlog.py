"""The model: one queue, one mapping's pollers, one function and one downstream.

From AWS's documentation: the ramp, the cap, and that a throttled batch is retried until its visibility timeout ends
while the mapping scales back. AWS publishes none of the timings below. docs/simulate.md says which were fitted.
"""

import random
from collections import deque
from collections.abc import Generator
from typing import NamedTuple

import simpy
from msgspec.structs import replace

from infrawise_py.providers.aws import limits
from infrawise_py.simulate.scenario import Result, Sample, Scenario

FIRST_RETRY_DELAY = 2.0  # Seconds from a throttle to the first retry.
LONGEST_RETRY_DELAY = 16.0
BACK_OFF_PAUSE = 1.0  # A poller's wait before its next receive, while the mapping is backing off.
SAMPLES = 120

Process = Generator[simpy.Event, object, None]


class Assumed(NamedTuple):
    """The timings that no experiment has fixed."""

    back_off_period: float = 15  # How long after a throttle or an error the mapping backs off, and does not grow.
    retry_growth: float = 2
    jitter: float = 0.5  # Each wait varies by up to this share, either way.
    refusal_time: float = 1  # How long an invocation runs before it fails to connect.


# Each is run with a seed of its own. The first two move the counts most.
OTHER_ASSUMPTIONS = (
    Assumed(back_off_period=120),
    Assumed(back_off_period=60),
    Assumed(retry_growth=1.5, refusal_time=0.5),
    Assumed(retry_growth=3, refusal_time=5),
    Assumed(jitter=0.25),
    Assumed(jitter=0.75),
    Assumed(),
    Assumed(),
)
LONG_RUN = 30_000  # Past this many invocations and throttles, only the first two are tried.
_RANGED = ("handled", "dead_lettered", "expired", "duplicates", "throttles", "errors", "seconds_to_drain")


def simulate(scenario: Scenario) -> Result:
    first = _Run(scenario, Assumed()).result()
    if not (first.throttles or first.errors):  # Then nothing waits, so neither seeds nor assumptions matter.
        return first
    is_long = scenario.messages / scenario.batch + first.throttles + first.errors > LONG_RUN
    others = enumerate(OTHER_ASSUMPTIONS[: 2 if is_long else None], scenario.seed + 1)
    runs = [first, *(_Run(replace(scenario, seed=seed), assumed).result() for seed, assumed in others)]
    keys = dict(zip(Result.__struct_fields__, Result.__struct_encode_fields__, strict=True))
    values = {keys[name]: [getattr(run, name) for run in runs] for name in _RANGED}
    return replace(first, ranges={key: (min(each), max(each)) for key, each in values.items()})


class _Queue:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.visible = deque(range(scenario.messages))
        self.held = scenario.messages  # Neither deleted nor dead-lettered.
        self.handled = self.duplicates = self.dead_lettered = self.handled_and_dead_lettered = 0
        self._receives = [0] * scenario.messages
        self._done = bytearray(scenario.messages)
        self._moved = bytearray(scenario.messages)

    def receive(self) -> list[int]:
        batch: list[int] = []
        while self.visible and len(batch) < self._scenario.batch:
            message = self.visible.popleft()
            if self._done[message]:
                continue
            # SQS moves a message when a receive finds it out of tries, not when the last try ends.
            if self._receives[message] == self._scenario.max_receives:
                self._moved[message] = True
                self.dead_lettered += 1
                self.held -= 1
            else:
                self._receives[message] += 1
                batch.append(message)
        return batch

    def finish(self, batch: list[int]) -> None:
        for message in batch:
            if self._done[message]:
                self.duplicates += 1
                continue
            self._done[message] = True
            self.handled += 1
            if self._moved[message]:
                self.dead_lettered -= 1
                self.handled_and_dead_lettered += 1
            else:
                self.held -= 1


class _Run:
    def __init__(self, scenario: Scenario, assumed: Assumed) -> None:
        self._scenario, self._assumed = scenario, assumed
        self._clock = simpy.Environment()
        self._random = random.Random(scenario.seed)
        self._queue = _Queue(scenario)
        self._limit = scenario.pool if scenario.reserved is None else scenario.reserved
        self._most_pollers = min(filter(None, (scenario.cap, scenario.groups, limits.SQS_MAX_CONCURRENCY)))
        self._fewest_pollers = min(limits.SQS_START_CONCURRENCY, self._most_pollers)
        self._pollers = self._running = self._connected = self._throttles = self._errors = self._peak = 0
        self._peaked_at = self._busy_until = self._backing_off_until = 0.0
        self._growing = False
        self._samples: list[Sample] = []
        self._interval, self._interval_peak = min(1.0, scenario.duration), 0

    def result(self) -> Result:
        scenario, queue = self._scenario, self._queue
        self._wake()
        self._clock.process(self._sample())
        self._clock.run()
        expired = scenario.messages - queue.handled - queue.dead_lettered
        fills_pool = scenario.reserved is None and self._peak == scenario.pool
        drained = max(self._busy_until, scenario.retention if expired else 0)
        return Result(
            handled=queue.handled,
            dead_lettered=queue.dead_lettered,
            expired=expired,
            duplicates=queue.duplicates,
            handled_and_dead_lettered=queue.handled_and_dead_lettered,
            throttles=self._throttles,
            errors=self._errors,
            peak_concurrency=self._peak,
            seconds_to_peak=round(self._peaked_at, 3),
            seconds_to_drain=round(drained, 3),
            seconds_to_fill_pool=round(self._peaked_at, 3) if fills_pool else None,
            scenario=scenario,
            series=self._samples,
        )

    def _has_work(self) -> bool:
        return bool(self._queue.visible) and self._clock.now < self._scenario.retention

    def _wait(self, seconds: float) -> simpy.Event:
        return self._clock.timeout(self._jittered(seconds))

    def _jittered(self, seconds: float) -> float:
        return seconds * self._random.uniform(1 - self._assumed.jitter, 1 + self._assumed.jitter)

    def _wake(self) -> None:
        while self._pollers < self._fewest_pollers:
            self._add_poller()
        if not self._growing and self._pollers < self._most_pollers:
            self._growing = True
            self._clock.process(self._grow())

    def _add_poller(self) -> None:
        self._pollers += 1
        self._clock.process(self._poll())

    def _grow(self) -> Process:
        while self._has_work() and self._pollers < self._most_pollers:
            yield self._clock.timeout(max(60 / limits.SQS_RAMP_PER_MINUTE, self._backing_off_until - self._clock.now))
            if self._clock.now >= self._backing_off_until and self._pollers < self._most_pollers:
                self._add_poller()
        self._growing = False

    def _poll(self) -> Process:
        clock = self._clock
        while self._has_work():
            held, batch = self._queue.held, self._queue.receive()
            if held != self._queue.held:
                self._busy_until = max(self._busy_until, clock.now)
            if not batch:
                break
            deadline = clock.now + self._scenario.visibility
            if self._running >= self._limit:
                yield from self._retry(deadline)
            succeeded = False
            if self._running < self._limit:
                succeeded = yield from self._invoke(batch, deadline)
            else:
                self._reappear(batch, deadline)
                yield clock.timeout(max(0.0, deadline - clock.now))
            if not succeeded and self._pollers > self._fewest_pollers:
                break
            if clock.now < self._backing_off_until:
                yield self._wait(BACK_OFF_PAUSE)
        self._pollers -= 1
        if self._has_work():
            self._wake()

    def _retry(self, deadline: float) -> Process:
        """Ends when the function has room, or when the next try would come too late."""
        delay = FIRST_RETRY_DELAY
        while self._running >= self._limit:
            self._throttles += 1
            self._backing_off_until = self._clock.now + self._assumed.back_off_period
            wait = self._jittered(delay)
            if self._clock.now + wait >= deadline:
                return
            yield self._clock.timeout(wait)
            delay = min(delay * self._assumed.retry_growth, LONGEST_RETRY_DELAY)

    def _invoke(self, batch: list[int], deadline: float) -> Generator[simpy.Event, object, bool]:
        clock, scenario = self._clock, self._scenario
        self._running += 1
        self._interval_peak = max(self._interval_peak, self._running)
        if self._running > self._peak:
            self._peak, self._peaked_at = self._running, clock.now
        connects = self._connected != scenario.connections
        self._connected += connects
        takes = scenario.duration if connects else min(scenario.duration, self._assumed.refusal_time)
        if not connects or clock.now + takes > deadline:
            self._reappear(batch, deadline)
        yield clock.timeout(takes)
        self._running -= 1
        self._connected -= connects
        self._busy_until = clock.now
        if connects:
            self._queue.finish(batch)
        else:
            self._errors += 1
            self._backing_off_until = clock.now + self._assumed.back_off_period
        return connects

    def _reappear(self, batch: list[int], deadline: float) -> None:
        def show(_: object) -> None:
            self._queue.visible.extendleft(reversed(batch))  # SQS hands out roughly the oldest first.
            self._wake()

        self._clock.timeout(max(0.0, deadline - self._clock.now)).callbacks.append(show)

    def _sample(self) -> Process:
        """The length of the run is not known beforehand, so the interval doubles whenever the series is full."""
        queue, samples = self._queue, self._samples
        while self._pollers or (queue.held and self._clock.now < self._scenario.retention):
            yield self._clock.timeout(self._interval)
            now = round(self._clock.now, 3)
            backlog = queue.held if now < self._scenario.retention else 0
            samples.append(
                Sample(now, self._interval_peak, backlog, queue.handled, queue.dead_lettered, self._throttles)
            )
            self._interval_peak = self._running
            if len(samples) == 2 * SAMPLES:
                pairs = zip(samples[::2], samples[1::2], strict=True)
                samples[:] = [replace(b, concurrency=max(a.concurrency, b.concurrency)) for a, b in pairs]
                self._interval *= 2
