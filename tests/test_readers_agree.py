"""Every reader gives the same model of one stack, in which no setting has its default."""

import json
import re
from pathlib import Path

import pytest

from infrawise_py.render import render
from infrawise_py.scan import lint, scan
from tests import off_default

FILTERED = "some digest"
_USUAL_MAPPING = {
    "function": "worker",
    "state": "Enabled",
    "batchingWindow": 0,
    "maximumConcurrency": None,
    "minimumPollers": None,
    "maximumPollers": None,
    "pollerGroup": None,
    "parallelizationFactor": 1,
    "functionResponseTypes": [],
    "maximumRetryAttempts": -1,
    "maximumRecordAge": -1,
    "bisectBatch": False,
    "onFailure": None,
    "filterDigest": None,
}
_SENT = {"target": "worker", "targetKind": "function", "active": True, "asynchronous": True, "usesRole": False}
_KEPT = {"deadLetterTarget": "failures"}
MODEL = {
    "functions": [
        {
            "timeout": 17,
            "memorySize": 256,
            "runtime": "python3.12",
            "reservedConcurrency": 7,
            "managedInstances": False,
            "deadLetterTarget": "crashes",
            "references": ["ordersfifo"],
            "zones": [],
            "invokeConfigs": [
                {
                    "maximumRetryAttempts": 1,
                    "maximumEventAgeInSeconds": 300,
                    "onFailure": "failures",
                    "onSuccess": "jobs",
                }
            ],
        }
    ],
    "mappings": [
        _USUAL_MAPPING
        | {"source": "clicks", "kind": "kinesis", "batchSize": 100, "parallelizationFactor": 3}
        | {"maximumRetryAttempts": 4, "maximumRecordAge": 900, "bisectBatch": True, "onFailure": "failures"},
        _USUAL_MAPPING
        | {"source": "jobs", "kind": "sqs", "state": "Disabled", "batchSize": 25, "batchingWindow": 4}
        | {"maximumConcurrency": 6, "functionResponseTypes": ["ReportBatchItemFailures"], "filterDigest": FILTERED},
        _USUAL_MAPPING
        | {"source": "ordersfifo", "kind": "sqs", "batchSize": 10}
        | {"minimumPollers": 3, "maximumPollers": 9, "pollerGroup": "shared"},
    ],
    "queues": [
        {"arn": "crashes", "fifo": False, "deadLetterTarget": None, "maxReceiveCount": None, "kmsKey": None},
        {"arn": "failures"},
        {"arn": "jobs", "visibilityTimeout": 111, "messageRetentionPeriod": 86400, "kmsKey": "alias/aws/sqs"}
        | {"deadLetterTarget": "jobsdlq", "maxReceiveCount": 3},
        {"arn": "jobsdlq"},
        {"arn": "ordersfifo", "fifo": True},
    ],
    "streams": [{"arn": "clicks", "shards": 3, "retention": 172_800}],
    "subscriptions": [_SENT | _KEPT | {"kind": "sns", "source": "news"}],
    "rule_targets": [_SENT | _KEPT | {"kind": "eventbridge", "active": False}],
    "schedules": [_SENT | _KEPT | {"kind": "scheduler", "active": False}],
    "notifications": [_SENT | {"kind": "s3", "source": "uploads", "deadLetterTarget": None}],
    "integrations": [_SENT | {"kind": "api", "asynchronous": False, "timeoutMillis": 12000}],
    "pipes": [
        _KEPT
        | {"kind": "pipe", "source": "clicks", "target": "jobs", "targetKind": "queue"}
        | {"active": False, "asynchronous": False, "filterDigest": FILTERED}
    ],
    "alarms": [{"queue": "jobsdlq", "metric": "ApproximateNumberOfMessagesVisible"}],
}
_IDS = ["arn", "function", "source", "target", "queue", "references", "deadLetterTarget", "onFailure", "onSuccess"]


def comparable(value, key=""):
    """An ARN, a logical id and a Terraform address all end in the same name."""
    if isinstance(value, dict):
        return {name: comparable(item, name) for name, item in value.items() if name != "declaredAs"}
    if isinstance(value, list):
        return [comparable(item, key) for item in value]
    if value and key in _IDS:
        return re.sub(r"^.*[:/]|^aws_\w+\.|[-_.]", "", value).lower()
    return FILTERED if value and key == "filterDigest" else value


def written(name, text):
    Path(name).write_text(text)
    return name


READERS = {
    "sam": lambda request: lint(off_default.TEMPLATE),
    "hcl": lambda request: lint(written("main.tf", off_default.as_hcl())),
    "plan": lambda request: lint(written("plan.json", off_default.as_plan())),
    "state": lambda request: lint(written("state.json", off_default.as_state())),
    "serverless": lambda request: lint(off_default.SERVICE),
    "pulumi": lambda request: lint(written("stack.json", off_default.as_pulumi())),
    "live": lambda request: live(*map(request.getfixturevalue, ("shop", "aws", "serve", "impatient"))),
}


def live(shop, aws, serve, _):
    serve(off_default.deploy(shop, aws))
    return scan()


@pytest.mark.parametrize("reader", READERS)
def test_the_model(reader, request):
    report = json.loads(render(READERS[reader](request), "json"))
    assert report["complete"]
    (stored,) = report["inventory"]
    for name, expected in MODEL.items():
        items = sorted(comparable(stored["listings"][name]["items"]), key=lambda item: item.get("source", item["arn"]))
        pairs = zip(items, expected, strict=True)
        assert [{key: item.get(key, "unread") for key in wanted} for item, wanted in pairs] == expected
