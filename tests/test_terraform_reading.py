"""Plans, Terragrunt units, variable files and modules give exactly these declarations, before any rule sees them."""

import json
from pathlib import Path

import pytest

from infrawise_py.iac.documents import load_document
from infrawise_py.iac.eval import placeholders
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.readers import Asked
from infrawise_py.iac.terraform.configuration import read_configurations
from infrawise_py.iac.terraform.functions.files import MAX_BYTES
from infrawise_py.iac.terraform.plan import read_plan
from infrawise_py.lint.dialect import CombinedDialect
from tests.code import write

UNKNOWN = "unknown"
QUEUE = 'resource "aws_sqs_queue" "jobs" {{\n  visibility_timeout_seconds = {}\n{}\n}}\n'
SIZED = 'variable "size" {\n  default = 1\n}\nvariable "other" {\n  default = 1\n}\n' + QUEUE.format("var.size", "")


class NativeDialect(CombinedDialect):
    """Leaves each resource in Terraform's own terms."""

    def adapt(self, native):
        return native


def pieces(files, parameters=None):
    write(files)
    folders = sorted({Path(name).parent for name in files if name.endswith((".tf", "terragrunt.hcl"))})
    folders = [folder for folder in folders if ".terraform" not in folder.parts]
    asked = Asked(parameters or {}, [], None, Fence(["."], None), lambda _: False)
    return list(read_configurations(folders, asked, NativeDialect()))


def declared(files, parameters=None):
    return pieces(files, parameters)[0].declarations[0]


def visibility(resource):
    value = resource.at("visibility_timeout_seconds")
    return UNKNOWN if value.gap else value.data


def visibilities(declarations):
    return {resource.id: visibility(resource) for resource in declarations.resources}


@pytest.mark.parametrize(
    ("repetition", "certain", "doubtful", "unlisted"),
    [
        ("count = 0", [], [], []),
        ('count = "2"', ["[0]", "[1]"], [], []),
        ("count = var.open", [], ["[0]"], []),
        ("count = var.open\nname = count.index", [], ["[0]"], ["[*]"]),
        ('for_each = toset(["b", "é"])', ['["b"]', '["é"]'], [], []),
        ("for_each = {}", [], [], []),
        ('for_each = { "a-${var.open}" = 1 }', ['["a-${var.open}"]'], [], []),
        ("for_each = var.open", [], [], [""]),
        ("for_each = [1]", [], [], [""]),
        ("for_each = toset([var.open])", [], [], [""]),
        ("lifecycle {\nenabled = true\n}", [""], [], []),
        ("lifecycle {\nenabled = false\n}", [], [], []),
        ("lifecycle {\nenabled = var.open\n}", [], [""], []),
    ],
)
def test_the_instances_of_a_block(repetition, certain, doubtful, unlisted):
    def keys(resources):
        return [resource.id.removeprefix("aws_sqs_queue.jobs") for resource in resources]

    declarations = declared({"main.tf": QUEUE.format(5, repetition)})
    assert keys(resource for resource in declarations.resources if not resource.doubt) == certain
    assert keys(resource for resource in declarations.resources if resource.doubt) == doubtful
    assert keys(declarations.unseen) == unlisted


@pytest.mark.parametrize(
    ("variable", "argument", "expected"),
    [
        ("default = 1", "", "1"),
        ("default = 1", "size = 2", "2"),
        ("default = 1", "size = null", None),
        ("default = 1\nnullable = false", "size = null", "1"),
        ("default = 1\nnullable = false", "size = 2", "2"),
        ("", "", UNKNOWN),
        ("type = number", 'size = "2.0"', "2"),
        ("type = number", 'size = "x"', UNKNOWN),
        ("", "size = module.inner.path", "modules/inner"),
        ("", "size = keys(module.plain)[0]", "number"),
        ("", "size = try(module.plain.absent, 3)", "3"),
        ("", "size = try(module.remote.absent, 3)", UNKNOWN),
        ("sensitive = true", 'size = "secret"', UNKNOWN),
    ],
)
def test_a_modules_input(variable, argument, expected):
    sources = {"inner": "./modules/inner", "plain": "./modules/plain", "remote": "a/b/c"}
    calls = "".join(f'module "{name}" {{\nsource = "{source}"\n{argument}\n}}\n' for name, source in sources.items())
    inner = f'variable "size" {{\n{variable}\n}}\noutput "path" {{\nvalue = path.module\n}}\n'
    files = {
        "main.tf": calls,
        "modules/inner/main.tf": inner + QUEUE.format("var.size", ""),
        "modules/plain/main.tf": 'output "number" {\nvalue = 1\n}\noutput "empty" {}\n',
    }
    assert visibilities(declared(files)) == {"module.inner.aws_sqs_queue.jobs": expected}


