"""The pieces of one lint, as the variants that the checks are run on."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from infrawise_py.checking.config import Config
from infrawise_py.iac.choices import Assumed, Choices, assumption
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.pieces import Deployment, Piece
from infrawise_py.model.reading import Assumption, Reading, Variant
from infrawise_py.providers.aws.declared.admissions import with_admissions
from infrawise_py.providers.aws.declared.borrowing import Borrowing
from infrawise_py.providers.aws.declared.build import Built
from infrawise_py.providers.aws.declared.handlers import Handlers
from infrawise_py.providers.aws.declared.joins import PICK, Joins
from infrawise_py.providers.aws.declared.surroundings import identifying_tags
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.downstreams import with_downstreams
from infrawise_py.providers.aws.reasoning.ownership import with_owners


@dataclass(eq=False)
class Deployed(Variant):
    _joins: Joins
    _deployment: Deployment
    _stages: Collection[str]  # Of all of its piece's deployments.
    _notes: Sequence[str]
    _config: Config
    _handlers: Handlers
    _assumed: Assumed = field(default_factory=dict)
    _defaults: dict[str, str] = field(default_factory=dict)  # Of the inputs that can vary, as far as they are known.
    _family: dict[object, "Deployed"] = field(default_factory=dict)

    @cached_property
    def _joined(self) -> tuple[Reading, Choices]:
        own = self._joins.built(self._deployment, self._assumed)
        borrowing = Borrowing(self._joins, own, self._assumed)
        reading, choices = borrowing.reading(), Choices(self._assumed)
        for built in (own, *borrowing.lenders):
            choices.absorb(built.declarations.choices)
        choices.allowed = dict(own.declarations.choices.allowed)
        self._defaults |= {label: default for label, (default, _) in choices.allowed.items()}
        inventory = with_admissions(cast(AwsInventory, reading.inventory), own, borrowing)
        inventory = with_downstreams(
            self._handlers.added(inventory, borrowing.function), self._config.downstream, reading.tags
        )
        inventory = with_owners(inventory, identifying_tags(own.declarations), self._config.owners.tags)
        return dataclasses.replace(
            reading, inventory=inventory, passed_over=[*reading.passed_over, *self._notes]
        ), choices

    @property
    def built(self) -> Built:
        return self._joins.built(self._deployment, self._assumed)

    @property
    def reading(self) -> Reading:
        return self._joined[0]

    @property
    def assumptions(self) -> dict[str, Assumption]:
        values = {**self._defaults, **self._assumed}
        named = {"": Assumption(self._deployment.name)} if self._deployment.name else {}
        return named | {label: assumption(label, case) for label, case in values.items()}

    def alternatives(self) -> Iterator[tuple[str, Variant]]:
        for label, (default, values) in self._joined[1].allowed.items():
            if label not in self._assumed:
                yield from ((label, self._with({label: value})) for value in values if value != default)

    def cases(self, needs: str) -> list[Variant]:
        cases = self._joined[1].cases(needs) or self._picks(needs)
        # prod.tfvars goes with the workspace or the stage prod, and no other file does.
        stage = self._deployment.stage
        own = [case for case in cases if stage and stage in case.values()]
        return list(
            map(
                self._with,
                own or [case for case in cases if not any(each in self._stages for each in case.values())] or cases,
            )
        )

    def _picks(self, needs: str) -> list[Assumed]:
        return self._joins.picks(needs) if needs.startswith(PICK) and needs not in self._assumed else []

    def _with(self, more: Assumed) -> Variant:
        assumed = {**self._assumed, **more}
        if (key := frozenset(assumed.items())) not in self._family:
            self._family[key] = dataclasses.replace(self, _assumed=assumed, _defaults=dict(self._defaults), _notes=())
        return self._family[key]


def scopes(
    pieces: Sequence[Piece], passed_over: Sequence[str], config: Config, fence: Fence
) -> Iterator[list[Deployed]]:
    """Each piece's deployments, with one that could be read first. What the whole run passed over is said once."""
    joins, first = Joins(pieces, config.tag_keys), next(piece for piece in pieces if not piece.failed)
    handlers = Handlers(fence, config)
    for piece in pieces:
        deployments = sorted(piece.deployments, key=lambda each: each.under({}).failed)
        stages = {each.stage for each in deployments} - {""}
        yield [
            Deployed(joins, each, stages, passed_over if piece is first else (), config, handlers)
            for each in deployments
        ]
