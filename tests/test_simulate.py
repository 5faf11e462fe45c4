"""The model, held to what is known."""

import json
from statistics import mean, median

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.providers.aws.queries.lookup import Lookup
from infrawise_py.simulate.backlog import simulate
from infrawise_py.simulate.comparison import simulate_consumer
from infrawise_py.simulate.queue import Queue
from infrawise_py.simulate.scenario import Scenario
from tests.build import DENIED, HOST, account, consumer, database, function, kinesis, mapping, queue, report_of
from tests.conftest import invoke

EXPERIMENT = {"messages": 10, "duration": 5, "batch": 1, "visibility": 30, "max_receives": 1, "reserved": 1}


def play(**settings):
    return simulate(Scenario(**settings))


def test_the_published_experiment():
    runs = [play(**EXPERIMENT, seed=seed) for seed in range(200)]
    assert median(run.handled for run in runs) == 7
    assert median(run.dead_lettered for run in runs) == 3
    assert round(mean(run.throttles for run in runs)) == 22
    assert {(run.peak_concurrency, run.errors) for run in runs} == {(1, 0)}
    assert len({run.dead_lettered for run in runs}) > 1
    assert play(**EXPERIMENT | {"messages": 100}).dead_lettered > max(run.dead_lettered for run in runs)


def test_a_cap_equal_to_the_reservation_throttles_nothing():
    result = play(**EXPERIMENT | {"messages": 500, "reserved": 7, "cap": 7})
    assert (result.handled, result.throttles, result.peak_concurrency) == (500, 0, 7)


def test_an_open_ramp_reaches_1250_after_a_little_over_four_minutes():
    result = play(messages=20_000, duration=20, batch=1, pool=3000)
    assert result.peak_concurrency == 1250
    assert 240 < result.seconds_to_peak < 255


def test_a_handler_that_outlasts_the_visibility_timeout_runs_twice():
    assert play(messages=1, duration=40, visibility=30).duplicates == 1
    assert play(messages=1, duration=30, visibility=30).duplicates == 0


def test_a_function_that_cannot_run_loses_everything():
    assert play(messages=50, duration=1, reserved=0, max_receives=2).dead_lettered == 50
    assert play(messages=50, duration=1, reserved=0, retention=600).expired == 50


@given(
    st.fixed_dictionaries(
        {
            "messages": st.integers(1, 300),
            "duration": st.sampled_from([0.01, 1, 7.5, 60]),
            "batch": st.sampled_from([1, 3, 10]),
            "visibility": st.sampled_from([0, 5, 30, 600]),
            "max_receives": st.none() | st.integers(1, 5),
            "retention": st.sampled_from([60, 3600]),
            "reserved": st.none() | st.integers(0, 20),
            "cap": st.none() | st.integers(2, 20),
            "pool": st.integers(1, 50),
            "connections": st.none() | st.integers(1, 10),
            "seed": st.integers(0, 9),
        }
    )
)
def test_every_message_is_accounted_for_and_no_limit_is_exceeded(settings):
    assume(settings["visibility"] or settings["duration"] > 0.01)
    result = play(**settings)
    limit = settings["pool"] if settings["reserved"] is None else settings["reserved"]
    assert result.peak_concurrency <= min(limit, settings["cap"] or 1250)
    assert max(sample.concurrency for sample in result.series) == result.peak_concurrency
    for sample in result.series:
        if sample.second < settings["retention"]:
            assert sample.handled + sample.dead_lettered + sample.backlog == settings["messages"]
    last = result.series[-1]
    assert (last.handled, last.dead_lettered, last.backlog) == (result.handled, result.dead_lettered, 0)
    assert result.expired == 0 or result.seconds_to_drain >= settings["retention"]
    assert result == play(**settings)


def from_scan(inventory, **overrides):
    return simulate_consumer(Lookup(report_of(inventory)), "worker", messages=500, duration=5, **overrides)


def test_the_fix_is_worked_out_for_the_overrides():
    both = from_scan(consumer(), reserved=3, cap=None, max_receives=1, batch=1, visibility=60)
    assert both.configured.throttles > 0
    assert (both.fixed.scenario.cap, both.fixed.scenario.max_receives, both.fixed.throttles) == (3, 5, 0)


def test_the_connection_limit_comes_from_the_scan():
    both = from_scan(consumer(function(references=(HOST,)), mapping(cap=None), database(10)), batch=1)
    assert (both.configured.scenario.connections, both.configured.errors > 0, both.fixed.errors) == (10, True, 0)


@pytest.mark.parametrize(
    ("inventory", "asked", "answer"),
    [
        (consumer(function(reserved=DENIED)), "--reserved", {"reserved": None}),
        (consumer(pool=DENIED), "--pool", {"pool": 50}),
        (
            account(function(), mapping()),
            "--visibility, --max-receives and --retention",
            {"visibility": 60, "max_receives": 5, "retention": 600},
        ),
        (account(function(), mapping("a.fifo"), queue("a.fifo")), "--groups", {"groups": 3}),
    ],
)
def test_an_unread_setting_is_asked_for(inventory, asked, answer):
    with pytest.raises(InfrawiseError, match=f"Give {asked}"):
        from_scan(inventory)
    assert from_scan(inventory, **answer).configured.handled == 500


