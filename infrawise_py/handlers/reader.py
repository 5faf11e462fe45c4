"""Reads each handler of a run once, however many functions and deployments share it."""

from pathlib import Path

from infrawise_py.handlers.conduct import Seen, conduct
from infrawise_py.handlers.files import Files
from infrawise_py.handlers.locating import Clues, locate
from infrawise_py.handlers.trials import Entry
from infrawise_py.iac.fence import Fence
from infrawise_py.model.facts import Gap, Unknown

Answers = dict[str, Seen | Gap]


class HandlerReader:
    def __init__(self, fence: Fence) -> None:
        self._fence = fence
        self._projects: dict[Path, Files] = {}
        self._located: dict[Clues, Entry | Gap] = {}
        self._read: dict[tuple[Entry, str], Answers | Gap] = {}

    def read(self, clues: Clues, kind: str) -> Answers | Gap:
        top = self._fence.top_of(clues.folder)
        files = self._projects.setdefault(top, Files(self._fence, top))
        if clues not in self._located:
            try:
                self._located[clues] = locate(files, clues)
            except Unknown as unknown:
                self._located[clues] = unknown.gap
            except RecursionError:
                self._located[clues] = Gap("its handler's source is too deeply nested")
        if isinstance(entry := self._located[clues], Gap):
            return entry
        if (entry, kind) not in self._read:
            try:
                self._read[entry, kind] = conduct(files, entry, kind)
            except Unknown as unknown:
                self._read[entry, kind] = unknown.gap
        return self._read[entry, kind]
