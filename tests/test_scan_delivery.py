"""Whether a message can be delivered at all: a faulty account and its healthy twin, in moto's server."""

import json
from pathlib import Path

import pytest

from examples.local_aws import Reply
from infrawise_py.scan import InfrawiseError, scan, with_plan
from tests.conftest import found
from tests.test_scan_moto import call_with_the_aws_cli

pytestmark = pytest.mark.usefixtures("impatient")


def key(shop, *services):
    principals = (
        {"Service": [f"{service}.amazonaws.com" for service in services]} if services else {"AWS": "123456789012"}
    )
    policy = {"Statement": [{"Effect": "Allow", "Principal": principals, "Action": "kms:*", "Resource": "*"}]}
    return shop["kms"].create_key(Policy=json.dumps(policy))["KeyMetadata"]["Arn"]


def table(shop):
    return shop["dynamodb"].create_table(
        TableName="stock",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"},
    )["TableDescription"]["LatestStreamArn"]


def to_a_queue(shop, healthy):
    shop.permit("sns", jobs := shop.queue("jobs"), shop.topic("other"))
    shop.subscribe(shop.topic("news"), jobs, permitted=healthy)


def to_a_topic(shop, healthy):
    shop.rule("sale", shop.topic("news"), permitted=healthy)


def to_a_function(shop, healthy):
    shop.rule("sale", shop.function("worker"), permitted=healthy)


def to_a_fifo_queue(shop, healthy):
    deduplicating = {"ContentBasedDeduplication": str(healthy).lower()}
    shop.rule("sale", shop.queue("jobs.fifo", **deduplicating), SqsParameters={"MessageGroupId": "a"})


def to_a_dlq(shop, healthy):
    shop.permit("sns", worker := shop.function("worker"), news := shop.topic("news"))
    shop.subscribe(news, worker, dlq=shop.dlq("dead"), permitted=healthy)


def under_a_key(shop, healthy):
    shop.rule("sale", shop.topic("news", KmsMasterKeyId=key(shop, *["events"] * healthy)))


def under_a_disabled_key(shop, healthy):
    shop.subscribe(shop.topic("news"), shop.queue("jobs", KmsMasterKeyId=(arn := key(shop, "sns"))))
    shop["kms"].enable_key(KeyId=arn) if healthy else shop["kms"].disable_key(KeyId=arn)


def an_alarm(shop, healthy):
    pager = shop.topic("pager", KmsMasterKeyId=key(shop, *["cloudwatch"] * healthy))
    shop.subscribe(pager, shop.function("page"))
    shop.queue("jobs", dlq=shop.dlq("dead", watched=[pager]))


def a_silent_alarm(shop, healthy):
    shop.queue("jobs", dlq=shop.dlq("dead", watched=False))
    metric = {"Namespace": "AWS/SQS", "MetricName": "ApproximateAgeOfOldestMessage", "Statistic": "Maximum"}
    limits = {"Period": 60, "EvaluationPeriods": 1, "Threshold": 0, "ComparisonOperator": "GreaterThanThreshold"}
    shop["cloudwatch"].put_metric_alarm(
        AlarmName="old", Dimensions=[{"Name": "QueueName", "Value": "dead"}], **metric | limits
    )
    pattern = {"source": ["aws.cloudwatch"], "detail": {"alarmName": ["old" if healthy else "another"]}}
    shop["events"].put_rule(Name="relay", EventPattern=json.dumps(pattern))


def stream_readers(shop, healthy):
    stream = table(shop)
    for name in "ab" if healthy else "abc":
        shop.mapping(stream, shop.function(name))


def a_bucket(shop, healthy):
    worker = shop.function("worker", environment={"OUTPUT": "s3://photos/small"})
    shop["s3"].create_bucket(Bucket="photos")
    notified = {"LambdaFunctionArn": worker, "Events": ["s3:ObjectCreated:*"]}
    notified |= {"Filter": {"Key": {"FilterRules": [{"Name": "prefix", "Value": "raw/"}]}}} if healthy else {}
    shop["s3"].put_bucket_notification_configuration(
        Bucket="photos", NotificationConfiguration={"LambdaFunctionConfigurations": [notified]}
    )


TWINS = {
    to_a_queue: "sender-not-permitted",
    to_a_topic: "sender-not-permitted",
    to_a_function: "sender-not-permitted",
    to_a_fifo_queue: "fifo-needs-deduplication",
    to_a_dlq: "dlq-unusable",
    under_a_key: "undeliverable-target",
    under_a_disabled_key: "undeliverable-target",
    an_alarm: "alarm-undeliverable",
    a_silent_alarm: "dlq-unwatched",
    stream_readers: "too-many-stream-readers",
    a_bucket: "trigger-loop",
}


def outcome(report, rule):
    return sum(finding.rule == rule for finding in report.findings), next(
        entry.status for entry in report.coverage if entry.rule == rule
    )


