"""The rules, described from their docstrings."""

import json
from typing import Any

from infrawise_py.checking.engine import Rule
from infrawise_py.providers.aws.rules import all_rules
from infrawise_py.render import Style
from infrawise_py.render.terminal import Lines

_PREFACE = """# Rules

`make snapshots` writes this page from the rules' docstrings, which `infrawise explain RULE` also prints.

`high`, `medium` and `low` are defects. `verify` is not: the condition is real, only the owner knows whether it is
intended, and it never fails a build. A disabled mapping is left to `mapping-disabled`, and the concurrency rules leave
functions on Managed Instances alone.
"""


def explanation(rule: Rule[Any, Any], style: Style) -> str:
    lines = Lines(style)
    lines.heading(rule.id)
    for paragraph in rule.explanation.split("\n\n"):
        lines.blank()
        if paragraph.startswith("https://"):
            lines.verbatim(paragraph, look="dim")
        else:
            lines.say(paragraph.replace("\n", " "))
    return str(lines)


def rulebook(format: str, style: Style) -> str:
    rules = all_rules().values()
    if format == "json":
        entries = [
            {"id": r.id, "summary": r.summary, "needs": r.needs and r.needs.value, "doc": r.doc, "safeFix": r.safe_fix}
            for r in rules
        ]
        return json.dumps(entries, indent=2) + "\n"
    if format == "markdown":
        rows = "".join(f"| [`{r.id}`](#{r.id}) | {r.summary}{_needs(r)} |\n" for r in rules)
        pages = "".join(f"\n## {r.id}\n\n{r.explanation}\n".replace("*", "\\*") for r in rules)
        return f"{_PREFACE}\n| Rule | Finds |\n|---|---|\n{rows}{pages}"
    lines, width = Lines(style), max(map(len, all_rules())) + 2
    for rule in rules:
        lines.say(f"{rule.id:<{width}}{rule.summary}{_needs(rule)}", hang=width)
    return str(lines)


def _needs(rule: Rule[Any, Any]) -> str:
    return f" It {rule.needs.value}." if rule.needs else ""
