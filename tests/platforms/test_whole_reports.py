"""All that lint says of small projects on each platform: findings, fixes, and why any check was left open.

`make snapshots` rewrites what is expected.
"""

# ruff: noqa: E501 (its tables hold one project a row)

import json
from contextlib import chdir
from pathlib import Path

import pytest

from infrawise_py.base.files import MIB
from infrawise_py.render import Style
from infrawise_py.render.fix_code import with_code
from infrawise_py.scan import fix
from tests.platforms import test_azure as azure
from tests.platforms import test_google as google
from tests.platforms.code import arm, block, host, nested, report_on, trigger, wrangler
from tests.platforms.test_arm import queue as arm_queue
from tests.platforms.test_azure import app, project
from tests.platforms.test_cloudflare_model import declared, exported, jobs, sends
from tests.platforms.test_google import DEAD, INPUTS, NEVER, TO_DEAD, URI, holder, push, service, subscription
from tests.test_snapshots import hold_current


def remote(*inputs, source="m"):
    return "\n".join(['module "m" {', f'source = "git::https://example.test/{source}"', *inputs, "}\n"])


def storage(name="jobs"):
    return trigger("queue", queueName=name)


def function_resource(label, *lines, config=None):
    config = config or json.dumps(trigger(queueName=label))
    lines = (f'name = "{label}"', f"config_json = {config}", *lines)
    return block("azurerm_function_app_function", label, *lines)


def python_app(*queues, file="function_app.py"):
    functions = (f"@app.queue_trigger(arg_name='m', queue_name='{name}')\ndef work(m): pass\n" for name in queues)
    return {f"app/{file}": "import azure.functions as func\napp = func.FunctionApp()\n" + "".join(functions)}


def site(name="a", **more):
    return {"type": "Microsoft.Web/sites", "kind": "functionapp", "name": name} | more


def scripted(file, queue="jobs"):
    return json.dumps(json.loads(trigger(queueName=queue)) | {"scriptFile": file})


def subscription_of(topic):
    return arm_queue(len(topic), f"bus/{topic}/mail", type="Microsoft.ServiceBus/namespaces/topics/subscriptions")


