"""The pieces of one run are joined."""

from pathlib import Path

import pytest

from infrawise_py.queries.diagram import diagram
from infrawise_py.render import render
from infrawise_py.scan import lint, load_report, with_plan
from tests.code import (
    cases,
    fragment,
    linted,
    of,
    origins,
    poller_hcl,
    poller_yaml,
    queue_hcl,
    queue_yaml,
    said,
    status,
    template,
)

EXPORT = "Outputs: {Q: {Value: !GetAtt Jobs.Arn, Export: {Name: %s}}}"
LOOKED_UP = 'data "aws_sqs_queue" "q" { name = "jobs" }\n' + poller_hcl(source="data.aws_sqs_queue.q.arn")
OWN_ARN = "!Sub 'arn:aws:sqs:${AWS::Region}:${AWS::AccountId}:%s'"
STAGE = "Parameters: {Stage: {Type: String, Default: dev, AllowedValues: [dev, prod]}}\n"
STAGE += "Conditions: {P: !Equals [!Ref Stage, prod]}"


def stack(name, location, parameters="{}", more=""):
    properties = f"{{TemplateURL: {location}, Parameters: {parameters}}}"
    return f"  {name}: {{Type: AWS::CloudFormation::Stack, Properties: {properties}, {more}}}\n"


CHILD = template(poller_yaml(source="!Ref In"), head="Parameters: {In: {Type: String}}")
WAYS = {
    "import": {
        "q.yaml": template(queue_yaml(), tail=EXPORT % "jobs"),
        "w.yaml": template(poller_yaml(source="!ImportValue jobs")),
    },
    "arn": {"q/main.tf": queue_hcl(), "w.yaml": template(poller_yaml(source=OWN_ARN % "jobs"))},
    "literal arn": {
        "q.yaml": template(queue_yaml(more="QueueName: jobs")),
        "w/main.tf": poller_hcl(source='"arn:aws:sqs:eu-west-1:111111111111:jobs"'),
    },
    "data source": {"q/main.tf": queue_hcl(), "w/main.tf": LOOKED_UP},
    "data source in one root": {"q/main.tf": queue_hcl() + LOOKED_UP},
    "parameter": {"q.yaml": template(queue_yaml(), stack("W", "w.yaml", "{In: !GetAtt Jobs.Arn}")), "w.yaml": CHILD},
    "sibling's output, two levels down": {
        "top.yaml": template(stack("Q", "q.yaml"), stack("M", "mid.yaml", "{Via: !GetAtt Q.Outputs.Q}")),
        "mid.yaml": template(stack("W", "w.yaml", "{In: !Ref Via}"), head="Parameters: {Via: {Type: String}}"),
        "q.yaml": template(queue_yaml(), tail="Outputs: {Q: {Value: !GetAtt Jobs.Arn}}"),
        "w.yaml": CHILD,
    },
    "terragrunt": {
        "q/main.tf": queue_hcl() + 'output "all" { value = { jobs = aws_sqs_queue.jobs.arn } }',
        "w/main.tf": 'variable "arn" {}\n' + poller_hcl(source="var.arn", more='count = var.arn == "" ? 0 : 1'),
        "live/q/terragrunt.hcl": 'terraform { source = "../..//q" }',
        "live/w/terragrunt.hcl": """
            terraform { source = "${get_terragrunt_dir()}/../../w" }
            dependency "q" {
              config_path  = "../q"
              mock_outputs = { all = {} }
            }
            inputs = { arn = dependency.q.outputs.all.jobs }
        """,
    },
}


@pytest.mark.parametrize("way", WAYS)
def test_both_ends_are_read(way):
    report = linted(WAYS[way])
    (short,), (no_dlq,) = of(report), of(report, "missing-dlq")
    assert (short.severity, no_dlq.severity, len(report.functions)) == ("high", "medium", 1)
    assert short.resource == no_dlq.resource in ("Jobs", "aws_sqs_queue.jobs")
    assert (no_dlq.scope[0], short.site[0], short.scope) == ("q", "q", report.functions[0].scope)
    assert report.decided
    Path("report.json").write_text(render(report, "json"))
    steps = {step.change.setting for plan in with_plan(load_report("report.json")).plan for step in plan.steps}
    assert {"VisibilityTimeout", "RedrivePolicy"} <= steps
    assert [edge.kind for edge in diagram(report).edges] == ["sqs"]


def test_a_fix_is_in_the_language_of_the_file_that_it_changes():
    text = fragment(linted(WAYS["arn"]))
    assert text.startswith('# In q:\nresource "aws_sqs_queue" "jobs"')


def test_one_id_in_two_templates_stays_two_resources():
    files = WAYS["import"] | {"w.yaml": template(poller_yaml(source="!ImportValue jobs"), queue_yaml(360))}
    report = linted(files)
    assert [finding.resource for finding in of(report)] == ["q.yaml#Jobs"]
    assert fragment(report).startswith("# In q.yaml:\nJobs:")
    assert {(f.scope, f.severity) for f in of(report, "missing-dlq")} == {("q.yaml", "medium"), ("w.yaml", "verify")}


