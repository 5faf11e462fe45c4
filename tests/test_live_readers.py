"""The exact facts that each service's reader makes of a reply, a denial, and a resource that has gone."""

import json
from datetime import timedelta

import pytest

from infrawise_py.providers.aws.live.failures import PREDATES, Failure
from tests.build import ACCOUNT, DAY, NOW, arn, fn, q
from tests.canned import (
    DENIED,
    GONE,
    CannedAws,
    attributes,
    by,
    configuration,
    crawled,
    functions,
    mappings,
    queue_urls,
    value,
    values,
)
from tests.tables import cases

TOPIC, KEY, RULE = arn("sns", "news"), arn("kms", "key/1"), arn("events", "rule/nightly")
CLICKS, TABLE = arn("kinesis", "stream/clicks"), arn("dynamodb", "table/orders/stream/2027")
FOREIGN = "arn:aws:{}:eu-west-1:222222222222:other"


def subscribed(endpoint, protocol="sqs", topic=TOPIC):
    item = {"SubscriptionArn": f"{topic}:1", "TopicArn": topic, "Protocol": protocol, "Endpoint": endpoint}
    return {"Subscriptions": [item]}


def allowing(service, action="*", resource="*"):
    principal = {"Service": f"{service}.amazonaws.com"}
    return json.dumps(
        {"Statement": {"Effect": "Allow", "Principal": principal, "Action": action, "Resource": resource}}
    )


def redrive(**policy):
    return attributes(RedrivePolicy=json.dumps(policy))


@cases(
    ("reply", "expected"),
    {
        "none": (attributes(RedrivePolicy=" "), (None, None)),
        "empty": (redrive(), (None, None)),
        "whole": (redrive(deadLetterTargetArn=q(), maxReceiveCount="3"), (q(), 3)),
        "the default count": (redrive(deadLetterTargetArn=q()), (q(), 10)),
        "a count of 0": (
            redrive(deadLetterTargetArn=q(), maxReceiveCount=0),
            (q(), "unread: GetQueueAttributes gave no usable maxReceiveCount"),
        ),
        "no queue": (
            redrive(deadLetterTargetArn=TOPIC, maxReceiveCount=3),
            ("unread: GetQueueAttributes gave no usable deadLetterTargetArn", 3),
        ),
        "malformed": (attributes(RedrivePolicy="{"), ("unread: a redrive policy is malformed",) * 2),
        "no attributes": ({}, ("unread: GetQueueAttributes gave no attributes",) * 2),
        "denied": (DENIED, ("unread: GetQueueAttributes was denied",) * 2),
    },
)
def test_a_redrive_policy(reply, expected):
    queue = crawled(ListQueues=queue_urls("jobs"), GetQueueAttributes=reply).queue(q())
    assert values(queue, "dead_letter_target", "max_receive_count") == expected


@pytest.mark.parametrize(("name", "flag", "expected"), [("a.fifo", "true", True), ("a", "false", False)])
def test_a_queues_attributes(name, flag, expected):
    reply = attributes(ContentBasedDeduplication=flag, ApproximateNumberOfMessages="7")
    queue = crawled(ListQueues=queue_urls(name), GetQueueAttributes=reply).queue(q(name))
    fields = ("fifo", "deduplicates", "visibility_timeout", "message_retention_period", "depth", "has_policy")
    assert values(queue, *fields) == (expected, expected, 30, 600, 7, False)


@cases(
    ("reply", "missing", "gap"),
    {"gone": (GONE, {q(): "GetQueueAttributes"}, None), "denied": (DENIED, {}, "GetQueueAttributes was denied")},
)
def test_a_queue_that_is_polled_and_not_listed(reply, missing, gap):
    inventory = crawled(ListFunctions=functions(), ListEventSourceMappings=mappings(q()), GetQueueAttributes=reply)
    assert (inventory.queues.known(), inventory.missing) == ((), missing)
    assert getattr(inventory.queues.gap, "reason", None) == gap


def key_with(**metadata):
    return {"KeyMetadata": {"Arn": KEY, **metadata}}


NOT_READ = "unread: it was not read"


