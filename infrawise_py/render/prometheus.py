"""Gauges in Prometheus's text format, for the node exporter's textfile collector or a Pushgateway."""

from collections import Counter
from collections.abc import Iterator, Mapping

from infrawise_py.base.words import inert, printable
from infrawise_py.model.reading import READ_CODE
from infrawise_py.model.verdicts import Severity
from infrawise_py.render import Style
from infrawise_py.report.types import Finding, Report

Labels = tuple[tuple[str, str], ...]


def render(report: Report, _: Style) -> str:
    where: dict[str, Labels] = {
        s.key: (("source", s.source),) if s.source else (("account", s.account or ""), ("region", s.region or ""))
        for s in report.scopes
    }
    complete = [where[scope.key] for scope in report.scopes if scope.status == "complete" and report.filter is None]
    # Only a scope that was read whole, and is shown whole, may say zero.
    severities = Counter({(*scope, ("severity", level.value)): 0 for scope in complete for level in Severity})
    severities.update((*where[f.scope], ("severity", f.severity.value)) for f in report.open_findings)
    gauges: list[tuple[str, str, Mapping[Labels, int]]] = [
        ("report_timestamp_seconds", "When the data was read.", {(): int(report.read_at.timestamp())}),
        ("report_complete", "1 if no call failed.", {(): int(report.complete)}),
        ("report_filtered", "1 if it holds only a part of what was found.", {(): int(report.filter is not None)}),
        (
            "scope_complete",
            "1 if no call failed in this scope.",
            {where[scope.key]: int(scope.status == "complete") for scope in report.scopes},
        ),
        ("functions", "Functions that were read.", Counter(where[function.scope] for function in report.functions)),
        (
            "findings",
            "Findings that are not suppressed, by rule.",
            Counter((*where[f.scope], *_labels(f)) for f in report.open_findings),
        ),
        ("findings_by_severity", "The same by severity. It is 0 only in a scope that was read whole.", severities),
        (
            "suppressed_findings",
            "Suppressed findings.",
            Counter(where[f.scope] for f in report.findings if f.suppressed),
        ),
        (
            "findings_by_change",
            "Findings against the baseline.",
            {(("change", change),): n for change, n in (report.summary.by_change or {}).items()},
        ),
        (
            "unread_calls",
            "Calls that failed.",
            Counter(
                (
                    *where[u.scope],
                    ("operation", u.operation),
                    ("reason", "unreadable" if u.operation == READ_CODE else u.reason),
                )
                for u in report.unread
            ),
        ),
        ("checks", "Checks that were decided.", {(("rule", entry.rule),): entry.checked for entry in report.coverage}),
        (
            "unknown_checks",
            "Checks that could not be decided.",
            {(("rule", entry.rule),): entry.unknown for entry in report.coverage},
        ),
    ]
    return "".join(f"{line}\n" for gauge in gauges for line in _lines(*gauge))


def _labels(finding: Finding) -> Labels:
    named = {"rule": finding.rule, "severity": finding.severity.value, "owner": finding.owner}
    named |= {"stack": finding.stack, "logicalId": finding.logical_id}
    return tuple((name, value) for name, value in named.items() if value)


def _lines(name: str, meaning: str, samples: Mapping[Labels, int]) -> Iterator[str]:
    yield f"# HELP infrawise_{name} {meaning}"
    yield f"# TYPE infrawise_{name} gauge"
    for labels, value in sorted(samples.items()):
        pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels)
        yield f"infrawise_{name}{f'{{{pairs}}}' if pairs else ''} {value}"


def _escaped(text: str) -> str:
    return inert(printable(text), line_starts=False).replace("\\", "\\\\").replace('"', '\\"')
