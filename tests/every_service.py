"""A canned account with something in every service that a scan reads."""

import json

from infrawise_py.providers.aws.reasoning.ownership import LOGICAL_ID_TAG, STACK_TAG
from tests.build import ACCOUNT, REGION, arn, fn, q
from tests.canned import CannedAws, attributes, by, by_queue, configuration, functions, queue_urls

NEWS, PAGER, KEY = arn("sns", "news"), arn("sns", "pager"), arn("kms", "key/1")
CLICKS, TABLE = arn("kinesis", "stream/clicks"), arn("dynamodb", "table/orders/stream/2027")
RULE, MAIL = arn("events", "rule/nightly"), "shop-Mail-a8Zt41LmQ0cV"
WRITER, READER, PROXY, EXTRA = (
    f"{name}.{REGION}.rds.amazonaws.com"
    for name in ("shop.cluster-abc", "shop.cluster-ro-abc", "pool.proxy-abc", "extra.endpoint.proxy-abc")
)


def allowing(*services, **condition):
    principal = {"Service": [f"{service}.amazonaws.com" for service in services]}
    statement = {"Effect": "Allow", "Principal": principal, "Action": "*", "Resource": "*"}
    return json.dumps({"Statement": statement | {"Condition": {"StringEquals": condition}}})


def redrive(name):
    return json.dumps({"deadLetterTargetArn": q(name), "maxReceiveCount": 3})


def polling(uuid, source, to, **fields):
    return {"UUID": uuid, "EventSourceArn": source, "FunctionArn": to, "State": "Enabled", **fields}


def listed_mappings(params):
    ends = {"EventSourceArn": params.get("EventSourceArn"), "FunctionArn": params.get("FunctionName")}
    wanted = {key: end for key, end in ends.items() if end}
    return {"EventSourceMappings": [mapping for mapping in MAPPINGS if wanted.items() <= mapping.items()]}


def tagged(resource, **tags):
    return {"ResourceARN": resource, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}


def watching(queue, **fields):
    metric = {"Namespace": "AWS/SQS", "MetricName": "ApproximateNumberOfMessagesVisible"}
    return {"AlarmName": queue, "Dimensions": [{"Name": "QueueName", "Value": queue}], **metric, **fields}


def invoking(function, **fields):
    return {"resourceMethods": {"POST": {"methodIntegration": {"uri": f"{function}/invocations", **fields}}}}


def instance(name):
    group = {"DBParameterGroupName": "own", "ParameterApplyStatus": "in-sync"}
    names = {"DBInstanceIdentifier": name, "DBInstanceArn": arn("rds", f"db:{name}"), "DBClusterIdentifier": "shop"}
    return names | {"Engine": "aurora-postgresql", "DBInstanceClass": "db.r5.large", "DBParameterGroups": [group]}


