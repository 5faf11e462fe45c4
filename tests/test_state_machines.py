"""What is read of a state machine's definition: the same from an account and from every form of code."""

import json
import random
import re
from pathlib import Path

import pytest
import yaml

from infrawise_py.model.location import Location
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.reasoning.definitions import AT_RUN_TIME, MALFORMED, MOST_NESTING
from infrawise_py.providers.catalog import every_inventory
from tests.build import ACCOUNT, arn, fn, function, machine, q, report_of, task, workflow
from tests.canned import DENIED, GONE, CannedAws, by, configuration, functions, queue_urls, value, values
from tests.code import linted, of, said, status
from tests.tables import cases

CHECKOUT = machine().arn
INVOKE, SEND = "arn:aws:states:::lambda:invoke", "arn:aws:states:::sqs:sendMessage"
UNDECIDED, BROKEN = f"unread: {AT_RUN_TIME.reason}", f"unread: {MALFORMED.reason}"
SETTINGS = (
    *("asynchronous", "timeout", "machine_timeout", "waits_for_token", "has_limit"),
    *("timeout_retries", "throttle_retries", "failure_retries", "concurrency"),
)


def call(resource=None, **fields):
    return {"Type": "Task", "Resource": resource or fn(), **fields}


def flow(state, name="Charge", **fields):
    return {"StartAt": name, "States": {name: state}, **fields}


def each(state, mode="INLINE", **fields):
    return {"Type": "Map", "ItemProcessor": flow(state, ProcessorConfig={"Mode": mode}), **fields}


def retrying(*retriers):
    return call(Retry=[{"ErrorEquals": errors.split(), "MaxAttempts": attempts} for errors, attempts in retriers])


def branch(state, **fields):
    return {"Type": "Parallel", "Branches": [flow(state)], **fields}


def starting(way, **fields):
    return call(f"arn:aws:states:::{way}", Parameters={"StateMachineArn": CHECKOUT}, **fields)


AGAIN = {"Retry": [{"ErrorEquals": ["States.ALL"], "MaxAttempts": 2}]}
CAUGHT = {"Catch": [{"ErrorEquals": ["States.Timeout"]}]}
SYNC = "states:startExecution.sync:2"


def account_with(definition, **replies):
    described = {"definition": definition if isinstance(definition, str) else json.dumps(definition)}
    usual = {
        "ListFunctions": functions(configuration(Timeout=300)),
        "ListStateMachines": {"stateMachines": [{"stateMachineArn": CHECKOUT}]},
        "DescribeStateMachine": described,
    }
    return CannedAws(**usual | replies)


def tasks_of(definition):
    return account_with(definition).crawl().tasks.known()


