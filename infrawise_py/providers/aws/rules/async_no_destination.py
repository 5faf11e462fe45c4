"""Events that a function fails on are dropped.

SNS, S3, EventBridge and Scheduler invoke a function asynchronously, and so can a state machine. Lambda retries twice by
default, and then discards the event, unless there is an on-failure destination or a dead-letter queue. The source's own
DLQ does not help: it covers only a failure to hand the event to Lambda.

Severity: medium; low if every such trigger is a recurring schedule, whose next run replaces the lost one. Quiet on
functions that are only polled or called synchronously. A trigger on an alias or a version needs settings on that alias
or version.

Add an on-failure destination. A durable function takes none, so give it a dead-letter queue.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-async-retain-records.html
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, attempt, read
from infrawise_py.model.fixes import Change, Fix, first_fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.fixes.queues import failure_queue, role_caution
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import failure_target
from infrawise_py.providers.aws.resources import Function, InvokeConfig, PushTrigger
from infrawise_py.providers.aws.rules._shared import rule


def _subjects(inventory: AwsInventory) -> Many[Function]:
    return inventory.functions.unless(
        lambda function: not any(read(trigger.asynchronous) for trigger in inventory.triggers_of(function).known())
    ).doubting(
        inventory.subscriptions,
        inventory.rule_targets,
        inventory.schedules,
        inventory.notifications,
        inventory.all_tasks,
    )


@rule("async-no-destination", _subjects, passes_the_rest=True)
def check(inventory: AwsInventory, function: Function) -> Verdict | None:
    def drops_failures(trigger: PushTrigger) -> bool:
        is_due = read(trigger.asynchronous) and trigger.is_active()
        return is_due and failure_target(inventory, function, trigger.qualifier) is None

    triggers = inventory.triggers_of(function)
    if not triggers.first(drops_failures):
        return None
    exposed = triggers.where(drops_failures).known()
    sources = list(dict.fromkeys(trigger.source for trigger in exposed))
    is_replaced = not triggers.first(lambda trigger: drops_failures(trigger) and not read(trigger.recurring))
    message = (
        f"{function.name} is invoked asynchronously by {some([inventory.name(arn) for arn in sources])} and "
        "has neither an on-failure destination nor a DLQ, so an event that fails its retries is dropped."
    )
    if is_replaced:
        message += " The schedule's next run replaces it."
    return Verdict(
        severity=Severity.LOW if is_replaced else Severity.MEDIUM,
        message=message,
        values="no destination, no DLQ",
        related=sources,
        fix=first_fix(lambda: _add(inventory, function, exposed), otherwise=Fix(_advice(function))),
    )


def _advice(function: Function) -> str:
    if attempt(function.is_durable).value:
        return "Add a dead-letter queue, since a durable function takes no destination."
    return "Add an on-failure destination."


def _add(inventory: AwsInventory, function: Function, exposed: tuple[PushTrigger, ...]) -> Fix:
    queue = failure_queue(inventory, function, function)
    if function.is_durable():
        dlq = change(function, "DeadLetterConfig", {"TargetArn": queue.resource})
        return Fix(_advice(function), (queue, dlq), role_caution(queue))
    existing = {config.qualifier: config for config in read(function.invoke_configs)}
    changes = [queue]
    for qualifier in dict.fromkeys(trigger.qualifier for trigger in exposed):
        # The put call replaces the whole configuration, so what is set already is written again.
        config = existing.get(qualifier, InvokeConfig())
        destinations = {"OnFailure": queue.resource, "OnSuccess": config.on_success}
        settings = {
            "Qualifier": qualifier,
            "MaximumRetryAttempts": config.maximum_retry_attempts,
            "MaximumEventAgeInSeconds": config.maximum_event_age_in_seconds,
            "DestinationConfig": {key: {"Destination": arn} for key, arn in destinations.items() if arn},
        }
        value = {key: setting for key, setting in settings.items() if setting is not None}
        resource = f"{function.arn}:{qualifier}" if qualifier else function.arn
        place = inventory.invoked(function.arn, qualifier).sam_path
        existing_id = (config.declared_as,) if config.declared_as else ()
        changes.append(
            Change("invoke-config", resource, "EventInvokeConfig", value, place, existing_id, function.written)
        )
    return Fix(_advice(function), tuple(changes), role_caution(queue))
