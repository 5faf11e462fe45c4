"""Azure Functions: host.json, triggers, and the resources around them."""

import pytest

from tests.code import cases, linted, of, status
from tests.platforms.code import block, host, nested, seen, trigger

ALERT = block("azurerm_monitor_metric_alert", "a", nested("criteria", 'metric_name = "DeadletteredMessages"'))


def app(sku="EP1", *config, settings="", label="app", more=""):
    plan = block("azurerm_service_plan", label, f'sku_name = "{sku}"')
    lines = (f"service_plan_id = azurerm_service_plan.{label}.id", f"app_settings = {{ {settings} }}", more)
    return plan + block("azurerm_linux_function_app", label, *lines, nested("site_config", *config))


def queue(*lines):
    return block("azurerm_servicebus_queue", "jobs", 'name = "jobs"', *lines) + ALERT


def project(infra="", *triggers, **settings):
    functions = {f"app/F{at}/function.json": each for at, each in enumerate(triggers or [trigger()])}
    return (
        {"app/host.json": host(**{"functionTimeout": "00:03:00"} | settings)}
        | functions
        | ({"main.tf": infra} if infra else {})
    )


def bus(**settings):
    return {"extensions": {"serviceBus": settings}}


LOCK = "visibility-timeout"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (project(queue(), functionTimeout="00:06:01"), [f"{LOCK} high"]),
        (project(queue(), functionTimeout="00:06:00"), []),
        (project(queue('lock_duration = "PT2M"'), functionTimeout="00:07:00"), []),
        (project(functionTimeout="00:10:00"), []),
        (project(functionTimeout="00:10:01"), [f"{LOCK} high"]),
        (project(functionTimeout="-1"), [f"{LOCK} high"]),
        (project("", trigger(), trigger("timer"), functionTimeout="01:00:00"), [f"{LOCK} medium"]),
        (project(app(), functionTimeout=None), [f"{LOCK} verify"]),
        (project(app("Y1"), functionTimeout=None), []),
        (project(functionTimeout=None), []),
        (project(functionTimeout="01:00:00", **bus(maxAutoLockRenewalDuration="00:55:00")), []),
        (project(functionTimeout="01:00:00", **bus(sessionHandlerOptions={"maxAutoRenewDuration": "1.00:00:00"})), []),
        (project(functionTimeout="-1", **bus(maxAutoLockRenewalDuration="-00:00:00.001")), []),
        (project("", trigger("serviceBus", {"type": "durableClient"}), functionTimeout="01:00:00"), []),
        (project(functionTimeout="01:00:00") | {"app/F0/index.js": "receiver.renewMessageLock(m)"}, []),
        (project(app(settings='AzureFunctionsJobHost__functionTimeout = "01:00:00"')), [f"{LOCK} high"]),
        (project(queue(), trigger(cardinality="many", autoComplete=False)), [f"{LOCK} high"]),
        (project("", trigger("queue", queueName="jobs-poison"), functionTimeout="05:00:00"), []),
    ],
    ids=range(18),
)
def test_a_lock(files, expected):
    assert seen(files) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (project("", trigger("http"), functionTimeout="00:03:51"), ["api-timeout medium"]),
        (project("", trigger("http"), functionTimeout="00:03:50"), []),
        (project("", trigger("http"), trigger("timer"), functionTimeout="00:04:00"), ["api-timeout verify"]),
        (project("", trigger("http"), trigger("orchestration"), functionTimeout="00:04:00"), []),
        (project(app(), trigger("http"), functionTimeout=None), []),
        (project(app("Y1"), trigger("http"), functionTimeout="00:10:01"), ["function-disabled high"]),
        (project(app("Y1"), trigger("timer"), functionTimeout="00:10:00"), []),
        (project(app("B1")), ["always-on-off medium"]),
        (project(app("B1", "always_on = false")), ["always-on-off high"]),
        (project(app("B1", "always_on = true")), []),
        (project(app("B1"), trigger("http")), []),
        (project(app("B1", more=nested("lifecycle", "ignore_changes = [site_config]"))), []),
        (
            project(app("B1", more=nested("lifecycle", "ignore_changes = [site_config[0].cors]"))),
            ["always-on-off medium"],
        ),
        (project(queue("max_delivery_count = 4")), ["low-max-receive-count low"]),
        (project(queue("max_delivery_count = 5")), []),
        (project(queue('default_message_ttl = "P1D"')), ["expires-before-dlq verify"]),
        (project(queue('default_message_ttl = "P10675199DT2H48M5.4775807S"')), []),
        (project(queue('default_message_ttl = "P1D"', "dead_lettering_on_message_expiration = true")), []),
        (project(queue('status = "ReceiveDisabled"', "max_delivery_count = 1")), ["mapping-disabled verify"]),
        (project(app(settings='"AzureWebJobs.F0.Disabled" = "1"')), ["mapping-disabled verify"]),
        (project("", trigger(), trigger()), ["competing-consumers verify"]),
        (project("", trigger(), trigger(connection="OTHER")), []),
        (project("", trigger(), trigger(disabled=True)), ["mapping-disabled verify"]),
        (project("", trigger(cardinality="many")), ["partial-batch medium"]),
        (project("", trigger(cardinality="many"), **bus(autoCompleteMessages=False)), []),
        (
            project("", trigger(cardinality="many", autoCompleteMessages=True), **bus(autoCompleteMessages=False)),
            ["partial-batch medium"],
        ),
        (
            project("", trigger("queue"), extensions={"queues": {"maxDequeueCount": 4}}),
            ["dlq-unwatched verify", "low-max-receive-count low"],
        ),
        (project("", trigger("queue"), trigger("queue", queueName="jobs-poison")), []),
        (project(queue().replace(ALERT, "")), ["dlq-unwatched verify"]),
        (project(queue().replace(ALERT, ""), trigger(), trigger(queueName="jobs/$DeadLetterQueue")), []),
    ],
    ids=range(30),
)
def test_an_app_and_its_queues(files, expected):
    assert seen(files) == expected


