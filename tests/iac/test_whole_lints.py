"""What lint says that it read, passed over and could not decide, in awkward projects of each format.

`make snapshots` rewrites what is expected.
"""

# ruff: noqa: E501 (its tables hold one project a row)

import json
from contextlib import chdir
from pathlib import Path

import pytest

from infrawise_py.iac.fence import Fence
from infrawise_py.scan import InfrawiseError, lint
from tests.code import consumer_hcl, linted, of, poller_hcl, poller_yaml, queue_yaml, template, write
from tests.tables import cases
from tests.test_fix_leaves import service, variables
from tests.test_lint_pulumi import JOBS, QUEUE, consumer, preview, resource
from tests.test_snapshots import hold_current


def stack(location, wait=None, id="Child"):
    passed = "" if wait is None else f", Parameters: {{Wait: {wait}}}"
    return f"  {id}: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: '{location}'{passed}}}}}\n"


def unit(inputs, source="../../m"):
    return f'terraform {{\n  source = "{source}"\n}}\ninputs = {inputs}\n'


CHILD = template(queue_yaml("!Ref Wait"), poller_yaml(), head="Parameters: {Wait: {Type: Number, Default: 600}}")
HEALTHY = {"t.yaml": template(queue_yaml(600), poller_yaml())}
MODULE = {"m/main.tf": variables(wait=600) + consumer_hcl(visibility="var.wait")}
ROOT = {"main.tf": MODULE["m/main.tf"]}
BY_WORKSPACE = {"main.tf": variables(wait=600) + consumer_hcl(visibility='{ dev = 10, prod = 20, qa = 30 }[terraform.workspace]')}  # fmt: skip
EXISTING = consumer(outputs={"arn": JOBS})
PROJECTS = {
    "a child of one stack": {"t.yaml": template(stack("a/c.yaml", 5)), "a/c.yaml": CHILD},
    "a child of two stacks": {"t.yaml": template(stack("a/c.yaml", 5), stack("a/c.yaml", 700, "Other")), "a/c.yaml": CHILD},
    "a URL that ends like one child": {"t.yaml": template(stack("https://x.test/a/c.yaml", 5)), "a/c.yaml": CHILD, "b/c.yaml": CHILD},
    "a URL that ends like two": {"t.yaml": template(stack("https://x.test/c.yaml", 5)), "a/c.yaml": CHILD, "b/c.yaml": CHILD},
    "a child that git ignores, beside a namesake": {"t.yaml": template(stack("a/c.yaml", 5)), "a/c.yaml": CHILD, "b/c.yaml": CHILD, ".gitignore": "a/", ".git/HEAD": ""},
    "a parameter without a value": {"t.yaml": CHILD.replace(", Default: 600", "")},
    "keys in another letter case": {"t.yaml": HEALTHY["t.yaml"].replace("VisibilityTimeout: 600", "zone: 1, visibilitytimeout: 5")},
    "code of other tools": HEALTHY | {"a/cdk.json": "{}", "b/main.bicep": "", "c/Pulumi.yaml": "name: c\nruntime: nodejs", "d/sst.config.ts": ""},
    "a variable without a value": {"main.tf": 'variable "wait" {}\n' + consumer_hcl(visibility="var.wait")},
    "variable files": ROOT | {"dev.tfvars": "wait = 5", "prod.tfvars": "wait = 700"},
    "variable files in layers": ROOT | {"more.tf": variables(name=1), "env/common.tfvars": "wait = 5", "env/dev.tfvars": "name = 2", "env/prod.tfvars": "wait = 700", ".old/qa.tfvars": "wait = 6"},
    "a variable file that is broken": ROOT | {"dev.tfvars": "wait = ", "prod.tfvars": "wait = 5"},
    "a default file that is broken": ROOT | {"terraform.tfvars": "wait = "},
    "workspaces with their files": BY_WORKSPACE | {"dev.tfvars": "wait = 1", "other.tfvars": "wait = 1"},
    "consumers that cannot be listed": {"main.tf": 'variable "all" {}\n' + consumer_hcl(more="for_each = var.all").replace('name = "jobs"', "for_each = var.all")},
    "a loop over a number": {"main.tf": consumer_hcl(more="for_each = 3")},
    "a consumer that is off": {"main.tf": consumer_hcl(more="count = 0")},
    "a misspelled type": {"main.tf": consumer_hcl().replace("source_mapping", "source_maping")},
    "a misspelled input": {"main.tf": 'module "f" {\n  source = "git::https://x.test/f"\n  event_source_maping = {}\n}\n' + consumer_hcl(more="event_source_maping = 1")},
    "a remote module": {"main.tf": 'module "q" {\n  source = "git::https://x.test/q"\n}\n' + poller_hcl(source="module.q.arn")},
    "units of one module": MODULE | {"live/a/terragrunt.hcl": unit("{ wait = 5 }"), "live/b/terragrunt.hcl": unit("{ wait = 700 }")},
    "a single unit": MODULE | {"live/a/terragrunt.hcl": unit("{ wait = 5 }")},
    "a broken unit before a sound one": MODULE | {"live/a/terragrunt.hcl": "inputs = {", "live/b/terragrunt.hcl": unit("{ wait = 5 }")},
    "a unit that depends on a broken one": MODULE | {
        "live/a/terragrunt.hcl": "inputs = {", "live/b/terragrunt.hcl": 'dependency "a" {\n  config_path = "../a"\n}\n' + unit("{ wait = dependency.a.outputs.wait }")},
    "a unit that reads itself": MODULE | {"live/a/terragrunt.hcl": unit('read_terragrunt_config("terragrunt.hcl").inputs')},
    "a file for each stage": {"serverless.yml": service("${file(c.${sls:stage}.yml):wait}", ""), "c.dev.yml": "wait: 5", "c.prod.yml": "wait: 700"},
    "a file for each option": {"serverless.yml": service("${file(c-${opt:size}.yml):wait}", ""), "c-small.yml": "wait: 5", "c-large.yml": "wait: 700"},
    "no such file, and a fallback": {"serverless.yml": service("${file(c-${opt:size}.yml):wait, 5}", "")},
    "keys for each option": {"serverless.yml": service("${self:custom.t.for-${opt:size}-use.a.b}", "custom:\n  t: {for-small-use: {a: {b: 5}}, for-large-use: {a: {b: 700}}, for-other-use: {b: 1}}")},
    "variables in a cycle": {"serverless.yml": service("${self:custom.a}", "custom:\n  a: ${self:custom.b}\n  b: ${self:custom.a}")},
    "a whole preview": preview(consumer()),
    "a preview with nothing unchanged": preview(EXISTING, changeSummary={"same": 0}),
    "a preview that leaves one out": preview(EXISTING, changeSummary={"same": 1}),
    "a preview with a component": preview([*consumer(), resource(QUEUE, "part", {}, custom=False)]),
    "Pulumi's own default": preview(consumer({"visibilityTimeoutSeconds": 30, "__defaults": ["visibilityTimeoutSeconds"]})),
    "a written value in Pulumi": preview(consumer({"visibilityTimeoutSeconds": 30})),
    "a plan that git ignores": HEALTHY | {".git/HEAD": "", ".gitignore": "*.json", "p.json": json.dumps({"format_version": "1.2", "planned_values": {}})} | preview(consumer()),
}  # fmt: skip


