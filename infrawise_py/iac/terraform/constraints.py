"""A variable's type, which converts its value and fills in its optional attributes."""

from collections.abc import Callable
from typing import Any

from infrawise_py.iac.terraform import terms, values
from infrawise_py.iac.terraform.syntax import Block
from infrawise_py.iac.terraform.terms import Call, Entries, Items, Name, Term

_PRIMITIVES: dict[str, Callable[[Any], Any]] = {
    "string": values.as_text,
    "number": values.as_number,
    "bool": values.as_flag,
}


def is_primitive(constraint: Term | None) -> bool:
    return isinstance(constraint, Name) and constraint.name in _PRIMITIVES


def converted(value: Any, constraint: Term, evaluate: Callable[[Term], Any]) -> Any:
    values.spend()
    if value is None or values.is_open(value):
        return value

    def inner(item: Any, kind: Term) -> Any:
        return converted(item, kind, evaluate)

    match constraint:
        case Name(name) if name in _PRIMITIVES:
            return _PRIMITIVES[name](value)
        case Call("list" | "set" as kind, [element]) if isinstance(value, list):
            items = [inner(item, element) for item in value]
            return values.as_set(items) if kind == "set" else items
        case Call("tuple", [Items(elements)]) if isinstance(value, list) and len(value) == len(elements):
            return list(map(inner, value, elements))
        case Call("map", [element]) if isinstance(whole := values.opened(value), dict):
            return {key: inner(item, element) for key, item in whole.items()}
        case Call("object", [Entries(attributes)]):
            named = ((key.value, kind) for key, kind in attributes if isinstance(key, terms.Literal))
            return {name: _attribute(value, name, kind, evaluate) for name, kind in named}
    return value


def _attribute(whole: Any, name: str, kind: Term, evaluate: Callable[[Term], Any]) -> Any:
    if not (isinstance(kind, Call) and kind.function == "optional" and kind.arguments):
        return converted(values.part(whole, name), kind, evaluate)
    try:
        given = values.part(whole, name)
    except values.Invalid:
        given = None
    kind, *default = kind.arguments
    return converted(evaluate(default[0]) if given is None and default else given, kind, evaluate)


def with_its_values_noted(variable: Block, unknown_value: str) -> str:
    """Notes the values that a variable with none can have, where its type or its validation lists them."""
    if "type" in variable.arguments and variable.arguments["type"].term == terms.Name("bool"):
        values.choices().possible(unknown_value, (True, False), closed=True)
    itself = terms.Part(terms.Name("var"), terms.Literal(variable.labels[0]))
    for check in variable.nested("validation"):
        match check.arguments["condition"].term if "condition" in check.arguments else None:
            case terms.Call("contains", [terms.Items(items), tested]) if tested == itself:
                if len(listed := [each.value for each in items if isinstance(each, terms.Literal)]) == len(items):
                    values.choices().possible(unknown_value, listed, closed=True)
    return unknown_value
