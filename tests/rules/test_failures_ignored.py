import pytest

from infrawise_py.model.batch_handling import Reporting
from infrawise_py.providers.aws.rules.failures_ignored import check
from tests.build import (
    DENIED,
    expect,
    handled,
)

CASES = {
    "off": (handled(switch=False, batch_size=1), "high", "lost"),
    "on": (handled(), "quiet"),
    "never": (handled(switch=False, reports=Reporting.NEVER), "quiet"),
    "a mixed batch": (handled(switch=False, reports=Reporting.IN_MIXED_BATCH, batch_size=2), "high"),
    "raises for one": (handled(switch=False, reports=Reporting.IN_MIXED_BATCH, batch_size=1), "quiet"),
    "unread": (handled(switch=False, reports=DENIED), "unknown"),
    "the wrong identifier too": (handled(switch=False, misreports="names none"), "high", "Mend that too"),
}


@pytest.mark.parametrize("name", CASES)
def test_failures_ignored(name):
    expect(check, *CASES[name])
