"""Plugins are never run. Each is named, and what the usual ones may change is unread."""

import re
from collections.abc import Iterator

from infrawise_py.iac import marks
from infrawise_py.iac.declared import ABSENT, Declared, Table, Value
from infrawise_py.iac.pieces import Declarations
from infrawise_py.iac.serverless.variables import Variables, anything
from infrawise_py.model.facts import Gap

_READ = ("serverless-lift",)
_ALARMING = re.compile(r"alarm|alert|slic-watch")
_SWITCHES = ("Set", "ElseSet", "Exclude", "ElseExclude")


def note_plugins(variables: Variables, found: Declarations) -> None:
    listed = variables.whole(variables.at("plugins"))
    plugins = listed.at("modules") if isinstance(listed.data, dict) else listed
    for name in (marks.shown(each.text) for each in plugins.each() if each.text not in _READ):
        found.passed_over.add(f"what the Serverless plugin {name} changes")
        if _ALARMING.search(name):
            gap = Gap(f"the plugin {name} may add alarms")
            found.unseen.append(Declared(name, "CloudWatch::Alarm", ABSENT, listed.origin, doubt=gap))


def with_switches(variables: Variables, sections: Value) -> Value:
    """serverless-plugin-ifelse sets and removes values under conditions that are JavaScript."""
    for path in _switched(variables):
        sections = _unknown_at(sections, path.split("."), anything(f"{path}, which serverlessIfElse changes,"))
    return sections


def _switched(variables: Variables) -> Iterator[str]:
    for block in variables.whole(variables.at("custom", "serverlessIfElse")).each():
        for switch in _SWITCHES:
            paths = [path for path, _ in block.at(switch).entries()] or [each.text for each in block.at(switch).each()]
            # A function, an event or a resource that one stage leaves out is still deployed by another.
            whole = r"functions\.[^.]+(\.events(\.\d+)?)?|resources(\.[^.]+){0,2}"
            yield from (path for path in paths if switch.endswith("Set") or not re.fullmatch(whole, path))


def _unknown_at(value: Value, path: list[str], unknown: Value) -> Value:
    if not path or len(path) > 20:
        return unknown._replace(origin=value.origin)
    key, *rest = path
    if isinstance(value.data, list):
        items = (_unknown_at(each, rest, unknown) if str(n) == key else each for n, each in enumerate(value.each()))
        return value._replace(data=[each.data for each in items])
    if isinstance(value.data, dict):
        return value._replace(data=Table([*value.entries(), (key, _unknown_at(value.at(key), rest, unknown))]))
    return unknown._replace(origin=value.origin) if value.data is None and len(path) <= 3 else value
