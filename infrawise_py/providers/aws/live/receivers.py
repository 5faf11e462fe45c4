"""Finds out whether each place that an edge of the graph leads to exists, where no other read has shown that."""

import asyncio
from collections.abc import Awaitable, Callable

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.calls import ApiCall
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.replies import Reply
from infrawise_py.providers.aws.live.services import events, functions, s3, sqs, states, streams
from infrawise_py.providers.aws.reasoning.edges import declared_graph
from infrawise_py.providers.aws.resources import Receiver, Sender

_Probe = Callable[[Gateway, str], Awaitable[Reply | Failure]]
# The direct read of each kind. Topics are not here, since more than their existence is read.
_PROBES: dict[arns.ReceiverKind | None, tuple[ApiCall[Reply], _Probe]] = {
    "function": (functions.GET_CONFIGURATION, functions.read_configuration),
    "queue": (sqs.GET_QUEUE_ATTRIBUTES, sqs.ask_attributes),
    "stream": (streams.DESCRIBE_KINESIS_STREAM, streams.ask_kinesis_stream),
    "state machine": (states.DESCRIBE_MACHINE, states.ask_definition),
    "bus": (events.LIST_RULES, events.ask_rules),
    "bucket": (s3.GET_NOTIFICATIONS, s3.try_bucket),
}


def named_in(gateway: Gateway, inventory: AwsInventory) -> set[str]:
    """Returns what the settings send to in this scope. A bucket's ARN does not say where it is, so each one counts."""
    targets = {edge.target for edge in declared_graph(inventory).known}
    return {arn for arn in targets if gateway.holds(arn) or arns.receiver_kind(arn) == "bucket"}


async def read_receivers(gateway: Gateway, inventory: AwsInventory, presence: Presence) -> Many[Receiver]:
    """Returns those that exist. Of the others, `presence` says whether they are gone."""

    async def exists(arn: str) -> bool:
        call, probe = _PROBES[arns.receiver_kind(arn)]
        reply = await probe(gateway, arn)
        if not isinstance(reply, Failure) or reply.reason == "encrypted":
            return True
        if reply.gone or gateway.holds(arn):
            presence.note(arn, call, reply, listed=False)
        return False

    # A sender on the path of `why` is there because something names it, which does not show that it exists.
    read = {arn for arn, resource in inventory.resources.items() if not isinstance(resource, Sender)}
    read.update(machine.arn for machine in inventory.state_machines.known())
    unsettled = named_in(gateway, inventory).difference(read, presence.missing, presence.unreachable)
    due = sorted(arn for arn in unsettled if arns.receiver_kind(arn) in _PROBES)
    answers = await asyncio.gather(*map(exists, due))
    return Many(Receiver(arn=arn, name=arns.short_name(arn)) for arn, found in zip(due, answers, strict=True) if found)
