"""What is new since last night, and what the owner has accepted."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from infrawise_py.providers.catalog import load_config
from infrawise_py.render import render
from infrawise_py.report.spread import open_findings
from infrawise_py.scan import InfrawiseError, diff, scan
from tests.build import DENIED, account, consumer, dlq, fn, function, mapping, queue, report_of
from tests.code import linted, of, poller_hcl, poller_yaml, queue_hcl, queue_yaml, template
from tests.conftest import ROOT, found, invoke
from tests.tables import cases

MEDIUM, HIGH = (report_of(consumer(queue(visibility=seconds))) for seconds in (30, 5))


def changes(old, new):
    return {name: number for name, number in diff(old, new).summary.by_change.items() if number}


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (consumer(queue(visibility=20)), {"unchanged": 1}),
        (consumer(queue(visibility=5)), {"worsened": 1}),
        (consumer(), {"fixed": 1}),
        (consumer(queue(visibility=30, receives=2)), {"unchanged": 1, "new": 1}),
        (consumer(queue(visibility=DENIED)), {"notRechecked": 1}),
        (account(function()), {"fixed": 1}),
        (account(function(), gaps=["mappings"]), {"notRechecked": 1}),
    ],
)
def test_a_finding_is_fixed_only_if_it_was_rechecked_or_is_gone(new, expected):
    assert changes(MEDIUM, report_of(new)) == expected


def test_what_one_night_could_not_recheck_does_not_come_back_as_new():
    blind = diff(MEDIUM, report_of(consumer(queue(visibility=DENIED))))
    assert changes(blind, MEDIUM) == {"unchanged": 1}


def test_a_scope_that_was_left_out_fixes_nothing(demo):
    assert changes(demo, report_of(consumer())) == {"notRechecked": 12}


def test_the_gate_counts_only_what_is_new_or_worse():
    for name, report in (("medium.json", MEDIUM), ("high.json", HIGH)):
        Path(name).write_text(render(report, "json"))
    assert "1 unchanged" in invoke("diff", "high.json", "medium.json", "--fail-on", "low").stdout
    assert "[worsened]" in invoke("diff", "medium.json", "high.json", "--fail-on", "high", status=1).stdout


def configured(text):
    Path("infrawise.toml").write_text(text)
    return load_config()


def test_the_example_configuration():
    report = scan(demo=True, config=ROOT / "examples/infrawise.toml")
    assert [f.rule for f in report.findings if f.suppressed] == ["unreserved-poller"]
    assert ("missing-dlq", "high", "invoices") in found(report)
    assert (report.summary.findings, report.summary.suppressed) == (11, 1)


def test_expired_and_unused_suppressions_are_reported():
    config = configured(
        '[[suppress]]\nrule = "visibility-timeout"\nreason = "later"\nexpires = 2020-01-01\n'
        '[[suppress]]\nresource = "nothing"\nreason = "stale"\n'
    )
    report = report_of(consumer(queue(visibility=5)), config)
    assert report.reaches("high")
    assert [use.status for use in report.suppressions] == ["expired", "unused"]
    assert "expired after 2020-01-01" in render(report)


def test_a_suppressed_finding_stays_in_the_json_and_out_of_the_gate():
    config = configured('[[suppress]]\nresource = "work*"\naccount = 111111111111\nreason = "known"\n')
    report = report_of(consumer(queue(visibility=5)), config)
    assert not report.reaches("low")
    assert '"reason": "known"' in render(report, "json")


def test_verify_is_never_raised_into_a_gate():
    report = report_of(consumer(mapping(cap=None)), configured('[[severity]]\nresource = "*"\nto = "high"\n'))
    assert {finding.severity for finding in report.findings} == {"verify"}
    assert not report.reaches("low")


@pytest.mark.parametrize(
    ("text", "tags", "expected"),
    [
        ('[include]\ntags = {team = "a"}', {fn(): {"team": "a"}}, ["medium"]),
        ('[include]\ntags = {team = "a"}', {}, []),
        ('[include]\ntags = {team = "a"}', None, ["medium"]),
        ('[exclude]\ntags = {team = ["a", "b"]}', {fn(): {"team": "b"}}, []),
        ('[[severity]]\ntags = {team = "a"}\nto = "lower"', {fn(): {"team": "a"}}, ["low"]),
        ('[[severity]]\ntags = {team = "a"}\nto = "lower"', None, ["medium"]),
    ],
)
def test_tags_filter_and_rank_and_unread_ones_hide_nothing(text, tags, expected):
    report = report_of(consumer(queue(visibility=30), dlq()), configured(text), tags=tags)
    assert [finding.severity for finding in report.findings] == expected


def test_tags_come_from_the_tagging_api(shop, impatient):
    for team in ("payments", "preview"):
        shop.mapping(shop.queue(team, visibility=30), shop.function(team, Tags={"team": team}))
    configured('[exclude]\ntags = {team = "preview"}\n[[severity]]\ntags = {team = "payments"}\nto = "high"\n')
    assert found(scan()) == [("visibility-timeout", "high", "payments")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[supress]]", "Did you mean suppress"),
        ('[[suppress]]\nrule = "mising-dlq"\nreason = "x"', "Did you mean missing-dlq"),
        ('[[suppress]]\nrule = "missing-dlq"', "needs a reason"),
        ('[[suppress]]\nreason = "everything"', "say what it applies to"),
        ('[[suppress]]\nrule = "missing-dlq"\nreason = "x"\nexpires = "03/04/2027"', "year-month-day"),
        ('[[severity]]\nrule = "missing-dlq"\nto = "verify"', "no severity"),
        ("rule = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InfrawiseError, match=message):
        configured(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(encoding):
    clean = configured('[[suppress]]\nrule = "missing-dlq"\nreason = "x"\nexpires = 2099-06-30\n')
    typed = '\r\n[[Suppress]]\r\n\r\nRule = "Missing-DLQ "\r\nreason = "x"\r\nexpires = "2099/06/30"\r\n'
    Path("typed.toml").write_bytes(typed.encode(encoding))
    assert load_config("typed.toml") == clean


# The language, the deployments and the `when` that 0.2.0 saved, and each failure's name, path and peers.
SAVED_BY_0_2_0 = {
    "everywhere": ("sam", ["dev", "prod"], [], [("dev", None, ["prod"]), ("prod", None, ["dev"])]),
    "in a case of one": ("sam", ["dev and A=1", "prod"], ["prod and A=1"], [("prod", None, ["dev"])]),
    "in a case of all": ("sam", ["dev", "prod"], ["A=1"], [("dev", None, ["prod"]), ("prod", None, ["dev"])]),
    "in a variable file": ("terraform", ["a.tfvars", "b=1"], ["a.tfvars"], [("a.tfvars", "a.tfvars", ["b=1"])]),
    "for a variable's value": ("terraform", ["a.tfvars", "b=1"], ["b=1"], [("b=1", None, ["a.tfvars"])]),
}


@cases(("language", "deployments", "when", "expected"), SAVED_BY_0_2_0)
def test_an_old_baselines_deployments_are_rebuilt_from_its_words(language, deployments, when, expected):
    report = linted({"t.yaml": template(queue_yaml(), poller_yaml())})
    scope = replace(report.scopes[0], language=language, deployments=deployments)
    old = replace(report, scopes=[scope], findings=[replace(of(report)[0], when=when, fails_in=[])])
    (finding,) = open_findings(old).values()
    assert [(fail.deployment.name, fail.deployment.path, fail.peers) for fail in finding.fails_in] == expected


def test_a_finding_remembers_the_other_root_that_it_rests_on():
    source = '"arn:aws:sqs:eu-west-1:111111111111:jobs"'
    report = linted({"main.tf": queue_hcl(), "app/main.tf": poller_hcl(source=source)})
    (finding,) = of(report)
    assert [fail.joined for fail in open_findings(report)[finding.id].fails_in] == [
        sorted({".", "app"} - {finding.scope})
    ]


def test_several_tags_may_name_the_owner():
    Path("infrawise.toml").write_text('[owners]\ntags = ["a", "b"]')
    assert load_config().owners.tags == ("a", "b")
