"""Reads what a Pulumi stack declares. Only inputs are settings: outputs hold a zero for whatever is not set."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from infrawise_py.base.files import display_path
from infrawise_py.base.words import count
from infrawise_py.iac.declared import ABSENT, Declared, Value
from infrawise_py.iac.eval import placeholders
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.pieces import Declarations, Output, Piece, single
from infrawise_py.iac.pulumi.inputs import Converter, Resource
from infrawise_py.iac.pulumi.states import State, States, states
from infrawise_py.iac.readers import Document
from infrawise_py.iac.terraform.dialect import Dialect
from infrawise_py.model.facts import Gap
from infrawise_py.model.location import NOWHERE, Location
from infrawise_py.model.scope import Scope

# A file and a line in the project's own source, as against a library's.
_POSITION = re.compile(r"project:///(?!.*(?:node_modules|site-packages|\.\.|\.sst)/)([^#]+)#([1-9]\d{0,8})(,\d+)?")


def read_stack(document: Document, fence: Fence, dialect: Dialect) -> Piece | None:
    """Returns the stack in a preview or a state, or None if the document is neither."""
    recorded = states(Value(document.content, Location(document.file)))
    if recorded is None:
        return None
    return single(document.file, lambda _: _Stack(document, fence, dialect, recorded).declare())


class _Stack:
    """The resources of one preview or state."""

    def __init__(self, document: Document, fence: Fence, dialect: Dialect, recorded: States) -> None:
        self._file, self._dialect, self._recorded = document.file, dialect, recorded
        self._project = _project_folder(document.path, fence)
        self._resources = _resources_by_urn(recorded, dialect)
        self._converter = Converter(self._resources, dialect, is_partial=recorded.omitted > 0)

    def declare(self) -> Declarations:
        declarations = Declarations(Scope(source=self._file, language="pulumi"))
        for resource in self._resources.values():
            if not _is_read(resource.type, self._dialect) and (note := self._dialect.passed_over(resource.type)):
                declarations.passed_over.add(note.replace("Terraform", "Pulumi"))
            declarations.resources.append(self._dialect.adapt(self._declared(resource)))
        stacks = [state for state in self._recorded.resources if state.token == "pulumi:pulumi:Stack"]
        outputs = [stack.entry.at("outputs").data for stack in stacks]
        exported = [self._converter.with_references(text) for text in placeholders.strings(outputs)]
        declarations.outputs = lambda: {"": Output(Value(exported))}
        if self._recorded.omitted:
            self._note_omitted(declarations)
        return declarations

    def _declared(self, resource: Resource) -> Declared:
        state = resource.state
        is_looked_up = state.entry.at("external").encoded == "true"
        arguments = shared = ABSENT
        if _is_read(resource.type, self._dialect):
            arguments = self._converter.arguments(resource, state.outputs if is_looked_up else state.entry.at("inputs"))
            provider_urn = state.entry.at("provider").encoded.rpartition("::")[0]
            if provider := self._resources.get(provider_urn):
                shared = self._converter.provider_settings(provider.state)
        return Declared(resource.id, resource.type, arguments, self._site(state), outside=is_looked_up, shared=shared)

    def _note_omitted(self, declarations: Declarations) -> None:
        """Notes that the resources which a preview leaves out may use, or watch, any resource that exists already."""
        unchanged = count(self._recorded.omitted, "unchanged resource")
        reason = f"{unchanged}, which a preview leaves out without --show-sames"
        existing = [resource.id for resource in self._resources.values() if resource.state.outputs.data]
        declarations.unexpanded.append((Gap(reason, by_design=True), list(map(placeholders.reference, existing))))
        for watcher_type in self._dialect.watchers:
            watcher = Declared(watcher_type, watcher_type, ABSENT, NOWHERE, doubt=Gap(reason))
            declarations.unseen.append(self._dialect.adapt(watcher))

    def _site(self, state: State) -> Location:
        """Returns the line of the program that made a resource, or else its entry in the document."""
        for frame in (state.entry, *state.entry.at("stackTrace").each()):
            if position := _POSITION.fullmatch(frame.at("sourcePosition").encoded):
                return Location(display_path(self._project / unquote(position[1]).lstrip("/")), int(position[2]))
        return state.entry.at("urn").origin


def _project_folder(file: Path, fence: Fence) -> Path:
    start = file.absolute().parent
    return next((folder for folder in (start, *start.parents) if fence.holds_file(folder / "Pulumi.yaml")), start)


def _is_read(resource_type: str, dialect: Dialect) -> bool:
    return dialect.reads(resource_type, lambda _: "")


def _resources_by_urn(recorded: States, dialect: Dialect) -> dict[str, Resource]:
    """Gives each resource a unique id. Where a name recurs, the type that findings are most often about keeps it."""
    by_urn = {state.urn: state for state in recorded.resources if state.entry.at("custom").encoded == "true"}
    types = {urn: dialect.from_pulumi(state.token) for urn, state in by_urn.items()}
    ids: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for urn in sorted(by_urn, key=lambda urn: (dialect.rank(types[urn]), urn)):
        state = by_urn[urn]
        name = state.name if _is_read(types[urn], dialect) else f"{types[urn]}.{state.name}"
        if uses[name]:
            name = f"{name} ({state.token.rpartition(':')[2]})"
        uses[name] += 1
        ids[urn] = name if uses[name] == 1 else f"{name.removesuffix(')')} {uses[name]})"
    return {urn: Resource(ids[urn], types[urn], state) for urn, state in by_urn.items()}
