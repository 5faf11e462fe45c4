"""The changes that fixes are made of: what a new queue is called, what each does to the model, and its cautions."""

# ruff: noqa: E501 (its tables hold one case a row)

import pytest
from msgspec.structs import replace

from infrawise_py.model.facts import attempt
from infrawise_py.model.fixes import Change
from infrawise_py.model.location import Location
from infrawise_py.model.resource import Written
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.fixes.concurrency import unread_floor
from infrawise_py.providers.aws.fixes.owners import where_to_change
from infrawise_py.providers.aws.fixes.permissions import admit_to_key
from infrawise_py.providers.aws.fixes.queues import create_queue, new_queue, role_caution, visibility_needed
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.report.stored import plain
from tests.build import account, consumer, dlq, fn, function, in_code, mapping, measured, push, q, queue, topic
from tests.canned import value
from tests.tables import cases
from tests.test_fix_thresholds import as_saved, cap, receives, reservation, timeout, visibility


def written(resource, **how):
    return replace(resource, written=Written(**how))


GONE = "it does not exist"
NAMES = {
    "free": (consumer(), "jobs-dlq", queue(), False, q("jobs-dlq")),
    "taken": (consumer(dlq("jobs-dlq")), "jobs-dlq", queue(), False, q("jobs-dlq-2")),
    "taken twice": (consumer(dlq("jobs-dlq"), dlq("jobs-dlq-2")), "jobs-dlq", queue(), False, q("jobs-dlq-3")),
    "FIFO": (consumer(), "jobs.fifo-dlq", queue(), True, q("jobs-dlq.fifo")),
    "with what SQS does not take": (consumer(), "café:live-dlq", queue(), False, q("caf--live-dlq")),
    "as long as can be": (consumer(), "j" * 75, queue(), True, q("j" * 75 + ".fifo")),
    "too long": (consumer(), "j" * 76, queue(), True, q("j" * 66 + "-b9dbf6b6.fifo")),
    "in a template": (in_code(), "mail-jobs-dlq", queue(), False, "MailJobsDlq"),
    "by its label in the code": (consumer(), "jobs-jobs-dlq", written(queue(), language="sam", labels={q(): "Mail"}), False, "MailJobsDlq"),
    "with a label of something else": (consumer(), "my-jobs-dlq", written(queue(), language="sam", labels={q(): "Mail"}), False, "MyJobsDlq"),
    "in a Pulumi program": (in_code(), "jobs (Queue 2)-dlq", written(queue(), language="pulumi"), False, "jobs-dlq"),
    "for a queue whose only consumer is gone": (consumer(missing=[fn()]), "a", queue(), False, GONE),
    "for a queue with another consumer": (consumer(mapping(to="other"), missing=[fn()]), "a", queue(), False, q("a")),
    "for a queue with no consumer": (account(missing=[fn()]), "a", queue(), False, q("a")),
    "for a mapping whose function is gone": (account(missing=[fn()]), "a", mapping(), False, GONE),
    "for a trigger whose target is gone": (account(missing=[fn()]), "a", push("sns"), False, GONE),
}  # fmt: skip


@cases(("inventory", "name", "beside", "fifo", "expected"), NAMES)
def test_the_id_of_a_new_queue(inventory, name, beside, fifo, expected):
    outcome = attempt(lambda: new_queue(inventory, name, beside, fifo=fifo))
    assert (outcome.gap.reason if outcome.gap else outcome.value.resource) == expected


@pytest.mark.parametrize("fifo", [False, True])
def test_a_new_queue_in_the_model(fifo):
    inventory = AWS.apply(consumer(missing=[q("new"), q("other")]), [create_queue(q("new"), fifo=fifo)])
    assert list(inventory.missing) == [q("other")]
    assert plain(inventory.queue(q("new"))) == {
        "arn": q("new"),
        "name": "new",
        "kmsKey": None,
        "fifo": fifo,
        "visibilityTimeout": 30,
        "messageRetentionPeriod": 1_209_600,
        "deadLetterTarget": None,
        "maxReceiveCount": None,
        "depth": 0,
        "deduplicates": False,
    }


