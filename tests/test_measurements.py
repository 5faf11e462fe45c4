"""What --metrics asks CloudWatch for, what it makes of the answers, and how findings from settings show them."""

import json
import math
from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infrawise_py.checking.engine import Needs
from infrawise_py.providers.aws.live.options import ReadOptions
from infrawise_py.providers.aws.live.recording import (
    READS,
    RecordedCall,
    RecordedScope,
    Recording,
    recorded_calls,
    save_recording,
)
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.catalog import every_inventory
from infrawise_py.render import render
from infrawise_py.scan import InfrawiseError, diff, scan
from tests import weeks
from tests.build import ACCOUNT, NOW, REGION, fn, q, report_of
from tests.canned import DENIED, GONE, configuration, functions, mappings, value, values
from tests.conftest import EXAMPLES, invoke
from tests.mcp_client import talk
from tests.tables import cases
from tests.weeks import (
    FLOWING,
    RUNNING,
    WHOLE_DAY,
    behind,
    failing_since,
    minutes_ago,
    on_a_queue,
    on_a_stream,
    queue_account,
    rising,
    rule_account,
    steps,
    stopped_since,
    stuck_since,
    swamped_since,
    week,
)

MEASURED_RULES = {rule.id for rule in AWS.rules().values() if rule.needs is Needs.METRICS}
THROTTLED = {"worker Throttles": steps(0, (30, 20)), "dead ApproximateNumberOfMessagesVisible": rising(30, 10)}
REFUSED = {"sale FailedInvocations": steps(None, (30, 10)), "sale Invocations": 10}
TWICE = {"jobs NumberOfMessagesReceived": steps(100, (60, 200)), "worker Duration": 8000}
WHOLE_BATCHES = {"FunctionResponseTypes": []}


def finding(inventory, rule):
    (match,) = (finding for finding in report_of(inventory).findings if finding.rule == rule)
    return match


def in_the_pool(used):
    return {"worker Throttles": steps(0, (30, 20)), "UnreservedConcurrentExecutions": steps(5, (30, used))}


