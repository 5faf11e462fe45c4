"""Finds the resource that `why` is asked about, and what else it must read about."""

from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.paths import MessagePath


def resources_named(inventory: AwsInventory, name: str) -> list[Resource]:
    """Returns the functions, queues and streams that have this name, or if there are none, the senders."""
    wanted = arns.stream_of(arns.split_qualifier(arns.of_url(name))[0])

    def is_named(resource: Resource) -> bool:
        names = (resource.arn, resource.name, resource.logical_id, f"{resource.stack}/{resource.logical_id}")
        return any(known and known.casefold() == wanted.casefold() for known in names)

    named: list[Resource] = list(filter(is_named, (inventory.functions + inventory.queues + inventory.streams).known()))
    exactly = [resource for resource in named if resource.name == wanted]
    return exactly or named or list(filter(is_named, inventory.senders.known()))


def path_members(inventory: AwsInventory, name: str) -> set[str]:
    """Returns the ARNs of all that is on the path through the resource that has this name."""
    paths = (MessagePath(inventory, resource) for resource in resources_named(inventory, name))
    return {arn for path in paths for arn in path.members}
