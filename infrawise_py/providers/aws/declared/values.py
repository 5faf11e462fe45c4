"""Declared values as facts, by the table of settings."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declared, Value
from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws import settings
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.reasoning.filters import filter_digest
from infrawise_py.providers.aws.settings import Setting
from infrawise_py.providers.aws.triggers import SourceKind

T = TypeVar("T")


def number(value: Value, name: str, resource: str, default: T) -> Fact[int | T]:
    if value.data is None or value.gap:
        return value.fact(name, default, resource)
    whole = re.fullmatch(r"([-+]?[0-9]{1,15})(?:\.0*)?", str(value.data).strip())
    least, most = settings.RANGES.get(name, (0, 10**15))
    if whole is None or not least <= int(whole[1]) <= most:
        return Fact.unread(Gap(f"{name} at {value.origin} is not a number that AWS accepts"))
    return value.fact(name, int(whole[1]), resource)


def flag(value: Value, name: str, resource: str, off: T, on: T, *, default: bool = False) -> Fact[T]:
    text = str(default if value.data is None else value.data).strip().lower()
    if text not in ("true", "false") and not value.gap:
        return Fact.unread(Gap(f"{name} at {value.origin} is neither true nor false"))
    return value.fact(name, on if text == "true" else off, resource)


def setting_facts(
    stack: Linker, declared: Declared, rows: Iterable[Setting], kind: SourceKind = "other"
) -> dict[str, Any]:
    """The model's fields for these rows."""

    def one(row: Setting) -> Fact[object]:
        value, id = declared.at(*row.path), declared.id
        match row.form:
            case "number":
                return number(value, row.name, id, row.default_for(kind, lambda *path: declared.at(*path).data))
            case "flag":
                return flag(value, row.name, id, False, True)
            case "text":
                return value.fact(row.name, value.text or None, id)
            case "texts":
                return value.fact(row.name, tuple(each.text for each in value.each()), id)
            case "target":
                return stack.target(value, row.name, id)

    return {row.field: one(row) for row in rows}


def filters(criteria: Value, resource: str) -> Fact[str | None]:
    patterns = (each.at("Pattern").data for each in criteria.at("Filters").each())
    return criteria.fact("FilterCriteria", filter_digest(filter(None, patterns)), resource)


def choice(setting: Value) -> Gap | None:
    return setting.gap if marks.is_undecided(setting.data) else None
