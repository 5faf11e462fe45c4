"""One file per rule. A file here is a rule by being here: there is no registry to edit."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from infrawise_py.base.errors import unknown_name
from infrawise_py.checking.engine import Rule


@cache
def all_rules() -> dict[str, Rule[Any, Any]]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))
    rules = (import_module(f"{__name__}.{name}").check for name in names)
    return {rule.id: rule for rule in rules}


def find_rule(rule_id: str, where: str = "") -> Rule[Any, Any]:
    try:
        return all_rules()[rule_id.strip().lower().replace("_", "-")]
    except KeyError:
        raise unknown_name("rule", rule_id, all_rules(), where) from None
