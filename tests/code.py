"""Small pieces of infrastructure code, and ways to look at what lint says of them."""

from pathlib import Path
from textwrap import dedent

from infrawise_py.render import Style
from infrawise_py.render.fix_code import Coder
from infrawise_py.scan import lint


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(dedent(text))


def linted(files, **options):
    write(files)
    return lint(".", **options)


def queue_hcl(visibility=30, name='"jobs"'):
    return f'resource "aws_sqs_queue" "jobs" {{\n  name = {name}\n  visibility_timeout_seconds = {visibility}\n}}\n'


def poller_hcl(timeout=60, source="aws_sqs_queue.jobs.arn", more=""):
    return f"""resource "aws_lambda_function" "worker" {{
  timeout = {timeout}
}}
resource "aws_lambda_event_source_mapping" "poll" {{
  event_source_arn = {source}
  function_name = aws_lambda_function.worker.arn
  {more}
}}
"""


def consumer_hcl(timeout=60, visibility=30, more=""):
    return queue_hcl(visibility) + poller_hcl(timeout, more=more)


def queue_yaml(visibility=30, more=""):
    return f"  Jobs: {{Type: AWS::SQS::Queue, Properties: {{VisibilityTimeout: {visibility}, {more}}}}}\n"


def poller_yaml(timeout=60, source="!GetAtt Jobs.Arn", more=""):
    mapping = f"{{EventSourceArn: {source}, FunctionName: !Ref Worker}}"
    return (
        f"  Worker: {{Type: AWS::Lambda::Function, Properties: {{Timeout: {timeout}}}}}\n"
        f"  Poll: {{Type: AWS::Lambda::EventSourceMapping, Properties: {mapping}, {more}}}\n"
    )


def template(*resources, head="", tail=""):
    return f"{dedent(head)}\nResources:\n{''.join(resources)}{dedent(tail)}"


def of(report, rule="visibility-timeout"):
    return [finding for finding in report.findings if finding.rule == rule]


def cases(report, rule="visibility-timeout"):
    return [(finding.severity.value, *finding.when) for finding in of(report, rule)]


def status(report, rule="visibility-timeout"):
    return next(entry.status for entry in report.coverage if entry.rule == rule)


def said(report):
    return " ".join(text for entry in report.coverage for text in (*entry.reasons, *entry.passed_over))


def origins(finding):
    return {item.name: item.origin for item in finding.evidence}


def fragment(report, rule="visibility-timeout"):
    return Coder(report, Style()).fix(of(report, rule)[0]).text
