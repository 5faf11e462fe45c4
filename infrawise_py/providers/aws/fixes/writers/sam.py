"""Changes as SAM or CloudFormation fragments: the properties to set in each resource. Null means "remove it"."""

import json
from collections.abc import Sequence
from typing import Any

import yaml

from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.api import rule_target
from infrawise_py.providers.aws.fixes.writers.naming import (
    HOLDS_AN_ARN,
    Unwritable,
    as_written,
    changed_function,
    granted,
    is_deployed,
    name_words,
    policy_note,
)

_NO_VALUE = {"Ref": "AWS::NoValue"}
_DESTINATION_TYPES = {"sqs": "SQS", "sns": "SNS", "lambda": "Lambda", "events": "EventBridge", "s3": "S3Bucket"}
_POLICY_TYPES = {"queue": "SQS::QueuePolicy", "topic": "SNS::TopicPolicy"}
Document = dict[str, Any]


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]  # libyaml's, where there is one.
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent(dumper: _Dumper, value: Document) -> Any:
    if list(value) == ["Ref"]:
        return dumper.represent_scalar("!Ref", value["Ref"])
    if list(value) == ["Fn::GetAtt"] and all(isinstance(part, str) for part in value["Fn::GetAtt"]):
        path = value["Fn::GetAtt"]
        return dumper.represent_scalar("!GetAtt", path if isinstance(path, str) else ".".join(path))
    return dumper.represent_dict(value)


_Dumper.add_multi_representer(dict, _represent)
_Dumper.add_representer(dict, _represent)


def as_text(changes: Sequence[Change]) -> str:
    return as_yaml(_resources(changes), changes)


def as_yaml(document: Document, changes: Sequence[Change]) -> str:
    moved = "".join(f"# Take the subscription out of {each.ends[0]}.\n" for each in changes if is_inline(each))
    notes = dict.fromkeys(policy_note(each) for each in changes if each.kind == "permission")
    return (
        moved
        + "".join(f"# {note}\n" for note in notes if note)
        + yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=1000).rstrip()
    )


def is_inline(change: Change) -> bool:
    """A subscription that is written inside its topic cannot take a redrive policy."""
    return change.kind == "subscription" and "#" in change.resource


def as_json(changes: Sequence[Change]) -> str:
    return json.dumps(_resources(changes), indent=2)


def _resources(changes: Sequence[Change]) -> Document:
    created = {change.resource for change in changes if change.kind == "new-queue"}
    resources: Document = {}
    for change in changes:
        place(resources, change, created)
    return resources


def place(resources: Document, change: Change, created: set[str]) -> None:
    value = linked(change.value, change, created)
    if change.kind == "permission":
        _permission(resources, change)
    elif event := _event_of(change):
        _in_an_event(resources, change, value, *event)
    else:
        _PLACES.get(change.kind, _in_its_resource)(resources, change, value)


def _properties(parent: Document, name: str, kind: str | None = None) -> Document:
    entry: Document = parent.setdefault(name, {"Type": kind} if kind else {}).setdefault("Properties", {})
    return entry


def properties_of(change: Change, value: Any) -> Document:
    old_key = {"KmsMasterKeyId": _NO_VALUE} if change.setting == "SqsManagedSseEnabled" else {}
    return old_key | {change.setting: _NO_VALUE if value in (None, {}) else value}


def _event_of(change: Change) -> tuple[str, ...] | None:
    """The function and the SAM event that hold a trigger. A scan takes it to be written that way, if it can be."""
    if is_deployed(change.resource) and change.kind in ("mapping", "subscription", "rule-target"):
        source, target = change.ends
        return (_logical_id(target), _logical_id(source)) if arns.target_kind(target) == "function" else None
    return change.sam_path if len(change.sam_path) == 2 else None


def _in_its_resource(resources: Document, change: Change, value: Any) -> None:
    _properties(resources, _logical_id(change.resource, *change.ends)).update(properties_of(change, value))


def _in_an_event(resources: Document, change: Change, value: Any, function: str, event: str) -> None:
    if change.setting == "DestinationConfig":  # With the type, SAM grants the role what it needs.
        value["OnFailure"] = {"Type": "SQS"} | value["OnFailure"]
    _properties(_properties(resources, function).setdefault("Events", {}), event).update(properties_of(change, value))


def _new_queue(resources: Document, change: Change, value: Any) -> None:
    own, policy = _logical_id(change.resource), value.pop("Policy", None)
    _properties(resources, own, "AWS::SQS::Queue").update(value)
    if policy:
        granted = {"Queues": [{"Ref": own}], "PolicyDocument": policy}
        _properties(resources, f"{own}Policy", "AWS::SQS::QueuePolicy").update(granted)