@cases(
    ("key", "described", "policy", "expected"),
    {
        "admits SNS": (KEY, key_with(), {"Policy": allowing("sns")}, (KEY, "Enabled", ("sns",))),
        "by its id": ("1", key_with(), {"Policy": allowing("s3")}, ("1", "Enabled", ("s3",))),
        "policy denied": (KEY, key_with(), DENIED, (KEY, "Enabled", "unread: GetKeyPolicy was denied")),
        "a managed alias": ("alias/aws/sqs", DENIED, DENIED, ("alias/aws/sqs", "Enabled", NOT_READ)),
        "managed, by its ARN": (KEY, key_with(KeyManager="AWS"), DENIED, ("alias/aws/sqs", "Enabled", NOT_READ)),
        "disabled": (KEY, key_with(KeyState="Disabled"), DENIED, (KEY, "Disabled", NOT_READ)),
        "updating": (KEY, key_with(KeyState="Updating"), {}, (KEY, *["unread: the key of jobs is Updating"] * 2)),
        "gone": (KEY, GONE, DENIED, (KEY, "gone", NOT_READ)),
        "denied": (KEY, DENIED, DENIED, (KEY, *["unread: DescribeKey was denied"] * 2)),
        "foreign": (
            FOREIGN.format("kms"),
            key_with(),
            {},
            (FOREIGN.format("kms"), *["unread: it is in another account or region"] * 2),
        ),
    },
)
def test_the_key_of_a_queue_that_a_service_sends_to(key, described, policy, expected):
    inventory = crawled(
        ListSubscriptions=subscribed(q()),
        GetQueueAttributes=attributes(KmsMasterKeyId=key),
        DescribeKey=described,
        GetKeyPolicy=policy,
    )
    assert values(inventory.queue(q()), "kms_key", "key_state", "key_admits") == expected


SUMMARY = {"StreamDescriptionSummary": {"OpenShardCount": 3, "RetentionPeriodHours": 48}}
OPEN, CLOSED = {"SequenceNumberRange": {}}, {"SequenceNumberRange": {"EndingSequenceNumber": "9"}}


def shards(second_page, status="ENABLED"):
    first = {"StreamDescription": {"Shards": [OPEN, CLOSED], "LastEvaluatedShardId": "s", "StreamStatus": status}}
    return by("ExclusiveStartShardId", {None: first, "s": second_page})


LAST_SHARDS = {"StreamDescription": {"Shards": [OPEN, OPEN]}}
SUMMARY_DENIED, NO_SUCH = "unread: DescribeStreamSummary was denied", "unread: it does not exist"
STREAM_DENIED = "unread: DescribeStream was denied"


@cases(
    ("source", "reply", "expected"),
    {
        "Kinesis": (CLICKS, SUMMARY, (3, 2 * DAY, True)),
        "through a consumer": (f"{CLICKS}/consumer/c:1", SUMMARY, (3, 2 * DAY, True)),
        "Kinesis denied": (CLICKS, DENIED, (SUMMARY_DENIED, SUMMARY_DENIED, True)),
        "Kinesis gone": (CLICKS, GONE, (NO_SUCH, NO_SUCH, True)),
        "a table's, in two pages": (TABLE, shards(LAST_SHARDS), (3, DAY, True)),
        "a table's, disabled": (TABLE, shards(LAST_SHARDS, "DISABLED"), (3, DAY, False)),
        "a table's, broken off": (TABLE, shards(DENIED), (STREAM_DENIED, DAY, True)),
        "a table's, denied": (TABLE, DENIED, (STREAM_DENIED, DAY, STREAM_DENIED)),
        "a table's, gone": (TABLE, GONE, (NO_SUCH, NO_SUCH, True)),
    },
)
def test_a_stream(source, reply, expected):
    inventory = crawled(ListEventSourceMappings=mappings(source), DescribeStreamSummary=reply, DescribeStream=reply)
    assert values(inventory.stream(source), "shards", "retention", "enabled") == expected


PIPE_DENIED = "unread: DescribePipe was denied"
PIPE_DLQ = {"SourceParameters": {"KinesisStreamParameters": {"DeadLetterConfig": {"Arn": q("dead")}}}}
ENCRYPTED = "unread: a filter is encrypted, so it cannot be compared"


