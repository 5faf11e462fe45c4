"""What a lint makes of a Serverless service's roles, images and unread parts. The other forms are in every_form/."""

# ruff: noqa: E501 (its tables hold one case a row)

import pytest

from infrawise_py.scan import InfrawiseError
from tests.code import linted
from tests.declared_stacks import asked
from tests.tables import cases
from tests.test_declared_forms import passed_over
from tests.test_declared_handlers import places_read

RESOURCES = """\
resources:
  Resources:
    Key: {Type: AWS::KMS::Key}
    Jobs: {Type: AWS::SQS::Queue, Properties: {KmsMasterKeyId: !Ref Key}}
    Own: {Type: AWS::IAM::Role, Properties: {Policies: [{PolicyDocument: {Statement: {Effect: Allow, Action: 'kms:Decrypt', Resource: '*'}}}]}}
"""
DECRYPT = "[{Effect: Allow, Action: 'kms:Decrypt', Resource: '*'}]"


def service(function="", provider="", more="", events=""):
    worker = f"{{events: [{{sqs: {{arn: !GetAtt Jobs.Arn}}}}, {events}], {function}}}"
    return {
        "serverless.yml": f"service: shop\nprovider: {{name: aws, {provider}}}\nfunctions:\n  worker: {worker}\n{RESOURCES}{more}"
    }


ALLOWED, REFUSED, NOT_JUDGED = (
    [],
    ["Jobs"],
    "? the role of worker is not judged: it is not declared beside the function",
)
ROLES = {
    "the framework's role": ("", "", REFUSED),
    "its statements": ("", f"iam: {{role: {{statements: {DECRYPT}}}}}", ALLOWED),
    "its older statements": ("", f"iamRoleStatements: {DECRYPT}", ALLOWED),
    "its other settings": ("", "iam: {role: {name: a}}", REFUSED),
    "its managed policy": (
        "",
        "iam: {role: {managedPolicies: ['arn:aws:iam::aws:policy/AdministratorAccess']}}",
        ALLOWED,
    ),
    "a function's logical id": ("role: Own", "", ALLOWED),
    "a function's reference": ("role: !GetAtt Own.Arn", "", ALLOWED),
    "a function's ARN": ("role: 'arn:aws:iam::1:role/a'", "", NOT_JUDGED),
    "the provider's logical id": ("", "iam: {role: Own}", ALLOWED),
    "the provider's reference": ("", "iam: {role: !GetAtt Own.Arn}", ALLOWED),
    "a plugin's role": ("iamRoleStatements: []", "", NOT_JUDGED),
    "a function's key for its environment": ("kmsKeyArn: a", "", NOT_JUDGED),
    "the provider's key for it": ("", "kmsKeyArn: a", NOT_JUDGED),
}


@cases(("function", "provider", "expected"), ROLES)
def test_the_role_that_a_function_runs_as(function, provider, expected):
    assert asked(linted(service(function, provider)), "functions lockedOutOf") == {"worker": expected}


@cases(
    ("image", "build", "expected"),
    {
        "by its key": ("app", "{path: b}", ["b/index.py:5"]),
        "by its name": ("{name: app}", "{path: b}", ["b/index.py:5"]),
        "with a file of its own": ("app", "{path: ., file: b/Dockerfile}", ["b/index.py:5"]),
        "built elsewhere": ("app", "{uri: a}", []),
    },
)
def test_where_an_images_code_is(image, build, expected):
    assert places_read(service(f"image: {image}", f"ecr: {{images: {{app: {build}}}}}")) == expected


def if_else(path):
    return service("timeout: 9", more=f"custom: {{serverlessIfElse: [{{Set: {{{path}: a}}}}]}}")


def in_region(provider):
    text = service(provider=provider)["serverless.yml"]
    sub = "    Sub: {Type: AWS::SNS::Subscription, Properties: {TopicArn: 'arn:aws:sns:ap-east-1:1:news', Protocol: sqs, Endpoint: !GetAtt Jobs.Arn}}\n"
    return {"serverless.yml": text + sub}


