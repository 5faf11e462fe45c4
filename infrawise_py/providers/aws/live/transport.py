"""Sends allowlisted calls to one account and region: paced, retried, timed out and redacted."""

import asyncio
import logging
import socket
import ssl
import threading
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, nullcontext
from contextvars import ContextVar
from email.utils import mktime_tz, parsedate_tz
from typing import Any, ClassVar, Self

import msgspec
from aiobotocore.config import AioConfig
from aiobotocore.httpsession import AIOHTTPSession
from aiobotocore.session import AioSession
from botocore import exceptions, xform_name
from botocore.parsers import ResponseParserError
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_random_exponential

from infrawise_py.base import log
from infrawise_py.base.processes import open_files
from infrawise_py.base.version import __version__
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.allowlist import allowlist
from infrawise_py.providers.aws.live.calls import Call, R
from infrawise_py.providers.aws.live.failures import Failure, classify
from infrawise_py.providers.aws.live.genuine import NotAnAnswer, check_answer
from infrawise_py.providers.aws.live.pacing import Pacer
from infrawise_py.providers.aws.live.replies import Context

CONNECT_TIMEOUT = 3
READ_TIMEOUT = 10
CALL_TIME_LIMIT = 30
ATTEMPTS = 7  # A throttled call is tried until the time limit.
BACKOFF = 0.1
IN_FLIGHT = 24  # Per operation.
OUTAGE = 20  # An operation that has failed this often and never worked is not tried again.
SCOPES_AT_ONCE = 24
SOCKETS_PER_SCOPE = 100
OTHER_FILES = 16  # Standard streams, the event loop, and a module or a service's model while it loads.

_reading: ContextVar[bool] = ContextVar("reading", default=False)


def keep_bodies_out_of_logs() -> None:
    """botocore's debug log prints replies and signed headers. This mutes it for the current task and its children."""
    _reading.set(True)


for _name in ("parsers", "auth", "endpoint", "hooks", "credentials", "regions", "utils", "httpsession"):
    for _package in ("botocore", "aiobotocore"):
        logging.getLogger(f"{_package}.{_name}").addFilter(lambda _: not _reading.get())


class _SharedTlsSession(AIOHTTPSession):  # type: ignore[misc]  # aiobotocore has no type hints.
    """Loads the CA bundle once, where aiobotocore would for each of a sweep's thousands of clients."""

    _contexts: ClassVar[dict[object, tuple[ssl.SSLContext, ssl.SSLContext | None]]] = {}
    _lock = threading.Lock()

    def _build_ssl_contexts(self, proxy_url: str | None) -> tuple[ssl.SSLContext, ssl.SSLContext | None]:
        key = (self._verify, self._cert_file, proxy_url)
        with self._lock:
            if key not in self._contexts:
                self._contexts[key] = super()._build_ssl_contexts(proxy_url)
            return self._contexts[key]


def sockets_allowed() -> int:
    return max(1, open_files(SCOPES_AT_ONCE * SOCKETS_PER_SCOPE + OTHER_FILES) - OTHER_FILES)


def _is_short_of_sockets() -> bool:
    return sockets_allowed() < 8 * SOCKETS_PER_SCOPE


def client_config() -> AioConfig:
    return AioConfig(
        # Each client's idle connections would keep the descriptors that the others need.
        connector_args={"force_close": True, "keepalive_timeout": None} if _is_short_of_sockets() else None,
        connect_timeout=CONNECT_TIMEOUT,
        read_timeout=READ_TIMEOUT,
        retries={"total_max_attempts": 1, "mode": "standard"},
        max_pool_connections=0,  # IN_FLIGHT is the limit.
        user_agent_extra=f"infrawise/{__version__}",
        http_session_cls=_SharedTlsSession,
    )


def refusal(call: Call[R], error: Any) -> Failure:
    """What botocore's ClientError means."""
    details, said = error.response.get("ResponseMetadata", {}), error.response.get("Error", {})
    status, date = details.get("HTTPStatusCode", 0), parsedate_tz(details.get("HTTPHeaders", {}).get("date", ""))
    skew = abs(mktime_tz(date) - time.time()) if date else 0
    return classify(call, str(said.get("Code") or status), status, str(said.get("Message")), skew)


