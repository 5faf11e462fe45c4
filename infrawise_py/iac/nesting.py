"""Nested stacks: a child template is judged with the parameters that its parents pass, not with its own defaults."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declarations, Value

MAX_LEVELS = 10
Parameters = Mapping[str, str]


def with_passed_parameters(
    pieces: dict[Path, Declarations], given: Parameters, read_again: Callable[[Path, Parameters], Declarations]
) -> list[Declarations]:
    current, used = dict(pieces), dict.fromkeys(pieces, given)
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for file in pieces:
        by_name[file.name].append(file)
    for _ in range(MAX_LEVELS):  # What a parent was passed, it may pass on.
        calls: defaultdict[Path, list[Value | None]] = defaultdict(list)
        for parent, piece in current.items():
            for location, passed in piece.nested:
                children = list(_children(parent, location, by_name))
                for child in children:
                    calls[child] += [passed] if len(children) == 1 else [passed, None]
        wanted = {child: _agreed(pieces[child], passed, given) for child, passed in calls.items()}
        if not (stale := {child: values for child, values in wanted.items() if values != used[child]}):
            break
        used |= stale
        current |= {child: read_again(child, values) for child, values in stale.items() if not pieces[child].failed}
    return list(current.values())


def _children(parent: Path, location: str, by_name: Mapping[str, list[Path]]) -> Iterator[Path]:
    """The template at a local path; or, for a URL, those whose paths end most like it."""
    parts = marks.shown(location).split("/")
    candidates = [file for file in by_name.get(parts[-1], ()) if file != parent]
    local = os.path.normpath((parent.parent / location).absolute())
    exact = [file for file in candidates if os.path.normpath(file.absolute()) == local]
    shared = {
        file: sum(list(file.absolute().parts[-n:]) == parts[-n:] for n in range(1, len(parts) + 1))
        for file in candidates
    }
    yield from exact or (file for file in candidates if shared[file] == max(shared.values()))


def _agreed(child: Declarations, calls: list[Value | None], given: Parameters) -> Parameters:
    """A call of None stands for the child's own defaults. What the calls differ on is not known."""
    values = dict(given)
    for name in child.parameters:
        passed = [None if call is None else call.at(name).data for call in calls]
        if isinstance(passed[0], str) and not marks.is_marked(passed) and passed.count(passed[0]) == len(passed):
            values[name] = passed[0]
        elif any(value is not None for value in passed):
            values.setdefault(name, marks.hole(f"parameter {name}", spelled=name))
    return values
