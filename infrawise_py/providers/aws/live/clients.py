"""One client for each service and region, which every account shares, with its connections.

A client has no credentials of its own. It signs with those of the call that is being made, and fails outside one.
"""

import asyncio
import ssl
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, ClassVar, Self

from aiobotocore.config import AioConfig
from aiobotocore.httpsession import AIOHTTPSession
from aiobotocore.session import AioSession
from botocore import xform_name

from infrawise_py.base.processes import open_files
from infrawise_py.base.version import __version__
from infrawise_py.providers.aws.live.genuine import check_answer
from infrawise_py.providers.aws.live.models import Models
from infrawise_py.providers.aws.live.shortcut import Shortcut

CONNECT_TIMEOUT = 3
READ_TIMEOUT = 10


CONNECTIONS = 48  # The most for one client.
FEWEST_KEPT = 4  # If there is no room for that many a client, none is kept open.
CLIENTS_PER_REGION = 16
MOST_SOCKETS = 16_384
OTHER_FILES = 16  # Standard streams, the event loop, and a module or a service's model while it loads.

_signing: ContextVar[Any] = ContextVar("signing")


class _SharedTlsSession(AIOHTTPSession):  # type: ignore[misc]  # aiobotocore has no type hints.
    """Loads the CA bundle once, where aiobotocore would for each client."""

    _contexts: ClassVar[dict[object, tuple[ssl.SSLContext, ssl.SSLContext | None]]] = {}
    _lock = threading.Lock()

    def _build_ssl_contexts(self, proxy_url: str | None) -> tuple[ssl.SSLContext, ssl.SSLContext | None]:
        key = (self._verify, self._cert_file, proxy_url)
        with self._lock:
            if key not in self._contexts:
                self._contexts[key] = super()._build_ssl_contexts(proxy_url)
            return self._contexts[key]


class _OfTheCall:
    """Credentials, and their provider."""

    async def load_credentials(self) -> Self:
        return self

    async def get_frozen_credentials(self) -> Any:
        return _signing.get()

    def get_account_id(self) -> object:
        """Some endpoints have it in their address."""
        return _signing.get().account_id

    def get_deferred_property(self, _account_id: str) -> Callable[[], object]:
        return self.get_account_id


def sockets_allowed() -> int:
    return max(1, open_files(MOST_SOCKETS + OTHER_FILES) - OTHER_FILES)


def client_config(*, keeps_connections: bool = False) -> AioConfig:
    return AioConfig(
        connector_args=None if keeps_connections else {"force_close": True, "keepalive_timeout": None},
        connect_timeout=CONNECT_TIMEOUT,
        read_timeout=READ_TIMEOUT,
        retries={"total_max_attempts": 1, "mode": "standard"},
        max_pool_connections=0,  # A call waits for its turn before its clock starts, not in the pool.
        user_agent_extra=f"infrawise/{__version__}",
        http_session_cls=_SharedTlsSession,
    )


class Client:
    def __init__(self, api: Any, connections: int) -> None:
        self.connections = asyncio.Semaphore(connections)
        self._api, self._shortcut = api, Shortcut(api)

    async def call(self, operation: str, params: dict[str, Any], frozen: Any) -> dict[str, Any]:
        if self._shortcut.is_open:
            return await self._shortcut.call(operation, params, frozen)
        token = _signing.set(frozen)
        try:
            reply: dict[str, Any] = await getattr(self._api, xform_name(operation))(**params)
            return reply
        finally:
            _signing.reset(token)


class Clients:
    def __init__(self, profile: str | None, regions: int) -> None:
        """`regions` is how many are likely to be read, which share the process's descriptors."""
        self.session = AioSession(profile=profile)
        self.session.register_component("data_loader", Models(self.session.get_component("data_loader").search_paths))
        self.session.register_component("credential_provider", _OfTheCall())
        self.session.register("before-parse", check_answer)
        self._clients: dict[tuple[str, str], Client] = {}
        self._exits = AsyncExitStack()
        self._opening, self._door = asyncio.Lock(), asyncio.Lock()
        share = sockets_allowed() // (regions * CLIENTS_PER_REGION)
        is_short = share < FEWEST_KEPT
        self._each = CONNECTIONS if is_short else min(CONNECTIONS, share)
        self._config = client_config(keeps_connections=not is_short)
        # A closed socket gives its descriptor back a moment later, so each call is counted twice.
        self._sockets = asyncio.Semaphore(sockets_allowed() // 2 or 1) if is_short else nullcontext()

    async def __aenter__(self) -> Self:
        threading.Thread(target=self._load_certificates).start()  # It takes another core, while models load here.
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    def _load_certificates(self) -> None:
        with suppress(OSError):  # The first call says what is wrong.
            _SharedTlsSession(verify=self.session.get_config_variable("ca_bundle") or True)._build_ssl_contexts(None)

    async def get(self, name: str, region: str) -> Client:
        if (name, region) not in self._clients:
            async with self._opening:
                if (name, region) not in self._clients:
                    opening = self.session.create_client(name, region_name=region, config=self._config)
                    api = await self._exits.enter_async_context(opening)
                    self._clients[name, region] = Client(api, self._each)
        return self._clients[name, region]

    @asynccontextmanager
    async def turn(self, client: Client) -> AsyncIterator[None]:
        """One call goes out for each round of the event loop, so replies are read first, however busy the machine."""
        async with client.connections, self._sockets:
            async with self._door:
                await asyncio.sleep(0)
            yield
