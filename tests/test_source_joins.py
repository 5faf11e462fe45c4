"""scan --source on renamed and duplicated services: nothing crosses between them, and the right joins are made."""

# ruff: noqa: E501 (its tables hold one case a row)

import string
import tempfile
from contextlib import chdir
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infrawise_py.checking.config import Config
from infrawise_py.lint.source import read_source
from infrawise_py.model.batch_handling import Reporting
from infrawise_py.model.reading import Reading
from infrawise_py.providers.aws.reasoning.ownership import with_owners
from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.source.joining import joined
from infrawise_py.providers.aws.source.matching import SourceCode
from tests import build
from tests.canned import value
from tests.code import write
from tests.conftest import EXAMPLES
from tests.tables import cases

IDS = ("Worker", "Jobs", "Dead")
TEMPLATE = """
    Resources:
      Dead: {Type: AWS::SQS::Queue, Properties: {QueueName: <Dead>}}
      Jobs:
        Type: AWS::SQS::Queue
        Properties: {QueueName: <Jobs>, RedrivePolicy: {deadLetterTargetArn: !GetAtt Dead.Arn, maxReceiveCount: 5}}
      Worker:
        Type: AWS::Serverless::Function
        Properties: {FunctionName: <Worker>, Events: {Take: {Type: SQS, Properties: {Queue: !GetAtt Jobs.Arn}}}}
"""
SERVICE = """
    service: shop
    provider: {name: aws, stage: STAGE}
    functions:
      worker: {handler: app.handler, events: [sqs: {arn: !GetAtt Jobs.Arn}]}
    resources:
      Resources:
        Jobs: {Type: AWS::SQS::Queue, Properties: {QueueName: "jobs-${sls:stage}"}}
"""


def template(**names):
    text = TEMPLATE
    for id in IDS:
        text = text.replace(f"<{id}>", names.get(id, "null"))
    return text


def samconfig(stack):
    return f'[default.deploy.parameters]\nstack_name = "{stack}"\n'


class Live:
    """An account as CloudFormation leaves it: queues have none of its tags."""

    def __init__(self, random=None):
        self._random, self._resources, self._tags = random or Random(1), [], {}

    def deploy(self, stack, function_id="Worker", **names):
        names = {id: names.get(id) or self._generated(stack, id) for id in IDS}
        mapping = build.mapping(names["Jobs"], names["Worker"])
        queues = [build.queue(names["Jobs"], dlq=names["Dead"]), build.queue(names["Dead"], dlq=None)]
        self._resources += [function := build.function(names["Worker"]), *queues, mapping]
        self._tags[function.arn] = {
            "aws:cloudformation:stack-name": stack,
            "aws:cloudformation:logical-id": function_id,
        }
        return [function.arn, *(queue.arn for queue in queues), mapping.arn]

    def _generated(self, stack, id):
        suffix = "Z9" + "".join(self._random.choices(string.ascii_letters + string.digits, k=10))
        return f"{stack[: 66 - len(id)]}-{id}-{suffix}"

    def sources(self, files):
        """The file that each live resource is joined to."""
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write(files)
            code = SourceCode(".", read_source(".", Config()))
        inventory = with_owners(build.account(*self._resources), self._tags, ())
        resources = joined(Reading(inventory, tags=self._tags), code).inventory.resources
        return {arn: resource.written.source for arn, resource in resources.items()}


@settings(max_examples=EXAMPLES * 2)
@given(st.randoms(use_true_random=True))
def test_nothing_crosses_between_copies_of_a_service(random):
    live, files, expected = Live(random), {}, {}
    services = random.sample(["billing", "search", "billing-admin", "long" * 18], random.randint(2, 4))
    for number, service in enumerate(services):
        # The code of each has the same logical ids, and at least one name that tells it from the others.
        named = random.sample(["stack", *IDS[:2]], random.randint(1, 3))
        names = {id: f"{service[:20]}-{id.lower()}" for id in (*named, *random.choice([(), ("Dead",)])) if id in IDS}
        source, is_in_the_code = f"code{number}/template.yaml", number == 0 or random.random() < 0.6
        if is_in_the_code:
            files[source] = template(**names)
        if is_in_the_code and "stack" in named:
            files[f"code{number}/samconfig.toml"] = samconfig(service)
        if random.random() < 0.8:
            expected |= dict.fromkeys(live.deploy(service, **names), source if is_in_the_code else None)
    assert live.sources(files) == expected


