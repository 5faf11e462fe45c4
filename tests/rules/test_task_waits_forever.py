import pytest

from infrawise_py.providers.aws.rules.task_waits_forever import check
from tests.build import DENIED, expect, q, task, workflow

CASES = {
    "a function": (workflow(task(waits_for_token=True)), "low", '"Charge"', "hangs for a year"),
    "a queue": (workflow(task(target=q(), waits_for_token=True)), "low"),
    "a limit": (workflow(task(waits_for_token=True, has_limit=True)), "passed"),
    "no token": (workflow(), "quiet"),
    "the limit is unread": (workflow(task(waits_for_token=True, has_limit=DENIED)), "unknown"),
    "it may wait": (workflow(task(waits_for_token=DENIED)), "unknown"),
    "it may wait, with a limit": (workflow(task(waits_for_token=DENIED, has_limit=True)), "passed"),
    "machines denied": (workflow(gaps=["state_machines"]), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_task_waits_forever(name):
    expect(check, *CASES[name])
