"""why --logs."""

import json
import time
from pathlib import Path
from random import Random

import pytest

from benchmarks.estate import operation
from examples.local_aws import Reply
from infrawise_py.providers.aws.history import OUT_OF_MEMORY, TIMED_OUT
from infrawise_py.providers.aws.live.log_lines import FILTER_PATTERN, error_in
from infrawise_py.providers.aws.live.services.logs import MOST_CALLS, MOST_FUNCTIONS, MOST_LINES_PER_CALL
from tests import incidents
from tests.build import fn, q
from tests.canned import DENIED, GONE, configuration
from tests.conftest import EXAMPLES, invoke
from tests.incidents import SECRET, ago
from tests.mcp_client import Local
from tests.tables import cases

ID, AT = "0b5e7c1a-4f2d-5a6b-8c3d-9e0f1a2b3c4d", "2027-01-04T02:10:00.123Z"
REPORT = f"REPORT RequestId: {ID}\tDuration: 3000.00 ms\tBilled Duration: 3000 ms\tMemory Size: 128 MB\t"
TIMEOUT, NOTICE = f"{REPORT}Status: timeout\n", f"{AT} {ID} Task timed out after 3.00 seconds\n"
KEY_ERROR = "[ERROR] KeyError: 'total'\rTraceback (most recent call last):\r  File \"/var/task/app.py\", line 4\n"
NODE_ERROR = {"errorType": "TypeError", "errorMessage": "x is not a function", "stack": ["TypeError: x"]}
JAVA_ERROR = "no order: com.shop.OrderException\ncom.shop.OrderException: no order\n\tat com.shop.Handler.run(H.java:9)"
TERMS = [term.replace('\\"', '"') for term in FILTER_PATTERN[2:-1].split('" ?"')]


def compact(**fields):
    return json.dumps(fields, separators=(",", ":"))


def platform(kind, **record):
    return compact(time=AT, type=f"platform.{kind}", record={"requestId": ID} | record)


@cases(
    ("message", "kind", "shown"),
    {
        "a timeout's report": (TIMEOUT, TIMED_OUT, "REPORT Duration: 3000.00 ms Memory Size: 128 MB Status: timeout"),
        "a timeout's notice": (NOTICE, TIMED_OUT, "Task timed out after 3.00 seconds"),
        "a timeout in JSON": (platform("report", status="timeout"), TIMED_OUT, "platform.report: timeout"),
        "a slow start": ("INIT_REPORT Init Duration: 9999 ms\tPhase: init\tStatus: timeout", "Init.Timedout", "INIT"),
        "a kill": (f"{REPORT}Status: error\tError Type: Runtime.OutOfMemory", OUT_OF_MEMORY, "REPORT"),
        "a signal": (f"RequestId: {ID} Error: Runtime exited with error: signal: killed", OUT_OF_MEMORY, "Runtime"),
        "a kill in JSON": (platform("runtimeDone", status="error", errorType=OUT_OF_MEMORY), OUT_OF_MEMORY, "plat"),
        "an exit": (f"RequestId: {ID} Error: Runtime exited with error: exit status 2", "Runtime.ExitError", "Runtime"),
        "Python": (KEY_ERROR, "KeyError", "KeyError: 'total'"),
        "Python, after its warning": (f"LAMBDA_WARNING: Unhandled exception.\r{KEY_ERROR}", "KeyError", "KeyError"),
        "Python's import": ("[ERROR] Runtime.ImportModuleError: No module", "Runtime.ImportModuleError", "Runtime."),
        "Python's memory": ("[ERROR] MemoryError\nTraceback (most recent call last):", OUT_OF_MEMORY, "MemoryError"),
        "Python's logger": (
            f"[ERROR]\t{AT}\t{ID}\tfailed\nTraceback (most recent call last):\nKeyError: 1\n\nValueError: 2",
            "ValueError",
            "failed",
        ),
        "Python in JSON": (compact(log_level="ERROR", errorType="KeyError", errorMessage="'n'"), "KeyError", "KeyE"),
        "Powertools": (compact(level="ERROR", message="lost", exception_name="Gone", card=SECRET), "Gone", "lost"),
        "Node": (f"{AT}\t{ID}\tERROR\tInvoke Error \t{compact(**NODE_ERROR)}", "TypeError", "TypeError: x is not a"),
        "Node at its start": (f"{AT}\tundefined\tERROR\tUncaught Exception \t{compact(**NODE_ERROR)}", "TypeError", ""),
        "Node's console": (f"{AT}\t{ID}\tERROR\tcould not save", "Error", "could not save"),
        "Node's heap": ("FATAL ERROR: Allocation failed - JavaScript heap out of memory", OUT_OF_MEMORY, ""),
        "Node in JSON": (compact(level="ERROR", message=NODE_ERROR), "TypeError", "TypeError: x"),
        "Java": (JAVA_ERROR, "com.shop.OrderException", "com.shop.OrderException: no order"),
        "Java's heap": ("java.lang.OutOfMemoryError: Java heap space\n\tat a.B.c(B.java:1)", OUT_OF_MEMORY, "java."),
        "Java in JSON": (compact(level="ERROR", message=JAVA_ERROR), "com.shop.OrderException", "com.shop."),
        ".NET": (f"{AT}\t{ID}\tfail\tSystem.FormatException: bad\n   at A.B()", "System.FormatException", "System."),
        ".NET in JSON": (compact(level="Error", message=None, errorType="A.BException"), "A.BException", "A.B"),
        "Go": ('2027/01/04 02:10:00 {"errorMessage":"EOF","errorType":"errorString"}', "errorString", "errorString: E"),
        "Go's panic": ("panic: assignment to entry in nil map", "panic", "panic: assignment"),
        "Go's memory": ("fatal error: runtime: out of memory", OUT_OF_MEMORY, "fatal error"),
        "another function's timeout": (f"{AT}\t{ID}\tERROR\t{compact(errorType=TIMED_OUT)}", "Error", ""),
    },
)
def test_an_error_is_searched_for_and_recognized(message, kind, shown):
    logged = error_in(message)
    assert logged.type == kind and logged.line.startswith(shown) and SECRET not in logged.line
    assert any(term in message for term in TERMS)


