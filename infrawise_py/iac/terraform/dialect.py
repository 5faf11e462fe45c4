"""What Terraform's evaluation is told about a provider. It yields that provider's own resource types."""

from collections.abc import Collection
from typing import Any, Protocol

from infrawise_py.iac.declared import Declared, Value
from infrawise_py.iac.terraform.tracing import Trace
from infrawise_py.model import addresses
from infrawise_py.model.facts import Gap
from infrawise_py.model.location import Location


class Dialect(Protocol):
    types: Collection[str]  # The only ones that are evaluated.
    identifying: Collection[str]  # The computed attributes by which one resource names another.
    environment: str  # The map that holds a function's environment.
    # The provider's block of values for every resource, and the attribute that a plan merges them into.
    inherited: tuple[str, str]

    def adapt(self, native: Declared) -> Declared:
        """In the terms that the platform's model is built from."""

    def passed_over(self, resource_type: str) -> str | None:
        """What to say of a resource that is not evaluated, if anything."""

    def within_reach(self, resource_type: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments through which a resource can give another a trigger, a consumer or a dead-letter role."""

    def may_hold_a_consumer(self, source: str, inputs: dict[str, Any]) -> bool:
        """Of a module that cannot be seen into."""

    def names_it(self, resource_type: str, attribute: str, text: str) -> bool:
        """Whether this text, in a plan, can mean only that resource."""

    def with_links(self, text: str, existing: dict[str, str]) -> str:
        """Puts a link in the place of each name of something that exists already."""

    def pending(self, argument: str, trace: Trace, name: str) -> str | None:
        """What can be said of an argument that a plan does not know yet, beyond the resources that it waits for."""


def native(address: str, arguments: Value, site: Location, doubt: Gap | None = None) -> Declared:
    parsed = addresses.parse(address)
    return Declared(address, parsed.type, arguments, site, doubt=doubt, outside=parsed.block.startswith("data."))
