"""The exact code to paste for each kind of change, in each language. snippets.txt holds what is expected."""

# ruff: noqa: E501 (its tables hold one case a row)

import msgspec
import pytest

from infrawise_py.fix.snippets import snippet
from infrawise_py.model.fixes import Change, SettingLocation
from infrawise_py.model.patches import Block, Kept, Note, Update
from infrawise_py.model.resource import Generated, Written
from infrawise_py.render.fix_code import code
from tests.build import arn, fn, q
from tests.tables import cases, sections

JOBS, DEAD, WORKER = "aws_sqs_queue.jobs", "aws_sqs_queue.dead", "aws_lambda_function.worker"
NEWS, POLL = "aws_sns_topic.news", arn("lambda", "event-source-mapping:1234")


def change(kind, resource, setting, value, *ends, sam_path=(), **written):
    return Change(kind, resource, setting, value, sam_path, ends, Written(**written))


def new(queue, key=None, **written):
    attributes = {"KmsMasterKeyId": key} if key else {}
    return change("new-queue", queue, "Attributes", {"MessageRetentionPeriod": 60} | attributes, **written)


def new_for_a_rule(queue, **written):
    statement = {"Resource": queue, "Condition": {"ArnEquals": {"aws:SourceArn": "Rule"}}}
    return change("new-queue", queue, "Attributes", {"Policy": {"Statement": [statement]}}, **written)


def new_for_a_topic(queue, **written):
    statement = {"Principal": {"Service": "sns.amazonaws.com"}, "Condition": {"ArnEquals": {"aws:SourceArn": "News"}}}
    attributes = {"MessageRetentionPeriod": 60, "Policy": {"Statement": [statement]}}
    return change("new-queue", queue, "Attributes", attributes, **written)


def redrive(queue, target, **written):
    return change("queue", queue, "RedrivePolicy", {"deadLetterTargetArn": target, "maxReceiveCount": 5}, **written)


def on_failure(queue):
    return {"OnFailure": {"Destination": queue}}


def invoke(function, queue, *ends, qualifier=None, **written):
    value = {"DestinationConfig": on_failure(queue)}
    if qualifier:
        function, value = f"{function}:{qualifier}", {"Qualifier": qualifier} | value
    return change("invoke-config", function, "DestinationConfig", value, *ends, **written)


def permit(service, kind, source, target, qualifier=None, **written):
    value = {"Service": service, "Target": kind} | ({"Qualifier": qualifier} if qualifier else {})
    return change("permission", f"{source}#target", "Policy", value, source, target, **written)


def mapping(id, setting, value, **written):
    return change("mapping", id, setting, value, q(), fn(), **written)


def subscribed(id, queue, *ends, **written):
    return change("subscription", id, "RedrivePolicy", {"deadLetterTargetArn": queue}, *ends, **written)


def targeted(id, queue, **written):
    return change("rule-target", id, "DeadLetterConfig", {"Arn": queue}, "Nightly", "Worker", **written)


def targeted_at(target):
    rule = arn("events", "rule/nightly")
    return change("rule-target", f"{rule}#first", "DeadLetterConfig", {"Arn": q("dead")}, rule, target)


def made(*path, id="Made", anchor=None, **overrides):
    return Generated(path, id, anchor or {}, overrides)


def setting(language, path, value=5, **more):
    location = SettingLocation("max_attempts", "file", tuple(path.split(".")), language, "file:1", **more)
    return Change("setting", "jobs", "max_attempts", value, location=location)


