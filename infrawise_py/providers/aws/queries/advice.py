"""Fits a rule's advice, which is written for a scan, to what someone on call knows of the path."""

from infrawise_py.base.words import span
from infrawise_py.model.symptoms import moment_in_words
from infrawise_py.providers.aws.queries.past import Past
from infrawise_py.providers.aws.queries.route import Route
from infrawise_py.providers.aws.reasoning.measured import seen
from infrawise_py.report.diagnosis import Cause

_IF_EVERY_RECORD_FAILS = "Read the errors first: if any record would fail now, a limit on retries skips good ones."


def advice_on(found: Cause, route: Route, past: Past) -> str:
    """Returns what to do about a cause. That is the rule's own advice, unless the path shows more."""
    advice, observed = found.fix.advice, found.observed
    if observed is None:
        return advice
    match found.rule:
        case "failing-handler" if observed.until is not None:
            return "It is over. See that what failed meanwhile is sent again."
        case "failing-handler":
            return _on_errors(past)
        case "stream-retry-forever":
            return f"{_IF_EVERY_RECORD_FAILS} {advice}"
        case "consumer-saturated" | "queue-backlog" | "consumer-lag":
            for function in route.functions:
                if slowdown := seen(function.slowdown):
                    return (
                        f"Find why runs of {function.name} now take {span(slowdown.after)}. If what it calls is "
                        "overloaded, more concurrency makes that worse."
                    )
        case "producer-stopped":
            if change := past.change_at(observed.since):
                return f"It stopped with the change at {moment_in_words(change.at or observed.since)}, so look at that."
    return advice


def _on_errors(past: Past) -> str:
    logs = past.logs.values()
    if any(log.errors for log in logs):
        return "Mend the error in its log. If that came with a change, take the change back."
    if not logs:
        return "Add --logs to see the errors."
    return "Read its log, where the search found no error." if all(log.is_whole for log in logs) else "Read its log."
