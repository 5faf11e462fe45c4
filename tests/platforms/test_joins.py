"""Code in different files is joined where the clues allow one answer, and nowhere else."""

from tests.code import fragment
from tests.platforms import test_google as google
from tests.platforms.code import UNREAD, arm, block, check_model, host, named, nested, report_on, trigger
from tests.platforms.test_azure import app

A, B = "azurerm_linux_function_app.a", "azurerm_linux_function_app.b"
NEEDS_BUS = 'BUS__namespace = "x"'
ALONE = "one/app/host.json"


def code_in(folder, **binding):
    return {f"{folder}/host.json": host(), f"{folder}/{folder[:3]}/function.json": trigger(**binding)}


def remote(settings):
    return f'module "m" {{\nsource = "git::https://example.test/m"\napp_settings = {{ {settings} }}\n}}\n'


@named(
    ("files", "worker"),
    {
        "the only app": ({"main.tf": app(label="a")}, A),
        "two apps and no clue": ({"main.tf": app(label="a") + app(label="b")}, ALONE),
        "the app with its setting": ({"main.tf": app(label="a") + app(label="b", settings=NEEDS_BUS)}, B),
        "the nearer app": ({"one/main.tf": app(label="a"), "two/main.tf": app(label="b")}, A),
        "a setting outweighs nearness": (
            {"one/main.tf": app(label="a"), "two/main.tf": app(label="b", settings=NEEDS_BUS)},
            B,
        ),
        "the nearer of two with the setting": (
            {"one/main.tf": app(label="a", settings=NEEDS_BUS), "two/main.tf": app(label="b", settings=NEEDS_BUS)}
            | code_in("two/app", connection="OTHER"),
            A,
        ),
        "a rival host": ({"main.tf": app(label="a")} | code_in("two/app"), ALONE),
        "two hosts with one claim": ({"main.tf": app(label="a", settings=NEEDS_BUS)} | code_in("two/app"), ALONE),
        "a remote module that fits better": ({"main.tf": app(label="a") + remote(NEEDS_BUS)}, ALONE),
        "a remote module that fits as well": ({"main.tf": app(label="a", settings=NEEDS_BUS) + remote(NEEDS_BUS)}, A),
    },
)
def test_a_host_s_app(files, worker):
    check_model(code_in("one/app") | files, "one", {"worker": worker})


def site(kind, *settings):
    properties = {"siteConfig": {"appSettings": list(settings)}}
    return {"type": "Microsoft.Web/sites", "name": "a", "kind": kind, "properties": properties}


def config(name, properties):
    return {"type": "Microsoft.Web/sites/config", "name": name, "properties": properties}


OFF = {"name": "AzureWebJobs.one.Disabled", "value": "true"}


@named(
    ("resources", "expected"),
    {
        "a web app": ([site("app")], {"worker": ALONE}),
        "a Logic App": ([site("functionapp,workflowapp")], {"worker": ALONE}),
        "its own settings": ([site("FunctionApp", OFF)], {"worker": "sites/a", "active": False}),
        "a child of settings": ([site("functionapp"), config("A/appsettings", {OFF["name"]: "1"})], {"active": False}),
        "a web child": ([site("functionapp"), config("a/web", {"appSettings": [OFF]})], {"active": False}),
        "another app's child": ([site("functionapp"), config("ab/web", {"appSettings": [OFF]})], {"active": True}),
    },
)
def test_an_app_in_arm(resources, expected):
    check_model(code_in("one/app") | {"main.json": arm(*resources)}, "one", expected)


def queue(attempts):
    return block("azurerm_servicebus_queue", "jobs", 'name = "jobs"', f"max_delivery_count = {attempts}")


@named(
    ("files", "attempts"),
    {
        "in another root": ({"one/main.tf": app(), "two/main.tf": queue(7)}, 7),
        "in its own root first": ({"one/main.tf": app() + queue(6), "two/main.tf": queue(7)}, 6),
        "in two other roots": ({"one/main.tf": app(), "two/main.tf": queue(7), "three/main.tf": queue(8)}, UNREAD),
    },
)
def test_a_trigger_s_queue(files, attempts):
    check_model(code_in("one/app") | files, "one", {"attempts": attempts})


