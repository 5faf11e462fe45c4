"""What `why` makes of a path's metrics: the cause and its onset, what is ruled out, and when all is well."""

import json
import random

import pytest
from msgspec.structs import replace

from infrawise_py.render import Style
from infrawise_py.render.why import SCREEN, as_html, as_json, as_text
from tests import incidents
from tests.build import fn
from tests.canned import DENIED, CannedAws, attributes, by_queue
from tests.conftest import ROOT
from tests.weeks import (
    FILTER,
    FLOWING,
    HOUR,
    RUNNING,
    WEEK,
    WHOLE_DAY,
    CloudWatch,
    failing_since,
    minutes_ago,
    queue_account,
    rising,
    rule_account,
    steps,
    stopped_since,
    stream_account,
    stuck_since,
    swamped_since,
    topic_account,
)

REDRIVING = {"ListDeadLetterSourceQueues": by_queue(jobs={}, dead={"queueUrls": [incidents.JOBS_URL]})}
ON_A_STREAM = {"worker IteratorAge": 1000, "clicks IncomingRecords": 1000}
BEHIND_A_RULE = {"sale TriggeredRules": 100, "sale Invocations": 100}


def asked(name, series, account, *records, minutes=3 * HOUR, **replies):
    cloudwatch = CloudWatch(RUNNING | FLOWING | ON_A_STREAM | BEHIND_A_RULE | series)
    measured = {"GetMetricData": cloudwatch.data, "LookupEvents": incidents.trail(*records)}
    return CannedAws(**account | REDRIVING | measured | replies).why(name, days=7, recent_minutes=minutes)


def stops(ago, *metrics):
    return dict.fromkeys(metrics, steps(100, (ago, None)))


def not_running(ago):
    return stops(ago, "worker Invocations", "worker Duration")


def nothing_sent(ago):
    queue = (f"jobs NumberOfMessages{what}" for what in ("Sent", "Received", "Deleted"))
    return not_running(ago) | stops(ago, *queue)


def throttled(ago):
    return {"worker Throttles": steps(0, (ago, 400)), "dead ApproximateNumberOfMessagesVisible": rising(ago, 50)}


def timing_out(ago):
    return failing_since(ago) | {"worker Duration": steps(2000, (ago, 10_000))}


# Each has the name that is asked about, the series since some minutes ago, the account, and the measured causes.
INCIDENTS = {
    "errors": ("jobs", failing_since, queue_account(), ["failing-handler"]),
    "timeouts": ("worker", timing_out, queue_account(), ["duration-near-timeout", "failing-handler"]),
    "an overpull": ("dead", throttled, queue_account(cap=None, reserved=2, dead=99), ["sqs-overpull", "throttled"]),
    "a reservation of 0": (
        "worker",
        lambda ago: throttled(ago) | not_running(ago),
        queue_account(reserved=0),
        ["function-disabled"],
    ),
    "a full pool": (
        "worker",
        lambda ago: throttled(ago) | {"UnreservedConcurrentExecutions": steps(10, (ago, 900))},
        queue_account(),
        ["pool-starvation", "throttled"],
    ),
    "a disabled mapping": (
        "jobs",
        lambda ago: stopped_since(ago) | not_running(ago),
        queue_account(mapping={"State": "Disabled"}, depth=500),
        ["mapping-disabled"],
    ),
    "a filter": ("jobs", not_running, queue_account(mapping=FILTER), ["filter-drops-all"]),
    "a spike": ("jobs", swamped_since, queue_account(depth=5000), ["consumer-saturated"]),
    "a bad record": ("clicks", stuck_since, stream_account(), ["stream-retry-forever"]),
    "a producer": ("jobs", nothing_sent, queue_account(), ["producer-stopped"]),
    "a rule that matches nothing": (
        "sale",
        lambda ago: not_running(ago) | stops(ago, *BEHIND_A_RULE),
        rule_account(),
        ["producer-stopped"],
    ),
    "dropped events": (
        "sale",
        lambda ago: failing_since(ago) | {"worker AsyncEventsDropped": steps(0, (ago, 30))},
        rule_account(),
        ["failing-handler", "events-lost"],
    ),
}


