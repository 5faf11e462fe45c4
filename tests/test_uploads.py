"""Which new objects a bucket's notifications and a rule's pattern report, live and in code."""

import json

import pytest
import yaml

from infrawise_py.providers.catalog import every_inventory
from tests.build import arn, fn
from tests.canned import crawled, functions, value, values
from tests.code import linted, of, status
from tests.tables import cases

PUT, PARTS, ANY = (f"s3:ObjectCreated:{name}" for name in ("Put", "CompleteMultipartUpload", "*"))
WORKER = {"Type": "AWS::Lambda::Function"}


def rules_of(filters):
    return [{"Name": name, "Value": text} for name, text in filters.items()]


def live(selectors):
    entries = [
        {"LambdaFunctionArn": fn(), "Events": [event], "Filter": {"Key": {"FilterRules": rules_of(filters)}}}
        for event, filters in selectors
    ]
    for rule in (rule for entry in entries for rule in entry["Filter"]["Key"]["FilterRules"]):
        rule["Name"] = rule["Name"].title()  # As S3 gives it back.
    notified = {"LambdaFunctionConfigurations": entries}
    buckets = {"Buckets": [{"Name": "uploads"}]}
    return crawled(ListFunctions=functions(), ListBuckets=buckets, GetBucketNotificationConfiguration=notified)


def template(selectors):
    entries = [
        {"Function": {"Ref": "Worker"}, "Event": event, "Filter": {"S3Key": {"Rules": rules_of(filters)}}}
        for event, filters in selectors
    ]
    bucket = {"Type": "AWS::S3::Bucket", "Properties": {"NotificationConfiguration": {"LambdaConfigurations": entries}}}
    return {"t.json": json.dumps({"Resources": {"Worker": WORKER, "Uploads": bucket}})}


def hcl(selectors):
    lines = ['resource "aws_lambda_function" "worker" {}', 'resource "aws_s3_bucket_notification" "it" {']
    lines.append('bucket = "uploads"')
    for event, filters in selectors:
        lines += ["lambda_function {", "lambda_function_arn = aws_lambda_function.worker.arn", f'events = ["{event}"]']
        lines += [*(f'filter_{name} = "{text}"' for name, text in filters.items()), "}"]
    return {"main.tf": "\n".join([*lines, "}"])}


def service(selectors):
    events = [
        {"s3": {"bucket": "uploads", "event": event, "rules": [{name: text} for name, text in filters.items()]}}
        for event, filters in selectors
    ]
    described = {"service": "shop", "provider": {"name": "aws"}, "functions": {"worker": {"events": events}}}
    return {"serverless.yml": yaml.dump(described)}


@pytest.mark.parametrize("form", [live, template, hcl, service])
@cases(
    ("selectors", "uploads", "flaws"),
    {
        "all": ([(ANY, {"suffix": ".csv"})], "multipart", ()),
        "puts": ([(PUT, {})], "put", ()),
        "puts and parts": ([(PUT, {"prefix": "in/a"}), (PARTS, {"prefix": "in/"})], "multipart", ()),
        "the parts of fewer keys": ([(PUT, {"prefix": "in/"}), (PARTS, {"prefix": "in/a"})], "put", ()),
        "the parts of other files": ([(PUT, {"suffix": ".csv"}), (ANY, {"suffix": ".png"})], "put", ()),
        "removals": ([("s3:ObjectRemoved:*", {})], "none", ()),
        "a wildcard": ([(ANY, {"prefix": "a/"}), (ANY, {"suffix": "*.csv"})], "multipart", ("a * in its suffix",)),
        "a space": ([(ANY, {"prefix": "new files/"})], "multipart", ("a space in its prefix",)),
        "a space as S3 writes it": ([(ANY, {"prefix": "new+files/"})], "multipart", ()),
    },
)
def test_a_buckets_notifications(form, selectors, uploads, flaws):
    (inventory,) = [live(selectors)] if form is live else every_inventory(linted(form(selectors)))
    (notification,) = inventory.notifications.known()
    assert values(notification, "uploads", "dead_key_filters") == (uploads, flaws)


@cases(
    ("prefix", "severities", "coverage"),
    {
        "unknown": ({"Fn::ImportValue": "a b*"}, [], "blocked"),
        "with a known wildcard": ({"Fn::Join": ["", [{"Fn::ImportValue": "a"}, "/*"]]}, ["high"], "checked"),
    },
)
def test_a_prefix_that_is_partly_unknown(prefix, severities, coverage):
    report = linted(template([(ANY, {"prefix": prefix})]))
    assert [finding.severity.value for finding in of(report, "filter-never-matches")] == severities
    assert status(report, "filter-never-matches") == coverage


def rules_targets(pattern):
    """Returns the target of a rule with this pattern, as a scan reads it and as a lint does."""
    rule = {"Name": "r", "Arn": arn("events", "rule/r"), "EventPattern": json.dumps(pattern)}
    scanned = crawled(ListRules={"Rules": [rule]}, ListTargetsByRule={"Targets": [{"Id": "t", "Arn": fn()}]})
    properties = {"EventPattern": pattern, "Targets": [{"Id": "t", "Arn": {"Fn::GetAtt": "Worker.Arn"}}]}
    resources = {"Worker": WORKER, "Rule": {"Type": "AWS::Events::Rule", "Properties": properties}}
    (declared,) = every_inventory(linted({"t.json": json.dumps({"Resources": resources})}))
    return [*scanned.rule_targets.known(), *declared.rule_targets.known()]


@cases(
    ("detail", "buckets"),
    {
        "S3's own": ({"bucket": {"name": ["videos", "photos"]}}, ("videos", "photos")),
        "CloudTrail's": ({"requestParameters": {"bucketName": ["videos"]}}, ("videos",)),
        "a matcher": ({"bucket": {"name": ["videos", {"prefix": "p"}]}}, ()),
    },
)
def test_the_buckets_that_a_rule_names(detail, buckets):
    assert [target.buckets for target in rules_targets({"detail": detail})] == [buckets] * 2


@cases(
    ("pattern", "uploads"),
    {
        "CloudTrail's put": ({"detail": {"eventName": ["PutObject", "CopyObject"]}}, "put"),
        "and its parts": ({"detail": {"eventName": ["PutObject", "CompleteMultipartUpload"]}}, "multipart"),
        "S3's own put": ({"detail-type": ["Object Created"], "detail": {"reason": ["PutObject"]}}, "put"),
        "every new object": ({"source": ["aws.s3"], "detail-type": ["Object Created"]}, "multipart"),
        "a matcher": ({"source": ["aws.s3"], "detail": {"eventName": ["PutObject", {"prefix": "Com"}]}}, "multipart"),
        "another call": ({"detail": {"eventName": ["PutObjectAcl"]}}, "none"),
        "another source": ({"source": ["shop"]}, "none"),
    },
)
def test_a_rules_pattern(pattern, uploads):
    assert [value(target.uploads) for target in rules_targets(pattern)] == [uploads] * 2
