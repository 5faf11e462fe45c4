import pytest
from msgspec.structs import replace

from infrawise_py.providers.aws.rules.too_many_stream_readers import check
from tests.build import DENIED, account, expect, kinesis, mapping


def readers(kind, third):
    return account(mapping(to="a", kind=kind), mapping(to="b", kind=kind), mapping(to="c", kind=kind, state=third))


FIVE = [kinesis(to=name) for name in "abcde"]
CASES = {
    "six on Kinesis": (account(*FIVE, kinesis()), "medium", "6 mappings read clicks", "past the fifth"),
    "five on Kinesis": (account(*FIVE), "quiet"),
    "the sixth has a consumer": (account(*FIVE, kinesis("clicks/consumer/own:1")), "quiet"),
    "it has one in code": (account(*FIVE, replace(kinesis(), fan_out=True)), "quiet"),
    "three": (readers("dynamodb", "Enabled"), "low", "3 mappings"),
    "one is disabled": (readers("dynamodb", "Disabled"), "quiet"),
    "Kinesis": (readers("kinesis", "Enabled"), "quiet"),
    "one is unread": (readers("dynamodb", DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_too_many_stream_readers(name):
    expect(check, *CASES[name])
