"""The edges that AWS's resources add to the trigger graph."""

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


def _drawn(listing: Many[R], targets: Callable[[R], Sequence[tuple[str | None, str]]]) -> Graph:
    """`targets` gives each target with the edge's kind. A trigger's edges start at its source."""
    known, doubtful = [], {}
    for item in listing.known():
        start, via, doubt = item.arn, None, None
        if isinstance(item, Mapping | PushTrigger):
            if (active := attempt(item.is_active)).value is False:
                continue
            start, via, doubt = arns.stream_of(item.source), item.arn, active.gap
        ends = attempt(targets, item)
        for target, kind in [(ANYWHERE, "")] if ends.gap else ends.value or ():
            if target:
                edge = Edge(start, arns.split_qualifier(target)[0], kind, via)
                if gap := ends.gap or doubt:
                    doubtful[edge] = gap
                else:
                    known.append(edge)
    return Graph(known, doubtful, listing.gap)


@remembered
def databases_by_host(inventory: AwsInventory) -> dict[str, Database]:
    return {host: database for database in inventory.databases.known() for host in database.hosts}


def _resolved_triggers(inventory: AwsInventory) -> Many[PushTrigger]:
    return inventory.push_triggers.where(lambda trigger: trigger.target_kind != UNRESOLVED)


@remembered
def delivery_graph(inventory: AwsInventory) -> Graph:
    polls = _drawn(inventory.mappings, lambda m: [(m.function, m.kind)])
    return polls + _drawn(_resolved_triggers(inventory), lambda t: [(t.target, t.kind)])


@remembered
def declared_graph(inventory: AwsInventory) -> Graph:
    def dead_letters(owner: Function | PushTrigger | Queue) -> list[tuple[str | None, str]]:
        return [(read(owner.dead_letter_target), "dead-letter")]

    def destinations(function: Function) -> list[tuple[str | None, str]]:
        configs = invoke_configs(inventory, function)
        return [end for each in configs for end in ((each.on_failure, "on-failure"), (each.on_success, "on-success"))]

    return (
        delivery_graph(inventory)
        # Only this source's failures go there, as with a queue's DLQ.
        + _drawn(inventory.mappings, lambda m: [(read(m.on_failure), "on-failure")])
        + _drawn(_resolved_triggers(inventory), dead_letters)
        + _drawn(inventory.queues, dead_letters)
        + _drawn(inventory.functions, dead_letters)
        + _drawn(inventory.functions, destinations)
    )


@remembered
def inferred_graph(inventory: AwsInventory) -> Graph:
    databases = databases_by_host(inventory)

    def references(function: Function) -> list[tuple[str, str]]:
        targets = (databases[name].arn if name in databases else name for name in read(function.references))
        return [(target, "reference") for target in dict.fromkeys(targets)]

    configured = _drawn(inventory.functions, lambda function: [(arn, "downstream") for arn in function.downstreams])
    return _drawn(inventory.functions, references) + configured


@remembered
def whole_graph(inventory: AwsInventory) -> Graph:
    return declared_graph(inventory) + inferred_graph(inventory)


@remembered
def _inferred_by_target(inventory: AwsInventory) -> dict[str, tuple[Edge, ...]]:
    return group(inferred_graph(inventory).known, lambda edge: edge.target)


def databases_of(inventory: AwsInventory, function: Function) -> list[Database]:
    """Those that its environment or the configuration names. One that was not listed is known by its host alone."""
    known, gap = databases_by_host(inventory), inventory.databases.gap or NOT_ASKED
    hosts = (name for name in read(function.references) if name in known or is_host(name))
    found = (known[host] if host in known else Database.unread(gap, arn=host, name=host) for host in hosts)
    configured = (each for arn in function.downstreams if isinstance(each := inventory.resources.get(arn), Database))
    return list(dict.fromkeys((*found, *configured)))


def clients_of(inventory: AwsInventory, database: Database) -> Many[Function]:
    edges = _inferred_by_target(inventory).get(database.arn, ())
    gap = inferred_graph(inventory).gap if database.hosts else inventory.functions.gap
    return Many(map(inventory.function, dict.fromkeys(edge.source for edge in edges)), gap)


def connections(inventory: AwsInventory, function: Function, database: Database) -> int:
    """That one invocation holds: what the configuration says, or else the size of its handler's pool."""
    if (configured := function.downstreams.get(database.arn, 1)) > 1 or not database.hosts:
        return configured
    sizes = [known(mapping.pool_size) for mapping in inventory.mappings_of(function).known()]
    return max(filter(None, sizes), default=1)


@remembered
def connection_demand(inventory: AwsInventory, database: Database) -> Tally[Function]:
    """What the polled functions that name a database can open."""
    return clients_of(inventory, database).tally(
        lambda function: function_ceiling(inventory, function) * connections(inventory, function, database)
    )
