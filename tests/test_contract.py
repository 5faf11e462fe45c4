"""What the MCP tools say of a consumer and a queue, and how they find one by name."""

import dataclasses

import pytest
from msgspec.structs import replace

from infrawise_py.model.scope import Scope
from infrawise_py.providers.aws.arns import queue_url
from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.scan import merge
from tests.build import (
    DENIED,
    HOST,
    account,
    consumer,
    database,
    dlq,
    fn,
    function,
    kinesis,
    machine,
    mapping,
    notification,
    push,
    q,
    queue,
    report_of,
    stream,
    task,
    topic,
    version,
)
from tests.mcp_client import Local

ABSENT = "absent"


def ask(inventory, tool, **arguments):
    return Local.of(report_of(inventory)).ask(tool, **arguments)


def contract(inventory, **arguments):
    return ask(inventory, "get_consumer_contract", function="worker", **arguments)["contract"]


def only(*resources):
    return account(function(), dlq(), *resources)


def invoked(**settings):
    return function(invoke_configs=(InvokeConfig(**settings),))


FIFO = "in order within a message group: stop at the first failure, and "
FOREVER = {"maximum_retry_attempts": -1, "on_failure": None}
TRIGGERS = {
    "a healthy queue": (
        consumer(),
        {
            "ordering": "none, and a message can arrive twice",
            "maxDeliveries": 5,
            "afterLastFailure": "moved to dead",
            "concurrencyCeiling": 10,
            "filtered": False,
            "handlerToday": ABSENT,
            "qualifier": ABSENT,
            "note": ABSENT,
            "callerGivesUpAfterSeconds": ABSENT,
            "unknown": ABSENT,
        },
    ),
    "a filter": (consumer(mapping(filter_digest="abc")), {"filtered": True}),
    "a lower reservation": (consumer(function(reserved=3)), {"concurrencyCeiling": 3}),
    "Managed Instances": (
        consumer(function(managed_instances=True)),
        {"concurrencyCeiling": "set by the function's Managed Instances"},
    ),
    "an alias": (only(version("live", 77), mapping(qualifier="live")), {"qualifier": "live", "timeoutSeconds": 77}),
    "no dead-letter queue": (
        consumer(queue(dlq=None, retention=600)),
        {"maxDeliveries": "unlimited", "afterLastFailure": "deleted when the queue's retention of 600 s ends"},
    ),
    "a deleted dead-letter queue": (
        consumer(queue(dlq="gone", retention=600), missing=[q("gone")]),
        {"afterLastFailure": "deleted when the queue's retention of 600 s ends, since gone does not exist"},
    ),
    "retries that last as long as the retention": (
        consumer(queue(retention=300)),
        {"afterLastFailure": "deleted when the queue's retention ends, before it can reach dead"},
    ),
    "retries that end a second sooner": (consumer(queue(retention=301)), {"afterLastFailure": "moved to dead"}),
    "FIFO": (only(mapping("a.fifo"), queue("a.fifo")), {"ordering": f"{FIFO}list it and the rest as failed"}),
    "a pipe from a FIFO queue": (
        only(push("pipe", source=q("a.fifo")), queue("a.fifo")),
        {"ordering": f"{FIFO}list it and the rest as failed", "note": "A pipe's batching and retries are not read."},
    ),
    "a pipe from a stream": (only(push("pipe", source=stream().arn)), {"ordering": ABSENT, "unknown": ABSENT}),
    "a stream": (
        only(kinesis(), stream()),
        {
            "ordering": "in order for each key",
            "maxDeliveries": 4,
            "maxRecordAgeSeconds": "unlimited",
            "afterLastFailure": "skipped, and reported to dead",
        },
    ),
    "a stream that bisects": (
        only(kinesis(bisect_batch=True)),
        {"maxDeliveries": "4, and one more for each split of the batch"},
    ),
    "a stream with no destination": (only(kinesis(on_failure=None)), {"afterLastFailure": "skipped without a trace"}),
    "a stream bounded by age": (
        only(kinesis(**FOREVER, maximum_record_age=60)),
        {"maxDeliveries": "unlimited", "maxRecordAgeSeconds": 60, "afterLastFailure": "skipped without a trace"},
    ),
    "an unbounded stream with a destination": (
        only(kinesis(maximum_retry_attempts=-1)),
        {"maxDeliveries": "unlimited"},
    ),
    "Kafka with a destination": (
        only(mapping(kind="kafka", maximum_retry_attempts=-1)),
        {"maxDeliveries": 11, "ordering": "in order for each partition"},
    ),
    "Kafka with bounded retries": (only(mapping(kind="kafka")), {"maxDeliveries": 4}),
    "Kafka in queue mode": (
        only(replace(mapping(kind="kafka", **FOREVER), ordered=False)),
        {"maxDeliveries": "unlimited", "ordering": "none"},
    ),
    "a broker": (only(mapping(kind="mq")), {"ordering": ABSENT}),
    "an API": (only(push("api")), {"callerGivesUpAfterSeconds": 29, "maxDeliveries": ABSENT, "note": ABSENT}),
    "a topic": (only(push("sns")), {"maxDeliveries": 3, "maxEventAgeSeconds": 21_600, "afterLastFailure": "dropped"}),
    "a topic that may be synchronous": (only(push("sns", asynchronous=DENIED)), {"maxDeliveries": ABSENT}),
    "invoke settings": (
        only(push("sns"), invoked(maximum_retry_attempts=0, maximum_event_age_in_seconds=60, on_failure=q("dead"))),
        {"maxDeliveries": 1, "maxEventAgeSeconds": 60, "afterLastFailure": "sent to dead"},
    ),
    "an alias's invoke settings": (
        only(push("sns"), invoked(qualifier="live", maximum_retry_attempts=0)),
        {"maxDeliveries": 3},
    ),
}


