"""Generated files are current. `make snapshots` rewrites them."""

import json
import os
import re

import msgspec
import pytest

from examples import member_role
from infrawise_py.checking import engine
from infrawise_py.model.facts import unseal
from infrawise_py.providers.aws.arns import short_name
from infrawise_py.providers.aws.live.recording import recorded_calls
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.rules import all_rules
from infrawise_py.render.phrases import step_text
from infrawise_py.report.stored import save
from infrawise_py.scan import lint
from tests.build import ACCOUNT, REGION
from tests.conftest import ROOT, invoke
from tests.every_service import every_service
from tests.rules import cases_of

COMMANDS = {
    "docs/rules.md": "rules --format markdown",
    "tests/snapshots/scan.txt": "scan --replay recordings/v1-recording.json",
    "tests/snapshots/scan.md": "scan --replay recordings/v1-recording.json --format markdown",
    "tests/snapshots/plan.txt": "scan --replay recordings/v1-recording.json --plan --fix-format terraform",
    "tests/snapshots/graph.mmd": "graph --replay recordings/v1-recording.json",
    "tests/snapshots/simulate.txt": "simulate process-order --replay recordings/v1-recording.json --duration 20",
    "tests/snapshots/lint.txt": "lint examples/shop/template.yaml",
    "tests/snapshots/plan.md": "scan --replay recordings/v1-recording.json --plan --resource invoices -f markdown",
    "tests/snapshots/scan.csv": "scan --replay recordings/v1-recording.json --min-severity high --format csv",
    "tests/snapshots/scan.prom": "scan --replay recordings/v1-recording.json --format prometheus",
    "tests/snapshots/graph.dot": "graph --replay recordings/v1-recording.json --format dot",
    "tests/snapshots/graph.json": "graph --replay recordings/v1-recording.json --format json --around clicks",
    "tests/snapshots/lint.github": "lint examples/shop/template.yaml --format github",
    "tests/snapshots/rules.txt": "rules",
    "tests/snapshots/why.txt": "why render-invoice --replay recordings/v1-recording.json",
    "tests/snapshots/simulate-throttled.txt": "simulate --messages 60 --duration 20 --batch 1 --visibility 15 "
    "--reserved 3 --connections 2 --max-receives 4 --retention 200",
    "tests/snapshots/simulate-pool.txt": "simulate --messages 400 --duration 3 --batch 2 --pool 12 --max-receives 1",
}
ON_A_TERMINAL = {
    "tests/snapshots/terminal-details.txt": "lint examples/shop/template.yaml --details --resource SendEmail",
    "tests/snapshots/terminal-explain.txt": "explain missing-dlq",
    "tests/snapshots/terminal-why.txt": "why emails-dlq --replay recordings/v1-recording.json",
    "tests/snapshots/terminal-simulate.txt": "simulate send-email --replay recordings/v1-recording.json --messages 90",
}


def hold_current(name, text):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (ROOT / name).write_bytes(text.encode())
    assert (ROOT / name).read_bytes().decode() == text


@pytest.mark.parametrize("name", COMMANDS)
def test_output(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    hold_current(name, invoke(*COMMANDS[name].split()).stdout)


@pytest.mark.parametrize("name", ON_A_TERMINAL)
def test_output_on_a_terminal(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    for variable, value in {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "200"}.items():
        monkeypatch.setenv(variable, value)
    hold_current(name, invoke(*ON_A_TERMINAL[name].split(), terminal=True).stdout.replace("\x1b", "␛"))


def test_the_body_of_the_page(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = invoke("scan", "--replay", "recordings/v1-recording.json", "--plan", "-f", "html").stdout
    hold_current("tests/snapshots/page-body.html", page[page.index("<body>") :])


def described(found):
    verdict, fix = found.verdict, found.verdict.fix
    changes = (f"{step_text(change)}: {json.dumps(change.value)[:80]}" for change in fix.changes)
    about = " ".join(map(short_name, found.concerns))
    facts = (f"{fact.name}={unseal(fact, None)} from {fact.origin}" for fact in found.evidence)
    evidence = "; ".join(dict.fromkeys(facts)).replace(" from test", "")
    parts = (about, verdict.values, verdict.message, evidence, fix.advice, fix.caution, fix.choice, *changes)
    return [f"  {verdict.severity}{', safe to fix' if fix.safe else ''}", *(f"    {part}" for part in parts if part)]


@pytest.mark.parametrize("id", all_rules())
def test_what_a_rules_cases_say(id):
    rule, lines = all_rules()[id], []
    for name, (inventory, *_) in cases_of(id).items():
        result = engine.run(rule, inventory, AWS.completed)
        others = {
            **dict.fromkeys(result.passed, "passed"),
            **dict.fromkeys(result.outside, "passed over"),
            **{subject: why.name.lower() for subject, why in result.dormant.items()},
            **{subject: f"blocked, since {gap.reason}" for subject, gap in result.unknown.items()},
        }
        lines += [name, *(line for found in result.found for line in described(found))]
        lines += (f"  {short_name(subject)}: {outcome}" for subject, outcome in others.items())
        lines += (f"  there may be more, since {gap.reason}" for gap in result.listing_gaps)
    hold_current(f"tests/snapshots/findings/{id}.txt", shortened(lines))


def listed(saved):
    lines = [f"{use}: {' '.join(gaps)}" for use, gaps in {"any use": saved.handed_out, **saved.handed_out_for}.items()]
    for kind, listing in saved.listings.items():
        lines += [f"{kind}: {listing.incomplete or ''}".strip(), *(f"  {json.dumps(item)}" for item in listing.items)]
    return lines


@pytest.mark.parametrize("name", ["template.yaml", "main.tf", "serverless.yml"])
def test_the_model_of_every_form(name, monkeypatch):
    monkeypatch.chdir(ROOT / "tests/every_form")
    (saved,) = lint(name).inventory
    hold_current(f"tests/snapshots/model-{name}.txt", "\n".join(listed(saved)) + "\n")


def shortened(lines):
    return re.sub(rf"arn:aws:|{REGION}:{ACCOUNT}:|https://sqs[^/]*/{ACCOUNT}/", "", "\n".join(lines)) + "\n"


def test_the_calls_of_a_scan_and_how_many_answers_each_waits_for():
    lines = []
    for options in (
        {},
        {"all_functions": True, "fast": True},
        *({"focus": name} for name in ("hook", "dead", "Consume")),
    ):
        aws = every_service()
        aws.crawl(**options)
        calls = sorted(
            (at, name, json.dumps(params)) for at, (name, params) in zip(aws.sent_at, aws.requests, strict=True)
        )
        lines += [json.dumps(options), *(f"  {at} {name} {params}" for at, name, params in calls)]
    hold_current("tests/snapshots/calls.txt", shortened(lines))


def test_what_a_scan_keeps_of_each_reply():
    aws = every_service()
    aws.crawl(all_functions=True, owner_keys=("team",))
    lines = (msgspec.json.encode(call).decode() for call in recorded_calls(aws.gateway))
    hold_current("tests/snapshots/recorded-calls.txt", shortened(lines))


def test_the_model_of_every_service():
    saved = save(every_service().crawl(all_functions=True, owner_keys=("team",)))
    hold_current("tests/snapshots/model-scan.txt", shortened(listed(saved)))


def test_the_member_role_follows_the_policy():
    hold_current("examples/member-role.yaml", member_role.template())
