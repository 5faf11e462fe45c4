"""Finds the settings whose values differ between two reports. A value that either did not read is never a change."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec
from msgspec import UNSET

from infrawise_py.model.resource import Compared
from infrawise_py.report.stored import Snapshot, StoredResource
from infrawise_py.report.types import Report, ScopeEntry, SettingChange

ComparedByListing = Mapping[str, Sequence[Compared]]
_ENDS = ("source", "function", "target", "qualifier")


def setting_changes(
    old: Report, new: Report, compared_on: Callable[[ScopeEntry], ComparedByListing]
) -> list[SettingChange]:
    """Lists the changes in each scope that both reports have, in a fixed order."""
    old_entries, new_entries = ({entry.key: entry for entry in report.scopes} for report in (old, new))
    old_models = {saved.scope: saved for saved in old.inventory}
    changes: list[SettingChange] = []
    for saved in new.inventory:
        was, now = old_entries.get(saved.scope), new_entries.get(saved.scope)
        if was and now and saved.scope in old_models and _deployment(was) == _deployment(now):
            changes += changes_between(old_models[saved.scope], saved, compared_on(now))
    return sorted(changes, key=lambda change: (change.scope, change.resource, change.setting))


def _deployment(entry: ScopeEntry) -> tuple[list[str], str | None]:
    """Tells which deployment of the code a stored model shows. Two that differ are not the same thing, changed."""
    return entry.deployments[:1], entry.model_assumes


def changes_between(old: Snapshot, new: Snapshot, compared: ComparedByListing) -> Iterator[SettingChange]:
    """Yields the changes in one scope. A resource that only one side has is not a change of setting."""
    for key, rows in compared.items():
        if key not in old.listings or key not in new.listings:
            continue
        for before, after in _pairs(old.listings[key].items, new.listings[key].items):
            differing = [row for row in rows if before.get(row.key) != after.get(row.key)]
            was = settings_of(before, differing)
            for name, value in settings_of(after, differing).items():
                if name in was and was[name] != value:
                    yield SettingChange(
                        scope=new.scope,
                        resource=after["arn"],
                        setting=name,
                        from_=was[name],
                        to=value,
                        ends=_ends(after),
                    )


def settings_of(resource: StoredResource, rows: Sequence[Compared]) -> dict[str, object]:
    """Returns the settings of a stored resource that were read, by name, and as they are once a report is saved."""
    values = {}
    for row in rows:
        if row.key in resource:
            values[row.name] = row.shown(msgspec.json.decode(msgspec.json.encode(resource[row.key])))
        elif not any(row.key in keys for keys in resource.get("unread", {}).values()):
            values[row.name] = row.default
    return {name: value for name, value in values.items() if value is not UNSET}


def _ends(resource: StoredResource) -> list[str]:
    """Returns the source and the target of a trigger, and nothing for any other resource."""
    target = resource.get("function") or resource.get("target")
    return [resource["source"], target] if target and resource.get("source") else []


def _pairs(
    old: Sequence[StoredResource], new: Sequence[StoredResource]
) -> Iterator[tuple[StoredResource, StoredResource]]:
    """Pairs resources by their ids. A trigger that was made anew has another id, and is paired by what it joins."""
    left = {resource["arn"]: resource for resource in old}
    arrived = []
    for resource in new:
        if resource["arn"] in left:
            yield left.pop(resource["arn"]), resource
        elif _ends(resource):
            arrived.append(resource)

    def joined(resource: StoredResource) -> str:
        return str([resource.get(key) for key in _ENDS])

    departed = {joined(resource): resource for resource in left.values()}
    claims = Counter(map(joined, [*left.values(), *arrived]))
    for resource in arrived:
        if joined(resource) in departed and claims[joined(resource)] == 2:
            yield departed[joined(resource)], resource
