"""The exact lines that `lint --fix` adds for a new resource, or why it adds none. edits.txt holds what is expected."""

# ruff: noqa: E501 (its tables hold one case a row)

from textwrap import indent

import pytest
from msgspec.structs import replace

from infrawise_py.scan import fix
from tests.code import of, template, write
from tests.tables import sections
from tests.test_fix_deploys import (
    CONSUMER,
    JOBS,
    POLLER,
    SWITCH,
    SWITCHED,
    WORKER,
    queue_block,
    queue_entry,
    redrive_block,
    service,
)
from tests.test_fix_fitting import OWN_ROLE, block, invoked, registry_queue, subscribed_hcl, worker


def call(name, source, *lines):
    return f'module "{name}" {{\n  source = "{source}"\n' + "".join(f"  {line}\n" for line in lines) + "}\n"


def registry_function(*lines):
    return call("worker", "terraform-aws-modules/lambda/aws", 'version = "7.0.0"', 'function_name = "worker"', *lines)


def streamed(*lines, function="aws_lambda_function.worker.arn"):
    ends = ("event_source_arn = aws_kinesis_stream.clicks.arn", f"function_name = {function}")
    return block("aws_kinesis_stream", "clicks") + block(
        "aws_lambda_event_source_mapping", "poll", *ends, "maximum_retry_attempts = 1", *lines
    )


def named(name, *lines, more=""):
    return {"t.yaml": template(queue_entry(f"QueueName: {name}", *lines), WORKER, more, head=SWITCH)}


def in_a_service(function, more="", resources=""):
    return (
        f"service: shop\nprovider:\n  name: aws\n{more}functions:\n  worker:\n{indent(function, '    ')}\n{resources}"
    )


def subscribed(*more, head=SWITCH):
    topic = "  News:\n    Type: AWS::SNS::Topic\n    Properties:\n      Subscription: [{Protocol: sqs, Endpoint: !GetAtt Jobs.Arn}]\n"
    return {"t.yaml": template(JOBS, topic, *more, head=head)}


def renamed(files, queue):
    return {name: text.replace("Jobs", queue) for name, text in files.items()}


def published(*statements):
    policy = f"  Own:\n    Type: AWS::SNS::TopicPolicy\n    Properties:\n      Topics: [!Ref News]\n      PolicyDocument:\n        Statement:\n{''.join(statements)}"
    rule = "  Nightly: {Type: AWS::Events::Rule, Properties: {EventPattern: {}, Targets: [{Id: a, Arn: !Ref News}]}}\n"
    return {"t.yaml": template("  News:\n    Type: AWS::SNS::Topic\n", rule, policy if statements else "")}


def rule_with(*targets):
    return {
        "t.yaml": template(
            "  Nightly:\n    Type: AWS::Events::Rule\n    Properties:\n      EventPattern: {}\n      Targets:\n",
            *targets,
        )
    }


def target(id, more=""):
    return f"        - Id: {id}\n          Arn: arn:aws:sqs:eu-west-1:111111111111:jobs\n{more}"


