"""What a stack's model takes from other stacks, and what it leaves open for code that it cannot see."""

import json

from tests.code import linted, poller_hcl
from tests.declared_model import items
from tests.declared_stacks import MAYBE, OWN, UNKNOWN_INPUT, answer, nested, resource, rows, stack, stored_scopes
from tests.twins.neighbours import remote

JOBS = resource("Jobs", "SQS::Queue", "QueueName: jobs")
WORKER = resource("Worker", "Lambda::Function", "FunctionName: worker")
LIVE = resource("Live", "Lambda::Alias", "Name: live, FunctionName: !Ref Worker")


def poll(source="!GetAtt Jobs.Arn", function="!Ref Worker", id="Poll", more=""):
    return resource(id, "Lambda::EventSourceMapping", f"EventSourceArn: {source}, FunctionName: {function}, {more}")


def rule(target):
    return resource("Rule", "Events::Rule", f"Targets: [{{Id: a, Arn: {target}}}]")


def scope_of(report, source):
    (scope,) = (scope for scope in stored_scopes(report) if scope["scope"].startswith(source))
    return scope


def uses_left_open(scope):
    """Returns the ids that unseen code may use, by the kind of use."""
    by_use = {"any": scope["handedOut"]} | scope["handedOutFor"]
    return {use: sorted(gaps) for use, gaps in by_use.items() if gaps}


def test_both_ends_of_a_trigger_are_learned_from_their_stack():
    stream = resource("Clicks", "Kinesis::Stream")
    owner = stack(WORKER, LIVE, stream, Alias="!Ref Live", Plain="!GetAtt Worker.Arn", Stream="!GetAtt Clicks.Arn")
    user = stack(
        poll("!ImportValue Stream", "!ImportValue Alias"),
        poll("!ImportValue Stream", "'worker:blue'", "Blue"),
        poll("!ImportValue Nothing", "!ImportValue Plain", "Plain"),
        rule("!ImportValue Alias"),
    )
    report = linted({"a.yaml": owner, "b.yaml": user})
    stored = items(report, "mappings")
    assert {id: (item["function"], item.get("qualifier"), item["kind"]) for id, item in stored.items()} == {
        "Poll": ("Worker", "live", "kinesis"),
        "Blue": ("Worker", "blue", "kinesis"),
        "Plain": ("Worker", None, "sqs"),
    }
    target = items(report, "rule_targets")["Rule#a"]
    assert (target["target"], target["qualifier"], target["targetKind"]) == ("Worker", "live", "function")


def test_a_function_comes_with_its_aliases_and_destinations_under_ids_that_are_free():
    destinations = "OnFailure: {Destination: !GetAtt Failed.Arn}, OnSuccess: {Destination: !GetAtt Done.Arn}"
    retries = f"FunctionName: !Ref Worker, Qualifier: $LATEST, DestinationConfig: {{{destinations}}}"
    queues = [resource(id, "SQS::Queue") for id in ("Failed", "Done", "Unused")]
    config = resource("Retries", "Lambda::EventInvokeConfig", retries)
    owner = stack(WORKER, LIVE, config, *queues, Out="!GetAtt Worker.Arn")
    user = stack(resource("Worker", "Lambda::Function"), queues[0], rule("!ImportValue Out"))
    scope = scope_of(linted({"a.yaml": owner, "b.yaml": user}), "b.yaml")
    assert sorted(scope["borrowed"]) == ["Done", "a.yaml#Failed", "a.yaml#Worker", "a.yaml#Worker:live"]
    (function,) = scope["listings"]["functions"]["borrowed"]
    (stored,) = function["invokeConfigs"]
    assert (stored["onFailure"], stored["onSuccess"]) == ("a.yaml#Failed", "Done")
    assert uses_left_open(scope) == {use: ["Done", "a.yaml#Failed"] for use in ("polling", "pushing", "dead-letters")}


