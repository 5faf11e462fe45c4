"""Writes the answer of `infrawise why`, for a terminal or as JSON."""

from msgspec.structs import replace

from infrawise_py.base.words import inert, some
from infrawise_py.model.inventory import group
from infrawise_py.providers.naming import short_name
from infrawise_py.render import Style, changes, phrases
from infrawise_py.render.fix_code import code_by_source
from infrawise_py.render.json import indented
from infrawise_py.render.terminal import COLOURS, Lines
from infrawise_py.render.text import EVIDENCE_ROWS
from infrawise_py.report.diagnosis import Cause, Diagnosis

CAUSES_IN_FULL = 5  # The later ones are shown without their evidence and code.
MOST_CHANGES = 4
MOST_ERRORS = 3


def as_json(diagnosis: Diagnosis, style: Style) -> str:
    return inert(indented(_with_code(diagnosis, style)), line_starts=False) + "\n"


def as_text(diagnosis: Diagnosis, style: Style) -> str:
    lines = Lines(style)
    lines.say(diagnosis.symptom, look="bold")
    lines.say(f"Path: {' -> '.join(map(short_name, diagnosis.path))}", hang=6)
    _write_past(lines, diagnosis)
    lines.heading("Likeliest first" if diagnosis.causes else "No setting that was read explains it.")
    for number, cause in enumerate(_with_code(diagnosis, style).causes, 1):
        _write_cause(lines, number, cause)
    _write_rules(lines, "Ruled out", diagnosis.ruled_out, diagnosis.reasons)
    _write_rules(lines, "Not known", diagnosis.unknown, diagnosis.reasons)
    if diagnosis.next:
        lines.heading("Next")
    for suggestion in diagnosis.next:
        lines.say(f"{suggestion.purpose}:", 2)
        lines.verbatim(suggestion.command, 4, "dim")
    lines.blank()
    for note in diagnosis.notes:
        lines.say(note, look="dim")
    if not diagnosis.complete:
        lines.say("Some reads failed, so a cause may be missing.", look="dim")
    return str(lines)


def _with_code(diagnosis: Diagnosis, style: Style) -> Diagnosis:
    causes = []
    for cause in diagnosis.causes:
        code = code_by_source(cause.fix.changes, diagnosis.language or style.fix_format)
        causes.append(replace(cause, fix=replace(cause.fix, code=code)))
    return replace(diagnosis, causes=causes)


def _write_past(lines: Lines, diagnosis: Diagnosis) -> None:
    if diagnosis.changes:
        lines.heading("What changed")
    for line in changes.change_lines(diagnosis.changes, MOST_CHANGES):
        lines.say(line, 2, hang=2)
    if diagnosis.errors:
        lines.heading("In the logs")
    for summary, logged in changes.error_lines(diagnosis.errors, MOST_ERRORS):
        lines.say(summary, 2, hang=2)
        lines.say(logged, 4, "dim")


def _write_cause(lines: Lines, number: int, cause: Cause) -> None:
    in_full = number <= CAUSES_IN_FULL
    labels = [cause.severity.value]
    if cause.measured:
        labels.append("the metrics agree")
    if cause.owner:
        labels.append(f"owner {cause.owner}")
    if cause.site:
        labels.append(cause.site)
    lines.blank()
    lines.say(f"{number}. {cause.rule} ({', '.join(labels)})", 2, f"bold {COLOURS[cause.severity]}")
    lines.say(cause.message, 5)
    if in_full:
        for fact in phrases.notable_evidence(cause.evidence)[:EVIDENCE_ROWS]:
            lines.say(phrases.evidence_line(fact), 7, "dim", hang=2)
    lines.say(" ".join(("Fix:", cause.fix.advice, *cause.fix.notes)), 5, "green", hang=5)
    if in_full and cause.fix.code is not None:
        lines.verbatim(cause.fix.code.text, 7, "dim")


def _write_rules(lines: Lines, heading: str, rules: list[str], reasons: dict[str, str]) -> None:
    """Lists rules under a heading, with one line for those that share a reason."""
    if rules:
        lines.heading(heading)
    for reason, sharing in group(rules, lambda rule: reasons.get(rule, "")).items():
        names = some(sharing, len(sharing))
        lines.say(f"{names}: {reason}." if reason else f"{names}.", 2, hang=2)
