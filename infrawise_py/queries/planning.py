"""One ordered set of changes per consumer, found by applying fixes to the model until no defect has one left."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from msgspec.structs import replace

from infrawise_py.checking.engine import Found
from infrawise_py.checking.provider import Provider
from infrawise_py.model.facts import attempt, unseal
from infrawise_py.model.fixes import Change
from infrawise_py.model.inventory import Inventory, group
from infrawise_py.model.location import Location
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers import platforms
from infrawise_py.providers.aws.fixes.apply import taken_from_pool
from infrawise_py.providers.aws.fixes.concurrency import can_grant
from infrawise_py.providers.aws.fixes.groundwork import Steps
from infrawise_py.providers.aws.fixes.sharing import levelled
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.resources import Database, Mapping
from infrawise_py.providers.aws.settings import RESERVATION
from infrawise_py.providers.catalog import every_inventory
from infrawise_py.report.types import Finding, Plan, Report, Step, plan_order

MAX_ROUNDS = 20
# Each step is safe once those before it are done: a queue exists before it is named, retention grows before the retries
# do, and Lambda refuses to update a mapping whose queue's visibility timeout is too short.
_ORDER = (
    "Attributes",
    "MessageRetentionPeriod",
    "RedrivePolicy",
    "VisibilityTimeout",
    "Timeout",
    "DestinationConfig",
    "ProvisionedPollerConfig",
    "ScalingConfig",
    "SqsManagedSseEnabled",
)
Key = tuple[str, str]


@dataclass
class Draft:
    provider: Provider[Any]
    start: Any
    inventory: Any  # With the changes.
    taken: list[Found] = field(default_factory=list)
    lowered: set[Location | None] = field(default_factory=set)  # The blocks where one instance gave way to another.
    changes: dict[Key, Change] = field(default_factory=dict)
    required: set[Key] = field(default_factory=set)
    severities: dict[Key, Severity] = field(default_factory=dict)
    notes: defaultdict[Key, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    wanted_by: defaultdict[str, defaultdict[Key, set[str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )


def with_plan(report: Report) -> Report:
    """The report with its `plan`. Findings that are suppressed or filtered out are left as they are."""
    reported = {finding.id for finding in report.open_findings}
    fixable = group((each for each in report.open_findings if each.fix.changes), lambda each: each.scope)
    every = (
        plan for each in every_inventory(report) for plan in plans(each, reported, fixable.get(each.scope.key, ()))
    )
    return replace(report, plan=sorted(every, key=plan_order))


def plans(inventory: Any, reported: Collection[str] | None = None, fixable: Iterable[Finding] = ()) -> list[Plan]:
    """The inventory is of the default deployment. What `fixable` shows of the others is left to be done by hand."""
    provider = platforms.provider(inventory.scope.provider)
    found = provider.findings(inventory)
    by_default = {each.id: each.verdict.values for each in found}
    ignored = set() if reported is None else {finding.id for finding in found if finding.id not in reported}
    draft = Draft(provider, inventory, inventory)
    # Defects first, so that their changes hold whether or not the optional ones are taken.
    for optional in (False, True):
        found = settle(draft, found, partial(_is_planned, provider, ignored, optional), optional=optional)
    remaining, by_hand = defaultdict(list), defaultdict(list)
    for finding in found:
        if finding.id not in ignored and finding.verdict.severity is not Severity.VERIFY:
            for consumer in _consumers(inventory, finding):
                remaining[consumer].append(f"{finding.rule}: {finding.verdict.fix.advice}")
                by_hand[consumer].append(finding.verdict.severity)
    for other in fixable if not inventory.live else ():
        if by_default.get(other.id) != other.values and other.severity is not Severity.VERIFY:
            consumer = next(filter(inventory.is_function, (other.resource, *other.related)), other.subject)
            remaining[consumer].append(f"{other.rule} where it is worst ({other.values}): {other.fix.advice}")
            by_hand[consumer].append(other.severity)
    made = {key: number for number, key in enumerate(draft.changes)}

    def plan_of(consumer: str) -> Plan:
        steps = _steps(inventory, draft, consumer, made)
        worst = _worst(*by_hand[consumer], *(step.severity for step in steps if not step.optional))
        return Plan(
            scope=inventory.scope.key, consumer=consumer, steps=steps, remaining=remaining[consumer], severity=worst
        )

    return sorted(map(plan_of, draft.wanted_by.keys() | remaining.keys()), key=plan_order)


def _worst(*severities: Severity | None) -> Severity | None:
    return max(filter(None, severities), key=lambda each: each.rank, default=None)


def _is_planned(provider: Provider[Any], ignored: Collection[str], optional: bool, found: Found) -> bool:
    is_a_step = (
        optional if provider.rules()[found.rule].optional_step else found.verdict.severity is not Severity.VERIFY
    )
    return is_a_step and found.id not in ignored


def settle(draft: Draft, found: list[Found], wanted: Callable[[Found], bool], *, optional: bool = False) -> list[Found]:
    """Takes fixes until no wanted one is left. Returns what is then found."""
    for _ in range(MAX_ROUNDS):
        if not (due := [each for each in found if each.verdict.fix.changes and wanted(each)]):
            break
        _advance(draft, due, optional)
        found = draft.provider.findings(draft.inventory)
    return found


def _advance(draft: Draft, due: list[Found], optional: bool) -> None:
    """Applies the fixes that agree with each other. The rest are worked out again on the result."""
    taken: dict[Key, Change] = {}
    reserved = 0
    loaded: set[str] = set()
    for found in sorted(due, key=lambda found: _largest_first(found.own_changes[0])):
        fix = found.verdict.fix
        for change in fix.changes:
            draft.severities[change.key] = (
                _worst(draft.severities.get(change.key), found.verdict.severity) or Severity.VERIFY
            )
            for consumer in _owner(draft.inventory, change) or _consumers(draft.inventory, found):
                draft.wanted_by[consumer][change.key].add(found.rule)
        fresh = [change for change in fix.changes if taken.get(change.key) != change]
        extra = taken_from_pool(draft.inventory, fresh)
        is_granted = extra <= 0 or attempt(can_grant, draft.inventory, reserved + extra).value
        # Two reservations that each fit a database may not fit it together.
        databases = {each.arn for change in fresh for each in _databases_behind(draft.inventory, change)}
        if not is_granted or databases & loaded or any(change.key in taken for change in fresh):
            continue
        reserved += max(extra, 0)
        loaded |= databases
        draft.taken.append(found)
        taken |= {change.key: change for change in fresh}
        # A caution comes before the first setting changes. A choice belongs with the number.
        settings = [change for change in found.own_changes if change.kind != "new-queue"] or found.own_changes
        numbers = [change for change in settings if change.setting != "DestinationConfig"] or settings
        for note, change in ((fix.choice, numbers[0]), (fix.caution, settings[0])):
            if note:
                draft.notes[change.key][note] = None
    draft.changes = {key: change for key, change in draft.changes.items() if key not in taken} | taken
    if not optional:
        draft.required |= taken.keys()
    for change in list(levelled(draft.start, draft.changes.values())):
        draft.changes[change.key] = taken[change.key] = change
        draft.notes[change.key]["Other instances share this code, so this is the one value that suits them all."] = None
        if change.kind == "mapping":
            draft.lowered.add(draft.start.resources[change.resource].site)
    draft.inventory = draft.provider.apply(draft.inventory, taken.values())


def _databases_behind(inventory: AwsInventory, change: Change) -> list[Database]:
    if change.setting != RESERVATION or unseal(inventory.function(change.resource).reserved_concurrency, None) is None:
        return []
    return attempt(databases_of, inventory, inventory.function(change.resource)).value or []


def _largest_first(change: Change) -> int:
    """The slowest consumer of a queue sets its visibility timeout, and a DLQ's retention grows before its source's."""
    return -change.value if isinstance(change.value, int) else 0


def _consumers(inventory: AwsInventory, found: Found) -> list[str]:
    if inventory.is_function(found.resource):
        return [found.resource]
    return [arn for arn in found.concerns if inventory.is_function(arn)] or [found.subject]


def _owner(inventory: AwsInventory, change: Change) -> list[str]:
    """A fix that spans consumers, such as caps on all of a database's clients, is split between their plans."""
    resource = inventory.resources.get(change.resource)
    if isinstance(resource, Mapping):
        return [resource.function]
    return [change.resource] if change.kind == "function" else []


