"""Damaged files give a result or one clear error, and nothing else. Each reader is fuzzed under a cap."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from infrawise_py.iac.documents import load_document
from infrawise_py.queries.diagram import diagram
from infrawise_py.render import FORMATS, render
from infrawise_py.scan import DEMO, InfrawiseError, diff, lint, load_report, scan, with_plan

ROOT = Path(__file__).parent.parent
AZURE = ROOT / "examples/clouds/azure"
RUNS = int(os.environ.get("FUZZ_RUNS", 60))
JUNK = [None, "", "x", "arn:", "\ud800", -1, 0, 2**70, 1.5, True, [], [[]], ["x"], {}, {"a": {}}, {"Ref": "Emails"}]
JUNK += [
    {"Fn::If": ["c", 1]},
    {"Fn::Sub": "${A.B}"},
    {"Fn::GetAtt": 3},
    {"Fn::Transform": {}},
    {"Fn::ImportValue": "x"},
]


def reshaped(text, chance):
    """Valid JSON with a few parts replaced, which gets past the parser."""
    document = load_document(text, "sample") if text.startswith("#") else json.loads(text)
    for _ in range(chance.randint(1, 3)):
        parent = document
        while parent:
            key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and chance.random() < 0.9):
                parent[key] = json.loads(json.dumps(chance.choice(JUNK)))
                break
            parent = parent[key]
    return json.dumps(document).encode()


def scrambled(text, chance):
    data = bytearray(text.encode())
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(data))
        data[at : at + chance.choice([0, 1, 20])] = chance.choice(
            [b"", b"\n", b"\xff", b"\0", b"[", b'"', b"&a ", b"9" * 30]
        )
    return bytes(data)


def reopened(path):
    report = load_report(path)
    diagram(report)
    return with_plan(diff(report, report))


def planned(path):
    return with_plan(lint(path))


def in_azure(path):
    damaged = Path(path).read_bytes()
    shutil.copytree(AZURE, ".", dirs_exist_ok=True)
    Path(path).write_bytes(damaged)
    if not (report := planned(".")).complete:
        raise InfrawiseError(report.unread[0].reason)
    return report


READERS = {
    "recording": (DEMO, "scan.json", lambda path: scan(replay=path, metrics=True)),
    "report": (ROOT / "recordings/v1-report.json", "report.json", reopened),
    "template": (ROOT / "examples/shop/template.yaml", "template", planned),
    "plan": (ROOT / "tests/plan.json", "plan.json", lint),
    "configuration": (ROOT / "examples/infrawise.toml", "other.toml", lambda path: scan(demo=True, config=path)),
    "hcl": (ROOT / "examples/shop/main.tf", "main.tf", lint),
    "google": (ROOT / "examples/clouds/google/main.tf", "main.tf", planned),
    "knative": (ROOT / "tests/platforms/service.yaml", "service.yaml", planned),
    "wrangler": (ROOT / "examples/clouds/cloudflare/wrangler.toml", "wrangler.toml", planned),
    "wrangler-json": (ROOT / "tests/platforms/worker.json", "wrangler.json", planned),
    "arm": (AZURE / "main.json", "main.json", in_azure),
    "host": (ROOT / "tests/platforms/host-settings.json", "app/host.json", in_azure),
    "binding": (ROOT / "tests/platforms/binding.json", "app/F/function.json", in_azure),
    "serverless": (ROOT / "tests/off_default/serverless.yml", "serverless.yml", planned),
}


def fuzz(reader):
    sample, name, read = READERS[reader]
    outcomes = set()
    for seed in range(RUNS // 4 if reader == "hcl" else RUNS):
        chance = random.Random(seed)
        damage = scrambled if name.endswith((".toml", ".tf", ".yml", ".yaml")) or seed % 4 == 0 else reshaped
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(damage(sample.read_text(), chance))
        print("seed", seed, flush=True)
        try:
            render(read(name), chance.choice(list(FORMATS)))
            outcomes.add("read")
        except InfrawiseError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file(reader):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    done = subprocess.run(
        [sys.executable, __file__, reader], capture_output=True, text=True, timeout=2 * RUNS, preexec_fn=cap
    )
    assert done.returncode == 0, done.stdout[-12:] + done.stderr


if __name__ == "__main__":
    fuzz(sys.argv[1])
