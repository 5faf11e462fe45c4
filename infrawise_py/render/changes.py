"""Words changes of setting and logged errors, for reports and for `why`."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import UNSET

from infrawise_py.base.words import some
from infrawise_py.model.symptoms import moment_in_words
from infrawise_py.providers.naming import short_name
from infrawise_py.render.phrases import value_text
from infrawise_py.report.diagnosis import LAST_MODIFIED, REMOVED, SINCE_BASELINE, LogError, RecentChange
from infrawise_py.report.types import Report, SettingChange

SETTINGS_HEADING = "Changed settings"
MOST_SETTINGS = 10


def setting_lines(report: Report, limit: int | None = MOST_SETTINGS) -> list[str]:
    """Returns a line for each resource whose settings differ from the baseline's, and counts those beyond the limit."""
    changes = (report.baseline and report.baseline.setting_changes) or []
    lines = []
    for (scope, _), group in groupby(changes, lambda change: (change.scope, change.resource)):
        of_resource = list(group)
        where = f" ({scope})" if len(report.scopes) > 1 else ""
        lines.append(f"{subject(of_resource[0])}{where}: {'; '.join(map(_from_and_to, of_resource))}")
    if limit is not None and len(lines) > limit + 1:
        return [*lines[:limit], f"And {len(lines) - limit} more resources, which the JSON report lists."]
    return lines


def subject(change: SettingChange | RecentChange) -> str:
    """Names what was changed. A trigger's own id tells a reader nothing, so it is named by what it joins."""
    return " -> ".join(map(short_name, change.ends or [change.resource]))


def _from_and_to(change: SettingChange | RecentChange) -> str:
    if change.from_ is UNSET:
        return f"{change.setting} to {value_text(change.to)}"
    return f"{change.setting} from {value_text(change.from_)} to {value_text(change.to)}"


def by_call(changes: Sequence[RecentChange]) -> list[list[RecentChange]]:
    """Groups the neighbouring changes that one call made."""
    return [list(of_call) for _, of_call in groupby(changes, lambda change: change.call)]


def call_text(changes: Sequence[RecentChange]) -> str:
    """Says what one call changed, and who made it, but not when."""
    first = changes[0]
    parts = [_from_and_to(change) for change in changes if change.to is not UNSET]
    if names := [change.setting for change in changes if change.setting and change.to is UNSET]:
        parts.append(f"set {some(names)}" if first.action.startswith(("Update", "Put", "Set")) else some(names))
    plain = {
        LAST_MODIFIED: "last modified",
        SINCE_BASELINE: "since the baseline",
        REMOVED: "removed since the baseline",
    }
    how = plain.get(first.action, first.action) + (f" by {_caller(first.by)}" if first.by else "")
    return f"{subject(first)}: {'; '.join(parts)} ({how})" if parts else f"{subject(first)}: {how}"


def _caller(name: str) -> str:
    """Shortens a session of Identity Center to its person and its permission set."""
    return re.sub(r"^AWSReservedSSO_(.+)_[0-9a-f]{16}/(.+)", r"\2 as \1", name)


def change_lines(changes: Sequence[RecentChange], limit: int) -> Iterator[str]:
    """Yields a line for each call, and counts those beyond the limit."""
    calls = by_call(changes)
    for of_call in calls[:limit]:
        when = f"{moment_in_words(at)}  " if (at := of_call[0].at) else ""
        yield when + call_text(of_call)
    if len(calls) > limit:
        yield f"And {len(calls) - limit} more, which --format json lists."


def error_lines(errors: Sequence[LogError], limit: int) -> Iterator[tuple[str, str]]:
    """Yields a summary and one logged line for each of the commonest types of error."""
    for error in errors[:limit]:
        last = f"{error.last:%H:%M} UTC" if error.first.date() == error.last.date() else moment_in_words(error.last)
        times = f"{moment_in_words(error.first).removesuffix(' UTC')} to {last}"
        yield f"{error.count} x {error.type} in {short_name(error.function)}, {times}", error.line