def test_a_name_that_is_declared_twice_joins_nothing():
    report = linted(WAYS["data source"] | {"other/main.tf": queue_hcl(360)})
    assert (status(report), report.complete) == ("blocked", True)
    assert "jobs is declared more than once, in other and q" in said(report)


def test_consumers_in_two_stacks_compete():
    report = linted(WAYS["import"] | {"x.yaml": WAYS["import"]["w.yaml"].replace("60", "300")})
    assert [finding.scope for finding in of(report, "competing-consumers")] == ["q.yaml"]
    assert {finding.fix.changes[0].value for finding in of(report)} == {1800}


def test_a_dlq_and_its_alarm_in_other_stacks():
    redrive = "RedrivePolicy: {deadLetterTargetArn: !ImportValue dead, maxReceiveCount: 1}"
    files = {
        "d.yaml": template(queue_yaml(more="QueueName: d"), tail=EXPORT % "dead"),
        "q.yaml": template(queue_yaml(more=redrive), poller_yaml()),
    }
    report = linted(files)
    assert not of(report, "missing-dlq")
    assert [finding.scope for finding in of(report, "dlq-unwatched")] == ["d.yaml"]
    assert "Fn::ImportValue: dead" in fragment(report, "low-max-receive-count")
    alarm = "{Namespace: AWS/SQS, MetricName: ApproximateAgeOfOldestMessage, Dimensions: [{Name: QueueName, Value: d}]"
    alarm += ", AlarmActions: ['arn:aws:sns:r:1:pager']}"
    assert not of(
        linted({"a.yaml": template(f"  A: {{Type: AWS::CloudWatch::Alarm, Properties: {alarm}}}")}), "dlq-unwatched"
    )


def test_a_trigger_on_another_stacks_function():
    function = template(
        "  F: {Type: AWS::Lambda::Function}\n", tail="Outputs: {F: {Value: !GetAtt F.Arn, Export: {Name: f}}}"
    )
    rule = "  R: {Type: AWS::Events::Rule, Properties: {Targets: [{Id: a, Arn: !ImportValue f}]}}\n"
    report = linted({"f.yaml": function, "r.yaml": template(rule)})
    assert [finding.scope for finding in of(report, "async-no-destination")] == ["f.yaml"]
    config = "  C: {Type: AWS::Lambda::EventInvokeConfig, Properties: {FunctionName: !ImportValue f}}\n"
    assert status(linted({"r.yaml": template(rule, config)}), "async-no-destination") == "blocked"


@pytest.mark.parametrize(("hidden", "expected"), [("!If [P, 1800, 60]", []), ("60", [("high", "Stage=prod")])])
def test_a_stage_meets_only_its_own(hidden, expected):
    queue = template(queue_yaml(hidden), head=STAGE, tail=EXPORT % "!Sub '${Stage}-jobs'")
    worker = template(poller_yaml("!If [P, 300, 10]", "{Fn::ImportValue: !Sub '${Stage}-jobs'}"), head=STAGE)
    report = linted({"q.yaml": queue, "w.yaml": worker})
    assert (cases(report), status(report), cases(report, "missing-dlq")) == (expected, "checked", [("medium",)])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"w/dev.tfvars": "s = 10", "w/prod.tfvars": "s = 300"}, "checked"),
        ({"w/blue.tfvars": "s = 10", "w/green.tfvars": "s = 300"}, "blocked"),
        ({"w/terraform.tfvars": "s = 300"}, [("high", "the deployment of q=q/dev.tfvars")]),
    ],
)
def test_deployments_are_paired_by_name(files, expected):
    queue = {
        "q/main.tf": 'variable "s" {}\n' + queue_hcl("var.s"),
        "q/dev.tfvars": "s = 60",
        "q/prod.tfvars": "s = 1800",
    }
    report = linted(queue | {"w/main.tf": 'variable "s" {}\n' + LOOKED_UP.replace("60", "var.s")} | files)
    assert (cases(report) or status(report)) == expected


def test_a_child_follows_its_parents_conditions_and_is_found_from_it():
    child = template(queue_yaml(), poller_yaml("!Ref Slow"), head="Parameters: {Slow: {Type: Number, Default: 1}}")
    parent = template(stack("C", "sub/c.yaml", "\n    {Slow: 60}", "Condition: P"), head=STAGE)
    linted({"top.yaml": parent, "sub/c.yaml": child})
    (finding,) = of(lint("top.yaml"))
    assert (finding.when, finding.calls, origins(finding)["Timeout"]) == (["Stage=prod"], ["top.yaml:4"], "top.yaml:5")
    assert "it needs the condition P (on Stage)" in said(lint("top.yaml", parameters={"Stage": "dev"}))


