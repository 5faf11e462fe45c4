"""Compares a report with an earlier one: what is new, worse, unchanged, fixed or not rechecked."""

import os
import re
from collections.abc import Callable
from itertools import permutations

from msgspec.structs import replace

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.model.verdicts import Worse
from infrawise_py.report.identity import successors
from infrawise_py.report.types import Comparison, Finding, Report, finding_order, summarize

# A lint passes over these, or finds them only after a build, so their absence shows nothing.
_NOT_SEARCHED = re.compile(r"(^|/)(cdk(tf)?\.out|node_modules|\.\w[^/]*)/|(plan|state|preview)[^/]*\.json$")


def whole_baseline(report: Report) -> Report:
    if report.filter is not None:
        raise InfrawiseError(
            f"The baseline is filtered ({report.filter}), so all that it leaves out would be new. Use the whole report."
        )
    return report


def compared(
    old: Report, new: Report, listing_of: Callable[[Finding], str | None], worse: Callable[[Finding], Worse | None]
) -> Report:
    """`worse` gives each rule's measure of harm."""
    whole_baseline(old)
    if new.filter is not None:
        raise InfrawiseError(f"The report is filtered ({new.filter}). Compare the whole one, and filter the result.")
    # What last night could not recheck is still open, and must not come back as new.
    carried = old.baseline.not_rechecked if old.baseline else ()
    before = {finding.id: finding for finding in (*carried, *old.findings)}
    checks, current, old_scopes = (
        _Checks(new, listing_of),
        {each.id for each in new.findings},
        {s.key for s in old.scopes},
    )
    new_scopes = {scope.key for scope in new.scopes}
    earlier = successors(
        (
            each
            for id, each in before.items()
            if id not in current and (each.scope in new_scopes or checks.may_have_moved(each.scope))
        ),
        (each for each in new.findings if each.id not in before),
        lambda was, now: now not in old_scopes and checks.may_have_moved(was),
    )
    current |= {each.id for each in earlier.values()}
    findings = [_compared(before.get(each.id) or earlier.get(each.id), each, worse(each)) for each in new.findings]
    gone = sorted((replace(f, change=None) for key, f in before.items() if key not in current), key=finding_order)
    comparison = Comparison(
        read_at=old.read_at,
        fixed=[finding for finding in gone if checks.cleared(finding)],
        not_rechecked=[finding for finding in gone if not checks.cleared(finding)],
    )
    summary = summarize(new.scopes, new.functions, findings, new.unread, comparison)
    return replace(new, findings=findings, baseline=comparison, summary=summary)


def _compared(before: Finding | None, now: Finding, worse: Worse | None) -> Finding:
    if before is None or (before.suppressed and not now.suppressed):
        return replace(now, change="new", reported_values=None)
    # Against the last value that anyone was shown, so that a slow climb is caught too.
    since = (before.change == "unchanged" and before.reported_values) or before.values
    has_grown = worse is not None and now.severity is before.severity and worse.holds(since, now.values)
    if has_grown or now.severity.rank > before.severity.rank:
        return replace(now, change="worsened", reported_values=since if since != now.values else None)
    creeps = worse is not None and worse.holds(since, now.values, slack=False)
    return replace(now, change="unchanged", reported_values=since if creeps else None)


class _Checks:
    def __init__(self, report: Report, listing_of: Callable[[Finding], str | None]) -> None:
        self._listing_of = listing_of
        self._scopes = {scope.key for scope in report.scopes}
        self._searched = report.searched
        self._is_lint = all(scope.source for scope in report.scopes)
        self._unread = tuple(f"{each.resource}/" for each in report.unread)
        triggers = [(function, each) for function in report.functions for each in function.triggers]
        self._paused = {(f.scope, f.arn, each.source) for f, each in triggers if each.active is False}
        self._paused -= {(f.scope, f.arn, each.source) for f, each in triggers if each.active is not False}
        self._paused_ids = {(f.scope, each.id) for f, each in triggers if each.active is False}
        self._rules = {entry.rule for entry in report.coverage}
        self._undecided = {
            (entry.scope, entry.rule): (set(entry.ids), None if entry.passed is None else set(entry.passed))
            for entry in report.undecided
        }
        self._missing = {arn for saved in report.inventory for arn, _ in saved.missing}
        self._whole_listings = {
            (saved.scope, name): {item.get("arn") for item in listing.items}
            for saved in report.inventory
            for name, listing in saved.listings.items()
            if not listing.incomplete
        }

    def cleared(self, finding: Finding) -> bool:
        """Whether the check ran again and passed, or its subject is known to be gone."""
        if finding.scope not in self._scopes:
            return self._is_deleted(finding.scope)
        if finding.rule not in self._rules or self._is_paused(finding):
            return False
        unknown, passed = self._undecided.get((finding.scope, finding.rule), (set(), None))
        if finding.id in unknown:
            return False
        return passed is None or finding.id in passed or self._is_gone(finding)

    def may_have_moved(self, scope: str) -> bool:
        return self._is_lint and scope not in self._scopes and (self._is_deleted(scope) or not os.path.lexists(scope))

    def _is_deleted(self, scope: str) -> bool:
        if self._searched is None or f"{scope}/".startswith(self._unread) or re.fullmatch(r"\d{12}/[\w*-]+", scope):
            return False
        from pathspec import GitIgnoreSpec

        excluded = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in self._searched.excluded)
        inside = (os.path.relpath(scope, folder) for folder in self._searched.folders)
        is_inside = any(not (path.startswith("..") or _NOT_SEARCHED.search(path)) for path in inside)
        return is_inside and not (excluded.match_file(scope) or excluded.match_file(f"{scope}/"))

    def _is_paused(self, finding: Finding) -> bool:
        """The rules pass over a trigger that is switched off, and its faults are back once it is on."""
        concerns = [finding.resource, *finding.related]
        pairs = ((finding.scope, *pair) for pair in permutations(concerns[:40], 2)) if self._paused else ()
        return any((finding.scope, arn) in self._paused_ids for arn in concerns) or any(
            pair in self._paused for pair in pairs
        )

    def _is_gone(self, finding: Finding) -> bool:
        listed = self._whole_listings.get((finding.scope, self._listing_of(finding) or ""))
        return finding.subject in self._missing or (listed is not None and finding.subject not in listed)
