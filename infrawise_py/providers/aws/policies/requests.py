"""Describes what AWS's services ask of a queue, a topic, a function or a key, and the statements that allow it."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from infrawise_py.iac.eval import unknowns
from infrawise_py.iac.eval.logic import Truth, all_of
from infrawise_py.iac.eval.unknowns import Text
from infrawise_py.providers.aws.policies.evaluation import RegionalName, Request, denies, judge, services
from infrawise_py.providers.aws.resources import Admission
from infrawise_py.providers.aws.triggers import CALLERS, PUSHED, PushKind

ACTIONS = {"queue": "sqs:SendMessage", "topic": "sns:Publish", "function": "lambda:InvokeFunction"}
KEY_ACTIONS = ("kms:GenerateDataKey", "kms:Decrypt")
KEY_USERS = ("cloudwatch", *(row.service for row in PUSHED.values() if row.as_a_service))
_TOPIC_ACTIONS = (
    "GetTopicAttributes SetTopicAttributes AddPermission RemovePermission DeleteTopic Subscribe "
    "ListSubscriptionsByTopic Publish"
)


def sending(
    service: str, kind: str, target: Text, source: Text, account: Text, regional: RegionalName | None = None
) -> Request:
    """Returns the request with which a service sends to a target of this kind. `account` is the source's."""
    context: dict[str, Text | None] = {
        "aws:sourcearn": source,
        "aws:sourceaccount": account,
        "aws:securetransport": "true",
    }
    # EventBridge lacks this old key, so a topic's default policy refuses it. Whether S3 sets it is not documented.
    if (service, kind) == ("events", "topic"):
        context["aws:sourceowner"] = None
    elif service == "cloudwatch":
        context["aws:sourceowner"] = account
    return Request(service, ACTIONS[kind], unknowns.encode(target), context, regional)


class KeyVerdicts(NamedTuple):
    """Lists the services that may use a key, and those of which that cannot be told."""

    admits: tuple[str, ...]
    doubts: tuple[str, ...]


def key_verdicts(statements: Sequence[object], key: Text, account: Text, kind: str) -> KeyVerdicts:
    """Says which services may use a key. `kind` is "queue" or "topic", for what the key encrypts."""

    def allows(service: str, source: Mapping[str, Text | None]) -> Truth:
        context = {"aws:securetransport": "true", **source}
        requests = (Request(service, action, unknowns.encode(key), context) for action in KEY_ACTIONS)
        return all_of(judge(statements, request) for request in requests)

    def verdict(service: str) -> Truth:
        if (service, kind) == ("events", "topic"):  # SNS's guide says that KMS is not told this sender's source.
            return allows(service, dict.fromkeys(("aws:sourceaccount", "aws:sourcearn", "aws:sourceorgid")))
        # Which ARN a service names to KMS varies, so a condition on that cannot be judged.
        from_this_account = allows(service, {"aws:sourceaccount": account})
        if from_this_account is not False:
            return from_this_account
        return allows(service, {"aws:sourceaccount": unknowns.unknown("the sender's account")})

    verdicts = {service: verdict(service) for service in sorted(KEY_USERS)}
    return KeyVerdicts(
        admits=tuple(service for service in verdicts if verdicts[service]),
        doubts=tuple(service for service in verdicts if verdicts[service] is None),
    )


def callers(statements: Sequence[object]) -> Iterator[PushKind]:
    """Yields the kinds of caller that a function's permissions name, and that no listing shows."""
    named = {name.partition(".")[0] for statement in statements for name in services(statement)}
    if any(re.search(r"(?i)'lambda:InvokeFunctionUrl'", str(statement)) for statement in statements):
        named.add("lambda-url")
    return (kind for kind, row in CALLERS.items() if row.service in named)


def grant(
    service: str, kind: str, target: object, source: object, account: object = None, principal: str | None = None
) -> dict[str, object]:
    """Returns the statement that lets a service send from this source, or else from anywhere in this account."""
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": principal or f"{service}.amazonaws.com"},
        "Action": ACTIONS[kind],
        "Resource": target,
    }
    if (service, kind) == ("events", "topic"):  # EventBridge's guide says that a topic's policy takes no condition.
        return statement
    if source:
        return statement | {"Condition": {"ArnEquals": {"aws:SourceArn": source}}}
    return statement | {"Condition": {"StringEquals": {"aws:SourceAccount": account}}}


def statement_id(service: str, source: str) -> str:
    """Returns a Sid that is the same whenever this service and source are granted access."""
    return f"From{service.title()}{zlib.crc32(source.encode()):08x}"


def default_topic_statement(topic: object, account: object) -> dict[str, object]:
    """Returns the statement that SNS gives a topic with no policy of its own."""
    return {
        "Sid": "__default_statement_ID",
        "Effect": "Allow",
        "Principal": {"AWS": "*"},
        "Action": [f"sns:{action}" for action in _TOPIC_ACTIONS.split()],
        "Resource": topic,
        "Condition": {"StringEquals": {"aws:SourceOwner": account}},
    }


def role_grant(queue: object) -> dict[str, object]:
    """Returns the statement that lets a role send to a queue."""
    return {"Effect": "Allow", "Action": ACTIONS["queue"], "Resource": queue}


def admission(statements: Sequence[object], request: Request) -> Admission | None:
    """Says whether a resource's policy admits the request, and if not, why. None means that it cannot be told."""
    verdict = judge(statements, request)
    if verdict is None:
        return None
    if verdict:
        return "allows"
    if not statements:
        return "no policy"
    return "denies" if denies(statements, request) else "refuses"
