"""What a scan reads, and the IAM policy that lets it."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.providers.aws.live import calls

MAX_DAYS = 90
_OTHER_NAMES = {"eventbridge": "events", "dynamodbstreams": "dynamodb", "apigatewayv2": "apigateway"}
# The calls that only a trigger from one of these services leads to.
_LED_TO_BY = {
    calls.LIST_INVOKE_CONFIGS: {"sns", "events", "scheduler", "s3", "apigateway"},
    calls.GET_TOPIC: {"events", "s3"},
    calls.DESCRIBE_KEY: {"sns", "events", "s3"},
    calls.GET_KEY_POLICY: {"sns", "events", "s3"},
}
_API_PATHS = ("/restapis", "/restapis/*/resources", "/apis", "/apis/*/integrations")


class ReadOptions(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    fast: bool = False
    all_functions: bool = False
    skip: tuple[str, ...] = ()
    days: int | None = None  # Set when metrics are read.
    tag_keys: tuple[str, ...] = ()
    rate: float | None = None

    def allows(self, call: calls.Call[Any]) -> bool:
        if call.when in ("always", "metrics") and call.service in self.skip:
            return False
        if call in _LED_TO_BY and _LED_TO_BY[call] <= set(self.skip):
            return False
        if call.service == "kms" and "sqs" in self.skip:
            return False
        if call is calls.GET_CONCURRENCY:
            return not self.fast
        wanted = {"fast": self.fast, "metrics": self.days is not None, "tags": bool(self.tag_keys)}
        return wanted.get(call.when, True)


def read_options(
    *,
    fast: bool = False,
    all_functions: bool = False,
    skip: Iterable[str] = (),
    metrics: bool = False,
    days: int | None = None,
    tag_keys: tuple[str, ...] = (),
    rate: float | None = None,
) -> ReadOptions:
    """Checks options as a user gave them."""
    skipped = sorted({_OTHER_NAMES.get(name, name) for name in map(str.lower, skip)})
    for name in skipped:
        if name not in calls.SKIPPABLE:
            raise unknown_name("service to skip called", name, calls.SKIPPABLE)
    if days is not None and not metrics:
        raise InfrawiseError("--days sets the period of --metrics. Add --metrics, or leave it out.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InfrawiseError(f"--days must be from 1 to {MAX_DAYS}.")
    if metrics and "cloudwatch" in skipped:
        raise InfrawiseError("--metrics reads CloudWatch, so it cannot go with --skip cloudwatch.")
    if rate is not None and not rate >= 0.1:
        raise InfrawiseError("--rate must be at least 0.1 requests a second.")
    period = (days or 7) if metrics else None
    return ReadOptions(
        fast=fast, all_functions=all_functions, skip=tuple(skipped), days=period, tag_keys=tag_keys, rate=rate
    )


def iam_policy(
    options: ReadOptions, *, all_regions: bool = False, org: bool = False, role: str | None = None
) -> dict[str, Any]:
    """Grants exactly the calls that a scan with these options can make."""
    wanted = {"all-regions": all_regions, "org": org, "sweep": False, "unrestricted": False}
    actions = {call.action for call in calls.ALLOWLIST.values() if options.allows(call) and wanted.get(call.when, True)}
    statements = [_allow("ReadConfiguration", sorted(actions - {"apigateway:GET"}), "*")]
    if "apigateway:GET" in actions:
        # On every path, this action would also hand out API keys.
        statements.append(
            _allow("ReadApis", ["apigateway:GET"], [f"arn:*:apigateway:*::{path}" for path in _API_PATHS])
        )
    if role:
        statements.append(_allow("EnterAccounts", [calls.ASSUME_ROLE.action], f"arn:*:iam::*:role/{role}"))
    return {"Version": "2012-10-17", "Statement": statements}


def _allow(name: str, actions: list[str], resource: str | list[str]) -> dict[str, Any]:
    return {"Sid": name, "Effect": "Allow", "Action": actions, "Resource": resource}
