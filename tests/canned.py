"""Crawls an account made of canned replies, in process. They pass through the real redaction and decoding."""

import asyncio
import pickle
from collections import Counter

from infrawise_py.model.facts import gap_of, unseal
from infrawise_py.providers.aws.live.crawler import Crawl
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.options import ReadOptions
from infrawise_py.providers.aws.live.replies import Context
from infrawise_py.providers.aws.queries.lookup import Lookup
from infrawise_py.providers.aws.queries.past import Background
from infrawise_py.providers.aws.queries.why import diagnose
from tests import virtual_time
from tests.build import ACCOUNT, NOW, REGION, fn, report_of

DENIED, GONE = Failure("denied"), Failure("not-found")
USUAL_ATTRIBUTES = {"VisibilityTimeout": "30", "MessageRetentionPeriod": "600", "ApproximateNumberOfMessages": "0"}
_USUAL = {
    "GetFunctionConfiguration": GONE,
    "GetPolicy": GONE,
    "GetQueueAttributes": {"Attributes": USUAL_ATTRIBUTES},
    "DescribeStream": {"StreamDescription": {}},
}


class CannedAws:
    """Answers each operation with a raw reply, a failure, or what a function makes of the request. Most are empty.

    Each answer takes a second of virtual time, so `sent_at` counts the answers that a call waited for.
    """

    def __init__(self, **replies):
        self._replies = _USUAL | replies
        self.requests = []
        self.sent_at = []
        self.notices = []

    async def send(self, call, params):
        self.requests.append((call.operation, params))
        self.sent_at.append(round(virtual_time.now()))
        await asyncio.sleep(1)
        reply = self._replies.get(call.name) or self._replies.get(call.operation, {})
        if callable(reply):
            reply = reply(params)
        if isinstance(reply, Failure):
            return reply
        return call.decode(
            pickle.loads(pickle.dumps(reply)), Context(ACCOUNT, REGION)
        )  # As fresh as the SDK's would be.

    def crawl(self, **options):
        self.gateway = Gateway(self, ACCOUNT, REGION, ReadOptions(**options))
        crawl = Crawl(self.gateway, NOW, around=options.get("focus"))
        self.reading = virtual_time.run(crawl.run(self.notices.append))
        self.history = crawl.history
        return self.reading.inventory

    def why(self, name, baseline=None, **options):
        inventory = self.crawl(focus=name, explains=name, **options)
        report = report_of(inventory, unread=self.reading.unread)
        return diagnose(report, Lookup(report), name, Background([self.history], baseline))

    @property
    def calls(self):
        return Counter(operation for operation, _ in self.requests)

    def asked(self, operation):
        return [params for name, params in self.requests if name == operation]


def crawled(**replies):
    return CannedAws(**replies).crawl()


def by(parameter, replies, otherwise=GONE):
    """Picks the reply by one parameter of the request."""
    return lambda params: replies.get(params.get(parameter), otherwise)


def by_queue(**replies):
    return by("QueueUrl", dict(zip(queue_urls(*replies)["QueueUrls"], replies.values(), strict=True)))


def configuration(name="worker", **fields):
    return {"FunctionArn": fn(name), "Timeout": 3, "MemorySize": 256, **fields}


def functions(*configurations):
    return {"Functions": list(configurations) or [configuration()]}


def mappings(*sources, to=None, **fields):
    usual = {"FunctionArn": to or fn(), "State": "Enabled"}
    items = [{"UUID": f"m{n}", "EventSourceArn": source, **usual, **fields} for n, source in enumerate(sources)]
    return {"EventSourceMappings": items}


def queue_urls(*names):
    return {"QueueUrls": [f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}" for name in names]}


def attributes(**changed):
    return {"Attributes": USUAL_ATTRIBUTES | changed}


def value(fact):
    """Returns a fact's value, or says why it is unread."""
    gap = gap_of(fact)
    return f"unread: {gap.reason}" if gap else unseal(fact, None)


def values(resource, *fields):
    return tuple(value(getattr(resource, field)) for field in fields)
