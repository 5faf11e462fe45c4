"""What changed on the path: from CloudTrail, from LastModified and from a baseline."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.estate import operation, refusal
from infrawise_py.api.window import minutes_in
from infrawise_py.providers.aws.live.replies import Context
from infrawise_py.providers.aws.live.services.cloudtrail import LOOKUP_EVENTS
from infrawise_py.providers.aws.live.trail import MOST_LOOKUPS
from infrawise_py.providers.aws.queries.changes import in_order
from infrawise_py.render.changes import change_lines
from infrawise_py.report.diagnosis import RecentChange
from infrawise_py.scan import InfrawiseError, why
from tests import incidents
from tests.build import ACCOUNT, REGION, arn, fn, q, report_of
from tests.canned import DENIED, by, configuration
from tests.conftest import EXAMPLES, invoke
from tests.incidents import JOBS_URL, RULE, SECRET, SUBSCRIPTION, TOPIC, ago, configured, record, remapped
from tests.mcp_client import Local
from tests.tables import cases

account = incidents.shop
WORKER = {"functionName": "worker"}
ON_ALIAS = {
    "mapping": {"FunctionArn": f"{fn()}:live"},
    "ListAliases": {"Aliases": [{"Name": "live", "FunctionVersion": "8"}]},
    "GetFunctionConfiguration": by("FunctionName", {"worker": configuration(Version="8")}),
}


def lines(diagnosis):
    return [line.partition("UTC  ")[2] or line for line in change_lines(diagnosis.changes, 99)]


def said(diagnosis):
    return " ".join(diagnosis.notes)


def undo(diagnosis):
    commands = [step.command for step in diagnosis.next[:1] if step.purpose.startswith("To undo")]
    return " ".join("".join(commands).replace("\\\n", "").replace(f"--region {REGION}", "").split())


def on_queue(minutes, **attributes):
    return record(minutes, "sqs:SetQueueAttributes", {"queueUrl": JOBS_URL, "attributes": attributes})


def moved(minutes, version, alias="live"):
    return record(minutes, "lambda:UpdateAlias", WORKER | {"name": alias, "functionVersion": version})


def reserved(minutes, number):
    return record(minutes, "lambda:PutFunctionConcurrency", WORKER | {"reservedConcurrentExecutions": number})


UNSUBSCRIBED = record(9, "sns:Unsubscribe", {"subscriptionArn": SUBSCRIPTION})
UNTARGETED = record(9, "events:RemoveTargets", {"rule": "nightly", "ids": ["1"]})


@cases(
    ("name", "event", "changed", "expected"),
    {
        "a timeout": ("dead", configured(9, timeout=3), {}, "worker: Timeout to 3"),
        "a function by its ARN": ("jobs", configured(9, fn(), memorySize=256), {}, "worker: MemorySize to 256"),
        "an environment": ("jobs", configured(9, environment={}), {}, "worker: set Environment"),
        "code": ("jobs", record(9, "lambda:UpdateFunctionCode", WORKER), {}, "worker: set Code"),
        "a reservation": ("jobs", reserved(9, 0), {}, "worker: ReservedConcurrentExecutions to 0"),
        "a permission": ("nightly", record(9, "lambda:RemovePermission", WORKER), {}, "worker: Policy"),
        "an alias": ("jobs", moved(9, "8"), ON_ALIAS, "worker:live: FunctionVersion to 8"),
        "a mapping": ("dead", remapped(9, enabled=False), {}, "jobs -> worker: Enabled to false"),
        "a hidden filter": ("jobs", remapped(9, filterCriteria={}), {}, "jobs -> worker: set FilterCriteria"),
        "a deleted mapping": ("jobs", remapped(9, "DeleteEventSourceMapping"), {"mapping": None}, "jobs -> worker:"),
        "and from its function": ("worker", remapped(9, "DeleteEventSourceMapping"), {"mapping": None}, "jobs -> w"),
        "a purge": ("jobs", record(9, "sqs:PurgeQueue", {"queueUrl": JOBS_URL}), {}, "jobs: PurgeQueue"),
        "a queue's policy": ("news", on_queue(9, Policy="{}"), {}, "jobs: set Policy"),
        "a redrive removed": ("jobs", on_queue(9, RedrivePolicy=""), {}, "jobs: deadLetterTargetArn to not set"),
        "a topic's policy": (
            "worker",
            record(9, "sns:SetTopicAttributes", {"topicArn": TOPIC, "attributeName": "Policy"}),
            {},
            "news: set Policy",
        ),
        "a disabled rule": ("worker", record(9, "events:DisableRule", {"name": "nightly"}), {}, "nightly: Enabled to"),
        "the last subscription": ("news", UNSUBSCRIBED, {"ListSubscriptions": {}}, "news: Unsubscribe"),
        "a queue's subscription": ("jobs", UNSUBSCRIBED, {"ListSubscriptions": {}}, "news: Unsubscribe"),
        "a function's rule": ("worker", UNTARGETED, {"ListTargetsByRule": {}}, "nightly: Targets"),
        "a bucket's notifications": (
            "uploads",
            record(9, "s3:PutBucketNotification", {"bucketName": "uploads"}),
            {"ListBuckets": {"Buckets": [{"Name": "uploads"}]}},
            "uploads: PutBucketNotification",
        ),
    },
)
def test_a_change_on_the_path_is_listed(name, event, changed, expected):
    diagnosis = account(event, **changed).why(name)
    (line,) = lines(diagnosis)
    assert line.startswith(expected)
    assert {(change.at, change.by) for change in diagnosis.changes} == {(ago(9), "deploy")}
    assert event["eventName"].startswith(diagnosis.changes[0].action) and diagnosis.complete


def test_what_changed_nothing_on_the_path_is_not_listed():
    elsewhere = {"subscriptionArn": arn("sns", "other:1")}
    diagnosis = account(
        configured(9, timeout=1) | {"errorCode": "ResourceConflictException"},
        record(9, "lambda:GetFunction", WORKER, readOnly=True),
        record(9, "lambda:TagResource", {"resource": fn()}),
        record(9, "lambda:UpdateFunctionCode", WORKER | {"dryRun": True}),
        configured(9, "worker-2", timeout=1),
        configured(181, timeout=1),
        moved(9, "2", alias="beta"),
        remapped(9, "DeleteEventSourceMapping", "m7", source=q("other")),
        record(9, "sns:Unsubscribe", elsewhere),
        record(9, "sns:Unsubscribe", {"subscriptionArn": f"{TOPIC}:2"}),
        record(9, "events:DisableRule", {"name": "nightly", "eventBusName": "other"}),
    ).why("jobs")
    assert diagnosis.changes == [] and "CloudTrail shows no change" in said(diagnosis)


@cases(
    ("identity", "expected"),
    {
        "a user": ({"type": "IAMUser", "userName": "ops"}, "ops"),
        "root": ({"type": "Root"}, "root"),
        "a service": ({"type": "AWSService", "invokedBy": "lambda.amazonaws.com"}, "lambda.amazonaws.com"),
        "a shared role": (
            {"arn": "arn:role/x/ops@a.test", "sessionContext": {"sessionIssuer": {"userName": "AWSReservedSSO_Admin"}}},
            "AWSReservedSSO_Admin/ops@a.test",
        ),
        "nobody": ({}, None),
    },
)
def test_who_made_it(identity, expected):
    assert account(configured(9, timeout=3) | {"userIdentity": identity}).why("jobs").changes[0].by == expected


CAPPED = {"mapping": {"ScalingConfig": {"MaximumConcurrency": 2}}}
REDRIVE = '{{"deadLetterTargetArn":"{}","maxReceiveCount":{}}}'.format


@cases(
    ("events", "changed", "expected", "command"),
    {
        "from an earlier response": (
            [configured(900, memorySize=256, response={"timeout": 30}), configured(9, timeout=3, memorySize=256)],
            {},
            "worker: Timeout from 30 to 3 (",
            f"aws lambda update-function-configuration --function-name {fn()} --timeout 30",
        ),
        "not known": ([configured(9, timeout=3)], {}, "worker: Timeout to 3", ""),
        "changed again since": ([configured(900, timeout=30), configured(9, timeout=7)], {}, "from 30 to 7", ""),
        "no reservation": (
            [record(900, "lambda:DeleteFunctionConcurrency", WORKER), reserved(9, 0)],
            {"GetFunctionConcurrency": {"ReservedConcurrentExecutions": 0}},
            "from not set to 0",
            f"aws lambda delete-function-concurrency --function-name {fn()}",
        ),
        "no cap": (
            [remapped(900, response={"batchSize": 10}), remapped(9, scalingConfig={"maximumConcurrency": 2})],
            CAPPED,
            "MaximumConcurrency from not set to 2",
            "aws lambda update-event-source-mapping --uuid m0 --scaling-config '{}'",
        ),
        "a mapping switched off": (
            [remapped(9, enabled=False)],
            {"mapping": {"State": "Disabled"}},
            "Enabled to false",
            "aws lambda update-event-source-mapping --uuid m0 --enabled",
        ),
        "a rule switched off": (
            [record(9, "events:DisableRule", {"name": "nightly"})],
            {"ListRules": {"Rules": [{"Name": "nightly", "Arn": RULE, "State": "DISABLED"}]}},
            "Enabled to false",
            "aws events enable-rule --event-bus-name default --name nightly",
        ),
        "an alias": (
            [moved(900, "7"), moved(9, "8")],
            ON_ALIAS,
            "from 7 to 8",
            f"aws lambda update-alias --function-name {fn()} --name live --function-version 7",
        ),
        "a part of a redrive policy": (
            [on_queue(900, RedrivePolicy=REDRIVE(q("dead"), 9)), on_queue(9, RedrivePolicy=REDRIVE(q("dead"), '"5"'))],
            {},
            "jobs: maxReceiveCount from 9 to 5 (",
            f"aws sqs set-queue-attributes --queue-url {JOBS_URL} "
            f"--attributes '{{\"RedrivePolicy\":{json.dumps(REDRIVE(q('dead'), 9))}}}'",
        ),
    },
)
def test_the_old_value_and_the_command_that_restores_it(events, changed, expected, command):
    diagnosis = account(*events, **changed).why("worker")
    (line,) = lines(diagnosis)
    assert expected in line and undo(diagnosis) == command


MODIFIED = {
    "function": {"LastModified": f"{ago(9):%Y-%m-%dT%H:%M:%S}.250+0000"},
    "mapping": {"LastModified": ago(20)},
    "queue": {"LastModifiedTimestamp": str(int(ago(200).timestamp()))},
}


@cases(
    ("changed", "options", "is_complete", "note"),
    {
        "lagging": ({}, {}, True, ""),
        "denied": ({"LookupEvents": DENIED}, {}, False, "(allow cloudtrail:LookupEvents)"),
        "skipped": ({}, {"skip": ("cloudtrail",)}, True, "left out with --skip"),
    },
)
def test_last_modified_stands_in_for_the_trail(changed, options, is_complete, note):
    diagnosis = account(**MODIFIED | changed).why("dead", **options)
    assert lines(diagnosis) == ["worker: last modified", "jobs -> worker: last modified"]
    assert (diagnosis.changes[0].at, diagnosis.complete) == (ago(9), is_complete)
    assert note in said(diagnosis) and "no change" not in said(diagnosis)


def test_last_modified_repeats_no_event_and_follows_the_window():
    diagnosis = account(configured(9, timeout=3), remapped(21, batchSize=10), **MODIFIED).why(
        "dead", recent_minutes=240
    )
    actions = ["UpdateFunctionConfiguration", "UpdateEventSourceMapping", "LastModified"]
    assert [change.action for change in diagnosis.changes] == actions
    assert "--since 4h" in diagnosis.next[0].command


def baseline(**changed):
    aws = account(**changed)
    report = report_of(aws.crawl(focus="jobs"))
    return msgspec.structs.replace(report, read_at=ago(600))


def test_a_baseline_gives_old_values_to_events_and_to_modifications():
    old = baseline(function={"Timeout": 30}, queue={"VisibilityTimeout": "180"}, mapping={"BatchSize": 1})
    diagnosis = account(configured(9, timeout=3, memorySize=256), **MODIFIED).why("jobs", old)
    assert lines(diagnosis) == [
        "worker: Timeout from 30 to 3 (UpdateFunctionConfiguration by deploy)",
        "jobs -> worker: BatchSize from 1 to 10 (last modified)",
        "jobs: VisibilityTimeout from 180 to 30 (since the baseline)",
    ]
    assert undo(diagnosis).endswith("--timeout 30")


def test_a_baseline_shows_that_a_filter_is_new():
    filtered = {"FilterCriteria": {"Filters": [{"Pattern": json.dumps({"body": [SECRET]})}]}}
    diagnosis = account(remapped(9, filterCriteria={}), mapping=filtered).why("jobs", baseline())
    assert "FilterCriteria from not set to " in lines(diagnosis)[0] and SECRET not in repr(diagnosis)
    assert undo(diagnosis).endswith("--filter-criteria '{}'")


@cases(
    ("events", "changed", "expected"),
    {
        "gone": ([], {"mapping": None}, ["jobs -> worker: removed since the baseline"]),
        "and in the trail": ([remapped(9, "DeleteEventSourceMapping")], {"mapping": None}, ["jobs -> worker: Delete"]),
        "unsubscribed": ([], {"ListSubscriptions": {}}, ["news -> jobs: removed"]),
        "unread": ([], {"ListSubscriptions": DENIED}, []),
        "made anew": ([], {"mapping": {"UUID": "m1"}}, []),
    },
)
def test_a_trigger_that_only_the_baseline_has(events, changed, expected):
    found = lines(account(*events, **changed).why("jobs", baseline()))
    assert len(found) == len(expected) and all(map(str.startswith, found, expected))


def noise(number, minutes):
    return [record(minutes * index / number, "logs:CreateLogStream", {}) for index in range(number)]


def test_a_few_pages_of_writes_are_read_to_their_end():
    aws = account(*noise(120, 180), remapped(170, "DeleteEventSourceMapping", "m7"))
    diagnosis = aws.why("jobs")
    assert len(diagnosis.changes) == 1 and aws.calls["LookupEvents"] == 3 and "CloudTrail" not in said(diagnosis)


def test_a_busy_account_is_searched_by_resource_within_the_bound():
    others = [remapped(index / 2, uuid="m7", source=q("other"), to=fn("other"), batchSize=1) for index in range(99)]
    events = (reserved(900, 50), reserved(100, 1), remapped(120, batchSize=10), *others, *noise(500, 60))
    aws = account(*events, **MODIFIED | {"mapping": {"LastModified": ago(120)}})
    diagnosis = aws.why("worker")
    assert [line.partition(" (")[0] for line in lines(diagnosis)][1:] == [
        "worker: ReservedConcurrentExecutions from 50 to 1",
        "jobs -> worker: BatchSize to 10",
    ]
    assert aws.calls["LookupEvents"] == MOST_LOOKUPS and diagnosis.complete
    assert "read in full only back to" in said(diagnosis) and "Earlier changes to jobs may be" in said(diagnosis)


def test_an_event_that_cannot_be_read_costs_only_itself():
    diagnosis = account(configured(9, timeout=3), record(8, "sqs:SetQueueAttributes", {"omitted": True})).why("jobs")
    assert len(diagnosis.changes) == 1 and "a change may be missing" in said(diagnosis)


PLANTED = st.sampled_from(
    [f"key={SECRET}", f"https://me:{SECRET}@a.test", {"variables": {"KEY": SECRET}}, [f"a {SECRET}"]]
)
CALLS = st.sampled_from(
    [
        configured(9, timeout=3, runtime="python3.14", environment={}, deadLetterConfig={}, response={"timeout": 3}),
        remapped(9, filterCriteria={}, destinationConfig={}, functionResponseTypes=[], enabled=True),
        on_queue(9, Policy="", RedrivePolicy="", VisibilityTimeout="3"),
        moved(9, "3"),
        record(9, "sns:Subscribe", {"topicArn": TOPIC, "protocol": "https", "endpoint": ""}, {"subscriptionArn": ""}),
        record(9, "sns:SetTopicAttributes", {"topicArn": TOPIC, "attributeName": "Policy", "attributeValue": ""}),
        record(9, "events:PutTargets", {"rule": "nightly", "targets": [{"arn": fn(), "input": ""}]}),
        record(9, "events:PutRule", {"name": "nightly", "eventPattern": "", "description": ""}),
    ]
)


@st.composite
def with_secrets(draw, value):
    if not isinstance(value, dict):
        return draw(PLANTED) if draw(st.integers(0, 3)) == 3 else value
    return {key: draw(with_secrets(part)) for key, part in value.items()} | {"more": draw(PLANTED)}


@settings(max_examples=EXAMPLES)
@given(CALLS, st.data())
def test_a_secret_in_any_part_of_a_call_is_dropped(call, data):
    planted = call | {part: data.draw(with_secrets(call[part])) for part in ("requestParameters", "responseElements")}
    page = LOOKUP_EVENTS.decode({"Events": [{"CloudTrailEvent": json.dumps(planted)}]}, Context(ACCOUNT, REGION))
    assert SECRET not in repr(page) and (page.changes or page.has_malformed)


@pytest.mark.parametrize(
    ("onset", "expected"),
    [(None, [5, 49, 52, 63, 90, None]), (60, [63, 52, 90, 49, 5, None]), (200, [90, 63, 52, 49, 5, None])],
)
def test_the_order_around_an_onset(onset, expected):
    minutes = (90, None, 5, 52, 63, 49)
    changes = [RecentChange(at=number and ago(number), resource=str(number), action="") for number in minutes]
    assert [change.resource for change in in_order(changes, onset and ago(onset))] == list(map(str, expected))


SPANS = {
    180: ["3h", "3H", " 3 hours ", "3hrs", "180m", "3 hours ago", "last 3 hours", "PT3H", "-3h", timedelta(hours=3)],
    90: ["1h30m", "1.5h", "1 hour and 30 minutes", "1h, 30min", "5400s"],
    60: ["an hour", "the past hour"],
    14 * 1440: ["14d", "2 weeks", "P14D"],
}


def test_a_window_as_people_write_it():
    assert {span: minutes_in(span) for spans in SPANS.values() for span in spans} == {
        span: minutes for minutes, spans in SPANS.items() for span in spans
    }


@pytest.mark.parametrize(
    "span", ["", "3", "h", "3x", "3 months", "1h30", "15d", "0m", "10s", "9" * 400 + "d", "P", "02:10"]
)
def test_a_window_that_is_none(span):
    with pytest.raises(InfrawiseError, match="--since"):
        why("jobs", since=span)


@pytest.fixture
def cut_short(shop, aws, impatient):
    """Has a function whose timeout went from 30 to 3 a moment ago, and a report from before that."""
    shop.mapping(shop.queue("jobs", visibility=180), shop.function("worker", timeout=30))
    invoke("scan", "-o", "old.json")
    shop["lambda"].update_function_configuration(FunctionName="worker", Timeout=3)
    soon = {"eventTime": (datetime.now(UTC) + timedelta(seconds=2)).isoformat()}
    aws.trail.append(configured(0, timeout=3, environment={"variables": {"KEY": SECRET}}) | soon)


@pytest.mark.usefixtures("cut_short")
def test_the_command_a_recording_and_the_undoing(shop):
    arguments = ("why", "jobs-dlq", "--since", "30m", "--baseline", "old.json")
    answer = json.loads(invoke(*arguments, "--record", "why.json", "-f", "json").stdout)
    first = {"action": "UpdateFunctionConfiguration", "by": "deploy", "setting": "Timeout", "from": 30, "to": 3}
    assert answer["changes"][0].items() >= first.items() and "to" not in answer["changes"][1]
    assert "worker: Timeout from 30 to 3; set Environment" in invoke(*arguments, "--replay", "why.json").stdout
    assert SECRET not in Path("why.json").read_text()

    older = json.loads(Path("why.json").read_text()) | {"reads": 2}
    older["scopes"][0]["calls"] = [
        call for call in older["scopes"][0]["calls"] if "cloudtrail" not in call["operation"]
    ]
    Path("older.json").write_text(json.dumps(older))
    assert why("jobs-dlq", replay="older.json").complete

    if shutil.which("aws"):
        command = f"{answer['next'][0]['command']} --endpoint-url {shop['lambda'].meta.endpoint_url}"
        subprocess.run(["bash", "-c", command], check=True, capture_output=True)
        assert shop["lambda"].get_function_configuration(FunctionName="worker")["Timeout"] == 30


@pytest.mark.usefixtures("cut_short")
def test_a_denial_costs_only_the_trail(aws, serve):
    def answer(request):
        return (
            refusal(request, "AccessDeniedException") if operation(request) == "LookupEvents" else aws.answer(request)
        )

    serve(answer)
    text = invoke("why", "jobs", "--baseline", "old.json", status=3).stdout
    assert "Timeout from 30 to 3" in text and "cloudtrail:LookupEvents" in text
    invoke("why", "jobs", "--skip", "cloudtrail")


def test_mcp_reads_afresh_and_compares_with_its_scan(shop, impatient):
    shop.mapping(shop.queue("jobs"), shop.function("worker"))
    server = Local.serving()
    server.ask("list_findings")
    shop["sqs"].set_queue_attributes(QueueUrl=shop.url(q()), Attributes={"VisibilityTimeout": "1"})
    changes = server.ask("why", name="jobs", since="10m")["explanation"]["changes"]
    assert [(change["from"], change["to"]) for change in changes if "setting" in change] == [(60, 1)]
    assert "--since takes" in server.ask("why", name="jobs", since="soon")


def test_the_policy_follows():
    def grants(*arguments):
        text = invoke("policy", *arguments).stdout
        return "cloudtrail:LookupEvents" in text, "logs:FilterLogEvents" in text

    assert [grants(), grants("--logs", "--skip", "cloudtrail")] == [(True, False), (False, True)]