@cases(
    ("sources", "described", "expected"),
    {
        "a queue's only reader": ([q()], DENIED, [(None, NOT_READ)]),
        "two on one queue": ([q(), q()], {}, [(None, None)] * 2),
        "beside a mapping, denied": ([q("polled")], DENIED, [(None, PIPE_DENIED)]),
        "with an encrypted filter": ([q("polled")], {"KmsKeyIdentifier": KEY}, [(None, ENCRYPTED)]),
        "on a stream": ([CLICKS], PIPE_DLQ, [(q("dead"), None)]),
        "on a stream, denied": ([CLICKS], DENIED, [(PIPE_DENIED, NOT_READ)]),
        "deleted meanwhile": ([CLICKS], GONE, []),
    },
)
def test_a_pipe(sources, described, expected):
    listed = [{"Name": f"p{n}", "Arn": arn("pipes", f"pipe/p{n}"), "Source": s} for n, s in enumerate(sources)]
    inventory = crawled(
        ListFunctions=functions(),
        ListEventSourceMappings=mappings(q("polled")),
        ListPipes={"Pipes": listed},
        DescribePipe=described,
    )
    assert [values(pipe, "dead_letter_target", "filter_digest") for pipe in inventory.pipes.known()] == expected


@pytest.mark.parametrize(("state", "is_active"), [("RUNNING", True), ("STOPPED", False)])
@pytest.mark.parametrize(("enrichment", "enriching"), [(fn(), [fn()]), (arn("states", "stateMachine:m"), [])])
def test_a_pipe_that_enriches(state, is_active, enrichment, enriching):
    pipe = {"Name": "p", "Arn": arn("pipes", "pipe/p"), "Source": "smk://host", "Target": TOPIC}
    listed = {"Pipes": [pipe | {"Enrichment": enrichment, "CurrentState": state}]}
    pipes = crawled(ListFunctions=functions(), ListPipes=listed).pipes.known()
    assert [(pipe.target, value(pipe.active)) for pipe in pipes] == [(end, is_active) for end in (TOPIC, *enriching)]
    assert pipes[0].source == "kafka:p"


DAILY = {"ScheduleExpression": "rate(1 day)", "Target": {"DeadLetterConfig": {"Arn": q("dead")}}}


@cases(
    ("target", "queues", "reply", "expected"),
    {
        "recurring": (fn(), [], DAILY, [(q("dead"), True)]),
        "once": (fn(), [], {"ScheduleExpression": "at(2027-01-01T00:00:00)"}, [(None, False)]),
        "to a topic, with no queue": (TOPIC, [], DAILY, [(q("dead"), True)]),
        "to a topic, with a queue": (TOPIC, ["dead"], DAILY, [(q("dead"), True)]),
        "denied": (fn(), [], DENIED, [("unread: GetSchedule was denied",) * 2]),
        "in an old recording": (fn(), [], Failure("predates"), [(f"unread: {PREDATES.reason}", False)]),
        "deleted meanwhile": (fn(), [], GONE, []),
    },
)
def test_a_schedule(target, queues, reply, expected):
    listed = {"Schedules": [{"Name": "s", "Arn": arn("scheduler", "schedule/default/s"), "Target": {"Arn": target}}]}
    inventory = crawled(
        ListFunctions=functions(), ListQueues=queue_urls(*queues), ListSchedules=listed, GetSchedule=reply
    )
    schedules = inventory.schedules.known()
    assert [values(schedule, "dead_letter_target", "recurring") for schedule in schedules] == expected
    assert all(value(schedule.active) is True for schedule in schedules)


@cases(
    ("reply", "is_spent"),
    {
        "a run that is past": ({"ScheduleExpression": "at(2026-12-01T09:00:00)"}, True),
        "one that may be ahead in its own time zone": ({"ScheduleExpression": "at(2026-12-31T18:00:00)"}, False),
        "an end that is past": (DAILY | {"EndDate": NOW - timedelta(days=2)}, True),
        "an end that is ahead": (DAILY | {"EndDate": NOW + timedelta(days=2)}, False),
        "no end": (DAILY, False),
    },
)
def test_whether_a_schedule_will_run_again(reply, is_spent):
    listed = {"Schedules": [{"Name": "s", "Arn": arn("scheduler", "schedule/default/s"), "Target": {"Arn": fn()}}]}
    (schedule,) = crawled(ListFunctions=functions(), ListSchedules=listed, GetSchedule=reply).schedules.known()
    assert value(schedule.spent) is is_spent