def test_a_queue_comes_with_its_other_consumers_and_their_warm_capacity_but_not_their_other_triggers():
    warm = "Name: live, FunctionName: !Ref Worker, ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 1}"
    others = resource("Live", "Lambda::Alias", warm) + poll("!Ref P", id="Unrelated")
    owner = stack(JOBS, WORKER, poll(), others, Out="!GetAtt Jobs.Arn")
    scope = scope_of(linted({"a.yaml": owner, "b.yaml": stack(poll("!ImportValue Out", "!Ref Q", "Rival"))}), "b.yaml")
    counts = {name: len(listing["borrowed"]) for name, listing in scope["listings"].items() if "borrowed" in listing}
    assert counts == {"queues": 1, "mappings": 1, "functions": 1, "versions": 1, "warm_capacity": 1}
    assert scope["handedOutFor"]["polling"] == {"Worker": "what else uses Worker is judged in a.yaml"}


HIDDEN = "the template of Child is not among the files"


@rows(
    ("in_owner", "expected"),
    {
        "by nobody": ("", {}),
        "by its owner": (nested("gone.yaml", "In: !Ref Jobs"), {"Jobs": HIDDEN}),
    },
)
def test_a_queue_that_is_handed_out_is_so_in_every_stack(in_owner, expected):
    user = stack(poll("!ImportValue Out", "!Ref Q"))
    report = linted({"a.yaml": stack(JOBS, in_owner, Out="!GetAtt Jobs.Arn"), "b.yaml": user})
    assert [scope["handedOut"] for scope in stored_scopes(report)] == [expected, expected]


def test_a_queue_that_a_user_hands_out_is_so_in_its_own_stack_too():
    looked_up = 'data "aws_sqs_queue" "q" { name = "jobs" }\n' + poller_hcl(source="data.aws_sqs_queue.q.arn")
    report = linted({"a.yaml": stack(JOBS), "b/main.tf": looked_up + remote("consumer", "data.aws_sqs_queue.q.arn")})
    assert [list(scope["handedOut"]) for scope in stored_scopes(report)] == [["Jobs"], ["Jobs"]]


def arn_of_queue(name):
    return f"!Sub 'arn:aws:sqs:{OWN}:{name}'"


@rows(
    ("name", "is_joined"),
    {
        "a written name": ("jobs", True),
        "a name with an input": ("${P}-jobs", True),
        "an input alone": ("${P}", False),
        "a name with the stack's": ("${AWS::StackName}-jobs", False),
        "a name with a reference": ("${Worker}-jobs", False),
    },
)
def test_which_names_mean_the_same_in_another_stack(name, is_joined):
    owner = stack(WORKER, resource("Jobs", "SQS::Queue", f"QueueName: !Sub '{name}'"))
    user = stack(resource("Worker", "Lambda::Function"), poll(arn_of_queue(name)))
    assert (items(linted({"a.yaml": owner, "b.yaml": user}), "mappings")["Poll"]["source"] == "Jobs") is is_joined


def test_a_name_in_two_stacks_is_unreachable():
    user = stack(WORKER, poll(arn_of_queue("jobs")))
    scope = scope_of(linted({"a.yaml": stack(JOBS), "b.yaml": stack(JOBS), "c.yaml": user}), "c.yaml")
    assert list(scope["gaps"].values()) == ["jobs is declared more than once, in a.yaml and b.yaml"]


@rows(
    ("output", "expected"),
    {
        "a resource": ({"Out": "!GetAtt Jobs.Arn"}, ({"Jobs": "a.yaml"}, 0)),
        "no such output": ({"Other": "!GetAtt Jobs.Arn"}, ({}, 0)),
        "a choice": ({"Out": "!If [Maybe, !GetAtt Jobs.Arn, !Ref P]"}, ({}, 1)),
        "an import of itself": ({"Out": "!ImportValue Out"}, ({}, 0)),
    },
)
def test_what_a_nested_stacks_output_leads_to(output, expected):
    parent = stack(WORKER, nested("a.yaml", ""), poll("!GetAtt Child.Outputs.Out"))
    scope = scope_of(linted({"a.yaml": stack(JOBS, **output), "b.yaml": parent}), "b.yaml")
    assert (scope.get("borrowed", {}), len(scope["unreachable"])) == expected


