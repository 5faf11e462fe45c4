"""Reads EventBridge's rules and their targets."""

import asyncio
from collections.abc import Collection

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Pointer, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.reasoning.watches import used_by_rule
from infrawise_py.providers.aws.resources import PushTrigger


class BusOrRule(Reply, frozen=True):
    name: str
    arn: str = ""
    state: str | None = None
    managed_by: str | None = None
    role_arn: str | None = None
    recurring: bool = False
    alarms: tuple[str, ...] = ()  # Those whose changes of state it takes.


class Buses(Page, frozen=True):
    event_buses: tuple[BusOrRule, ...] = ()


class Rules(Page, frozen=True):
    rules: tuple[BusOrRule, ...] = ()


class RuleNames(Reply, frozen=True):
    rule_names: tuple[str, ...] = ()


class EventTarget(Reply, frozen=True):
    id: str = ""
    arn: str = ""
    role_arn: str | None = None
    dead_letter_config: Pointer = Pointer()


class EventTargets(Page, frozen=True):
    targets: tuple[EventTarget, ...] = ()


def _redact_rules(raw: Raw, _: Context) -> Raw:
    def reduced(rule: Raw) -> Raw:
        pattern = rule.get("EventPattern")
        return {"Recurring": bool(rule.get("ScheduleExpression")) and not pattern, "Alarms": used_by_rule(pattern)}

    return {"Rules": [rule | reduced(rule) for rule in raw.get("Rules", [])]}


_events = Service("events", 50)
LIST_BUSES = _events("ListEventBuses", Buses, root=True)
LIST_RULES = _events("ListRules", Rules, _redact_rules)
LIST_TARGETS = _events("ListTargetsByRule", EventTargets)
LIST_RULES_BY_TARGET = _events("ListRuleNamesByTarget", RuleNames, since=3)


async def list_rules(gateway: Gateway, bus: str) -> Many[BusOrRule]:
    listing = await gateway.pages(LIST_RULES, gateway.arn("events", f"event-bus/{bus}"), EventBusName=bus, Limit=100)
    return listing.items(lambda page: page.rules)


async def list_buses(gateway: Gateway) -> Many[str]:
    buses = (await gateway.pages(LIST_BUSES, Limit=100)).items(lambda page: page.event_buses)
    return Many(sorted({"default", *(bus.name for bus in buses.known())}), buses.gap)


async def read_rule_targets(gateway: Gateway, pick: Pick) -> Many[PushTrigger]:
    """Returns a trigger for each target of each rule that is picked, on every bus."""

    async def read_rule(bus: str, rule: BusOrRule) -> Many[PushTrigger]:
        def trigger(target: EventTarget) -> PushTrigger:
            fact = Facts(LIST_TARGETS.operation, f"{rule.arn}#{target.id}")
            return push_trigger(
                fact,
                "eventbridge",
                rule.arn,
                target.arn,
                active=Facts(LIST_RULES.operation, rule.arn)("Enabled", rule.state != "DISABLED"),
                dead_letter_target=fact("DeadLetterConfig", target.dead_letter_config.arn or None),
                uses_role=fact("UsesRole", bool(target.role_arn or rule.role_arn)),
                recurring=Facts(LIST_RULES.operation, rule.arn)("Recurring", rule.recurring),
                managed=bool(rule.managed_by),
            )

        listing = await gateway.pages(LIST_TARGETS, rule.arn, Rule=rule.name, EventBusName=bus, Limit=100)
        return listing.items(lambda page: map(trigger, page.targets))

    buses = await list_buses(gateway)
    listings = await asyncio.gather(*(list_rules(gateway, bus) for bus in buses.known()))
    rules = {
        rule.arn: (bus, rule) for bus, found in zip(buses.known(), listings, strict=True) for rule in found.known()
    }
    picked = await pick(dict.fromkeys(rules, ()), LIST_TARGETS)
    return await gathered((read_rule(*rules[arn]) for arn in picked.known()), buses, *listings, picked)


async def rules_that_send_to(gateway: Gateway, target: str, rules: Collection[str]) -> set[str]:
    """Returns those of the rules that EventBridge says have this target, as far as it may be asked."""
    found: set[str] = set()
    for bus in (await list_buses(gateway)).known():
        reply = await gateway.try_to_get(LIST_RULES_BY_TARGET, target, TargetArn=target, EventBusName=bus, Limit=100)
        prefix = "rule/" if bus == "default" else f"rule/{bus}/"
        if not isinstance(reply, Failure):
            found.update(gateway.arn("events", prefix + name) for name in reply.rule_names)
    return found.intersection(rules)