CAP, REPORTS = ("ScalingConfig", {"MaximumConcurrency": 5}), ("FunctionResponseTypes", ["ReportBatchItemFailures"])
UNRESERVE, POLLERS = ("ReservedConcurrentExecutions", None), ("ProvisionedPollerConfig", {"MaximumPollers": 2})
TOPIC, RULE = arn("sns", "news"), arn("events", "rule/nightly")
BOTH_OUTCOMES = {"DestinationConfig": on_failure(q("dead")) | {"OnSuccess": {"Destination": TOPIC}}}
IN_A_MODULE = 'module.worker.aws_lambda_event_source_mapping.this["jobs"]'
MODULE_FUNCTION, MODULE_QUEUE = "module.worker.aws_lambda_function.this[0]", "module.jobs.aws_sqs_queue.this[0]"
SQS_EVENT = made("functions", "worker", "sqs", anchor={"arn": "jobs"})
STREAM_EVENT = made("functions", "worker", "stream", anchor={"arn": "clicks"})
LIFT_QUEUE = made("constructs", "jobs", "queue")
NESTED = "resource.cloudflare_queue.jobs.retry_config.limits.max_attempts"
CHANGES = {
    "cli": {
        "two settings of one mapping": [mapping(POLL, *CAP), mapping(POLL, *REPORTS)],
        "two updates of one mapping": [
            mapping(POLL, *CAP), change("queue", q(), "VisibilityTimeout", 60), mapping(POLL, *REPORTS)],
        "updates of two mappings": [mapping(POLL, "MaximumRetryAttempts", -1), mapping(f"{POLL}5", "Enabled", False)],
        "updates of two queues": [change("queue", q(name), "VisibilityTimeout", 60) for name in ("jobs", "mail")],
        "leaving provisioned mode": [mapping(POLL, "ProvisionedPollerConfig", {}), mapping(POLL, *CAP)],
        "a reservation, and none": [change("function", fn(), "ReservedConcurrentExecutions", 0), change("function", fn("other"), *UNRESERVE)],
        "managed encryption": [change("queue", q(), "SqsManagedSseEnabled", True)],
        "permissions of each kind of sender": [
            permit("events", "function", RULE, fn()), permit("s3", "function", "arn:aws:s3:::uploads", fn()), permit("sns", "function", TOPIC, fn(), "live")],
        "a queue's policy and a topic's": [permit("sns", "queue", TOPIC, q()), permit("events", "topic", RULE, TOPIC)],
        "a failure queue with its role's grant": [
            change("new-queue", q("dead"), "Attributes", {"FifoQueue": True}, "arn:aws:iam::111111111111:role/team/worker"), invoke(fn(), q("dead"), qualifier="live")],
        "a target on another bus": [targeted(arn("events", "rule/shop/nightly#first"), q("dead"))],
        "a subscription": [subscribed(f"{TOPIC}:1", q("dead"), TOPIC, fn())],
    },
    "sam": {
        "a deployed mapping": [change("mapping", POLL, *CAP, q("mail-jobs"), fn("send-mail"))],
        "a deployed subscription of a queue": [subscribed(f"{TOPIC}:1", q("dead"), TOPIC, q("mail-jobs"))],
        "a deployed rule's target that is no function": [targeted_at(arn("events", "event-bus/far"))],
        "a deployed function's two outcomes": [change("invoke-config", fn(), "EventInvokeConfig", BOTH_OUTCOMES)],
        "a deployed alias's two outcomes": [change("invoke-config", f"{fn()}:live", "EventInvokeConfig", BOTH_OUTCOMES | {"Qualifier": "live"})],
        "a declared function's two outcomes": [change("invoke-config", "Worker", "EventInvokeConfig", BOTH_OUTCOMES)],
        "a subscription of its own": [subscribed("Own", "Dead", "News", "Worker")],
        "a mapping of another template": [mapping("other.yaml#Poll", *CAP)],
        "a target whose id has a variable": [targeted("Nightly#${Stage}", "Dead")],
        "a topic's queue": [new_for_a_topic("Dead")],
        "the queue of a parameter's topic": [new_for_a_topic("Dead", references={"News": {"Ref": "TopicArn"}})],
        "a topic's permission": [permit("sns", "function", "News", "Worker")],
        "a rule's permission": [permit("events", "function", "Nightly", "Worker")],
        "a deployed bucket's permission": [permit("s3", "function", "arn:aws:s3:::uploads", fn())],
        "a sender of another template": [permit("events", "function", "other.yaml#Nightly", "Worker")],
        "a queue's first policy": [permit("sns", "queue", "News", "Jobs")],
        "a deployed queue's policy": [permit("sns", "queue", TOPIC, q())],
        "a topic's first policy": [permit("s3", "topic", "Uploads", "News")],
        "a topic's present policy": [permit("events", "topic", "Nightly", "News", holder="Own")],
        "a key that is named here": [new("Dead", "Key", references={"Key": {"Ref": "Key"}})],
        "a key that has no name here": [new("Dead", "Key", references={"Key": None})],
        "a key's alias": [new("Dead", "alias/own")],
        "a deployed key, for code": [new("Dead", "alias/own", labels={q(): "Jobs"})],
        "a key of code in another language": [new("Dead", "alias/own", language="sam")],
        "no reservation": [change("function", "Worker", *UNRESERVE)],
        "a reservation of 0": [change("function", "Worker", "ReservedConcurrentExecutions", 0)],
        "managed encryption": [change("queue", "Jobs", "SqsManagedSseEnabled", True)],
        "a key of another stack": [new("Dead", "keys.yaml#Key")],
        "a target that cannot be named": [redrive("Jobs", "Dead", references={"Dead": None})],
        "a stream event's failures": [mapping("Poll", "DestinationConfig", on_failure("Dead"), sam_path=("Worker", "E"))],
        "what SAM makes by itself": [change("queue", "Jobs", "VisibilityTimeout", 60, sam_path=("Worker", "E", "Queue"))],
        "new invoke settings": [invoke("Worker", "Dead")],
        "an alias's invoke settings": [invoke("Worker", "Dead", qualifier="live")],
        "an alias that is not known": [invoke("Worker", "Dead", qualifier="${Alias}")],
        "declared invoke settings": [invoke("Worker", "Dead", "Settings")],
        "a SAM function's invoke settings": [invoke("Worker", "Dead", qualifier="live", sam_path=("Worker",))],
        "a rule's target": [targeted("Nightly#first", "Dead")],
        "a subscription inside its topic": [subscribed("News#lambda", "Dead", "News", "Worker")],
        "a destination that cannot be named": [invoke("Worker", "Dead", references={"Dead": None})],
        "a bucket's permission": [permit("s3", "function", "Uploads", "Worker")],
        "a topic's permission on a deployed alias": [permit("sns", "function", arn("sns", "news"), fn(), "live")],
        "a policy in another template": [permit("sns", "queue", "News", "Jobs", holder="other.yaml#Policy")],
        "a policy for a parameter's queue": [permit("sns", "queue", "News", "Jobs", references={"Jobs": {"Ref": "Arn"}})],
    },
    "serverless": {
        "a reservation of 0": [change("function", "worker", "ReservedConcurrentExecutions", 0, generated=made("functions", "worker"))],
        "no reservation": [change("function", "worker", *UNRESERVE, generated=made("functions", "worker"))],
        "two keys of one event": [mapping("Poll", *CAP, generated=SQS_EVENT), mapping("Poll", *REPORTS, generated=SQS_EVENT)],
        "a stream's failures": [new("Dead"), mapping("Poll", "DestinationConfig", on_failure("Dead"), generated=STREAM_EVENT)],
        "a setting without a key": [mapping("Poll", *POLLERS, generated=SQS_EVENT)],
        "the same, under an id that varies": [mapping("Poll", *POLLERS, generated=made("functions", "worker", "sqs", id=""))],
        "a setting that is overridden": [mapping("Poll", *CAP, generated=made("functions", "worker", "sqs", ScalingConfig="Resources"))],
        "a function's destinations": [invoke("worker", "Dead", generated=made("functions", "worker"))],
        "a topic's event": [subscribed("Sub", "Dead", "News", "worker", generated=made("functions", "worker", "sns", anchor={"topicName": "news"}))],
        "a bus's event": [targeted("Rule#first", "Dead", generated=made("functions", "worker", "eventBridge", anchor={"eventBus": "shop"}))],
        "a schedule": [targeted("Rule#first", "Dead", generated=made("functions", "worker", "schedule"))],
        "a rule's queue": [new_for_a_rule("Dead", generated=made("functions", "worker", "schedule"))],
        "the queue of a rule whose id varies": [new_for_a_rule("Dead", generated=made("functions", "worker", "eventBridge", id=""))],
        "a topic's queue": [new_for_a_topic("Dead", generated=made("functions", "worker", "sns"))],
        "the author's invoke settings": [invoke("worker", "Dead", "Own", generated=made("functions", "worker"))],
        "an event's permission": [permit("sns", "queue", "News", "Jobs", generated=made("functions", "worker", "sns"))],
        "a topic's event that is overridden": [subscribed("Sub", "Dead", "News", "worker", generated=made("functions", "worker", "sns", RedrivePolicy="extensions"))],
        "a construct's queue that is overridden": [change("queue", "Jobs", "VisibilityTimeout", 60, generated=made("constructs", "jobs", "queue", VisibilityTimeout="Resources"))],
        "a construct's new target": [new("Dead"), redrive("Jobs", "Dead", generated=LIFT_QUEUE)],
        "a construct's retries": [redrive("Jobs", "Dead", generated=LIFT_QUEUE)],
        "a construct's queue": [change("queue", "Jobs", "VisibilityTimeout", 60, generated=LIFT_QUEUE)],
        "a construct's cap": [mapping("Poll", *CAP, generated=made("constructs", "jobs"))],
    },
    "terraform": {
        "no reservation": [change("function", WORKER, *UNRESERVE)],
        "no cap": [mapping("aws_lambda_event_source_mapping.poll", "ScalingConfig", {})],
        "managed encryption": [change("queue", JOBS, "SqsManagedSseEnabled", True)],
        "a name that starts with a digit": [change("queue", q("2nd-jobs"), "VisibilityTimeout", 60)],
        "the longest prefix": [new(f"aws_sqs_queue.{'j' * 49}")],
        "a queue for each instance": [new(f'{DEAD}["a"]', repeat="for_each = var.all"), redrive(f'{JOBS}["a"]', f'{DEAD}["a"]')],
        "instances from a plan": [new(f"{DEAD}[0]"), redrive(f"{JOBS}[0]", f"{DEAD}[0]")],
        "a target of another instance": [redrive(f"{JOBS}[0]", f"{DEAD}[1]")],
        "a target in another module": [redrive(JOBS, f"module.a.{DEAD}")],
        "a new target in another module": [new(f"module.a.{DEAD}"), redrive(JOBS, f"module.a.{DEAD}")],
        "a new target for a policy apart": [new(DEAD), redrive(JOBS, DEAD, holder="aws_sqs_queue_redrive_policy.own")],
        "an alias's invoke settings": [invoke(WORKER, DEAD, qualifier="live")],
        "declared invoke settings": [invoke(WORKER, DEAD, "aws_lambda_function_event_invoke_config.own")],
        "invoke settings in another module": [invoke(WORKER, DEAD, "module.a.aws_lambda_function_event_invoke_config.own")],
        "a permission on an alias": [permit("sns", "function", NEWS, WORKER, "live")],
        "a sender that cannot be named": [permit("sns", "function", "var.topic", WORKER)],
        "a queue's first policy": [permit("sns", "queue", NEWS, JOBS)],
        "a queue's present policy": [permit("sns", "queue", NEWS, JOBS, holder="aws_sqs_queue_policy.own")],
        "a topic's first policy": [permit("events", "topic", "aws_cloudwatch_event_rule.nightly", NEWS)],
        "a queue that has no URL here": [permit("sns", "queue", NEWS, "jobs", references={"jobs": "${var.queue}"})],
        "one instance's target, for a single queue": [redrive(JOBS, f"{DEAD}[1]"), new(f"{DEAD}[1]")],
        "a single target, for each instance": [redrive(f"{JOBS}[0]", DEAD)],
        "a permission on an alias that the code names": [permit("sns", "function", NEWS, WORKER, "live", references={WORKER: "${aws_lambda_alias.live.arn}"})],
        "a target in the caller": [redrive(f"module.a.{JOBS}", DEAD)],
        "a target beside it": [redrive(JOBS, DEAD)],
        "a permission in a module": [permit("sns", "function", f"module.a.{NEWS}", f"module.a.{WORKER}")],
        "a permission for each instance": [permit("sns", "function", f"{NEWS}[0]", f"{WORKER}[0]", repeat="count = 2")],
        "a topic's present policy": [permit("events", "topic", "aws_cloudwatch_event_rule.nightly", NEWS, holder="aws_sns_topic_policy.own")],
        "a deployed queue's policy": [permit("sns", "queue", arn("sns", "our-daily-news"), q())],
        "a module's two queues": [
            change("queue", id, "MessageRetentionPeriod", 60, module="sqs") for id in (MODULE_QUEUE, MODULE_QUEUE.replace("this", "dlq"))],
        "a module's receives": [redrive(MODULE_QUEUE, DEAD, module="sqs")],
        "a module's DLQ with one of its own": [redrive(MODULE_QUEUE.replace("this", "dlq"), DEAD, module="sqs")],
        "a module's function": [
            change("function", MODULE_FUNCTION, *pair, module="lambda") for pair in (UNRESERVE, ("Timeout", 9))],
        "a module's mapping": [mapping(IN_A_MODULE, *pair, module="lambda") for pair in (CAP, REPORTS)],
        "a module's failures": [
            new(DEAD, module="lambda"), invoke(MODULE_FUNCTION, DEAD, module="lambda"),
            mapping(IN_A_MODULE, "DestinationConfig", on_failure(DEAD), module="lambda")],
        "a module's failures, to an old queue": [invoke(MODULE_FUNCTION, DEAD, module="lambda")],
        "a module's subscription": [
            new(DEAD, module="sns"), subscribed('module.news.aws_sns_topic_subscription.this["a"]', DEAD, NEWS, WORKER, module="sns")],
        "a setting in blocks": [setting("terraform", NESTED), setting("terraform", NESTED.replace("max_", "min_"), 1)],
        "a setting in an object": [setting("terraform", NESTED, is_in_an_object=True)],
        "a setting with an example": [setting("terraform", NESTED, example="retry_config {}")],
    },
    "pulumi": {
        "no reservation": [change("function", "worker (Function 2)", *UNRESERVE)],
        "no cap": [mapping("poll", "ScalingConfig", {})],
        "a rule's queue": [new_for_a_rule("dead")],
        "a count of receives": [redrive("jobs", "dead", holder="own")],
        "a new queue with a key": [new("2nd-dead", "key"), redrive("jobs", "2nd-dead")],
        "new invoke settings": [invoke("worker", "dead", qualifier="live")],
        "declared invoke settings": [invoke("worker", q("dead"), "own")],
        "a permission": [permit("sns", "function", "news", "mail-worker")],
        "a queue's first policy": [permit("sns", "queue", "news", "jobs")],
        "a topic's first policy": [permit("events", "topic", "nightly", "news")],
        "a topic's present policy": [permit("events", "topic", "nightly", "news", holder="own")],
        "a setting in blocks": [setting("pulumi", NESTED)],
        "a setting with an example": [setting("pulumi", NESTED, example="retry_config {}")],
    },
}  # fmt: skip


