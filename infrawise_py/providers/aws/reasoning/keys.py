"""Which AWS services a KMS key's policy may admit."""

from fnmatch import fnmatchcase
from typing import Any

AWS_MANAGED = "alias/aws/sqs"
_NEEDED_ACTIONS = ("kms:generatedatakey", "kms:decrypt")


def is_aws_managed(key: str) -> bool:
    return key == AWS_MANAGED or key.endswith(f":{AWS_MANAGED}")


def admitted_services(policy: object) -> tuple[str, ...] | None:
    """The services that might be able to send under this policy; "*" if any might.

    It errs towards admitting: conditions and denials are not weighed. None if it cannot be understood.
    """
    try:
        statements = _each(policy["Statement"])  # type: ignore[index]  # Any other shape is caught below.
        admitted = [_admitted(statements, action) for action in _NEEDED_ACTIONS]
    except (AttributeError, KeyError, TypeError):
        return None
    return tuple(sorted(name for name in set.union(*admitted) if all({name, "*"} & names for names in admitted)))


def _admitted(statements: list[Any], action: str) -> set[str]:
    services: set[str] = set()
    for statement in statements:
        covered = "NotAction" in statement or any(fnmatchcase(action, p.lower()) for p in _each(statement["Action"]))
        if covered and statement["Effect"].lower() == "allow":
            principal = statement.get("Principal", "*")
            if principal == "*" or "*" in _each(principal.get("AWS", [])):
                services.add("*")
            else:
                services.update(name.split(".")[0] for name in _each(principal.get("Service", [])))
    return services


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
