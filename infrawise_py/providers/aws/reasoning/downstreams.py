"""Adds the configuration's `[[downstream]]` entries to an inventory."""

import dataclasses
from collections.abc import Collection, Sequence
from itertools import chain

from msgspec.structs import replace

from infrawise_py.checking.config import Downstream, is_like, is_tagged
from infrawise_py.model.facts import Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.connections import Limit
from infrawise_py.providers.aws.resources import Database

ORIGIN = "the configuration"


def with_downstreams(
    inventory: AwsInventory, entries: Sequence[Downstream], tags: dict[str, dict[str, str]] | None
) -> AwsInventory:
    if not entries:
        return inventory
    functions = {each.arn: each for each in inventory.functions.known()}
    databases = {each.arn: each for each in inventory.databases.known()}
    for entry in entries:
        is_unsure = bool(entry.tags) and tags is None
        users = [
            each
            for each in functions.values()
            if any(
                is_like(name, pattern)
                for name in (each.name, each.arn, each.deployed_as or "")
                for pattern in entry.functions or ["*"]
            )
            and (is_unsure or is_tagged((tags or {}).get(each.arn, {}), entry.tags))
        ]
        if not users:
            continue
        target = _target(inventory, entry, databases.values())
        if is_unsure:  # Any of them may use it.
            target = Database.unread(
                Gap("the tags that a [[downstream]] selects by were not read"),
                arn=f"{target.arn}#tags",
                name=target.name,
            )
        databases[target.arn] = target
        for each in users:
            functions[each.arn] = replace(each, downstreams=each.downstreams | {target.arn: entry.connections})
    return dataclasses.replace(
        inventory,
        functions=Many(functions.values(), inventory.functions.gap),
        databases=Many(databases.values(), inventory.databases.gap),
    )


def _target(inventory: AwsInventory, entry: Downstream, known: Collection[Database]) -> Database:
    name = entry.database or entry.name or ""
    # A cluster's name stands for its writer.
    by_cluster = (each for each in known if name in (each.cluster, arns.short_name(each.cluster or "")))
    by_name = (each for each in known if name.lower() in map(str.lower, (each.name, each.arn, *each.hosts)))
    gap = inventory.databases.gap or Gap(f"no database here is called {name}", way="Give its [[downstream]] a limit")
    absent = Database.unread(gap, arn=f"downstream:{name}", name=name, hosts=(name,) if entry.database else ())
    found = next(chain(by_cluster, by_name), absent)
    return (
        found
        if entry.limit is None
        else replace(found, **Limit.of(entry.limit, ORIGIN, found.arn, estimated=False)._asdict())
    )