ROWS = {
    f"{language}: {name}": (language, changes) for language in CHANGES for name, changes in CHANGES[language].items()
}
EXPECTED = sections("snippets.txt")


def printed(language, changes):
    saved = msgspec.json.decode(msgspec.json.encode(changes), type=list[Change])  # As a saved report has them.
    snippet = code(saved, language, "cloudflare" if changes[0].location else "aws")
    return snippet.text if snippet else "(no code)"


@pytest.mark.parametrize("name", ROWS | EXPECTED)
def test_the_snippet(name):
    assert printed(*ROWS[name]) == EXPECTED[name]


CONSUMERS = ("queues", "consumers", 0)
PRINTED = {
    "TOML, each table once": (
        "toml", [Update(CONSUMERS, {"a": 1, "b": "x"}), Note("Words."), Update(CONSUMERS, {"a": 1, "b": "x"}), Update(("t", 0), {"c": True})],
        '[[queues.consumers]]\n# ...\na = 1\nb = "x"\n\n[[t]]\n# ...\nc = true'),
    "JSON, from its last numbered item": ("json", [Update((*CONSUMERS, "inner"), {"a": 1})], '{\n  "inner": {\n    "a": 1\n  }\n}'),
    "two patches of one block": (
        "terraform", [Update(("resource", "q", "a"), {"b": Block({"c": 1})}), Update(("resource", "q", "a"), {"b": Block({"d": 2}), "e": Block({})})],
        'resource "q" "a" {\n  # ...\n  b {\n    c = 1\n    d = 2\n  }\n\n  e {\n  }\n}'),
    "what is kept in a program": ("pulumi", [Update(("a",), {"b": Kept(1)})], '// In the arguments of "a":\nb: 1,'),
}  # fmt: skip


@cases(("language", "patches", "expected"), PRINTED)
def test_how_patches_are_printed(language, patches, expected):
    assert snippet(patches, language) == expected
