"""Expands the events of a SAM function or state machine into the plain resources that they stand for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from infrawise_py.base.errors import unknown_name
from infrawise_py.iac.declared import ABSENT, Declared, Value, table
from infrawise_py.iac.eval import placeholders
from infrawise_py.model.facts import Gap
from infrawise_py.providers.aws.declared.cloudformation import sam_grants
from infrawise_py.providers.aws.declared.integrations import OPENAPI_INTEGRATION
from infrawise_py.providers.aws.settings import INPUT_SETTINGS

# Each polled event's service, and the property that names its source.
_POLLED = {
    "SQS": ("sqs", "Queue"),
    "Kinesis": ("kinesis", "Stream"),
    "DynamoDB": ("dynamodb", "Stream"),
    "MSK": ("kafka", "Stream"),
    "SelfManagedKafka": ("kafka", ""),
    "MQ": ("mq", "Broker"),
    "DocumentDB": ("rds", "Cluster"),
}
# The service of each event of which only the permission matters here.
_CALLERS = {"CloudWatchLogs": "logs", "Cognito": "cognito-idp", "IoTRule": "iot", "AlexaSkill": "alexa-appkit"}


def invoked_by_events(owner: Declared) -> str:
    """Returns a reference to what a function's events invoke: the alias that it publishes, or else itself."""
    alias = owner.at("AutoPublishAlias")
    has_an_alias = alias.data and not placeholders.is_undecided(alias.data)
    return placeholders.reference(f"{owner.id}.Alias" if has_an_alias else owner.id)


@dataclass(frozen=True)
class _Event:
    owner: Declared
    name: str
    kind: str
    properties: Value  # Its origin is the event's own line.
    apis: dict[str, Declared]  # The template's SAM APIs, by id.

    @property
    def id(self) -> str:
        return self.owner.id + self.name

    @property
    def invoked(self) -> str:
        return invoked_by_events(self.owner)

    def at(self, *path: str) -> Value:
        return self.properties.at(*path)

    def block(self, **parts: Value | str) -> Value:
        return table(self.properties.origin, **parts)

    def resource(self, kind: str, /, **properties: Value | str) -> Declared:
        """Returns the event's main resource, which has the event's own properties under these."""
        merged = self.block(**dict(self.properties.entries()) | properties)
        return self._declared(self.id, kind, merged, (self.owner.id, self.name))

    def extra_resource(self, kind: str, suffix: str, /, **properties: Value | str) -> Declared:
        return self._declared(self.id + suffix, kind, self.block(**properties), (self.owner.id, self.name, suffix))

    def _declared(self, id: str, kind: str, properties: Value, sam_path: tuple[str, ...]) -> Declared:
        doubt = self.owner.doubt
        if not doubt and isinstance(self.properties.data, str):
            doubt = self.properties.gap
        return Declared(id, kind, properties, self.properties.origin, sam_path, doubt)

    @property
    def grant_holder(self) -> Declared:
        """Returns the owner, placed at the event, to which the event's permission or policy belongs."""
        return self.owner._replace(site=self.properties.origin)

    def permission(self, service: str, source: object) -> Declared:
        """Returns the event's permission, which also serves a sender that the author declares beside the event."""
        return sam_grants.permission(self.grant_holder, f"{self.id} (its permission)", service, source, self.invoked)


def is_polled(event: Value) -> bool:
    """Says whether an event, as it is written, stands for an event source mapping."""
    return _KINDS.get(event.at("Type").encoded.casefold()) in _POLLED


def expand_event(owner: Declared, name: str, event: Value, apis: dict[str, Declared]) -> Iterator[Declared]:
    written_type = event.at("Type").encoded
    kind = _KINDS.get(written_type.casefold())
    if kind is None:
        raise unknown_name("type of event called", written_type, _KINDS.values(), event.origin)
    return _EXPANDERS[kind](_Event(owner, name, kind, event.at("Properties")._replace(origin=event.origin), apis))


def _mapping(event: _Event) -> Iterator[Declared]:
    service, source_key = _POLLED[event.kind]
    yield event.resource(
        "Lambda::EventSourceMapping",
        FunctionName=event.invoked,
        SourceService=service,
        EventSourceArn=event.at(source_key) if source_key else ABSENT,
        SelfManagedKafkaEventSourceConfig=event.block(ConsumptionMode=event.at("ConsumptionMode")),
    )


def _sns(event: _Event) -> Iterator[Declared]:
    topic = event.at("Topic")
    if event.at("SqsSubscription").data not in (None, "false"):
        yield from _sns_through_a_queue(event, topic)
        return
    yield event.resource(
        "SNS::Subscription", TopicArn=topic, Protocol="lambda", Endpoint=event.invoked, SelfGranted="true"
    )
    yield event.permission("sns", topic.data)


