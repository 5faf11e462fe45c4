import pytest

from infrawise_py.providers.aws.rules.pool_starvation import check
from tests.build import DENIED, consumer, expect, function, mapping

CASES = {
    "open ramp": (consumer(mapping(cap=None), function("checkout")), "verify", "3.3 minutes", "checkout"),
    "caps reach it exactly": (consumer(mapping(cap=900), pool=900), "verify", 900),
    "one below": (consumer(mapping(cap=899), pool=900), "quiet"),
    "reserved pollers do not count": (consumer(function(reserved=5), mapping(cap=None)), "quiet"),
    "pool denied": (consumer(mapping(cap=None), pool=DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_pool_starvation(name):
    expect(check, *CASES[name])
