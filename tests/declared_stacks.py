"""Writes small templates, and reads exact answers out of the model that a lint stores for them."""

import json

import pytest

from infrawise_py.providers.aws.settings import dig
from infrawise_py.render import render
from tests.declared_model import why_unread

OWN = "${AWS::Region}:${AWS::AccountId}"
# Maybe rests on no input, so lint cannot split it into cases.
HEAD = "Parameters: {P: {Type: String}, Q: {Type: String}}\nConditions: {Maybe: {Condition: Undefined}}\n"
MAYBE = "Condition: Maybe"
UNKNOWN_INPUT = "the value of parameter P is not known before deployment"


def resource(id, kind, properties="", more=""):
    kind = kind if kind.startswith("Custom::") else f"AWS::{kind}"
    return f"  {id}: {{Type: '{kind}', Properties: {{{properties}}}, {more}}}\n"


def stack(*resources, **exports):
    """Returns a template. Each keyword is an output, and is exported under the same name."""
    outputs = ", ".join(f"{name}: {{Value: {value}, Export: {{Name: {name}}}}}" for name, value in exports.items())
    return f"{HEAD}Resources:\n{''.join(resources)}Outputs: {{{outputs}}}\n"


def nested(location, parameters):
    return resource("Child", "CloudFormation::Stack", f"TemplateURL: {location}, Parameters: {{{parameters}}}")


def document(action, on="'*'", effect="Allow", more=""):
    return f"{{Statement: [{{Effect: {effect}, Action: '{action}', Resource: {on}, {more}}}]}}"


def rows(names, table):
    """Parametrizes a test with a table whose keys are the ids."""
    return pytest.mark.parametrize(names, table.values(), ids=table)


def stored_scopes(report):
    return json.loads(render(report, "json"))["inventory"]


def answer(item, key):
    """Returns a stored value. For one that is unread, it returns the reason after a question mark."""
    reason = why_unread(item, key)
    return f"? {reason}" if reason else item.get(key)


def asked(report, question):
    """Answers "LISTING KEY..." for each item of a listing, and ". KEY" for each scope. A key may be a dotted path."""
    listing, *keys = question.split()
    if listing == ".":
        return [dig(scope, *keys[0].split(".")) for scope in stored_scopes(report)]
    answers = {}
    for scope in stored_scopes(report):
        for item in scope["listings"][listing].get("items", []):
            values = [dig(item, *key.split(".")) if "." in key else answer(item, key) for key in keys]
            answers[item["arn"]] = values[0] if len(values) == 1 else values
    return answers