@pytest.mark.parametrize(
    ("part", "expected"), [("text", UNKNOWN), ("list[0]", UNKNOWN), ("list[1]", "30"), ("number", "7")]
)
def test_a_sensitive_variable_shows_only_its_numbers(part, expected):
    variable = (
        'variable "it" {\nsensitive = true\ndefault = { text = "a", list = tolist(["b", "30"]), number = 7 }\n}\n'
    )
    (queue,) = declared({"main.tf": variable + QUEUE.format(f"var.it.{part}", "")}).resources
    assert visibility(queue) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({"a_override.tf": QUEUE.format(2, "")}, "2", id="an override comes last"),
        pytest.param({"main.tofu": QUEUE.format(3, "")}, "3", id="a tofu file replaces its twin"),
        pytest.param({".hidden.tf": QUEUE.format(4, "")}, "1", id="a hidden file is not read"),
        pytest.param({"terraform.tfvars": "size = 5"}, "5", id="terraform.tfvars"),
        pytest.param({"terraform.tfvars": "size = 5", "terraform.tfvars.json": '{"size": 6}'}, "6", id="then JSON"),
        pytest.param({"terraform.tfvars": "size = 5", "a.auto.tfvars": "size = 7"}, "7", id="then automatic files"),
        pytest.param({"a.auto.tfvars.json": '{"size": 8}', "b.auto.tfvars": "size = 9"}, "9", id="by name"),
    ],
)
def test_which_file_wins(files, expected):
    assert visibilities(declared({"main.tf": SIZED, **files})) == {"aws_sqs_queue.jobs": expected}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param(
            {"a.tfvars": "size = 2", "default.tfvars": "size = 3"}, [("default", "3"), ("a", "2")], id="order"
        ),
        pytest.param({"a.tfvars": "unused = 2"}, [("", "1")], id="a file of another root"),
        pytest.param({"common.tfvars": "size = 2"}, [("", "2")], id="a layer alone"),
        pytest.param({"vars/common.tfvars": "size = 2"}, [("", "2")], id="a layer in a folder"),
        pytest.param({"common.tfvars": "size = 2", "e/a.tfvars": "other = 3"}, [("a", "2")], id="a layer beneath"),
        pytest.param({"common.tfvars": "size = 2", "a.tfvars": "size = 3"}, [("a", "3")], id="a layer loses"),
        pytest.param({"x/common.tfvars": "size = 2", "y/a.tfvars": "other = 3"}, [("a", "1")], id="a layer elsewhere"),
        pytest.param({"a.tfvars": "other = 2", "a-big.tfvars": "size = 3"}, [("a", "3")], id="a part"),
        pytest.param({"a.tfvars": "size = 2", "a-eu.tfvars": "size = 3"}, [("a", "2"), ("a-eu", "3")], id="a variant"),
        pytest.param({"a.tfvars": "other = 2", "ab.tfvars": "size = 3"}, [("a", "1"), ("ab", "3")], id="a prefix"),
        pytest.param({"prod/terraform.tfvars": "size = 2"}, [("prod", "2")], id="named by its folder"),
        pytest.param(
            {"x/a.tfvars": "size = 2", "x/b.tfvars": "other = 2", "y/a.tfvars": "size = 3"},
            [("x", "2"), ("y", "3")],
            id="twin folders",
        ),
        pytest.param({"test/a.tfvars": "size = 2", "e/tests/a.tfvars": "size = 2"}, [("", "1")], id="fixtures"),
        pytest.param({"e/test/a.tfvars": "size = 2"}, [("", "1")], id="a lone test folder"),
        pytest.param(
            {"e/test/a.tfvars": "size = 2", "e/prod/a.tfvars": "size = 3"},
            [("prod", "3"), ("test", "2")],
            id="a test environment",
        ),
        pytest.param({"x/main.tf": "", "x/y/a.tfvars": "size = 2"}, [("", "1")], id="another configuration"),
    ],
)
def test_the_deployments_that_variable_files_describe(files, expected):
    deployments = pieces({"main.tf": SIZED, **files})[0].deployments
    assert [(deployment.stage, visibility(deployment.under({}).resources[0])) for deployment in deployments] == expected


