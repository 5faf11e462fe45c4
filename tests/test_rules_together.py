"""What holds for all of AWS's rules: a saved report is judged alike, work is linear, and a cure is seen as one."""

import sys
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace

from infrawise_py.checking import engine
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.rules import all_rules
from infrawise_py.report import stored
from tests.build import (
    DENIED,
    HOST,
    account,
    alarm,
    attachment,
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
    stream,
    warm,
)
from tests.rules import cases_of
from tests.test_fixed_live import fates


def verdicts(rule, inventory):
    result = engine.run(rule, inventory, AWS.completed)
    said = [(found.id, found.verdict.severity, found.verdict.values, found.verdict.fix) for found in result.found]
    return said, result.passed, result.dormant


@pytest.mark.parametrize("id", all_rules())
def test_a_saved_inventory_is_judged_as_the_first_one_was(id):
    for name, (inventory, *_) in cases_of(id).items():
        saved = msgspec.json.decode(msgspec.json.encode(stored.save(inventory)), type=stored.Snapshot)
        restored = stored.restore(AwsInventory, saved, inventory.scope, inventory.read_at)
        assert verdicts(all_rules()[id], restored) == verdicts(all_rules()[id], inventory), name


def around_one_queue(names):
    """Many functions, pipes, senders, alarms and policies meet at one queue, and the functions at one database."""
    yield from (queue(visibility=5, receives=2), dlq(), database(10))
    for name in names:
        yield from (function(name, references=(HOST,)), mapping(to=name, cap=None), attachment(name, name))
        yield push("sns", q(), source=f"{q(name)}-topic", admission="refuses", dead_letter_target=None)
        yield push("pipe", fn(name), source=q())


def around_one_function(names):
    """Many queues, streams and routes feed one function, which reserves too little."""
    yield from (function(reserved=3, timeout=60, references=(HOST,)), dlq(retention=600), database(1))
    for name in names:
        yield from (queue(name, visibility=5, receives=2), mapping(name, cap=None), alarm(name))
        yield from (stream(name, service="dynamodb"), mapping(name, kind="dynamodb"))
        yield push("api", source=f"{q(name)}-api")


def side_by_side(names):
    """Many consumers share nothing. Each has a fault or two."""
    for name in names:
        yield from (
            function(name, references=(q(name), HOST)),
            mapping(name, name, cap=None),
            queue(name, 30, dlq=None),
        )
        yield from (queue(f"{name}-b", 30, dlq=f"{name}-dead"), dlq(f"{name}-dead", 600), mapping(f"{name}-b", name))
        yield from (alarm(f"{name}-dead"), alarm(name, "ApproximateAgeOfOldestMessage"), attachment(name, name))
        yield from (stream(name, service="dynamodb"), mapping(name, name, kind="dynamodb"))
        yield replace(warm(1, 0.5), arn=f"{name}#provisioned", function=fn(name))
        yield push("sns", fn(name), source=f"{q(name)}-topic", admission="refuses")
    yield database(10)


def tangled(names):
    """Many routes serve one function, many capped functions share a database, and many queues have an unread DLQ."""
    yield from (function("api", timeout=60), database(10_000))
    for name in names:
        yield push("api", fn("api"), source=f"{q(name)}-api")
        yield from (function(name, reserved=2, references=(HOST,)), mapping(name, name), queue(name, dlq=DENIED))
        yield from (function(f"{name}-b"), kinesis(to=f"{name}-b"), stream())
        yield replace(warm(1, 0.5), arn=f"{name}#provisioned", function=fn(name))


def reserved_and_shared(names):
    """One function has room for a cap on each of its many queues, and many pipes share a queue."""
    yield from (function(reserved=100, references=(HOST,)), dlq(), database(10_000))
    for name in names:
        yield from (queue(name, receives=2), mapping(name, cap=None), push("pipe", source=q("piped"), target=fn(name)))
    yield queue("piped")


def looped(names):
    """Each function is in a loop, a hub with many queues uses every database, and a foreign topic's DLQ is unread."""
    hosts = tuple(f"{name}.{HOST}" for name in names)
    yield from (function("hub", references=hosts), dlq())
    yield push("sns", fn("hub"), source="arn:aws:sns:us-east-1:1:far", dead_letter_target=DENIED)
    for name, host in zip(names, hosts, strict=True):
        yield from (function(name, dead_letter_target=q(name)), mapping(name, name), mapping(name, "hub"), queue(name))
        yield from (replace(database(10_000), arn=host, hosts=(host,)), dlq(f"{name}-idle", has_policy=False))
        yield push("pipe", fn(name), source=q("dead"), active=False)


def calls_to_judge(inventory):
    """Counts the calls of each of the package's functions while a report is made."""
    calls = Counter()

    def count(frame, event, _):
        if event == "call" and "infrawise_py" in frame.f_code.co_filename:
            calls[frame.f_code.co_qualname] += 1

    sys.setprofile(count)
    try:
        report_of(inventory)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "shape", [around_one_queue, around_one_function, side_by_side, tangled, reserved_and_shared, looped]
)
@pytest.mark.parametrize("scope", [account, in_code])
def test_each_further_resource_takes_no_more_work_than_the_last(shape, scope):
    few, more, most = (calls_to_judge(scope(*shape([f"n{n}" for n in range(size)]))) for size in (11, 16, 21))
    assert {name for name in most if most[name] - more[name] > more[name] - few[name] + 10} == set()


DB_USER = function(references=(HOST,))
TABLE_READERS = [*(mapping(to=name, kind="dynamodb") for name in "abc"), *map(function, "abc")]
LOCKED_OUT = in_code(function(locked_out_of=(q(),)), mapping(), queue(kms_key="Key"))
NO_LONGER_A_SUBJECT = {
    "cap-exceeds-reservation": (consumer(function(reserved=5)), account(function(reserved=5))),
    "competing-consumers": (consumer(function("b"), mapping(to="b")), account(queue(), dlq())),
    "dlq-unwatched": (account(queue(), dlq()), account(dlq())),
    "downstream-exhaustion": (consumer(DB_USER, database(5)), consumer(database(5))),
    "function-disabled": (consumer(function(reserved=0)), account(function(reserved=0), all_reservations=True)),
    "pool-starvation": (consumer(mapping(cap=None)), account(function())),
    "role-cannot-use-key": (LOCKED_OUT, in_code(function(), mapping(), queue())),
    "single-zone-function": (account(function(zones=("a",))), account(function())),
    "too-many-stream-readers": (account(*TABLE_READERS), account(*map(function, "abc"))),
    "unreserved-poller": (consumer(mapping(cap=None)), account(function())),
}


@pytest.mark.parametrize("rule", NO_LONGER_A_SUBJECT)
def test_a_finding_is_fixed_when_its_subject_can_no_longer_have_the_fault(rule):
    assert fates(*NO_LONGER_A_SUBJECT[rule], rule) == ["fixed"]


def looping(state):
    return consumer(function(dead_letter_target=q()), mapping(state=state))


UNDER_LOAD = {
    "downstream-exhaustion": lambda state: consumer(DB_USER, database(5), mapping(state=state)),
    "pool-starvation": lambda state: consumer(mapping(cap=None, state=state)),
    "trigger-loop": looping,
}


@pytest.mark.parametrize("rule", UNDER_LOAD)
def test_a_fault_that_needs_traffic_is_not_fixed_by_a_pause(rule):
    assert "fixed" not in fates(UNDER_LOAD[rule]("Enabled"), UNDER_LOAD[rule]("Disabled"), rule)
