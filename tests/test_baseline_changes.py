"""What a baseline takes for the same finding, a worse one, and one that has ended."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from infrawise_py.providers import platforms
from infrawise_py.scan import diff, lint, load_report, scan
from tests.build import account, dlq, function, mapping, queue, report_of
from tests.code import linted, of, poller_yaml, queue_yaml, template, write
from tests.conftest import ROOT

FAULTY = template(queue_yaml(), poller_yaml())


def with_depth(depth):
    return report_of(account(function(), mapping(), queue(), dlq(depth=depth)))


@pytest.mark.parametrize(
    ("before", "now", "change"),
    [(7, 2007, "worsened"), (7, 15, "unchanged"), (2007, 2300, "unchanged"), (90, 7, "unchanged")],
)
def test_a_depth_has_slack(before, now, change):
    assert of(diff(with_depth(before), with_depth(now)), "dlq-not-empty")[0].change == change


def test_a_slow_climb_is_caught_once():
    night, changes = with_depth(100), []
    for depth in (140, 190, 250, 300):
        night = diff(night, with_depth(depth))
        changes.append(of(night, "dlq-not-empty")[0].change)
    assert changes == ["unchanged", "unchanged", "worsened", "unchanged"]


def test_a_wider_gap_and_more_queues():
    def report(timeout, queues):
        pairs = ((queue(f"q{n}", dlq=f"d{n}"), dlq(f"d{n}")) for n in range(queues))
        return report_of(
            account(
                function(timeout=timeout),
                mapping(),
                queue(visibility=10),
                dlq(),
                *(resource for pair in pairs for resource in pair),
            )
        )

    for now, change in ((report(300, 36), "worsened"), (report(35, 17), "unchanged")):
        compared = diff(report(30, 16), now)
        assert (of(compared)[0].change, of(compared, "dlq-unwatched")[0].change) == (change, change)


def test_a_baseline_from_the_first_release_can_worsen():
    old = load_report(ROOT / "recordings/v1-report.json")
    grown = [
        replace(finding, values="9000 messages") if finding.rule == "dlq-not-empty" else finding
        for finding in old.findings
    ]
    changed = {
        finding.rule for finding in diff(old, replace(old, findings=grown)).findings if finding.change != "unchanged"
    }
    assert changed == {"dlq-not-empty"}


@pytest.mark.parametrize(
    ("first", "second", "is_the_same"),
    [
        ("worker", "worker", True),
        ("shop-Worker-K3J9X2M4P7QA", "shop-Worker-a8Zt41LmQ0cV", True),
        ("shop-notifications", "shop-subscriptions", False),
        ("shop-OrderHandler", "shop-EmailHandler", False),
    ],
)
def test_what_is_made_anew(shop, first, second, is_the_same):
    source = shop.queue("jobs", visibility=1)
    uuid = shop.mapping(source, shop.function(first))
    before = scan()
    shop["lambda"].delete_event_source_mapping(UUID=uuid)
    shop["lambda"].delete_function(FunctionName=first)
    shop.mapping(source, shop.function(second))
    after = scan(baseline=before)
    assert (of(after)[0].change, len(after.baseline.fixed)) == (("unchanged", 0) if is_the_same else ("new", 1))


def test_a_disabled_mapping_fixes_nothing():
    def report(state):
        return report_of(account(function(timeout=100), mapping(state=state), queue(receives=2), dlq()))

    paused = diff(report("Enabled"), report("Disabled"))
    assert not paused.baseline.fixed and len(paused.baseline.not_rechecked) >= 2
    assert of(diff(paused, report("Enabled")))[0].change == "unchanged"


def test_files_that_move_end_or_are_left_out():
    before = linted(
        {"a/t.yaml": FAULTY, "b/gone.yaml": FAULTY.replace("Poll", "Take").replace("Jobs", "Work"), "c/t.yaml": FAULTY}
    )
    Path("a").rename("moved")
    Path("b/gone.yaml").unlink()
    after = diff(before, lint(".", exclude=["c"]))
    assert {finding.change for finding in after.findings} == {"unchanged"}
    assert {finding.scope for finding in after.baseline.fixed} == {"b/gone.yaml"}
    assert {finding.scope for finding in after.baseline.not_rechecked} == {"c/t.yaml"}


def test_a_copy_is_new():
    before = linted({"a.yaml": FAULTY})
    write({"b.yaml": FAULTY})
    assert {finding.change for finding in lint("b.yaml", baseline=before).findings} == {"new"}


# A rule's values, with the number in the baseline, the last that is within the slack, and the first that is worse.
COMMON_SLACK = [
    ("dlq-unwatched", "{} unwatched", 100, 124, 125),
    ("dlq-unwatched", "{} unwatched", 1, 3, 4),
    ("downstream-exhaustion", "demand {}, max_connections 50", 100, 149, 150),
    ("expires-before-dlq", "retries {} s, retention 60 s", 100, 199, 200),
]
AWS_SLACK = [
    *COMMON_SLACK,
    ("api-timeout", "integration 29 s, function {} s", 100, 199, 200),
    ("cap-exceeds-reservation", "reserved 10, caps {}", 100, 199, 200),
    ("competing-consumers", "{} consumers, same filter", 100, 119, 120),
    ("consumer-lag", "lag {} s, retention 65536 s", 1000, 1299, 1300),
    ("consumer-saturated", "age {} s, limit 10", 100, 299, 300),
    ("delivery-failing", "{} failed, 0 lost", 100, 199, 200),
    ("delivery-failing", "{} failed, 0 lost", 1, 10, 11),
    ("dlq-not-empty", "{} messages", 100, 199, 200),
    ("dlq-not-empty", "{} messages", 2, 11, 12),
    ("dlq-retention", "DLQ 60 s, source {} s", 100, 199, 200),
    ("duration-near-timeout", "p99 {} s, timeout 128 s", 100, 114.9, 115),
    ("events-lost", "{} lost", 100, 199, 200),
    ("events-lost", "{} lost", 1, 10, 11),
    ("failing-handler", "{} of 500 runs failed", 100, 199, 200),
    ("failures-never-reported", "batch size {}", 10, 49, 50),
    ("fan-out-exceeds-reservation", "Map {}, reserved 5", 20, 39, 40),
    ("filter-never-matches", "{} of 32 filters", 20, 23, 24),
    ("idle-provisioned-concurrency", "{} warm, 1% used", 100, 199, 200),
    ("low-max-receive-count", "maxReceiveCount {}", 4, 3, 2),
    ("partial-batch", "batch size {}", 10, 49, 50),
    ("pool-starvation", "demand {}, pool 1000", 2000, 2999, 3000),
    ("queue-backlog", "age {} s, retention 65536 s", 1000, 1299, 1300),
    ("queue-not-consumed", "{} messages", 100, 499, 500),
    ("queue-not-consumed", "{} messages", 2, 101, 102),
    ("redelivery", "{} receives, 10 deletes", 100, 499, 500),
    ("redelivery", "{} dead-lettered, 200 sent", 20, 99, 100),
    ("retry-amplification", "{} runs", 100, 199, 200),
    ("sqs-overpull", "reserved {}, maxReceiveCount 3", 20, 11, 10),
    ("sqs-overpull", "reserved 2, maxReceiveCount {}", 4, 3, 2),
    ("sqs-overpull", "reserved {}, no redrive policy", 20, 11, 10),
    ("task-timeout", "task 30 s, function {} s", 100, 199, 200),
    ("throttled", "{} throttles", 100, 299, 300),
    ("throttled", "{} throttles", 2, 101, 102),
    ("too-many-stream-readers", "{} readers", 20, 23, 24),
    ("unreserved-poller", "scales to {} concurrent invocations", 100, 199, 200),
    ("visibility-timeout", "visibility 30 s, timeout {} s", 100, 199, 200),
    ("visibility-timeout", "visibility 30 s, timeout 60 s, window {} s", 10, 79, 80),
]
AZURE_SLACK = [*COMMON_SLACK, ("visibility-timeout", "lease 30 s, timeout {} s", 100, 199, 200)]
SLACKS = {"aws": AWS_SLACK, "azure": AZURE_SLACK}


@pytest.mark.parametrize(
    ("provider", "rule", "values", "before", "within", "worse"),
    [(provider, *row) for provider, rows in SLACKS.items() for row in rows],
)
def test_how_much_a_finding_must_grow_to_be_worse(provider, rule, values, before, within, worse):
    report = with_depth(1) if provider == "aws" else lint(ROOT / "examples/clouds" / provider)

    def with_number(number):
        return replace(
            report, findings=[replace(report.findings[0], rule=rule, values=values.format(number), fails_in=[])]
        )

    changes = [diff(with_number(before), with_number(now)).findings[0].change for now in (within, worse)]
    assert changes == ["unchanged", "worsened"]


@pytest.mark.parametrize("provider", SLACKS)
def test_every_rule_that_can_grow_worse_has_its_slack_listed(provider):
    rules = platforms.provider(provider).rules().values()
    assert {rule.id for rule in rules if rule.worse} == {rule for rule, *_ in SLACKS[provider]}
