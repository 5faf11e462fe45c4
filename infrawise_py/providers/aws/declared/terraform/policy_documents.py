"""The JSON that the data source aws_iam_policy_document gives."""

import json
from typing import Any

from infrawise_py.iac.declared import Value
from infrawise_py.providers.aws.policies.evaluation import statements

_LISTS = {"Action": "actions", "NotAction": "not_actions", "Resource": "resources", "NotResource": "not_resources"}


def policy_document(given: Value) -> str:
    """A statement takes the place of an earlier one with its Sid."""

    def of(*names: str) -> list[object]:
        return [each for name in names for document in given.at(name).each() for each in statements(document.data)]

    own = (each.data if isinstance(each.data, str) else _statement(each) for each in given.at("statement").each())
    listed = [*of("source_json", "source_policy_documents"), *own, *of("override_json", "override_policy_documents")]
    by_sid = {
        Value(each).at("Sid").text if isinstance(each, dict) and each.get("Sid") else position: each
        for position, each in enumerate(listed)
    }
    return json.dumps({"Version": "2012-10-17", "Statement": list(by_sid.values())}, ensure_ascii=False)


def _statement(given: Value) -> dict[str, Any]:
    found = {"Sid": given.at("sid").data, "Effect": given.at("effect").data or "Allow"}
    found |= {key: given.at(name).data for key, name in _LISTS.items()}
    for key, name in (("Principal", "principals"), ("NotPrincipal", "not_principals")):
        found[key] = [
            "*" if each.at("type").text == "*" else {each.at("type").text: each.at("identifiers").data}
            for each in given.at(name).each()
        ]
    conditions: dict[str, dict[str, list[Any]]] = {}
    for each in given.at("condition").each():
        values = conditions.setdefault(each.at("test").text, {}).setdefault(each.at("variable").text, [])
        values += (value.data for value in each.at("values").each())
    return {key: value for key, value in (found | {"Condition": conditions}).items() if value}
