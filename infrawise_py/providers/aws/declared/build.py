"""Declared resources into an inventory."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declarations
from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.model.reading import READ_CODE, Reading, Unread
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws.declared import consumers, senders, surroundings
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.stack import built
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.triggers import PUSHED

R = TypeVar("R", bound=Resource)
_NOT_READ = Gap("a piece of code could not be read")


def build(declarations: Declarations, tag_keys: Sequence[str]) -> Reading:
    source = declarations.scope.key
    unread = [
        Unread(operation=READ_CODE, resource=path, reason=reason, iam_action="", scope=source, service="")
        for path, reason in declarations.unread.items()
    ]
    if declarations.failed:
        return Reading(AwsInventory(declarations.scope, all_reservations=True).emptied(_NOT_READ), unread, failed=True)
    stack = Linker(declarations)
    functions = {function.arn: function for function in consumers.functions(stack)}
    listings = {
        "versions": _listing(consumers.versions(stack, functions)),
        "mappings": _listing(consumers.mappings(stack)),
        "queues": _listing(consumers.queues(stack)),
        "streams": _listing(consumers.streams(stack)),
        "topics": _listing(built(Resource, topic) for topic in stack.all("SNS::Topic")),
        **{PUSHED[kind].listing: _listing(reader(stack)) for kind, reader in senders.READERS.items()},
        "databases": _listing(surroundings.databases(stack)),
        "warm_capacity": _listing(consumers.warm_capacity(stack)),
        "alarms": surroundings.alarms(stack),
    }
    anything = stack.handed_out.get(marks.ANYTHING)
    ids = [resource.id for resource in stack.all("Lambda::Function", "SQS::Queue")]
    handed_out = {id: gap for id in ids if (gap := stack.handed_out.get(id) or anything)}
    handed_out = {id: replace(gap, by_design=False) for id, gap in handed_out.items()}
    inventory = AwsInventory(
        declarations.scope,
        all_reservations=True,
        functions=_listing(
            replace(function, invoke_configs=Fact.unread(handed_out[id])) if id in handed_out else function
            for id, function in functions.items()
        ),
        handed_out=handed_out,
        blind_spots=tuple(dict.fromkeys(gap for gap, _ in declarations.unexpanded)),
        **listings,  # type: ignore[arg-type]  # Each listing has the type that its name calls for.
    )
    passed_over = [*declarations.passed_over, *(gap.reason for gap in inventory.blind_spots if gap.by_design)]
    return Reading(inventory, unread, surroundings.tags(declarations.resources, tag_keys), passed_over=passed_over)


def _listing(resources: Iterable[R]) -> Many[R]:
    return Many(sorted({resource.arn: resource for resource in resources}.values(), key=lambda resource: resource.arn))