@pytest.mark.parametrize(
    ("folder", "stacks", "joined_stacks"),
    [
        pytest.param("infra", ["shop"], ["shop"], id="one stack"),
        pytest.param("infra", ["shop-dev", "shop-prod"], ["shop-dev", "shop-prod"], id="two stages"),
        pytest.param("infra", ["shop", "search"], [], id="two services"),
        pytest.param("depot", ["depot-prod", "search"], ["depot-prod"], id="one is named after the folder"),
        pytest.param("services/depot/infra", ["shop"], [], id="the folder of another project"),
        pytest.param("services/depot/infra", ["acme-depot"], ["acme-depot"], id="a word of the folder"),
    ],
)
def test_code_that_gives_no_name(folder, stacks, joined_stacks):
    live = Live()
    deployed = {stack: live.deploy(stack) for stack in stacks}
    sources = live.sources({f"{folder}/template.yaml": template()})
    assert {arn for arn in sources if sources[arn]} == {arn for stack in joined_stacks for arn in deployed[stack]}


@pytest.mark.parametrize("stage", ["dev", "'${opt:stage}'"], ids=["another stage", "an unknown stage"])
def test_a_serverless_service_in_any_stage(stage):
    live = Live()
    own = live.deploy("shop-prod", "WorkerLambdaFunction", Worker="shop-prod-worker", Jobs="jobs-prod")
    other = live.deploy(
        "shop-admin-prod", "WorkerLambdaFunction", Worker="shop-admin-prod-worker", Jobs="jobs-admin-prod"
    )
    sources = live.sources({"serverless.yml": SERVICE.replace("STAGE", stage)})
    assert [sources[arn] for arn in own] == ["serverless.yml", "serverless.yml", None, "serverless.yml"]
    assert not any(sources[arn] for arn in other)


def test_a_nested_stack_is_named_after_its_parent():
    live = Live()
    own, other = live.deploy("shop-Inner-1AB2CD3EF4GH5"), live.deploy("search-Inner-9ZY8XW7VU6TS5")
    parent = "Resources:\n  Inner: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: inner.yaml}}"
    sources = live.sources({"template.yaml": parent, "samconfig.toml": samconfig("shop"), "inner.yaml": template()})
    assert {sources[arn] for arn in own} == {"inner.yaml"} and not any(sources[arn] for arn in other)


def test_names_that_are_made_from_the_stack_s():
    live = Live()
    own = live.deploy("shop", Jobs="shop-jobs", Dead="shop-dead")
    code = template(Jobs="!Sub '${AWS::StackName}-jobs'", Dead="!Sub '${AWS::StackName}-dead'")
    assert live.sources({"template.yaml": code}) == dict.fromkeys(own, "template.yaml")


def test_another_service_that_polls_its_queue_is_not_joined():
    live = Live()
    own, other = live.deploy("shop", Jobs="orders"), live.deploy("audit", Jobs="orders", Dead="shop-Dead-a8Zt41LmQ0cV")
    sources = live.sources({"shop/template.yaml": template(Jobs="orders")})
    assert (sources[own[0]], sources[other[0]]) == ("shop/template.yaml", None)


def joined_to(files, *resources, tags=None):
    write(files)
    code = SourceCode(".", read_source(".", Config()))
    inventory = with_owners(build.account(*resources), tags or {}, ())
    return joined(Reading(inventory, tags=tags), code)


NAMED = """
    Resources:
      Jobs: {Type: AWS::SQS::Queue, Properties: {QueueName: jobs, VisibilityTimeout: 60}}
      Worker:
        Type: AWS::Serverless::Function
        Properties:
          FunctionName: worker
          Runtime: python3.14
          Handler: app.handler
          CodeUri: .
          Timeout: 10
          MemorySize: 512
          Events:
            Take: {Type: SQS, Properties: {Queue: !GetAtt Jobs.Arn, FunctionResponseTypes: [ReportBatchItemFailures]}}
"""
HANDLER = "def handler(event, context):\n    for record in event['Records']:\n        work(record)\n"
AS_DECLARED = (build.function(), build.mapping(cap=None), build.queue(dlq=None))


@cases(
    ("live", "expected"),
    {
        "as declared": (build.function(), []),
        "a longer timeout": (build.function(timeout=11), [("timeout", 11, 10)]),
        "a shorter timeout": (build.function(timeout=9), [("timeout", 9, 10)]),
        "unread": (build.function(timeout=build.DENIED), []),
        "a DLQ by hand": (build.function(dead_letter_target=build.q()), [("dead_letter_target", build.q(), None)]),
        "disabled": (build.mapping(cap=None, state="Disabled"), [("state", "Disabled", "Enabled")]),
        "being updated": (build.mapping(cap=5, state="Updating"), [("maximum_concurrency", 5, None)]),
        "a setting that queues lack": (build.mapping(cap=None, parallelization_factor=2), []),
    },
)
def test_drift(live, expected):
    resource = joined_to({"template.yaml": NAMED}, *AS_DECLARED, live).inventory.resources[live.arn]
    assert resource.written.source == "template.yaml"
    assert [(drift.name, drift.live, drift.declared) for drift in resource.drift] == expected