@pytest.mark.parametrize("name", TRIGGERS)
def test_the_terms_of_a_trigger(name):
    inventory, expected = TRIGGERS[name]
    (terms,) = contract(inventory)["triggers"]
    assert {key: terms.get(key, ABSENT) for key in expected} == expected


@pytest.mark.parametrize(("types", "start"), [(("ReportBatchItemFailures",), "Only the records"), ((), "Raise to")])
def test_how_to_fail_follows_the_mapping(types, start):
    assert contract(consumer(mapping(function_response_types=types)))["triggers"][0]["onError"].startswith(start)


@pytest.mark.parametrize(("offset", "shown", "next_offset"), [(0, 6, 6), (1, 6, 7), (2, 6, None), (7, 1, None)])
def test_triggers_are_paged(offset, shown, next_offset):
    page = contract(only(*(mapping(f"q{number}") for number in range(8))), offset=offset)
    assert (page["triggerCount"], len(page["triggers"]), page.get("nextOffset")) == (8, shown, next_offset)


@pytest.mark.parametrize(("proxy", "kind"), [(False, "database"), (True, "proxy")])
def test_downstreams(proxy, kind):
    inventory = only(function(references=(HOST, q("dead"), topic().arn)), database(proxy=proxy), topic())
    assert contract(inventory)["downstreams"] == [
        {"name": "orders", "kind": kind, "inferred": True, "maxConnections": 100, "estimated": False},
        {"name": "dead", "kind": "queue", "inferred": True},
        {"name": "news", "kind": "topic", "inferred": True},
    ]


@pytest.mark.parametrize(
    ("inventory", "name", "expected"),
    [
        (consumer(), "jobs", ("dead", ["worker"], 1, [])),
        (consumer(), "dead", (None, [], 0, ["jobs"])),
        (consumer(gaps=["mappings"]), "jobs", ("dead", ["worker"], ABSENT, ABSENT)),
        (consumer(gaps=["mappings"]), "dead", (None, [], ABSENT, ["jobs"])),
    ],
    ids=["a source", "a dead-letter queue", "a source with unread mappings", "a sender is known despite them"],
)
def test_a_queue(inventory, name, expected):
    settings = ask(inventory, "get_queue", queue=name)["queue"]
    keys = ("deadLetterQueue", "knownConsumers", "consumerCount", "deadLetterQueueOf")
    assert tuple(settings.get(key, ABSENT) for key in keys) == expected


@pytest.mark.parametrize(
    "name", ["JOBS", " jobs ", q(), queue_url(q()), "111111111111/eu-west-1#jobs", "Work", "s/Work"]
)
def test_every_way_to_name_a_queue(name):
    inventory = consumer(replace(queue(), stack="s", logical_id="Work"))
    assert ask(inventory, "get_queue", queue=name)["queue"]["name"] == "jobs"


