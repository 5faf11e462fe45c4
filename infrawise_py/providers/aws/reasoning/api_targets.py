"""Finds what a call of an AWS API sends to, where a state machine's task or a schedule makes that call."""

import re

from infrawise_py.iac.declared import ABSENT, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.providers.aws import arns

_INTEGRATION = re.compile(r"arn:.*:(?:states|scheduler):::(?:aws-sdk:)?(\w+:\w+)(?:\..*)?")
# For each action that sends to a resource: that resource's service, and the arguments that can name it.
_SENDING = {
    "lambda:invoke": ("lambda", "FunctionName"),
    "sqs:sendMessage": ("sqs", "QueueUrl"),
    "sqs:sendMessageBatch": ("sqs", "QueueUrl"),
    "sns:publish": ("sns", "TopicArn"),
    "sns:publishBatch": ("sns", "TopicArn"),
    "kinesis:putRecord": ("kinesis", "StreamARN", "StreamName"),
    "kinesis:putRecords": ("kinesis", "StreamARN", "StreamName"),
    "states:startExecution": ("states", "StateMachineArn"),
    "sfn:startExecution": ("states", "StateMachineArn"),
    "sfn:startSyncExecution": ("states", "StateMachineArn"),
    "events:putEvents": ("events", "EventBusName"),
    "eventbridge:putEvents": ("events", "EventBusName"),
}
_BEFORE_A_NAME = {"lambda": "function:", "events": "event-bus/", "kinesis": "stream/"}  # In an ARN.
_NAME = re.compile(r"[\w.-]{1,256}(:[\w$.-]{1,128})?", re.ASCII)
_PARTIAL_ARN = re.compile(r"(?:([\w-]+):)??([0-9]{12}):(function:.+)")
_WHOLE_ARN = re.compile(r"arn:[\w$.:/-]{1,400}", re.ASCII)


def action_of(resource: Value) -> str | None:
    """Returns the action, such as `sqs:sendMessage`, if a task's resource or a schedule's target is one."""
    integration = _INTEGRATION.fullmatch(unknowns.shown(resource.string))
    return None if integration is None else integration[1]


def is_an_expression(setting: Value) -> bool:
    """Tells whether it is JSONata, which is worked out at run time."""
    return setting.string.strip().startswith("{%")


def target_of(action: str, arguments: Value) -> tuple[str, Value]:
    """Returns the service that an action sends to, or "other", and the setting that names the resource.

    That is absent where the resource is chosen at run time, or there are several.
    """
    if action not in _SENDING:
        return "other", ABSENT
    service, *keys = _SENDING[action]
    holders = arguments.at("Entries").each() if service == "events" else [arguments]
    named = [holder.at(keys[0]).otherwise(holder.at(keys[-1])) for holder in holders]
    if len({target.string for target in named}) != 1 or not named[0].string or is_an_expression(named[0]):
        return service, ABSENT
    return service, _with_its_qualifier(named[0], arguments) if service == "lambda" else named[0]


def _with_its_qualifier(function: Value, arguments: Value) -> Value:
    qualifier = arguments.at("Qualifier")
    if is_an_expression(qualifier) or arguments.at("Qualifier.$").data is not None:
        return ABSENT
    ending = f":{qualifier.encoded}"
    if not qualifier.string or function.encoded.endswith(ending):
        return function
    return Value(function.encoded + ending, function.origin)


def arn_of(service: str | None, target: Value, region: str, account: str) -> str | None:
    """Returns the ARN that a name, a URL or an ARN stands for. Other text may be anything, so it is not kept."""
    text = target.data
    if not isinstance(text, str):
        return None
    if service == "sqs":
        text = arns.of_url(text)
    elif service == "lambda" and (partial := _PARTIAL_ARN.fullmatch(text)):
        text = arns.build(service, partial[1] or region, partial[2], partial[3])
    elif service in _BEFORE_A_NAME and _NAME.fullmatch(name := text.removeprefix("function:")):
        text = arns.build(service, region, account, _BEFORE_A_NAME[service] + name)
    return text if _WHOLE_ARN.fullmatch(text) and arns.parse(text).service == service else None
