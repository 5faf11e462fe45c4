"""Describes the way that messages take through one resource, and which findings bear on it."""

from collections.abc import Iterable, Iterator

from infrawise_py.base.words import count, some, span
from infrawise_py.checking.engine import Found, Subject
from infrawise_py.model.facts import NOT_ASKED, attempt, gap_of, unseal
from infrawise_py.model.inventory import group
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import NOT_NEAR, AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import draws_on_the_pool
from infrawise_py.providers.aws.reasoning.dead_letters import known_owners
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.reasoning.paths import MessagePath
from infrawise_py.providers.aws.resources import Function, Queue, Sender
from infrawise_py.providers.aws.triggers import PUSH_LISTINGS, PUSHED, SOURCE_NOUNS


class Route(MessagePath):
    """Adds to a path what `why` says of it, and which findings bear on it."""

    def __init__(self, inventory: AwsInventory, resource: Resource) -> None:
        super().__init__(inventory, resource)
        # The rules are run on these alone. A dead-letter queue's own settings do not explain why it fills.
        self.subjects = {*self.members, *self._databases(), inventory.arn}
        if self.is_dead_letter_queue:
            self.subjects.discard(resource.arn)

    def _databases(self) -> Iterator[str]:
        for function in self.functions:
            for database in attempt(databases_of, self._inventory, function).value or ():
                yield database.arn

    def concerns(self, finding: Found) -> bool:
        """Tells whether a finding on one of `subjects` bears on this route.

        One on the whole scope must name something here, or be about the pool that a function here draws on.
        """
        if finding.subject != self._inventory.arn:
            return True
        if finding.rule == "pool-starvation" and any(
            attempt(draws_on_the_pool, function).value for function in self.functions
        ):
            return True
        return not self.members.isdisjoint(finding.concerns)

    def has_any(self, subjects: Iterable[Subject]) -> bool:
        return any(subject.arn in self.subjects for subject in subjects)

    def functions_lacking_reservations(self) -> list[Function]:
        """Lists the functions whose reservation nobody asked for. A scan reads only those of polled functions."""
        return [function for function in self.functions if gap_of(function.reserved_concurrency) == NOT_ASKED]

    def behind_aliases(self) -> set[str]:
        """Returns the functions that the path reaches only through an alias or a version."""
        invoked = [(mapping.function, mapping.qualifier) for mapping in self.mappings]
        invoked += [(trigger.target, trigger.qualifier) for trigger in self.triggers]
        return {arn for arn, _ in invoked} - {arn for arn, qualifier in invoked if qualifier in (None, "$LATEST")}

    def stages(self) -> list[list[str]]:
        """Groups the steps, so that a new stage begins where one is fed by the stage before it."""
        links = [(trigger.source, trigger.target) for trigger in self.triggers]
        links += [(arns.stream_of(mapping.source), mapping.function) for mapping in self.mappings]
        into = group(links, lambda link: link[1])
        stages: list[dict[str, None]] = []
        for step in self.steps:
            is_fed = bool(stages) and any(source in stages[-1] for source, _ in into.get(step, ()))
            if is_fed or not stages or self.resource.arn == step or self.resource.arn in stages[-1]:
                stages.append({})
            stages[-1][step] = None
        return list(map(list, stages))

    def symptom(self) -> str:
        """Says what the resource is, and what is known of its backlog."""
        resource = self.resource
        if isinstance(resource, Sender):
            return self._symptom_of_a_sender(resource)
        if isinstance(resource, Queue):
            return self._symptom_of_a_queue(resource)
        text = f"{resource.name} is a {type(resource).__name__.lower()}."
        lag = max((unseal(function.iterator_age, 0) for function in self.functions), default=0)
        if lag:
            text += f" Its reading was up to {span(lag)} behind."
        return text

    def _symptom_of_a_queue(self, queue: Queue) -> str:
        senders = [self._inventory.name(arn) for arn in known_owners(self._inventory, queue)]
        text = f"{queue.name} is the dead-letter queue of {some(senders)}" if senders else f"{queue.name} is a queue"
        depth = unseal(queue.depth, None)
        text += "." if depth is None else f", and holds {count(depth, 'message')}."
        if depth != 0 and (age := unseal(queue.oldest_message_age, 0)):
            text += f" The oldest was up to {span(age)} old."
        return text

    def _symptom_of_a_sender(self, sender: Sender) -> str:
        text = f"{sender.name} is a {SOURCE_NOUNS[sender.kind]}"
        own = [trigger for trigger in self.triggers if trigger.source == sender.arn and trigger.target != trigger.arn]
        if own and not any(unseal(trigger.active, True) for trigger in own):
            text += ", and it is disabled"
        if own:
            targets = dict.fromkeys(self._target_text(trigger.target) for trigger in own)
            return f"{text}. It sends to {some(list(targets))}."
        inventory = self._inventory
        listing = inventory.all_tasks if sender.kind == "states" else inventory.listings[PUSHED[sender.kind].listing]
        if gap := listing.gap:
            return f"{text}. Where it sends is not known: {gap.reason}."
        if any(trigger.source == sender.arn for trigger in self.triggers):
            return f"{text}. Its tasks choose their targets at run time, or use other services."
        return f"{text}. It sends to no queue or function."

    def _target_text(self, arn: str) -> str:
        target = self._inventory.resources.get(arn)
        depth = unseal(target.depth, 0) if isinstance(target, Queue) else 0
        return self._inventory.name(arn) + (f" (which holds {count(depth, 'message')})" if depth else "")

    def notes(self) -> Iterator[str]:
        """Yields what may be missing from the route."""
        inventory = self._inventory
        if unpolled := self.unpolled_queues():
            names = some([queue.name for queue in unpolled])
            if gap := next(filter(None, (inventory.mappings_on(queue).gap for queue in unpolled)), None):
                yield f"The consumers of {names} are not known: {gap.reason}."
            else:
                yield f"No mapping polls {names}, so there may be no consumer at all, unless one runs outside Lambda."
        elif not (self.mappings or self.triggers or self.functions or self.followed_senders):
            if gap := inventory.mappings.gap:
                yield f"Its consumers are not known: {gap.reason}."
            else:
                yield "No mapping polls it or what feeds it, so any consumer is outside Lambda."
        gaps = (inventory.listings[name].gap for name in (*PUSH_LISTINGS, "state_machines"))
        if not self.redriving_queues and any(gap and gap.reason == NOT_NEAR.reason for gap in gaps):
            yield "Of this account's many senders, those that the path's policies do not name may be missing."
        if self._inventory.is_partial and self.redriving_queues:
            yield "Only the queues that redrive to it were followed. A scan also finds other senders."
