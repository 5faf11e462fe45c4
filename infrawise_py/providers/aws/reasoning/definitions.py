"""Finds the tasks in a state machine's definition, whether it comes from an account or from code.

A definition can hold secrets, so only each task's name, target, timeouts and retries come out.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple, TypeVar

from msgspec import Struct

from infrawise_py.iac.declared import ABSENT, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.model.facts import Fact, Gap, Unknown, attempt
from infrawise_py.model.location import Location, Origin
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.reasoning.api_targets import action_of, is_an_expression, target_of

T = TypeVar("T")
AT_RUN_TIME = Gap("a task's setting is worked out at run time", by_design=True)
MALFORMED = Gap("a state machine's definition is malformed")
THROTTLE, TIMEOUT = "Lambda.TooManyRequestsException", "States.Timeout"
MOST_NESTING = 50

_TOKEN_SUFFIX = ".waitForTaskToken"
_A_FAILURE = {"States.TaskFailed", "States.ALL"}
# Errors with these starts come from the two services, before or without a run of the function.
_NOT_FROM_A_RUN = re.compile(r"States\.(?!ALL$|TaskFailed$)|Lambda\.(?!Unknown$)")


class TaskSettings(Struct, frozen=True, rename="pascal"):
    """Holds the facts of a `Task`, each under its field's name. One that cannot be told is a `Gap`."""

    asynchronous: bool | Gap
    timeout: int | Gap | None
    machine_timeout: int | Gap | None
    waits_for_token: bool | Gap
    has_limit: bool | Gap
    timeout_retries: int | Gap
    throttle_retries: int | Gap
    failure_retries: int | Gap
    concurrency: int | Gap | None

    def facts(self, origin: Origin, task: str) -> dict[str, Fact[object]]:
        facts: dict[str, Fact[object]] = {}
        for field, name in _IN_EVIDENCE.items():
            value = getattr(self, field)
            facts[field] = Fact.unread(value) if isinstance(value, Gap) else Fact(name, value, origin, task)
        return facts


_IN_EVIDENCE = {
    "asynchronous": "Asynchronous",
    "timeout": "TimeoutSeconds",
    "machine_timeout": "The execution's limit in seconds",
    "waits_for_token": "Waits for a token",
    "has_limit": "Timeout or heartbeat set",
    "timeout_retries": "Retries after a timeout",
    "throttle_retries": "Retries after a throttle",
    "failure_retries": "Retries after an error",
    "concurrency": "Map's concurrency",
}


class TaskState(NamedTuple):
    """Describes one task, with its target as the definition writes it."""

    name: str
    origin: Location
    service: str | None  # Its target's. None where the `Resource` is unknown text, which may be a function's ARN.
    target: Value  # Absent where it is chosen at run time, or is of no kind that a rule looks at.
    settings: TaskSettings


class _Place(NamedTuple):
    """Holds what a state takes from the machine and the states around it."""

    machine_has_limit: bool | Gap
    machine_timeout: int | Gap | None
    concurrency: int | Gap | None = None
    enclosing: tuple[Value, ...] = ()  # The Parallel and Map states around it, the innermost first.


def tasks_in(definition: Value, machine_type: Value) -> Iterator[TaskState | Gap]:
    """Yields each task that a rule can judge, and a gap for each part that may hold more."""
    has_limit = _or_gap(lambda: _is_set(definition, "TimeoutSeconds"))
    timeout = _timeout_within(machine_type, _or_gap(lambda: _number(definition, "TimeoutSeconds")))
    yield from _tasks_of_flow(definition, _Place(has_limit, timeout))


def _tasks_of_flow(flow: Value, place: _Place) -> Iterator[TaskState | Gap]:
    """Reads a machine, a branch or a Map's processor."""
    states = flow.at("States")
    if not isinstance(states.data, dict) or len(place.enclosing) > MOST_NESTING:
        yield states.gap or MALFORMED
        return
    for name, state in states.entries():
        kind, inside = state.at("Type"), place._replace(enclosing=(state, *place.enclosing))
        if kind.gap:
            yield kind.gap
        elif kind.string == "Task":
            yield from _task(name, state, place)
        elif kind.string == "Parallel":
            for branch in state.at("Branches").each():
                yield from _tasks_of_flow(branch, inside)
        elif kind.string == "Map":
            processor = _processor_of(state)
            concurrency = _concurrency_within(state, place.concurrency)
            timeout = _timeout_within(processor.at("ProcessorConfig", "ExecutionType"), place.machine_timeout)
            yield from _tasks_of_flow(processor, inside._replace(concurrency=concurrency, machine_timeout=timeout))