def test_a_service_reads_anothers_output_by_its_stacks_name():
    head = "provider: {name: aws, stage: dev}\n"
    resources = "resources: {Resources: {Jobs: {Type: AWS::SQS::Queue}}, Outputs: {Out: {Value: !GetAtt Jobs.Arn}}}"
    functions = "functions: {worker: {events: [{sqs: '${cf:shop-dev.Out}'}]}}"
    files = {
        "a/serverless.yml": f"service: shop\n{head}{resources}",
        "b/serverless.yml": f"service: b\n{head}{functions}",
    }
    assert [item["source"] for item in items(linted(files), "mappings").values()] == ["Jobs"]


EITHER = "!If [Maybe, !GetAtt Jobs.Arn, !Ref P]"
DEAD_LETTERS = "DeadLetterConfig: {TargetArn: %s}"


@rows(
    ("added", "expected"),
    {
        "a function's name": (nested("gone.yaml", "In: worker"), {"any": ["Worker"]}),
        "an alias": (LIVE + nested("gone.yaml", "In: !Ref Live"), {"any": ["Worker"]}),
        "an alias of one of two functions": (
            LIVE.replace("!Ref Worker", "!If [Maybe, !Ref Worker, !Ref P]") + nested("gone.yaml", "In: !Ref Live"),
            {"any": ["Worker"]},
        ),
        "one of two sources": (poll(EITHER), {"polling": ["Jobs"]}),
        "an ARN in some account": (poll("'arn:aws:sqs:eu-west-1:111122223333:jobs'"), {"polling": ["Jobs"]}),
        "one of two dead-letter queues": (
            resource("F", "Lambda::Function", DEAD_LETTERS % EITHER),
            {"dead-letters": ["Jobs"]},
        ),
        "a function that may exist": (
            resource("F", "Lambda::Function", DEAD_LETTERS % "!GetAtt Jobs.Arn", MAYBE),
            {"dead-letters": ["Jobs"]},
        ),
    },
)
def test_what_a_template_leaves_open(added, expected):
    assert uses_left_open(scope_of(linted({"t.yaml": stack(JOBS, WORKER, added)}), "t.yaml")) == expected


def test_of_a_resource_that_may_exist_only_a_functions_lack_of_a_failure_path_is_known():
    report = linted(
        {"t.yaml": stack(resource("F", "Lambda::Function", "", MAYBE), resource("Jobs", "SQS::Queue", "", MAYBE))}
    )
    assert items(report, "functions")["F"]["deadLetterTarget"] is None
    assert "deadLetterTarget" not in items(report, "queues")["Jobs"]


LOOP = """
variable "unknown" {}
resource "aws_sqs_queue" "a" {}
resource "aws_sqs_queue" "b" {}
resource "aws_sns_topic_subscription" "many" {
  for_each = var.unknown
  protocol = %s
  endpoint = aws_sqs_queue.a.arn
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.b.arn })
}
"""
ONLY_FAILURES = {"dead-letters": ["aws_sqs_queue.b"]}
BOTH = ONLY_FAILURES | {"pushing": ["aws_sqs_queue.a"]}


@rows(
    ("protocol", "expected"),
    {"a queue": ('"SQS"', BOTH), "unknown": ("each.value", BOTH), "mail": ('"email"', ONLY_FAILURES)},
)
def test_what_subscriptions_that_cannot_be_listed_may_use(protocol, expected):
    (scope,) = stored_scopes(linted({"main.tf": LOOP % protocol}))
    assert uses_left_open(scope) == expected


def test_how_far_references_are_followed():
    """Each alias names the one before it, and the first names the function."""
    aliases = [resource(f"A{n}", "Lambda::Alias", f"Name: a{n}, FunctionName: !Ref A{n - 1}") for n in (2, 3)]
    first = resource("A1", "Lambda::Alias", "Name: a1, FunctionName: !Ref Worker")
    version = resource("V", "Lambda::Version", "FunctionName: !Ref Worker")
    mappings = [poll(function=f"!Ref {id}", id=f"To{id}") for id in ("A1", "A2", "A3", "V")]
    stored = items(linted({"t.yaml": stack(JOBS, WORKER, first, *aliases, version, *mappings)}), "mappings")
    assert {id: (item["function"], item["qualifier"]) for id, item in stored.items()} == {
        "ToA1": ("Worker", "a1"),
        "ToA2": ("Worker", "a2"),
        "ToA3": ("A1.FunctionName", "a3"),
        "ToV": ("Worker", "V"),
    }


