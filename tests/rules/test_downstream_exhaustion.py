import pytest

from infrawise_py.providers.aws.rules.downstream_exhaustion import check
from tests.build import DENIED, HOST, consumer, database, expect, function, mapping

CASES = {
    "open ramp": (consumer(function(references=(HOST,)), mapping(cap=None), database()), "high", 1250, 100, "to 80"),
    "names the others": (
        consumer(function(references=(HOST,)), function("api", references=(HOST,)), database(9)),
        "high",
        "shared with api",
    ),
    "estimated": (consumer(function(references=(HOST,)), database(9, estimated=True)), "verify"),
    "proxy": (consumer(function(references=(HOST,)), database(9, proxy=True)), "verify"),
    "exact fit": (consumer(function(references=(HOST,)), database(10)), "quiet"),
    "held by the reservation": (
        consumer(function(reserved=50, references=(HOST,)), mapping(cap=None), database()),
        "quiet",
    ),
    "limit denied": (consumer(function(references=(HOST,)), mapping(cap=None), database(DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_downstream_exhaustion(name):
    expect(check, *CASES[name])
