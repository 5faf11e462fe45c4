"""Expands references into the ARNs and names that they will be, so that a policy's patterns can be matched to them.

Code may be deployed to any partition and region, so every ARN is given the same ones.
"""

import re
from collections.abc import Callable, Iterable

from infrawise_py.iac.declared import Declared
from infrawise_py.iac.eval import unknowns
from infrawise_py.iac.eval.unknowns import Text, UnknownText
from infrawise_py.providers.aws.declared.matching import after_last
from infrawise_py.providers.aws.declared.stack import Stack

Substitute = Callable[[Text], Text | None]  # Gives what to put for a text, or None to expand it as usual.
ACCOUNT = unknowns.named("AWS::AccountId")
REGION = "r"
ANOTHER = "arn:aws:another:::resource"  # For a resource that is known to be none of those in question.
# The names that the languages have for where the code is deployed, and the one text that stands for them all.
_PSEUDO_PARAMETERS: dict[str, Text] = {
    r"AWS(::|\.)AccountId$|aws_caller_identity\.[^.]+\.(account_id|id)$": ACCOUNT,
    r"AWS(::|\.)Partition$|aws_partition\.[^.]+\.(partition|id)$": "aws",
    r"AWS(::|\.)URLSuffix$|aws_partition\.[^.]+\.dns_suffix$": "amazonaws.com",
}
_ARN_PREFIXES: dict[str, Text] = {
    "SQS::Queue": f"arn:aws:sqs:{REGION}:" + ACCOUNT + ":",
    "SNS::Topic": f"arn:aws:sns:{REGION}:" + ACCOUNT + ":",
    "Lambda::Function": f"arn:aws:lambda:{REGION}:" + ACCOUNT + ":function:",
    "Events::Rule": f"arn:aws:events:{REGION}:" + ACCOUNT + ":rule/",
    "CloudWatch::Alarm": f"arn:aws:cloudwatch:{REGION}:" + ACCOUNT + ":alarm:",
    "S3::Bucket": "arn:aws:s3:::",
    "KMS::Key": f"arn:aws:kms:{REGION}:" + ACCOUNT + ":key/",
    "IAM::Role": "arn:aws:iam::" + ACCOUNT + ":role/",
}
_BUS_TYPES = ("Events::EventBus", "Serverless::EventBus")
_TYPES_WHOSE_REF_IS_A_NAME = ("Lambda::Function", "S3::Bucket", "IAM::Role", "KMS::Key")
_NAME_ATTRIBUTE = re.compile(r"\w*name|bucket|key_?id", re.IGNORECASE)
_MAX_DEPTH = 3  # Names can refer to each other.


def has_an_arn(declared: Declared) -> bool:
    """Says whether `arn_of` knows the form of this resource's ARN."""
    return declared.type in _ARN_PREFIXES


def gives_its_arn(declared: Declared, attribute: str) -> bool:
    """Says whether a reference to this attribute of the resource is its ARN."""
    return attribute.lower() in ("arn", "topicarn") or (attribute in ("", "id") and declared.type == "SNS::Topic")


def queue_arn(name: Text) -> Text:
    return _ARN_PREFIXES["SQS::Queue"] + name


def arn_of(stack: Stack, declared: Declared, depth: int = 0) -> Text:
    if declared.type == "Events::Rule":
        path = _bus_path(stack, declared.at("EventBusName").string)
    else:
        path = declared.at("Path").string.strip("/")
        if path:
            path += "/"
    return expanded(stack, _ARN_PREFIXES[declared.type] + path + _name(stack, declared), depth + 1)


def _bus_path(stack: Stack, bus: Text) -> Text:
    """Returns what a rule's ARN holds of its bus: the whole name, slashes included, or nothing for the default bus."""
    name = after_last(bus, ":event-bus/")
    if reference := unknowns.sole_reference(name):
        name = _bus_name(stack, reference.resource) or name
    if name in ("", "default"):
        return ""
    if unknowns.is_undecided(name) or name.startswith("arn:") or unknowns.may_be(name, "default"):
        return unknowns.unknown("the bus, if it is not the default one", like=bus)
    return name + "/"


def _bus_name(stack: Stack, id: str) -> Text | None:
    bus = stack.any(id)
    if bus is None or bus.type not in _BUS_TYPES:
        return None
    name = bus.at("Name").string
    return None if unknowns.is_undecided(name) else name


def _name(stack: Stack, declared: Declared) -> Text:
    name = stack.name_of(declared)
    if not name or unknowns.is_undecided(name):
        return unknowns.unknown(f"the name of {declared.id}")
    return name


def expanded(stack: Stack, text: Text, depth: int = 0) -> Text:
    """Returns the text with its references expanded. An ARN gets the common partition and region."""
    result = unknowns.replaced(text, lambda part: _expanded_part(stack, part, depth))
    parts = unknowns.split(result, ":")
    if len(parts) < 4 or parts[0] != "arn" or unknowns.is_undecided(text):
        return result
    arn, _, service, region, *rest = parts
    # In a pattern that is cut short, an unknown region may stand for all the rest.
    if "*" in unknowns.known_part(region) or (not rest and isinstance(region, UnknownText)):
        region = "*"
    elif region:
        region = REGION
    return unknowns.join(":", (arn, "aws", service, region, *rest))


def _expanded_part(stack: Stack, part: UnknownText, depth: int) -> Text:
    label = unknowns.label(part) or ""
    for pattern, common in _PSEUDO_PARAMETERS.items():
        if re.search(pattern, label):
            return common
    reference = unknowns.sole_reference(part)
    if reference is None or depth > _MAX_DEPTH:
        return part
    id, attribute = reference
    if attribute.lower() in ("", "id", "name") and (bus := _bus_name(stack, id)):
        return expanded(stack, bus, depth + 1)
    declared = stack.any(id)
    if declared is None or not has_an_arn(declared):
        return part
    if gives_its_arn(declared, attribute):
        return arn_of(stack, declared, depth)
    if _NAME_ATTRIBUTE.fullmatch(attribute) or (
        attribute in ("", "id") and declared.type in _TYPES_WHOSE_REF_IS_A_NAME
    ):
        return expanded(stack, _name(stack, declared), depth + 1)
    return part


def expanded_statements(
    stack: Stack, statements: Iterable[object], substitute: Substitute | None = None
) -> list[object]:
    """Returns a policy's statements with every text in them expanded, as the evaluator of policies takes them."""

    def expand(data: object) -> object:
        if isinstance(data, dict):
            return {key: expand(item) for key, item in data.items()}
        if isinstance(data, list):
            return [expand(item) for item in data]
        if not isinstance(data, str):
            return data
        text = unknowns.decode(data)
        replacement = substitute(text) if substitute else None
        return unknowns.encode(replacement or expanded(stack, text))

    return [expand(statement) for statement in statements]
