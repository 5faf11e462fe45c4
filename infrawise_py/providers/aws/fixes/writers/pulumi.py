"""Changes as Pulumi fragments: the properties to set in each resource, as TypeScript spells them."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from infrawise_py.model.fixes import Change, ChangeKind
from infrawise_py.providers.aws.fixes.writers.hcl import POLICIES, Expression
from infrawise_py.providers.aws.fixes.writers.naming import (
    HOLDS_AN_ARN,
    changed_function,
    granted,
    name_words,
    policy_note,
)
from infrawise_py.providers.aws.fixes.writers.terraform import POLICY_TYPES, TYPES, settings_of
from infrawise_py.providers.aws.settings import in_terraform


def as_text(changes: Sequence[Change]) -> str:
    created = {change.resource for change in changes if change.kind == "new-queue"}
    blocks: dict[tuple[str, str], list[Change]] = {}
    for change in changes:
        blocks.setdefault((change.kind, change.resource), []).append(change)
    return "\n\n".join("\n".join(_resource(members, created)) for members in blocks.values())


def _camel(words: Sequence[str]) -> str:
    text = "".join(word[0].upper() + word[1:] for word in words)
    return "_" * text[0].isdigit() + text[0].lower() + text[1:]


def _own_name(id: str) -> str:
    """Without the type that tells it from another of that name."""
    return re.sub(r" \(\w+( \d+)?\)$", "", id)


def _variable(id: str) -> str:
    return _camel(name_words(_own_name(id)))


def _resource(changes: list[Change], created: set[str]) -> Iterator[str]:
    first = changes[0]
    if first.kind == "permission":
        yield from (line for change in changes for line in _permission(change))
        return
    settings = {
        name: value for change in changes for name, value in settings_of(change).items() if name != "NamePrefix"
    }
    redrive = settings.get("RedrivePolicy", {})
    name, is_new = _own_name(first.resource), first.kind == "new-queue"
    if redrive and redrive["deadLetterTargetArn"] not in created:
        holder = json.dumps(_own_name(first.written.holder or name))
        receives = settings.pop("RedrivePolicy")["maxReceiveCount"]
        yield f"// In the redrivePolicy of {holder}, set maxReceiveCount to {receives}."
    if first.kind == "invoke-config":
        name, is_new = _own_name(first.ends[0] if first.ends else changed_function(first)), not first.ends
    policy = settings.pop("Policy", None)
    if settings:
        start = f"const {_variable(name)} = " * (first.kind == "new-queue")
        lines = _properties(settings, "queue" if first.kind == "new-queue" else first.kind, "  ")
        yield from _block(start, TYPES[first.kind], name, ["  // ..."] * (not is_new), lines)
    if policy is not None:
        granted = {"QueueUrl": Expression(f"{_variable(name)}.url"), "Policy": policy}
        yield from ("", *_block("", "aws_sqs_queue_policy", name, [], _properties(granted, "queue", "  ")))


def _permission(change: Change) -> Iterator[str]:
    (source, target), kind = change.ends, change.value["Target"]
    variable, name = _variable(target), "-".join(name_words(_own_name(target), "from", _own_name(source)))
    statements = granted(change, target, source, Expression(f"{variable}.owner"))
    if note := policy_note(change):
        yield f"// {note}"
    settings: dict[str, Any] = {"Policy": {"Version": "2012-10-17", "Statement": statements}}
    if kind == "function":
        settings = {
            "Action": statements[0]["Action"],
            "Function": Expression(f"{variable}.name"),
            "Principal": statements[0]["Principal"]["Service"],
            "Qualifier": change.value.get("Qualifier"),
            "SourceArn": source,
        }
    elif change.written.holder:
        yield f"const {_variable(name)} = {_literal(statements[0], '', '')};"
        return
    else:
        settings = ({"Arn": target} if kind == "topic" else {"QueueUrl": Expression(f"{variable}.url")}) | settings
    given = {key: value for key, value in settings.items() if value}
    yield from _block("", POLICY_TYPES[kind], name, [], _properties(given, "permission", "  "))


def _block(start: str, kind: str, name: str, rest: list[str], lines: Iterator[str]) -> Iterator[str]:
    package, module, *words = kind.split("_")
    yield from (
        f"{start}new {package}.{module}.{''.join(map(str.title, words))}({json.dumps(name)}, {{",
        *rest,
        *lines,
        "});",
    )


def _properties(settings: dict[str, Any], kind: ChangeKind, indent: str) -> Iterator[str]:
    for setting, value in settings.items():
        name = _camel(in_terraform(kind, setting).split("_"))
        if setting in POLICIES:
            yield f"{indent}{name}: pulumi.jsonStringify({_literal(value, setting, indent)}),"
        elif value in ({}, None):
            yield f"{indent}// Remove {name}."
        elif isinstance(value, dict):
            yield from (f"{indent}{name}: {{", *_properties(value, kind, f"{indent}  "), f"{indent}}},")
        else:
            yield f"{indent}{name}: {_literal(value, setting, indent)},"


def _literal(value: object, key: str, indent: str) -> str:
    if isinstance(value, Expression):
        return value
    if isinstance(value, list):
        return f"[{', '.join(_literal(item, key, indent) for item in value)}]"
    if isinstance(value, dict):
        pairs = (
            (name if name.isidentifier() else json.dumps(name), _literal(item, name, f"{indent}  "))
            for name, item in value.items()
        )
        return "{\n" + "".join(f"{indent}  {name}: {text},\n" for name, text in pairs) + f"{indent}}}"
    if key in HOLDS_AN_ARN and isinstance(value, str) and not value.startswith("arn:"):
        return f"{_variable(value)}.{'name' if key == 'FunctionName' else 'arn'}"
    return json.dumps(value)
