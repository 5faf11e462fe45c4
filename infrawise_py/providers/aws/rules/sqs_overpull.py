"""SQS pollers take more messages than the function's reservation lets it run.

Pollers do not know about the reservation. They start with five batches at once and grow with the backlog, so the
surplus is throttled. Each throttled batch uses up a receive, and a good message can reach the dead-letter queue
without ever having been run.

Severity: high if maxReceiveCount is 1, or if it and the reservation are both below 5; medium if either is below 5;
otherwise quiet. On a FIFO queue it is verify, since the number of message groups limits the pollers. Where
the queue is in another account or outside the code, a reservation below 5 is still a finding: medium, or verify if the
queue may be FIFO.

Cap the mapping at the reservation. A cap cannot go below 2.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
"""

from infrawise_py.base.words import count
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix, first_fix
from infrawise_py.model.inventory import remembered
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.fixes.concurrency import cappable, reserve, set_cap, unreserve
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import (
    cap,
    is_standard_source,
    is_throttled_to_zero,
    is_uncapped,
    working_reservation,
)
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.rules._shared import related_arns, rule

MOST_CAPS_IN_A_FIX = 10


def severity(inventory: AwsInventory, mapping: Mapping) -> Severity | None:
    """Returns how bad the mapping's overpull is, or None if it has none. low-max-receive-count asks this too."""
    if not is_uncapped(mapping):
        return None
    reserved = working_reservation(inventory.function(mapping.function))
    if not reserved:
        return None
    queue, reserves_little = inventory.queue(mapping.source), reserved < limits.ADVISED_RESERVATION
    if reserves_little and inventory.is_elsewhere(mapping.source):
        return Severity.MEDIUM if is_standard_source(mapping) else Severity.VERIFY
    receives = read(queue.max_receive_count)
    has_few_receives = receives is not None and receives < limits.ADVISED_RECEIVES
    if not (reserves_little or has_few_receives):
        return None
    if read(queue.fifo):
        return Severity.VERIFY
    return Severity.HIGH if receives == 1 or (reserves_little and has_few_receives) else Severity.MEDIUM


@rule(
    "sqs-overpull",
    lambda inventory: inventory.active_mappings("sqs"),
    safe_fix="a cap at the whole reservation",
    worse=Worse(
        "the squeeze, 1 over reservation × receives,", lambda reserved, receives=5: share(1, reserved * receives)
    ),
)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not (level := severity(inventory, mapping)):
        is_stopped = is_uncapped(mapping) and is_throttled_to_zero(inventory.function(mapping.function))
        return Dormant.SWITCHED_OFF if is_stopped else None
    function, queue = inventory.function(mapping.function), inventory.queue(mapping.source)
    reserved, is_elsewhere = read(function.reserved_concurrency) or 0, inventory.is_elsewhere(mapping.source)
    receives = None if is_elsewhere else read(queue.max_receive_count)
    redrive = f"maxReceiveCount {receives}" if receives else "no redrive policy"
    if is_elsewhere:
        redrive = "queue not seen"
        harm = "Each throttle uses up a receive. The queue is not in sight, and a low maxReceiveCount makes this worse."
    elif receives is None:
        harm = "Throttled messages wait out the visibility timeout again and again, and can expire."
    else:
        harm = f"After {count(receives, 'throttled receive')} a good message is dead-lettered without being run."
    if level is Severity.VERIFY:
        condition = f"at most {count(reserved, 'message group')} can be active at once"
        if is_elsewhere:
            condition = f"the queue is FIFO and {condition}"
        harm += f" No change is needed if {condition}."
    return Verdict(
        severity=level,
        message=f"{function.name} reserves {reserved}, but its mapping on {queue.name} has no cap, so under a backlog "
        f"the pollers take more than it may run. {harm}",
        values=f"reserved {reserved}, {redrive}",
        resource=function.arn,
        related=related_arns(mapping),
        fix=first_fix(
            lambda: _cap_it(inventory, function, mapping, reserved),
            otherwise=Fix(f"Cap the function's mappings so that they add up to {reserved} at most (2 or more each)."),
        ),
    )


@remembered
def _claims(inventory: AwsInventory, function: Function) -> tuple[int, int]:
    """Returns what the existing caps claim of the reservation, and how many mappings must share the rest."""
    caps = [cap(mapping) for mapping in cappable(inventory, function)]
    return sum(filter(None, caps)), caps.count(None)


def _cap_it(inventory: AwsInventory, function: Function, mapping: Mapping, reserved: int) -> Fix | None:
    """Caps the mapping at its share of the reservation. If that is too small for a cap, the reservation changes too."""
    claimed, sharers = _claims(inventory, function)
    share = min((reserved - claimed) // sharers, limits.MAX_CAP)
    if share >= limits.MIN_CAP:
        portion = "the reservation" if share == reserved else f"its share of the reservation of {reserved}"
        return Fix(f"Cap the mapping at {share}, {portion}.", (set_cap(mapping, share),), safe=share == reserved)
    if sharers > MOST_CAPS_IN_A_FIX:
        return None
    needed = claimed + sharers * limits.MIN_CAP
    # With the others left uncapped, a reservation that is raised or removed would only feed them.
    capped = [set_cap(other, limits.MIN_CAP) for other in cappable(inventory, function) if cap(other) is None]
    which = "the mapping" if sharers == 1 else f"each of the {sharers} uncapped mappings"
    caution = f"The function can then run {needed} at once."
    if reserved == 1:
        caution += " For strictly one at a time, use one FIFO message group."
    if reservation := reserve(inventory, function, needed):
        advice = f"Cap {which} at 2, the lowest that a cap goes, and then raise the reservation to {needed}."
        return Fix(advice, (*capped, reservation), caution)
    if (removal := unreserve(inventory, function, needed)) is None:
        return None
    advice = f"Cap {which} at 2, and then remove the reservation: the account has no room for one of {needed}."
    return Fix(advice, (*capped, removal), "The function's other callers are then not limited.")
