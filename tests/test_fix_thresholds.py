"""Each limit that decides whether a change is harmful, and what must come before it, on both of its sides."""

# ruff: noqa: E501 (its tables hold one case a row)

import msgspec
import pytest

from infrawise_py.model.facts import attempt
from infrawise_py.model.fixes import Change, Fix
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.fixes.concurrency import fit_caps, reserve, unreserve
from infrawise_py.providers.aws.fixes.prerequisites import with_prerequisites
from infrawise_py.providers.aws.planner import AwsPlanner
from infrawise_py.providers.aws.provider import AWS
from tests.build import (
    DAY,
    DENIED,
    HOST,
    account,
    alarm,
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
    stream,
    warm,
)
from tests.tables import cases

RESERVATION = "ReservedConcurrentExecutions"


def as_saved(step):
    return msgspec.json.decode(msgspec.json.encode(step), type=Change)


def visibility(seconds):
    return change(queue(), "VisibilityTimeout", seconds)


def retention(seconds, name="jobs"):
    return change(queue(name), "MessageRetentionPeriod", seconds)


def receives(count, name="jobs"):
    return change(queue(name), "RedrivePolicy", {"deadLetterTargetArn": q("dead"), "maxReceiveCount": count})


def cap(amount):
    return change(mapping(), "ScalingConfig", {"MaximumConcurrency": amount})


def reporting(trigger):
    return change(trigger, "FunctionResponseTypes", ["ReportBatchItemFailures"])


def timeout(seconds):
    return change(function(), "Timeout", seconds)


def reservation(amount, name="worker"):
    return change(function(name), RESERVATION, amount)


def without_a_dlq(*changed):
    return consumer(queue(dlq=None), *changed)


def whole_batches(**settings):
    return consumer(queue(receives=2), mapping(function_response_types=(), **settings))


def unread_type(**settings):
    return account(function(), queue("jobs.fifo", fifo=DENIED), dlq(), mapping("jobs.fifo", **settings))


FIFO_GROUP = "a message that keeps failing would hold up its FIFO group for {} at each receive"
EXPIRES = "a message could expire from jobs during its retries"
EXPIRES_IN_THE_DLQ = "a message would expire as it arrives in dead"
NEVER_RUN = "a new dead-letter queue would take good messages that were never run, since worker "
UNCAPPED = NEVER_RUN + "reserves {}, and no cap holds its pollers to that"
IN_PROCESS = "a new dead-letter queue would take messages still in process, until the visibility timeout is raised"
OTHER_CAP = "the cap would differ from the reservation of worker"
STALLS_A_SHARD = "a record that always fails would stall its shard, since the mapping retries without limit"
STALLS_A_GROUP = "a message that always fails would stall its FIFO group, since jobs has no dead-letter queue"
REORDERS = "later messages of a FIFO group would pass a failed one, since the handler goes on after it"
CHOSEN = "the pace of the retries on jobs looks chosen"
ALARM = "longer retries could set off the alarm on the age of messages in jobs"
RUNS_AGAIN = "each further receive from jobs would run the good messages of a failed batch again"
KEPT_FOR = "dead may be meant to keep its messages for only {}"
UNREAD = DENIED.reason
AGE_ALARM = alarm("jobs", "ApproximateAgeOfOldestMessage")
LONGEST, REPORTING = retention(14 * DAY, "dead"), reporting(mapping())

