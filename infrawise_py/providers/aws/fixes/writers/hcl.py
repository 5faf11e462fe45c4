"""Settings as HCL text."""

import json
from collections.abc import Iterator
from typing import Any

from infrawise_py.model.fixes import ChangeKind
from infrawise_py.providers.aws.settings import in_terraform

POLICIES = ("RedrivePolicy", "Policy")


class Expression(str):
    """Written as it is, without quotes."""


def body(settings: dict[str, Any], kind: ChangeKind, indent: str) -> Iterator[str]:
    holder = "queue" if kind == "new-queue" else kind
    for setting, value in settings.items():
        name = in_terraform(holder, setting)
        if setting in POLICIES:
            yield f"{indent}{name} = jsonencode({literal(value, indent)})"
        elif value == {}:
            yield f"{indent}# Remove the {name} block."
        elif isinstance(value, dict):
            yield from (f"{indent}{name} {{", *body(value, kind, f"{indent}  "), f"{indent}}}")
        else:
            yield f"{indent}{name} = {literal(value, indent)}"


def literal(value: object, indent: str) -> str:
    if isinstance(value, Expression):
        return value
    if isinstance(value, list):
        return f"[{', '.join(literal(item, indent) for item in value)}]"
    if isinstance(value, dict):
        keys = (key if key.isidentifier() else literal(key, indent) for key in value)
        pairs = zip(keys, (literal(item, f"{indent}  ") for item in value.values()), strict=True)
        return "{\n" + "".join(f"{indent}  {key} = {text}\n" for key, text in pairs) + f"{indent}}}"
    return json.dumps(value).replace("${", "$${").replace("%{", "%%{")
