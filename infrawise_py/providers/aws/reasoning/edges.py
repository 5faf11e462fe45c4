"""Builds the graphs of what sends to what, and finds the functions that use each database."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from infrawise_py.model.facts import NOT_ASKED, Many, Tally, attempt, read
from infrawise_py.model.graph import ANYWHERE, Edge, Graph
from infrawise_py.model.inventory import group, remembered
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import function_ceiling
from infrawise_py.providers.aws.reasoning.dead_letters import invoke_configs
from infrawise_py.providers.aws.reasoning.handlers import known
from infrawise_py.providers.aws.reasoning.references import is_host
from infrawise_py.providers.aws.resources import Database, Function, InvokeConfig, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.triggers import UNRESOLVED

R = TypeVar("R", bound=Resource)


class End(NamedTuple):
    """Names where an edge leads, and the kind of that edge."""

    target: str
    kind: str


def _graph_of(listing: Many[R], ends_of: Callable[[R], Many[End]]) -> Graph:
    """Draws an edge from each resource to each of its ends.

    A trigger's edges start at its source. A resource with an unread end gets a doubtful edge to anywhere.
    """
    certain, doubtful = [], {}
    for resource in listing.known():
        start, via, doubt = resource.arn, None, None
        if isinstance(resource, Mapping | PushTrigger):
            active = attempt(resource.is_active)
            if active.value is False:
                continue
            start, via, doubt = arns.stream_of(resource.source), resource.arn, active.gap
        ends = ends_of(resource)
        if ends.gap:
            doubtful[Edge(start, ANYWHERE, "", via)] = ends.gap
        for target, kind in ends.known():
            edge = Edge(start, target, kind, via)
            if doubt:
                doubtful[edge] = doubt
            else:
                certain.append(edge)
    return Graph(certain, doubtful, listing.gap)


@remembered
def databases_by_host(inventory: AwsInventory) -> dict[str, Database]:
    return {host: database for database in inventory.databases.known() for host in database.hosts}


def _resolved_triggers(inventory: AwsInventory) -> Many[PushTrigger]:
    return inventory.push_triggers.where(lambda trigger: trigger.target_kind != UNRESOLVED)


def failure_ends(inventory: AwsInventory, owner: Function | Mapping | PushTrigger | Queue) -> Many[End]:
    """Returns each place to which a resource sends what it cannot handle."""
    if isinstance(owner, Mapping):  # Only this source's failures go there, as with a queue's DLQ.
        return Many([owner.on_failure]).expand(lambda target: _ends("on-failure", read(target)))
    ends = Many([owner.dead_letter_target]).expand(lambda target: _ends("dead-letter", read(target)))
    if isinstance(owner, Function):
        ends += _invoke_configs(inventory, owner).expand(lambda config: _ends("on-failure", config.on_failure))
    return ends


def success_ends(inventory: AwsInventory, function: Function) -> Many[End]:
    """Returns each place to which Lambda sends a function's results."""
    return _invoke_configs(inventory, function).expand(lambda config: _ends("on-success", config.on_success))


def _invoke_configs(inventory: AwsInventory, function: Function) -> Many[InvokeConfig]:
    return Many([function]).expand(lambda _: invoke_configs(inventory, function))


def _ends(kind: str, *targets: str | None) -> list[End]:
    return [End(arns.split_qualifier(target)[0], kind) for target in targets if target]


def failure_senders(inventory: AwsInventory) -> Many[Function | Mapping | PushTrigger | Queue]:
    """Returns all that can have a failure path."""
    return inventory.mappings + _resolved_triggers(inventory) + inventory.queues + inventory.functions


@remembered
def delivery_graph(inventory: AwsInventory) -> Graph:
    """Returns the edges along which triggers deliver."""
    polls = _graph_of(inventory.mappings, lambda mapping: Many(_ends(mapping.kind, mapping.function)))
    return polls + _graph_of(_resolved_triggers(inventory), lambda trigger: Many(_ends(trigger.kind, trigger.target)))


