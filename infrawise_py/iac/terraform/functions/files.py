"""Implements Terraform's functions that read files. None opens anything outside the fence.

A file that is not there may be made by a build, so its content is unknown, and try() does not fall back.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import display_path, read_text
from infrawise_py.iac.declared import FileText
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.terraform import conversion
from infrawise_py.iac.terraform.evaluation import Invalid, budget, spend
from infrawise_py.iac.terraform.functions.patterns import all_matches
from infrawise_py.iac.terraform.syntax import MAX_BYTES, parse_template
from infrawise_py.iac.terraform.terms import Term
from infrawise_py.iac.terraform.values import HclValue, Names, as_text, is_unknown, unknown
from infrawise_py.model.location import Location

FILE_FUNCTIONS = ("abspath", "file", "fileexists", "fileset", "templatefile", "templatestring")
_FILE_COST = 20  # In steps, for each file that is looked at.
_GLOB_TO_REGEX = {
    "**/": "(.*/)?",
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
    "{": "(",
    "}": ")",
    ",": "|",
    "[": "[",
    "]": "]",
    "-": "-",
}
_Evaluate = Callable[[Term, Names], HclValue]


class FileFunctions:
    """Runs the file functions in one working directory, which is that of a root module or a Terragrunt unit."""

    def __init__(self, working_directory: Path, fence: Fence) -> None:
        self._working_directory, self._fence = working_directory, fence

    def call(self, function: str, arguments: list[HclValue], evaluate: _Evaluate) -> HclValue:
        """Calls one of `FILE_FUNCTIONS`. `evaluate` is used for the expressions in a template."""
        if any(map(is_unknown, arguments)):
            return unknown(arguments)
        spend(_FILE_COST)
        match function, arguments:
            case "abspath", [path]:
                return self._absolute(path).as_posix()
            case "file", [path]:
                return self._read(self._absolute(path))
            case "fileexists", [path]:
                return self._unknown_if_unavailable(self._absolute(path), os.path.isfile) or True
            case "fileset", [path, pattern]:
                return self._fileset(self._absolute(path), as_text(pattern))
            case "templatefile", [path, dict(names)]:
                return _render(function, self._read(self._absolute(path)), names, evaluate)
            case "templatestring", [text, dict(names)]:
                return _render(function, as_text(text), names, evaluate)
        raise Invalid

    def _absolute(self, path: HclValue) -> Path:
        text = as_text(path)
        if "\0" in text:
            raise Invalid
        return Path(os.path.normpath(self._working_directory.absolute() / text))

    def _unknown_if_unavailable(self, path: Path, exists: Callable[[Path], bool]) -> str | None:
        """Returns a placeholder that says why the path cannot be used, or None if it can."""
        if not self._fence.holds(path):
            return unknown(name=f"a file outside {self._fence.name}")
        if not exists(path):
            return unknown(name=f"the missing file {display_path(path)}")
        return None

    def _read(self, path: Path) -> str:
        try:
            text = self._unknown_if_unavailable(path, os.path.isfile) or read_text(path, "file", MAX_BYTES)
        except InfrawiseError:
            return unknown(name=f"the unreadable file {display_path(path)}")
        budget().spend_on_text(len(text))
        return _of_a_file(text, display_path(path))

    def _fileset(self, folder: Path, glob: str) -> HclValue:
        # The search starts in the last folder that the pattern names before its first wildcard.
        fixed_folders = re.split(r"[*?{\[]", glob)[0].rpartition("/")[0]
        start = self._absolute(f"{folder}/{fixed_folders}")
        if placeholder := self._unknown_if_unavailable(start, os.path.isdir):
            return placeholder
        glob = glob.removeprefix(fixed_folders).lstrip("/")
        regex = _regex_for(glob)
        is_recursive = "/" in glob or "**" in glob
        paths: list[HclValue] = []
        for parent, subfolders, names in os.walk(start):
            spend(_FILE_COST * (len(names) + 1))
            subfolders[:] = [name for name in subfolders if is_recursive and name != ".git"]
            if any(Path(parent, name).is_symlink() for name in subfolders):
                return unknown(name=f"the files behind a link in {display_path(parent)}")
            for name in names:
                path = Path(parent, name)
                if all_matches(regex, path.relative_to(start).as_posix()):
                    paths.append(Path(os.path.relpath(path, folder)).as_posix())
        if not paths:
            return unknown(name=f"the missing files of {display_path(start)}")
        return conversion.as_set(paths)


def _regex_for(glob: str) -> str:
    tokens = re.findall(r"\*\*/?|.", glob)
    body = "".join(_GLOB_TO_REGEX.get(token) or re.escape(token) for token in tokens)
    return f"^(?:{body})$"


def _render(function: str, text: str, names: Names, evaluate: _Evaluate) -> HclValue:
    if "${" in text or "%{" in text:
        spend(len(text) // 4)  # Parsing takes longer than copying.
    if is_unknown(text):
        return unknown(text, names)
    template = parse_template(text, Location("a template"))
    if template is None:
        return unknown(text, names, name=f"{function}()")
    rendered = evaluate(template, names)
    return _of_a_file(rendered, text.file) if type(rendered) is str and isinstance(text, FileText) else rendered


def _of_a_file(text: str, file: str) -> FileText:
    placed = FileText(text)
    placed.file = file
    return placed