def _processor_of(state: Value) -> Value:
    return state.at("ItemProcessor").otherwise(state.at("Iterator"))


def _is_distributed(state: Value) -> bool:
    return _known(_processor_of(state).at("ProcessorConfig", "Mode")) == "DISTRIBUTED"


def _timeout_within(execution_type: Value, outer: int | Gap | None) -> int | Gap | None:
    """Returns how long an execution of this type may take, where `outer` limits it too."""
    is_express = _or_gap(lambda: _known(execution_type) == "EXPRESS")
    if isinstance(outer, Gap) or is_express is False:
        return outer
    return is_express if isinstance(is_express, Gap) else min(outer or limits.EXPRESS_TIMEOUT, limits.EXPRESS_TIMEOUT)


def _concurrency_within(state: Value, outer: int | Gap | None) -> int | Gap:
    """Returns how many items a Map runs at once, times those of the Maps around it."""

    def own() -> int:
        most = limits.DISTRIBUTED_MAP_CONCURRENCY if _is_distributed(state) else limits.INLINE_MAP_CONCURRENCY
        bounds = [most, _number(state, "MaxConcurrency"), _number(state.at("ItemReader", "ReaderConfig"), "MaxItems")]
        if isinstance(items := state.at("Items").data, list):
            bounds.append(len(items))
        return min(bound for bound in bounds if bound)

    if isinstance(outer, Gap):
        return outer
    return _or_gap(lambda: (outer or 1) * own())


def _task(name: str, state: Value, place: _Place) -> Iterator[TaskState]:
    arguments = state.at("Parameters").otherwise(state.at("Arguments"))
    service, target = _target(state, arguments)
    waits_for_token = _waits_for_token(state.at("Resource"), arguments)
    if service == "other" and waits_for_token is False:
        return

    def is_asynchronous() -> bool:
        if service == "states":  # Only `.sync` makes the task fail when the other machine does.
            return ":startExecution.sync" not in unknowns.shown(state.at("Resource").string)
        # Where the function itself is the resource, the arguments are only its payload.
        is_by_integration = service == "lambda" and target != state.at("Resource")
        return is_by_integration and _argument(arguments, "InvocationType") == "Event"

    def has_limit() -> bool:
        if place.machine_has_limit is True or _is_set(state, "TimeoutSeconds") or _is_set(state, "HeartbeatSeconds"):
            return True
        if isinstance(place.machine_has_limit, Gap):
            raise Unknown(place.machine_has_limit)
        return False

    chain = (state, *place.enclosing)
    # A Map that is retried runs as many at once as before.
    within_the_map = takewhile(lambda member: member.at("Type").string != "Map", chain)
    after_an_error = None if service == "states" else _retries_after_an_error
    settings = TaskSettings(
        asynchronous=_or_gap(is_asynchronous),
        timeout=_or_gap(lambda: _number(state, "TimeoutSeconds")),
        machine_timeout=place.machine_timeout,
        waits_for_token=waits_for_token,
        has_limit=_or_gap(has_limit),
        timeout_retries=_or_gap(lambda: _retries(chain, {TIMEOUT, "States.ALL"})),
        throttle_retries=_or_gap(lambda: _retries(within_the_map, {THROTTLE, *_A_FAILURE})),
        failure_retries=_or_gap(lambda: _retries(chain, _A_FAILURE, after_an_error)),
        concurrency=place.concurrency,
    )
    yield TaskState(name, state.origin, service, target, settings)


