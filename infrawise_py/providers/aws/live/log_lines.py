"""Recognizes errors in a function's log: Lambda's own lines, and those of its runtimes, as text and as JSON."""

import json
import re
from typing import Literal, NamedTuple

from infrawise_py.providers.aws.history import OUT_OF_MEMORY, TIMED_OUT
from infrawise_py.providers.aws.live.replies import Raw

LONGEST_LINE = 200
UNTYPED = "Error"
# CloudWatch returns the lines that hold any of these. They are wider than what `error_in` accepts.
_TERMS = (
    *("Task timed out", "Status: timeout", "Status: error", r"\"status\":\"timeout\"", "Runtime exited"),
    *("ERROR", "FATAL", "CRITICAL", "Error:", r"\"Error\"", r"\"error\"", "errorType", "Exception"),
    *("panic:", "fatal error:", "OutOfMemory"),
)
FILTER_PATTERN = " ".join(f'?"{term}"' for term in _TERMS)
_LONGEST_READ = 4000  # A line can have a megabyte.
_ERROR_LEVELS = ("ERROR", "FATAL", "CRITICAL", "FAIL", "CRIT", "50", "60")  # The numbers are pino's.
_RUNTIMES_OUT_OF_MEMORY = ("MemoryError", "OutOfMemoryError", "OutOfMemoryException")
_STAMP = r"\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+Z?"
_REQUEST = r"(?:[0-9a-f]{8}-[0-9a-f-]{27}|undefined)"
_LEVEL = r"TRACE|TRCE|DEBUG|DBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL|FAIL|CRIT"
# Python puts the level first, Node and .NET put it after the request's id, and Go has only a time. A level in small
# letters counts only before a tab, as .NET writes it, since it may otherwise be the first word of a sentence.
_PREFIX = re.compile(
    rf"(?:\[(?P<first>{_LEVEL})\]\s+)?(?:{_STAMP}\s+)?(?:{_REQUEST}\s+)?"
    rf"(?:(?P<last>(?:{_LEVEL})(?=:?\s)|(?i:{_LEVEL})(?=\t)):?\s+)?"
)
_PYTHON_WARNING = re.compile(r"^LAMBDA_WARNING: .*?[\r\n]+")  # The runtime can put it before an unhandled error.
_CLASS = r"(?:[a-zA-Z_]\w*\.)*(?:[A-Z][\w$]*)?(?:Error|Exception)"
_NAMED_CLASS = re.compile(rf"(?<![\w.]){_CLASS}(?=[:\r\n]|\) when calling|$)")
_PYTHON_UNHANDLED = re.compile(r"\[ERROR\] ([A-Za-z_][\w.]*)(?::|[\r\n]|$)")
_JAVA_UNHANDLED = re.compile(r".*: ((?:[a-z_]\w*\.)+[A-Z][\w$]*)[\r\n]+\1\b")
_STACK_TRACE = re.compile(rf"({_CLASS})(?::.*)?[\r\n]+\s*at ")
_ERROR_TYPE = re.compile(r'"errorType"\s*:\s*"([^"\\]+)"')
_TYPE_NAME = re.compile(r"[\w.$*\[\]-]{1,100}")

# One failure can leave a line of each kind, so only the lines of one kind can be counted as failures.
Writer = Literal["report", "platform", "runtime", "application"]


class Logged(NamedTuple):
    """Describes one line that tells of an error."""

    type: str
    writer: Writer
    line: str


def error_in(message: str) -> Logged | None:
    """Returns the error that a log event tells of, or None if it tells of none."""
    message = _PYTHON_WARNING.sub("", message.strip())
    record = _json_object(message)
    found = _in_text(message[:_LONGEST_READ]) if record is None else _in_json(record)
    if found is None:
        return None
    kind = found.type
    # Code that invokes another function may log how that one ended.
    is_hearsay = kind in (TIMED_OUT, OUT_OF_MEMORY) and found.writer in ("runtime", "application")
    if is_hearsay or not _TYPE_NAME.fullmatch(kind):
        kind = UNTYPED
    elif kind.rpartition(".")[2] in _RUNTIMES_OUT_OF_MEMORY:
        kind = OUT_OF_MEMORY
    first_line = next(iter(found.line.strip().splitlines()), "")
    return Logged(kind, found.writer, " ".join(first_line.split())[:LONGEST_LINE])


def _json_object(text: str) -> Raw | None:
    try:
        record: Raw | None = json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None
    return record


