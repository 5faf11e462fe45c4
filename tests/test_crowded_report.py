"""Each format's whole text for a report that has some of everything. `make snapshots` rewrites what is expected."""

import json
from dataclasses import replace as replace_field
from datetime import date
from functools import cache

import pytest
from msgspec.structs import replace

from infrawise_py.model.scope import Scope
from infrawise_py.model.verdicts import Severity
from infrawise_py.render import Style, render
from infrawise_py.report.types import Suppressed
from infrawise_py.scan import diff, lost_account, merge, with_plan
from tests.build import ACCOUNT, DENIED, account, alarm, dlq, function, mapping, push, q, queue, report_of, topic
from tests.test_snapshots import hold_current
from tests.test_wording import FAULTY, FINDING, failed, numbered


def owned(resource, owner):
    return replace(resource, owner=owner)


def ireland(*changed):
    return account(
        *(owned(function("bill", reserved=5), "money"), mapping("bills", "bill"), queue("bills", visibility=5)),
        *(owned(function("mail"), "post"), mapping("mails", "mail", cap=None), queue("mails", dlq=None)),
        *(push("sns", function("mail").arn), topic(), dlq(), alarm()),
        *changed,
        pool=400,
        tags_read=True,
    )


def elsewhere(region):
    inventory = account(function(), mapping(cap=None), queue(visibility=20), dlq(depth=DENIED), pool=900)
    return replace_field(inventory, scope=Scope(account=ACCOUNT, region=region))


@cache
def crowded():
    """Has two accounts, of which one was lost, several regions, owners, a baseline and a suppression."""
    earlier = report_of(ireland(queue("bills", visibility=8, receives=1)))
    unread = [failed(scope=f"{ACCOUNT}/us-east-1")]
    report = merge([report_of(ireland()), report_of(elsewhere("us-east-1"), unread=unread), lost_account("2" * 12)])
    *others, last = report.findings
    findings = [
        *others,
        replace(last, suppressed=Suppressed(reason="known", expires=date(2030, 1, 2)), when=["a", "b"]),
    ]
    scopes = [replace(scope, account_name="shop") if scope.account == ACCOUNT else scope for scope in report.scopes]
    return diff(earlier, replace(report, findings=findings, scopes=scopes, coverage=[]))


@pytest.mark.parametrize("format", ["text", "markdown", "csv"])
def test_the_whole_report(format):
    hold_current(f"tests/snapshots/crowded.{format}", render(crowded(), format))


def test_the_page_with_a_plan():
    page = render(with_plan(crowded()), "html")
    hold_current("tests/snapshots/crowded.html", page[page.index("<body>") :])


def test_the_plan_in_terraform():
    hold_current("tests/snapshots/crowded-plan.text", render(with_plan(crowded()), "text", Style("terraform")))


def test_many_findings_in_a_narrow_terminal():
    long_name = {"resource": q("a-queue-whose-name-is-longer-than-the-whole-line-is")}
    evidence = [replace(FINDING.evidence[0], name=f"Setting{number}") for number in range(8)]
    same = numbered(2, values="values that are too many for one line of text", evidence=evidence, message="Words.")
    few = [*same, replace(same[0], values="others", **long_name)]
    many = [*few, *numbered(20, values="usual", message="Words.")]
    lows = numbered(5, severity=Severity.LOW)
    reports = (replace(FAULTY, findings=findings, coverage=[]) for findings in (few, many + lows))
    texts = (render(report, "text", Style(width=50)) for report in reports)
    hold_current("tests/snapshots/crowded-narrow.text", "\n".join(texts))


@pytest.mark.parametrize(("site", "named"), [(None, 3), ("t.yaml", 40)], ids=["resources", "sites"])
def test_how_many_fixed_findings_are_named(site, named):
    findings = numbered(50, severity=Severity.LOW)
    fixed = [replace(finding, site=site and f"{site}:{number}") for number, finding in enumerate(findings, 1)]
    report = replace(crowded(), baseline=replace(crowded().baseline, fixed=fixed))
    assert f" and {50 - named} more\n" in render(report, "text", Style(width=10_000))


@pytest.mark.parametrize(("severity", "named"), [(Severity.HIGH, 400), (Severity.MEDIUM, 40)])
def test_how_many_places_markdown_names(severity, named):
    report = replace(FAULTY, findings=numbered(450, severity=severity, values="same"))
    assert f" and {450 - named} more\n" in render(report, "markdown", Style(details=True))


def test_markdown_counts_the_mediums_and_the_plans_that_it_cuts():
    mediums = numbered(30, severity=Severity.MEDIUM, message="x" * 4000)
    (plan,) = with_plan(FAULTY).plan
    plans = [replace(plan, remaining=["x" * 4000])] * 30
    text = render(replace(FAULTY, findings=[*mediums, *mediums], plan=plans), "markdown")
    assert f"limit: {60 - text.count('Fix:')} more findings here" in text
    assert f"limit: {30 - text.count('By hand')} more plans here" in text


@pytest.mark.parametrize(("name", "fence"), [("a``b", "```"), ("a```b", "````")])
def test_backticks_in_code_do_not_end_its_block(name, fence):
    changes = tuple(replace(change, resource=q(name)) for change in FINDING.fix.changes)
    text = render(replace(FAULTY, findings=[replace(FINDING, fix=replace(FINDING.fix, changes=changes))]), "markdown")
    assert f"\n{fence}sh\n" in text


def sarif_rules(*providers):
    scopes = [replace(FAULTY.scopes[0], provider=provider) for provider in providers]
    (run,) = json.loads(render(replace(FAULTY, findings=[], scopes=scopes), "sarif"))["runs"]
    return {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}


def test_sarif_describes_the_rules_of_its_platforms_and_prefers_those_of_aws():
    aws, google = sarif_rules(None), sarif_rules("google")
    assert sarif_rules() == aws != google
    assert sarif_rules("google", None) == google | aws
    assert all(rule["helpUri"].startswith("https://") for rule in (google | aws).values())