def measured(diagnosis):
    return [cause.rule for cause in diagnosis.causes if cause.certainty == "measured"]


@pytest.mark.parametrize("ago", [20, 125])
@pytest.mark.parametrize("incident", INCIDENTS)
def test_the_mechanism_comes_first_with_its_onset(incident, ago):
    name, series, account, expected = INCIDENTS[incident]
    diagnosis = asked(name, series(ago), account)
    assert (
        measured(diagnosis)[: len(expected)] == expected == [cause.rule for cause in diagnosis.causes][: len(expected)]
    )
    assert minutes_ago(diagnosis.onset) == ago and not diagnosis.healthy and diagnosis.complete
    assert not {*expected} & {*diagnosis.ruled_out, *diagnosis.unknown}


@pytest.mark.parametrize("incident", INCIDENTS)
def test_the_answer_fits_a_screen_and_keeps_its_first_command(incident):
    name, series, account, _ = INCIDENTS[incident]
    changes = [incidents.configured(minutes, timeout=minutes) for minutes in range(10, 170, 20)]
    diagnosis = asked(name, series(60), account, *changes)
    text = as_text(diagnosis, Style(width=80))
    assert text.count("\n") <= SCREEN and f"1. {diagnosis.causes[0].rule} (measured" in text
    assert all(command.command.split("\n")[0] in text for command in diagnosis.next[:1])


@pytest.mark.parametrize("seed", range(30))
def test_an_unread_metric_neither_rules_out_the_cause_nor_makes_it_healthy(seed):
    chance = random.Random(seed)
    name, series, account, expected = INCIDENTS[chance.choice(sorted(INCIDENTS))]
    cloudwatch = CloudWatch(RUNNING | FLOWING | ON_A_STREAM | BEHIND_A_RULE | series(60))

    def with_holes(params):
        results = cloudwatch.data(params)["MetricDataResults"]
        for result in results:
            if chance.random() < 0.4:
                result.update(StatusCode="Forbidden", Timestamps=[], Values=[])
        return {"MetricDataResults": results}

    diagnosis = asked(name, {}, account, GetMetricData=with_holes)
    assert not diagnosis.healthy and expected[0] not in diagnosis.ruled_out


def test_denied_metrics_leave_what_the_settings_allow():
    diagnosis = asked("dead", {}, queue_account(cap=None, reserved=2), GetMetricData=DENIED)
    assert [(cause.rule, cause.certainty) for cause in diagnosis.causes] == [("sqs-overpull", "possible")]
    assert not diagnosis.complete and not diagnosis.healthy and "failing-handler" in diagnosis.unknown


@pytest.mark.parametrize("name", ["jobs", "worker", "dead"])
def test_old_trouble_and_usual_errors_are_healthy(name):
    series = {"worker Errors": steps(1, (6 * WHOLE_DAY, 100), (6 * WHOLE_DAY - HOUR, 1))}
    diagnosis = asked(name, series, queue_account(cap=None, reserved=2))
    assert diagnosis.healthy and not measured(diagnosis) and diagnosis.onset is None
    assert "It is healthy: in the last 3 hours, worker ran 3600 times, with 36 errors." in diagnosis.symptom
    assert diagnosis.reasons["failing-handler"] == "only 36 of 3600 runs failed"
    assert diagnosis.reasons["sqs-overpull"] == "nothing was throttled"


def test_a_window_that_the_dead_letters_came_before_rules_nothing_out():
    series = {"dead ApproximateNumberOfMessagesVisible": 99}
    diagnosis = asked("dead", series, queue_account(cap=None, reserved=2, dead=99))
    assert [cause.rule for cause in diagnosis.causes] == ["sqs-overpull"] and not diagnosis.healthy
    assert "failing-handler" in diagnosis.unknown and any("longer --since" in note for note in diagnosis.notes)


