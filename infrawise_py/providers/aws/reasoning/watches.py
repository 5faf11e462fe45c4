"""Which queue metrics an alarm watches. The API and CloudFormation describe an alarm in the same shape."""

import json
import re
from collections.abc import Iterator
from typing import Any

_QUERY = re.compile(r"\((\w+)\)\s+FROM\s+(?:SCHEMA\(\s*)?\"AWS/SQS\"", re.IGNORECASE)
_OPERAND = re.compile(r'"([^"]+)"|([^\s(),"][^(),"]*)(?=[),])')
_KEYWORDS = ("ALARM", "OK", "INSUFFICIENT_DATA", "TRUE", "FALSE")
_NAMED_QUEUE = re.compile(r"QueueName\"?\s*=\s*'([\w.-]+)'")


def watches(alarm: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    """Pairs of a queue's name and a metric. The name is "*" for a query that may cover any queue."""
    queries = alarm.get("Metrics") or []
    for metric in (alarm, *(query["MetricStat"].get("Metric", {}) for query in queries if query.get("MetricStat"))):
        if metric.get("Namespace") == "AWS/SQS":
            names = (
                dimension["Value"] for dimension in metric.get("Dimensions", []) if dimension["Name"] == "QueueName"
            )
            yield from ((name, metric.get("MetricName", "")) for name in names)
    for expression in (query.get("Expression") for query in queries):
        if isinstance(expression, str) and (match := _QUERY.search(expression)):
            yield from ((name, match[1]) for name in _NAMED_QUEUE.findall(expression) or ["*"])


def used_by_rule(pattern: object) -> list[str]:
    """The alarms whose changes of state an event pattern takes, by name or ARN. "*" stands for any."""
    if not re.search(r"aws\.cloudwatch|CloudWatch Alarm State Change", str(pattern)):
        return []
    try:
        given: Any = json.loads(pattern) if isinstance(pattern, str) else pattern
        named = given.get("resources") or given.get("detail", {}).get("alarmName")
    except (ValueError, RecursionError, AttributeError):
        return ["*"]
    return named if isinstance(named, list) and all(isinstance(each, str) for each in named) else ["*"]


def used_by_composite(rule: str) -> list[str]:
    return [quoted or bare for quoted, bare in _OPERAND.findall(rule) if quoted or bare not in _KEYWORDS]