@cases(
    ("rule", "inventory", "harm"),
    {
        "an overpull": (
            "sqs-overpull",
            on_a_queue(THROTTLED, cap=None, reserved=2),
            "worker was throttled 120 times since Dec 31 23:31 UTC, and 60 messages went to dead, "
            "though no run failed.",
        ),
        "an overpull beside errors": (
            "sqs-overpull",
            on_a_queue(THROTTLED | {"worker Errors": 1}, cap=None, reserved=2),
            "worker was throttled 120 times since Dec 31 23:31 UTC, and 60 messages went to dead.",
        ),
        "an overpull that throttled a few": (
            "sqs-overpull",
            on_a_queue({"worker Throttles": steps(0, (5, 9))}, cap=None, reserved=2),
            None,
        ),
        "an overpull that dead-lettered one": (
            "sqs-overpull",
            on_a_queue(
                {"worker Throttles": steps(0, (5, 1)), "dead ApproximateNumberOfMessagesVisible": rising(5, 1)},
                cap=None,
                reserved=2,
            ),
            "worker was throttled 1 time since Dec 31 23:56 UTC, and 1 message went to dead, though no run failed.",
        ),
        "an overpull last week": (
            "sqs-overpull",
            on_a_queue({"worker Throttles": steps(50, (WHOLE_DAY, 0))}, cap=None, reserved=2),
            None,
        ),
        "caps above the reservation": (
            "cap-exceeds-reservation",
            on_a_queue({"worker Throttles": steps(0, (300, 5), (290, 0))}, reserved=5),
            "worker was throttled 10 times from Dec 31 19:01 UTC to Dec 31 19:11 UTC.",
        ),
        "a reservation of 0": (
            "function-disabled",
            on_a_queue({"worker Throttles": steps(None, (5, 1)), "worker Invocations": None}, reserved=0),
            "worker was throttled 1 time since Dec 31 23:56 UTC.",
        ),
        "a full pool": (
            "pool-starvation",
            on_a_queue(in_the_pool(810), cap=None),
            "The pool was full, and throttled worker 120 times since Dec 31 23:31 UTC.",
        ),
        "a pool with room": ("pool-starvation", on_a_queue(in_the_pool(809), cap=None), None),
        "a disabled mapping": (
            "mapping-disabled",
            on_a_queue(stopped_since(15), depth=300, mapping={"State": "Disabled"}),
            "Nothing has been read from jobs since Dec 31 23:46 UTC, and it holds 300 messages.",
        ),
        "a disabled mapping on an empty queue": ("mapping-disabled", on_a_queue(mapping={"State": "Disabled"}), None),
        "a disabled mapping on a stream": (
            "mapping-disabled",
            on_a_stream({"worker Invocations": steps(9, (15, None))}, State="Disabled"),
            "Nothing has been read from clicks since Dec 31 23:46 UTC, and it has taken 3000 records.",
        ),
        "a missing permission": (
            "sender-not-permitted",
            behind(rule_account(), REFUSED, GetPolicy=GONE),
            "60 of 60 deliveries by sale failed since Dec 31 23:31 UTC. "
            "They were lost, since no dead-letter queue took them.",
        ),
        "a target among several": ("async-no-destination", behind(rule_account(None, None), REFUSED), None),
        "a bad record for a moment": ("stream-retry-forever", on_a_stream(stuck_since(5)), None),
        "a bad record": (
            "stream-retry-forever",
            on_a_stream(stuck_since(30)),
            "A shard has stood still since Dec 31 23:31 UTC while worker kept failing, and is 30 minutes behind.",
        ),
        "a slow stream": ("stream-retry-forever", on_a_stream(stuck_since(60) | {"worker Errors": 0}), None),
        "runs that outlast the visibility": (
            "visibility-timeout",
            on_a_queue(TWICE, visibility=5),
            "Runs outlasted the visibility timeout since Dec 31 23:01 UTC, and 1200 of 2400 receives from jobs were "
            "repeats.",
        ),
        "quick runs": ("visibility-timeout", on_a_queue(TWICE | {"worker Duration": 5000}, visibility=5), None),
        "slow runs and no repeats": ("visibility-timeout", on_a_queue({"worker Duration": 8000}, visibility=5), None),
        "dropped events": (
            "async-no-destination",
            behind(rule_account(), {"worker AsyncEventsDropped": steps(None, (5, 7))}),
            "Lambda dropped 7 events since Dec 31 23:56 UTC.",
        ),
        "discarded records": (
            "stream-no-destination",
            on_a_stream({"m0 DroppedEventCount": steps(0, (5, 7))}, MaximumRetryAttempts=1),
            "It discarded 7 records since Dec 31 23:56 UTC.",
        ),
        "whole batches": (
            "partial-batch",
            on_a_queue(failing_since(10), mapping=WHOLE_BATCHES),
            "200 runs of worker failed since Dec 31 23:51 UTC, and each one's whole batch was returned.",
        ),
        "the usual errors": ("partial-batch", on_a_queue({"worker Errors": 1}, mapping=WHOLE_BATCHES), None),
        "errors that may be another trigger's": (
            "partial-batch",
            behind(rule_account() | queue_account(mapping=WHOLE_BATCHES), FLOWING | failing_since(10)),
            None,
        ),
        "no DLQ": (
            "missing-dlq",
            on_a_queue(failing_since(10), receives=None),
            "200 runs of worker failed since Dec 31 23:51 UTC, and their messages went back to the queue.",
        ),
    },
)
def test_the_harm_of_a_finding_from_settings(rule, inventory, harm):
    observed = finding(inventory, rule).observed
    assert (observed and observed.message) == harm


