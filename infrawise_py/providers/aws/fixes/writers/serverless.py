"""Changes as patches to serverless.yml: the framework's own keys, or an extension where it has none."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from infrawise_py.model.fixes import Change
from infrawise_py.model.patches import Add, Item, Patch, SnippetPath, Unwritable, Update
from infrawise_py.model.resource import Generated
from infrawise_py.providers.aws import serverless_keys
from infrawise_py.providers.aws.fixes.writers import sam
from infrawise_py.providers.aws.fixes.writers.naming import keeps_its_target
from infrawise_py.providers.aws.fixes.writers.sam import Document
from infrawise_py.providers.aws.serverless_keys import nested

RESOURCES = ("resources", "Resources")
_ANY_RULE = {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*"}


def patches(change: Change, created: set[str]) -> Iterator[Patch]:
    if keeps_its_target(change, created):  # Its value would be that of one stage.
        change = replace(change, value={"maxReceiveCount": change.value["maxReceiveCount"]})
    how = change.written.generated
    is_authors = change.kind == "invoke-config" and not all(id.endswith(".destinations") for id in change.ends)
    if change.kind == "new-queue":
        yield from _in_the_template(_granted(change), created)
    elif how is None or is_authors or change.kind == "permission":
        yield from _in_the_template(change, created)
    elif change.setting not in how.overrides and (patch := _in_its_own_keys(change, how, created)):
        yield patch
    else:
        yield _in_an_extension(change, how, created)


def _in_the_template(change: Change, created: set[str]) -> Iterator[Patch]:
    for patch in sam.patches(change, created):
        if isinstance(patch, Update | Add):
            yield dataclasses.replace(patch, path=(*RESOURCES, *patch.path))
        else:
            yield patch


def _granted(queue: Change) -> Change:
    """The framework grants a topic itself. A rule that it makes has an ARN of its own in each stage."""
    how, policy = queue.written.generated, queue.value.get("Policy")
    if how is None or policy is None:
        return queue
    value = {key: attribute for key, attribute in queue.value.items() if key != "Policy"}
    if how.path[-1] != "sns":
        rule = {"Fn::GetAtt": [how.logical_id, "Arn"]} if how.logical_id else _ANY_RULE
        statement = policy["Statement"][0] | {"Condition": {"ArnLike": {"aws:SourceArn": rule}}}
        value["Policy"] = policy | {"Statement": [statement]}
    return replace(queue, value=value)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, value[0] if isinstance(value, list) and value else value or (value if value == 0 else None)


def _in_its_own_keys(change: Change, how: Generated, created: set[str]) -> Update | None:
    """Returns None if the framework has no keys for it."""
    kind, value = how.path[-1], change.value
    is_event = change.kind not in ("function", "invoke-config", "queue") and len(how.path) > 2
    settings: Document
    if change.kind == "invoke-config":
        arn = {"Fn::GetAtt": [value["DestinationConfig"]["OnFailure"]["Destination"], "Arn"]}
        settings = {"destinations": {"onFailure": {"type": "sqs", "arn": arn}}}
    elif (change.kind, kind) == ("subscription", "sns"):
        settings = {"redrivePolicy": {"deadLetterTargetRef": value["deadLetterTargetArn"]}}
    elif (change.kind, kind) == ("rule-target", "eventBridge"):
        settings = {"deadLetterQueueArn": {"Fn::GetAtt": [value["Arn"], "Arn"]}}
    elif change.kind == "queue" and value is not None and change.setting == "RedrivePolicy" and len(value) == 1:
        return Update(how.path[:2], {"maxRetries": value["maxReceiveCount"]})
    else:
        tables = {
            "function": serverless_keys.FUNCTION,
            "mapping": serverless_keys.EVENTS.get(kind, {}) if is_event else serverless_keys.LIFT,
        }
        keys, leaves, settings = tables.get(change.kind, {}), dict(_leaves(change.setting, value)), {}
        if not leaves.keys() <= keys.keys() or change.setting == "DeadLetterConfig":  # onError takes only a topic.
            return None
        for path, leaf in leaves.items():
            if is_queue := isinstance(leaf, str) and leaf in created:
                nested("destinations.onFailure.type", "sqs", settings)
            nested(keys[path][0], {"Fn::GetAtt": [leaf, "Arn"]} if is_queue else leaf, settings)
    if not is_event:
        return Update(how.path, settings)
    event: SnippetPath = (*how.path[:-1], "events", Item({kind: how.anchor}), kind)
    return Update(event, settings, short_for=next(iter(how.anchor), None))


def _in_an_extension(change: Change, how: Generated, created: set[str]) -> Update:
    properties = sam.properties_of(change, sam.linked(change.value, change, created))
    if change.kind == "queue" and how.overrides.get(change.setting, "construct") == "construct":
        *construct, part = how.path
        return Update((*construct, "extensions", part, "Properties"), properties)
    if not how.logical_id:
        raise Unwritable
    if change.kind == "rule-target":  # Only Resources merges into a list.
        section = how.overrides.get("Targets", "Resources")
        return Update(("resources", section, how.logical_id, "Properties", "Targets", Item({})), properties)
    return Update(
        ("resources", how.overrides.get(change.setting, "extensions"), how.logical_id, "Properties"), properties
    )