@cases(
    ("topic", "reply", "expected", "is_complete"),
    {
        "with a DLQ": (TOPIC, redrive(deadLetterTargetArn=q("dead")), [q("dead")], True),
        "denied": (TOPIC, DENIED, ["unread: GetSubscriptionAttributes was denied"], False),
        "deleted meanwhile": (TOPIC, GONE, [], True),
        "foreign, denied": (FOREIGN.format("sns"), DENIED, ["unread: it is in another account or region"], True),
        "foreign, not found": (FOREIGN.format("sns"), GONE, ["unread: it is in another account or region"], True),
    },
)
def test_a_subscription(topic, reply, expected, is_complete):
    aws = CannedAws(ListSubscriptions=subscribed(q(), topic=topic), GetSubscriptionAttributes=reply)
    assert [value(trigger.dead_letter_target) for trigger in aws.crawl().subscriptions.known()] == expected
    assert (not aws.reading.unread) is is_complete


def test_subscriptions_of_people_are_read_last_and_only_so_many():
    def item(number, protocol):
        return {"SubscriptionArn": f"{TOPIC}:{number:03}", "TopicArn": TOPIC, "Protocol": protocol}

    listed = [*(item(number, "email") for number in range(202)), item(999, "https")]
    aws = CannedAws(ListQueues=queue_urls("idle"), ListSubscriptions={"Subscriptions": listed})
    targets = {trigger.arn[-3:]: value(trigger.dead_letter_target) for trigger in aws.crawl().subscriptions.known()}
    assert aws.calls["GetSubscriptionAttributes"] == 200
    assert targets["999"] is None
    assert [number for number, target in targets.items() if target] == ["201"]


@cases(
    ("rule", "target", "expected"),
    {
        "plain": ({}, {}, (True, False, False, "no policy")),
        "disabled": ({"State": "DISABLED"}, {}, (False, False, False, NOT_READ)),
        "with the target's role": ({}, {"RoleArn": "r"}, (True, True, False, NOT_READ)),
        "with the rule's role": ({"RoleArn": "r"}, {}, (True, True, False, NOT_READ)),
        "managed": ({"ManagedBy": "aws"}, {}, (True, False, False, NOT_READ)),
        "scheduled": ({"ScheduleExpression": "rate(1 day)"}, {}, (True, False, True, "no policy")),
        "with a pattern too": (
            {"ScheduleExpression": "x", "EventPattern": "{}"},
            {},
            (True, False, False, "no policy"),
        ),
        "to another account": ({}, {"Arn": FOREIGN.format("sqs")}, (True, False, False, NOT_READ)),
    },
)
def test_a_rules_target(rule, target, expected):
    inventory = crawled(
        ListRules={"Rules": [{"Name": "nightly", "Arn": RULE, **rule}]},
        ListTargetsByRule={"Targets": [{"Id": "t", "Arn": q(), **target}]},
    )
    (trigger,) = inventory.rule_targets.known()
    assert values(trigger, "active", "uses_role", "recurring", "admission") == expected


ADMITS, REFUSES = {"Policy": allowing("sns")}, {"Policy": allowing("s3")}


@cases(
    ("of_alias", "of_function", "expected"),
    {
        "on the alias": (ADMITS, DENIED, "allows"),
        "on the function": (GONE, ADMITS, "allows"),
        "on the function, though the alias has one": (REFUSES, ADMITS, "allows"),
        "on neither": (REFUSES, GONE, "refuses"),
        "no policy on the alias": (GONE, REFUSES, "no policy"),
        "the function's is unread": (REFUSES, DENIED, "unread: GetPolicy was denied"),
        "the alias's is unread": (DENIED, ADMITS, "unread: GetPolicy was denied"),
        "not understood": ({}, ADMITS, "unread: a policy has a condition or a form that cannot be judged"),
    },
)
def test_the_permission_to_invoke_an_alias(of_alias, of_function, expected):
    inventory = crawled(
        ListFunctions=functions(),
        ListSubscriptions=subscribed(f"{fn()}:live", "lambda"),
        GetPolicy=by("Qualifier", {"live": of_alias, None: of_function}),
    )
    assert value(inventory.subscriptions.known()[0].admission) == expected