def test_a_few_dead_letters_point_to_their_messages():
    series = {"worker Errors": steps(0, (60, 5), (55, 0)), "dead ApproximateNumberOfMessagesVisible": steps(0, (55, 1))}
    (cause,) = asked("dead", series, queue_account(dead=1)).causes
    assert "failed 5 of 3600 runs" in cause.message and "1 message failed every try" in cause.message


def test_trouble_that_is_over_says_when_it_stopped_and_ranks_below_what_goes_on():
    over = {"worker Duration": steps(2000, (150, 10_000), (120, 2000)), "worker Errors": steps(0, (150, 100), (120, 0))}
    assert ", and stopped at " in asked("jobs", over, queue_account()).symptom
    diagnosis = asked("jobs", over | swamped_since(60), queue_account(depth=5000))
    assert (measured(diagnosis)[0], minutes_ago(diagnosis.onset)) == ("consumer-saturated", 60)


def test_an_onset_before_the_window_asks_for_a_longer_one():
    diagnosis = asked("worker", throttled(5 * HOUR), queue_account(cap=None, reserved=2))
    assert "began before" in diagnosis.symptom and any("longer --since" in note for note in diagnosis.notes)
    longer = asked("worker", throttled(5 * HOUR), queue_account(cap=None, reserved=2), minutes=6 * HOUR)
    assert minutes_ago(longer.onset) == 5 * HOUR


def office_hours(closing, *, stopped=0):
    """Gives traffic for ten hours a day. Today's end is so many minutes ago, or if that is negative, still to come."""
    return lambda ago: 100 if ago > stopped and 0 < (ago - closing) % WHOLE_DAY <= 10 * HOUR else None


TRAFFIC = {
    "it closes at this time each day": (office_hours(40), False),
    "it stopped hours before closing": (office_hours(-5 * HOUR, stopped=40), True),
    "it is two days old": (steps(None, (2 * WHOLE_DAY, 100), (40, None)), True),
    "it rested at this time last week too": (steps(None, (WEEK - WHOLE_DAY, 100), (40, None)), False),
    "it comes once an hour": (lambda ago: 100 if ago % HOUR == 45 else None, False),
    "too little was to be expected": (steps(1, (40, None)), False),
}


@pytest.mark.parametrize("window", [HOUR, 3 * HOUR, 2 * WHOLE_DAY])
@pytest.mark.parametrize("case", TRAFFIC)
def test_a_stopped_producer_is_told_from_a_pause(case, window):
    traffic, has_stopped = TRAFFIC[case]
    diagnosis = asked("jobs", dict.fromkeys(nothing_sent(0), traffic), queue_account(), minutes=window)
    assert measured(diagnosis) == (["producer-stopped"] if has_stopped else [])
    assert ("which is not unusual for it" in diagnosis.symptom) == (not has_stopped)


def test_the_change_nearest_before_the_onset_is_first_and_can_be_undone():
    earlier, cause = incidents.configured(150, timeout=30), incidents.configured(62, timeout=10)
    diagnosis = asked(
        "worker", timing_out(60), queue_account(), earlier, cause, incidents.configured(5, memorySize=256)
    )
    first = json.loads(as_json(diagnosis, Style()))["changes"][0]
    assert (first["setting"], first["from"], first["to"], first["by"]) == ("Timeout", 30, 10, "deploy")
    assert diagnosis.next[0].undoes and diagnosis.next[0].command.endswith("--timeout 30")


def test_a_change_long_before_the_onset_is_not_offered_for_undoing():
    changes = incidents.configured(170, timeout=30), incidents.configured(150, timeout=10)
    assert not asked("worker", failing_since(60), queue_account(), *changes).has_an_undo


def test_the_page_marks_the_onset_and_each_change_and_keeps_names_as_text():
    diagnosis = asked("worker", timing_out(60), queue_account(), incidents.configured(62, timeout=10))
    changes = [replace(change, by="<script>") for change in diagnosis.changes]
    page = as_html(replace(diagnosis, changes=changes), Style())
    assert "<script" not in page and "&lt;script&gt;" in page
    assert 'class="onset"' in page and 'class="change"' in page and "Duration p99" in page


