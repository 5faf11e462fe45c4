"""Expands SAM's functions, state machines and APIs into the plain resources that they stand for.

AWS's translator would do this too, but it takes longer to load than a whole lint, wants credentials for its managed
policies, and loses the lines.
"""

from collections.abc import Iterator

from infrawise_py.iac.declared import ABSENT, Declared, Table, Value, table
from infrawise_py.iac.eval import placeholders
from infrawise_py.iac.pieces import Declarations
from infrawise_py.model.location import Location
from infrawise_py.providers.aws.declared.cloudformation import sam_grants
from infrawise_py.providers.aws.declared.cloudformation.sam_events import expand_event, invoked_by_events, is_polled

# The plain type of each of SAM's APIs, and its protocol.
_APIS = {"Serverless::Api": ("ApiGateway::RestApi", "REST"), "Serverless::HttpApi": ("ApiGatewayV2::Api", "HTTP")}


def expand(declarations: Declarations, function_globals: Value, written: dict[str, Value]) -> None:
    """Replaces SAM's resources in place. `written` holds each resource as the template has it."""
    apis = {declared.id: declared for declared in declarations.resources if declared.type in _APIS}
    expanded: list[Declared] = []
    for declared in declarations.resources:
        if declared.type == "Serverless::Function":
            ignored = [name.encoded for name in written[declared.id].at("IgnoreGlobals").each()]
            function = declared._replace(properties=_merged(_without(function_globals, ignored), declared.properties))
            expanded += _function(function)
            expanded += _events(function, apis, declarations)
        elif declared.type == "Serverless::StateMachine":
            named = _with(
                declared.properties, StateMachineName=declared.at("Name"), StateMachineType=declared.at("Type")
            )
            expanded.append(declared._replace(type="StepFunctions::StateMachine", properties=named))
            if declared.at("Role").data is None:
                expanded.append(sam_grants.role(declared))
            expanded += _events(declared, apis, declarations)
        elif declared.type in _APIS:
            expanded.append(_plain_api(declared))
        else:
            expanded.append(declared)
    declarations.resources = expanded


def consumers(id: str, kind: str, resource: Value) -> Iterator[tuple[str, Location]]:
    """Yields a description and the place of each mapping that a resource stands for, without evaluating it."""
    if kind == "Lambda::EventSourceMapping":
        yield f"the mapping {id}", resource.origin
    elif kind == "Serverless::Function":
        for name, event in resource.at("Properties", "Events").entries():
            if is_polled(event):
                yield f"the event {name} of {id}", event.origin


def _plain_api(api: Declared) -> Declared:
    kind, protocol = _APIS[api.type]
    body, location = api.at("DefinitionBody"), api.at("DefinitionUri")
    return api._replace(
        type=kind, properties=table(api.site, Body=body, BodyS3Location=location, ProtocolType=protocol)
    )


def _events(owner: Declared, apis: dict[str, Declared], declarations: Declarations) -> Iterator[Declared]:
    events = owner.at("Events")
    for name, event in events.entries() or [("Events", events)]:  # If they are unknown, they are one unknown event.
        if gap := event.at("Type").gap:
            declarations.unexpanded.append((gap, [event.data, placeholders.reference(owner.id)]))
        elif event.data:
            yield from expand_event(owner, name, event, apis)


def _without(function_globals: Value, ignored: list[str]) -> Value:
    """Applies a function's IgnoreGlobals."""
    if not ignored:
        return function_globals
    if "*" in ignored or not isinstance(function_globals.data, dict):
        return ABSENT
    kept = Table((key, value) for key, value in function_globals.entries() if key not in ignored)
    return function_globals._replace(data=kept)


def _merged(shared: Value, local: Value) -> Value:
    """Lays a function's properties over the globals: mappings merge, lists add up, and anything else is replaced."""
    if isinstance(local.data, dict) and placeholders.is_undecided(shared.data):
        return shared
    if isinstance(local.data, dict) and isinstance(shared.data, dict):
        # SAM merges before conditions are evaluated, so a property that turns out to be NoValue still wins.
        removed = {key for key, value in local.data.items() if value is None}
        keys = [key for key in dict.fromkeys([*shared.data, *local.data]) if key not in removed]
        return local._replace(data=Table((key, _merged(shared.at(key), local.at(key))) for key in keys))
    if isinstance(local.data, list) and isinstance(shared.data, list):
        return local._replace(data=shared.data + local.data)
    return local.otherwise(shared)


def _with(properties: Value, **more: Value | str) -> Value:
    """Returns the properties with more set. Properties that are unknown as a whole stay so."""
    if properties.data is not None and not isinstance(properties.data, dict):
        return properties
    return table(properties.origin, **dict(properties.entries()) | more)


def _function(function: Declared) -> Iterator[Declared]:
    invoked = invoked_by_events(function)
    if invoked != placeholders.reference(function.id):
        yield from _alias_and_version(function)
    runtime = ABSENT if function.at("PackageType").encoded == "Image" else function.at("Runtime")
    properties = _with(function.properties, DeadLetterConfig=function.at("DeadLetterQueue"), Runtime=runtime)
    if function.at("Role").data is None:
        role = sam_grants.role(function)
        yield role
        properties = _with(properties, Role=placeholders.reference(role.id, "Arn"))
    if function.at("FunctionUrlConfig").data:
        url = table(function.properties.origin, TargetFunctionArn=invoked)
        yield function.part(f"{function.id}Url", "Lambda::Url", url)
    yield function._replace(type="Lambda::Function", properties=properties, sam_path=(function.id,))
    if function.at("EventInvokeConfig").data is not None:
        yield _invoke_config(function, invoked)


def _alias_and_version(function: Declared) -> Iterator[Declared]:
    name, reference = function.at("AutoPublishAlias"), placeholders.reference(function.id)
    alias = table(
        name.origin,
        FunctionName=reference,
        Name=name,
        FunctionVersion=placeholders.reference(f"{function.id}.Version"),
        ProvisionedConcurrencyConfig=function.at("ProvisionedConcurrencyConfig"),
    )
    yield function.part(f"{function.id}.Alias", "Lambda::Alias", alias)._replace(sam_path=(function.id,))
    yield function.part(f"{function.id}.Version", "Lambda::Version", table(name.origin, FunctionName=reference))


def _invoke_config(function: Declared, invoked: str) -> Declared:
    config, id = function.at("EventInvokeConfig"), f"{function.id}EventInvokeConfig"
    destinations = {}
    for outcome in ("OnFailure", "OnSuccess"):
        route = config.at("DestinationConfig", outcome)
        # Given only a type, SAM creates the queue or topic itself.
        created = Value(id + outcome if route.data else None, route.origin)
        destinations[outcome] = table(route.origin, Destination=route.at("Destination").otherwise(created))
    properties = table(
        config.origin,
        FunctionName=invoked,
        DestinationConfig=table(config.origin, **destinations),
        MaximumRetryAttempts=config.at("MaximumRetryAttempts"),
        MaximumEventAgeInSeconds=config.at("MaximumEventAgeInSeconds"),
    )
    return function.part(id, "Lambda::EventInvokeConfig", properties)