@cases(
    ("polling", "expected"),
    {
        "a declared mapping": (build.mapping(), Reporting.NEVER),
        "another of that kind": (build.mapping("other"), Reporting.NEVER),
        "another kind": (build.kinesis(), "unread: the code gives its function no trigger of this kind"),
        "another function": (
            build.mapping(to="api"),
            "unread: the handlers of functions that --source is not known to declare",
        ),
    },
)
def test_a_live_mapping_gets_what_its_handler_does(polling, expected):
    reading = joined_to({"template.yaml": NAMED, "app.py": HANDLER}, *AS_DECLARED, polling)
    assert value(reading.inventory.resources[polling.arn].reports) == expected


def test_a_fix_can_name_both_ends_by_their_ids():
    reading = joined_to({"template.yaml": NAMED}, *AS_DECLARED)
    labels = reading.inventory.resources[build.mapping().arn].written.labels
    assert (labels[build.fn()], labels[build.q()]) == ("Worker", "Jobs")
    assert reading.passed_over == ["the code of stacks, since tags were not read"]
    assert joined_to({}, *AS_DECLARED, tags={}).passed_over == []


@pytest.mark.parametrize(
    ("runtime", "is_joined"), [("python3.9", True), ("go1.x", True), (None, True), ("nodejs24.x", False)]
)
def test_a_namesake_in_another_language_is_not_joined(runtime, is_joined):
    resources = joined_to({"template.yaml": NAMED}, build.function(runtime=runtime)).inventory.resources
    assert (resources[build.fn()].written.source is not None) is is_joined


@cases(
    ("sources", "expected"),
    {
        "the only one": (["elsewhere"], [True]),
        "one of two": (["elsewhere", "other"], [False, False]),
        "on a queue that the code declares": (["jobs"], [False]),
    },
)
def test_a_mapping_on_a_queue_from_outside_the_code(sources, expected):
    code = NAMED.replace("!GetAtt Jobs.Arn", "!ImportValue shared")
    polling = [build.mapping(source) for source in sources]
    resources = joined_to({"template.yaml": code}, build.function(), build.queue(), *polling).inventory.resources
    assert [resources[mapping.arn].written.source is not None for mapping in polling] == expected


@cases(
    ("name", "is_joined"),
    {
        "its own": ("shop-Jobs-a8Zt41LmQ0cV", True),
        "of another logical id": ("shop-Mail-a8Zt41LmQ0cV", False),
        "cut short": (f"{'s' * 62}-Jo-a8Zt41LmQ0cV", True),
        "cut short, of another logical id": (f"{'s' * 62}-Ma-a8Zt41LmQ0cV", False),
        "chosen by someone": ("jobs", False),
    },
)
def test_an_unnamed_queue_is_found_through_its_consumer(name, is_joined):
    live = (build.function(), build.mapping(name), build.queue(name))
    resources = joined_to({"template.yaml": NAMED.replace("QueueName: jobs, ", "")}, *live).inventory.resources
    assert (resources[build.q(name)].written.source is not None) is is_joined


SENT_TO = """
resource "aws_lambda_function" "worker" {
  function_name = "worker"
}
resource "aws_sns_topic" "news" {}
resource "aws_sqs_queue" "undelivered" {}
resource "aws_sqs_queue" "failed" {}
resource "aws_sns_topic_subscription" "news" {
  topic_arn      = aws_sns_topic.news.arn
  protocol       = "lambda"
  endpoint       = aws_lambda_function.worker.arn
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.undelivered.arn })
}
resource "aws_lambda_function_event_invoke_config" "worker" {
  function_name = aws_lambda_function.worker.function_name
  destination_config {
    on_failure { destination = aws_sqs_queue.failed.arn }
  }
}
"""


def test_unnamed_queues_are_told_apart_by_their_roles():
    worker = build.function(invoke_configs=(InvokeConfig(on_failure=build.q("b")),))
    sender = build.push("sns", dead_letter_target=build.q("a"))
    reading = joined_to({"main.tf": SENT_TO}, worker, sender, build.topic(), build.dlq("a"), build.dlq("b"))
    ids = {resource.name: resource.written.labels.get(arn) for arn, resource in reading.inventory.resources.items()}
    assert (ids["a"], ids["b"]) == ("aws_sqs_queue.undelivered", "aws_sqs_queue.failed")
    assert reading.inventory.resources[sender.arn].written.labels[sender.source] == "aws_sns_topic.news"


