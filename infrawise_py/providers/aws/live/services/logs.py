"""Searches functions' log groups for errors, up to a bound. The replies are never recorded."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from infrawise_py.model.inventory import group
from infrawise_py.providers.aws.history import FunctionLog
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.log_lines import FILTER_PATTERN, Writer, error_in
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.resources import Function
from infrawise_py.report.diagnosis import LogError

# The searches for errors, for all functions together. At the quota, the last is sent 1.5 s after the first. A function
# in whose log they find nothing costs one more call, which tells whether it logs at all.
MOST_CALLS = 12
MOST_FUNCTIONS = 4
MOST_SLICES = 6
MOST_LINES_PER_CALL = 1000
_FUNCTION_OF_STREAM = re.compile(r"\d{4}/\d\d/\d\d/([\w-]+)\[")


class ErrorLine(Reply, frozen=True):
    timestamp: int  # Milliseconds.
    log_stream_name: str
    type: str
    writer: Writer
    line: str


class ErrorLines(Page, frozen=True):
    errors: tuple[ErrorLine, ...] = ()
    is_full: bool = False  # It ended at the limit on lines.
    is_empty: bool = True


def _redact_lines(raw: Raw, _: Context) -> Raw:
    events = raw.get("events", [])
    errors = [
        ErrorLine(timestamp=event["timestamp"], log_stream_name=event.get("logStreamName", ""), **logged._asdict())
        for event in events
        if (logged := error_in(event.get("message", "")))
    ]
    return {"Errors": errors, "IsFull": len(events) >= MOST_LINES_PER_CALL, "IsEmpty": not events}


_logs = Service("logs", 5, ("nextToken", "nextToken"), time_limit=20)
FILTER_LOG_EVENTS = _logs("FilterLogEvents", ErrorLines, _redact_lines, when="logs", since=3)


async def read_logs(
    gateway: Gateway, functions: Sequence[Function], since: datetime, until: datetime
) -> list[FunctionLog]:
    """Returns a summary for each function of this account and region. Those beyond the first few are marked unread."""
    local = [function for function in functions if gateway.holds(function.arn)]
    chosen, others = local[:MOST_FUNCTIONS], local[MOST_FUNCTIONS:]
    logs = await asyncio.gather(
        *(_read_log(gateway, function, since, until, MOST_CALLS // len(chosen)) for function in chosen)
    )
    reason = f"only the logs of {MOST_FUNCTIONS} functions are read"
    return [*logs, *(FunctionLog(function=function.arn, unread=reason) for function in others)]


def _slices(since: datetime, until: datetime, count: int) -> list[dict[str, object]]:
    """Cuts the window into searches that run side by side, the newest first.

    A flood of errors then cannot hide when they began. Only the newest slice is read backward, for the latest line.
    """
    minutes = (until - since) // timedelta(minutes=1)
    offsets = sorted({minutes * index // count for index in range(count)})
    starts = [1000 * int(since.timestamp()) + 60_000 * offset for offset in offsets]
    slices: list[dict[str, object]] = [{"startTime": starts[-1], "startFromHead": False}]
    slices += ({"startTime": start, "endTime": end - 1} for start, end in reversed(list(pairwise(starts))))
    return slices


async def _read_log(gateway: Gateway, function: Function, since: datetime, until: datetime, calls: int) -> FunctionLog:
    usual = {"logGroupName": function.log_group_name, "filterPattern": FILTER_PATTERN, "limit": MOST_LINES_PER_CALL}
    searches = _slices(since, until, min(MOST_SLICES, calls))
    lines: list[ErrorLine] = []
    is_truncated, failure = False, None
    while searches and calls and failure is None:
        due, searches = searches[:calls], searches[calls:]
        calls -= len(due)
        pages = await asyncio.gather(*(gateway.get(FILTER_LOG_EVENTS, function.arn, **usual, **part) for part in due))
        for search, page in zip(due, pages, strict=True):
            if isinstance(page, Failure):
                failure = page
                continue
            lines += (line for line in page.errors if _is_written_by(function, line))
            if page.next and page.is_full:
                is_truncated = True
            elif page.next:  # A call searches only so much, so a page can be empty and have more to come.
                searches.append(search | {"nextToken": page.next})
    is_silent = False
    if not (lines or searches or failure):
        # Having found no error means little if nothing is logged at all, as when the role may not write there.
        latest = {"startTime": 1000 * int(since.timestamp()), "startFromHead": False, "limit": MOST_LINES_PER_CALL}
        page = await gateway.try_to_get(FILTER_LOG_EVENTS, function.arn, logGroupName=function.log_group_name, **latest)
        if not isinstance(page, Failure):
            lines += (line for line in page.errors if _is_written_by(function, line))
            is_silent, is_truncated = page.is_empty and not page.next, bool(lines and page.next)
    unread = None
    if failure is not None:
        unread = "its log group does not exist" if failure.gone else failure.explanation(FILTER_LOG_EVENTS)
    errors, is_truncated = _by_type(function, lines), is_truncated or bool(searches)
    return FunctionLog(
        function=function.arn, errors=errors, is_truncated=is_truncated, is_silent=is_silent, unread=unread
    )


def _is_written_by(function: Function, line: ErrorLine) -> bool:
    """Functions can share a group of their own choosing. A stream there is named DATE/FUNCTION[VERSION]ID."""
    named = _FUNCTION_OF_STREAM.match(line.log_stream_name)
    return named is None or named[1] == function.name


def _by_type(function: Function, lines: list[ErrorLine]) -> list[LogError]:
    """Sums up the lines of each type. The commonest type is first."""
    errors = []
    for kind, of_one_type in group(sorted(lines, key=lambda line: line.timestamp), lambda line: line.type).items():
        # Lambda and the handler can each log the same failure, so adding their lines would count it twice.
        failures = max(Counter(line.writer for line in of_one_type).values())
        errors.append(
            LogError(
                type=kind,
                count=failures,
                line=of_one_type[-1].line,
                function=function.arn,
                first=datetime.fromtimestamp(of_one_type[0].timestamp // 1000, UTC),
                last=datetime.fromtimestamp(of_one_type[-1].timestamp // 1000, UTC),
            )
        )
    return sorted(errors, key=lambda error: (-error.count, error.type))
