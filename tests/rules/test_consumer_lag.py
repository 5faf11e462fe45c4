import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.consumer_lag import check
from tests.build import DAY, expect, function, kinesis, measured, stream
from tests.weeks import FILTER, HOUR, WHOLE_DAY, every, on_a_stream, rising, steps


def lagging(*changes):
    return on_a_stream({"worker IteratorAge": steps(1000, *changes)})


def stuck(since):
    return since, lambda ago: min(rising(since, 300_000)(ago), 1000 * DAY)


def falling(since, hours):
    """Gives a lag that loses ten minutes at each step."""
    return since, lambda ago: max(hours * 3_600_000 - 120_000 * (since - ago), 1000)


def stopped(ago, usual=100):
    return {"worker Invocations": steps(usual, (ago, None)), "worker IteratorAge": steps(1000, (ago, None))}


def in_office_hours(value):
    is_open = every(WHOLE_DAY, 15 * HOUR, 9 * HOUR)
    return lambda ago: value if is_open(ago) else None


CASES = {
    "past half": (measured(function(iterator_age=DAY / 2 + 1), kinesis(), stream()), "high"),
    "half": (measured(function(iterator_age=DAY / 2), kinesis(), stream()), "quiet"),
    "the longest retention counts": (
        measured(function(iterator_age=DAY), kinesis(), stream(), kinesis("views"), stream("views", retention=2 * DAY)),
        "quiet",
    ),
    "no data points": (measured(kinesis(), stream()), "unknown"),
    "growing": (lagging(stuck(15 * HOUR)), "high", "past half of that since Dec 31 21:01"),
    "at the retention": (lagging(stuck(26 * HOUR)), "high", "expiring unread by Dec 31 21:51 UTC, and those are lost"),
    "falling fast": (lagging(stuck(16 * HOUR), falling(HOUR, 15)), "medium", "It is catching up."),
    "caught up": (lagging(stuck(16 * HOUR), (HOUR, 1000)), "medium", "to Dec 31 23:01"),
    "falling after a loss": (lagging(stuck(27 * HOUR), falling(HOUR, 24)), "high", "are lost. It is catching up."),
    "a replay from the start": (lagging(falling(2 * HOUR, 24)), Dormant.MOOT),
    "a replay that is done": (lagging(falling(20 * HOUR, 24)), "passed"),
    "a spike": (lagging((300, 8e7), (295, 1000)), "passed"),
    "it has stopped": (
        on_a_stream(stopped(3 * HOUR)),
        "high",
        "clicks has taken 36000 records since Dec 31 21:01 UTC, and its enabled mapping has not run worker",
    ),
    "for less than an hour": (on_a_stream(stopped(55)), "passed"),
    "as has its producer": (
        on_a_stream(stopped(180) | {"clicks IncomingRecords": steps(1000, (180, None))}),
        "passed",
    ),
    "both rest at night": (
        on_a_stream({"worker Invocations": in_office_hours(100), "clicks IncomingRecords": in_office_hours(1000)}),
        "passed",
    ),
    "behind a filter": (on_a_stream(stopped(180), **FILTER), "passed"),
    "behind throttles": (on_a_stream(stopped(180) | {"worker Throttles": steps(0, (180, 9))}), Dormant.MOOT),
    "with a problem that it reports": (on_a_stream(stopped(180), LastProcessingResult="PROBLEM: no"), Dormant.MOOT),
    "a replay whose first period is cut short": (
        lagging((305, 86_390_000), (300, lambda ago: 86_380_000 - 40_000 * (300 - ago))),
        Dormant.MOOT,
    ),
    "one hot shard": (
        on_a_stream({"worker IteratorAge": rising(5 * HOUR, 150_000), "worker ConcurrentExecutions": 2}),
        "medium",
        "has been falling behind clicks since Dec 31 19:01 UTC",
    ),
    "at its shards' limit": (
        on_a_stream({"worker IteratorAge": rising(5 * HOUR, 150_000), "worker ConcurrentExecutions": 4}),
        "passed",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_consumer_lag(name):
    expect(check, *CASES[name])
