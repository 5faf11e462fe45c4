"""Says which resources are measured, and which function fills each of their measured fields."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from infrawise_py.model.facts import Fact, attempt
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.measuring import catalog, failing, functions, mappings, on_call, queues, senders
from infrawise_py.providers.aws.measuring.meter import PENDING, TOTALS_ONLY, Meter
from infrawise_py.providers.aws.reasoning.dead_letters import known_owners
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue, WarmCapacity

ORIGIN = "GetMetricData"
Measured = dict[str, dict[str, Fact[object]]]  # For each resource's ARN, the facts by their fields.


class Measure(NamedTuple):
    """Fills one field of a resource."""

    field: str
    evidence: str  # The fact's name in a finding.
    take: Callable[[Meter, AwsInventory, Any], object]
    is_a_total: bool = False  # A recording that has no series can give it too.


def _peak_use(meter: Meter, _: AwsInventory, warm: WarmCapacity) -> float:
    """Looks at every day, since a quiet Sunday is no reason to remove capacity. Lambda reports it only while in use."""
    return max(meter.every_day(catalog.PROVISIONED_USE.of(f"{warm.function}:{warm.qualifier}")).known, default=0.0)


MEASURES: dict[type[Resource], tuple[Measure, ...]] = {
    Function: (
        Measure("invocations", "Invocations Sum", functions.invocations),
        Measure("errors", "Errors Sum", functions.errors, is_a_total=True),
        Measure("throttles", "Throttles Sum", functions.throttles, is_a_total=True),
        Measure("peak_concurrency", "ConcurrentExecutions Maximum", functions.peak_concurrency, is_a_total=True),
        Measure("duration_p99", "Duration p99", functions.duration_p99, is_a_total=True),
        Measure("duration_average", "Duration Average", functions.duration_average, is_a_total=True),
        Measure("iterator_age", "IteratorAge Maximum", functions.iterator_age, is_a_total=True),
        Measure("failures", "Errors since the onset", failing.failures),
        Measure("throttling", "", functions.throttling),
        Measure("slowness", "", functions.slowness),
        Measure("lagging", "", functions.lagging),
        Measure("dropped", "AsyncEventsDropped Sum", functions.dropped),
        Measure("dead_letter_errors", "DeadLetterErrors Sum", functions.dead_letter_errors),
        Measure("destination_failures", "DestinationDeliveryFailures Sum", functions.destination_failures),
        Measure("recursion", "RecursiveInvocationsDropped Sum", functions.recursion),
    ),
    Queue: (
        Measure("messages_sent", "NumberOfMessagesSent Sum", queues.messages_sent),
        Measure(
            "oldest_message_age", "ApproximateAgeOfOldestMessage Maximum", queues.oldest_message_age, is_a_total=True
        ),
        Measure("ageing", "", queues.ageing),
        Measure("buildup", "", queues.buildup),
        Measure("silence", "Messages waiting", queues.silence),
        Measure("redelivery", "Receives without a delete", queues.redelivery),
        Measure("given_up", "Messages dead-lettered", queues.given_up),
    ),
    Mapping: (
        Measure("discarded", "DroppedEventCount Sum", mappings.discarded),
        Measure("silence", "Messages since the last run", mappings.silence),
        Measure("backlog", "Age of the oldest message", mappings.backlog),
        Measure("duplicates", "", mappings.duplicates),
        Measure("dead_lettered", "", mappings.dead_lettered),
    ),
    PushTrigger: (Measure("refusals", "Failed deliveries", senders.refusals),),
    WarmCapacity: (Measure("peak_use", "ProvisionedConcurrencyUtilization Maximum", _peak_use, is_a_total=True),),
}


_OF_TRAFFIC = (
    Measure("vitals", "", on_call.vitals),
    Measure("drought", "", on_call.drought),
    Measure("fall", "", on_call.fall),
)
ONLY_ON_CALL: dict[type[Resource], tuple[Measure, ...]] = {
    Function: (*_OF_TRAFFIC, Measure("slowdown", "", on_call.slowdown)),
    Queue: (*_OF_TRAFFIC, Measure("filling", "", on_call.filling), Measure("vanished", "", on_call.vanished)),
    Mapping: _OF_TRAFFIC,
    PushTrigger: _OF_TRAFFIC,
}


def on_the_path(inventory: AwsInventory, members: Collection[str]) -> Iterator[Resource]:
    """Yields those of a path's resources that have metrics here."""
    for resource in (inventory.functions + inventory.queues + inventory.mappings).known():
        if resource.arn in members:
            yield resource
    yield from (trigger for trigger in _measurable_triggers(inventory) if trigger.arn in members)


def _measurable_triggers(inventory: AwsInventory) -> Iterator[PushTrigger]:
    for trigger in inventory.push_triggers.known():
        if trigger.kind in catalog.SENDERS and not trigger.managed and arns.is_in(trigger.source, inventory.scope):
            yield trigger


def worth_measuring(inventory: AwsInventory, *, every_function: bool) -> Iterator[Resource]:
    """Yields what has a trigger, what can hold a backlog, and the rules and topics that send."""
    for function in inventory.functions.known():
        if every_function or (inventory.mappings_of(function) + inventory.triggers_of(function)).known():
            yield function
    for queue in inventory.queues.known():
        # What waits in a dead-letter queue is left to dlq-not-empty, unless something consumes it.
        if inventory.consumers(queue).known() or not known_owners(inventory, queue):
            yield queue
    yield from (mapping for mapping in inventory.mappings.known() if mapping.function not in inventory.missing)
    yield from (trigger for trigger in _measurable_triggers(inventory) if attempt(trigger.is_active).value is not False)


class Survey:
    """Takes every measure of some resources, over as many rounds of requests as that needs."""

    def __init__(self, meter: Meter, inventory: AwsInventory) -> None:
        self.meter, self._inventory = meter, inventory
        self._open: list[tuple[Resource, Measure]] = []
        self.measured: Measured = defaultdict(dict)

    def add(self, resources: Iterable[Resource]) -> None:
        for resource in resources:
            measures = MEASURES[type(resource)]
            if self.meter.window.is_on_call:
                measures += ONLY_ON_CALL[type(resource)]
            self._open += [(resource, measure) for measure in measures]

    def advance(self) -> None:
        """Takes the measures whose series are all there. The others tell the meter what they need."""
        waiting = []
        for resource, measure in self._open:
            fact = self._take(resource, measure)
            if fact is None:
                waiting.append((resource, measure))
            else:
                self.measured[resource.arn][measure.field] = fact
        self._open = waiting

    def _take(self, resource: Resource, measure: Measure) -> Fact[object] | None:
        if not (measure.is_a_total or self.meter.has_series):
            return Fact.unread(TOTALS_ONLY)
        outcome = attempt(measure.take, self.meter, self._inventory, resource)
        if outcome.gap is PENDING:
            return None
        if outcome.gap:
            return Fact.unread(outcome.gap)
        # A fact with no name is not shown as evidence, and trouble that is absent is none.
        return Fact("" if outcome.value is None else measure.evidence, outcome.value, ORIGIN, resource.arn)
