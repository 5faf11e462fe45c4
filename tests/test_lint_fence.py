"""Whatever the code points at, lint opens nothing outside the work tree."""

import json
import os
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infrawise_py.scan import InfrawiseError, lint
from tests.code import consumer_hcl, poller_yaml, queue_yaml, template, write
from tests.conftest import EXAMPLES
from tests.estates import FORMATS, checked_out, estates, files_of
from tests.handlers import REPORTING_PY, sam
from tests.test_lint_serverless import service

_recordings = []


def _record(event, arguments):
    if _recordings and event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], str | os.PathLike):
        _recordings[-1].append(os.path.realpath(arguments[0]))


sys.addaudithook(_record)  # A hook cannot be removed, so it is idle outside `opened_in_other`.


def opened_in_other():
    """Lints the folder `tree`, and returns what that opened or listed in the folder `other` beside it."""
    other = Path("other").resolve()
    _recordings.append(opened := [])
    try:
        with chdir("tree"), suppress(InfrawiseError):
            lint(".")
    finally:
        _recordings.pop()
    return [path for path in opened if Path(path).is_relative_to(other)]


def hcl(expression="30", more=""):
    return {"main.tf": consumer_hcl(visibility=expression) + more}


def unit(text):
    return {"app/main.tf": 'variable "a" {}\n' + consumer_hcl(visibility="var.a"), "terragrunt.hcl": text}


def call(kind, properties):
    return {"a.yaml": template(queue_yaml(), f"  A: {{Type: AWS::{kind}, Properties: {{{properties}}}}}\n")}


OTHER = {
    "main.tf": consumer_hcl(),
    "template.yaml": template(queue_yaml(), poller_yaml()),
    "values.json": '{"a": 30}',
    "terragrunt.hcl": "locals { a = 30 }\ninputs = { a = 30 }",
    "app.py": REPORTING_PY,
    "Dockerfile": 'FROM python\nCOPY app.py .\nCMD ["app.handler"]',
}
SOURCE = 'terraform { source = "./app" }\n'
FETCHED = json.dumps({"Modules": [{"Key": "m", "Dir": "THERE"}]})
# THERE stands for the path of the folder that holds OTHER.
POINTERS = {
    "nested stack": call("CloudFormation::Stack", "TemplateURL: THERE/template.yaml"),
    "application": call("Serverless::Application", "Location: THERE/template.yaml"),
    "include": call("SQS::Queue", "Fn::Transform: {Name: AWS::Include, Parameters: {Location: THERE/values.json}}"),
    "definition": call("Serverless::Api", "DefinitionUri: THERE/values.json"),
    "handler": {"a.yaml": sam("CodeUri: THERE, Runtime: python3.13, Handler: app.handler")},
    "handler's own path": {"a.yaml": sam("CodeUri: ., Runtime: python3.13, Handler: THERE/app.handler")},
    "image": {"a.yaml": sam("PackageType: Image", more="Metadata: {DockerContext: THERE, Dockerfile: Dockerfile}")},
    "service's file": {"serverless.yml": service("${file(THERE/values.json):a}")},
    "service's file by stage": {"serverless.yml": service("${file(THERE/${opt:stage}.json):a}")},
    "service's folder by stage": {"serverless.yml": service("${file(THERE/../${opt:stage}/values.json):a}")},
    "module": hcl(more='module "m" { source = "THERE" }'),
    "fetched module": hcl(more='module "m" { source = "a/b/c" }') | {".terraform/modules/modules.json": FETCHED},
    "file": hcl('jsondecode(file("THERE/values.json")).a'),
    "templatefile": hcl('jsondecode(templatefile("THERE/values.json", {})).a'),
    "fileset": hcl('length(fileset("THERE", "*"))'),
    "fileset's pattern": hcl('length(fileset(".", "THERE/*"))'),
    "unit's source": unit('terraform { source = "THERE" }'),
    "unit's include": unit(SOURCE + 'include { path = "THERE/terragrunt.hcl" }'),
    "unit's configuration": unit(SOURCE + 'inputs = read_terragrunt_config("THERE/terragrunt.hcl").locals'),
    "unit's file": unit(SOURCE + 'inputs = jsondecode(file("THERE/values.json"))'),
}


def opened_through(pointer, there):
    write({f"tree/{name}": text.replace("THERE", there) for name, text in POINTERS[pointer].items()})
    return opened_in_other()


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
@pytest.mark.parametrize("pointer", POINTERS)
def test_no_pointer_leads_outside(pointer, way):
    write({f"other/{name}": text for name, text in OTHER.items()} | {"tree/.git/HEAD": ""})
    if way == "link":
        Path("tree/link").symlink_to("../other")
    there = {"relative": "../other", "absolute": str(Path("other").resolve()), "link": "./link"}[way]
    assert opened_through(pointer, there) == []


@pytest.mark.parametrize("pointer", ["nested stack", "include", "handler", "service's file", "module", "unit's file"])
def test_the_same_pointer_is_followed_within_the_work_tree(pointer):
    write({f"other/{name}": text for name, text in OTHER.items()} | {".git/HEAD": ""})
    assert opened_through(pointer, "../other")


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=max(EXAMPLES // 20, 1))
@given(estates(), st.data())
def test_no_file_or_folder_is_opened_through_a_link(format, consumers, data):
    files = {f"tree/{name}": text for name, text in files_of(format, consumers).items()}
    paths = sorted({path for name in files for path in (Path(name), *Path(name).parents[:-2])})
    moved = data.draw(st.sampled_from(paths))
    with checked_out(files | {"tree/.git/HEAD": "", "other/README": ""}):
        moved.symlink_to(Path(shutil.move(moved, "other")).resolve())
        assert opened_in_other() == []


def test_a_configuration_that_is_named_is_read_whatever_the_default_one_links_to():
    write({"tree/.git/HEAD": "", "tree/t.yaml": template(queue_yaml("Jobs")), "tree/own.toml": "", "other/x.toml": ""})
    Path("tree/infrawise.toml").symlink_to("../other/x.toml")
    with chdir("tree"):
        assert lint(".", config="own.toml").complete
        with pytest.raises(InfrawiseError, match="outside"):
            lint(".")
