"""Reduces CloudTrail's record of a call to a `TrailEvent`. It has one row for each call that can change a path.

A record holds the whole request and response, and so it can hold secrets. A value is kept only if it is a setting that
the model knows, and has that setting's form. Of anything else, only the name is kept.
"""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import UNSET

from infrawise_py.model.fixes import ChangeKind
from infrawise_py.providers.aws import arns, settings
from infrawise_py.providers.aws.compared import ALIAS_VERSION, ENABLED, is_enabled
from infrawise_py.providers.aws.history import TrailEvent
from infrawise_py.providers.aws.live.replies import Context, Raw
from infrawise_py.providers.aws.settings import EMPTY, Form, dig

_API_VERSION = re.compile(r"\d{8}(v\d+)?$")
_ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:\d*:[\w.:/$-]{1,500}", re.ASCII)
_WORD = re.compile(r"[\w.$-]{1,128}", re.ASCII)
_PARAMETER = re.compile(r"[A-Za-z]{1,50}")
_CALLER = re.compile(r"[\w+=,.@/-]{1,140}", re.ASCII)
# These say what to change, or how, and are no setting.
_NO_SETTINGS = {"FunctionName", "UUID", "Name", "RevisionId", "EventBusName", "Description", "Tags"}


class _Call(NamedTuple):
    """Holds a call's request and response, with their keys as the API spells them."""

    request: Raw
    response: Raw
    context: Context

    def arn(self, service: str, resource: str) -> str:
        return arns.build(service, self.context.region, self.context.account, resource)


class _Effect(NamedTuple):
    """Says what a call did. The fields are those of `TrailEvent`."""

    resource: str
    source: str | None = None
    targets: tuple[str, ...] = ()
    settings: dict[str, object] = {}
    other_settings: tuple[str, ...] = ()
    state: dict[str, object] = {}


_Reader = Callable[[_Call], _Effect]


def _capitalized(value: Any) -> Any:
    """Undoes CloudTrail's spelling, which gives every key a small first letter, even uUID."""
    if isinstance(value, dict):
        return {key[:1].upper() + key[1:]: _capitalized(item) for key, item in value.items()}
    return [_capitalized(item) for item in value] if isinstance(value, list) else value


def _checked(form: Form, value: object) -> object:
    """Returns a setting's value, or UNSET if it does not have the setting's form."""
    if value in (None, "", []):
        return EMPTY.get(form) if form != "texts" else []
    match form, value:
        case "number", int() | str() if re.fullmatch(r"-?[0-9]{1,15}", str(value)):
            return int(str(value))
        case "flag", bool() | "true" | "false":
            return value in (True, "true")
        case "text", str(text) if _WORD.fullmatch(text):
            return text
        case "target", str(text) if _ARN.fullmatch(text):
            return text
        case "texts", list(texts) if all(_WORD.fullmatch(str(text)) for text in texts):
            return texts
    return UNSET


def _known_settings(holder: ChangeKind, document: Raw, *, is_whole: bool = False) -> dict[str, object]:
    """Picks the settings that the model knows. In a whole response, an absent block is one that is not set."""
    known = {}
    for row in settings.of(holder, "state"):
        if row.path[0] in document or (is_whole and len(row.path) > 1):
            known[row.name] = _checked(row.form, dig(document, *row.path))
    return {name: value for name, value in known.items() if value is not UNSET}


def _other_names(holder: ChangeKind, request: Raw) -> tuple[str, ...]:
    modelled = {row.path[0] for row in settings.of(holder)}
    return tuple(sorted(filter(_PARAMETER.fullmatch, request.keys() - modelled - _NO_SETTINGS)))


def _function_arn(call: _Call) -> str:
    """Returns the ARN of the function, which a request can name by its name or by all or part of its ARN."""
    return call.arn("lambda", "function:" + call.request["FunctionName"].rpartition(":function:")[2].partition(":")[0])


def _function_update(call: _Call) -> _Effect:
    return _Effect(
        _function_arn(call),
        settings=_known_settings("function", call.request),
        other_settings=_other_names("function", call.request),
        state=_function_state(call),
    )


def _function_state(call: _Call) -> dict[str, object]:
    return _known_settings("function", call.response, is_whole="Timeout" in call.response)


def _deployment(call: _Call) -> _Effect:
    return _Effect(_function_arn(call), other_settings=("Code",), state=_function_state(call))


def _function_part(*names: str) -> _Reader:
    return lambda call: _Effect(_function_arn(call), other_settings=names)


def _alias(call: _Call) -> _Effect:
    version = _checked("text", call.request.get(ALIAS_VERSION))
    return _Effect(
        f"{_function_arn(call)}:{call.request['Name']}",
        settings={ALIAS_VERSION: version} if version else {},
        other_settings=("RoutingConfig",) if dig(call.request, "RoutingConfig", "AdditionalVersionWeights") else (),
    )


