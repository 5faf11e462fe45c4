"""Sends allowlisted calls to one account and region: paced, retried, timed out and redacted."""

import asyncio
import logging
import re
import socket
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple, cast

import aiohttp
from aiobotocore.credentials import AioCredentials
from aiohttp.http import HttpProcessingError
from botocore import exceptions
from botocore.credentials import ReadOnlyCredentials
from botocore.parsers import ResponseParserError
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from infrawise_py.base import log
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.allowlist import allowlist
from infrawise_py.providers.aws.live.calls import ApiCall, Params, R
from infrawise_py.providers.aws.live.clients import Client, Clients
from infrawise_py.providers.aws.live.credentials import CREDENTIAL_ERRORS, signing_keys
from infrawise_py.providers.aws.live.failures import Failure, classify
from infrawise_py.providers.aws.live.pacing import Pacer
from infrawise_py.providers.aws.live.replies import Context, Raw, Reply
from infrawise_py.providers.aws.live.response_validation import InvalidResponse
from infrawise_py.providers.aws.live.services.accounts import ASSUME_ROLE

CALL_TIME_LIMIT = 30
ATTEMPTS = 7  # A throttled call is tried until the time limit.
BACKOFF = 0.1
LONGEST_BACKOFF = 20  # As a multiple of the first.
IN_FLIGHT = 24  # Per operation.
OUTAGE = 20  # An operation that has failed this often and never worked is not tried again.
_ERROR_CODE = re.compile(r"[A-Za-z][A-Za-z0-9.]{0,99}")
_MALFORMED = (ResponseParserError, ValueError, TypeError, KeyError, AttributeError, RecursionError)

_reading: ContextVar[bool] = ContextVar("reading", default=False)


def keep_bodies_out_of_logs() -> None:
    """Mutes botocore's debug log, which prints replies and signed headers, for this task and its children."""
    _reading.set(True)


for _name in ("parsers", "auth", "endpoint", "hooks", "credentials", "regions", "utils", "httpsession"):
    for _package in ("botocore", "aiobotocore"):
        logging.getLogger(f"{_package}.{_name}").addFilter(lambda _: not _reading.get())


def refusal(call: ApiCall[Reply], error: exceptions.ClientError) -> Failure:
    """Classifies botocore's error for a request that AWS refused."""
    metadata = error.response.get("ResponseMetadata", {})
    details = error.response.get("Error", {})
    status = metadata.get("HTTPStatusCode", 0)
    date = parsedate_tz(metadata.get("HTTPHeaders", {}).get("date", ""))
    skew = abs(mktime_tz(date) - time.time()) if date else 0
    code = str(details.get("Code") or status)
    if not _ERROR_CODE.fullmatch(code):  # Something in AWS's place can put any text there, such as the request.
        code = str(status)
    return classify(call, code, status, str(details.get("Message")), skew)


class Identity(NamedTuple):
    """Pairs the shared clients with the credentials of one account."""

    clients: Clients
    credentials: AioCredentials


