"""Reads declared push triggers: subscriptions, rule targets, schedules and pipes."""

import re
from collections.abc import Callable, Iterable, Iterator

from infrawise_py.iac.declared import Declared, Value, table
from infrawise_py.iac.eval import unknowns
from infrawise_py.model.facts import Fact, Gap
from infrawise_py.model.inventory import Use
from infrawise_py.model.resource import NOT_IN_CODE, Written
from infrawise_py.providers.aws import settings
from infrawise_py.providers.aws.declared.integrations import integrations
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.notifications import notifications
from infrawise_py.providers.aws.declared.push_triggers import called, push_trigger
from infrawise_py.providers.aws.declared.stack import Identity
from infrawise_py.providers.aws.declared.values import filters, setting_facts, shown
from infrawise_py.providers.aws.policies.requests import ACTIONS
from infrawise_py.providers.aws.reasoning.api_targets import action_of, target_of
from infrawise_py.providers.aws.reasoning.uploads import UPLOADS, buckets_in, uploads_of_pattern
from infrawise_py.providers.aws.resources import PushTrigger, Uploads
from infrawise_py.providers.aws.triggers import UNRESOLVED, PushKind

_RULE_IS_ELSEWHERE = Gap("a target's rule is declared elsewhere", by_design=True)
_SCHEDULE_KIND = re.compile(r"\s*(rate|cron|at)")


def _link(
    stack: Linker, declared: Declared, *path: str, service: str = UNRESOLVED, use: Use | None = "pushing"
) -> Identity:
    """Returns the resource that one of a trigger's properties names."""
    return stack.link(declared.at(*path), ".".join((declared.id, *path)), service, use)


def _is_enabled(declared: Declared, state_key: str = "State") -> Fact[bool]:
    state = declared.at(state_key).otherwise(declared.at("Enabled"))
    return state.fact("Enabled", state.string.lower() not in ("disabled", "stopped", "false"), declared.id)


def _target_spelling(stack: Linker, target: Identity, setting: Value) -> dict[str, object]:
    """Returns how to write a trigger's target, if it is of a kind to which a fix can add a permission."""
    return stack.spelling(target.id, setting) if target.target_kind in ACTIONS else {}


def subscriptions(stack: Linker) -> Iterator[PushTrigger]:
    for declared in (*stack.all("SNS::Subscription"), *_inline_subscriptions(stack)):
        target = _subscriber(stack, declared)
        topic = _link(stack, declared, "TopicArn", service="sns", use=None).id
        dlq = declared.at("RedrivePolicy").parsed().at("deadLetterTargetArn")
        references = stack.spelling(topic, declared.at("TopicArn"))
        references |= _target_spelling(stack, target, declared.at("Endpoint"))
        facts = setting_facts(stack, declared, settings.of("subscription", "dead_letter_target"))
        yield push_trigger(stack, declared, "sns", topic, target, dlq, Written(references), **facts)


def _inline_subscriptions(stack: Linker) -> Iterator[Declared]:
    for topic in stack.all("SNS::Topic"):
        for position, entry in enumerate(topic.at("Subscription").each(), 1):
            protocol, endpoint = entry.at("Protocol"), entry.at("Endpoint")
            topic_arn = unknowns.reference(topic.id)
            properties = table(endpoint.origin, TopicArn=topic_arn, Protocol=protocol, Endpoint=endpoint)
            yield topic.part(f"{topic.id}#{position}#{shown(protocol)}", "SNS::Subscription", properties)


def _subscriber(stack: Linker, subscription: Declared) -> Identity:
    """Returns a subscription's target. An address or a URL can be a secret, so it never becomes an id."""
    protocol = subscription.at("Protocol")
    service = UNRESOLVED if protocol.gap else shown(protocol).lower()
    if service not in ("lambda", "sqs", UNRESOLVED):
        return Identity(shown(protocol), "other")
    target = _link(stack, subscription, "Endpoint", service=service)
    if target.service == UNRESOLVED:
        return Identity(f"{subscription.id}.Endpoint", UNRESOLVED)
    return target


def rule_targets(stack: Linker) -> Iterator[PushTrigger]:
    for rule in stack.all("Events::Rule"):
        for position, entry in enumerate(rule.at("Targets").each(), 1):
            id = f"{rule.id}#{shown(entry.at('Id')) or position}"
            target = rule.part(id, "Events::Target", entry._replace(origin=entry.at("Arn").origin))
            yield _rule_target(stack, target._replace(sam_path=rule.sam_path), rule)
    for bus in stack.all("Events::EventBus", "Serverless::EventBus"):
        dlq = bus.at("DeadLetterConfig", "Arn")
        if dlq.data:  # This trigger is what makes that queue a dead-letter queue.
            rules, uploads = Identity(f"{bus.id}.Rules", "other"), Fact(UPLOADS, "none", bus.site, bus.id)
            yield push_trigger(stack, bus, "eventbridge", bus.id, rules, dlq, uploads=uploads)
    for target in stack.all("Events::Target"):
        yield _rule_target(stack, target, stack.find(target.at("Rule"), "Events::Rule"))


