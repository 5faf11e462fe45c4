"""Reads what errors, throttles and durations say of a cause: a failing handler, a throttled one or a slow one."""

from collections.abc import Iterator

from infrawise_py.base.words import count
from infrawise_py.model.facts import attempt, gap_of, read, unseal
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.limits import NEAR_TIMEOUT
from infrawise_py.providers.aws.reasoning.measured import period
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.report.diagnosis import Cause
from infrawise_py.report.types import Evidence

THROTTLING = ("sqs-overpull", "cap-exceeds-reservation", "throttled", "pool-starvation")
# Throttles alone do not show that the pool ran dry, so they do not confirm pool-starvation.
_CONFIRMED_BY_THROTTLES = ("sqs-overpull", "cap-exceeds-reservation", "throttled", "function-disabled")
FAILING_HANDLER = "failing-handler"
_READ_THE_LOG = Fix("Read the errors in its log. No setting is known to cause them.", safe=False)


class Measures:
    """Weighs rules against the metrics of the functions on one route. A metric that was not read decides nothing."""

    def __init__(self, inventory: AwsInventory, functions: list[Function]) -> None:
        self._inventory, self._functions = inventory, functions
        throttle_counts = [unseal(function.throttles, None) for function in functions]
        self._was_throttled = any(throttle_counts)
        self._was_never_throttled = set(throttle_counts) == {0}

    def reason_against(self, rule: str) -> str | None:
        """Says why the metrics rule this cause out, or returns None if they do not."""
        if not self._was_never_throttled:
            return None
        if rule in THROTTLING:
            return "nothing was throttled"
        if rule == "visibility-timeout" and all(
            self._nears_a_visibility_timeout(function) is False for function in self._functions
        ):
            return "p99 was well inside the visibility timeout, and nothing was throttled"
        return None

    def confirms(self, rule: str) -> bool:
        """Tells whether the metrics show the trouble that a finding of this rule would cause."""
        if rule == "visibility-timeout":
            return any(map(self._nears_a_visibility_timeout, self._functions))
        return rule == "duration-near-timeout" or (self._was_throttled and rule in _CONFIRMED_BY_THROTTLES)

    def failing_handlers(self) -> Iterator[Cause]:
        """Yields a cause for each function that had errors which its timeout does not explain."""
        for function in self._functions:
            errors = unseal(function.errors, 0)
            if not errors or _nears_its_timeout(function):
                continue
            evidence = [
                Evidence(name=fact.name, value=unseal(fact, None), origin=str(fact.origin), resource=function.arn)
                for fact in (function.errors, function.throttles, function.duration_p99)
                if not gap_of(fact)
            ]
            yield Cause(
                rule=FAILING_HANDLER,
                severity=Severity.HIGH,
                message=f"{function.name} failed {count(errors, 'time')} in {period(self._inventory)}.",
                evidence=evidence,
                fix=_READ_THE_LOG,
                measured=True,
            )

    def notes(self) -> Iterator[str]:
        """Yields what the metrics cannot tell."""
        if self._inventory.live and self._functions and self._inventory.measured_days is None:
            yield "The handler's errors were not read. --metrics tells a failing one from a throttled or a slow one."
        for function in self._functions:
            reporting_mappings = self._inventory.mappings_of(function).where(Mapping.reports_item_failures).known()
            if unseal(function.errors, None) == 0 and reporting_mappings:
                yield f"{function.name} had no errors, but records in batchItemFailures do not count as errors."

    def _nears_a_visibility_timeout(self, function: Function) -> bool | None:
        """Tells whether its p99 nears the time for which a queue hides its batch, or returns None if that is unread."""

        def nears_that_of(mapping: Mapping) -> bool:
            hidden_for = read(self._inventory.queue(mapping.source).visibility_timeout) - read(mapping.batching_window)
            return read(function.duration_p99) >= NEAR_TIMEOUT * hidden_for

        def nears_any() -> bool:
            mappings = read(self._inventory.mappings_of(function))
            return any(nears_that_of(mapping) for mapping in mappings if mapping.kind == "sqs")

        return attempt(nears_any).value


def _nears_its_timeout(function: Function) -> bool | None:
    return attempt(lambda: read(function.duration_p99) >= NEAR_TIMEOUT * read(function.timeout)).value
