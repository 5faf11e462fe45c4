"""The JSON of a plan, from `terraform show -json`."""

import re
from collections.abc import Iterator
from typing import Any

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.iac import marks
from infrawise_py.iac.declared import ABSENT, Declarations, Table, Value
from infrawise_py.iac.terraform.tracing import Binding, References, Tracer
from infrawise_py.model import addresses
from infrawise_py.model.facts import AWS_DEFAULT
from infrawise_py.model.scope import Scope
from infrawise_py.providers.aws.declared.stack import NAMEABLE
from infrawise_py.providers.aws.declared.terraform import TYPES, declare, other_provider

_IDENTIFIERS = (
    "arn",
    "url",
    "id",
    "stream_arn",
    "invoke_arn",
    "qualified_arn",
    "qualified_invoke_arn",
    "address",
    "endpoint",
)
_NAMING = re.compile(r"name|^tags|description")
_WORD = re.compile(r"[^\s\"',]+")
_HOST = re.compile(r"[\w.-]+\.rds\.[\w.-]+")


def read_plan(document: Table, file: str) -> Declarations:
    plan = Value(document, f"{file}:1")
    if plan.at("errored").data == "true":
        raise InfrawiseError(f"{file} is a plan that ended in an error, so it may lack resources. Plan again.")
    tracer, found = Tracer(), Declarations(Scope(source=file, language="terraform"))
    for name, _ in plan.at("variables").entries():
        tracer.bindings["", f"var.{name}"] = Binding((), "")
    resources = list(
        _resources(plan.at("planned_values", "root_module"), plan.at("configuration", "root_module"), tracer)
    )
    unknown = {
        each.at("address").text: each.at("change", "after_unknown") for each in plan.at("resource_changes").each()
    }
    # What exists already is named by its real ARN or URL, not by a reference.
    existing = {
        text: marks.link(resource.at("address").text, key)
        for resource, _ in resources
        for key in _IDENTIFIERS
        if _identifies(key, resource.at("type").text)
        and re.search("[:.]|^subnet-", text := resource.at("values", key).text)
    }
    providers = plan.at("configuration", "provider_config").entries()
    has_default_tags = any(provider.at("expressions", "default_tags").data for _, provider in providers)
    for resource, configuration in resources:
        address, kind = resource.at("address"), resource.at("type").text
        arguments = Value(Table(), address.origin)
        if kind in TYPES:
            binding = Binding((), addresses.parse(address.text).module, address.text, _each(configuration))
            reader = _Arguments(tracer, binding, address, {} if resource.at("mode").text == "data" else existing)
            written = configuration.at("expressions") if configuration.data else None
            arguments = reader.table(resource.at("values"), unknown.get(address.text, ABSENT), written, top=True)
            # The provider also leaves it unknown for a resource that has no tags at all.
            if has_default_tags and unknown.get(address.text, ABSENT).at("tags_all").data == "true":
                arguments.data.put("tags_all", Value(marks.undecided(f"{address.text}.tags_all"), address.origin))
        elif resource.at("mode").text != "data" and (provider := other_provider(kind)):
            found.passed_over.add(provider)
        found.resources.append(declare(address.text, arguments, address.origin))
    return found


def _identifies(key: str, kind: str) -> bool:
    """A resource that only joins two others repeats their identifiers as its own."""
    name = TYPES.get(kind, ("",))[0]
    return name.startswith("RDS::") or (name in NAMEABLE and key not in ("address", "endpoint"))


def _resources(module: Value, configuration: Value, tracer: Tracer) -> Iterator[tuple[Value, Value]]:
    """Each planned resource, with its block in the configuration."""
    prefix = f"{module.at('address').text}." if module.at("address").data else ""
    blocks = {block.at("address").text: block for block in configuration.at("resources").each()}
    for name, output in configuration.at("outputs").entries():
        tracer.bindings[prefix, f"output.{name}"] = Binding(_expression(output.at("expression")), prefix)
    for resource in module.at("resources").each():
        tracer.note_instance(resource.at("address").text, _settings(resource))
        local = f"{'data.' * (resource.at('mode').text == 'data')}{resource.at('type').text}.{resource.at('name').text}"
        yield resource, blocks.get(local, ABSENT)
    for child in module.at("child_modules").each():
        address = child.at("address").text
        key = addresses.parse(address).key
        call = configuration.at("module_calls", address.removeprefix(f"{prefix}module.").removesuffix(key))
        tracer.note_instance(address, [_settings(each) for each in child.at("resources").each()])
        for name, _ in call.at("module", "variables").entries():
            given = _expression(call.at("expressions", name))
            tracer.bindings[f"{address}.", f"var.{name}"] = Binding(given, prefix, address, _each(call))
        yield from _resources(child, call.at("module"), tracer)