ORIGINS = """locals {
  sizes = {
    a = 3
    b = 4
  }
  more = {
    b = 7
  }
  listed = [
    local.sizes.a, local.sizes.b]
  kept = { for key, size in local.sizes : key => size if size > 0 }
  doubled = { for key, size in local.sizes : key => size * 2 }
  none = null
}
variable "size" {
  default = 16
}
"""
IN_PLACE = 19


@pytest.mark.parametrize(
    ("expression", "line"),
    [
        ("var.size", 16),
        ("var.size + 1", IN_PLACE),
        ("tonumber(var.size)", 16),
        ("abs(var.size)", IN_PLACE),
        ("local.sizes.a", 3),
        ('lookup(local.sizes, "b", 1)', 4),
        ('lookup(local.sizes, "c", 1)', IN_PLACE),
        ("local.listed[0]", 3),
        ("local.listed[1]", 4),
        ("merge(local.sizes, local.more).a", 3),
        ("merge(local.sizes, local.more).b", 7),
        ("local.kept.b", 4),
        ("local.doubled.b", IN_PLACE),
        ("true ? local.sizes.a : var.size", 3),
        ("false ? local.sizes.a : var.size", 16),
        ("coalesce(local.none, var.size)", 16),
        ("try(local.listed[2], local.listed[-1], local.sizes.a)", 3),
        ("each.value\nfor_each = local.more", 7),
        ("[for each in [{ value = 1 }] : each.value][0]", IN_PLACE),
    ],
)
def test_the_line_where_a_value_is_written(expression, line):
    (queue,) = declared({"main.tf": ORIGINS + QUEUE.format(expression, "")}).resources
    assert queue.at("visibility_timeout_seconds").origin.line == line


