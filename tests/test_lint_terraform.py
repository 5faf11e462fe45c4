"""Terraform: HCL, and the JSON of a plan."""

import json
import re
from pathlib import Path

import pytest

from infrawise_py.providers.catalog import every_inventory
from infrawise_py.render import render
from infrawise_py.scan import InfrawiseError, lint
from tests.code import cases, consumer_hcl, of, poller_hcl, queue_hcl, said, status
from tests.test_lint_templates import SHORT, verdict

WORKER = """
resource "aws_lambda_function" "worker" {
  function_name                  = "worker"
  timeout                        = 60
  reserved_concurrent_executions = -1
}
"""
MAPPING = """
resource "aws_lambda_event_source_mapping" "jobs" {
  event_source_arn = aws_sqs_queue.jobs.arn
  function_name    = aws_lambda_function.worker.function_name
}
"""
INPUTS = """
variable "open" {}
variable "unset" { default = null }
variable "given" {}
variable "shape" {
  type    = object({ seconds = optional(number) })
  default = {}
}
data "aws_region" "here" {}
"""


def linted(main, files=None, **options):
    for name, text in {"main.tf": main, **(files or {})}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return lint(".", **options)


def jobs(*arguments):
    return 'resource "aws_sqs_queue" "jobs" {{\n{}\n}}\n'.format("\n".join(arguments))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("var.given", SHORT),
        ("var.unset", SHORT),
        ("var.shape.seconds", SHORT),
        ("aws_lambda_function.worker.timeout * 6", "checked"),
        ("var.open", "blocked"),
        ("var.open * 6", "blocked"),
        ("try(data.aws_region.here.size, 30)", "blocked"),
        ('data.aws_region.here.name == "eu-west-1" ? 360 : 30', SHORT),
        ('terraform.workspace == "prod" ? 360 : 30', SHORT),
        ('try(jsondecode(file("not-built.json")).seconds, 360)', "blocked"),
    ],
)
def test_null_is_the_default_and_unknown_is_unread(expression, expected):
    report = linted(
        INPUTS + WORKER + MAPPING + jobs(f"visibility_timeout_seconds = {expression}"), {"a.auto.tfvars": "given = 30"}
    )
    assert verdict(report, "visibility-timeout") == expected
    assert report.functions[0].reserved_concurrency is None


def test_a_variable_file_and_then_a_parameter_win():
    main = INPUTS + WORKER + MAPPING + jobs("visibility_timeout_seconds = var.given")
    files = {"terraform.tfvars": "given = 1", "env/prod.tfvars": "given = 30"}
    assert verdict(linted(main, files, var_files=["env/prod.tfvars"]), "visibility-timeout") == SHORT
    assert (
        verdict(lint(".", var_files=["env/prod.tfvars"], parameters={"given": "360"}), "visibility-timeout")
        == "checked"
    )


def test_for_each_over_a_resource_and_a_separate_redrive_policy():
    report = linted(
        WORKER
        + jobs('for_each = toset(["a", "b"])')
        + """
resource "aws_sqs_queue" "jobs_dlq" {
  for_each = aws_sqs_queue.jobs
}
resource "aws_sqs_queue_redrive_policy" "jobs" {
  for_each       = aws_sqs_queue.jobs
  queue_url      = each.value.url
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.jobs_dlq[each.key].arn, maxReceiveCount = 2 })
}
resource "aws_lambda_event_source_mapping" "jobs" {
  for_each         = { for name, queue in aws_sqs_queue.jobs : name => queue }
  event_source_arn = each.value.arn
  function_name    = aws_lambda_function.worker.arn
}
"""
    )
    assert verdict(report, "missing-dlq") == "checked"
    assert verdict(report, "low-max-receive-count") == ["maxReceiveCount 2"] * 2


