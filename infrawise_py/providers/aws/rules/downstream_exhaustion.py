"""Polled functions can open more connections than their database takes.

Each concurrent invocation holds at least one connection. This adds up the ceilings of the polled functions whose
environment names an RDS or Aurora endpoint, none above its reservation, and compares the sum with max_connections.
Past that, every client of the database is refused, not only the consumer.

Severity: high. It is verify behind RDS Proxy, which makes clients wait instead, and when max_connections is only
estimated from the engine's formula. The link from function to database is inferred from the environment.
Where a secret holds the host, or the limit is a partner's, [[downstream]] in infrawise.toml gives the link, the limit
and the connections that one invocation holds.

Cap the mappings so that the sum leaves a fifth of the connections for other clients.

https://docs.aws.amazon.com/AmazonRDS/latest/UserGuide/CHAP_Limits.html#RDS_Limits.MaxConnections
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Change, Fix, first_fix
from infrawise_py.model.verdicts import Severity, Worse, share
from infrawise_py.providers.aws.fixes.concurrency import (
    cappable,
    fit_caps,
    reserve,
    share_out,
    smallest_cap,
    unread_floor,
)
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import clients_of, connection_demand, connections
from infrawise_py.providers.aws.resources import Database, Function
from infrawise_py.providers.aws.rules._shared import related_arns, rule

MOST_TERMS = 5  # A message names this many of the functions.


def _subjects(inventory: AwsInventory) -> Many[Database]:
    def is_unused(database: Database) -> bool:
        return not clients_of(inventory, database).first(lambda function: inventory.mappings_of(function).first())

    return inventory.databases.unless(is_unused)


@rule(
    "downstream-exhaustion",
    _subjects,
    worse=Worse("the demand over the limit", share, times=1.5),
    passes_the_rest=True,
    follows_load=True,
)
def check(inventory: AwsInventory, database: Database) -> Verdict | None:
    if (limit := read(database.max_connections)) is None:
        return None
    estimated = read(database.estimated)
    clients, demand = clients_of(inventory, database), connection_demand(inventory, database)
    if not demand.reaches(limit + 1):
        return None
    demands = sorted(demand.parts, key=lambda part: -part[1])  # Each function's connections, largest first.
    per_invocation = {function: connections(inventory, function, database) for function, _ in demands}
    polled = {function for function, _ in demands}
    others = [function for function in clients.known() if function not in polled]
    takes = f"about {limit}" if estimated else str(limit)
    unit = "connections" if database.hosts else "calls at once"
    opened = f"at least {demand.total}" if demand.gap else str(demand.total)
    if max(per_invocation.values()) == 1:
        opened += " at one each"
    as_a_sum = _arithmetic(demands, per_invocation)
    message = f"{database.name} takes {takes} {unit}, but a backlog can open {opened} ({as_a_sum})."
    if others:
        message += f" It is shared with {some([function.name for function in others])}."
    if database.proxy:
        message += " The proxy makes the surplus wait. No change is needed if invocations borrow connections briefly."
    elif estimated:
        message += " The limit is estimated from the engine's formula. No change is needed if the real one is higher."
    else:
        message += " Past the limit, every client is refused."
    mappings = (mapping for function, _ in demands for mapping in inventory.mappings_of(function).known())
    alternative = ", or put RDS Proxy or a larger instance behind them" if database.hosts else ""
    return Verdict(
        severity=Severity.VERIFY if database.proxy or estimated else Severity.HIGH,
        message=message,
        values=f"demand {demand.total}, max_connections {limit}",
        related=[database.cluster, *related_arns(*mappings), *(function.arn for function in others)],
        fix=first_fix(
            lambda: None if demand.gap else _fit(inventory, demands, per_invocation, limit * 4 // 5),
            lambda: None if demand.gap else _fit(inventory, demands, per_invocation, limit),
            otherwise=Fix(f"Hold the consumers to {limit} in all{alternative}."),
        ),
    )


def _arithmetic(demands: list[tuple[Function, int]], per_invocation: dict[Function, int]) -> str:
    """Spells the demand out as a sum. `per_invocation` has the connections that one invocation holds."""
    terms = []
    for function, amount in demands[:MOST_TERMS]:
        term = f"{function.name} {amount // per_invocation[function]}"
        if per_invocation[function] > 1:
            term += f" × {per_invocation[function]}"
        terms.append(term)
    if len(demands) > MOST_TERMS:
        terms.append(f"{len(demands) - MOST_TERMS} more")
    return " + ".join(terms)


def _fit(
    inventory: AwsInventory, demands: list[tuple[Function, int]], per_invocation: dict[Function, int], budget: int
) -> Fix | None:
    """Shares a budget of connections among the functions, or returns None if it cannot give each its minimum."""
    floors = [
        per_invocation[function] * max(1, sum(map(smallest_cap, cappable(inventory, function))))
        for function, _ in demands
    ]
    shares = share_out(budget, [amount for _, amount in demands], floors)
    if shares is None:
        return None
    changes: list[Change] = []
    limited = []
    for (function, amount), portion in zip(demands, shares, strict=True):
        if portion < amount:
            if (steps := _limit_function(inventory, function, portion // per_invocation[function])) is None:
                return None
            changes += steps
            limited.append(f"{function.name} to {portion // per_invocation[function]}")
    return Fix(
        f"Hold {some(limited)}, so that the consumers open {sum(shares)} connections at most.",
        tuple(changes),
        unread_floor(inventory, changes) or None,
        choice="The split is yours to choose. Lower it if an invocation opens more connections, or if other "
        "clients need more than is left.",
    )


def _limit_function(inventory: AwsInventory, function: Function, portion: int) -> tuple[Change, ...] | None:
    """Returns the changes that hold a function to this many invocations, or None if no setting can."""
    mappings = cappable(inventory, function)
    caps = fit_caps(mappings, portion)
    if caps is None:
        return None
    active = [mapping for mapping in read(inventory.mappings_of(function)) if mapping.is_active()]
    if len(mappings) == len(active):
        return caps
    # A stream has no cap of its own, so only a reservation holds it.
    reservation = reserve(inventory, function, portion)
    return None if reservation is None else (*caps, reservation)
