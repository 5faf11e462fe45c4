"""Changes as fragments of serverless.yml: the framework's own keys, or an extension where it has none."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from msgspec.structs import replace

from infrawise_py.model.fixes import Change
from infrawise_py.model.resource import Generated
from infrawise_py.providers.aws import serverless_keys
from infrawise_py.providers.aws.fixes.writers import sam
from infrawise_py.providers.aws.fixes.writers.naming import Unwritable, without_its_target
from infrawise_py.providers.aws.fixes.writers.sam import Document
from infrawise_py.providers.aws.serverless_keys import nested

_ANY_RULE = {"Fn::Sub": "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*"}


def as_text(changes: Sequence[Change]) -> str:
    created = {change.resource for change in changes if change.kind == "new-queue"}
    return sam.as_yaml(fragment(changes, created), changes)


def fragment(changes: Sequence[Change], created: set[str]) -> Document:
    document: Document = {}
    for change in changes:
        change, how = without_its_target(change, created), change.written.generated
        is_authors = change.kind == "invoke-config" and not all(id.endswith(".destinations") for id in change.ends)
        if change.kind == "new-queue":
            sam.place(_inside(document, "resources", "Resources"), _granted(change), created)
        elif how is None or is_authors or change.kind == "permission":
            sam.place(_inside(document, "resources", "Resources"), change, created)
        elif change.setting in how.overrides or not _in_its_own_keys(document, change, how, created):
            _in_an_extension(document, change, how, created)
    return document


def _inside(document: Document, *path: str) -> Document:
    return reduce(lambda table, key: table.setdefault(key, {}), path, document)


def _granted(queue: Change) -> Change:
    """The framework grants a topic itself. A rule that it makes has an ARN of its own in each stage."""
    how, policy = queue.written.generated, queue.value.get("Policy")
    if how is None or policy is None:
        return queue
    value = {key: each for key, each in queue.value.items() if key != "Policy"}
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


def _in_its_own_keys(document: Document, change: Change, how: Generated, created: set[str]) -> bool:
    """Whether the framework has keys for it."""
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
        _inside(document, *how.path[:2])["maxRetries"] = value["maxReceiveCount"]
        return True
    else:
        tables = {
            "function": serverless_keys.FUNCTION,
            "mapping": serverless_keys.EVENTS.get(kind, {}) if is_event else serverless_keys.LIFT,
        }
        keys, leaves, settings = tables.get(change.kind, {}), dict(_leaves(change.setting, value)), {}
        if not leaves.keys() <= keys.keys():
            return False
        for path, leaf in leaves.items():
            if is_queue := isinstance(leaf, str) and leaf in created:
                nested("destinations.onFailure.type", "sqs", settings)
            nested(keys[path][0], {"Fn::GetAtt": [leaf, "Arn"]} if is_queue else leaf, settings)
    (_event(document, how) if is_event else _inside(document, *how.path)).update(settings)
    return True


def _event(document: Document, how: Generated) -> Document:
    *function, kind = how.path
    events = _inside(document, *function).setdefault("events", [])
    same = (each[kind] for each in events if kind in each and how.anchor.items() <= each[kind].items())
    if (event := next(same, None)) is None:
        events.append({kind: (event := dict(how.anchor))})
    return event


def _in_an_extension(document: Document, change: Change, how: Generated, created: set[str]) -> None:
    properties = sam.properties_of(change, sam.linked(change.value, change, created))
    section = how.overrides.get(change.setting, "extensions")
    if change.kind == "rule-target":  # Only Resources merges into a list.
        properties, section = {"Targets": [properties]}, how.overrides.get("Targets", "Resources")
    if change.kind == "queue" and how.overrides.get(change.setting, "construct") == "construct":
        *construct, part = how.path
        _inside(document, *construct, "extensions", part, "Properties").update(properties)
    elif how.logical_id:
        _inside(document, "resources", section, how.logical_id, "Properties").update(properties)
    else:
        raise Unwritable
