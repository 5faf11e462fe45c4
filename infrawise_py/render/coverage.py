"""What could not be decided, for people."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from infrawise_py.base.words import count, some
from infrawise_py.model.inventory import group
from infrawise_py.render.outline import is_lint
from infrawise_py.report.types import Report


def summary(report: Report) -> str:
    statuses: Counter[str] = Counter(entry.status for entry in report.coverage)
    order = ("checked", "partial", "blocked", "not-run", "not-applicable")
    counts = ", ".join(f"{statuses[status]} {status.replace('-', ' ')}" for status in order if statuses[status])
    return f"{count(len(report.coverage), 'rule')}: {counts}."


def notes(report: Report, named: int = 6) -> list[str]:
    """One note for each reason that left something undecided, with how many checks it blocked, or passed it over."""
    return (_missing_inputs(report, named) if is_lint(report) else _by_reason(report, named)) + _passed_over(
        report, named
    )


def _missing_inputs(report: Report, named: int) -> list[str]:
    """Grouped by what would supply them, with those that would decide the most checks first."""
    entries = [entry for entry in report.coverage if entry.status != "not-run"]
    checks: Counter[str] = Counter()
    rules: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for entry in sorted(entries, key=lambda entry: -entry.unknown):
        for reason, blocked in entry.reasons.items():
            checks[reason] += blocked
            rules[reason][entry.rule] = None
    ways = {reason: way for entry in entries for reason, way in entry.ways.items()}
    groups = group((reason for reason, _ in checks.most_common()), lambda reason: ways.get(reason, reason))
    totals = Counter({key: sum(checks[reason] for reason in reasons) for key, reasons in groups.items()})

    def note(key: str) -> str:
        reasons, total = groups[key], totals[key]
        listed = [
            f"{reason} ({checks[reason]})" if len(reasons) > 1 and checks[reason] else reason for reason in reasons
        ]
        why = "; ".join(listed[: named // 2]) + (
            f"; and {len(listed) - named // 2} more" if len(listed) > named // 2 else ""
        )
        concerned = some(list(dict.fromkeys(rule for reason in reasons for rule in rules[reason])), named // 2)
        head = (
            f"{count(total, 'check')} blocked, of {concerned}"
            if total
            else f"More may be left to check, for {concerned}"
        )
        return f"{head}: {why}." + (f" {key}." if reasons[0] in ways else "")

    ranked = [key for key, _ in totals.most_common()]
    shown, rest = (ranked, []) if named >= len(report.coverage) else (ranked[: named + 2], ranked[named + 2 :])
    more = f"{count(len(rest), 'more cause')}, of {count(sum(map(totals.__getitem__, rest)), 'check')}: see --details."
    not_run = [entry for entry in report.coverage if entry.status == "not-run"]
    return [*map(note, shown), *[more] * bool(rest), *_by_reason(replace(report, coverage=not_run), named)]


def _by_reason(report: Report, named: int) -> list[str]:
    by_reason: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in sorted(report.coverage, key=lambda entry: -entry.unknown):
        for reason, checks in entry.reasons.items():
            by_reason[reason][entry.status].append(entry.rule + (f" ({checks})" if checks else ""))
    notes = []
    for reason, rules in sorted(by_reason.items(), key=lambda item: (list(item[1]) == ["not-run"], item[0])):
        listed = (f"{status.replace('-', ' ').capitalize()}: {some(rules[status], named)}." for status in sorted(rules))
        notes.append(f"{' '.join(listed)} Why: {reason}.")
    return notes


def _passed_over(report: Report, named: int) -> list[str]:
    passed_over = {what: times for entry in report.coverage for what, times in entry.passed_over.items()}
    notes = [f"Not read{f' ({n})' if n > 1 else ''}: {what}." for what, n in sorted(passed_over.items())]
    room = len(notes) if named >= len(report.coverage) else 2 * named
    return notes[:room] + [f"Not read: {len(notes) - room} more, which --details lists."] * (len(notes) > room)


def deployments(report: Report, named: int | None) -> list[str]:
    """What each source was judged as, where it can be deployed in several ways."""

    def cut(items: list[str]) -> list[str]:
        return items[:named] + [f"and {len(items[named:])} more" for _ in items[named:][:1] if named]

    judged = [f"{scope.key}: {'; '.join(cut(scope.deployments))}." for scope in report.scopes if scope.deployments]
    return cut(judged) + (cut(assumptions(report)) if report.plan is not None else [])


def assumptions(report: Report) -> list[str]:
    """For whatever is worked out from the stored model."""
    return [f"For {scope.key}, this assumes {scope.model_assumes}." for scope in report.scopes if scope.model_assumes]
