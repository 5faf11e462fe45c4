"""Gives `why` the recent past of a route: what changed, what was logged, and what could not be read of either."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from infrawise_py.base.words import some
from infrawise_py.providers.aws.history import FunctionLog, History, Trail, window_start
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.changes import COUNTS_AS_BEFORE, changes_on
from infrawise_py.providers.aws.reasoning.paths import MessagePath
from infrawise_py.providers.catalog import inventory_of
from infrawise_py.report.diagnosis import REMOVED, RecentChange
from infrawise_py.report.types import Report

MOST_ERRORS = 20
PURGE = "PurgeQueue"
_REMOVALS = (PURGE, REMOVED, "Unsubscribe", "RemoveTargets", "DeleteRule", "DeleteEventSourceMapping")
_NO_TRAIL = Trail(unread="a saved scan does not hold its events")


class Background(NamedTuple):
    """Holds what `why` has to go on beside the report."""

    histories: Sequence[History] = ()  # One for each scope in which the name was found.
    baseline: Report | None = None
    minutes: int | None = None  # From --since. Without it, the window is the one that was read.


class Past:
    """Holds the changes and the errors of one route, within the window."""

    def __init__(self, inventory: AwsInventory, path: MessagePath, background: Background) -> None:
        self._inventory, self._path, self._baseline_report = inventory, path, background.baseline
        history = next((history for history in background.histories if history.scope == inventory.scope.key), None)
        self._trail = history.trail if history else _NO_TRAIL
        if history and history.resource != path.resource.arn:  # A recording that was made for another question.
            self._trail = replace(self._trail, former_senders=[])
        self.since = window_start(inventory.read_at, background.minutes)
        if history and background.minutes is None:
            self.since = history.since
        baseline = background.baseline and inventory_of(background.baseline, inventory.scope.key)
        self._baseline = baseline if isinstance(baseline, AwsInventory) else None
        self.changes = changes_on(inventory, path, self.since, self._trail, self._baseline)  # The newest is first.
        self.logs: dict[str, FunctionLog] = {log.function: log for log in history.logs} if history else {}
        errors = (error for log in self.logs.values() for error in log.errors)
        self.errors = sorted(errors, key=lambda error: -error.count)[:MOST_ERRORS]

    def change_at(self, onset: datetime) -> RecentChange | None:
        """Returns a change that came just at an onset, if there is one."""
        near = (change for change in self.changes if change.at and abs(change.at - onset) <= COUNTS_AS_BEFORE)
        return next(near, None)

    def removals(self) -> list[RecentChange]:
        """Lists the changes that took messages or a part of the path away, which leaves no trace in what remains."""
        return [change for change in self.changes if change.action in _REMOVALS]

    def notes(self) -> Iterator[str]:
        """Yields what may be missing from the changes and the errors."""
        if self._inventory.live:
            yield from self._notes_on_the_trail()
        if self._baseline_report and self._baseline is None:
            yield f"The baseline does not cover {self._inventory.scope.key}, so nothing was compared with it."
        for log in self.logs.values():
            name = self._inventory.name(log.function)
            if log.unread:
                yield f"The log of {name} was not searched in full: {log.unread}."
            elif log.is_truncated:
                yield f"Only a part of the log of {name} was searched."
            elif log.is_silent:
                yield f"{name} logged nothing since {self._time(self.since)}: it did not run, or may not write its log."
            elif not log.errors:
                yield f"{name} logged no error since {self._time(self.since)}."

    def _notes_on_the_trail(self) -> Iterator[str]:
        trail = self._trail
        if trail.complete_since is None:
            yield f"CloudTrail was not read, so a change may be missing: {trail.unread}."
            return
        if trail.unread:
            yield f"CloudTrail was not read in full, so a change may be missing: {trail.unread}."
        if trail.complete_since > self.since:
            yield self._what_was_cut(trail.complete_since)
        elif not (self.changes or trail.unread):
            yield f"CloudTrail shows no change on the path since {self._time(self.since)}. It lags by a few minutes."

    def _what_was_cut(self, complete_since: datetime) -> str:
        searched, name = self._trail.searched, self._inventory.name
        left_out = [name(arn) for arn in (*self._path.steps, *sorted(self._path.aliases())) if arn not in searched]
        if any(mapping.arn not in searched for mapping in self._path.mappings):
            left_out.append("the mappings")
        text = f"CloudTrail's events were read in full only back to {self._time(complete_since)}."
        if not left_out:
            return f"{text} Before that, each resource on the path was looked up, which can miss a removed trigger."
        return f"{text} Earlier changes to {some(left_out)} may be missing."

    def _time(self, at: datetime) -> str:
        return f"{at:%H:%M} UTC" if at.date() == self._inventory.read_at.date() else f"{at:%Y-%m-%d %H:%M} UTC"