@remembered
def declared_graph(inventory: AwsInventory) -> Graph:
    """Returns every edge that a setting declares: deliveries, dead-letter queues and destinations."""
    return (
        delivery_graph(inventory)
        + _graph_of(failure_senders(inventory), partial(failure_ends, inventory))
        + _graph_of(inventory.functions, partial(success_ends, inventory))
    )


@remembered
def inferred_graph(inventory: AwsInventory) -> Graph:
    """Returns the edges from functions to what their environments, or the configuration, name."""
    databases = databases_by_host(inventory)

    def references(function: Function) -> list[End]:
        targets = (databases[name].arn if name in databases else name for name in read(function.references))
        return _ends("reference", *dict.fromkeys(targets))

    configured = _graph_of(inventory.functions, lambda function: Many(_ends("downstream", *function.downstreams)))
    return _graph_of(inventory.functions, lambda function: Many([function]).expand(references)) + configured


@remembered
def whole_graph(inventory: AwsInventory) -> Graph:
    return declared_graph(inventory) + inferred_graph(inventory)


@remembered
def _by_target(_: AwsInventory, graph: Graph) -> dict[str, tuple[Edge, ...]]:
    return group((*graph.known, *graph.doubtful), lambda edge: edge.target)


def edges_into(inventory: AwsInventory, graph: Graph, target: str) -> Many[Edge]:
    """Returns the graph's edges that lead to a resource, with a gap if one that is not known may too."""
    by_target = _by_target(inventory, graph)
    edges = (*by_target.get(target, ()), *by_target.get(ANYWHERE, ())[:1])
    doubt = next((graph.doubtful[edge] for edge in edges if edge in graph.doubtful), graph.unlisted)
    return Many((edge for edge in edges if edge not in graph.doubtful), doubt)


@remembered
def _inferred_by_target(inventory: AwsInventory) -> dict[str, tuple[Edge, ...]]:
    return group(inferred_graph(inventory).known, lambda edge: edge.target)


def databases_of(inventory: AwsInventory, function: Function) -> list[Database]:
    """Returns the databases that a function's environment or the configuration names."""
    by_host = databases_by_host(inventory)
    databases = []
    for name in read(function.references):
        if name in by_host:
            databases.append(by_host[name])
        elif is_host(name):  # One that was not listed is known by its host alone.
            databases.append(Database.unread(inventory.databases.gap or NOT_ASKED, arn=name, name=name))
    for arn in function.downstreams:
        configured = inventory.resources.get(arn)
        if isinstance(configured, Database):
            databases.append(configured)
    return list(dict.fromkeys(databases))


def clients_of(inventory: AwsInventory, database: Database) -> Many[Function]:
    """Returns the functions that name a database."""
    edges = _inferred_by_target(inventory).get(database.arn, ())
    gap = inferred_graph(inventory).gap if database.hosts else inventory.functions.gap
    return Many(map(inventory.function, dict.fromkeys(edge.source for edge in edges)), gap)


def connections(inventory: AwsInventory, function: Function, database: Database) -> int:
    """Returns how many connections one invocation holds: what the configuration says, or else its handler's pool."""
    if (configured := function.downstreams.get(database.arn, 1)) > 1 or not database.hosts:
        return configured
    return _pool_size(inventory, function)


@remembered
def _pool_size(inventory: AwsInventory, function: Function) -> int:
    sizes = [known(mapping.pool_size) for mapping in inventory.mappings_of(function).known()]
    return max(filter(None, sizes), default=1)


@remembered
def connection_demand(inventory: AwsInventory, database: Database) -> Tally[Function]:
    """Adds up the connections that the polled functions which name a database can open."""
    return clients_of(inventory, database).tally(
        lambda function: function_ceiling(inventory, function) * connections(inventory, function, database)
    )
