"""Builds an inventory from what one deployment declares."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from infrawise_py.iac.eval.unknowns import ANY_RESOURCE
from infrawise_py.iac.pieces import Declarations, Deployment, Nested
from infrawise_py.iac.variants import CODE_NOT_READ, unread_code
from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.model.inventory import Use, group
from infrawise_py.model.reading import Reading
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws.declared import senders, sources
from infrawise_py.providers.aws.declared.alarms import alarms
from infrawise_py.providers.aws.declared.databases import databases
from infrawise_py.providers.aws.declared.functions import functions, versions, warm_capacity
from infrawise_py.providers.aws.declared.grantors import link_grantors
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.machines import machines
from infrawise_py.providers.aws.declared.mappings import mappings
from infrawise_py.providers.aws.declared.policies import (
    ResourcePolicy,
    attachments,
    declared_callers,
    resource_policies,
)
from infrawise_py.providers.aws.declared.stack import Stack
from infrawise_py.providers.aws.declared.tags import selected_tags
from infrawise_py.providers.aws.declared.values import why_undecided
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.triggers import PUSHED

R = TypeVar("R", bound=Resource)


@dataclass(frozen=True, eq=False)
class Built:
    """One deployment of one piece of code, with the model that is built from it alone."""

    deployment: Deployment
    declarations: Declarations
    stack: Linker
    reading: Reading
    policies: dict[str, tuple[ResourcePolicy, ...]] = field(default_factory=dict)  # By their targets' ids here.

    @property
    def inventory(self) -> AwsInventory:
        return cast(AwsInventory, self.reading.inventory)

    @cached_property
    def policies_on_outsiders(self) -> list[ResourcePolicy]:
        """Returns its policies whose targets it does not declare."""
        return [policy for id, policies in self.policies.items() if self.stack.any(id) is None for policy in policies]

    @cached_property
    def with_roles(self) -> Stack:
        """Returns its resources, with the roles and policies that are evaluated only if a finding rests on them."""
        declarations = self.declarations
        everything = (*declarations.resources, *declarations.unseen, *declarations.deferred())
        by_id = {declared.id: declared for declared in everything}
        return Stack(dataclasses.replace(declarations, resources=list(by_id.values())))


def build(deployment: Deployment, declarations: Declarations, tag_keys: Sequence[str]) -> Built:
    scope = declarations.scope
    stack = Linker(declarations, _unexpanded(deployment, declarations))
    unread = unread_code(declarations, scope)
    if declarations.failed:
        nothing = AwsInventory(scope, all_reservations=True).emptied(CODE_NOT_READ)
        return Built(deployment, declarations, stack, Reading(nothing, unread, failed=True))
    for call in declarations.nested.values():
        if call.exists and call.id in deployment.children:
            _hand_to_nested_stack(stack, call, deployment.children[call.id])
    functions_by_id = {function.arn: function for function in functions(stack)}
    policies = list(resource_policies(stack))
    listings: dict[str, Any] = {
        "functions": _listing(functions_by_id.values()),
        "versions": _listing(versions(stack, functions_by_id)),
        "mappings": _listing(mappings(stack)),
        "queues": _listing(sources.queues(stack)),
        "streams": _listing(sources.streams(stack)),
        "topics": _listing(sources.topics(stack)),
        "callers": _listing(declared_callers(stack, policies)),
        "attachments": _listing(attachments(stack, policies)),
        **{PUSHED[kind].listing: _listing(reader(stack)) for kind, reader in senders.READERS.items()},
        **{name: _listing(resources) for name, resources in machines(stack)._asdict().items()},
        "databases": _listing(databases(stack)),
        "warm_capacity": _listing(warm_capacity(stack)),
        "alarms": alarms(stack),
    }
    link_grantors(stack, declarations)
    inventory = AwsInventory(
        scope, all_reservations=True, blind_spots=tuple(stack.blind_spots), unseen=stack.unseen, **listings
    )
    on_other_platforms = (resource for resource in declarations.resources if resource.language)
    possible_consumers = (*stack.all("Lambda::EventSourceMapping"), *declarations.unseen, *on_other_platforms)
    reading = Reading(
        with_hand_outs(inventory, stack.handed_out),
        unread,
        selected_tags(declarations, tag_keys),
        passed_over=[*declarations.passed_over, *(gap.reason for gap in stack.blind_spots if gap.by_design)],
        switched_off={str(site): words for site, words in declarations.switched_off.items()},
        created=frozenset(str(consumer.site) for consumer in possible_consumers),
    )
    return Built(deployment, declarations, stack, reading, group(policies, lambda policy: policy.target.id))


def with_hand_outs(inventory: AwsInventory, handed_out: dict[Use | None, dict[str, Gap]]) -> AwsInventory:
    """Records in the inventory which of its functions and queues unseen code may use. Earlier reasons are kept."""
    ids = [resource.arn for resource in (inventory.functions + inventory.queues).known()]
    by_use: dict[Use | None, dict[str, Gap]] = {None: inventory.handed_out}
    by_use.update(inventory.handed_out_for.items())
    for use, gaps in handed_out.items():
        added = {}
        for id in ids:
            if gap := gaps.get(id) or gaps.get(ANY_RESOURCE):
                added[id] = replace(gap, by_design=False)
        by_use[use] = added | by_use.get(use, {})
    for_one_use = {use: gaps for use, gaps in by_use.items() if use and gaps}
    inventory = dataclasses.replace(inventory, handed_out=by_use[None], handed_out_for=for_one_use)
    updated = []
    for function in inventory.functions.known():
        gap = inventory.handed(function.arn, "invoking")
        updated.append(replace(function, invoke_configs=Fact.unread(gap)) if gap else function)
    return dataclasses.replace(inventory, functions=Many(updated, inventory.functions.gap))


def _unexpanded(deployment: Deployment, declarations: Declarations) -> Iterator[tuple[Gap, object]]:
    """Yields each part of the code that cannot be seen into, with the values that it is handed."""
    yield from declarations.unexpanded
    for call in declarations.nested.values():
        if call.exists and call.id not in deployment.children:
            way = "Lint its template in the same run"
            yield Gap(f"the template of {call.id} is not among the files", way=way), call.parameters.data


def _hand_to_nested_stack(stack: Linker, call: Nested, child: Deployment) -> None:
    """Hands out what a nested stack is given, unless all of the stack is read, and it is known to be given that."""
    inner = child.under({})
    if inner.failed or inner.unseen or any(_unexpanded(child, inner)):
        stack.hand_out(call.parameters.data, Gap(f"a part of {child.source} could not be read"), None)
    for value in (call.parameters, *(parameter for _, parameter in call.parameters.entries())):
        if gap := why_undecided(value):
            stack.hand_out(value.data, gap, None)


def _listing(resources: Iterable[R]) -> Many[R]:
    """Sorts resources by id. Of those with the same id, the last is kept."""
    by_id = {resource.arn: resource for resource in resources}
    return Many([by_id[id] for id in sorted(by_id)])
