"""An account of canned replies with a past: CloudTrail's records and functions' logs, in the forms that AWS gives."""

import json
import re
from datetime import timedelta
from itertools import count

from tests.build import NOW, arn, fn, q
from tests.canned import GONE, CannedAws, attributes, by, configuration, queue_urls

SECRET = "s3cr3t"
JOBS_URL, DEAD_URL = queue_urls("jobs", "dead")["QueueUrls"]
MAPPING = arn("lambda", "event-source-mapping:m0")
TOPIC, RULE, BUCKET = arn("sns", "news"), arn("events", "rule/nightly"), "arn:aws:s3:::uploads"
SUBSCRIPTION = f"{TOPIC}:1"
VERSIONS = {"PutFunctionConcurrency": "20171031", "DeleteFunctionConcurrency": "20171031"}
VERSIONS |= dict.fromkeys(("UpdateFunctionConfiguration", "UpdateFunctionCode", "RemovePermission"), "20150331v2")
VERSIONS |= dict.fromkeys(("UpdateEventSourceMapping", "DeleteEventSourceMapping", "UpdateAlias"), "20150331")
_ids = count()


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


def record(minutes, call, request, response=None, **fields):
    """Returns the record of a call such as "sqs:PurgeQueue", which the role deploy made so many minutes ago."""
    service, _, action = call.partition(":")
    role = {"type": "Role", "userName": "deploy"}
    return {
        "eventID": f"event-{next(_ids)}",
        "eventTime": f"{ago(minutes):%Y-%m-%dT%H:%M:%SZ}",
        "eventSource": f"{service}.amazonaws.com",
        "eventName": action + (VERSIONS.get(action, "") if service == "lambda" else ""),
        "userIdentity": {"type": "AssumedRole", "accessKeyId": SECRET, "sessionContext": {"sessionIssuer": role}},
        "requestParameters": request,
        "responseElements": response,
        "readOnly": False,
    } | fields


def configured(minutes, name="worker", response=None, **request):
    return record(minutes, "lambda:UpdateFunctionConfiguration", {"functionName": name} | request, response)


def remapped(minutes, call="UpdateEventSourceMapping", uuid="m0", source=None, to=None, response=(), **request):
    ends = {"uUID": uuid, "eventSourceArn": source or q(), "functionArn": to or fn(), "state": "Updating"}
    return record(minutes, f"lambda:{call}", {"uUID": uuid} | request, ends | dict(response))


def _is_filed_under(event, attribute):
    request = event["requestParameters"] or {}
    names = [request.get(key) for key in ("functionName", "queueUrl", "topicArn", "name", "rule", "bucketName")]
    values = {"ReadOnly": [json.dumps(event["readOnly"])], "EventName": [event["eventName"]], "ResourceName": names}
    return attribute["AttributeValue"] in values[attribute["AttributeKey"]]


def trail(*records):
    """Answers LookupEvents, 50 events a page."""
    events = [(NOW.fromisoformat(event["eventTime"]), event) for event in records]
    events.sort(key=lambda pair: pair[0], reverse=True)

    def look_up(params):
        (attribute,) = params["LookupAttributes"]
        first, last = params.get("StartTime", 0), params.get("EndTime", NOW.timestamp())
        found = [
            pair for pair in events if first <= pair[0].timestamp() <= last and _is_filed_under(pair[1], attribute)
        ]
        start = int(params.get("NextToken", 0))
        page = [{"EventTime": at, "CloudTrailEvent": json.dumps(event)} for at, event in found[start : start + 50]]
        return {"Events": page, "NextToken": str(start + 50) if found[start + 50 :] else None}

    return look_up


def allowing(service, source):
    condition = {"ArnEquals": {"aws:SourceArn": source}}
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": f"{service}.amazonaws.com"},
        "Action": "*",
        "Resource": "*",
    }
    return json.dumps({"Statement": [statement | {"Condition": condition}]})


def shop(*records, function=(), mapping=(), queue=(), **replies):
    """Has the path news -> jobs -> worker -> dead, and a rule that invokes worker. `mapping=None` leaves that out."""
    redrive = json.dumps({"deadLetterTargetArn": q("dead"), "maxReceiveCount": 5})
    jobs = attributes(**{"RedrivePolicy": redrive, "Policy": allowing("sns", TOPIC)} | dict(queue))
    polling = {"UUID": "m0", "EventSourceArn": q(), "FunctionArn": fn(), "State": "Enabled", "BatchSize": 10}
    subscription = {"SubscriptionArn": SUBSCRIPTION, "TopicArn": TOPIC, "Protocol": "sqs", "Endpoint": q()}
    usual = {
        "GetFunctionConfiguration": by("FunctionName", {"worker": configuration(**dict(function))}),
        "GetQueueAttributes": by("QueueUrl", {JOBS_URL: jobs, DEAD_URL: attributes()}),
        "ListDeadLetterSourceQueues": by("QueueUrl", {DEAD_URL: {"queueUrls": [JOBS_URL]}}, {}),
        "ListEventSourceMappings": {"EventSourceMappings": [] if mapping is None else [polling | dict(mapping)]},
        "ListSubscriptions": {"Subscriptions": [subscription]},
        "GetTopicAttributes": by("TopicArn", {TOPIC: {"Attributes": {"Policy": allowing("s3", BUCKET)}}}, GONE),
        "ListRules": {"Rules": [{"Name": "nightly", "Arn": RULE, "State": "ENABLED"}]},
        "ListTargetsByRule": {"Targets": [{"Id": "1", "Arn": fn()}]},
        "GetPolicy": {"Policy": allowing("events", RULE)},
        "LookupEvents": trail(*records),
    }
    return CannedAws(**usual | replies)


def short(resource):
    return re.sub(r".*:\d{12}:(function:)?", "", resource)
