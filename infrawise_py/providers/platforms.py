"""One row for each platform. A platform's code is loaded only when it is met."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.checking.provider import Provider

OTHERS = ("azure", "cloudflare", "google")
_BY_PREFIX = {"azurerm": "azure", "cloudflare": "cloudflare", "google": "google"}  # Of Terraform's types.


def of_type(resource_type: str) -> str | None:
    return _BY_PREFIX.get(resource_type.partition("_")[0])


def provider(name: str | None) -> Provider[Any]:
    if name not in (None, *OTHERS):
        raise InfrawiseError(f'The report has a scope of "{name}", from a newer release. Upgrade Infrawise.')
    found: Provider[Any] = import_module(f"{__package__}.{name or 'aws'}.provider").PROVIDER
    return found


def scopes(name: str | None) -> Callable[..., Iterable[list[Any]]]:
    """Takes the platform's pieces, the configuration and the fence, and gives each scope's variants."""
    module = import_module(f"{__package__}.{f'{name}.declared' if name else 'aws.declared.deployed'}")
    found: Callable[..., Iterable[list[Any]]] = module.scopes
    return found
