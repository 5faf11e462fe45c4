"""Defines what a report keeps of measurements: the trouble that they showed, and small series to draw.

The docstrings of `Chart` and `Observed` are also descriptions in the report's JSON Schema.
"""

from datetime import datetime

from msgspec import Struct


class Chart(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """A few points of one metric, `period` seconds apart. A value is null where nothing was measured."""

    metric: str
    resource: str
    start: datetime
    period: int
    values: tuple[float | None, ...]
    unit: str = ""  # "s" for seconds. A count has none.


class Symptom(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """Holds some trouble that a series showed. The field that holds it says what `count` and `out_of` count."""

    since: datetime
    count: int
    series: tuple[Chart, ...]
    out_of: int | None = None
    until: datetime | None = None  # Set if it has stopped.
    began_earlier: bool = False  # `since` is only where the measurements start.


class Observed(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """Harm that the measurements show. `until` is set if it has stopped. A finding from settings has a `message`."""

    since: datetime
    count: int
    series: tuple[Chart, ...]
    message: str | None = None
    out_of: int | None = None
    until: datetime | None = None
    began_earlier: bool = False  # `since` is only where the measurements start.


def observed(symptom: Symptom | Observed, message: str | None = None, series: tuple[Chart, ...] = ()) -> Observed:
    """Returns a symptom as a finding shows it, with these series or else its own."""
    return Observed(
        since=symptom.since,
        until=symptom.until,
        began_earlier=symptom.began_earlier,
        count=symptom.count,
        out_of=symptom.out_of,
        series=series or symptom.series,
        message=message,
    )


def moment_in_words(moment: datetime) -> str:
    return f"{moment:%b} {moment.day} {moment:%H:%M} UTC"


def when(symptom: Symptom | Observed, *, to_its_end: bool = True) -> str:
    """Words the time of a symptom: `since Jan 4 02:10 UTC`, or `from Jan 4 02:10 UTC to Jan 4 03:00 UTC`."""
    start = moment_in_words(symptom.since)
    if symptom.began_earlier:
        start = f"before {start}"
    if symptom.until is None or not to_its_end:
        return f"since {start}"
    return f"from {start} to {moment_in_words(symptom.until)}"