def _steps(inventory: AwsInventory, draft: Draft, consumer: str, made: dict[Key, int]) -> list[Step]:
    def position(key: Key) -> tuple[bool, int, int, int]:
        change = draft.changes[key]
        order = _ORDER.index(change.setting) if change.setting in _ORDER else len(_ORDER)
        return key not in draft.required, order + (change.setting == RESERVATION), _largest_first(change), made[key]

    wanted, size = draft.wanted_by[consumer], 0
    # Another consumer's plan may have laid the groundwork in the draft, and each plan must stand by itself.
    while size < (size := len(wanted)):
        steps = Steps(inventory)
        for key in sorted(wanted.keys() & draft.changes.keys(), key=position):
            before = len(steps.changes)
            attempt(steps.take, [draft.changes[key]])
            for needed in islice(reversed(steps.changes), len(steps.changes) - before):
                wanted.setdefault(needed, set(wanted[key]))
    return [
        Step(
            change=draft.changes[key],
            rules=sorted(wanted[key]),
            optional=key not in draft.required,
            severity=draft.severities.get(key),
            site=_site(inventory, draft.changes[key], consumer),
            notes=list(draft.notes[key]),
        )
        for key in sorted((key for key in wanted if key in draft.changes), key=position)
    ]


def _site(inventory: Inventory, change: Change, consumer: str) -> str | None:
    holders = map(inventory.resources.get, (change.resource, change.resource.rpartition(":")[0], consumer))
    return change.knob.site if change.knob else next((str(each.site) for each in holders if each and each.site), None)