def test_a_queue_is_made_before_it_is_changed():
    steps = [change(queue("new"), "VisibilityTimeout", 99), create_queue(q("new"), fifo=False)]
    assert value(AWS.apply(consumer(), steps).queue(q("new")).visibility_timeout) == 99


def test_invoke_settings_replace_only_those_of_their_qualifier():
    old = [InvokeConfig("blue", 1), InvokeConfig("live", 1), InvokeConfig("next", 1), InvokeConfig(None, 1)]
    settings = {"Qualifier": "live", "DestinationConfig": {"OnFailure": {"Destination": q("dead")}}}
    step = as_saved(Change("invoke-config", f"{fn()}:live", "EventInvokeConfig", settings))
    after = AWS.apply(consumer(function(invoke_configs=tuple(old))), [step]).function(fn())
    assert value(after.invoke_configs) == (old[0], *old[2:], InvokeConfig("live", on_failure=q("dead")))


@pytest.mark.parametrize(("before", "after", "pool"), [(None, 7, 993), (7, None, 1007), (7, 10, 997), (0, None, 1000)])
def test_a_reservation_moves_the_unreserved_pool(before, after, pool):
    inventory = AWS.apply(consumer(function(reserved=before)), [as_saved(reservation(after)), timeout(20), cap(5)])
    assert value(inventory.unreserved_pool) == pool


@cases(("inventory", "step", "is_cautioned"), {
    "a reservation": (consumer(), reservation(5), True),
    "with metrics": (measured(), reservation(5), False),
    "in code": (in_code(), reservation(5), False),
    "a cap": (consumer(), cap(5), False),
    "a redrive policy": (consumer(), receives(5), False),
})  # fmt: skip
def test_when_provisioned_concurrency_may_be_in_the_way(inventory, step, is_cautioned):
    assert bool(unread_floor(inventory, [as_saved(step)])) is is_cautioned


def test_a_queue_that_nothing_polls_needs_no_visibility():
    assert visibility_needed(consumer(mapping(state="Disabled")), queue()) == 0


@pytest.mark.parametrize(("id", "named"), [(q("dead"), q("dead")), ("Dead", "<the ARN of Dead>")])
def test_the_statement_that_a_role_needs(id, named):
    assert role_caution(create_queue(id, fifo=False)).endswith(f'"Action": "sqs:SendMessage", "Resource": "{named}"}}')


def in_stack(resource, stack, logical_id=None):
    return replace(resource, stack=stack, logical_id=logical_id)


OWNS = "The stack {} owns {}, so change its code too: a deployment can undo a change made by hand."
MAY_OWN = "If the stack {} declares jobs as well as its consumer, change its code too."
WORKER, JOBS = in_stack(function(), "shop", "Worker"), in_stack(queue(), "mail", "Jobs")
TWO_CONSUMERS = (in_stack(mapping(), "shop"), in_stack(mapping(to="other"), "mail"))
ELSEWHERE = {
    "no stack": (consumer(), [timeout(20), visibility(99)], []),
    "two stacks": (consumer(WORKER, JOBS), [timeout(20), visibility(99), receives(5)], [OWNS.format("shop", "Worker"), OWNS.format("mail", "Jobs")]),
    "a mapping": (consumer(in_stack(mapping(), "shop")), [cap(5)], [OWNS.format("shop", "the mapping's function")]),
    "a queue of its consumers' stacks": (consumer(*TWO_CONSUMERS), [visibility(99)], [MAY_OWN.format("mail")]),
    "a queue of a known stack": (consumer(JOBS, *TWO_CONSUMERS), [visibility(99)], [OWNS.format("mail", "Jobs")]),
    "changes that are to the code already": (
        consumer(WORKER, *TWO_CONSUMERS), [replace(step, written=Written(source="t.yaml")) for step in (timeout(20), visibility(99))], []),
    "a lint": (in_code(WORKER), [timeout(20)], []),
    "a CDK app": (
        in_code(), [replace(step, written=Written(construct="App/Jobs")) for step in (visibility(99), receives(5), create_queue("New", fifo=False))],
        ["CDK generates this template, so in the app set visibilityTimeout on App/Jobs and deadLetterQueue on App/Jobs."]),
}  # fmt: skip


