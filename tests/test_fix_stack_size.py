"""How many resources each part of a template counts for, against CloudFormation's limit for a stack."""

# ruff: noqa: E501 (its tables hold one case a row)

from textwrap import indent

from msgspec.structs import replace

from infrawise_py.providers.aws import limits
from infrawise_py.scan import fix
from tests.code import of, poller_yaml, queue_yaml, template, write
from tests.tables import cases
from tests.test_fix_deploys import SWITCH
from tests.test_fix_fitting import RULE

CONSUMER = queue_yaml() + poller_yaml(5)
TOPIC = "{Type: AWS::SNS::Topic}"


def sam(kind, properties="", more="", head=""):
    resource = f"  More: {{Type: AWS::Serverless::{kind}, Properties: {{{properties}}}, {more}}}\n"
    return {"t.yaml": template(CONSUMER, resource, head=head)}


def function(properties="", **parts):
    return sam("Function", f"Role: 'arn:aws:iam::111111111111:role/a', {properties}", **parts)


def event(kind, properties="", **parts):
    return function(f"Events: {{E: {{Type: {kind}, Properties: {{{properties}}}}}}}", **parts)


def plain(resources, head=""):
    return {"t.yaml": template(CONSUMER, resources, head=head)}


def service(events="", more=""):
    return {
        "serverless.yml": "service: shop\nprovider: {name: aws}\nfunctions:\n"
        f"  worker: {{timeout: 5, events: [{{sqs: {{arn: !GetAtt Jobs.Arn}}}}, {events}]}}\n{more}"
        f"resources:\n  Resources:\n{indent(queue_yaml(), '  ')}"
    }


LOOPS = "Transform: AWS::LanguageExtensions\nParameters: {Names: {Type: CommaDelimitedList, Default: a}}"
IN_A_TEMPLATE = 4  # The queue, the function, the mapping and the new queue.
IN_A_SERVICE = 22  # The framework's own 15, a function's 4, its mapping and the two queues.
SIZES = {
    "nothing more": (plain(""), IN_A_TEMPLATE),
    "a topic under a condition": (plain("  More: {Type: AWS::SNS::Topic, Condition: IsProd}\n", SWITCH), IN_A_TEMPLATE + 1),
    "a queue that is switched off": (plain("  More: {Type: AWS::SQS::Queue, Condition: IsProd}\n", SWITCH), IN_A_TEMPLATE + 2),
    "a loop": (plain(f"  Fn::ForEach::L: [N, [a, b, c], {{'A${{N}}': {TOPIC}, 'B${{N}}': {TOPIC}}}]\n", LOOPS), IN_A_TEMPLATE + 6),
    "a loop over a parameter": (plain(f"  Fn::ForEach::L: [N, !Ref Names, {{'A${{N}}': {TOPIC}}}]\n", LOOPS), IN_A_TEMPLATE + 20),
    "a queue that is there": (plain("  More: {Type: AWS::SQS::Queue, Properties: {RedrivePolicy: {deadLetterTargetArn: a}}}\n"), IN_A_TEMPLATE + 1),
    "a table": (sam("SimpleTable"), IN_A_TEMPLATE + 1),
    "a REST API": (sam("Api"), IN_A_TEMPLATE + 3),
    "a REST API with a domain": (sam("Api", "Domain: {DomainName: a}"), IN_A_TEMPLATE + 11),
    "a REST API with authorizers": (sam("Api", "Auth: {}"), IN_A_TEMPLATE + 9),
    "an HTTP API": (sam("HttpApi"), IN_A_TEMPLATE + 2),
    "a GraphQL API": (sam("GraphQLApi"), IN_A_TEMPLATE + 100),
    "a connector": (sam("Connector"), IN_A_TEMPLATE + 4),
    "a state machine": (sam("StateMachine"), IN_A_TEMPLATE + 2),
    "a state machine's route": (sam("StateMachine", "Events: {E: {Type: Api}}"), IN_A_TEMPLATE + 7),
    "a function with a role": (function(), IN_A_TEMPLATE + 1),
    "a function without one": (sam("Function"), IN_A_TEMPLATE + 2),
    "an alias": (function("AutoPublishAlias: live"), IN_A_TEMPLATE + 3),
    "an alias, in Globals too": (function("AutoPublishAlias: live", head="Globals: {Function: {AutoPublishAlias: a}}"), IN_A_TEMPLATE + 3),
    "gradual deployment, in Globals": (function(head="Globals: {Function: {DeploymentPreference: {}}}"), IN_A_TEMPLATE + 4),
    "a URL": (function("FunctionUrlConfig: {AuthType: NONE}"), IN_A_TEMPLATE + 4),
    "invoke settings": (function("EventInvokeConfig: {MaximumRetryAttempts: 1}"), IN_A_TEMPLATE + 4),
    "a function's connectors": (function(more="Connectors: {A: {}, B: {}}"), IN_A_TEMPLATE + 9),
    "events that are not written out": (function("Events: !Ref Events"), IN_A_TEMPLATE + 21),
    "a polled event": (event("MQ"), IN_A_TEMPLATE + 2),
    "a pushed event": (event("IoTRule"), IN_A_TEMPLATE + 3),
    "an event through a queue": (event("IoTRule", "SqsSubscription: true"), IN_A_TEMPLATE + 5),
    "an event with a dead-letter queue": (event("ScheduleV2", "DeadLetterConfig: {Type: SQS}"), IN_A_TEMPLATE + 5),
    "a REST route": (event("Api", "Path: /a, Method: get"), IN_A_TEMPLATE + 5),
    "an HTTP route": (event("HttpApi"), IN_A_TEMPLATE + 4),
    "an HTTP route, with a domain in Globals": (event("HttpApi", head="Globals: {HttpApi: {Domain: {}}}"), IN_A_TEMPLATE + 12),
    "a service": (service(), IN_A_SERVICE),
    "a service's second function": (service(more="  other: {timeout: 5}\n"), IN_A_SERVICE + 4),
    "a service's construct": (service(more="constructs: {mail: {type: queue, worker: {}}}\n"), IN_A_SERVICE + 11),
    "a service's route": (service("{httpApi: 'GET /a'}"), IN_A_SERVICE + 6),
    "a service's schedule": (service("{schedule: rate(1 day)}"), IN_A_SERVICE + 3),
}  # fmt: skip


def only_missing_dlq(report):
    return replace(report, findings=of(report, "missing-dlq"))


@cases(("files", "size"), SIZES)
def test_a_new_queue_is_added_up_to_the_limit(files, size, monkeypatch):
    write(files)
    monkeypatch.setattr(limits, "MAX_TEMPLATE_RESOURCES", size)
    assert "JobsDlq" in fix(".", unsafe=True, only=only_missing_dlq).diff
    monkeypatch.setattr(limits, "MAX_TEMPLATE_RESOURCES", size - 1)
    autofix = fix(".", unsafe=True, only=only_missing_dlq)
    reasons = {autofix.left[finding.id] for finding in of(autofix.before, "missing-dlq")}
    assert reasons == {f"the new resources could take the stack past CloudFormation's limit of {size - 1}"}


def test_a_queue_that_comes_with_a_policy_counts_twice(monkeypatch):
    write({"t.yaml": RULE})
    monkeypatch.setattr(limits, "MAX_TEMPLATE_RESOURCES", 3)
    assert fix(".", unsafe=True).diff
    monkeypatch.setattr(limits, "MAX_TEMPLATE_RESOURCES", 2)
    assert not fix(".", unsafe=True).diff
