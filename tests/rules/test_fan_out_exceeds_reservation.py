import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.fan_out_exceeds_reservation import check
from tests.build import DENIED, expect, function, task, workflow

FIVE, WIDE = function(reserved=5), task(concurrency=40)
CASES = {
    "past it": (
        workflow(FIVE, WIDE),
        "medium",
        "up to 40 times at once",
        "at most 5 run at once",
        "[Map 40, reserved 5]",
    ),
    "one past it": (workflow(FIVE, task(concurrency=6)), "medium"),
    "at it": (workflow(FIVE, task(concurrency=5)), "passed"),
    "it retries a throttle": (workflow(FIVE, task(concurrency=40, throttle_retries=1)), "passed"),
    "it retries something else": (workflow(FIVE, task(concurrency=40, timeout_retries=3)), "medium"),
    "it does not wait": (workflow(FIVE, task(concurrency=40, asynchronous=True)), "quiet"),
    "no Map": (workflow(FIVE), "quiet"),
    "no reservation": (workflow(WIDE), "passed"),
    "managed instances": (workflow(function(reserved=5, managed_instances=True), WIDE), "passed"),
    "another rule's": (workflow(function(reserved=0), WIDE), Dormant.MASKED),
    "the reservation is denied": (workflow(function(reserved=DENIED), WIDE), "unknown"),
    "denied, but it retries": (workflow(function(reserved=DENIED), task(concurrency=9, throttle_retries=1)), "passed"),
    "the retries are unread": (workflow(FIVE, task(concurrency=40, throttle_retries=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_fan_out_exceeds_reservation(name):
    expect(check, *CASES[name])
