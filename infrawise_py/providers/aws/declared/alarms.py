"""Reads the declared CloudWatch alarms that watch queues."""

from collections.abc import Iterator

from infrawise_py.iac.declared import Declared, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.iac.eval.unknowns import Text
from infrawise_py.model.facts import Fact, Gap, Many, gap_of, unseal
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.matching import after_last, alarms_named_in, is_same_name
from infrawise_py.providers.aws.declared.values import flag, shown, why_items_unknown
from infrawise_py.providers.aws.reasoning.watches import used_by_rule, watches
from infrawise_py.providers.aws.resources import OTHER_ACTION, Alarm

_ANY = "*"
_NO_NAME = ("arn:", "https://")
_ATTRIBUTES_THAT_ARE_NO_NAME = ("", "arn", "id", "url", "queueurl")  # A bare reference to a queue gives its URL.
_JUDGED_WITH_ITS_STACK = Gap("the alarm is declared in another stack", by_design=True)


def alarms(stack: Linker) -> Many[Alarm]:
    """Returns an alarm for each queue and metric that is watched. The listing has a gap if there may be more."""
    declared_alarms = stack.all("CloudWatch::Alarm")
    relayed_alarms = list(_relayed_alarms(stack)) if declared_alarms else []
    listed = []
    gaps: list[Gap | None] = []
    for declared in declared_alarms:
        try:
            watched = [(Value(name), Value(metric)) for name, metric in watches(declared.properties.data)]
        except (AttributeError, KeyError, TypeError):  # A part of it is not the mapping that it should be.
            gaps.append(declared.properties.gap or Gap("an alarm is malformed"))
            continue
        for queue_name, metric in watched:
            queue = _watched_queue(stack, queue_name)
            if queue:
                alarm = stack.built(
                    Alarm,
                    declared._replace(id=f"{declared.id}#{queue}#{shown(metric)}"),
                    name=declared.id,
                    queue=queue,
                    misnamed=_is_an_arn_or_a_url(stack, queue_name.string),
                    metric=shown(metric),
                    actions=_actions(stack, declared),
                    refused_by=Fact.unread(_JUDGED_WITH_ITS_STACK),
                    relayed=_is_relayed(declared, relayed_alarms),
                )
                listed.append(alarm)
                gaps.append(declared.doubt or metric.gap)
            elif unknowns.is_undecided(queue_name.data):
                gaps.append(queue_name.gap)
    return Many(listed, next(filter(None, gaps), stack.unseen.get("alarms")))


def _watched_queue(stack: Linker, name: Value) -> str | None:
    if name.string == _ANY:
        return _ANY
    if name.string.startswith(_NO_NAME):
        name = Value(after_last(after_last(name.string, ":"), "/"))
    queue = stack.find(name, "SQS::Queue")
    return stack.link_by_name(name.string, "sqs") if queue is None else queue.id


def _is_an_arn_or_a_url(stack: Linker, name: Text) -> bool:
    reference = unknowns.sole_reference(name)
    if reference and stack.get(reference.resource, "SQS::Queue"):
        return reference.attribute.lower() in _ATTRIBUTES_THAT_ARE_NO_NAME
    return name.startswith(_NO_NAME)


def _actions(stack: Linker, alarm: Declared) -> Fact[tuple[str, ...]]:
    """Reads the topics that an alarm notifies. It has none while its actions are switched off."""
    actions = alarm.at("AlarmActions")
    enabled = flag(alarm.at("ActionsEnabled"), "ActionsEnabled", alarm.id, False, True, default=True)
    if unseal(enabled, None) is False:
        return Fact("AlarmActions", (), actions.origin, alarm.id)
    gap = gap_of(enabled)
    if not isinstance(actions.data, dict):
        gap = gap or why_items_unknown(actions)
    if gap:
        return Fact.unread(gap)
    targets = []
    for action in actions.each():
        if action.string:
            target = stack.link(action, f"{alarm.id}.AlarmActions", "sns")
            targets.append(target.id if target.service == "sns" else OTHER_ACTION)
    return Fact("AlarmActions", tuple(dict.fromkeys(targets)), actions.origin, alarm.id)


def _relayed_alarms(stack: Linker) -> Iterator[Text]:
    """Yields the names, ARNs and references by which composite alarms and rules pick alarms."""
    for composite in stack.all("CloudWatch::CompositeAlarm"):
        expression = composite.at("AlarmRule").string
        if unknowns.is_undecided(expression) or not unknowns.known_part(expression):
            yield _ANY
        else:
            yield from alarms_named_in(expression)
    for rule in stack.all("Events::Rule"):
        yield from unknowns.strings(used_by_rule(rule.at("EventPattern").data))


def _is_relayed(alarm: Declared, relayed_alarms: list[Text]) -> Fact[bool]:
    """Says whether a composite alarm or a rule may act on this alarm's state."""
    is_relayed = any(_may_mean(text, alarm) for text in relayed_alarms)
    return Fact("Relayed", is_relayed, alarm.site, alarm.id)


def _may_mean(text: Text, alarm: Declared) -> bool:
    if text == _ANY or any(target.resource == alarm.id for target in unknowns.references(text)):
        return True
    name = alarm.at("AlarmName").string
    if not name or unknowns.sole_reference(text):
        return False
    return is_same_name(after_last(text, ":alarm:"), name) is not False
