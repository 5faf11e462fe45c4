"""The report for a terminal."""

from msgspec.structs import replace

from infrawise_py.base.words import count
from infrawise_py.model.inventory import group
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws import arns
from infrawise_py.render import Style, coverage, outline
from infrawise_py.render.fix_code import Coder
from infrawise_py.render.terminal import Lines
from infrawise_py.report.types import Finding, Plan, Report

LOOKS = {Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan", Severity.VERIFY: "blue"}
ROOMY = 20  # Up to this many findings, each group is shown whole. Past it, each rule shows one, in brief.
EVIDENCE_ROWS = 6
NAMES = 3
SITES = 40
HIGH_NAMES = 200


def render(report: Report, style: Style) -> str:
    return str(_Page(report, style).lines)


class _Page:
    def __init__(self, report: Report, style: Style) -> None:
        self._report, self._style, self._code = report, style, Coder(report, style)
        self.lines = lines = Lines(style)
        lines.say(outline.title(report), look="bold")
        for sentence in filter(None, (outline.verdict(report), outline.comparison(report))):
            lines.say(sentence)
        if report.plan is None:
            self._findings()
        else:
            self._plans(report.plan)
        for heading, findings in outline.departed(report):
            self._notes(heading, [f"{rule}: {self._places(same)}" for rule, same in _by_rule(findings).items()])
        self._notes("Suppressions to review", outline.suppression_notes(report))
        self._notes("Deployments", coverage.deployments(report, None if style.details else NAMES))
        gaps = coverage.notes(report, len(report.coverage)) if style.details else coverage.notes(report)
        self._notes("Coverage", [coverage.summary(report), *gaps])
        self._notes("Unread", [*outline.unread_notes(report), *filter(None, [outline.remedy(report)])], "bold red")

    def _notes(self, heading: str, notes: list[str], look: str = "bold") -> None:
        if notes:
            self.lines.heading(heading, look)
        for note in notes:
            self.lines.say(note, 2, hang=2)

    def _findings(self) -> None:
        lines, sections = self.lines, outline.sections(outline.shown(self._report))
        roomy = sum(found.size for groups in sections.values() for found in groups) <= ROOMY
        hidden = False
        for severity, groups in sections.items():
            lines.heading(outline.HEADINGS[severity], f"bold underline {LOOKS[severity]}")
            for found in groups:
                if self._style.details:
                    for finding in (finding for variant in found.variants for finding in variant):
                        self._variant((finding,), whole=True)
                    continue
                in_full = found.variants if roomy else found.variants[:1]
                for variant in in_full:
                    self._variant(variant, whole=roomy)
                self._others(found.variants[len(in_full) :])
                hidden |= not roomy or found.size > len(in_full)
        if hidden:
            lines.heading("--details shows every finding with its own fix. --plan orders the changes.", "dim")

    def _variant(self, same: tuple[Finding, ...], *, whole: bool) -> None:
        lines, first = self.lines, same[0]
        what = outline.place(first, self._report) if len(same) == 1 else outline.alike(same)
        mark = f" [{first.change}]" if first.change and len(same) == 1 else ""
        lines.blank()
        lines.say(f"{first.rule}: {what}{mark}", 2, f"bold {LOOKS[first.severity]}", hang=2)
        if len(same) > 1:
            lines.say(self._places(same), 4, "bold")
        lines.say(first.message, 4)
        for sentence in outline.circumstances(first if len(same) == 1 else replace(first, calls=[])):
            lines.say(sentence, 4)
        self._evidence(first, whole=whole)
        lines.say(f"Fix: {first.fix.advice}", 4, "green", hang=5)
        if whole:
            for note in filter(None, (first.fix.choice, first.fix.caution)):
                lines.say(note, 9)
            if (code := self._code.fix(first)) is not None:
                lines.verbatim(code.text, 6, "dim")
        if self._style.details:
            configured = f", {first.rule_severity} before the configuration" if first.rule_severity else ""
            lines.say(f"id {first.id}{configured}", 4, "dim")

    def _evidence(self, finding: Finding, *, whole: bool) -> None:
        rows = outline.telling(finding)
        if not whole:
            brief = (f"{item.name} {outline.value_text(item.value)} ({item.origin})" for item in rows[:NAMES])
            self.lines.say("; ".join(dict.fromkeys(brief)), 6, "dim")
            return
        limit = len(rows) if self._style.details else EVIDENCE_ROWS
        for item in rows[:limit]:
            value = outline.value_text(item.value)
            self.lines.say(f"{outline.owner(item.resource)}: {item.name} {value} ({item.origin})", 6, "dim", hang=2)
        if len(rows) > limit:
            self.lines.say(f"and {count(len(rows) - limit, 'more value')}", 6, "dim")

    def _others(self, variants: list[tuple[Finding, ...]]) -> None:
        if not variants:
            return
        if variants[0][0].severity is Severity.HIGH:
            self.lines.say(
                f"Also: {self._places(tuple(each for same in variants for each in same))}.", 4, "bold", hang=6
            )
            return
        listed = [f"{outline.places(same, self._report, 1)} ({same[0].values})" for same in variants[:NAMES]]
        rest = sum(map(len, variants[NAMES:]))
        self.lines.say(f"Also: {'; '.join(listed)}{f'; {rest} more' if rest else ''}.", 4, hang=6)

    def _places(self, findings: tuple[Finding, ...]) -> str:
        limit = HIGH_NAMES if findings[0].severity is Severity.HIGH else SITES if findings[0].site else NAMES
        return outline.places(findings, self._report, len(findings) if self._style.details else limit)

    def _plans(self, plans: list[Plan]) -> None:
        lines = self.lines
        lines.heading("Plan", "bold underline")
        lines.say(outline.PLAN_NOTE if plans else "No finding calls for a change of setting.", 2)
        for plan in plans:
            scope = f" ({plan.scope})" if len(self._report.scopes) > 1 else ""
            lines.blank()
            lines.say(arns.short_name(plan.consumer) + scope, 2, "bold")
            for number, step in enumerate(plan.steps, 1):
                text = f"{'Optional: ' if step.optional else ''}{outline.step_text(step.change)}"
                lines.say(f"{number}. {text} ({', '.join(step.rules)})", 4, "green", hang=3)
                for note in step.notes:
                    lines.say(note, 7)
                if (code := self._code(plan.scope, [step.change])) is not None:
                    lines.verbatim(code.text, 7, "dim")
            for note in plan.remaining:
                lines.say(f"By hand, for {note}", 4, hang=3)


def _by_rule(findings: list[Finding]) -> dict[str, tuple[Finding, ...]]:
    return group(findings, lambda finding: finding.rule)
