"""Exact answers of the reasoning that AWS's rules and readers share."""

import json

import pytest

from infrawise_py.model.batch_handling import Dropping, Reporting
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.reasoning import capacity, handlers
from infrawise_py.providers.aws.reasoning.filters import dead_filters, filter_digest
from infrawise_py.providers.aws.reasoning.observed import fate_of
from infrawise_py.providers.aws.reasoning.ownership import generated_name, with_owners
from infrawise_py.providers.aws.reasoning.references import references
from infrawise_py.providers.aws.reasoning.watches import used_by_composite, used_by_rule, watches
from infrawise_py.providers.aws.symptoms import Refusals
from tests.build import (
    ACCOUNT,
    DENIED,
    HOST,
    NOW,
    REGION,
    arn,
    consumer,
    fn,
    function,
    handled,
    kinesis,
    mapping,
    push,
    q,
    queue,
    stream,
)
from tests.tables import cases

NUMERIC, TEXT = {"N": [{"numeric": [">", 1]}]}, {"N": ["1"]}


@cases(
    ("patterns", "expected"),
    {
        "nested": ([json.dumps({"dynamodb": {"a": TEXT, "b": NUMERIC}})], (1, 1)),
        "one of three": ([TEXT, NUMERIC, "{"], (1, 3)),
        "an alternative in text": ([{"N": ["1", *NUMERIC["N"]]}], (0, 1)),
        "another matcher": ([{"N": [{"prefix": "numeric"}]}], (0, 1)),
        "not on an N": ([{"Size": NUMERIC["N"], "Age": NUMERIC["N"]}], (0, 1)),
        "every way of an $or": ([{"$or": [NUMERIC, NUMERIC]}], (1, 1)),
        "one way of an $or": ([{"$or": [NUMERIC, TEXT]}], (0, 1)),
        "an empty list": ([{"numeric": 1, "N": []}], (0, 1)),
        "it does not parse": (['{"numeric'], None),
    },
)
def test_filters_that_never_match(patterns, expected):
    assert dead_filters(patterns) == expected


@cases(
    ("first", "second", "are_equal"),
    {
        "the order of keys and values": (['{"a": [1, 2], "b": [3]}'], [{"b": [3], "a": [2, 1]}], True),
        "the order of filters": ([TEXT, NUMERIC], [NUMERIC, TEXT, TEXT], True),
        "the order of a range": ([{"numeric": [">", 1, "<", 2]}], [{"numeric": [">", 2, "<", 1]}], False),
        "two that do not parse": (["{a"], ["{b"], False),
    },
)
def test_filters_that_mean_the_same(first, second, are_equal):
    assert (filter_digest(first) == filter_digest(second)) is are_equal


def metric(namespace="AWS/SQS"):
    dimensions = [{"Name": "Other", "Value": "x"}, {"Name": "QueueName", "Value": "dead"}]
    return {"Namespace": namespace, "MetricName": "Depth", "Dimensions": dimensions}


INSIGHTS = 'SELECT MAX(Age) FROM SCHEMA("AWS/SQS", QueueName)'


@cases(
    ("alarm", "expected"),
    {
        "a metric": (metric(), [("dead", "Depth")]),
        "another service's": (metric("AWS/SNS"), []),
        "metric math": ({"Metrics": [{"Expression": "m1"}, {"MetricStat": {"Metric": metric()}}]}, [("dead", "Depth")]),
        "a query of all queues": ({"Metrics": [{"Expression": INSIGHTS}]}, [("*", "Age")]),
        "a query of one": ({"Metrics": [{"Expression": f"{INSIGHTS} WHERE QueueName = 'a'"}]}, [("a", "Age")]),
    },
)
def test_what_an_alarm_watches(alarm, expected):
    assert list(watches(alarm)) == expected


