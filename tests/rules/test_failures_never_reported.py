import pytest

from infrawise_py.providers.aws.rules.failures_never_reported import check
from tests.build import DENIED, expect, handled

CASES = {
    "never": (handled(reports="never", batch_size=2), "low", 2),
    "batch of one": (handled(reports="never", batch_size=1), "quiet"),
    "off": (handled(reports="never", switch=False), "quiet"),
    "on purpose": (handled(reports="the whole batch"), "quiet"),
    "another rule says more": (handled(reports="never", swallows=True), "quiet"),
    "unread": (handled(reports=DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_failures_never_reported(name):
    expect(check, *CASES[name])
