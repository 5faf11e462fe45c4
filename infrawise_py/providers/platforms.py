"""Lists the platforms, and loads the code of each one only when it is needed.

A platform is a folder beside this file. Its `provider.py` defines `PROVIDER`, which judges and fixes its model. Its
`recognizers.py` defines `RECOGNIZERS`, with which lint finds and reads its code.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.checking.provider import Provider

if TYPE_CHECKING:  # A scan reads no code, and starts faster without the readers.
    from infrawise_py.iac.recognizers import Recognizers

# Where code belongs to several platforms, or does not show which, the earliest one here reports on it.
NAMES = ("aws", "azure", "cloudflare", "google")


@cache
def provider(name: str) -> Provider[Any]:
    """Loads the model, rules and fixes of a platform. The name may come from a saved report."""
    if name not in NAMES:
        raise InfrawiseError(f'The report has a scope of "{name}", from a newer release. Upgrade Infrawise.')
    loaded: Provider[Any] = import_module(f"{__package__}.{name}.provider").PROVIDER
    return loaded


def recognizers(name: str) -> "Recognizers":
    """Loads what lint needs to find a platform's code."""
    loaded: Recognizers = import_module(f"{__package__}.{name}.recognizers").RECOGNIZERS
    return loaded
