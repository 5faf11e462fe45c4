"""What a report for people says of what went unread, and of its suppressions."""

from infrawise_py.base.words import some
from infrawise_py.model.inventory import group
from infrawise_py.model.reading import READ_CODE, Unread
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.allowlist import skippable
from infrawise_py.providers.aws.live.failures import WAYS_OUT, wording
from infrawise_py.report.types import Report


def unread_name(entry: Unread) -> str:
    return entry.scope if entry.operation == "AssumeRole" else arns.short_name(entry.resource.partition("#")[0])


def unread_notes(report: Report) -> list[str]:
    def note(entries: tuple[Unread, ...]) -> str:
        first, accounts = entries[0], group(entries, lambda entry: entry.scope.partition("/")[0])
        names = some(list(dict.fromkeys(map(unread_name, entries))))
        code = f" ({first.code})" if first.code and first.reason not in ("denied", "throttled") else ""
        if len(report.scopes) > 1 and first.operation != "AssumeRole" and len(entries) > 1:
            counts = [f"{account} ({len(same)})" for account, same in accounts.items()]
            names = f"{len(entries)} calls, in {some(counts, 6)}"
        return f"{first.operation} {wording(first.reason)}{code}: {names}."

    calls = group(
        (e for e in report.unread if e.operation != READ_CODE), lambda e: f"{e.operation} {e.service} {e.reason}"
    )
    code = dict.fromkeys(entry.reason for entry in report.unread if entry.operation == READ_CODE)
    return [*(note(entries) for _, entries in sorted(calls.items())), *code]


def remedy(report: Report) -> str | None:
    advice = []
    denials = group((entry for entry in report.unread if entry.reason == "denied"), lambda e: e.denied_by or "")
    for denier, denied in sorted(denials.items()):
        services, actions = sorted({e.service for e in denied}), ", ".join(sorted({e.iam_action for e in denied}))
        skip = f", or leave them out with --skip {','.join(services)}" if set(services) <= set(skippable()) else ""
        if denier:
            scopes = some(sorted({entry.scope for entry in denied}))
            advice.append(
                f"{'An' if denier[0] == 'e' else 'A'} {denier} forbids {actions} in {scopes}, whatever the role is "
                f"granted. Ask its owner for an exception{skip or ', or choose other regions with --region'}."
            )
        else:
            advice.append(f"Add the IAM actions {actions}{skip}.")
    if any(entry.operation == "AssumeRole" for entry in denials.get("", ())):
        advice.append("The role must exist in each account, and trust the caller.")
    if any(entry.operation == READ_CODE for entry in report.unread):
        advice.append("To pass over such code, use --exclude; to accept the gap, --allow-incomplete.")
    reasons = {entry.reason for entry in report.unread}
    return " ".join(advice + [way_out for reason, way_out in WAYS_OUT.items() if reason in reasons]) or None


def suppression_notes(report: Report) -> list[str]:
    return [
        f'"{use.selector}" ({use.reason}) '
        + (f"expired after {use.expires}." if use.status == "expired" else "matched no finding.")
        for use in report.suppressions
        if use.status != "used"
    ]