def test_without_metrics_a_filter_is_a_suspect_and_a_low_is_only_named():
    diagnosis = asked("jobs", {}, queue_account(mapping=FILTER, receives=3), GetMetricData=DENIED)
    assert (diagnosis.causes[0].rule, diagnosis.causes[0].certainty) == ("filter-drops-all", "possible")
    text = as_text(diagnosis, Style())
    assert "--query FilterCriteria" in text and "Also possible: low-max-receive-count." in text
    assert "filter-drops-all" in asked("jobs", {}, queue_account(mapping=FILTER)).ruled_out


def test_of_possible_causes_the_one_whose_setting_was_changed_leads():
    account = queue_account(mapping=FILTER, visibility=5)
    refiltered = incidents.remapped(30, filterCriteria={})
    assert asked("jobs", {}, account, GetMetricData=DENIED).causes[0].rule == "visibility-timeout"
    assert asked("jobs", {}, account, refiltered, GetMetricData=DENIED).causes[0].rule == "filter-drops-all"


def test_a_small_share_of_failures_counts_if_it_is_far_above_the_usual():
    canary = asked("worker", {"worker Errors": steps(0, (60, 6))}, queue_account())
    assert (measured(canary), minutes_ago(canary.onset)) == (["failing-handler"], 60)
    assert asked("worker", {"worker Errors": 6}, queue_account()).healthy


def sending(level):
    return dict.fromkeys(nothing_sent(0).keys() - {"worker Duration"}, level)


SHIFTS = {
    "traffic falls": (sending(steps(100, (60, 5))), "95% less has reached jobs since"),
    "runs slow down": ({"worker Duration": steps(500, (60, 6000))}, "have taken 6 s since"),
    "traffic falls at this time each day": (sending(lambda ago: 5 if (60 - ago) % WHOLE_DAY < 300 else 100), None),
    "a burst ends": (sending(steps(100, (150, 900), (60, 100))), None),
    "traffic ebbs slowly": (sending(lambda ago: 100 + min(ago, 200) // 2), None),
    "one slow quarter of an hour": ({"worker Duration": steps(500, (60, 6000), (45, 500))}, None),
}


@pytest.mark.parametrize("case", SHIFTS)
def test_a_sudden_and_unusual_change_of_level_is_named(case):
    series, words = SHIFTS[case]
    diagnosis = asked("jobs", series, queue_account())
    assert diagnosis.quiet and diagnosis.healthy == (words is None) and (words or "") in diagnosis.symptom
    assert minutes_ago(diagnosis.onset) == (60 if words else None)


def test_slower_runs_are_not_answered_with_a_higher_cap():
    diagnosis = asked("jobs", swamped_since(60) | SHIFTS["runs slow down"][0], queue_account(depth=5000))
    assert diagnosis.causes[0].fix.advice.startswith("Find why runs of worker now take 6 s.")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (incidents.record(30, "sqs:PurgeQueue", {"queueUrl": incidents.JOBS_URL}), "jobs was purged"),
        (incidents.remapped(30, "DeleteEventSourceMapping", uuid="m9"), "A part of its path was removed"),
    ],
    ids=["a purge", "a deleted mapping"],
)
def test_what_leaves_no_trace_in_the_metrics_is_not_healthy(change, words):
    diagnosis = asked("jobs", {}, queue_account(), change)
    assert not diagnosis.healthy and words in diagnosis.symptom


def test_a_rule_with_no_target_is_not_healthy():
    assert not asked("sale", {}, rule_account(), ListTargetsByRule={"Targets": []}).healthy


def test_a_pause_that_stopped_failures_is_not_undone():
    series = not_running(20) | stopped_since(20) | {"worker Errors": steps(0, (100, 100), (20, None))}
    account = queue_account(mapping={"State": "Disabled"}, depth=500)
    diagnosis = asked("jobs", series, account, incidents.remapped(21, enabled=False))
    assert measured(diagnosis)[:2] == ["failing-handler", "mapping-disabled"] and not diagnosis.has_an_undo
    assert minutes_ago(diagnosis.onset) == 100 and any("switched off" in note for note in diagnosis.notes)


