"""In an account with many rules, buckets, APIs, schedules and pipes, `why` asks only about those that may matter."""

import json

import pytest

from tests.build import ACCOUNT, REGION, arn, fn, q
from tests.canned import DENIED, by
from tests.incidents import TOPIC, allowing, shop, short

MANY = [f"n{number}" for number in range(300)]


def rule(name):
    return arn("events", f"rule/{name}")


def policy(*sources):
    statements = [json.loads(allowing("events", source))["Statement"][0] for source in sources]
    return json.dumps({"Statement": statements})


def with_rules(**replies):
    """n1 is in the function's policy, n2 has lost its permission, and n3 sends to the topic of its queue."""
    targets = {"n1": fn(), "n2": fn(), "n3": TOPIC}
    usual = {
        "ListRules": {"Rules": [{"Name": name, "Arn": rule(name), "State": "ENABLED"} for name in MANY]},
        "ListTargetsByRule": lambda params: {"Targets": [{"Id": "1", "Arn": targets.get(params["Rule"], fn("other"))}]},
        "ListRuleNamesByTarget": lambda params: {
            "RuleNames": [name for name, target in targets.items() if target == params["TargetArn"]]
        },
        "GetPolicy": {"Policy": policy(rule("n1"))},
    }
    return shop(**usual | replies)


def test_rules_are_found_by_their_target():
    aws = with_rules()
    diagnosis = aws.why("worker")
    assert {*map(short, diagnosis.path)} == {"rule/n1", "rule/n2", "rule/n3", "news", "jobs", "worker"}
    assert aws.calls["ListTargetsByRule"] == 3 and diagnosis.complete
    assert any("n2" in cause.message for cause in diagnosis.causes if cause.rule == "sender-not-permitted")


def test_without_that_permission_the_policy_names_them_and_nothing_is_claimed_of_the_rest():
    diagnosis = with_rules(ListRuleNamesByTarget=DENIED).why("worker")
    assert {*map(short, diagnosis.path)} == {"rule/n1", "news", "jobs", "worker"} and diagnosis.complete
    assert "sender-not-permitted" in diagnosis.unknown and any("many senders" in note for note in diagnosis.notes)


def test_a_scan_still_reads_them_all():
    aws = with_rules()
    aws.crawl()
    assert (aws.calls["ListTargetsByRule"], aws.calls["ListRuleNamesByTarget"]) == (len(MANY), 0)


KINDS = {
    "GetResources": {
        "GetRestApis": {"items": [{"id": name} for name in MANY]},
        "GetPolicy": {"Policy": policy(f"arn:aws:execute-api:{REGION}:{ACCOUNT}:n1/*/GET/")},
    },
    "GetBucketNotificationConfiguration": {
        "ListBuckets": {"Buckets": [{"Name": name} for name in MANY]},
        "GetTopicAttributes": by("TopicArn", {TOPIC: {"Attributes": {"Policy": policy("arn:aws:s3:::n1")}}}),
    },
    "GetSchedule": {
        "ListSchedules": {
            "Schedules": [
                {"Name": name, "Arn": arn("scheduler", name), "Target": {"Arn": fn() if name == "n1" else fn(name)}}
                for name in MANY
            ]
        }
    },
    "DescribePipe": {
        "ListPipes": {
            "Pipes": [
                {"Name": name, "Arn": arn("pipes", name), "Source": arn("kinesis", name)}
                | {"Target": q() if name == "n1" else q(name)}
                for name in MANY
            ]
        }
    },
}


@pytest.mark.parametrize("operation", KINDS)
def test_one_of_many_is_read(operation):
    aws = shop(**KINDS[operation])
    aws.why("worker")
    assert [name for request in aws.asked(operation) for name in request.values() if name in MANY] == ["n1"]


def test_a_topics_own_policy_names_its_senders():
    names_n3 = by("TopicArn", {TOPIC: {"Attributes": {"Policy": policy(rule("n3"))}}})
    diagnosis = with_rules(ListRuleNamesByTarget=DENIED, GetTopicAttributes=names_n3).why("worker")
    assert rule("n3") in diagnosis.path and rule("n2") not in diagnosis.path
