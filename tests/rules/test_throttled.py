import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.throttled import check
from tests.build import DENIED, expect, function, measured
from tests.weeks import behind, on_a_queue, rule_account, steps

OFTEN = {"worker Throttles": 5}


def just_now(throttles):
    return {"worker Throttles": steps(0, (5, throttles))}


CASES = {
    "by its reservation": (measured(function(reserved=2, throttles=9)), "medium", "reservation of 2"),
    "by the pool": (measured(function(throttles=1)), "medium", "pool of 1000"),
    "none": (measured(function(throttles=0)), "quiet"),
    "denied": (measured(function(throttles=DENIED)), "unknown"),
    "once in a day": (on_a_queue(just_now(1)), Dormant.MOOT),
    "nine times": (on_a_queue(just_now(9)), Dormant.MOOT),
    "ten times": (on_a_queue(just_now(10)), "medium", "10 times since Dec 31 23:56"),
    "three times in a few runs": (on_a_queue(just_now(3) | {"worker Invocations": steps(None, (5, 9))}), "medium"),
    "a singleton": (behind(rule_account(reserved=1), OFTEN), Dormant.MOOT),
    "a singleton that drops events": (
        behind(rule_account(reserved=1), OFTEN | {"worker AsyncEventsDropped": steps(None, (30, 2))}),
        "medium",
    ),
    "two at a time": (behind(rule_account(reserved=2), OFTEN), "medium"),
    "a reservation of 0": (on_a_queue(OFTEN, reserved=0), Dormant.MASKED),
    "idle": (on_a_queue({"worker Invocations": None}), Dormant.MOOT),
}


@pytest.mark.parametrize("name", CASES)
def test_throttled(name):
    expect(check, *CASES[name])
