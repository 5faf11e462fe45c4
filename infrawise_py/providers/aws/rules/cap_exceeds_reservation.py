"""A function's mappings may ask for more concurrency than it reserves.

Every mapping scales to its own cap, whichever alias it invokes, and one reservation covers them all. When the caps
add up to more, a backlog is throttled, and each throttle uses up a receive.

Severity: medium.

Raise the reservation to the sum where the account, and any database that the function names, are known to have room
for it. Otherwise lower the caps.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.fixes import Fix, first_fix
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.fixes.concurrency import cappable, fit_caps, reserve, unreserve
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import cap, is_throttled_to_zero, is_uncapped, working_reservation
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.rules._shared import related_arns, rule


@rule(
    "cap-exceeds-reservation",
    lambda inventory: inventory.polled_functions,
    worse=Worse("the caps' sum over the reservation", lambda reserved, caps: share(caps, reserved)),
    passes_the_rest=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    if not (reserved := working_reservation(function)):
        return Dormant.SWITCHED_OFF if is_throttled_to_zero(function) else None
    caps = inventory.mappings_of(function).tally(_active_cap)
    if not caps.reaches(reserved + 1):
        # To take the caps away only lets the pollers take more.
        is_unbounded = not caps.parts and any(map(is_uncapped, inventory.mappings_of(function).known()))
        return Dormant.MOOT if is_unbounded else None
    total = caps.total
    sum_of = f" ({' + '.join(str(amount) for _, amount in caps.parts)})" if 1 < len(caps.parts) <= 6 else ""
    receives = " and uses up receives" if any(mapping.kind == "sqs" for mapping, _ in caps.parts) else ""

    def raise_reservation() -> Fix | None:
        if caps.gap or (reservation := reserve(inventory, function, total)) is None:
            return None
        caution = f"Takes {total - reserved} more from the region's unreserved pool."
        return Fix(f"Raise the reservation to {total}, or lower the caps.", (reservation,), caution)

    def lower_caps() -> Fix | None:
        if changes := fit_caps(cappable(inventory, function), reserved):
            return Fix(f"Lower the caps so that they add up to {reserved} at most.", changes)
        if caps.gap or (removal := unreserve(inventory, function, total)) is None:
            return None
        advice = f"Remove the reservation: the caps cannot fit {reserved}, and they bound the mappings without it."
        return Fix(advice, (removal,), "The function's other callers are then not limited.")

    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{function.name} reserves {reserved}, but its mappings' caps allow {'at least ' if caps.gap else ''}"
        f"{total}{sum_of}, so a backlog is throttled{receives}.",
        values=f"reserved {reserved}, caps {total}",
        related=related_arns(*(mapping for mapping, _ in caps.parts)),
        fix=first_fix(
            raise_reservation,
            lower_caps,
            otherwise=Fix(
                "Lower the caps. Raise the reservation to their sum only if the pool and its downstreams have room."
            ),
        ),
    )


def _active_cap(mapping: Mapping) -> int:
    if not mapping.is_active():
        return 0
    return cap(mapping) or 0
