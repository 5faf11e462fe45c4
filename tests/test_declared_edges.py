"""Choices among deployments, limits and unread code, as they show in the model that a lint stores."""

from itertools import pairwise

from tests.code import linted
from tests.declared_model import items
from tests.declared_stacks import MAYBE, answer, document, resource, rows, stack, stored_scopes
from tests.twins.neighbours import BROKEN, remote, subscriber
from tests.twins.terraform import block

JOBS = resource("Jobs", "SQS::Queue", "QueueName: jobs")
POLL = resource("Poll", "Lambda::EventSourceMapping", "EventSourceArn: !ImportValue Out, FunctionName: !Ref Q")


def subscription(endpoint="!GetAtt Jobs.Arn"):
    topic = resource("News", "SNS::Topic")
    return topic + resource("Sub", "SNS::Subscription", f"TopicArn: !Ref News, Protocol: sqs, Endpoint: {endpoint}")


def queue_policy(queue, written=None):
    written = written or document("sqs:*", more="Principal: {Service: s3.amazonaws.com}")
    return resource("Policy", "SQS::QueuePolicy", f"Queues: [{queue}], PolicyDocument: {written}")


def only_subscription(files):
    (stored,) = items(linted(files), "subscriptions").values()
    return stored


@rows(
    ("in_owner", "in_user", "expected"),
    {
        "in the sender's stack": ("", queue_policy("!ImportValue Out"), {"Jobs": "Policy"}),
        "in the queue's stack": (queue_policy("!Ref Jobs"), "", {"Jobs": "a.yaml#Policy"}),
        "nowhere": ("", "", None),
        "one that admits it": (queue_policy("!Ref Jobs", document("sqs:*", more="Principal: '*'")), "", None),
    },
)
def test_the_policy_to_which_a_fix_would_add(in_owner, in_user, expected):
    files = {
        "a.yaml": stack(JOBS, in_owner, Out="!GetAtt Jobs.Arn"),
        "b.yaml": stack(subscription("!ImportValue Out"), in_user),
    }
    assert only_subscription(files).get("written", {}).get("policies") == expected


def test_a_policy_on_another_stacks_queue_is_not_on_this_one():
    files = {
        "a.yaml": stack(resource("Mail", "SQS::Queue"), Out="!Ref Mail"),
        "b.yaml": stack(JOBS, subscription(), queue_policy("!ImportValue Out")),
    }
    assert only_subscription(files)["admission"] == "no policy"


def test_a_target_in_two_stacks_is_not_judged():
    files = {"a.yaml": stack(JOBS, Out="!GetAtt Jobs.Arn"), "c.yaml": stack(subscription("!ImportValue Out"))}
    stored = only_subscription(files | {"b.yaml": files["a.yaml"]})
    assert answer(stored, "admission") == "? Out is declared more than once, in a.yaml and b.yaml"


HANDED = "? aws_sqs_queue.it is handed to module.grant, a remote module that is not fetched"


@rows(
    ("name", "sibling", "expected"),
    {
        "a broken root": (
            "jobs",
            BROKEN,
            "? iam/main.tf could not be read, and may hold a policy for aws_sqs_queue.it",
        ),
        "a broken root, and no name": ("", BROKEN, "no policy"),
        "a module that is given its name": ("jobs", remote("allow", '"jobs"'), HANDED),
        "a module that is given its URL": ("jobs", remote("allow", '"https://sqs.a/1/jobs"'), HANDED),
        "a module that is given another name": ("jobs", remote("allow", '"old-jobs"'), "no policy"),
    },
)
def test_unread_code_beside_a_queue(name, sibling, expected):
    files = {"app/main.tf": subscriber(f'name = "{name}"' if name else ""), "iam/main.tf": sibling}
    assert answer(only_subscription(files), "admission") == expected


def test_a_macro_may_give_any_queue_a_policy():
    stored = only_subscription({"t.yaml": "Transform: Expand\n" + stack(JOBS, subscription())})
    assert answer(stored, "admission") == "? the macro Expand is not expanded"


@rows(
    ("written", "expected"),
    {
        "an input": ("!Ref P", "? a policy has a condition or a form that cannot be judged"),
        "a statement that is text": ("{Statement: [a]}", "? a policy has a condition or a form that cannot be judged"),
    },
)
def test_a_policy_that_is_not_read_has_no_digest(written, expected):
    stored = items(linted({"t.yaml": stack(JOBS, queue_policy("!Ref Jobs", written))}), "attachments")
    assert answer(stored["Policy#Jobs"], "digest") == expected