@cases(("inventory", "steps", "expected"), ELSEWHERE)
def test_where_else_a_change_must_be_made(inventory, steps, expected):
    assert list(where_to_change(inventory, steps)) == expected


ALLOW = "Allow {}.amazonaws.com kms:GenerateDataKey* and kms:Decrypt in the policy of the key own.".format
KEYS = {
    "EventBridge and a queue": (queue(kms_key="own"), "events", ALLOW("events")),
    "EventBridge and a topic": (topic(kms_key="own"), "events", ALLOW("events") + " For a topic, that statement cannot test aws:SourceAccount or aws:SourceArn."),
    "S3 and a topic": (topic(kms_key="own"), "s3", ALLOW("s3")),
    "CloudWatch and a topic": (topic(kms_key="own"), "cloudwatch", ALLOW("cloudwatch")),
    "a topic's managed key": (topic(kms_key="alias/aws/sns"), "s3", "Switch news to a customer key that allows s3.amazonaws.com kms:GenerateDataKey* and kms:Decrypt."),
    "a disabled key": (queue(kms_key="own", key_state="Disabled"), "s3", "Bring back the key own if that can be done, or give jobs another."),
}  # fmt: skip


@cases(("holder", "service", "advice"), KEYS)
def test_the_advice_on_a_key(holder, service, advice):
    assert admit_to_key(account(), holder, service).advice == advice


def at_lines(resource, site, **lines):
    for field, line in lines.items():
        getattr(resource, field).origin = Location("main.tf", line)
    return replace(resource, site=Location("main.tf", site))


def instances(*lines):
    return in_code(*(at_lines(queue(name), 1, visibility_timeout=line) for name, line in zip("ab", lines, strict=True)))


def both(setting, *values):
    return [change(queue(name), setting, value) for name, value in zip("ab", values, strict=True)]


def redrive(count):
    return {"deadLetterTargetArn": q("dead"), "maxReceiveCount": count}


LEVELS = {
    "one line": (instances(2, 2), both("VisibilityTimeout", 300, 900), [(q("a"), 900)]),
    "the same value": (instances(2, 2), both("VisibilityTimeout", 900, 900), []),
    "a line for each": (instances(2, 3), both("VisibilityTimeout", 300, 900), []),
    "a part of a setting": (instances(2, 3), both("RedrivePolicy", redrive(9), redrive(5)), [(q("b"), redrive(9))]),
    "no code": (account(queue("a"), queue("b")), both("VisibilityTimeout", 300, 900), []),
}


@cases(("inventory", "steps", "expected"), LEVELS)
def test_the_instances_of_one_block_get_one_value(inventory, steps, expected):
    levelled = AWS.planner.levelled(inventory, list(map(as_saved, steps)))
    assert [(step.resource, step.value) for step in levelled] == expected


@pytest.mark.parametrize(("line", "is_chosen"), [(0, False), (1, True)])
def test_a_usual_retention_that_is_written_out_makes_a_short_one_on_its_dlq_look_chosen(line, is_chosen):
    inventory = consumer(at_lines(queue(), 1, message_retention_period=line), dlq(retention=2 * 86_400))
    step = change(dlq(), "MessageRetentionPeriod", 1_209_600)
    assert bool(AWS.hazard(inventory, step, AWS.altered(inventory, [step]))) is is_chosen