@cases(
    ("state", "field", "expected"),
    {
        "a timeout": (call(TimeoutSeconds=30), "timeout", 30),
        "none": (call(), "timeout", None),
        "one from the input": (call(TimeoutSecondsPath="$.limit"), "timeout", UNDECIDED),
        "one in JSONata": (call(TimeoutSeconds="{% $limit %}"), "timeout", UNDECIDED),
        "one that is no number": (call(TimeoutSeconds="soon"), "timeout", BROKEN),
        "an event": (call(INVOKE, Parameters={"InvocationType": "Event"}), "asynchronous", True),
        "a request": (call(INVOKE, Arguments={"FunctionName": fn()}), "asynchronous", False),
        "a type from the input": (call(INVOKE, Parameters={"InvocationType.$": "$.how"}), "asynchronous", UNDECIDED),
        "a payload that looks like one": (call(Parameters={"InvocationType": "Event"}), "asynchronous", False),
        "a token": (call(f"{SEND}.waitForTaskToken"), "waits_for_token", True),
        "a token from any service": (call("arn:aws:states:::ecs:runTask.waitForTaskToken"), "has_limit", False),
        "a heartbeat": (call(HeartbeatSeconds=60), "has_limit", True),
        "a heartbeat from the input": (call(HeartbeatSecondsPath="$.beat"), "has_limit", True),
        "three retries by default": (call(Retry=[{"ErrorEquals": ["States.Timeout"]}]), "timeout_retries", 3),
        "every error": (retrying(("States.ALL", 2)), "timeout_retries", 2),
        "a failed task is no timeout": (retrying(("States.TaskFailed", 2)), "timeout_retries", 0),
        "the first that matches": (retrying(("States.Timeout", 0), ("States.ALL", 5)), "timeout_retries", 0),
        "a throttle by name": (retrying(("A Lambda.TooManyRequestsException", 6)), "throttle_retries", 6),
        "a throttle fails a task": (retrying(("States.TaskFailed", 2)), "throttle_retries", 2),
        "another of Lambda's errors": (retrying(("Lambda.ServiceException", 2)), "throttle_retries", 0),
        "which runs nothing": (retrying(("Lambda.ServiceException States.Timeout", 6)), "failure_retries", 0),
        "the most of its own": (retrying(("Busy", 9), ("States.ALL", 2)), "failure_retries", 9),
        "one that is never reached": (retrying(("States.TaskFailed", 2), ("Busy", 9)), "failure_retries", 2),
        "a Parallel's retries": (branch(call(), **AGAIN), "timeout_retries", 2),
        "they multiply": (each(branch(call(**AGAIN), **AGAIN), **AGAIN), "failure_retries", 26),
        "an error that is caught inside": (branch(call(**CAUGHT), **AGAIN), "timeout_retries", 0),
        "one that is not": (branch(call(**CAUGHT), **AGAIN), "failure_retries", 2),
        "a distributed Map's are for other errors": (each(call(), "DISTRIBUTED", **AGAIN), "timeout_retries", 0),
        "a Map that retries is throttled again": (each(call(), **AGAIN), "throttle_retries", 0),
        "a Parallel inside it is not": (each(branch(call(), **AGAIN)), "throttle_retries", 2),
        "a machine that is waited for": (starting(SYNC), "asynchronous", False),
        "one that is only started": (starting("states:startExecution"), "asynchronous", True),
        "a machine's failure": (starting(SYNC, **AGAIN), "failure_retries", 2),
        "a failure to start it": (starting(SYNC, Retry=[{"ErrorEquals": ["StepFunctions.A"]}]), "failure_retries", 0),
        "no Map": (call(), "concurrency", None),
        "an inline Map": (each(call()), "concurrency", 40),
        "0 is no limit": (each(call(), MaxConcurrency=0), "concurrency", 40),
        "past what it can run": (each(call(), MaxConcurrency=100), "concurrency", 40),
        "a distributed Map": (each(call(), "DISTRIBUTED"), "concurrency", 10_000),
        "with a limit": (each(call(), "DISTRIBUTED", MaxConcurrency=100), "concurrency", 100),
        "few items": (each(call(), Items=[1, 2, 3]), "concurrency", 3),
        "few that it reads": (each(call(), ItemReader={"ReaderConfig": {"MaxItems": 7}}), "concurrency", 7),
        "a Map in a Map": (each(each(call(), MaxConcurrency=3), MaxConcurrency=5), "concurrency", 15),
        "a limit from the input": (each(each(call()), MaxConcurrencyPath="$.n"), "concurrency", UNDECIDED),
        "the older spelling": ({"Type": "Map", "Iterator": flow(call())}, "concurrency", 40),
        "a branch": (branch(call(TimeoutSeconds=4)), "timeout", 4),
    },
)
def test_a_setting_of_a_task(state, field, expected):
    assert [value(getattr(task, field)) for task in tasks_of(flow(state))] == [expected]


def test_a_machines_timeout_limits_every_task():
    (task,) = tasks_of(flow(each(call(f"{SEND}.waitForTaskToken")), TimeoutSeconds=3600))
    assert values(task, "has_limit", "timeout") == (True, None)


EXPRESS_CHILDREN = {"Type": "Map", "ItemProcessor": flow(call(), ProcessorConfig={"ExecutionType": "EXPRESS"})}


