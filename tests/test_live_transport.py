"""When a call is sent, how often, and what each way of failing becomes. The SDK is scripted, and time is virtual."""

import asyncio
import contextvars
import errno
import logging
import random
import socket
import ssl
from collections import Counter
from contextlib import nullcontext
from email.utils import formatdate
from itertools import pairwise
from types import SimpleNamespace

import aiohttp
import pytest
from aiobotocore.credentials import AioCredentials
from botocore import exceptions

from infrawise_py.base import log
from infrawise_py.providers.aws.live import clients, transport
from infrawise_py.providers.aws.live.allowlist import allowlist
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.replies import Context
from infrawise_py.providers.aws.live.response_validation import InvalidResponse
from infrawise_py.providers.aws.live.services.accounts import GET_CALLER_IDENTITY
from infrawise_py.providers.aws.live.services.apigateway import GET_APIS
from infrawise_py.providers.aws.live.services.cloudtrail import LOOKUP_EVENTS
from infrawise_py.providers.aws.live.services.functions import LIST_ALIASES, LIST_FUNCTIONS
from infrawise_py.providers.aws.live.services.pipes import LIST_PIPES
from infrawise_py.providers.aws.live.services.sqs import LIST_QUEUES
from infrawise_py.providers.aws.live.transport import Identity, Transport
from tests.build import ACCOUNT, NOW, REGION
from tests.canned import configuration, functions
from tests.tables import cases
from tests.virtual_time import now, run

HANG = object()


@pytest.fixture(autouse=True)
def virtual_clock(monkeypatch):
    monkeypatch.setattr(transport, "time", SimpleNamespace(monotonic=now, time=NOW.timestamp))
    monkeypatch.setattr(random, "uniform", max)  # Every backoff is the longest that it may be.


def refused(code, status=400, skew=None):
    headers = {} if skew is None else {"date": formatdate(NOW.timestamp() + skew)}
    response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status, "HTTPHeaders": headers}}
    return exceptions.ClientError(response, "Operation")


THROTTLE, DOWN, DENIAL = refused("Throttling"), refused("Down", 503), refused("AccessDenied")
THROTTLED, UNAVAILABLE = Failure("throttled", "Throttling"), Failure("unavailable", "Down")


class ScriptedSdk:
    """Stands in for the clients and the credentials. Calls get the outcomes in turn, and then the last one again."""

    def __init__(self, *outcomes, latency=0, offered_in=(REGION,), keys_error=None, rate=None):
        self._outcomes, self._latency, self._offered_in, self._keys_error = outcomes, latency, offered_in, keys_error
        self.sent_at, self.keys_asked_at = [], []
        self.session = self
        self.transport = Transport(Identity(self, self), Context(ACCOUNT, REGION), rate)

    async def get(self, name, region):
        return self

    def turn(self, client):
        return nullcontext()

    async def get_available_regions(self, name, partition):
        return self._offered_in

    async def get_frozen_credentials(self):
        self.keys_asked_at.append(now())
        if self._keys_error:
            raise self._keys_error
        return await AioCredentials("key", "secret").get_frozen_credentials()

    async def call(self, operation, params, keys):
        outcome = self._outcomes[min(len(self.sent_at), len(self._outcomes) - 1)]
        self.sent_at.append(now())
        await asyncio.sleep(3600 if outcome is HANG else self._latency)
        if isinstance(outcome, Exception):
            raise outcome
        return dict(outcome)

    def in_turn(self, *calls, **params):
        """Sends one call after another, and returns their answers, with "ok" for a reply."""

        async def send():
            answers = [await self.transport.send(call, params) for call in calls]
            self.ended_at = now()
            return [answer if isinstance(answer, Failure) else "ok" for answer in answers]

        return run(send())

    def at_once(self, *calls):
        async def send():
            await asyncio.gather(*(self.transport.send(call, {}) for call in calls))

        run(send())


CONNECTION = SimpleNamespace(host="host", port=443, ssl=True)


def unconnected(error):
    return aiohttp.ClientConnectorError(CONNECTION, error)


def from_the_proxy(status):
    return aiohttp.ClientHttpProxyError(None, (), status=status)