INCLUDE = 'include "root" {{\npath = find_in_parent_folders("root.hcl")\nmerge_strategy = "{}"\n}}\n'
SHALLOW, DEEP, UNMERGED = map(INCLUDE.format, ("shallow", "deep", "no_merge"))
EXTRA = 'terraform {{\nextra_arguments "it" {{\ncommands = get_terraform_commands_that_need_vars()\n{}\n}}\n}}\n'


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("", "1"),
        ("inputs = { size = 2 }", "2"),
        ("inputs = merge({ size = 2 }, { size = 3 })", "3"),
        ("inputs = run_cmd()", UNKNOWN),
        (SHALLOW, '{"a":[1],"b":1}'),
        (UNMERGED, "1"),
        (SHALLOW + "inputs = run_cmd()", UNKNOWN),
        (DEEP + "inputs = run_cmd()", UNKNOWN),
        (SHALLOW + "inputs = { size = { a = [2] } }", '{"a":[2]}'),
        (DEEP + "inputs = { size = { a = [2], c = 3 } }", '{"a":[1,2],"b":1,"c":3}'),
        (DEEP + "inputs = { size = 2 }", "2"),
        (UNMERGED + "inputs = { size = include.root.locals.where }", '"live/app"'),
        (UNMERGED + "inputs = { size = include.root.inputs.size.b + 1 }", "2"),
        (UNMERGED + "inputs = { size = path_relative_from_include() }", '"../.."'),
        (UNMERGED + "inputs = { size = basename(get_terragrunt_dir()) }", '"app"'),
        (UNMERGED + 'inputs = { size = fileexists("${get_parent_terragrunt_dir()}/root.hcl") }', "true"),
        ('inputs = read_terragrunt_config("../env.hcl").locals', "4"),
        ('inputs = { size = read_terragrunt_config("absent.hcl", 5) }', "5"),
        ('inputs = { size = read_terragrunt_config("absent.hcl") }', UNKNOWN),
        ('inputs = { size = read_terragrunt_config("../../../outside.hcl", 5) }', UNKNOWN),
        ('inputs = { size = find_in_parent_folders("absent.hcl", 6) }', "6"),
        ('inputs = { size = find_in_parent_folders("absent.hcl") }', UNKNOWN),
        ('inputs = { size = get_env("GIVEN", 1) }', '"7"'),
        ('inputs = { size = get_env("OTHER", 1) }', UNKNOWN),
        ("inputs = { size = try(local.absent, 8) }", "8"),
        ("locals {\na = local.a\n}\ninputs = { size = local.a }", UNKNOWN),
        ('dependency "db" {\nconfig_path = "../db"\n}\ninputs = { size = dependency.db.outputs.sizes }', '{"a":[9]}'),
        ('dependency "db" {\nconfig_path = "../db"\n}\ninputs = { size = dependency.db.outputs.absent }', UNKNOWN),
        ('dependency "db" {\nconfig_path = "../no"\n}\ninputs = { size = dependency.db.outputs.sizes }', UNKNOWN),
        (EXTRA.format('arguments = ["-lock=false"]') + "inputs = { size = 2 }", "2"),
        (EXTRA.format('arguments = ["-var=size=3"]') + "inputs = { size = 2 }", UNKNOWN),
        (EXTRA.format('required_var_files = ["a"]'), UNKNOWN),
        (DEEP + "inputs = { size = { a = 2 } }", '{"a":2,"b":1}'),
        (DEEP + "inputs = { size = { b = [2] } }", '{"a":[1],"b":[2]}'),
        ('inputs = { size = read_terragrunt_config("../env.hcl").terraform }', UNKNOWN),
        ("inputs = { size = [][0] }", UNKNOWN),
        ("inputs = { size = nothing.here }", UNKNOWN),
        (
            'dependency "no" {\nconfig_path = "../no"\n}\ndependency "db" {\nconfig_path = "../db"\n}\n'
            "inputs = { size = dependency.db.outputs.sizes }",
            '{"a":[9]}',
        ),
        ("inputs = { size = dependency.db.outputs.sizes }", UNKNOWN),
    ],
)
def test_a_terragrunt_units_input(unit, expected):
    files = {
        "root.hcl": "locals {\nwhere = path_relative_to_include()\n}\ninputs = { size = { a = [1], b = 1 } }",
        "live/env.hcl": "locals {\nsize = 4\n}",
        "live/app/terragrunt.hcl": unit,
        "live/app/main.tf": SIZED.replace("var.size", "jsonencode(var.size)"),
        "live/db/terragrunt.hcl": "inputs = { size = 9 }",
        "live/db/main.tf": 'variable "size" {}\noutput "sizes" {\nvalue = { a = [var.size] }\n}',
    }
    assert visibilities(declared(files, {"GIVEN": "7"})) == {"aws_sqs_queue.jobs": expected}


ARCHIVE = 'data "archive_file" "{0}" {{\nsource_dir = "{0}"\noutput_path = "{0}.zip"\n}}\n'