class Transport:
    """Sends calls to one account and region. A call that fails gives a `Failure`, and raises nothing."""

    def __init__(self, identity: Identity, context: Context, rate: float | None = None) -> None:
        self._clients, self._credentials = identity
        self._keys: ReadOnlyCredentials | None = None
        self._keys_valid_until = 0.0
        self._context = context
        self._rate = rate
        self._sent_early: dict[ApiCall[Reply], asyncio.Task[Reply | Failure]] = {}
        self._has_context = asyncio.Event()
        self._has_context.set()
        self._pacers: dict[str, Pacer] = {}
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(IN_FLIGHT))
        self._worked: set[str] = set()
        self._was_accepted = False
        self._given_up: Counter[str] = Counter()
        self._outages: dict[str, Failure] = {}

    @contextmanager
    def sending_early(self, *calls: ApiCall[Reply]) -> Iterator[None]:
        """Sends these calls before the account's id is known. Redaction needs it, so replies wait for `set_context`."""
        self._has_context.clear()
        tasks = {call: asyncio.create_task(self._send(call, {})) for call in calls}
        self._sent_early.update(tasks)
        try:
            yield
        finally:
            for task in tasks.values():
                task.cancel()

    def set_context(self, context: Context) -> None:
        """Names the account, which lets the replies to the calls that were sent early through."""
        self._context = context
        self._has_context.set()

    async def send(self, call: ApiCall[R], params: Params) -> R | Failure:
        if not params and call in self._sent_early:
            return cast("R | Failure", await self._sent_early.pop(call))
        return await self._send(call, params)

    async def _send(self, call: ApiCall[R], params: Params) -> R | Failure:
        """Sends an allowlisted call, unless its operation has failed so often that the service seems to be down."""
        if allowlist().get(call.name) is not call:
            raise PermissionError(f"{call.name} is not in the allowlist")
        async with self._slots[call.name]:
            if call.name in self._outages:
                return self._outages[call.name]
            answer = await self._send_with_retries(call, params)
            if not (isinstance(answer, Failure) and answer.transient):
                self._worked.add(call.name)
            elif call.name not in self._worked:
                self._given_up[call.name] += 1
                if self._given_up[call.name] >= OUTAGE:
                    self._outages[call.name] = answer
            return answer

    async def _send_with_retries(self, call: ApiCall[R], params: Params) -> R | Failure:
        if call.quota.name not in self._pacers:
            self._pacers[call.quota.name] = Pacer(call.quota, self._rate)
        pacer = self._pacers[call.quota.name]
        client = await self._clients.get(call.client, self._context.region)
        failures: list[Failure] = []
        time_limit = min(call.time_limit or CALL_TIME_LIMIT, CALL_TIME_LIMIT)

        async def attempt() -> R | Failure:
            ticket = await pacer.wait(call.name)
            async with self._clients.turn(client):
                if not failures:  # The clock starts when the call does, not while it waits for its first turn.
                    limit.reschedule(asyncio.get_running_loop().time() + time_limit)
                started = time.monotonic()
                raw = await self._send_once(client, call, params)
            ms = round(1000 * (time.monotonic() - started))
            await self._has_context.wait()
            answer = raw if isinstance(raw, Failure) else self._decode(call, raw)
            outcome = (answer.code or answer.reason) if isinstance(answer, Failure) else "ok"
            log.debug(
                call.name,
                scope=f"{self._context.account}/{self._context.region}",
                outcome=outcome,
                attempt=len(failures) + 1,
                ms=ms,
            )
            if not isinstance(answer, Failure):
                pacer.succeeded()
                self._was_accepted = True
            else:
                failures.append(answer)
                if answer.reason == "throttled":
                    pacer.throttled(ticket)
            return answer

        def is_exhausted(_: RetryCallState) -> bool:
            return sum(failure.reason != "throttled" for failure in failures) >= ATTEMPTS

        retrying = AsyncRetrying(
            retry=retry_if_result(lambda answer: isinstance(answer, Failure) and answer.transient),
            stop=is_exhausted,
            wait=wait_random_exponential(BACKOFF, max=LONGEST_BACKOFF * BACKOFF),
            retry_error_callback=lambda _: failures[-1],
        )
        try:
            async with asyncio.timeout(None) as limit:
                return await retrying(attempt)
        except TimeoutError:
            return failures[-1] if failures else Failure("timeout")

    def _decode(self, call: ApiCall[R], raw: Raw) -> R | Failure:
        try:
            return call.decode(raw, self._context)
        except _MALFORMED:
            return Failure("malformed")

    async def _send_once(self, client: Client, call: ApiCall[R], params: Params) -> Raw | Failure:
        if isinstance(keys := await self._signing_keys(), Failure):
            return keys
        try:
            return await client.call(call.operation, params, keys)
        except exceptions.ClientError as error:
            return self._refusal(call, params, error)
        except InvalidResponse as error:
            return Failure("proxy", str(error)) if error.args else Failure("not-aws")
        except aiohttp.ClientHttpProxyError as error:
            return Failure("proxy", str(error.status)) if error.status < 500 else Failure("unreachable", "ProxyError")
        except aiohttp.ClientProxyConnectionError:
            return Failure("unreachable", "ProxyError")
        except TimeoutError:
            return Failure("timeout")
        except aiohttp.ClientSSLError:
            return Failure("error", "TlsError")
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            return Failure("not-offered" if await self._not_offered(call, error) else "unreachable")
        except exceptions.ParamValidationError:
            return Failure("error", "InvalidParameter")
        except exceptions.BotoCoreError as error:
            return Failure("error", type(error).__name__)
        except _MALFORMED:
            return Failure("malformed")

    async def _signing_keys(self) -> ReadOnlyCredentials | Failure:
        """Returns the current keys. Asking for them is slow, and they last minutes, so it asks once a second."""
        if time.monotonic() >= self._keys_valid_until:
            try:
                self._keys = await signing_keys(self._credentials)
            except exceptions.ClientError as error:
                return Failure("expired", refusal(ASSUME_ROLE, error).code)
            except CREDENTIAL_ERRORS as error:
                return Failure("expired", type(error).__name__)
            self._keys_valid_until = time.monotonic() + 1
        return self._keys

    def _refusal(self, call: ApiCall[R], params: Params, error: exceptions.ClientError) -> Failure:
        """Classifies a refusal. Keys that AWS has accepted before, and now does not know, count as expired."""
        failure = refusal(call, error)
        if failure.code == call.not_offered and not params:
            return Failure("not-offered", failure.code)
        is_revoked = failure.reason == "invalid-credentials" and self._was_accepted and call.client != "sts"
        return Failure("expired", failure.code) if is_revoked else failure

    async def _not_offered(self, call: ApiCall[R], error: Exception) -> bool:
        """Tells whether a failure to connect means that the region has no such service.

        DNS and botocore's list must agree, since DNS can fail for other reasons, and the list can be out of date.
        """
        cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else None
        if not (isinstance(cause, socket.gaierror) and cause.errno == socket.EAI_NONAME) or call.service == "lambda":
            return False
        region = self._context.region
        offered = await self._clients.session.get_available_regions(call.client, arns.partition(region))
        return region not in offered and "lambda:ListFunctions" in self._worked
