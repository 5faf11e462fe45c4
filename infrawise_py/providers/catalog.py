"""Answers the questions about a report, or about rules, that need the platforms behind them."""

import pkgutil
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from infrawise_py.base.errors import InfrawiseError, unknown_name
from infrawise_py.base.files import PathLike
from infrawise_py.checking.config import Config, read_config
from infrawise_py.checking.engine import Rule
from infrawise_py.checking.provider import Provider
from infrawise_py.checking.record import Recorder
from infrawise_py.checking.variants import Judgment
from infrawise_py.model.inventory import Inventory
from infrawise_py.model.reading import Only, Pins, Reading
from infrawise_py.providers import platforms
from infrawise_py.report import stored
from infrawise_py.report.baseline import compared
from infrawise_py.report.proof import Traits
from infrawise_py.report.setting_changes import setting_changes
from infrawise_py.report.types import Finding, Report

_PROVIDERS = Path(__file__).parent


def every_inventory(report: Report) -> list[Inventory]:
    """Restores the model of each scope, as it was read."""
    scopes = {entry.key: entry.scope for entry in report.scopes}
    restored = []
    try:
        for saved in report.inventory:
            scope = scopes[saved.scope]
            restored.append(stored.restore(platforms.provider(scope.provider).inventory, saved, scope, report.read_at))
    except (msgspec.ValidationError, KeyError) as error:
        raise InfrawiseError(f"The report's inventory is damaged ({error}). Scan again.") from None
    return restored


def inventory_of(report: Report, scope: str) -> Inventory | None:
    """Restores the model of one scope, if the report has it."""
    only = [saved for saved in report.inventory if saved.scope == scope]
    return next(iter(every_inventory(replace(report, inventory=only))), None)


def rules_of(report: Report) -> Callable[[Finding], Rule[Any, Any] | None]:
    """Returns a function that gives the rule behind a finding, as the finding's platform has it."""
    provider_of = _providers_of(report)
    return lambda finding: provider_of(finding).rules().get(finding.rule)


def _providers_of(report: Report) -> Callable[[Finding], Provider[Any]]:
    """Returns a function that gives a finding's platform. A baseline's finding may be of a scope that is gone."""
    by_scope = {entry.key: entry.scope.provider for entry in report.scopes}
    return lambda finding: platforms.provider(by_scope.get(finding.scope, platforms.NAMES[0]))


def rulebook() -> dict[str, dict[Rule[Any, Any], list[str]]]:
    """Maps each rule id to the rules that have it, and each of those to the titles of the platforms that use it."""
    titles: defaultdict[str, defaultdict[Rule[Any, Any], list[str]]] = defaultdict(lambda: defaultdict(list))
    for provider in map(platforms.provider, platforms.NAMES):
        for rule in provider.rules().values():
            titles[rule.id][rule].append(provider.title)
    return dict(sorted(titles.items()))


@cache
def rule_ids() -> list[str]:
    """Lists every rule's id. A rule is named after its file, so this loads no platform."""
    folders = [_PROVIDERS.parent / "rules", *(_PROVIDERS / name / "rules" for name in platforms.NAMES)]
    modules = pkgutil.iter_modules([str(folder) for folder in folders])
    return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))


def rule_id(name: str, where: str = "") -> str:
    """Returns the id that a user meant by a name, or raises an error that says `where` the name was."""
    normalized = name.strip().lower().replace("_", "-")
    if normalized not in rule_ids():
        raise unknown_name("rule", name, rule_ids(), where)
    return normalized


def load_config(path: PathLike | None = None) -> Config:
    """Reads the named file, or `infrawise.toml` in the working directory if there is one."""
    return read_config(path, rule_id)


def diff(old: Report, new: Report) -> Report:
    """Returns `new`, with each finding's `change` set, and with the findings that only `old` has under `baseline`."""
    provider_of = _providers_of(new)

    def traits_of(finding: Finding) -> Traits:
        provider = provider_of(finding)
        rule = provider.rules().get(finding.rule)
        if rule is None:
            return Traits()
        return Traits(rule.worse, rule.follows_load, rule.passes_the_rest, provider.listing_of(finding))

    changes = setting_changes(old, new, lambda entry: platforms.provider(entry.scope.provider).compared)
    return compared(old, _with_checks(new), traits_of, changes)


def _with_checks(report: Report) -> Report:
    """Runs the rules on a report's saved models if it does not record what passed, as none did up to 0.2.0."""
    if report.checks:
        return report
    entries = {entry.key: entry for entry in report.scopes}
    checks = []
    for inventory in every_inventory(report):
        entry = entries[inventory.scope.key]
        # Where there are deployments, the model is that of one, and the report does not say whether any was left out.
        if entry.status != "failed" and not entry.deployments:
            judgment = Judgment([Only(Reading(inventory))], platforms.provider(inventory.scope.provider))
            checks += Recorder(judgment, Pins()).checks
    return replace(report, checks=checks)
