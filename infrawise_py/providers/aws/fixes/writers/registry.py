"""Changes to what a fetched module makes, as inputs of its call. Only the described modules' inputs are known."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from infrawise_py.model import addresses
from infrawise_py.model.addresses import Address
from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.fixes.writers.hcl import Expression, literal
from infrawise_py.providers.aws.fixes.writers.naming import Unwritable
from infrawise_py.providers.aws.settings import in_terraform


def takes_over(change: Change) -> bool:
    """A new queue goes beside the call, unless the module can make it."""
    return bool(change.written.module) and (change.kind != "new-queue" or change.written.module == "sqs")


def calls(changes: Sequence[Change], created: set[str]) -> Iterator[list[str]]:
    inputs: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for change in changes:
        if change.kind != "new-queue":
            address = addresses.parse(change.resource)
            _merge(inputs[address.module.removesuffix(".")], _inputs(change, address, created))
    for call, settings in inputs.items():
        lines = (f"  {name} = {literal(value, '  ')}" for name, value in settings.items())
        yield [f'module "{addresses.parse(call).label}" {{', "  # ... Add to a map that is there already.", *lines, "}"]


def _inputs(change: Change, address: Address, created: set[str]) -> dict[str, Any]:
    name, value = in_terraform(change.kind, change.setting), change.value
    match change.written.module, change.kind, change.setting:
        case "sqs", "queue", "VisibilityTimeout" | "MessageRetentionPeriod" | "ContentBasedDeduplication":
            return {"dlq_" * (address.label == "dlq") + name: value}
        case "sqs", "queue", "RedrivePolicy" if address.label == "this":
            made = {"create_dlq": True, "dlq_message_retention_seconds": limits.MAX_RETENTION}
            return (made if value["deadLetterTargetArn"] in created else {}) | {
                name: {"maxReceiveCount": value["maxReceiveCount"]}
            }
        case "lambda", "function", _:
            return {name: -1 if value is None else value}
        case "lambda", "invoke-config", _ if "Qualifier" not in value:
            target = _made(value["DestinationConfig"]["OnFailure"]["Destination"], created)
            return {
                "create_async_event_config": True,
                "attach_async_event_policy": True,
                "destination_on_failure": target,
            }
        case "lambda" | "lambda_alias", "mapping", "DestinationConfig":
            target = _made(value["OnFailure"]["Destination"], created)
            return {"event_source_mapping": {_key(address): {"destination_arn_on_failure": target}}}
        case "lambda" | "lambda_alias", "mapping", _:
            parts = (
                {in_terraform("mapping", key): each for key, each in value.items()}
                if isinstance(value, dict)
                else value
            )
            return {"event_source_mapping": {_key(address): {name: parts}}}
        case "sns", "subscription", _:
            policy = Expression(
                f"jsonencode({{ deadLetterTargetArn = {_made(value['deadLetterTargetArn'], created)} }})"
            )
            return {"subscriptions": {_key(address): {name: policy}}}
    raise Unwritable


def _key(address: Address) -> str:
    return address.key[2:-2]


def _made(queue: str, created: set[str]) -> Expression:
    address = addresses.parse(queue)
    if queue not in created or address.key:
        raise Unwritable
    return Expression(f"{address.block}.arn")


def _merge(whole: dict[str, Any], more: dict[str, Any]) -> None:
    for name, value in more.items():
        if isinstance(value, dict) and name in whole:
            _merge(whole[name], value)
        else:
            whole[name] = value
