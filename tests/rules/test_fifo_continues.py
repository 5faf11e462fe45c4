import pytest

from infrawise_py.providers.aws.rules.fifo_continues import check
from tests.build import (
    DENIED,
    expect,
    handled,
    queue,
)

CASES = {
    "goes on": (handled(queue(fifo=True), goes_on=True), "medium", "out of order"),
    "stops": (handled(queue(fifo=DENIED)), "quiet"),
    "standard": (handled(goes_on=DENIED), "quiet"),
    "batch of one": (handled(queue(fifo=True), goes_on=True, batch_size=1), "quiet"),
    "unread": (handled(queue(fifo=True), goes_on=DENIED), "unknown"),
    "batches of 2": (handled(queue(fifo=True), goes_on=True, batch_size=2), "medium"),
}


@pytest.mark.parametrize("name", CASES)
def test_fifo_continues(name):
    expect(check, *CASES[name])
