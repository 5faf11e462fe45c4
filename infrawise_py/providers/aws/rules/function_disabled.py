"""A function with a trigger reserves 0, so it can never run.

Reserved concurrency 0 throttles every invocation. Queue messages use up their receives and reach the dead-letter
queue unprocessed, stream records age out, asynchronous events are dropped without a retry, and a state machine's task
fails.

Severity: high. It silences the other concurrency rules on the function, and the measured rules that would only repeat
its harm. A scan checks polled functions, and with --all-functions any function that has a trigger.

Remove the reservation or raise it. To pause a consumer on purpose, disable its mapping: that costs no receives.

https://docs.aws.amazon.com/lambda/latest/dg/configuration-concurrency.html
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import NOT_ASKED, Gap, Many, Unknown, attempt, read
from infrawise_py.model.fixes import Fix, first_fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.fixes.concurrency import HOW_TO_CHOOSE, cappable, reserve, set_cap, unreserve
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import cap
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.rules._shared import is_reported_by, rule

ONLY_POLLED = Gap(
    "the reservation of a function that no mapping polls is read only with --all-functions", by_design=True
)
PAUSE = "If this is a deliberate pause, disable the trigger first."


def _push_triggers(inventory: AwsInventory, function: Function) -> Many[PushTrigger]:
    return inventory.triggers_of(function).doubting(inventory.all_tasks)


def _subjects(inventory: AwsInventory) -> Many[Function]:
    polled = inventory.polled_functions
    arns = {function.arn for function in polled.known()}
    others = inventory.functions.where(
        lambda function: function.arn not in arns and function.arn not in inventory.cross_stack
    )
    if inventory.all_reservations:
        return polled + others.unless(lambda function: not _push_triggers(inventory, function).first())
    return polled + others


@rule("function-disabled", _subjects, passes_the_rest=True)
def check(inventory: AwsInventory, function: Function) -> Verdict | None:
    mappings = inventory.mappings_of(function)
    if attempt(read, function.reserved_concurrency).gap == NOT_ASKED and not mappings.first():
        raise Unknown(ONLY_POLLED)
    if read(function.reserved_concurrency) != 0 or read(function.managed_instances):
        return None
    triggers: Many[Mapping | PushTrigger] = mappings + _push_triggers(inventory, function)
    if not triggers.first(lambda trigger: trigger.is_active()):
        return None
    active = triggers.where(lambda trigger: trigger.is_active()).known()
    sources = some(list(dict.fromkeys(inventory.name(trigger.source) for trigger in active)))
    is_polled = any(isinstance(trigger, Mapping) for trigger in active)
    fate = (
        "is throttled until it expires or is dead-lettered" if is_polled else "fails at once, with no retry by Lambda"
    )
    return Verdict(
        severity=Severity.HIGH,
        message=f"{function.name} reserves 0 concurrent executions, so all work from {sources} {fate}.",
        values="reserved 0",
        related=[arn for trigger in active for arn in (trigger.arn, trigger.source)],
        fix=first_fix(
            lambda: _lift(inventory, function),
            otherwise=Fix("Raise the reservation, to no more than the function's downstreams can take.", caution=PAUSE),
        ),
    )


def stops_every_consumer(inventory: AwsInventory, queue: Queue) -> bool:
    """Tells whether this rule speaks for each function that polls a queue. That is a cause of the queue's backlog."""
    mappings = inventory.mappings_on(queue).where(lambda mapping: mapping.is_active()).known()
    functions = [inventory.function(mapping.function) for mapping in mappings]
    return bool(functions) and all(is_reported_by(check, inventory, function) for function in functions)


def _lift(inventory: AwsInventory, function: Function) -> Fix | None:
    """Returns the fix that lets the function run again, or None if the account has no room for it."""
    share = limits.ADVISED_RESERVATION
    active = [mapping for mapping in read(inventory.mappings_of(function)) if mapping.is_active()]
    needed = max(share, sum(cap(mapping) or share for mapping in active))
    # The backlog arrives at once, and pollers without a cap would take more of it than the function may run.
    caps = [set_cap(mapping, share) for mapping in cappable(inventory, function) if cap(mapping) is None]
    first = f"Cap each SQS mapping that has no cap at {share}. Then raise" if caps else "Raise"
    if (reservation := reserve(inventory, function, needed)) is not None:
        return Fix(f"{first} the reservation to {needed}.", (*caps, reservation), PAUSE, HOW_TO_CHOOSE)
    removal = unreserve(inventory, function, needed)
    return None if removal is None else Fix("Remove the reservation.", (removal,), PAUSE)
