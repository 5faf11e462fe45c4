"""Whatever is sent to is read, and is called gone only when AWS says so."""

import json

import pytest

from infrawise_py.queries.diagram import diagram
from infrawise_py.render.graph import GRAPH_FORMATS, render_graph
from tests.build import account, arn, fn, machine, q, queue, report_of
from tests.canned import (
    DENIED,
    GONE,
    USUAL_ATTRIBUTES,
    CannedAws,
    attributes,
    by,
    configuration,
    functions,
    mappings,
    queue_urls,
    value,
)
from tests.code import linted, of, status
from tests.tables import cases

RULE, NEWS, BUS = arn("events", "rule/nightly"), arn("sns", "news"), arn("events", "event-bus/shop")
RULES = {"Rules": [{"Name": "nightly", "Arn": RULE}]}
# For each kind of place: its ARN, the call that shows whether it exists, and that call's reply where it does.
PLACES = {
    "a function": (fn("far"), "GetFunctionConfiguration", configuration("far")),
    "a queue": (q("far"), "GetQueueAttributes", {"Attributes": USUAL_ATTRIBUTES}),
    "a topic": (NEWS, "GetTopicAttributes", {"Attributes": {"SubscriptionsConfirmed": "1"}}),
    "a stream": (arn("kinesis", "stream/far"), "DescribeStreamSummary", {"StreamDescriptionSummary": {}}),
    "a machine": (machine("far").arn, "DescribeStateMachine", {"definition": '{"States": {}}'}),
    "a bus": (BUS, "ListRules", {}),
    "a bucket": ("arn:aws:s3:::far", "GetBucketNotificationConfiguration", {}),
}


def a_rule(target, **more):
    return {"ListTargetsByRule": {"Targets": [{"Id": "t", "Arn": target, "RoleArn": "role", **more}]}}


def a_schedule(target, **more):
    listed = {"Name": "s", "Arn": arn("scheduler", "schedule/default/s"), "State": "ENABLED", "Target": {"Arn": target}}
    return {"ListSchedules": {"Schedules": [listed]}, "GetSchedule": {"Target": more}}


def a_schedule_that_calls(target):
    action, arguments = "sns:publish", {"TopicArn": target, "Message": "a secret"}
    if ":lambda:" in target:
        action, arguments = "lambda:invoke", {"FunctionName": "far", "InvocationType": "Event"}
    api = f"arn:aws:scheduler:::aws-sdk:{action}"
    return a_schedule(api, Arn=api, Input=json.dumps(arguments))


def a_pipe(target):
    return {
        "ListPipes": {"Pipes": [{"Name": "p", "Arn": arn("pipes", "pipe/p"), "Source": "smk://h", "Target": target}]}
    }


def a_destination(when):
    def replies(target):
        config = {"FunctionArn": f"{fn()}:$LATEST", "DestinationConfig": {when: {"Destination": target}}}
        return {"ListFunctionEventInvokeConfigs": {"FunctionEventInvokeConfigs": [config]}}

    return replies


def a_streams_destination(target):
    failures = {"DestinationConfig": {"OnFailure": {"Destination": target}}}
    return {"ListEventSourceMappings": mappings(arn("dynamodb", "table/orders/stream/1"), **failures)}


def a_task(target):
    state = {"Type": "Task", "Resource": "arn:aws:states:::sns:publish", "Parameters": {"TopicArn": target}}
    return {
        "ListStateMachines": {"stateMachines": [{"stateMachineArn": machine().arn}]},
        "DescribeStateMachine": {"definition": json.dumps({"States": {"Tell": state}})},
    }


TARGETS = ("a function", "a queue", "a topic", "a stream", "a machine", "a bus")
DESTINATIONS = ("a function", "a queue", "a topic", "a bus")
# For each setting that sends: its replies, the kinds of place that AWS lets it name, and the rule that judges it.
SENDERS = {
    "a rule": (a_rule, TARGETS, "undeliverable-target"),
    "a schedule": (a_schedule, TARGETS, "undeliverable-target"),
    "a schedule's call": (a_schedule_that_calls, ["a function", "a topic"], "undeliverable-target"),
    "a pipe": (a_pipe, TARGETS, "undeliverable-target"),
    "a task": (a_task, ["a topic"], "undeliverable-target"),
    "success": (a_destination("OnSuccess"), DESTINATIONS, "undeliverable-target"),
    "failure": (a_destination("OnFailure"), (*DESTINATIONS, "a bucket"), "dlq-missing-target"),
    "a stream's failure": (a_streams_destination, ["a queue", "a topic", "a bucket"], "dlq-missing-target"),
    "a rule's DLQ": (lambda dlq: a_rule(fn(), DeadLetterConfig={"Arn": dlq}), ["a queue"], "dlq-missing-target"),
    "a schedule's DLQ": (
        lambda dlq: a_schedule(fn(), DeadLetterConfig={"Arn": dlq}),
        ["a queue"],
        "dlq-missing-target",
    ),
    "a function's DLQ": (
        lambda dlq: {"ListFunctions": functions(configuration(DeadLetterConfig={"TargetArn": dlq}))},
        ["a queue", "a topic"],
        "dlq-missing-target",
    ),
}