def _mapping(call: _Call) -> _Effect:
    """Reads a call on a mapping. Only the response says what the mapping joins."""
    request, response = call.request, call.response
    arn = call.arn("lambda", arns.MAPPING_PREFIX + (request.get("UUID") or response["UUID"]))
    source = response.get("EventSourceArn") or arn  # A Kafka cluster of one's own has no ARN.
    targets = (arns.split_qualifier(response["FunctionArn"])[0],) if "FunctionArn" in response else ()
    state = _known_settings("mapping", response, is_whole="BatchSize" in response)
    if (enabled := is_enabled(response.get("State"))) is not UNSET:
        state[ENABLED] = enabled
    changed = _known_settings("mapping", request)
    if isinstance(request.get("Enabled"), bool):
        changed[ENABLED] = request["Enabled"]
    # CloudTrail empties FilterCriteria, so an empty one does not show that the filter was removed.
    return _Effect(arn, source, targets, changed, _other_names("mapping", request), state)


def _created(reader: _Reader) -> _Reader:
    """Reads a creation, whose settings are the first values of a resource and not changes to it."""

    def read(call: _Call) -> _Effect:
        effect = reader(call)
        return effect._replace(settings={}, other_settings=(), state=effect.state | effect.settings)

    return read


def _topic_arn(call: _Call) -> str:
    arn: str = call.request["TopicArn"]
    return arn


def _queue_arn(call: _Call) -> str:
    return call.arn("sqs", call.request.get("QueueName") or call.request["QueueUrl"].rstrip("/").rpartition("/")[2])


def _with_redrive_parsed(attributes: Raw) -> Raw:
    if not attributes.get("RedrivePolicy"):
        return attributes
    return attributes | {"RedrivePolicy": json.loads(attributes["RedrivePolicy"])}


def _queue_attributes(call: _Call) -> _Effect:
    attributes = _with_redrive_parsed(call.request.get("Attributes") or call.request.get("Attribute") or {})
    return _Effect(
        _queue_arn(call),
        settings=_known_settings("queue", attributes),
        other_settings=_other_names("queue", attributes),
    )


def _attribute_name(call: _Call) -> tuple[str, ...]:
    return tuple(filter(_PARAMETER.fullmatch, [call.request["AttributeName"]]))


def _subscribe(call: _Call) -> _Effect:
    topic, arn = call.request["TopicArn"], call.response.get("SubscriptionArn", "")
    # Any other endpoint is an address, a phone number or a URL.
    targets = [call.request["Endpoint"]] if call.request.get("Protocol") in ("lambda", "sqs") else []
    return _Effect(arn if _ARN.fullmatch(arn) else topic, topic, _unqualified(targets))


def _subscription(call: _Call) -> _Effect:
    arn = call.request["SubscriptionArn"]
    return _Effect(
        arn, arn.rpartition(":")[0], other_settings=_attribute_name(call) if "AttributeName" in call.request else ()
    )


def _unqualified(targets: list[str]) -> tuple[str, ...]:
    return tuple(arns.split_qualifier(target)[0] for target in targets if _ARN.fullmatch(target))


def _rule_arn(call: _Call) -> str:
    bus = (call.request.get("EventBusName") or "default").rpartition(":event-bus/")[2]
    name = call.request.get("Rule") or call.request["Name"]
    return call.arn("events", f"rule/{name}" if bus == "default" else f"rule/{bus}/{name}")


def _put_rule(call: _Call) -> _Effect:
    other_settings = tuple(sorted(call.request.keys() & {"EventPattern", "ScheduleExpression", "RoleArn"}))
    changed: dict[str, object] = {ENABLED: call.request["State"] != "DISABLED"} if "State" in call.request else {}
    return _Effect(_rule_arn(call), settings=changed, other_settings=other_settings)


def _rule_targets(call: _Call) -> _Effect:
    targets = [target["Arn"] for target in call.request.get("Targets") or ()]
    return _Effect(_rule_arn(call), _rule_arn(call), _unqualified(targets), other_settings=("Targets",))


def _bucket_arn(call: _Call) -> str:
    return f"arn:{arns.partition(call.context.region)}:s3:::{call.request['BucketName']}"


def _stream(call: _Call) -> _Effect:
    return _Effect(call.request.get("StreamARN") or call.arn("kinesis", f"stream/{call.request['StreamName']}"))


def _schedule(call: _Call) -> _Effect:
    group = call.request.get("GroupName") or "default"
    return _Effect(call.arn("scheduler", f"schedule/{group}/{call.request['Name']}"))


def _state_machine(call: _Call) -> _Effect:
    return _Effect(
        call.request["StateMachineArn"], other_settings=("Definition",) if "Definition" in call.request else ()
    )


def _rows(service: str, actions: str, reader: _Reader) -> Iterator[tuple[tuple[str, str], _Reader]]:
    return (((service, action), reader) for action in actions.split())


def _actions(verbs: str, noun: str) -> str:
    return " ".join(verb + noun for verb in verbs.split())