def _sns_through_a_queue(event: _Event, topic: Value) -> Iterator[Declared]:
    options = event.at("SqsSubscription")
    queue = options.at("QueueArn")
    if queue.data is None:  # SAM creates the queue itself.
        queue = Value(placeholders.reference(f"{event.id}Queue", "Arn"), options.origin)
        yield event.extra_resource("SQS::Queue", "Queue")
    yield event.resource("SNS::Subscription", TopicArn=topic, Protocol="sqs", Endpoint=queue)
    id, url = f"{event.id} (its policy)", options.at("QueueUrl").data
    yield sam_grants.policy(event.grant_holder, id, "sns", "queue", topic.data, queue.data, url)
    yield event.extra_resource(
        "Lambda::EventSourceMapping",
        "EventSourceMapping",
        FunctionName=event.invoked,
        EventSourceArn=queue,
        BatchSize=options.at("BatchSize"),
        Enabled=options.at("Enabled"),
    )


def _target(event: _Event) -> Value:
    """Returns the target of a rule or a schedule."""
    dlq = event.at("DeadLetterConfig")
    # Given only a type, SAM creates the dead-letter queue itself.
    created = Value(f"{event.id}Queue" if dlq.at("Type").data else None, dlq.origin)
    return event.block(
        Id=event.at("Target", "Id").encoded or f"{event.id}Target",
        Arn=event.invoked,
        DeadLetterConfig=event.block(Arn=dlq.at("Arn").otherwise(created)),
        SelfGranted="true",
        **{key: event.at(key) for key in INPUT_SETTINGS},
    )


def _rule(event: _Event) -> Iterator[Declared]:
    yield event.resource(
        "Events::Rule",
        State=event.at("State"),
        Enabled=event.at("Enabled"),
        Targets=_target(event),
        ScheduleExpression=event.at("Schedule"),
        EventPattern=event.at("Pattern"),
    )


def _schedule(event: _Event) -> Iterator[Declared]:
    yield event.resource("Scheduler::Schedule", State=event.at("State"), Target=_target(event))


def _s3(event: _Event) -> Iterator[Declared]:
    notification = event.block(Function=event.invoked, Events=event.at("Events"), Filter=event.at("Filter"))
    yield event.resource(
        "S3::Notification",
        BucketName=_as_reference(event.at("Bucket")),
        NotificationConfiguration=event.block(LambdaConfigurations=notification),
        SelfGranted="true",
    )
    yield event.permission("s3", None)  # SAM narrows it to the account, since the bucket waits for it.


def _caller(event: _Event) -> Iterator[Declared]:
    yield sam_grants.permission(event.grant_holder, event.id, _CALLERS[event.kind], None, event.invoked)


def _route(event: _Event) -> Iterator[Declared]:
    is_http = event.kind == "HttpApi"
    implicit_api = Value("ServerlessHttpApi" if is_http else "ServerlessRestApi", event.properties.origin)
    api = _as_reference(event.at("RestApiId").otherwise(event.at("ApiId")).otherwise(implicit_api))
    route = event.resource(
        "ApiGatewayV2::Integration",
        ApiId=implicit_api if api.data == placeholders.reference(implicit_api.encoded) else api,
        IntegrationUri=event.invoked,
        TimeoutInMillis=event.at("TimeoutInMillis"),
        ProtocolType="HTTP" if is_http else "REST",
    )
    reference = next(placeholders.references(api.data), None)
    if reference is None or reference.resource not in event.apis:
        yield route
    else:
        yield from _unless_defined(route, event.apis[reference.resource], event)


def _unless_defined(route: Declared, api: Declared, event: _Event) -> Iterator[Declared]:
    """Yields an event's route, unless the API's own definition has an integration for it, which wins."""
    method = event.at("Method").encoded.lower().replace("any", "x-amazon-apigateway-any-method")
    operation = api.at("DefinitionBody", "paths", event.at("Path").encoded, method)
    is_in_a_file = bool(api.at("DefinitionUri").data)  # SAM adds nothing to such a definition.
    if placeholders.is_undecided(operation.data) or (is_in_a_file and api.at("DefinitionBody").data is None):
        yield route._replace(doubt=Gap("an API's definition is not in a local file"))
    elif operation.at(OPENAPI_INTEGRATION).data is None and not is_in_a_file:
        yield route


def _as_reference(setting: Value) -> Value:
    """Turns a bare logical id, which SAM takes as well as a reference, into a reference."""
    return setting if setting.gap else setting._replace(data=placeholders.reference(setting.encoded))


_EXPANDERS: dict[str, Callable[[_Event], Iterator[Declared]]] = {
    **dict.fromkeys(_POLLED, _mapping),
    "SNS": _sns,
    "S3": _s3,
    "Schedule": _rule,
    "ScheduleV2": _schedule,
    "CloudWatchEvent": _rule,
    "EventBridgeRule": _rule,
    "Api": _route,
    "HttpApi": _route,
    **dict.fromkeys(_CALLERS, _caller),
}
_KINDS = {kind.casefold(): kind for kind in _EXPANDERS}