@cases(
    ("reply", "kinds", "gap"),
    {
        "a log group": ({"Policy": allowing("logs")}, ["logs"], None),
        "no policy": (GONE, [], None),
        "denied": (DENIED, [], "GetPolicy was denied"),
        "not understood": ({"Policy": "{"}, [], "a policy has a condition or a form that cannot be judged"),
    },
)
def test_callers_that_only_a_policy_shows(reply, kinds, gap):
    inventory = CannedAws(ListFunctions=functions(), GetPolicy=reply).crawl(all_functions=True)
    triggers = inventory.triggers_of(inventory.function(fn()))
    assert ([trigger.kind for trigger in triggers.known()], getattr(triggers.gap, "reason", None)) == (kinds, gap)


def aliases(**weights):
    routing = {"AdditionalVersionWeights": {number[1:]: weight for number, weight in weights.items()}}
    return {"Aliases": [{"Name": "live", "FunctionVersion": "1", "RoutingConfig": routing}]}


VERSIONS = {"1": configuration(Version="1", Timeout=10), "2": configuration(Version="2", Timeout=20), "4": DENIED}


@cases(
    ("qualifier", "listing", "expected", "is_missing"),
    {
        "a version": ("2", DENIED, (("2",), 20), False),
        "an alias": ("live", aliases(), (("1",), 10), False),
        "weighted": ("live", aliases(v2=0.1), (("1", "2"), 20), False),
        "a weight of 0": ("live", aliases(v2=0.0), (("1",), 10), False),
        "it has moved on": (
            "live",
            aliases(v3=0.5),
            ("unread: GetFunctionConfiguration found no such resource",) * 2,
            False,
        ),
        "a version is denied": ("live", aliases(v4=0.5), ("unread: GetFunctionConfiguration was denied",) * 2, False),
        "aliases are denied": ("live", DENIED, ("unread: ListAliases was denied",) * 2, False),
        "no such alias": ("old", aliases(), ("unread: it does not exist",) * 2, True),
    },
)
def test_what_a_qualifier_runs(qualifier, listing, expected, is_missing):
    inventory = crawled(
        ListFunctions=functions(),
        ListEventSourceMappings=mappings(q(), to=f"{fn()}:{qualifier}"),
        ListAliases=listing,
        GetFunctionConfiguration=by("Qualifier", VERSIONS),
    )
    assert values(inventory.invoked(fn(), qualifier), "versions", "timeout") == expected
    assert (f"{fn()}:{qualifier}" in inventory.missing) is is_missing


@pytest.mark.parametrize(("first", "second"), [(q("dead"), ""), ("", q("dead"))])
def test_a_weighted_alias_has_a_dlq_if_one_of_its_versions_does(first, second):
    versions = {n: configuration(DeadLetterConfig={"TargetArn": to}) for n, to in {"1": first, "2": second}.items()}
    inventory = crawled(
        ListFunctions=functions(),
        ListEventSourceMappings=mappings(q(), to=f"{fn()}:live"),
        ListAliases=aliases(v2=0.5),
        GetFunctionConfiguration=by("Qualifier", versions),
    )
    assert value(inventory.invoked(fn(), "live").dead_letter_target) == q("dead")


@pytest.mark.parametrize("metadata", [{"Arn": KEY}, {}])
def test_a_keys_policy_is_asked_for_by_its_arn_if_that_is_known(metadata):
    aws = CannedAws(
        ListSubscriptions=subscribed(q()),
        GetQueueAttributes=attributes(KmsMasterKeyId="alias/own"),
        DescribeKey={"KeyMetadata": metadata},
    )
    aws.crawl()
    assert [params["KeyId"] for params in aws.asked("GetKeyPolicy")] == [metadata.get("Arn", "alias/own")]


