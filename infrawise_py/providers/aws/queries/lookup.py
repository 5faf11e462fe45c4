"""Finds a function, a queue, a stream or a sender in a report by the name that a person gives."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.base.words import some
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Function, Mapping, Queue, Sender
from infrawise_py.providers.aws.triggers import PUSHED, SENDER_KINDS
from infrawise_py.providers.catalog import every_inventory
from infrawise_py.report.types import Report

R = TypeVar("R", bound=Resource)
_MOST_CHOICES = 8
_LONGEST_NAME_QUOTED = 200


class Lookup:
    """Indexes a report's AWS resources by every way to name one. Each method raises if none or several fit."""

    def __init__(self, report: Report) -> None:
        self.inventories = [inventory for inventory in every_inventory(report) if isinstance(inventory, AwsInventory)]
        self._by_name: defaultdict[str, list[tuple[AwsInventory, Resource]]] = defaultdict(list)
        for listing in ("functions", "queues", "streams"):
            for inventory in self.inventories:
                for resource in inventory.listings[listing].known():
                    if resource.arn not in inventory.cross_stack:
                        self._index(inventory, resource)
        senders = [(inventory, sender) for inventory in self.inventories for sender in _senders(inventory)]
        # A topic is also known in the scope of each subscriber, and its own scope has all its subscriptions.
        at_home = {sender.arn for inventory, sender in senders if arns.is_in(sender.arn, inventory.scope)}
        for inventory, sender in senders:
            if sender.arn not in at_home or arns.is_in(sender.arn, inventory.scope):
                self._index(inventory, sender)

    def resource(self, name: str) -> tuple[AwsInventory, Resource]:
        """Finds what `why` can explain. An alias stands for its function, and a consumer for its stream."""
        unqualified, _ = arns.split_qualifier(arns.of_url(name))
        listings = ("queues", "streams", "functions", *(PUSHED[kind].listing for kind in SENDER_KINDS.values()))
        noun = "queue, stream, function, topic, rule, bucket or state machine"
        return self._find(Resource, arns.stream_of(unqualified), noun, listings)

    def function(self, name: str) -> tuple[AwsInventory, Function]:
        unqualified, _ = arns.split_qualifier(name.strip())
        return self._find(Function, unqualified, "function", ["functions"])

    def queue(self, name: str) -> tuple[AwsInventory, Queue]:
        return self._find(Queue, arns.of_url(name), "queue", ["queues"])

    def _index(self, inventory: AwsInventory, resource: Resource) -> None:
        names = [resource.arn, resource.name, f"{inventory.scope.key}#{resource.name}"]
        if resource.logical_id:
            names.append(resource.logical_id)
        if resource.stack:
            names.append(f"{resource.stack}/{resource.logical_id}")
        for name in {name.casefold() for name in names}:
            self._by_name[name].append((inventory, resource))

    def _find(self, kind: type[R], name: str, noun: str, listings: Sequence[str]) -> tuple[AwsInventory, R]:
        candidates = self._by_name.get(name.casefold(), ())
        matches = [(inventory, resource) for inventory, resource in candidates if isinstance(resource, kind)]
        # A sender that is named after its queue or its function is on the path through that.
        matches = [match for match in matches if not isinstance(match[1], Sender)] or matches
        matches = [(inventory, resource) for inventory, resource in matches if resource.name == name] or matches
        if not matches:
            raise self._not_found(name, noun, listings)
        if len(matches) == 1:
            return matches[0]
        if len(matches) == 2:
            (first_scope, first), (second_scope, second) = matches
            if first_scope is second_scope and type(first) is not type(second):
                return matches[1]  # A queue that is named after its function leads to that function as well.
        ids = [
            resource.arn if inventory.live else f"{inventory.scope.key}#{resource.name}"
            for inventory, resource in matches
        ]
        raise InfrawiseError(f'More than one {noun} is called "{name}". Give one of: {some(ids, _MOST_CHOICES)}.')

    def _not_found(self, name: str, noun: str, listing_names: Sequence[str]) -> InfrawiseError:
        """Builds the error, which denies that the resource exists only if every listing was read whole."""
        listings = [inventory.listings[listing] for inventory in self.inventories for listing in listing_names]
        error = unknown_name(noun, name, (resource.name for listing in listings for resource in listing.known()))
        gap = next((listing.gap for listing in listings if listing.gap), None)
        if gap is None:
            return error
        suggestion = str(error).partition('".')[2]
        quoted = name[:_LONGEST_NAME_QUOTED]
        return InfrawiseError(f'No {noun} "{quoted}" was read, but one may exist: {gap.reason}.{suggestion}')


def _senders(inventory: AwsInventory) -> Iterable[Sender]:
    """Returns the senders that a trigger names, and any that were read for their own sake."""
    senders = {
        trigger.source: Sender(arn=trigger.source, name=inventory.name(trigger.source), kind=trigger.kind)
        for trigger in inventory.push_triggers.known()
        if trigger.kind in SENDER_KINDS.values() and trigger.arn not in inventory.cross_stack
    }
    for topic in inventory.topics.known():
        senders[topic.arn] = Sender(
            arn=topic.arn, name=topic.name, kind="sns", stack=topic.stack, logical_id=topic.logical_id
        )
    for rule in inventory.rules.known():
        senders[rule.arn] = Sender(arn=rule.arn, name=rule.name, kind="eventbridge")
    for machine in inventory.state_machines.known():
        if machine.arn not in inventory.cross_stack:
            senders[machine.arn] = Sender(arn=machine.arn, name=machine.name, kind="states")
    return (senders | {sender.arn: sender for sender in inventory.senders.known()}).values()


def mapping_of(inventory: AwsInventory, function: Function, source: str | None, kind: str | None = None) -> Mapping:
    """Returns the function's mapping on this source, or its only one. `kind` leaves out those of other kinds."""
    mappings = inventory.mappings_of(function)
    candidates = [mapping for mapping in mappings.known() if kind in (None, mapping.kind)]
    source_names = [inventory.name(mapping.source) for mapping in candidates]
    chosen = [
        mapping
        for mapping in candidates
        if source in (None, inventory.name(mapping.source), mapping.source, mapping.arn, mapping.name)
    ]
    if len(chosen) == 1:
        return chosen[0]
    if chosen:
        sources_differ = len(set(source_names)) == len(source_names)
        choices = source_names if sources_differ else [mapping.name for mapping in chosen]
        raise InfrawiseError(f"{function.name} has {len(chosen)} mappings. Say which: {some(choices, _MOST_CHOICES)}.")
    if mappings.gap:
        raise InfrawiseError(f"The mappings of {function.name} are not all known: {mappings.gap.reason}.")
    if source is not None and candidates:
        raise unknown_name(f"source of {function.name} called", source, source_names)
    noun = f"{kind} mapping" if kind else "mapping"
    raise InfrawiseError(f"{function.name} has no {noun}.")