def test_json_has_its_figures_at_the_top():
    document = json.loads(invoke("simulate", "send-email", "--demo", "--messages", 200, "--format", "json").stdout)
    assert document["handled"] + document["deadLettered"] == 200
    assert {
        "duplicates",
        "throttles",
        "peakConcurrency",
        "secondsToPeak",
        "secondsToDrain",
        "series",
    } <= document.keys()
    assert document["withFix"]["deadLettered"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--messages 9 --duration 1 --cap 1", "--cap must be from 2 to 1000"),
        ("--messages 9 --duration nan", "--duration must be from"),
        ("--messages 5000000 --duration 1 --batch 1", "too large to simulate"),
        ("--messages 9", "Give --messages and --duration"),
        ("send-emial --demo", "Did you mean send-email"),
        ("checkout --demo", "has no sqs mapping"),
    ],
)
def test_bad_input(arguments, message):
    assert message in invoke("simulate", *arguments.split(), status=2).stderr


def test_the_counts_come_with_their_range():
    throttled = simulate(Scenario(messages=1000, duration=2, reserved=2, max_receives=1))
    least, most = throttled.ranges["throttles"]
    assert least <= throttled.throttles <= most and most > least
    assert not simulate(Scenario(messages=1000, duration=2, reserved=2, cap=2)).ranges


def few_from_scan(inventory, **overrides):
    return simulate_consumer(Lookup(report_of(inventory)), "worker", **{"messages": 5} | overrides)


WORST_CASE = "The duration is the function's timeout, which is the worst case. Set it with --duration."
MEASURED = "The duration is the measured average."
WORKLOADS = {
    "the timeout": (consumer(), {}, 10, [WORST_CASE]),
    "the average": (consumer(function(duration_average=1.23456)), {}, 1.235, [MEASURED]),
    "a tiny average": (consumer(function(duration_average=0.0001)), {}, 0.001, [MEASURED]),
    "an override": (consumer(function(duration_average=2)), {"duration": 10}, 10, []),
    "provisioned mode with a cap": (consumer(mapping(maximum_pollers=5)), {"duration": 1, "cap": 5}, 1, []),
    "a disabled mapping": (
        consumer(mapping(state="Disabled")),
        {"duration": 1},
        1,
        ["The mapping is disabled. This is what happens once it is enabled."],
    ),
    "a second mapping": (
        consumer(kinesis()),
        {"duration": 1},
        1,
        ["The function's other mappings are taken to be idle."],
    ),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_notes_say_what_was_assumed(name):
    inventory, overrides, duration, notes = WORKLOADS[name]
    comparison = few_from_scan(inventory, **overrides)
    assert (comparison.configured.scenario.duration, comparison.notes, comparison.fixed) == (duration, notes, None)


@pytest.mark.parametrize(
    ("inventory", "overrides", "error"),
    [
        (consumer(), {"duration": 10.1}, "--duration must be at most 10, where worker times out"),
        (consumer(), {"cap": 1}, "--cap must be from 2 to 1000, not 1"),
        (consumer(function(managed_instances=True)), {}, "runs on Managed Instances"),
        (consumer(mapping(maximum_pollers=5)), {}, "in provisioned mode"),
    ],
    ids=["too slow", "out of range", "Managed Instances", "provisioned mode"],
)
def test_what_cannot_be_simulated(inventory, overrides, error):
    with pytest.raises(InfrawiseError, match=error):
        few_from_scan(inventory, **overrides)


def test_the_pool_is_shared_with_each_function_that_may_lack_a_reservation():
    others = (function("free"), function("reserving", reserved=1), function("unread", reserved=DENIED))
    assert few_from_scan(consumer(*others)).shares_pool_with == ["free", "unread"]


def test_the_defaults_are_those_of_aws():
    usual = Scenario(messages=1, duration=1)
    assert (usual.batch, usual.visibility, usual.retention, usual.pool, usual.seed) == (10, 30, 345_600, 1000, 0)


@pytest.mark.parametrize(
    ("name", "allowed", "refused"),
    [
        ("messages", (1, 5_000_000), (0, 5_000_001)),
        ("duration", (0.001, 900), (0.0009, 900.1)),
        ("pool", (1, 1_000_000), (0, 1_000_001)),
        ("connections", (1, 1_000_000), (0, 1_000_001)),
        ("groups", (1, 5_000_000), (0, 5_000_001)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_range_of_a_setting(name, allowed, refused):
    for value in allowed:
        assert getattr(Scenario(**{"messages": 1, "duration": 1, name: value}), name) == value
    for value in refused:
        with pytest.raises(InfrawiseError, match=f"--{name} must be from"):
            Scenario(**{"messages": 1, "duration": 1, name: value})


@pytest.mark.parametrize(
    ("settings", "most"),
    [
        ({"duration": 1, "batch": 1}, 2_000_000),
        ({"duration": 61, "batch": 3}, 1_999_998),
        ({"duration": 300, "batch": 100}, 2_000_000),
        ({"duration": 1, "batch": 1, "visibility": 0, "cap": 4}, 500_000),
    ],
    ids=["invocations", "three copies of each", "deliveries", "as many copies as the cap"],
)
def test_the_largest_backlog(settings, most):
    assert Scenario(messages=most, **settings).messages == most
    with pytest.raises(InfrawiseError, match="too large to simulate"):
        Scenario(messages=most + 1, **settings)


def test_a_message_that_was_handled_late_holds_up_no_other():
    backlog = Queue(Scenario(messages=3, duration=1, batch=3))
    backlog.show_again(backlog.receive())
    backlog.finish([0])
    assert backlog.receive() == [1, 2]
    backlog.finish([0, 1, 2])
    assert (backlog.handled, backlog.duplicates, backlog.held) == (3, 1, 0)