HAZARDS = {
    "FIFO, hidden for 900 s": (consumer(queue(fifo=True)), visibility(900), None),
    "FIFO, hidden for 901 s": (consumer(queue(fifo=True, receives=2)), visibility(901), FIFO_GROUP.format("901 s")),
    "FIFO, retried for 4500 s": (consumer(queue(fifo=True, visibility=750, receives=2)), receives(6), None),
    "FIFO, retried for 4501 s": (consumer(queue(fifo=True, visibility=643, receives=2)), receives(7), FIFO_GROUP.format("643 s")),
    "a standard queue, hidden for 901 s": (consumer(), visibility(901), None),
    "a delay and retries as long as the retention": (consumer(queue(retention=1400)), visibility(100), EXPIRES),
    "a delay and retries just inside the retention": (consumer(queue(retention=1401)), visibility(100), None),
    "a delay and one receive as long as the retention": (consumer(queue(retention=1000, dlq=None)), visibility(100), EXPIRES),
    "a delay and one receive just inside the retention": (consumer(queue(retention=1001, dlq=None)), visibility(100), None),
    "retries as long as the DLQ's retention": (consumer(dlq(retention=500)), visibility(100), EXPIRES_IN_THE_DLQ),
    "retries just inside the DLQ's retention": (consumer(dlq(retention=501)), visibility(100), None),
    "retries past a FIFO DLQ's retention": (consumer(queue(fifo=True), dlq(retention=60)), visibility(100), None),
    "a DLQ that does not exist": (consumer(queue(dlq="gone"), missing=[q("gone")]), visibility(100), None),
    "a retention as long as the DLQ's": (consumer(dlq(retention=5 * DAY)), retention(5 * DAY), EXPIRES_IN_THE_DLQ),
    "a retention just inside the DLQ's": (consumer(dlq(retention=5 * DAY)), retention(5 * DAY - 1), None),
    "the longest retention on both": (consumer(), retention(14 * DAY), None),
    "the longest retention, and a second less on the DLQ": (consumer(dlq(retention=14 * DAY - 1)), retention(14 * DAY), EXPIRES_IN_THE_DLQ),
    "a first DLQ": (without_a_dlq(), receives(5), None),
    "a first DLQ on FIFO": (consumer(queue(dlq=None, fifo=True)), receives(5), "later messages of a FIFO group would pass the one that failed"),
    "a first DLQ after one throttle": (without_a_dlq(function(throttles=1)), receives(5), NEVER_RUN + "is being throttled"),
    "a first DLQ after no throttle": (without_a_dlq(function(throttles=0)), receives(5), None),
    "a first DLQ, reserving 0": (without_a_dlq(function(reserved=0)), receives(5), NEVER_RUN + "reserves 0"),
    "a first DLQ, reserving 1": (without_a_dlq(function(reserved=1)), receives(5), UNCAPPED.format(1)),
    "a first DLQ, reserving less than the cap": (without_a_dlq(function(reserved=9)), receives(5), UNCAPPED.format(9)),
    "a first DLQ, reserving the cap": (without_a_dlq(function(reserved=10)), receives(5), None),
    "a first DLQ, reserving less than two caps": (without_a_dlq(function(reserved=19), mapping("more"), queue("more")), receives(5), UNCAPPED.format(19)),
    "a first DLQ, reserving 999 with no cap": (without_a_dlq(function(reserved=999), mapping(cap=None)), receives(5), UNCAPPED.format(999)),
    "a first DLQ, reserving 1000 with no cap": (without_a_dlq(function(reserved=1000), mapping(cap=None)), receives(5), None),
    "a first DLQ behind a pipe": (account(function(reserved=50), queue(dlq=None), dlq(), push("pipe", source=q())), receives(5), UNCAPPED.format(50)),
    "a first DLQ, in code whose mapping may mean it": (in_code(function(reserved=2), mapping("unknown"), queue(dlq=None), dlq()), receives(5), UNCAPPED.format(2)),
    "a first DLQ, in code whose mapping means another": (in_code(function(reserved=2), mapping("more"), queue("more"), queue(dlq=None), dlq()), receives(5), None),
    "a first DLQ, in an account whose mapping means another": (account(function(reserved=2), mapping("unknown"), queue(dlq=None), dlq()), receives(5), None),
    "a first DLQ, hidden for less than the timeout": (without_a_dlq(function(timeout=61)), receives(5), IN_PROCESS),
    "a first DLQ, hidden for the timeout": (without_a_dlq(function(timeout=60)), receives(5), None),
    "a first DLQ, where the timeout is unread": (consumer(queue(dlq=None, visibility=0), function(timeout=DENIED)), receives(5), None),
    "a first DLQ beside an alarm on age": (without_a_dlq(AGE_ALARM), receives(5), None),
    "more receives, reserving 0": (consumer(queue(receives=2), function(reserved=0)), receives(5), None),
    "a cap below the reservation": (consumer(function(reserved=5)), cap(4), OTHER_CAP),
    "a cap at the reservation": (consumer(function(reserved=300)), cap(300), None),
    "a cap above the reservation": (consumer(function(reserved=5)), cap(6), OTHER_CAP),
    "reporting on a stream without a limit": (account(function(), stream(), kinesis(maximum_retry_attempts=-1)), reporting(kinesis()), STALLS_A_SHARD),
    "reporting on a stream with a limit": (account(function(), stream(), kinesis()), reporting(kinesis()), None),
    "reporting on a standard queue without a DLQ": (without_a_dlq(mapping(goes_on=True)), REPORTING, None),
    "reporting on FIFO without a DLQ": (consumer(queue(fifo=True, dlq=None)), REPORTING, STALLS_A_GROUP),
    "reporting on FIFO whose DLQ is unread": (consumer(queue(fifo=True, dlq=DENIED)), REPORTING, UNREAD),
    "reporting on FIFO, going on in batches of 2": (consumer(queue(fifo=True), mapping(goes_on=True, batch_size=2)), REPORTING, REORDERS),
    "reporting on FIFO, going on in batches of 1": (consumer(queue(fifo=True), mapping(goes_on=True, batch_size=1)), REPORTING, None),
    "reporting on FIFO, where the handler is unread": (consumer(queue(fifo=True), mapping(goes_on=DENIED)), REPORTING, UNREAD),
    "reporting on what may be FIFO, and stopping": (unread_type(goes_on=False), reporting(mapping("jobs.fifo")), None),
    "reporting on what may be FIFO, and going on": (unread_type(goes_on=True), reporting(mapping("jobs.fifo")), UNREAD),
    "reporting on an unread queue whose name is not FIFO": (consumer(queue(fifo=DENIED), mapping(goes_on=True)), REPORTING, None),
    "a timeout": (consumer(), timeout(20), "a change of Timeout needs the owner's judgment"),
    "one receive": (consumer(queue(receives=1)), receives(5), "jobs allows no retry, which may be meant to keep its handler from running twice"),
    "one receive, and a longer visibility": (consumer(queue(receives=1)), visibility(100), None),
    "whole batches of 2": (whole_batches(batch_size=2, idempotent=False), receives(5), RUNS_AGAIN),
    "whole batches of 1": (whole_batches(batch_size=1, idempotent=False), receives(5), None),
    "whole batches, idempotently": (whole_batches(idempotent=True), receives(5), None),
    "whole batches, and a longer visibility": (whole_batches(idempotent=False), visibility(100), None),
    "partial batches": (consumer(queue(receives=2), mapping(idempotent=False)), receives(5), None),
    "a longer visibility without a DLQ, beside an alarm on age": (without_a_dlq(AGE_ALARM), visibility(100), ALARM),
    "10 receives": (consumer(queue(receives=10)), visibility(100), None),
    "11 receives": (consumer(queue(receives=11)), visibility(100), CHOSEN),
    "as long as the slowest function needs": (consumer(queue(visibility=7200, receives=2)), receives(5), None),
    "longer than the slowest function needs": (consumer(queue(visibility=7201, receives=2)), receives(5), CHOSEN),
    "an alarm on age": (consumer(AGE_ALARM, function(timeout=60)), visibility(360), ALARM),
    "an alarm on age, where messages come twice": (consumer(AGE_ALARM, function(timeout=61)), visibility(366), None),
    "an alarm on depth": (consumer(alarm("jobs")), visibility(360), None),
    "an alarm on quiet groups": (consumer(alarm("jobs", "ApproximateAgeOfOldestMessageInQuietGroups")), visibility(360), None),
    "a DLQ that keeps under a day": (consumer(dlq(retention=23 * 3600)), LONGEST, KEPT_FOR.format("23 hours")),
    "a DLQ that keeps a day": (consumer(dlq(retention=DAY)), LONGEST, None),
    "a DLQ that keeps 6 days, beside a shorter retention": (consumer(queue(retention=DAY), dlq(retention=6 * DAY)), LONGEST, KEPT_FOR.format("6 days")),
    "a DLQ that keeps 3 days, beside a longer retention": (consumer(queue(retention=8 * DAY), dlq(retention=3 * DAY)), LONGEST, KEPT_FOR.format("3 days")),
    "a DLQ that keeps 7 days, beside a set retention": (consumer(queue(retention=8 * DAY), dlq(retention=7 * DAY)), LONGEST, None),
    "a DLQ that keeps the default, beside a set retention": (consumer(queue(retention=8 * DAY), dlq(retention=4 * DAY)), LONGEST, None),
    "a polled DLQ": (consumer(dlq(retention=4 * DAY), mapping("dead")), LONGEST, "dead is polled, and only its retention ends the retries of a message that always fails"),
    "a polled DLQ with one of its own": (consumer(queue("dead", dlq="last"), dlq("last"), mapping("dead")), LONGEST, None),
    "a short retention on a queue that is no DLQ": (consumer(queue(retention=600, dlq=None)), retention(DAY), None),
}  # fmt: skip


