"""Finds what can explain the trouble at one queue, stream or function, and puts the likeliest cause first."""

from collections.abc import Iterator

from msgspec.structs import replace

from infrawise_py.checking import engine
from infrawise_py.checking.engine import Found, RuleResult
from infrawise_py.checking.findings import describe
from infrawise_py.model.facts import attempt, read, unseal
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.queries.changes import in_order
from infrawise_py.providers.aws.queries.lookup import Lookup
from infrawise_py.providers.aws.queries.measures import THROTTLING, Measures
from infrawise_py.providers.aws.queries.past import Background, Past
from infrawise_py.providers.aws.queries.route import Route, next_commands
from infrawise_py.providers.aws.queries.undo import undo_command
from infrawise_py.providers.aws.reasoning.capacity import draws_on_the_pool
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.resources import Function, Queue
from infrawise_py.report.diagnosis import Cause, Diagnosis
from infrawise_py.report.types import Evidence, Report

_DISABLED = "function-disabled"
_STOPPING = (_DISABLED, "mapping-disabled", "mapping-unhealthy", "role-cannot-use-key")
_BLOCKING = ("stream-retry-forever", "kafka-no-destination")
_FAILING = ("visibility-timeout", "duration-near-timeout", "downstream-exhaustion", "trigger-loop")
_SLOWING = ("missing-dlq", "too-many-stream-readers")
_REPEATING = ("partial-batch", "wrong-item-identifier", "failures-never-reported")
_REFUSING = ("undeliverable-target", "sender-not-permitted", "fifo-needs-deduplication")
_LOSING = ("failures-ignored", "records-dropped", "failure-swallowed", "competing-consumers", "filter-never-matches")
# These list the rules that can explain each symptom. Among findings of one severity, the earlier rule is likelier.
_FOR_DEAD_LETTERS = (_DISABLED, *_REFUSING, *THROTTLING, *_FAILING, *_REPEATING, "low-max-receive-count")
_FOR_A_BACKLOG = (*_STOPPING, *_BLOCKING, *THROTTLING, *_FAILING, *_SLOWING, *_REPEATING)
_FOR_ANY_SYMPTOM = (*_FOR_A_BACKLOG, *_REFUSING, *_LOSING, "expires-before-dlq", "api-timeout", "low-max-receive-count")
# A rule that is quiet only because a worse finding masks it has not been ruled out.
_MASKED_BY = {"low-max-receive-count": "sqs-overpull", "partial-batch": "failures-ignored"}


def diagnose(report: Report, lookup: Lookup, name: str, background: Background) -> Diagnosis:
    """Explains the named resource."""
    inventory, resource = lookup.resource(name)
    route = Route(inventory, resource)
    past = Past(inventory, route, background)
    changes = in_order(past.changes, None)
    undo = undo_command(changes, inventory, route)
    measures = Measures(inventory, route.functions)
    triage = _Triage(report, inventory, route, measures)
    for rule_id in _candidate_rules(route):
        triage.judge(rule_id)
    causes = [*triage.causes, *measures.failing_handlers()]
    causes.sort(key=lambda cause: (not cause.measured, -cause.severity.rank))
    rules_found = {cause.rule for cause in causes}
    return Diagnosis(
        resource=resource.arn,
        scope=inventory.scope.key,
        language=inventory.scope.language,
        symptom=route.symptom(),
        path=route.steps,
        causes=causes,
        changes=changes,
        errors=past.errors,
        ruled_out=[rule_id for rule_id in triage.ruled_out if _MASKED_BY.get(rule_id) not in rules_found],
        unknown=triage.unknown,
        reasons=triage.reasons,
        next=[*filter(None, [undo]), *next_commands(inventory, route, past.since)],
        notes=[*route.notes(), *measures.notes(), *past.notes()],
        complete=not any(call.scope == inventory.scope.key for call in report.unread),
    )


def _candidate_rules(route: Route) -> tuple[str, ...]:
    if route.redriving_queues and not route.triggers:  # With no push trigger, there is no delivery to refuse.
        return tuple(rule_id for rule_id in _FOR_DEAD_LETTERS if rule_id not in _REFUSING)
    if route.is_dead_letter_queue:
        return _FOR_DEAD_LETTERS
    if isinstance(route.resource, Queue) and unseal(route.resource.depth, 0):
        return _FOR_A_BACKLOG
    return _FOR_ANY_SYMPTOM


