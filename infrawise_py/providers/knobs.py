"""A change of one setting on Cloudflare, Google Cloud or Azure: as a fragment to paste, and as a write to its file."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import Any

import yaml

from infrawise_py.iac.editing.editor import Uneditable, Write
from infrawise_py.iac.editing.placing import Dial, Number, placed
from infrawise_py.iac.editing.sources import Sources
from infrawise_py.iac.sheets import spelled_as
from infrawise_py.model.delivery import Deliveries
from infrawise_py.model.facts import unseal
from infrawise_py.model.fixes import Change, Code, Knob
from infrawise_py.model.location import NOWHERE, KeyPath, Location

_GROWING = ("lease", "renewal", "attempts", "retention")


def _nested(path: KeyPath, value: Any) -> Any:
    return reduce(lambda inner, key: [inner] if isinstance(key, int) else {key: inner}, reversed(path), value)


def _in_hcl(knob: Knob, value: Any) -> str:
    _, kind, label, *outer, last = knob.path
    name = last if str(last).isidentifier() else json.dumps(last)
    lines = [f"{name} = {json.dumps(value)}"]
    for key in reversed(outer):
        lines = [f"{key}{' =' * (knob.is_in_an_object and key == outer[-1])} {{", *(f"  {line}" for line in lines), "}"]
    return "\n".join([f'resource "{kind}" "{label}" {{', "  # ...", *(f"  {line}" for line in lines), "}"])


def _in_pulumi(knob: Knob, value: Any) -> str:
    keys = tuple(re.sub(r"_(\w)", lambda found: found[1].upper(), str(key)) for key in knob.path[3:])
    return (
        f"// In the arguments of {json.dumps(knob.path[2])}:\n"
        + re.sub(r'"(\w+)":', r"\1:", json.dumps(_nested(keys, value)))[1:-1]
    )


def _in_toml(knob: Knob, value: Any) -> str:
    table = ".".join(str(key) for key in knob.path[:-1] if not isinstance(key, int))
    return f"[[{table}]]\n# ...\n{knob.path[-1]} = {json.dumps(value)}"


def _in_json(knob: Knob, value: Any) -> str:
    """From the list item that holds it, if one does."""
    start = max((at + 1 for at, key in enumerate(knob.path) if isinstance(key, int)), default=0)
    return json.dumps(_nested(knob.path[start:], value), indent=2)


def _in_yaml(knob: Knob, value: Any) -> str:
    return yaml.safe_dump(_nested(knob.path, value), sort_keys=False).rstrip()


_WRITERS = {"terraform": _in_hcl, "pulumi": _in_pulumi, "toml": _in_toml, "json": _in_json, "yaml": _in_yaml}


def fragment(changes: Sequence[Change]) -> Code | None:
    knobs = [(each.knob, spelled_as(each.knob, each.value)) for each in changes if each.knob is not None]
    if not knobs or any(
        knob.language not in _WRITERS or (knob.example and knob.language != "terraform") for knob, _ in knobs
    ):
        return None
    texts = (knob.example or _WRITERS[knob.language](knob, value) for knob, value in knobs)
    return Code(knobs[0][0].language, "\n\n".join(dict.fromkeys(texts)))


class KnobWriter:
    dials = tuple(
        Dial(name, name, max if name in _GROWING else None)
        for name in (*_GROWING, "ceiling", "timeout", "batch", "dead_letter")
    )

    def __init__(self, inventory: Deliveries, changes: Collection[Change], sources: Sources) -> None:
        self._inventory, self._sources = inventory, sources
        self._changed = {each.resource for each in changes}

    def names(self, change: Change) -> set[str]:
        return {change.setting, change.knob.field if change.knob else ""}

    def writes(self, change: Change) -> Iterator[tuple[Write, Dial | None]]:
        knob, part = change.knob, self._inventory.resources[change.resource]
        if knob is None or knob.example:
            raise Uneditable("it takes more than one setting")
        if knob.language == "pulumi" or (knob.language == "terraform") != knob.file.endswith((".tf", ".tofu")):
            raise Uneditable(f"{knob.file} is not edited, since it is generated")
        editor, fact = self._sources.editor(knob.file), getattr(part, knob.field)
        node = editor.nearest(knob.path)
        if editor.source(node).startswith('"[') or (knob.is_in_an_object and len(knob.path) - len(node.path) > 1):
            raise Uneditable(f"{knob.path[-1]} is not written out in {knob.file}")
        others = (
            getattr(each, knob.field, None)
            for each in self._inventory.resources.values()
            if each.arn not in self._changed
        )
        origin = fact.origin if isinstance(fact.origin, Location) else NOWHERE
        is_shared = any(each is not None and each.origin == origin for each in others)
        now = Number(
            unseal(fact, None),
            origin,
            knob.field in _GROWING,
            is_shared,
            [*filter(None, map(Location.parse, part.calls))],
        )
        write = placed(Write(knob.file, knob.path, spelled_as(knob, change.value)), self._sources, now)
        yield write, next((each for each in self.dials if each.field == knob.field and knob.form == "number"), None)