def from_account(account):
    return json.dumps(
        {
            "Statement": json.loads(allowing("sns"))["Statement"]
            | {"Condition": {"StringEquals": {"aws:SourceAccount": account}}}
        }
    )


OPT_IN = f"arn:aws:sns:ap-east-1:{ACCOUNT}:news"


@cases(
    ("topic", "policy", "expected"),
    {
        "another account's topic, admitted": (FOREIGN.format("sns"), from_account("2" * 12), ("allows", None)),
        "another account's topic, refused": (FOREIGN.format("sns"), from_account(ACCOUNT), ("refuses", None)),
        "an opt-in region's, by its own name": (
            OPT_IN,
            allowing("sns.ap-east-1"),
            ("allows", "sns.ap-east-1.amazonaws.com"),
        ),
        "an opt-in region's, by the usual name": (OPT_IN, allowing("sns"), ("refuses", "sns.ap-east-1.amazonaws.com")),
    },
)
def test_a_topic_that_sends_from_elsewhere(topic, policy, expected):
    inventory = crawled(ListSubscriptions=subscribed(q(), topic=topic), GetQueueAttributes=attributes(Policy=policy))
    (subscription,) = inventory.subscriptions.known()
    assert (value(subscription.admission), subscription.principal) == expected


@pytest.mark.parametrize(("reply", "reason"), [(DENIED, "GetTopicAttributes was denied"), (GONE, "it does not exist")])
def test_a_topic_that_cannot_be_read(reply, reason):
    inventory = crawled(
        ListRules={"Rules": [{"Name": "nightly", "Arn": RULE}]},
        ListTargetsByRule={"Targets": [{"Id": "t", "Arn": TOPIC}]},
        GetTopicAttributes=reply,
    )
    assert value(inventory.topic(TOPIC).kms_key) == f"unread: {reason}"


def test_a_function_that_is_deleted_under_the_scan_is_dropped():
    inventory = crawled(
        ListFunctions=functions(), ListSubscriptions=subscribed(fn(), "lambda"), ListFunctionEventInvokeConfigs=GONE
    )
    assert (inventory.functions.known(), inventory.missing) == ((), {fn(): "ListFunctionEventInvokeConfigs"})


def subnets(**zones):
    return {"Subnets": [{"SubnetId": subnet, "AvailabilityZone": zone} for subnet, zone in zones.items()]}


@cases(
    ("ids", "reply", "expected"),
    {
        "no VPC": ([], DENIED, ()),
        "one subnet": (["a", "a"], DENIED, ("the zone of a",)),
        "two in one zone": (["a", "b"], subnets(a="1a", b="1a"), ("1a",)),
        "two zones": (["a", "b"], subnets(a="1b", b="1a"), ("1a", "1b")),
        "one was deleted": (["a", "b"], subnets(a="1a"), "unread: a function's subnet was not found"),
        "denied": (["a", "b"], DENIED, "unread: DescribeSubnets was denied"),
    },
)
def test_a_functions_zones(ids, reply, expected):
    aws = CannedAws(ListFunctions=functions(configuration(VpcConfig={"SubnetIds": ids})), DescribeSubnets=reply)
    assert value(aws.crawl().function(fn()).zones) == expected
    assert aws.calls["DescribeSubnets"] == (len(set(ids)) > 1)


def notifying(prefix):
    rules = {"Key": {"FilterRules": [{"Name": "prefix", "Value": prefix}]}}
    return {"LambdaFunctionConfigurations": [{"LambdaFunctionArn": fn(), "Filter": rules}]}


@cases(
    ("environment", "reply", "expected", "gap"),
    {
        "named and unfiltered": ("s3://uploads/in", notifying(""), [True], None),
        "filtered": ("uploads", notifying("in/"), [False], None),
        "another is named": ("archive", notifying(""), [False], None),
        "none is named": ("!", notifying(""), [False], None),
        "deleted meanwhile": ("uploads", GONE, [], None),
        "denied": ("uploads", DENIED, [], "GetBucketNotificationConfiguration was denied"),
    },
)
def test_a_buckets_notifications(environment, reply, expected, gap):
    notifications = crawled(
        ListFunctions=functions(configuration(Environment={"Variables": {"BUCKET": environment}})),
        ListBuckets={"Buckets": [{"Name": "uploads"}, {"Name": "far", "BucketRegion": "us-east-1"}]},
        GetBucketNotificationConfiguration=reply,
    ).notifications
    assert [value(trigger.echoes) for trigger in notifications.known()] == expected
    assert getattr(notifications.gap, "reason", None) == gap


