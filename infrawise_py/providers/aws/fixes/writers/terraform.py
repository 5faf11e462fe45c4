"""Changes as Terraform fragments: the arguments to set in each resource."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from infrawise_py.model import addresses
from infrawise_py.model.addresses import Address
from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.writers import registry
from infrawise_py.providers.aws.fixes.writers.hcl import Expression, body, literal
from infrawise_py.providers.aws.fixes.writers.naming import (
    Unwritable,
    as_written,
    changed_function,
    granted,
    is_deployed,
    name_words,
    policy_note,
)

TYPES = {
    "function": "aws_lambda_function",
    "invoke-config": "aws_lambda_function_event_invoke_config",
    "mapping": "aws_lambda_event_source_mapping",
    "queue": "aws_sqs_queue",
    "new-queue": "aws_sqs_queue",
    "subscription": "aws_sns_topic_subscription",
    "rule-target": "aws_cloudwatch_event_target",
}
POLICY_TYPES = {"function": "aws_lambda_permission", "queue": "aws_sqs_queue_policy", "topic": "aws_sns_topic_policy"}
_BLOCK = re.compile(r"(?:data\.)?aws_\w+\.[\w-]+")
_MAX_PREFIX = 48  # Of a name's 80 characters, the provider's suffix and ".fifo" take the rest.


def as_text(changes: Sequence[Change]) -> str:
    return fragment(changes, {change.resource for change in changes if change.kind == "new-queue"})


def fragment(changes: Sequence[Change], created: set[str]) -> str:
    blocks: dict[tuple[str, str], list[Change]] = {}
    for change in (each for each in changes if each.kind != "permission"):
        blocks.setdefault((change.kind, change.resource), []).append(change)
    in_modules = [change for change in changes if change.written.module]
    own = (members for members in blocks.values() if not registry.takes_over(members[0]))
    parts = [*(_resource(members, created) for members in own), *registry.calls(in_modules, created)]
    parts += (_permission(change) for change in changes if change.kind == "permission")
    return "\n\n".join("\n".join(lines) for lines in parts)


def _resource(changes: list[Change], created: set[str]) -> Iterator[str]:
    first = changes[0]
    existing = first.ends[0] if first.kind == "invoke-config" and first.ends else None
    address = addresses.parse(changed_function(first) if first.kind == "invoke-config" else first.resource)
    is_new = first.kind in ("new-queue", "invoke-config") and not existing
    if existing and addresses.parse(existing)[::2] != address[::2]:
        raise Unwritable
    if not is_deployed(first.resource) and (address.module or address.key):
        yield f"# For {first.resource}. Other instances share this code, so you may want a variable."
    settings = {name: value for change in changes for name, value in settings_of(change).items()}
    if (
        "RedrivePolicy" in settings
        and first.kind == "queue"
        and not _can_rewrite_redrive(first, settings["RedrivePolicy"], address)
    ):
        receives = settings.pop("RedrivePolicy")["maxReceiveCount"]
        yield f"# In the redrive_policy of {first.written.holder or first.resource}, set maxReceiveCount to {receives}."
    if not settings:
        return
    settings = _linked(settings, first, address, created)
    policy, label = settings.pop("Policy", None), _label(existing or first.resource, first.ends)
    if is_new and "Qualifier" in settings and not is_deployed(first.resource):
        label = "_".join([address.label, *name_words(first.value["Qualifier"])])
    # A plan does not show how the instances come about.
    repeat = [f"  {first.written.repeat or '# The same count or for_each as its owner.'}"] if address.key else []
    yield from (f'resource "{TYPES[first.kind]}" "{label}" {{', *(repeat if is_new else ["  # ..."]))
    yield from (*body(settings, first.kind, "  "), "}")
    if policy is not None:  # A queue cannot refer to itself, so its policy is a resource of its own.
        url = Expression(_reference(first.resource, address).removesuffix("arn") + "url")
        yield from ("", f'resource "aws_sqs_queue_policy" "{label}" {{', *repeat)
        yield from (*body({"QueueUrl": url, "Policy": policy}, first.kind, "  "), "}")


def _permission(change: Change) -> Iterator[str]:
    kind, here = change.value["Target"], addresses.parse(change.resource.partition("#")[0])
    source, target = (_linked(id, change, here, set()) for id in change.ends)
    if any(not isinstance(each, Expression) and not is_deployed(each) for each in (source, target)):
        raise Unwritable
    label = "_".join(
        [_label(change.ends[1]), "from", change.value["Service"], *name_words(_label(change.ends[0]))[-2:]]
    )
    owner = Expression(f'split(":", {literal(target, "")})[4]')
    statements = granted(change, target, source, owner)
    if note := policy_note(change):
        yield f"# {note}"
    settings: dict[str, Any] = {"Policy": {"Version": "2012-10-17", "Statement": statements}}
    if kind == "function":
        principal = statements[0]["Principal"]["Service"]
        settings = {
            "Action": statements[0]["Action"],
            "FunctionName": target,
            "Principal": principal,
            "SourceArn": source,
        }
        if "Qualifier" in change.value and not as_written(change, change.ends[1]):
            settings["Qualifier"] = change.value["Qualifier"]
    elif change.written.holder:
        yield from ("locals {", f"  {label} = {literal(statements[0], '  ')}", "}")
        return
    elif kind == "topic":
        settings = {"Arn": target} | settings
    elif is_deployed(change.ends[1]):
        settings = {"QueueUrl": arns.queue_url(target)} | settings
    elif target.endswith((".arn", ".queue_arn")):
        settings = {"QueueUrl": Expression(target.removesuffix("arn") + "url")} | settings
    else:
        raise Unwritable
    repeat = [f"  {change.written.repeat or '# The same count or for_each as its owner.'}"] if here.key else []
    yield from (f'resource "{POLICY_TYPES[kind]}" "{label}" {{', *repeat, *body(settings, "permission", "  "), "}")


def _can_rewrite_redrive(change: Change, policy: dict[str, Any], here: Address) -> bool:
    """The policy is written whole, which takes a way to name its target, and no other resource that holds it."""
    if is_deployed(change.resource):
        return True
    target = addresses.parse(policy["deadLetterTargetArn"])
    is_near = _BLOCK.fullmatch(target.block) and target.module == here.module and target.key in ("", here.key)
    return bool(is_near) and not change.written.holder and not change.written.references


def settings_of(change: Change) -> dict[str, Any]:
    if change.kind == "new-queue" and is_deployed(change.resource):
        return {"Name": arns.short_name(change.resource), **change.value}
    if change.kind == "new-queue":  # The code may be deployed more than once, and each queue needs a name of its own.
        return {"NamePrefix": f"{_label(change.resource)[:_MAX_PREFIX]}-", **change.value}
    if change.kind == "invoke-config" and change.ends:
        return {"DestinationConfig": {"OnFailure": change.value["DestinationConfig"]["OnFailure"]}}
    if change.kind == "invoke-config":
        return {"FunctionName": changed_function(change), **change.value}
    if change.setting == "SqsManagedSseEnabled":
        return {"KmsMasterKeyId": None, change.setting: True}
    if change.setting == "ReservedConcurrentExecutions" and change.value is None:
        return {change.setting: -1}
    return {change.setting: change.value}


def _label(resource: str, ends: Sequence[str] = ()) -> str:
    if not is_deployed(resource):
        return addresses.parse(resource).label
    label = "_".join(name_words(*ends or [resource]))
    return f"_{label}" if label[0].isdigit() else label


def _linked(value: Any, change: Change, here: Address, created: set[str]) -> Any:
    """Turns the ids of resources in this code into references to them."""
    if isinstance(value, dict):
        return {name: _linked(item, change, here, created) for name, item in value.items()}
    if isinstance(value, list):
        return [_linked(item, change, here, created) for item in value]
    if not isinstance(value, str):
        return value
    if isinstance(written := as_written(change, value), str):
        return Expression(written[2:-1])
    is_resource = value in created or _BLOCK.fullmatch(addresses.parse(value).block)
    return Expression(_reference(value, here)) if is_resource else value


def _reference(resource: str, here: Address) -> str:
    if is_deployed(resource):
        return f"aws_sqs_queue.{_label(resource)}.arn"
    module, block, key = addresses.parse(resource)
    if module != here.module or (here.key and key not in ("", here.key)):
        raise Unwritable
    if key and here.key:
        key = "[each.key]" if key.startswith('["') else "[count.index]"
    return f"{block}{key}.arn"
