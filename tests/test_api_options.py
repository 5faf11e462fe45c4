"""Tests how the Python API checks its options, and what it then asks the scanner to read."""

import pytest

from infrawise_py.api import accounts
from infrawise_py.providers.aws.runs import live
from infrawise_py.scan import InfrawiseError, lint, scan, sweep

ACCOUNTS = [f"{number:012}" for number in range(12)]
REFUSED = {
    "no accounts": (sweep, {"role": "r"}, "Say which accounts"),
    "both kinds": (sweep, {"role": "r", "org": True, "accounts": ACCOUNTS}, "Say which accounts"),
    "no role": (sweep, {"org": True}, "Give --role"),
    "bad role": (sweep, {"org": True, "role": "a b"}, "Give --role"),
    "bad external id": (sweep, {"demo": True, "external_id": "x"}, "--external-id takes"),
    "regions twice": (scan, {"demo": True, "regions": ["a"], "all_regions": True}, "either --region or"),
    "demo and replay": (scan, {"demo": True, "replay": "a"}, "--demo is a replay already"),
    "demo and record": (scan, {"demo": True, "record": "a"}, "--demo is a replay already"),
    "replay and record": (scan, {"replay": "a", "record": "b"}, "--record saves a live scan"),
}


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    """Stands in for the scanner and its workers, and records what they are asked for."""
    record = {}

    class RecordingWorkers(accounts.Workers):
        def __init__(self, module, ready):
            super().__init__(module)
            record["ready"] = ready

    async def read_live(where, reads, *_):
        record.update(regions=where.regions, focus=reads.focus)

    monkeypatch.setattr(accounts, "Workers", RecordingWorkers)
    monkeypatch.setattr(accounts, "cores", lambda: 3)
    monkeypatch.setattr(live, "read_live", read_live)
    return record


@pytest.mark.parametrize(("function", "options", "fault"), REFUSED.values(), ids=REFUSED)
def test_options_that_do_not_go_together(function, options, fault):
    with pytest.raises(InfrawiseError, match=fault):
        function(**options)


@pytest.mark.parametrize("function", [scan, lint])
def test_a_mistyped_keyword(function):
    with pytest.raises(TypeError, match="unexpected keyword argument 'confg'"):
        function(config=None, confg=None)


SWEEPS = {
    "few accounts": ({"accounts": ACCOUNTS[:11]}, 0),
    "many accounts": ({"accounts": ACCOUNTS}, 2),
    "every region": ({"accounts": ACCOUNTS[:1], "all_regions": True}, 2),
    "one process": ({"org": True, "workers": 1}, 0),
    "many processes": ({"org": True, "workers": 9}, 3),
}


@pytest.mark.parametrize(("options", "ready"), SWEEPS.values(), ids=SWEEPS)
def test_workers_start_early_only_for_a_large_sweep(options, ready, asked):
    sweep(role="audit", **options)
    assert asked["ready"] == ready


QUEUE = "arn:aws:sqs:eu-west-1:111111111111:jobs"
NEIGHBOURHOODS = {
    "a name": (" jobs ", {}, [], "jobs"),
    "an ARN": (QUEUE, {}, ["eu-west-1"], QUEUE),
    "another region": (QUEUE, {"regions": ["US-East-1"]}, ["us-east-1"], QUEUE),
    "every region": (QUEUE, {"all_regions": True}, [], QUEUE),
    "recorded": (QUEUE, {"record": "a"}, [], None),
}


@pytest.mark.parametrize(("name", "options", "regions", "focus"), NEIGHBOURHOODS.values(), ids=NEIGHBOURHOODS)
def test_what_is_read_around_one_resource(name, options, regions, focus, asked):
    accounts.read_neighbourhood(name, dict(options), minutes=None, logs=False)
    assert (asked["regions"], asked["focus"]) == (regions, focus)
