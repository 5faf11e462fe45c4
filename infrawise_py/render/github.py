"""GitHub Actions annotations: one workflow command for each finding."""

from infrawise_py.base.words import printable
from infrawise_py.model.location import Location
from infrawise_py.model.verdicts import Severity
from infrawise_py.render import Style, coverage, omissions, outline
from infrawise_py.report.types import Report

_LEVELS = {Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "warning", Severity.VERIFY: "notice"}
_IN_MESSAGES = {ord("%"): "%25"}
_IN_PROPERTIES = _IN_MESSAGES | {ord(":"): "%3A", ord(","): "%2C"}


def render(report: Report, _: Style) -> str:
    lines = []
    for finding in outline.shown(report):
        site = Location.parse(finding.site)
        where = {} if site is None else {"file": site.file, "line": str(site.line)}
        message = f"{outline.statement(finding)} Fix: {finding.fix.advice}"
        lines.append(
            _command(_LEVELS[finding.severity], message, **where, title=f"{finding.rule} ({finding.severity})")
        )
    unread = [*omissions.unread_notes(report), *filter(None, [omissions.remedy(report)])]
    if unread:
        lines.append(_command("warning", " ".join(unread), title="Infrawise could not read everything"))
    summary = [outline.verdict(report), coverage.summary(report), *coverage.notes(report)]
    return "".join(lines) + _command("notice", " ".join(summary), title="Infrawise")


def _command(level: str, message: str, **properties: str) -> str:
    pairs = ",".join(f"{name}={printable(value).translate(_IN_PROPERTIES)}" for name, value in properties.items())
    return f"::{level} {pairs}::{printable(message).translate(_IN_MESSAGES)}\n"
