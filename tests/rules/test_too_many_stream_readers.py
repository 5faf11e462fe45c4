import pytest

from infrawise_py.providers.aws.rules.too_many_stream_readers import check
from tests.build import DENIED, account, expect, mapping


def readers(kind, third):
    return account(mapping(to="a", kind=kind), mapping(to="b", kind=kind), mapping(to="c", kind=kind, state=third))


CASES = {
    "three": (readers("dynamodb", "Enabled"), "low", "3 mappings"),
    "one is disabled": (readers("dynamodb", "Disabled"), "quiet"),
    "Kinesis": (readers("kinesis", "Enabled"), "quiet"),
    "one is unread": (readers("dynamodb", DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_too_many_stream_readers(name):
    expect(check, *CASES[name])