READS_JOBS = json.dumps(trigger())
HOST = {"app/host.json": host(functionTimeout="00:01:00")}
OF_THE_APP = "function_app_id = azurerm_linux_function_app.app.id"
BARE_QUEUE = block("azurerm_servicebus_queue", "jobs", 'name = "jobs"')
UNDECIDED = "[uniqueString('a')]"
AZURE = {
    "always-on is off": project(app("S1", "always_on = false") + azure.queue()),
    "always-on is not set, on a free plan": project(app("F1") + azure.queue()),
    "too few and just enough deliveries": project(azure.queue("max_delivery_count = 4") + block("azurerm_servicebus_queue", "b", 'name = "b"', "max_delivery_count = 5"), trigger(), trigger(queueName="b")),
    "too few dequeues": project("", storage(), extensions={"queues": {"maxDequeueCount": 4}}),
    "two contests": project(azure.queue(), trigger(), trigger(), trigger(queueName="b"), trigger(queueName="b")),
    "a batch that is completed as a whole": project(azure.queue(), trigger(cardinality="many"), **azure.bus(autoCompleteMessages=True)),
    "dequeues that a setting overrides": project(app(settings='AzureFunctionsJobHost__extensions__queues__maxDequeueCount = "2"'), storage()),
    "a trigger without its names": project("", trigger(queueName=None), trigger(queueName=None, topicName="news"), storage(None)),
    "an alert in a remote module": project(BARE_QUEUE + remote('metric = "DeadletteredMessages"')),
    "a remote module without one": project(BARE_QUEUE + remote('metric = "Other"')),
    "broken code beside it": project(BARE_QUEUE) | {"other/main.tf": 'resource "azurerm_x" {'},
    "a reader of an unknown poison queue": project("", storage(), storage("%NAME%-poison")),
    "a reader of another's poison queue": project("", storage(), storage("%NAME%"), storage("%NAME%-poison")),
    "a reader of some known poison queue": project("", storage(), storage("mail-poison")),
    "a poison queue that another app reads": project("", storage()) | {"b/host.json": host(), "b/G/function.json": storage("jobs-poison")},
    "no triggers": HOST,
    "sources that cannot be read": HOST | {"app/a.py": "#" * (MIB + 1), "app/b.kt": "@QueueTrigger"} | python_app("jobs"),
    "a test and another app inside": HOST | python_app("jobs") | python_app("b", file="tests/a.py") | python_app("c", file=".venv/a.py"),
    "three functions of one name": HOST | python_app("a", "b") | python_app("c", file="more.py"),
    "functions that are resources": app() + function_resource("a", OF_THE_APP, "enabled = false") + function_resource("b", OF_THE_APP, "enabled = true"),
    "a function whose trigger is not known": 'variable "open" {}\n' + app() + function_resource("a", OF_THE_APP, config="var.open") + function_resource("b", OF_THE_APP, config='"{}"'),
    "a function without its app": project(function_resource("a", 'function_app_id = "x"') + function_resource("F0", 'function_app_id = "x"')),
    "apps that cannot be listed": 'variable "open" {}\n' + app(more="for_each = var.open"),
    "two apps that may be its own": project(app("S1", settings='AzureWebJobs_F0_Disabled = "false", AzureFunctionsJobHost__functionTimeout = "0"') + app(label="b")),
    "the app that has its connection": project(app("S1", settings='BUS = "x"') + app(label="b", settings='AzureWebJobsStorage = "x"')),
    "an app that has only the usual setting": project(app("S1", settings='AzureWebJobsStorage = "x"') + app(label="b"), trigger("queue", connection="AzureWebJobsStorage")),
    "an app that no deployment creates": {"main.json": arm(site(condition=False), site("web", kind="app", condition=False), arm_queue(condition=False))},
    "an undecided condition": project() | {"main.json": arm(arm_queue(condition=UNDECIDED))},
    "an undecided count": project() | {"main.json": arm(arm_queue(copy={"count": "[length(uniqueString('a'))]"}))},
    "a count that is no number": project() | {"main.json": arm(arm_queue(copy={"count": "many"}))},
    "a broken parameter file": project() | {"main.json": arm(arm_queue()), "main.parameters.json": "{"},
    "an app whose name is a parameter's": project(azure.ALERT) | {"main.json": arm(site("[parameters('env')]"), arm_queue("[if(equals(parameters('env'), 'dev'), 1, 9)]"), parameters={"env": {}})},
    "a lock that is renewed for a while": project(app() + azure.queue(), functionTimeout=None),
    "a renewal in shared code": project(azure.queue(), functionTimeout="01:00:00") | {"app/lib/lock.js": "receiver.renewMessageLock(m)"},
    "a renewal in one function's code": project(azure.queue(), trigger(), trigger(queueName="b"), functionTimeout="01:00:00") | {"app/F1/index.js": "receiver.renewMessageLock(m)"},
    "the same, in the file that it names": project(azure.queue(), scripted("../dist/mail.js"), scripted("../dist/index.js", "b"), functionTimeout="01:00:00") | {"app/src/mail.ts": "receiver.renewMessageLock(m)", "app/src/other.ts": ""},
    "faults of two severities in one app": project(azure.queue(), trigger(queueName="b"), trigger(), trigger("timer"), trigger(cardinality="many", queueName="c"), functionTimeout="01:00:00"),
    "a subscription in a template": project("", trigger(queueName=None, topicName="news", subscriptionName="mail")) | {"main.json": arm(*map(subscription_of, ("news", "other")))},
    "a queue that a template computes": project() | {"main.json": arm(arm_queue("[add(1, 1)]"))},
    "a queue in a stack that may not be deployed": project() | {"main.json": arm({"type": "Microsoft.Resources/deployments", "name": "d", "copy": {"count": UNDECIDED}, "properties": {"template": {"resources": [arm_queue()]}}})},
    "a count that is a variable": project('variable "n" {\n  default = 1\n}\n' + azure.queue("max_delivery_count = var.n")),
    "a host.json among built code": project(azure.queue()) | {"app/bin/Debug/host.json": host()},
    "settings in a remote module": project(azure.queue() + remote('app_settings = { BUS = "x", AzureWebJobs_F0_Disabled = "true" }', 'slot_app_settings = { BUS = "x" }')),
    "two contests in two apps": app() + app(label="b") + function_resource("a", OF_THE_APP, config=READS_JOBS) + function_resource("c", OF_THE_APP.replace(".app.", ".b."), config=READS_JOBS),
    "a stopped app": project(app(more="enabled = false") + azure.queue()),
}  # fmt: skip


def knative(*names, kind="Service", timeout="90"):
    head = f"---\napiVersion: serving.knative.dev/v1\nkind: {kind}\n"
    return "".join(f"{head}metadata: {{name: {name}}}\nspec:\n  template:\n    spec:\n      timeoutSeconds: {timeout}\n" for name in names)  # fmt: skip


def alert(condition):
    return block("google_monitoring_alert_policy", "a", nested("conditions", f"filter = {condition}"))


def using_the_database(label, most):
    attached = nested("cloud_sql_instance", "instances = [google_sql_database_instance.db.connection_name]")
    return service(nested("volumes", attached), nested("scaling", f"max_instance_count = {most}"), label=label)


