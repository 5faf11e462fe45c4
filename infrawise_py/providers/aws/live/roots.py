"""Reads the functions, mappings and queues from which a crawl reaches everything else."""

import asyncio
from typing import NamedTuple

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.listings import in_order
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.services import functions, sqs, streams
from infrawise_py.providers.aws.live.services.functions import (
    GET_ACCOUNT_SETTINGS,
    GET_CONFIGURATION,
    LIST_FUNCTIONS,
    FunctionConfiguration,
)
from infrawise_py.providers.aws.live.services.mappings import LIST_MAPPINGS, Mappings, mapping_from
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.triggers import STREAM_KINDS


class Roots(NamedTuple):
    """Holds what a crawl starts from."""

    functions: Many[Function]
    mappings: Many[Mapping]
    queue_arns: Many[str]
    is_partial: bool = False  # They are only those around one resource.
    needs_push_triggers: bool = True
    senders: frozenset[str] = frozenset()  # The topics, rules and buckets from which the rest was reached.


class RootReader:
    """Lists functions and mappings, and keeps each function's configuration for the reads that follow."""

    def __init__(self, gateway: Gateway, presence: Presence) -> None:
        self.gateway = gateway
        self.configurations: dict[str, FunctionConfiguration] = {}
        self._presence = presence
        self._starts_reservations = True

    async def whole_scope(self, *, with_reservations: bool) -> Roots:
        self._starts_reservations = with_reservations
        listings = await asyncio.gather(self._list_functions(), self.list_mappings(), sqs.list_queues(self.gateway))
        return Roots(*listings)

    async def list_mappings(self, **filters: str) -> Many[Mapping]:
        """Lists the mappings. `filters` are parameters of ListEventSourceMappings."""
        listing = await self.gateway.pages(LIST_MAPPINGS, None, self._start_following_reads, **filters)
        replies = listing.items(lambda page: page.event_source_mappings)
        return in_order(replies.expand(lambda reply: [mapping_from(self.gateway, reply)]))

    async def read_function(self, arn: str) -> Many[Function]:
        """Reads one function directly. The result is empty if it does not exist."""
        reply = await functions.read_configuration(self.gateway, arn)
        if not isinstance(reply, Failure):
            return Many([self._function(reply, GET_CONFIGURATION.operation)])
        self._presence.note(arn, GET_CONFIGURATION, reply, listed=False)
        if reply.gone:
            return Many()
        return Many([Function.unread(reply.gap(GET_CONFIGURATION), arn=arn, name=arns.short_name(arn))])

    async def _list_functions(self) -> Many[Function]:
        listing = await self.gateway.pages(LIST_FUNCTIONS)
        replies = listing.items(lambda page: page.functions)
        return in_order(replies.expand(lambda reply: [self._function(reply, LIST_FUNCTIONS.operation)]))

    def _function(self, configuration: FunctionConfiguration, origin: str) -> Function:
        function = functions.function_from(configuration, origin)
        self.configurations[function.arn] = configuration
        return function

    def _start_following_reads(self, page: Mappings) -> None:
        """Starts the calls that these mappings will need, without waiting for the next page."""
        gateway = self.gateway
        if page.event_source_mappings:
            gateway.get(GET_ACCOUNT_SETTINGS)
        for mapping in page.event_source_mappings:
            if self._starts_reservations:
                functions.ask_reservation(gateway, arns.split_qualifier(mapping.function_arn)[0])
            source = mapping.event_source_arn or ""
            if not gateway.holds(source):
                continue
            if arns.source_kind(source) == "sqs":
                sqs.ask_attributes(gateway, source)
            elif arns.source_kind(source) in STREAM_KINDS:
                streams.ask_stream(gateway, arns.stream_of(source))
