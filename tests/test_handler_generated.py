"""Generated handlers are really run by Python and Node, and the tracer must conclude exactly what they did.

A handler is made of a step that works on one record, a walk that leaves the failed records in `bad`, and an ending.
"""

import json
import random
from textwrap import dedent, indent
from types import SimpleNamespace

import pytest

from infrawise_py.model.batch_handling import Dropping, Reporting
from tests.conftest import EXAMPLES
from tests.traced import event, run_in_node, traced

PYTHON_STEPS = {
    "direct": 'def work(r):\n    outbox.send(r["body"])',
    "lambda": 'work = lambda r, field="body": outbox.send(r[field])',
    "finally": 'def work(r):\n    try:\n        return outbox.send(r["body"])\n    finally:\n        pass',
    "reraises": 'def work(r):\n    try:\n        outbox.send(r["body"])\n    except Exception:\n        raise',
    "method": 'class Worker:\n    def __call__(self, r):\n        outbox.send(r["body"])\nwork = Worker()',
}
PYTHON_HELPERS = """
def succeeds(r):
    try:
        work(r)
    except Exception:
        return False
    else:
        return True
async def later(r):
    work(r)
async def gathered(records, **options):
    return await asyncio.gather(*[later(r) for r in records], **options)
"""
PYTHON_WALKS = {
    "loop": "for r in records:\n    if not succeeds(r):\n        bad.append(r)",
    "continue": "for r in records:\n    if succeeds(r):\n        continue\n    bad += [r]",
    "break": "for n, r in enumerate(records):\n    if not succeeds(r):\n        bad = records[n:]\n        break",
    "while": "n = 0\nwhile n < len(records):\n    if not succeeds(records[n]):\n        bad.append(records[n])\n    n += 1",
    "finally": "for r in records:\n    bad.append(r)\n    done = False\n    try:\n        done = succeeds(r)\n        continue\n    finally:\n        if done:\n            bad.pop()",
    "comprehension": "bad = [r for r in records if not succeeds(r)]",
    "filter": "bad = list(filter(lambda r: not succeeds(r), records))",
    "map and zip": "bad = [r for r, ok in zip(records, map(succeeds, records)) if not ok]",
    "all": "if not all([succeeds(r) for r in records]):\n    bad = records",
    "any": "if any([not succeeds(r) for r in records]):\n    bad = records[:]",
    "dict": 'left = {r["messageId"]: r for r in records}\nfor r in records:\n    if succeeds(r):\n        left.pop(r["messageId"])\nbad = list(left.values())',
    "set": 'left = {r["messageId"] for r in records} - {r["messageId"] for r in records if succeeds(r)}\nbad = [r for r in records if r["messageId"] in left]',
    "finally continues": "for r in records:\n    bad.append(r)\n    try:\n        work(r)\n        bad.pop()\n    finally:\n        continue",
    "gather": "asyncio.run(gathered(records))",
    "gather exceptions": "results = asyncio.run(gathered(records, return_exceptions=True))\nbad = [r for r, result in zip(records, results) if isinstance(result, Exception)]",
    "unguarded": "for r in records:\n    work(r)",
    "first": "bad = [r for r in records[:1] if not succeeds(r)]",
}
PYTHON_ENDINGS = {
    "lists": 'return {"batchItemFailures": [{"itemIdentifier": r["messageId"]} for r in bad]}',
    "returns early": 'if not bad:\n    return None\nreturn dict(batchItemFailures=[dict(itemIdentifier=r["messageId"]) for r in bad])',
    "lists handles": 'return {"batchItemFailures": [{"itemIdentifier": r["receiptHandle"]} for r in bad]}',
    "raises": "if len(bad) > 0:\n    raise RuntimeError()",
    "raises if all fail": 'if len(bad) == len(records):\n    raise RuntimeError()\nreturn {"batchItemFailures": [{"itemIdentifier": r["messageId"]} for r in bad]}',
    "ignores": "return None",
}
NODE_STEPS = {
    "direct": "const work = (r) => outbox.send(r.body);",
    "awaits": "async function work({ body }) { await outbox.send(body); }",
    "finally": "async function work(r) { try { await outbox.send(r.body); } finally { } }",
    "rethrows": "const work = (r) => outbox.send(r.body).catch((error) => { throw error; });",
    "wraps": "const work = (r) => new Promise((resolve, reject) => { outbox.send(r.body).then(resolve, reject); });",
}
NODE_HELPERS = "async function succeeds(r) { try { await work(r); return true; } catch { return false; } }"
_OUTCOMES = "const oks = await Promise.all(records.map(succeeds));"
NODE_WALKS = {
    "loop": "for (const r of records) if (!(await succeeds(r))) bad.push(r);",
    "break": "for (let n = 0; n < records.length; n++) { if (await succeeds(records[n])) continue; bad = records.slice(n); break; }",
    "shift": "const left = [...records]; while (left.length) { const r = left.shift(); if (!(await succeeds(r))) bad = bad.concat([r]); }",
    "finally": "for (const r of records) { let ok = false; try { ok = await succeeds(r); continue; } finally { if (!ok) bad.push(r); } }",
    "filter": f"{_OUTCOMES} bad = records.filter((_, n) => !oks[n]);",
    "every": f"{_OUTCOMES} if (!oks.every((ok) => ok)) bad = records;",
    "some": f"{_OUTCOMES} if (oks.some((ok) => !ok)) bad = records;",
    "reduce": f"{_OUTCOMES} bad = records.reduce((list, r, n) => (oks[n] ? list : [...list, r]), []);",
    "map": "const left = new Map(records.map((r) => [r.messageId, r])); for (const r of records) if (await succeeds(r)) left.delete(r.messageId); bad = [...left.values()];",
    "set": "const done = new Set(); for (const r of records) if (await succeeds(r)) done.add(r.messageId); bad = records.filter((r) => !done.has(r.messageId));",
    "object": "const left = {}; for (const r of records) if (!(await succeeds(r))) left[r.messageId] = r; bad = Object.values(left);",
    "all": "await Promise.all(records.map((r) => work(r)));",
    "allSettled": 'const results = await Promise.allSettled(records.map((r) => work(r))); bad = records.filter((_, n) => results[n].status === "rejected");',
    "first": "if (!(await succeeds(records[0]))) bad.push(records[0]);",
}
_LISTED = "return { batchItemFailures: bad.map((r) => ({ itemIdentifier: r.messageId })) };"
NODE_ENDINGS = {
    "lists": _LISTED,
    "returns early": f"if (bad.length === 0) return; {_LISTED}",
    "lists handles": _LISTED.replace("messageId", "receiptHandle"),
    "raises": 'if (bad.length) throw new Error("failed");',
    "raises if all fail": f'if (bad.length >= records.length) throw new Error("failed"); {_LISTED}',
    "ignores": "return null;",
}
BATCHES = {"healthy": event("first", "middle", "last"), "mixed": event("first", "bad", "last"), "alone": event("bad")}
NODE_RUNNER = """
    async function run(source, event) {
      const sent = [], exports = {};
      const send = async (body) => { await null; if (body === "bad") throw new Error("refused"); sent.push(body); };
      new Function("exports", "outbox", source)(exports, { send });
      try { return { response: await exports.handler(event), sent }; } catch { return { raised: true, sent }; }
    }
    (async () => {
      const outcomes = {};
      for (const [name, source] of Object.entries(data.sources)) {
        outcomes[name] = {};
        for (const [batch, event] of Object.entries(data.batches)) outcomes[name][batch] = await run(source, event);
      }
      console.log(JSON.stringify(outcomes));
    })();
"""