UNKNOWN = "'${ssm:/a}'"
FORMS = {
    "an unknown provider": ({"serverless.yml": f"service: shop\nprovider: {UNKNOWN}\nfunctions: {{worker: {{handler: a}}}}"}, "functions timeout", {"worker": "? the value of ssm:/a is not known before deployment"}),
    "a function's tags over the provider's": (service("tags: {team: b}", "tags: {team: a}") | {"infrawise.toml": '[owners]\ntags = ["team"]'}, "functions owner", {"worker": "b"}),
    "an event that is empty": (service(events="{sns: }"), "subscriptions source", {}),
    "a destination's own ARN": (service(events="{stream: {arn: 'arn:aws:kinesis:r:1:stream/a', destinations: {onFailure: {arn: !GetAtt Jobs.Arn}}}}"), "mappings onFailure", {"worker.sqs": None, "worker.stream": "Jobs"}),
    "an override of a rule by its place": (service(events="{eventBridge: {schedule: a}}", more="    Shopdevworkerrule2EventBridgeRule: {Properties: {State: DISABLED}}\n"), "rule_targets active", {"worker.eventBridge#1": False}),
    "a reference that replaces another": (service(more="    WorkerEventSourceMappingSQSJobs: {Properties: {EventSourceArn: {Fn::ImportValue: a}}}\n"), "mappings source", {"worker.sqs": "!ImportValue a"}),
    "a list that replaces a text": (service(events="{sqs: {arn: 'arn:aws:sqs:r:1:a', functionResponseType: A}}", more="    WorkerEventSourceMappingSQSA: {Properties: {FunctionResponseTypes: B}}\n"), "mappings functionResponseTypes", {"worker.sqs": [], "worker.sqs2": ["B"]}),
    "an unknown event": (service(events=UNKNOWN), ". handedOut", [{"worker": "the value of ssm:/a is not known before deployment"}]),
    "an unknown resource": (service(more=f"    More: {UNKNOWN}\n"), ". blindSpots", [["the value of ssm:/a is not known before deployment"]]),
    "an unknown construct": (service(more=f"constructs: {{a: {UNKNOWN}}}"), ". blindSpots", [["the value of ssm:/a is not known before deployment"]]),
    "an unknown region": (service("name: 'a-${aws:region}'", f"region: {UNKNOWN}"), "functions deployedAs", {"worker": "a-${AWS::Region}"}),
    "the account": (service("name: 'a-${aws:accountId}'", "region: eu-west-1"), "functions deployedAs", {"worker": "a-${AWS::AccountId}"}),
    "the provider's region, beside an opt-in one": (in_region("region: eu-west-1"), "subscriptions principal", {"Sub": "sns.ap-east-1.amazonaws.com"}),
    "no region, beside an opt-in one": (in_region(""), "subscriptions principal", {"Sub": None}),
    "a stack whose stage is not known": (service(provider=f"stage: {UNKNOWN}"), "functions stack logicalId", {"worker": [None, "WorkerLambdaFunction"]}),
    "a plugin's change, 3 steps into nothing": (if_else("functions.worker.vpc.a.b"), "functions zones", {"worker": "? the value of functions.worker.vpc.a.b, which serverlessIfElse changes, is not known before deployment"}),
    "a plugin's change, 4 steps into nothing": (if_else("functions.worker.vpc.a.b.c"), "functions timeout", {"worker": 9}),
}  # fmt: skip


@cases(("files", "question", "expected"), FORMS)
def test_a_form(files, question, expected):
    assert asked(linted(files), question) == expected


PASSED_OVER = {
    "nothing": (service(more="constructs: {a: {type: storage}, b: {type: queue, worker: {}}}"), []),
    "a plugin's event": (service(events="{novel: a}"), ["a plugin's event, novel, at serverless.yml:4"]),
    "a misspelt event": (service(events="{sqss: a}"), ["a plugin's event, sqss, at serverless.yml:4", "the event sqss of worker at serverless.yml:4, which may mean sqs"]),
    "an event without a source": (service(events="{sqs: }"), ["the event sqs of worker at serverless.yml:4, which names no source"]),
    "events under another key": (service("event: [{sqs: a}, {sqss: a}]"), ["the event sqs of worker at serverless.yml:4, which is under event and not under events"]),
    "a misspelt section": (service(more="function: {a: {}}"), ["a at serverless.yml:10, which is under function and not under functions"]),
    "a worker of another type": (service(more="constructs: {a: {type: queues, worker: {a: b}}}"), ["the construct a at serverless.yml:10, which has a worker, but not the type queue"]),
    "a worker of an unknown type": (service(more=f"constructs: {{a: {{type: {UNKNOWN}, worker: {{a: b}}}}}}"), []),
}  # fmt: skip


@cases(("files", "expected"), PASSED_OVER)
def test_what_a_service_is_said_to_pass_over(files, expected):
    assert passed_over(linted(files)) == expected


def test_a_section_that_is_text_is_refused():
    with pytest.raises(InfrawiseError, match="constructs must be a mapping"):
        linted(service(more="constructs: a"))
