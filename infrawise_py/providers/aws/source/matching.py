"""Finds the declaration of each live resource. Where two would fit, it has none."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, cast

from infrawise_py.base.files import PathLike
from infrawise_py.checking.config import Config
from infrawise_py.iac import marks
from infrawise_py.iac.fence import Fence
from infrawise_py.model.facts import Many, unseal
from infrawise_py.model.inventory import group
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws.declared.deployed import Deployed
from infrawise_py.providers.aws.declared.surroundings import identifying_tags
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.ownership import LOGICAL_ID_TAG, STACK_TAG
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue, Stream, Topic
from infrawise_py.providers.linting import Request, deployments

_KINDS = (Function, Queue, Topic, Stream)


class Match(NamedTuple):
    """One resource of one template or root, in the deployments that may have made it."""

    id: str
    inventories: tuple[AwsInventory, ...]

    @property
    def resource(self) -> Resource:
        return self.inventories[0].resources[self.id]

    @property
    def source(self) -> str:
        return self.inventories[0].scope.key


class _Stack(NamedTuple):
    inventory: AwsInventory
    name: str
    ids: dict[str, str]  # The model's, by logical id.


class SourceCode:
    def __init__(self, folder: PathLike, config: Config) -> None:
        self._stacks: defaultdict[str, list[_Stack]] = defaultdict(list)  # By each of their logical ids.
        self._named: defaultdict[tuple[type, str], list[tuple[str, AwsInventory]]] = defaultdict(list)
        notes: dict[str, None] = {}
        for _, scope in deployments(Request([folder], Fence([folder], None), config)):
            for deployed in scope:
                if isinstance(deployed, Deployed):
                    self._add(deployed)
                notes |= dict.fromkeys(f"of --source, {each.resource}" for each in deployed.reading.unread)
        self.unread = list(notes)

    def _add(self, deployed: Deployed) -> None:
        inventory, built = cast(AwsInventory, deployed.reading.inventory), deployed.built
        own = [
            each
            for each in inventory.resources.values()
            if isinstance(each, _KINDS) and each.arn not in inventory.borrowed
        ]
        tags = identifying_tags(built.declarations)
        ids = {found[LOGICAL_ID_TAG]: id for id, found in tags.items() if LOGICAL_ID_TAG in found}
        stack = _Stack(
            inventory, built.declarations.stack_name or Path(inventory.scope.key).name.partition(".")[0], ids
        )
        for logical in ids:
            self._stacks[logical].append(stack)
        for resource in own:
            declared = built.stack.any(resource.arn)
            if declared is not None and (name := built.stack.name_of(declared)) and not marks.is_marked(name):
                self._named[type(resource), name].append((resource.arn, inventory))

    def matches(self, live: AwsInventory, tags: dict[str, dict[str, str]]) -> dict[str, Match]:
        found: dict[str, Match] = {}
        stacked = (arn for arn, own in tags.items() if own.keys() >= {STACK_TAG, LOGICAL_ID_TAG})
        for name, members in group(stacked, lambda arn: tags[arn][STACK_TAG]).items():
            stacks = self._stack(name, {tags[arn][LOGICAL_ID_TAG] for arn in members})
            for arn in members:
                logical = tags[arn][LOGICAL_ID_TAG]
                found |= _only(arn, [(each.ids[logical], each.inventory) for each in stacks if logical in each.ids])
        for resource in (each for each in live.resources.values() if each.arn not in found):
            found |= _only(resource.arn, self._named.get((type(resource), resource.name), []))
        found = {arn: match for arn, match in found.items() if _is_alike(live.resources.get(arn), match)}
        return found | _triggers(live, found)

    def _stack(self, name: str, logical_ids: set[str]) -> list[_Stack]:
        """Ids such as Queue are common, so a stack with another name must agree with a template on most of both."""

        def fit(stack: _Stack) -> tuple[bool, int]:
            shared = len(logical_ids & stack.ids.keys())
            kinds = (stack.inventory.resources.get(id) for id in stack.ids.values())
            declared = sum(isinstance(each, Function | Queue) for each in kinds)
            is_named = stack.name == name
            return is_named, shared if is_named or 2 * shared > max(len(logical_ids), declared) else 0

        candidates = {id(each): each for logical in logical_ids for each in self._stacks.get(logical, ())}.values()
        best = max(map(fit, candidates), default=(False, 0))
        chosen = [each for each in candidates if best[1] and fit(each) == best]
        return chosen if len({each.inventory.scope.key for each in chosen}) == 1 else []


def _only(arn: str, candidates: list[tuple[str, AwsInventory]]) -> dict[str, Match]:
    if len({(id, inventory.scope.key) for id, inventory in candidates}) != 1:
        return {}
    return {arn: Match(candidates[0][0], tuple(inventory for _, inventory in candidates))}


def _is_alike(live: Resource | None, match: Match) -> bool:
    """A rule or a topic may be in neither model. Its id still serves to name it."""
    declared = match.inventories[0].resources.get(match.id)
    if isinstance(live, Function) and isinstance(declared, Function):
        runtimes = (unseal(each.runtime, None) for each in (live, declared))
        return len({re.sub(r"[^a-z].*", "", each) for each in runtimes if each and not each.startswith("go")}) < 2
    return live is None or type(live) is type(declared)


def _triggers(live: AwsInventory, found: dict[str, Match]) -> dict[str, Match]:
    """By their two ends, or as the only one of its kind on both sides."""

    def end(trigger: Mapping | PushTrigger) -> str:
        return trigger.function if isinstance(trigger, Mapping) else trigger.target

    def by_end(inventory: AwsInventory) -> dict[str, tuple[Mapping | PushTrigger, ...]]:
        if _triggers not in inventory.memo:
            every: Many[Mapping | PushTrigger] = inventory.mappings + inventory.push_triggers
            inventory.memo[_triggers] = group(every.known(), lambda each: f"{each.kind} {end(each)}")
        return cast(dict[str, tuple[Mapping | PushTrigger, ...]], inventory.memo[_triggers])

    matches: dict[str, Match] = {}
    for same in by_end(live).values():
        if (owner := found.get(end(same[0]))) is None:
            continue
        declared = [(t, each) for each in owner.inventories for t in by_end(each).get(f"{same[0].kind} {owner.id}", ())]
        for trigger in same:
            source = found.get(trigger.source)
            names = (
                trigger.source,
                live.name(trigger.source),
                *((source.id, f"{source.source}#{source.id}") if source else ()),
            )
            is_alone = len(same) == 1 and source is None
            fitting = (
                (t, each) for t, each in declared if t.source in names or (is_alone and t.source not in each.resources)
            )
            matches |= _only(trigger.arn, [(t.arn, each) for t, each in fitting if t.arn not in each.borrowed])
    return matches