def _target(state: Value, arguments: Value) -> tuple[str | None, Value]:
    """Returns the service that a task sends to, and the setting that names the resource."""
    resource = state.at("Resource")
    action = action_of(resource)
    if action is None:
        written = unknowns.shown(resource.string)
        if re.match(r"arn:.*?:lambda:", written):
            return "lambda", resource
        return (None, resource) if resource.gap and ":states:" not in written else ("other", ABSENT)
    service, target = target_of(action, arguments)
    is_a_bare_name = not unknowns.has_unknown(target.data) and not target.string.startswith(("arn:", "https:"))
    if is_a_bare_name and state.at("Credentials").data is not None:  # That role may be another account's.
        return service, ABSENT
    return service, target


def _waits_for_token(resource: Value, arguments: Value) -> bool | Gap:
    if resource.string.endswith(_TOKEN_SUFFIX):
        return True
    may_end_so = resource.gap and unknowns.may_be(resource.string, unknowns.known_part(resource.string) + _TOKEN_SUFFIX)
    # A task that waits must hand its token on.
    passes_a_token = any("Task.Token" in unknowns.known_part(text) for text in unknowns.strings(arguments.data))
    return resource.gap if resource.gap and may_end_so and passes_a_token else False


def _retriers(state: Value) -> Iterator[tuple[set[str], Value]]:
    """Yields each retrier with the errors that it names, in the order in which they are tried."""
    for retrier in state.at("Retry").each():
        yield {_known(error) for error in retrier.at("ErrorEquals").each()}, retrier


def _attempts(retrier: Value) -> int:
    attempts = _number(retrier, "MaxAttempts")
    return limits.DEFAULT_TASK_RETRIES if attempts is None else attempts


def _own_retries(state: Value, names: set[str]) -> int:
    """Returns how often a state retries an error that goes by these names. Only the first match counts."""
    return next((_attempts(retrier) for errors, retrier in _retriers(state) if errors & names), 0)


def _retries_after_an_error(state: Value) -> int:
    """Returns the most that a state retries any error of a function's own."""
    most = 0
    for errors, retrier in _retriers(state):
        if not all(map(_NOT_FROM_A_RUN.match, errors)):
            most = max(most, _attempts(retrier))
        if errors & _A_FAILURE:
            break
    return most


def _retries(states: Iterable[Value], names: set[str], retries_of: Callable[[Value], int] | None = None) -> int:
    """Multiplies the tries of a task and of the states around it, up to the one that catches the error."""
    tries = 1
    for state in states:
        if _is_distributed(state):  # It fails with an error of its own, and may tolerate some.
            break
        tries *= 1 + (retries_of(state) if retries_of else _own_retries(state, names))
        caught = {_known(error) for catcher in state.at("Catch").each() for error in catcher.at("ErrorEquals").each()}
        if caught & names:
            break
    return tries - 1


def _or_gap(reading: Callable[[], T]) -> T | Gap:
    outcome = attempt(reading)
    return outcome.gap or outcome.open()


def _known(setting: Value) -> str:
    """Returns a setting's text. It ends the reading if only a deployment or an execution knows that."""
    if is_an_expression(setting):
        raise Unknown(AT_RUN_TIME)
    if isinstance(setting.data, str) and setting.gap:
        raise Unknown(setting.gap)
    return unknowns.shown(setting.string)


def _argument(arguments: Value, key: str) -> str:
    if is_an_expression(arguments) or arguments.at(f"{key}.$").data is not None:
        raise Unknown(AT_RUN_TIME)
    return _known(arguments.at(key))


def _number(holder: Value, key: str) -> int | None:
    if isinstance(holder.data, dict) and holder.at(f"{key}Path").data is not None:
        raise Unknown(AT_RUN_TIME)
    setting = holder.at(key)
    if setting.data is None:
        return None
    match = re.fullmatch(r"([0-9]{1,15})(?:\.0*)?", _known(setting).strip())
    if match is None:
        raise Unknown(MALFORMED)
    return int(match[1])


def _is_set(holder: Value, key: str) -> bool:
    """Tells whether a number is given, whatever it turns out to be."""
    setting = holder.at(key).otherwise(holder.at(f"{key}Path"))
    if setting.gap and unknowns.is_undecided(setting.data):
        raise Unknown(setting.gap)
    return setting.data is not None
