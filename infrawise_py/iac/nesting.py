"""Nested stacks: each call is a deployment of the child template, which is then not judged by its own defaults."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from infrawise_py.base.files import real
from infrawise_py.iac import marks
from infrawise_py.iac.pieces import Piece, is_apart

MAX_LEVELS = 10
MAX_CALLS = 100  # Of one parent's deployments. More than are ever judged, so the report says that some were left out.


def nest(pieces: dict[Path, Piece], load: Callable[[Path], Piece | None]) -> None:
    """`load` gives a child that was not among the files found."""
    calls: defaultdict[Path, list[tuple[Path, str, bool]]] = defaultdict(list)
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for file in pieces:
        by_name[file.name].append(file)
    pending = list(pieces)
    for parent in pending:
        named = dict.fromkeys(
            (each.id, each.location) for found in pieces[parent].declarations for each in found.nested.values()
        )
        for id, location in named:
            local = Path(os.path.normpath(parent.parent / location.replace("\0", "")))
            is_new = not marks.is_marked(location) and all(real(file) != real(local) for file in by_name[local.name])
            if is_new and (loaded := load(local)) is not None:
                pieces[local] = loaded
                by_name[local.name].append(local)
                pending.append(local)
            children = _children(parent, location, by_name)
            for child in children:
                calls[child].append((parent, id, len(children) == 1))
    settled: set[Path] = set()

    def settle(child: Path, below: tuple[Path, ...]) -> None:
        piece = pieces[child]
        if is_apart(piece) and calls[child]:
            piece.take_in()
        if child in settled or piece.as_child is None:
            return
        settled.add(child)
        usable = [call for call in calls[child] if call[0] not in below and len(below) < MAX_LEVELS]
        deployments = []
        for parent, id, is_sure in usable:
            settle(parent, (*below, child))
            for deployment in pieces[parent].deployments[:MAX_CALLS]:
                deployments.append(inner := piece.as_child(deployment, id, is_sure))
                if len(usable) > 1:
                    inner.name = ", ".join(filter(None, (deployment.name, f"{id} in {deployment.source}")))
                if is_sure:
                    deployment.children[id] = inner
        piece.deployments = deployments or piece.deployments

    for child in list(calls):
        settle(child, ())


def _children(parent: Path, location: str, by_name: Mapping[str, list[Path]]) -> list[Path]:
    """The template at a local path; or, for a URL, the nearest of those whose paths end most like it."""
    parts = marks.shown(location).split("/")
    candidates = [file for file in by_name.get(parts[-1], ()) if file != parent]
    local = os.path.normpath((parent.parent / location).absolute())
    exact = [file for file in candidates if os.path.normpath(file.absolute()) == local]
    shared = {
        file: (
            sum(list(file.absolute().parts[-n:]) == parts[-n:] for n in range(1, len(parts) + 1)),
            len(Path(os.path.commonpath([file.absolute(), parent.absolute()])).parts),
        )
        for file in candidates
    }
    return exact or [file for file in candidates if shared[file] == max(shared.values())]
