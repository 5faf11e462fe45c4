import pytest

from infrawise_py.providers.aws.rules.duration_near_timeout import check
from tests.build import DENIED, expect, function, measured, push

CASES = {
    "above 80%": (measured(function(duration_p99=8.1)), "medium", "to 13 s"),
    "at 80%": (measured(function(duration_p99=8.0)), "quiet"),
    "denied": (measured(function(duration_p99=DENIED)), "unknown"),
    "its numbers": (
        measured(function(duration_p99=8.26)),
        "medium",
        "was 8.3 s",
        "83% of",
        "[p99 8.3 s, timeout 10 s]",
    ),
    "up to the longest timeout": (measured(function(timeout=700, duration_p99=600.0)), "medium", "to 900 s"),
    "past it": (measured(function(timeout=700, duration_p99=600.1)), "medium", "work smaller"),
    "behind an API": (measured(function(duration_p99=9.0), push("api")), "medium", "work smaller"),
    "behind a topic": (measured(function(duration_p99=9.0), push("sns")), "medium", "to 14 s"),
}


@pytest.mark.parametrize("name", CASES)
def test_duration_near_timeout(name):
    expect(check, *CASES[name])
