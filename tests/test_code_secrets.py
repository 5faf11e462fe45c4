"""No secret in any kind of code reaches any output."""

import json
from pathlib import Path

import pytest

from infrawise_py.render import FORMATS, Style, render
from infrawise_py.scan import fix, lint, scan, with_plan
from tests.code import poller_hcl, queue_hcl, write
from tests.conftest import run
from tests.handlers import REPORTING_PY, sam
from tests.mcp_client import talk
from tests.platforms.test_google import KNATIVE
from tests.test_lint_pulumi import consumer, preview

URL = "postgres://shop:s3cr3t@db.example.test/shop?key=s3cr3t"
FILTER = json.dumps({"body": {"token": ["s3cr3t"]}})
ENVIRONMENT = f"FunctionName: worker, Environment: {{Variables: {{DB: '{URL}', KEY: !Ref Key}}}}"
MODULE = (
    'variable "key" {}\n'
    + queue_hcl()
    + poller_hcl(
        f'60\nenvironment {{ variables = {{ DB = "{URL}", KEY = var.key }} }}',
        more=f"filter_criteria {{\nfilter {{ pattern = {json.dumps(FILTER)} }}\n}}",
    )
)
CODE = {
    "sam": {
        "template.yaml": sam(f"CodeUri: src, Runtime: python3.13, Handler: app.handler, {ENVIRONMENT}")
        + "Parameters: {Key: {Type: String, NoEcho: true, Default: s3cr3t}}",
        "samconfig.toml": '[prod.deploy.parameters]\nparameter_overrides = "Key=s3cr3t"',
        "src/app.py": REPORTING_PY.replace('record["body"]', '"s3cr3t"'),
    },
    "serverless": {
        "serverless.yml": f"""
            service: shop
            useDotenv: true
            params: {{prod: {{key: s3cr3t}}}}
            provider: {{name: aws, environment: {{DB: "{URL}", A: "${{env:KEY}}", B: "${{param:key, 's3cr3t'}}"}}}}
            functions:
              worker: {{handler: a.b, events: [{{sqs: {{arn: "arn:aws:sqs:us-east-1:111111111111:jobs", filterPatterns: [{FILTER}]}}}}]}}
            """,
        ".env": "KEY=s3cr3t",
    },
    "terraform": {
        "main.tf": MODULE + 'module "m" { source = "git::https://a:s3cr3t@example.test/vpc?key=s3cr3t" }',
        "prod.tfvars": 'key = "s3cr3t"',
    },
    "terragrunt": {
        "module/main.tf": MODULE,
        "live/terragrunt.hcl": 'terraform { source = "../module" }\ninputs = { key = "s3cr3t" }',
    },
    "pulumi": preview(consumer(function={"environment": {"variables": {"DB": URL}}}), config={"shop:key": "s3cr3t"}),
    "knative": {
        "run.yaml": KNATIVE.replace(
            "TIMEOUT", f"90\n      containers: [{{image: gcr.io/a, env: [{{name: DB, value: '{URL}'}}]}}]"
        )
    },
}


def every_output(report):
    return [render(with_plan(report), format, Style(details=True)) for format in FORMATS]


@pytest.mark.parametrize("kind", CODE)
def test_lint_and_its_fixes(kind):
    write(CODE[kind])
    report, mending = lint("."), fix(".", unsafe=True)
    assert report.findings
    written = [*every_output(report), *every_output(mending.before), repr(mending.left)]
    assert not [text for text in written if "s3cr3t" in text]


def test_a_scan_with_its_source_why_and_mcp(shop):
    write({f"code/{name}": text for name, text in CODE["sam"].items()})
    shop.mapping(
        shop.queue("jobs", visibility=1), shop.function("worker", environment={"DB": URL.replace("db.", "live.")})
    )
    report = scan(source="code")
    assert any(each.site for each in report.findings)
    Path("report.json").write_text(render(report, "json"))
    answers = talk(["--report", "report.json"], ("lint_path", {"path": "code"}), ("why", {"name": "worker"}))
    why = [run("why", "worker", "--source", "code", "-v", "-f", format) for format in ("text", "json")]
    written = [*every_output(report), repr(answers), *(each.stdout + each.stderr for each in why)]
    assert not [text for text in written if "s3cr3t" in text]