def account_of(files):
    """Yields what the report says of what was read, and of one rule, one fact a line."""
    try:
        report = linted(files)
    except InfrawiseError as error:
        yield f"error: {error}"
        return
    for scope in report.scopes:
        yield f"{scope.key} is {scope.status} {'; '.join(scope.deployments)}".rstrip()
    for finding in of(report):
        origin = next(fact.origin for fact in finding.evidence if fact.name == "VisibilityTimeout")
        yield f"{finding.severity} {finding.resource} at {finding.site}, from {origin} {'; '.join(finding.when)}".rstrip()
    (coverage,) = (entry for entry in report.coverage if entry.rule == "visibility-timeout")
    yield f"{coverage.status}: {coverage.checked} decided"
    for reason, checks in coverage.reasons.items():
        yield f"{checks} open: {reason}. {coverage.ways.get(reason, '')}".rstrip()
    yield from (f"passed over: {note}" for note in coverage.passed_over)
    yield from (f"unread: {unread.reason}" for unread in report.unread)


def test_all_that_is_said():
    lines = []
    for name, files in PROJECTS.items():
        Path(name).mkdir()
        with chdir(name):
            lines += [f"# {name}", *account_of(files), ""]
    hold_current("tests/snapshots/formats.txt", "\n".join(lines))


# The working folder, the path that is named, whether there is a work tree, and what may be read of a, b and c.
FENCES = {
    "a folder below the working folder": (".", "top/a", False, "abc"),
    "a folder beside it": ("top/b", "../a", False, "a"),
    "the same, in a work tree": ("top/b", "../a", True, "ab"),
}


@cases(("here", "named", "has_git", "expected"), FENCES)
def test_what_a_named_path_opens(here, named, has_git, expected):
    files = {"a": Path("top/a/f").absolute(), "b": Path("top/b/f").absolute(), "c": Path("c/f").absolute()}
    write(dict.fromkeys([*files.values(), "top/.git/HEAD" if has_git else "notes"], ""))
    with chdir(here):
        fence = Fence([named], None)
    assert "".join(name for name, file in files.items() if fence.holds_file(file)) == expected
    assert fence.name == ("the git work tree" if has_git else "the linted folders")
    assert not fence.holds_file(files["a"].with_name("x" * 5000))


def test_a_link_to_a_folder_that_is_not_searched_otherwise_is_followed():
    write({"shared/t.yaml": HEALTHY["t.yaml"], "app/notes": ""})
    Path("app/link").symlink_to("../shared")
    assert [scope.key for scope in lint("app").scopes] == ["app/link/t.yaml"]


@pytest.mark.parametrize(("value", "is_kept"), [("30", True), ("a secret", False)])
def test_a_report_keeps_a_digest_of_a_plain_variable_only(monkeypatch, value, is_kept):
    monkeypatch.setenv("WAIT", value)
    (checks,) = linted({"serverless.yml": service("${env:WAIT, 5}", "")}).checks
    assert ("WAIT" in checks.environment) is is_kept
