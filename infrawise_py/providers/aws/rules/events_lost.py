"""Lambda has thrown events away, and nothing kept a copy.

An asynchronous event that fails its retries or expires is lost if the function has no destination and no DLQ, or if
Lambda cannot write to them. So is a stream's record that its mapping gives up on with no destination, which shows only
if the mapping's own metrics are on. Lambda also drops an invocation that has gone round a loop about 16 times.

Severity: high. Needs --metrics. Quiet for dropped events that a destination or a DLQ took. Where a reservation of
0 drops them, function-disabled carries the count.

Stop the loss first, with a destination that the function's role may write to. Then send the events again from their
source, if it still has them.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-async-retain-records.html
"""

from collections.abc import Iterator
from typing import NamedTuple

from infrawise_py.base.words import count
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Fact, Gap, Many, Unknown, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import Symptom, when
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import failure_target
from infrawise_py.providers.aws.reasoning.measured import measurement, triggered_functions
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.rules import function_disabled
from infrawise_py.providers.aws.rules._shared import is_reported_by, rule, sources_of

_SOME_ARE_KEPT = Gap("only some of its aliases have a destination, and dropped events are counted for all together")


class _Loss(NamedTuple):
    fact: Fact[Symptom | None]
    noun: str
    how: str  # "{them}" stands for what was lost.
    advice: str


def _ways_to_lose(inventory: AwsInventory, function: Function) -> Iterator[_Loss]:
    yield _Loss(
        function.dropped,
        "event",
        "Lambda gave up on {them}, and the function has no destination or DLQ",
        "Add an on-failure destination, and mend what fails the runs.",
    )
    yield _Loss(
        function.dead_letter_errors,
        "event",
        "Lambda could not write {them} to its DLQ",
        "Check that the DLQ exists, and that the function's role may send to it and use its key.",
    )
    yield _Loss(
        function.destination_failures,
        "record" if inventory.stream_mappings(function).known() else "event",
        "Lambda could not deliver {them} to its destination",
        "Check that the destination exists and is not FIFO, and that the function's role may send to it.",
    )
    yield _Loss(
        function.recursion,
        "invocation",
        "Lambda dropped {them} to end a loop",
        "Keep the function from writing to its own trigger, or allow the loop with RecursiveLoop.",
    )
    for mapping in inventory.mappings_of(function).known():
        yield _Loss(
            mapping.discarded,
            "record",
            f"its mapping on {inventory.name(mapping.source)} gave up on {{them}}",
            "Give the mapping an on-failure destination. The records stay in the stream until they expire.",
        )


@rule(
    "events-lost",
    triggered_functions,
    needs=Needs.METRICS,
    worse=Worse("the number lost", float, by=10),
    follows_load=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    def lost(way: _Loss) -> Symptom | None:
        symptom = measurement(way.fact)
        if symptom is not None and way.fact is function.dropped and _keeps_what_is_dropped(inventory, function):
            return None
        return symptom

    ways = Many(_ways_to_lose(inventory, function)).doubting(inventory.mappings_of(function))
    if ways.first(lost) is None:
        return None if measurement(function.invocations) else Dormant.MOOT
    losses = [(way, symptom) for way in ways.where(lost).known() if (symptom := lost(way))]
    is_only_dropping = [way.fact is function.dropped for way, _ in losses] == [True]
    if is_only_dropping and is_reported_by(function_disabled.check, inventory, function):
        return Dormant.MASKED
    losses.sort(key=lambda loss: -loss[1].count)
    sentences = []
    for way, symptom in losses:
        how = way.how.replace("{them}", "it" if symptom.count == 1 else "them")
        sentences.append(f"{function.name} lost {count(symptom.count, way.noun)} {when(symptom)}: {how}.")
    return Verdict(
        severity=Severity.HIGH,
        message=" ".join(sentences),
        values=f"{sum(symptom.count for _, symptom in losses)} lost",
        related=sources_of(inventory, function),
        symptom=losses[0][1],
        fix=Fix(" ".join(dict.fromkeys(way.advice for way, _ in losses))),
    )


def _keeps_what_is_dropped(inventory: AwsInventory, function: Function) -> bool:
    asynchronous = inventory.triggers_of(function).where(lambda trigger: read(trigger.asynchronous)).known()
    qualifiers = {trigger.qualifier for trigger in asynchronous}
    kept = {failure_target(inventory, function, qualifier) is not None for qualifier in qualifiers}
    # A caller that no listing shows may invoke another alias, which has a destination of its own.
    if False in kept and any(config.on_failure for config in read(function.invoke_configs)):
        raise Unknown(_SOME_ARE_KEPT)
    return False not in kept
