"""Reads declared state machines, and their tasks."""

from typing import NamedTuple

from infrawise_py.iac.declared import Declared, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws.declared.expansion import queue_arn
from infrawise_py.providers.aws.declared.linker import DEFINING, Linker
from infrawise_py.providers.aws.declared.matching import queue_name_in
from infrawise_py.providers.aws.declared.push_triggers import trigger_fields
from infrawise_py.providers.aws.declared.stack import Identity
from infrawise_py.providers.aws.declared.substitutions import definition_of
from infrawise_py.providers.aws.reasoning.definitions import TaskState, tasks_in
from infrawise_py.providers.aws.resources import StateMachine, Task
from infrawise_py.providers.aws.triggers import UNRESOLVED


class Machines(NamedTuple):
    state_machines: list[StateMachine]
    tasks: list[Task]


def machines(stack: Linker) -> Machines:
    found = Machines([], [])
    for declared in stack.all("StepFunctions::StateMachine"):
        definition = definition_of(declared)
        parts = [definition] if isinstance(definition, Gap) else list(tasks_in(definition))
        tasks = [_task(stack, declared, part) for part in parts if isinstance(part, TaskState)]
        count = Fact("Tasks", len(tasks), declared.site, declared.id)
        if gap := next((part for part in parts if isinstance(part, Gap)), None):
            stack.hand_out([declared.at(name).data for name in DEFINING], gap, "pushing")
            count = Fact.unread(gap)
        found.state_machines.append(stack.built(StateMachine, declared, task_count=count))
        found.tasks.extend(tasks)
    return found


def _task(stack: Linker, machine: Declared, task: TaskState) -> Task:
    name = unknowns.shown(task.name)
    id = f"{machine.id}#{name}"
    # A state's own line is known where the definition is data, or a file of its own.
    declared = machine._replace(id=id, site=task.origin if task.origin.file else machine.site, sam_path=())
    fields = trigger_fields(declared, "states", machine.id, _target(stack, id, task))
    return stack.built(Task, declared, **fields | task.settings.facts(declared.site, id) | {"name": name})


def _target(stack: Linker, id: str, task: TaskState) -> Identity:
    target = task.target
    if target.data is None or task.service == "events":  # No rule on code looks at a bus.
        return Identity(id, UNRESOLVED)
    if task.service == "sqs" and (name := queue_name_in(target.string)):
        is_own_account = "AWS::AccountId" in unknowns.shown(target.string)
        target = Value(queue_arn(name), target.origin) if is_own_account else target
    return stack.link(target, id, task.service or UNRESOLVED, "pushing")
