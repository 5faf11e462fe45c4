"""Pulumi's names, derived from Terraform's."""

import re

from infrawise_py.providers.aws.declared.terraform.types import REPEATED, TYPES

_BY_LETTERS = {name.replace("_", ""): name for name in TYPES}
_MODULES = {"rds": "db", "ec2": "", "sqs": "sqsqueue"}  # What Terraform has in their place, for some types.
_RENAMED = {
    ("aws_lambda_function", "name"): "function_name",
    ("aws_sns_topic_subscription", "topic"): "topic_arn",
    ("aws_lambda_permission", "function"): "function_name",
    ("aws_iam_role", "inline_policies"): "inline_policy",
    ("aws_api_gateway_integration", "rest_api"): "rest_api_id",
    ("aws_lambda_event_source_mapping", "queues"): "queues",
    ("aws_lambda_event_source_mapping", "topics"): "topics",
}
_PLURALS = {re.sub("y$", "ie", name) + "s": name for name in REPEATED}


def resource_type(token: str) -> str:
    """aws:sqs/queue:Queue is aws_sqs_queue."""
    package, module, name = [*token.lower().split(":"), "", ""][:3]
    module = module.partition("/")[0]
    spellings = (package + each + name.removesuffix("v2") for each in (module, _MODULES.get(module, module)))
    return next((_BY_LETTERS[each] for each in spellings if each in _BY_LETTERS), f"{package}_{module}_{name}")


def argument(resource_type: str, name: str) -> str:
    return _RENAMED.get((resource_type, name)) or _PLURALS.get(name, name)