@pytest.mark.parametrize(
    ("arguments", "sources"),
    [
        ('filename = "b.zip"', ["b"]),
        ("filename = data.archive_file.a.output_path", ["a"]),
        ('s3_key = "key"\nsource_code_hash = data.archive_file.b.output_base64sha256', ["b"]),
        ('filename = "built.zip"', "built.zip"),
        ('s3_key = "key"', None),
    ],
)
def test_where_a_functions_code_comes_from(arguments, sources):
    function = f'resource "aws_lambda_function" "it" {{\nhandler = "a.b"\n{arguments}\n}}\n'
    resources = declared({"main.tf": ARCHIVE.format("a") + ARCHIVE.format("b") + function}).resources
    package = next(resource for resource in resources if resource.type == "aws_lambda_function").build().data
    assert (package["handler"], package["root"], package["sources"]) == ("a.b", str(Path.cwd()), sources)


def planned_resource(address, values=None, **more):
    kind, name = address.partition("[")[0].split(".")[-2:]
    return {"address": address, "mode": "managed", "type": kind, "name": name, "values": values or {}, **more}


def plan_resources(root_module, configuration=None, **more):
    plan = {"planned_values": {"root_module": root_module}, "configuration": {"root_module": configuration}, **more}
    declarations = read_plan(load_document(json.dumps(plan), "plan.json"), "plan.json", NativeDialect())
    return {resource.id: resource for resource in declarations.resources}


KEYED = ['aws_sqs_queue.keyed["a"]', 'aws_sqs_queue.keyed["b"]']
JOBS, ANY = ("aws_sqs_queue.jobs", "arn"), ("*", "")


@pytest.mark.parametrize(
    ("references", "is_certain", "links"),
    [
        (["aws_sqs_queue.jobs.arn", "aws_sqs_queue.jobs"], True, [JOBS]),
        (["aws_sqs_queue.jobs.arn", "path.module", "var.given"], True, [JOBS]),
        (["aws_sqs_queue.jobs.policy"], False, [("aws_sqs_queue.jobs", "policy")]),
        (["aws_sqs_queue.jobs.arn", "local.other"], False, [JOBS, ANY]),
        (['aws_sqs_queue.keyed["a"].arn'], True, [(KEYED[0], "arn")]),
        (["aws_sqs_queue.keyed", "each.key"], True, [(KEYED[1], "id")]),
        (["aws_sqs_queue.keyed", "each.key", "var.given"], False, [(KEYED[0], ""), (KEYED[1], "")]),
        (["each.value.arn", "each.value"], True, [(KEYED[1], "arn")]),
        (["module.inner.queue", "module.inner"], True, [JOBS]),
        (["module.inner"], True, [JOBS]),
        (["module.inner.absent"], False, []),
    ],
    ids=str,
)
def test_what_a_pending_argument_of_a_plan_waits_for(references, is_certain, links):
    mapping = 'aws_lambda_event_source_mapping.poll["b"]'
    inner = {
        "expressions": {"arn": {"references": ["aws_sqs_queue.jobs.arn"]}},
        "module": {"variables": {"arn": {}}, "outputs": {"queue": {"expression": {"references": ["var.arn"]}}}},
    }
    block = {
        "address": "aws_lambda_event_source_mapping.poll",
        "expressions": {"event_source_arn": {"references": references}},
        "for_each_expression": {"references": ["aws_sqs_queue.keyed"]},
    }
    resources = plan_resources(
        {
            "resources": list(map(planned_resource, ["aws_sqs_queue.jobs", *KEYED, mapping])),
            "child_modules": [{"address": "module.inner"}],
        },
        {"resources": [block], "module_calls": {"inner": inner}},
        variables={"given": {"value": 1}},
    )
    source = resources[mapping].at("event_source_arn").data
    assert (not placeholders.is_undecided(source), list(placeholders.references(source))) == (is_certain, links)


def test_an_early_plan_gets_whole_addresses_and_loses_deposed_objects():
    resources = [
        planned_resource("aws_sqs_queue.counted", index=0),
        planned_resource("aws_sqs_queue.keyed", index="é"),
        planned_resource("aws_sqs_queue.old", deposed_key="1"),
        {**planned_resource("data.aws_sqs_queue.other"), "mode": "data"},
    ]
    assert list(plan_resources({"child_modules": [{"address": "module.a", "resources": resources}]})) == [
        "module.a.aws_sqs_queue.counted[0]",
        'module.a.aws_sqs_queue.keyed["é"]',
        "module.a.data.aws_sqs_queue.other",
    ]


