import pytest

from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.rules.async_no_destination import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    function,
    push,
    q,
    version,
)

CASES = {
    "only a recurring schedule": (consumer(push("scheduler", recurring=True)), "low", "next run"),
    "a schedule and a topic": (consumer(push("scheduler", recurring=True), push("sns")), "medium"),
    "CloudWatch Logs": (consumer(push("logs")), "medium"),
    "sns": (account(function(), push("sns")), "medium"),
    "only on success": (account(function(invoke_configs=(InvokeConfig(on_success=q()),)), push("s3")), "medium"),
    "set on the function, not the alias": (
        account(
            function(invoke_configs=(InvokeConfig(on_failure=q()),)), version("live", 3), push("sns", qualifier="live")
        ),
        "medium",
    ),
    "destination": (account(function(invoke_configs=(InvokeConfig(on_failure=q()),)), push("sns")), "quiet"),
    "dlq": (account(function(dead_letter_target=q()), push("scheduler")), "quiet"),
    "an alias uses the DLQ of $LATEST": (
        account(function(dead_letter_target=q()), version("live", 3), push("sns", qualifier="live")),
        "quiet",
    ),
    "and not that of its version": (
        account(function(), version("live", 3, dead_letter_target=q()), push("sns", qualifier="live")),
        "medium",
    ),
    "synchronous": (consumer(push("api")), "quiet"),
    "denied": (account(function(invoke_configs=DENIED), push("sns")), "unknown"),
    "off, beside a route": (account(function(), push("sns", active=False), push("api")), "passed"),
}


@pytest.mark.parametrize("name", CASES)
def test_async_no_destination(name):
    expect(check, *CASES[name])
