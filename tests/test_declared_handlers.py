"""Which file a declaration says its function's handler is in."""

import json
from textwrap import indent

from tests.code import linted, poller_hcl, queue_hcl
from tests.declared_stacks import resource, rows, stack

SWALLOWING = """\
def handle(event, context):
    for record in event["Records"]:
        try:
            process(record)
        except Exception:
            pass
"""
PYTHON = "Runtime: python3.12, Handler: index.handle"
IMAGE = "PackageType: Image"
SOURCES = {"a/index.py": SWALLOWING, "b/index.py": SWALLOWING, "b/Dockerfile": 'CMD ["index.handle"]'}


def places_read(files):
    """Returns where the evidence from a handler's source is."""
    evidence = [item for finding in linted(SOURCES | files).findings for item in finding.evidence]
    return sorted({str(item.origin) for item in evidence if item.name.startswith("Handler")})


def consumer(properties, more=""):
    mapping = resource("Poll", "Lambda::EventSourceMapping", "EventSourceArn: !Ref P, FunctionName: !Ref Worker")
    return stack(resource("Worker", "Serverless::Function", properties, more), mapping)


@rows(
    ("properties", "more", "expected"),
    {
        "a folder": (f"{PYTHON}, CodeUri: a", "", ["a/index.py:5"]),
        "nothing": (PYTHON, "", []),
        "a bucket's URL": (f"{PYTHON}, CodeUri: 's3://bucket/b.zip'", "", ["b/index.py:5"]),
        "a bucket's key": (f"{PYTHON}, CodeUri: {{Key: a.zip}}", "", ["a/index.py:5"]),
        "a partly known path": (f"{PYTHON}, CodeUri: !Sub '${{P}}/b.zip'", "", ["b/index.py:5"]),
        "an image": (IMAGE, "Metadata: {DockerContext: b}", ["b/index.py:5"]),
        "an image's URI": ("ImageUri: x", "Metadata: {DockerContext: b}", ["b/index.py:5"]),
        "an image's name": (f"{IMAGE}, FunctionName: b", "", ["b/index.py:5"]),
        "a named Dockerfile": (IMAGE, "Metadata: {DockerContext: ., Dockerfile: b/Dockerfile}", ["b/index.py:5"]),
        "inline, on one line": (f"{PYTHON}, InlineCode: {json.dumps(SWALLOWING)}", "", ["t.yaml:4"]),
        "one of two inline texts": (f"{PYTHON}, InlineCode: !If [Maybe, {json.dumps(SWALLOWING)}, a]", "", []),
    },
)
def test_where_a_template_says_the_code_is(properties, more, expected):
    assert places_read({"t.yaml": consumer(properties, more)}) == expected


def test_a_block_of_inline_code_starts_after_its_key():
    head = """\
Resources:
  Poll: {Type: AWS::Lambda::EventSourceMapping, Properties: {EventSourceArn: !Ref P, FunctionName: !Ref Worker}}
  Worker:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.12
      Handler: index.handle
      InlineCode: |
"""
    assert places_read({"t.yaml": head + indent(SWALLOWING, " " * 8)}) == ["t.yaml:13"]


@rows(
    ("pattern", "expected"),
    {"its label": ("worker", ["b/index.py:5"]), "its name": ("mail*", ["b/index.py:5"]), "another": ("other", [])},
)
def test_the_configuration_names_a_handlers_file(pattern, expected):
    text = queue_hcl() + poller_hcl('3\n function_name = "mailer"\n handler = "index.handle"\n count = 1')
    files = {
        "main.tf": text.replace("worker.arn", "worker[0].arn"),
        "infrawise.toml": f'[handlers]\n"{pattern}" = "b/index.py"',
    }
    assert places_read(files) == expected


@rows(
    ("label", "repeat", "address"),
    {
        "its label": ("b", "", "b"),
        "with a count": ("b", "count = 1", "b[0]"),
        "its key": ("this", 'for_each = toset(["b"])', 'this["b"]'),
    },
)
def test_the_telling_word_of_an_address_finds_the_code(label, repeat, address):
    text = queue_hcl() + poller_hcl(f'3\n runtime = "python3.12"\n handler = "index.handle"\n {repeat}')
    assert places_read({"main.tf": text.replace("worker.arn", f"{address}.arn").replace('"worker"', f'"{label}"')}) == [
        "b/index.py:5"
    ]
