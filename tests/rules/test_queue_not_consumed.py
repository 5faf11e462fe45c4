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
    jobs_and_its_dlq,
    on_a_queue,
    steps,
    stopped_since,
    week,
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


RARE = {
    "jobs NumberOfMessagesReceived": lambda ago: int(ago > 300 and ago % WHOLE_DAY == 300),
    "jobs ApproximateNumberOfMessagesVisible": steps(0, (300, 1)),
}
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
}


@pytest.mark.parametrize("name", CASES)
def test_queue_not_consumed(name):
    expect(check, *CASES[name])
