"""Nothing limits how far a backlog can scale a polled function.

The function has no reservation, and at least one of its mappings has no cap. A backlog on an SQS queue then adds
300 concurrent invocations a minute, up to 1250; a stream runs one per shard, times its parallelization factor. All of
them come out of the pool that the region's other functions share, and all of them reach the function's downstreams.

Severity: verify. No change is needed if the pool and every downstream can take the ceiling.

Cap an SQS mapping with MaximumConcurrency. A reservation alone makes the pollers take more than the function may
run (see sqs-overpull). For other sources, reserve concurrency.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
"""

from infrawise_py.base.words import count, some
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import optional_text, read
from infrawise_py.model.fixes import Fix, first_fix
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.fixes.concurrency import HOW_TO_CHOOSE, provisioned, reserve, set_cap, unread_floor
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import ceiling, draws_on_the_pool, is_throttled_to_zero, is_uncapped
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.rules._shared import observed_peak, related_arns, rule, source_names
from infrawise_py.providers.aws.triggers import STREAM_KINDS

STARTING_CAP = 20
CAP_OR_RESERVE = "Cap each SQS mapping with MaximumConcurrency. For other sources, reserve concurrency."
RESERVE = "Reserve concurrency, one for each shard or partition, if the pool and the downstreams have room for that."
NO_CHANGE = "No change is needed if the pool and every downstream can take that."


@rule(
    "unreserved-poller",
    lambda inventory: inventory.polled_functions,
    optional_step=True,
    worse=Worse("the reach", float),
    passes_the_rest=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    mappings = inventory.mappings_of(function)
    if not draws_on_the_pool(function):
        return Dormant.SWITCHED_OFF if is_throttled_to_zero(function) else None
    if not mappings.first(is_uncapped):
        return None
    uncapped = list(mappings.where(is_uncapped).known())
    reach = optional_text(lambda: _reach(inventory, uncapped), "as far as its source allows")
    return Verdict(
        severity=Severity.VERIFY,
        message=f"{function.name} has no reservation and no cap on {some(source_names(inventory, uncapped))}, "
        f"so a backlog can scale it {reach}.{observed_peak(inventory, function)} {NO_CHANGE}",
        values=f"scales {reach}",
        related=related_arns(*uncapped),
        fix=first_fix(
            lambda: _bound(inventory, function, uncapped),
            otherwise=Fix(CAP_OR_RESERVE if any(mapping.kind == "sqs" for mapping in uncapped) else RESERVE),
        ),
    )


def _reach(inventory: AwsInventory, mappings: list[Mapping]) -> str:
    """Says how far the mappings can scale, in words that follow "a backlog can scale it"."""
    ceilings = [ceiling(inventory, mapping) for mapping in mappings]
    known = [number for number in ceilings if number is not None]
    if not known:
        return "to one invocation per partition" if mappings[0].kind == "kafka" else "as far as its source allows"
    reach = f"to {'at least ' if None in ceilings else ''}{count(sum(known), 'concurrent invocation')}"
    if len(known) > 1:
        return reach + (f" ({' + '.join(map(str, known))})" if len(known) <= 6 else "")
    if len(mappings) == 1 and mappings[0].kind in STREAM_KINDS:
        shards = read(inventory.stream(mappings[0].source).shards)
        return f"{reach} ({shards} shards × parallelization {read(mappings[0].parallelization_factor)})"
    return reach + (", or one per message group if there are fewer" if mappings[0].source.endswith(".fifo") else "")


def _bound(inventory: AwsInventory, function: Function, uncapped: list[Mapping]) -> Fix | None:
    """Caps the SQS mappings. If another kind is uncapped too, it also reserves enough for all of them."""
    queues = [mapping for mapping in uncapped if mapping.kind == "sqs"]
    caps = tuple(set_cap(mapping, STARTING_CAP) for mapping in queues)
    if len(queues) == len(uncapped):
        advice = f"Cap the mapping; {STARTING_CAP} is a starting point. A reservation alone would cause sqs-overpull."
        return Fix(advice, caps, choice=HOW_TO_CHOOSE)
    active = [mapping for mapping in read(inventory.mappings_of(function)) if mapping.is_active()]
    capped_here = set(queues)
    needed = 0
    for mapping in active:
        if mapping in capped_here:
            needed += STARTING_CAP
        else:
            needed += ceiling(inventory, mapping) or STARTING_CAP
    least = limits.ADVISED_RESERVATION if any(mapping.kind == "sqs" for mapping in active) else 1
    needed = max(needed, least, provisioned(inventory, function))
    reach = [ceiling(inventory, mapping) for mapping in uncapped]
    # Its other mappings can call for more than the uncapped ones reach, and that is no number to start from.
    exceeds_reach = None not in reach and needed > sum(filter(None, reach))
    if (reservation := reserve(inventory, function, needed)) is None:
        return None
    if any(ceiling(inventory, mapping) is None for mapping in active):
        choice = "The number is yours to choose: at least one for each partition, or the pollers are throttled."
    else:
        choice = "The number is yours to choose: less than this throttles the pollers, so they fall behind."
    return Fix(
        "Reserve concurrency to bound the function" + ("." if exceeds_reach else f"; {needed} is a starting point."),
        (*caps, reservation),
        caution=f"Takes {needed} from the region's unreserved pool, and limits the function's other callers too. "
        f"{unread_floor(inventory, [reservation])}".rstrip(),
        choice=choice,
    )
