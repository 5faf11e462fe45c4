"""Declared push triggers: subscriptions, rule targets, schedules, bucket notifications, API integrations and pipes."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from infrawise_py.iac import marks
from infrawise_py.iac.declared import ABSENT, Declared, Value, table
from infrawise_py.model.facts import Fact
from infrawise_py.model.inventory import Use
from infrawise_py.model.location import NOWHERE
from infrawise_py.model.resource import Written
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.stack import Identity
from infrawise_py.providers.aws.declared.values import filters, number
from infrawise_py.providers.aws.policies.requests import ACTIONS
from infrawise_py.providers.aws.reasoning.integrations import (
    HTTP_TIMEOUT_MILLIS,
    REST_TIMEOUT_MILLIS,
    integration_id,
    is_asynchronous,
    one_per_target,
)
from infrawise_py.providers.aws.reasoning.references import bucket_names
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.triggers import PUSHED, UNRESOLVED, PushKind

OPENAPI_INTEGRATION = "x-amazon-apigateway-integration"
SELF_GRANTED = "SelfGranted"  # Marks a trigger for which its framework writes the permission.
_NOTIFIED = {"Lambda": ("Function", "lambda"), "Queue": ("Queue", "sqs"), "Topic": ("Topic", "sns")}


def push_trigger(
    stack: Linker, declared: Declared, kind: PushKind, source: str, target: Identity, dlq: Value = ABSENT, **facts: Any
) -> PushTrigger:
    id, site = declared.id, declared.site
    usual = {
        "name": source,
        "active": Fact("Enabled", True, site, id),
        "asynchronous": Fact("Asynchronous", PUSHED[kind].asynchronous, site, id),
        "dead_letter_target": stack.target(dlq, "DeadLetterConfig", id),
        "uses_role": Fact("UsesRole", False, site, id),
    }
    if declared.at(SELF_GRANTED).data or declared.type == "Custom::S3":
        usual["admission"] = Fact("Policy", "allows", site, id)
    ends = {"source": source, "target": target.id, "target_kind": target.target_kind, "qualifier": target.qualifier}
    return stack.built(PushTrigger, declared, kind=kind, **ends | usual | facts)


def _named(
    stack: Linker, declared: Declared, *path: str, service: str = UNRESOLVED, use: Use | None = "pushing"
) -> Identity:
    return stack.link(declared.at(*path), ".".join((declared.id, *path)), service, use)


def _enabled(declared: Declared, state: str = "State") -> Fact[bool]:
    setting = declared.at(state).otherwise(declared.at("Enabled"))
    return setting.fact("Enabled", setting.text.upper() not in ("DISABLED", "STOPPED", "FALSE"), declared.id)


def _recurring(declared: Declared) -> Fact[bool]:
    expression = declared.at("ScheduleExpression")
    if declared.type == "Events::Rule":  # Its schedule can only be one that recurs.
        return expression.presence(
            "Recurring", bool(expression.text) and not declared.at("EventPattern").data, declared.id
        )
    kind = re.match(r"\s*(rate|cron|at)", expression.text)
    return (expression._replace(data=None) if kind else expression).fact(
        "Recurring", bool(kind and kind[1] != "at"), declared.id
    )


def _spelling(stack: Linker, target: Identity, setting: Value) -> dict[str, Any]:
    return stack.spelling(target.id, setting) if target.target_kind in ACTIONS else {}


def _echoes(stack: Linker, notification: Value, bucket: str, function: str) -> Fact[bool]:
    declared, named = stack.get(function, "Lambda::Function"), stack.any(bucket)
    variables = ABSENT if declared is None else declared.at("Environment", "Variables")
    name = bucket if named is None else marks.label(stack.name_of(named))
    texts = [text for text in marks.texts(variables.data) if not marks.is_undecided(text)]
    is_named = bucket in (id for id, _ in marks.links(texts)) or bool(
        name and name in {*map(marks.label, texts), *bucket_names(texts)}
    )
    is_filtered = any(notification.at(key).data for key in ("Filter", "FilterPrefix", "FilterSuffix"))
    return Fact("NamedInEnvironment", is_named and not is_filtered, variables.origin, function)


def subscriptions(stack: Linker) -> Iterator[PushTrigger]:
    inline = []
    for topic in stack.all("SNS::Topic"):
        for position, each in enumerate(topic.at("Subscription").each(), 1):
            protocol, endpoint = each.at("Protocol"), each.at("Endpoint")
            parts = table(endpoint.origin, TopicArn=marks.link(topic.id), Protocol=protocol, Endpoint=endpoint)
            inline.append(topic.part(f"{topic.id}#{position}#{marks.shown(protocol.text)}", "SNS::Subscription", parts))
    for declared in (*stack.all("SNS::Subscription"), *inline):
        protocol = declared.at("Protocol")
        if protocol.gap or protocol.text.lower() in ("lambda", "sqs"):
            target = _named(stack, declared, "Endpoint", service=UNRESOLVED if protocol.gap else protocol.text.lower())
        else:  # An address or a URL can be a secret.
            target = Identity(protocol.text, "other")
        if target.service == UNRESOLVED:
            target = Identity(f"{declared.id}.Endpoint", UNRESOLVED)
        dlq = declared.at("RedrivePolicy").parsed().at("deadLetterTargetArn")
        source = _named(stack, declared, "TopicArn", service="sns", use=None).id
        references = stack.spelling(source, declared.at("TopicArn"))
        references |= _spelling(stack, target, declared.at("Endpoint"))
        yield push_trigger(stack, declared, "sns", source, target, dlq, written=Written(references))


def rule_targets(stack: Linker) -> Iterator[PushTrigger]:
    def trigger(target: Declared, rule: Declared | None) -> PushTrigger:
        role = target.at("RoleArn")
        if rule is not None:
            target, role = target._replace(doubt=target.doubt or rule.doubt), role.otherwise(rule.at("RoleArn"))
        named = marks.label(target.at("Rule").text) or f"{target.id}.Rule" if rule is None else rule.id
        active = {} if rule is None else {"active": _enabled(rule), "recurring": _recurring(rule)}
        invoked = _named(stack, target, "Arn")
        return push_trigger(
            stack,
            target,
            "eventbridge",
            named,
            invoked,
            target.at("DeadLetterConfig", "Arn"),
            uses_role=role.presence("UsesRole", bool(role.text), target.id),
            # The name of a rule that is declared elsewhere does not give its ARN.
            written=Written(({named: None} if rule is None else {}) | _spelling(stack, invoked, target.at("Arn"))),
            **active,
        )

    for rule in stack.all("Events::Rule"):
        for position, each in enumerate(rule.at("Targets").each(), 1):
            name = marks.shown(each.at("Id").text) or position
            target = rule.part(f"{rule.id}#{name}", "Events::Target", each._replace(origin=each.at("Arn").origin))
            yield trigger(target._replace(sam_path=rule.sam_path), rule)
    for bus in stack.all("Events::EventBus", "Serverless::EventBus"):
        if (dlq := bus.at("DeadLetterConfig", "Arn")).data:  # It gives that queue its role.
            yield push_trigger(stack, bus, "eventbridge", bus.id, Identity(f"{bus.id}.Rules", "other"), dlq)
    for target in stack.all("Events::Target"):
        yield trigger(target, stack.find(target.at("Rule"), "Events::Rule"))


def schedules(stack: Linker) -> Iterator[PushTrigger]:
    for declared in stack.all("Scheduler::Schedule"):
        target, dlq = _named(stack, declared, "Target", "Arn"), declared.at("Target", "DeadLetterConfig", "Arn")
        yield push_trigger(
            stack,
            declared,
            "scheduler",
            declared.id,
            target,
            dlq,
            active=_enabled(declared),
            recurring=_recurring(declared),
        )


def notifications(stack: Linker) -> Iterator[PushTrigger]:
    for declared in stack.all("S3::Bucket", "S3::Notification", "Custom::S3BucketNotifications"):
        settings = declared.at("NotificationConfiguration")
        bucket = (
            declared.id
            if declared.type == "S3::Bucket"
            else _named(stack, declared, "BucketName", service="s3", use=None).id
        )
        for kind, (key, service) in _NOTIFIED.items():
            # The CDK's custom resource spells these as the API does.
            api_kind = "LambdaFunction" if kind == "Lambda" else kind
            for each in settings.at(f"{kind}Configurations").otherwise(settings.at(f"{api_kind}Configurations")).each():
                endpoint = each.at(key).otherwise(each.at(f"{api_kind}Arn"))
                target = stack.link(endpoint, f"{declared.id}.{kind}Configurations", service, "pushing")
                id = ":".join(filter(None, (f"{bucket}#{target.id}", target.qualifier)))
                part = declared.part(id, "", table(endpoint.origin, **{SELF_GRANTED: declared.at(SELF_GRANTED)}))
                written = Written(_spelling(stack, target, endpoint))
                yield push_trigger(
                    stack, part, "s3", bucket, target, written=written, echoes=_echoes(stack, each, bucket, target.id)
                )
    for declared in stack.all("Custom::S3"):  # The Serverless Framework's, for a bucket that exists already.
        bucket = _named(stack, declared, "BucketName", service="s3", use=None).id
        target = _named(stack, declared, "FunctionName", service="lambda")
        yield push_trigger(
            stack, declared, "s3", bucket, target._replace(qualifier=declared.at("FunctionQualifier").text or None)
        )


def pipes(stack: Linker) -> Iterator[PushTrigger]:
    for declared in stack.all("Pipes::Pipe"):
        source, active = declared.at("SourceParameters"), _enabled(declared, "DesiredState")
        stream = source.at("KinesisStreamParameters").otherwise(source.at("DynamoDBStreamParameters"))
        brokers = declared.at("Source").text.startswith("smk:")
        yield push_trigger(
            stack,
            declared,
            "pipe",
            f"kafka:{declared.id}" if brokers else _named(stack, declared, "Source", use="polling").id,
            _named(stack, declared, "Target"),
            stream.at("DeadLetterConfig", "Arn"),
            name=declared.id,
            active=active,
            filter_digest=filters(source.at("FilterCriteria"), declared.id),
        )
        if declared.at("Enrichment").data and (enricher := _named(stack, declared, "Enrichment")).service == "lambda":
            part = declared.part(f"{declared.id}#enrichment", "", declared.at("Enrichment"))
            yield push_trigger(stack, part, "pipe", declared.id, enricher, active=active)


def _is_no_function(integration_type: Value) -> bool:
    return integration_type.text.upper() in ("HTTP", "HTTP_PROXY", "MOCK")


def integrations(stack: Linker) -> Iterator[PushTrigger]:
    def trigger(owner: Declared, api: str, uri: Value, timeout: Value, headers: Value) -> Iterator[PushTrigger]:
        is_backend_url = uri.text.startswith("http")  # It can hold a key.
        if (
            not uri.text
            or is_backend_url
            or (target := stack.link(uri, f"{owner.id}.Uri", use="pushing")).service not in ("lambda", UNRESOLVED)
        ):
            return
        if target.service == UNRESOLVED or "${stageVariables." in uri.text:
            target = Identity("(unresolved)", UNRESOLVED)
        protocol = stack.get(api, "ApiGatewayV2::Api") or owner
        default = HTTP_TIMEOUT_MILLIS if protocol.at("ProtocolType").text == "HTTP" else REST_TIMEOUT_MILLIS
        asynchronous = is_asynchronous({name: value.data for name, value in headers.entries()})
        id = integration_id(api, target.id, target.qualifier, asynchronous)
        certain = headers if isinstance(headers.data, str) else Value(None, headers.origin)
        yield push_trigger(
            stack,
            owner.part(id, "", timeout if timeout.origin != NOWHERE else uri),
            "api",
            api,
            target,
            asynchronous=certain.fact("Asynchronous", asynchronous, id),
            timeout_millis=number(timeout, "TimeoutInMillis", id, default),
        )

    for method in stack.all("ApiGateway::Method"):
        at, api = method.at("Integration").at, _named(stack, method, "RestApiId", service="apigateway", use=None).id
        if not _is_no_function(at("Type")):
            yield from trigger(method, api, at("Uri"), at("TimeoutInMillis"), at("RequestParameters"))
    for each in stack.all("ApiGatewayV2::Integration"):
        at, api = each.at, _named(stack, each, "ApiId", service="apigateway", use=None).id
        if not _is_no_function(at("IntegrationType")):
            yield from trigger(each, api, at("IntegrationUri"), at("TimeoutInMillis"), at("RequestParameters"))
    for owner in stack.all("ApiGateway::RestApi", "ApiGatewayV2::Api"):
        yield from trigger(owner, owner.id, owner.at("Target"), ABSENT, ABSENT)
        elsewhere = owner.at("BodyS3Location")
        if (elsewhere.data and not owner.at("Body").data) or marks.is_undecided(
            owner.at("Body").parsed().at("paths").data
        ):
            yield from trigger(owner, owner.id, Value(marks.undecided("its definition"), owner.site), ABSENT, ABSENT)
        for _, path in owner.at("Body").parsed().at("paths").entries():
            for at in (operation.at(OPENAPI_INTEGRATION).at for _, operation in path.entries()):
                if not _is_no_function(at("type")):
                    yield from trigger(owner, owner.id, at("uri"), at("timeoutInMillis"), at("requestParameters"))


READERS: dict[PushKind, Callable[[Linker], Iterable[PushTrigger]]] = {
    "sns": subscriptions,
    "eventbridge": rule_targets,
    "scheduler": schedules,
    "s3": notifications,
    "api": lambda stack: one_per_target(integrations(stack)),
    "pipe": pipes,
}
