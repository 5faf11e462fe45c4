"""The Google Cloud reader gives every default, boundary and join its exact value."""

import pytest

from tests.platforms.code import UNREAD, block, check_model, modelled, named, nested
from tests.platforms.test_google import (
    DEAD,
    INPUTS,
    PUBLISHES,
    TO_DEAD,
    URI,
    database,
    event,
    eventarc,
    grant,
    holder,
    push,
    service,
    subscription,
    tasks,
)

DAY = 86_400
JOBS, WORK = "google_pubsub_subscription.jobs", "google_cloud_run_v2_service.work"
PUBLISHER, SUBSCRIBER = "roles/pubsub.publisher", "roles/pubsub.subscriber"
TOPIC = "google_pubsub_topic.jobs"


def retained(topic, own="null"):
    lines = ('name = "jobs"', f"message_retention_duration = {topic}")
    return block("google_pubsub_topic", "jobs", *lines) + subscription(f"message_retention_duration = {own}")


def pushed_to(endpoint):
    return service() + push(f'"https://{endpoint}"')


@named(
    ("code", "expected"),
    {
        "defaults": (
            subscription(),
            {"kind": "pull", "source": "jobs", "worker": None, "active": True, "lease": None, "attempts": 5}
            | {"retention": 7 * DAY, "retry_delay": None, "dead_letter": None, "idle_lifetime": "31 days"}
            | {"reads_dead_letters": False, "lacks": (), "grants_here": False},
        ),
        "an export": (subscription(nested("bigquery_config", 'table = "t"')), {"kind": "export"}),
        "a push": (service() + push(deadline=0), {"kind": "push", "lease": 10, "worker": WORK, "idle_lifetime": None}),
        "a written deadline": (service() + push(deadline=1), {"lease": 1, "shares_timeout": False}),
        "a tagged revision": (pushed_to("blue---work-abc-ew.a.run.app/x"), {"worker": WORK, "shares_timeout": True}),
        "a function's URL": (pushed_to("eu-p.cloudfunctions.net/work/"), {"worker": WORK, "shares_timeout": False}),
        "a function's path": (pushed_to("eu-p.cloudfunctions.net/work/x"), {"worker": WORK, "shares_timeout": True}),
        "no function": (pushed_to("eu-p.cloudfunctions.net"), {"worker": None, "lease": 60}),
        "another host": (pushed_to("work.example.test"), {"worker": None, "lease": 60}),
        "the default backoff": (subscription(nested("retry_policy", 'maximum_backoff = "9s"')), {"retry_delay": 10}),
        "a written backoff": (subscription(nested("retry_policy", 'minimum_backoff = "0s"')), {"retry_delay": 0}),
        "no attempts": (subscription(nested("dead_letter_policy", "max_delivery_attempts = 0")), {"attempts": 5}),
        "some attempts": (subscription(nested("dead_letter_policy", "max_delivery_attempts = 1")), {"attempts": 1}),
        "a topic that keeps longer": (retained('"601s"', '"600s"'), {"retention": 601, "source": TOPIC}),
        "a topic that keeps less": (retained('"599s"', '"600s"'), {"retention": 600}),
        "a topic that keeps as long": (
            retained('"604800s"'),
            {"defaults": ("attempts", "dead_letter", "idle_lifetime", "retention")},
        ),
        "a topic that may keep longer": (retained("var.open", '"600s"'), {"retention": UNREAD}),
        "an unknown topic beside the default": (retained("var.open"), {"retention": 7 * DAY}),
        "no grants": (
            DEAD + subscription(TO_DEAD),
            {"dead_letter": "google_pubsub_topic.dead", "lacks": (PUBLISHER, SUBSCRIBER), "grants_here": False},
        ),
        "one grant": (DEAD + subscription(TO_DEAD) + PUBLISHES, {"lacks": (SUBSCRIBER,), "grants_here": True}),
        "the other grant": (
            DEAD + subscription(TO_DEAD) + grant("project", SUBSCRIBER),
            {"lacks": (PUBLISHER,), "grants_here": True},
        ),
        "a topic of another root": (
            subscription(nested("dead_letter_policy", 'dead_letter_topic = "projects/p/topics/far"'))
            + grant("project", SUBSCRIBER),
            {"dead_letter": "far", "lacks": (PUBLISHER,), "grants_here": False},
        ),
        "a grant to all": (DEAD + subscription(TO_DEAD) + grant("project", "roles/owner", '"allUsers"'), {"lacks": ()}),
        "a grant to anyone else": (
            DEAD + subscription(TO_DEAD) + grant("project", "roles/owner", '"projectViewer:p"'),
            {"lacks": (PUBLISHER, SUBSCRIBER)},
        ),
        "a topic that is looked up": (
            block("google_pubsub_topic", "jobs", 'name = "jobs"')
            + 'data "google_pubsub_topic" "found" { name = "jobs" }\n'
            + subscription(topic="data.google_pubsub_topic.found.id"),
            {"source": TOPIC},
        ),
        "a grant to a user": (
            DEAD + subscription(TO_DEAD) + grant("project", "roles/owner", '"user:${var.open}"'),
            {"lacks": (PUBLISHER, SUBSCRIBER)},
        ),
    },
)
def test_a_subscription(code, expected):
    check_model(INPUTS + code, JOBS, expected)


