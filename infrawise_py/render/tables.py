"""A report's findings, counted by account and by owner, for the top of the HTML page."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from infrawise_py.base.words import count
from infrawise_py.model.inventory import group
from infrawise_py.model.verdicts import Severity
from infrawise_py.render import outline
from infrawise_py.report.types import Finding, Report


class Row(NamedTuple):
    value: str
    label: str
    counts: Counter[Severity]
    unread: str = ""  # In words.
    is_lost: bool = False  # Nothing of it was read.


def by_account(report: Report) -> list[Row]:
    findings = group(outline.shown(report), lambda each: each.account or "")
    calls = Counter(each.scope.partition("/")[0] for each in report.unread)
    rows = []
    for account, scopes in group(
        (each for each in report.scopes if each.account), lambda each: each.account or ""
    ).items():
        failed = sum(each.status == "failed" for each in scopes)
        parts = [f"{count(failed, 'region')} not read"] * bool(failed) + [
            f"{count(calls[account], 'call')} failed"
        ] * bool(calls[account])
        is_lost, label = failed == len(scopes), f"{account} {scopes[0].account_name or ''}".strip()
        rows.append(
            Row(
                account,
                label,
                _counted(findings.get(account, ())),
                "not read" if is_lost else ", ".join(parts),
                is_lost,
            )
        )
    return _worst_first(rows)


def by_owner(report: Report, owners: dict[str, list[str]]) -> list[Row]:
    """`owners` has each finding's. One that several share counts for each."""
    findings: dict[str, list[Finding]] = {owner: [] for each in owners.values() for owner in each}
    for finding in outline.shown(report):
        for owner in owners[finding.id]:
            findings[owner].append(finding)
    return _worst_first([Row(owner, owner, _counted(same)) for owner, same in findings.items()])


def _counted(findings: Iterable[Finding]) -> Counter[Severity]:
    return Counter(each.severity for each in findings)


def _worst_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (not row.is_lost, [-row.counts[each] for each in Severity], row.value))
