"""Measures a scope. It asks for the few metrics that show where to look, and then for more where they do."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from infrawise_py.base.words import count
from infrawise_py.model.facts import Many, unseal
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.services import metrics, provisioned, sns
from infrawise_py.providers.aws.live.sourcing import gathered
from infrawise_py.providers.aws.measuring import catalog
from infrawise_py.providers.aws.measuring.meter import Listed, Meter, Window
from infrawise_py.providers.aws.measuring.survey import Measured, Survey, on_the_path, worth_measuring
from infrawise_py.providers.aws.resources import Function, WarmCapacity


class Measurements(NamedTuple):
    facts: Measured
    warm_capacity: Many[WarmCapacity]

    def added_to(self, inventory: AwsInventory) -> AwsInventory:
        inventory = dataclasses.replace(inventory, warm_capacity=self.warm_capacity)
        return inventory.mapped(lambda resource: replace(resource, **self.facts.get(resource.arn, {})))


async def measure(gateway: Gateway, inventory: AwsInventory, days: int, notify: Callable[[str], None]) -> Measurements:
    """Measures what is worth it. The inventory needs its triggers and queues, and no reservations."""
    options = gateway.options
    window = Window.ending(inventory.read_at, days, options.recent_minutes, is_on_call=False)
    listed = await metrics.list_metrics(gateway, catalog.RARE) if inventory.functions.known() else {}
    survey = Survey(Meter(window, listed, await _mixed_topics(gateway, inventory)), inventory)

    def announce(wanted: int, so_far: int) -> None:
        notify(_bill(wanted, so_far, inventory))

    survey.add(worth_measuring(inventory, every_function=options.all_functions or window.recent is None))
    await _complete(gateway, survey, announce)
    candidates = _may_be_provisioned(inventory, survey.measured, listed, every_function=options.all_functions)
    reads = (provisioned.read_warm_capacity(gateway, function) for function in candidates.known())
    warm = await gathered(reads, candidates)
    survey.add(warm.known())
    await _complete(gateway, survey, announce)
    return Measurements(survey.measured, warm)


async def measure_a_path(gateway: Gateway, inventory: AwsInventory, days: int, members: set[str]) -> Measurements:
    """Measures the resources that `why` is asked about. Those are a few dozen metrics, so they are not announced."""
    window = Window.ending(inventory.read_at, days, gateway.options.recent_minutes, is_on_call=True)
    survey = Survey(Meter(window, {}, await _mixed_topics(gateway, inventory)), inventory)
    survey.add(on_the_path(inventory, members))
    await _complete(gateway, survey, lambda _wanted, _so_far: None)
    return Measurements(survey.measured, Many())


async def _mixed_topics(gateway: Gateway, inventory: AwsInventory) -> set[str]:
    return await sns.topics_with_other_subscribers(gateway) if inventory.subscriptions.known() else set()


async def _complete(gateway: Gateway, survey: Survey, announce: Callable[[int, int], None]) -> None:
    """Fetches what the survey wants, round after round, until it wants no more."""
    meter = survey.meter
    survey.advance()
    while wanted := meter.take_wanted():
        announce(len(wanted), len(meter.fetched))
        meter.fetched |= await metrics.read_series(gateway, wanted)
        survey.advance()


def _bill(wanted: int, so_far: int, inventory: AwsInventory) -> str:
    if so_far:
        return f"Requesting {wanted} more for {inventory.scope.key}, which makes {count(so_far + wanted, 'metric')}."
    return f"Requesting {count(wanted, 'metric')} for {inventory.scope.key}. CloudWatch bills each one."


def _may_be_provisioned(
    inventory: AwsInventory, measured: Measured, listed: Listed, *, every_function: bool
) -> Many[Function]:
    """Picks the functions that are worth a call on Lambda's quota.

    Provisioned concurrency that is in use writes a metric. If it is idle, only a trigger on an alias points to it.
    """
    if every_function or catalog.PROVISIONED_USE not in listed:
        return inventory.functions
    in_use = {dict(dimensions).get("FunctionName") for dimensions in listed[catalog.PROVISIONED_USE]}
    qualified = {version.function for version in inventory.versions.known()}

    def is_idle_behind_an_alias(function: Function) -> bool:
        runs = measured.get(function.arn, {}).get("invocations")
        return function.arn in qualified and (runs is None or not unseal(runs, 0))

    return inventory.functions.where(lambda function: function.name in in_use or is_idle_behind_an_alias(function))