@pytest.mark.parametrize(("api", "lacks"), [("pubsub", ()), ("run", (PUBLISHER, SUBSCRIBER))])
def test_a_grant_to_a_service_identity(api, lacks):
    identity = block("google_project_service_identity", "agent", f'service = "{api}.googleapis.com"')
    granted = grant("project", "roles/owner", "google_project_service_identity.agent.member")
    check_model(DEAD + subscription(TO_DEAD) + identity + granted, JOBS, {"lacks": lacks})


@pytest.mark.parametrize(("ttl", "expected"), [("", ""), (f"{30 * DAY}s", "30 days"), (f"{31 * DAY}s", "")])
def test_the_lifetime_of_a_holder_of_dead_letters(ttl, expected):
    code = DEAD + subscription(TO_DEAD) + holder(nested("expiration_policy", f'ttl = "{ttl}"'))
    check_model(code, "google_pubsub_subscription.held", {"idle_lifetime": expected, "reads_dead_letters": True})


EITHER = 'dead_letter_topic = coalesce(lookup(var.open, "a"), google_pubsub_topic.dead.id)'
CHOSEN_TOPIC = INPUTS + DEAD + subscription(nested("dead_letter_policy", EITHER), label="sender", topic='"other"')


@named(
    ("code", "expected"),
    {
        "named as a holder": (subscription(topic='"orders-dlq"'), UNREAD),
        "named so, with dead letters of its own": (DEAD + subscription(TO_DEAD, topic='"orders-dlq"'), False),
        "maybe fed": (CHOSEN_TOPIC + subscription(topic='"dead"'), UNREAD),
        "beside one that may be fed": (CHOSEN_TOPIC + subscription(), False),
        "fed by a remote module": (
            subscription() + 'module "m" {\nsource = "git::https://example.test/m"\n'
            'subscriptions = [{ dead_letter_topic = "jobs" }]\n}',
            True,
        ),
    },
)
def test_whether_a_subscription_holds_dead_letters(code, expected):
    check_model(code, JOBS, {"reads_dead_letters": expected})


@named(
    ("code", "expected"),
    {
        "defaults": (eventarc(), {"retries": True, "lease": 10, "worker": WORK, "source": None}),
        "one attempt": (eventarc(nested("retry_policy", "max_attempts = 1")), {"retries": False, "lease": None}),
        "two attempts": (eventarc(nested("retry_policy", "max_attempts = 2")), {"retries": True, "lease": 10}),
        "unknown attempts": (eventarc(nested("retry_policy", "max_attempts = var.open")), {"lease": UNREAD}),
        "a managed subscription": (eventarc() + subscription('name = "eventarc-eu-t"'), {"lease": None}),
        "an imported subscription": (eventarc() + subscription("name = google_eventarc_trigger.t.id"), {"lease": None}),
        "another subscription": (eventarc() + subscription('name = "jobs"'), {"lease": 10}),
        "a transport": (eventarc(nested("transport", nested("pubsub", 'topic = "a/b"'))), {"source": "b"}),
        "no service": (block("google_eventarc_trigger", "t"), {"lease": None, "worker": None}),
    },
)
def test_an_eventarc_trigger(code, expected):
    check_model(INPUTS + code, "google_eventarc_trigger.t", expected)


