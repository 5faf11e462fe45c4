"""Reads EventBridge's rules and their targets."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from infrawise_py.model.facts import Fact, Many
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Pointer, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.reasoning.uploads import UPLOADS, buckets_in, uploads_of_pattern
from infrawise_py.providers.aws.reasoning.watches import used_by_rule
from infrawise_py.providers.aws.resources import EventRule, PushTrigger, Uploads
from infrawise_py.providers.aws.settings import INPUT_SETTINGS


class BusOrRule(Reply, frozen=True):
    name: str
    arn: str = ""
    state: str | None = None
    managed_by: str | None = None
    role_arn: str | None = None
    recurring: bool = False
    alarms: tuple[str, ...] = ()  # Those whose changes of state it takes.
    uploads: Uploads | None = None
    buckets: tuple[str, ...] = ()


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
    has_input: bool | None = None


class EventTargets(Page, frozen=True):
    targets: tuple[EventTarget, ...] = ()


def _redact_rules(raw: Raw, _: Context) -> Raw:
    def reduced(rule: Raw) -> Raw:
        pattern = rule.get("EventPattern")
        return {
            "Recurring": bool(rule.get("ScheduleExpression")) and not pattern,
            "Alarms": used_by_rule(pattern),
            "Uploads": uploads_of_pattern(pattern),
            "Buckets": buckets_in(pattern),
        }

    return {"Rules": [rule | reduced(rule) for rule in raw.get("Rules", [])]}


def _redact_targets(raw: Raw, _: Context) -> Raw:
    targets = raw.get("Targets", [])
    return {"Targets": [target | {"HasInput": any(map(target.get, INPUT_SETTINGS))} for target in targets]}


_events = Service("events", 50)
LIST_BUSES = _events("ListEventBuses", Buses, root=True)
LIST_RULES = _events("ListRules", Rules, _redact_rules, since=4)
LIST_TARGETS = _events("ListTargetsByRule", EventTargets, _redact_targets)
LIST_RULES_BY_TARGET = _events("ListRuleNamesByTarget", RuleNames, since=3)


class RulesAndTargets(NamedTuple):
    """Holds two listings, under their names in the inventory."""

    rules: Many[EventRule]
    rule_targets: Many[PushTrigger]


def ask_rules(gateway: Gateway, bus_arn: str) -> asyncio.Future[Rules | Failure]:
    """Starts the first call of `list_rules`, which also shows whether the bus exists."""
    return gateway.get(LIST_RULES, bus_arn, EventBusName=bus_arn.partition(":event-bus/")[2], Limit=100)


async def list_rules(gateway: Gateway, bus: str) -> Many[BusOrRule]:
    listing = await gateway.pages(LIST_RULES, gateway.arn("events", f"event-bus/{bus}"), EventBusName=bus, Limit=100)
    return listing.items(lambda page: page.rules)


async def list_buses(gateway: Gateway) -> Many[str]:
    buses = (await gateway.pages(LIST_BUSES, Limit=100)).items(lambda page: page.event_buses)
    return Many(sorted({"default", *(bus.name for bus in buses.known())}), buses.gap)


async def read_rules(gateway: Gateway, pick: Pick) -> RulesAndTargets:
    """Returns the rules that are picked, on every bus, and a trigger for each of their targets."""
    read: list[EventRule] = []

    async def read_rule(bus: str, rule: BusOrRule) -> Many[PushTrigger]:
        of_rule = Facts(LIST_RULES.operation, rule.arn)
        active, managed = of_rule("Enabled", rule.state != "DISABLED"), bool(rule.managed_by)

        def trigger(target: EventTarget) -> PushTrigger:
            fact = Facts(LIST_TARGETS.operation, f"{rule.arn}#{target.id}")
            return push_trigger(
                fact,
                "eventbridge",
                rule.arn,
                target.arn,
                active=active,
                dead_letter_target=fact("DeadLetterConfig", target.dead_letter_config.arn or None),
                uses_role=fact("UsesRole", bool(target.role_arn or rule.role_arn)),
                recurring=of_rule("Recurring", rule.recurring),
                uploads=of_rule.unless_older(UPLOADS, rule.uploads),
                buckets=rule.buckets,
                raw=fact.unless_older("Input", target.has_input),
                managed=managed,
            )

        listing = await gateway.pages(LIST_TARGETS, rule.arn, Rule=rule.name, EventBusName=bus, Limit=100)
        triggers = listing.items(lambda page: map(trigger, page.targets))
        count = Fact("Targets", len(triggers.known()), LIST_TARGETS.operation, rule.arn)
        if not listing.gone:
            counted = Fact.unread(listing.gap) if listing.gap else count
            read.append(EventRule(arn=rule.arn, name=rule.name, managed=managed, active=active, target_count=counted))
        return triggers

    buses = await list_buses(gateway)
    listings = await asyncio.gather(*(list_rules(gateway, bus) for bus in buses.known()))
    rules = {
        rule.arn: (bus, rule) for bus, found in zip(buses.known(), listings, strict=True) for rule in found.known()
    }
    picked = await pick(dict.fromkeys(rules, ()), LIST_TARGETS)
    targets = await gathered((read_rule(*rules[arn]) for arn in picked.known()), buses, *listings, picked)
    return RulesAndTargets(Many(read).doubting(buses, *listings, picked), targets)


async def rules_that_send_to(gateway: Gateway, target: str, rules: Collection[str]) -> set[str]:
    """Returns those of the rules that EventBridge says have this target, as far as it may be asked."""
    found: set[str] = set()
    for bus in (await list_buses(gateway)).known():
        reply = await gateway.try_to_get(LIST_RULES_BY_TARGET, target, TargetArn=target, EventBusName=bus, Limit=100)
        prefix = "rule/" if bus == "default" else f"rule/{bus}/"
        if not isinstance(reply, Failure):
            found.update(gateway.arn("events", prefix + name) for name in reply.rule_names)
    return found.intersection(rules)