@cases(("inventory", "step", "expected"), HAZARDS)
def test_the_harm_of_a_change(inventory, step, expected):
    step = as_saved(step)
    outcome = attempt(AWS.hazard, inventory, step, AWS.altered(inventory, [step]))
    assert (outcome.gap.reason if outcome.gap else outcome.value) == expected


SLOW = consumer(queue(receives=28, retention=14 * DAY))
PREREQUISITES = {
    "a mapping hidden for its timeout": (consumer(function(timeout=60)), cap(5), []),
    "a mapping hidden for less": (consumer(function(timeout=61)), cap(5), [visibility(366)]),
    "a mapping with a window": (consumer(function(timeout=61), mapping(batching_window=4)), cap(5), [visibility(390)]),
    "a mapping whose window is unread": (consumer(function(timeout=61), mapping(batching_window=DENIED)), cap(5), [visibility(366)]),
    "a mapping whose timeout is unread": (consumer(function(timeout=DENIED)), cap(5), []),
    "a mapping whose visibility is unread": (consumer(queue(visibility=DENIED)), cap(5), []),
    "the same timeout": (consumer(queue(visibility=30)), timeout(10), []),
    "a lower timeout": (consumer(queue(visibility=30)), timeout(9), []),
    "a timeout with just enough room": (consumer(queue(visibility=66)), timeout(11), []),
    "a timeout with more room": (consumer(queue(visibility=67)), timeout(11), []),
    "a timeout with too little room": (consumer(queue(visibility=65)), timeout(11), [visibility(66)]),
    "a timeout behind a disabled mapping": (consumer(mapping(state="Disabled")), timeout(11), []),
    "a timeout that a version does not take": (account(function(), mapping(qualifier="live"), queue(), dlq()), timeout(11), []),
    "a timeout on a stream": (account(function(), kinesis(), stream()), timeout(11), []),
    "more memory": (consumer(), change(function(), "MemorySize", 1024), []),
    "retries as long as they were": (consumer(queue(retention=60)), visibility(60), []),
    "shorter retries": (consumer(queue(retention=60)), visibility(59), []),
    "retries as long as the retention": (consumer(queue(retention=500)), visibility(100), [retention(DAY)]),
    "retries just inside the retention": (consumer(queue(retention=501)), visibility(100), []),
    "more receives, as long as the retention": (consumer(queue(retention=360)), receives(6), [retention(DAY)]),
    "one receive as long as the retention": (consumer(queue(retention=60, dlq=None)), visibility(60), [retention(DAY)]),
    "one receive just inside the retention": (consumer(queue(retention=61, dlq=None)), visibility(60), []),
    "retries as long as the DLQ's retention": (consumer(dlq(retention=500)), visibility(100), [LONGEST]),
    "retries just inside the DLQ's retention": (consumer(dlq(retention=501)), visibility(100), []),
    "retries past a FIFO DLQ's retention": (consumer(queue(fifo=True), dlq(retention=60)), visibility(100), []),
    "retries before a DLQ that does not exist": (consumer(queue(dlq="gone"), missing=[q("gone")]), visibility(100), []),
    "retries of 14 days": (SLOW, visibility(43_200), [receives(14)]),
    "retries of just under 14 days": (SLOW, visibility(43_199), []),
    "fewer retries that still need 7 days": (consumer(queue(receives=29, retention=7 * DAY)), visibility(43_200), [receives(14), retention(14 * DAY)]),
    "fewer retries that fit": (consumer(queue(receives=29, retention=7 * DAY + 1)), visibility(43_200), [receives(14)]),
    "the longest retention on both": (consumer(), retention(14 * DAY), []),
    "the longest retention, and a second less on the DLQ": (consumer(dlq(retention=14 * DAY - 1)), retention(14 * DAY), [LONGEST]),
}  # fmt: skip


