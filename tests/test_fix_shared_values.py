"""An edit never reaches a value that something else shares. Each sharer here is one that no second lint would see."""

# ruff: noqa: E501 (its tables hold one case a row)

import subprocess
from pathlib import Path

from msgspec.structs import replace

from infrawise_py.scan import fix
from tests.code import of, write
from tests.tables import cases
from tests.test_fix import MODULE, PARAMETER, hcl, sam
from tests.test_fix_leaves import CHILD, SAMCONFIG, service, variables


def outcome(files):
    """Returns each line that is added, after its file, and then the reasons for what is left."""
    write(files)
    autofix = fix(".", unsafe=True, only=only_visibility)
    lines = []
    for file, text in autofix.texts.items():
        old = files[file].splitlines()
        lines += [f"{file}: {line.strip()}" for line in text.splitlines() if line and line not in old]
    return [*lines, *autofix.left.values()]


def only_visibility(report):
    return replace(report, findings=of(report))


def by_parameter(declaration=PARAMETER, more=""):
    return {"t.yaml": sam("VisibilityTimeout: !Ref Wait", declaration, more=more)}


def anchored(more):
    return {"t.yaml": sam(more=more).replace("Queue\n    Properties:\n", "Queue\n    Properties: &t\n")}


def output(value):
    return f'output "shown" {{\n  value = {value}\n}}\n'


def module(*lines):
    return 'module "a" {\n  source = "./m"\n' + "".join(f"  {line}\n" for line in lines) + "}\n"


