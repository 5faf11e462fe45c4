"""Works out what changed on a route, from CloudTrail's events, each resource's LastModified, and a baseline."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta

from msgspec import UNSET
from msgspec.structs import replace

from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.compared import COMPARED, ENABLED
from infrawise_py.providers.aws.history import Trail, TrailEvent
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.paths import MessagePath
from infrawise_py.providers.aws.resources import Mapping, Modifiable, PushTrigger
from infrawise_py.providers.aws.settings import RESERVATION
from infrawise_py.providers.aws.triggers import PUSHED
from infrawise_py.report import stored
from infrawise_py.report.diagnosis import LAST_MODIFIED, REMOVED, SINCE_BASELINE, RecentChange
from infrawise_py.report.setting_changes import settings_of

COUNTS_AS_BEFORE = timedelta(minutes=10)  # An onset is known only to a few minutes.
# A mapping is modified again when it has finished updating, and a queue's attributes take up to a minute.
_SAME_CHANGE = timedelta(minutes=3)
_LEAVE_LAST_MODIFIED = (RESERVATION, "EventInvokeConfig")
_DEPLOYMENTS = ("UpdateFunctionCode", "UpdateFunctionConfiguration", LAST_MODIFIED)
Settings = dict[str, dict[str, object]]  # By resource, and then by name.


def in_order(
    changes: Iterable[RecentChange], onset: datetime | None, unpublished: Collection[str] = ()
) -> list[RecentChange]:
    """Puts the change that is nearest before the onset first, or with no onset, the newest.

    Those that came too late to be the cause follow as they happened, and so do deployments to the functions in
    `unpublished`, which take effect only once an alias moves. Those with no known time are last. The changes of one
    call stay together.
    """

    def rank(change: RecentChange) -> tuple[int, float, float]:
        if change.at is None:
            return 2, 0, 0
        is_not_live = change.resource in unpublished and change.action in _DEPLOYMENTS
        if onset is None:
            return int(is_not_live), -change.at.timestamp(), 0
        after = change.at - onset
        return int(is_not_live or after > COUNTS_AS_BEFORE), abs(after.total_seconds()), after.total_seconds()

    return sorted(changes, key=rank)


def changes_on(
    inventory: AwsInventory, path: MessagePath, since: datetime, trail: Trail, baseline: AwsInventory | None
) -> list[RecentChange]:
    """Lists each change once, the newest first."""
    events = [event for event in trail.events if path.is_changed_by(event, trail.former_senders)]
    before = settings_now(baseline, path) if baseline else {}
    changes = list(_from_events(events, since, before, baseline.read_at if baseline else None))
    changes += _from_last_modified(inventory, path, since, events)
    if baseline is not None:
        changes = _with_baseline(changes, before, settings_now(inventory, path))
        changes += _removed(baseline, inventory, path, changes)
    return in_order((_with_ends(change, inventory) for change in changes), None)


def settings_now(inventory: AwsInventory, path: MessagePath) -> Settings:
    """Returns the settings that were read of the path's resources, under the ids that CloudTrail's events have."""
    wanted = path.members | path.aliases()
    settings: Settings = {}
    for listing, rows in COMPARED.items():
        for resource in inventory.listings[listing].known():
            if resource.arn in wanted:
                values = settings_of(stored.plain(resource), rows)
                if listing == "rule_targets" and ENABLED in values:  # It is the rule that is switched on and off.
                    settings.setdefault(resource.source, {})[ENABLED] = values.pop(ENABLED)
                settings.setdefault(resource.arn, {}).update(values)
    return settings


def _from_events(
    events: list[TrailEvent], since: datetime, baseline: Settings, baseline_at: datetime | None
) -> Iterator[RecentChange]:
    """Plays the events forward, so that each change has the last value that was seen before it."""
    known: Settings = {}
    for event in events:
        if baseline_at is not None and event.at > baseline_at:
            for arn, values in baseline.items():
                known.setdefault(arn, {}).update(values)
            baseline_at = None
        values = known.setdefault(event.resource, {})
        if event.at >= since:
            yield from _changes_of(event, values)
        values.update(event.state | event.settings)


def _changes_of(event: TrailEvent, before: dict[str, object]) -> Iterator[RecentChange]:
    """Yields a change for each thing that a call set. Deployment tools also send the settings that stay as they are."""
    ends = [event.source, *event.targets] if event.source and event.source != event.resource else []
    call = RecentChange(at=event.at, resource=event.resource, action=event.action, by=event.by, ends=ends)
    for name, value in event.settings.items():
        # PutRule sends the state with every new pattern.
        is_likely_as_before = (name, value) == (ENABLED, True) and name not in before and bool(event.other_settings)
        if before.get(name, UNSET) != value and not is_likely_as_before:
            yield replace(call, setting=name, from_=before.get(name, UNSET), to=value)
    for name in event.other_settings:
        yield replace(call, setting=name)
    if not (event.settings or event.other_settings):
        yield call


def _from_last_modified(
    inventory: AwsInventory, path: MessagePath, since: datetime, events: list[TrailEvent]
) -> Iterator[RecentChange]:
    """Yields the modifications that no event accounts for. CloudTrail lags by minutes, and may be unread."""
    for arn in sorted(path.members):
        resource = inventory.resources.get(arn)
        if not isinstance(resource, Modifiable) or resource.last_modified is None or resource.last_modified < since:
            continue
        at = resource.last_modified
        if not any(event.resource == arn and abs(event.at - at) <= _SAME_CHANGE for event in events):
            yield RecentChange(at=at, resource=arn, action=LAST_MODIFIED)


def _with_baseline(changes: list[RecentChange], before: Settings, now: Settings) -> list[RecentChange]:
    """Adds the settings that differ from the baseline, each to the call or the modification that accounts for it."""
    changes, explained = list(changes), []
    for arn, values in now.items():
        for name, value in values.items():
            was = before.get(arn, {}).get(name, value)
            if was == value:
                continue
            of_resource = [change for change in changes if change.resource == arn]
            calls = [change for change in of_resource if change.setting == name]
            modified = [change for change in of_resource if change.action == LAST_MODIFIED and not change.setting]
            if calls and calls[-1].to in (UNSET, value):
                if len(calls) == 1 and calls[0].from_ is UNSET:
                    changes[changes.index(calls[0])] = replace(calls[0], from_=was, to=value)
                continue
            change = RecentChange(resource=arn, action=SINCE_BASELINE)
            if modified and name not in _LEAVE_LAST_MODIFIED:
                change = modified[0]
                explained.append(change)
            changes.append(replace(change, setting=name, from_=calls[-1].to if calls else was, to=value))
    return [change for change in changes if change not in explained]


def _removed(
    baseline: AwsInventory, inventory: AwsInventory, path: MessagePath, changes: list[RecentChange]
) -> Iterator[RecentChange]:
    """Yields the triggers that the path had in the baseline, that are known to be gone, and that no call removed."""
    old_path = MessagePath(baseline, path.resource)
    by_calls = {change.resource for change in changes if change.action.startswith(("Delete", "Remove", "Unsubscribe"))}
    joined = [_ends(trigger) for trigger in (inventory.mappings + inventory.push_triggers).known()]
    triggers: list[Mapping | PushTrigger] = [*old_path.mappings, *old_path.triggers]
    for trigger in triggers:
        source, target = ends = _ends(trigger)
        # A neighbourhood holds only the triggers of what is still on the path.
        if isinstance(trigger, Mapping):
            listing, sources = "mappings", path.steps
        else:
            listing, sources = PUSHED[trigger.kind].listing, path.followed_senders
        was_looked_for = not inventory.listings[listing].gap and (source in sources or target in path.steps)
        if was_looked_for and ends not in joined and by_calls.isdisjoint((trigger.arn, source)):
            yield RecentChange(resource=trigger.arn, action=REMOVED, ends=ends)


def _ends(resource: Resource | None) -> list[str]:
    if isinstance(resource, Mapping):
        return [arns.stream_of(resource.source), resource.function]
    return [resource.source, resource.target] if isinstance(resource, PushTrigger) else []


def _with_ends(change: RecentChange, inventory: AwsInventory) -> RecentChange:
    return replace(change, ends=_ends(inventory.resources.get(change.resource)) or change.ends)
