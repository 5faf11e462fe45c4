from importlib import import_module


def cases_of(rule_id):
    return import_module(f"tests.rules.test_{rule_id.replace('-', '_')}").CASES
