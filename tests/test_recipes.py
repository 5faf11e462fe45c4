"""Follows the recipes in CONTRIBUTING.md, in a copy of the project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.code import write
from tests.conftest import INFRAWISE, ROOT

GUIDE = (ROOT / "CONTRIBUTING.md").read_text()
SMALL_QUEUES = {
    "code/template.yaml": "Resources:\n  Jobs: {Type: AWS::SQS::Queue, Properties: {MaximumMessageSize: 1024}}\n",
    "code/main.tf": """
        resource "aws_sqs_queue" "plain" {
          max_message_size = 2048
        }
        resource "aws_sqs_queue" "usual" {}
        module "queue" {
          source           = "terraform-aws-modules/sqs/aws"
          version          = "5.0.0"
          max_message_size = 3072
        }
    """,
}


def apply(diff, project):
    header, *lines = diff.splitlines(keepends=True)
    file = project / header.split()[1]
    old = "".join(line[1:] for line in lines if line[0] == " ")
    new = "".join(line[1:] for line in lines)
    if header.startswith("+++"):
        file.write_text(new)
        return
    text = file.read_text()
    assert text.count(f"\n{old}") == 1, f"{header} does not have this once:\n{old}"
    file.write_text(text.replace(f"\n{old}", f"\n{new}"))


def test_a_setting_and_a_rule_work_once_the_diffs_are_applied(shop):
    project = Path("project").absolute()
    for folder in ("infrawise_py", "tests", "examples", "recordings"):
        shutil.copytree(ROOT / folder, project / folder)
    for diff in re.findall(r"```diff\n(.*?)```", GUIDE, re.DOTALL):
        apply(diff, project)

    def in_the_copy(*command):
        environment = os.environ | {"PYTHONPATH": str(project)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def limits(*arguments):
        findings = json.loads(in_the_copy(INFRAWISE, *arguments, "--format", "json"))["findings"]
        return sorted(finding["values"] for finding in findings if finding["rule"] == "tiny-messages")

    tests = [
        "rules/test_tiny_messages.py",
        "test_lint_undescribed.py::test_every_setting_is_described",
        "test_format_1.py",
        "test_readers_agree.py",
    ]
    in_the_copy(sys.executable, "-m", "pytest", "-q", *(f"project/tests/{test}" for test in tests))
    write(SMALL_QUEUES)
    assert limits("lint", "code") == ["limit 1024 bytes", "limit 2048 bytes", "limit 3072 bytes"]
    shop["sqs"].create_queue(QueueName="small", Attributes={"MaximumMessageSize": "1024"})
    assert limits("scan") == ["limit 1024 bytes"]


def test_every_path_that_the_guides_name_exists():
    files = [path.as_posix() for folder in ("infrawise_py", "tests", "docs") for path in (ROOT / folder).rglob("*")]
    named = set(re.findall(r"`([\w/]+(?:\.py|\.hcl|/))`", GUIDE + (ROOT / "docs/architecture.md").read_text()))
    examples = {"render/my_format.py", "infrawise_py/", "tests/"}
    assert [
        name for name in sorted(named - examples) if not any(f.endswith(f"/{name.rstrip('/')}") for f in files)
    ] == []
