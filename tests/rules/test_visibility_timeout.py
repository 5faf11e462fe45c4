import pytest

from infrawise_py.providers.aws.rules.visibility_timeout import check
from tests.build import (
    account,
    consumer,
    expect,
    function,
    mapping,
    queue,
    version,
)

CASES = {
    "below the timeout": (consumer(queue(visibility=9)), "high", "to 60 s"),
    "zero": (consumer(queue(visibility=0)), "high"),
    "equal to the timeout": (consumer(queue(visibility=10)), "medium"),
    "the window counts": (consumer(queue(visibility=14), mapping(batching_window=5)), "high", "to 90 s"),
    "the timeout and the window": (consumer(queue(visibility=15), mapping(batching_window=5)), "medium"),
    "six timeouts without the window": (consumer(queue(visibility=64), mapping(batching_window=5)), "medium"),
    "six timeouts and six windows": (consumer(queue(visibility=90), mapping(batching_window=5)), "quiet"),
    "six timeouts and one window": (consumer(queue(visibility=65), mapping(batching_window=5)), "low"),
    "an alias's own timeout": (
        consumer(mapping(qualifier="live"), mapping(state="Disabled"), version("live", 90)),
        "high",
        540,
    ),
    "a durable execution that outlasts the timeout": (consumer(function(execution_timeout=100)), "high", "to 600 s"),
    "a durable execution that ends sooner": (
        consumer(queue(visibility=20), function(execution_timeout=2)),
        "medium",
        "to 60 s",
    ),
    "six timeouts": (consumer(), "quiet"),
    "queue in another account": (account(function(), mapping()), "unknown"),
    "more than enough": (consumer(queue(visibility=61)), "passed"),
    "a slower consumer beside it": (
        consumer(queue(visibility=59), function("slow", timeout=20), mapping(to="slow")),
        "medium medium",
        "its slowest consumer needs",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_visibility_timeout(name):
    expect(check, *CASES[name])
