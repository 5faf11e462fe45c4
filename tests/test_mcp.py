"""The MCP server, through a real client."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

from benchmarks.estate import Estate, refusal
from infrawise_py.render import render
from tests.build import DENIED, account, function, kinesis, mapping, queue, report_of, version
from tests.conftest import INFRAWISE, ROOT
from tests.mcp_client import ask, connected, talk
from tests.test_formats import large_report


def test_every_tool_on_the_demo():
    shutil.copy(ROOT / "examples/shop/template.yaml", ".")
    Path("outside").symlink_to(ROOT / "examples")
    overview, contract, pushed, dead, findings, rule, simulation, change, refused, linted, *errors = talk(
        ["--demo"],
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
    reservations = {each["name"]: each.get("reservedConcurrency", "absent") for each in overview["functions"]}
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
    assert [(each["rule"], each["severity"]) for each in change["added"]] == [("visibility-timeout", "high")]
    assert "can spare 868" in refused
    assert linted["total"] == 15
    for error, part in zip(
        errors, ("Did you mean process-order", "outside", "outside", "severty", "1 to 900"), strict=True
    ):
        assert part in error


def test_a_value_that_was_not_read_is_absent_and_named():
    inventory = account(function(reserved=DENIED), mapping(), kinesis(maximum_retry_attempts=-1, on_failure=None))
    Path("report.json").write_text(render(report_of(inventory), "json"))
    (answer,) = talk(["--report", "report.json"], ("get_consumer_contract", {"function": "worker"}))
    polled, streamed = answer["contract"]["triggers"]
    assert "reservedConcurrency" not in answer["contract"]
    assert answer["contract"]["unknown"]["reservedConcurrency"] == "it was denied"
    assert {"concurrencyCeiling", "maxDeliveries", "ordering"} <= polled["unknown"].keys() - polled.keys()
    assert streamed["afterLastFailure"] == "it blocks what follows it until it expires"


def test_advice_is_safe_and_says_what_it_cannot_see():
    polling = mapping("a.fifo", qualifier="live", function_response_types=())
    inventory = account(function(), version("live", 10), polling, queue("a.fifo"), function("lonely"))
    Path("report.json").write_text(render(report_of(inventory), "json"))
    fifo, lonely, slower, larger = talk(
        ["--report", "report.json"],
        ("get_consumer_contract", {"function": "worker"}),
        ("get_consumer_contract", {"function": "lonely"}),
        ("check_change", {"resource": "worker", "setting": "Timeout", "value": 900}),
        ("check_change", {"resource": "worker", "setting": "BatchSize", "value": 100}),
    )
    assert fifo["contract"]["triggers"][0]["ordering"].endswith("raise an error")
    assert (lonely["contract"]["triggers"], list(lonely["contract"]["notSeen"])) == ([], ["triggers", "downstreams"])
    assert [each["rule"] for each in slower["added"]] == ["visibility-timeout"]
    assert "alias live" in slower["notes"][0]
    assert "FIFO queue takes a batch of 10" in larger


def test_answers_stay_small_in_a_large_account():
    Path("report.json").write_text(render(large_report(5000), "json"))
    answers = talk(
        ["--report", "report.json"],
        ("get_lambda_overview", {}),
        ("list_findings", {}),
        ("get_consumer_contract", {"function": "f1"}),
        ("get_queue", {"queue": "q0"}),
    )
    assert answers[0]["total"] == 5000
    assert max(len(json.dumps(answer)) for answer in answers) < 7000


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
