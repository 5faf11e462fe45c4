"""A setting that the description of a registry module lacks is unread, never AWS's default."""

import re
import shutil

import pytest

from infrawise_py.providers.aws import settings
from infrawise_py.providers.aws.declared.terraform import registry
from tests.code import linted
from tests.declared_model import items, why_unread

POLLING = 'event_source_mapping = { poll = { event_source_arn = "arn:aws:sqs:us-east-1:111122223333:jobs" } }'
FUNCTION = '"arn:aws:lambda:us-east-1:111122223333:function:worker"'
# For each description: the module, a version, and inputs that make one of each resource that has settings.
CALLS = {
    "lambda": ("lambda/aws", "8.0.0", POLLING),
    "lambda_alias": ("lambda/aws//modules/alias", "8.0.0", f'name = "live"\nfunction_name = "worker"\n{POLLING}'),
    "sqs": ("sqs/aws", "5.0.0", "create_dlq = true"),
    "step_functions": ("step-functions/aws", "5.0.0", "definition = jsonencode({ States = {} })"),
    "sqs_3": ("sqs/aws", "3.0.0", ""),
    "sns": ("sns/aws", "7.0.0", f'subscriptions = {{ one = {{ protocol = "lambda", endpoint = {FUNCTION} }} }}'),
    "eventbridge": (
        "eventbridge/aws",
        "4.0.0",
        f'rules = {{ daily = {{}} }}\ntargets = {{ daily = [{{ name = "one", arn = {FUNCTION} }}] }}',
    ),
}
# For each kind of resource that has settings: its listing in the model, and the descriptions that make one.
MADE_BY = {
    "function": ("functions", ["lambda"]),
    "mapping": ("mappings", ["lambda", "lambda_alias"]),
    "queue": ("queues", ["sqs", "sqs_3"]),
    "subscription": ("subscriptions", ["sns"]),
    "rule-target": ("rule_targets", ["eventbridge"]),
}
EVERY_ROW = [
    pytest.param(row, description, id=f"{description}-{row.holder}-{row.field}")
    for row in settings.SETTINGS
    for description in MADE_BY[row.holder][1]
]


def made_by(description):
    source, version, inputs = CALLS[description]
    call = f'module "made" {{\nsource = "terraform-aws-modules/{source}"\nversion = "{version}"\n{inputs}\n}}\n'
    return linted({"main.tf": call})


def reasons(report, row):
    """Returns why the setting is unread, or None, for each resource that has it."""
    resources = items(report, MADE_BY[row.holder][0])
    assert resources
    stored_key = re.sub(r"_(.)", lambda match: match[1].upper(), row.field)
    return [why_unread(resource, stored_key) for resource in resources.values()]


@pytest.fixture
def rewrite(monkeypatch, tmp_path_factory):
    """Gives a function that edits a copy of one description, which lint then uses."""
    folder = tmp_path_factory.mktemp("described")
    shutil.copytree(registry.DESCRIPTIONS, folder, dirs_exist_ok=True)
    monkeypatch.setattr(registry, "DESCRIPTIONS", folder)

    def edit(description, pattern, replacement):
        file = folder / f"{description}.hcl"
        text, count = re.subn(pattern, replacement, file.read_text())
        assert count
        file.write_text(text)

    return edit


def test_every_description_is_tried():
    assert {file.stem for file in registry.DESCRIPTIONS.iterdir()} == CALLS.keys()


@pytest.mark.parametrize("description", CALLS)
def test_every_setting_is_described(description):
    """A new row of settings.py needs a line in each description: the module's input for it, or null."""
    report = made_by(description)
    rows = [row for row in settings.SETTINGS if description in MADE_BY[row.holder][1]]
    assert [row.dotted_path for row in rows if any(reasons(report, row))] == []


@pytest.mark.parametrize(("row", "description"), EVERY_ROW)
def test_a_setting_that_a_description_lacks_is_unread(row, description, rewrite):
    argument = settings.in_terraform(row.holder, row.path[0])
    rewrite(description, rf"(?m)^  {argument}(?= +=)", "  something_else")
    for reason in reasons(made_by(description), row):
        assert re.fullmatch(rf"the value of module\.made\..+\.{argument}\S* is not known before deployment", reason)


@pytest.mark.parametrize(
    ("holder", "field", "description", "key"),
    [
        ("function", "dead_letter_target", "lambda", "target_arn"),
        ("mapping", "on_failure", "lambda", "destination_arn"),
        ("mapping", "on_failure", "lambda_alias", "on_failure"),
        ("rule-target", "dead_letter_target", "eventbridge", "arn"),
    ],
)
def test_a_key_that_a_described_block_lacks_is_unread(holder, field, description, key, rewrite):
    (row,) = (row for row in settings.of(holder) if row.field == field)
    rewrite(description, rf"\{{ {key} =", "{ something_else =")
    assert all(reasons(made_by(description), row))


@pytest.mark.parametrize(
    ("constraints", "release"),
    [
        ("", 8999),
        ("= 4.13.2", 4013),
        ("v7", 7000),
        ("~> 4.13", 4999),
        ("~> 4.13.1", 4013),
        ("< 5", 4999),
        ("< 4.13", 4012),
        ("< 4.13.1", 4013),
        ("<= 4.13", 4013),
        ("!= 5.0.0, < 7, < 6", 5999),
        (">= 4.13.1, < 4.13.2", 4013),
        (">= 4.13.1, < 4.13.1", None),
        ("> 9", None),
        ("latest", None),
    ],
    ids=str,
)
def test_the_release_that_a_call_would_fetch(constraints, release):
    described = registry.description("terraform-aws-modules/lambda/aws", constraints)
    assert described == (None if release is None else (registry.DESCRIPTIONS / "lambda.hcl", release))
