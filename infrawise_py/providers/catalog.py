"""The platforms that there are, and what a report needs one of them for."""

import msgspec

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import PathLike
from infrawise_py.checking.config import Config, read_config
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.rules import find_rule
from infrawise_py.report import stored
from infrawise_py.report.baseline import compared
from infrawise_py.report.types import Report


def inventories(report: Report) -> list[AwsInventory]:
    """The model of each scope, as it was read."""
    scopes = {entry.key: entry.scope for entry in report.scopes}
    try:
        return [stored.restore(AWS.inventory, saved, scopes[saved.scope], report.read_at) for saved in report.inventory]
    except (msgspec.ValidationError, KeyError) as error:
        raise InfrawiseError(f"The report's inventory is damaged ({error}). Scan again.") from None


def diff(old: Report, new: Report) -> Report:
    """`new`, with each finding's `change` set, and with the findings of `old` that it lacks under `baseline`."""
    return compared(old, new, AWS.listing_of, lambda id: rule.worse if (rule := AWS.rules().get(id)) else None)


def load_config(path: PathLike | None = None) -> Config:
    """Reads the named file, or `infrawise.toml` in the working directory if there is one."""
    return read_config(path, lambda name, where: find_rule(name, where).id)
