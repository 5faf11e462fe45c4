import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.cap_exceeds_reservation import check
from tests.build import (
    account,
    consumer,
    expect,
    function,
    mapping,
)

CASES = {
    "six are summed": (consumer(function(reserved=5), *(mapping(name) for name in "abcde")), "medium", "+ 10)"),
    "seven are not": (consumer(function(reserved=5), *(mapping(name) for name in "abcdef")), "medium", "allow 70,"),
    "one over": (consumer(function(reserved=12), mapping(cap=13)), "medium", "to 13"),
    "across aliases": (
        consumer(function(reserved=25), mapping(cap=20), mapping("b", cap=17, qualifier="live")),
        "medium",
        37,
    ),
    "pollers": (consumer(function(reserved=25), mapping(cap=None, maximum_pollers=3)), "medium", 30),
    "no room to reserve": (consumer(function(reserved=12), mapping(cap=13), pool=100), "medium", "Lower the caps"),
    "cut off before any was seen": (account(function(reserved=1), gaps=["mappings"]), "unknown"),
    "exact fit": (consumer(function(reserved=10)), "quiet"),
    "disabled": (consumer(function(reserved=5), mapping(state="Disabled")), "quiet"),
    "zero": (consumer(function(reserved=0)), "quiet"),
    "more mappings may exist": (consumer(function(reserved=10), gaps=["mappings"]), "unknown"),
    "what it takes": (
        consumer(function(reserved=7)),
        "medium",
        "allow 10, so a backlog is throttled and uses up receives.",
        "Takes 3 more",
    ),
    "the caps cannot go so low": (consumer(function(reserved=1), pool=100), "medium", "Remove the reservation"),
    "no caps at all": (consumer(function(reserved=5), mapping(cap=None)), Dormant.MOOT),
    "one fits, one has none": (consumer(function(reserved=10), mapping("b", cap=None)), "passed"),
    "zero keeps it dormant": (consumer(function(reserved=0)), Dormant.SWITCHED_OFF),
    "a disabled mapping adds nothing": (consumer(function(reserved=10), mapping("b", state="Disabled")), "passed"),
    "reserving 0": (consumer(function(reserved=0)), Dormant.SWITCHED_OFF),
    "no cap at all": (consumer(function(reserved=5), mapping(cap=None)), Dormant.MOOT),
    "six caps": (consumer(function(reserved=20), *map(mapping, "abcde")), "medium", "10 + 10"),
    "seven caps": (consumer(function(reserved=20), *map(mapping, "abcdef")), "medium", "allow 70, so"),
}


@pytest.mark.parametrize("name", CASES)
def test_cap_exceeds_reservation(name):
    expect(check, *CASES[name])