class Transport:
    def __init__(self, session: AioSession, context: Context, rate: float | None = None) -> None:
        self._session = session
        self._context = context
        self._rate = rate
        self._exits = AsyncExitStack()
        self._clients: dict[str, Any] = {}
        self._opening = asyncio.Lock()
        self._pacers: dict[str, Pacer] = {}
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(IN_FLIGHT))
        # A closed socket gives its descriptor back a moment later, so each call is counted twice.
        self._sockets = (
            asyncio.Semaphore(min(sockets_allowed(), SOCKETS_PER_SCOPE) // 2 or 1)
            if _is_short_of_sockets()
            else nullcontext()
        )
        self._worked: set[str] = set()
        self._was_accepted = False
        self._given_up: Counter[str] = Counter()
        self._outages: dict[str, Failure] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    async def send(self, call: Call[R], params: dict[str, Any]) -> R | Failure:
        if allowlist().get(call.name) is not call:
            raise PermissionError(f"{call.name} is not in the allowlist")
        async with self._slots[call.name]:
            if call.name in self._outages:
                return self._outages[call.name]
            answer = await self._persist(call, params)
            if not (isinstance(answer, Failure) and answer.transient):
                self._worked.add(call.name)
            elif call.name not in self._worked:
                self._given_up[call.name] += 1
                if self._given_up[call.name] >= OUTAGE:
                    self._outages[call.name] = answer
            return answer

    async def _persist(self, call: Call[R], params: dict[str, Any]) -> R | Failure:
        if call.quota.name not in self._pacers:
            self._pacers[call.quota.name] = Pacer(call.quota, self._rate)
        pacer = self._pacers[call.quota.name]
        client = await self._client(call.client)
        failures: list[Failure] = []

        async def attempt() -> R | Failure:
            ticket = await pacer.wait(call.name)
            async with self._sockets:
                if not failures:  # The clock starts when the call does, not while it waits for its first turn.
                    limit.reschedule(asyncio.get_running_loop().time() + CALL_TIME_LIMIT)
                started = time.monotonic()
                answer = await self._once(client, call, params)
            log.debug(
                call.name,
                scope=f"{self._context.account}/{self._context.region}",
                outcome=answer.code or answer.reason if isinstance(answer, Failure) else "ok",
                attempt=len(failures) + 1,
                ms=round(1000 * (time.monotonic() - started)),
            )
            if not isinstance(answer, Failure):
                pacer.succeeded()
                self._was_accepted = True
            else:
                failures.append(answer)
                if answer.reason == "throttled":
                    pacer.throttled(ticket)
            return answer

        def exhausted(_: RetryCallState) -> bool:
            return sum(failure.reason != "throttled" for failure in failures) >= ATTEMPTS

        retrying = AsyncRetrying(
            retry=retry_if_result(lambda answer: isinstance(answer, Failure) and answer.transient),
            stop=exhausted,
            wait=wait_random_exponential(BACKOFF, max=20 * BACKOFF),
            retry_error_callback=lambda _: failures[-1],
        )
        try:
            async with asyncio.timeout(None) as limit:
                return await retrying(attempt)
        except TimeoutError:
            return failures[-1] if failures else Failure("timeout")

    async def _once(self, client: Any, call: Call[R], params: dict[str, Any]) -> R | Failure:
        try:
            raw = await getattr(client, xform_name(call.operation))(**params)
            if call.redact:
                raw |= call.redact(raw, self._context)
            if call.paging:
                raw["Next"] = raw.get(call.paging[1]) or None
            return msgspec.convert(raw, call.reply)
        except exceptions.ClientError as error:
            return self._refusal(call, params, error)
        except NotAnAnswer as error:
            return Failure("proxy", str(error)) if error.args else Failure("not-aws")
        except exceptions.ProxyConnectionError as error:
            status = getattr(error.kwargs.get("error"), "status", 500)
            return Failure("proxy", str(status)) if status < 500 else Failure("unreachable", "ProxyError")
        except (exceptions.ReadTimeoutError, exceptions.ConnectTimeoutError):
            return Failure("timeout")
        except exceptions.SSLError:
            return Failure("error", "TlsError")
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            return Failure("not-offered" if await self._not_offered(call, error) else "unreachable")
        except exceptions.ParamValidationError:
            return Failure("error", "InvalidParameter")
        except (exceptions.BotoCoreError, RuntimeError) as error:  # What is left is a refresh of the credentials.
            return Failure("expired", type(error).__name__)
        except (ResponseParserError, ValueError, TypeError, KeyError, AttributeError):
            return Failure("malformed")

    def _refusal(self, call: Call[R], params: dict[str, Any], error: Any) -> Failure:
        failure = refusal(call, error)
        if error.operation_name != call.operation:  # It was the renewal of the credentials that was refused.
            return Failure("expired", failure.code)
        if failure.code == call.not_offered and not params:
            return Failure("not-offered", failure.code)
        is_revoked = failure.reason == "invalid-credentials" and self._was_accepted and call.client != "sts"
        return Failure("expired", failure.code) if is_revoked else failure

    async def _not_offered(self, call: Call[R], error: Exception) -> bool:
        """Both must hold: DNS can fail for other reasons, and botocore's list can be out of date."""
        cause = getattr(getattr(error, "kwargs", {}).get("error"), "os_error", None)
        if not (isinstance(cause, socket.gaierror) and cause.errno == socket.EAI_NONAME) or call.service == "lambda":
            return False
        region = self._context.region
        offered = await self._session.get_available_regions(call.client, arns.partition(region))
        return region not in offered and "lambda:ListFunctions" in self._worked

    async def _client(self, name: str) -> Any:
        async with self._opening:
            if name not in self._clients:
                opening = self._session.create_client(name, region_name=self._context.region, config=client_config())
                self._clients[name] = await self._exits.enter_async_context(opening)
                self._clients[name].meta.events.register("before-parse", check_answer)
        return self._clients[name]
