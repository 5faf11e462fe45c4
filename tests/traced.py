"""Asks the tracer about a handler's source without a template, and really runs handlers to compare."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp

import pytest

from infrawise_py.handlers.behavior import behavior_of
from infrawise_py.handlers.entry import Entry
from infrawise_py.handlers.files import Files
from infrawise_py.iac.fence import Fence
from infrawise_py.model.facts import Gap
from tests.code import write

ENTRY_NAMES = dict.fromkeys([".py", ".js", ".ts"], ("handler",))
ENTRY_NAMES |= {".go": (), ".java": ("App", "run"), ".cs": ("App", "Run")}


def project_with(suffix, source, others=None):
    """Writes a handler and the other files of its project. Returns the files, and the handler's entry."""
    folder = Path(mkdtemp(dir=".")).resolve()
    path = folder / f"App{suffix}"
    path.write_text(source)
    write({folder / name: text for name, text in (others or {}).items()})
    files = Files(Fence([folder], folder), folder)
    return files, Entry(files.module(path), ENTRY_NAMES[suffix])


def traced(suffix, source, kind="sqs", others=None):
    """Returns each fact's value, or the reason that it is unknown."""
    answers = behavior_of(*project_with(suffix, source, others), kind)
    return {name: answer.reason if isinstance(answer, Gap) else answer.value for name, answer in answers.items()}


def event(*bodies):
    records = [
        {"messageId": f"id{number}", "receiptHandle": f"handle{number}", "body": body}
        for number, body in enumerate(bodies)
    ]
    return {"Records": records}


def run_in_node(script, data):
    """Runs a script that is given `data` and prints JSON."""
    node = shutil.which("node")
    if node is None:
        pytest.skip("Node is not installed")
    program = f"const data = {json.dumps(data)};\n{script}"
    return json.loads(subprocess.run([node], input=program, capture_output=True, text=True, check=True).stdout)
