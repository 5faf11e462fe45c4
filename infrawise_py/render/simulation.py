"""A simulation's result, for a terminal or as JSON."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import msgspec

from infrawise_py.base.words import count, some, span
from infrawise_py.render import Style
from infrawise_py.render.terminal import Lines
from infrawise_py.simulate.scenario import Result, Sample

if TYPE_CHECKING:
    from infrawise_py.queries.simulation import Comparison

_BARS = " ▁▂▃▄▅▆▇█"
_SETTINGS = {
    "batch": "batch size",
    "visibility": "visibility timeout",
    "max_receives": "maxReceiveCount",
    "retention": "retention",
    "reserved": "reservation",
    "cap": "cap",
    "pool": "unreserved pool",
    "connections": "connection limit",
    "groups": "message groups",
}
_ROWS: dict[str, Callable[[Result], object]] = {
    "handled": lambda result: result.handled,
    "dead-lettered, never run": lambda result: result.dead_lettered,
    "expired, never run": lambda result: result.expired,
    "duplicates": lambda result: result.duplicates,
    "run, but dead-lettered too": lambda result: result.handled_and_dead_lettered,
    "throttles": lambda result: result.throttles,
    "refused connections": lambda result: result.errors,
    "peak concurrency": lambda result: result.peak_concurrency,
    "time to the peak": lambda result: span(result.seconds_to_peak),
    "time to drain": lambda result: span(result.seconds_to_drain),
}
_RARE = ("expired, never run", "run, but dead-lettered too", "refused connections")
_CHARTS: dict[str, Callable[[Sample], int]] = {
    "concurrency": lambda sample: sample.concurrency,
    "backlog": lambda sample: sample.backlog,
    "throttles": lambda sample: sample.throttles,
    "dead letters": lambda sample: sample.dead_lettered,
}


def as_json(result: Result, comparison: "Comparison | None" = None) -> str:
    document: dict[str, Any] = msgspec.to_builtins(result)
    if comparison is not None:
        document |= {"function": comparison.function, "queue": comparison.queue, "notes": comparison.notes}
        document["withFix"] = comparison.fixed
    return msgspec.json.format(msgspec.json.encode(document), indent=1).decode() + "\n"


def as_text(result: Result, style: Style, comparison: "Comparison | None" = None) -> str:
    lines, scenario = Lines(style), result.scenario
    fixed = None if comparison is None else comparison.fixed
    where = "" if comparison is None else f" on {comparison.queue}, for {comparison.function}"
    lines.say(f"A backlog of {scenario.messages}{where}, at {scenario.duration:g} s an invocation", look="bold")
    lines.say(story(result, [] if comparison is None else comparison.shares_pool_with))
    columns = {"as configured": result} | ({} if fixed is None else {"with the fix": fixed})
    lines.blank()
    if comparison is not None:
        lines.verbatim(_row("", *columns), look="bold")
    for name, label in _SETTINGS.items():
        values = [getattr(each.scenario, name) for each in columns.values()]
        unused = name == "pool" and all(each.scenario.reserved is not None for each in columns.values())
        if not unused and (any(values) or name not in ("connections", "groups")):
            cells = ("none" if value is None else value for value in values)
            lines.verbatim(_row(label, *cells), look="green" if len(set(values)) > 1 else "dim")
    lines.blank()
    for label, cell in _ROWS.items():
        if label not in _RARE or any(map(cell, columns.values())):
            lines.verbatim(_row(label, *map(cell, columns.values())))
    for heading, each in columns.items():
        if spread := _spread(each):
            lines.blank()
            lines.say(f"{heading.capitalize() + ', over' if comparison else 'Over'} other seeds and timings: {spread}.")
    for heading, each in columns.items():
        lines.heading(
            f"{'Over time' if comparison is None else heading.capitalize()}, 0 to {span(each.series[-1].second)}"
        )
        for chart in _charts(each.series, min(style.width - 28, 60)):
            lines.verbatim(chart, 2)
    lines.blank()
    notes = [] if comparison is None else comparison.notes
    for note in (*notes, "This is a model. AWS does not publish its retry timing, so real counts will differ."):
        lines.say(note, look="dim")
    if comparison is not None and fixed is None:
        lines.say("No fix is proposed for these settings.", look="dim")
    return str(lines)


def story(result: Result, sharers: list[str]) -> str:
    parts = []
    if result.seconds_to_fill_pool is not None:
        parts.append(f"It takes the whole pool of {result.scenario.pool} in {span(result.seconds_to_fill_pool)}.")
        others = f": check {some(sharers)}" if sharers else ""
        parts.append(f"Other functions are then throttled, unless they have a reservation{others}.")
    if result.errors:
        parts.append(f"It uses all {result.scenario.connections} connections, so other clients are refused too.")
    for number, fate, key in (
        (result.dead_lettered, "dead-lettered", "deadLettered"),
        (result.expired, "expired", "expired"),
    ):
        if number:
            least, most = result.ranges.get(key, (number, number))
            spread = f" (from {least} to {most} in other runs)" if least != most else ""
            parts.append(f"{count(number, 'good message')} {fate} without being processed{spread}.")
    if result.duplicates:
        parts.append(f"A message was processed again {count(result.duplicates, 'time')}.")
    drains = f"It drains in {span(result.seconds_to_drain)}"
    return " ".join([*parts, f"{drains}."] if parts else [f"{drains}, and every message is processed once."])


def _spread(result: Result) -> str:
    words = {"deadLettered": "dead-lettered", "errors": "refused connections"}
    return "; ".join(
        f"{span(least)} to {span(most)} to drain"
        if name == "secondsToDrain"
        else f"{least} to {most} {words.get(name, name)}"
        for name, (least, most) in result.ranges.items()
        if least != most
    )


def _row(label: str, *cells: object) -> str:
    return f"  {label:<28}" + "".join(f"{cell!s:>16}" for cell in cells)


def _charts(series: list[Sample], width: int) -> Iterator[str]:
    for label, value in _CHARTS.items():
        values = [value(sample) for sample in series]
        if (top := max(values)) or label == "concurrency":
            starts = [column * len(values) // width for column in range(width + 1)]
            heights = (max(values[start : max(end, start + 1)]) for start, end in pairwise(starts))
            yield f"{label:<13}{''.join(_BARS[-(-8 * height // (top or 1))] for height in heights)}  max {top}"