def test_forty_queues_from_one_default_are_one_group_at_the_default():
    module = (
        'variable "seconds" { default = 30 }\n' + WORKER + MAPPING + jobs("visibility_timeout_seconds = var.seconds")
    )
    calls = "".join(f'module "m{n}" {{\n  source = "./consumer"\n}}\n' for n in range(40))
    report = linted(
        calls + 'module "fine" {\n  source = "./consumer"\n  seconds = 360\n}\n', {"consumer/main.tf": module}
    )
    short = [finding for finding in report.findings if finding.rule == "visibility-timeout"]
    assert {(finding.site, finding.evidence[1].origin) for finding in short} == {
        ("consumer/main.tf:13", "consumer/main.tf:1")
    }
    assert {tuple(finding.calls) for finding in short} == {(f"main.tf:{1 + 3 * n}",) for n in range(40)}
    assert render(report).count("visibility-timeout: ") == 1
    assert len(report.scopes) == 1


def test_a_computed_attribute_is_followed_through_a_module():
    mapping = MAPPING.replace("aws_sqs_queue.jobs.arn", "var.stream")
    call = 'resource "aws_dynamodb_table" "t" {}\n'
    call += 'module "m" {\n source = "./m"\n stream = aws_dynamodb_table.t.stream_arn\n}'
    (function,) = linted(call, {"m/main.tf": 'variable "stream" {}\n' + WORKER + mapping}).functions
    assert [(t.kind, t.source) for t in function.triggers] == [("dynamodb", "aws_dynamodb_table.t")]


@pytest.mark.parametrize(
    ("unseen", "reason"),
    [
        ('module "theirs" {\n source = "someone/consumer/aws"\n queue = aws_sqs_queue.jobs.arn\n}', "remote module"),
        (MAPPING.replace("{\n", "{\n for_each = var.open\n"), "var.open"),
    ],
)
def test_what_is_not_expanded_blocks_only_what_it_is_handed(unseen, reason):
    report = linted(INPUTS + WORKER + jobs() + (jobs() + MAPPING).replace("jobs", "other") + unseen)
    assert [finding.resource for finding in report.findings if finding.rule == "missing-dlq"] == ["aws_sqs_queue.other"]
    assert any(reason in text for entry in report.coverage if entry.rule == "missing-dlq" for text in entry.reasons)


@pytest.mark.parametrize(("line_end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\n", "utf-16")])
def test_a_file_as_people_save_it(line_end, encoding):
    Path("main.tf").write_text(f"# Ours.{WORKER}{MAPPING}{jobs()}", encoding, newline=line_end)
    assert verdict(lint("."), "visibility-timeout") == SHORT


def test_an_override_merges_and_json_is_read():
    mapping = {
        "event_source_arn": "${aws_sqs_queue.jobs.arn}",
        "function_name": "worker",
        "scaling_config": {"maximum_concurrency": 2},
    }
    files = {
        "override.tf": 'resource "aws_lambda_function" "worker" {\n reserved_concurrent_executions = 1\n}',
        "more.tf.json": json.dumps({"resource": {"aws_lambda_event_source_mapping": {"jobs": mapping}}}),
    }
    report = linted(WORKER + jobs(), files)
    assert verdict(report, "cap-exceeds-reservation") == ["reserved 1, caps 2"]
    assert verdict(report, "visibility-timeout") == SHORT


@pytest.mark.parametrize(
    ("main", "message"),
    [
        (jobs("a = = 1"), "main.tf:2: this is not valid HCL"),
        (jobs() + jobs(), "declared already"),
        (jobs("count = 300000"), "passes the limit"),
        (jobs("a = " + "[" * 5000 + "]" * 5000), "levels deep"),
        ("", "Nothing to lint"),
    ],
    ids=range(5),
)
def test_bad_input_is_named(main, message):
    with pytest.raises(InfrawiseError, match=message):
        linted(main)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('file("${path.cwd}/queues.json")', SHORT),
        ('templatefile("queues.tftpl", { seconds = 30 })', SHORT),
        ('file("not-built.json")', "blocked"),
    ],
)
def test_resources_over_a_file_are_judged_or_blocked(source, expected):
    each = f"for_each = jsondecode({source})"
    mapping = MAPPING.replace("{\n", f"{{\n {each}\n").replace("jobs.arn", "jobs[each.key].arn")
    files = {"queues.json": '{"a": 30}', "queues.tftpl": '{"a": ${seconds}}'}
    report = linted(WORKER + mapping + jobs(each, "visibility_timeout_seconds = each.value"), files)
    assert verdict(report, "visibility-timeout") == expected


