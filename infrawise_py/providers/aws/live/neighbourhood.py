"""Finds what lies around one resource by direct reads, so that `why` need not read the whole scope."""

import asyncio
import re
from difflib import get_close_matches

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.listings import in_order
from infrawise_py.providers.aws.live.roots import RootReader, Roots
from infrawise_py.providers.aws.live.senders import ends_of, find_senders
from infrawise_py.providers.aws.live.services import functions, sns, sqs, tagging
from infrawise_py.providers.aws.live.services.mappings import LIST_MAPPINGS, MappingConfiguration
from infrawise_py.providers.aws.live.sourcing import gathered
from infrawise_py.providers.aws.reasoning.ownership import LOGICAL_ID_TAG, generated_name
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.triggers import BATCHED_KINDS, PUSH_LISTINGS, SENDER_KINDS

MOST_QUEUES = 30  # If more queues redrive to one, reading the whole scope is as quick.
MOST_TAGGED = 100  # The tagging API takes this many ARNs in one request.


async def roots_around(reader: RootReader, focus: str) -> Roots | None:
    """Reads the functions, mappings and queues around a resource. Returns None if only a whole scan can find them.

    `focus` is the resource's name, logical id, ARN or URL.
    """
    gateway = reader.gateway
    focus_arns = await _resolve(gateway, arns.split_qualifier(arns.of_url(focus))[0])
    if focus_arns is None:
        return None
    if senders := {arn for arn in focus_arns if arns.parse(arn).service in SENDER_KINDS}:
        ends = await ends_of(gateway, sorted(senders))
        senders.update(filter(arns.sends_on, ends))
        local = set(filter(gateway.holds, ends))
        functions_sent_to = {arn for arn in local if arns.target_kind(arn) == "function"}
        polled = {arn for arn in local if arns.source_kind(arn) in BATCHED_KINDS}
        return (await _roots_from(reader, functions_sent_to, polled))._replace(senders=frozenset(senders))
    redriving = await _redriving_to(gateway, [arn for arn in focus_arns if arns.target_kind(arn) == "queue"])
    if redriving is None:
        return None
    focus_functions = {arn for arn in focus_arns if arns.target_kind(arn) == "function"}
    sources = {*focus_arns, *redriving} - focus_functions
    on_sources = await gathered(_mappings_on(reader, arn) for arn in sorted(sources))
    if sources and not (redriving or on_sources.known() or await _are_work_queues(gateway, sources)):
        return None  # Anything in the scope may send its failures there.
    return (await _roots_from(reader, focus_functions, sources))._replace(needs_push_triggers=not redriving)


async def _are_work_queues(gateway: Gateway, sources: set[str]) -> bool:
    """Tells whether these are queues with a redrive policy or a subscription of their own, as a DLQ seldom has."""
    if any(arns.target_kind(arn) != "queue" for arn in sources):
        return False
    replies = await asyncio.gather(*(sqs.ask_attributes(gateway, arn) for arn in sorted(sources)))
    if all(not isinstance(reply, Failure) and reply.attributes.redrive_policy for reply in replies):
        return True
    return sources <= {item.target for item in (await sns.list_subscriptions(gateway)).known()}


async def _roots_from(reader: RootReader, focus_functions: set[str], sources: set[str]) -> Roots:
    """Reads these functions, the consumers of these sources, and the other mappings that bear on either."""
    gateway = reader.gateway
    on_sources = await gathered(_mappings_on(reader, arn) for arn in sorted(sources))
    consumers = sorted(focus_functions | {mapping.function for mapping in on_sources.known()})
    near_functions, of_consumers = await asyncio.gather(
        gathered(map(reader.read_function, filter(gateway.holds, consumers))),
        gathered(_mappings_of(reader, arn) for arn in consumers),
    )
    polled_by_focus = {
        mapping.source
        for mapping in of_consumers.known()
        if mapping.function in focus_functions and mapping.kind != "kafka"
    }
    competing = await gathered(_mappings_on(reader, arn) for arn in sorted(polled_by_focus - sources))
    return Roots(
        functions=in_order(near_functions),
        mappings=in_order(on_sources + of_consumers + competing),
        queue_arns=Many(arn for arn in sources if arns.target_kind(arn) == "queue"),
        is_partial=True,
    )


async def read_near_tags(gateway: Gateway, inventory: AwsInventory, queue_arns: Many[str]) -> tagging.Tags | None:
    """Reads the tags of a neighbourhood's functions, queues and senders, in one request."""
    wanted = {function.arn for function in inventory.functions.known()}
    wanted.update(queue_arns.known(), (sender.arn for sender in inventory.senders.known()))
    wanted.update(mapping.source for mapping in inventory.mappings.known() if mapping.kind == "sqs")
    if not wanted:
        return {}
    return await tagging.read_tags(gateway, ResourceARNList=sorted(wanted)[:MOST_TAGGED])


def near_resources(roots: Roots) -> set[str]:
    """Returns the resources whose push triggers belong to a neighbourhood."""
    near = {function.arn for function in roots.functions.known()}
    near.update(mapping.source for mapping in roots.mappings.known())
    return near | {*roots.queue_arns.known(), *roots.senders}


