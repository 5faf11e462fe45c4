"""Crawls a canned account that has a week of metrics. Each is a function of the minutes since a step began."""

import json
from collections import deque
from datetime import datetime, timedelta
from statistics import fmean

from tests.build import DAY, NOW, arn, fn, q
from tests.canned import CannedAws, attributes, by, configuration, functions, mappings, queue_urls

END = NOW + timedelta(minutes=1)  # Where the measured window ends.
HOUR, WHOLE_DAY, WEEK = 60, 1440, 7 * 1440
RULE, TOPIC, CLICKS = arn("events", "rule/sale"), arn("sns", "news"), arn("kinesis", "stream/clicks")
AGE = "jobs ApproximateAgeOfOldestMessage"
FILTER = {"FilterCriteria": {"Filters": [{"Pattern": '{"body": {"type": ["paid"]}}'}]}}
_COMBINED = {
    "Sum": sum,
    "Maximum": max,
    "Average": fmean,
    "p99": lambda values: sorted(values)[len(values) * 99 // 100],
}


def steps(usual, *changes):
    """Gives `usual` at each step, and then each `(minutes ago, value)` in turn. None writes no point."""

    def at(ago):
        reached = [value for since, value in changes if ago <= since]
        value = reached[-1] if reached else usual
        return value(ago) if callable(value) else value

    return at


def rising(since, by_each_step):
    return lambda ago: by_each_step * (since - ago + 5) // 5 if ago <= since else 0


def minutes_ago(moment):
    return None if moment is None else (END - moment) // timedelta(minutes=1)


class CloudWatch:
    """Answers from series that are keyed by "RESOURCE METRIC". The region's own have no resource."""

    def __init__(self, series):
        self._series = {key: value if callable(value) else steps(value) for key, value in series.items()}
        self.billed = []

    def data(self, params):
        start, end = (minutes_ago(datetime.fromisoformat(params[key])) for key in ("StartTime", "EndTime"))
        return {"MetricDataResults": [self._result(query, start, end) for query in params["MetricDataQueries"]]}

    def _result(self, query, start, end):
        stat = query["MetricStat"]
        names = [pair["Value"] for pair in stat["Metric"]["Dimensions"]]
        key = " ".join([*names, stat["Metric"]["MetricName"]])
        self.billed.append(key)
        points, period = {}, stat["Period"] // 60
        for first in range(start, end, -period) if key in self._series else ():
            values = [value for value in map(self._series[key], range(first, first - period, -5)) if value is not None]
            if values:
                points[END - timedelta(minutes=first)] = _COMBINED[stat["Stat"]](values)
        newest_first = dict(reversed(points.items()))
        return {"Id": query["Id"], "Timestamps": list(newest_first), "Values": list(newest_first.values())}

    def listing(self, params):
        listed = []
        for *names, metric in map(str.split, self._series):
            if metric == params["MetricName"]:
                labels = ["EventSourceMappingUUID"] if "EventCount" in metric else ["FunctionName", "Resource"]
                pairs = zip(labels, names, strict=False)
                listed.append({"Dimensions": [{"Name": label, "Value": name} for label, name in pairs]})
        return {"Metrics": listed}


RUNNING = {"worker Invocations": 100, "worker Errors": 0, "worker Throttles": 0, "worker Duration": 500}
FLOWING = {
    "jobs NumberOfMessagesSent": 100,
    "jobs NumberOfMessagesReceived": 100,
    "jobs NumberOfMessagesDeleted": 100,
    "jobs ApproximateNumberOfMessagesVisible": 0,
    "jobs ApproximateAgeOfOldestMessage": 1,
}


def week(series, options=None, **replies):
    """Scans the canned account with metrics, and returns it with what it was asked."""
    cloudwatch = CloudWatch(series)
    aws = CannedAws(**{"GetMetricData": cloudwatch.data, "ListMetrics": cloudwatch.listing} | replies)
    aws.billed = cloudwatch.billed
    aws.inventory = aws.crawl(**{"days": 7, "recent_minutes": WHOLE_DAY} | (options or {}))
    return aws


def _worker(timeout=10, reserved=None, **fields):
    return {
        "ListFunctions": functions(configuration(Timeout=timeout, **fields)),
        "GetFunctionConfiguration": configuration(Timeout=timeout, **fields),
        "GetFunctionConcurrency": {"ReservedConcurrentExecutions": reserved},
        "GetAccountSettings": {"AccountLimit": {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": 900}},
    }


def jobs_and_its_dlq(depth=0, visibility=60, receives=5, dead=0, **others):
    redrive = json.dumps({"deadLetterTargetArn": q("dead"), "maxReceiveCount": receives}) if receives else ""
    usual = {"MessageRetentionPeriod": str(4 * DAY), "VisibilityTimeout": str(visibility)}
    jobs = attributes(**usual, ApproximateNumberOfMessages=str(depth), RedrivePolicy=redrive)
    jobs["Attributes"] |= {name: str(value) for name, value in others.items()}
    listed = queue_urls("jobs", "dead") if receives else queue_urls("jobs")
    replies = (jobs, attributes(**usual, ApproximateNumberOfMessages=str(dead)))
    by_url = dict(zip(listed["QueueUrls"], replies, strict=False))
    return {"ListQueues": listed, "GetQueueAttributes": by("QueueUrl", by_url)}


def queue_account(cap=10, mapping=None, timeout=10, reserved=None, **queue):
    """Gives the replies for worker on jobs, which is healthy unless the arguments say otherwise."""
    settings = {"BatchSize": 10, "FunctionResponseTypes": ["ReportBatchItemFailures"]} | (mapping or {})
    polling = mappings(q(), ScalingConfig={"MaximumConcurrency": cap}, **settings)
    return _worker(timeout, reserved) | jobs_and_its_dlq(**queue) | {"ListEventSourceMappings": polling}


def stream_account(*sources, **mapping):
    summary = {"StreamDescriptionSummary": {"OpenShardCount": 4, "RetentionPeriodHours": 24, "StreamStatus": "ACTIVE"}}
    polling = mappings(CLICKS, *sources, **mapping)
    return _worker() | {"ListEventSourceMappings": polling, "DescribeStreamSummary": summary}


def _permission(service):
    statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": "lambda:*", "Resource": "*"}
    return {"GetPolicy": {"Policy": json.dumps({"Statement": [statement]})}}


def rule_account(*dlqs, on_failure=None, qualifier="", **function):
    """Gives the replies for worker behind the rule sale, which has a target for each of `dlqs`."""
    targets = [
        {"Id": f"t{number}", "Arn": fn(), "DeadLetterConfig": {"Arn": dlq}} for number, dlq in enumerate(dlqs or [None])
    ]
    config = {"FunctionArn": fn() + qualifier, "DestinationConfig": {"OnFailure": {"Destination": on_failure}}}
    return {
        **_worker(**function),
        **_permission("events.amazonaws.com"),
        "ListRules": {"Rules": [{"Name": "sale", "Arn": RULE, "State": "ENABLED"}]},
        "ListTargetsByRule": {"Targets": targets},
        "ListFunctionEventInvokeConfigs": {"FunctionEventInvokeConfigs": [config] if on_failure else []},
    }


def topic_account(*other_protocols):
    subscriptions = [
        {"SubscriptionArn": f"{TOPIC}:{protocol}", "TopicArn": TOPIC, "Protocol": protocol, "Endpoint": fn()}
        for protocol in ("lambda", *other_protocols)
    ]
    return _worker() | _permission("sns.amazonaws.com") | {"ListSubscriptions": {"Subscriptions": subscriptions}}


def on_a_queue(series=None, **settings):
    return week(RUNNING | FLOWING | (series or {}), **queue_account(**settings)).inventory


def on_a_stream(series=None, *sources, **mapping):
    usual = RUNNING | {"worker IteratorAge": 1000, "clicks IncomingRecords": 1000}
    return week(usual | (series or {}), **stream_account(*sources, **mapping)).inventory


def behind(account, series=None, **replies):
    return week(RUNNING | (series or {}), **account | replies).inventory


def stopped_since(ago, depth=500):
    """Gives the series of a queue that nothing has received from since then."""
    return {
        "jobs NumberOfMessagesReceived": steps(100, (ago, 0)),
        "jobs NumberOfMessagesDeleted": steps(100, (ago, 0)),
        "jobs ApproximateNumberOfMessagesVisible": steps(0, (ago, depth)),
    }


def failing_since(ago, errors=100):
    return {"worker Errors": steps(0, (ago, errors))}


def swamped_since(ago, concurrency=10):
    """Gives the series of a queue that has been getting three times what its consumer can take."""
    return {
        "jobs NumberOfMessagesSent": steps(100, (ago, 900)),
        "jobs NumberOfMessagesReceived": steps(100, (ago, 300)),
        "jobs NumberOfMessagesDeleted": steps(100, (ago, 300)),
        "jobs ApproximateNumberOfMessagesVisible": rising(ago, 600),
        "jobs ApproximateAgeOfOldestMessage": rising(ago, 200),
        "worker ConcurrentExecutions": steps(3, (ago, concurrency)),
    }


def stuck_since(ago):
    """Gives the series of a stream with one shard behind a record that always fails."""
    return {"worker IteratorAge": rising(ago, 300_000), **failing_since(ago, 5), "worker ConcurrentExecutions": 4}


def every(period, last, lasting):
    """Gives a test of whether a step is in a stretch that recurs each period, and last began so many minutes ago."""
    return lambda ago: (last - ago) % period < lasting


def worked(arrivals, capacity, retention=4 * DAY, days=16):
    """Plays a queue whose consumer takes the oldest messages first. Returns its series, and its depth at the end."""
    waiting, depth = deque(), 0
    sent, received, visible, age = {}, {}, {}, {}
    for ago in range(days * WHOLE_DAY, 0, -5):
        sent[ago], received[ago], room = arrivals(ago), 0, capacity(ago)
        if sent[ago]:
            waiting.append([ago, sent[ago]])
            depth += sent[ago]
        while waiting and 60 * (waiting[0][0] - ago) > retention:
            depth -= waiting.popleft()[1]
        while waiting and received[ago] < room:
            taken = min(waiting[0][1], room - received[ago])
            received[ago] += taken
            waiting[0][1] -= taken
            if not waiting[0][1]:
                waiting.popleft()
        depth -= received[ago]
        visible[ago], age[ago] = depth, 60 * (waiting[0][0] - ago) if waiting else 0
    series = {
        "jobs NumberOfMessagesSent": sent.get,
        "jobs NumberOfMessagesReceived": received.get,
        "jobs NumberOfMessagesDeleted": received.get,
        "jobs ApproximateNumberOfMessagesVisible": visible.get,
        AGE: age.get,
    }
    return series, depth


def by_a_worker(arrivals, capacity, retention=4 * DAY, days=7, spikes=(), **queue):
    """Scans a queue that something outside Lambda consumes. `spikes` has the steps at which SQS gives a wild age."""
    series, depth = worked(arrivals, capacity, retention, days + 9)
    true_age = series[AGE]
    series[AGE] = lambda ago: retention - 1 if ago in spikes else true_age(ago)
    account = jobs_and_its_dlq(depth, MessageRetentionPeriod=retention, **queue)
    return week(series, {"days": days}, **account).inventory
