"""Holds what the readers of every kind of push trigger share."""

from infrawise_py.iac.declared import ABSENT, Declared, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.model.facts import Fact
from infrawise_py.model.resource import NOT_IN_CODE, Written
from infrawise_py.providers.aws.declared.expansion import queue_arn
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.matching import queue_name_in
from infrawise_py.providers.aws.declared.stack import Identity
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.triggers import PUSHED, UNRESOLVED, PushKind

SELF_GRANTED = "SelfGranted"  # This property marks a trigger for which its framework writes the permission.


def push_trigger(
    stack: Linker,
    declared: Declared,
    kind: PushKind,
    source: str,
    target: Identity,
    /,
    dlq: Value = ABSENT,
    written: Written = NOT_IN_CODE,
    **facts: object,
) -> PushTrigger:
    """Makes a trigger with the usual facts of its kind. Those in `facts` take their place."""
    fields = trigger_fields(declared, kind, source, target)
    fields["dead_letter_target"] = stack.failure_target(dlq, "DeadLetterConfig", declared.id)
    if declared.at(SELF_GRANTED).data or declared.type == "Custom::S3":
        fields["admission"] = Fact("Policy", "allows", declared.site, declared.id)
    return stack.built(PushTrigger, declared, written, **fields | facts)


def trigger_fields(declared: Declared, kind: PushKind, source: str, target: Identity) -> dict[str, object]:
    """Returns the usual fields of a trigger of this kind."""
    id, site = declared.id, declared.site
    return {
        "kind": kind,
        "name": source,
        "source": source,
        "target": target.id,
        "target_kind": target.target_kind,
        "qualifier": target.qualifier,
        "active": Fact("Enabled", True, site, id),
        "asynchronous": Fact("Asynchronous", PUSHED[kind].asynchronous, site, id),
        "dead_letter_target": Fact("DeadLetterConfig", None, site, id),
        "uses_role": Fact("UsesRole", False, site, id),
    }


def called(stack: Linker, place: str, service: str | None, target: Value) -> Identity:
    """Returns the resource that a task or a schedule names in a call of this service's API."""
    if target.data is None or service == "events":  # No rule on code looks at a bus.
        return Identity(place, UNRESOLVED)
    if service == "sqs" and (name := queue_name_in(target.string)):
        is_own_account = "AWS::AccountId" in unknowns.shown(target.string)
        target = Value(queue_arn(name), target.origin) if is_own_account else target
    return stack.link(target, place, service or UNRESOLVED, "pushing")


def qualified(id: str, qualifier: str | None) -> str:
    """Adds an alias or a version, if there is one, to an id."""
    return f"{id}:{qualifier}" if qualifier else id
