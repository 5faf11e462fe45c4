"""Everything read from one scope, and the joins between its resources."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from infrawise_py.model.facts import NOT_ASKED, UNREAD, Fact, Gap, Many, Outcome, Unknown, attempt, read
from infrawise_py.model.scope import Scope
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.resources import (
    UNRESOLVED,
    Alarm,
    Database,
    Function,
    Mapping,
    PushTrigger,
    Queue,
    Resource,
    Stream,
    Version,
    WarmCapacity,
)

T = TypeVar("T")
R = TypeVar("R", bound=Resource)
P = ParamSpec("P")

OUT_OF_SCOPE = Gap("it is in another account or region")
OUTSIDE_THE_CODE = Gap("it is defined outside the linted code")
GONE = Gap("it does not exist")
PUSH_LISTINGS = ("subscriptions", "rule_targets", "schedules", "notifications", "integrations", "pipes")


@dataclass(frozen=True, eq=False)
class Inventory:
    scope: Scope
    read_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    all_reservations: bool = False  # Unpolled functions' reservations were asked for too.
    measured_days: int | None = None
    concurrency_limit: Fact[int] = UNREAD
    unreserved_pool: Fact[int] = UNREAD
    missing: dict[str, str] = field(default_factory=dict)  # What a direct read did not find, and that read's name.
    functions: Many[Function] = field(default_factory=Many)
    versions: Many[Version] = field(default_factory=Many)
    mappings: Many[Mapping] = field(default_factory=Many)
    queues: Many[Queue] = field(default_factory=Many)
    streams: Many[Stream] = field(default_factory=Many)
    topics: Many[Resource] = field(default_factory=Many)
    subscriptions: Many[PushTrigger] = field(default_factory=Many)
    rule_targets: Many[PushTrigger] = field(default_factory=Many)
    schedules: Many[PushTrigger] = field(default_factory=Many)
    notifications: Many[PushTrigger] = field(default_factory=Many)
    integrations: Many[PushTrigger] = field(default_factory=Many)
    pipes: Many[PushTrigger] = field(default_factory=Many)
    databases: Many[Database] = field(default_factory=Many)
    alarms: Many[Alarm] = field(default_factory=Many)
    warm_capacity: Many[WarmCapacity] = field(default_factory=Many)
    unreachable: dict[str, Gap] = field(default_factory=dict)  # What a direct read could neither find nor rule out.
    blind_spots: tuple[Gap, ...] = ()  # Code that was not expanded, and may hold more of anything.
    handed_out: dict[str, Gap] = field(default_factory=dict)  # What such code is given, and may attach triggers to.

    @property
    def arn(self) -> str:
        """As the subject of a once-per-region rule."""
        return self.scope.key

    @property
    def live(self) -> bool:
        return self.scope.source is None

    @cached_property
    def listings(self) -> dict[str, Many[Any]]:
        return {name: value for name in self.__dataclass_fields__ if isinstance(value := getattr(self, name), Many)}

    @cached_property
    def resources(self) -> dict[str, Resource]:
        return {resource.arn: resource for listing in self.listings.values() for resource in listing.known()}

    @cached_property
    def push_triggers(self) -> Many[PushTrigger]:
        return sum((self.listings[name] for name in PUSH_LISTINGS), Many[PushTrigger]())

    def name(self, arn: str) -> str:
        resource = self.resources.get(arn)
        return resource.name if resource else self._api_names.get(arn) or arns.short_name(arn)

    def function(self, arn: str) -> Function:
        return self._find(Function, arn, self.functions)

    def queue(self, arn: str) -> Queue:
        return self._find(Queue, arn, self.queues)

    def stream(self, arn: str) -> Stream:
        return self._find(Stream, arns.stream_of(arn), self.streams)

    def invoked(self, function: str, qualifier: str | None) -> Function | Version:
        """The code and settings that a trigger runs."""
        if qualifier is None:
            return self.function(function)
        return self._find(Version, f"{function}:{qualifier}", self.versions, function=function, qualifier=qualifier)

    def timeout(self, mapping: Mapping) -> int:
        return read(self.invoked(mapping.function, mapping.qualifier).timeout)

    def exists(self, arn: str) -> bool:
        """False only on a direct read's word: a resource that a listing lacks may be new."""
        if arn in self.missing:
            return read(Fact("Exists", False, self.missing[arn], arn))
        if arn not in self.resources or arn in self.unreachable:
            raise Unknown(self._why_absent(arn, None))
        return True

    def gap_around(self, resource: Resource, listing: Many[Any]) -> Gap | None:
        """Why a listing may lack something that concerns this resource."""
        return listing.gap or self.handed_out.get(resource.arn)

    def mappings_of(self, function: Function) -> Many[Mapping]:
        return Many(self._mappings_by_function.get(function.arn, ()), self.gap_around(function, self.mappings))

    def mappings_on(self, queue: Queue) -> Many[Mapping]:
        return Many(self._mappings_by_source.get(queue.arn, ()), self.gap_around(queue, self.mappings))

    def pipes_on(self, queue: Queue) -> Many[PushTrigger]:
        return Many(self._pipes_by_source.get(queue.arn, ()), self.pipes.gap)

    def consumers(self, queue: Queue) -> Many[Mapping | PushTrigger]:
        return self.mappings_on(queue) + self.pipes_on(queue)

    def is_queue(self, arn: str) -> bool:
        return isinstance(self.resources.get(arn), Queue) or arns.target_kind(arn) == "queue"

    def is_function(self, arn: str) -> bool:
        return isinstance(self.resources.get(arn), Function) or arns.target_kind(arn) == "function"

    def is_polled(self, queue: Queue) -> bool:
        return self.consumers(queue).first(lambda consumer: consumer.is_active()) is not None

    def triggers_of(self, function: Function) -> Many[PushTrigger]:
        return Many(self._push_by_target.get(function.arn, ()), self.gap_around(function, self.push_triggers))

    def active_mappings(self, *kinds: str) -> Many[Mapping]:
        """The subjects of a rule about mappings of these kinds, or of any kind."""
        mappings = self.mappings.where(lambda mapping: is_kind(mapping.kind, kinds)) if kinds else self.mappings
        return mappings.unless(lambda mapping: not mapping.is_active())

    @cached_property
    def polled_functions(self) -> Many[Function]:
        """The functions that a mapping names, whatever its state, unless they are known to be gone."""
        return Many(map(self.function, sorted(self._mappings_by_function.keys() - self.missing)), self.mappings.gap)

    @cached_property
    def queues_in_use(self) -> Many[Queue]:
        """Those that are listed, and those elsewhere that a mapping polls, of which nothing is known."""
        polled = {mapping.source for mapping in self.active_mappings("sqs").known()}
        return self.queues + Many(map(self.queue, sorted(polled - self.resources.keys() - self.missing.keys())))

    @cached_property
    def memo(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def _api_names(self) -> dict[str, str]:
        return {integration.source: integration.name for integration in self.integrations.known()}

    @cached_property
    def _mappings_by_function(self) -> dict[str, tuple[Mapping, ...]]:
        return group(self.mappings.known(), lambda mapping: mapping.function)

    @cached_property
    def _mappings_by_source(self) -> dict[str, tuple[Mapping, ...]]:
        return group(self.mappings.known(), lambda mapping: mapping.source)

    @cached_property
    def _pipes_by_source(self) -> dict[str, tuple[PushTrigger, ...]]:
        return group(self.pipes.known(), lambda pipe: pipe.source)

    @cached_property
    def _push_by_target(self) -> dict[str, tuple[PushTrigger, ...]]:
        return group(self.push_triggers.known(), lambda trigger: trigger.target)

    def _find(self, kind: type[R], arn: str, listing: Many[R], **identity: str) -> R:
        """The resource, or a stand-in whose facts all say why they are unread."""
        found = self.resources.get(arn)
        if isinstance(found, kind):
            return found
        if (kind, arn) not in self.memo:
            gap = self._why_absent(arn, listing.gap)
            self.memo[kind, arn] = kind.unread(gap, arn=arn, name=arns.short_name(arn), **identity)
        return cast(R, self.memo[kind, arn])

    def _why_absent(self, arn: str, listing_gap: Gap | None) -> Gap:
        if arn in self.missing:
            return GONE
        if not self.live:
            return OUTSIDE_THE_CODE
        if not self.scope.holds(arn):
            return OUT_OF_SCOPE
        return self.unreachable.get(arn) or listing_gap or NOT_ASKED


def is_kind(kind: str, wanted: Iterable[str]) -> bool:
    if kind == UNRESOLVED:
        raise Unknown(Gap("a trigger's source or target is known only after deployment"))
    return kind in wanted


def group(items: Iterable[T], key: Callable[[T], str]) -> dict[str, tuple[T, ...]]:
    groups: defaultdict[str, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: tuple(members) for name, members in groups.items()}


def remembered(reasoning: Callable[Concatenate[Inventory, P], T]) -> Callable[Concatenate[Inventory, P], T]:
    """Does shared reasoning once per inventory, which keeps rules linear around a resource with many edges."""

    @wraps(reasoning)
    def recall(inventory: Inventory, /, *arguments: P.args, **_: P.kwargs) -> T:
        key = (reasoning, *arguments)
        outcome: Outcome[T] | None = inventory.memo.get(key)
        if outcome is None:
            outcome = inventory.memo[key] = attempt(reasoning, inventory, *arguments)
        return outcome.open()

    return recall