def test_a_child_that_cannot_be_read_whole_may_consume_what_it_is_given():
    report = linted(WAYS["parameter"] | {"w.yaml": template(stack("X", "https://example.test/x.yaml"))})
    assert status(report, "missing-dlq") == "blocked"


def test_templates_that_nest_each_other():
    assert linted(
        {"a.yaml": template(stack("B", "b.yaml")), "b.yaml": template(stack("A", "a.yaml"), queue_yaml())}
    ).findings


@pytest.mark.parametrize(
    "body",
    [
        "DefinitionUri: api.yaml",
        "DefinitionBody: {Fn::Transform: {Name: AWS::Include, Parameters: {Location: api.yaml}}}",
    ],
)
@pytest.mark.parametrize(("kind", "seconds"), [("Api", 29), ("HttpApi", 30)])
def test_an_api_definition_in_a_local_file(body, kind, seconds):
    uri = "!Sub 'arn:aws:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Worker.Arn}/invocations'"
    mock = "post: {x-amazon-apigateway-integration: {type: http, uri: !ImportValue u}}"
    definition = f"paths: {{/a: {{get: {{x-amazon-apigateway-integration: {{uri: {uri}}}}}, {mock}}}}}"
    text = template(poller_yaml(source="x"), f"  Door: {{Type: AWS::Serverless::{kind}, Properties: {{{body}}}}}\n")
    report = linted({"app/t.yaml": text, "app/api.yaml": definition})
    assert [finding.values for finding in of(report, "api-timeout")] == [f"integration {seconds} s, function 60 s"]
    assert status(report, "api-timeout") == "checked"
    Path("app/api.yaml").rename("api.yaml")
    Path("app/api.yaml").symlink_to("../api.yaml")
    assert status(lint("app", within="app"), "api-timeout") == "blocked"


UNITS = {
    "app/main.tf": 'variable "size" { default = { slow = 400 } }\nvariable "hidden" { default = 1 }\n'
    + queue_hcl("var.hidden")
    + poller_hcl("var.size.slow"),
    "live/root.hcl": """
        terraform { source = "${get_parent_terragrunt_dir()}/../app" }
        locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals }
        inputs = { hidden = local.env.hidden, size = { slow = 5 } }
    """,
    "live/dev/env.hcl": "locals { hidden = 30 }",
    "live/prod/env.hcl": "locals { hidden = 300 }",
    "live/dev/app/terragrunt.hcl": 'include { path = find_in_parent_folders("root.hcl") }',
}
INCLUDE = 'include "root" {\n path = find_in_parent_folders("root.hcl")\n expose = true\n %s\n}\n'


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        (INCLUDE % "" + "inputs = { size = { slow = 400 } }", [("high", "live/prod/app")]),
        (
            INCLUDE % "" + "inputs = merge({}, { size = { slow = include.root.locals.env.hidden } })",
            [("medium", "live/prod/app")],
        ),
        (INCLUDE % 'merge_strategy = "deep"' + "inputs = { size = { other = 1 } }", "checked"),
        (
            INCLUDE % "" + 'inputs = { size = { slow = get_env("E", "a") == "b" ? 400 : 5 } }',
            [("high", "live/prod/app and env.E=b")],
        ),
        (INCLUDE % "" + 'inputs = yamldecode(sops_decrypt_file("s.yaml"))', "blocked"),
        (INCLUDE % "" + 'terraform {\n extra_arguments "v" { required_var_files = ["x"] }\n}', "blocked"),
    ],
)
def test_each_terragrunt_unit_is_a_deployment(unit, expected):
    report = linted(UNITS | {"live/prod/app/terragrunt.hcl": unit})
    assert (cases(report) or status(report)) == expected
    assert [scope.key for scope in report.scopes] == ["app"]
    assert cases(lint("live", stage="dev")) == []


@pytest.mark.parametrize("unit", ['include { path = "none.hcl" }', "inputs = = 1", 'terraform { source = "../none" }'])
def test_a_bad_unit_costs_only_itself(unit):
    report = linted(UNITS | {"live/prod/app/terragrunt.hcl": unit})
    assert (len(report.unread), status(report)) == (1, "partial")


@pytest.mark.parametrize("root", ["q", "w"], ids=["in the queue's root", "in another root"])
def test_a_redrive_policy_on_a_looked_up_queue_may_be_its_dlq(root):
    policy = """resource "aws_sqs_queue_redrive_policy" "r" {
      queue_url = data.aws_sqs_queue.q.url
      redrive_policy = jsonencode({ deadLetterTargetArn = "arn:aws:sqs:eu-west-1:111111111111:d", maxReceiveCount = 5 })
    }
    """
    assert of(linted({"q/main.tf": queue_hcl(), f"{root}/worker.tf": LOOKED_UP}), "missing-dlq")
    report = linted({f"{root}/policy.tf": policy})
    assert (of(report, "missing-dlq"), status(report, "missing-dlq")) == ([], "blocked")
    assert "a redrive policy is apart from its queue" in said(report)
