"""Weighs the causes on a route against its metrics and logs. What was not read decides nothing."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from math import inf

from infrawise_py.base.words import count, span
from infrawise_py.checking.engine import Needs
from infrawise_py.model.facts import Fact, attempt, read, unseal
from infrawise_py.model.symptoms import Chart, Observed, observed, when
from infrawise_py.providers.aws import resources
from infrawise_py.providers.aws.history import FunctionLog
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.limits import AT_THE_TIMEOUT, NEAR_TIMEOUT
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.queries.route import Route
from infrawise_py.providers.aws.reasoning.measured import seen, was_idle
from infrawise_py.providers.aws.reasoning.observed import FEWEST_THROTTLES, FULL_POOL
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.symptoms import Silence
from infrawise_py.report.types import Finding

THROTTLING = ("sqs-overpull", "cap-exceeds-reservation", "throttled", "pool-starvation")
_SHOWN_BY_THROTTLES = ("sqs-overpull", "cap-exceeds-reservation", "throttled", "function-disabled")
# Where a function has stopped running, each of these is known to be enough to stop it.
_STOPS_EVERYTHING = ("function-disabled", "mapping-disabled", "mapping-unhealthy", "role-cannot-use-key")
_REFUSES_EVERYTHING = ("undeliverable-target", "sender-not-permitted", "fifo-needs-deduplication")


class Measures:
    """Holds the functions of one route, with their logs."""

    def __init__(self, inventory: AwsInventory, route: Route, logs: Mapping[str, FunctionLog]) -> None:
        self._inventory, self._route, self._functions, self._logs = inventory, route, route.functions, logs
        self._was_never_throttled = {unseal(function.throttles, None) for function in route.functions} == {0}
        self.misses_the_trouble = _misses_the_trouble(inventory, route)

    def bearing_out(self, finding: Finding) -> Observed | None:
        """Returns what shows that a finding does harm, or None if it is only possible that it does."""
        function = self._inventory.resources.get(finding.resource)
        if finding.rule == "duration-near-timeout" and isinstance(function, Function):
            return finding.observed if self._is_timing_out(function) else None
        if finding.rule == "throttled" and isinstance(function, Function) and _has_few_throttles(function):
            return None
        if finding.rule == "api-timeout" and isinstance(function, Function):
            return self._outlasting_an_api(function)
        if finding.rule == "competing-consumers":
            return self._losing_its_share()
        if finding.rule == "delivery-failing" and self._fails_only_other_targets(finding):
            return None
        if finding.rule == "mapping-disabled" and self._has_another_consumer(finding):
            return None
        if finding.observed is None and finding.rule in (*_STOPS_EVERYTHING, *_REFUSES_EVERYTHING):
            return self.stoppage([finding.resource])
        return finding.observed

    def _outlasting_an_api(self, function: Function) -> Observed | None:
        slowdown = seen(function.slowdown)
        apis = (trigger for trigger in self._route.triggers if trigger.kind == "api" and trigger.target == function.arn)
        if slowdown is None or not any(1000 * slowdown.after > unseal(api.timeout_millis, inf) for api in apis):
            return None
        return observed(slowdown, f"Its slowest runs have taken {span(slowdown.after)} {when(slowdown)}.")

    def _losing_its_share(self) -> Observed | None:
        """Finds a consumer that gets less than before, from a queue that gets as much."""
        for mapping in self._route.mappings:
            function = self._inventory.function(mapping.function)
            fall = seen(function.fall)
            if fall and mapping.kind == "sqs" and _is_steady(self._inventory.queue(mapping.source)):
                share = f"{1 - fall.after / fall.before:.0%}"
                return observed(fall, f"{function.name} has run {share} less {when(fall)}, though as much is sent.")
        return None

    def _fails_only_other_targets(self, finding: Finding) -> bool:
        """A topic does not say whose deliveries failed. A target that lost half of its events would be getting less."""
        if self._route.followed_senders or self._route.is_dead_letter_queue or finding.observed is None:
            return False
        charts = (chart for trigger in self._route.triggers for chart in unseal(trigger.vitals, ()))
        events = sum(
            _sum_since(chart, finding.observed.since) for chart in charts if chart.resource == finding.resource
        )
        is_large = finding.observed.count >= events / 2 > 0
        targets = [self._inventory.resources.get(arn) for arn in finding.related]
        return is_large and all(isinstance(end, Function | resources.Queue) and _is_steady(end) for end in targets)

    def _has_another_consumer(self, finding: Finding) -> bool:
        """Tells whether an enabled mapping reads the same queue, as after a switch from blue to green."""
        queues = [self._inventory.resources.get(arn) for arn in finding.related]
        return any(
            isinstance(queue, resources.Queue) and attempt(self._inventory.is_polled, queue).value for queue in queues
        )

    def totals_confirm(self, finding: Finding) -> bool:
        """Does for a recording or a report that has only totals what `bearing_out` does for series."""
        if self._inventory.recent_minutes is not None or self._inventory.measured_days is None:
            return False
        was_throttled = any(unseal(function.throttles, 0) for function in self._functions)
        return finding.rule == "duration-near-timeout" or (was_throttled and finding.rule in _SHOWN_BY_THROTTLES)

    def stoppage(self, arns: Iterable[str]) -> Observed | None:
        """Says since when one of these functions or queues has had nothing, where it usually has something."""
        for resource in map(self._inventory.resources.get, arns):
            if isinstance(resource, Function | resources.Queue) and (drought := stop_of(resource.drought)):
                return observed(drought, f"Nothing has reached {resource.name} {when(drought)}.")
        return None

    def _is_timing_out(self, function: Function) -> bool:
        """A run that is only near its timeout harms nothing. Nor is it the cause if the log has other errors."""
        log = self._logs.get(function.arn)
        if log is not None and log.errors:
            return log.is_common(log.timeouts)
        longest = attempt(self._inventory.longest_timeout, function).value
        return longest is not None and unseal(function.duration_p99, 0) >= AT_THE_TIMEOUT * longest

    def reason_against(self, rule: str) -> str | None:
        """Says why the metrics rule this cause out, or returns None if they do not."""
        if self.misses_the_trouble:
            return None
        if rule == "pool-starvation" and self._had_room_in_the_pool():
            return "the pool had room"
        if not self._was_never_throttled:
            return None
        if rule in THROTTLING:
            return "nothing was throttled"
        if rule == "visibility-timeout" and all(self._nears_a_visibility_timeout(f) is False for f in self._functions):
            return "p99 was well inside the visibility timeout, and nothing was throttled"
        return None

    def _had_room_in_the_pool(self) -> bool:
        pool = unseal(self._inventory.unreserved_pool, 0)
        throttled = [function for function in self._functions if unseal(function.throttles, 1)]
        peaks = [throttling and throttling.pool_peak for throttling in (seen(f.throttling) for f in throttled)]
        return bool(peaks) and all(isinstance(peak, int) and peak < FULL_POOL * pool for peak in peaks)

    def reason_to_doubt(self, rule: str) -> str | None:
        """Says why a rule that passed is still not ruled out."""
        if self.misses_the_trouble and AWS.rules()[rule].needs is Needs.METRICS:
            return "the metrics show too little of the window"
        if rule == "duration-near-timeout" and any(log.timeouts for log in self._logs.values()):
            return "p99 is within the timeout, but the log has timeouts"
        return None

    def what_is_usual(self, rule: str) -> str | None:
        """Says how little was measured of a cause that is ruled out, unless that was nothing at all."""
        errors = sum(unseal(function.errors, 0) for function in self._functions)
        if rule != "failing-handler" or not errors:
            return None
        runs = sum(unseal(function.invocations, 0) for function in self._functions)
        return f"only {errors} of {count(runs, 'run')} failed"

    def _nears_a_visibility_timeout(self, function: Function) -> bool | None:
        """Tells whether its p99 nears the time for which a queue hides its batch, or returns None if that is unread."""

        def nears_that_of(mapping: resources.Mapping) -> bool:
            hidden_for = read(self._inventory.queue(mapping.source).visibility_timeout) - read(mapping.batching_window)
            return bool(seen(mapping.duplicates)) or read(function.duration_p99) >= NEAR_TIMEOUT * hidden_for

        def nears_any() -> bool:
            mappings = read(self._inventory.mappings_of(function))
            return any(nears_that_of(mapping) for mapping in mappings if mapping.kind == "sqs")

        return False if was_idle(function.duration_p99) else attempt(nears_any).value


def _misses_the_trouble(inventory: AwsInventory, route: Route) -> bool:
    """Tells whether a quiet window proves nothing: no function ran in it, or a DLQ's messages came before it."""
    if inventory.recent_minutes is None:
        return False
    resource = route.resource
    if route.is_dead_letter_queue and isinstance(resource, resources.Queue) and unseal(resource.depth, 0):
        return not any(map(seen, (resource.filling, *(mapping.dead_lettered for mapping in route.mappings))))
    runs = {unseal(function.invocations, None) for function in route.functions}
    return runs == {0} and not any(stop_of(function.drought) for function in route.functions)


def _sum_since(chart: Chart, since: datetime) -> float:
    first = max((since - chart.start) // timedelta(seconds=chart.period), 0)
    return sum(value or 0 for value in chart.values[first:])


def _is_steady(resource: Function | resources.Queue) -> bool:
    """Tells whether the metrics show as much coming in as before."""
    has_traffic = any(value for chart in unseal(resource.vitals, ())[:1] for value in chart.values)
    return has_traffic and unseal(resource.fall, True) is None and unseal(resource.drought, True) is None


def stop_of(drought: Fact[Silence | None]) -> Silence | None:
    """Returns a drought that is too long to be one of the usual pauses."""
    silence = seen(drought)
    return silence if silence is not None and silence.is_unusual else None


def _has_few_throttles(function: Function) -> bool:
    throttles = unseal(function.throttles, 0)
    return throttles < FEWEST_THROTTLES and 10 * throttles < unseal(function.invocations, 0)