class _Triage:
    """Runs rules on a route, and sorts them into causes, those that are ruled out, and those that are not known."""

    def __init__(self, report: Report, inventory: AwsInventory, route: Route, measures: Measures) -> None:
        self._inventory, self._route, self._measures = inventory, route, measures
        self._reported = {finding.id: finding for finding in report.findings if finding.scope == inventory.scope.key}
        self.causes: list[Cause] = []
        self.ruled_out: list[str] = []
        self.unknown: list[str] = []
        self.reasons: dict[str, str] = {}

    def judge(self, rule_id: str) -> None:
        """Files the rule under one heading, or under none if the route has nothing for it to check."""
        result = engine.run(AWS.rules()[rule_id], self._inventory, AWS.completed, self._route.subjects)
        findings = [finding for finding in result.found if self._route.concerns(finding) and not _is_slight(finding)]
        if reason := self._measures.reason_against(rule_id):
            if findings or result.passed or result.unknown:
                self.ruled_out.append(rule_id)
            if findings:
                self.reasons[rule_id] = reason
        elif findings:
            self.causes += map(self._cause, findings)
        elif reason := self._reason_unknown(result):
            self.unknown.append(rule_id)
            self.reasons[rule_id] = reason
        elif rule_id == _DISABLED and (stopped := list(_reserving_nothing(self._route))):
            self.causes += stopped
        elif result.checked:
            self.ruled_out.append(rule_id)

    def _reason_unknown(self, result: RuleResult) -> str | None:
        """Says why a rule that found nothing is still not ruled out, or returns None."""
        rule = result.rule
        if self._inventory.is_partial and self._needs_the_whole_scope(rule.id):
            return "it takes a whole scan"
        gaps = [*result.unknown.values(), *result.listing_gaps]
        if result.not_run and (gaps or self._route.has_any(rule.subjects(self._inventory).known())):
            return str(result.not_run.value)
        if gaps:
            return gaps[0].reason
        if rule.id == _DISABLED and self._route.functions_lacking_reservations():
            return "the report lacks a reservation on the path, which `why` reads when it is run live"
        return None

    def _needs_the_whole_scope(self, rule_id: str) -> bool:
        """Tells whether the rule weighs resources beyond the route, and could concern a function on it."""

        def could_concern(function: Function) -> bool:
            match rule_id:
                case "pool-starvation":
                    return bool(draws_on_the_pool(function))
                case "downstream-exhaustion":
                    return bool(databases_of(self._inventory, function))
                case "trigger-loop":
                    return bool(read(function.references))
            return False

        outcomes = (attempt(could_concern, function) for function in self._route.functions)
        return any(outcome.gap or outcome.value for outcome in outcomes)

    def _cause(self, result: Found) -> Cause:
        finding = self._reported.get(result.id) or describe(result, self._inventory, AWS)
        fix = finding.fix
        if self._inventory.is_partial and any(change.kind == "new-queue" for change in fix.changes):
            fix = replace(fix, changes=())  # The queues were not listed, so the new one's name may be taken.
        return Cause(
            rule=finding.rule,
            severity=finding.severity,
            message=finding.message,
            evidence=finding.evidence,
            fix=fix,
            site=finding.site,
            owner=finding.owner,
            measured=self._measures.confirms(finding.rule),
        )


def _reserving_nothing(route: Route) -> Iterator[Cause]:
    """Yields a cause for each function that reserves 0 and has no mapping.

    The rule needs an active trigger, but a function that someone asks about may be invoked by anything.
    """
    for function in route.functions:
        reservation = function.reserved_concurrency
        if unseal(reservation, None) != 0 or unseal(function.managed_instances, True) or route.mappings:
            continue
        yield Cause(
            rule=_DISABLED,
            severity=Severity.MEDIUM,
            message=f"{function.name} reserves 0 concurrent executions, so every invocation is throttled.",
            evidence=[Evidence(name=reservation.name, value=0, origin=str(reservation.origin), resource=function.arn)],
            fix=Fix("Raise or remove the reservation, unless it is a deliberate pause.", safe=False),
            owner=function.owner,
        )


def _is_slight(finding: Found) -> bool:
    """Tells whether the finding is only a margin that is narrower than advised, which explains no symptom."""
    return finding.rule == "visibility-timeout" and finding.verdict.severity is Severity.LOW
