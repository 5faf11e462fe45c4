"""Reads Step Functions' state machines, and the tasks in their definitions."""

import asyncio
import json
from typing import NamedTuple

from infrawise_py.iac.declared import Value
from infrawise_py.model.facts import Fact, Gap, Many, gap_of
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Quota, Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, trigger_fields
from infrawise_py.providers.aws.reasoning.api_targets import arn_of
from infrawise_py.providers.aws.reasoning.definitions import MALFORMED, TaskSettings, TaskState, tasks_in
from infrawise_py.providers.aws.resources import StateMachine, Task
from infrawise_py.providers.aws.triggers import UNRESOLVED

_ENCRYPTED = Gap("a state machine's definition is under a customer key", way="Allow kms:Decrypt on that key")


class ListedMachine(Reply, frozen=True):
    state_machine_arn: str


class ListedMachines(Page, frozen=True):
    state_machines: tuple[ListedMachine, ...] = ()


class KeptTask(Reply, frozen=True, kw_only=True):
    name: str
    target: str | None = None
    settings: TaskSettings


class Definition(Reply, frozen=True):
    tasks: tuple[KeptTask, ...] = ()
    is_whole: bool = False
    status: str | None = None


def _redact_listing(raw: Raw, _: Context) -> Raw:
    return {"StateMachines": [{"StateMachineArn": item["stateMachineArn"]} for item in raw.get("stateMachines", [])]}


def _redact_definition(raw: Raw, context: Context) -> Raw:
    try:
        parts = list(tasks_in(Value(json.loads(raw.get("definition") or "{}")), Value(raw.get("type"))))
    except (ValueError, RecursionError):
        parts = [MALFORMED]
    tasks = [
        KeptTask(
            name=task.name,
            target=arn_of(task.service, task.target, context.region, context.account),
            settings=task.settings,
        )
        for task in parts
        if isinstance(task, TaskState)
    ]
    return {"Tasks": tasks, "IsWhole": len(tasks) == len(parts), "Status": raw.get("status")}


_states = Service("stepfunctions", 5, ("nextToken", "nextToken"), ("StateMachineDoesNotExist",), iam="states")
LIST_MACHINES = _states(
    "ListStateMachines", ListedMachines, _redact_listing, root=True, quota=Quota("ListStateMachines", 5, 100), since=4
)
DESCRIBE_MACHINE = _states(
    "DescribeStateMachine", Definition, _redact_definition, quota=Quota("DescribeStateMachine", 20, 200), since=4
)


class Machines(NamedTuple):
    """Holds two listings, under their names in the inventory."""

    state_machines: Many[StateMachine]
    tasks: Many[Task]


async def list_machines(gateway: Gateway) -> Many[str]:
    listing = await gateway.pages(LIST_MACHINES, maxResults=1000)
    return listing.items(lambda page: (machine.state_machine_arn for machine in page.state_machines))


def ask_definition(gateway: Gateway, arn: str) -> asyncio.Future[Definition | Failure]:
    return gateway.get(DESCRIBE_MACHINE, arn, stateMachineArn=arn)


async def read_machines(gateway: Gateway, pick: Pick) -> Machines:
    """Reads the machines that are picked, and their tasks."""
    listed = await list_machines(gateway)
    picked = (await pick(dict.fromkeys(listed.known(), ()), DESCRIBE_MACHINE)).doubting(listed)
    due = sorted(picked.known())
    machines, tasks = [], []
    for arn, reply in zip(due, await asyncio.gather(*(ask_definition(gateway, arn) for arn in due)), strict=True):
        count: Fact[int]
        if isinstance(reply, Failure):
            if reply.gone:
                continue
            count = Fact.unread(_ENCRYPTED if reply.reason == "encrypted" else reply.gap(DESCRIBE_MACHINE))
        elif reply.status == "DELETING":  # It starts no more executions.
            continue
        else:
            tasks += [_task(arn, task) for task in reply.tasks]
            count = Fact("Tasks", len(reply.tasks), DESCRIBE_MACHINE.operation, arn)
            if not reply.is_whole:
                count = Fact.unread(MALFORMED)
        machines.append(StateMachine(arn=arn, name=arns.short_name(arn), task_count=count))
    gaps = (picked.gap, *(gap_of(machine.task_count) for machine in machines))
    failed_read = next((gap for gap in gaps if gap and not gap.skipped), None)
    return Machines(Many(machines, picked.gap), Many(sorted(tasks, key=lambda task: task.arn), failed_read))


def _task(machine: str, task: KeptTask) -> Task:
    fact = Facts(DESCRIBE_MACHINE.operation, f"{machine}#{task.name}")
    fields = trigger_fields(fact, "states", machine, task.target or fact.resource)
    if task.target is None:
        fields |= {"target": fact.resource, "target_kind": UNRESOLVED, "qualifier": None}
    fields.update(task.settings.facts(fact.origin, fact.resource), name=task.name)
    return Task(**fields)
