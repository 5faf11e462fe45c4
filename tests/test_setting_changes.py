"""The settings that changed between two reports."""

import json
from pathlib import Path
from random import Random

import msgspec
import pytest

from infrawise_py.providers import platforms
from infrawise_py.render import Style, render
from infrawise_py.report.types import Report
from infrawise_py.scan import diff, filtered, lint, merge
from tests import build
from tests.accounts import partly_unread, random_account
from tests.build import DENIED, consumer, function, mapping, queue, report_of
from tests.conftest import EXAMPLES, invoke
from tests.tables import cases


def changes(report):
    return [(change.setting, change.from_, change.to) for change in report.baseline.setting_changes]


def reloaded(report):
    return msgspec.json.decode(msgspec.json.encode(report), type=Report)


def between(old, new):
    return diff(reloaded(report_of(consumer(*old))), report_of(consumer(*new)))


@cases(
    ("old", "new", "expected"),
    {
        "a timeout": ([function(timeout=30)], [function(timeout=3)], [("Timeout", 30, 3)]),
        "a new reservation": ([], [function(reserved=0)], [("ReservedConcurrentExecutions", None, 0)]),
        "a cap removed": ([mapping(cap=5)], [mapping(cap=None)], [("MaximumConcurrency", 5, None)]),
        "a redrive": ([queue(receives=5)], [queue(receives=1)], [("maxReceiveCount", 5, 1)]),
        "switched off": ([], [mapping(state="Disabling")], [("Enabled", True, False)]),
        "a rule": ([build.push("eventbridge")], [build.push("eventbridge", active=False)], [("Enabled", True, False)]),
        "a filter": ([], [mapping(filter_digest="abc")], [("FilterCriteria", None, "abc")]),
        "on its way": ([], [mapping(state="Updating")], []),
        "unread now": ([function(reserved=5)], [function(reserved=DENIED)], []),
        "unread then": ([function(reserved=DENIED)], [function(reserved=5)], []),
        "measurements": (
            [function(errors=1, duration_p99=1), queue(depth=1), mapping(last_processing_result="OK")],
            [function(errors=9, duration_p99=9), queue(depth=9), mapping(last_processing_result="PROBLEM")],
            [],
        ),
        "a new resource": ([], [function("other")], []),
    },
)
def test_what_counts_as_a_change(old, new, expected):
    assert changes(between(old, new)) == expected


def test_a_mapping_that_was_made_anew_is_compared_with_its_predecessor():
    anew = msgspec.structs.replace(mapping(cap=2), arn=build.arn("lambda", "event-source-mapping:new"))
    old, new = (report_of(build.account(function(), queue(), trigger)) for trigger in (mapping(cap=5), anew))
    assert changes(diff(old, new)) == [("MaximumConcurrency", 5, 2)]


@pytest.mark.parametrize("seed", range(EXAMPLES // 20))
def test_an_unread_value_is_never_a_change(seed):
    random = Random(seed)
    inventory = random_account(random)
    old, new = (report_of(partly_unread(inventory, random, 0.3)) for _ in range(2))
    assert changes(diff(reloaded(old), new)) == []


@pytest.mark.parametrize("name", platforms.NAMES)
def test_each_compared_setting_is_one_that_the_model_stores(name):
    provider = platforms.provider(name)
    listings = {info.metadata.get("key"): info.type for info in provider.inventory.__dataclass_fields__.values()}
    for key, rows in provider.compared.items():
        assert {row.key for row in rows} <= set(listings[key].__args__[0].__struct_encode_fields__)


def test_every_format_for_people_lists_them_and_json_has_the_contract():
    report = between([function(timeout=30)], [function(timeout=3), mapping(cap=None)])
    listed = json.loads(render(report, "json", Style()))["baseline"]["settingChanges"]
    assert listed[1] == {
        "scope": report.scopes[0].key,
        "resource": build.fn(),
        "setting": "Timeout",
        "from": 30,
        "to": 3,
    }
    assert listed[0]["to"] is None
    for format in ("text", "markdown", "html"):
        text = render(report, format, Style())
        assert "Changed settings" in text and "worker: Timeout from 30 to 3" in text
        assert "worker: MaximumConcurrency from 10 to not set" in text
    assert changes(merge([report])) == changes(report)
    assert changes(filtered(report, resource=["jobs"])) == [("MaximumConcurrency", 10, None)]
    assert json.loads(render(between([], []), "json", Style()))["baseline"]["settingChanges"] == []


def test_text_counts_those_beyond_the_first_few():
    old, new = ([function(f"f{number}", timeout=timeout) for number in range(15)] for timeout in (9, 8))
    report = between(old, new)
    assert "And 5 more resources" in render(report, "text", Style())
    assert render(report, "text", Style(details=True)).count("Timeout from 9 to 8") == 15


def test_code_on_another_platform():
    def write(consumer_settings):
        Path("wrangler.toml").write_text(f'name = "app"\n[[queues.consumers]]\nqueue = "jobs"\n{consumer_settings}')

    write("max_retries = 5")
    invoke("lint", ".", "-o", "old.json")
    write('max_retries = 1\ndead_letter_queue = "dead"')
    found = changes(lint(".", baseline="old.json"))
    assert found == [("attempts", 5, 1), ("deadLetter", None, "dead")]