@cases(("inventory", "step", "first"), PREREQUISITES)
def test_what_comes_before_a_change(inventory, step, first):
    assert with_prerequisites(inventory, Fix("Do it.", (as_saved(step),))).changes == (*first, step)


def test_the_advice_names_the_prerequisites_in_their_order():
    inventory = consumer(function(timeout=100), queue(retention=600), dlq(retention=600))
    assert with_prerequisites(inventory, Fix("Cap it.", (cap(5),))).advice == (
        "First raise the retention of dead to 1209600 s (14 days), so that messages outlast the wait on jobs; "
        "then raise the retention of jobs to 86400 s (1 day), so that messages outlast its retries; "
        "then raise the visibility timeout of jobs to 600 s, or AWS refuses to update the mapping. Cap it."
    )


@pytest.mark.parametrize(("seconds", "is_safe"), [(43_199, True), (43_200, False)])
def test_a_fix_that_needs_fewer_receives_is_not_safe(seconds, is_safe):
    assert with_prerequisites(SLOW, Fix("Do it.", (visibility(seconds),), safe=True)).safe is is_safe


def test_a_fix_whose_prerequisites_are_unread_becomes_advice():
    fix = with_prerequisites(consumer(queue(retention=DENIED)), Fix("Do it.", (visibility(100),), "Take care."))
    assert (fix.advice, fix.changes) == ("Do it.", ())
    assert fix.caution.endswith("leave room for this: it was denied. Take care.")


