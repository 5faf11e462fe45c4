import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.queue_not_consumed import check
from tests import canned
from tests.build import expect
from tests.weeks import (
    FLOWING,
    HOUR,
    WEEK,
    WHOLE_DAY,
    by_a_worker,
    every,
    jobs_and_its_dlq,
    on_a_queue,
    steps,
    stopped_since,
    week,
    worked,
)


def unpolled(series, depth=500, **replies):
    return week(FLOWING | series, **jobs_and_its_dlq(depth) | replies).inventory


def drained(is_working):
    """Has messages waiting at all times, and a worker that runs at some."""
    received = {"jobs NumberOfMessagesReceived": lambda ago: 100 if is_working(ago) else 0}
    return unpolled(received | {"jobs ApproximateNumberOfMessagesVisible": 500})


def nightly(last):
    return drained(lambda ago: ago >= last and (ago - last) % WHOLE_DAY < 45)


def on_weekdays(last):
    return drained(lambda ago: ago >= last and (ago - last) % WEEK < 4 * WHOLE_DAY + 600)


def after_outages(*outages, days=7):
    """Has a worker that stopped three hours ago, and was down before from and to each of these hours ago."""

    def is_down(ago):
        return ago <= 3 * HOUR or any(HOUR * end < ago <= HOUR * start for start, end in outages)

    return by_a_worker(steps(100), lambda ago: 0 if is_down(ago) else 10**6, days=days)


def with_a_long_job(ago, **queue):
    return week(FLOWING | stopped_since(ago), **jobs_and_its_dlq(5, **queue)).inventory


def in_flight(messages):
    return {"ApproximateNumberOfMessagesNotVisible": messages}


RARE = {
    "jobs NumberOfMessagesReceived": lambda ago: int(ago > 300 and ago % WHOLE_DAY == 300),
    "jobs ApproximateNumberOfMessagesVisible": steps(0, (300, 1)),
}


def born(ago, series):
    """Leaves out every point from before a queue was made."""
    return {name: steps(None, (ago, points)) for name, points in series.items()}


CASES = {
    "a worker that stopped": (
        unpolled(stopped_since(20 * HOUR)),
        "high",
        "holds 500 messages, and nothing has received one since Dec 31 04:01 UTC. It was being read until then.",
        "start its worker again",
    ),
    "for an hour": (unpolled(stopped_since(HOUR)), "high"),
    "for less": (unpolled(stopped_since(55)), "passed"),
    "three days ago": (unpolled(stopped_since(3 * WHOLE_DAY)), "high", "since Dec 29 00:01"),
    "and the queue went to sleep": (
        unpolled(stopped_since(600) | {"jobs ApproximateNumberOfMessagesVisible": steps(0, (600, 9), (240, None))}),
        "high",
        "since Dec 31 14:01",
    ),
    "with one message a day": (unpolled(RARE, depth=1), "high", "holds 1 message"),
    "never read": (drained(lambda _: False), "medium", "since before Dec 24", "Give it a consumer"),
    "drained each night": (nightly(22 * HOUR), Dormant.MOOT),
    "one night missed": (nightly(40 * HOUR), Dormant.MOOT),
    "three nights missed": (nightly(80 * HOUR), "high"),
    "drained each hour": (drained(lambda ago: ago > 100 and ago % HOUR == 45), Dormant.MOOT),
    "drained each week": (drained(lambda ago: 0 <= ago - 6 * WHOLE_DAY < 45), Dormant.MOOT),
    "early on Monday": (on_weekdays(60 * HOUR), Dormant.MOOT),
    "still not back on Friday": (on_weekdays(6 * WHOLE_DAY), "high"),
    "empty": (unpolled(stopped_since(600), depth=0), "passed"),
    "only just woken": (
        unpolled({"jobs NumberOfMessagesReceived": None, "jobs ApproximateNumberOfMessagesVisible": None}),
        "unknown",
    ),
    "behind a mapping": (on_a_queue(stopped_since(90), depth=500), "high", "the role of worker may receive"),
    "behind a disabled one": (on_a_queue(stopped_since(90), depth=500, mapping={"State": "Disabled"}), Dormant.MASKED),
    "a dead-letter queue": (on_a_queue({"dead ApproximateNumberOfMessagesVisible": 9}, dead=9), "passed"),
    "perhaps a dead-letter queue": (
        unpolled(stopped_since(2 * WEEK), ListFunctions=canned.DENIED),
        "unknown",
    ),
    "a long job in flight": (with_a_long_job(3 * HOUR, **in_flight(1)), Dormant.MOOT),
    "longer than SQS can hide it": (with_a_long_job(13 * HOUR, **in_flight(1)), "high"),
    "nothing in flight": (with_a_long_job(3 * HOUR, visibility=6 * 3600, **in_flight(0)), "high"),
    "perhaps in flight": (with_a_long_job(3 * HOUR, visibility=6 * 3600), Dormant.MOOT),
    "after one earlier outage": (after_outages((80, 70)), "high", "since Dec 31 21:01"),
    "after two": (after_outages((80, 70), (40, 30)), "high"),
    "after three, which is a habit": (after_outages((120, 110), (80, 70), (40, 30)), Dormant.MOOT),
    "after three in a month": (after_outages((600, 500), (400, 300), (40, 30), days=30), "high"),
    "at the same time as last week": (after_outages((171, 166)), Dormant.MOOT),
    "drained for hours each Monday": (drained(every(WEEK, 5 * WHOLE_DAY, 6 * HOUR)), Dormant.MOOT),
    "a reservation of 0": (on_a_queue(stopped_since(90), depth=500, reserved=0), Dormant.MASKED),
    "two nights old, and drained on both": (
        week(
            born(40 * HOUR, worked(steps(0, (40 * HOUR, 20)), lambda ago: 9000 * every(WHOLE_DAY, 180, 30)(ago))[0]),
            **jobs_and_its_dlq(600),
        ).inventory,
        Dormant.MOOT,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_queue_not_consumed(name):
    expect(check, *CASES[name])