ARN = "arn:aws:{}:eu-west-1:111111111111:{}".format
ROLE = 'role = "arn:aws:iam::111111111111:role/own"'
STATEMENT = "          - Effect: Allow\n            Principal: {Service: s3.amazonaws.com}\n            Action: sns:Publish\n            Resource: '*'\n"
HAS_A_DLQ = f"          DeadLetterConfig: {{Arn: '{ARN('sqs', 'dead')}'}}\n"
SNS_EVENT = f"events:\n  - sns: {ARN('sns', 'news')}"
STREAM_EVENT = f"events:\n  - stream:\n      arn: {ARN('kinesis', 'stream/clicks')}\n      maximumRetryAttempts: 1"
SAM_SNS = "  Worker:\n    Type: AWS::Serverless::Function\n    Properties:\n      Events:\n        News:\n          Type: SNS\n          Properties:\n            Topic: !Ref News\n  News:\n    Type: AWS::SNS::Topic\n"
LOOP = "  Fn::ForEach::All:\n    - N\n    - [a]\n    - Jobs${N}:\n        Type: AWS::SQS::Queue\n"
SIZED = "frameworkVersion: '{}'\n".format
CAPPED = in_a_service(f"reservedConcurrency: 2\nevents:\n  - sqs:\n      arn: {ARN('sqs', 'jobs')}")
IN_A_MODULE = streamed(function="module.worker.lambda_function_arn") + registry_function()
TWO_MODULES = IN_A_MODULE + IN_A_MODULE.replace("worker", "other").replace("clicks", "views").replace("poll", "more")
FILES = {
    "missing-dlq": {
        "a name in HCL": {"main.tf": queue_block('name = "mail_jobs"', "provider = aws.west", 'region = "us-west-2"') + POLLER},
        "an expression for a name": {"main.tf": 'locals {\n  n = "jobs"\n}\n' + queue_block("name = local.n") + POLLER},
        "a label that starts with a digit": {"main.tf": CONSUMER.replace('"jobs"', '"_2nd"').replace(".jobs.", "._2nd.")},
        "a name that just fits": named("j" * 76),
        "a name that is too long": named("j" * 77),
        "a name with a variable that just fits": named(f"!Sub {'j' * 31}${{AWS::Region}}"),
        "a name with a variable that may not fit": named(f"!Sub {'j' * 32}${{AWS::Region}}"),
        "a name whose deployed form is taken": named("!Sub jobs-${Stage}", more="  Old: {Type: AWS::SQS::Queue, Properties: {QueueName: !Join ['', [jobs-dev, -dlq]], RedrivePolicy: {deadLetterTargetArn: a}}}\n"),
        "a FIFO name": named("jobs.fifo", "FifoQueue: true"),
        "a FIFO queue whose name does not say so": named("jobs", "FifoQueue: true"),
        "a type that a condition decides": named("jobs", "FifoQueue: !If [IsProd, true, false]"),
        "a tag that names it": named("jobs", "Tags: [{Key: Name, Value: jobs}, {Key: Team, Value: mail}]"),
        "two tags with its name": named("jobs", "Tags: [{Key: Name, Value: jobs}, {Key: Team, Value: jobs}]"),
        "a stack that spells DLQ in capitals": named("jobs", more="  MailDLQ: {Type: AWS::SQS::Queue, Properties: {RedrivePolicy: {deadLetterTargetArn: a}}}\n"),
        "a stack that spells it both ways": named("jobs", more="".join(f"  Mail{end}: {{Type: AWS::SQS::Queue, Properties: {{RedrivePolicy: {{deadLetterTargetArn: a}}}}}}\n" for end in ("DLQ", "Dlq"))),
        "a loop's queue": {"t.yaml": template(LOOP, WORKER.replace('Jobs', 'Jobsa'), head="Transform: AWS::LanguageExtensions")},
        "a service's own queue": {"serverless.yml": service(JOBS)},
        "a parameter in another file of a service": {
            "serverless.yml": service("").partition("resources:")[0] + "resources:\n  - ${file(a.yml)}\n  - ${file(b.yml)}\n",
            "a.yml": template(JOBS), "b.yml": "Parameters: {JobsDlq: {Type: String, Default: a}}\nResources: {}\n"},
        "the main queue of a local module": {"m/main.tf": CONSUMER.replace("jobs", "this"), "main.tf": call("a", "./m") + call("b", "./m")},
        "a registry module's queue": registry_queue('name = "jobs"'),
        "a redrive block of another queue": {"main.tf": CONSUMER + block("aws_sqs_queue", "other") + redrive_block("queue_url = one(local.urls)") + "locals {\n  urls = [aws_sqs_queue.other.id]\n}\n"},
        "the same, repeated": {"main.tf": CONSUMER + block("aws_sqs_queue", "other") + redrive_block("count = 1", "queue_url = one(local.urls)") + "locals {\n  urls = [aws_sqs_queue.other.id]\n}\n"},
        "a module with a redrive block, not handed the queue": {
            "m/main.tf": 'variable "url" {}\n' + redrive_block(SWITCHED, "queue_url = var.url"), "main.tf": CONSUMER + call("m", "./m", 'url = "other"')},
    },
    "async-no-destination": {
        "a role that is declared": {"main.tf": invoked(OWN_ROLE.replace("role = ", 'region = "us-west-2"\n  provider = aws.west\n  role = '))},
        "a role's ARN": {"main.tf": invoked(worker(ROLE))},
        "a role with inline policies": {"main.tf": invoked(worker("role = aws_iam_role.own.arn"), block("aws_iam_role", "own", "inline_policy {}"))},
        "each instance": {"main.tf": invoked(worker('for_each = toset(["a"])', ROLE), function='aws_lambda_function.worker["a"].arn')},
        "a registry module's function": {"main.tf": invoked(registry_function(), function="module.worker.lambda_function_arn")},
        "a call that chooses its providers": {"main.tf": invoked(registry_function("providers = { aws = aws.west }"), function="module.worker.lambda_function_arn")},
        "invoke settings that are switched off": {
            "main.tf": invoked(worker(ROLE), block("aws_lambda_function_event_invoke_config", "own", "count = 0", "function_name = aws_lambda_function.worker.arn"))},
        "a SAM function": {"t.yaml": template(SAM_SNS)},
        "a SAM function with its own role": {"t.yaml": template(SAM_SNS.replace("      Events", "      Role: own\n      Events"))},
        "a service's function": {"serverless.yml": in_a_service(SNS_EVENT)},
        "a function in a file of its own": {"serverless.yml": "service: shop\nprovider: {name: aws}\nfunctions: ${file(f.yml)}\n", "f.yml": f"worker:\n{indent(SNS_EVENT, '  ')}\n"},
        "a service's function with its own role": {"serverless.yml": in_a_service(f"role: Own\n{SNS_EVENT}")},
        "a service with its own role": {"serverless.yml": in_a_service(SNS_EVENT, "  iam: {role: Own}\n")},
        "a service that configures its role": {"serverless.yml": in_a_service(SNS_EVENT, "  iam: {role: {name: own}}\n")},
    },
    "stream-no-destination": {
        "a mapping beside its function": {"main.tf": streamed() + worker(ROLE)},
        "a function that is not in the code": {"main.tf": streamed(function=f'"{ARN("lambda", "function:worker")}"')},
        "a function in a module": {"main.tf": streamed(function="module.m.arn") + call("m", "./m"), "m/main.tf": worker(ROLE) + 'output "arn" {\n  value = aws_lambda_function.worker.arn\n}\n'},
        "a role for each of the function's instances": {"main.tf": streamed(function="aws_lambda_function.worker[0].arn") + worker("count = 1", 'role = "r${count.index}"')},
        "a registry module's role": {"main.tf": IN_A_MODULE},
        "a role that is handed to a registry module": {"main.tf": streamed(function="module.worker.lambda_function_arn") + registry_function("create_role = false", f"lambda_{ROLE}")},
        "a repeated registry module's role": {"main.tf": streamed(function="module.worker[0].lambda_function_arn") + registry_function("count = 1")},
        "two registry modules": {"main.tf": TWO_MODULES},
        "a service's stream": {"serverless.yml": in_a_service(STREAM_EVENT)},
    },
    "target-no-dlq": {
        "a rule's only target": rule_with(target("!Sub '${AWS::Region}'")),
        "a target that cannot be told from another": rule_with(target("!Sub '${AWS::Region}'"), target("other", HAS_A_DLQ)),
        "the first of two targets": rule_with(target("first"), target("other", HAS_A_DLQ)),
        "a SAM event": {"t.yaml": template(SAM_SNS)},
        "a service's topic": {"serverless.yml": in_a_service(SNS_EVENT)},
        "a service's pattern": {"serverless.yml": in_a_service("events:\n  - cloudwatchEvent:\n      event: {source: [shop]}")},
        "a subscription in HCL": subscribed_hcl(),
    },
    "sender-not-permitted": {
        "a queue's first policy": subscribed(),
        "the name of an event's policy": renamed(subscribed(WORKER), "WorkerTakeQueue"),
        "the name of a connector's policy": renamed(subscribed(WORKER + "    Connectors: {Out: {}}\n"), "WorkerOut"),
        "a topic's first policy": published(),
        "a topic's statements with a Sid": published(STATEMENT + "            Sid: Own\n"),
        "a topic's statements without one": published(STATEMENT),
        "another resource under a condition": subscribed("  Own: {Type: AWS::SQS::Queue, Condition: IsProd, Properties: {Queue: !Ref Jobs}}\n"),
        "two senders to one queue": subscribed("  More: {Type: AWS::SNS::Subscription, Properties: {TopicArn: !Ref Other, Protocol: sqs, Endpoint: !GetAtt Jobs.Arn}}\n  Other: {Type: AWS::SNS::Topic}\n"),
        "two senders to one function": {"main.tf": invoked(worker()) + invoked().replace("news", "more")},
    },
    "sqs-overpull": {
        "version 2 of the framework": {"serverless.yml": SIZED(2) + CAPPED},
        "version 3 of the framework": {"serverless.yml": SIZED(3) + CAPPED},
        "version 2, beside a template": {"package.json": '{"serverless": "^2.1"}', "t.yaml": template(JOBS, WORKER.replace("Timeout: 5", "ReservedConcurrentExecutions: 2"))},
    },
    "visibility-timeout": {
        "a setting that version 2 has too": {"serverless.yml": SIZED(2) + service(JOBS.replace("30", "5"))},
    },
}  # fmt: skip
ROWS = {f"{rule}: {name}": (rule, files) for rule in FILES for name, files in FILES[rule].items()}
EXPECTED = sections("edits.txt")


def printed(rule, files):
    write(files)
    autofix = fix(".", unsafe=True, only=lambda report: replace(report, findings=of(report, rule)[:2]))
    changed = (line for line in autofix.diff.splitlines() if line.startswith(("+", "-", "@@")) and line[:3] != "---")
    return "\n".join([*changed, *autofix.left.values()])


@pytest.mark.parametrize("name", ROWS | EXPECTED)
def test_the_edit(name):
    assert printed(*ROWS[name]) == EXPECTED[name]
