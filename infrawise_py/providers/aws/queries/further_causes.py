"""Finds the causes that no rule of a scan gives: those from logs, a stopped producer, and a few failures."""

from collections.abc import Iterator, Mapping, Sequence

from infrawise_py.base.words import count, some
from infrawise_py.model.facts import attempt, unseal
from infrawise_py.model.fixes import Change, Fix
from infrawise_py.model.symptoms import Observed, Symptom, observed, when
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws import arns, limits
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.history import FunctionLog
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.measures import stop_of
from infrawise_py.providers.aws.queries.route import Route
from infrawise_py.providers.aws.reasoning.measured import period, seen
from infrawise_py.providers.aws.reasoning.observed import starved_by_the_pool
from infrawise_py.providers.aws.resources import Function, Queue
from infrawise_py.report.diagnosis import Cause, LogError, cause

OUT_OF_MEMORY, PRODUCER_STOPPED = "out-of-memory", "producer-stopped"
_FEWEST_LOGGED = 3


def suspect_filters(inventory: AwsInventory, route: Route) -> Iterator[Cause]:
    """Yields the filters that may be dropping everything, for when the metrics cannot tell."""
    for mapping in route.mappings if not route.is_dead_letter_queue else ():
        if unseal(mapping.filter_digest, None) and attempt(mapping.is_active).value:
            source, function = inventory.name(mapping.source), inventory.name(mapping.function)
            message = (
                f"The mapping from {source} to {function} has a filter. "
                "What that rejects is dropped, with no error, and reaches no dead-letter queue."
            )
            fix = Fix("Compare the filter with a recent message, letter case included.", safe=False)
            yield cause("filter-drops-all", Severity.VERIFY, message, fix, None)


