"""Holds the types of `why`'s answer.

They have comments in place of docstrings, because a docstring would become part of the MCP tool's schema.
"""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, field

from infrawise_py.model.fixes import Fix
from infrawise_py.model.reading import Record
from infrawise_py.model.symptoms import Chart, Observed
from infrawise_py.model.verdicts import Severity
from infrawise_py.report.types import Evidence

# The actions of the changes that no event of CloudTrail accounts for.
LAST_MODIFIED, SINCE_BASELINE, REMOVED = "LastModified", "ChangedSinceBaseline", "RemovedSinceBaseline"


# A command that a person can run to look further.
class Command(Record, frozen=True, kw_only=True):
    purpose: str
    command: str
    undoes: bool = False  # It takes back the first of the changes.


# A finding that can explain the trouble.
class Cause(Record, frozen=True, kw_only=True):
    rule: str
    certainty: Literal["measured", "possible"]  # The metrics or the log bear it out, or only the settings allow it.
    severity: Severity
    message: str
    evidence: list[Evidence]
    fix: Fix
    site: str | None = None
    owner: str | None = None
    measured: bool = False  # The same as `certainty`.
    observed: Observed | None = None  # What bears it out. A recording that has only totals has none.


def cause(
    rule: str, severity: Severity, message: str, fix: Fix, observed: Observed | None, *, measured: bool = False
) -> Cause:
    is_measured = measured or observed is not None
    return Cause(
        rule=rule,
        certainty="measured" if is_measured else "possible",
        severity=severity,
        message=message,
        evidence=[],
        fix=fix,
        measured=is_measured,
        observed=observed,
    )


# The present value of one setting on the path.
class Setting(Record, frozen=True, kw_only=True):
    resource: str
    setting: str
    value: int | str | None


# One thing that changed on the path. A call that set several things gives one of these for each.
class RecentChange(Record, frozen=True, kw_only=True):
    at: datetime | None = None  # A baseline alone does not say when.
    resource: str
    action: str
    by: str | None = None
    setting: str | None = None
    # Null means "not set". A value that is not known, or that could be a secret, is absent.
    from_: Any = field(name="from", default=UNSET)
    to: Any = UNSET
    ends: list[str] = []  # The source and the target, if the resource is a trigger.

    @property
    def call(self) -> tuple[datetime | None, str, str, str | None]:
        return self.at, self.resource, self.action, self.by


# The errors of one type in one function's log.
class LogError(Record, frozen=True, kw_only=True):
    type: str
    count: int
    line: str  # The latest, cut to 200 characters.
    function: str
    first: datetime
    last: datetime


class Diagnosis(Record, frozen=True, kw_only=True):
    resource: str
    scope: str
    language: str | None = None  # Only linted code has one.
    symptom: str
    healthy: bool  # The metrics were read, and show nothing wrong.
    quiet: bool  # They bear out no cause. Traffic may still have fallen, or a part of the path been removed.
    onset: datetime | None = None  # When the first cause began.
    series: list[Chart]
    path: list[str]  # The resources that messages pass through, in order.
    stages: list[list[str]]  # The same, with those that lie side by side in one list.
    causes: list[Cause]  # The likeliest is first.
    changes: list[RecentChange]  # The likeliest to be the cause is first.
    errors: list[LogError]  # The commonest is first. It is empty without --logs.
    settings: list[Setting]
    ruled_out: list[str]  # Rule ids, as are those in `unknown`.
    unknown: list[str]
    reasons: dict[str, str]  # For each unknown rule, and each that only the metrics rule out.
    next: list[Command]
    notes: list[str]
    complete: bool

    @property
    def has_an_undo(self) -> bool:
        return any(command.undoes for command in self.next)