@pytest.mark.parametrize("healthy", [False, True])
@pytest.mark.parametrize("build", TWINS)
def test_a_fault_and_its_twin(shop, build, healthy):
    build(shop, healthy)
    report = scan(record="scan.json")
    assert outcome(report, TWINS[build]) == (int(not healthy), "checked")
    assert found(scan(replay="scan.json")) == found(report)
    assert "Statement" not in Path("scan.json").read_text()


@pytest.mark.parametrize("build", [to_a_function, under_a_key])
def test_an_answer_that_lacks_its_policy_is_no_claim(shop, aws, serve, build):
    build(shop, False)

    def answer(request):
        is_for_one = request.path.endswith("/policy") or "GetKeyPolicy" in request.headers.get("X-Amz-Target", "")
        return Reply.of({}) if is_for_one else aws.answer(request)

    serve(answer)
    report = scan(all_functions=True)
    assert (outcome(report, TWINS[build]), report.complete) == ((0, "blocked"), True)


@pytest.mark.parametrize(("alternatives", "count"), [([{"numeric": [">", 1]}], 1), (["1"], 0)])
def test_a_numeric_filter(shop, aws, serve, alternatives, count):
    shop.mapping(table(shop), shop.function("worker"))
    pattern = json.dumps({"dynamodb": {"NewImage": {"count": {"N": alternatives}}}})

    def answer(request):
        reply = aws.answer(request)
        if "/event-source-mappings" not in request.path:
            return reply
        (listed,) = json.loads(reply.body)["EventSourceMappings"]  # moto does not keep a filter.
        return Reply.of({"EventSourceMappings": [listed | {"FilterCriteria": {"Filters": [{"Pattern": pattern}]}}]})

    serve(answer)
    assert outcome(scan(), "filter-never-matches") == (count, "checked")


def test_the_commands_add_to_each_policy_and_keep_the_rest(shop):
    to_a_queue(shop, healthy=False)
    shop.rule("relay", shop.topic("relayed"), permitted=False)
    to_a_function(shop, healthy=False)
    steps = [step for plan in with_plan(scan()).plan for step in plan.steps if "sender-not-permitted" in step.rules]
    call_with_the_aws_cli(shop, [step.change for step in steps if step.change.kind == "permission"])
    assert outcome(scan(), "sender-not-permitted") == (0, "checked")
    url = shop["sqs"].get_queue_url(QueueName="jobs")["QueueUrl"]
    assert ":other" in shop["sqs"].get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["Policy"]
    assert "__default" in shop["sns"].get_topic_attributes(TopicArn=shop.topic("relayed"))["Attributes"]["Policy"]


def test_a_policy_is_read_only_where_a_sender_names_the_function_or_all_are_asked_for(shop):
    to_a_function(shop, healthy=True)
    shop.permit("logs", shop.function("forwarder"), "arn:aws:logs:us-east-1:123456789012:log-group:a:*")
    scan(record="scan.json")
    (scope,) = json.loads(Path("scan.json").read_text())["scopes"]
    assert [call["params"] for call in scope["calls"] if call["operation"] == "lambda:GetPolicy"] == [
        {"FunctionName": "worker"}
    ]
    report = scan(all_functions=True)
    assert [trigger.kind for trigger in report.functions[0].triggers] == ["logs"]
    assert ("async-no-destination", "medium", "forwarder") in found(report)


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        ('functions = "work*"\ndatabase = "orders"\nconnections = 3', ["demand 120, max_connections 100"]),
        ('functions = "work*"\ndatabase = "orders"', []),
        ('functions = ["other"]\ndatabase = "orders"\nconnections = 3', []),
        ('tags = {team = "pay"}\nname = "the bank"\nlimit = 25', ["demand 40, max_connections 25"]),
    ],
)
def test_a_configured_downstream(shop, entry, values):
    shop.database("orders", max_connections=100)
    shop.mapping(shop.queue("jobs"), shop.function("worker", Tags={"team": "pay"}), cap=40)
    Path("infrawise.toml").write_text(f"[[downstream]]\n{entry}")
    report = with_plan(scan())
    assert [finding.values for finding in report.findings if finding.rule == "downstream-exhaustion"] == values
    caps = [step.change.value["MaximumConcurrency"] for plan in report.plan for step in plan.steps]
    assert caps == [26 if "database" in entry else 20] * len(values)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ('name = "a"\nlimit = 1', "which functions"),
        ('functions = "a"', "either"),
        ('functions = "a"\nname = "b"', "limit"),
    ],
)
def test_a_downstream_that_says_too_little_is_refused(entry, cause):
    Path("infrawise.toml").write_text(f"[[downstream]]\n{entry}")
    with pytest.raises(InfrawiseError, match=cause):
        scan(demo=True)