def before_a_database(limit, *others, **fields):
    return consumer(function(reserved=5, references=(HOST,)), mapping(cap=50), database(limit), *others, **fields)


NEIGHBOR = (function("other", reserved=3, references=(HOST,)), mapping("more", "other"), queue("more"))
RESERVATIONS = {
    "all that the pool can give": (consumer(pool=110), 10, True),
    "one more than the pool can give": (consumer(pool=110), 11, False),
    "a rise by all that the pool can give": (consumer(function(reserved=5), pool=110), 15, True),
    "a rise by one more": (consumer(function(reserved=5), pool=110), 16, False),
    "a rise by one from a spent pool": (consumer(function(reserved=5), pool=100), 6, False),
    "no rise, from an overdrawn pool": (consumer(function(reserved=5), pool=10), 5, True),
    "a fall, in an overdrawn pool": (consumer(function(reserved=5), pool=10), 4, True),
    "any amount in code": (in_code(function()), 5000, True),
    "the provisioned concurrency": (consumer(warm(8, 0.5)), 8, True),
    "less than the provisioned concurrency": (consumer(warm(8, 0.5)), 7, False),
    "a fall below the provisioned concurrency": (consumer(function(reserved=9), warm(8, 0.5)), 7, False),
    "no rise, before a full database": (before_a_database(2), 5, True),
    "as many as a database takes": (before_a_database(20), 20, True),
    "one more than a database takes": (before_a_database(20), 21, False),
    "far more than a database takes": (before_a_database(20), 40, False),
    "all of a database that a function without mappings reserves": (
        account(function(reserved=5, references=(HOST,)), database(20)),
        20,
        True,
    ),
    "a database without a limit": (before_a_database(None), 40, True),
    "as many as a neighbor leaves": (before_a_database(20, *NEIGHBOR), 17, True),
    "one more than a neighbor leaves": (before_a_database(20, *NEIGHBOR), 18, False),
}


@cases(("inventory", "amount", "is_offered"), RESERVATIONS)
def test_which_reservations_are_offered(inventory, amount, is_offered):
    expected = reservation(amount) if is_offered else None
    assert reserve(inventory, inventory.function(fn()), amount) == expected


REMOVALS = {
    "there is room": (consumer(function(reserved=5), pool=110), 15, None),
    "there is no room": (consumer(function(reserved=5), pool=110), 16, reservation(None)),
    "there is just no room above 0": (consumer(function(reserved=0), pool=110), 11, reservation(None)),
    "it protects a database": (before_a_database(5000, pool=110), 16, None),
}