def _settings(resource: Value) -> dict[str, Any]:
    return {key: value.data for key, value in resource.at("values").entries() if not _NAMING.search(key)}


def _each(block: Value) -> References:
    return _expression(block.at("for_each_expression"))


def _expression(setting: Value) -> References:
    """A plan lists every prefix of a reference too, and leaves out an index that is itself an expression."""
    listed = [each.text for each in setting.at("references").each()]
    longest = [r for r in listed if not any(other.startswith((f"{r}.", f"{r}[")) for other in listed)]
    index = next((f"[{name}]" for name in ("each.key", "count.index") if name in listed), "")
    bare = [r for r in longest if re.fullmatch(r"(aws_\w+|module)\.[\w-]+", r)]
    # Beside a variable or a local, the key may be looked up in it.
    keyed = {r: r + index + ".arn" * r.startswith("aws_") for r in bare if index and len(longest) == len(bare) + 1}
    return tuple(keyed.get(r, r) for r in longest)


class _Arguments:
    def __init__(self, tracer: Tracer, binding: Binding, address: Value, existing: dict[str, str]) -> None:
        self._tracer, self._binding, self._address, self._existing = tracer, binding, address, existing

    def table(self, values: Value, unknown: Value, written: Value | None, *, top: bool = False) -> Value:
        """`written` is None where the configuration does not show the block, as for a dynamic one."""
        arguments = Table()
        keys = [key for part in (values, unknown, written or ABSENT) for key, _ in part.entries()]
        for key in dict.fromkeys(keys):
            value, pending = values.at(key), unknown.at(key)
            expression = None if written is None else written.at(key)
            is_set = expression is None or expression.data is not None
            left_out = isinstance(values.data, dict) and key not in values.data and unknown.data is None
            if pending.data == "true" or (left_out and expression is not None and expression.at("references").data):
                # An argument that the provider computes when it is not set is "unknown" too, and means its default.
                if is_set and not (top and key in _IDENTIFIERS and expression is None):
                    arguments.put(key, self._traced(key, expression))
            elif isinstance(value.data, list) and value.data and isinstance(value.data[0], dict):
                arguments.put(key, self._blocks(value, pending, expression))
            elif key == "variables" and any(flag.data == "true" for _, flag in pending.entries()):
                arguments.put(key, self._environment(value, expression))
            elif isinstance(pending.data, list) and "true" in pending.data:
                arguments.put(key, self._traced("", expression))
            elif value.data is not None:
                own = top and key in _IDENTIFIERS and not is_set
                arguments.put(
                    key, Value(None if own else self._linked(value.data), value.origin if is_set else AWS_DEFAULT)
                )
        return Value(arguments, self._address.origin)

    def _blocks(self, values: Value, unknown: Value, written: Value | None) -> Value:
        items, flags, blocks = values.each(), unknown.each(), [] if written is None else written.each()
        matched: list[Value | None] = [*blocks] if len(blocks) == len(items) else [None] * len(items)
        parts = zip(items, flags if len(flags) == len(items) else [ABSENT] * len(items), matched, strict=True)
        return values._replace(data=[self.table(*part).data for part in parts])

    def _traced(self, key: str, expression: Value | None) -> Value:
        name = f"{self._address.text}.{key}".rstrip(".")
        if expression is None:
            return Value(marks.undecided(name, [marks.link(marks.ANYTHING)]), self._address.origin)
        trace = self._tracer.trace(self._binding._replace(references=_expression(expression)))
        value = self._environment(ABSENT, expression).data if key == "variables" else trace.value(key, name)
        return Value(value, expression.origin)

    def _environment(self, known: Value, expression: Value | None) -> Value:
        trace = self._tracer.trace(self._binding._replace(references=_expression(expression or ABSENT)))
        linked = {f"#{number}": marks.link(*pair) for number, pair in enumerate(trace.resources)}
        values = {key: self._linked(value.data) for key, value in known.entries()} | linked
        return Value(trace.undecided("an environment") if trace.lost or expression is None else values, known.origin)

    def _linked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._linked(item) for item in value]
        if isinstance(value, Table):
            return Table((key, each._replace(data=self._linked(each.data))) for key, each in Value(value, "").entries())
        if not isinstance(value, str):
            return value
        return _HOST.sub(self._link, _WORD.sub(self._link, value))

    def _link(self, match: re.Match[str]) -> str:
        base, _, qualifier = match[0].rpartition(":")
        if match[0] not in self._existing and ":function:" in base and base in self._existing:
            return f"{self._existing[base]}:{qualifier}"
        return self._existing.get(match[0], match[0])
