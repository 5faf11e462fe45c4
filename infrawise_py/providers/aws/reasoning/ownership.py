"""Who owns each resource, and which stack, by its tags."""

from collections.abc import Sequence

from msgspec.structs import replace

from infrawise_py.model.facts import unseal
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Mapping

STACK_TAG, LOGICAL_ID_TAG = "aws:cloudformation:stack-name", "aws:cloudformation:logical-id"


def with_owners(inventory: AwsInventory, tags: dict[str, dict[str, str]], keys: Sequence[str]) -> AwsInventory:
    """What has no owner of its own takes that of its consumer, and a dead-letter queue that of what it serves."""
    owners = {arn: owner for arn, own in tags.items() if (owner := _owner(own, keys))}
    polling, pushing = inventory.mappings.known(), inventory.push_triggers.known()
    heirs = [(each, m.function) for m in polling for each in (m.arn, m.source, unseal(m.on_failure, None))]
    heirs += [(each, t.target) for t in pushing for each in (t.arn, unseal(t.dead_letter_target, None))]
    heirs += [
        (unseal(each.dead_letter_target, None), each.arn) for each in (inventory.queues + inventory.functions).known()
    ]
    for heir, giver in heirs if owners else ():
        if heir and giver in owners:
            owners.setdefault(heir, owners[giver])

    def labelled(resource: Resource) -> Resource:
        own = tags.get(resource.arn, {})
        stack = tags.get(resource.function, {}).get(STACK_TAG) if isinstance(resource, Mapping) else own.get(STACK_TAG)
        found = {"owner": owners.get(resource.arn), "stack": stack, "logical_id": own.get(LOGICAL_ID_TAG)}
        return replace(resource, **found) if any(found.values()) else resource

    return inventory.mapped(labelled) if any(tags.values()) else inventory


def _owner(tags: dict[str, str], keys: Sequence[str]) -> str | None:
    folded = {key.casefold(): value.strip() for key, value in sorted(tags.items()) if value.strip()}
    return next((folded[key.casefold()] for key in keys if key.casefold() in folded), None)
