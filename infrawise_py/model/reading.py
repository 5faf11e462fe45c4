"""What a source hands over for one scope, with what it could not read."""

from dataclasses import dataclass, field

from msgspec import Struct

from infrawise_py.model.inventory import Inventory

READ_CODE = "ReadCode"  # The operation of a piece of code that could not be read.


class Record(Struct, frozen=True, rename="camel", omit_defaults=True, kw_only=True):
    pass


class Unread(Record, frozen=True, kw_only=True):
    """A call that failed, or a piece of code that could not be read. `service` is a call's name for --skip."""

    operation: str
    resource: str
    reason: str
    iam_action: str
    scope: str
    service: str
    code: str | None = None
    denied_by: str | None = None  # The kind of policy, where adding the action would not help.


@dataclass(frozen=True)
class Reading:
    inventory: Inventory
    unread: list[Unread] = field(default_factory=list)
    tags: dict[str, dict[str, str]] | None = None
    failed: bool = False
    account_name: str | None = None
    passed_over: list[str] = field(default_factory=list)  # What was met and not read, and is not known to matter.
