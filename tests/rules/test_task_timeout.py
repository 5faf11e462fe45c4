import pytest

from infrawise_py.providers.aws.reasoning.definitions import AT_RUN_TIME
from infrawise_py.providers.aws.rules.task_timeout import check
from tests.build import DENIED, expect, function, machine, q, task, version, workflow

SLOW = function(timeout=300)
CASES = {
    "it retries": (
        workflow(SLOW, task(timeout=30, timeout_retries=2)),
        "medium",
        'The task "Charge" of the state machine checkout gives up after 30 s, but worker may run for 300 s',
        "up to 2 times",
        "TimeoutSeconds to 310",
        "[task 30 s, function 300 s]",
    ),
    "it does not retry": (workflow(SLOW, task(timeout=30, failure_retries=3)), "verify", "the work goes on"),
    "its execution ends first": (
        workflow(SLOW, task(timeout=90, machine_timeout=60, timeout_retries=2)),
        "verify",
        "ends with its execution, after at most 60 s",
        "give the execution longer",
    ),
    "it ends before its execution": (workflow(SLOW, task(timeout=30, machine_timeout=60, timeout_retries=2)), "medium"),
    "its execution has time": (workflow(SLOW, task(machine_timeout=300)), "passed"),
    "two seconds short": (workflow(task(timeout=8)), "verify"),
    "one second short": (workflow(task(timeout=9, timeout_retries=2)), "passed"),
    "no timeout": (workflow(SLOW), "passed"),
    "it does not wait": (workflow(SLOW, task(timeout=30, asynchronous=True)), "quiet"),
    "a timeout from the input": (workflow(SLOW, task(timeout=AT_RUN_TIME)), "quiet"),
    "a queue": (workflow(SLOW, task(target=q(), timeout=1)), "quiet"),
    "a quick alias": (workflow(SLOW, version("live", 20), task(timeout=30, qualifier="live")), "passed"),
    "a slow alias": (workflow(version("live", 90), task(timeout=30, qualifier="live")), "verify", "90 s"),
    "a durable function": (workflow(function(execution_timeout=600), task(timeout=30)), "verify", "600 s"),
    "the function is unread": (workflow(function(timeout=DENIED), task(timeout=1)), "unknown"),
    "the retries are unread": (workflow(SLOW, task(timeout=30, timeout_retries=DENIED)), "unknown"),
    "a definition is unread": (workflow(machine("other", task_count=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_task_timeout(name):
    expect(check, *CASES[name])
