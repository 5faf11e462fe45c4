"""Says, for a consumer's contract, what wraps the payload that a trigger delivers."""

from msgspec import UNSET

from infrawise_py.model.facts import read
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.terms import Term, term
from infrawise_py.providers.aws.reasoning.envelopes import senders_to
from infrawise_py.providers.aws.resources import Mapping, PushTrigger

MOST_SENDERS = 5
_AS_SENT = "the message as it was sent"
_OF_S3 = "S3's envelope, with each object's URL-encoded key in Records[].s3.object.key"
_OF_EVENTBRIDGE = "EventBridge's envelope, with the payload in detail"
_OF_LAMBDA = "Lambda's record of the invocation or the batch"


def envelope_of(inventory: AwsInventory, trigger: Mapping | PushTrigger) -> Term[str]:
    """Returns the term. It is unset where no envelope of SNS's, EventBridge's or S3's can be on the way."""
    if isinstance(trigger, Mapping):
        return term(_of_a_queue, inventory, trigger.source) if trigger.kind == "sqs" else UNSET
    if trigger.kind == "sns":  # Raw delivery does not apply to a function.
        inner = _inside_a_topic(inventory, trigger.source)
        return f"The event is SNS's envelope, with the message as text in Records[].Sns.Message{inner}."
    if trigger.kind in ("eventbridge", "s3"):
        return term(lambda: f"The event is {_wrapping(inventory, trigger)}.")
    return UNSET


def _of_a_queue(inventory: AwsInventory, queue: str) -> str:
    edges = senders_to(inventory, queue)
    forms: dict[str, str] = {}
    for edge in edges.known() or read(edges):
        via = inventory.resources.get(edge.via or "")
        if edge.kind in ("on-failure", "on-success"):
            form = _OF_LAMBDA
        elif isinstance(via, PushTrigger) and edge.kind == via.kind:
            form = _wrapping(inventory, via)
        else:
            form = _AS_SENT
        forms.setdefault(form, inventory.name(edge.source))
    if not forms:
        return f"A record's body is {_AS_SENT}. Nothing is known to wrap it."
    sentences = [f"From {sender}, a record's body is {form}." for form, sender in forms.items()][:MOST_SENDERS]
    if edges.gap:
        sentences.append(f"There may be other senders: {edges.gap.reason}.")
    return " ".join(sentences)


def _wrapping(inventory: AwsInventory, trigger: PushTrigger) -> str:
    if trigger.kind == "s3":
        return _OF_S3
    if trigger.kind == "eventbridge":
        return "what the target's input makes of the event" if read(trigger.raw) else _OF_EVENTBRIDGE
    if trigger.kind != "sns":
        return _AS_SENT
    inner = _inside_a_topic(inventory, trigger.source)
    return _AS_SENT + inner if read(trigger.raw) else f"SNS's envelope, with the message as text in Message{inner}"


def _inside_a_topic(inventory: AwsInventory, topic: str) -> str:
    """Says what the known senders to a topic have wrapped its messages in already."""
    forms = {}
    for trigger in inventory.triggers_of(inventory.topic(topic)).known():
        if trigger.kind in ("eventbridge", "s3"):
            form = term(_wrapping, inventory, trigger)
            if isinstance(form, str):
                forms[form] = inventory.name(trigger.source)
    return "".join(f" (from {sender}, that is {form})" for form, sender in forms.items())
