"""The edges of the trigger graph: everything along which one resource hands work to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from infrawise_py.model.facts import NOT_ASKED, Gap, Many, Tally, attempt, read
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import Inventory, group, remembered
from infrawise_py.providers.aws.reasoning.capacity import function_ceiling
from infrawise_py.providers.aws.reasoning.dead_letters import invoke_configs
from infrawise_py.providers.aws.reasoning.references import is_host
from infrawise_py.providers.aws.resources import UNRESOLVED, Database, Function, Mapping, PushTrigger, Queue, Resource

R = TypeVar("R", bound=Resource)
ANYWHERE = "*"


class Edge(NamedTuple):
    source: str
    target: str
    kind: str  # A trigger's kind, or dead-letter, on-failure, on-success or reference.
    via: str | None = None  # The mapping or push trigger.

    @property
    def inferred(self) -> bool:
        return self.kind == "reference"


@dataclass(frozen=True, eq=False)
class Edges:
    known: list[Edge]
    doubtful: dict[Edge, Gap]  # Each may exist. One whose target was not read leads ANYWHERE.
    unlisted: Gap | None  # A listing is incomplete, so an edge may start anywhere too.

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(self.known + other.known, self.doubtful | other.doubtful, self.unlisted or other.unlisted)

    @property
    def gap(self) -> Gap | None:
        return self.unlisted or next(iter(self.doubtful.values()), None)


def _drawn(listing: Many[R], targets: Callable[[R], Sequence[tuple[str | None, str]]]) -> Edges:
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
    return Edges(known, doubtful, listing.gap)


@remembered
def databases_by_host(inventory: Inventory) -> dict[str, Database]:
    return {host: database for database in inventory.databases.known() for host in database.hosts}


def _resolved_triggers(inventory: Inventory) -> Many[PushTrigger]:
    return inventory.push_triggers.where(lambda trigger: trigger.target_kind != UNRESOLVED)


@remembered
def delivery_edges(inventory: Inventory) -> Edges:
    polls = _drawn(inventory.mappings, lambda m: [(m.function, m.kind)])
    return polls + _drawn(_resolved_triggers(inventory), lambda t: [(t.target, t.kind)])


@remembered
def declared_edges(inventory: Inventory) -> Edges:
    def dead_letters(owner: Function | PushTrigger | Queue) -> list[tuple[str | None, str]]:
        return [(read(owner.dead_letter_target), "dead-letter")]

    def destinations(function: Function) -> list[tuple[str | None, str]]:
        configs = invoke_configs(inventory, function)
        return [end for each in configs for end in ((each.on_failure, "on-failure"), (each.on_success, "on-success"))]

    return (
        delivery_edges(inventory)
        # Only this source's failures go there, as with a queue's DLQ.
        + _drawn(inventory.mappings, lambda m: [(read(m.on_failure), "on-failure")])
        + _drawn(_resolved_triggers(inventory), dead_letters)
        + _drawn(inventory.queues, dead_letters)
        + _drawn(inventory.functions, dead_letters)
        + _drawn(inventory.functions, destinations)
    )


@remembered
def inferred_edges(inventory: Inventory) -> Edges:
    databases = databases_by_host(inventory)

    def references(function: Function) -> list[tuple[str, str]]:
        targets = (databases[name].arn if name in databases else name for name in read(function.references))
        return [(target, "reference") for target in dict.fromkeys(targets)]

    return _drawn(inventory.functions, references)


@remembered
def all_edges(inventory: Inventory) -> Edges:
    return declared_edges(inventory) + inferred_edges(inventory)


@remembered
def _inferred_by_target(inventory: Inventory) -> dict[str, tuple[Edge, ...]]:
    return group(inferred_edges(inventory).known, lambda edge: edge.target)


def databases_of(inventory: Inventory, function: Function) -> list[Database]:
    """Those that its environment names. One that the scan did not list is known by its host alone."""
    known, gap = databases_by_host(inventory), inventory.databases.gap or NOT_ASKED
    hosts = (name for name in read(function.references) if name in known or is_host(name))
    found = (known[host] if host in known else Database.unread(gap, arn=host, name=host) for host in hosts)
    return list(dict.fromkeys(found))


def clients_of(inventory: Inventory, database: Database) -> Many[Function]:
    edges = _inferred_by_target(inventory).get(database.arn, ())
    return Many((inventory.function(edge.source) for edge in edges), inferred_edges(inventory).gap)


@remembered
def connection_demand(inventory: Inventory, database: Database) -> Tally[Function]:
    """What the polled functions that name a database can open, at one connection for each invocation."""
    return clients_of(inventory, database).tally(lambda function: function_ceiling(inventory, function))