@pytest.mark.parametrize(("protocol", "default"), [("HTTP", 30_000), ("WEBSOCKET", 29_000)])
def test_an_apis_routes_to_one_function_are_one_trigger(protocol, default):
    uris = {fn(): 9000, f"{fn()}/invocations": 5000, fn("other"): None, "https://example.com": 1}
    uris[f"arn:aws:lambda:eu-west-1:{ACCOUNT}:function:${{stageVariables.name}}"] = 7000
    inventory = crawled(
        ListFunctions=functions(),
        GetApis={"Items": [{"ApiId": "a1", "ProtocolType": protocol}]},
        GetIntegrations={"Items": [{"IntegrationUri": uri, "TimeoutInMillis": ms} for uri, ms in uris.items()]},
    )
    assert [(api.name, api.target_kind, value(api.timeout_millis)) for api in inventory.integrations.known()] == [
        ("a1", "unresolved", 7000),
        ("a1", "function", default),
        ("a1", "function", 5000),
    ]


NUMERIC = {"Filters": [{"Pattern": '{"N": [{"numeric": [">", 1]}]}'}, {"Pattern": "{}"}]}


@cases(
    ("fields", "field", "expected"),
    {
        "no filter": ({}, "dead_filters", (0, 0)),
        "a dead filter": ({"FilterCriteria": NUMERIC}, "dead_filters", (1, 2)),
        "a decrypted filter": ({"FilterCriteria": NUMERIC, "KMSKeyArn": KEY}, "dead_filters", (1, 2)),
        "an encrypted filter": ({"KMSKeyArn": KEY}, "dead_filters", "unread: a filter is encrypted"),
        "stopped": ({"State": "Disabled", "StateTransitionReason": "ESM_BAD"}, "stop_reason", "ESM_BAD"),
        "stopped by a user": ({"State": "Disabled", "StateTransitionReason": "USER_INITIATED"}, "stop_reason", None),
        "stopped earlier": ({"StateTransitionReason": "ESM_BAD"}, "stop_reason", None),
        "a result": ({"LastProcessingResult": "PROBLEM: bob@host"}, "last_processing_result", "PROBLEM: ..."),
        "no batch size": ({}, "batch_size", 10),
        "a window of 0": ({"MaximumBatchingWindowInSeconds": 0}, "batching_window", 0),
        "provisioned": ({"ProvisionedPollerConfig": {"MinimumPollers": 2}}, "maximum_pollers", 200),
    },
)
def test_a_mapping(fields, field, expected):
    (mapping,) = crawled(ListEventSourceMappings=mappings(q(), **fields)).mappings.known()
    assert value(getattr(mapping, field)) == expected


@pytest.mark.parametrize(("mode", "expected"), [(None, (5, True, -1)), ("Queue", (10, False, 0))])
def test_a_self_managed_kafka_mapping(mode, expected):
    config = {"SelfManagedKafkaEventSourceConfig": {"ConsumptionMode": mode}}
    listed = mappings(None, SelfManagedEventSource={}, Topics=["a", "b"], **config)
    (mapping,) = crawled(ListEventSourceMappings=listed).mappings.known()
    assert (mapping.kind, mapping.source) == ("kafka", "kafka:a,b")
    assert (mapping.invokes_per_poller, mapping.ordered, value(mapping.maximum_retry_attempts)) == expected


def alarms(composite_rule, **fields):
    dimensions = [{"Name": "QueueName", "Value": "dead"}]
    alarm = {"AlarmName": "full", "Namespace": "AWS/SQS", "MetricName": "Depth", "Dimensions": dimensions, **fields}
    composites = {"CompositeAlarms": [{"AlarmRule": composite_rule}]} if composite_rule else DENIED
    return lambda params: composites if "AlarmTypes" in params else {"MetricAlarms": [alarm]}