@named(
    ("kind", "line", "expected"),
    {
        "first, by default": ("cloudfunctions", 'resource = "x"', {"retries": False, "defaults": ("retries",)}),
        "first, retried": ("cloudfunctions", nested("failure_policy", "retry = true"), {"retries": True}),
        "second, not retried": ("cloudfunctions2", 'retry_policy = "RETRY_POLICY_DO_NOT_RETRY"', {"defaults": ()}),
        "second, unspecified": ("cloudfunctions2", 'retry_policy = "RETRY_POLICY_UNSPECIFIED"', {"retries": False}),
        "a topic": (
            "cloudfunctions2",
            "pubsub_topic = google_pubsub_topic.dead.id",
            {"source": "google_pubsub_topic.dead"},
        ),
    },
)
def test_a_function_s_event(kind, line, expected):
    function = f"google_{kind}_function.f"
    check_model(DEAD + event(kind, line), f"{function}.event_trigger", expected | {"worker": function})


def target(host):
    return nested("http_target", nested("uri_override", f"host = {host}"))


@named(
    ("lines", "expected"),
    {
        "defaults": ("", {"active": True, "attempts": 100, "lease": None, "worker": None}),
        "running": ('desired_state = "RUNNING"', {"active": True}),
        "no attempts": (nested("retry_config", "max_attempts = 0"), {"attempts": 100}),
        "no duration": (nested("retry_config", "max_attempts = 1", 'max_retry_duration = "0s"'), {"attempts": 1}),
        "a duration": (nested("retry_config", 'max_retry_duration = "1s"'), {"attempts": None}),
        "an unknown duration": (nested("retry_config", "max_retry_duration = var.open"), {"attempts": UNREAD}),
        "a linked host": (target(f'trimprefix({URI}, "https://")'), {"lease": 1800, "worker": WORK}),
        "a written host": (target('"work-abc-ew.a.run.app"'), {"lease": 1800, "worker": WORK}),
    },
)
def test_a_queue_of_tasks(lines, expected):
    check_model(INPUTS + service() + tasks(lines), "google_cloud_tasks_queue.q", expected)


def dispatched(most):
    return service() + tasks(target(URI), nested("rate_limits", f"max_concurrent_dispatches = {most}"))


def scaled(argument, revision, whole):
    return service(nested("scaling", f"{argument} = {revision}"), top=nested("scaling", f"{argument} = {whole}"))


def single(limits):
    return service(
        "max_instance_request_concurrency = 1", nested("containers", nested("resources", f"limits = {limits}"))
    )


def by_hand(mode, count):
    return service(top=nested("scaling", f"scaling_mode = {mode}", f"manual_instance_count = {count}"))


def attached(instances):
    volume = nested("volumes", nested("cloud_sql_instance", f"instances = {instances}"))
    return service(volume) + block("google_sql_database_instance", "db", 'name = "main"')