def judged(sender, place, answer):
    """Scans an account in which a rule invokes `worker`, and the sender sends to the place."""
    (replies, _, rule), (target, operation, _) = SENDERS[sender], PLACES[place]
    usual = {"ListFunctions": functions(), "ListRules": RULES, **a_rule(fn()), **replies(target)}
    if operation == "ListRules":
        answer = by("EventBusName", {"default": RULES}, answer)
    report = report_of(CannedAws(**usual | {operation: answer}).crawl())
    return [finding.severity.value for finding in of(report, rule)], status(report, rule)


@pytest.mark.parametrize(("sender", "place"), [(name, place) for name, row in SENDERS.items() for place in row[1]])
def test_a_place_is_gone_only_when_aws_says_so(sender, place):
    assert judged(sender, place, GONE) == (["high"], "checked")
    assert judged(sender, place, PLACES[place][2]) == ([], "checked")
    findings, coverage = judged(sender, place, DENIED)
    # A bucket's ARN does not say whose it is, so a denial there is passed over.
    assert findings == [] and (coverage in ("partial", "blocked") or place == "a bucket")


def subscription(state):
    return {"Subscriptions": [{"SubscriptionArn": state, "TopicArn": NEWS, "Protocol": "email"}]}


@cases(
    ("confirmed", "listing", "subscribers"),
    {
        "none": ("0", {}, 0),
        "one in another account": ("1", {}, 1),
        "one that the count lags behind": ("0", subscription(f"{NEWS}:1"), 1),
        "one that is not confirmed": ("0", subscription("PendingConfirmation"), 0),
        "none, and the listing is denied": ("0", DENIED, "unread: ListSubscriptions was denied"),
        "some, and the listing is denied": ("2", DENIED, 2),
    },
)
def test_a_topic_has_no_subscriber_only_if_both_reads_say_so(confirmed, listing, subscribers):
    topic = {"Attributes": {"SubscriptionsConfirmed": confirmed}}
    aws = CannedAws(ListRules=RULES, **a_rule(NEWS), GetTopicAttributes=topic, ListSubscriptions=listing)
    inventory = aws.crawl()
    assert value(inventory.topic(NEWS).subscribers) == subscribers
    assert len(of(report_of(inventory), "no-subscribers")) == (subscribers == 0)


@pytest.mark.parametrize(("how", "findings"), [("Event", 1), ("RequestResponse", 0)])
def test_a_schedule_in_code_that_calls_an_api(how, findings):
    arguments = {"Fn::Sub": json.dumps({"FunctionName": "${Worker.Arn}", "InvocationType": how})}
    target = {"Arn": "arn:aws:scheduler:::aws-sdk:lambda:invoke", "Input": arguments}
    resources = {
        "Worker": {"Type": "AWS::Lambda::Function"},
        "Nightly": {"Type": "AWS::Scheduler::Schedule", "Properties": {"Target": target, "ScheduleExpression": "at"}},
    }
    report = linted({"t.json": json.dumps({"Resources": resources})})
    assert [(edge.source, edge.target) for edge in diagram(report).edges] == [("Nightly", "Worker")]
    assert len(of(report, "async-no-destination")) == findings


SEND_MESSAGE = "arn:aws:scheduler:::aws-sdk:sqs:sendMessage"


@pytest.mark.parametrize(("target", "findings"), [(SEND_MESSAGE, 0), ({"Fn::GetAtt": "Jobs.Arn"}, 1)])
def test_a_schedule_in_code_can_give_a_deduplication_id_only_through_the_api(target, findings):
    arguments = {"Fn::Sub": json.dumps({"QueueUrl": "${Jobs}", "MessageDeduplicationId": "1"})}
    resources = {
        "Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"FifoQueue": True}},
        "Nightly": {"Type": "AWS::Scheduler::Schedule", "Properties": {"Target": {"Arn": target, "Input": arguments}}},
    }
    report = linted({"t.json": json.dumps({"Resources": resources})})
    assert [(edge.source, edge.target) for edge in diagram(report).edges] == [("Nightly", "Jobs")]
    assert len(of(report, "fifo-needs-deduplication")) == findings


@pytest.mark.parametrize(("target", "findings"), [(SEND_MESSAGE, 0), (q("jobs.fifo"), 1)])
def test_a_live_schedule_can_give_a_deduplication_id_only_through_the_api(target, findings):
    (url,) = queue_urls("jobs.fifo")["QueueUrls"]
    arguments = json.dumps({"QueueUrl": url, "MessageDeduplicationId": "1"})
    replies = {
        "ListFunctions": functions(),
        "ListQueues": queue_urls("jobs.fifo"),
        "GetQueueAttributes": attributes(FifoQueue="true", ContentBasedDeduplication="false"),
        **a_schedule(target, Arn=target, Input=arguments),
    }
    report = report_of(CannedAws(**replies).crawl())
    assert [edge.target for edge in diagram(report).edges] == [q("jobs.fifo")]
    assert len(of(report, "fifo-needs-deduplication")) == findings


@pytest.mark.parametrize("format", GRAPH_FORMATS)
def test_the_graph_marks_what_is_gone(format):
    def drawn(inventory):
        return render_graph(diagram(report_of(inventory)), format)

    assert "does not exist" in drawn(account(queue(), missing=[q("dead")]))
    assert "does not exist" not in drawn(account(queue()))
