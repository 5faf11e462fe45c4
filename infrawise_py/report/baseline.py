"""Compares a report with an earlier one: what is new, worse, unchanged, fixed or not rechecked."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from infrawise_py.report.types import Comparison, Finding, Report, finding_order, summarize


def compared(old: Report, new: Report, listing_of: Callable[[Finding], str | None]) -> Report:
    # What last night could not recheck is still open, and must not come back as new.
    before = {finding.id: finding for finding in (*(old.baseline.not_rechecked if old.baseline else ()), *old.findings)}
    findings = [replace(finding, change=_change(before.get(finding.id), finding)) for finding in new.findings]
    current = {finding.id for finding in findings}
    gone = sorted((replace(f, change=None) for key, f in before.items() if key not in current), key=finding_order)
    checks = _Checks(new, listing_of)
    comparison = Comparison(
        read_at=old.read_at,
        fixed=[finding for finding in gone if checks.cleared(finding)],
        not_rechecked=[finding for finding in gone if not checks.cleared(finding)],
    )
    summary = summarize(new.scopes, new.functions, findings, new.unread, comparison)
    return replace(new, findings=findings, baseline=comparison, summary=summary)


def _change(before: Finding | None, now: Finding) -> Literal["new", "worsened", "unchanged"]:
    if before is None or (before.suppressed and not now.suppressed):
        return "new"
    return "worsened" if now.severity.rank > before.severity.rank else "unchanged"


class _Checks:
    def __init__(self, report: Report, listing_of: Callable[[Finding], str | None]) -> None:
        self._listing_of = listing_of
        self._scopes = {scope.key for scope in report.scopes}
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
        if finding.scope not in self._scopes or finding.rule not in self._rules:
            return False
        unknown, passed = self._undecided.get((finding.scope, finding.rule), (set(), None))
        if finding.id in unknown:
            return False
        return passed is None or finding.id in passed or self._is_gone(finding)

    def _is_gone(self, finding: Finding) -> bool:
        listed = self._whole_listings.get((finding.scope, self._listing_of(finding) or ""))
        return finding.subject in self._missing or (listed is not None and finding.subject not in listed)
