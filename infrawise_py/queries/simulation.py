"""A simulation of a scanned consumer: as it is configured, and with its plan applied."""

from collections.abc import Callable
from typing import Any, TypedDict, Unpack

from msgspec import Struct

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.words import some
from infrawise_py.model.facts import attempt, read, unseal
from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws.fixes.apply import apply
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.resources import Mapping, Queue
from infrawise_py.queries.lookup import Lookup
from infrawise_py.queries.planning import plans
from infrawise_py.queries.what_if import mapping_of, proposal
from infrawise_py.simulate.backlog import simulate
from infrawise_py.simulate.scenario import Result, Scenario, check_range

USUAL_BACKLOG = 10_000
_SETTINGS = {
    "batch": "BatchSize",
    "cap": "MaximumConcurrency",
    "reserved": "ReservedConcurrentExecutions",
    "visibility": "VisibilityTimeout",
    "retention": "MessageRetentionPeriod",
    "max_receives": "maxReceiveCount",
}


class Overrides(TypedDict, total=False):
    """A key that is absent comes from the scan. None means that there is no such limit."""

    messages: int
    duration: float
    batch: int
    visibility: int
    max_receives: int | None
    retention: int
    reserved: int | None
    cap: int | None
    pool: int
    connections: int | None
    groups: int | None
    seed: int


class Comparison(Struct, frozen=True, kw_only=True):
    function: str
    queue: str
    configured: Result
    fixed: Result | None  # None when the plan changes nothing that a backlog meets.
    notes: list[str]
    shares_pool_with: list[str]


def simulate_consumer(
    lookup: Lookup, function: str, queue: str | None = None, **overrides: Unpack[Overrides]
) -> Comparison:
    inventory, consumer = lookup.function(function)
    mapping = mapping_of(inventory, consumer, queue, "sqs")
    given: dict[str, Any] = dict(overrides)
    notes = _fill_workload(inventory, mapping, given)
    overridden = apply(inventory, _as_changes(inventory, mapping, given))
    configured = _scenario(overridden, mapping.arn, given)
    steps = [step for plan in plans(overridden) if plan.consumer == consumer.arn for step in plan.steps]
    # An override of a queue that was never read cannot be put on the model, so it stays as it was given.
    kept = {
        name: value for name, value in given.items() if name not in _SETTINGS or not _holds(inventory, mapping, name)
    }
    fixed = _scenario(apply(overridden, (step.change for step in steps)), mapping.arn, kept)
    others = inventory.functions.unless(lambda f: f is consumer or read(f.reserved_concurrency) is not None)
    return Comparison(
        function=consumer.name,
        queue=inventory.name(mapping.source),
        configured=simulate(configured),
        fixed=None if fixed == configured else simulate(fixed),
        notes=notes,
        shares_pool_with=[each.name for each in others.known()],
    )


def _fill_workload(inventory: AwsInventory, mapping: Mapping, given: dict[str, Any]) -> list[str]:
    """The backlog and the handler's time are no settings, so the output says where each came from."""
    function, notes = inventory.function(mapping.function), []
    timeout = attempt(inventory.timeout, mapping).value
    if "messages" not in given:
        given["messages"] = USUAL_BACKLOG
        notes.append(f"The backlog of {USUAL_BACKLOG} is an example. Set it with --messages.")
    if "duration" not in given and (measured := unseal(function.duration_average, None)):
        given["duration"] = max(round(measured, 3), 0.001)
        notes.append("The duration is the measured average.")
    elif "duration" not in given and timeout:
        given["duration"] = timeout
        notes.append("The duration is the function's timeout, which is the worst case. Set it with --duration.")
    if timeout and given["duration"] > timeout:
        raise InfrawiseError(f"--duration must be at most {timeout}, where {function.name} times out.")
    if unseal(function.managed_instances, False):
        raise InfrawiseError(f"{function.name} runs on Managed Instances, whose scaling is not modelled.")
    if unseal(mapping.maximum_pollers, None) and "cap" not in given:
        raise InfrawiseError("The mapping is in provisioned mode, which is not modelled. Give --cap to try it without.")
    if attempt(mapping.is_active).value is False:
        notes.append("The mapping is disabled. This is what happens once it is enabled.")
    if len(inventory.mappings_of(function).known()) > 1:
        notes.append("The function's other mappings are taken to be idle.")
    return notes


def _holds(inventory: AwsInventory, mapping: Mapping, name: str) -> bool:
    return name in ("batch", "cap", "reserved") or isinstance(inventory.resources.get(mapping.source), Queue)


def _as_changes(inventory: AwsInventory, mapping: Mapping, given: dict[str, Any]) -> list[Change]:
    """Overrides go onto the model, so that the fix is worked out for them."""
    changes = []
    for name in _SETTINGS.keys() & given.keys():
        check_range(name, given[name])
        owners = {"batch": mapping, "cap": mapping, "reserved": inventory.function(mapping.function)}
        owner: Any = owners.get(name, inventory.queue(mapping.source))
        changes += proposal(inventory, owner, _SETTINGS[name], given[name])
    return changes


def _scenario(inventory: AwsInventory, mapping_arn: str, given: dict[str, Any]) -> Scenario:
    mapping = next(each for each in inventory.mappings.known() if each.arn == mapping_arn)
    function, queue = inventory.function(mapping.function), inventory.queue(mapping.source)
    readers: dict[str, Callable[[], object]] = {
        "duration": lambda: inventory.timeout(mapping),
        "batch": lambda: read(mapping.batch_size),
        "visibility": lambda: read(queue.visibility_timeout),
        "max_receives": lambda: read(queue.max_receive_count),
        "retention": lambda: read(queue.message_retention_period),
        "reserved": lambda: read(function.reserved_concurrency),
        "cap": lambda: read(mapping.maximum_concurrency),
        "connections": lambda: min(
            filter(None, (read(each.max_connections) for each in databases_of(inventory, function))), default=None
        ),
    }
    if given.get("reserved", unseal(function.reserved_concurrency, None)) is None:
        readers["pool"] = lambda: read(inventory.unreserved_pool)
    outcomes = {name: attempt(reader) for name, reader in readers.items() if name not in given}
    if missing := {
        f"--{name.replace('_', '-')}": outcome.gap.reason for name, outcome in outcomes.items() if outcome.gap
    }:
        reasons = "; ".join(dict.fromkeys(missing.values()))
        raise InfrawiseError(f"Give {some(list(missing), 9)}, which the scan does not hold ({reasons}).")
    if unseal(queue.fifo, mapping.source.endswith(".fifo")) and "groups" not in given:
        raise InfrawiseError(
            f"Give --groups: {queue.name} is FIFO, and no setting says how many message groups it has."
        )
    settings: dict[str, Any] = {name: outcome.value for name, outcome in outcomes.items()}
    return Scenario(**settings | given)
