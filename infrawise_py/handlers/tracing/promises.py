"""Promises, tasks and futures."""

from collections.abc import Callable
from itertools import count

from infrawise_py.handlers.tracing.containers import named
from infrawise_py.handlers.tracing.operators import as_seq
from infrawise_py.handlers.tracing.run import BAD, Jumped, Run
from infrawise_py.handlers.tracing.values import Called, Native, Obj, Opaque, Promise, Seq, Value, is_callable

OF_PROMISES: dict[str, Callable[[Run, Value, Called], Value]] = {}


def _chained(run: Run, before: Value, called: Called, on_value: Value, on_error: Value) -> Promise:
    def follow() -> Value:
        try:
            value = run.settle(before)
            if on_error is not None:
                run.may_fail(called.site)
        except Jumped as jump:
            if on_error is None:
                raise
            run.note_catch(jump.value, called.site.at)
            return run.call(on_error, called.given(jump.value))
        return value if on_value is None else run.call(on_value, called.given(value))

    after = run.promise(follow)
    after.work = range(
        min(_work(before).start if _work(before) else after.work.start, after.work.start), after.work.stop
    )
    return after


def _work(value: Value) -> range:
    if isinstance(value, Opaque) and value.work is not None:
        return range(value.work, value.work + 1)
    return value.work if isinstance(value, Promise) else range(0)


@named(OF_PROMISES, "then thenapply thenaccept thencompose")
def _then(run: Run, before: Value, called: Called) -> Value:
    return _chained(run, before, called, called.argument(0), called.argument(1))


@named(OF_PROMISES, "catch exceptionally")
def _catch(run: Run, before: Value, called: Called) -> Value:
    return _chained(run, before, called, None, called.argument(0))


@named(OF_PROMISES, "finally promise configureawait getawaiter")
def _same(run: Run, before: Value, called: Called) -> Value:
    if is_callable(called.argument(0)):
        run.call(called.argument(0), called.given())
    return _chained(run, before, called, None, None)


@named(OF_PROMISES, "result get join wait getresult")
def _waited(run: Run, before: Value, _: Called) -> Value:
    return run.settle(before)


def _gathered(run: Run, called: Called, outcome: Callable[[Promise], Value]) -> Promise:
    given = (
        called.arguments
        if len(called.arguments) != 1 or isinstance(called.argument(0), Promise)
        else called.argument(0)
    )
    parts = Seq(given) if isinstance(given, list) else as_seq(given)
    settled = [_chained(run, each, called, None, None) for each in parts.items]
    for each in settled:
        each.is_observed = True
    whole = run.promise(lambda: Seq([outcome(each) for each in settled], is_vague=parts.is_vague))
    whole.work = range(min((each.work.start for each in settled), default=0), len(run.work))
    return whole


def all_of(run: Run, called: Called) -> Value:
    def kept(promise: Promise) -> Value:
        if promise.is_rejected:
            run.note_catch(promise.value, called.site.at)
        return promise.value

    return _gathered(run, called, kept if called.keywords.get("return_exceptions") else run.settle)


def all_settled(run: Run, called: Called) -> Value:
    positions, last = count(), len(as_seq(called.argument(0)).items) - 1

    def outcome(promise: Promise) -> Value:
        if not promise.is_rejected and next(positions) == min(BAD, last) and run.is_involved and run.fails(called.site):
            promise.value, promise.is_rejected = run.failure(), True
        if not promise.is_rejected:
            return Obj({"status": "fulfilled", "value": promise.value})
        run.note_catch(promise.value, called.site.at)
        return Obj({"status": "rejected", "reason": promise.value})

    return _gathered(run, called, outcome)


def made(run: Run, called: Called) -> Value:
    """`new Promise(...)`."""
    endings: list[Promise] = []
    resolve = Native(lambda _, given: endings.append(Promise(given.argument(0))))
    reject = Native(lambda _, given: endings.append(Promise(given.argument(0), is_rejected=True)))

    def follow() -> Value:
        run.call(called.argument(0), called.given(resolve, reject))
        if not endings and run.work:
            run.lost_track = run.lost_track or "waits for a timer or an event"
        return endings[0] if endings else Opaque()

    return run.promise(follow)


def started(run: Run, called: Called) -> Value:
    """A function that is handed to a pool or a thread, with its arguments."""
    task = run.promise(lambda: run.call(called.argument(0), called._replace(arguments=called.arguments[1:])))
    task.work = range(0)  # It goes on by itself.
    return task