def test_a_concealed_name_joins_but_is_never_shown():
    head = "Parameters: {S: {Type: String, NoEcho: true, Default: hunter-two}}\nResources:\n"
    written = {"Name": "${S}", "Alias": "${S}:live", "Hidden": "worker:${S}", "Outside": "x-${S}:live"}
    mappings = [poll(function=f"!Sub '{text}'", id=id) for id, text in written.items()]
    secret = resource("Secret", "Lambda::Function", "FunctionName: hunter-two")
    stored = items(linted({"t.yaml": head + "".join([JOBS, WORKER, LIVE, secret, *mappings])}), "mappings")
    assert {id: (item["function"], item.get("qualifier")) for id, item in stored.items()} == {
        "Name": ("Secret", None),
        "Alias": ("Secret", "live"),
        "Hidden": ("Worker", "the qualifier in worker:${S}"),
        "Outside": ("x-${S}", "live"),
    }


@rows(
    ("source", "kind"),
    {
        "its ARN": ("aws_ecs_cluster.it.arn", "other"),
        "another attribute": ("aws_ecs_cluster.it.tags.a", "unresolved"),
    },
)
def test_a_target_of_a_type_that_no_rule_looks_at(source, kind):
    text = 'resource "aws_ecs_cluster" "it" {}\n'
    text += f'resource "aws_cloudwatch_event_target" "it" {{ arn = {source} }}\n'
    assert [item["targetKind"] for item in items(linted({"main.tf": text}), "rule_targets").values()] == [kind]


def filtering(*patterns):
    return "FilterCriteria: {Filters: [" + ", ".join(f"{{Pattern: {pattern}}}" for pattern in patterns) + "]}"


def test_settings_of_a_mapping():
    live = json.dumps(json.dumps({"eventName": ["INSERT"]}))
    unknown = f"? {UNKNOWN_INPUT}"
    table = {
        "Known": (filtering(live, live), "deadFilters", [0, 2]),
        "PartlyKnown": (filtering("""!Sub '{"a": ["${P}"]}'"""), "deadFilters", [0, 1]),
        "Unknown": (filtering(live, "!Ref P"), "deadFilters", unknown),
        "Invalid": (filtering("'{numeric'"), "deadFilters", "? a filter's pattern is not valid JSON"),
        "Broker": ("Queues: [a]", "kind", "mq"),
        "MaybeAStream": ("StartingPosition: !If [Maybe, LATEST, !Ref AWS::NoValue]", "kind", "unresolved"),
        "NoPosition": ("StartingPosition: ''", "kind", "sqs"),
    }
    text = stack(WORKER, *(poll("!Ref Q", id=id, more=written) for id, (written, _, _) in table.items()))
    stored = items(linted({"t.yaml": text}), "mappings")
    assert {id: answer(stored[id], row[1]) for id, row in table.items()} == {id: row[2] for id, row in table.items()}


def test_an_imported_queue_that_is_passed_to_unread_code_is_handed_out_in_its_own_stack():
    owner = stack(JOBS, WORKER, poll(), Arn="!GetAtt Jobs.Arn")
    user = stack(
        resource("Other", "Lambda::Function"), nested("https://example.com/child.yaml", "Queue: !ImportValue Arn")
    )
    assert uses_left_open(scope_of(linted({"a.yaml": owner}), "a.yaml")) == {}
    assert uses_left_open(scope_of(linted({"a.yaml": owner, "b.yaml": user}), "a.yaml")) == {"any": ["Jobs"]}


def test_a_template_with_only_a_custom_resource_is_read():
    files = {"a.yaml": stack(resource("Grant", "Custom::Grant", "Queue: !ImportValue Arn")), "b.yaml": stack(JOBS)}
    assert len(linted(files).scopes) == 2
