import pytest

from infrawise_py.providers.aws.rules.single_zone_function import check
from tests.build import DENIED, account, expect, function

CASES = {
    "one": (account(function(zones=("eu-west-1a",))), "low"),
    "two": (account(function(zones=("eu-west-1a", "eu-west-1b"))), "quiet"),
    "no VPC": (account(function()), "quiet"),
    "denied": (account(function(zones=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_single_zone_function(name):
    expect(check, *CASES[name])
