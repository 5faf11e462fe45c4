"""What --metrics promises of whole flows: none that is healthy is accused, and only good runs fix a finding."""

import random

import pytest

from infrawise_py.scan import diff, with_plan
from tests.build import DAY, report_of
from tests.tables import cases
from tests.weeks import (
    AGE,
    FLOWING,
    HOUR,
    RUNNING,
    WEEK,
    WHOLE_DAY,
    behind,
    by_a_worker,
    every,
    minutes_ago,
    on_a_queue,
    queue_account,
    rule_account,
    steps,
    stopped_since,
    stream_account,
    swamped_since,
    week,
)

seeded = pytest.mark.parametrize("seed", range(8), ids="seed {}".format)


def observed(inventory):
    return {finding.rule: finding for finding in report_of(inventory).findings if finding.observed}


def some_time(chance, first, last):
    return 5 * chance.randint(first // 5, last // 5)


def around(chance, level):
    return lambda _: round(level * chance.uniform(0.7, 1.3))


def while_(is_on, value, otherwise=lambda _: 0):
    return lambda ago: value(ago) if is_on(ago) else otherwise(ago)


def drained_nightly(chance):
    is_working = every(WHOLE_DAY, some_time(chance, 5, WHOLE_DAY), some_time(chance, 15, 180))
    return around(chance, 100), while_(is_working, steps(10**5)), 36 * 3600


def drained_weekly(chance):
    is_working = every(WEEK, some_time(chance, 5, WEEK), some_time(chance, 15, 600))
    return around(chance, 100), while_(is_working, steps(10**6)), 10 * DAY


def worked_in_office_hours(chance):
    monday = some_time(chance, 5, WEEK)
    is_a_weekday, is_daytime = every(WEEK, monday, 5 * WHOLE_DAY), every(WHOLE_DAY, monday, 9 * HOUR)
    return around(chance, 100), while_(lambda ago: is_a_weekday(ago) and is_daytime(ago), steps(2000)), 4 * DAY


def ramping_nightly(chance):
    is_peak = every(WHOLE_DAY, some_time(chance, 5, 400), 3 * HOUR)
    return while_(is_peak, around(chance, 300), around(chance, 20)), around(chance, 100), 4 * DAY


def working_off_a_burst(chance):
    burst = some_time(chance, 20, 600)
    return steps(around(chance, 50), (burst, 20_000), (burst - 10, around(chance, 50))), around(chance, 200), 4 * DAY


@seeded
@pytest.mark.parametrize(
    "flow", [drained_nightly, drained_weekly, worked_in_office_hours, ramping_nightly, working_off_a_burst]
)
def test_a_healthy_queue_is_never_accused(flow, seed):
    chance = random.Random(seed)
    spikes = {some_time(chance, 5, WHOLE_DAY) for _ in range(2)}
    inventory = by_a_worker(*flow(chance), days=chance.choice([7, 14, 30]), spikes=spikes)
    assert [finding.message for finding in observed(inventory).values()] == []


@seeded
def test_a_slow_worker_is_found_with_its_onset(seed):
    chance = random.Random(seed)
    onset = some_time(chance, 2 * HOUR, 20 * HOUR)
    capacity = steps(200, (onset, around(chance, chance.choice([20, 40, 60]))))
    found = observed(by_a_worker(around(chance, 100), capacity, spikes={some_time(chance, 5, WHOLE_DAY)}))
    assert {rule: finding.severity for rule, finding in found.items()} == {"queue-backlog": "medium"}
    assert onset - minutes_ago(found["queue-backlog"].observed.since) in range(max(30, onset // 8))


@seeded
def test_more_days_hide_no_stop(seed):
    chance = random.Random(seed)
    stop = some_time(chance, HOUR, 10 * HOUR)
    # It was down once in each week, but never at this time of the week.
    starts = [weeks * WEEK + some_time(chance, 2 * WHOLE_DAY, 6 * WHOLE_DAY) for weeks in range(5)]
    outages = [range(start - some_time(chance, HOUR, 20 * HOUR), start) for start in starts]

    def capacity(ago):
        return 0 if ago <= stop or any(ago in outage for outage in outages) else 10**6

    for days in (7, 14, 30):
        found = observed(by_a_worker(steps(100), capacity, days=days))["queue-not-consumed"]
        assert (found.severity, minutes_ago(found.observed.since)) == ("high", stop)


@seeded
def test_an_outage_is_found_wherever_in_the_day_it_was(seed):
    chance = random.Random(seed)
    start, length = some_time(chance, 3 * HOUR, 23 * HOUR), some_time(chance, 15, 2 * HOUR)
    harm = observed(on_a_queue({"worker Errors": steps(1, (start, 100), (start - length, 1))}))["failing-handler"]
    assert (minutes_ago(harm.observed.since), minutes_ago(harm.observed.until)) == (start, start - length)
    assert harm.observed.count == harm.observed.out_of == 20 * length


def stopped_worker(producer_stopped, worker_back=0, stop=900):
    """Has a queue that keeps messages for four hours."""
    return by_a_worker(steps(100, (producer_stopped, 0)), steps(200, (stop, 0), (worker_back, 10**6)), 4 * 3600)


STOPPED = stopped_worker(0)
SATURATED = on_a_queue(swamped_since(60), depth=7200)
BARELY_FALLING = swamped_since(120) | {
    "jobs NumberOfMessagesSent": steps(100, (120, 900), (30, 295)),
    "jobs ApproximateNumberOfMessagesVisible": steps(0, (120, lambda ago: 10_000 + ago)),
}
PURGED = stopped_since(600, depth=0) | {AGE: steps(1, (600, lambda ago: 60 * (605 - ago)), (120, 0))}
SLOW = by_a_worker(steps(100), steps(200, (240, 50)))
THROTTLED = on_a_queue({"worker Throttles": 5})
DROPPING = behind(rule_account(), {"worker AsyncEventsDropped": 5})
IDLE = {"worker Invocations": None}


@cases(
    ("rule", "before", "now", "is_fixed"),
    {
        "a stop, and expiry emptied the queue": ("queue-not-consumed", STOPPED, stopped_worker(600), False),
        "a stop, and it has been idle since": ("queue-not-consumed", STOPPED, stopped_worker(2000, stop=2400), False),
        "a stop, and it was purged": ("queue-not-consumed", STOPPED, on_a_queue(PURGED), False),
        "a stop, and its worker is back": ("queue-not-consumed", STOPPED, stopped_worker(0, worker_back=120), True),
        "old messages, that all expired": ("queue-backlog", STOPPED, stopped_worker(2000, stop=2400), False),
        "old messages, that were purged": ("queue-backlog", STOPPED, on_a_queue(PURGED), False),
        "old messages, and it keeps up": ("queue-backlog", STOPPED, on_a_queue(), True),
        "growth that has only paused": (
            "queue-backlog",
            SLOW,
            by_a_worker(steps(100), steps(200, (300, 50), (60, 101))),
            False,
        ),
        "growth that was worked off": (
            "queue-backlog",
            SLOW,
            by_a_worker(steps(100), steps(200, (600, 50), (300, 900))),
            True,
        ),
        "saturated, and barely falling": (
            "consumer-saturated",
            SATURATED,
            on_a_queue(BARELY_FALLING, depth=9999),
            False,
        ),
        "saturated, and caught up": ("consumer-saturated", SATURATED, on_a_queue(), True),
        "throttled, and now idle": ("throttled", THROTTLED, on_a_queue(IDLE), False),
        "throttled, and now running": ("throttled", THROTTLED, on_a_queue(), True),
        "losing events, and now idle": ("events-lost", DROPPING, behind(rule_account(), IDLE), False),
        "losing events, and now running": ("events-lost", DROPPING, behind(rule_account()), True),
    },
)
def test_only_good_runs_fix_a_finding(rule, before, now, is_fixed):
    baseline = diff(report_of(before), report_of(now)).baseline
    assert rule in [finding.rule for finding in (baseline.fixed if is_fixed else baseline.not_rechecked)]


CANNOT_RUN = {"worker Invocations": steps(100, (120, None)), "worker Throttles": steps(0, (120, 50))}


def test_a_reservation_of_0_on_a_queue_is_one_finding():
    series = CANNOT_RUN | swamped_since(120, concurrency=0) | {"jobs NumberOfMessagesDeleted": steps(100, (120, 0))}
    assert observed(on_a_queue(series, reserved=0, depth=14_400)).keys() == {"function-disabled"}


def test_a_reservation_of_0_carries_the_events_that_it_drops():
    found = observed(behind(rule_account(reserved=0), CANNOT_RUN | {"worker AsyncEventsDropped": steps(0, (120, 50))}))
    assert found.keys() == {"function-disabled", "async-no-destination"}
    assert "Lambda dropped 1200 events" in found["function-disabled"].observed.message


def test_the_plan_for_a_reservation_of_0_leaves_none_of_its_harm_to_be_fixed_by_hand():
    (plan,) = with_plan(report_of(on_a_queue(CANNOT_RUN | stopped_since(120), reserved=0, depth=500))).plan
    assert any("function-disabled" in step.rules for step in plan.steps)
    assert [line for line in plan.remaining if "throttled" in line or "nothing has received" in line] == []


@cases(
    ("series", "account", "billed"),
    {
        "a delay queue": (FLOWING | {AGE: 905}, queue_account(DelaySeconds=900), 8),
        "a few retries, beside old dead letters": (
            FLOWING | {"jobs NumberOfMessagesReceived": 105.5},
            queue_account(dead=500),
            8,
        ),
        "a stream": ({"worker IteratorAge": 1000, "clicks IncomingRecords": 1000}, stream_account(), 6),
    },
)
def test_a_healthy_flow_is_billed_for_no_detail(series, account, billed):
    aws = week(RUNNING | {"Throttles": 0} | series, **account)
    queries = [query for asked in aws.asked("GetMetricData") for query in asked["MetricDataQueries"]]
    assert 300 not in {query["MetricStat"]["Period"] for query in queries}
    assert len(queries) <= billed
