"""AWS's inventory and what the provider tells the rest of Infrawise about it."""

# ruff: noqa: E501 (its tables hold one case a row)

import msgspec
import pytest
from botocore.session import Session

from infrawise_py.checking.config import Downstream
from infrawise_py.model.facts import Gap
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, core_roles, may_hold_an_unknown_dlq, roles_of
from infrawise_py.providers.aws.reasoning.downstreams import with_downstreams
from infrawise_py.providers.aws.reasoning.edges import clients_of, databases_of, whole_graph
from infrawise_py.providers.aws.reasoning.integrations import is_asynchronous
from infrawise_py.providers.aws.reasoning.ownership import STACK_TAG, generated_name, with_owners
from infrawise_py.providers.aws.resources import Database, InvokeConfig
from tests.build import (
    DAY,
    DENIED,
    HOST,
    account,
    arn,
    consumer,
    database,
    dlq,
    fn,
    function,
    in_code,
    kinesis,
    mapping,
    push,
    q,
    queue,
    report_of,
    topic,
)
from tests.canned import value
from tests.code import linted
from tests.declared_stacks import asked, resource, stack
from tests.tables import cases
from tests.test_fix_thresholds import as_saved, cap, reservation, retention, timeout, visibility

FOREIGN_TOPIC = "arn:aws:sns:eu-west-1:222222222222:news"


@pytest.fixture(scope="module")
def lambda_api():
    return Session().get_service_model("lambda")


# Each number of a template, with its key in the model, and its shape in the SDK's model of Lambda.
NUMBERS = {
    "Timeout": ("functions timeout", "Timeout"),
    "MemorySize": ("functions memorySize", "MemorySize"),
    "BatchSize": ("mappings batchSize", "BatchSize"),
    "MaximumBatchingWindowInSeconds": ("mappings batchingWindow", "MaximumBatchingWindowInSeconds"),
    "ParallelizationFactor": ("mappings parallelizationFactor", "ParallelizationFactor"),
    "MaximumRetryAttempts": ("mappings maximumRetryAttempts", "MaximumRetryAttemptsEventSourceMapping"),
    "MaximumRecordAgeInSeconds": ("mappings maximumRecordAge", "MaximumRecordAgeInSeconds"),
    "ScalingConfig: {MaximumConcurrency": ("mappings maximumConcurrency", "MaximumConcurrency"),
}
# The SDK's model has no range for these. SQS's are from its reference for SetQueueAttributes.
DOCUMENTED = {
    "VisibilityTimeout": ("queues visibilityTimeout", 0, 12 * 3600),
    "MessageRetentionPeriod": ("queues messageRetentionPeriod", 60, 14 * DAY),
    "RedrivePolicy: {deadLetterTargetArn: a, maxReceiveCount": ("queues maxReceiveCount", 1, 1000),
}
TYPES = {"functions": "Lambda::Function", "mappings": "Lambda::EventSourceMapping", "queues": "SQS::Queue"}


@pytest.mark.parametrize("setting", NUMBERS | DOCUMENTED)
def test_a_lint_reads_just_the_numbers_that_aws_accepts(setting, lambda_api):
    if setting in DOCUMENTED:
        question, least, most = DOCUMENTED[setting]
    else:
        question, shape = NUMBERS[setting]
        least, most = (lambda_api.shape_for(shape).metadata[end] for end in ("min", "max"))
    numbers, kind = dict(zip("ABCD", (least - 1, least, most, most + 1), strict=True)), TYPES[question.split()[0]]
    text = stack(
        *(resource(id, kind, f"{setting}: {number}{'}' * setting.count('{')}") for id, number in numbers.items())
    )
    read = asked(linted({"t.yaml": text}), question)
    assert {id: number for id, number in read.items() if isinstance(number, int)} == {"B": least, "C": most}


@cases(
    ("id", "is_here", "is_a_queue", "is_a_function"),
    {
        "a queue": (q("other"), True, True, False),
        "a function": (fn("other"), True, False, True),
        "a topic": (arn("sns", "news"), True, False, False),
        "a stream": (arn("kinesis", "stream/a"), True, False, False),
        "an earlier region": ("arn:aws:sqs:ap-south-1:111111111111:a", False, True, False),
        "a later account": ("arn:aws:sqs:eu-west-1:222222222222:a", False, True, False),
    },
)
def test_what_an_arn_alone_says(id, is_here, is_a_queue, is_a_function):
    inventory = account()
    assert (not inventory.is_elsewhere(id), inventory.is_queue(id), inventory.is_function(id)) == (
        is_here,
        is_a_queue,
        is_a_function,
    )


