"""A part of code that cannot be read is not judged by itself, and neither is the rest without that part."""

from dataclasses import replace
from pathlib import Path

import pytest

from infrawise_py.render import render
from tests.code import cases, consumer_hcl, linted, of, poller_yaml, queue_yaml, said, template, write
from tests.estates import FORMATS, files_of, names_in, outcome
from tests.estates.consumer import Consumer
from tests.test_lint_serverless import service

ROOT = 'variable "seconds" { default = 1 }\n' + consumer_hcl(visibility="var.seconds")
TEMPLATE = template(queue_yaml("!Ref S"), poller_yaml(), head="Parameters: {S: {Type: Number, Default: 1}}")
UNIT = 'terraform { source = "../../app" }\ninputs = { seconds = 900 }\n'


def parent(child):
    return template(
        f"  A: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: {child}, Parameters: {{S: 900}}}}}}\n"
    )


# The first file gives the value without which the others are at fault.
OWNERS = {
    "nested stack": {"a.yaml": parent("b/c.yaml"), "b/c.yaml": TEMPLATE},
    "nested stack by URL": {"a.yaml": parent("'https://b.example.test/c.yaml'"), "b/c.yaml": TEMPLATE},
    "module": {"main.tf": 'module "m" {\nsource = "./app"\nseconds = 900\n}\n', "app/main.tf": ROOT},
    "unit": {"live/a/terragrunt.hcl": UNIT, "app/main.tf": ROOT},
    "unit's include": {
        "live/root.hcl": UNIT,
        "live/a/terragrunt.hcl": 'include { path = "../root.hcl" }',
        "app/main.tf": ROOT,
    },
    "samconfig": {
        "samconfig.toml": '[a.deploy.parameters]\ntemplate_file = "b/c.yaml"\nparameter_overrides = "S=900"\n',
        "b/c.yaml": TEMPLATE,
    },
    "part of a tfvars file": {
        "prod-sizing.tfvars": "seconds = 900",
        "prod.tfvars": "other = 1",
        "main.tf": ROOT + 'variable "other" {}',
    },
}


@pytest.mark.parametrize("owner", OWNERS)
def test_a_default_is_not_blamed_when_what_replaces_it_is_broken(owner):
    files = OWNERS[owner] | {"healthy.yaml": template(queue_yaml())}
    assert cases(linted(files)) == []
    name, text = next(iter(files.items()))
    report = linted({name: f'<<<<<<< ours\n{text}\n=======\n"{{\n'})
    assert (cases(report), report.complete) == ([], False)


def test_a_child_is_not_blamed_when_it_is_named_late_in_a_large_broken_parent():
    comments = f"# {'x' * 1022}\n" * 2048
    report = linted(
        {
            "a.yaml": template(queue_yaml(), comments) + parent("c.yaml") + "}{",
            "c.yaml": TEMPLATE,
            "b.yaml": template(queue_yaml()),
        }
    )
    assert (cases(report), report.complete) == ([], False)
    assert "c.yaml is not judged: it is a part of a.yaml" in render(report, "json")


def test_a_child_is_still_judged_for_a_parent_that_can_be_read():
    files = {"a.yaml": parent("c.yaml") + "}{", "b.yaml": parent("c.yaml").replace("900", "5"), "c.yaml": TEMPLATE}
    assert cases(linted(files)) == [("high",)]


def test_no_fallback_is_taken_for_a_dotenv_that_cannot_be_read():
    Path(".env").write_bytes(b"T=1 # \xff")
    report = linted({"serverless.yml": service("${env:T, 60}", "useDotenv: true")})
    assert (cases(report), ".env:1: the file is not UTF-8" in said(report)) == ([], True)


def test_a_folder_called_env_is_no_dotenv():
    assert cases(linted({"serverless.yml": service("${env:T, 60}", "useDotenv: true"), ".env/a": ""})) == [("high",)]


def test_no_default_is_taken_for_a_configuration_outside_the_work_tree(monkeypatch):
    unit = 'inputs = read_terragrunt_config("../env.hcl", { inputs = {} }).inputs'
    write({"env.hcl": "inputs = { seconds = 900 }", "tree/.git/HEAD": ""})
    monkeypatch.chdir("tree")
    assert cases(linted({"terragrunt.hcl": unit, "main.tf": ROOT})) == []


def test_the_locals_of_another_file_may_be_a_units_inputs():
    unit = 'inputs = read_terragrunt_config("env.hcl").locals'
    assert cases(linted({"terragrunt.hcl": unit, "env.hcl": "locals { seconds = 5 }", "main.tf": ROOT})) == [("high",)]


def test_a_template_with_a_zero_byte_is_reported():
    assert not linted({"a.yaml": TEMPLATE + "\0", "healthy.yaml": template(queue_yaml())}).complete


CONSUMER = Consumer("No0x", 0, 60, 5, 5, 8, None)


@pytest.mark.parametrize("format", FORMATS)
def test_a_queue_that_an_unknown_redrive_policy_may_name_is_not_asked_for_a_dlq(format):
    assert not of(outcome(files_of(format, [replace(CONSUMER, unknown=frozenset({"redrive"}))])), "missing-dlq")


@pytest.mark.parametrize(
    ("format", "oddity"),
    [
        pytest.param(format, oddity, id=f"{format}-{oddity.name.lower()}")
        for format, (_, oddities) in FORMATS.items()
        for oddity in oddities
        if oddity.name.startswith(("MISTYPED", "EMPTY", "SWITCHED"))
    ],
)
def test_a_consumer_that_the_code_fails_to_make_is_named(format, oddity):
    odd = [replace(CONSUMER, name=f"No{layout}x", layout=layout, oddity=oddity) for layout in (2, 3)]
    report = outcome(files_of(format, [CONSUMER, *odd]))
    assert names_in(said(report)) >= {"No2x", "No3x"}