OVERRIDDEN, DEFAULT = ["t.yaml: VisibilityTimeout: 360"], ["t.yaml: Default: 360"]
REFUSED = ["the parameter Wait may not allow 360"]
IDLE_YAML = "  Idle:\n    Type: AWS::SQS::Queue\n    Properties:\n      VisibilityTimeout: !Ref Wait\n"
IDLE_HCL = 'resource "aws_sqs_queue" "idle" {\n  visibility_timeout_seconds = var.wait\n}\n'
WAIT = variables(wait=30)
FLOOR = ["main.tf: visibility_timeout_seconds = max(var.wait, 360)"]
VALIDATED = 'variable "wait" {\n  default = 30\n  validation {\n    condition = var.wait < 99\n  }\n}\n'
UNIT = 'terraform {\n  source = "../../m"\n}\ninclude "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'
SHARED = {
    "an anchor that metadata uses": ({"t.yaml": sam("VisibilityTimeout: &t 30", more="Metadata: {Shown: *t}")}, ["VisibilityTimeout has an anchor, which another setting uses"]),
    "an anchored block that metadata uses": (anchored("Metadata: {Shown: *t}"), ["its block has an anchor, which Metadata.Shown uses"]),
    "an anchored resource that metadata uses": ({"t.yaml": sam(more="Metadata: {Shown: *t}").replace("  Jobs:", "  Jobs: &t")}, ["its block has an anchor, which Metadata.Shown uses"]),
    "an anchored section that metadata uses": ({"t.yaml": sam(more="Metadata: {Shown: *t}").replace("Resources:", "Resources: &t")}, ["its block has an anchor, which Metadata.Shown uses"]),
    "an anchored block that another type merges in": (anchored("  X: {Type: Custom::X, Properties: {<<: *t}}"), ["its block has an anchor, which Resources.X.Properties uses"]),
    "an anchored block that a queue overrides": (anchored("  X: {Type: AWS::SQS::Queue, Properties: {<<: *t, VisibilityTimeout: 9}}"), ["t.yaml: VisibilityTimeout: 360"]),
    "an anchor that nothing uses": ({"t.yaml": sam("VisibilityTimeout: &t 30")}, ["t.yaml: VisibilityTimeout: &t 360"]),
    "an anchor on a parameter's default": (by_parameter(PARAMETER.replace("30", "&t 30"), "Metadata: {Shown: *t}"), ["VisibilityTimeout is computed at t.yaml:12"]),
    "a parameter of its own": (by_parameter(), DEFAULT),
    "a parameter that an output uses": (by_parameter(more="Outputs: {Shown: {Value: !Ref Wait}}"), OVERRIDDEN),
    "a parameter that a text uses": (by_parameter(more="Outputs: {Shown: {Value: !Sub '${Wait} s'}}"), OVERRIDDEN),
    "a parameter that an idle queue uses": (by_parameter(more=IDLE_YAML), OVERRIDDEN),
    "a parameter that a comment names": (by_parameter(more="# See Wait too.\n"), DEFAULT),
    "a parameter that a description names": (by_parameter(more="Description: See Wait too.\n"), DEFAULT),
    "a parameter whose name starts another": (by_parameter(more="Outputs: {Shown: {Value: Waiting}}"), DEFAULT),
    "a maximum that just allows it": (by_parameter(PARAMETER + "    MaxValue: 360\n"), DEFAULT),
    "a maximum above it": (by_parameter(PARAMETER + "    MaxValue: 361\n"), DEFAULT),
    "a maximum just below it": (by_parameter(PARAMETER + "    MaxValue: 359\n"), REFUSED),
    "a list of allowed values": (by_parameter(PARAMETER + "    AllowedValues: [30]\n"), REFUSED),
    "an environment's value that an output uses": (
        {"template.yaml": CHILD + "Outputs: {Shown: {Value: !Ref Wait}}", "samconfig.toml": SAMCONFIG + '"Wait=40"\n'}, ["template.yaml: VisibilityTimeout: 360"]),
    "a variable of its own": ({"main.tf": hcl("var.wait", WAIT)}, ["main.tf: default = 360"]),
    "a variable that an output in another file uses": ({"main.tf": hcl("var.wait", WAIT), "more.tf": output("var.wait")}, FLOOR),
    "a variable that an idle queue uses": ({"main.tf": hcl("var.wait", WAIT + IDLE_HCL)}, FLOOR),
    "a variable with a validation": ({"main.tf": hcl("var.wait", VALIDATED)}, FLOOR),
    "a variable of the same name in another root": (
        {"main.tf": hcl("var.wait", WAIT), "other/main.tf": WAIT + output("var.wait")}, ["main.tf: default = 360"]),
    "a variable that is handed to a module": (MODULE | {"main.tf": variables(wait=40) + module("wait = var.wait")}, ["main.tf: default = 360"]),
    "a variable that is handed to a module and shown": (
        MODULE | {"main.tf": variables(wait=40) + module("wait = var.wait") + output("var.wait")}, ["m/main.tf: visibility_timeout_seconds = max(var.wait, 360)"]),
    "an argument that its module shows": (
        MODULE | {"main.tf": module("wait = 40"), "m/more.tf": output("var.wait")}, ["m/main.tf: visibility_timeout_seconds = max(var.wait, 360)"]),
    "an input that Terragrunt's units include": (
        MODULE | {"live/root.hcl": "inputs = {\n  wait = 40\n}\n", "live/dev/terragrunt.hcl": UNIT}, ["m/main.tf: visibility_timeout_seconds = max(var.wait, 360)"]),
    "a service's variable of its own": ({"serverless.yml": service("${self:custom.wait}", "custom:\n  wait: 30")}, ["serverless.yml: wait: 360"]),
    "a service's variable that a plugin uses": (
        {"serverless.yml": service("${self:custom.wait}", "custom:\n  wait: 30\n  plugin: ${self:custom.wait}")}, ["serverless.yml: VisibilityTimeout: 360"]),
    "a file that one service includes": (
        {"serverless.yml": service("${file(common.yml):wait}", ""), "common.yml": "wait: 30\n"}, ["common.yml: wait: 360"]),
    "a file that another service includes too": ({
        "serverless.yml": service("${file(common.yml):wait}", ""), "common.yml": "wait: 30\n", ".git/HEAD": "",
        "b/serverless.yml": "service: b\ncustom:\n  plugin: ${file(../common.yml):wait}\n"}, ["serverless.yml: VisibilityTimeout: 360"]),
    "a service's variable that an included function uses": ({
        "serverless.yml": service("${self:custom.wait}", "custom:\n  wait: 30").replace("functions:\n", "functions:\n  x: ${file(x.yml)}\n"),
        "x.yml": "plugin: ${self:custom.wait}\n"}, ["serverless.yml: VisibilityTimeout: 360"]),
    "a variable that is handed to a local": ({"main.tf": hcl("local.wait", WAIT + "locals {\n  wait = var.wait\n}\n")}, ["main.tf: default = 360"]),
    "a variable that another block takes under its name": (
        {"main.tf": hcl("var.wait", WAIT + 'locals {\n  a = 1\n}\nresource "x_y" "z" {\n  wait = var.wait\n}\n')}, FLOOR),
    "a module that is called by a module": ({
        "m/main.tf": MODULE["m/main.tf"], "n/main.tf": module().replace("./m", "../m"), "main.tf": module().replace("./m", "./n")}, ["n/main.tf: wait   = 360"]),
    "the only unit's input": (MODULE | {"live/dev/terragrunt.hcl": 'terraform {\n  source = "../../m"\n}\ninputs = {\n  wait = 40\n}\n'}, ["live/dev/terragrunt.hcl: wait = 360"]),
    "a value that a condition chooses": (
        {"t.yaml": sam("VisibilityTimeout: !If [Always, 30, 40]", "Conditions: {Always: !Equals [a, a]}")}, ["VisibilityTimeout is computed at t.yaml:8"]),
    "a new timeout that is ignored": (
        {"main.tf": hcl("30\n  lifecycle {\n    ignore_changes = [visibility_timeout_seconds]\n  }")}, ["ignore_changes would keep a new visibility_timeout_seconds from what is deployed"]),
    "another setting that is ignored": ({"main.tf": hcl("30\n  lifecycle {\n    ignore_changes = [jobs, tags]\n  }")}, ["main.tf: visibility_timeout_seconds = 360"]),
}  # fmt: skip