@pytest.mark.parametrize(
    ("service", "stream"), [("kinesis", "stream/a"), ("kafka", "stream/a/consumer/b"), ("sqs", "stream/a/consumer/b")]
)
def test_only_a_kinesis_consumer_stands_for_its_stream(service, stream):
    assert arns.stream_of(arn(service, "stream/a/consumer/b")) == arn(service, stream)


@cases(("inventory", "id", "reason"), {
    "deleted": (account(missing=[q()]), q(), "it does not exist"),
    "elsewhere": (account(), "arn:aws:sqs:us-east-1:1:far", "it is in another account or region"),
    "unreachable": (account(unreachable={q(): Gap("it timed out")}, gaps=["queues"]), q(), "it timed out"),
    "unlisted": (account(gaps=["queues"]), q(), "it was denied"),
    "not asked for": (account(), q(), "it was not read"),
    "outside the code": (in_code(), q(), "jobs is defined outside the linted code"),
})  # fmt: skip
def test_why_a_queue_is_absent(inventory, id, reason):
    assert value(inventory.queue(id).fifo) == f"unread: {reason}"


def test_polled_functions_are_those_that_mappings_name_and_that_may_exist():
    inventory = consumer(mapping(to="gone"), mapping(to="new"), function("idle"), missing=[fn("gone"), q("other")])
    assert [function.name for function in inventory.polled_functions.known()] == ["new", "worker"]


@pytest.mark.parametrize(
    "fields", [{"gaps": ["mappings"]}, {"handed_out": {q(): DENIED}}, {"handed_out_for": {"polling": {q(): DENIED}}}]
)
def test_a_queue_may_have_more_mappings(fields):
    assert account(**fields).mappings_on(queue()).gap == DENIED


def test_what_is_known_to_be_switched_off():
    states = [
        mapping(state="Disabled"),
        mapping("b"),
        mapping("c", state=DENIED),
        push("sns", active=False),
        push("s3"),
        push("api", active=DENIED),
    ]
    inventory = account(*states, function(reserved=0), function("b", reserved=1), function("c", reserved=DENIED))
    assert [(off.id, off.target) for off in AWS.switched_off(inventory)] == [
        (id, fn()) for id in (states[0].arn, states[3].arn, f"{fn()}#reservation")
    ]
    assert [trigger.active for trigger in AWS.functions(inventory)[0].triggers] == [
        False,
        True,
        msgspec.UNSET,
        False,
        True,
        msgspec.UNSET,
    ]


@cases(("subject", "listing"), {
    "a function": (fn(), "functions"),
    "a mapping": (mapping().arn, "mappings"),
    "a queue": (q(), "queues"),
    "a part of a function": (f"{fn()}:live#provisioned", None),
    "a topic": (arn("sns", "news"), None),
    "another account's queue": ("arn:aws:sqs:eu-west-1:222222222222:a", None),
    "an earlier account's queue": ("arn:aws:sqs:eu-west-1:000000000000:a", None),
})  # fmt: skip
def test_the_listing_that_would_hold_a_subject(subject, listing):
    finding = report_of(consumer(queue(visibility=1))).findings[0]
    assert AWS.listing_of(msgspec.structs.replace(finding, subject=subject)) == listing


def test_each_steps_prerequisites_are_paired_with_it():
    inventory, steps = consumer(function(timeout=100), queue(retention=600)), [reservation(5), cap(5)]
    assert list(AWS.planner.prerequisites(inventory, steps)) == [
        (steps[0], steps[0]), (steps[1], steps[1]), (steps[1], visibility(600)), (steps[1], retention(DAY))]  # fmt: skip


def test_the_consumer_that_a_change_belongs_to():
    owners = [AWS.planner.consumer_owning(consumer(), as_saved(step)) for step in (timeout(1), cap(5), visibility(1))]
    assert owners == [fn(), fn(), None]


def test_what_each_node_of_the_diagram_is():
    targets = (arn("sns", "news"), arn("states", "stateMachine:m"), "https")
    inventory = account(
        *(push("eventbridge", target, dead_letter_target=None) for target in targets), kinesis(state="Disabled")
    )
    kinds = AWS.presenter.topology(inventory)[0]
    assert sorted(kinds.values()) == ["function", "other", "rule", "state machine", "stream", "topic"]


def test_both_outcomes_of_an_asynchronous_call_are_edges():
    configs = (InvokeConfig("live", on_success=q("done")), InvokeConfig(on_failure=q("dead")))
    graph = whole_graph(account(function(invoke_configs=configs), push("s3")))
    assert {(edge.target, edge.kind) for edge in graph.known if edge.source == fn()} == {
        (q("done"), "on-success"),
        (q("dead"), "on-failure"),
    }


