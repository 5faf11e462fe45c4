"""What a fragment calls the resource that it changes."""

import re

from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import arns

HOLDS_AN_ARN = ("deadLetterTargetArn", "Destination", "Arn", "Resource", "aws:SourceArn", "FunctionName")


class Unwritable(Exception):
    """The fragment would have to name something that the code gives it no way to. The advice then stands alone."""


def as_written(change: Change, id: str) -> object:
    """The code's own expression for a resource, or None if its id will do."""
    if id in change.written.references and change.written.references[id] is None:
        raise Unwritable
    return change.written.references.get(id)


def is_deployed(resource: str) -> bool:
    """True of an ARN; false of a logical id or a Terraform address."""
    return resource.startswith("arn:")


def name_words(*resources: str) -> list[str]:
    """A scan cannot know a resource's label in the code that made it, so it makes one from the name."""
    return [word for arn in resources for word in re.findall(r"[A-Za-z0-9]+", arns.short_name(arn))] or ["resource"]


def changed_function(change: Change) -> str:
    if "${" in change.value.get("Qualifier", ""):
        raise Unwritable
    return change.resource.rpartition(":")[0] if change.value.get("Qualifier") else change.resource
