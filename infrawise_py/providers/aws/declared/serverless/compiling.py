"""The resources that the framework generates, and the author's own laid over them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count, zip_longest
from typing import Any

from msgspec.structs import replace

from infrawise_py.iac import marks
from infrawise_py.iac.declared import ABSENT, Table, Value, composed
from infrawise_py.model.facts import NOT_ASKED, Gap
from infrawise_py.model.location import Location
from infrawise_py.model.resource import Generated

DEFAULT = Location("Serverless Framework default", 0)


def normalized(name: str) -> str:
    name = name.replace("-", "Dash").replace("_", "Underscore")
    return name[:1].upper() + name[1:]


def alphanumeric(name: str) -> str:
    """Of a name with an unknown part, only the start is known."""
    known = re.sub(r"[^A-Za-z0-9]", "", marks.shown(name).partition("${")[0])
    return known[:1].upper() + known[1:] + "*" * marks.is_marked(name)


def setting(value: Value, default: str | None = None) -> Value:
    """To the framework, empty text is as good as none."""
    return value if value.data not in (None, "") else ABSENT if default is None else Value(default, DEFAULT)


def is_unknown(value: Value) -> bool:
    return isinstance(value.data, str) and marks.is_marked(value.data)


def merged(under: Value, over: Value) -> Value:
    """Mappings merge by key and lists by position."""
    if isinstance(under.data, list) and isinstance(over.data, list):
        pairs = zip_longest(under.each(), over.each(), fillvalue=ABSENT)
        return over._replace(data=[merged(*pair).data for pair in pairs])
    if not (isinstance(under.data, dict) and isinstance(over.data, dict)) or _is_intrinsic(under, over):
        return over.otherwise(under)
    below, above = dict(under.entries()), dict(over.entries())
    parts = ((key, merged(below.get(key, ABSENT), above.get(key, ABSENT))) for key in below | above)
    return under._replace(data=Table(parts))


def _is_intrinsic(*values: Value) -> bool:
    return any(len(value.data) == 1 and next(iter(value.data)).startswith(("Ref", "Fn::")) for value in values)


@dataclass
class Compiled:
    stage: str
    taken: set[str]  # The logical ids of the author's own resources.
    resources: dict[str, Value] = field(default_factory=dict)  # By the names that the author would know them by.
    ids: dict[str, str] = field(default_factory=dict)  # Those names, by logical id. One may end in *.
    generated: dict[str, Generated] = field(default_factory=dict)
    unexpanded: list[tuple[Gap, object]] = field(default_factory=list)
    lost: list[Value] = field(default_factory=list)  # Unknown values that stand for whole functions or resources.

    def free(self, name: str) -> str:
        names = (name if number == 1 else f"{name}{number}" for number in count(1))
        return next(each for each in names if each not in self.resources and each not in self.taken)

    def add(
        self, id: str, kind: str, site: Location, properties: dict[str, Any], how: Generated, condition: Value = ABSENT
    ) -> str:
        """Returns a link to it."""
        self.resources[id] = composed(site, {"Type": f"AWS::{kind}", "Condition": condition, "Properties": properties})
        logical = how.logical_id.partition("*")[0] + "*" * ("*" in how.logical_id)
        if logical:
            self.ids[logical] = id
        varies = "*" in logical or (bool(self.stage) and alphanumeric(self.stage).lower() in logical.lower())
        self.generated[id] = replace(how, logical_id="" if varies else logical)
        return marks.link(id)

    def lose(self, value: Value, *mentioned: str) -> None:
        self.lost.append(value)
        self.unexpanded.append((value.gap or NOT_ASKED, [value.data, *mentioned]))

    def lay(self, section: str, entries: Iterable[tuple[str, Value]]) -> None:
        """`Resources` is merged all the way down. `extensions` replaces each property whole."""
        unsure = {logical[:-1]: id for logical, id in self.ids.items() if logical.endswith("*")}
        for logical, entry in entries:
            id = self.ids.get(logical, logical)
            if is_unknown(entry):
                self.lose(entry)
            elif id in self.resources and (logical in self.ids or section == "extensions"):
                self._override(id, section, entry)
            elif entry.at("Type").data is not None or logical.startswith("Fn::"):
                self.resources[logical] = entry
            else:  # It changes what no rule looks at, or a resource whose logical id is not known.
                for id in (id for start, id in unsure.items() if logical.startswith(start)):
                    unknown = marks.undecided(f"{logical}, which may change {id},", [marks.link(marks.ANYTHING)])
                    keys = (key for key, _ in entry.at("Properties").entries())
                    self._override(id, section, composed(entry.origin, {"Properties": dict.fromkeys(keys, unknown)}))

    def _override(self, id: str, section: str, entry: Value) -> None:
        under, keys = self.resources[id], [key for key, _ in entry.at("Properties").entries()]
        if section == "extensions":
            kept = Table(each for each in under.at("Properties").entries() if each[0] not in keys)
            under = under._replace(data=Table([*under.entries(), ("Properties", Value(kept, under.origin))]))
        self.resources[id] = merged(under, entry)
        if id in self.generated:
            self.generated[id].overrides.update(dict.fromkeys(keys, section))
