"""Workers and Queues, from wrangler files and Terraform."""

import pytest

from infrawise_py.scan import InfrawiseError, lint
from tests.code import cases, linted, of, origins, said, status, write
from tests.platforms.code import block, named, seen, wrangler

DEAD = {"queue": "dead"}
JOBS = {"queue": "jobs", "dead_letter_queue": "dead"}
D1 = [{"binding": "DB"}]


@pytest.mark.parametrize(
    ("consumers", "expected"),
    [
        ([JOBS, DEAD], []),
        ([{"queue": "jobs", "max_retries": 0}], ["missing-dlq medium"]),
        ([JOBS], ["dlq-unwatched verify"]),
        ([JOBS, DEAD | {"type": "http_pull"}], []),
        ([JOBS | {"max_retries": 0}, DEAD], ["low-max-receive-count low"]),
        ([JOBS | {"max_retries": 1}, DEAD], ["low-max-receive-count low"]),
        ([JOBS | {"max_retries": 2}, DEAD], []),
        ([JOBS | {"max_retries": 8, "retry_delay": 43_200}, DEAD], ["expires-before-dlq verify"]),
        ([JOBS | {"max_retries": 8, "retry_delay": 43_199}, DEAD], []),
        ([JOBS, DEAD | {"dead_letter_queue": "jobs"}], ["trigger-loop medium"]),
        ([JOBS | {"dead_letter_queue": "jobs"}], ["trigger-loop medium"]),
    ],
)
def test_a_consumer(consumers, expected):
    assert seen({"wrangler.json": wrangler(*consumers)}) == expected


def test_files_are_joined_by_the_names_of_queues():
    files = {f"{name}/wrangler.json": wrangler(JOBS | {"queue": name}) for name in "ab"}
    assert seen(files) == ["dlq-unwatched verify"]
    assert seen({"c/wrangler.json": wrangler(DEAD)}) == []
    report = linted({"c/wrangler.json": "{"})
    assert (report.findings, status(report, "dlq-unwatched"), report.complete) == ([], "blocked", False)


def test_an_environment_inherits_neither_queues_nor_databases():
    environments = {
        "bare": {},
        "quiet": {"queues": {"consumers": []}},
        "own": {"queues": {"consumers": [{"queue": "own"}]}},
        "fills": {"queues": {"producers": [{"binding": "Q", "queue": "nowhere"}]}},
    }
    queues = {"consumers": [JOBS, DEAD], "producers": [{"binding": "Q", "queue": "jobs"}]}
    report = linted({"wrangler.json": wrangler(queues=queues, d1_databases=D1, env=environments)})
    assert sorted((finding.rule, finding.resource, *finding.when) for finding in report.findings) == [
        ("environment-no-consumer", "w-bare", "env.bare"),
        ("environment-no-consumer", "w-fills", "env.fills"),
        ("missing-dlq", "own", "env.own"),
        ("unreserved-poller", "w", "the top level"),
    ]
    assert [finding.resource for finding in lint(".", stage="own").findings] == ["own"]


def test_one_queue_in_two_environments_is_judged_in_each():
    report = linted({"wrangler.json": wrangler(JOBS, DEAD, env={"b": {"queues": {"consumers": [{"queue": "jobs"}]}}})})
    assert cases(report, "missing-dlq") == [("medium", "env.b")]


def test_json_wins_over_toml_unless_that_is_named():
    report = linted({"wrangler.jsonc": wrangler(JOBS, DEAD), "wrangler.toml": '[[queues.consumers]]\nqueue = "old"'})
    assert (report.findings, "wrangler.toml" in said(report)) == ([], True)
    assert [finding.site for finding in lint("wrangler.toml").findings] == ["wrangler.toml:1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('key = "s3cr3t', "wrangler.toml:1: this is not valid TOML"),
        ('\n[queues.consumers]\nqueue = "s3cr3t"', "wrangler.toml:2: this must be a list"),
        ('env = "s3cr3t"', "wrangler.toml:1: this must be a table"),
    ],
)
def test_a_bad_file(text, cause):
    write({"wrangler.toml": text})
    with pytest.raises(InfrawiseError, match=cause) as fault:
        lint(".")
    assert "s3cr3t" not in str(fault.value)


