import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.queue_backlog import check
from tests.build import DAY, DENIED, dlq, expect, measured, queue
from tests.weeks import (
    AGE,
    HOUR,
    WEEK,
    WHOLE_DAY,
    by_a_worker,
    every,
    failing_since,
    on_a_queue,
    rising,
    steps,
    stopped_since,
    swamped_since,
)

STEADY = steps(100)


def drained(period, last, retention, lasting=HOUR):
    """Has a worker that empties the queue once in each period, the last time so many minutes ago."""
    is_working = every(period, last, lasting)
    return by_a_worker(STEADY, lambda ago: 10**6 * is_working(ago), retention)


def ramping(since, times=3, period=WHOLE_DAY):
    """Has arrivals that outrun the worker for three hours in each period."""
    is_peak = every(period, since, 3 * HOUR)
    return lambda ago: 100 * times if is_peak(ago) else 20


CASES = {
    "past half": (measured(queue(oldest_message_age=2 * DAY + 1), dlq(oldest_message_age=13 * DAY)), "high"),
    "half": (measured(queue(oldest_message_age=2 * DAY), dlq(oldest_message_age=0)), "quiet"),
    "denied": (measured(queue(oldest_message_age=DENIED)), "unknown"),
    "a spike": (on_a_queue({AGE: steps(1, (300, 340_000), (295, 1))}), "passed"),
    "a spike of two points": (on_a_queue({AGE: steps(1, (300, 340_000), (290, 1))}), "passed"),
    "a spike just now": (on_a_queue({AGE: steps(1, (5, 340_000))}), Dormant.MOOT),
    "a spike before the queue sleeps": (on_a_queue({AGE: steps(1, (300, 340_000), (295, None))}), "passed"),
    "a jump that stays": (on_a_queue({AGE: steps(1, (15, 200_000))}), "high", "half of that since Dec 31 23:46"),
    "a new delay queue": (
        on_a_queue({AGE: steps(None, (300, 905))}, DelaySeconds=900, MessageRetentionPeriod=1500),
        "passed",
    ),
    "a delay queue that is behind": (
        on_a_queue({AGE: steps(905, (60, 1400))}, DelaySeconds=900, MessageRetentionPeriod=1500),
        "high",
    ),
    "each message is delayed by its sender": (on_a_queue({AGE: 905}, MessageRetentionPeriod=1500), Dormant.MOOT),
    "drained each night": (drained(WHOLE_DAY, 22 * HOUR, 36 * 3600), Dormant.MOOT),
    "just drained, as each night": (drained(WHOLE_DAY, 90, 36 * 3600, lasting=90), "passed"),
    "drained each night, only just in time": (drained(WHOLE_DAY, 22 * HOUR, DAY), "high"),
    "drained each Monday": (drained(WEEK, 6 * WHOLE_DAY, 10 * DAY), Dormant.MOOT),
    "drained this Monday too": (drained(WEEK, 20 * HOUR, 10 * DAY), Dormant.MOOT),
    "a stopped worker": (by_a_worker(STEADY, steps(200, (3 * WHOLE_DAY, 0))), "high", "since Dec 31 00:06"),
    "that is back": (by_a_worker(STEADY, steps(200, (3 * WHOLE_DAY, 0), (300, 10**6))), "medium", "to Dec 31 19:01"),
    "and catching up": (by_a_worker(STEADY, steps(200, (3 * WHOLE_DAY, 0), (60, 300))), "medium", "catching up"),
    "expiring": (
        by_a_worker(STEADY, steps(200, (600, 0)), retention=4 * 3600),
        "high",
        "Messages were expiring by Dec 31 17:56 UTC, and those are lost.",
    ),
    "expired this morning": (by_a_worker(STEADY, steps(200, (900, 0), (500, 10**6)), 4 * 3600), "high", "are lost"),
    "a slow worker": (
        by_a_worker(STEADY, steps(200, (4 * HOUR, 50))),
        "medium",
        "has been growing since Dec 31 20:11 UTC. The oldest of 2400 messages is 1.9 hours old",
        "messages start to expire in 7.8 days",
    ),
    "slow for two days": (by_a_worker(STEADY, steps(200, (2 * WHOLE_DAY, 80))), "medium", "since Dec 30 00:01"),
    "slow for half an hour": (by_a_worker(STEADY, steps(200, (30, 10))), Dormant.MOOT),
    "a burst that is being worked off": (by_a_worker(steps(100, (180, 50_000), (175, 100)), steps(200)), Dormant.MOOT),
    "a nightly ramp": (by_a_worker(ramping(150), STEADY), Dormant.MOOT),
    "the first such ramp": (by_a_worker(ramping(150, period=10 * WEEK), STEADY), "medium"),
    "a ramp far above the nightly one": (
        by_a_worker(lambda ago: 900 if ago <= 12 * HOUR else ramping(12 * HOUR, 2)(ago), STEADY),
        "medium",
    ),
    "a stuck message group": (
        on_a_queue({AGE: rising(120, 300), "jobs ApproximateNumberOfMessagesVisible": rising(120, 5)}, depth=120),
        "medium",
        "expire in 3.9 days",
    ),
    "below its cap": (on_a_queue(swamped_since(90, concurrency=4), depth=10_800), "medium", "since Dec 31 22:31"),
    "at its cap": (on_a_queue(swamped_since(90), depth=10_800), Dormant.MASKED),
    "behind failing runs": (on_a_queue(swamped_since(90, 4) | failing_since(90), depth=10_800), Dormant.MASKED),
    "not read at all": (on_a_queue(swamped_since(90, 4) | stopped_since(90), depth=500), Dormant.MOOT),
    "a nightly job that takes only half": (
        by_a_worker(
            STEADY, lambda ago: every(WHOLE_DAY, 600, 60)(ago) * (1200 if ago < 6 * WHOLE_DAY else 9000), 14 * DAY
        ),
        "medium",
        "has been growing since Dec 25",
    ),
    "three test messages": (by_a_worker(lambda ago: 3 * (ago == 3 * WHOLE_DAY), steps(0)), Dormant.MASKED),
    "many that were never read": (by_a_worker(lambda ago: 300 * (ago == 3 * WHOLE_DAY), steps(0)), "high"),
}


@pytest.mark.parametrize("name", CASES)
def test_queue_backlog(name):
    expect(check, *CASES[name])