@cases(
    ("reply", "expected"),
    {
        "to a topic and more": (alarms(None, AlarmActions=[TOPIC, fn()]), (("*", TOPIC), False)),
        "actions off": (alarms('ALARM("other")', AlarmActions=[TOPIC], ActionsEnabled=False), ((), False)),
        "in a composite": (alarms(f"ALARM({arn('cloudwatch', 'alarm:full')})"), ((), True)),
        "composites are denied": (alarms(None), ((), "unread: DescribeAlarms was denied")),
    },
)
def test_an_alarm_on_a_dead_letter_queue(reply, expected):
    inventory = crawled(
        ListQueues=queue_urls("jobs"), GetQueueAttributes=redrive(deadLetterTargetArn=q("dead")), DescribeAlarms=reply
    )
    (alarm,) = inventory.alarms.known()
    assert (alarm.queue, values(alarm, "actions", "relayed")) == (q("dead"), expected)


def neighbourhood(focus, **changed):
    """Has worker on jobs and on clicks, rival on jobs, and stranger on a queue that CloudFormation named."""
    pairs = [(q(), fn()), (q(), fn("rival")), (CLICKS, fn()), (q("shop-Other-a8Zt41LmQ0cV"), fn("stranger"))]
    items = [
        {"UUID": str(n), "EventSourceArn": source, "FunctionArn": to, "State": "Enabled"}
        for n, (source, to) in enumerate(pairs)
    ]
    known_queues = ("jobs", "dead", "shop-Other-a8Zt41LmQ0cV")
    configurations = {name: configuration(name) for name in ("worker", "rival", "stranger")}
    feeding = {queue_urls("dead")["QueueUrls"][0]: {"queueUrls": queue_urls("jobs")["QueueUrls"]}}
    replies = {
        "ListFunctions": functions(*configurations.values()),
        "ListEventSourceMappings": {"EventSourceMappings": items},
        "ListQueues": queue_urls(*known_queues),
        "GetFunctionConfiguration": by("FunctionName", configurations),
        "GetQueueAttributes": by("QueueUrl", dict.fromkeys(queue_urls(*known_queues)["QueueUrls"], attributes())),
        "ListDeadLetterSourceQueues": by("QueueUrl", feeding, {}),
    }
    return CannedAws(**replies | changed).crawl(focus=focus)


def source_queues(number):
    return {"ListDeadLetterSourceQueues": {"queueUrls": queue_urls(*map(str, range(number)))["QueueUrls"]}}


@cases(
    ("focus", "changed", "expected"),
    {
        "a function, with the rivals on its sources": ("worker", {}, "012"),
        "an alias": (f"{fn('stranger')}:live", {}, "3"),
        "a queue, with its consumers' other sources": ("jobs", {}, "012"),
        "a dead-letter queue": ("dead", {}, "012"),
        "a stream's name": ("CLICKS", {}, "02"),
        "a queue's logical id": ("other", {}, "3"),
        "no such name": ("nothing", {}, ""),
        "no name at all": ("not a name", {}, ""),
        "another account's": (FOREIGN.format("sqs"), {}, ""),
        "30 queues redrive to it": ("dead", source_queues(30), ""),
        "31 queues redrive to it": ("dead", source_queues(31), None),
        "its sources are denied": ("dead", {"ListDeadLetterSourceQueues": DENIED}, None),
        "nothing is known to feed it": ("dead", source_queues(0), None),
        "the name may be a function's": ("nothing", {"GetFunctionConfiguration": DENIED}, None),
    },
)
def test_the_mappings_around_one_resource(focus, changed, expected):
    inventory = neighbourhood(focus, **changed)
    assert inventory.is_partial is (expected is not None)
    assert "".join(mapping.name for mapping in inventory.mappings.known()) == ("0123" if expected is None else expected)


def test_a_neighbourhood_keeps_only_the_senders_that_touch_it():
    listed = {"ListSubscriptions": subscribed(fn(), "lambda")}
    assert len(neighbourhood("worker", **listed).subscriptions.known()) == 1
    assert len(neighbourhood("stranger", **listed).subscriptions.known()) == 0
    assert neighbourhood("dead", **listed).subscriptions.gap.reason == "only the neighbourhood was read"