def test_the_exact_letter_case_settles_a_tie():
    session = Local.of(report_of(consumer(queue("Jobs"))))
    assert session.ask("get_queue", queue="Jobs")["queue"]["name"] == "Jobs"
    assert session.ask("get_queue", queue="JOBS").startswith('More than one queue is called "JOBS". Give one of: arn:')


def test_a_queue_that_is_named_after_a_function_is_preferred_only_in_the_same_scope():
    assert ask(only(queue("worker")), "why", name="worker")["explanation"]["resource"] == q("worker")
    assert ask(only(queue("worker"), stream("worker")), "why", name="worker").startswith("More than one")
    in_code = dataclasses.replace(account(queue("worker")), scope=Scope(source="a.yaml", language="sam"))
    both = merge([report_of(in_code), report_of(dataclasses.replace(only(), scope=Scope(source="b.yaml")))])
    assert Local.of(both).ask("why", name="worker").endswith("Give one of: b.yaml#worker and a.yaml#worker.")


def test_an_alias_names_its_function():
    assert ask(consumer(), "get_consumer_contract", function=f"{fn()}:live")["contract"]["function"] == "worker"


def test_a_name_is_denied_only_if_the_listing_is_whole():
    assert ask(consumer(), "get_queue", queue="job").startswith('There is no queue "job"')
    doubt = ask(consumer(gaps=["queues"]), "get_queue", queue="job")
    assert doubt == 'No queue "job" was read, but one may exist: it was denied. Did you mean jobs?'


@pytest.mark.parametrize(
    ("senders", "words"),
    [
        ([], "A record's body is the message as it was sent. Nothing is known to wrap it."),
        ([push("sns", q())], "From news, a record's body is SNS's envelope, with the message as text in Message."),
        ([push("sns", q(), raw=True)], "From news, a record's body is the message as it was sent."),
        ([push("eventbridge", q())], "EventBridge's envelope, with the payload in detail"),
        ([push("eventbridge", q(), raw=True)], "what the target's input makes of the event"),
        ([notification(q())], "S3's envelope"),
        ([push("sns", q()), notification(topic().arn)], "in Message (from uploads, that is S3's envelope"),
        ([kinesis(to="other", on_failure=q())], "Lambda's record of the invocation or the batch"),
    ],
)
def test_what_wraps_a_queues_messages(senders, words):
    assert words in contract(consumer(*senders))["triggers"][0]["envelope"]


def test_an_envelope_that_was_not_read_is_not_told():
    for inventory in (consumer(push("sns", q(), raw=DENIED)), consumer(gaps=["subscriptions"])):
        assert "A record's body" not in repr(contract(inventory)["triggers"][0].get("envelope"))
    (trigger,) = contract(consumer(push("sns", q()), gaps=["rule_targets"]))["triggers"]
    assert trigger["envelope"].endswith("There may be other senders: it was denied.")


def test_a_task_is_a_trigger():
    (trigger,) = contract(only(machine(), task(timeout=30, failure_retries=2)))["triggers"]
    assert (trigger["callerGivesUpAfterSeconds"], trigger["note"]) == (30, 'It is the task "Charge".')
    (trigger,) = contract(only(task(timeout=900, machine_timeout=300, waits_for_token=True, concurrency=8)))["triggers"]
    assert trigger["callerGivesUpAfterSeconds"] == 300
    assert "SendTaskSuccess" in trigger["note"] and "up to 8 times at once" in trigger["note"]
    assert "callerGivesUpAfterSeconds" not in contract(only(task(timeout=5, asynchronous=True)))["triggers"][0]


@pytest.mark.parametrize(
    "resources",
    [
        [mapping(), queue(dlq="gone")],
        [kinesis(on_failure=q("gone")), stream()],
        [push("s3"), invoked(on_failure=q("gone"))],
        [push("s3"), function(dead_letter_target=q("gone"))],
    ],
)
def test_failures_are_not_said_to_go_to_what_is_gone(resources):
    (trigger,) = contract(account(function(), *resources, missing=[q("gone")]))["triggers"]
    assert "does not exist" in trigger["afterLastFailure"]
    assert not trigger["afterLastFailure"].startswith(("moved to", "sent to"))
