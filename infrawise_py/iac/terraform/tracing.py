"""Follows a value that a plan does not know back through variables and outputs, to the resources that it waits for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from infrawise_py.iac import marks
from infrawise_py.iac.terraform.values import IDENTIFYING
from infrawise_py.model import addresses

_REFERENCE = re.compile(r"(?P<block>(?:data\.)?[\w-]+\.[\w-]+)(?P<index>\[[^\]]*\])?(?:\.(?P<attribute>[\w-]+))?")
# Known before a plan, so never the reason that a value is not.
_ALWAYS_KNOWN = ("path.", "count.", "each.key", "terraform.")
References = tuple[str, ...]  # Such as var.size or aws_sqs_queue.jobs[each.key].url.


class Binding(NamedTuple):
    """An expression's references, with the module and the instance in which it is evaluated."""

    references: References
    module: str
    owner: str = ""  # The instance's address.
    for_each: References = ()


@dataclass
class Trace:
    resources: dict[tuple[str, str], None] = field(default_factory=dict)  # Addresses, each with an attribute.
    unknowns: list[str] = field(default_factory=list)  # Inputs that nothing here gives.
    lost: bool = False  # The trail ran out, so the value may be anything.

    def add(self, other: "Trace") -> None:
        self.resources |= other.resources
        self.unknowns = self.unknowns or other.unknowns
        self.lost |= other.lost

    def undecided(self, name: str) -> str:
        mentioned = [marks.link(*pair) for pair in self.resources] + [marks.link(marks.ANYTHING)] * self.lost
        return marks.undecided(self.unknowns[0] if self.unknowns else name, mentioned)

    def only_link(self, kind: str = "") -> str | None:
        """The one resource that the value must stand for, if there is just one of this kind."""
        found = {
            address: attribute for address, attribute in self.resources if kind in ("", addresses.parse(address).type)
        }
        if len(found) != 1 or self.lost or (self.unknowns and not kind):
            return None
        ((address, attribute),) = found.items()
        return marks.link(address, attribute) if IDENTIFYING.fullmatch(attribute) else None


@dataclass
class Tracer:
    bindings: dict[tuple[str, str], Binding] = field(default_factory=dict)  # By module prefix, and var.x or output.x.
    instances: dict[str, dict[str, object]] = field(default_factory=dict)  # Each block's keys, with their settings.
    unnamed_attribute: str = ""  # Up to Terraform 1.0, a reference names a resource and none of its attributes.
    _traces: dict[Binding, Trace] = field(default_factory=dict)
    _paired: dict[tuple[str, str], bool] = field(default_factory=dict)

    def note_instance(self, address: str, settings: object) -> None:
        module, block, key = addresses.parse(address)
        self.instances.setdefault(module + block, {})[key] = settings

    def trace(self, binding: Binding) -> Trace:
        if binding not in self._traces:
            self._traces[binding] = trace = Trace()  # A cycle finds it empty.
            for reference in binding.references:
                self._follow(reference, binding, trace)
        return self._traces[binding]

    def _follow(self, reference: str, binding: Binding, trace: Trace) -> None:
        match = _REFERENCE.match(reference)
        if match is None or reference.startswith(_ALWAYS_KNOWN):
            return
        block, attribute = match["block"], match["attribute"] or ""
        if block == "each.value":
            # With for_each over a resource, each.value is the instance that has the same key.
            whole = [
                r if r.count(".") > 1 or r.startswith(("var.", "local.")) else f"{r}[each.key].{attribute}"
                for r in binding.for_each
            ]
            trace.add(self.trace(binding._replace(references=tuple(whole), for_each=())))
        elif block.startswith(("var.", "local.")):
            self._bound(binding.module, block, trace)
        elif block.startswith("module."):
            for prefix in (f"{module}." for module in self._chosen(binding, block, match["index"])):
                outputs = (name for at, name in self.bindings if at == prefix and name.startswith("output."))
                for name in [f"output.{attribute}"] if attribute else list(outputs):
                    self._bound(prefix, name, trace)
        else:
            trace.resources |= {
                (address, attribute or self.unnamed_attribute): None
                for address in self._chosen(binding, block, match["index"])
            }

    def _bound(self, module: str, name: str, trace: Trace) -> None:
        if (binding := self.bindings.get((module, name))) is not None:
            trace.add(self.trace(binding))
        else:  # A plan does not show locals, so one may lead to any resource here.
            trace.add(Trace(unknowns=[module + name], lost=not name.startswith("output.")))

    def _chosen(self, binding: Binding, block: str, index: str | None) -> Iterable[str]:
        address, owner = binding.module + block, addresses.parse(binding.owner)
        keys = self.instances.get(address, {})
        if index in ("[each.key]", "[count.index]"):
            index = owner.key if self._is_paired(owner.module + owner.block, address) else None
        return [address + key for key in ([index] if index and index in keys else keys)]

    def _is_paired(self, owner: str, target: str) -> bool:
        """A plan shows that an index uses count.index or each.key, and not how: it may add 1, or a suffix."""
        if (owner, target) not in self._paired:
            ours, theirs = self.instances.get(owner, {}), self.instances.get(target, {})
            if "[0]" in ours:  # Even with as many on each side it may go round, which is harmless if they are alike.
                is_paired = ours.keys() == theirs.keys() and all(each == theirs["[0]"] for each in theirs.values())
            else:
                others = theirs.keys() - ours.keys()
                is_paired = not any(key.strip('["]') in other for key in ours for other in others)
            self._paired[owner, target] = is_paired
        return self._paired[owner, target]