def test_the_workspace_is_not_guessed_in_a_switch(monkeypatch):
    main = WORKER + jobs() + MAPPING.replace("{\n", '{\n enabled = terraform.workspace != "default"\n')
    when = {finding.rule: finding.when for finding in linted(main).findings}
    assert when["mapping-disabled"] == ["terraform.workspace=default"]
    assert when["visibility-timeout"] == ["terraform.workspace is not default"]
    monkeypatch.setenv("TF_WORKSPACE", "prod")
    assert verdict(lint("."), "visibility-timeout") == SHORT


@pytest.mark.parametrize(
    ("passed", "tags", "kept"),
    [("aws", "{}", True), ("aws.other", "{}", False), ("aws", '{ team = "media" }', False), ("aws.open", "{}", True)],
)
def test_a_providers_tags_reach_the_resources_of_its_modules(passed, tags, kept):
    providers = "".join(
        f'provider "aws" {{\n {alias}\n default_tags {{\n tags = {given}\n}}\n}}\n'
        for alias, given in (("", '{ team = "pay" }'), ('alias = "other"', "{}"), ('alias = "open"', "var.open"))
    )
    call = f'module "m" {{\n source = "./m"\n providers = {{ aws = {passed} }}\n}}\n'
    files = {"m/main.tf": jobs(f"tags = {tags}"), "infrawise.toml": '[include]\ntags = { team = "pay" }'}
    assert bool(linted(INPUTS + providers + call, files).findings) == kept


@pytest.mark.parametrize(
    ("principal", "expected"),
    [
        ('{ AWS = "arn:aws:iam::${var.open}:root" }', ["key does not admit the service"]),
        ("{ AWS = var.open }", "blocked"),
        ('{ Service = "sns.amazonaws.com" }', "checked"),
    ],
)
def test_an_unknown_principal_admits_no_service(principal, expected):
    rest = f"""
resource "aws_kms_key" "k" {{
  policy = jsonencode({{ Statement = [{{ Effect = "Allow", Action = "kms:*", Resource = "*",
    Principal = {principal} }}] }})
}}
resource "aws_sns_topic_subscription" "s" {{
  protocol = "sqs"
  endpoint = aws_sqs_queue.jobs.arn
}}
"""
    report = linted(INPUTS + jobs("kms_master_key_id = aws_kms_key.k.arn") + rest)
    assert verdict(report, "undeliverable-target") == expected


def test_an_alarm_finds_a_queue_whose_name_is_partly_unknown():
    module = (
        'variable "prefix" {}\nresource "aws_sqs_queue" "dead" {\n name = "${var.prefix}-dead"\n}\n'
        + jobs("redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn })")
        + 'resource "aws_cloudwatch_metric_alarm" "a" {\n namespace = "AWS/SQS"\n'
        ' metric_name = "ApproximateNumberOfMessagesVisible"\n dimensions = { QueueName = aws_sqs_queue.dead.name }\n'
        ' alarm_actions = ["arn:aws:sns:r:1:pager"]\n}'
    )
    report = linted(INPUTS + 'module "m" {\n source = "./m"\n prefix = var.open\n}', {"m/main.tf": module})
    assert verdict(report, "dlq-unwatched") == "checked"


def fragment(report, rule):
    return next(f["fix"]["code"]["text"] for f in json.loads(render(report, "json"))["findings"] if f["rule"] == rule)


