import pytest

from infrawise_py.providers.aws.rules.memory_extreme import check
from tests.build import DENIED, expect, function, measured

CASES = {
    "small and slow": (measured(function(memory_size=128, duration_average=5)), "low"),
    "large and quick": (measured(function(memory_size=10_240, duration_average=0.1)), "low"),
    "small and quick": (measured(function(memory_size=128, duration_average=0.1)), "quiet"),
    "denied": (measured(function(memory_size=128, duration_average=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_memory_extreme(name):
    expect(check, *CASES[name])