NO_SUCH_HOST = unconnected(socket.gaierror(socket.EAI_NONAME, ""))
NO_PROXY = Failure("unreachable", "ProxyError")
OUTCOMES = {
    "a reply": ({}, "ok", 1),
    "a reply of the wrong shape": ({"QueueUrls": 1}, Failure("malformed"), 1),
    "a reply that the SDK cannot parse": (KeyError(), Failure("malformed"), 1),
    "a denial": (DENIAL, Failure("denied", "AccessDenied"), 1),
    "a code that is any text": (refused("GET /secret", 403), Failure("denied", "403"), 1),
    "an error with no status": (exceptions.ClientError({}, "Operation"), Failure("error", "0"), 1),
    "a bad signature": (refused("AuthFailure"), Failure("invalid-credentials", "AuthFailure"), 1),
    "the same, 5 minutes off": (refused("AuthFailure", skew=300), Failure("invalid-credentials", "AuthFailure"), 1),
    "the same, further behind": (refused("AuthFailure", skew=301), Failure("clock-skew", "AuthFailure"), 1),
    "the same, further ahead": (refused("AuthFailure", skew=-301), Failure("clock-skew", "AuthFailure"), 1),
    "an outage": (DOWN, UNAVAILABLE, 7),
    "a timeout": (TimeoutError(), Failure("timeout"), 7),
    "a reset connection": (OSError(), Failure("unreachable"), 7),
    "a sign-in page": (InvalidResponse(), Failure("not-aws"), 7),
    "a firewall's page": (InvalidResponse(403), Failure("proxy", "403"), 1),
    "a proxy that refuses": (from_the_proxy(499), Failure("proxy", "499"), 1),
    "a proxy that fails": (from_the_proxy(500), NO_PROXY, 7),
    "a proxy that gets no answer": (from_the_proxy(504), NO_PROXY, 7),
    "a proxy that is down": (aiohttp.ClientProxyConnectionError(CONNECTION, OSError()), NO_PROXY, 7),
    "a bad certificate": (aiohttp.ClientSSLError(CONNECTION, OSError()), Failure("error", "TlsError"), 1),
    "a bad parameter": (exceptions.ParamValidationError(report=""), Failure("error", "InvalidParameter"), 1),
    "another error of the SDK": (exceptions.NoRegionError(), Failure("error", "NoRegionError"), 1),
}


@cases(("outcome", "answer", "tries"), OUTCOMES)
def test_what_an_outcome_becomes(outcome, answer, tries):
    sdk = ScriptedSdk(outcome)
    assert (sdk.in_turn(LIST_QUEUES), len(sdk.sent_at)) == ([answer], tries)


def test_the_wait_between_tries_doubles_up_to_two_seconds():
    sdk = ScriptedSdk(DOWN)
    sdk.in_turn(LIST_QUEUES)
    assert [later - earlier for earlier, later in pairwise(sdk.sent_at)] == pytest.approx([0.1, 0.2, 0.4, 0.8, 1.6, 2])


@cases(
    ("outcomes", "answer"),
    {
        "it hangs": ([HANG], Failure("timeout")),
        "it fails twice, and hangs": ([THROTTLE, DOWN, HANG], UNAVAILABLE),
        "it stays throttled": ([DOWN, TimeoutError(), THROTTLE], THROTTLED),
    },
)
def test_a_call_ends_30_seconds_after_it_is_first_sent(outcomes, answer):
    sdk = ScriptedSdk({}, *outcomes, rate=0.1 if outcomes == [HANG] else None)
    assert sdk.in_turn(LIST_QUEUES, LIST_QUEUES) == ["ok", answer]
    assert sdk.ended_at - sdk.sent_at[1] == pytest.approx(30)


def test_throttles_use_up_no_tries_and_the_last_failure_is_the_answer():
    sdk = ScriptedSdk(THROTTLE, THROTTLE, *[TimeoutError()] * 6, DOWN, {})
    assert (sdk.in_turn(LIST_QUEUES), len(sdk.sent_at)) == ([UNAVAILABLE], 9)


def test_a_lookup_that_stays_throttled_is_given_up_before_other_calls():
    lookup, listing = ScriptedSdk(THROTTLE), ScriptedSdk(THROTTLE)
    assert lookup.in_turn(LOOKUP_EVENTS) == listing.in_turn(LIST_QUEUES) == [THROTTLED]
    assert lookup.sent_at[-1] - lookup.sent_at[0] <= 10 < listing.sent_at[-1] - listing.sent_at[0]


