"""Twins that differ in what was measured. They are rows of the rules' own tables."""

from importlib import import_module

from tests.twins import MEDIUM, QUIET, UNKNOWN, Twin


def twins(rule, fault, ways):
    cases = import_module(f"tests.rules.test_{rule.replace('-', '_')}").CASES
    return [Twin(rule, way, cases[fault][0], cases[way][0], outcome) for way, outcome in ways.items()]


MEASUREMENTS = [
    *twins("failing-handler", "every run", {"over this morning": MEDIUM, "nine in an hour": QUIET, "denied": UNKNOWN}),
    *twins(
        "events-lost",
        "dropped",
        {
            "taken by a destination": QUIET,
            "taken by a DLQ": QUIET,
            "perhaps taken by an alias's destination": UNKNOWN,
            "the destinations are denied": UNKNOWN,
        },
    ),
    *twins("delivery-failing", "a rule", {"with a DLQ": MEDIUM, "a topic that also sends mail": QUIET}),
    *twins(
        "queue-not-consumed",
        "a worker that stopped",
        {"never read": MEDIUM, "drained each night": QUIET, "early on Monday": QUIET, "only just woken": UNKNOWN},
    ),
    *twins(
        "filter-drops-all",
        "on a queue",
        dict.fromkeys(("it never ran", "the producer stopped", "it is throttled", "its mapping cannot read"), QUIET),
    ),
]
