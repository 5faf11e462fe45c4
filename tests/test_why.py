"""infrawise why."""

import json
import shutil
import subprocess

import pytest

from benchmarks.estate import Estate, operation, refusal
from infrawise_py.providers.aws.limits import NEAR_TIMEOUT
from infrawise_py.scan import InfrawiseError, lint, scan, why
from tests import build
from tests.build import DENIED, consumer, function, mapping, measured, queue, report_of
from tests.conftest import ROOT, invoke
from tests.mcp_client import Local


def causes(diagnosis):
    return [cause.rule for cause in diagnosis.causes]


def names(diagnosis):
    return [arn.rpartition(":")[2] for arn in diagnosis.path]


def test_the_command_and_the_tool_give_the_contract():
    answer = json.loads(invoke("why", "emails-dlq", "--demo", "-f", "json").stdout)
    assert [arn.rpartition(":")[2] for arn in answer["path"]] == ["emails", "send-email", "emails-dlq"]
    assert [cause["rule"] for cause in answer["causes"]] == ["sqs-overpull", "throttled"] and answer["complete"]
    assert "visibility-timeout" in answer["ruledOut"] and answer["onset"]
    assert "low-max-receive-count" not in answer["ruledOut"]
    assert answer["causes"][0]["fix"]["code"]["text"].startswith("aws lambda update-event-source-mapping")
    (tool,) = Local.serving("--demo").talk(("why", {"name": "emails-dlq"}))
    assert tool["explanation"]["path"] == answer["path"]
    assert "Did you mean emails-dlq" in invoke("why", "email-dlq", "--demo", status=2).stderr


@pytest.mark.parametrize(
    ("name", "first"),
    [("refunds", "function-disabled"), ("clicks", "stream-retry-forever"), ("render-invoice", "visibility-timeout")],
)
def test_a_queue_a_stream_and_a_function(demo, name, first):
    assert causes(why(name, report=demo))[0] == first


def test_in_code():
    diagnosis = why("SendEmail", report=lint(ROOT / "examples/shop/template.yaml"))
    assert "sqs-overpull" in causes(diagnosis) and not diagnosis.next


def test_live_it_reads_only_the_neighbourhood(serve):
    estate = Estate(5000)
    serve(estate.answer)
    name = next(
        n
        for n, (_, receives) in estate.queues.items()
        if receives == 1 and estate.reserved[n] == 2 and not estate.caps[n]
    )
    diagnosis = why(f"{name}-dlq")
    assert diagnosis.reasons["sqs-overpull"] == "nothing was throttled" and diagnosis.complete
    assert estate.calls.total() < 25 and not estate.calls.keys() & {"ListFunctions", "ListQueues"}


def test_a_queue_that_anything_may_send_to_costs_no_reservations(serve):
    estate = Estate(500)
    estate.queues["parked"] = (30, None)
    serve(estate.answer)
    assert why("parked").complete
    assert (estate.calls["ListFunctions"], estate.calls["GetFunctionConcurrency"]) == (10, 0)


def test_every_way_to_name_it_agrees_with_a_whole_scan(shop, impatient):
    dlq = shop.dlq(name := "shop-Dead-a8Zt41LmQ0cV")
    worker, queue = shop.function("worker", reserved=2, timeout=100), shop.queue("jobs", receives=1, dlq=dlq)
    shop.mapping(queue, worker, cap=None, partial=False)
    shop.mapping(shop.queue("other", visibility=1), shop.function("stranger"))
    shop.tag(worker, {"aws:cloudformation:stack-name": "shop", "aws:cloudformation:logical-id": "Worker"})
    whole = why(name, report=scan())
    assert causes(whole) == ["sqs-overpull", "visibility-timeout", "partial-batch"]
    for spelling in (name, dlq, shop.url(dlq), "Dead"):
        near = why(spelling)
        assert near.path == whole.path
        assert [(cause.message, cause.fix) for cause in near.causes] == [
            (cause.message, cause.fix) for cause in whole.causes
        ]
    assert names(why("worker")) == names(why("jobs")) == ["jobs", "worker"]
    with pytest.raises(InfrawiseError, match="no queue, stream, function, topic, rule, bucket or state machine"):
        why("nothing")
    for suggestion in near.next[1:2] if shutil.which("aws") else ():
        endpoint = shop["sqs"].meta.endpoint_url
        subprocess.run(
            ["bash", "-c", f"{suggestion.command} --endpoint-url {endpoint}"], check=True, capture_output=True
        )


def test_a_subscription_s_dead_letter_queue(shop, impatient):
    dlq = shop.dlq("undelivered")
    shop.subscribe(topic := shop.topic("news"), shop.queue("inbox"), dlq=dlq, permitted=False)
    shop.permit("sns", dlq, topic)
    diagnosis = why("undelivered")
    assert (names(diagnosis), causes(diagnosis)) == (["news", "inbox", "undelivered"], ["sender-not-permitted"])