@named(
    ("code", "expected"),
    {
        "defaults": (
            service(),
            {"kind": "service", "timeout": 300, "ceiling": 100, "minimum": 0, "concurrency": None, "stopped": None}
            | {"is_internal": False, "consumes": False, "databases": ()},
        ),
        "a timeout of 0": (service('timeout = "0s"'), {"timeout": 300}),
        "the lower ceiling": (scaled("max_instance_count", 8, 7), {"ceiling": 7}),
        "a ceiling of 0": (scaled("max_instance_count", 0, 7), {"ceiling": 7}),
        "an unknown ceiling": (scaled("max_instance_count", 8, "var.open"), {"ceiling": UNREAD}),
        "the higher minimum": (scaled("min_instance_count", 1, 2), {"minimum": 2}),
        "scaled by hand": (by_hand('"MANUAL"', 1), {"ceiling": 1, "stopped": None}),
        "scaled automatically": (by_hand('"AUTOMATIC"', 0), {"ceiling": 100, "stopped": None}),
        "scaled in an unknown way": (by_hand("var.open", 0), {"stopped": UNREAD}),
        "one dispatch": (dispatched(1), {"ceiling": 1, "consumes": True}),
        "no dispatches": (dispatched(0), {"ceiling": 100}),
        "more dispatches": (dispatched(101), {"ceiling": 100}),
        "another trigger too": (dispatched(1) + push(), {"ceiling": 100}),
        "a whole CPU": (single('{ cpu = "1000m" }'), {"concurrency": 1}),
        "half a CPU": (single('{ cpu = "0.5" }'), {"concurrency": None}),
        "an unknown CPU": (single("{ cpu = var.open }"), {"concurrency": UNREAD}),
        "a GPU": (single('{ "nvidia.com/gpu" = 1 }'), {"concurrency": None}),
        "databases by name": (
            attached('["p:eu:main", "p:eu:far", ""]'),
            {"databases": ("google_sql_database_instance.db", "far")},
        ),
        "unknown databases": (attached("var.open ? [var.open] : []"), {"databases": UNREAD}),
        "a name after a reference": (
            attached('[google_sql_database_instance.db.connection_name, "p:eu:far"]'),
            {"databases": ("google_sql_database_instance.db", "far")},
        ),
        "a database by reference": (
            attached("[google_sql_database_instance.db.connection_name]"),
            {"databases": ("google_sql_database_instance.db",)},
        ),
    },
)
def test_a_service(code, expected):
    check_model(INPUTS + code, WORK, expected)


ANNOTATED = nested("template", nested("metadata", 'annotations = { "autoscaling.knative.dev/maxScale" = "9" }'))


@pytest.mark.parametrize(
    ("kind", "lines", "expected"),
    [
        ("google_cloud_run_service", ANNOTATED, {"kind": "service", "timeout": 300, "ceiling": 9}),
        ("google_cloudfunctions2_function", "", {"kind": "function", "timeout": 60, "ceiling": 100}),
        ("google_cloudfunctions_function", "", {"kind": "function", "timeout": 60, "ceiling": 3000}),
    ],
    ids=["first service", "function", "first function"],
)
def test_the_other_kinds_of_worker(kind, lines, expected):
    check_model(block(kind, "work", lines), f"{kind}.work", expected)


def test_the_connections_of_each_tier():
    limits = {"db-f1-micro": 25, "db-g1-small": 50, "db-perf-optimized-N-2": 500, "db-perf-optimized-N-15": 1000}
    limit_below = UNREAD
    steps = {3840: 100, 6144: 200, 7680: 400, 15_360: 500, 30_720: 600, 61_440: 800, 122_880: 1000}
    for memory, limit in steps.items():
        limits |= {f"db-custom-2-{memory - 1}": limit_below, f"db-custom-2-{memory}": limit}
        limit_below = limit
    code = service() + "".join(database(f'tier = "{tier}"').replace('"db"', f'"{tier}"') for tier in limits)
    wanted = {f"google_sql_database_instance.{tier} limit": limit for tier, limit in limits.items()}
    assert modelled(code, wanted) == wanted


@named(
    ("name", "expected"), {"its own": ('"max_connections"', 7), "another": ('"a"', 25), "unknown": ("var.open", UNREAD)}
)
def test_a_database_s_flag(name, expected):
    flag = nested("database_flags", f"name = {name}", 'value = "7"')
    code = INPUTS + service() + database(f'tier = "db-f1-micro"\n{flag}')
    check_model(code, "google_sql_database_instance.db", {"limit": expected})