@named(
    ("file", "source", "expected"),
    {
        "Python, by position": (
            "function_app.py",
            "@app.service_bus_topic_trigger('m', 'BUS', 'news', 'all')\ndef F(m): pass",
            {"kind": "service-bus", "source": "news/all", "batch": 1},
        ),
        "Python, generic": (
            "function_app.py",
            "@app.generic_trigger('m', 'queueTrigger', queueName='jobs')\ndef F(m): pass",
            {"kind": "storage-queue", "source": "jobs"},
        ),
        "JavaScript, generic": (
            "index.js",
            "import { app, trigger } from '@azure/functions'\n"
            "app.generic('F', { trigger: trigger.storageQueue({ queueName: 'jobs' }), handler })",
            {"kind": "storage-queue", "source": "jobs"},
        ),
        "JavaScript, generic, with an argument too many": (
            "index.js",
            "import { app, trigger } from '@azure/functions'\n"
            "app.generic('F', { trigger: trigger.storageQueue({ queueName: 'jobs' }, { queueName: 'x' }), handler })",
            {"kind": "storage-queue", "source": "jobs"},
        ),
        "C#, an array": (
            "F.cs",
            'class C { [Function("F")] void Run([ServiceBusTrigger("news", "all")] Message[] m) {} }',
            {"source": "news/all", "batch": 1000},
        ),
        "C#, bytes": (
            "F.cs",
            'class C { [Function("F")] void Run([ServiceBusTrigger("jobs")] byte[] m) {} }',
            {"source": "jobs", "batch": 1, "active": True},
        ),
        "C#, disabled": (
            "F.cs",
            'class C { [Function("F")] [Disable] void Run([ServiceBusTrigger("jobs", IsBatched = X.Y)] string m) {} }',
            {"active": False, "batch": UNREAD},
        ),
    },
)
def test_a_trigger_in_source(file, source, expected):
    check_model({"host.json": host(), file: source}, "F", expected)


def reader(topic):
    return google.INPUTS + google.subscription(label="reader", topic=topic)


@named(
    ("files", "is_read"),
    {
        "by its name": ({"b/main.tf": reader('"dead"')}, True),
        "a namesake that is declared there": ({"b/main.tf": reader('"dead"') + google.DEAD}, False),
        "a name that may be its": ({"b/main.tf": reader('"de${var.open}"')}, UNREAD),
        "a name that cannot be its": ({"b/main.tf": reader('"x${var.open}"')}, False),
        "a name that may be any": ({"b/main.tf": reader("var.open")}, False),
        "a name in its own root that cannot be its": ({"a/more.tf": reader('"x${var.open}"')}, False),
        "a remote module with its name": ({"b/main.tf": reader('"x"') + remote('topic = "topics/dead"')}, UNREAD),
        "a remote module with another name": ({"b/main.tf": reader('"x"') + remote('topic = "alive"')}, False),
    },
)
def test_a_dead_letter_topic_s_reader(files, is_read):
    root = {"a/main.tf": google.DEAD + google.subscription(google.TO_DEAD)}
    check_model(root | files, "google_pubsub_topic.dead", {"is_read": is_read})


def test_the_grants_to_paste_name_the_topic_and_the_subscription():
    report = report_on(google.DEAD + google.subscription(google.TO_DEAD))
    words = " ".join(fragment(report, "dlq-not-permitted").split())
    assert 'topic = google_pubsub_topic.dead.id role = "roles/pubsub.publisher"' in words
    assert 'subscription = google_pubsub_subscription.jobs.id role = "roles/pubsub.subscriber"' in words


@named(
    ("settings", "expected"),
    {
        "an annotation": (
            nested("metadata", 'annotations = { "run.googleapis.com/cloudsql-instances" = "p:eu:a, p:eu:b" }'),
            ("a", "b"),
        ),
        "none": ("", ()),
    },
)
def test_the_databases_of_a_first_generation_service(settings, expected):
    code = block("google_cloud_run_service", "work", nested("template", settings))
    check_model(code, "google_cloud_run_service.work", {"databases": expected})