def test_a_subscription_is_known_by_its_topic_and_takes_its_shorter_lifetime():
    def topic(name, *lines):
        own = block(
            "azurerm_servicebus_subscription", name, 'name = "all"', f"topic_id = azurerm_servicebus_topic.{name}.id"
        )
        return block("azurerm_servicebus_topic", name, f'name = "{name}"', *lines) + own

    reads = trigger(queueName=None, topicName="b", subscriptionName="all")
    (finding,) = linted(project(topic("a") + topic("b", 'default_message_ttl = "PT1H"') + ALERT, reads)).findings
    assert (finding.rule, finding.resource) == ("expires-before-dlq", "azurerm_servicebus_subscription.b")


def server(**settings):
    kind = "azurerm_postgresql_flexible_server"
    given = (
        block(f"{kind}_configuration", f"c{at}", f'name = "{name}"', f"server_id = {kind}.db.id", f'value = "{value}"')
        for at, (name, value) in enumerate(settings.items())
    )
    return block(kind, "db", 'name = "db"') + "".join(given)


HOST = "PG = azurerm_postgresql_flexible_server.db.fqdn"


@pytest.mark.parametrize(
    ("infra", "expected"),
    [
        (app("Y1", "app_scale_limit = 51", settings=HOST) + server(max_connections=50), ["downstream-exhaustion high"]),
        (app("Y1", "app_scale_limit = 50", settings=HOST) + server(max_connections=50), []),
        (app("Y1", settings=HOST) + server(max_connections=50), ["downstream-exhaustion verify"]),
        (
            app("Y1", "app_scale_limit = 51", settings=HOST)
            + server(max_connections=50, **{"pgbouncer.enabled": "true"}),
            [],
        ),
        (app("EP1", settings='PG = "host=db.postgres.database.azure.com"') + server(), ["unreserved-poller verify"]),
        (app("FC1", settings=HOST) + server(), []),
        (app("B1", "always_on = true", settings=HOST) + server(max_connections=1), []),
    ],
    ids=range(7),
)
def test_a_database(infra, expected):
    assert seen(project(infra)) == expected


