import pytest

from infrawise_py.providers.aws.rules.consumer_lag import check
from tests.build import DAY, expect, function, kinesis, measured, stream

CASES = {
    "past half": (measured(function(iterator_age=DAY / 2 + 1), kinesis(), stream()), "high"),
    "half": (measured(function(iterator_age=DAY / 2), kinesis(), stream()), "quiet"),
    "the longest retention counts": (
        measured(function(iterator_age=DAY), kinesis(), stream(), kinesis("views"), stream("views", retention=2 * DAY)),
        "quiet",
    ),
    "no data points": (measured(kinesis(), stream()), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_consumer_lag(name):
    expect(check, *CASES[name])
