import pytest

from infrawise_py.providers.aws.rules.wrong_item_identifier import check
from tests.build import DENIED, expect, handled

CASES = {
    "stream": (handled(kind="kinesis", misreports="names the eventID"), "medium", "eventID", "sequence number"),
    "off": (handled(misreports="names the eventID", switch=False), "quiet"),
    "right": (handled(), "quiet"),
    "unread": (handled(misreports=DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_wrong_item_identifier(name):
    expect(check, *CASES[name])