def _invoke_config(resources: Document, change: Change, value: Any) -> None:
    function = changed_function(change)
    own = _logical_id(function)
    # A template has the other outcome already.
    routes = {
        key: each for key, each in value["DestinationConfig"].items() if key == "OnFailure" or is_deployed(function)
    }
    if change.sam_path or (is_deployed(function) and "Qualifier" not in value):
        value.pop("Qualifier", None)
        value["DestinationConfig"] = {key: _typed(change.value, key) | each for key, each in routes.items()}
        _properties(resources, own).update({"EventInvokeConfig": value})
    elif change.ends:
        _properties(resources, change.ends[0]).update({"DestinationConfig": routes})
    else:
        name = own + "".join(name_words(value["Qualifier"]) if "Qualifier" in value else ())
        whole = {"FunctionName": {"Ref": own}, "Qualifier": "$LATEST"} | value | {"DestinationConfig": routes}
        _properties(resources, f"{name}InvokeConfig", "AWS::Lambda::EventInvokeConfig").update(whole)


def _rule_target(resources: Document, change: Change, value: Any) -> None:
    rule, id = _logical_id(change.resource.partition("#")[0]), rule_target(change.resource)[2]
    target = {"Id": {"Fn::Sub": id} if "${" in id else id} | properties_of(change, value)
    _properties(resources, rule).setdefault("Targets", []).append(target)


def _subscription(resources: Document, change: Change, value: Any) -> None:
    if not is_inline(change):
        _in_its_resource(resources, change, value)
        return
    topic, target = change.ends
    protocol, endpoint = change.resource.rpartition("#")[2], _arn_of(target, change, set())
    moved = {"TopicArn": {"Ref": topic}, "Protocol": protocol, "Endpoint": endpoint} | properties_of(change, value)
    _properties(resources, "".join(name_words(topic, target)), "AWS::SNS::Subscription").update(moved)


def _permission(resources: Document, change: Change) -> None:
    (source, target), service, kind = change.ends, change.value["Service"], change.value["Target"]

    def arn(id: str, *, is_topic: bool) -> object:
        return (as_written(change, id) or {"Ref": id}) if is_topic and id.isalnum() else _arn_of(id, change, set())

    # A bucket waits for the permission, so the permission cannot name the bucket.
    sender = None if service == "s3" and not is_deployed(source) else arn(source, is_topic=service == "sns")
    if isinstance(sender, str) and not is_deployed(sender):
        sender = None
    account = {"Ref": "AWS::AccountId"}
    *default, statement = granted(change, receiver := arn(target, is_topic=kind == "topic"), sender, account)
    if kind == "function":
        if is_deployed(target) and "Qualifier" in change.value:
            receiver = f"{target}:{change.value['Qualifier']}"
        narrowed = {"SourceArn": sender} if sender else {"SourceAccount": account}
        given = {
            "Action": statement["Action"],
            "FunctionName": receiver,
            "Principal": statement["Principal"]["Service"],
        }
        name = "".join(word[0].upper() + word[1:] for word in name_words(source, target))
        _properties(resources, f"{name}Permission", "AWS::Lambda::Permission").update(given | narrowed)
        return
    if holder := change.written.holder:
        if not holder.isalnum():
            raise Unwritable
        policy = _properties(resources, holder)
    else:
        own = receiver if kind == "topic" else {"Ref": _logical_id(target)}
        if (
            kind == "queue"
            and not is_deployed(target)
            and receiver not in [{"Fn::GetAtt": each} for each in ([target, "Arn"], f"{target}.Arn")]
        ):
            raise Unwritable
        policy = _properties(
            resources, f"{''.join(name_words(_logical_id(target)))}Policy", f"AWS::{_POLICY_TYPES[kind]}"
        )
        policy[f"{kind.title()}s"] = [own]
    listed = policy.setdefault("PolicyDocument", {}).setdefault("Statement", default)
    listed.append(statement)


_PLACES = {
    "new-queue": _new_queue,
    "invoke-config": _invoke_config,
    "rule-target": _rule_target,
    "subscription": _subscription,
}


def _typed(config: Document, outcome: str) -> Document:
    """SAM wants each destination's type. The failure queue is the fix's own."""
    destination = config["DestinationConfig"][outcome]["Destination"]
    kind = "SQS" if outcome == "OnFailure" else _DESTINATION_TYPES.get(arns.parse(destination).service)
    return {"Type": kind} if kind else {}


def _logical_id(resource: str, *ends: str) -> str:
    if not is_deployed(resource):
        return resource
    return "".join(word[0].upper() + word[1:] for word in name_words(*ends or [resource]))


def _arn_of(resource: str, change: Change, created: set[str]) -> object:
    if written := as_written(change, resource):
        return written
    if resource in created or resource.isalnum():
        return {"Fn::GetAtt": [_logical_id(resource), "Arn"]}
    return resource


def linked(value: Any, change: Change, created: set[str], key: str = "", sender: object = None) -> Any:
    """Turns the ids of resources in this template into references to them."""
    if isinstance(value, dict):
        sender = value.get("Principal", {}).get("Service", sender)
        return {name: linked(item, change, created, name, sender) for name, item in value.items()}
    if isinstance(value, list):
        return [linked(item, change, created, key, sender) for item in value]
    if (key, sender) == ("aws:SourceArn", "sns.amazonaws.com") and value.isalnum():
        return as_written(change, value) or {"Ref": value}  # A topic has no Arn attribute.
    return _arn_of(value, change, created) if key in HOLDS_AN_ARN and isinstance(value, str) else value
