"""What errors, throttles and durations say of a cause: a failing handler, a throttled one or a slow one."""

from collections.abc import Callable, Iterator

from infrawise_py.base.words import count
from infrawise_py.model.facts import attempt, gap_of, read, unseal
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import draws_on_the_pool
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.rules._shared import NEAR_TIMEOUT, period
from infrawise_py.report.types import Evidence

THROTTLING = ("sqs-overpull", "cap-exceeds-reservation", "throttled", "pool-starvation")


class Measures:
    def __init__(self, inventory: AwsInventory, functions: list[Function]) -> None:
        self._inventory, self._functions = inventory, functions
        throttles = [unseal(each.throttles, None) for each in functions]
        self._is_throttled = any(throttles)
        self._is_never_throttled = bool(functions) and all(each == 0 for each in throttles)

    def _is_slow(self, function: Function) -> bool | None:
        return attempt(lambda: read(function.duration_p99) >= NEAR_TIMEOUT * read(function.timeout)).value

    def _outlasts_its_lease(self, function: Function) -> bool | None:
        def outlasts() -> bool:
            polling = (each for each in read(self._inventory.mappings_of(function)) if each.kind == "sqs")
            leases = (
                read(self._inventory.queue(each.source).visibility_timeout) - read(each.batching_window)
                for each in polling
            )
            return any(read(function.duration_p99) >= NEAR_TIMEOUT * lease for lease in leases)

        return attempt(outlasts).value

    def against(self, rule: str) -> str | None:
        """Why it is not the cause."""
        if self._is_never_throttled and rule in THROTTLING:
            return "nothing was throttled"
        is_quick = all(self._outlasts_its_lease(each) is False for each in self._functions)
        if self._is_never_throttled and is_quick and rule == "visibility-timeout":
            return "p99 was well inside the visibility timeout, and nothing was throttled"
        return None

    def bears_out(self, rule: str) -> bool:
        if rule == "visibility-timeout":
            return any(map(self._outlasts_its_lease, self._functions))
        is_sure = rule in (*THROTTLING, "function-disabled") and rule != "pool-starvation"
        return rule == "duration-near-timeout" or (self._is_throttled and is_sure)

    def may_meet(self, rule: str) -> bool:
        """Whether a rule on the whole scope could concern these functions at all."""
        tests: dict[str, Callable[[Function], object]] = {
            "pool-starvation": draws_on_the_pool,
            "downstream-exhaustion": lambda each: databases_of(self._inventory, each),
        }
        outcomes = [attempt(tests.get(rule, lambda each: read(each.references)), each) for each in self._functions]
        return any(each.gap or each.value for each in outcomes)

    def failures(self) -> Iterator[tuple[str, list[Evidence]]]:
        """Errors that its timeout does not explain."""
        for function in self._functions:
            if (errors := unseal(function.errors, 0)) and not self._is_slow(function):
                facts = (function.errors, function.throttles, function.duration_p99)
                evidence = [
                    Evidence(name=each.name, value=unseal(each, None), origin=str(each.origin), resource=function.arn)
                    for each in facts
                    if not gap_of(each)
                ]
                yield f"{function.name} failed {count(errors, 'time')} in {period(self._inventory)}.", evidence

    def notes(self) -> Iterator[str]:
        if self._inventory.live and self._functions and self._inventory.measured_days is None:
            yield "The handler's errors were not read. --metrics tells a failing one from a throttled or a slow one."
        for function in self._functions:
            reports = self._inventory.mappings_of(function).where(Mapping.reports_item_failures).known()
            if unseal(function.errors, None) == 0 and reports:
                yield f"{function.name} had no errors, but records in batchItemFailures do not count as errors."
