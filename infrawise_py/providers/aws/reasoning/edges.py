"""Builds the graphs of what sends to what, and finds the functions that use each database."""

from collections.abc import Callable, Sequence
from typing import TypeVar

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
from infrawise_py.providers.aws.resources import Database, Function, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.triggers import UNRESOLVED

R = TypeVar("R", bound=Resource)


def _graph_of(listing: Many[R], targets: Callable[[R], Sequence[tuple[str | None, str]]]) -> Graph:
    """Draws an edge from each resource to each of its `targets`, which come with the kind of the edge.

    A trigger's edges start at its source. A resource whose targets are unread gets a doubtful edge to anywhere.
    """
    certain, doubtful = [], {}
    for resource in listing.known():
        start, via, doubt = resource.arn, None, None
        if isinstance(resource, Mapping | PushTrigger):
            active = attempt(resource.is_active)
            if active.value is False:
                continue
            start, via, doubt = arns.stream_of(resource.source), resource.arn, active.gap
        outcome = attempt(targets, resource)
        ends = outcome.value or ()
        if outcome.gap:
            ends, doubt = [(ANYWHERE, "")], outcome.gap
        for target, kind in ends:
            if not target:
                continue
            edge = Edge(start, arns.split_qualifier(target)[0], kind, via)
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


@remembered
def delivery_graph(inventory: AwsInventory) -> Graph:
    """Returns the edges along which triggers deliver."""
    polls = _graph_of(inventory.mappings, lambda mapping: [(mapping.function, mapping.kind)])
    return polls + _graph_of(_resolved_triggers(inventory), lambda trigger: [(trigger.target, trigger.kind)])


@remembered
def declared_graph(inventory: AwsInventory) -> Graph:
    """Returns every edge that a setting declares: deliveries, dead-letter queues and destinations."""

    def dead_letters(owner: Function | PushTrigger | Queue) -> list[tuple[str | None, str]]:
        return [(read(owner.dead_letter_target), "dead-letter")]

    def destinations(function: Function) -> list[tuple[str | None, str]]:
        ends = []
        for config in invoke_configs(inventory, function):
            ends += [(config.on_failure, "on-failure"), (config.on_success, "on-success")]
        return ends

    return (
        delivery_graph(inventory)
        # Only this source's failures go there, as with a queue's DLQ.
        + _graph_of(inventory.mappings, lambda mapping: [(read(mapping.on_failure), "on-failure")])
        + _graph_of(_resolved_triggers(inventory), dead_letters)
        + _graph_of(inventory.queues, dead_letters)
        + _graph_of(inventory.functions, dead_letters)
        + _graph_of(inventory.functions, destinations)
    )


@remembered
def inferred_graph(inventory: AwsInventory) -> Graph:
    """Returns the edges from functions to what their environments, or the configuration, name."""
    databases = databases_by_host(inventory)

    def references(function: Function) -> list[tuple[str, str]]:
        targets = (databases[name].arn if name in databases else name for name in read(function.references))
        return [(target, "reference") for target in dict.fromkeys(targets)]

    configured = _graph_of(inventory.functions, lambda function: [(arn, "downstream") for arn in function.downstreams])
    return _graph_of(inventory.functions, references) + configured


@remembered
def whole_graph(inventory: AwsInventory) -> Graph:
    return declared_graph(inventory) + inferred_graph(inventory)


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