@cases(
    ("kind", "definition", "limit"),
    {
        "none": ("STANDARD", flow(call()), None),
        "its own": ("STANDARD", flow(call(), TimeoutSeconds=900), 900),
        "Express": ("EXPRESS", flow(call(), TimeoutSeconds=900), 300),
        "Express, with less": ("EXPRESS", flow(call(), TimeoutSeconds=20), 20),
        "a Map's Express children": ("STANDARD", flow(EXPRESS_CHILDREN), 300),
    },
)
def test_how_long_an_execution_may_take(kind, definition, limit):
    text = json.dumps(definition)
    inventories = [account_with(text, DescribeStateMachine={"definition": text, "type": kind}).crawl()]
    in_hcl = f'jsonencode({text})\ntype = "{kind}"'
    code = {
        "sam/t.json": sam(Definition=definition, Type=kind),
        "plain/t.json": plain(Definition=definition, StateMachineType=kind),
        "hcl/main.tf": terraform(in_hcl),
        "module/main.tf": terraform(in_hcl.replace(f'type = "{kind}"', f'type = "{kind.lower()}"'), MODULE),
    }
    inventories += every_inventory(linted(code))
    assert [value(task.machine_timeout) for read in inventories for task in read.tasks.known()] == [limit] * 5


def invoking(name, **arguments):
    return call(INVOKE, Parameters={"FunctionName": name, **arguments})


def putting(*buses):
    return call("arn:aws:states:::events:putEvents", Parameters={"Entries": [{"EventBusName": bus} for bus in buses]})


@cases(
    ("state", "target"),
    {
        "a function's ARN": (call(), (fn(), None)),
        "an alias": (call(f"{fn()}:live"), (fn(), "live")),
        "the latest": (invoking(f"{fn()}:$LATEST"), (fn(), None)),
        "a name": (invoking("worker:7"), (fn(), "7")),
        "a qualifier of its own": (invoking("worker", Qualifier="live"), (fn(), "live")),
        "one that is given twice": (invoking(f"{fn()}:live", Qualifier="live"), (fn(), "live")),
        "one from the input": (invoking("worker", **{"Qualifier.$": "$.alias"}), None),
        "a stream": (
            call("arn:aws:states:::aws-sdk:kinesis:putRecord", Parameters={"StreamName": "clicks"}),
            (arn("kinesis", "stream/clicks"), None),
        ),
        "part of an ARN": (invoking(f"{ACCOUNT}:function:worker"), (fn(), None)),
        "through the SDK": (
            call("arn:aws:states:::aws-sdk:lambda:invoke", Arguments={"FunctionName": "worker"}),
            (fn(), None),
        ),
        "a queue": (call(SEND, Parameters={"QueueUrl": queue_urls("jobs")["QueueUrls"][0]}), (q(), None)),
        "a bus": (putting("shop", "shop"), (arn("events", "event-bus/shop"), None)),
        "a machine's alias": (
            call("arn:aws:states:::states:startExecution.sync:2", Parameters={"StateMachineArn": f"{CHECKOUT}:live"}),
            (CHECKOUT, "live"),
        ),
        "two buses": (putting("shop", "audit"), None),
        "a name from the input": (call(INVOKE, Parameters={"FunctionName.$": "$.name"}), None),
        "a name in JSONata": (invoking("{% $name %}"), None),
        "a name, under a role that may be another account's": (invoking("worker") | {"Credentials": {}}, None),
        "text that names nothing": (invoking("a secret!"), None),
    },
)
def test_the_target_of_a_task(state, target):
    (task,) = tasks_of(flow(state))
    assert (None if task.target_kind == "unresolved" else (task.target, task.qualifier)) == target


def test_a_task_that_no_rule_can_judge_is_not_kept():
    assert tasks_of(flow(call("arn:aws:states:::dynamodb:putItem", TimeoutSeconds=1))) == ()


def nested(depth):
    state = call(TimeoutSeconds=30)
    for _ in range(depth):
        state = branch(state)
    return flow(state)


