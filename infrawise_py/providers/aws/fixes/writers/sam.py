"""Changes as SAM or CloudFormation fragments: the properties to set in each resource. Null means "remove it"."""

import json
from collections.abc import Sequence
from typing import Any

import yaml

from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.api import rule_target
from infrawise_py.providers.aws.fixes.writers.naming import as_written, changed_function, is_deployed, name_words

_NO_VALUE = {"Ref": "AWS::NoValue"}
_HOLDS_AN_ARN = ("deadLetterTargetArn", "Destination", "Arn", "Resource", "aws:SourceArn", "FunctionName")
_DESTINATION_TYPES = {"sqs": "SQS", "sns": "SNS", "lambda": "Lambda", "events": "EventBridge", "s3": "S3Bucket"}
Document = dict[str, Any]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def choose_scalar_style(self) -> str:
        # PyYAML quotes whatever follows a tag, which templates do not.
        event = self.event
        if isinstance(event, yaml.ScalarEvent) and str(event.tag)[0] == "!" and event.value.replace(".", "").isalnum():
            return ""
        return super().choose_scalar_style()


def _represent(dumper: _Dumper, value: Document) -> yaml.Node:
    if list(value) == ["Ref"]:
        return dumper.represent_scalar("!Ref", value["Ref"])
    if list(value) == ["Fn::GetAtt"] and all(isinstance(part, str) for part in value["Fn::GetAtt"]):
        path = value["Fn::GetAtt"]
        return dumper.represent_scalar("!GetAtt", path if isinstance(path, str) else ".".join(path))
    return dumper.represent_dict(value)


_Dumper.add_multi_representer(dict, _represent)
_Dumper.add_representer(dict, _represent)


def as_text(changes: Sequence[Change]) -> str:
    moved = "".join(f"# Take the subscription out of {each.ends[0]}.\n" for each in changes if _is_inline(each))
    return moved + yaml.dump(_resources(changes), Dumper=_Dumper, sort_keys=False, width=1000).rstrip()


def _is_inline(change: Change) -> bool:
    """A subscription that is written inside its topic cannot take a redrive policy."""
    return change.kind == "subscription" and "#" in change.resource


def as_json(changes: Sequence[Change]) -> str:
    return json.dumps(_resources(changes), indent=2)


def _resources(changes: Sequence[Change]) -> Document:
    created = {change.resource for change in changes if change.kind == "new-queue"}
    resources: Document = {}
    for change in changes:
        _place(resources, change, _linked(change.value, change, created))
    return resources


def _place(resources: Document, change: Change, value: Any) -> None:
    def properties(parent: Document, name: str, kind: str | None = None) -> Document:
        entry: Document = parent.setdefault(name, {"Type": kind} if kind else {}).setdefault("Properties", {})
        return entry

    own = _logical_id(change.resource, *change.ends)
    path = change.sam_path
    if is_deployed(change.resource) and change.kind in ("mapping", "subscription", "rule-target"):
        source, target = change.ends
        path = (_logical_id(target), _logical_id(source)) if arns.target_kind(target) == "function" else ()
    setting = {change.setting: _NO_VALUE if value in (None, {}) else value}
    if change.kind == "new-queue":
        policy = value.pop("Policy", None)
        properties(resources, own, "AWS::SQS::Queue").update(value)
        if policy:
            granted = {"Queues": [{"Ref": own}], "PolicyDocument": policy}
            properties(resources, f"{own}Policy", "AWS::SQS::QueuePolicy").update(granted)
    elif change.kind == "invoke-config":
        function = changed_function(change)
        value["DestinationConfig"] = destinations = {
            outcome: _typed(change.value, outcome) | entry
            for outcome, entry in value["DestinationConfig"].items()
            if outcome == "OnFailure" or is_deployed(function)  # The template has the other one already.
        }
        if path or (is_deployed(function) and "Qualifier" not in value):
            value.pop("Qualifier", None)
            properties(resources, _logical_id(function)).update({"EventInvokeConfig": value})
            return
        value["DestinationConfig"] = {key: {"Destination": each["Destination"]} for key, each in destinations.items()}
        if change.ends:
            properties(resources, change.ends[0]).update({"DestinationConfig": value["DestinationConfig"]})
        else:
            invoked = {"FunctionName": {"Ref": _logical_id(function)}, "Qualifier": "$LATEST"}
            name = _logical_id(function) + "".join(name_words(value["Qualifier"]) if "Qualifier" in value else ())
            properties(resources, f"{name}InvokeConfig", "AWS::Lambda::EventInvokeConfig").update(invoked | value)
    elif len(path) == 2:
        if change.setting == "DestinationConfig":  # With the type, SAM grants the role what it needs.
            value["OnFailure"] = {"Type": "SQS"} | value["OnFailure"]
        properties(properties(resources, path[0]).setdefault("Events", {}), path[1]).update(setting)
    elif change.kind == "rule-target":
        rule, id = _logical_id(change.resource.partition("#")[0]), rule_target(change.resource)[2]
        properties(resources, rule).setdefault("Targets", []).append(
            {"Id": {"Fn::Sub": id} if "${" in id else id} | setting
        )
    elif _is_inline(change):
        topic, target = change.ends
        moved = {
            "TopicArn": {"Ref": topic},
            "Protocol": change.resource.rpartition("#")[2],
            "Endpoint": _arn_of(target, change, set()),
        } | setting
        properties(resources, "".join(name_words(topic, target)), "AWS::SNS::Subscription").update(moved)
    else:
        old_key = {"KmsMasterKeyId": _NO_VALUE} if change.setting == "SqsManagedSseEnabled" else {}
        properties(resources, own).update(old_key | setting)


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


def _linked(value: Any, change: Change, created: set[str], key: str = "", sender: object = None) -> Any:
    """Turns the ids of resources in this template into references to them."""
    if isinstance(value, dict):
        sender = value.get("Principal", {}).get("Service", sender)
        return {name: _linked(item, change, created, name, sender) for name, item in value.items()}
    if isinstance(value, list):
        return [_linked(item, change, created, key, sender) for item in value]
    if (key, sender) == ("aws:SourceArn", "sns.amazonaws.com") and value.isalnum():
        return as_written(change, value) or {"Ref": value}  # A topic has no Arn attribute.
    return _arn_of(value, change, created) if key in _HOLDS_AN_ARN and isinstance(value, str) else value