_READERS = dict((
    *_rows("lambda", "UpdateFunctionConfiguration PutFunctionConcurrency", _function_update),
    *_rows("lambda", "CreateFunction", _created(_function_update)),
    *_rows("lambda", "UpdateFunctionCode", _deployment),
    *_rows("lambda", "DeleteFunction", _function_part()),
    *_rows("lambda", "DeleteFunctionConcurrency",
           lambda call: _Effect(_function_arn(call), settings={settings.RESERVATION: None})),
    *_rows("lambda", "AddPermission RemovePermission", _function_part("Policy")),
    *_rows("lambda", _actions("Put Update Delete", "FunctionEventInvokeConfig"), _function_part("EventInvokeConfig")),
    *_rows("lambda", _actions("Put Delete", "ProvisionedConcurrencyConfig"), _function_part("ProvisionedConcurrency")),
    *_rows("lambda", "PutFunctionRecursionConfig", _function_part("RecursiveLoop")),
    *_rows("lambda", "CreateAlias", _created(_alias)),
    *_rows("lambda", "UpdateAlias DeleteAlias", _alias),
    *_rows("lambda", "CreateEventSourceMapping", _created(_mapping)),
    *_rows("lambda", "UpdateEventSourceMapping DeleteEventSourceMapping", _mapping),
    *_rows("sqs", "CreateQueue", _created(_queue_attributes)),
    *_rows("sqs", "SetQueueAttributes PurgeQueue DeleteQueue", _queue_attributes),
    *_rows("sqs", "AddPermission RemovePermission", lambda call: _Effect(_queue_arn(call), other_settings=("Policy",))),
    *_rows("sqs", "StartMessageMoveTask", lambda call: _Effect(call.request["SourceArn"])),
    *_rows("sns", "Subscribe", _subscribe),
    *_rows("sns", "Unsubscribe SetSubscriptionAttributes", _subscription),
    *_rows("sns", "SetTopicAttributes", lambda call: _Effect(_topic_arn(call), other_settings=_attribute_name(call))),
    *_rows("sns", "AddPermission RemovePermission", lambda call: _Effect(_topic_arn(call), other_settings=("Policy",))),
    *_rows("sns", "DeleteTopic", lambda call: _Effect(_topic_arn(call))),
    *_rows("events", "PutRule", _put_rule),
    *_rows("events", "EnableRule", lambda call: _Effect(_rule_arn(call), settings={ENABLED: True})),
    *_rows("events", "DisableRule", lambda call: _Effect(_rule_arn(call), settings={ENABLED: False})),
    *_rows("events", "DeleteRule", lambda call: _Effect(_rule_arn(call))),
    *_rows("events", "PutTargets RemoveTargets", _rule_targets),
    *_rows("s3", "PutBucketNotification DeleteBucket", lambda call: _Effect(_bucket_arn(call))),
    *_rows("states", "UpdateStateMachine DeleteStateMachine", _state_machine),
    *_rows("kinesis", "UpdateShardCount SplitShard MergeShards DeleteStream", _stream),
    *_rows("kinesis", _actions("Increase Decrease", "StreamRetentionPeriod"), _stream),
    *_rows("scheduler", _actions("Create Update Delete", "Schedule"), _schedule),
    *_rows("pipes", _actions("Create Update Start Stop Delete", "Pipe"),
           lambda call: _Effect(call.arn("pipes", f"pipe/{call.request['Name']}"))),
))  # fmt: skip


def _caller(identity: Raw) -> str | None:
    """Names the role or the user. Many people share a role of Identity Center, so its session is named too."""
    role = dig(identity, "sessionContext", "sessionIssuer", "userName")
    if str(role).startswith("AWSReservedSSO_"):
        role += "/" + str(identity.get("arn")).rpartition("/")[2]
    name = role or identity.get("userName") or identity.get("invokedBy")
    if identity.get("type") == "Root":
        name = "root"
    return str(name) if name and _CALLER.fullmatch(str(name)) else None


def event_from(record: Raw, context: Context) -> TrailEvent | None:
    """Returns what is kept of a record, or None for a call that changed no path. It raises on a malformed one."""
    action = _API_VERSION.sub("", record["eventName"])
    reader = _READERS.get((record["eventSource"].partition(".")[0], action))
    if reader is None or record.get("errorCode") or dig(record, "requestParameters", "dryRun"):
        return None
    request, response = (_capitalized(record.get(part) or {}) for part in ("requestParameters", "responseElements"))
    effect = reader(_Call(request, response, context))
    if not all(_ARN.fullmatch(arn) for arn in (effect.resource, effect.source or effect.resource, *effect.targets)):
        raise ValueError("a resource has no ARN")
    return TrailEvent(
        id=record["eventID"],
        at=datetime.fromisoformat(record["eventTime"]),
        action=action,
        by=_caller(record.get("userIdentity") or {}),
        **effect._asdict(),
    )
