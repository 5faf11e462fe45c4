"""Defines the symptoms that say more than since when and how many. `measuring/` finds them, and rules judge them."""

from datetime import datetime

from infrawise_py.model.symptoms import Symptom


class Failures(Symptom, frozen=True, kw_only=True):
    """Counts the failed runs of a function, out of all its runs from the onset to the end of the trouble."""

    last_hour_errors: int  # This and the next start at the onset, if that was 15 minutes to an hour ago.
    last_hour_runs: int
    bouts: int = 1  # More than one where the failures come and go.
    is_every_run: bool = False  # It runs seldom, and has failed each time for long enough to tell.


class Throttling(Symptom, frozen=True, kw_only=True):
    """Counts the throttles of a function in the recent window."""

    pool_peak: int | None = None  # The most of the region's unreserved pool that was in use meanwhile.


class Slowness(Symptom, frozen=True, kw_only=True):
    """Counts the runs of a function while its slowest ones came near its timeout."""

    earlier_p99: float | None = None  # In seconds. Set if runs took longer before the timeout was lowered.


class Silence(Symptom, frozen=True, kw_only=True):
    """Counts the messages that have waited, or have passed by, since a consumer last took one."""

    is_unusual: bool  # It has lasted too long to be one of the consumer's usual pauses.
    was_working: bool  # The measurements show the consumer at work before it.


class Backlog(Symptom, frozen=True, kw_only=True):
    """Describes a source whose oldest message keeps getting older. `count` is that age, in seconds."""

    concurrency: int  # The level at which its function has stood.
    shortfall: float | None  # How many times faster it must work to keep up. None if it makes no headway.
    is_stuck: bool = False  # The age grows with the clock while runs fail, as it does behind one bad record.
    depth: int | None = None  # A stream has none, and nor has it the next.
    seconds_to_drain: int | None = None  # If arrivals fell back to their earlier rate. None means never.


class Overdue(Symptom, frozen=True, kw_only=True):
    """Describes an age that was past half of its queue's or stream's retention. `count` is its peak, in seconds."""

    expired_at: datetime | None = None  # When it reached the retention, if it did.
    is_falling: bool = False  # It is still past half, and the consumer is catching up.

    @property
    def is_grave(self) -> bool:
        """Tells whether messages were lost, or are still on their way to that."""
        return self.expired_at is not None or (self.until is None and not self.is_falling)


class Buildup(Symptom, frozen=True, kw_only=True):
    """Describes a queue that is read, and still gets deeper. `count` is the age of its oldest message, in seconds."""

    depth: int
    seconds_to_expiry: int  # Until that age reaches the retention, at the rate at which it has been growing.


class Refusals(Symptom, frozen=True, kw_only=True):
    """Counts the deliveries that a rule or a topic gave up on, out of all that it tried."""

    lost: int  # Those that no dead-letter queue took.


class Shift(Symptom, frozen=True, kw_only=True):
    """Describes a level that changed at once, and stayed. `count` is the number of points that show it."""

    before: float  # A duration is in seconds, and traffic is for five minutes.
    after: float
