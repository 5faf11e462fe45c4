import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.filter_drops_all import check
from tests.build import expect
from tests.weeks import (
    FILTER,
    FLOWING,
    WHOLE_DAY,
    behind,
    on_a_queue,
    on_a_stream,
    queue_account,
    rule_account,
    steps,
)


def silent(ago, usual=50):
    return {"worker Invocations": steps(usual, (ago, None))}


def filtered(series):
    return on_a_queue(series, mapping=FILTER)


def beside_a_rule(series):
    return behind(rule_account() | queue_account(mapping=FILTER), FLOWING | series)


def on_weekdays(value):
    """The weekend ended two days ago, in the middle of an hour."""
    return lambda ago: value if not 2 * WHOLE_DAY + 30 < ago <= 4 * WHOLE_DAY + 30 else None


OWN_METRICS = {"m0 PolledEventCount": 100, "m0 InvokedEventCount": steps(50, (90, 0))}
CASES = {
    "on a queue": (
        filtered(silent(90)),
        "high",
        "1800 messages were deleted from jobs since Dec 31 22:31 UTC",
        "disable the mapping m0",
    ),
    "for an hour": (filtered(silent(60)), "high"),
    "for less": (filtered(silent(55)), "passed"),
    "on a stream": (on_a_stream(silent(90), **FILTER), "high", "18000 records went through clicks"),
    "the usual share passes": (filtered({"worker Invocations": 3}), "passed"),
    "it never ran": (filtered({"worker Invocations": None}), Dormant.MOOT),
    "it runs once a night": (
        filtered({"worker Invocations": lambda ago: 9000 * (ago % WHOLE_DAY == 900)}),
        Dormant.MOOT,
    ),
    "too few messages came to tell": (
        filtered(silent(90, 1) | {"jobs NumberOfMessagesDeleted": steps(100, (90, 50))}),
        Dormant.MOOT,
    ),
    "its source rests at night, as it does": (
        filtered(
            {
                "worker Invocations": lambda ago: 50 * (ago > 90 and ago % WHOLE_DAY < 700),
                "jobs NumberOfMessagesDeleted": lambda ago: 100 * (ago % WHOLE_DAY <= 720 - 25),
            }
        ),
        "high",
    ),
    "the producer stopped": (
        filtered(silent(90) | {"jobs NumberOfMessagesDeleted": steps(100, (90, 0))}),
        Dormant.MOOT,
    ),
    "it is throttled": (filtered(silent(90) | {"worker Throttles": steps(0, (90, 50))}), Dormant.MASKED),
    "its mapping cannot read": (on_a_stream(silent(90), LastProcessingResult="PROBLEM: no", **FILTER), Dormant.MASKED),
    "there is no filter": (on_a_queue(silent(90)), "quiet"),
    "another trigger runs it": (beside_a_rule({}), "quiet"),
    "by the mapping's own metrics": (beside_a_rule(OWN_METRICS), "high", "1800 messages"),
    "after a weekend with no traffic": (
        filtered(
            {
                "worker Invocations": lambda ago: on_weekdays(50)(ago + 60) if ago > 180 else None,
                "jobs NumberOfMessagesDeleted": on_weekdays(100),
            }
        ),
        "high",
        "since Dec 31 21:01",
    ),
    "in the first minutes after a weekend": (
        filtered(silent(3000) | {"jobs NumberOfMessagesDeleted": steps(100, (3000, 0), (20, 100))}),
        Dormant.MOOT,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_filter_drops_all(name):
    expect(check, *CASES[name])
