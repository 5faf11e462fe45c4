"""The folders of a configuration, each parsed once, and which of them call which."""

import dataclasses
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from infrawise_py.base.errors import BadFile, InfrawiseError
from infrawise_py.base.files import display_path, read_text, real
from infrawise_py.iac.declared import Value
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.terraform import terms
from infrawise_py.iac.terraform.syntax import MAX_BYTES, Argument, Block, parse_file, parse_text
from infrawise_py.model.location import NOWHERE

MAX_DEPTH = 30
_CODE = re.compile(r"(?P<stem>[^.].*)\.(?P<language>tf|tofu)(?P<json>\.json)?")
_ADDRESSED = ("resource", "data", "module", "variable", "output")


@dataclass(eq=False)
class Module:
    folder: Path
    blocks: dict[str, Block] = field(default_factory=dict)  # By address, with overrides merged in.
    locals: dict[str, Argument] = field(default_factory=dict)
    providers: dict[str, Block] = field(default_factory=dict)  # Such as aws, or aws.west.
    fault: BadFile | None = None  # Nothing in it can be trusted then: the bad file may override any of it.
    is_described: bool = False  # It is the dialect's description of a registry module, and no file of the user's.

    def of_kind(self, *kinds: str) -> list[Block]:
        return [block for block in self.blocks.values() if block.kind in kinds]


class Modules:
    def __init__(self, fence: Fence) -> None:
        self.fence = fence
        self._under: dict[tuple[Module, str], list[Block] | None] = {}
        self._sources: dict[tuple[Module, str], Path] = {}
        self._modules: dict[Path, Module] = {}

    def __getitem__(self, folder: Path) -> Module:
        if (key := folder if folder in self._modules else real(folder)) not in self._modules:
            self._modules[key] = module = Module(key)
            for path in _code_in(key):
                self._add(module, path)
        return self._modules[key]

    @staticmethod
    @cache
    def described(file: Path, release: int) -> Module:
        """A description tells the versions of its module apart by `local.release`."""
        module = Module(file.parent, locals={"release": Argument(NOWHERE, terms.Literal(release))}, is_described=True)
        for block in parse_text(file.read_text("utf-8"), NOWHERE.file).blocks:
            _merge(module, block, overrides=False)
        return module

    def _add(self, module: Module, path: Path) -> None:
        try:
            for block in parse_file(self.fence.checked(path)).blocks:
                _merge(module, block, overrides=_is_override(path))
        except InfrawiseError as error:
            module.fault = module.fault or BadFile(display_path(path), str(error))
            with suppress(InfrawiseError):  # The modules that it calls must not be mistaken for roots.
                calls = parse_file(self.fence.checked(path), lenient=True).nested("module")
                module.blocks |= {call.address: call for call in calls}

    def local_source(self, module: Module, call: Block) -> Path | None:
        """The folder that a call names, if it names one."""
        source = call.literal("source")
        if not is_local(source):
            return None
        if (module, source) in self._sources:
            return self._sources[module, source]
        folder = module.folder / source.replace("\0", "")
        if not self.fence.admits_module(folder):
            raise BadFile(call.origin.file, f"{call.origin}: the module is outside {self.fence.name}.")
        if not _code_in(folder):
            raise BadFile(display_path(folder), f"{call.origin}: the module's folder {source} is missing, or empty.")
        return self._sources.setdefault((module, source), real(folder))

    def resources_under(self, module: Module, call: Block) -> list[Block] | None:
        """The blocks of a local module and of those under it. None if one of them is remote, or cannot be read."""
        if (key := (module, call.address)) not in self._under:
            self._under[key] = None  # For a cycle.
            with suppress(InfrawiseError):
                if (folder := self.local_source(module, call)) is not None and not (inner := self[folder]).fault:
                    parts = [self.resources_under(inner, each) for each in inner.of_kind("module")]
                    if None not in parts:
                        blocks = [*inner.of_kind("resource", "data"), *(each for part in parts for each in part or ())]
                        self._under[key] = list({id(each): each for each in blocks}.values())
        return self._under[key]

    def called_by(self, folder: Path) -> set[Path]:
        """Every local module under this one."""
        found: set[Path] = set()
        pending = [self[folder]]
        while pending:
            module = pending.pop()
            for call in module.of_kind("module"):
                with suppress(InfrawiseError):
                    if (child := self.local_source(module, call)) and child not in found:
                        found.add(child)
                        pending.append(self[child])
        return found

    def fetched(self, root: Path) -> dict[str, Path]:
        """The remote modules that `terraform init` has put on the disk, by the names of the calls that lead to each."""
        with suppress(InfrawiseError, ValueError, RecursionError):
            manifest = self.fence.checked(root / ".terraform/modules/modules.json")
            listed = Value(json.loads(read_text(manifest, "file", MAX_BYTES))).at("Modules").each()
            folders = {each.at("Key").text: root / each.at("Dir").text for each in listed}
            return {key: folder for key, folder in folders.items() if self.fence.holds(folder) and _code_in(folder)}
        return {}


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", "/")) or source in (".", "..")


def _is_override(path: Path) -> bool:
    return re.search(r"(^|_)override\.(tf|tofu)(\.json)?$", path.name) is not None


def _code_in(folder: Path) -> list[Path]:
    """Override files come last. OpenTofu's file takes the place of Terraform's of the same name."""
    try:
        matches = [match for path in folder.iterdir() if (match := _CODE.fullmatch(path.name)) and not path.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise BadFile(
            display_path(folder), f"Cannot read the folder {display_path(folder)}: {error.strerror}."
        ) from None
    chosen = {match.group("stem", "json"): match[0] for match in sorted(matches, key=lambda match: match[0])}
    return sorted((folder / name for name in chosen.values()), key=_is_override)


def _merge(module: Module, block: Block, *, overrides: bool) -> None:
    if block.kind == "locals":
        module.locals |= block.arguments
    elif block.kind == "provider":
        name = ".".join(filter(None, (*block.labels, block.literal("alias"))))
        module.providers[name] = _overridden(module.providers.get(name), block)
    elif block.kind in _ADDRESSED and block.labels:
        if (earlier := module.blocks.get(block.address)) is not None and not overrides:
            raise InfrawiseError(f"{block.origin}: {block.address} is declared already, at {earlier.origin}.")
        module.blocks[block.address] = _overridden(earlier, block)


def _overridden(earlier: Block | None, block: Block) -> Block:
    if earlier is None:
        return block
    replaced = {*block.arguments, *(new.name for new in block.blocks)}
    kept = [each for each in earlier.blocks if each.name not in replaced]
    return dataclasses.replace(earlier, arguments=earlier.arguments | block.arguments, blocks=kept + block.blocks)