@cases(("inventory", "needed", "expected"), REMOVALS)
def test_a_reservation_is_removed_only_as_a_last_resort(inventory, needed, expected):
    assert unreserve(inventory, inventory.function(fn()), needed) == expected


def pollers(most, **settings):
    return mapping(cap=None, maximum_pollers=most, **settings)


CAPS = {
    "they fit already": ([mapping(cap=4), mapping("b", cap=6)], 10, []),
    "the largest gives way": ([mapping(cap=4), mapping("b", cap=7)], 10, [{"MaximumConcurrency": 6}]),
    "both come to one level": ([mapping(cap=None), mapping("b", cap=7)], 9, [{"MaximumConcurrency": 4}] * 2),
    "the smallest caps": ([mapping(), mapping("b")], 4, [{"MaximumConcurrency": 2}] * 2),
    "less than the smallest caps": ([mapping(), mapping("b")], 3, None),
    "the whole budget": ([mapping(cap=None)], 7, [{"MaximumConcurrency": 7}]),
    "more than the largest cap": ([mapping(cap=None)], 1001, [{"MaximumConcurrency": 1000}]),
    "whole pollers": ([pollers(9)], 39, [{"MaximumPollers": 3}]),
    "the fewest pollers": ([pollers(9)], 20, [{"MaximumPollers": 2}]),
    "less than the fewest pollers": ([pollers(9)], 19, None),
    "a minimum that must fall": ([pollers(9, minimum_pollers=5)], 30, [{"MaximumPollers": 3, "MinimumPollers": 3}]),
    "a minimum that stays": ([pollers(9, minimum_pollers=2)], 30, [{"MaximumPollers": 3, "MinimumPollers": 2}]),
    "one poller of a group": ([pollers(9, kind="kafka", poller_group="g")], 10, [{"MaximumPollers": 1, "PollerGroupName": "g"}]),
}  # fmt: skip


@cases(("mappings", "budget", "expected"), CAPS)
def test_caps_share_a_budget(mappings, budget, expected):
    changes = fit_caps(mappings, budget)
    assert (None if changes is None else [step.value for step in changes]) == expected


def test_the_order_of_a_plans_steps():
    ordered = [
        Change("new-queue", q("new"), "Attributes", {}),
        retention(DAY),
        receives(5),
        visibility(100),
        timeout(20),
        change(kinesis(), "DestinationConfig", {"OnFailure": {"Destination": q("new")}}),
        change(mapping(), "ProvisionedPollerConfig", {"MaximumPollers": 2}),
        cap(5),
        change(queue(), "SqsManagedSseEnabled", True),
        change(kinesis(), "BisectBatchOnFunctionError", True),
        change(function(), "MemorySize", 1024),
        reservation(5),
        receives(5, "bare"),
        REPORTING,
    ]
    inventory = consumer(queue("bare", dlq=None))
    assert [AwsPlanner().rank(inventory, step) for step in ordered] == list(range(len(ordered)))


def pair(worker, other, **settings):
    functions = (function(reserved=worker, **settings), function("other", reserved=other, **settings))
    return account(*functions, database(), pool=110)


ROUNDS = {
    "two that fill the pool": (pair(None, None), [reservation(6), reservation(4, "other")], [True, True]),
    "two that overdraw it": (pair(None, None), [reservation(6), reservation(5, "other")], [True, False]),
    "a refusal claims nothing": (pair(None, None), [reservation(11), reservation(10, "other")], [False, True]),
    "a fall gives nothing back yet": (pair(9, None), [reservation(2), reservation(11, "other")], [True, False]),
    "a fall takes nothing": (pair(9, None), [reservation(2), reservation(10, "other")], [True, True]),
    "two rises before one database": (pair(2, 2, references=(HOST,)), [reservation(3), reservation(3, "other")], [True, False]),
    "a rise and a first reservation before it": (pair(2, None, references=(HOST,)), [reservation(3), reservation(3, "other")], [True, True]),
    "a timeout and a rise before it": (pair(2, 2, references=(HOST,)), [timeout(20), reservation(3, "other")], [True, True]),
}  # fmt: skip


@cases(("inventory", "steps", "expected"), ROUNDS)
def test_one_round_shares_the_pool_and_the_databases(inventory, steps, expected):
    claim = AwsPlanner().capacity_for_round(inventory)
    assert [claim([step]) for step in steps] == expected