def test_a_new_queue_follows_its_owner_into_every_instance():
    subscription = """
variable "topic" {}
resource "aws_sns_topic_subscription" "news" {
  for_each  = aws_sqs_queue.jobs
  protocol  = "sqs"
  topic_arn = var.topic
  endpoint  = each.value.arn
}
"""
    calls = "".join(f'module "{name}" {{\n source = "./m"\n topic = var.open\n}}\n' for name in "ab")
    module = jobs('for_each = toset(["x", "y"])') + subscription
    before = linted(INPUTS + calls, {"m/main.tf": module})
    added, changed = fragment(before, "target-no-dlq").rsplit("\n\n", 1)
    assert '"aws:SourceArn" = var.topic' in added
    assert not re.search(r"\bname +=|\$\{", added + fragment(before, "missing-dlq"))
    setting = changed.partition("# ...")[2]
    after = linted(INPUTS + calls, {"m/main.tf": f"{module.rstrip()[:-1]}{setting}\n{added}"})
    assert (len(verdict(before, "target-no-dlq")), verdict(after, "target-no-dlq")) == (4, "checked")
    assert len(every_inventory(after)[0].queues.known()) == 8


def test_a_redrive_policy_that_cannot_be_copied_is_edited_in_place():
    policy = "redrive_policy = jsonencode({ deadLetterTargetArn = var.open, maxReceiveCount = 1 })"
    report = linted(INPUTS + WORKER + MAPPING + jobs(policy, "visibility_timeout_seconds = 360", "fifo_queue = true"))
    assert fragment(report, "low-max-receive-count") == (
        "# In the redrive_policy of aws_sqs_queue.jobs, set maxReceiveCount to 5."
    )


def test_a_module_that_init_has_fetched_is_read():
    manifest = json.dumps({"Modules": [{"Key": "m", "Dir": ".terraform/m"}]})
    files = {".terraform/modules/modules.json": manifest, ".terraform/m/main.tf": WORKER + MAPPING + jobs()}
    report = linted('module "m" {\n source = "someone/consumer/aws"\n}', files)
    assert (verdict(report, "visibility-timeout"), report.complete) == (SHORT, True)


def planned(*resources, **more):
    """Each resource is its address, its known values, the arguments that are unknown, and its references."""
    values, changes, blocks = [], [], []
    for address, known, unknown, references in resources:
        identity = {"address": address, "mode": "managed", "type": address.split(".")[0], "name": address.split(".")[1]}
        values.append(identity | {"values": known})
        changes.append(identity | {"change": {"after": known, "after_unknown": dict.fromkeys(unknown, True)}})
        written = {name: {"references": [to, to.rpartition(".")[0]]} for name, to in references.items()}
        blocks.append(identity | {"expressions": {name: {"constant_value": v} for name, v in known.items()} | written})
    parts = {
        "planned_values": {"root_module": {"resources": values}},
        "configuration": {"root_module": {"resources": blocks}},
    }
    Path("plan.json").write_text(json.dumps({"format_version": "1.2", **parts, "resource_changes": changes, **more}))
    return lint("plan.json")


def test_a_first_plan_is_joined_by_its_references():
    ends = {"event_source_arn": "aws_sqs_queue.jobs.arn", "function_name": "aws_lambda_function.worker.arn"}
    computed = ["arn", "id", "redrive_policy"]
    report = planned(
        (
            "aws_sqs_queue.jobs",
            {"visibility_timeout_seconds": 30},
            computed,
            {"redrive_policy": "aws_sqs_queue.dead.arn"},
        ),
        ("aws_sqs_queue.dead", {}, computed, {}),
        ("aws_sqs_queue.lonely", {}, computed, {}),
        ("aws_lambda_function.worker", {"timeout": 60, "reserved_concurrent_executions": -1}, ["arn"], {}),
        ("aws_lambda_event_source_mapping.jobs", {"scaling_config": []}, list(ends), ends),
    )
    assert verdict(report, "visibility-timeout") == SHORT
    assert verdict(report, "low-max-receive-count") == "blocked"
    assert [finding.resource for finding in report.findings if finding.rule == "missing-dlq"] == [
        "aws_sqs_queue.lonely"
    ]


