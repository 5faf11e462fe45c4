"""Reads declared state machines, and their tasks."""

from typing import NamedTuple

from infrawise_py.iac.declared import Declared
from infrawise_py.iac.eval import unknowns
from infrawise_py.model.facts import Fact, Gap
from infrawise_py.model.location import Location
from infrawise_py.providers.aws.declared.linker import DEFINING, Linker
from infrawise_py.providers.aws.declared.push_triggers import called, trigger_fields
from infrawise_py.providers.aws.declared.substitutions import definition_of, places_of_states
from infrawise_py.providers.aws.reasoning.definitions import TaskState, tasks_in
from infrawise_py.providers.aws.resources import StateMachine, Task


class Machines(NamedTuple):
    state_machines: list[StateMachine]
    tasks: list[Task]


def machines(stack: Linker) -> Machines:
    found = Machines([], [])
    for declared in stack.all("StepFunctions::StateMachine"):
        definition, machine_type = definition_of(declared), declared.at("StateMachineType")
        parts = [definition] if isinstance(definition, Gap) else list(tasks_in(definition, machine_type))
        places = places_of_states(declared)
        tasks = [_task(stack, declared, part, places) for part in parts if isinstance(part, TaskState)]
        count = Fact("Tasks", len(tasks), declared.site, declared.id)
        if gap := next((part for part in parts if isinstance(part, Gap)), None):
            stack.hand_out([declared.at(name).data for name in DEFINING], gap, "pushing")
            count = Fact.unread(gap)
        found.state_machines.append(stack.built(StateMachine, declared, task_count=count))
        found.tasks.extend(tasks)
    return found


def _task(stack: Linker, machine: Declared, task: TaskState, places: dict[str, Location]) -> Task:
    name = unknowns.shown(task.name)
    id = f"{machine.id}#{name}"
    site = places.get(name) or (task.origin if task.origin.file else machine.site)
    declared = machine._replace(id=id, site=site, sam_path=())
    fields = trigger_fields(declared, "states", machine.id, called(stack, id, task.service, task.target))
    return stack.built(Task, declared, **fields | task.settings.facts(site, id) | {"name": name})
