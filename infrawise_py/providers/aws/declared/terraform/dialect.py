"""What the evaluation of Terraform needs to know of the AWS provider."""

import json
import re
from collections.abc import Collection
from typing import Any

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declared
from infrawise_py.iac.terraform.tracing import Trace
from infrawise_py.model import addresses
from infrawise_py.providers.aws.declared.stack import NAMEABLE
from infrawise_py.providers.aws.declared.terraform import types

# Providers that make nothing which takes or sends messages.
_UTILITIES = {
    "archive",
    "cloudinit",
    "external",
    "http",
    "local",
    "null",
    "random",
    "template",
    "terraform",
    "time",
    "tls",
}
# Words in the address of a module, or in the names of its inputs.
_HARMLESS = re.compile(r"\b(acm|alarms?|ecr|iam|kms|label|metric|route53|vpc)\b")
_CONSUMING = re.compile(r"\b(consumers?|functions?|handler|kinesis|lambdas?|pipes?|queues?|serverless|sqs|workers?)\b")
_CONSUMING_INPUTS = re.compile(r"event_source|handler|(queue|sqs|stream)\w*_arns?$")
_ONLY_SENT_TO = {("aws_s3_bucket_notification", "queue")}
_POLLED = ("aws_sqs_queue", "aws_kinesis_stream")
_IDENTIFIERS = (
    "arn",
    "url",
    "id",
    "stream_arn",
    "invoke_arn",
    "qualified_arn",
    "qualified_invoke_arn",
    "address",
    "endpoint",
)
_WORD = re.compile(r"[^\s\"',]+")
_HOST = re.compile(r"[\w.-]+\.rds\.[\w.-]+")


class AwsDialect:
    types: Collection[str] = types.TYPES.keys()
    identifying: Collection[str] = _IDENTIFIERS
    environment = "variables"
    inherited = ("default_tags", "tags_all")

    def adapt(self, native: Declared) -> Declared:
        return types.adapt(native)

    def passed_over(self, resource_type: str) -> str | None:
        name = resource_type.partition("_")[0]
        return None if name == "aws" or name in _UTILITIES else f"resources of the Terraform provider {name}"

    def within_reach(self, resource_type: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if (resource_type, name) not in _ONLY_SENT_TO}

    def may_hold_a_consumer(self, source: str, inputs: dict[str, Any]) -> bool:
        words = source.lower().replace("_", "-")
        if _HARMLESS.search(words.rpartition("//")[2]) and not _CONSUMING.search(words.rpartition("//")[2]):
            return False
        handed = ((addresses.parse(address).type, attribute) for address, attribute in marks.links(inputs))
        takes_a_source = any(name == "stream_arn" or (kind in _POLLED and name in ("", "arn")) for kind, name in handed)
        return takes_a_source or bool(_CONSUMING.search(words)) or any(map(_CONSUMING_INPUTS.search, inputs))

    def names_it(self, resource_type: str, attribute: str, text: str) -> bool:
        # A resource that only joins two others repeats their identifiers as its own.
        name = types.TYPES.get(resource_type, ("",))[0]
        is_own = name.startswith("RDS::") or (name in NAMEABLE and attribute not in ("address", "endpoint"))
        return is_own and re.search("[:.]|^subnet-", text) is not None

    def with_links(self, text: str, existing: dict[str, str]) -> str:
        def link(match: re.Match[str]) -> str:
            base, _, qualifier = match[0].rpartition(":")
            if match[0] not in existing and ":function:" in base and base in existing:
                return f"{existing[base]}:{qualifier}"
            return existing.get(match[0], match[0])

        return _HOST.sub(link, _WORD.sub(link, text))

    def pending(self, argument: str, trace: Trace, name: str) -> str | None:
        if argument != "redrive_policy" or not (target := trace.only_link("aws_sqs_queue.")):
            return None
        count = marks.undecided(trace.unknowns[0] if trace.unknowns else f"maxReceiveCount in {name}")
        return json.dumps({"deadLetterTargetArn": target, "maxReceiveCount": count})
