"""Explains the trouble at one resource: since when, what changed, and the cause."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from infrawise_py.model.facts import unseal
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries import overview
from infrawise_py.providers.aws.queries.causes import Triage
from infrawise_py.providers.aws.queries.changes import COUNTS_AS_BEFORE, in_order
from infrawise_py.providers.aws.queries.commands import next_commands
from infrawise_py.providers.aws.queries.lookup import Lookup
from infrawise_py.providers.aws.queries.past import Background, Past
from infrawise_py.providers.aws.queries.route import Route
from infrawise_py.providers.aws.queries.undo import undo_command
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.report.diagnosis import Diagnosis, RecentChange
from infrawise_py.report.types import Report

_JUST_BEFORE = timedelta(minutes=30)


def diagnose(report: Report, lookup: Lookup, name: str, background: Background) -> Diagnosis:
    """Explains the named resource."""
    inventory, resource = lookup.resource(name)
    route = Route(inventory, resource)
    past = Past(inventory, route, background)
    triage = Triage(report, inventory, route, past)
    causes, is_healthy = triage.causes, triage.is_healthy()
    onset = overview.onset_of(inventory, route, causes)
    changes = in_order(past.changes, onset, route.behind_aliases())
    commands = [] if triage.is_quiet() else next_commands(inventory, route, past, causes)
    if changes and not is_healthy and _is_worth_undoing(changes[0], onset):
        commands = [*filter(None, [undo_command(changes, inventory, route)]), *commands]
    state = overview.state_of(inventory, route, causes, past, is_healthy=is_healthy)
    return Diagnosis(
        resource=resource.arn,
        scope=inventory.scope.key,
        language=inventory.scope.language,
        symptom=f"{route.symptom()} {state}".strip(),
        healthy=is_healthy,
        quiet=triage.is_quiet(),
        onset=onset,
        series=overview.series_of(inventory, route, causes),
        path=route.steps,
        stages=route.stages(),
        causes=causes,
        changes=changes,
        errors=past.errors,
        settings=list(dict.fromkeys(overview.settings_of(inventory, route))),
        ruled_out=triage.ruled_out,
        unknown=triage.unknown,
        reasons=triage.reasons,
        next=commands,
        notes=[*route.notes(), *_notes_on_the_metrics(inventory, route, triage, past), *past.notes()],
        complete=not any(call.scope == inventory.scope.key for call in report.unread),
    )


def _is_worth_undoing(change: RecentChange, onset: datetime | None) -> bool:
    """Tells whether a change is near enough to the onset, and could do harm. Without either time, any may be near."""
    is_raised = isinstance(change.from_, int) and isinstance(change.to, int) and change.to > change.from_
    if is_raised and change.setting == "MemorySize":
        return False
    return onset is None or change.at is None or onset - _JUST_BEFORE <= change.at <= onset + COUNTS_AS_BEFORE


def _notes_on_the_metrics(inventory: AwsInventory, route: Route, triage: Triage, past: Past) -> Iterator[str]:
    """Yields what the metrics cannot tell."""
    if inventory.live and inventory.measured_days is None:
        yield "No metrics were read, so no cause can be more than possible."
    first = triage.causes[0].observed if triage.causes else None
    if first is not None and (first.began_earlier or first.since + COUNTS_AS_BEFORE < past.since):
        yield "It began before the window. Give a longer --since to see when, and what changed then."
    if triage.was_paused:
        yield "Its consumer was switched off while it was failing. Mend that before you switch it on again."
    is_explained = any(found.measured for found in triage.causes)
    if route.is_dead_letter_queue and not (is_explained or triage.is_healthy()) and inventory.measured_days is not None:
        yield "What it holds may be from before the window. Give a longer --since to see what happened then."
        for function in route.functions:
            reporting = inventory.mappings_of(function).where(Mapping.reports_item_failures).known()
            if unseal(function.errors, None) == 0 and reporting:
                yield f"{function.name} had no errors, but records in batchItemFailures do not count as errors."
