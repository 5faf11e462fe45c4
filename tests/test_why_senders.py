"""why, from a topic, a rule or a bucket."""

import pytest

from infrawise_py.scan import lint, scan, why
from tests import incidents
from tests.build import arn, fn, q
from tests.canned import DENIED
from tests.incidents import BUCKET, RULE, TOPIC, short
from tests.tables import cases

UPLOADS = {
    "ListBuckets": {"Buckets": [{"Name": "uploads"}]},
    "GetBucketNotificationConfiguration": {"TopicConfigurations": [{"TopicArn": TOPIC}]},
}
LOGICAL_ID = {"Key": "aws:cloudformation:logical-id", "Value": "Updates"}
TAGGED = {"GetResources": {"ResourceTagMappingList": [{"ResourceARN": TOPIC, "Tags": [LOGICAL_ID]}]}}
DISABLED = {"ListRules": {"Rules": [{"Name": "nightly", "Arn": RULE, "State": "DISABLED"}]}}


@cases(
    ("name", "changed", "path", "symptom"),
    {
        "a topic": ("news", {}, "news jobs worker", "news is a topic. It sends to jobs."),
        "by its ARN": (TOPIC, {"queue": {"ApproximateNumberOfMessages": "4"}}, "news jobs worker", "holds 4 messages)"),
        "by its logical id": ("Updates", TAGGED, "news jobs worker", "news is a topic."),
        "a rule": ("nightly", {}, "rule/nightly worker", "nightly is a rule. It sends to worker."),
        "a disabled rule": (RULE, DISABLED, "rule/nightly worker", "and it is disabled."),
        "a bucket": ("uploads", UPLOADS, f"{BUCKET} news jobs worker", "uploads is a bucket. It sends to news."),
        "no subscriber": ("news", {"ListSubscriptions": {}}, "news", "It sends to no queue or function."),
        "no target": ("nightly", {"ListTargetsByRule": {}}, "rule/nightly", "It sends to no queue or function."),
        "unread": ("news", {"ListSubscriptions": DENIED}, "news", "is not known: ListSubscriptions was denied."),
        "a queue": ("jobs", UPLOADS, f"{BUCKET} news jobs worker", "jobs is a queue"),
        "a function": ("worker", {}, "news rule/nightly jobs worker", "worker is a function"),
    },
)
def test_the_path(name, changed, path, symptom):
    aws = incidents.shop(**changed)
    diagnosis = aws.why(name)
    assert " ".join(map(short, diagnosis.path)) == path and symptom in diagnosis.symptom
    assert not aws.calls.keys() & {"ListFunctions", "ListQueues"}


def test_a_stream_comes_before_a_topic_of_the_same_name():
    stream = arn("kinesis", "stream/news")
    summary = {"StreamDescriptionSummary": {"OpenShardCount": 1, "RetentionPeriodHours": 24}}
    assert (
        incidents.shop(mapping={"EventSourceArn": stream}, DescribeStreamSummary=summary).why("news").resource == stream
    )


def test_a_cause_is_found_at_any_step():
    assert incidents.shop(queue={"Policy": ""}).why("news").causes[0].rule == "sender-not-permitted"
    assert incidents.shop(mapping={"State": "Disabled"}).why("news").causes[0].rule == "mapping-disabled"
    stopped = incidents.shop(GetFunctionConcurrency={"ReservedConcurrentExecutions": 0})
    assert stopped.why("nightly").causes[0].rule == "function-disabled"


PIPE = {"Name": "pipe", "Arn": arn("pipes", "pipe/pipe"), "Source": q(), "Target": fn()}


@pytest.mark.parametrize("name", ["news", "jobs"])
@cases(
    ("changed", "may_have_none"),
    {
        "polled": ({}, False),
        "not polled": ({"mapping": None}, True),
        "no redrive either": ({"mapping": None, "queue": {"RedrivePolicy": ""}}, True),
        "piped": ({"mapping": None, "ListPipes": {"Pipes": [PIPE]}}, False),
        "unread": ({"ListEventSourceMappings": DENIED}, False),
    },
)
def test_a_queue_that_may_have_no_consumer(name, changed, may_have_none):
    aws = incidents.shop(**changed)
    assert ("No mapping polls jobs, so there may be no consumer" in " ".join(aws.why(name).notes)) is may_have_none
    assert "ListFunctions" not in aws.calls


def test_only_the_subscriptions_near_it_are_read():
    others = [
        {"SubscriptionArn": f"{arn('sns', 'other')}:{number}", "TopicArn": arn("sns", "other"), "Protocol": "sqs"}
        | {"Endpoint": q(f"other-{number}")}
        for number in range(50)
    ]
    aws = incidents.shop(ListSubscriptions={"Subscriptions": others})
    aws.why("jobs")
    assert aws.calls["GetSubscriptionAttributes"] == 0


def test_live_saved_and_recorded_agree(shop, impatient):
    shop.subscribe(shop.topic("news"), queue := shop.queue("jobs"), permitted=False)
    shop.mapping(queue, shop.function("worker"))
    shop.subscribe(shop.topic("jobs"), queue)
    shop.topic("lonely")
    saved = scan()
    for answer in (why("news"), why("news", report=saved)):
        assert [short(step) for step in answer.path] == ["news", "jobs", "worker"]
        assert answer.causes[0].rule == "sender-not-permitted" and answer.complete
    assert why("jobs", report=saved).resource == queue
    assert why("lonely", record="why.json").symptom == why("lonely", replay="why.json").symptom


def test_in_code(tmp_path):
    (tmp_path / "template.yaml").write_text(
        "Resources:\n"
        "  News: {Type: AWS::SNS::Topic}\n"
        "  Jobs: {Type: AWS::SQS::Queue}\n"
        "  Link:\n"
        "    Type: AWS::SNS::Subscription\n"
        "    Properties: {TopicArn: !Ref News, Protocol: sqs, Endpoint: !GetAtt Jobs.Arn}\n"
    )
    diagnosis = why("News", report=lint("template.yaml"))
    assert (diagnosis.path, diagnosis.causes[0].rule) == (["News", "Jobs"], "sender-not-permitted")
