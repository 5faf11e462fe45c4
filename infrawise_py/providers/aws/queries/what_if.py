"""Checks a setting that someone proposes against AWS's limits, and tries it on the model."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.base.words import some
from infrawise_py.checking.engine import Found, Needs
from infrawise_py.checking.findings import describe
from infrawise_py.model.facts import attempt, unseal
from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import limits, settings
from infrawise_py.providers.aws.fixes.apply import apply, taken_from_pool
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.fixes.concurrency import provisioned
from infrawise_py.providers.aws.fixes.queues import create_queue
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.queries.lookup import Lookup, mapping_of
from infrawise_py.providers.aws.resources import Function, Mapping, Queue, Version
from infrawise_py.providers.aws.settings import RESERVATION
from infrawise_py.report.types import Finding, finding_order

# The settings that can be proposed: those that take a number, and the switches.
OFFERED = {row.switch or row.name: row for row in settings.SETTINGS if row.switch or row.range}
_MOST_WITHOUT_MANAGED_INSTANCES = {"Timeout": limits.MAX_TIMEOUT, "MemorySize": limits.MAX_MEMORY}


class Effect(NamedTuple):
    """Holds the difference that some changes make to the findings."""

    added: list[Finding]
    removed: list[Finding]
    changed: list[Finding]  # Still there, with another severity or other values.
    undecided: list[str]  # Rules that could not be decided for the changed resources.


@dataclass(frozen=True)
class Proposal:
    """Holds a new value for one of the `OFFERED` settings. None removes the setting."""

    inventory: AwsInventory
    resource: Function | Mapping | Queue
    setting: str
    value: int | None

    @classmethod
    def from_names(cls, lookup: Lookup, name: str, setting: str, value: int | None, source: str | None) -> Self:
        """Finds the setting and its resource as a person spells them. A mapping is named by function and source."""
        spellings = {offered.casefold(): offered for offered in OFFERED}
        spelled = spellings.get(setting.replace("_", "").casefold())
        if spelled is None:
            raise unknown_name("setting", setting, OFFERED)
        if OFFERED[spelled].holder == "queue":
            return cls(*lookup.queue(name), spelled, value)
        inventory, function = lookup.function(name)
        if OFFERED[spelled].holder == "function":
            return cls(inventory, function, spelled, value)
        return cls(inventory, mapping_of(inventory, function, source), spelled, value)

    def changes(self) -> list[Change]:
        """Returns the changes to make to the model. It raises if the resource cannot have this value."""
        self._check_value()
        resource, sources = self.resource, OFFERED[self.setting].sources
        if isinstance(resource, Mapping) and sources and resource.kind not in sources:
            raise InfrawiseError(f"A {resource.kind} mapping has no {self.setting}.")
        match self.setting:
            case "Timeout":
                on_aliases = [Change("function", alias.arn, "Timeout", self.value) for alias in self._aliases()]
                return [self._plain_change(), *on_aliases]
            case "MaximumConcurrency":  # A mapping cannot have both a cap and provisioned pollers.
                return [change(resource, "ProvisionedPollerConfig", {}), self._plain_change()]
            case "maxReceiveCount" if isinstance(resource, Queue):
                return self._redrive_changes(resource)
        return [self._plain_change()]

    def refusal(self) -> str | None:
        """Says why AWS would not take a value that is in its range, or returns None if it would."""
        resource, value = self.resource, self.value
        if value is None:
            return None
        if self.setting == "MaximumRecordAgeInSeconds" and 0 <= value < limits.MIN_RECORD_AGE:
            return f"a record's age is -1, or at least {limits.MIN_RECORD_AGE}"
        if self.setting == RESERVATION and isinstance(resource, Function):
            warm = attempt(provisioned, self.inventory, resource).value
            if warm and value < warm:
                return f"{resource.name} has {warm} of provisioned concurrency"
        if isinstance(resource, Mapping) and resource.kind == "sqs":
            if self.setting == "BatchSize":
                return self._batching_refusal(resource, value, unseal(resource.batching_window, None))
            if self.setting == "MaximumBatchingWindowInSeconds":
                return self._batching_refusal(resource, unseal(resource.batch_size, None), value)
        return None

    def cautions(self) -> list[str]:
        """Lists what comes of the change that no finding shows."""
        resource, notes = self.resource, []
        if self.setting == "Timeout" and (aliases := self._aliases()):
            names = some([alias.qualifier for alias in aliases])
            notes.append(f"This is judged as it will be once a new version is published to the alias {names}.")
        if self.setting == "ReportBatchItemFailures" and not self.value:
            notes.append("First stop the handler returning batchItemFailures, or the records that it lists are lost.")
        if isinstance(resource, Queue) and self.setting == "MessageRetentionPeriod":
            retention = unseal(resource.message_retention_period, limits.MAX_RETENTION)
            if self.value is not None and self.value < retention:
                notes.append("Waiting messages that are older than this are deleted.")
        if isinstance(resource, Mapping) and resource.kind == "sqs":
            visibility = unseal(self.inventory.queue(resource.source).visibility_timeout, limits.MAX_VISIBILITY)
            timeout = attempt(self.inventory.timeout, resource).value
            if timeout and visibility < timeout:
                notes.append(
                    f"AWS refuses to update this mapping until the visibility timeout is at least {timeout} s."
                )
        return notes

    def _check_value(self) -> None:
        row, value = OFFERED[self.setting], self.value
        if row.range is None:
            if value not in (True, False):
                raise InfrawiseError(f"{self.setting} is true or false.")
            return
        if value is None and row.removable:
            return
        least, most = row.range
        if isinstance(self.resource, Function) and not unseal(self.resource.managed_instances, True):
            most = _MOST_WITHOUT_MANAGED_INSTANCES.get(self.setting, most)
        if value is None or isinstance(value, bool) or not least <= value <= most:
            raise InfrawiseError(f"{self.setting} must be from {least} to {most}.")

    def _plain_change(self) -> Change:
        """Puts the value as the API takes it, nested under the keys of its path."""
        row = OFFERED[self.setting]
        value: object = self.value
        if row.form == "texts":
            value = [row.switch] if value else []
        for key in reversed(row.path[1:]):
            value = {} if value is None else {key: value}
        return change(self.resource, row.path[0], value)

    def _redrive_changes(self, queue: Queue) -> list[Change]:
        """Sets or removes the redrive policy. A queue with no DLQ gets an imagined one."""
        target, new_queues = None, []
        if self.value:
            target = unseal(queue.dead_letter_target, None)
            if not target:
                new_queues.append(create_queue(f"{queue.arn}-proposed-dlq", fifo=False))
                target = new_queues[0].resource
        policy = {"deadLetterTargetArn": target, "maxReceiveCount": self.value}
        return [*new_queues, change(queue, "RedrivePolicy", policy)]

    def _aliases(self) -> list[Version]:
        """Lists the aliases that triggers invoke. The next version published to one brings the function's settings."""
        return [
            version
            for version in self.inventory.versions.known()
            if version.function == self.resource.arn and not version.qualifier.isdecimal()
        ]

    def _batching_refusal(self, mapping: Mapping, batch: int | None, window: int | None) -> str | None:
        """Says why an SQS mapping cannot have this batch size and window. Each is None if it was not read."""
        most = limits.MAX_UNBUFFERED_BATCH
        is_large = batch is not None and batch > most
        is_fifo = unseal(self.inventory.queue(mapping.source).fifo, mapping.source.endswith(".fifo"))
        if is_fifo and (is_large or window):
            return f"a FIFO queue takes a batch of {most} at most, and no window"
        if is_large and window == 0:
            return f"a batch above {most} needs a batching window first"
        return None


