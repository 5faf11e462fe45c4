import pytest

from infrawise_py.providers.aws.rules.duration_near_timeout import check
from tests.build import expect, function, measured

CASES = {
    "above 80%": (measured(function(duration_p99=8.1)), "medium", "to 13 s"),
    "at 80%": (measured(function(duration_p99=8.0)), "quiet"),
    "no data points": (measured(), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_duration_near_timeout(name):
    expect(check, *CASES[name])