@cases(
    ("definition", "replies", "outcome"),
    {
        "it is read": (nested(MOST_NESTING), {}, "checked"),
        "too deep": (nested(MOST_NESTING + 1), {}, "blocked"),
        "not JSON": ("{", {}, "blocked"),
        "no states": ("{}", {}, "blocked"),
        "the listing is denied": (nested(0), {"ListStateMachines": DENIED}, "blocked"),
        "the definition is denied": (nested(0), {"DescribeStateMachine": DENIED}, "blocked"),
        "its key is denied": (nested(0), {"DescribeStateMachine": Failure("encrypted")}, "blocked"),
        "deleted meanwhile": (nested(0), {"DescribeStateMachine": GONE}, "not-applicable"),
        "being deleted": (nested(0), {"DescribeStateMachine": {"status": "DELETING"}}, "not-applicable"),
    },
)
def test_a_definition_that_was_not_read_is_never_clean(definition, replies, outcome):
    report = report_of(account_with(definition, **replies).crawl())
    assert (status(report, "task-timeout"), len(of(report, "task-timeout"))) == (outcome, outcome == "checked")


def sam(**properties):
    resources = {
        "Worker": {"Type": "AWS::Serverless::Function", "Properties": {"Timeout": 300}},
        "Checkout": {"Type": "AWS::Serverless::StateMachine", "Properties": properties},
    }
    return json.dumps({"Transform": "AWS::Serverless-2016-10-31", "Resources": resources}, indent=1)


def plain(**properties):
    return sam(**properties).replace("Serverless::StateMachine", "StepFunctions::StateMachine")


def terraform(definition, block='resource "aws_sfn_state_machine" "checkout" {'):
    return f'resource "aws_lambda_function" "worker" {{ timeout = 300 }}\n{block}\ndefinition = {definition}\n}}\n'


def joined(text):
    """Returns the text as the CDK writes it."""
    first, *others = text.split("${Worker}")
    return {"Fn::Join": ["", [first, *(part for other in others for part in (WORKER, other))]]}


WORKER, IN_HCL = {"Fn::GetAtt": ["Worker", "Arn"]}, "aws_lambda_function.worker.arn"
FILLED = {"DefinitionSubstitutions": {"Worker": WORKER}}
MODULE = 'module "checkout" {\nsource = "terraform-aws-modules/step-functions/aws"\nversion = "5.0.0"'
# Each takes a definition's JSON, in which ${Worker} stands for the function's ARN.
FORMS = {
    "in place": lambda text: {"t.json": sam(Definition=json.loads(text), **FILLED)},
    "a JSON file": lambda text: {"t.json": sam(DefinitionUri="a.asl.json", **FILLED), "a.asl.json": text},
    "as Windows saves it": lambda text: {
        "t.json": sam(DefinitionUri="a.asl.json", **FILLED),
        "a.asl.json": "\ufeff\r\n" + text.replace("\n", "\r\n"),
    },
    "a YAML file": lambda text: {
        "t.json": sam(DefinitionUri="./flows/a.yaml", **FILLED),
        "flows/a.yaml": yaml.dump(json.loads(text)),
    },
    "Fn::Sub": lambda text: {"t.json": plain(DefinitionString={"Fn::Sub": text.replace("Worker}", "Worker.Arn}")})},
    "Fn::Join": lambda text: {"t.json": plain(DefinitionString=joined(text))},
    "an asset": lambda text: {
        "t.json": plain(DefinitionS3Location={"Bucket": "assets", "Key": "abc.json"}, **FILLED),
        "asset.abc.json": text,
    },
    "jsonencode": lambda text: {"main.tf": terraform(f"jsonencode({text.replace('{Worker', '{' + IN_HCL)})")},
    "a heredoc": lambda text: {"main.tf": terraform(f"<<EOF\n{text.replace('{Worker', '{' + IN_HCL)}\nEOF")},
    "templatefile": lambda text: {
        "main.tf": terraform(f'templatefile("${{path.module}}/a.tftpl", {{ Worker = {IN_HCL} }})'),
        "a.tftpl": text,
    },
    "template_file": lambda text: {
        "main.tf": terraform("data.template_file.it.rendered")
        + f'data "template_file" "it" {{\ntemplate = file("a.tftpl")\nvars = {{ Worker = {IN_HCL} }}\n}}\n',
        "a.tftpl": text,
    },
    "the registry's module": lambda text: {
        "main.tf": terraform(f"jsonencode({text.replace('{Worker', '{' + IN_HCL)})", MODULE)
    },
}


