"""Puts the local files that `AWS::Include`, an API and a state machine name into the template."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import MIB, display_path, read_text
from infrawise_py.iac.declared import Table, Value
from infrawise_py.iac.documents import load_document
from infrawise_py.iac.eval.budget import Budget
from infrawise_py.iac.fence import Fence
from infrawise_py.iac.readers import Document
from infrawise_py.providers.aws.declared.substitutions import with_variables_quoted

MAX_BYTES = 16 * MIB
# The property that names an API's definition, and the one that holds a definition written in place.
_DEFINITION_PROPERTIES = {"DefinitionUri": "DefinitionBody", "BodyS3Location": "Body"}
_APIS = ("AWS::Serverless::Api", "AWS::Serverless::HttpApi", "AWS::ApiGateway::RestApi", "AWS::ApiGatewayV2::Api")
_MACHINES = ("AWS::Serverless::StateMachine", "AWS::StepFunctions::StateMachine")
_Load = Callable[[str], Table | None]


def include(template: Document, fence: Fence) -> None:
    """Changes the template in place. A file that cannot be read stays a reference, so what rests on it is unknown."""

    @cache
    def load(location: str, prepare: Callable[[str], str] = str) -> Table | None:
        path = template.path.parent / location
        with suppress(InfrawiseError, ValueError):
            if fence.holds_file(path):
                content = load_document(prepare(read_text(path, "file", MAX_BYTES)), display_path(path))
                return content if isinstance(content, Table) else None
        return None

    if "AWS::Include" in template.text:
        _expand_includes(template.content, load, set())
        Budget(f"{template.file}, with the files that it includes,").spend_on_value(template.content)
    for _, resource in Value(template.content).at("Resources").entries():
        if resource.at("Type").encoded in _APIS:
            _add_definition(resource.at("Properties"), load)
        elif resource.at("Type").encoded in _MACHINES:
            _add_states(resource.at("Properties"), partial(load, prepare=with_variables_quoted))


def _expand_includes(data: object, load: _Load, seen: set[int]) -> None:
    """Replaces each `AWS::Include` with its file's entries. `seen` is needed since an anchor can be met many times."""
    if not isinstance(data, dict | list) or id(data) in seen:
        return
    seen.add(id(data))
    for part in list(data.values() if isinstance(data, dict) else data):
        _expand_includes(part, load, seen)
    transform = Value(data).at("Fn::Transform")
    if not isinstance(data, Table) or transform.at("Name").encoded != "AWS::Include":
        return
    if content := load(transform.at("Parameters", "Location").encoded):
        data.pop("Fn::Transform", None)
        for key, entry in Value(content).entries():
            data.put(key, entry)


def _add_definition(properties: Value, load: _Load) -> None:
    for location_key, body_key in _DEFINITION_PROPERTIES.items():
        location = properties.at(location_key)
        if content := load(location.encoded):
            properties.data.put(body_key, Value(content, location.origin))


def _add_states(properties: Value, load: _Load) -> None:
    """Adds a state machine's definition. The CDK keeps a copy of the file beside the template, as an asset."""
    location = properties.at("DefinitionUri").otherwise(properties.at("DefinitionS3Location"))
    if content := load(location.encoded or f"asset.{location.at('Key').encoded}"):
        properties.data.put("Definition", Value(content, location.origin))
