"""Offers the AWS CLI commands that look further along a route. Infrawise runs none of them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from shlex import quote

from infrawise_py.model.facts import unseal
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.api import rule_target
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.measures import stop_of
from infrawise_py.providers.aws.queries.past import Past
from infrawise_py.providers.aws.queries.route import Route
from infrawise_py.providers.aws.resources import Function, Queue
from infrawise_py.report.diagnosis import Cause, Command

_MOST_LOG_COMMANDS = 3
_NOT_IN_A_LOG = {
    *("function-disabled", "mapping-disabled", "sender-not-permitted", "undeliverable-target", "filter-drops-all"),
    *("sqs-overpull", "throttled", "pool-starvation", "consumer-saturated", "producer-stopped", "queue-not-consumed"),
}


def next_commands(inventory: AwsInventory, route: Route, past: Past, causes: Sequence[Cause]) -> list[Command]:
    """Lists the commands, with the one that is likeliest to be wanted first."""
    if not inventory.live:
        return []
    region = f"--region {quote(inventory.scope.region or '')}"
    rules, measured = {found.rule for found in causes}, {found.rule for found in causes if found.measured}
    filters = list(_mappings_filters(inventory, route, region)) if "filter-drops-all" in rules else []
    if "producer-stopped" in rules:
        filters += _senders_filters(inventory, route, region)
    # Where nothing runs, or nothing fails, a log has nothing to add.
    logs_may_help = not measured or not _NOT_IN_A_LOG.issuperset(measured)
    logs = list(_errors(inventory, route, past, region)) if logs_may_help else []
    dead_letters = list(_dead_letters(route, region))
    first = causes[0].observed if causes else None
    if first is not None and first.until is not None:  # It is over, so what remains is the redrive.
        return [*reversed(dead_letters), *filters, *logs]
    return [*filters, *dead_letters, *logs] if past.errors else [*filters, *logs, *dead_letters]


def _mappings_filters(inventory: AwsInventory, route: Route, region: str) -> Iterator[Command]:
    for mapping in route.mappings:
        if unseal(mapping.filter_digest, None):
            yield Command(
                purpose=f"The filter on {inventory.name(mapping.source)}",
                command=f"aws lambda get-event-source-mapping {region} \\\n"
                f"  --uuid {quote(mapping.name)} --query FilterCriteria",
            )


def _senders_filters(inventory: AwsInventory, route: Route, region: str) -> Iterator[Command]:
    """Yields a command for each sender whose target gets nothing, since its pattern may be why."""
    for trigger in route.triggers:
        target = inventory.resources.get(trigger.target)
        if not (isinstance(target, Function | Queue) and stop_of(target.drought)):
            continue
        if trigger.kind == "sns":
            command = f"aws sns get-subscription-attributes {region} \\\n  --subscription-arn {quote(trigger.arn)}"
        elif trigger.kind == "eventbridge":
            bus, rule, _ = rule_target(trigger.source)
            command = f"aws events describe-rule {region} \\\n  --event-bus-name {quote(bus)} --name {quote(rule)}"
        elif trigger.kind == "s3":
            command = f"aws s3api get-bucket-notification-configuration {region} \\\n  --bucket {quote(trigger.name)}"
        else:
            continue
        yield Command(purpose=f"What {trigger.name} lets through to {target.name}", command=command)


def _errors(inventory: AwsInventory, route: Route, past: Past, region: str) -> Iterator[Command]:
    errors = quote('?ERROR ?Error ?Exception ?"timed out" ?"Status: timeout"')
    minutes = (inventory.read_at - past.since) // timedelta(minutes=1)
    window = f"{minutes}m" if minutes % 60 else f"{minutes // 60}h"
    most_failing_first = sorted(route.functions, key=lambda function: -unseal(function.errors, 0))
    for function in most_failing_first[:_MOST_LOG_COMMANDS]:
        doubt = "" if function.log_group else ", if it logs to its default group"
        log_group = quote(function.log_group_name)
        yield Command(
            purpose=f"The errors of {function.name}{doubt}",
            command=f"aws logs tail {log_group} {region} --since {window} \\\n  --filter-pattern {errors}",
        )


def _dead_letters(route: Route, region: str) -> Iterator[Command]:
    arn = route.resource.arn
    if route.is_dead_letter_queue:
        yield Command(
            purpose="One failed message. It stays in the queue",
            command=f"aws sqs receive-message {region} --visibility-timeout 0 \\\n"
            f"  --queue-url {quote(arns.queue_url(arn))} \\\n  --attribute-names All --message-attribute-names All",
        )
    if route.redriving_queues:
        yield Command(
            purpose="Once the cause is mended, the redrive. It is slow on purpose",
            command=f"aws sqs start-message-move-task {region} \\\n  --source-arn {quote(arn)} \\\n"
            "  --max-number-of-messages-per-second 10",
        )
