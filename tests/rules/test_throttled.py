import pytest

from infrawise_py.providers.aws.rules.throttled import check
from tests.build import DENIED, expect, function, measured

CASES = {
    "by its reservation": (measured(function(reserved=2, throttles=9)), "medium", "reservation of 2"),
    "by the pool": (measured(function(throttles=1)), "medium", "pool of 1000"),
    "none": (measured(function(throttles=0)), "quiet"),
    "denied": (measured(function(throttles=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_throttled(name):
    expect(check, *CASES[name])
