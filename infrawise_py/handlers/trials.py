"""Tries a handler on an imagined batch: once as it usually goes, and then with each of its forks and failures."""

import heapq
import re
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from infrawise_py.handlers import form
from infrawise_py.handlers.files import Files
from infrawise_py.handlers.responses import Response, understood
from infrawise_py.handlers.tracing.batches import IDENTIFIED_BY, batch
from infrawise_py.handlers.tracing.machine import Machine
from infrawise_py.handlers.tracing.operators import MISSING
from infrawise_py.handlers.tracing.run import BAD, FIRST, LAST, Exhausted, Fork, Jumped, Plan, Started
from infrawise_py.handlers.tracing.values import (
    Called,
    Closure,
    Native,
    Opaque,
    Promise,
    Seq,
    Value,
    is_callable,
    marks_of,
    records_in,
)
from infrawise_py.model.facts import Gap, Unknown
from infrawise_py.model.location import Location

MAX_STEPS = 150_000  # Of all of a handler's runs.
ENOUGH_STEPS = 15_000  # Once nothing is left in doubt.
_REPORTS = re.compile(r"(?i)item_?identifier|BatchItemFailure$|BatchProcessor")


class Entry(NamedTuple):
    """Where a handler starts: an export, a class and its method, or nothing for a program's `main`."""

    module: form.Module
    names: tuple[str, ...]


@dataclass(eq=False)
class Trial:
    run: Machine
    at: Location  # Of the handler.
    response: Response | None  # None if the invocation failed.
    leaves_work: bool  # Whether Lambda stops the process while work may be going on.
    parent: "Trial | None" = None

    @property
    def reports(self) -> bool:
        return self.response is not None and bool(self.response.entries)


def _handler(run: Machine, entry: Entry, called: Called) -> Value:
    if not entry.names:
        try:
            main = run.exported_by(entry.module, form.MAIN)
            main = run.own(run.exported_by(entry.module, entry.module.path.stem), "Main") if main is MISSING else main
            run.aside(lambda: run.settle(run.call(main, called.given())))
        except Started as started:
            return started.handler
        raise Unknown(Gap("its main function does not start a handler in a way that was followed"))
    value = run.exported_by(entry.module, entry.names[0])
    if value is not MISSING and run.language.implies_this:
        value = run.call(value, called.given())
    for name in entry.names[1:]:
        value = run.own(value, f"{name}()", name)
    if value is MISSING:
        raise Unknown(Gap(f"{'.'.join(entry.names)} was not found in {entry.module.path.name}"))
    return run.settle(value)


def attempt(files: Files, entry: Entry, kind: str, plan: Plan, records: tuple[int, ...] = (FIRST, BAD, LAST)) -> Trial:
    language = entry.module.language
    run, site = (
        Machine(files, language, plan),
        files.memo.setdefault("entry", form.Call(form.NOTHING, [], Location(""))),
    )
    handler = _handler(run, entry, Called(site, [], {}))
    if not is_callable(handler) and not is_callable(run.own(handler, "__call__")):
        raise Unknown(Gap("its handler is made or wrapped by code that was not read"))
    function = handler.overloads[0] if isinstance(handler, Closure) else None
    endings: list[Promise] = []
    given: list[Value] = [batch(kind, records), Opaque(name="context")]
    if language.name == "javascript":
        given.append(
            Native(lambda _, called: endings.append(Promise(called.argument(1), called.argument(0) is not None)))
        )
        given[1].parts = {
            "done": given[2],
            "succeed": Native(lambda _, called: endings.append(Promise(called.argument(0)))),
        }
        given[1].parts["fail"] = Native(lambda _, __: endings.append(Promise(None, True)))
    elif language.returns_errors:
        takes = len(function.parameters) - (handler.this is not None) if function else 2
        given = given[::-1][-takes:] if takes else []
    elif language.implies_this and function and len(function.parameters) == 3:
        given.insert(1, Opaque(name="output"))
    returned = response = None
    try:
        returned = run.call(handler, Called(site, given, {}))
        value = run.settle(endings[0] if endings and not isinstance(returned, Promise) else returned)
        value = _without_error(run, value) if function and function.returns_error else value
        run.used |= records_in(marks_of(value))
        response = understood(value, IDENTIFIED_BY[kind])
    except Jumped:
        pass
    run.lost_track = "leaves goroutines running" if run.waiting else run.lost_track
    at = function.at if function else min((each.at for each in run.entered), key=str, default=Location(""))
    return Trial(run, at, response, isinstance(returned, Promise) or language.name != "javascript")


def _without_error(run: Machine, value: Value) -> Value:
    *response, error = value.items if isinstance(value, Seq) else [value]
    if error.truth if isinstance(error, Opaque) else error is not None:
        raise Jumped("raise", error)
    return response[0] if response else None


class Trials(NamedTuple):
    done: list[Trial]
    is_whole: bool  # Every fork and failure that was met was tried.
    speaks_of_reports: bool  # The code that held the batch has the words for one, and no trial explains them.


def try_out(files: Files, entry: Entry, kind: str) -> Trials:
    done: list[Trial] = []
    met: set[Hashable] = set()
    order, steps, is_whole = count(), 0, True
    plans: list[tuple[int, int, Plan, Trial | None]] = [(0, next(order), Plan(), None)]
    while plans and steps < (ENOUGH_STEPS if _is_settled(done) else MAX_STEPS):
        *_, plan, parent = heapq.heappop(plans)
        try:
            trial = attempt(files, entry, kind, plan)
        except (Exhausted, RecursionError):
            if not done:
                raise Unknown(Gap("its handler is too long, or too deeply nested, to follow")) from None
            is_whole, steps = False, steps + MAX_STEPS // 2
            continue
        trial.parent, steps = parent, steps + trial.run.steps
        done.append(trial)
        for key, depth, further in _further(trial):
            if key not in met:
                met.add(key)
                heapq.heappush(plans, (depth, next(order), further, trial))
    raises_too = any(trial.run.has_listed and trial.response is None for trial in done)
    words = (
        word for function in {each for trial in done for each in trial.run.entered} for word in function.body.words
    )
    return Trials(done, is_whole and not plans, any(map(_REPORTS.search, words)) and not raises_too)


def _further(trial: Trial) -> list[tuple[Hashable, int, Plan]]:
    """The plans that differ from a trial's in one thing. Failures come first, and shallow forks before deep ones."""
    run, plan = trial.run, trial.run.plan
    reaches_bad = any(BAD in work.records for work in run.work)

    def matters(fork: Fork) -> bool:
        return fork.is_after_fault == (plan.fault is not None) and (fork.record in (None, BAD) or not reaches_bad)

    forks = [
        ((fork, run.caught), depth, plan._replace(flips=plan.flips | {fork}))
        for fork, depth in run.forks.items()
        if matters(fork) and fork not in plan.flips
    ]
    faults = [(site, depth // 4, plan._replace(fault=site)) for site, depth in run.faults.items() if plan.fault is None]
    return [*faults, *forks]


def _is_settled(done: list[Trial]) -> bool:
    return any(trial.reports and trial.run.has_failed for trial in done)
