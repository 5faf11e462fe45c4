"""References as the ARNs and names that they will be, so that a policy's patterns can be matched against them."""

import re
from collections.abc import Callable
from typing import Any

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declared
from infrawise_py.providers.aws.declared.stack import Stack

ACCOUNT = marks.named("AWS::AccountId")
ANOTHER = "arn:aws:another:::resource"  # For a resource that is known to be none of those in question.
_OWN = (
    (r"AWS(::|\.)AccountId$|aws_caller_identity\.[^.]+\.(account_id|id)$", ACCOUNT),
    (r"AWS(::|\.)Partition$|aws_partition\.[^.]+\.(partition|id)$", "aws"),
    (r"AWS(::|\.)URLSuffix$|aws_partition\.[^.]+\.dns_suffix$", "amazonaws.com"),
)
_ARNS = {
    "SQS::Queue": "sqs:r:{}:",
    "SNS::Topic": "sns:r:{}:",
    "Lambda::Function": "lambda:r:{}:function:",
    "Events::Rule": "events:r:{}:rule/",
    "S3::Bucket": "s3:::",
    "KMS::Key": "kms:r:{}:key/",
    "IAM::Role": "iam::{}:role/",
}
_NAMED_BY_REFERENCE = ("Lambda::Function", "S3::Bucket", "IAM::Role", "KMS::Key")


def has_an_arn(declared: Declared) -> bool:
    return declared.type in _ARNS


def gives_its_arn(declared: Declared, attribute: str) -> bool:
    return attribute.lower() in ("arn", "topicarn") or (attribute in ("", "id") and declared.type == "SNS::Topic")


def arn_of(stack: Stack, declared: Declared, depth: int = 0) -> str:
    bus, path = declared.at("EventBusName").text, declared.at("Path").text.strip("/")
    parent = bus.rpartition("/")[2] if bus not in ("", "default") else path
    return spelled(
        stack,
        f"arn:aws:{_ARNS[declared.type].format(ACCOUNT)}{parent and f'{parent}/'}{_name(stack, declared)}",
        depth + 1,
    )


def _name(stack: Stack, declared: Declared) -> str:
    name = stack.name_of(declared)
    return name if name and not marks.is_undecided(name) else marks.hole(f"the name of {declared.id}")


def spelled(stack: Stack, text: str, depth: int = 0) -> str:
    """Code may be deployed to any partition and region, so those are made the same everywhere."""

    def one(mark: str) -> str:
        label = marks.label(mark) or ""
        if own := next((same for pattern, same in _OWN if re.search(pattern, label)), None):
            return own
        id, attribute = next(marks.links(mark), ("", ""))
        if (declared := stack.any(id)) is None or not has_an_arn(declared) or depth > 3:
            return mark
        if gives_its_arn(declared, attribute):
            return arn_of(stack, declared, depth)
        is_name = re.fullmatch(r"(?i)\w*name|bucket|key_?id", attribute) or (
            attribute in ("", "id") and declared.type in _NAMED_BY_REFERENCE
        )
        return spelled(stack, _name(stack, declared), depth + 1) if is_name else mark

    parts = marks.split(marks.replaced(text, one), ":")
    if len(parts) > 5 and parts[0] == "arn" and not marks.is_undecided(text):
        parts[1], parts[3] = "aws", parts[3] if parts[3] in ("", "*") else "r"
    return ":".join(parts)


def spelled_out(stack: Stack, value: Any, instead: Callable[[str], str | None] = lambda _: None) -> Any:
    if isinstance(value, dict):
        return {key: spelled_out(stack, item, instead) for key, item in value.items()}
    if isinstance(value, list):
        return [spelled_out(stack, item, instead) for item in value]
    return instead(value) or spelled(stack, value) if isinstance(value, str) else value