def stacks_joined(live, deployed, files):
    sources = live.sources(files)
    return {stack: sources[arns[0]] for stack, arns in deployed.items() if sources[arns[0]]}


UNNAMED = {"a/template.yaml": template()}
NAMED_SHOP = UNNAMED | {"a/samconfig.toml": samconfig("shop")}
MORE_QUEUES = "".join(f"      Q{n}: {{Type: AWS::SQS::Queue}}\n" for n in range(3))
STAGED = "    Parameters: {Stage: {Type: String, Default: a, AllowedValues: [a, b]}}" + template()
STACKS = {
    "its name outweighs a function's chosen one": (NAMED_SHOP, {"shop": {"Worker": "chosen"}}, {"shop": "a/template.yaml"}),
    "ids alone do not": (UNNAMED, {"shop": {"Worker": "chosen"}}, {}),
    "a file that is named after one of two": ({"shop.cfn.yaml": template()}, {"shop": {}, "search": {}}, {"shop": "shop.cfn.yaml"}),
    "the name of a stack beats the name of a file": (NAMED_SHOP | {"shop.yaml": template()}, {"shop": {}}, {"shop": "a/template.yaml"}),
    "two templates that fit alike": (UNNAMED | {"b/template.yaml": template()}, {"shop": {}}, {}),
    "a stack with just over half of the template": ({"t.yaml": template() + MORE_QUEUES[: -len(MORE_QUEUES) // 3]}, {"shop": {}}, {"shop": "t.yaml"}),
    "a stack with half of it": ({"t.yaml": template() + MORE_QUEUES}, {"shop": {}}, {}),
    "the same, with a name of its own": ({"t.yaml": template(Jobs="jobs") + MORE_QUEUES}, {"shop": {"Jobs": "jobs"}}, {"shop": "t.yaml"}),
    "the same, with a name that the stack's makes": (
        {"t.yaml": template(Jobs="!Sub '${AWS::StackName}-jobs'") + MORE_QUEUES}, {"shop": {"Jobs": "shop-jobs"}}, {}),
    "a stage of a service that a name picks": (
        {"shop.yaml": template()}, {"shop-dev": {}, "mail-dev": {}}, {"shop-dev": "shop.yaml"}),
    "a value that no environment deploys claims no stack": (
        {"template.yaml": STAGED, "samconfig.toml": samconfig("shop") + 'parameter_overrides = "Stage=a"'}, {"other": {}}, {}),
    "a function that polls another queue": ({"t.yaml": template(Jobs="jobs")}, {"shop": {"Jobs": "other"}}, {}),
}  # fmt: skip


@cases(("files", "stacks", "expected"), STACKS)
def test_which_stacks_are_a_templates(files, stacks, expected):
    live = Live()
    assert (
        stacks_joined(live, {stack: live.deploy(stack, **names) for stack, names in stacks.items()}, files) == expected
    )


def in_stack(resource, stack, logical_id):
    return {resource.arn: {"aws:cloudformation:stack-name": stack, "aws:cloudformation:logical-id": logical_id}}


def test_a_stack_of_queues_alone_is_found_by_their_names():
    queues = [build.queue(f"shop-{id}-a8Zt41LmQ0cV", dlq=None) for id in ("Jobs", "Dead")]
    resources = joined_to({"t.yaml": template()}, *queues, tags={}).inventory.resources
    assert [(resources[queue.arn].stack, resources[queue.arn].logical_id) for queue in queues] == [
        ("shop", "Jobs"),
        ("shop", "Dead"),
    ]


@pytest.mark.parametrize(("stage", "drift"), [("dev", [("timeout", 10, 6)]), ("prod", [])])
def test_another_stage_of_a_service_does_not_drift(stage, drift):
    worker = build.function(f"shop-{stage}-worker", memory_size=1024, runtime=None)
    tags = in_stack(worker, f"shop-{stage}", "WorkerLambdaFunction")
    joined_worker = joined_to(
        {"serverless.yml": SERVICE.replace("STAGE", "dev")}, worker, tags=tags
    ).inventory.resources[worker.arn]
    assert (joined_worker.written.source, [(d.name, d.live, d.declared) for d in joined_worker.drift]) == (
        "serverless.yml",
        drift,
    )


def test_drift_is_from_the_default_deployment_and_only_where_none_agrees():
    code = "    Parameters: {T: {Type: Number, Default: 5, AllowedValues: [5, 6]}}" + NAMED.replace(
        "Timeout: 10", "Timeout: !Ref T"
    )
    files = {"template.yaml": code, "samconfig.toml": '[default.deploy.parameters]\nparameter_overrides = "T=5"'}

    def drift(timeout):
        resources = joined_to(files, build.function(timeout=timeout)).inventory.resources
        return [(drift.live, drift.declared, drift.origin) for drift in resources[build.fn()].drift]

    assert (drift(6), drift(7)) == ([], [(7, 5, "samconfig.toml:2")])


QUEUES = "Resources: {Jobs: {Type: AWS::SQS::Queue, Properties: {QueueName: jobs}}}\nOutputs: {A: {Value: !GetAtt Jobs.Arn, Export: {Name: jobs}}}"
IMPORTING = NAMED.replace("!GetAtt Jobs.Arn", "!ImportValue jobs")


@cases(
    ("consumer", "polled", "is_joined"),
    {
        "by its bare id": (
            IMPORTING.replace("Jobs: {", "Own: {").replace("QueueName: jobs", "QueueName: own"),
            "jobs",
            True,
        ),
        "beside a queue of the same id": (IMPORTING.replace("QueueName: jobs", "QueueName: own"), "jobs", True),
        "not for its own queue of that id": (NAMED.replace("QueueName: jobs", "QueueName: own"), "jobs", False),
    },
)
def test_a_mapping_on_another_templates_queue(consumer, polled, is_joined):
    polling = build.mapping(polled)
    resources = joined_to(
        {"a.yaml": QUEUES, "b.yaml": consumer}, build.function(), build.queue(), polling
    ).inventory.resources
    assert resources[polling.arn].written.source == ("b.yaml" if is_joined else None)


def test_a_resource_with_only_one_of_a_stacks_tags_is_no_member():
    tags = {build.fn(): {"aws:cloudformation:stack-name": "shop"}, build.q(): {"aws:cloudformation:logical-id": "Jobs"}}
    resources = joined_to({"t.yaml": template()}, *AS_DECLARED, tags=tags).inventory.resources
    assert {resource.written.source for resource in resources.values()} == {None}


def test_two_deployments_with_different_handlers_say_nothing_of_the_live_one():
    code = "    Parameters: {H: {Type: String, Default: app, AllowedValues: [app, listing]}}" + NAMED.replace(
        "app.handler", "!Sub ${H}.handler"
    )
    files = {
        "template.yaml": code,
        "samconfig.toml": '[default.deploy.parameters]\nparameter_overrides = "H=app"',
        "app.py": HANDLER,
    }
    polling = joined_to(files, *AS_DECLARED).inventory.resources[build.mapping().arn]
    assert value(polling.reports) == "unread: the deployments in the code give its function different handlers"


@cases(
    ("member", "logical_id"),
    {
        "one that is not scanned": ("arn:aws:s3:::shop-files", "Files"),
        "a declared queue that the scan left out": (build.q("left-out"), "Spare"),
        "one that the code no longer has": (build.q("retired"), "Retired"),
    },
)
def test_a_member_that_cannot_be_compared_does_not_keep_a_stack_from_its_code(member, logical_id):
    code = template() + "      Files: {Type: AWS::S3::Bucket}\n      Spare: {Type: AWS::SQS::Queue}\n"
    worker = build.function("shop-Worker-a8Zt41LmQ0cV")
    tags = in_stack(worker, "shop", "Worker")
    tags[member] = tags[worker.arn] | {"aws:cloudformation:logical-id": logical_id}
    resources = joined_to(NAMED_SHOP | {"a/template.yaml": code}, worker, tags=tags).inventory.resources
    assert resources[worker.arn].written.source == "a/template.yaml"


def test_a_stack_whose_mapping_has_its_tags_is_joined():
    code = (
        template(Worker="worker", Jobs="jobs")
        + """\
      Poll:
        Type: AWS::Lambda::EventSourceMapping
        Properties: {EventSourceArn: !GetAtt Dead.Arn, FunctionName: !Ref Worker}
"""
    )
    worker, dead = build.function(), build.queue("shop-Dead-a8Zt41LmQ0cV", dlq=None)
    polling = build.mapping(dead.name)
    tags = in_stack(worker, "shop", "Worker") | in_stack(polling, "shop", "Poll")
    resources = joined_to({"t.yaml": code}, worker, dead, polling, tags=tags).inventory.resources
    assert {resource.written.source for resource in resources.values()} == {"t.yaml"}
