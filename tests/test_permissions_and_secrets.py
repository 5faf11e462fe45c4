"""What a scan may call, and what it may write down."""

import asyncio
import dataclasses
import json
import logging
from pathlib import Path

import botocore.session
import pytest

from examples.local_aws import Reply
from infrawise_py.providers.aws.live.allowlist import allowlist
from infrawise_py.providers.aws.live.replies import Context
from infrawise_py.providers.aws.live.services.accounts import ASSUME_ROLE
from infrawise_py.providers.aws.live.services.functions import GET_CONCURRENCY
from infrawise_py.providers.aws.live.services.streams import DESCRIBE_TABLE_STREAM
from infrawise_py.providers.aws.live.transport import Transport
from infrawise_py.render import FORMATS, Style, render
from infrawise_py.scan import scan, with_plan
from tests.conftest import run
from tests.mcp_client import talk

MARKER = "s3cr3t-marker"
SESSION = botocore.session.get_session()


@pytest.fixture
def everything(shop, aws, serve):
    """An account that needs every call, with the marker in every field that can hold a secret."""
    rds, ec2, tags = shop["rds"], shop["ec2"], {"secret": MARKER, "team": "payments"}
    rds.create_db_cluster_parameter_group(
        DBClusterParameterGroupName="own", DBParameterGroupFamily="aurora-postgresql16", Description=MARKER
    )
    login = {"Engine": "aurora-postgresql", "MasterUsername": MARKER.replace("-", ""), "MasterUserPassword": MARKER}
    cluster = rds.create_db_cluster(DBClusterIdentifier="aurora", DBClusterParameterGroupName="own", **login)[
        "DBCluster"
    ]
    subnets = [subnet["SubnetId"] for subnet in ec2.describe_subnets()["Subnets"][:2]]
    host = shop.database("orders", max_connections=100)
    proxy = rds.create_db_proxy(
        DBProxyName="pool", EngineFamily="POSTGRESQL", Auth=[], RoleArn=shop.role, VpcSubnetIds=subnets
    )
    rds.register_db_proxy_targets(DBProxyName="pool", DBInstanceIdentifiers=["orders"])
    environment = {
        "PASSWORD": MARKER,
        "DATABASE_URL": f"postgres://{MARKER}:{MARKER}@{host}/{MARKER}?key={MARKER}",
        "WEBHOOK": f"https://hooks.invalid/123456789012/{MARKER}",
        "CLUSTER": cluster["Endpoint"],
        "PROXY": proxy["DBProxy"]["Endpoint"],
        "READER": "reads.endpoint.proxy-abc.us-east-1.rds.amazonaws.com",
    }
    vpc = {"SubnetIds": subnets, "SecurityGroupIds": ["sg-1"]}
    worker = shop.function("worker", timeout=60, environment=environment, Description=MARKER, Tags=tags, VpcConfig=vpc)
    shop["lambda"].create_alias(FunctionName="worker", Name="live", FunctionVersion="$LATEST", Description=MARKER)
    key = shop["kms"].create_key(Description=MARKER)["KeyMetadata"]["Arn"]
    queue, topic = shop.queue("jobs", KmsMasterKeyId=key), shop.topic("news")
    filters = {"FilterCriteria": {"Filters": [{"Pattern": json.dumps({"body": [MARKER]})}]}}
    shop.mapping(queue, worker, cap=None, **filters)
    shop.mapping(shop.stream("clicks"), worker)
    table = shop["dynamodb"].create_table(
        TableName="orders",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"},
    )
    shop.mapping(table["TableDescription"]["LatestStreamArn"], worker)
    for target in (queue, topic, worker):
        shop.permit("sns", target, f"arn:aws:sns:us-east-1:123456789012:{MARKER}")
    shop.subscribe(topic, queue)
    shop["sns"].subscribe(TopicArn=topic, Protocol="https", Endpoint=f"https://hooks.invalid/{MARKER}")
    shop.rule("alias", f"{worker}:live", Input=json.dumps(MARKER), HttpParameters={"HeaderParameters": {"key": MARKER}})
    shop.rule("relay", topic)
    shop["scheduler"].create_schedule(
        Name="nightly",
        ScheduleExpression="rate(1 day)",
        FlexibleTimeWindow={"Mode": "OFF"},
        Target={"Arn": worker, "RoleArn": shop.role, "Input": MARKER},
    )
    shop["pipes"].create_pipe(
        Name="pipe",
        Source=queue,
        Target=worker,
        RoleArn=shop.role,
        SourceParameters=filters,
        TargetParameters={"InputTemplate": MARKER},
    )
    shop["s3"].create_bucket(Bucket="uploads")
    shop.http_api("shop", worker, RequestParameters={"append:header.key": MARKER})
    shop.http_api("proxy", f"https://backend.invalid/{MARKER}")
    shop["apigateway"].create_rest_api(name="rest", description=MARKER)

    def answer(request):
        reply = aws.answer(request)
        if request.signed("service") == "lambda" and reply.status == 200:  # Fields that moto does not send.
            secrets = {"ImageConfigResponse": {"ImageConfig": {"Command": [MARKER]}}, "Code": {"Location": MARKER}}
            document = json.loads(reply.body or "{}") | secrets
            return Reply.of(document | {"Functions": [each | secrets for each in document.get("Functions", [])]})
        return reply

    serve(answer)
    Path("tags.toml").write_text('[[severity]]\ntags = { team = "payments" }\nto = "raise"\n')