WORKER = configuration(
    Role=f"arn:aws:iam::{ACCOUNT}:role/worker",
    Runtime="python3.14",
    VpcConfig={"SubnetIds": ["a", "b"]},
    Environment={"Variables": {"A": f"{WRITER} {READER} {PROXY} {EXTRA}", "B": NEWS, "C": "uploads"}},
)
HOOK = configuration("hook", DeadLetterConfig={"TargetArn": q("dead")}, CapacityProviderConfig={"A": 1})
DESTINATIONS = {"OnFailure": {"Destination": q("dead")}, "OnSuccess": {"Destination": NEWS}}
ASYNCHRONOUS = {"integration.request.header.X-Amz-Invocation-Type": "'Event'"}
MAPPINGS = [
    polling("foreign", "arn:aws:sqs:eu-west-1:222222222222:far", fn()),
    polling("queue", q(), f"{fn()}:live", ScalingConfig={"MaximumConcurrency": 4}, KMSKeyArn=KEY),
    polling("stream", f"{CLICKS}/consumer/c:1", fn(), BisectBatchOnFunctionError=True, DestinationConfig=DESTINATIONS),
    polling("table", TABLE, fn("new"), FilterCriteria={"Filters": [{"Pattern": '{"a": [2, 1]}'}]}),
    polling("kafka", None, f"{fn()}:9", SelfManagedEventSource={}, State="Disabled"),
]
CHECKOUT = arn("states", "stateMachine:checkout")
CHARGE = {"Type": "Task", "Resource": fn(), "TimeoutSeconds": 30, "Retry": [{"ErrorEquals": ["States.ALL"]}]}
EACH_ORDER = {"Type": "Map", "MaxConcurrency": 5, "ItemProcessor": {"States": {"Charge": CHARGE}}}
CLUSTER = {
    "DBClusterIdentifier": "shop",
    "DBClusterArn": arn("rds", "cluster:shop"),
    "DBClusterParameterGroup": "shared",
    "DBClusterMembers": [{"DBInstanceIdentifier": "two"}, {"DBInstanceIdentifier": "one", "IsClusterWriter": True}],
    "Endpoint": WRITER,
    "ReaderEndpoint": READER,
}
REPLIES = {
    "ListFunctions": functions(WORKER, HOOK, configuration("idle")),
    "GetFunctionConfiguration": by("FunctionName", {"worker": WORKER, "hook": HOOK, "new": configuration("new")}),
    "ListEventSourceMappings": listed_mappings,
    "GetAccountSettings": {"AccountLimit": {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": 990}},
    "GetFunctionConcurrency": by("FunctionName", {"worker": {"ReservedConcurrentExecutions": 10}}, {}),
    "GetFunction": by("FunctionName", {"worker": {"Concurrency": {"ReservedConcurrentExecutions": 10}}}, {}),
    "ListAliases": {"Aliases": [{"Name": "blue", "FunctionVersion": "3"}, {"Name": "live", "FunctionVersion": "1"}]},
    "ListFunctionEventInvokeConfigs": lambda params: {
        "FunctionEventInvokeConfigs": [
            {"FunctionArn": f"{fn(params['FunctionName'])}:live", "DestinationConfig": DESTINATIONS}
        ]
    },
    "GetPolicy": by("FunctionName", {"hook": {"Policy": allowing("sns", "logs", **{"aws:SourceAccount": ACCOUNT})}}),
    "ListQueues": queue_urls("jobs", "dead", MAIL),
    "ListDeadLetterSourceQueues": lambda params: {
        "queueUrls": queue_urls("jobs")["QueueUrls"] if params["QueueUrl"].endswith("dead") else []
    },
    "GetQueueAttributes": by_queue(
        jobs=attributes(RedrivePolicy=redrive("dead"), KmsMasterKeyId=KEY, Policy=allowing("sns")),
        **dict.fromkeys(("dead", MAIL, "sqs", "https"), attributes()),
    ),
    "DescribeStreamSummary": {"StreamDescriptionSummary": {"OpenShardCount": 3, "RetentionPeriodHours": 48}},
    "DescribeStream": {"StreamDescription": {"Shards": [{}], "StreamStatus": "ENABLED"}},
    "ListSubscriptions": {
        "Subscriptions": [
            {"SubscriptionArn": f"{NEWS}:{protocol}", "TopicArn": NEWS, "Protocol": protocol, "Endpoint": endpoint}
            for protocol, endpoint in {"sqs": q(), "lambda": fn("hook"), "https": "https://example.com"}.items()
        ]
    },
    "GetSubscriptionAttributes": by(
        "SubscriptionArn",
        {f"{NEWS}:{protocol}": {"Attributes": {"RedrivePolicy": redrive(protocol)}} for protocol in ("sqs", "https")},
        {},
    ),
    "GetTopicAttributes": {"Attributes": {"KmsMasterKeyId": KEY, "Policy": allowing("events")}},
    "DescribeKey": {"KeyMetadata": {"Arn": KEY, "KeyManager": "CUSTOMER"}},
    "GetKeyPolicy": {"Policy": allowing("sns", "events", **{"aws:SourceAccount": ACCOUNT})},
    "ListEventBuses": {"EventBuses": [{"Name": "shop"}]},
    "ListRules": by("EventBusName", {"default": {"Rules": [{"Name": "nightly", "Arn": RULE}]}}, {}),
    "ListTargetsByRule": {"Targets": [{"Id": "t", "Arn": NEWS, "DeadLetterConfig": {"Arn": q("dead")}}]},
    "ListBuckets": {"Buckets": [{"Name": "uploads"}]},
    "GetBucketNotificationConfiguration": {
        "LambdaFunctionConfigurations": [{"LambdaFunctionArn": fn()}],
        "QueueConfigurations": [{"QueueArn": q()}],
    },
    "ListSchedules": {
        "Schedules": [{"Name": "s", "Arn": arn("scheduler", "schedule/default/s"), "Target": {"Arn": fn("hook")}}]
    },
    "GetSchedule": {"ScheduleExpression": "cron(0 0 * * ? *)"},
    "ListPipes": {"Pipes": [{"Name": "p", "Arn": arn("pipes", "pipe/p"), "Source": q(), "Target": fn("hook")}]},
    "ListStateMachines": {"stateMachines": [{"stateMachineArn": CHECKOUT}]},
    "DescribeStateMachine": {"definition": json.dumps({"States": {"Each": EACH_ORDER}})},
    "GetRestApis": {"items": [{"id": "r1", "name": "shop"}]},
    "apigateway:GetResources": {
        "items": [{}, invoking(f"{fn()}:live", timeoutInMillis=9000), invoking(fn(), requestParameters=ASYNCHRONOUS)]
    },
    "GetApis": {"Items": [{"ApiId": "h1", "ProtocolType": "HTTP"}]},
    "GetIntegrations": {"Items": [{"IntegrationUri": fn("hook")}]},
    "DescribeSubnets": {"Subnets": [{"SubnetId": name, "AvailabilityZone": f"1{name}"} for name in "ab"]},
    "DescribeAlarms": {"MetricAlarms": [watching("dead", AlarmActions=[PAGER]), watching("jobs", AlarmActions=[NEWS])]},
    "GetResources": {
        "ResourceTagMappingList": [
            tagged(fn(), Team="orders", Other="dropped", **{STACK_TAG: "shop", LOGICAL_ID_TAG: "Consume"}),
            tagged(fn("idle"), Other="dropped"),
        ]
    },
    "DescribeDBInstances": {"DBInstances": [instance("one"), instance("two")]},
    "DescribeDBClusters": {"DBClusters": [CLUSTER]},
    "DescribeDBClusterParameters": {"Parameters": [{"ParameterName": "max_connections", "ParameterValue": "200"}]},
    "DescribeDBProxies": {
        "DBProxies": [{"DBProxyName": "pool", "DBProxyArn": arn("rds", "db-proxy:p"), "Endpoint": PROXY}]
    },
    "DescribeDBProxyEndpoints": {"DBProxyEndpoints": [{"DBProxyName": "pool", "Endpoint": EXTRA}]},
    "DescribeDBProxyTargets": {"Targets": [{"Type": "TRACKED_CLUSTER", "RdsResourceId": "shop"}]},
    "DescribeDBProxyTargetGroups": {"TargetGroups": [{}]},
}


def every_service(**changed):
    return CannedAws(**REPLIES | changed)