@pytest.mark.parametrize(("first", "is_slowed"), [(THROTTLE, True), (DOWN, False), (TimeoutError(), False)])
def test_only_a_throttle_slows_the_calls_after_it(first, is_slowed):
    sdk = ScriptedSdk(first, {}, rate=1)
    sdk.in_turn(*[LIST_QUEUES] * 20)
    waits = [round(later - earlier, 2) for earlier, later in pairwise(sdk.sent_at)]
    assert (waits[1] > 1, waits[-1]) == (is_slowed, 1)


@pytest.mark.parametrize(("first", "tries"), [(DOWN, 20 * 7), ({}, 1 + 22 * 7), (DENIAL, 1 + 22 * 7)])
def test_an_operation_that_never_answered_is_given_up_after_20_calls(first, tries):
    sdk = ScriptedSdk(first, DOWN)
    assert sdk.in_turn(*[LIST_QUEUES] * 23)[1:] == [UNAVAILABLE] * 22
    assert len(sdk.sent_at) == tries


def test_24_calls_of_one_operation_are_under_way_at_once():
    sdk = ScriptedSdk({}, latency=1)
    sdk.at_once(*[LIST_QUEUES] * 25, LIST_PIPES)
    assert Counter(sdk.sent_at) == {0: 25, 1: 1}


# The quotas that AWS publishes, in requests a second.
PUBLISHED = {
    "lambda:GetFunctionConcurrency": 15,
    "lambda:GetFunction": 100,
    "lambda:GetPolicy": 15,
    "apigateway:GetRestApis": 10,
    "apigateway:GetResources": 2.5,
    "apigatewayv2:GetApis": 10,
    "cloudwatch:DescribeAlarms": 9,
    "dynamodbstreams:DescribeStream": 10,
    "events:ListRules": 50,
    "kinesis:DescribeStreamSummary": 20,
    "resourcegroupstaggingapi:GetResources": 15,
    "sns:ListSubscriptions": 30,
}


@pytest.mark.parametrize(("name", "rate"), PUBLISHED.items())
def test_calls_settle_at_the_rate_of_their_quota(name, rate):
    sdk = ScriptedSdk(DENIAL)
    sdk.in_turn(*[allowlist()[name]] * (int(rate) + 10))
    assert sdk.sent_at[-1] - sdk.sent_at[-2] == pytest.approx(1 / rate, rel=0.001)


def test_the_keys_are_asked_for_once_a_second():
    sdk = ScriptedSdk({}, latency=0.5)
    sdk.in_turn(*[LIST_QUEUES] * 7)
    assert sdk.keys_asked_at == [0, 1, 2, 3]


@pytest.mark.parametrize(("error", "code"), [(DENIAL, "AccessDenied"), (RuntimeError("SECRET"), "RuntimeError")])
def test_keys_that_cannot_be_renewed_have_expired(error, code):
    sdk = ScriptedSdk({}, keys_error=error)
    assert (sdk.in_turn(LIST_QUEUES), sdk.sent_at) == ([Failure("expired", code)], [])


@cases(
    ("first", "call", "code", "reason"),
    {
        "they worked before": ({}, LIST_QUEUES, "InvalidToken", "expired"),
        "they never worked": (DENIAL, LIST_QUEUES, "InvalidToken", "invalid-credentials"),
        "STS may be off in the region": ({}, GET_CALLER_IDENTITY, "InvalidToken", "invalid-credentials"),
        "a denial": ({}, LIST_QUEUES, "AccessDenied", "denied"),
        "a missing resource": ({}, LIST_ALIASES, "ResourceNotFoundException", "not-found"),
    },
)
def test_keys_that_aws_no_longer_knows(first, call, code, reason):
    assert ScriptedSdk(first, refused(code)).in_turn(LIST_FUNCTIONS, call)[1] == Failure(reason, code)


@cases(
    ("code", "params", "reason"),
    {
        "the first page": ("BadRequestException", {}, "not-offered"),
        "a later page": ("BadRequestException", {"NextToken": "a"}, "error"),
        "a denial": ("AccessDenied", {}, "denied"),
        "another error": ("ValidationError", {}, "error"),
    },
)
def test_a_region_that_refuses_to_list_http_apis(code, params, reason):
    assert ScriptedSdk(refused(code)).in_turn(GET_APIS, **params) == [Failure(reason, code)]