@pytest.mark.parametrize(
    ("value", "pending", "expression", "sensitive", "expected"),
    [
        pytest.param(5, False, {"constant_value": 5}, False, "5", id="known"),
        pytest.param(None, True, None, False, None, id="left to the provider"),
        pytest.param(None, True, {"references": ["local.a"]}, False, UNKNOWN, id="pending"),
        pytest.param(["a", None], [False, True], {"references": ["local.a"]}, False, UNKNOWN, id="a pending item"),
        pytest.param("secret", False, {"constant_value": "secret"}, True, UNKNOWN, id="sensitive"),
        pytest.param(5, False, {"constant_value": 5}, True, "5", id="a sensitive number"),
    ],
)
def test_a_planned_argument(value, pending, expression, sensitive, expected):
    address, name = "aws_sqs_queue.jobs", "visibility_timeout_seconds"
    resources = plan_resources(
        {"resources": [planned_resource(address, {name: value}, sensitive_values={name: sensitive})]},
        {"resources": [{"address": address, "expressions": {name: expression}}]},
        resource_changes=[{"address": address, "change": {"after_unknown": {name: pending}}}],
    )
    assert visibility(resources[address]) == expected


def in_a_file(expression, files=()):
    return visibility(declared({"main.tf": QUEUE.format(expression, ""), **dict(files)}).resources[0])


def test_what_files_give():
    files = {"a.txt": "${1 + 2}", "d/a.x": "", "d/e/b.x": "", "large": "x" * (MAX_BYTES + 1)}
    assert in_a_file('templatefile("a.txt", {})', files) == "3"
    assert in_a_file('length(fileset(".", "d/*/*.x"))') == in_a_file('length(fileset(".", "d/*.x"))') == "1"
    assert in_a_file('length(file("large"))') == UNKNOWN


def chained(count):
    steps = "".join(f"n{number + 1} = local.n{number}\n" for number in range(count))
    return f"locals {{\nn0 = 5\n{steps}}}\n" + QUEUE.format(f"local.n{count}", "")


@pytest.mark.parametrize(("count", "is_followed"), [(10, True), (100, False)])
def test_a_long_chain_keeps_its_value_and_gives_up_its_line(count, is_followed):
    value = declared({"main.tf": chained(count)}).resources[0].at("visibility_timeout_seconds")
    assert (value.data, value.origin.line == 2) == ("5", is_followed)


def test_the_json_form_skips_comments_and_keeps_types():
    jobs = {"//": "Why.", "visibility_timeout_seconds": "${var.on == true ? local.a + 1 : 0}"}
    document = {"//": {}, "variable": {"on": {"default": True}}, "locals": {"//": "", "a": 4}}
    write({"main.tf.json": json.dumps(document | {"resource": {"aws_sqs_queue": {"//": {}, "jobs": jobs}}})})
    assert visibilities(declared({"other.tf": ""})) == {"aws_sqs_queue.jobs": "5"}


def test_the_outputs_of_a_plan_and_of_a_state():
    arn = "arn:aws:sqs:eu-west-1:111111111111:jobs"
    queue = {"address": "aws_sqs_queue.jobs", "mode": "managed", "type": "aws_sqs_queue", "values": {"arn": arn}}
    outputs = {"queue": {"expression": {"references": ["aws_sqs_queue.jobs.arn"]}}}
    documents = [
        {"values": {"root_module": {"resources": [queue]}, "outputs": {"queue": {"value": [arn]}}}},
        {
            "planned_values": {"root_module": {"resources": [queue]}},
            "configuration": {"root_module": {"outputs": outputs}},
        },
    ]
    for document in documents:
        declarations = read_plan(load_document(json.dumps(document), "p.json"), "p.json", NativeDialect())
        shown = [output.value.data for output in declarations.outputs().values()]
        assert any("jobs" in text for text in placeholders.strings(shown)), document
