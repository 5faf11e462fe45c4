import pytest

from infrawise_py.providers.aws.rules.idle_provisioned_concurrency import check
from tests.build import DENIED, expect, measured, warm

CASES = {
    "idle": (measured(warm(100, 0.08)), "medium", "100 environments", "to 10,"),
    "unused": (measured(warm(100, 0)), "medium", "Remove"),
    "a fifth": (measured(warm(100, 0.2)), "quiet"),
    "no data points": (measured(warm(100, DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_idle_provisioned_concurrency(name):
    expect(check, *CASES[name])
