"""Tells that a finding is an earlier one, though what it concerns was recreated, renamed or moved."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePosixPath

from infrawise_py.report.types import Finding

# What CloudFormation, and Terraform's name_prefix, put at the end of a name that they make up.
_GENERATED = re.compile(
    r"(?:-(?=[a-z0-9]*[A-Z])(?![A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*\b)[A-Za-z0-9]{12,13}|\d{18}[0-9a-f]{8})(?=(\.fifo)?$)"
)
_MADE_ANEW = re.compile(r":event-source-mapping:.*|:[0-9a-f]{8}-[0-9a-f-]{27}$|/stream/\d{4}-.*")


def _lasting(finding: Finding, arn: str) -> str:
    return "" if arn == finding.scope else _GENERATED.sub("", _MADE_ANEW.sub("", arn))


def _concerns(finding: Finding) -> Hashable:
    """A mapping is known by its two ends."""
    ends = finding.related if _MADE_ANEW.search(finding.subject) else ()
    return frozenset(_lasting(finding, arn) for arn in (finding.subject, finding.resource, *ends))


def successors(
    gone: Iterable[Finding], fresh: Iterable[Finding], moved: Callable[[str, str], bool]
) -> dict[str, Finding]:
    """The earlier finding for each fresh id that has exactly one. `moved` takes an old scope and a new one."""
    keys: tuple[Callable[[Finding], Hashable], ...] = (
        lambda each: (each.scope, _concerns(each)),
        lambda each: (
            (each.scope, each.stack, each.logical_id) if each.stack and each.logical_id and each.account else each.id
        ),
        lambda each: (PurePosixPath(each.scope).name, _concerns(each)),
        _concerns,
    )
    old, new = {each.id: each for each in gone}, {each.id: each for each in fresh}
    found = {}
    for key in keys:
        sides: defaultdict[Hashable, tuple[list[Finding], list[Finding]]] = defaultdict(lambda: ([], []))
        for side, findings in enumerate((old, new)):
            for each in findings.values():
                sides[each.rule, key(each)][side].append(each)
        for before, after in sides.values():
            if len(before) == len(after) == 1 and (
                before[0].scope == after[0].scope or moved(before[0].scope, after[0].scope)
            ):
                found[new.pop(after[0].id).id] = old.pop(before[0].id)
    return found
