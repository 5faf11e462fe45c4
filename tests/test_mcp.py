"""The MCP server. Only the tests of its protocol start a process."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import replace

from benchmarks.estate import Estate, refusal
from infrawise_py.base.errors import InfrawiseError
from infrawise_py.mcp_server import answers
from infrawise_py.mcp_server.tools import Tools
from infrawise_py.render import render
from infrawise_py.scan import merge
from tests.build import DENIED, account, consumer, function, kinesis, mapping, push, queue, report_of, version
from tests.code import write
from tests.conftest import INFRAWISE, ROOT
from tests.mcp_client import Local, ask, connected
from tests.test_fix import sam
from tests.test_formats import large_report


def test_every_tool_on_the_demo():
    shutil.copy(ROOT / "examples/shop/template.yaml", ".")
    Path("outside").symlink_to(ROOT / "examples")
    overview, contract, pushed, dead, findings, rule, simulation, change, refused, linted, *errors = Local.serving(
        "--demo"
    ).talk(
        ("get_lambda_overview", {}),
        ("get_consumer_contract", {"function": "process-order"}),
        ("get_consumer_contract", {"function": "reorder-stock"}),
        ("get_queue", {"queue": "emails-dlq"}),
        ("list_findings", {"severity": "high", "limit": 3}),
        ("explain_rule", {"rule": "partial-batch"}),
        ("simulate_backlog", {"function": "send-email", "messages": 100}),
        ("check_change", {"resource": "charge-card", "setting": "timeout", "value": 300}),
        ("check_change", {"resource": "charge-card", "setting": "ReservedConcurrentExecutions", "value": 950}),
        ("lint_path", {}),
        ("get_consumer_contract", {"function": "process-ordr"}),
        ("lint_path", {"path": ".."}),
        ("lint_path", {"path": "outside"}),
        ("list_findings", {"severty": "high"}),
        ("check_change", {"resource": "charge-card", "setting": "Timeout", "value": 901}),
    )
    reservations = {line["name"]: line.get("reservedConcurrency", "absent") for line in overview["functions"]}
    assert [reservations[name] for name in ("send-email", "issue-refund", "process-order", "checkout")] == [
        2,
        0,
        None,
        "absent",
    ]
    assert overview["data"]["readAt"]
    assert (
        contract["contract"]["triggers"][0].items()
        >= {
            "batchSize": 10,
            "returnBatchItemFailures": True,
            "timeoutSeconds": 30,
            "maxDeliveries": 5,
            "afterLastFailure": "moved to orders-dlq",
            "concurrencyCeiling": 1250,
        }.items()
    )
    assert contract["contract"]["downstreams"][0]["maxConnections"] == 100
    assert pushed["contract"]["triggers"][0].items() >= {"maxDeliveries": 3, "afterLastFailure": "dropped"}.items()
    assert (dead["queue"]["messagesWaiting"], dead["queue"]["deadLetterQueueOf"]) == (14, ["emails"])
    assert (findings["total"], findings["nextOffset"], len(findings["findings"])) == (4, 3, 3)
    assert "batchItemFailures" in rule["explanation"]
    assert simulation["asConfigured"]["throttles"] > simulation["withFix"]["throttles"] == 0
    assert [(line["rule"], line["severity"]) for line in change["added"]] == [("visibility-timeout", "high")]
    assert "can spare 868" in refused
    assert linted["total"] == 15
    for error, part in zip(
        errors, ("Did you mean process-order", "outside", "outside", "severty", "1 to 900"), strict=True
    ):
        assert part in error


def test_a_value_that_was_not_read_is_absent_and_named():
    inventory = account(function(reserved=DENIED), mapping(), kinesis(maximum_retry_attempts=-1, on_failure=None))
    Path("report.json").write_text(render(report_of(inventory), "json"))
    (answer,) = Local.serving("--report", "report.json").talk(("get_consumer_contract", {"function": "worker"}))
    polled, streamed = answer["contract"]["triggers"]
    assert "reservedConcurrency" not in answer["contract"]
    assert answer["contract"]["unknown"]["reservedConcurrency"] == "it was denied"
    assert {"concurrencyCeiling", "maxDeliveries", "ordering"} <= polled["unknown"].keys() - polled.keys()
    assert streamed["afterLastFailure"] == "it blocks what follows it until it expires"


def test_advice_is_safe_and_says_what_it_cannot_see():
    polling = mapping("a.fifo", qualifier="live", function_response_types=())
    inventory = account(function(), version("live", 10), polling, queue("a.fifo"), function("lonely"))
    Path("report.json").write_text(render(report_of(inventory), "json"))
    fifo, lonely, slower, larger = Local.serving("--report", "report.json").talk(
        ("get_consumer_contract", {"function": "worker"}),
        ("get_consumer_contract", {"function": "lonely"}),
        ("check_change", {"resource": "worker", "setting": "Timeout", "value": 900}),
        ("check_change", {"resource": "worker", "setting": "BatchSize", "value": 100}),
    )
    assert fifo["contract"]["triggers"][0]["ordering"].endswith("raise an error")
    assert (lonely["contract"]["triggers"], list(lonely["contract"]["notSeen"])) == ([], ["triggers", "downstreams"])
    assert [line["rule"] for line in slower["added"]] == ["visibility-timeout"]
    assert "alias live" in slower["notes"][0]
    assert "FIFO queue takes a batch of 10" in larger


def test_answers_stay_small_in_a_large_account():
    replies = Local.of(large_report(1000)).talk(
        ("get_lambda_overview", {}),
        ("list_findings", {}),
        ("get_consumer_contract", {"function": "f1"}),
        ("get_queue", {"queue": "q0"}),
    )
    assert replies[0]["total"] == 1000
    assert max(len(json.dumps(answer)) for answer in replies) < 7000


def test_it_outlives_expired_credentials_and_shares_one_scan(serve):
    estate, expired = Estate(10), True
    serve(lambda request: refusal(request, "ExpiredToken", 403) if expired else estate.answer(request))

    async def conversation():
        nonlocal expired
        async with connected([]) as session:
            tools = (await session.list_tools()).tools
            assert len(tools) == 10
            assert all(tool.annotations.read_only_hint and tool.output_schema for tool in tools)
            assert "credentials have expired" in await ask(session, "list_findings", {})
            expired = False
            together = (ask(session, tool, {}) for tool in ("refresh", "list_findings", "get_lambda_overview"))
            assert all(answer["data"]["complete"] for answer in await asyncio.gather(*together))
            await ask(session, "list_findings", {})

    asyncio.run(conversation())
    assert estate.calls["ListFunctions"] == 1


def test_a_2025_06_18_client_gets_protocol_and_nothing_else(serve):
    estate = Estate(3)
    serve(estate.answer)
    with subprocess.Popen(
        [INFRAWISE, "serve", "-v"], stdin=-1, stdout=-1, stderr=subprocess.DEVNULL, text=True
    ) as server:

        def send(method, params, id=None):
            message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id else {})
            print(json.dumps(message), file=server.stdin, flush=True)
            return id and json.loads(server.stdout.readline())["result"]

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        assert send("initialize", hello, 1)["protocolVersion"] == "2025-06-18"
        assert not estate.calls
        send("notifications/initialized", {})
        assert send("tools/call", {"name": "get_lambda_overview"}, 2)["structuredContent"]["total"] == 3
        assert server.communicate()[0] == ""
    assert server.returncode == 0


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_lambda_overview", {}),
        ("get_consumer_contract", {"function": "process-order"}),
        ("get_queue", {"queue": "orders"}),
        ("list_findings", {"limit": "2"}),
        ("why", {"name": "emails-dlq"}),
        ("explain_rule", {"rule": "Missing_DLQ"}),
        ("simulate_backlog", {"messages": 5, "duration": 1}),
        ("check_change", {"resource": "charge-card", "setting": "Timeout", "value": 300}),
        ("refresh", {}),
    ],
)
def test_an_answer_fits_the_schema_that_its_tool_declares(demo, tool, arguments):
    session = Local.of(demo)
    (declared,) = (listed for listed in asyncio.run(session.dispatcher.list_tools()).tools if listed.name == tool)
    hints = declared.annotations
    assert (hints.read_only_hint, hints.destructive_hint, hints.idempotent_hint) == (True, False, True)
    assert declared.description
    assert set(declared.input_schema["required"]) <= arguments.keys()
    result = asyncio.run(session.call_tool(tool, arguments))
    assert not result.is_error
    jsonschema.validate(json.loads(result.content[0].text), declared.output_schema)


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("get_queues", {}, "Did you mean get_queue"),
        ("get_queue", {}, "missing required field `queue`"),
        ("get_queue", {"queue": "q" * 2049}, "length <= 2048"),
        ("lint_path", {"path": "p" * 4097}, "length <= 4096"),
        ("list_findings", {"offset": -1}, ">= 0"),
        ("list_findings", {"limit": 0}, ">= 1"),
        ("list_findings", {"limit": 501}, "<= 500"),
        ("simulate_backlog", {"messages": 5}, "Give a function, or else messages and duration."),
        ("simulate_backlog", {"duration": 5}, "Give a function, or else messages and duration."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_question_gets_an_error(demo, tool, arguments, error):
    assert error in Local.of(demo).ask(tool, **arguments)


def test_a_failed_scan_is_not_kept_and_a_fault_tells_only_its_type(demo):
    outcomes = iter([KeyError("a secret"), demo, InfrawiseError("Log in.")])

    def read():
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    session = Local(Tools(read, Path.cwd(), None))
    assert session.ask("list_findings") == "Infrawise met a fault of its own (KeyError)."
    assert session.ask("list_findings")["total"] == 12
    assert session.ask("refresh") == "Log in."
    assert session.ask("list_findings")["total"] == 12


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({}, ["Pushed", "worker", "idle"]),
        ({"name": "PUSH"}, ["Pushed"]),
        ({"trigger": "sns"}, ["Pushed"]),
        ({"trigger": "sqs"}, ["worker"]),
        ({"trigger": "sqs", "name": "push"}, []),
        ({"offset": 1, "limit": 1}, ["worker"]),
    ],
    ids=str,
)
def test_the_overview_is_filtered_and_paged(arguments, names):
    pushed = function("Pushed")
    report = report_of(consumer(function("idle"), pushed, push("sns", pushed.arn)))
    assert [line["name"] for line in Local.of(report).ask("get_lambda_overview", **arguments)["functions"]] == names


def test_the_overview_counts_further_triggers_and_names_a_scope_only_among_several(demo):
    report = report_of(account(function(), *(mapping(f"q{number}") for number in range(11))))
    (line,) = Local.of(report).ask("get_lambda_overview")["functions"]
    assert (len(line["triggers"]), line["moreTriggers"], "scope" in line) == (8, 3, False)
    (line,) = Local.of(merge([report, demo])).ask("get_lambda_overview", name="worker")["functions"]
    assert line["scope"] == "111111111111/eu-west-1"


@pytest.mark.parametrize(
    ("arguments", "total", "next_offset"),
    [
        ({"severity": "medium", "limit": 4}, 5, 4),
        ({"severity": "medium", "limit": 4, "offset": 1}, 5, None),
        ({"rule": "SQS_OVERPULL"}, 1, None),
        ({"rule": "sqs-overpull", "severity": "low"}, 0, None),
        ({"resource": "RENDER-INVOICE", "limit": 1}, 4, 1),
    ],
    ids=str,
)
def test_findings_are_filtered_and_paged(demo, arguments, total, next_offset):
    answer = Local.of(demo).ask("list_findings", **arguments)
    assert (answer["total"], answer.get("nextOffset")) == (total, next_offset)


@pytest.mark.parametrize(
    ("sizes", "limit", "count"),
    [([2000, 2000, 3], None, 2), ([2000, 2001, 3], None, 1), ([5000, 3], None, 1), ([5000, 5000, 3], 2, 2)],
    ids=["exactly full", "a byte over", "one long line", "a limit overrules the size"],
)
def test_a_page_holds_4000_bytes(sizes, limit, count):
    lines, next_offset = answers.page(sizes, lambda size: "x" * (size - len('""')), 0, limit)
    assert len(lines) == next_offset == count


def test_notes_are_few_and_short():
    assert answers.brief(["x" * 240] * 5) == ["x" * 240] * 5
    assert answers.brief(["x" * 241] * 6) == ["x" * 240 + "..."] * 5 + ["And 1 more."]
    assert answers.brief(["x"] * 12)[-1] == "And 7 more."


def test_a_page_ends_where_the_next_starts():
    assert answers.page(range(9), str, 3, 3) == (["3", "4", "5"], 6)
    assert answers.page(range(9), str, 6, 3) == (["6", "7", "8"], None)


def test_a_resource_s_answer_has_the_findings_that_concern_it():
    report = report_of(consumer(function(reserved=10), queue(visibility=5)))
    session, said = Local.of(report), [f"high visibility-timeout: {report.findings[0].message}"]
    assert session.ask("get_queue", queue="jobs")["findings"] == said
    assert session.ask("get_consumer_contract", function="worker")["findings"] == said
    assert session.ask("get_queue", queue="dead")["findings"] == []


def test_arguments_at_their_limits_are_taken_even_as_text():
    session = Local.of(report_of(consumer()))
    assert session.ask("get_lambda_overview", offset="0", limit="500")["total"] == 1
    assert "length" not in session.ask("get_queue", queue="q" * 2048)
    assert "length" in session.ask("get_queue", queue="q" * 2049)
    assert "<= 500" in session.ask("get_lambda_overview", limit=501)
    assert "unknown field `level`" in session.ask("get_lambda_overview", level=1)


def test_only_an_answer_from_the_stored_model_says_what_that_assumes():
    report = report_of(consumer())
    report = replace(report, scopes=[replace(report.scopes[0], model_assumes="On=true")])
    assert answers.provenance(report).unread == ["For 111111111111/eu-west-1, this assumes On=true."]
    assert answers.provenance(report, uses_the_model=False).unread == []


def test_a_lint_gives_a_patch_only_when_asked_and_only_for_files_that_git_tracks():
    write({"t.yaml": sam(), "u.yaml": sam(), ".gitignore": "u.yaml"})
    session = Local.of(None)
    assert "diff" not in session.ask("lint_path", path="t.yaml")
    answer = session.ask("lint_path", path="t.yaml", diff=True)
    assert "+      VisibilityTimeout: 360" in answer["diff"]
    assert answer["diffNotes"][0] == "This fixes 1 finding, in t.yaml."
    assert not session.ask("lint_path", path="u.yaml", diff=True)["diff"]