@pytest.mark.parametrize(
    "message",
    [
        REPORT,
        platform("report", status="success"),
        f"[INFO]\t{AT}\t{ID}\tno ValueError: this time",
        f"{AT}\t{ID}\tWARN\tTask timed out after 3.00 seconds",
        compact(level="INFO", message="retried", errorType="Busy"),
        compact(order={"status": "timeout"}),
        'received {"ERROR": 0, "Status: timeout": 0}',
        "error handling is on. Exception count 0",
    ],
)
def test_a_line_that_tells_of_no_error(message):
    assert error_in(message) is None


FIELDS = ("type", "record", "level", "message", "errorType", "status", "metrics", "exception_name")
VALUES = (None, 1, [], "ERROR", "platform.report", "timeout", "x\n" * 300, "y" * 300, KEY_ERROR, JAVA_ERROR)


def any_record(random, depth=2):
    values = [*VALUES, *(any_record(random, depth - 1) for _ in range(depth))]
    return {field: random.choice(values) for field in random.sample(FIELDS, 5)}


def test_any_line_gives_one_short_line_or_nothing():
    random = Random(1)
    messages = [json.dumps(any_record(random)) for _ in range(5 * EXAMPLES)]
    messages += [message[: random.randrange(len(message))] for message in messages]
    recognized = list(filter(None, map(error_in, messages)))
    assert recognized
    for logged in recognized:
        assert len(logged.line) <= 200 and "\n" not in logged.line and 0 < len(logged.type) <= 100


def log(*lines, stream="2027/01/04/[$LATEST]0"):
    """Answers FilterLogEvents from pairs of minutes ago and message."""
    events = [
        {"timestamp": int(1000 * ago(minutes).timestamp()), "message": message, "logStreamName": stream}
        for minutes, message in sorted(lines, reverse=True)
    ]

    def search(params):
        found = [event for event in events if params["startTime"] <= event["timestamp"] <= params.get("endTime", 1e99)]
        found = found if params.get("startFromHead", True) else found[::-1]
        return {"events": found[: params["limit"]], "nextToken": "more" if found[params["limit"] :] else None}

    return search


def test_errors_are_grouped_and_a_run_counts_once():
    lines = [(minutes, message) for minutes in (100, 30, 1) for message in (NOTICE, TIMEOUT)]
    aws = incidents.shop(FilterLogEvents=log(*lines, (200, KEY_ERROR), (150, KEY_ERROR), (5, f"[INFO]\t{SECRET}")))
    diagnosis = aws.why("dead", logs=True)
    assert [(error.type, error.count) for error in diagnosis.errors] == [(TIMED_OUT, 3), ("KeyError", 1)]
    (summary,) = aws.history.logs
    assert (summary.timeouts.first, summary.timeouts.last, summary.out_of_memory) == (ago(100), ago(1), None)
    assert summary.is_whole and SECRET not in repr(aws.history)


