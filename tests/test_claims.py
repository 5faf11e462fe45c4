"""A failed read never becomes a claim."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infrawise_py.model.facts import NOT_ASKED, Fact, Many, unseal
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.rules import all_rules
from infrawise_py.providers.catalog import every_inventory
from infrawise_py.render import render
from tests.accounts import partly_unread, random_account
from tests.build import DENIED, consumer, function, harm, mapping, queue, report_of

CONCURRENCY = ("unreserved-poller", "function-disabled", "sqs-overpull", "cap-exceeds-reservation", "pool-starvation")


def test_claims_nothing_when_concurrency_was_never_read():
    report = report_of(consumer(function(reserved=DENIED), mapping(cap=None), queue(receives=1)))
    assert report.findings == []
    assert {entry.status for entry in report.coverage if entry.rule in CONCURRENCY} == {"blocked"}
    assert "reservedConcurrency" not in json.loads(render(report, "json"))["functions"][0]
    assert "No findings in what could be checked." in render(report)


@pytest.mark.parametrize("reserved", [None, 0, 50])
def test_a_read_reservation_is_reported_as_it_is(reserved):
    document = json.loads(render(report_of(consumer(function(reserved=reserved))), "json"))
    assert document["functions"][0]["reservedConcurrency"] == reserved


def test_reservations_that_were_not_asked_for_are_counted():
    report = report_of(consumer(*(function(name, reserved=NOT_ASKED) for name in "ab")))
    assert re.search(r"Not read \(2\): the reservation .* --all-functions", " ".join(render(report).split()))


def test_a_healthy_consumer_is_quiet():
    assert "No findings." in render(report_of(consumer()))


@pytest.mark.parametrize("use", [bool, lambda x: x == 0, lambda x: x < 1])
@pytest.mark.parametrize("sealed", [Fact("n", 0, "test", "r"), Fact.unread(DENIED), Many([1])])
def test_a_sealed_value_cannot_be_used_by_accident(sealed, use):
    with pytest.raises(TypeError, match="open it with read"):
        use(sealed)


@given(st.randoms(use_true_random=True), st.sampled_from([0.02, 0.1, 0.3]))
def test_unread_facts_never_flip_a_verdict(random, share):
    whole = random_account(random)
    for truth, seen in zip(AWS.run(whole), AWS.run(partly_unread(whole, random, share)), strict=True):
        true_findings = {found.subject: found.verdict.severity for found in truth.found}
        seen_findings = {found.subject: found.verdict.severity for found in seen.found if not is_moot(found, whole)}
        assert seen_findings.items() <= true_findings.items(), truth.rule.id
        for subject in true_findings.keys() - seen_findings.keys():
            assert subject not in seen.passed, truth.rule.id
            assert seen.status in ("partial", "blocked"), truth.rule.id


@given(st.randoms(use_true_random=True), st.sampled_from([0.02, 0.1, 0.3]))
def test_unread_facts_never_make_a_fix_bolder(random, share):
    """It may become advice, or a milder fix. On the real account, it does no harm that the true fix spares."""
    whole = random_account(random)
    truths = {found.id: found.verdict.fix.changes for found in AWS.findings(whole)}
    for seen in AWS.findings(partly_unread(whole, random, share)):
        if is_moot(seen, whole):
            continue
        changes, truth = seen.verdict.fix.changes, truths[seen.id]
        assert lifts(whole, changes) <= lifts(whole, truth), seen.rule
        # AWS refuses to enable a mapping whose queue's unread visibility timeout turns out to be too short.
        assert not changes or seen.rule == "mapping-disabled" or harm(whole, changes) <= harm(whole, truth), seen.rule


def is_moot(found, whole):
    """That a trigger has no dead-letter queue is true, though not worth saying once its target is known to be gone."""
    return found.rule == "target-no-dlq" and found.resource in whole.missing


def lifts(inventory, changes):
    """The changes that let a function run more, or for less long."""
    found = set()
    for change in changes:
        if change.setting == "ReservedConcurrentExecutions":
            now = unseal(inventory.function(change.resource).reserved_concurrency, None)
            if change.value is None or (now is not None and change.value > now):
                found.add((change.key, change.value))
        elif change.setting == "Timeout":
            found.add((change.key, change.value))
    return found


@given(st.randoms(use_true_random=True))
def test_a_saved_report_reopens_to_the_same_verdicts(random):
    report = report_of(partly_unread(random_account(random), random, 0.05))
    again = report_of(*every_inventory(report))
    assert [(f.id, f.severity, f.message) for f in again.findings] == [
        (f.id, f.severity, f.message) for f in report.findings
    ]


def test_every_rule_has_its_own_file_of_tests(request):
    tested = {path.stem.removeprefix("test_") for path in (request.path.parent / "rules").glob("test_*.py")}
    assert tested == {rule.replace("-", "_") for rule in all_rules()}
