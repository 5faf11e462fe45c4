"""Words what is not as usual on a route, though no rule judges it."""

from collections.abc import Iterator

from infrawise_py.base.words import span
from infrawise_py.model.symptoms import Symptom, when
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.route import Route
from infrawise_py.providers.aws.reasoning.measured import seen
from infrawise_py.providers.aws.resources import Function, Queue


def oddities_on(inventory: AwsInventory, route: Route) -> Iterator[tuple[Symptom, str]]:
    """Yields messages that vanished, runs that got slower and traffic that fell, each with its sentence."""
    steps = [inventory.resources.get(arn) for arn in route.steps]
    for step in steps:
        if isinstance(step, Queue) and (lost := seen(step.vanished)):
            share = f"At least {lost.count} of {lost.out_of} messages"
            yield lost, f"{share} left {step.name} unread {when(lost)}: they expired, or were purged."
        if isinstance(step, Function) and (slowdown := seen(step.slowdown)):
            times = f"{span(slowdown.after)} {when(slowdown)}, where they took {span(slowdown.before)}"
            yield slowdown, f"The slowest runs of {step.name} have taken {times}."
    # What comes after the first step that gets less gets less too.
    for step in steps:
        if isinstance(step, Function | Queue) and (fall := seen(step.fall)):
            yield fall, f"{1 - fall.after / fall.before:.0%} less has reached {step.name} {when(fall)}."
            return