def actions(policy):
    return {action for statement in json.loads(policy)["Statement"] for action in statement["Action"]}


def test_the_policy_grants_exactly_the_calls_that_a_scan_makes(everything, impatient):
    for arguments, options in (
        ([], {}),
        (["--fast", "--metrics", "--config", "tags.toml"], {"fast": True, "metrics": True, "config": "tags.toml"}),
        (["--skip", "rds,sns", "--skip", "kms"], {"skip": ["rds", "sns", "kms"]}),
        (["--skip", "events,s3,sns"], {"skip": ["events", "s3", "sns"]}),
    ):
        scan(record="scan.json", **options)
        (scope,) = json.loads(Path("scan.json").read_text())["scopes"]
        made = {allowlist()[call["operation"]].action for call in scope["calls"]}
        # With EventBridge skipped, no sender in this account names an alias, a function or a key.
        of_targets = {"lambda:ListAliases", "lambda:GetFunctionConfiguration", "lambda:GetPolicy"}
        unneeded = (
            of_targets | {"kms:DescribeKey", "kms:GetKeyPolicy"} if "events" in options.get("skip", ()) else set()
        )
        made.add("sqs:ListDeadLetterSourceQueues")  # For why.
        assert made == actions(run("policy", *arguments).stdout) - unneeded, arguments


def test_no_secret_is_written_anywhere(everything, caplog):
    done = run(
        "scan",
        "-v",
        "--fast",
        "--all-functions",
        "--config",
        "tags.toml",
        "--record",
        "scan.json",
        "--allow-incomplete",
    )
    assert "lambda:ListFunctions" in done.stderr
    with caplog.at_level(logging.DEBUG, "botocore"), caplog.at_level(logging.DEBUG, "aiobotocore"):
        report = with_plan(scan(config="tags.toml"))
    assert "downstream-exhaustion" in report.summary.by_rule
    answers = talk(
        ["--replay", "scan.json"],
        ("get_lambda_overview", {}),
        ("get_consumer_contract", {"function": "worker"}),
        ("get_queue", {"queue": "jobs"}),
        ("list_findings", {"limit": 100}),
    )
    written = [done.stdout, done.stderr, Path("scan.json").read_text(), caplog.text, repr(answers)]
    written += [render(report, format, Style(details=True)) for format in FORMATS]
    written.append(run("graph", "--replay", "scan.json", "--format", "json", "--allow-incomplete").stdout)
    for text in written:
        assert "s3cr3t" not in text
        assert "not-a-real-secret" not in text


def test_a_call_outside_the_allowlist_is_refused():
    write = dataclasses.replace(GET_CONCURRENCY, operation="DeleteFunction")
    with pytest.raises(PermissionError):
        asyncio.run(Transport((None, None), Context("1", "us-east-1")).send(write, {}))


@pytest.mark.parametrize("call", allowlist().values(), ids=allowlist())
def test_each_call_is_a_read_that_fits_botocores_model(call):
    model = SESSION.get_service_model(call.client).operation_model(call.operation)
    assert call.operation.startswith(("List", "Get", "Describe")) or call is ASSUME_ROLE
    if call.paging:
        assert call.paging[0] in model.input_shape.members
        assert call.paging[1] in model.output_shape.members or call is DESCRIBE_TABLE_STREAM
    if call.gone:
        assert {shape.error_code for shape in model.error_shapes} & set(call.gone) or call.client == "s3"
