"""Defines what `why` reads of the recent past: CloudTrail's events, and the errors in functions' logs.

None of it is part of a report. It travels beside one, so that a line of a log cannot be saved with it.
"""

from datetime import datetime, timedelta
from typing import Any

from infrawise_py.model.reading import Record
from infrawise_py.report.diagnosis import LogError

WHY_MINUTES = 180  # How far back `why` looks without --since.
# Lambda's own names for the two ways in which it ends a run.
TIMED_OUT, OUT_OF_MEMORY = "Sandbox.Timedout", "Runtime.OutOfMemory"


def window_start(read_at: datetime, minutes: int | None) -> datetime:
    """Returns when the window of `why` begins, on a whole minute."""
    return read_at.replace(second=0, microsecond=0) - timedelta(minutes=minutes or WHY_MINUTES)


class TrailEvent(Record, frozen=True, kw_only=True):
    """Holds what is kept of one successful call that changed something. Resources are named as the model names them."""

    id: str
    at: datetime
    action: str  # Without the API version that ends Lambda's names.
    by: str | None = None
    resource: str
    # A call that makes, changes or removes a trigger has its source, and those of its targets that the event names.
    source: str | None = None
    targets: tuple[str, ...] = ()
    settings: dict[str, Any] = {}  # The settings that it set, of those that the model knows.
    other_settings: tuple[str, ...] = ()  # The names of the rest. Their values are not kept.
    state: dict[str, Any] = {}  # The settings as its response gives them, whether or not it set them.


class Trail(Record, frozen=True, kw_only=True):
    """Holds the events that were read, some of which are older than the window or off the path."""

    events: list[TrailEvent] = []
    complete_since: datetime | None = None  # Every change in the region from then on was read.
    searched: list[str] = []  # The resources whose own changes were looked up for the whole window.
    former_senders: list[str] = []  # A policy on the path names them, and they no longer send to it.
    unread: str | None = None  # Why a lookup gave no answer.


class FunctionLog(Record, frozen=True, kw_only=True):
    """Sums up the errors that one function logged in the window."""

    function: str
    errors: list[LogError] = []  # The commonest is first. Timeouts and kills are among them.
    is_truncated: bool = False  # The bound was reached, so there may be more, and earlier or later ones.
    is_silent: bool = False  # It has no line of any kind in the window.
    unread: str | None = None  # Why some or all of the log was not read.

    @property
    def timeouts(self) -> LogError | None:
        return next((error for error in self.errors if error.type == TIMED_OUT), None)

    @property
    def out_of_memory(self) -> LogError | None:
        return next((error for error in self.errors if error.type == OUT_OF_MEMORY), None)

    def is_common(self, error: LogError | None) -> bool:
        """Tells whether this type is a quarter or more of the errors. One run can log several, so half is too much."""
        return error is not None and 4 * error.count >= sum(other.count for other in self.errors)

    @property
    def is_whole(self) -> bool:
        """Tells whether all of the window was searched, so that an error which is absent was not logged."""
        return not (self.is_truncated or self.unread)


class History(Record, frozen=True, kw_only=True):
    """Holds the recent past of one path."""

    scope: str
    resource: str
    since: datetime
    trail: Trail
    logs: list[FunctionLog] = []  # Empty without --logs.