class FurtherCauses:
    """Looks at one route, beside the causes that the rules found."""

    def __init__(
        self, inventory: AwsInventory, route: Route, logs: Mapping[str, FunctionLog], found: Sequence[Cause]
    ) -> None:
        self._inventory, self._route, self._logs = inventory, route, logs
        self._measured = {known.rule for known in found if known.measured}
        self._filling = seen(route.resource.filling) if isinstance(route.resource, Queue) else None

    def __iter__(self) -> Iterator[Cause]:
        for function in self._route.functions:
            found = (self._out_of_memory(function), self._timeouts(function))
            yield from (further for further in found if further and further.rule not in self._measured)
            if starved := self._pool(function):
                yield starved
            if "failing-handler" not in self._measured and (failing := self._few_failures(function)):
                yield failing
            elif given_back := self._given_back(function):
                yield given_back
        if not self._route.is_dead_letter_queue:
            yield from self._producers()

    def _failures_like(self, function: Function, error: LogError | None) -> Observed | None:
        """Returns when a function has been failing, if its log puts that down to this error."""
        log = self._logs.get(function.arn)
        if log is None or error is None or not log.is_common(error):
            return None
        if (failures := seen(function.failures)) is not None:
            return observed(failures)
        has_no_metrics = not unseal(function.invocations, 0)
        if error.count >= _FEWEST_LOGGED or self._filling or has_no_metrics:
            return Observed(since=error.first, count=error.count, series=())
        return None

    def _out_of_memory(self, function: Function) -> Cause | None:
        log, memory = self._logs.get(function.arn), unseal(function.memory_size, None)
        failures = self._failures_like(function, log.out_of_memory if log else None)
        if failures is None or memory is None:
            return None
        more = min(2 * memory, limits.MAX_MEMORY)
        fix = Fix("It has all the memory that Lambda gives, so make each run's work smaller.", safe=False)
        if more > memory:
            advice = f"Raise its memory, to {more} MB for a start, or make each run's work smaller."
            fix = Fix(advice, self._unless_published(function, "MemorySize", more), safe=False)
        message = f"{function.name} has been running out of its {memory} MB of memory {when(failures)}."
        return cause(OUT_OF_MEMORY, Severity.HIGH, message, fix, failures)

    def _unless_published(self, function: Function, setting: str, value: int) -> tuple[Change, ...]:
        """A published version keeps its settings, so a change to the function would not reach it."""
        is_published = any(alias.startswith(f"{function.arn}:") for alias in self._route.aliases())
        return () if is_published else (change(function, setting, value),)

    def _timeouts(self, function: Function) -> Cause | None:
        log = self._logs.get(function.arn)
        failures = self._failures_like(function, log.timeouts if log else None)
        if failures is None:
            return None
        advice = "Find what holds its runs up. To raise its timeout, first raise the visibility timeout of its queues."
        message = f"Runs of {function.name} have been cut off at their timeout {when(failures)}."
        return cause("duration-near-timeout", Severity.MEDIUM, message, Fix(advice, safe=False), failures)

    def _pool(self, function: Function) -> Cause | None:
        """The rule weighs every function in the region. The metrics show a full pool without that."""
        throttling = starved_by_the_pool(self._inventory, function)
        if throttling is None:
            return None
        message = (
            f"{function.name} has no reservation, and was throttled {count(throttling.count, 'time')} "
            f"{when(throttling)} while the region's unreserved pool of {unseal(self._inventory.unreserved_pool, 0)} "
            "was full."
        )
        advice = "Cap what fills the pool, which infrawise scan --metrics names, or give this function a reservation."
        return cause("pool-starvation", Severity.HIGH, message, Fix(advice, safe=False), observed(throttling))

    def _few_failures(self, function: Function) -> Cause | None:
        """Finds failures that are too few for a scan to report, and still explain what someone is asking about."""
        errors, runs = unseal(function.errors, 0), unseal(function.invocations, 0)
        log = self._logs.get(function.arn)
        failures: Symptom | Observed | None = seen(function.failures)
        if failures is not None:
            message = f"failed {failures.count} of {count(failures.out_of or 0, 'run')} {when(failures)}."
        elif self._filling and not self._measured and self._could_fill_it(function, self._filling):
            failures = self._filling
            message = (
                f"failed {errors} of {count(runs, 'run')} in {period(self._inventory)}, and "
                f"{count(failures.count, 'message')} failed every try. So few point to what is in those messages."
            )
        elif log and log.errors and not runs and (failures := self._failures_like(function, log.errors[0])):
            message = f"logged {failures.count} errors of the type {log.errors[0].type} {when(failures)}."
        else:
            return None
        fix = Fix("Read the errors in its log.", safe=False)
        return cause("failing-handler", Severity.MEDIUM, f"{function.name} {message}", fix, observed(failures))

    def _could_fill_it(self, function: Function, filling: Symptom) -> bool:
        """Tells whether a function failed often enough for its errors to account for the dead letters."""
        batches = [
            unseal(mapping.batch_size, 1) for mapping in self._route.mappings if mapping.function == function.arn
        ]
        fails_whole_batches = not any(attempt(mapping.reports_item_failures).value for mapping in self._route.mappings)
        errors = unseal(function.errors, 0)
        return errors * (max(batches, default=1) if fails_whole_batches else 1) >= filling.count

    def _given_back(self, function: Function) -> Cause | None:
        """Explains dead letters that no error accounts for, where the handler can list failed records."""
        own = (mapping for mapping in self._route.mappings if mapping.function == function.arn)
        lists_failures = any(attempt(mapping.reports_item_failures).value for mapping in own)
        filling, errors = self._filling, unseal(function.errors, None)
        if filling is None or errors is None or self._measured or not lists_failures or len(self._route.functions) > 1:
            return None
        message = (
            f"{count(filling.count, 'message')} failed every try {when(filling)}, though {function.name} had "
            f"{count(errors, 'error')}. Records that it lists in batchItemFailures do not count as errors."
        )
        fix = Fix(f"Read the log of {function.name} for why it lists them.", safe=False)
        return cause("redelivery", Severity.MEDIUM, message, fix, observed(filling))

    def _producers(self) -> Iterator[Cause]:
        """Yields a cause for each place where messages enter the path, and no longer do."""
        route, name = self._route, self._inventory.name
        droughts = {trigger.source: stop_of(trigger.drought) for trigger in route.triggers}
        droughts |= {arns.stream_of(mapping.source): stop_of(mapping.drought) for mapping in route.mappings}
        for resource in map(self._inventory.resources.get, route.steps):
            if isinstance(resource, Queue | Function):
                droughts[resource.arn] = stop_of(resource.drought)
        feeding = [(trigger.source, trigger.target) for trigger in route.triggers]
        feeding += [(arns.stream_of(mapping.source), mapping.function) for mapping in route.mappings]

        for arn, drought in droughts.items():
            senders = [source for source, target in feeding if target == arn]
            if drought is None or any(droughts.get(sender) for sender in senders):
                continue
            # Messages still reach its queue or stream, or something else explains why none gets here.
            if senders and (self._measured or any(mapping.function == arn for mapping in route.mappings)):
                continue
            message = (
                f"Nothing has reached {name(arn)} {when(drought)}, where about {drought.count} were to be expected."
            )
            advice = "Look at what sends to it. Nothing here is holding messages back."
            if senders:
                advice = (
                    f"Look at {some([name(sender) for sender in senders])}: what it gets, and its filter or pattern."
                )
            if any(trigger.source == arn and not unseal(trigger.active, True) for trigger in route.triggers):
                advice = "It is disabled. Enable it, unless the pause is intended."
            yield cause(PRODUCER_STOPPED, Severity.MEDIUM, message, Fix(advice, safe=False), observed(drought))
