"""Pulumi's previews and states, and Terraform's state and early plans."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from infrawise_py.iac.documents import load_document
from infrawise_py.iac.eval.placeholders import reference, undecided
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.pulumi.stack import read_stack
from infrawise_py.iac.readers import Document
from infrawise_py.render import render
from infrawise_py.scan import InfrawiseError, lint
from tests.code import cases, fragment, linted, of, said, status, write

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
QUEUE, FUNCTION, MAPPING = "sqs/queue:Queue", "lambda/function:Function", "lambda/eventSourceMapping:EventSourceMapping"
JOBS = "arn:aws:sqs:eu-west-1:111111111111:jobs-1"


def urn(kind, name):
    return f"urn:pulumi:prod::shop::aws:{kind}::{name}"


def resource(kind, name, inputs, **more):
    return {"urn": urn(kind, name), "custom": True, "type": f"aws:{kind}", "inputs": inputs, **more}


def consumer(queue=None, function=None, waits_for=("jobs",), **more):
    needs = {"eventSourceArn": [urn(QUEUE, name) for name in waits_for], "functionName": [urn(FUNCTION, "jobs")]}
    source = JOBS if "outputs" in more else UNKNOWN
    return [
        resource(QUEUE, "jobs", queue or {}, **more),
        resource(QUEUE, "other", {"visibilityTimeoutSeconds": 900}),
        resource(FUNCTION, "jobs", {"name": "jobs-2", "timeout": 60} | (function or {})),
        resource(MAPPING, "poll", {"eventSourceArn": source, "functionName": UNKNOWN}, propertyDependencies=needs),
    ]


def preview(resources, **more):
    steps = [
        {"op": "update" if "outputs" in state else "create", "urn": state["urn"], "oldState": state, "newState": state}
        for state in resources
    ]
    return {"preview.json": json.dumps({"steps": steps, **more}, indent=1)}


def test_unknown_arns_are_joined_only_to_a_single_dependency():
    (finding,) = of(linted(preview(consumer())))
    assert (finding.resource, finding.related) == ("jobs (Queue)", ["poll", "jobs"])
    assert status(linted(preview(consumer(waits_for=("jobs", "other"))))) == "blocked"


def test_an_unknown_redrive_policy_has_its_target_and_no_count():
    needs = {"redrivePolicy": [urn(QUEUE, "other")]}
    report = linted(preview(consumer({"redrivePolicy": UNKNOWN}, propertyDependencies=needs)))
    assert (of(report, "missing-dlq"), status(report, "low-max-receive-count")) == ([], "blocked")
    assert UNKNOWN not in render(report, "json")


def test_a_redrive_policy_may_be_a_resource_of_its_own():
    needs = {"queueUrl": [urn(QUEUE, "jobs")], "redrivePolicy": [urn(QUEUE, "other")]}
    policy = resource("sqs/redrivePolicy:RedrivePolicy", "p", dict.fromkeys(needs, UNKNOWN), propertyDependencies=needs)
    report = linted(preview([*consumer(), policy]))
    assert (of(report, "missing-dlq"), status(report, "missing-dlq")) == ([], "checked")


def test_a_preview_without_its_sames_proves_no_absence():
    resources = consumer(outputs={"arn": JOBS})
    assert "medium" in {case[0] for case in cases(linted(preview(resources)), "missing-dlq")}
    report = linted(preview(resources, changeSummary={"same": 2}))
    assert [finding.resource for finding in of(report, "missing-dlq")] == ["other"]
    assert (cases(report), report.complete) == ([("high",)], True)
    assert "--show-sames" in said(report)


def test_an_alarm_may_be_among_the_sames_that_a_preview_leaves_out():
    needs = {"redrivePolicy": [urn(QUEUE, "other")]}
    resources = consumer({"redrivePolicy": UNKNOWN}, propertyDependencies=needs)
    assert cases(linted(preview(resources)), "dlq-unwatched") == [("verify",)]
    report = linted(preview(resources, changeSummary={"same": 1}))
    assert (of(report, "dlq-unwatched"), status(report, "dlq-unwatched")) == ([], "blocked")


def test_a_failed_preview_is_refused():
    with pytest.raises(InfrawiseError, match="ended in an error"):
        linted(preview(consumer(), diagnostics=[{"severity": "error"}]))


@pytest.mark.parametrize("secret", ["[secret]", {"4dabf18193072939515e22adb298388d": "1b47", "plaintext": "777"}])
def test_a_secret_is_unread(secret):
    report = linted(preview(consumer(function={"timeout": secret})))
    assert status(report) == "blocked"
    assert "a secret in timeout of jobs" in said(report)


SHAPES = {
    "export": lambda latest: {"version": 3, "deployment": latest},
    "checkpoint": lambda latest: {"version": 3, "checkpoint": {"latest": latest}},
    "sst": lambda latest: {"stack": "prod", "latest": latest},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_state_is_its_programs_output(shape):
    gone = resource(FUNCTION, "old", {"runtime": "nodejs6.10"}, delete=True)
    state = SHAPES[shape]({"resources": [*consumer(outputs={"arn": JOBS, "visibilityTimeoutSeconds": 0}), gone]})
    report = linted({"Pulumi.yaml": "name: shop", "sst.config.ts": "", "out/state.json": json.dumps(state)})
    assert (report.complete, cases(report), report.summary.functions) == (True, [("high",)], 1)


@pytest.mark.parametrize(
    ("position", "site"),
    [("index.ts#32,15", "infra/index.ts:32"), ("node_modules/a/b.js#1,1", "infra/out/preview.json:")],
)
def test_the_site_is_in_the_project(position, site):
    (text,) = preview(consumer(sourcePosition=f"project:///{position}")).values()
    report = linted({"infra/Pulumi.yaml": "name: shop", "infra/out/preview.json": text})
    assert of(report)[0].site.startswith(site)


def test_fixes_are_in_pulumis_names():
    report = linted(preview(consumer()))
    assert fragment(report) == 'new aws.sqs.Queue("jobs", {\n  // ...\n  visibilityTimeoutSeconds: 360,\n});'
    assert "deadLetterTargetArn: jobsDlq.arn" in fragment(report, "missing-dlq")
    assert "scalingConfig: {\n    maximumConcurrency: 20," in fragment(report, "unreserved-poller")


def test_an_early_plan_is_joined_by_references_with_no_attribute():
    def planned(kind, **values):
        return {"address": f"{kind}.a", "mode": "managed", "type": kind, "name": "a", "values": values}

    poll = "aws_lambda_event_source_mapping"
    ends = {"event_source_arn": "aws_sqs_queue.a", "function_name": "aws_lambda_function.a"}
    block = {"address": f"{poll}.a", "expressions": {key: {"references": [end]} for key, end in ends.items()}}
    resources = [planned("aws_sqs_queue"), planned("aws_lambda_function", timeout=60), planned(poll)]
    plan = {
        "format_version": "0.1",
        "terraform_version": "0.12.24",
        "planned_values": {"root_module": {"child_modules": [{"address": "module.m", "resources": resources}]}},
        "configuration": {"root_module": {"module_calls": {"m": {"module": {"resources": [block]}}}}},
    }
    assert [finding.resource for finding in of(linted({"plan.json": json.dumps(plan)}))] == ["module.m.aws_sqs_queue.a"]


def test_a_plan_inside_the_wrappers_output_is_refused_with_that_cause():
    write({"plan.json": '[command]/tmp/terraform-bin show -json p\n{"format_version": "1.0"}\n::debug::x'})
    with pytest.raises(InfrawiseError, match="setup-terraform"):
        lint("plan.json")


def declared(resources, **more):
    """Returns the resources of a preview by id, as the evaluator hands them to a platform that reads every type."""
    dialect = SimpleNamespace(
        from_pulumi=lambda token: token,
        argument_from_pulumi=lambda _, name: name,
        reads=lambda *_: True,
        uses=lambda name: name != "unused",
        rank=lambda _: 0,
        names_it=lambda *_: False,
        with_links=lambda text, _: text,
        pending=lambda *_: None,
        adapt=lambda native: native,
        identifying=("id", "arn"),
        inherited=("default_tags", "tags_all"),
        maps=("tags",),
        environments=("variables",),
    )
    text = preview(resources, **more)["preview.json"]
    document = Document(Path("preview.json"), "preview.json", text, load_document(text, "preview.json"))
    (declarations,) = read_stack(document, Fence(["."], None), dialect).declarations
    return {resource.id: resource for resource in declarations.resources}


CONVERSIONS = {
    "a block's keys": ({"deadLetter": {"maxCount": "1", "__defaults": []}}, {"dead_letter": {"max_count": "1"}}),
    "a map's keys": ({"tags": {"costCentre": "a"}}, {"tags": {"costCentre": "a"}}),
    "what cannot matter": ({"unused": "1", "__meta": "1", "kept": "1"}, {"kept": "1"}),
    "an id of a dependency": ({"queueIds": ["q-1", "q-2"]}, {"queue_ids": [reference("old", "id"), "q-2"]}),
    "text that is like an id": ({"note": "q-1"}, {"note": "q-1"}),
    "the one dependency that is new": ({"target": UNKNOWN}, {"target": reference("new", "arn")}),
    "an environment": (
        {"variables": UNKNOWN},
        {"variables": undecided("variables of it", [reference("new", "endpoint")])},
    ),
    "inputs that are a secret": ({"4dabf18193072939515e22adb298388d": "x", "ciphertext": "y"}, {}),
}


@pytest.mark.parametrize(("inputs", "expected"), CONVERSIONS.values(), ids=CONVERSIONS)
def test_inputs_become_terraforms_arguments(inputs, expected):
    dependencies = [resource(QUEUE, "old", {}, id="q-1", outputs={"arn": JOBS}), resource(QUEUE, "new", {})]
    needs = {key: [urn(QUEUE, "old"), urn(QUEUE, "new"), urn(QUEUE, "gone")] for key in inputs}
    resources = declared([*dependencies, resource(FUNCTION, "it", inputs, propertyDependencies=needs)])
    assert resources["it"].properties.data == expected


def test_a_resource_has_its_providers_tags_and_the_name_that_it_was_given():
    provider = resource("provider", "aws", {"region": "x", "defaultTags": '{"tags": {"Team": "shop"}}'})
    queue = resource(QUEUE, "jobs", {}, provider=f"{provider['urn']}::1", outputs={"name": "jobs-1"})
    named = resource(QUEUE, "named", {"name": "mine"}, outputs={"name": "before"})
    resources = declared([provider, queue, named])
    assert resources["jobs"].shared.data == {"default_tags": {"tags": {"Team": "shop"}}}
    assert [resources[id].at("name").data for id in ("jobs", "named")] == ["jobs-1", "mine"]


def test_namesakes_get_ids_of_their_own():
    kinds = ["a:Queue", "b:Queue", "c:Queue", "d:Topic"]
    assert list(declared([resource(kind, "x", {}) for kind in kinds])) == ["x", "x (Queue)", "x (Queue 2)", "x (Topic)"]