@pytest.mark.parametrize(
    ("measured", "first"),
    [
        ({"Errors": 40, "Throttles": 0, "Duration": 100}, "failing-handler"),
        ({"Errors": 0, "Throttles": 90, "Duration": 100}, "sqs-overpull"),
        ({"Errors": 40, "Throttles": 0, "Duration": 9900}, "duration-near-timeout"),
    ],
)
def test_metrics_tell_failing_from_throttled_from_slow(shop, impatient, measured, first):
    shop.mapping(shop.queue("jobs", receives=1), shop.function("worker", reserved=2), cap=None)
    for metric, value in (measured | {"Invocations": 40}).items():
        shop.measure("AWS/Lambda", metric, value, FunctionName="worker")
    diagnosis = why("jobs-dlq", metrics=True)
    assert causes(diagnosis)[0] == first
    assert ("sqs-overpull" in diagnosis.ruled_out) == (not measured["Throttles"])


@pytest.mark.parametrize("denied", ["GetFunctionConcurrency", "ListDeadLetterSourceQueues"])
def test_a_failed_read_rules_nothing_out(serve, impatient, denied):
    estate = Estate(20)
    serve(
        lambda request: (
            refusal(request, "AccessDeniedException") if operation(request) == denied else estate.answer(request)
        )
    )
    diagnosis = why(next(name for name in estate.queues if name.endswith("-dlq")))
    assert len(diagnosis.path) == 3
    is_needed = denied == "GetFunctionConcurrency"
    assert (diagnosis.complete, "function-disabled" in diagnosis.unknown) == (not is_needed, is_needed)


def test_mcp_reads_only_the_neighbourhood_before_its_first_scan(serve):
    estate = Estate(500)
    serve(estate.answer)
    (answer,) = Local.serving().talk(("why", {"name": next(name for name in estate.queues if name.endswith("-dlq"))}))
    assert answer["explanation"]["complete"]
    assert (estate.calls["GetFunctionConcurrency"], estate.calls["ListFunctions"]) == (1, 0)


@pytest.fixture
def stopped(shop):
    """A function that a rule invokes, and that reserves 0. No scan reads its reservation."""
    mailer = shop.function("mailer", reserved=0, on_failure=shop.dlq("failed"))
    shop.rule("nightly", mailer, dlq=shop.dlq("undelivered"))
    shop.function("stranger", reserved=0)


@pytest.mark.usefixtures("stopped")
@pytest.mark.parametrize("name", ["mailer", "failed", "undelivered"])
def test_the_reservation_of_each_function_on_the_path_is_read(name):
    assert causes(why(name))[0] == "function-disabled"


@pytest.mark.usefixtures("stopped")
def test_a_reservation_of_0_explains_a_function_with_no_known_trigger():
    assert causes(why("stranger")) == ["function-disabled"]


@pytest.mark.usefixtures("stopped")
def test_a_recording_holds_the_reservation_and_a_saved_scan_says_that_it_lacks_it():
    assert (
        causes(why("mailer", record="why.json"))[0]
        == causes(why("mailer", replay="why.json"))[0]
        == "function-disabled"
    )
    saved = why("mailer", report=scan())
    assert "function-disabled" in saved.unknown and "function-disabled" not in saved.ruled_out


@pytest.mark.usefixtures("stopped")
def test_mcp_reads_the_reservation_before_and_after_its_scan():
    asking = ("why", {"name": "mailer"})
    before, _, after = Local.serving().talk(asking, ("list_findings", {}), asking)
    assert [answer["explanation"]["causes"][0]["rule"] for answer in (before, after)] == ["function-disabled"] * 2


def diagnosed(inventory, name="dead"):
    return why(name, report=report_of(inventory))


def overpulled(**metrics):
    return measured(function(reserved=2, **metrics), mapping(cap=None))


def impatient_queue(**metrics):
    """Has a queue that hides a batch for 20 s after its window, from a function that may take 60 s."""
    return measured(function(timeout=60, **metrics), queue(visibility=25), mapping(batching_window=5))


NEARLY_20_S = NEAR_TIMEOUT * 20
WEIGHINGS = {
    "throttled": (overpulled(throttles=1), "sqs-overpull", "confirmed"),
    "never throttled": (overpulled(throttles=0), "sqs-overpull", "nothing was throttled"),
    "throttles unread": (overpulled(throttles=DENIED), "sqs-overpull", "possible"),
    "slow": (impatient_queue(throttles=0, duration_p99=NEARLY_20_S), "visibility-timeout", "possible"),
    "quick": (
        impatient_queue(throttles=0, duration_p99=NEARLY_20_S - 0.1),
        "visibility-timeout",
        "p99 was well inside the visibility timeout, and nothing was throttled",
    ),
    "quick but throttled": (impatient_queue(throttles=1, duration_p99=1), "visibility-timeout", "possible"),
    "duration unread": (impatient_queue(throttles=0), "visibility-timeout", "possible"),
    "one error in a week": (measured(function(errors=1, duration_p99=1)), "failing-handler", None),
}