LOOP = "export default { async queue(batch) { for (const m of batch.messages) { BODY } } }"


@named(
    ("source", "expected"),
    {
        "ack in a comment": (LOOP.replace("BODY", "await save(m.body) /* m.ack() */"), "found"),
        "retryAll": (LOOP.replace("BODY", "batch.retryAll()"), "found"),
        "a package gets a body": ("import z from 'zod';" + LOOP.replace("BODY", "z.parse(m.body)"), "found"),
        "a class": ("export default class extends Entry { async queue(batch) {} }", "found"),
        "an asset": ("import page from './page.html';" + LOOP, "found"),
        "ack": (LOOP.replace("BODY", "m.ack()"), "checked"),
        "settled in another file": (
            "import { settle } from './lib/settle';" + LOOP.replace("BODY", "settle(m)"),
            "checked",
        ),
        "a missing file": ("import { gone } from './gone';" + LOOP, "blocked"),
        "a missing aliased file": ("import { gone } from '@/gone';" + LOOP, "blocked"),
        "an imported file with a syntax error": ("import { a } from './lib/broken';" + LOOP, "blocked"),
        "settled in a file that is imported after a broken one": (
            "import { a } from './lib/broken'; import { settle } from './lib/settle';"
            + LOOP.replace("BODY", "settle(m)"),
            "checked",
        ),
        "settled in a file that is imported before a broken one": (
            "import { settle } from './lib/settle'; import { a } from './lib/broken';"
            + LOOP.replace("BODY", "settle(m)"),
            "checked",
        ),
        "a package's Worker": ("import { make } from 'jobs'; export default make()", "blocked"),
        "a package's handler": ("import { make } from 'jobs'; export default { queue: make() }", "blocked"),
        "a package gets a message": (
            "import { R } from 'jobs'; const r = new R();" + LOOP.replace("BODY", "r.handle(m)"),
            "blocked",
        ),
        "a syntax error": ("export default {", "blocked"),
    },
)
def test_whether_the_handler_settles_each_message(source, expected):
    files = {"index.js": source, "lib/settle.ts": "export const settle = (m: Message) => m.retry()"}
    files["lib/broken.ts"] = "export const a = {"
    report = linted(files | {"wrangler.json": wrangler(JOBS, DEAD | {"max_batch_size": 1})})
    (entry,) = (entry for entry in report.coverage if entry.rule == "partial-batch")
    outcome = "blocked" if entry.unknown else "checked"
    assert ("found" if report.findings else outcome) == expected
    assert report.complete


def queue(settings):
    return block("cloudflare_queue", "jobs", 'queue_name = "jobs"', f"settings = {{ {settings} }}")


def test_terraform_s_queue_settings_reach_a_wrangler_consumer():
    files = {"wrangler.json": wrangler(JOBS | {"retry_delay": 100}, DEAD)}
    report = linted(files | {"main.tf": queue("message_retention_period = 300")})
    assert cases(report, "expires-before-dlq") == [("high",)]
    assert origins(of(report, "expires-before-dlq")[0])["message_retention_period"] == "main.tf:3"
    assert seen({"main.tf": queue("delivery_paused = true")}) == ["mapping-disabled verify"]


def test_a_consumer_in_terraform():
    def root(settings):
        script = block(
            "cloudflare_workers_script", "w", 'script_name = "w"', 'bindings = [{ type = "d1", name = "DB" }]'
        )
        lines = ("queue_id = cloudflare_queue.jobs.id", 'script_name = "w"', f"settings = {{ {settings} }}")
        return queue("") + script + block("cloudflare_queue_consumer", "jobs", *lines)

    assert seen(root("")) == ["missing-dlq medium", "unreserved-poller verify"]
    assert seen(root("max_concurrency = 5")) == ["missing-dlq medium"]
    assert seen('variable "most" {}\n' + root("max_concurrency = var.most")) == ["missing-dlq medium"]