@cases(
    ("first", "error", "call", "offered_in", "reason"),
    {
        "DNS and the SDK agree": ({}, NO_SUCH_HOST, LIST_PIPES, [], "not-offered"),
        "for any service": ({}, NO_SUCH_HOST, GET_APIS, [], "not-offered"),
        "the SDK lists the region": ({}, NO_SUCH_HOST, LIST_PIPES, [REGION], "unreachable"),
        "Lambda is everywhere": ({}, NO_SUCH_HOST, LIST_ALIASES, [], "unreachable"),
        "no name resolves": (NO_SUCH_HOST, NO_SUCH_HOST, LIST_PIPES, [], "unreachable"),
        "DNS is busy": ({}, unconnected(socket.gaierror(socket.EAI_AGAIN, "")), LIST_PIPES, [], "unreachable"),
        "bad flags": ({}, unconnected(socket.gaierror(socket.EAI_BADFLAGS, "")), LIST_PIPES, [], "unreachable"),
        "the host refuses": ({}, unconnected(OSError(errno.ECONNREFUSED, "")), LIST_PIPES, [], "unreachable"),
    },
)
def test_a_service_whose_host_is_not_found(first, error, call, offered_in, reason):
    assert ScriptedSdk(first, error, offered_in=offered_in).in_turn(LIST_FUNCTIONS, call)[1] == Failure(reason)


def test_an_early_call_is_sent_once_and_redacted_for_the_account_that_is_named_later():
    url = "http://localhost/222222222222/jobs"
    sdk = ScriptedSdk(functions(configuration(Environment={"Variables": {"QUEUE": url}})))

    async def scenario():
        with sdk.transport.sending_early(LIST_FUNCTIONS):
            await asyncio.sleep(1)
            sdk.transport.set_context(Context("222222222222", REGION))
            await sdk.transport.send(LIST_FUNCTIONS, {"Marker": "a"})
            await asyncio.sleep(1)
            return await sdk.transport.send(LIST_FUNCTIONS, {})

    assert run(scenario()).functions[0].references == (f"arn:aws:sqs:{REGION}:222222222222:jobs",)
    assert sdk.sent_at == [0, 1]


def test_an_early_call_that_nobody_wants_is_not_tried_again():
    sdk = ScriptedSdk(DOWN, latency=2)

    async def scenario():
        with sdk.transport.sending_early(LIST_FUNCTIONS):
            await asyncio.sleep(1)
            sdk.transport.set_context(Context(ACCOUNT, REGION))
        await asyncio.sleep(60)

    run(scenario())
    assert sdk.sent_at == [0]


def test_the_log_has_a_line_for_each_try(monkeypatch):
    lines = []
    monkeypatch.setattr(log, "debug", lambda event, **fields: lines.append((event, *fields.values())))
    ScriptedSdk(DOWN, TimeoutError(), {}, latency=2).in_turn(LIST_QUEUES)
    outcomes = enumerate(("Down", "timeout", "ok"), 1)
    assert lines == [("sqs:ListQueues", f"{ACCOUNT}/{REGION}", outcome, n, 2000) for n, outcome in outcomes]


@pytest.mark.parametrize("name", ["botocore.parsers", "aiobotocore.endpoint"])
def test_the_sdks_log_is_muted_only_inside_a_scan(name, caplog):
    def in_a_scan():
        transport.keep_bodies_out_of_logs()
        logging.getLogger(name).debug("inside")

    with caplog.at_level(logging.DEBUG):
        contextvars.Context().run(in_a_scan)
        contextvars.Context().run(logging.getLogger(name).debug, "outside")
    assert caplog.messages == ["outside"]


@cases(
    ("open_files", "regions", "for_one_client", "for_two"),
    {
        "plenty": (10**6, 1, 48, 96),
        "plenty, in very many regions": (10**6, 64, 16, 32),
        "a usual limit": (1024, 3, 21, 42),
        "just enough to keep them open": (80, 1, 4, 8),
        "too few to keep them open": (79, 1, 31, 31),
        "too few in many regions": (256, 17, 48, 96),
        "none to spare": (10, 1, 1, 1),
    },
)
def test_how_many_calls_hold_a_socket(monkeypatch, open_files, regions, for_one_client, for_two):
    monkeypatch.setattr(clients, "open_files", lambda wanted: min(wanted, open_files))
    monkeypatch.setattr(clients.AioSession, "create_client", lambda *_, **__: nullcontext())

    async def at_once(*services):
        async def call(service):
            async with shared.turn(await shared.get(service, REGION)):
                await asyncio.sleep(1)
                return now()

        async with clients.Clients(None, regions, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)) as shared:
            return (await asyncio.gather(*map(call, services * 50))).count(1)

    assert (run(at_once("sqs")), run(at_once("sqs", "sns"))) == (for_one_client, for_two)