def test_measurements_add_traffic_and_change_no_id():
    account = queue_account(cap=None, reserved=2, visibility=5)
    plain = report_of(week({}, {"days": None, "recent_minutes": None}, **account).inventory).findings
    measured = report_of(week(RUNNING | FLOWING | THROTTLED | {"worker Invocations": 10}, **account).inventory).findings
    assert {finding.id for finding in plain} < {finding.id for finding in measured}
    assert {(finding.traffic, finding.observed) for finding in plain} == {(None, None)}
    traffic = {finding.rule: finding.traffic for finding in measured}
    assert (traffic["sqs-overpull"], traffic["visibility-timeout"]) == (2880, 28_800)


@cases(
    ("durations", "errors", "said"),
    {
        "slow all day": (9000, 0, "was 9 s since before Dec 31 00:01 UTC, 90% of its 10 s timeout, so a small"),
        "slow this morning": (steps(500, (600, 9000), (540, 500)), 0, "from Dec 31 14:01 UTC to Dec 31 15:01 UTC"),
        "slow last week": (steps(9000, (WHOLE_DAY, 500)), 0, None),
        "one slow moment": (steps(500, (600, 9000), (595, 500)), 0, None),
        "timing out just now": (steps(500, (10, 10_003)), steps(0, (10, 90)), "since Dec 31 23:51 UTC, 100%"),
        "failing fast": (500, steps(0, (10, 90)), None),
        "the timeout was cut": (steps(24_000, (20, 10_000)), steps(0, (20, 90)), "lowered, it was 24 s"),
        "cut once the code was quick": (steps(24_000, (300, 500)), 0, None),
        "cut, and not run since": (24_000, 0, "24 s since before"),
    },
)
def test_the_p99_is_that_of_the_present_timeout(durations, errors, said):
    report = report_of(on_a_queue({"worker Duration": durations, "worker Errors": errors}, visibility=600))
    messages = [finding.message for finding in report.findings if finding.rule == "duration-near-timeout"]
    assert [said in message for message in messages] == ([True] if said else [])


def test_a_timeout_is_raised_to_what_the_runs_took_before_it_was_cut():
    inventory = on_a_queue({"worker Duration": steps(24_000, (20, 10_000))}, visibility=600)
    assert finding(inventory, "duration-near-timeout").fix.changes[-1].value == 36


@cases(
    ("rule", "inventory", "times"),
    {
        "a queue": (
            "queue-backlog",
            on_a_queue({"jobs ApproximateAgeOfOldestMessage": steps(1, (90, 200_000))}),
            (90, None),
        ),
        "a stream": ("consumer-lag", on_a_stream({"worker IteratorAge": steps(1, (300, 5e7), (240, 1))}), (300, 240)),
    },
)
def test_an_old_backlog_says_when(rule, inventory, times):
    observed = finding(inventory, rule).observed
    assert (minutes_ago(observed.since), minutes_ago(observed.until)) == times


def test_a_healthy_consumer_is_billed_for_totals_alone():
    aws = week(RUNNING | FLOWING | {"Throttles": 0, "worker Errors": 0.2}, **queue_account())
    assert sorted(aws.billed) == sorted(
        [
            *FLOWING.keys() - {"jobs ApproximateNumberOfMessagesVisible"},
            "Throttles",
            *RUNNING.keys() - {"worker Throttles"},
        ]
    )
    assert {
        query["MetricStat"]["Period"] for asked in aws.asked("GetMetricData") for query in asked["MetricDataQueries"]
    } == {3600, 86_400}
    assert aws.notices == [
        f"Requesting 3 metrics for {ACCOUNT}/{REGION}. CloudWatch bills each one.",
        f"Requesting 5 more for {ACCOUNT}/{REGION}, which makes 8 metrics.",
    ]
    assert "ListProvisionedConcurrencyConfigs" not in aws.calls


def test_what_is_idle_costs_one_metric_and_what_has_no_trigger_none():
    account = queue_account() | {"ListFunctions": functions(configuration(), configuration("loner"))}
    aws = week({"Throttles": 0, "loner Throttles": 5}, **account)
    assert sorted(aws.billed) == ["Throttles", "jobs NumberOfMessagesReceived", "worker Invocations"]
    coverage = {entry.rule: entry for entry in report_of(aws.inventory).coverage}
    assert list(coverage["throttled"].passed_over.values()) == [1]
    assert {coverage[rule].unknown for rule in MEASURED_RULES} == {0}

    everything = week({"loner Throttles": 5}, {"all_functions": True}, **account).inventory
    assert finding(everything, "throttled").resource == fn("loner")