@cases(("files", "expected"), SHARED)
def test_a_shared_value_keeps_its_number(files, expected):
    assert outcome(files) == expected


def safe_outcome(files, path=".", **options):
    write(files)
    autofix = fix(path, only=only_visibility, **options)
    return [*autofix.texts, *autofix.left.values()]


def read_back(file):
    return [f"something else in {file} depends on VisibilityTimeout, and would change with it"]


def looping(over):
    return f'resource "x_y" "z" {{\n  for_each = {over}\n  n = each.value.visibility_timeout_seconds\n}}\n'


def reading(reference):
    return {"serverless.yml": service(30, f"custom:\n  plugin: ${{self:resources.Resources.{reference}}}")}


READERS = {
    "an output": ({"main.tf": hcl(30), "more.tf": output("aws_sqs_queue.jobs.visibility_timeout_seconds")}, read_back("more.tf")),
    "a comment": ({"main.tf": hcl(30), "more.tf": "# aws_sqs_queue.jobs.visibility_timeout_seconds\n"}, ["main.tf"]),
    "a loop over the queue": ({"main.tf": hcl(30, looping("aws_sqs_queue.jobs"))}, read_back("main.tf")),
    "a loop over something else": ({"main.tf": hcl(30, looping("{}"))}, ["main.tf"]),
    "a service's variable": (reading("Jobs.Properties.VisibilityTimeout"), read_back("serverless.yml")),
    "one of another setting": (reading("Jobs.Properties.RedrivePolicy"), ["serverless.yml"]),
}  # fmt: skip


@cases(("files", "expected"), READERS)
def test_a_setting_that_is_read_back_is_not_safe_to_edit(files, expected):
    assert safe_outcome(files) == expected


def refused(why, file="t.yaml"):
    return [f"{file} is not edited, since {why}"]


IGNORING = {"t.yaml": sam(), ".gitignore": "t.yaml\n"}
CALLER = {"a/main.tf": module().replace("./m", "../m"), "m/main.tf": hcl(30)}
# The files, the path and the options of the run, and the edited files or the refusals.
OWNED = {
    "an ignored file that is named": (IGNORING, "t.yaml", {}, ["t.yaml"]),
    "the same, where those must stay": (IGNORING, "t.yaml", {"edit_ignored": False}, refused("git ignores it")),
    "another file is ignored": (IGNORING | {".gitignore": "u.yaml\n"}, "t.yaml", {"edit_ignored": False}, ["t.yaml"]),
    "rules that cannot be understood": (IGNORING | {".gitignore": "!\n"}, "t.yaml", {"edit_ignored": False}, refused("git ignores it")),
    "a notice that it is generated": ({"t.yaml": "# Do not edit.\n" + sam()}, ".", {}, refused("it is generated or fetched")),
    "a folder of built code": ({"cdk.out/t.yaml": sam()}, "cdk.out/t.yaml", {}, refused("it is generated or fetched", "cdk.out/t.yaml")),
    "a module in an excluded folder": (CALLER, ".", {"exclude": ["m/"]}, refused("it is excluded", "m/main.tf")),
}  # fmt: skip


@cases(("files", "path", "options", "expected"), OWNED)
def test_which_files_are_the_users_to_edit(files, path, options, expected):
    assert safe_outcome(files, path, **options) == expected


@cases(("rules", "expected"), {"ignored": ("t.yaml", refused("git ignores it")), "not ignored": ("u.yaml", ["t.yaml"])})
def test_git_has_the_last_word_on_what_it_ignores(rules, expected):
    subprocess.run(["git", "init", "-q"], check=True)
    files = {"t.yaml": sam(), ".git/info/exclude": rules, ".gitignore": "*.json"}
    assert safe_outcome(files, "t.yaml", edit_ignored=False) == expected


def test_a_file_that_is_not_utf_8_is_left():
    Path("t.yaml").write_text(sam(), "utf-16")
    assert safe_outcome({}) == refused("it cannot be read as UTF-8")