def near_push_triggers(inventory: AwsInventory, roots: Roots) -> dict[str, Many[object]]:
    """Returns each listing of push triggers, cut down to those that touch the neighbourhood or feed its senders."""
    near = near_resources(roots)
    receivers = near | {subscription.source for subscription in inventory.subscriptions.known()}
    receivers |= {task.source for task in inventory.tasks.known() if task.target in receivers}
    return {
        name: inventory.listings[name].where(lambda trigger: trigger.source in near or trigger.target in receivers)
        for name in PUSH_LISTINGS
    }


async def _resolve(gateway: Gateway, name: str) -> list[str] | None:
    """Returns the ARNs in this scope that a name stands for, or None if a failed read leaves that open."""
    if arns.parse(name).service in SENDER_KINDS:
        return [sender.arn for sender in (await find_senders(gateway, name)).known()]
    if arns.parse(name).service:
        return [name] if gateway.holds(name) else []
    if not re.fullmatch(r"[\w.-]{1,255}", name, re.ASCII):
        return []
    queue, function = gateway.arn("sqs", name), gateway.arn("lambda", f"function:{name}")
    replies = await asyncio.gather(
        gateway.try_to_get(sqs.GET_QUEUE_ATTRIBUTES, queue, QueueUrl=arns.queue_url(queue), AttributeNames=["All"]),
        gateway.try_to_get(functions.GET_CONFIGURATION, function, FunctionName=name),
    )
    matches = [arn for arn, reply in zip((queue, function), replies, strict=True) if not isinstance(reply, Failure)]
    if matches:
        return matches

    # It may be a logical id, or the name of a stream or a sender.
    tagged, first_page, senders = await asyncio.gather(
        tagging.read_tags(gateway, TagFilters=[{"Key": LOGICAL_ID_TAG, "Values": [name]}]),
        gateway.get(LIST_MAPPINGS),
        find_senders(gateway, name),
    )
    mappings: Many[MappingConfiguration]
    if senders.known():  # A stream of the same name would come first, but is not worth waiting for a long listing.
        mappings = Many(() if isinstance(first_page, Failure) else first_page.event_source_mappings)
    else:
        mappings = (await gateway.pages(LIST_MAPPINGS)).items(lambda page: page.event_source_mappings)
    sources = {mapping.event_source_arn or "" for mapping in mappings.known()}
    matches = [arn for arn, tags in (tagged or {}).items() if tags.get(LOGICAL_ID_TAG) == name]
    matches += [arn for arn in sources if arns.short_name(arn).casefold() == name.casefold()]
    if matches or senders.known():
        return matches or [sender.arn for sender in senders.known()]

    queues = await sqs.list_queues(gateway)
    for arn in queues.known():  # A queue has no tag that gives its logical id.
        generated = generated_name(arns.short_name(arn))
        if generated and generated.logical_id.casefold() == name.casefold():
            matches.append(arn)
    was_refused = any(isinstance(reply, Failure) and reply.reason in ("denied", "timeout") for reply in replies)
    if not matches and (mappings.gap or was_refused):
        return None
    return matches or _alike(name, [*queues.known(), *sources, *(item.function_arn for item in mappings.known())])


def _alike(name: str, known_arns: list[str]) -> list[str]:
    """Picks the resources that a mistyped name may stand for. They are read so that the error can suggest them."""
    by_name = {arns.short_name(arn): arn for arn in (arns.split_qualifier(known)[0] for known in known_arns)}
    return [by_name[match] for match in get_close_matches(name, by_name, n=1)]


async def _redriving_to(gateway: Gateway, queues: list[str]) -> list[str] | None:
    """Returns the queues that have one of these as their DLQ, or None if they are too many or cannot be listed."""
    pending = [
        gateway.try_to_get(sqs.LIST_SOURCE_QUEUES, queue, QueueUrl=arns.queue_url(queue), MaxResults=1000)
        for queue in queues
    ]
    redriving = []
    for reply in await asyncio.gather(*pending):
        if isinstance(reply, Failure) or reply.next or len(reply.urls) > MOST_QUEUES:
            return None
        redriving += [sqs.arn_of_url(gateway, url) for url in reply.urls]
    return redriving


async def _mappings_on(reader: RootReader, source: str) -> Many[Mapping]:
    mappings = await reader.list_mappings(EventSourceArn=source)
    return mappings.where(lambda mapping: mapping.source == source)


async def _mappings_of(reader: RootReader, function: str) -> Many[Mapping]:
    """Lists a function's mappings. A listing by function may leave out those on its aliases, so it asks for those."""
    mappings = await reader.list_mappings(FunctionName=function)
    listing = await reader.gateway.pages(functions.LIST_ALIASES, function, FunctionName=arns.short_name(function))
    aliases = listing.items(lambda page: page.aliases)
    on_aliases = (reader.list_mappings(FunctionName=f"{function}:{alias.name}") for alias in aliases.known())
    mappings += await gathered(on_aliases, aliases)
    return mappings.where(lambda mapping: mapping.function == function)