def random_flow(random, names, depth=0):
    pick = random.choice

    def state():
        kind = pick(["Task", "Task", "Pass"] + (["Map", "Parallel"] if depth < 3 else []))
        if kind == "Parallel":
            return {"Type": kind, "Branches": [random_flow(random, names, depth + 1) for _ in range(2)]}
        if kind == "Map":
            limit = pick([{}, {"MaxConcurrency": pick([0, 3, 90])}, {"MaxConcurrencyPath": "$.n"}])
            return {"Type": kind, "ItemProcessor": random_flow(random, names, depth + 1), **limit}
        arguments = {"FunctionName": "${Worker}", "InvocationType": pick(["Event", "RequestResponse"])}
        through = call(pick([INVOKE, f"{INVOKE}.waitForTaskToken"]), **{pick(["Parameters", "Arguments"]): arguments})
        errors = ["States.ALL", "States.Timeout", "States.TaskFailed", "Lambda.TooManyRequestsException", "Busy"]
        retry = retrying(*((error, pick([0, 2, 8])) for error in random.sample(errors, pick([0, 1, 2]))))
        limit = pick([{}, {"TimeoutSeconds": pick([5, 900, "{% $n %}"])}, {"HeartbeatSeconds": 9}])
        return retry | pick([call("${Worker}"), through]) | limit | {"Type": kind}

    return {"States": {f"Step {next(names)}": state() for _ in range(random.randint(1, 3))}}


@pytest.mark.parametrize("form", FORMS)
def test_code_and_an_account_give_the_same_tasks(form):
    def described(tasks):
        return {task.name: (task.target_kind, *values(task, *SETTINGS)) for task in tasks}

    names, seeded = iter(range(10_000)), random.Random(form)
    branches = [random_flow(seeded, names) for _ in range(12)]
    text = json.dumps(flow({"Type": "Parallel", "Branches": branches}), indent=1)
    (inventory,) = every_inventory(linted(FORMS[form](text)))
    live = described(tasks_of(text.replace("${Worker}", fn())))
    assert described(inventory.tasks.known()) == live
    assert len(live) > 12 and inventory.all_tasks.gap is None
    assert {task.target for task in inventory.tasks.known()} == {inventory.functions.known()[0].arn}


@pytest.mark.parametrize("form", FORMS)
def test_a_finding_is_on_the_line_of_its_task(form):
    slow = call("${Worker}", TimeoutSeconds=30)
    text = json.dumps({"StartAt": "Charge", "States": {"Begin": {"Type": "Pass"}, "Charge": slow}}, indent=1)
    (finding,) = of(linted(FORMS[form](text)), "task-timeout")
    site = Location.parse(finding.site)
    assert re.search(r"Charge\\?\"?:", Path(site.file).read_text().splitlines()[site.line - 1])


def test_a_qualifier_in_code():
    state = invoking("${Worker}", Qualifier="live")
    (inventory,) = every_inventory(linted(FORMS["in place"](json.dumps(flow(state)))))
    assert [(task.target, task.qualifier) for task in inventory.tasks.known()] == [("Worker", "live")]


BARE_NUMBER = '{"States": {\n"Charge": {"Type": "Task", "Resource": "${Worker}", "TimeoutSeconds": ${Limit}}}}'


@cases(
    ("substitutions", "outcome"),
    {
        "short": ({"Limit": 30}, "verify"),
        "long": ({"Limit": "900"}, "checked"),
        "an import": ({"Limit": {"Fn::ImportValue": "limit"}}, "blocked"),
        "not given": ({}, "blocked"),
    },
)
def test_a_variable_where_a_number_goes(substitutions, outcome):
    template = sam(DefinitionUri="a.asl.json", DefinitionSubstitutions={"Worker": WORKER} | substitutions)
    report = linted({"t.json": template, "a.asl.json": BARE_NUMBER})
    found = [(finding.severity.value, finding.site) for finding in of(report, "task-timeout")]
    if outcome == "verify":
        assert found == [("verify", "a.asl.json:2")]
    else:
        assert (found, status(report, "task-timeout")) == ([], outcome)