@cases(
    ("pattern", "expected"),
    {
        "no pattern": (None, []),
        "another source": ('{"source": ["aws.s3"]}', []),
        "every alarm": ('{"source": ["aws.cloudwatch"]}', ["*"]),
        "by ARN": ({"source": ["aws.cloudwatch"], "resources": ["arn"]}, ["arn"]),
        "by name": ('{"source": ["aws.cloudwatch"], "detail": {"alarmName": ["full"]}}', ["full"]),
        "by prefix": ({"source": ["aws.cloudwatch"], "resources": ["a", {"prefix": "b"}]}, ["*"]),
        "it does not parse": ("{aws.cloudwatch", ["*"]),
        "it is no object": ('["aws.cloudwatch"]', ["*"]),
    },
)
def test_the_alarms_that_a_rule_relays(pattern, expected):
    assert used_by_rule(pattern) == expected


def test_the_alarms_that_a_composite_relays():
    assert used_by_composite('(ALARM(a) OR OK("b c") OR ALARM("OK")) AND (TRUE)') == ["a", "b c", "OK"]


@cases(
    ("text", "expected"),
    {
        "a host behind a login": (f"postgres://me:secret@{HOST.upper()}:5432/db", [HOST]),
        "an ARN": (q(), [q()]),
        "a URL": (f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/jobs", [q()]),
        "a legacy URL": (f"https://{REGION}.queue.amazonaws.com/{ACCOUNT}/jobs", [q()]),
        "one with no region": (f"https://queue.amazonaws.com/{ACCOUNT}/jobs", [q().replace(REGION, "us-east-1")]),
        "a local URL": (f"http://localhost:4566/{ACCOUNT}/jobs", [q()]),
        "a local URL of another account": ("http://localhost:4566/222222222222/jobs", []),
        "a webhook": (f"https://hooks.example.com/{ACCOUNT}/secret", []),
    },
)
def test_what_an_environment_names(text, expected):
    assert references([text], ACCOUNT, REGION) == expected


@cases(
    ("behavior", "sentence", "loses_failures"),
    {
        "it reports": ({}, "It returns failed records in batchItemFailures.", True),
        "wrongly": ({"misreports": "errs"}, "It returns failed records in batchItemFailures, but errs.", True),
        "all": ({"reports": Reporting.WHOLE_BATCH}, "It fails the whole batch through batchItemFailures.", True),
        "never": ({"reports": Reporting.NEVER}, "It does not return failed records in batchItemFailures.", False),
        "it swallows": (
            {"reports": Reporting.NEVER, "swallows": True},
            "It logs a failure and goes on, so the record is not retried.",
            True,
        ),
        "it drops": (
            {"reports": Reporting.NEVER, "drops": Dropping.ALL_BUT_FIRST, "batch_size": 2},
            "It drops all but the first.",
            True,
        ),
        "a batch of one is never mixed, and has only a first": (
            {"reports": Reporting.IN_MIXED_BATCH, "drops": Dropping.ALL_BUT_FIRST, "batch_size": 1},
            "It returns failed records in batchItemFailures.",
            False,
        ),
        "a batch of two can be mixed": (
            {"reports": Reporting.IN_MIXED_BATCH, "batch_size": 2},
            "It returns failed records in batchItemFailures.",
            True,
        ),
    },
)
def test_what_a_handler_does_with_a_failure(behavior, sentence, loses_failures):
    (polling,) = handled(**behavior).mappings.known()
    assert (handlers.today(polling), handlers.loses_failures(polling)) == (sentence, loses_failures)


@cases(
    ("changed", "expected"),
    {
        "a cap": ([], 10),
        "no cap": ([mapping(cap=None)], 1250),
        "pollers": ([mapping(cap=None, maximum_pollers=3)], 30),
        "disabled": ([mapping(state="Disabled")], 0),
        "a reservation below": ([function(reserved=4)], 4),
        "a reservation above": ([function(reserved=40)], 10),
        "managed instances": ([function(managed_instances=True)], 0),
        "and a stream": ([kinesis(parallelization_factor=3), stream(shards=4)], 22),
        "and DocumentDB": ([mapping("db", kind="documentdb")], 11),
        "and Kafka": ([mapping("topic", kind="kafka")], 10),
    },
)
def test_how_far_a_function_scales(changed, expected):
    inventory = consumer(*changed)
    assert capacity.function_ceiling(inventory, inventory.function(fn())) == expected


@pytest.mark.parametrize(("window", "batch", "expected"), [(0, 10, False), (1, 10, True), (0, 11, True), (0, 1, False)])
def test_settings_that_rule_out_a_fifo_queue(window, batch, expected):
    assert capacity.is_standard_source(mapping("${Name}", batching_window=window, batch_size=batch)) is expected


@cases(
    ("name", "expected"),
    {
        "generated": ("my-shop-Jobs-a8Zt41LmQ0cV.fifo", ("my-shop", "Jobs", False)),
        "words": ("shop-Jobs-OrderHandler", None),
        "77 characters": (f"{'s' * 59}-Jobs-a8Zt41LmQ0cV", ("s" * 59, "Jobs", False)),
        "78 characters": (f"{'s' * 60}-Jobs-a8Zt41LmQ0cV", ("s" * 60, "Jobs", True)),
    },
)
def test_a_generated_name(name, expected):
    assert generated_name(name) == expected


def test_owners_are_inherited_and_never_overruled():
    sender = push("sns", dead_letter_target=q("lost"))
    inventory = consumer(sender, queue("lost", dlq=DENIED), queue("alone", dlq=None))
    tags = {fn(): {"Team": " pay ", "owner": " "}, q(): {"OWNER": "ops", "team": "other"}}
    labelled = with_owners(inventory, tags, ["owner", "team"]).resources
    owners = [labelled[id].owner for id in (fn(), mapping().arn, sender.arn, q("lost"), q(), q("dead"), q("alone"))]
    assert owners == ["pay", "pay", "pay", "pay", "ops", "ops", None]
    in_doubt = with_owners(inventory, {}, ["owner"], unread=[q()]).resources.values()
    assert {resource.arn for resource in in_doubt if resource.owner_unread} == {q(), q("dead")}


@pytest.mark.parametrize(("stack", "expected"), [("shop", ("shop", "Jobs")), ("other", (None, None))])
def test_a_queue_gets_its_stack_from_its_name_if_that_stack_is_known(stack, expected):
    named = queue("shop-Jobs-a8Zt41LmQ0cV")
    labelled = with_owners(consumer(named), {fn(): {"aws:cloudformation:stack-name": stack}}, []).resources
    assert labelled[named.arn].stack == expected[0]
    assert labelled[named.arn].logical_id == expected[1]
    assert labelled[mapping().arn].stack == stack


@pytest.mark.parametrize(
    ("text", "name", "parts"),
    [
        (f"{fn()}:live", "worker:live", (fn(), "live")),
        (f"{fn()}:$LATEST", "worker:$LATEST", (fn(), None)),
        ("arn:aws:lambda:${AWS::Region}:1:function:f:2", "f:2", ("arn:aws:lambda:${AWS::Region}:1:function:f", "2")),
        (arn("sns", "news:a:b"), "news", None),
        (arn("kinesis", "stream/clicks/consumer/c"), "clicks", None),
        (arn("events", "rule/bus/nightly"), "nightly", None),
        ("urn:aws:sqs:r:1:jobs", "urn:aws:sqs:r:1:jobs", None),
    ],
)
def test_the_parts_of_an_arn(text, name, parts):
    assert (arns.short_name(text), arns.split_qualifier(text)) == (name, parts or (text, None))


@pytest.mark.parametrize(
    ("host", "expected"),
    [(f"sqs.{REGION}.amazonaws.com", q()), (f"{REGION}.queue.amazonaws.com", q()), ("localhost:4566", "jobs")],
)
def test_the_queue_behind_a_url(host, expected):
    assert arns.of_url(f" https://{host}/{ACCOUNT}/jobs/") == expected


@pytest.mark.parametrize(
    ("failed", "lost", "words"),
    [
        (1, 0, "A dead-letter queue took it."),
        (3, 0, "A dead-letter queue took them."),
        (1, 1, "It was lost"),
        (3, 3, "They were lost"),
        (3, 1, "1 of them was lost"),
        (3, 2, "2 of them were lost"),
    ],
)
def test_what_became_of_failed_deliveries(failed, lost, words):
    assert fate_of(Refusals(since=NOW, count=failed, lost=lost, series=())).startswith(words)