@cases(("resources", "expected"), {
    "idle, without a DLQ": ([dlq()], True),
    "idle, with a DLQ": ([queue(), dlq()], False),
    "polled, without a DLQ": ([dlq(), mapping("dead")], False),
    "polled, with a message": ([dlq(depth=1), mapping("dead")], True),
    "a known DLQ with a message": ([queue(), dlq(depth=1)], False),
})  # fmt: skip
def test_whether_a_queue_may_be_an_unknown_dlq(resources, expected):
    assert may_hold_an_unknown_dlq(account(*resources)) is expected


@cases(("trigger", "has_policy", "is_in_doubt"), {
    "a foreign topic's, beside a queue with a policy": (push("sns", source=FOREIGN_TOPIC, dead_letter_target=DENIED), True, True),
    "a foreign topic's, beside a queue with none": (push("sns", source=FOREIGN_TOPIC, dead_letter_target=DENIED), False, False),
    "a local topic's": (push("sns", dead_letter_target=DENIED), False, True),
    "a bucket's, which has no account": (push("s3", source="arn:aws:s3:::a", dead_letter_target=DENIED), False, True),
})  # fmt: skip
def test_an_unread_dlq_may_be_any_queue_that_its_sender_may_send_to(trigger, has_policy, is_in_doubt):
    inventory = account(trigger, idle := dlq(has_policy=has_policy))
    assert bool(roles_of(inventory, idle, all_roles(inventory)).gap) is is_in_doubt
    assert roles_of(inventory, idle, core_roles(inventory)).gap is None


def test_only_a_live_queue_without_tags_gets_its_stack_from_its_name():
    name = "shop-Jobs-a8Zt41LmQ0cV"
    tags = {fn(): {STACK_TAG: "shop"}}
    live, code = (with_owners(scope(queue(name), topic(name), function()), tags, ()) for scope in (account, in_code))
    assert [(inventory.queue(q(name)).stack, inventory.topic(topic(name).arn).stack) for inventory in (live, code)] == [
        ("shop", None),
        (None, None),
    ]


@pytest.mark.parametrize(
    ("inventory", "has_one"),
    [(consumer(), True), (account(gaps=["functions"]), True), (account(), False), (in_code(function()), False)],
)
def test_only_a_live_region_that_may_have_functions_has_a_pool(inventory, has_one):
    assert (AWS.presenter.pool(inventory) is not None) is has_one


def with_entries(*entries, tags=None, **fields):
    other = Database(arn="other", name="other")
    inventory = account(function(), function("b", references=(HOST,)), other, database(), **fields)
    return with_downstreams(inventory, entries, tags)


def limits_behind(inventory, name="worker"):
    return [
        (database.name, value(database.max_connections))
        for database in databases_of(inventory, inventory.function(fn(name)))
    ]


def test_an_entry_that_selects_nothing_hides_no_later_one():
    inventory = with_entries(
        Downstream(name="a", limit=1, functions=["none"]), Downstream(database="ORDERS", functions=["w*"]), tags={}
    )
    assert limits_behind(inventory) == [("orders", 100)]


def test_an_entry_that_selects_by_unread_tags_has_an_unread_limit():
    inventory = with_entries(Downstream(name="api", limit=5, tags={"team": "a"}))
    assert limits_behind(inventory) == [("api", "unread: the tags that a [[downstream]] selects by were not read")]


@pytest.mark.parametrize(("gaps", "reason"), [([], "it was not read"), (["databases"], "it was denied")])
def test_a_database_that_was_not_listed_is_known_by_its_host(gaps, reason):
    assert limits_behind(account(function(references=(q(), HOST)), gaps=gaps)) == [(HOST, f"unread: {reason}")]


def test_an_unread_environment_may_name_a_database_but_not_a_configured_downstream():
    inventory = account(function(references=DENIED), database())
    assert [clients_of(inventory, target).gap for target in (database(), Database(arn="api", name="api"))] == [
        DENIED,
        None,
    ]


HEADER = "integration.request.header.X-Amz-Invocation-Type"


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        (HEADER, "'Event'", True),
        (HEADER, "method.request.header.a", True),
        (HEADER, "'RequestResponse'", False),
        ("a", "'Event'", False),
        ("z", "'Event'", False),
    ],
)
def test_whether_an_integration_may_not_wait(name, written, expected):
    assert is_asynchronous({name: written}) is expected


@pytest.mark.parametrize(("length", "may_be_cut"), [(77, False), (78, True), (80, True)])
def test_a_generated_name_near_the_limit_may_have_been_cut(length, may_be_cut):
    assert generated_name("-Jobs-a8Zt41LmQ0cV".rjust(length, "s")).may_be_cut is may_be_cut
