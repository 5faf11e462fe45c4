"""Picks the senders that are worth a call each, when `why` reads a neighbourhood in an account that has many.

A listing of rules, buckets or APIs does not say where they send. API Gateway alone takes 20 seconds to tell that of 50.
"""

import asyncio
from collections.abc import Collection

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import NOT_NEAR
from infrawise_py.providers.aws.live.calls import ApiCall
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Reply
from infrawise_py.providers.aws.live.services import events, functions, permissions, sns
from infrawise_py.providers.aws.live.sourcing import Candidates


class Shortlist:
    """Is a `Pick` that keeps the senders which may touch some functions, queues and streams."""

    def __init__(self, gateway: Gateway, near: Collection[str]) -> None:
        self._gateway, self._near = gateway, near

    async def __call__(self, candidates: Candidates, call: ApiCall[Reply]) -> Many[str]:
        if len(candidates) <= (call.quota.burst or call.quota.rate):  # The quota lets them all be read at once.
            return Many(candidates)
        receivers = await self._receivers()
        picked = {arn for arn, ends in candidates.items() if arn in self._near or not receivers.isdisjoint(ends)}
        if all(candidates.values()):
            return Many(sorted(picked))

        searches = [permissions.senders_named(self._gateway, arn, candidates) for arn in sorted(receivers)]
        if call is events.LIST_TARGETS:  # This also finds a rule that has a role, or that has lost its permission.
            searches += [events.rules_that_send_to(self._gateway, arn, candidates) for arn in sorted(receivers)]
        return Many(sorted(picked.union(*await asyncio.gather(*searches))), NOT_NEAR)

    async def _receivers(self) -> set[str]:
        """Returns the near resources, with their aliases and the topics that they subscribe to."""
        gateway = self._gateway
        receivers = set(self._near)
        for function in (arn for arn in self._near if arns.target_kind(arn) == "function"):
            listing = await gateway.pages(functions.LIST_ALIASES, function, FunctionName=arns.short_name(function))
            receivers.update(f"{function}:{alias.name}" for page in listing.pages for alias in page.aliases)
        subscriptions = (await sns.list_subscriptions(gateway)).known()
        return receivers | {item.topic_arn for item in subscriptions if item.target in receivers}
