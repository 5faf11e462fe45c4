"""Finds the changes to one path in CloudTrail, with the few lookups that its quota allows while someone waits.

A lookup takes one attribute. The first asks for every write in the region, since some calls are filed under no
resource. If there are too many of those, the rest ask for the path's resources, the likeliest first. Otherwise they
ask for the events before the window, which tell what a setting was changed from.
"""

import asyncio
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.history import Trail, TrailEvent, window_start
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.services import permissions
from infrawise_py.providers.aws.live.services.cloudtrail import LOOKUP_EVENTS, Events
from infrawise_py.providers.aws.reasoning.paths import MessagePath
from infrawise_py.providers.aws.resources import Modifiable

MOST_LOOKUPS = 5  # The last of them leaves 1.6 s after the first.
MOST_PAGES_OF_WRITES = 3
MOST_FOR_OLD_VALUES = 2
_CLOCKS_DIFFER_BY = timedelta(minutes=2)


class _Lookup(NamedTuple):
    """Describes one lookup by its attribute."""

    key: str
    value: str
    until: datetime | None = None


_EVERY_WRITE = _Lookup("ReadOnly", "false")
_DELETED_MAPPINGS = _Lookup("EventName", "DeleteEventSourceMapping20150331")
_UNSUBSCRIBES = _Lookup("EventName", "Unsubscribe")


def _lookup_of(arn: str) -> _Lookup:
    """Returns the lookup that finds the changes to one resource."""
    parsed = arns.parse(arn)
    if parsed.resource.startswith(arns.MAPPING_PREFIX):  # These are filed under no resource.
        return _Lookup("EventName", "UpdateEventSourceMapping20150331")
    if arns.split_qualifier(arn)[1]:
        return _Lookup("EventName", "UpdateAlias20150331")
    names = {"sqs": arns.queue_url(arn), "sns": arn}
    return _Lookup("ResourceName", names.get(parsed.service) or arns.short_name(arn))