SENDS = INPUTS + DEAD + subscription(TO_DEAD)
GRANTED = SENDS + google.grant("project", "roles/owner")
HELD = GRANTED + holder(NEVER)
TO_KNATIVE = {"main.tf": push('"https://work-abc-ew.a.run.app"')}
GOOGLE = {
    "no grants, and no reader": SENDS,
    "one grant, and a topic that is an output": SENDS + google.PUBLISHES + 'output "a" { value = google_pubsub_topic.dead.id }',
    "a topic that is handed to a module": SENDS + remote("topic = google_pubsub_topic.dead.id"),
    "a subscription that is handed to a module": SENDS + holder(NEVER) + remote("id = google_pubsub_subscription.jobs.id"),
    "a grant on an unknown subscription": SENDS + holder(NEVER) + block("google_pubsub_subscription_iam_member", "g", "subscription = var.open", 'role = "roles/owner"', f"member = {google.AGENT}"),
    "a holder that expires": GRANTED + holder(),
    "a holder that expires soon": GRANTED + holder(nested("expiration_policy", 'ttl = "86400s"')),
    "a holder whose policy is not known": GRANTED + holder(nested('dynamic "expiration_policy"', "for_each = var.open", nested("content", 'ttl = ""'))),
    "an alert on the backlog": HELD + alert('"num_undelivered_messages"'),
    "another alert": HELD + alert('"cpu"'),
    "an undecided alert": HELD + alert('element(["num", "cpu"], var.open)'),
    "a push that expires, and times out": service('timeout = "601s"') + subscription(nested("push_config", f"push_endpoint = {URI}")),
    "a push that misses by a second": service('timeout = "600s"') + push(deadline=599),
    "pushes that cannot be listed": INPUTS + service("max_instance_request_concurrency = 1") + service(label="idle") + push().replace("{\n", "{\nfor_each = var.open\n", 1),
    "an event without retries": google.event("cloudfunctions2", ""),
    "an event whose retries are off": google.event("cloudfunctions2", 'retry_policy = "RETRY_POLICY_DO_NOT_RETRY"'),
    "a trigger with one attempt": google.eventarc(nested("retry_policy", "max_attempts = 1")),
    "too few and just enough attempts": google.tasks(nested("retry_config", "max_attempts = 4")) + google.tasks(nested("retry_config", "max_attempts = 5")).replace('"q"', '"r"'),
    "a task that outlasts its dispatch": service('timeout = "1801s"') + google.tasks(nested("http_target", nested("uri_override", f"host = {URI}"))),
    "warm instances for a queue": service(nested("scaling", "min_instance_count = 2"), top='ingress = "INGRESS_TRAFFIC_INTERNAL_ONLY"') + push(deadline=600),
    "a Knative service after another kind": TO_KNATIVE | {"a.yaml": knative("work", kind="Route") + knative("other", "work")},
    "two Knative services of one name": TO_KNATIVE | {"a.yaml": knative("work", "work", '""')},
    "a Knative file in each of two places": TO_KNATIVE | {"a.yaml": knative("work"), "b.yaml": knative("work")},
    "a shell variable in a Knative file": TO_KNATIVE | {"a.yaml": knative("work", timeout="${WAIT}")},
    "a database that two services exhaust": google.database('tier = "db-f1-micro"') + using_the_database("work", 20) + using_the_database("more", 6) + using_the_database("idle", 50) + push(deadline=600) + push(URI.replace("work", "more"), 600, "b"),
    "one that they just fit": google.database('tier = "db-f1-micro"') + using_the_database("work", 25) + push(deadline=600),
    "a service that is scaled to nothing": service(top=nested("scaling", 'scaling_mode = "MANUAL"', "manual_instance_count = 0")) + push(),
    "an output that may be any topic": SENDS + 'output "a" { value = google_pubsub_topic.dead[var.open] }',
    "a push that may not be one": INPUTS + service() + subscription(nested('dynamic "push_config"', "for_each = var.open", nested("content", f"push_endpoint = {URI}"))),
    "a first function without retries": google.event("cloudfunctions", 'resource = "x"'),
}  # fmt: skip


def consumer_hcl(queue, *lines):
    return block("cloudflare_queue_consumer", "c", f"queue_id = {queue}", 'script_name = "w"', *lines)