def test_many_queries_are_split_to_fit_a_request_and_its_reply():
    names = [f"f{number}" for number in range(501)]
    throttled = {f"{name} Throttles": steps(None, (5, 1)) for name in names[:200]}
    aws = week(throttled, {"all_functions": True}, ListFunctions=functions(*map(configuration, names)))
    sizes = Counter()
    for asked in aws.asked("GetMetricData"):
        period = asked["MetricDataQueries"][0]["MetricStat"]["Period"]
        sizes[period] = max(sizes[period], len(asked["MetricDataQueries"]))
    assert sizes == {3600: 500, 300: 100_800 // 289}


IN_USE = {"worker worker:live ProvisionedConcurrencyUtilization": steps(0.1, (WHOLE_DAY, 0.05))}
ON_AN_ALIAS = {
    "ListEventSourceMappings": mappings(q(), to=f"{fn()}:live"),
    "ListAliases": {"Aliases": [{"Name": "live", "FunctionVersion": "1"}]},
}


@cases(
    ("series", "options", "replies", "use"),
    {
        "in use": (RUNNING | IN_USE, {}, {}, 0.1),
        "idle behind an alias": ({}, {}, ON_AN_ALIAS, 0.0),
        "an alias that runs without it": (RUNNING, {}, ON_AN_ALIAS, None),
        "idle, and nothing names it": (RUNNING, {}, {}, None),
        "with every function": (RUNNING, {"all_functions": True}, {}, 0.0),
        "with a role that cannot list metrics": (RUNNING, {}, {"ListMetrics": DENIED}, 0.0),
    },
)
def test_provisioned_concurrency_is_asked_for_where_something_points_to_it(series, options, replies, use):
    warm = {"FunctionArn": f"{fn()}:live", "AllocatedProvisionedConcurrentExecutions": 9}
    replies = {"ListProvisionedConcurrencyConfigs": {"ProvisionedConcurrencyConfigs": [warm]}} | replies
    aws = week(series, options, **queue_account() | replies)
    found = [values(capacity, "allocated", "peak_use") for capacity in aws.inventory.warm_capacity.known()]
    assert found == ([] if use is None else [(9, use)])
    assert aws.reading.unread == []


@cases(
    ("status", "errors"),
    {
        "cut short": ("PartialData", "unread: CloudWatch answered PartialData for Invocations"),
        "forbidden": ("Forbidden", "unread: CloudWatch answered Forbidden for Invocations"),
        "left out": (None, "unread: CloudWatch answered nothing for Invocations"),
    },
)
def test_a_metric_without_a_whole_answer_is_not_zero(status, errors):
    def answer(params):
        results = [{"Id": query["Id"], "StatusCode": status} for query in params["MetricDataQueries"]]
        return {"MetricDataResults": results if status else []}

    aws = week({}, **queue_account(), GetMetricData=answer)
    assert value(aws.inventory.function(fn()).errors) == errors
    assert (fn(), status) in {(entry.resource, entry.code) for entry in aws.reading.unread}


def in_two_pages(cloudwatch):
    def answer(params):
        is_first, results = "NextToken" not in params, []
        for result in cloudwatch.data(params)["MetricDataResults"]:
            part = slice(3) if is_first else slice(3, None)
            halves = {key: result[key][part] for key in ("Timestamps", "Values")}
            results.append(result | halves | {"StatusCode": "PartialData" if is_first else "Complete"})
        return {"MetricDataResults": results, "NextToken": "more" if is_first else None}

    return answer


def recorded(aws, edit=lambda calls: calls):
    calls = edit(recorded_calls(aws.gateway))
    options = ReadOptions(days=7, recent_minutes=WHOLE_DAY)
    save_recording("scan.json", Recording(1, NOW, options, [RecordedScope(ACCOUNT, REGION, calls=calls)], reads=READS))
    return scan(replay="scan.json")


def test_pages_are_joined_live_and_in_a_replay():
    series = RUNNING | FLOWING | failing_since(120)
    whole = report_of(week(series, **queue_account()).inventory).findings
    aws = week({}, **queue_account(), GetMetricData=in_two_pages(weeks.CloudWatch(series)))
    assert report_of(aws.inventory).findings == whole
    assert recorded(aws).findings == whole
    assert recorded(aws, lambda calls: calls[::-1]).findings == whole


def test_a_replay_blocks_only_what_its_recording_lacks():
    def without_detail(calls):
        return [call for call in calls if '"Period": 300' not in json.dumps(call.params)]

    report = recorded(week(RUNNING | FLOWING | failing_since(120), **queue_account()), without_detail)
    reasons = {entry.rule: entry.reasons for entry in report.coverage}
    assert (reasons["failing-handler"], reasons["throttled"]) == ({"Errors is not in the recording": 1}, {})


def test_a_replay_repeats_a_denial():
    report = recorded(week({}, **queue_account(), GetMetricData=DENIED))
    assert [(entry.operation, entry.reason) for entry in report.unread] == [("GetMetricData", "denied")]


def test_one_query_that_fails_at_aws_makes_the_scan_incomplete():
    cloudwatch = weeks.CloudWatch(RUNNING | FLOWING)

    def answer(params):
        results = cloudwatch.data(params)["MetricDataResults"]
        for query, result in zip(params["MetricDataQueries"], results, strict=True):
            if query["MetricStat"]["Metric"]["MetricName"] == "Errors":
                result |= {"Timestamps": [], "Values": [], "StatusCode": "InternalError"}
        return {"MetricDataResults": results}

    report = recorded(week({}, **queue_account(), GetMetricData=answer))
    assert [(entry.operation, entry.resource, entry.reason) for entry in report.unread] == [
        ("GetMetricData", fn(), "unavailable")
    ]
    assert "failed at AWS (InternalError): worker" in invoke("scan", "--replay", "scan.json", status=3).stdout


def test_a_denial_says_that_a_scan_can_do_without_metrics():
    text = render(recorded(week({}, **queue_account(), GetMetricData=DENIED)), "text")
    assert "you can also drop --metrics" in " ".join(text.split())


def test_a_replay_refuses_other_days_than_were_recorded():
    report = recorded(week(RUNNING | FLOWING, **queue_account()))
    assert scan(replay="scan.json", metrics=True, days=7).findings == report.findings
    with pytest.raises(InfrawiseError, match="--days cannot change the period that was recorded"):
        scan(replay="scan.json", metrics=True, days=14)


def test_a_measured_rule_is_not_explained_as_one_that_lint_fixes():
    assert [rule for rule in MEASURED_RULES if "lint --" in AWS.rules()[rule].explanation] == []


def test_evidence_is_rounded():
    evidence = finding(on_a_queue({"worker Duration": 9123.456789}), "duration-near-timeout").evidence
    assert {fact.name: fact.value for fact in evidence}["Duration p99"] == 9.123


def test_a_damaged_query_in_a_recording_is_named():
    damaged = RecordedCall("cloudwatch:GetMetricData", {"MetricDataQueries": 3}, reply={})
    with pytest.raises(InfrawiseError, match="GetMetricData is damaged"):
        recorded(week({}, **queue_account()), lambda calls: [*calls, damaged])


def noisy(chance, level):
    """Gives counts around a level that has a daily cycle, and a different draw at each step."""
    drawn, phase = {}, chance.uniform(0, math.tau)

    def at(ago):
        mean = level * (1 + math.sin(phase + math.tau * ago / WHOLE_DAY) / 2)
        return drawn.setdefault(ago, max(0, round(chance.gauss(mean, math.sqrt(mean)))))

    return at


def ordinary_week(chance):
    sent, error_share, errors = noisy(chance, chance.choice([0.3, 5, 80, 3000])), chance.choice([0, 0.002, 0.02]), {}

    def failed(ago):
        mean = sent(ago) * error_share
        return errors.setdefault(ago, int(mean) + (chance.random() < mean % 1))

    return {
        "worker Invocations": lambda ago: sent(ago) + failed(ago) or None,
        "worker Errors": failed,
        "worker Duration": 500,
        "worker ConcurrentExecutions": 10,
        "jobs NumberOfMessagesSent": sent,
        "jobs NumberOfMessagesReceived": lambda ago: sent(ago) + failed(ago),
        "jobs NumberOfMessagesDeleted": sent,
        "jobs ApproximateNumberOfMessagesVisible": noisy(chance, 0.2),
        "jobs ApproximateAgeOfOldestMessage": lambda ago: 60 * min(failed(ago), 3),
    }


few = settings(max_examples=max(EXAMPLES // 4, 10))


@few
@given(st.randoms(use_true_random=True))
def test_an_ordinary_week_gives_no_measured_finding(chance):
    inventory = on_a_queue(ordinary_week(chance), depth=chance.choice([0, 2]), mapping=weeks.FILTER | WHOLE_BATCHES)
    assert [finding.message for finding in report_of(inventory).findings if finding.observed] == []


@few
@given(st.randoms(use_true_random=True), st.integers(4, 280), st.sampled_from([0.2, 0.6, 1.0]))
def test_the_onset_of_failures_is_found_among_noise(chance, step, share):
    runs, onset = noisy(chance, 200), 5 * step
    errors = steps(noisy(chance, 1), (onset, lambda ago: round(share * runs(ago))))
    observed = finding(on_a_queue({"worker Invocations": runs, "worker Errors": errors}), "failing-handler").observed
    assert minutes_ago(observed.since) == onset
    assert observed.count == sum(errors(ago) for ago in range(onset, 0, -5))
    assert {len(chart.values) <= 36 for chart in observed.series} == {True}


INCIDENTS = [
    failing_since(120),
    swamped_since(60),
    swamped_since(60) | failing_since(60),
    swamped_since(90, concurrency=4),
    {"jobs ApproximateAgeOfOldestMessage": steps(1, (300, 200_000), (100, 1))},
    stopped_since(90),
    THROTTLED | {"jobs NumberOfMessagesReceived": steps(100, (30, 400))},
    {"jobs NumberOfMessagesReceived": steps(100, (30, 400))},
    {"worker Invocations": steps(50, (90, None))},
    {"worker Invocations": steps(50, (90, None)), "worker Throttles": steps(0, (90, 5))},
]


@few
@given(st.randoms(use_true_random=True), st.sampled_from(INCIDENTS))
def test_a_metric_that_fails_never_becomes_a_claim(chance, incident):
    series, account = RUNNING | FLOWING | incident, queue_account(depth=500, mapping=weeks.FILTER)
    cloudwatch = weeks.CloudWatch(series)

    def failing_at_random(params):
        results = cloudwatch.data(params)["MetricDataResults"]
        broken = {"Timestamps": [], "Values": [], "StatusCode": "InternalError"}
        return {"MetricDataResults": [result | broken if chance.random() < 0.15 else result for result in results]}

    whole, partly = week(series, **account).inventory, week({}, **account, GetMetricData=failing_at_random).inventory
    for truth, seen in zip(AWS.run(whole), AWS.run(partly), strict=True):
        true_findings = {found.subject: found.verdict.severity for found in truth.found}
        assert {found.subject: found.verdict.severity for found in seen.found}.items() <= true_findings.items()
        assert true_findings.keys().isdisjoint(seen.passed), truth.rule.id


@pytest.mark.parametrize("incident", INCIDENTS)
def test_a_saved_report_keeps_the_conclusions_and_few_points(incident):
    report = report_of(on_a_queue(incident, depth=500, mapping=weeks.FILTER))
    again = report_of(*every_inventory(msgspec.json.decode(msgspec.json.encode(report), type=type(report))))
    assert [(f.id, f.message, f.observed, f.traffic) for f in again.findings] == [
        (f.id, f.message, f.observed, f.traffic) for f in report.findings
    ]
    assert any(finding.observed for finding in report.findings)
    assert len(msgspec.json.encode(report.inventory)) < 6000


OVERPULL = {"cap": None, "reserved": 2}
ENDED = {"worker Throttles": steps(0, (600, 20), (570, 0))}


@cases(
    ("before", "now", "change"),
    {
        "its harm begins": (on_a_queue(**OVERPULL), on_a_queue(THROTTLED, **OVERPULL), "worsened"),
        "it goes on": (on_a_queue(THROTTLED, **OVERPULL), on_a_queue(THROTTLED, **OVERPULL), "unchanged"),
        "it ends": (on_a_queue(THROTTLED, **OVERPULL), on_a_queue(ENDED, **OVERPULL), "unchanged"),
        "it comes back": (on_a_queue(ENDED, **OVERPULL), on_a_queue(THROTTLED, **OVERPULL), "worsened"),
        "it was not measured before": (
            week({}, {"days": None}, **queue_account(**OVERPULL)).inventory,
            on_a_queue(THROTTLED, **OVERPULL),
            "unchanged",
        ),
    },
)
def test_harm_against_a_baseline(before, now, change):
    compared = diff(report_of(before), report_of(now))
    assert [finding.change for finding in compared.findings if finding.rule == "sqs-overpull"] == [change]


@cases(
    ("now", "fixed"),
    {
        "it runs well": (on_a_queue(), True),
        "it no longer runs": (on_a_queue({"worker Invocations": None}), False),
        "its metrics are denied": (behind(queue_account(), GetMetricData=DENIED), False),
        "they were not asked for": (week({}, {"days": None}, **queue_account()).inventory, False),
    },
)
def test_failures_are_fixed_only_by_good_runs(now, fixed):
    baseline = diff(report_of(on_a_queue(failing_since(120))), report_of(now)).baseline
    assert [finding.rule for finding in (baseline.fixed if fixed else baseline.not_rechecked)] == ["failing-handler"]


def test_every_format_carries_what_was_observed():
    report = report_of(on_a_queue(THROTTLED, **OVERPULL))
    overpull = next(finding for finding in report.findings if finding.rule == "sqs-overpull")
    for name in ("text", "markdown", "html", "csv", "ndjson", "sarif"):
        assert "60 messages went to dead" in " ".join(render(report, name).split()), name
    text = render(report, "text")
    assert text.index("Medium, observed") < text.index("update-event-source-mapping") < text.index("\nCoverage\n")
    assert "Dec 31 22:01 UTC to Jan 1 00:01 UTC, 5 minutes a bar\n" in text
    assert f"{'_' * 18}██████  worker throttles, peak 20\n" in text
    assert f"{'_' * 18}▂▃▄▆▇█  dead waiting, peak 60\n" in text

    labels = f'account="{ACCOUNT}",region="{REGION}",rule="sqs-overpull",severity="medium",resource="worker"'
    prometheus = render(report, "prometheus")
    for name, sample in {"": 1, "_amount": 120, "_since_timestamp_seconds": int(NOW.timestamp()) - 29 * 60}.items():
        assert f'infrawise_observed{name}{{{labels},id="{overpull.id}"}} {sample}\n' in prometheus

    page = render(report, "html")
    assert '<path d="M450 40v-40H475V40z' in page
    assert '<path class="onset" d="M450.0 0V40"/>' in page


def test_the_demo_shows_what_is_failing_through_mcp():
    (answer,) = talk(["--demo", "--metrics"], ("list_findings", {}))
    observed = {line["rule"]: line for line in answer["findings"] if "observedSince" in line}
    assert observed.keys() >= {"failing-handler", "events-lost", "sqs-overpull"}
    assert "14 messages went to emails-dlq" in observed["sqs-overpull"]["message"]
    assert observed["sqs-overpull"]["traffic"] > 0