def test_a_later_plan_is_joined_by_real_arns():
    queue, url, function = "arn:aws:sqs:eu-west-1:1:jobs", "https://sqs/1/jobs", "arn:aws:lambda:eu-west-1:1:function:w"

    def policy(receives):
        return json.dumps({"deadLetterTargetArn": f"{queue}-dlq", "maxReceiveCount": receives})

    report = planned(
        ("aws_sqs_queue.jobs", {"arn": queue, "id": url, "redrive_policy": policy(1)}, [], {}),
        ("aws_sqs_queue_redrive_policy.jobs", {"id": url, "queue_url": url, "redrive_policy": policy(3)}, [], {}),
        ("aws_lambda_function.worker", {"arn": function, "timeout": 60}, [], {}),
        ("aws_sns_topic_subscription.news", {"protocol": "lambda", "endpoint": function}, [], {}),
        ("aws_lambda_event_source_mapping.jobs", {"event_source_arn": queue, "function_name": function}, [], {}),
    )
    assert verdict(report, "visibility-timeout") == SHORT
    assert verdict(report, "low-max-receive-count") == ["maxReceiveCount 3"]
    assert verdict(report, "async-no-destination") == ["no destination, no DLQ"]


@pytest.mark.parametrize(
    ("seconds", "expected"), [([30, 360], "blocked"), ([30, 30, 30], "blocked"), ([30, 30], SHORT * 2)]
)
def test_a_plans_index_is_followed_only_where_it_cannot_mislead(seconds, expected):
    def resource(kind, name, key, values):
        return {"address": f"{kind}.{name}{key}", "mode": "managed", "type": kind, "name": name, "values": values}

    kind = "aws_lambda_event_source_mapping"
    resources = [
        resource("aws_sqs_queue", "q", f"[{n}]", {"visibility_timeout_seconds": s}) for n, s in enumerate(seconds)
    ]
    resources += [resource(kind, "m", f"[{n}]", {"function_name": "worker"}) for n in range(2)]
    resources.append(resource("aws_lambda_function", "f", "", {"function_name": "worker", "timeout": 60}))
    block = {
        "address": f"{kind}.m",
        "expressions": {"event_source_arn": {"references": ["aws_sqs_queue.q", "count.index"]}},
    }
    report = planned(
        planned_values={"root_module": {"resources": resources}}, configuration={"root_module": {"resources": [block]}}
    )
    assert verdict(report, "visibility-timeout") == expected


@pytest.mark.parametrize(
    ("known", "defaults", "kept"), [("pay", {}, True), ("media", {}, False), (None, {}, False), (None, [{}], True)]
)
def test_a_plans_tags_include_the_providers(known, defaults, kept):
    Path("infrawise.toml").write_text('[include]\ntags = { team = "pay" }')
    queue = ("aws_sqs_queue.jobs", {"tags_all": {"team": known}} if known else {}, [] if known else ["tags_all"], {})
    providers = {
        "provider_config": {"aws": {"expressions": {"default_tags": defaults}}},
        "root_module": {"resources": [{"address": queue[0], "expressions": {}}]},
    }
    assert bool(planned(queue, configuration=providers).findings) == kept


def test_a_plan_that_failed_is_not_clean():
    with pytest.raises(InfrawiseError, match="ended in an error"):
        planned(errored=True)


def test_references_are_followed_into_a_modules_instance():
    report = lint(Path(__file__).with_name("plan.json"))
    assert verdict(report, "visibility-timeout") == SHORT
    assert verdict(report, "trigger-loop") == ["inferred loop"]
    assert verdict(report, "unreserved-poller") == "checked"


def test_a_reference_may_start_with_resource():
    report = linted(queue_hcl() + poller_hcl(source="resource.aws_sqs_queue.jobs.arn"))
    assert [finding.resource for finding in of(report)] == ["aws_sqs_queue.jobs"]


@pytest.mark.parametrize(
    "expression", ["trimspace(var.wait)", 'replace(var.wait, "s", "")', "lower(trimspace(var.wait))"]
)
def test_text_that_is_made_from_an_open_variable_is_blamed_on_that_variable(expression):
    report = linted('variable "wait" {}\n' + consumer_hcl(visibility=expression))
    assert (cases(report), status(report)) == ([], "blocked")
    assert "var.wait" in said(report)