def test_a_host_is_joined_only_to_a_single_candidate():
    two = app("B1", settings='BUS__fullyQualifiedNamespace = "a"', label="a") + app("B1", label="b")
    assert [each.resource for each in linted(project(two)).findings] == ["azurerm_linux_function_app.a"]
    report = linted(project(app("B1", label="a") + app("B1", label="b")))
    assert (report.findings, status(report, "always-on-off"), report.complete) == ([], "blocked", True)
    assert seen(project(app("B1")) | {"more.bicep": ""}) == []
    assert seen({}, exclude=["*.bicep"]) == ["always-on-off medium"]
    assert (
        seen(project(app("B1")) | {"other/host.json": host(), "other/F/function.json": trigger()}, exclude=["*.bicep"])
        == []
    )


def test_each_root_and_variable_file_that_makes_the_app_is_judged():
    module = 'variable "on" {}\n' + app("B1", "always_on = var.on")
    call = 'module "m" {\nsource = "../module"\non = ON\n}'
    roots = {"dev/main.tf": call.replace("ON", "false"), "prod/main.tf": call.replace("ON", "true")}
    assert cases(linted(project() | roots | {"module/main.tf": module}), "always-on-off") == [("high", "dev")]


def test_a_function_that_terraform_declares():
    config = 'config_json = jsonencode({ bindings = [{ type = "timerTrigger" }] })'
    function = block(
        "azurerm_function_app_function", "f", "function_app_id = azurerm_linux_function_app.app.id", config
    )
    assert seen(app("B1") + function) == ["always-on-off medium"]


SOURCES = {
    "function_app.py": """
        import azure.functions as func
        JOBS = "jobs"
        @app.function_name(name="Many")
        @app.service_bus_queue_trigger(arg_name="m", queue_name=JOBS, connection="BUS", cardinality="many")
        def many(m): ...
        @bp.service_bus_topic_trigger("m", "BUS", "news", "all")
        def One(m): ...
        # @app.queue_trigger(arg_name="m", queue_name="old")
        """,
    "src/index.ts": """
        import { app } from "@azure/functions";
        const queueName = "jobs";
        app.setup({ enableHttpStream: false });
        app.serviceBusQueue("Many", { queueName, connection: "BUS", cardinality: "many", handler });
        app.serviceBusTopic("One", { topicName: "news", subscriptionName: `all`, async handler(m: unknown) {} });
        """,
    "Jobs.cs": """
        class Jobs {
          const string Queue = "jobs";
          [Function(nameof(Many))]
          public void Many([ServiceBusTrigger(Jobs.Queue, Connection = "BUS")] string[] all) {}
          [FunctionName("One")]
          public void Run([ServiceBusTrigger("news", subscriptionName: "all")] byte[] one) {}
        }""",
    "src/main/java/Jobs.java": """
        class Jobs {
          static final String QUEUE = "jobs";
          @FunctionName("Many")
          public void a(@ServiceBusQueueTrigger(name = "m", queueName = QUEUE, cardinality = Cardinality.MANY) String[] m) {}
          @FunctionName("One")
          public void b(@ServiceBusTopicTrigger(name = "m", topicName = "news", subscriptionName = "all") String m) {}
        }""",
}


@pytest.mark.parametrize("file", SOURCES)
def test_triggers_in_source(file):
    report = linted({"host.json": host(), file: SOURCES[file], "web.py": "@app.route('/')\ndef flask(): ..."})
    assert [(each.id, each.source) for each in report.functions[0].triggers] == [("Many", "jobs"), ("One", "news/all")]
    assert [each.related for each in of(report, "partial-batch")] == [["Many"]]


def test_a_function_that_cannot_be_read_leaves_no_claim_about_them_all():
    report = linted(project("", trigger("http"), "{", functionTimeout="00:09:00"))
    assert (report.findings, [each.resource for each in report.unread]) == ([], ["app/F1/function.json"])