def effect(inventory: AwsInventory, changes: list[Change]) -> Effect:
    """Runs every rule before and after the changes, and compares the findings."""
    _check_the_pool(inventory, changes)
    proposed = apply(inventory, changes)
    results = AWS.run(proposed)
    before = {finding.id: finding for finding in AWS.findings(inventory)}
    after = {finding.id: finding for result in results for finding in result.found}
    unknown = {(result.rule.id, subject) for result in results for subject in result.unknown}
    # No setting changes what was measured. A measured finding that shows only now was masked by one that is cured.
    measured = {result.rule.id for result in results if result.rule.needs is Needs.METRICS}
    added = [finding for id, finding in after.items() if id not in before and finding.rule not in measured]
    changed = [finding for id, finding in after.items() if id in before and _differ(finding, before[id])]
    # A finding whose check can no longer be decided has not gone.
    removed = [
        finding for id, finding in before.items() if id not in after and (finding.rule, finding.subject) not in unknown
    ]
    touched = _touched_by(inventory, changes)
    return Effect(
        added=_described(added, proposed),
        removed=_described(removed, inventory),
        changed=_described(changed, proposed),
        undecided=sorted({rule for rule, subject in unknown if subject in touched}),
    )


def _check_the_pool(inventory: AwsInventory, changes: list[Change]) -> None:
    pool = unseal(inventory.unreserved_pool, None)
    if pool is None:
        return
    taken, spare = taken_from_pool(inventory, changes), max(0, pool - limits.UNRESERVABLE)
    if taken > spare:
        raise InfrawiseError(f"AWS would refuse this: it reserves {taken} more, and the region can spare {spare}.")


def _touched_by(inventory: AwsInventory, changes: list[Change]) -> set[str]:
    """Returns the changed resources, the mappings between them, and the scope itself."""
    changed = {arn for step in changes for arn in (step.resource, *step.ends)}
    mappings = {mapping.arn for mapping in inventory.mappings.known() if {mapping.function, mapping.source} & changed}
    return changed | mappings | {inventory.arn}


def _differ(first: Found, second: Found) -> bool:
    return (first.verdict.severity, first.verdict.values) != (second.verdict.severity, second.verdict.values)


def _described(findings: list[Found], inventory: AwsInventory) -> list[Finding]:
    return sorted((describe(finding, inventory, AWS) for finding in findings), key=finding_order)
