"""Finds infrastructure code by its content, and reads each piece. One bad piece costs only itself."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.base.files import MIB, PathLike, display_path, read_text, real
from infrawise_py.base.words import some
from infrawise_py.checking.assess import Reading
from infrawise_py.iac import other_code
from infrawise_py.iac.declared import Declarations, unreadable
from infrawise_py.iac.documents import load_document
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.search import Search
from infrawise_py.providers.aws.declared.build import build
from infrawise_py.providers.aws.declared.cloudformation import is_template, read_template
from infrawise_py.providers.aws.declared.cloudformation.nesting import with_passed_parameters

MAX_TEMPLATE_BYTES = 16 * MIB
MAX_PLAN_BYTES = 256 * MIB
HCL_SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")
_TEMPLATE_SUFFIXES = {".yaml", ".yml", ".json", ".jsonc", ".json5", ".template", ".cfn"}
_JSON_START = r"\A(?:\s++|(?://|#(?!!)).*+|/\*(?s:.*?)\*/)*+\{"
_HAS_RESOURCES = re.compile(rf"""{_JSON_START}(?s:.*?)"Resources"\s*:|(?m:^[ \t]*["']?Resources["']?[ \t]*:)""")
_IS_SURELY_TEMPLATE = re.compile(rf"""{_JSON_START}|(?m:^["']?(Resources|AWSTemplateFormatVersion)["']?[ \t]*:)""")
_IS_PLAN = re.compile(r'^\s*\{(?=(?s:.*?)"format_version"\s*:)(?=(?s:.*?)"(planned_values|terraform_version)"\s*:)')
_PARAMETER_NAME = re.compile(r"(AWS::)?[\w.-]+")


def read_code(
    paths: Sequence[PathLike],
    parameters: Mapping[str, str],
    var_files: Sequence[PathLike],
    excluded: Sequence[str],
    tag_keys: Sequence[str],
    fence: Fence,
) -> list[Reading]:
    if not paths:
        raise InfrawiseError("Name a file or a folder to lint.")
    if not all(map(_PARAMETER_NAME.fullmatch, parameters)):  # It may be a value, mistyped, so it is not repeated.
        raise InfrawiseError("--parameter takes NAME=VALUE, and one of the names is not a parameter's.")
    finds = _Finds(Search(fence, excluded), parameters)
    for path in map(Path, paths):
        finds.add(path)
    where = some([str(path) for path in paths])
    if var_files and not finds.modules:
        raise InfrawiseError(f"--var-file is for Terraform code, and {where} holds none.")
    found = finds.pieces([Path(file) for file in var_files], fence)
    faults = [(path, reason) for piece in found for path, reason in piece.unread.items()]
    named = {display_path(path) for path in paths if not Path(path).is_dir()}
    is_hopeless = all(piece.failed for piece in found)
    if fatal := [reason for path, reason in faults if is_hopeless or path in named]:
        more = f" {len(fatal) - 1} more could not be read either." if len(fatal) > 1 else ""
        raise InfrawiseError(fatal[0] + more)
    if not found:
        raise InfrawiseError(f"Nothing to lint in {where}: it declares no resource.")
    declared = {name for piece in found for name in piece.parameters}
    for name in () if any(piece.failed for piece in found) else parameters.keys() - declared:
        raise unknown_name("parameter or variable", name, declared)
    next(piece for piece in found if not piece.failed).passed_over.update(finds.passed_over())
    return [build(piece, tag_keys) for piece in found]


class _Finds:
    def __init__(self, search: Search, parameters: Mapping[str, str]) -> None:
        self.modules: dict[Path, Path] = {}
        self._search, self._parameters = search, parameters
        self._seen: dict[Path, bool] = {}  # Whether each file is code.
        self._read: dict[Path, Declarations] = {}
        self._hcl: list[Path] = []
        self._others: dict[Path, other_code.Kind] = {}

    def add(self, path: Path) -> None:
        if not os.path.lexists(path):
            if "=" in path.name:
                raise InfrawiseError("A path that holds = does not exist. Give each NAME=VALUE its own --parameter.")
            raise InfrawiseError(f"{path} does not exist.")
        is_folder, unreadable_before = path.is_dir(), len(self._search.unreadable)
        if not is_folder and self._search.excludes(path):
            return
        files = self._search.files(path) if is_folder else [(path, False)]
        is_code = [self._meet(file, named=not is_folder, ignored=ignored) for file, ignored in files]
        if not any(is_code) and len(self._search.unreadable) == unreadable_before:
            hint = "".join(f" It passed over {each}." for each in self.passed_over())
            raise InfrawiseError(f"Nothing to lint in {path}: it holds no template, Terraform code or plan.{hint}")

    def pieces(self, var_files: list[Path], fence: Fence) -> list[Declarations]:
        def read_again(file: Path, parameters: Mapping[str, str]) -> Declarations:
            return _read_file(file, parameters, is_sure=False) or self._read[file]

        found = with_passed_parameters(self._read, self._parameters, read_again)
        if self.modules:
            from infrawise_py.iac.terraform.configuration import read_configurations

            found += read_configurations(list(self.modules.values()), self._parameters, var_files, fence)
        found += other_code.unbuilt(self._others, [*self._read, *self._hcl])
        return found + [unreadable(folder, reason) for folder, reason in self._search.unreadable.items()]

    def passed_over(self) -> list[str]:
        links = some(self._search.outside, other_code.NAMED)
        return [*other_code.passed_over(self._others), *[f"the links {links}, which lead outside"] * bool(links)]

    def _meet(self, file: Path, *, named: bool, ignored: bool) -> bool:
        """Whether it is code."""
        if file.name.lower().endswith(HCL_SUFFIXES):
            if not ignored:
                self.modules.setdefault(real(file.parent), file.parent)
                self._hcl.append(file)
            return not ignored
        if (key := real(file)) not in self._seen:
            try:
                self._seen[key] = self._look_at(file, named=named, ignored=ignored)
            except InfrawiseError as error:
                self._read[file], self._seen[key] = unreadable(display_path(file), str(error)), True
        return self._seen[key]

    def _look_at(self, file: Path, *, named: bool, ignored: bool) -> bool:
        is_stream = file.exists() and not file.is_file()  # It can be read only once.
        text = "" if is_stream else _glance(file, is_sure=named or file.suffix.lower() in _TEMPLATE_SUFFIXES)
        kind = None if ignored else other_code.kind_of(file, lambda: text)
        is_binary = text.startswith("PK")
        is_likely = _IS_PLAN.match(text[:MIB]) or (not ignored and "AWS::" in text and _HAS_RESOURCES.search(text))
        if (named and not is_binary and not (kind and kind.output)) or is_likely:
            # A page of documentation, or a script, may quote a template.
            suffixes = {suffix.lower() for suffix in file.suffixes}
            is_plain = (not suffixes or suffixes & _TEMPLATE_SUFFIXES) and not text.startswith("#!")
            is_sure = named or bool(is_plain and _IS_SURELY_TEMPLATE.search(text))
            if (piece := _read_file(file, self._parameters, is_sure=is_sure)) is not None:
                self._read[file] = piece
                return True
        if named and is_binary:
            raise InfrawiseError(f"{file} is a binary plan. Lint its JSON: terraform show -json {file} > plan.json")
        if kind is not None:
            self._others[file] = kind
        return kind is not None and kind.output is not None


def _glance(file: Path, *, is_sure: bool) -> str:
    """A quick look at a file that a folder happens to hold, so that only likely ones are read whole and strictly."""
    try:
        with file.open("rb") as handle:
            data = handle.read(4096)
            encoding = json.detect_encoding(data)
            if "\0" in data.decode(encoding, "replace") or data.startswith(b"PK\3\4"):
                return "PK" if data.startswith(b"PK\3\4") and b"tfplan" in data else ""
            return (data + handle.read(MAX_TEMPLATE_BYTES)).decode(encoding, "replace")
    except OSError as error:
        if is_sure:
            raise InfrawiseError(f"Cannot read {display_path(file)}: {error.strerror}.") from None
        return ""


def _read_file(file: Path, parameters: Mapping[str, str], *, is_sure: bool) -> Declarations | None:
    """None if it is no template or plan, and if it does not parse and was not sure to be one."""
    shown = display_path(file)
    try:
        text = read_text(file, "file", MAX_PLAN_BYTES)
        is_plan = _IS_PLAN.match(text[:MIB])
        if not is_plan and len(text) > MAX_TEMPLATE_BYTES:
            raise InfrawiseError(f"The template {file} is larger than the limit of {MAX_TEMPLATE_BYTES // MIB} MiB.")
        document = load_document(text, shown)
    except InfrawiseError:
        if is_sure:
            raise
        return None
    if is_plan and "planned_values" in document:
        from infrawise_py.iac.terraform.plan import read_plan

        return read_plan(document, shown)
    if is_template(document):
        return read_template(document, shown, "sam-json" if text.lstrip().startswith("{") else "sam", parameters)
    return None
