"""One root module, with every module under it, as declared resources."""

import re
from collections.abc import Iterator
from typing import Any

from infrawise_py.base.errors import BadFile
from infrawise_py.iac.declared import ABSENT, Declarations, Table, Value, unresolved
from infrawise_py.iac.terraform import terms, values
from infrawise_py.iac.terraform.dialect import native
from infrawise_py.iac.terraform.expressions import Names
from infrawise_py.iac.terraform.instances import Call, Instance, Root, Scope, dotted
from infrawise_py.iac.terraform.syntax import Block
from infrawise_py.model.facts import Gap
from infrawise_py.model.location import Location
from infrawise_py.model.scope import Scope as Source

_META_ARGUMENTS = ("count", "for_each", "depends_on", "provider")
_OF_A_MODULE_CALL = (*_META_ARGUMENTS, "providers", "source", "version")  # A resource can have a source of its own.
_NOT_SETTINGS = ("lifecycle", "provisioner", "connection")


def read_root(root: Root, source: str) -> Declarations:
    found = Declarations(Source(source=source, language="terraform"))
    found.parameters = {block.labels[0] for block in root.module.of_kind("variable")}
    with values.budget():
        _declare(found, Scope(root, root.module), None, None)
    return found


def _declare(found: Declarations, scope: Scope, site: Location | None, doubt: Gap | None) -> None:
    dialect = scope.root.dialect
    for block in scope.module.of_kind("resource", "data", "module"):
        if block.kind == "resource" and (provider := dialect.passed_over(block.labels[0])):
            found.passed_over.add(provider)
        if block.kind != "module" and block.labels[0] not in dialect.types:
            continue
        expansion = scope.expansion(block)
        gap = unresolved(f"{expansion.doubt} in {scope.prefix}{block.address}") if expansion.doubt else None
        for instance in expansion.instances:
            if gap and block.kind != "data":
                any_of_them = instance.names | {"count": {"index": values.unknown()}}
                found.unexpanded.append(
                    (gap, dialect.within_reach(block.labels[0], _arguments(scope, block, any_of_them).data))
                )
            if isinstance(instance, Call) and not (
                expansion.doubt == "for_each" and isinstance(instance.inside, Scope)
            ):
                # A module's default is changed where the module is called.
                _enter(found, instance, site or block.origin, doubt or gap)
            elif expansion.doubt != "for_each":
                arguments, shared = _arguments(scope, block, instance.names), _provider_arguments(instance)
                declared = native(instance.address, arguments, site or block.origin, doubt or gap)
                found.resources.append(dialect.adapt(declared._replace(repeat=_repeat(block), shared=shared)))


def _enter(found: Declarations, call: Call, site: Location, doubt: Gap | None) -> None:
    if isinstance(inside := call.inside, Scope):
        _declare(found, inside, site, doubt)
        return
    name, handed = call.scope.prefix + call.block.address, _arguments(call.scope, call.block, call.names).data
    if isinstance(inside, BadFile):
        found.unread[inside.path] = str(inside)
        found.unexpanded.append((Gap(f"{name} could not be read"), handed))
        return
    source = _without_secrets(call.block.literal("source"))
    reason = f"the remote module {source} is not fetched: run terraform init, or lint a plan"
    is_needed = call.scope.root.dialect.may_hold_a_consumer(source, handed)
    found.unexpanded.append((Gap(reason, by_design=not is_needed), handed))
    if is_needed:
        found.unread[f"{call.block.origin.file}#{call.block.address}"] = (
            f"{call.block.origin}: {call.block.address} is a remote module ({source}) that may hold a consumer. "
            "Run terraform init, or lint a plan."
        )


def _without_secrets(source: str) -> str:
    """A module's address can hold a password before its host, and a key in its query."""
    return re.sub(r"(?<=//).*@|^[^/]*@", "", source.partition("?")[0])


def _repeat(block: Block) -> str | None:
    given = ((name, block.arguments[name].text) for name in ("count", "for_each") if name in block.arguments)
    return next((f"{name} = {text}" for name, text in given if text), None)


def _provider_arguments(instance: Instance) -> Value:
    chosen = instance.block.arguments.get("provider")
    name = instance.block.labels[0].partition("_")[0] if chosen is None else dotted(chosen.term)
    if (configured := instance.scope.provider(name)) is None:
        return ABSENT
    scope, block = configured
    setting: Value = scope.once(("provider", block.origin), lambda: _arguments(scope, block, {}))
    return setting


def _arguments(scope: Scope, block: Block, names: Names) -> Value:
    """Nested blocks come as lists of tables, as in a plan."""
    arguments = Table()
    for name, argument in block.arguments.items():
        if name not in (_OF_A_MODULE_CALL if block.kind == "module" else _META_ARGUMENTS):
            text = None if isinstance(argument.term, terms.Literal) else argument.text
            data = _plain(scope.value(argument, names))
            arguments.put(name, Value(data, argument.origin, text and f"${{{text}}}"))
    for name in dict.fromkeys(each.name for each in block.blocks if each.name not in _NOT_SETTINGS):
        written = [each for each in block.blocks if each.name == name]
        tables = [table for each in written for table in _tables(scope, each, names)]
        is_open = any(isinstance(table, str) for table in tables)
        arguments.put(name, Value(values.unknown(tables) if is_open else tables, written[0].origin))
    return Value(arguments, block.origin)


def _tables(scope: Scope, block: Block, names: Names) -> Iterator[Any]:
    if block.kind != "dynamic":
        yield _arguments(scope, block, names).data
        return
    over = values.opened(scope.value(block.arguments["for_each"], names)) if "for_each" in block.arguments else None
    iterator = dotted(block.arguments["iterator"].term) if "iterator" in block.arguments else block.name
    is_known = isinstance(over, dict | list)
    doubt = None if is_known else values.unknown(over, name=None if over else f"for_each at {block.origin}")
    for key, item in values.pairs(over) if is_known else [(doubt, doubt)]:
        for content in block.nested("content"):
            table = _arguments(scope, content, names | {iterator: {"key": key, "value": item}}).data
            yield table if is_known else values.unknown(doubt, table)


def _plain(value: Any) -> Any:
    """Numbers and flags are text, as in a template."""
    values.spend()
    if isinstance(value, values.Lazy):
        return _plain(value.whole())
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return None if value is None else values.as_text(value)
