import pytest

from infrawise_py.providers.aws.rules.overwritten_setting import check
from tests.build import DENIED, attachment, expect, in_code

CASES = {
    "two that differ": (
        in_code(attachment("A", "1"), attachment("B", "2"), attachment("C", "1")),
        "high",
        "A, B and C",
    ),
    "the same": (in_code(attachment("A", "1"), attachment("B", "1")), "quiet"),
    "alone, and unknown": (in_code(attachment("A", DENIED)), "quiet"),
    "one unknown": (in_code(attachment("A", "1"), attachment("B", DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_overwritten_setting(name):
    expect(check, *CASES[name])
