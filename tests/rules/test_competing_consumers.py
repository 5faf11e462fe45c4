import pytest

from infrawise_py.providers.aws.rules.competing_consumers import check
from tests.build import (
    DENIED,
    consumer,
    expect,
    kinesis,
    mapping,
    push,
    q,
)

CASES = {
    "same filter": (consumer(mapping(to="other")), "verify"),
    "different filters": (consumer(mapping(to="other", filter_digest="abc")), "high"),
    "a pipe": (consumer(push("pipe", source=q())), "verify"),
    "one is disabled": (consumer(mapping(to="other", state="Disabled")), "quiet"),
    "two on one stream": (consumer(kinesis(), kinesis(to="other")), "quiet"),
    "an encrypted filter": (consumer(mapping(to="other", filter_digest=DENIED)), "unknown"),
    "the second's filter is unread": (
        consumer(mapping(filter_digest="a"), mapping(to="b", filter_digest=DENIED), mapping(to="c")),
        "high",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_competing_consumers(name):
    expect(check, *CASES[name])