def combinations(steps, walks, endings):
    """Gives every walk a plain step and a report, and then a seeded sample of other steps and endings."""
    choose = random.Random(0).choice
    chosen = [("direct", walk, "lists") for walk in walks]
    for walk in walks:
        chosen += [(choose(list(steps)), walk, choose(list(endings))) for _ in range(max(EXAMPLES // 33, 1))]
    return {", ".join(names): (steps[names[0]], walks[names[1]], endings[names[2]]) for names in chosen}


def python_handler(step, walk, ending):
    body = indent(f'records, bad = event["Records"], []\n{walk}\n{ending}', "    ")
    return f"import asyncio\n{step}\n{dedent(PYTHON_HELPERS)}\ndef handler(event, context):\n{body}\n"


def node_handler(step, walk, ending):
    body = f"const records = event.Records; let bad = [];\n{walk}\n{ending}"
    return f"{step}\n{NODE_HELPERS}\nexports.handler = async (event) => {{\n{body}\n}};"


PYTHON = {
    name: python_handler(*parts) for name, parts in combinations(PYTHON_STEPS, PYTHON_WALKS, PYTHON_ENDINGS).items()
}
NODE = {name: node_handler(*parts) for name, parts in combinations(NODE_STEPS, NODE_WALKS, NODE_ENDINGS).items()}


def run_in_python(source, batch):
    sent = []

    def send(body):
        if body == "bad":
            raise RuntimeError("refused")
        sent.append(body)

    module = {"outbox": SimpleNamespace(send=send)}
    exec(source, module)
    try:
        return {"response": module["handler"](json.loads(json.dumps(batch)), None), "sent": sent}
    except RuntimeError:
        return {"raised": True, "sent": sent}


@pytest.fixture(scope="module")
def node_outcomes():
    return run_in_node(NODE_RUNNER, {"sources": NODE, "batches": BATCHES})


def listed(outcome):
    return [entry["itemIdentifier"] for entry in (outcome.get("response") or {}).get("batchItemFailures", [])]


def observed(outcomes):
    """Returns the facts that describe what a handler really did."""
    if outcomes["healthy"]["sent"] == ["first"]:
        return {"drops": Dropping.ALL_BUT_FIRST}
    mixed = outcomes["mixed"]
    if not listed(mixed):
        return {"drops": None, "reports": Reporting.NEVER, "swallows": "raised" not in mixed, "goes_on": False}
    names_handles = "handle1" in listed(mixed)
    return {
        "drops": None,
        "reports": Reporting.ALWAYS if listed(outcomes["alone"]) else Reporting.IN_MIXED_BATCH,
        "swallows": False,
        "goes_on": len(listed(mixed)) == 1 and "last" in mixed["sent"],
        "misreports": "names the record's receiptHandle, not its messageId" if names_handles else None,
    }


def assert_concludes(suffix, source, outcomes):
    expected, concluded = observed(outcomes), traced(suffix, source)
    if expected.get("reports") is Reporting.NEVER and "itemIdentifier" in source:
        # Code for a report that no path reaches may be the tracer's own mistake, so it claims nothing.
        expected |= dict.fromkeys(
            ("reports", "goes_on"), "its handler may report failures in a way that was not followed"
        )
    assert {name: concluded[name] for name in expected} == expected, source


@pytest.mark.parametrize("name", PYTHON)
def test_the_tracer_agrees_with_python(name):
    source = PYTHON[name]
    assert_concludes(".py", source, {kind: run_in_python(source, batch) for kind, batch in BATCHES.items()})


@pytest.mark.parametrize("name", NODE)
def test_the_tracer_agrees_with_node(name, node_outcomes):
    assert_concludes(".js", NODE[name], node_outcomes[name])