def test_a_queues_own_policy_and_a_buckets_notifications_in_terraform():
    statement = '{ Effect = "Allow", Principal = "*", Action = "sqs:*", Resource = "*" }'
    text = subscriber("", f"policy = jsonencode({{ Statement = [{statement}] }})")
    text += block("aws_s3_bucket") + block("aws_s3_bucket_notification", "bucket = aws_s3_bucket.it.id")
    report = linted({"main.tf": text})
    assert [item["admission"] for item in items(report, "subscriptions").values()] == ["allows"]
    attached = [
        (item["target"], item["setting"], len(item["digest"])) for item in items(report, "attachments").values()
    ]
    assert attached == [("aws_s3_bucket.it", "notifications", 12)]


def test_callers_that_are_known_only_from_a_permission():
    def permission(id, more=""):
        granted = "Action: 'lambda:InvokeFunction', Principal: logs.amazonaws.com"
        return resource(id, "Lambda::Permission", f"FunctionName: !Ref Worker, {granted}, {more}")

    permissions = (permission("A"), permission("B", "Qualifier: !Ref P"), permission("C", "Qualifier: live"))
    stored = items(linted({"t.yaml": stack(resource("Worker", "Lambda::Function"), *permissions)}), "callers")
    assert [(item["kind"], item.get("qualifier")) for item in stored.values()] == [("logs", None), ("logs", "live")]


@rows(("relays", "is_joined"), {"at the limit": (29, True), "past it": (30, False)})
def test_how_many_exports_are_followed(relays, is_joined):
    names = ["Out", *(f"Out{n}" for n in range(relays))]
    exports = {name: f"!ImportValue {following}" for name, following in pairwise(names)}
    files = {"a.yaml": stack(JOBS, **exports, **{names[-1]: "!GetAtt Jobs.Arn"}), "b.yaml": stack(POLL)}
    assert (items(linted(files), "mappings")["Poll"]["source"] == "Jobs") is is_joined


def samconfig(**seconds_by_stage):
    section = '[{}.deploy.parameters]\nparameter_overrides = "P={}"\n'
    return "".join(section.format(*setting) for setting in seconds_by_stage.items())


DIFFERS = "Out differs between the deployments of a/template.yaml"


@rows(
    ("of_owner", "expected"),
    {
        "its own stage": ({"dev": 1, "prod": 2}, ([2], [])),
        "other stages that agree": ({"dev": 1, "test": 1}, ([1], [])),
        "other stages that differ": ({"dev": 1, "test": 2}, ([], [DIFFERS])),
    },
)
def test_which_of_an_owners_deployments_a_stage_meets(of_owner, expected):
    files = {
        "a/template.yaml": stack(resource("Jobs", "SQS::Queue", "VisibilityTimeout: !Ref P"), Out="!GetAtt Jobs.Arn"),
        "a/samconfig.toml": samconfig(**of_owner),
        "b/template.yaml": stack(POLL),
        "b/samconfig.toml": samconfig(prod=0),
    }
    scope = stored_scopes(linted(files))[-1]
    seconds = [queue["visibilityTimeout"] for queue in scope["listings"]["queues"].get("borrowed", [])]
    assert (seconds, list(scope["gaps"].values())) == expected


def test_an_owner_meets_one_deployment_of_each_user():
    """It is that of its own stage, and a user with no stage is met by all."""
    sized = POLL.replace("FunctionName", "BatchSize: !Ref P, FunctionName")
    files = {
        "a/template.yaml": stack(resource("Jobs", "SQS::Queue", "VisibilityTimeout: !Ref P"), Out="!GetAtt Jobs.Arn"),
        "a/samconfig.toml": samconfig(prod=1),
        "b/template.yaml": stack(sized),
        "b/samconfig.toml": samconfig(dev=2, prod=3),
        "c.yaml": stack(POLL),
    }
    owners = [scope for scope in stored_scopes(linted(files)) if scope["scope"].startswith("a/")]
    sizes = [{mapping["batchSize"] for mapping in scope["listings"]["mappings"]["borrowed"]} for scope in owners]
    assert sizes == [{3, 10}]


def test_a_function_that_may_exist_keeps_no_dead_letter_queue():
    function = resource("F", "Lambda::Function", "DeadLetterConfig: {TargetArn: !GetAtt Jobs.Arn}", MAYBE)
    assert "deadLetterTarget" not in items(linted({"t.yaml": stack(JOBS, function)}), "functions")["F"]


def test_a_resource_that_the_model_lacks_is_not_joined():
    owner = stack(JOBS, resource("Cluster", "ECS::Cluster"), Out="!GetAtt Cluster.Arn")
    assert items(linted({"a.yaml": owner, "b.yaml": stack(POLL)}), "mappings")["Poll"]["source"] == "!ImportValue Out"
