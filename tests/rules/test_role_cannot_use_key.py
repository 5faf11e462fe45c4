import pytest

from infrawise_py.providers.aws.rules.role_cannot_use_key import check
from tests.build import DENIED, dlq, expect, function, in_code, mapping, q, queue

CASES = {
    "a polled queue": (in_code(function(locked_out_of=(q(),)), queue(), mapping()), "high", "no message"),
    "its DLQ": (in_code(function(locked_out_of=(q("dead"),)), dlq()), "high", "kms:GenerateDataKey"),
    "allowed": (in_code(function(locked_out_of=())), "quiet"),
    "unknown": (in_code(function(locked_out_of=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_role_cannot_use_key(name):
    expect(check, *CASES[name])
