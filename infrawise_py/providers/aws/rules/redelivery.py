"""A queue's messages are received again and again, or many are dead-lettered, though no run fails.

The handler lists them in batchItemFailures, which Lambda does not count as errors. Or a worker outside Lambda fails, or
forgets to delete them. Each is repeated until it is dead-lettered or expires.

Severity: medium, once there are three receives or more for each delete, and 100 receives in all. Medium too once a
tenth of the messages, and at least 20, go to a DLQ that only this queue uses. Needs --metrics. Quiet where throttles or
errors explain it, and on a dead-letter queue.

Read the consumer's log for the reason that it gives the records back.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
"""

from infrawise_py.base.words import count, some
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import Symptom, when
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import known_owners
from infrawise_py.providers.aws.reasoning.measured import measurement, period, seen, was_idle
from infrawise_py.providers.aws.resources import Mapping, Queue
from infrawise_py.providers.aws.rules._shared import consumers_of, rule

FEWEST_RECEIVES = 100


def _subjects(inventory: AwsInventory) -> Many[Queue]:
    return inventory.queues.unless(lambda queue: known_owners(inventory, queue))


@rule(
    "redelivery",
    _subjects,
    needs=Needs.METRICS,
    worse=Worse("the number of receives", lambda receives, _: receives, times=5),
    follows_load=True,
)
def check(inventory: AwsInventory, queue: Queue) -> Verdict | Dormant | None:
    if was_idle(queue.redelivery):
        return Dormant.MOOT
    symptom = measurement(queue.redelivery)
    if symptom is not None and (receives := symptom.out_of or 0) >= FEWEST_RECEIVES:
        deletes = receives - symptom.count
        few_deletes = f"only {count(deletes, 'delete')}" if deletes else "no deletes"
        message = f"{queue.name} had {receives} receives and {few_deletes} {when(symptom)}"
        values, outside_lambda = f"{receives} receives, {deletes} deletes", "keeps getting the same messages"
    elif (symptom := measurement(queue.given_up)) is not None:
        dlq = inventory.name(read(queue.dead_letter_target) or "")
        message = f"{symptom.count} of {symptom.out_of} messages in {queue.name} went to {dlq} {when(symptom)}"
        values, outside_lambda = f"{symptom.count} dead-lettered, {symptom.out_of} sent", "is failing them"
    else:
        return None
    mappings = [mapping for mapping in read(inventory.mappings_on(queue)) if mapping.is_active()]
    if any(_explains(inventory, mapping, symptom) for mapping in mappings):
        return Dormant.MASKED
    if not mappings:
        message += f", so its consumer {outside_lambda}."
        advice = "Check that its consumer succeeds, and deletes each message before the visibility timeout ends."
    elif errors := _errors_enough(inventory, mappings, symptom):
        names = some([inventory.name(mapping.function) for mapping in mappings])
        message += f". {names} failed {count(errors, 'run')} in {period(inventory)}, which may all be on this queue."
        advice = f"Read the errors of {names}."
    else:
        names = some([inventory.name(mapping.function) for mapping in mappings])
        message += f", though {names} is neither failing nor throttled."
        if any(mapping.reports_item_failures() for mapping in mappings):
            advice = f"Read the log of {names} for why it lists records in batchItemFailures."
        else:
            advice = (
                f"Check that the role of {names} may delete from the queue, and that nothing else receives from it."
            )
    if (given_up := seen(queue.given_up)) is not None and given_up is not symptom:
        message += (
            f" {count(given_up.count, 'message')} went to {inventory.name(read(queue.dead_letter_target) or '')}."
        )
    return Verdict(
        severity=Severity.MEDIUM,
        message=message,
        values=values,
        related=consumers_of(inventory, queue),
        symptom=symptom,
        fix=Fix(advice),
    )


def _errors_enough(inventory: AwsInventory, mappings: list[Mapping], repeats: Symptom) -> int:
    """Counts errors that are few among a busy function's runs, and could still account for half of these messages."""
    errors = {mapping.function: measurement(inventory.function(mapping.function).errors) for mapping in mappings}
    given_back = sum(errors[mapping.function] * read(mapping.batch_size) for mapping in mappings)
    return sum(errors.values()) if 2 * given_back >= repeats.count else 0


def _explains(inventory: AwsInventory, mapping: Mapping, repeats: Symptom) -> bool:
    """Tells whether the function was throttled, or failed, often enough to give back a tenth of those messages."""
    function = inventory.function(mapping.function)

    def is_enough(trouble: Symptom | None) -> bool:
        if trouble is None or (trouble.until is not None and trouble.until <= repeats.since):
            return False
        return 10 * trouble.count * read(mapping.batch_size) >= repeats.count

    if is_enough(measurement(function.throttling)):
        return True
    return not was_idle(function.failures) and is_enough(measurement(function.failures))
