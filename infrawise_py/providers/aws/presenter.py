"""Describes AWS to people: the names in ARNs, the diagram of a scope, and what to do about failed calls."""

from collections.abc import Iterator, Sequence

from infrawise_py.base.words import some
from infrawise_py.checking.presenter import Pool, Presenter, Topology
from infrawise_py.model.facts import gap_of, unseal
from infrawise_py.model.graph import Edge, Graph
from infrawise_py.model.inventory import group
from infrawise_py.model.reading import Unread
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.allowlist import skippable
from infrawise_py.providers.aws.live.failures import WAYS_OUT, wording
from infrawise_py.providers.aws.reasoning.capacity import pool_demand
from infrawise_py.providers.aws.reasoning.edges import whole_graph
from infrawise_py.providers.aws.resources import Database, Function, PushTrigger, Queue, StateMachine, Stream
from infrawise_py.providers.aws.triggers import SOURCE_NOUNS, as_target

_NODE_KINDS: dict[type, str] = {
    Function: "function",
    Queue: "queue",
    Stream: "stream",
    Database: "database",
    StateMachine: "state machine",
}
_UUID_DIGITS_SHOWN = 8


class AwsPresenter(Presenter[AwsInventory]):
    """Answers the questions of reports and diagrams for AWS."""

    def graph(self, inventory: AwsInventory) -> Graph:
        return whole_graph(inventory)

    def topology(self, inventory: AwsInventory) -> Topology:
        edges = sorted(
            {*whole_graph(inventory).known, *_disabled_edges(inventory)},
            key=lambda edge: (edge.source, edge.target, edge.kind),
        )
        source_nouns = {edge.source: SOURCE_NOUNS[edge.kind] for edge in edges if edge.kind in SOURCE_NOUNS}
        nodes = {
            resource.arn for resource in (inventory.functions + inventory.queues + inventory.state_machines).known()
        }
        nodes |= {end for edge in edges for end in (edge.source, edge.target)}
        # Several triggers between the same two resources make one arrow.
        arrows = dict.fromkeys(edge._replace(via=None) for edge in edges)
        return Topology({arn: _node_kind(inventory, arn, source_nouns) for arn in nodes}, list(arrows))

    def unread_labels(self, inventory: AwsInventory) -> dict[str, str]:
        labels = {}
        for queue in inventory.queues_in_use.known():
            if gap_of(queue.dead_letter_target):
                labels[queue.arn] = "DLQ not read"
        for function in inventory.functions.known():
            gap = (inventory.mappings_of(function) + inventory.triggers_of(function)).gap
            if gap and not gap.skipped:
                labels[function.arn] = "triggers not all read"
        for machine in inventory.state_machines.known():
            if gap_of(machine.task_count):
                labels[machine.arn] = "definition not read"
        return labels | dict.fromkeys(inventory.missing, "does not exist")

    def pool(self, inventory: AwsInventory) -> Pool | None:
        may_have_functions = inventory.functions.known() or inventory.functions.gap
        if not (inventory.live and may_have_functions):
            return None
        demand = inventory.mappings.tally(lambda mapping: pool_demand(inventory, mapping))
        return Pool(
            scope=inventory.scope.key,
            limit=unseal(inventory.concurrency_limit, None),
            unreserved=unseal(inventory.unreserved_pool, None),
            demand=demand.total,
            at_least=demand.gap is not None,
        )

    def short_name(self, id: str) -> str:
        return arns.short_name(id)

    def evidence_label(self, id: str) -> str:
        name = arns.short_name(id)
        return f"mapping {name[:_UUID_DIGITS_SHOWN]}" if f":{arns.MAPPING_PREFIX}" in id else name

    def failure_wording(self, reason: str) -> str:
        return wording(reason)

    def is_sign_in(self, call: Unread) -> bool:
        return call.operation == "AssumeRole"

    def access_advice(self, calls: Sequence[Unread]) -> list[str]:
        by_policy = group((call for call in calls if call.reason == "denied"), lambda call: call.denied_by or "")
        advice = [_denial_advice(policy, denied) for policy, denied in sorted(by_policy.items())]
        if any(self.is_sign_in(call) for call in by_policy.get("", ())):
            advice.append("The role must exist in each account, and trust the caller.")
        if any(call.operation == "GetMetricData" and call.reason == "denied" for call in calls):
            advice.append("A scan needs cloudwatch:GetMetricData only for --metrics, so you can also drop --metrics.")
        return advice

    def retry_advice(self, calls: Sequence[Unread]) -> list[str]:
        reasons = {call.reason for call in calls}
        return [advice for reason, advice in WAYS_OUT.items() if reason in reasons]


def _disabled_edges(inventory: AwsInventory) -> Iterator[Edge]:
    """Yields the triggers that are switched off. The rules ignore them, but a picture of the account shows them."""
    triggers = inventory.mappings + inventory.push_triggers
    for trigger in triggers.where(lambda trigger: not trigger.is_active()).known():
        target = trigger.target if isinstance(trigger, PushTrigger) else trigger.function
        yield Edge(arns.stream_of(trigger.source), target, "disabled", trigger.arn)


def _node_kind(inventory: AwsInventory, arn: str, source_nouns: dict[str, str]) -> str:
    """Goes by the resource if it was read, then by the trigger that it feeds, then by the service in its ARN."""
    if kind := _NODE_KINDS.get(type(inventory.resources.get(arn))):
        return kind
    if arn in source_nouns:
        return source_nouns[arn]
    service = arns.parse(arn).service
    if as_target(service) != "other":
        return as_target(service)
    return arns.receiver_kind(arn) or service or "other"


def _denial_advice(policy: str, denied: Sequence[Unread]) -> str:
    """Advises on calls that one kind of policy forbids. `policy` is empty where the role only lacks the actions."""
    services = sorted({call.service for call in denied})
    actions = ", ".join(sorted({call.iam_action for call in denied}))
    alternative = ""
    if set(services) <= set(skippable()):
        alternative = f", or leave them out with --skip {','.join(services)}"
    if not policy:
        return f"Add the IAM actions {actions}{alternative}."
    article = "An" if policy.startswith("e") else "A"
    scopes = some(sorted({call.scope for call in denied}))
    return (
        f"{article} {policy} forbids {actions} in {scopes}, whatever the role is granted. "
        f"Ask its owner for an exception{alternative or ', or choose other regions with --region'}."
    )