def test_a_flood_is_cut_and_still_shows_when_it_began_and_ended():
    flood = [(1 + index / 50, TIMEOUT) for index in range(2 * MOST_LINES_PER_CALL + 1)]
    aws = incidents.shop(FilterLogEvents=log(*flood))
    assert "Only a part of the log of worker" in " ".join(aws.why("jobs", logs=True).notes)
    (summary,) = aws.history.logs
    assert (summary.timeouts.first, summary.timeouts.last, summary.is_truncated) == (ago(41), ago(1), True)


def test_endless_empty_pages_and_many_functions_stay_within_the_bound():
    names = [f"worker-{number}" for number in range(MOST_FUNCTIONS + 1)]
    polling = [{"UUID": name, "EventSourceArn": q(), "FunctionArn": fn(name), "State": "Enabled"} for name in names]
    aws = incidents.shop(
        ListEventSourceMappings={"EventSourceMappings": polling},
        GetFunctionConfiguration=lambda params: (
            configuration(name) if (name := params["FunctionName"]) in names else GONE
        ),
        FilterLogEvents=lambda params: {"nextToken": params.get("nextToken", "") + "x"},
    )
    assert "logged no error" not in " ".join(aws.why("jobs", logs=True).notes)
    assert aws.calls["FilterLogEvents"] == MOST_CALLS
    assert [summary.is_whole for summary in aws.history.logs] == [False] * len(names)


@pytest.mark.parametrize(("writer", "errors"), [("worker", 1), ("stranger", 0)])
def test_a_shared_group_gives_only_the_function_s_own_lines(writer, errors):
    aws = incidents.shop(
        function={"LoggingConfig": {"LogGroup": "/shop/all"}},
        FilterLogEvents=log((5, KEY_ERROR), stream=f"2027/01/04/{writer}[$LATEST][0]"),
    )
    diagnosis = aws.why("worker", logs=True)
    assert len(diagnosis.errors) == errors and "aws logs tail /shop/all " in diagnosis.next[0].command
    assert {params["logGroupName"] for params in aws.asked("FilterLogEvents")} == {"/shop/all"}


@cases(
    ("reply", "is_complete", "note"),
    {
        "denied": (DENIED, False, "(allow logs:FilterLogEvents)"),
        "no group": (GONE, True, "its log group does not exist"),
        "empty": ({}, True, "worker logged nothing since"),
        "clean": (log((5, "all is well")), True, "worker logged no error since"),
    },
)
def test_a_log_with_no_lines(reply, is_complete, note):
    diagnosis = incidents.shop(FilterLogEvents=reply).why("jobs", logs=True)
    assert diagnosis.complete is is_complete and note in " ".join(diagnosis.notes) and diagnosis.path


def test_a_line_goes_only_where_it_was_asked_for(shop, aws, serve, impatient):
    shop.mapping(shop.queue("jobs"), shop.function("worker"))
    line = {"timestamp": int(1000 * time.time()), "message": f"[ERROR] KeyError: {SECRET}\x1b[2J"}
    searches = []

    def answer(request):
        if operation(request) != "FilterLogEvents":
            return aws.answer(request)
        searches.append(request)
        return Reply.of({"events": [line]})

    serve(answer)
    assert SECRET not in repr(Local.serving().ask("why", name="jobs")) + invoke("why", "jobs").stdout and not searches
    done = invoke("why", "jobs", "--logs", "--record", "why.json", "-v")
    assert f"KeyError: {SECRET}" in done.stdout and "\x1b" not in done.stdout
    assert (
        SECRET not in Path("why.json").read_text() + done.stderr + invoke("why", "jobs", "--replay", "why.json").stdout
    )
    assert SECRET in Local.serving("--logs").ask("why", name="jobs")["explanation"]["errors"][0]["line"]
    for arguments in (("why", "jobs", "--replay"), ("why", "jobs", "--report"), ("serve", "--replay")):
        assert "--logs cannot go with" in invoke(*arguments, "why.json", "--logs", status=2).stderr