class TrailReader:
    """Reads the changes to one path. It starts its first lookup at once, before the path is known."""

    def __init__(self, gateway: Gateway, read_at: datetime) -> None:
        self._gateway, self._read_at = gateway, read_at
        self._since = window_start(read_at, gateway.options.recent_minutes)
        self._events: dict[str, TrailEvent] = {}
        self._unread: str | None = None
        self._lookups_left = MOST_LOOKUPS
        self._first_page = self._ask(_EVERY_WRITE)

    async def read(self, inventory: AwsInventory, path: MessagePath) -> Trail:
        complete_since = await self._read_every_write()
        searched: list[str] = []
        if complete_since == self._since:
            await self._read_old_values(path)
        elif complete_since is not None:
            searched = await self._read_by_resource(inventory, path)
        events = sorted(self._events.values(), key=lambda event: (event.at, event.id))
        return Trail(
            events=events,
            complete_since=complete_since,
            searched=searched,
            former_senders=await self._former_senders(path, [event for event in events if event.at >= self._since]),
            unread=self._unread,
        )

    def _ask(
        self, lookup: _Lookup, token: str | None = None, *, is_needed: bool = True
    ) -> asyncio.Future[Events | Failure]:
        self._lookups_left -= 1
        params: dict[str, object] = {"LookupAttributes": [{"AttributeKey": lookup.key, "AttributeValue": lookup.value}]}
        if lookup == _EVERY_WRITE:  # The others go further back, for the old values.
            params["StartTime"] = int(self._since.timestamp())
        if lookup.until:
            params["EndTime"] = int(lookup.until.timestamp())
        if token:
            params["NextToken"] = token
        get = self._gateway.get if is_needed else self._gateway.try_to_get
        return get(LOOKUP_EVENTS, self._gateway.scope.key, **params)

    def _keep(self, answer: Events | Failure) -> Events | None:
        """Keeps a page's events, or else the reason that there is no page."""
        if isinstance(answer, Failure):
            self._unread = answer.explanation(LOOKUP_EVENTS)
            return None
        if answer.has_malformed:
            self._unread = self._unread or "one of its events could not be read"
        self._events.update((event.id, event) for event in answer.changes)
        return answer

    async def _read_every_write(self) -> datetime | None:
        """Reads the region's writes while their end is in sight. Returns how far back it got, if it read any."""
        page, pages, reached = self._keep(await self._first_page), 1, None
        while page is not None:
            if page.next is None:
                return self._since
            reached = page.oldest or reached or self._read_at
            share_read = (self._read_at - reached) / (self._read_at - self._since)
            if pages == MOST_PAGES_OF_WRITES or share_read < pages / MOST_PAGES_OF_WRITES:
                break
            page, pages = self._keep(await self._ask(_EVERY_WRITE, page.next)), pages + 1
        # Events of the same second may be on the next page.
        return reached and reached + timedelta(seconds=1)

    async def _read_old_values(self, path: MessagePath) -> None:
        """Looks before the window at the resources whose settings were changed last."""
        changes = (event for event in self._events.values() if event.settings and path.is_changed_by(event))
        newest_first = sorted(changes, key=lambda event: event.at, reverse=True)
        lookups = dict.fromkeys(_lookup_of(event.resource)._replace(until=self._since) for event in newest_first)
        pending = [self._ask(lookup, is_needed=False) for lookup in list(lookups)[:MOST_FOR_OLD_VALUES]]
        for answer in await asyncio.gather(*pending):
            if not isinstance(answer, Failure):
                self._events.update((event.id, event) for event in answer.changes)

    async def _read_by_resource(self, inventory: AwsInventory, path: MessagePath) -> list[str]:
        """Spends the remaining lookups on the path. Returns the resources for which they covered the window."""
        covered: dict[_Lookup, list[str]] = {}
        for lookup, resources in self._likeliest_first(inventory, path):
            covered.setdefault(lookup, []).extend(resources)
        searched = [mapping.arn for mapping in path.mappings if self._is_unmodified(mapping)]
        tokens: dict[_Lookup, str | None] = dict.fromkeys(covered)
        while due := list(tokens.items())[: self._lookups_left]:
            answers = await asyncio.gather(*(self._ask(lookup, token) for lookup, token in due))
            for (lookup, _), page in zip(due, map(self._keep, answers), strict=True):
                del tokens[lookup]
                if page is None:
                    self._lookups_left = 0
                elif page.next is None or (page.oldest and page.oldest < self._since):
                    searched += covered[lookup]
                else:
                    tokens[lookup] = page.next
        return sorted(set(searched))

    def _is_unmodified(self, resource: Modifiable) -> bool:
        return resource.last_modified is not None and resource.last_modified < self._since

    def _likeliest_first(self, inventory: AwsInventory, path: MessagePath) -> Iterator[tuple[_Lookup, list[str]]]:
        """Yields each lookup that the path needs, with the resources that it covers. One may come twice."""
        if path.unpolled_queues() or not (path.mappings or path.triggers):
            yield _DELETED_MAPPINGS, []
        if mappings := [mapping for mapping in path.mappings if not self._is_unmodified(mapping)]:
            # No update is later than LastModified, so the lookup can skip the other mappings' since then.
            until = max(mapping.last_modified or self._read_at for mapping in mappings) + _CLOCKS_DIFFER_BY
            yield _lookup_of(mappings[0].arn)._replace(until=until), [mapping.arn for mapping in mappings]
        known = (inventory.resources.get(step) for step in path.steps)
        modified = [step.arn for step in known if isinstance(step, Modifiable) and not self._is_unmodified(step)]
        functions = [function.arn for function in path.functions]
        if any(arns.target_kind(sender) == "topic" for sender in path.followed_senders):
            yield _UNSUBSCRIBES, []
        for arn in (*modified, *functions, *sorted(path.aliases()), path.resource.arn, *path.steps):
            if arns.parse(arn).service:
                yield _lookup_of(arn), [arn]
        if not (path.triggers or path.is_dead_letter_queue):
            yield _UNSUBSCRIBES, []

    async def _former_senders(self, path: MessagePath, events: list[TrailEvent]) -> list[str]:
        """Finds the senders that were changed, that no longer send to the path, and that a policy on it still names.

        An event that removes a subscription or a target does not say where that led.
        """
        senders = {event.source or event.resource for event in events if not event.targets}
        senders = {arn for arn in senders - path.members if arns.parse(arn).service in ("sns", "events", "s3")}
        if not senders or path.is_dead_letter_queue or path.followed_senders:
            return []
        receivers = dict.fromkeys([path.resource.arn, *(mapping.source for mapping in path.mappings)])
        named = await asyncio.gather(*(permissions.senders_named(self._gateway, arn, senders) for arn in receivers))
        return sorted(set().union(*named))