def _rule_target(stack: Linker, declared: Declared, rule: Declared | None) -> PushTrigger:
    """Reads one target of a rule. The rule is None if it is declared elsewhere."""
    role = declared.at("RoleArn")
    references: dict[str, object] = {}
    facts_of_rule: dict[str, object] = {"uploads": Fact.unread(_RULE_IS_ELSEWHERE)}
    if rule is None:
        source = unknowns.label(declared.at("Rule").string) or f"{declared.id}.Rule"
        references[source] = None  # Its name does not give its ARN.
    else:
        source = rule.id
        declared = declared._replace(doubt=declared.doubt or rule.doubt)
        role = role.otherwise(rule.at("RoleArn"))
        facts_of_rule = {"active": _is_enabled(rule), "recurring": _is_recurring_rule(rule), "uploads": _uploads(rule)}
        names = buckets_in(rule.at("EventPattern").parsed().data)
        facts_of_rule["buckets"] = tuple(stack.identify(Value(name), rule.id, "s3").id for name in names)
    target = _link(stack, declared, "Arn")
    references |= _target_spelling(stack, target, declared.at("Arn"))
    return push_trigger(
        stack,
        declared,
        "eventbridge",
        source,
        target,
        declared.at("DeadLetterConfig", "Arn"),
        Written(references),
        uses_role=role.presence("UsesRole", bool(role.string), declared.id),
        raw=_has_an_input(declared),
        **facts_of_rule,
    )


def _has_an_input(target: Declared) -> Fact[bool]:
    given = [target.at(key) for key in settings.INPUT_SETTINGS if target.at(key).data is not None]
    return given[0].presence("Input", True, target.id) if given else Fact("Input", False, target.site, target.id)


def _uploads(rule: Declared) -> Fact[Uploads]:
    """Reads which of a bucket's new objects a rule takes. Unknown text matters only where it may name an operation."""
    pattern = rule.at("EventPattern").parsed()
    detail = pattern.at("detail")
    gap = detail.at("eventName").gap or detail.at("reason").gap
    uploads = uploads_of_pattern(pattern.data)
    if gap or uploads is None:
        return Fact.unread(gap or Gap("a rule's pattern is not valid JSON"))
    return Fact(UPLOADS, uploads, pattern.origin, rule.id)


def _is_recurring_rule(rule: Declared) -> Fact[bool]:
    """Says whether a rule runs on a schedule alone. A rule's schedule can only be one that recurs."""
    schedule = rule.at("ScheduleExpression")
    return schedule.presence("Recurring", bool(schedule.string) and not rule.at("EventPattern").data, rule.id)


def schedules(stack: Linker) -> Iterator[PushTrigger]:
    for declared in stack.all("Scheduler::Schedule"):
        facts: dict[str, object] = {"active": _is_enabled(declared), "recurring": _is_recurring_schedule(declared)}
        arguments = declared.at("Target", "Input").parsed()
        service, named = target_of(action_of(declared.at("Target", "Arn")) or "", arguments)
        if service == "other":
            target = _link(stack, declared, "Target", "Arn")
        else:
            target, how = called(stack, f"{declared.id}.Target.Input", service, named), arguments.at("InvocationType")
            facts["asynchronous"] = how.fact("Asynchronous", how.string == "Event", declared.id)
            facts["calls_an_api"] = True
        dlq = declared.at("Target", "DeadLetterConfig", "Arn")
        yield push_trigger(stack, declared, "scheduler", declared.id, target, dlq, NOT_IN_CODE, **facts)


def _is_recurring_schedule(schedule: Declared) -> Fact[bool]:
    expression = schedule.at("ScheduleExpression")
    kind = _SCHEDULE_KIND.match(shown(expression))
    if kind is None:
        return expression.fact("Recurring", False, schedule.id)
    return Fact("Recurring", kind[1] != "at", expression.origin, schedule.id)  # The rest of it may be unknown.


def pipes(stack: Linker) -> Iterator[PushTrigger]:
    """Yields a trigger for each pipe's target, and another for a function that enriches its events."""
    for declared in stack.all("Pipes::Pipe"):
        if declared.at("Source").string.startswith("smk:"):  # The address of a self-managed Kafka broker.
            source = f"kafka:{declared.id}"
        else:
            source = _link(stack, declared, "Source", use="polling").id
        parameters = declared.at("SourceParameters")
        stream = parameters.at("KinesisStreamParameters").otherwise(parameters.at("DynamoDBStreamParameters"))
        active = _is_enabled(declared, "DesiredState")
        yield push_trigger(
            stack,
            declared,
            "pipe",
            source,
            _link(stack, declared, "Target"),
            stream.at("DeadLetterConfig", "Arn"),
            name=declared.id,
            active=active,
            filter_digest=filters(parameters.at("FilterCriteria"), declared.id),
        )
        if not declared.at("Enrichment").data:
            continue
        enrichment = _link(stack, declared, "Enrichment")
        if enrichment.service == "lambda":
            part = declared.part(f"{declared.id}#enrichment", "", declared.at("Enrichment"))
            yield push_trigger(stack, part, "pipe", declared.id, enrichment, active=active)


READERS: dict[PushKind, Callable[[Linker], Iterable[PushTrigger]]] = {
    "sns": subscriptions,
    "eventbridge": rule_targets,
    "scheduler": schedules,
    "s3": notifications,
    "api": integrations,
    "pipe": pipes,
}
