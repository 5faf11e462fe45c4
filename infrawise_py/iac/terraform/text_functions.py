"""The functions of Terraform that have a small language of their own: formats, patterns, JSON and YAML."""

import json
import re
from itertools import count
from typing import Any

from infrawise_py.iac.documents import Unparsable, load_document
from infrawise_py.iac.terraform import values
from infrawise_py.iac.terraform.values import Invalid, as_number, as_text, is_open, unknown

_VERB = re.compile(r"%([-+# 0]*\d{0,3}(?:\.\d{1,2})?)(?:\[(\d+)\])?(.)")
_GROUP = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")


def formatted(pattern: Any, *arguments: Any) -> str:
    if is_open(pattern):
        return unknown(pattern, list(arguments))
    positions = count()

    def filled(match: re.Match[str]) -> str:
        nonlocal positions
        flags, chosen, verb = match.groups()
        if verb == "%":
            return "%"
        positions = count(int(chosen) - 1) if chosen else positions
        value = arguments[next(positions)]
        if is_open(value) and verb in "svd" and not flags:
            return str(value)
        if verb not in "svtdfxXo" or isinstance(value, dict | list | values.Lazy) or is_open(value):
            return unknown(value, name=None if is_open(value) else "format()")
        text = f"%{flags}s" % as_text(value) if verb in "svt" else f"%{flags}{verb}" % as_number(value)
        values.spend(len(text) // 20)
        return text

    return _VERB.sub(filled, as_text(pattern))


def formatted_lists(pattern: Any, *arguments: Any) -> list[str]:
    (size,) = {len(each) for each in arguments if isinstance(each, list)} or {1}
    columns = (each if isinstance(each, list) else [each] * size for each in arguments)
    return [formatted(pattern, *row) for row in zip(*columns, strict=True)]


def _pattern(text: str) -> Any:
    """RE2 is the syntax that Terraform takes, and no pattern makes it slow."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error:
        raise Invalid from None


def matches(pattern: str, text: str) -> list[Any]:
    found = _pattern(pattern).finditer(text)
    return [each.groupdict() or list(each.groups()) or each[0] for each in found]


def replaced(text: str, old: str, new: str) -> str:
    values.spend(len(text) * len(new) // 20)
    if not (len(old) > 1 and old[0] == old[-1] == "/"):
        return text.replace(old, new)

    def expanded(match: Any) -> str:
        groups = {str(number): part for number, part in enumerate((match[0], *match.groups()))} | match.groupdict()
        return _GROUP.sub(lambda name: name[1] or groups.get(name[2] or name[3]) or "", new)

    return str(_pattern(old[1:-1]).sub(expanded, text))


def from_json(text: Any) -> Any:
    try:
        return json.loads(as_text(text), parse_float=as_number)
    except ValueError:
        if is_open(text):
            return unknown(text)
        raise


def from_yaml(text: str) -> Any:
    try:
        return load_document(text, "a YAML value", typed=True)
    except Unparsable:
        raise Invalid from None
