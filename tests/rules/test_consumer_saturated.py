import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.consumer_saturated import check
from tests.build import expect
from tests.weeks import (
    AGE,
    CLICKS,
    WHOLE_DAY,
    failing_since,
    on_a_queue,
    on_a_stream,
    rising,
    steps,
    stuck_since,
    swamped_since,
)

SWAMPED = swamped_since(60)
DRAINING = SWAMPED | {
    "jobs NumberOfMessagesSent": steps(100, (60, 9000), (55, 100)),
    "jobs ApproximateNumberOfMessagesVisible": steps(0, (60, lambda ago: 6000 + 40 * ago)),
}
BEHIND = {"worker IteratorAge": rising(60, 150_000), "worker ConcurrentExecutions": 4}


def each_night(series):
    return {key: lambda ago, at=at: at((ago - 1) % WHOLE_DAY + 1) for key, at in series.items()}


CASES = {
    "at its cap": (
        on_a_queue(SWAMPED, depth=7200),
        "medium",
        "since Dec 31 23:01 UTC, at its cap of 10. The oldest of 7200 messages is 40 minutes old.",
        "at the earlier rate of arrivals they would in 3 hours",
        "Raise its cap to 30 to keep up",
    ),
    "just under its cap": (on_a_queue(swamped_since(60, concurrency=9)), "medium"),
    "well under its cap": (on_a_queue(swamped_since(60, concurrency=8)), Dormant.MOOT),
    "at its reservation": (on_a_queue(SWAMPED, cap=50, reserved=10), "medium", "its reservation of 10"),
    "at both": (on_a_queue(SWAMPED, reserved=10), "medium", "its cap and reservation of 10"),
    "at Lambda's own limit": (on_a_queue(swamped_since(60, 1250), cap=None), "medium", "for one mapping of 1250"),
    "for half an hour": (on_a_queue(swamped_since(30)), "medium"),
    "for less": (on_a_queue(swamped_since(25)), Dormant.MOOT),
    "slower than the usual arrivals": (
        on_a_queue(SWAMPED | {"jobs NumberOfMessagesSent": 900}),
        "medium",
        "they never drain.",
    ),
    "with no headway": (
        on_a_queue(SWAMPED | {"jobs NumberOfMessagesDeleted": steps(100, (60, 0))}),
        "medium",
        "It makes no headway",
    ),
    "working off a burst": (on_a_queue(DRAINING), Dormant.MOOT),
    "old, and not getting older": (on_a_queue(SWAMPED | {"jobs ApproximateAgeOfOldestMessage": 900}), Dormant.MOOT),
    "failing": (on_a_queue(SWAMPED | failing_since(60)), Dormant.MASKED),
    "on a stream": (on_a_stream(BEHIND), "medium", "its shards' limit of 4. It is 30 minutes behind", "to 8 to keep"),
    "behind a bad record": (on_a_stream(stuck_since(60)), Dormant.MASKED),
    "on one of two streams": (on_a_stream(BEHIND, f"{CLICKS}2"), "quiet"),
    "idle": (on_a_queue({"worker Invocations": None}), Dormant.MOOT),
    "as it is each night": (on_a_queue(each_night(SWAMPED)), Dormant.MOOT),
    "caught up": (on_a_queue({AGE: steps(1, (120, rising(120, 200)), (20, 1))}), "passed"),
    "a spike": (on_a_queue({AGE: steps(1, (5, 90_000)), "worker ConcurrentExecutions": 10}), "passed"),
    "a delay queue": (on_a_queue({AGE: steps(None, (30, 900))}, DelaySeconds=900), "passed"),
}


@pytest.mark.parametrize("name", CASES)
def test_consumer_saturated(name):
    expect(check, *CASES[name])