def test_a_disabled_mapping_beside_an_enabled_one_is_no_cause():
    account = queue_account()
    (green,) = account["ListEventSourceMappings"]["EventSourceMappings"]
    both = {"EventSourceMappings": [green, green | {"UUID": "blue", "State": "Disabled"}]}
    assert asked("jobs", {}, account, ListEventSourceMappings=both).healthy


def test_an_outage_on_every_shard_is_no_bad_record():
    diagnosis = asked("clicks", stuck_since(60) | failing_since(60), stream_account())
    assert measured(diagnosis)[0] == "failing-handler" and "stream-retry-forever" not in measured(diagnosis)


def test_dead_letters_with_no_errors_were_given_back():
    series = {"dead ApproximateNumberOfMessagesVisible": rising(60, 3)}
    diagnosis = asked("dead", series, queue_account(dead=36))
    assert (measured(diagnosis), minutes_ago(diagnosis.onset)) == (["redelivery"], 60)


def test_messages_that_outlive_a_short_retention_are_lost_from_when_it_was_lowered():
    ages = {"jobs ApproximateAgeOfOldestMessage": lambda ago: (900 if ago > 90 else 300) if ago % 30 == 10 else 60}
    account = queue_account() | {"GetQueueAttributes": attributes(MessageRetentionPeriod="300")}
    (cause, *_) = asked("jobs", ages, account).causes
    assert cause.rule == "queue-backlog" and "those are lost" in cause.message
    assert minutes_ago(cause.observed.since) == 75


def test_a_topic_s_failures_are_not_blamed_on_a_target_that_gets_as_much_as_ever():
    series = {"news NumberOfMessagesPublished": 100, "news NumberOfNotificationsFailed": steps(None, (60, 100))}
    assert measured(asked("worker", series, topic_account())) == []
    assert measured(asked("worker", series | not_running(60), topic_account()))[0] == "delivery-failing"


def test_the_move_of_an_alias_comes_before_the_upload_that_it_put_to_use():
    account = queue_account(mapping={"FunctionArn": f"{fn()}:live"})
    upload = incidents.record(61, "lambda:UpdateFunctionCode", {"functionName": "worker"})
    move = incidents.record(
        57, "lambda:UpdateAlias", {"functionName": "worker", "name": "live", "functionVersion": "8"}
    )
    changes = asked("jobs", failing_since(60), account, upload, move).changes
    assert [change.action for change in changes] == ["UpdateAlias", "UpdateFunctionCode"]


def test_more_memory_is_not_offered_for_undoing():
    changes = incidents.configured(170, memorySize=128), incidents.configured(62, memorySize=256)
    assert not asked("worker", failing_since(60), queue_account(), *changes).has_an_undo


def test_once_it_is_over_the_redrive_comes_first():
    series = {
        "worker Errors": steps(0, (150, 100), (120, 0)),
        "dead ApproximateNumberOfMessagesVisible": steps(0, (140, 9)),
    }
    assert "start-message-move-task" in asked("dead", series, queue_account(dead=9)).next[0].command


def test_messages_that_leave_a_queue_unread_are_counted():
    halved = dict.fromkeys(("jobs NumberOfMessagesReceived", "jobs NumberOfMessagesDeleted"), steps(100, (120, 50)))
    diagnosis = asked("jobs", halved, queue_account())
    assert "At least 1100 of 2300 messages left jobs unread" in diagnosis.symptom and not diagnosis.healthy
    assert "unread" not in asked("jobs", halved, queue_account(depth=1200)).symptom


def readme_answer():
    series = failing_since(40) | {"worker Duration": steps(8000, (40, 3000))}
    changes = incidents.configured(3 * WHOLE_DAY, timeout=10), incidents.configured(41, timeout=3)
    return as_text(asked("worker", series, queue_account(timeout=3), *changes), Style(width=80))


def test_the_readme_shows_a_real_answer():
    shown = (ROOT / "README.md").read_text().partition("```text\n")[2].partition("```")[0]
    assert "What changed" in shown and all(part in readme_answer() for part in shown.split("...\n"))