@cases(
    ("place", "reason"),
    {
        "a URL": ("s3://bucket/a.json", "Checkout is not in a local file"),
        "a bucket": ({"Bucket": "b", "Key": "k"}, "Checkout is not in a local file"),
        "a slip": ("missing.json", "Checkout, missing.json, is missing or cannot be read"),
    },
)
def test_a_definition_that_is_not_in_the_code_blocks_the_check(place, reason):
    template = sam(DefinitionUri=place).replace('"Timeout": 300', '"ReservedConcurrentExecutions": 0')
    report = linted({"t.json": template})
    assert {status(report, rule) for rule in ("task-timeout", "function-disabled")} == {"blocked"}
    assert reason in said(report)


def test_a_scan_reads_the_reservation_that_a_map_may_exceed():
    reserving = {"GetFunctionConcurrency": {"ReservedConcurrentExecutions": 5}}
    for state, is_read in ((each(call()), True), (each(call(**AGAIN)), False), (call(), False)):
        aws = account_with(flow(state), **reserving)
        assert len(of(report_of(aws.crawl()), "fan-out-exceeds-reservation")) == is_read
        assert aws.calls["GetFunctionConcurrency"] == is_read


def test_the_retries_of_machines_that_wait_for_each_other_multiply():
    inner = machine("inner")
    for waits in (True, False):
        starts = task("Start", inner.arn, failure_retries=10, asynchronous=not waits)
        report = report_of(workflow(inner, starts, task(of="inner", failure_retries=10)))
        assert [finding.values for finding in of(report, "retry-amplification")] == ["121 runs"] * waits


def test_why_finds_that_a_machine_which_is_started_is_gone():
    gone = machine("gone").arn
    states = {"Start": call(f"arn:aws:states:::{SYNC}", Parameters={"StateMachineArn": gone}), "Charge": call()}
    states["Wait"] = call(f"{SEND}.waitForTaskToken", TimeoutSeconds=5)
    definitions = by("stateMachineArn", {CHECKOUT: {"definition": json.dumps({"States": states})}})
    aws = account_with("", DescribeStateMachine=definitions, GetFunctionConfiguration=configuration())
    diagnosis = aws.why("checkout")
    assert diagnosis.causes[0].rule == "undeliverable-target"
    assert diagnosis.stages == [[CHECKOUT], [gone, fn()]]


def test_why_follows_a_machine_to_its_function_and_back():
    definition = flow(call(TimeoutSeconds=30, Retry=[{"ErrorEquals": ["States.ALL"]}]))
    described = {"GetFunctionConfiguration": lambda params: configuration(Timeout=300)}
    for name in ("checkout", CHECKOUT, "worker"):
        diagnosis = account_with(definition, **described).why(name)
        assert diagnosis.path == [CHECKOUT, fn()]
        assert diagnosis.causes[0].rule == "task-timeout"


def test_an_empty_region_is_not_asked_for_machines():
    aws = CannedAws()
    aws.crawl()
    assert not aws.calls.keys() & {"ListStateMachines", "DescribeStateMachine"}


@cases(
    ("resources", "rule", "harmed"),
    {
        "a reservation": ([function(reserved=0)], "function-disabled", {"concurrency": 40}),
        "a timeout": ([function(duration_p99=9.5)], "duration-near-timeout", {"timeout": 12}),
    },
)
def test_no_fix_makes_a_task_fail(resources, rule, harmed):
    def changes(**settings):
        (finding,) = of(report_of(workflow(*resources, task(**settings), measured_days=7)), rule)
        return bool(finding.fix.changes)

    assert (changes(), changes(**harmed), changes(**harmed, asynchronous=True)) == (True, False, True)
