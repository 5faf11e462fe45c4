"""The resources in a preview, an export, a backend's checkpoint or SST's state."""

from typing import NamedTuple

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.iac.declared import ABSENT, Value

_GONE = ("delete", "delete-replaced", "discard", "discard-replaced", "remove-pending-replace")
_NEW = ("create", "replace", "create-replacement")


class State(NamedTuple):
    entry: Value
    outputs: Value  # Absent until it exists.

    @property
    def urn(self) -> str:
        return self.entry.at("urn").text

    @property
    def name(self) -> str:
        return self.urn.split("::", 3)[-1]

    @property
    def token(self) -> str:
        return self.entry.at("type").text


class States(NamedTuple):
    resources: list[State]
    omitted: int = 0  # Unchanged resources that a preview leaves out.


def states(document: Value) -> States | None:
    """None if the document is something else."""
    if isinstance(document.at("steps").data, list):
        return _previewed(document)
    latest = document.at("deployment").otherwise(document.at("checkpoint", "latest")).otherwise(document.at("latest"))
    if not isinstance(latest.at("resources").data, list):
        return None
    kept = (each for each in latest.at("resources").each() if each.at("delete").text != "true")
    return States([State(each, each.at("outputs")) for each in kept])


def _previewed(preview: Value) -> States:
    if any(each.at("severity").text == "error" for each in preview.at("diagnostics").each()):
        raise InfrawiseError(f"{preview.origin.file} is a preview that ended in an error, so it may lack resources.")
    steps = [step for step in preview.at("steps").each() if step.at("op").text not in _GONE]
    found = {}
    for step in steps:
        entry, is_new = step.at("newState"), step.at("op").text in _NEW
        outputs = ABSENT if is_new else step.at("oldState", "outputs").otherwise(entry.at("outputs"))
        found[step.at("urn").text] = State(entry.otherwise(step.at("oldState")), outputs)
    same = preview.at("changeSummary", "same").text
    omitted = int(same[:9]) - sum(step.at("op").text == "same" for step in steps) if same.isdecimal() else 0
    return States(list(found.values()), max(omitted, 0))