@pytest.mark.parametrize("name", WEIGHINGS)
def test_how_the_totals_of_an_old_report_weigh_a_rule(name):
    inventory, rule, expected = WEIGHINGS[name]
    diagnosis = diagnosed(inventory)
    weights = {cause.rule: "confirmed" if cause.measured else "possible" for cause in diagnosis.causes}
    weights |= {rule: diagnosis.reasons.get(rule) for rule in diagnosis.ruled_out}
    assert weights.get(rule) == expected


ROUTES = {
    "a queue": (consumer(), "jobs", ["jobs", "worker"], "jobs is a queue, and holds 0 messages.", 1),
    "an old backlog": (
        consumer(queue(depth=DENIED, oldest_message_age=7200)),
        "jobs",
        ["jobs", "worker"],
        "jobs is a queue. The oldest was up to 2 hours old.",
        1,
    ),
    "a function": (consumer(build.push("sns")), "worker", ["news", "jobs", "worker"], "worker is a function.", 1),
    "a stream that lags": (
        consumer(function(iterator_age=90), build.kinesis(), build.stream()),
        "clicks",
        ["stream/clicks", "worker"],
        "clicks is a stream. Its reading was up to 1.5 minutes behind.",
        1,
    ),
    "a redrive": (
        consumer(),
        "dead",
        ["jobs", "worker", "dead"],
        "dead is the dead-letter queue of jobs, and holds 0 messages.",
        3,
    ),
    "a function's failures": (
        build.account(function(dead_letter_target=build.q("dead")), build.dlq(), build.push("s3")),
        "dead",
        ["news", "worker", "dead"],
        "dead is the dead-letter queue of worker, and holds 0 messages.",
        2,
    ),
    "four consumers": (
        build.account(queue(), *(part for name in "abcd" for part in (function(name), mapping(to=name)))),
        "jobs",
        ["jobs", *"abcd"],
        "jobs is a queue, and holds 0 messages.",
        3,
    ),
}


@pytest.mark.parametrize("case", ROUTES)
def test_the_path_the_symptom_and_the_number_of_commands(case):
    inventory, name, *expected = ROUTES[case]
    diagnosis = diagnosed(inventory, name)
    assert [names(diagnosis), diagnosis.symptom, len(diagnosis.next)] == expected


NOTES = {
    "no consumer": (build.account(queue()), "jobs", ["No mapping polls jobs,", "No metrics were read,"]),
    "unread consumers": (
        build.account(queue(), gaps=["mappings"]),
        "jobs",
        ["The consumers of jobs", "No metrics were read,"],
    ),
    "no errors": (
        measured(function(errors=0), build.dlq(depth=1)),
        "dead",
        ["What it holds may", "worker had no errors,"],
    ),
    "no reporting": (
        measured(function(errors=0), build.dlq(depth=1), mapping(function_response_types=())),
        "dead",
        ["What it holds may"],
    ),
    "errors": (measured(function(errors=1), build.dlq(depth=1)), "dead", ["What it holds may"]),
    "a work queue": (measured(function(errors=0)), "jobs", []),
}


@pytest.mark.parametrize("case", NOTES)
def test_the_notes(case):
    inventory, name, starts = NOTES[case]
    notes = [note for note in diagnosed(inventory, name).notes if "CloudTrail" not in note]
    assert [" ".join(note.split()[:4]) for note in notes] == starts


@pytest.mark.parametrize(
    ("worker", "undecided"),
    [
        (function(reserved=10), []),
        (function(), ["pool-starvation"]),
        (function(reserved=10, references=(build.HOST,)), ["downstream-exhaustion", "trigger-loop"]),
    ],
    ids=["on its own", "on the pool", "on a database"],
)
def test_a_neighbourhood_leaves_open_what_takes_the_whole_scope(worker, undecided):
    reasons = diagnosed(consumer(worker, build.database(), is_partial=True), "jobs").reasons
    assert [rule for rule in reasons if reasons[rule] == "it takes a whole scan"] == undecided


@pytest.mark.parametrize(("name", "depth", "is_tried"), [("jobs", 0, True), ("jobs", 1, False), ("dead", 0, False)])
def test_a_rule_on_lost_messages_explains_neither_a_backlog_nor_dead_letters(name, depth, is_tried):
    assert ("competing-consumers" in diagnosed(consumer(queue(depth=depth)), name).ruled_out) == is_tried
