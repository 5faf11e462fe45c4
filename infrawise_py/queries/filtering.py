"""A part of a report: one owner's, one resource's, one rule's, or the worst."""

from collections.abc import Sequence

from msgspec.structs import replace

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.checking.config import is_like
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.runs.where import names
from infrawise_py.providers.catalog import rule_id
from infrawise_py.queries.planning import with_plan
from infrawise_py.report.owners import labelled, owners_of
from infrawise_py.report.types import Filter, Finding, Report, summarize

NOBODY = "none"


def filtered(
    report: Report,
    *,
    owner: Sequence[str] = (),
    resource: Sequence[str] = (),
    rule: Sequence[str] = (),
    min_severity: Severity | str | None = None,
) -> Report:
    """Owners and resources are patterns. The owner "none" keeps what has no owner."""
    wanted = checked_filter(owner, resource, rule, min_severity)
    if wanted == Filter():
        return report
    if report.filter is not None:
        raise InfrawiseError(f"The report is filtered already ({report.filter}). Filter the whole one.")
    sieve = _Sieve(report, wanted)
    findings = list(filter(sieve.keeps, report.findings))
    functions = [
        each
        for each in report.functions
        if sieve.is_chosen(each.scope, [each.arn], sieve.owner_of(each.scope, each.arn))
    ]
    baseline = report.baseline and replace(
        report.baseline,
        fixed=list(filter(sieve.keeps, report.baseline.fixed)),
        not_rechecked=list(filter(sieve.keeps, report.baseline.not_rechecked)),
    )
    summary = summarize(report.scopes, functions, findings, report.unread, baseline)
    part = replace(report, filter=wanted, findings=findings, functions=functions, baseline=baseline, summary=summary)
    return part if report.plan is None else with_plan(part)


def checked_filter(
    owner: Sequence[str], resource: Sequence[str], rule: Sequence[str], least: Severity | str | None
) -> Filter:
    if least is not None and least.lower() not in list(Severity):
        raise unknown_name("severity", least, list(Severity))
    return Filter(
        owner=names(owner),
        resource=names(resource),
        rule=[rule_id(name) for name in names(rule)],
        min_severity=None if least is None else Severity(least.lower()),
    )


class _Sieve:
    def __init__(self, report: Report, wanted: Filter) -> None:
        self._wanted = wanted
        self._items = labelled(report)
        # Nothing is hidden for want of a tag that could not be read.
        self._untagged = {each.scope for each in report.unread if each.operation == "GetResources"}

    def owner_of(self, scope: str, arn: str) -> str | None:
        return self._items.get((scope, arn), {}).get("owner")

    def keeps(self, finding: Finding) -> bool:
        wanted, concerns = self._wanted, [finding.resource, *finding.related]
        if (wanted.rule and finding.rule not in wanted.rule) or finding.severity.rank < (
            wanted.min_severity or Severity.VERIFY
        ).rank:
            return False
        return any(
            self.is_chosen(finding.scope, concerns, each) for each in owners_of(finding, self._items) or [NOBODY]
        )

    def is_chosen(self, scope: str, concerns: list[str], owner: str | None) -> bool:
        wanted = self._wanted
        is_theirs = (
            not wanted.owner or scope in self._untagged or any(is_like(owner or NOBODY, each) for each in wanted.owner)
        )
        known_as = (
            name
            for arn in concerns
            for name in (arn, arns.short_name(arn), self._items.get((scope, arn), {}).get("logicalId"))
        )
        return is_theirs and (
            not wanted.resource or any(name and is_like(name, each) for name in known_as for each in wanted.resource)
        )