SOURCE = {"index.js": "\n" + exported("console.log(delivered)")}
FILLS_DEAD = jobs(dead_letter_queue="dead") | SOURCE
TOML = 'name = "w"\nmain = "index.js"\n[[queues.consumers]]\nqueue = "jobs"\n'
CLOUDFLARE = {
    "no dead-letter queue": jobs() | SOURCE,
    "the same, in TOML": {"wrangler.toml": TOML} | SOURCE,
    "one retry, and two": jobs(sends("mail", "dead") | {"max_retries": 2}, max_retries=1, dead_letter_queue="dead") | SOURCE,
    "retries that outlast the retention": jobs(max_retries=9, retry_delay=43_200, dead_letter_queue="dead") | SOURCE,
    "retries that outlast any retention": jobs(max_retries=29, retry_delay=43_200, dead_letter_queue="dead") | SOURCE,
    "a short retention in Terraform": jobs(retry_delay=60, dead_letter_queue="dead") | SOURCE | declared("message_retention_period = 60"),
    "a consumer in Terraform": declared("")["main.tf"] + consumer_hcl("cloudflare_queue.jobs.id", "settings = { max_retries = 1 }"),
    "two files that fill one queue": FILLS_DEAD | {"z/wrangler.json": wrangler(sends("mail", "dead"), name="z")},
    "an unknown queue's consumer elsewhere": FILLS_DEAD | {"main.tf": 'variable "open" {}\n' + consumer_hcl("var.open")},
    "an unknown queue's consumer beside it": 'variable "open" {}\n' + consumer_hcl('"jobs"', 'dead_letter_queue = "dead"') + consumer_hcl('"${var.open}"').replace('"c"', '"d"'),
    "a loop": jobs(sends("z", "jobs"), dead_letter_queue="z") | SOURCE,
    "an environment without consumers": {"wrangler.json": wrangler({"queue": "jobs"}, env={"prod": {}})} | SOURCE,
    "a file of another name": {"wrangler.prod.json": wrangler({"queue": "jobs"}), "wrangler.other.json": '{"a": 1}'} | SOURCE,
    "a consumer in Terraform without settings": consumer_hcl('"jobs"', 'dead_letter_queue = "dead"') + consumer_hcl('"dead"', "settings = { max_retries = 0 }", 'dead_letter_queue = "last"').replace('"c"', '"d"'),
    "three consumers of one queue": {"wrangler.json": wrangler(*[sends("jobs", "dead")] * 3)} | SOURCE,
    "a main that is no name": {"wrangler.json": wrangler(sends("jobs", "dead"), main="a\0b")},
    "a handler that is wrapped": FILLS_DEAD | {"index.js": "import { wrap } from './w'\n\nexport default wrap({\n  queue() {} })", "w.js": "export const wrap = (x) => x"},
    "the later of two files fills the queue": {"z/wrangler.json": wrangler(sends("jobs", "dead"), name="z"), "a/wrangler.json": wrangler(sends("mail", "dead"), name="a")},
}  # fmt: skip


def account_of(report):
    """Yields what the report says, one fact a line."""
    yield "functions: " + ", ".join(
        f"{function.name} <- {[trigger.id for trigger in function.triggers]}" for function in report.functions
    )
    for finding in with_code(report, Style()).findings:
        safe = " (safe)" if finding.fix.safe else ""
        code = " ".join(finding.fix.code.text.split()) if finding.fix.code else ""
        yield f"{finding.severity} {finding.rule} at {finding.site} {finding.when or ''}: {finding.values}"
        yield f"  {finding.message}"
        yield "  " + "; ".join(f"{fact.name}={fact.value} ({fact.origin})" for fact in finding.evidence)
        yield f"  Fix{safe}: {finding.fix.advice} {code}".rstrip()
    rules_by_reason = {}
    for entry in report.coverage:
        for reason, checks in entry.reasons.items():
            rules_by_reason.setdefault(reason, []).append(f"{entry.rule} {checks}")
    yield from (f"open: {reason}: {', '.join(rules)}" for reason, rules in rules_by_reason.items())
    yield from dict.fromkeys(f"passed over: {note}" for entry in report.coverage for note in entry.passed_over)
    yield from (f"unread: {unread.reason}" for unread in report.unread)


def edits_for(report):
    """Yields each line that --unsafe-fixes would add, and why it would leave any fix."""
    if any(finding.fix.changes for finding in report.findings):
        autofix = fix(".", unsafe=True)
        yield from (line for line in autofix.diff.splitlines() if line.startswith("+"))
        yield from (f"left: {why}" for why in autofix.left.values())


PROJECTS = {"azure": AZURE, "google": GOOGLE, "cloudflare": CLOUDFLARE}


@pytest.mark.parametrize("platform", PROJECTS)
def test_all_that_is_said(platform):
    lines = []
    for name, files in PROJECTS[platform].items():
        Path(name).mkdir()
        with chdir(name):
            report = report_on(files)
            lines += [f"# {name}", *account_of(report), *edits_for(report), ""]
    hold_current(f"tests/snapshots/{platform}.txt", "\n".join(lines))
