"""`Fn::ForEach`, from the AWS::LanguageExtensions transform."""

import re

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declared, Table, Value, table
from infrawise_py.iac.pieces import Declarations
from infrawise_py.model.facts import Gap
from infrawise_py.providers.aws.declared.cloudformation.intrinsics import Resolver


def unrolled(section: Value, resolver: Resolver, found: Declarations) -> dict[str, Value]:
    entries: dict[str, Value] = {}
    for key, entry in section.entries():
        if not key.startswith("Fn::ForEach::"):
            entries[key] = entry
            continue
        name, collection, body = [*(entry.data if isinstance(entry.data, list) else []), None, None, None][:3]
        items = resolver.resolve(Value(collection, entry.origin))
        if not isinstance(items.data, list) or items.gap:
            gap = items.gap or Gap(f"the items of {key} are not known")
            found.unseen += (_any_of(id, each, gap) for id, each in Value(body, entry.origin).entries())
            continue
        for item in items.each():
            entries |= unrolled(Value(_filled(body, str(name), item.text, resolver), entry.origin), resolver, found)
    return entries


def _any_of(id: str, entry: Value, gap: Gap) -> Declared:
    """A resource of a loop that cannot be run. Whatever is not a plain text in it may name anything."""
    anything = marks.undecided(gap.needs or id, [marks.link(marks.ANYTHING)])
    settings = {
        key: each if each.text and "${" not in each.text else anything for key, each in entry.at("Properties").entries()
    }
    return Declared(
        id, entry.at("Type").text.removeprefix("AWS::"), table(entry.origin, **settings), entry.origin, doubt=gap
    )


def _filled(value: object, name: str, item: str, resolver: Resolver) -> object:
    resolver.spend()
    if isinstance(value, str):
        return resolver.bounded(value.replace(f"${{{name}}}", item).replace(f"&{{{name}}}", re.sub(r"\W|_", "", item)))
    if isinstance(value, list):
        return [_filled(part, name, item, resolver) for part in value]
    if value == {"Ref": name}:
        return item
    if not isinstance(value, Table):
        return value
    return Table(
        (str(_filled(key, name, item, resolver)), Value(_filled(part, name, item, resolver), value.origins[key]))
        for key, part in value.items()
    )
