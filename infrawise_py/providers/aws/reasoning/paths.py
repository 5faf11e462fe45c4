"""Follows the way that messages take through one resource, and tells which changes lie on it."""

from collections.abc import Collection

from infrawise_py.model.facts import unseal
from infrawise_py.model.inventory import group
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.history import TrailEvent
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import failure_targets
from infrawise_py.providers.aws.resources import Mapping, PushTrigger, Queue, Sender


class MessagePath:
    """Holds the resources around one queue, stream, function, topic, rule, bucket or state machine.

    For a dead-letter queue, these are what sends its failures there, with the sources and functions of that. For a
    sender, they are all that its events pass through, up to the consumers of its queues. For any
    other resource, they are its own consumers and all that feeds it.
    """

    def __init__(self, inventory: AwsInventory, resource: Resource) -> None:
        self.resource, self._inventory = resource, inventory
        self.redriving_queues: list[str] = []
        self.followed_senders: list[str] = []  # The senders whose every target is on the path.
        self.mappings: list[Mapping] = []
        self.triggers: list[PushTrigger] = []
        self.is_dead_letter_queue = False
        if isinstance(resource, Sender):
            steps = self._follow_events()
        else:
            steps = self._follow_failures() or self._follow_messages()
        self.steps = list(dict.fromkeys(steps))  # In the order in which a message meets them.
        self.functions = [inventory.function(step) for step in self.steps if inventory.is_function(step)]
        self.members = {*self.steps, *(trigger.arn for trigger in (*self.mappings, *self.triggers))}

    def _follow_failures(self) -> list[str]:
        """Finds the four kinds of resource that can send their failures here. With none, it returns no steps."""
        arn, inventory = self.resource.arn, self._inventory
        all_mappings, all_triggers = inventory.mappings.known(), inventory.push_triggers.known()
        queues = [queue.arn for queue in inventory.queues.known() if unseal(queue.dead_letter_target, None) == arn]
        mappings = [mapping for mapping in all_mappings if unseal(mapping.on_failure, None) == arn]
        triggers = [trigger for trigger in all_triggers if unseal(trigger.dead_letter_target, None) == arn]
        functions = {function.arn for function in inventory.functions.known() if arn in failure_targets(function)}
        if not (queues or mappings or triggers or functions):
            return []
        self.is_dead_letter_queue, self.redriving_queues = True, queues
        self.mappings = [mapping for mapping in all_mappings if mapping in mappings or mapping.source in queues]
        self.triggers = [trigger for trigger in all_triggers if trigger in triggers or trigger.target in functions]
        return [
            *(trigger.source for trigger in self.triggers),
            *queues,
            *(arns.stream_of(mapping.source) for mapping in self.mappings),
            *(mapping.function for mapping in self.mappings),
            *(trigger.target for trigger in triggers),
            *sorted(functions),
            arn,
        ]

    def _follow_messages(self) -> list[str]:
        """Finds the mappings of a queue, a stream or a function, and what sends to it or to its queues."""
        arn, inventory = self.resource.arn, self._inventory
        self.mappings = [
            mapping
            for mapping in inventory.mappings.known()
            if arn in (arns.stream_of(mapping.source), mapping.function)
        ]
        polled = [arns.stream_of(mapping.source) for mapping in self.mappings]
        all_triggers = inventory.push_triggers.known()
        direct = [trigger for trigger in all_triggers if trigger.target == arn or trigger.target in polled]
        relays = {trigger.source for trigger in direct if trigger.kind in ("sns", "states")}
        self.triggers = [trigger for trigger in all_triggers if trigger.target in relays] + direct
        senders = [trigger.source for trigger in self.triggers]
        if inventory.is_function(arn):
            return [*senders, *polled, arn]
        return [*senders, arn, *(mapping.function for mapping in self.mappings)]

    def _follow_events(self) -> list[str]:
        """Follows a sender's events through topics, state machines and queues."""
        inventory = self._inventory
        by_source = group(inventory.push_triggers.known(), lambda trigger: trigger.source)
        self.followed_senders = [self.resource.arn]
        for sender in self.followed_senders:  # It grows as topics and machines are met.
            for trigger in by_source.get(sender, ()):
                self.triggers.append(trigger)
                sends_on = trigger.target_kind == "topic" or inventory.is_machine(trigger.target)
                if sends_on and trigger.target not in self.followed_senders:
                    self.followed_senders.append(trigger.target)
        resolved = [trigger for trigger in self.triggers if trigger.target != trigger.arn]
        polled = [trigger.target for trigger in resolved if trigger.target_kind != "function"]
        self.mappings = [mapping for mapping in inventory.mappings.known() if arns.stream_of(mapping.source) in polled]
        return [
            *self.followed_senders,
            *polled,
            *(trigger.target for trigger in resolved),
            *(mapping.function for mapping in self.mappings),
        ]

    def unpolled_queues(self) -> list[Queue]:
        """Lists the queues on the path that no mapping or pipe is known to read. A DLQ needs no consumer."""
        if self.is_dead_letter_queue:
            return []
        inventory = self._inventory
        queues = (inventory.resources.get(step) for step in self.steps)
        return [queue for queue in queues if isinstance(queue, Queue) and not inventory.consumers(queue).known()]

    def aliases(self) -> set[str]:
        """Returns the ARNs of the aliases and versions that the path's triggers invoke."""
        invoked = [(mapping.function, mapping.qualifier) for mapping in self.mappings]
        invoked += [(trigger.target, trigger.qualifier) for trigger in self.triggers]
        return {f"{function}:{qualifier}" for function, qualifier in invoked if qualifier}

    def is_changed_by(self, event: TrailEvent, former_senders: Collection[str] = ()) -> bool:
        """Tells whether a call changed the path, even if what it changed has been deleted since."""
        if event.resource in former_senders or event.source in former_senders:
            return True
        if event.source is None:
            function = arns.split_qualifier(event.resource)[0]
            return event.resource in self.members or event.resource in self.aliases() or function == self.resource.arn
        if event.resource != event.source and event.resource in self.members:
            return True
        if self.resource.arn in event.targets or event.source in self.followed_senders:
            return True
        if arns.parse(event.resource).resource.startswith(arns.MAPPING_PREFIX):
            return arns.stream_of(event.source) in self.steps
        # The sender's other targets are no part of this path.
        return any(trigger.source == event.source and trigger.target in event.targets for trigger in self.triggers)
