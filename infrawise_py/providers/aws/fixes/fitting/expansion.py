"""What a template holds once SAM or the Serverless Framework has expanded it. Each count errs on the high side."""

from collections.abc import Iterator

from infrawise_py.model.patches import Excerpt
from infrawise_py.providers.aws.inventory import AwsInventory

_UNKNOWN = 20  # What is allowed for a loop's items, or for a function's events, where they are not written out.
_OPAQUE = 100  # And for the resources of a macro or of a GraphQL API.
_BY_TYPE = {"Api": 3, "HttpApi": 2, "StateMachine": 2, "Connector": 4, "GraphQLApi": _OPAQUE}
_BY_PROPERTY = {
    "AutoPublishAlias": 2,
    "DeploymentPreference": 3,
    "FunctionUrlConfig": 3,
    "EventInvokeConfig": 3,
    "Domain": 8,
    "Auth": 6,
    "SqsSubscription": 2,
    "DeadLetterConfig": 2,
}
_ONE_RESOURCE_EVENTS = ("SQS", "Kinesis", "DynamoDB", "MSK", "SelfManagedKafka", "MQ", "DocumentDB", "Api", "HttpApi")
_EVENT_SUFFIXES = ("", "Permission", "Role", "Queue", "QueuePolicy", "EventSourceMapping")


def type_of(resource: Excerpt) -> str:
    return resource.at("Type").text.strip("\"'")


def template_size(resources: Excerpt, shared: Excerpt) -> int:
    """Counts the resources that a `Resources` table becomes. `shared` is the template's `Globals`."""
    total, event_types = 0, set()
    for id, resource in resources.entries():
        if id.startswith("Fn::ForEach"):
            total += (len(resource.at(1).entries()) or _UNKNOWN) * template_size(resource.at(2), shared)
        elif id == "Fn::Transform":
            total += _OPAQUE
        elif type_of(resource).startswith("AWS::Serverless::"):
            total += _sam_size(resource, shared)
            event_types |= {type_of(event) for _, event in resource.at("Properties", "Events").entries()}
        else:
            total += 1
    for api in event_types & {"Api", "HttpApi"}:  # SAM makes one for the events that name none.
        total += _BY_TYPE[api] + _extras(shared.at(api))
    return total


def _sam_size(resource: Excerpt, shared: Excerpt) -> int:
    kind, properties = type_of(resource).rpartition("::")[2], resource.at("Properties")
    total = _BY_TYPE.get(kind, 1) + _extras(properties, shared.at(kind))
    total += _BY_TYPE["Connector"] * len(resource.at("Connectors").entries())
    if kind == "Function" and not properties.at("Role").exists:
        total += 1
    events = properties.at("Events")
    if events.exists and not events.entries():
        total += _UNKNOWN
    for _, event in events.entries():
        is_single = kind == "Function" and type_of(event) in _ONE_RESOURCE_EVENTS
        total += 1 if is_single else 2 + _extras(event.at("Properties"))
    return total


def _extras(*tables: Excerpt) -> int:
    return sum(_BY_PROPERTY.get(key, 0) for key in {key for table in tables for key, _ in table.entries()})


def service_size(inventory: AwsInventory) -> int:
    """Counts the resources that the Serverless Framework adds to those that its author declares."""
    base = 15  # The bucket and the role, and the APIs with their stages.
    functions = 4 * len(inventory.functions.known())  # With a log group, a version, and a role or an alias.
    # A route also has its path's parts, its permission and perhaps a method for CORS.
    triggers = sum(
        6 if trigger.kind == "api" else 3 for trigger in inventory.push_triggers.known() if trigger.kind != "states"
    )
    constructs = 3 * sum(1 for queue in inventory.queues.known() if queue.written.generated)
    return base + functions + triggers + constructs + len(inventory.mappings.known())


def generated_ids(resources: Excerpt) -> Iterator[str]:
    """Gives the logical ids that SAM may make for the resources of a table, and that a fix might choose too."""
    for id, resource in resources.entries():
        if type_of(resource).startswith("AWS::Serverless::"):
            yield from (f"{id}Role", f"{id}Policy", f"{id}EventInvokeConfig", f"{id}UrlPublicPermission")
            yield from (f"{id}{name}Policy" for name, _ in resource.at("Connectors").entries())
            for name, _ in resource.at("Properties", "Events").entries():
                yield from (f"{id}{name}{suffix}" for suffix in _EVENT_SUFFIXES)