def _in_text(text: str) -> Logged | None:
    if text.startswith(("REPORT ", "INIT_REPORT ")):
        return _in_report(text)
    if unhandled := _PYTHON_UNHANDLED.match(text):
        return Logged(unhandled[1], "runtime", text.removeprefix("[ERROR] "))
    prefix = _PREFIX.match(text)
    assert prefix is not None  # Each of its parts is optional.
    level, body = (prefix["first"] or prefix["last"] or "").upper(), text[prefix.end() :]
    if level and level not in _ERROR_LEVELS:
        return None
    if "JavaScript heap out of memory" in body or body.startswith("fatal error: runtime: out of memory"):
        return Logged("OutOfMemoryError", "runtime", body)
    if not level and (ended := _ended_by_lambda(body)):
        return ended
    if (start := body.find('{"error')) >= 0 and (kind := _ERROR_TYPE.search(body)):  # Node's and Go's runtimes.
        return _typed(_json_object(body[start:]) or {"errorType": kind[1]})
    if trace := _JAVA_UNHANDLED.match(body) or _STACK_TRACE.match(body):
        return Logged(trace[1], "runtime", body[trace.start(1) :].removeprefix(trace[1] + "\n"))
    if body.startswith(("panic: ", "fatal error: ")):
        return Logged(body.partition(":")[0].replace(" ", "-"), "runtime", body)
    if level:
        return Logged(_class_in(body), "application", body)
    if named := _NAMED_CLASS.match(body):
        return Logged(named[0], "application", body)
    return None


def _in_report(text: str) -> Logged | None:
    """Reads the line with which Lambda ends a run, or a start that failed."""
    kind = re.search(r"Error Type: (\S+)", text)
    line = re.sub(r"RequestId: \S+\s+|Billed Duration: \S+ ms\s+", "", text)
    if text.startswith("INIT_REPORT"):
        return _failed_start(kind[1] if kind else None, "Status: timeout" in text, line)
    if "Status: timeout" in text:
        return Logged(TIMED_OUT, "report", line)
    return Logged(kind[1], "report", line) if kind else None


def _failed_start(kind: str | None, timed_out: bool, line: str) -> Logged | None:
    """A start that takes over ten seconds is tried again, so it is not a run that timed out."""
    if timed_out:
        return Logged("Init.Timedout", "platform", line)
    return Logged(kind, "platform", line) if kind else None


def _ended_by_lambda(body: str) -> Logged | None:
    """Recognizes the notices of a run that timed out, ran out of memory or lost its process."""
    notice = re.sub(r"^RequestId: \S+ Error: ", "", body)
    if notice.startswith("Task timed out after "):
        return Logged(TIMED_OUT, "platform", notice)
    if notice.startswith("Runtime exited"):
        return Logged(OUT_OF_MEMORY if "signal: killed" in notice else "Runtime.ExitError", "platform", notice)
    return None


def _class_in(text: str) -> str:
    """Returns the class of exception that a text names. A Python traceback names it last."""
    names = _NAMED_CLASS.findall(text) or [UNTYPED]
    return str(names[-1] if "Traceback (most recent call last)" in text else names[0])


def _typed(error: Raw) -> Logged:
    kind, message = str(error["errorType"]), error.get("errorMessage")
    return Logged(kind, "runtime", f"{kind}: {message}" if message else kind)


def _in_json(record: Raw) -> Logged | None:
    if str(record.get("type")).startswith("platform.") and isinstance(record.get("record"), dict):
        return _in_platform_event(record["type"], record["record"])
    level = str(record.get("level") or record.get("log_level") or record.get("levelname") or "").upper()
    if level and level not in _ERROR_LEVELS:
        return None
    message = record.get("message") or record.get("msg")
    for error in (record, message):  # Node puts the error in the message.
        if isinstance(error, dict) and error.get("errorType"):
            return _typed(error)
    if not level:
        return None
    # Any other field may be data that has nothing to do with the error.
    text = message[:_LONGEST_READ] if isinstance(message, str) else ""
    if record.get("exception_name"):  # Powertools for Python.
        return Logged(str(record["exception_name"]), "application", text)
    return _in_text(text) or Logged(_class_in(text), "application", text)


def _in_platform_event(name: str, record: Raw) -> Logged | None:
    kind, timed_out = record.get("errorType") and str(record["errorType"]), record.get("status") == "timeout"
    line = f"{name}: {kind or record.get('status')}"
    metrics = record.get("metrics")
    if isinstance(metrics, dict) and "maxMemoryUsedMB" in metrics:
        line += f" after {metrics.get('durationMs')} ms, using {metrics['maxMemoryUsedMB']}"
        line += f" of {metrics.get('memorySizeMB')} MB"
    if name == "platform.initReport":
        return _failed_start(kind, timed_out, line)
    if name not in ("platform.report", "platform.runtimeDone") or not (kind or timed_out):
        return None
    return Logged(TIMED_OUT if timed_out else str(kind), "report" if name == "platform.report" else "platform", line)
