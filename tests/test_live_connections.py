"""What goes over the wire, and on how many connections. The server is on loopback."""

import asyncio
import gzip
import ssl
import threading
from types import SimpleNamespace

import pytest
from botocore import exceptions
from botocore.credentials import ReadOnlyCredentials

from benchmarks.estate import refusal
from examples.local_aws import Reply
from infrawise_py.providers.aws.live import clients
from infrawise_py.providers.aws.live.connections import Connections

TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def fetched(*urls, keep_alive=True):
    async def fetch():
        async with Connections(TLS, keep_alive=keep_alive) as connections:
            requests = (SimpleNamespace(method="GET", url=url, headers={}, body=None) for url in urls)
            responses = await asyncio.gather(*map(connections.send, requests))
            return [(response.status_code, await response.content) for response in responses]

    return asyncio.run(fetch())


def test_a_path_is_sent_as_it_was_signed_and_a_reply_is_passed_on_as_it_came(serve):
    paths, packed = [], gzip.compress(b"{}")
    headers = (("Location", "/elsewhere"), ("Content-Encoding", "gzip"))
    front = serve(lambda request: paths.append(request.path) or Reply(packed, 307, headers))
    assert fetched(f"{front.url}/a%3Ab/../%7E") == [(307, packed)]
    assert paths == ["/a%3Ab/../%7E"]


@pytest.mark.parametrize("keep_alive", [True, False])
def test_no_request_waits_for_a_connection(serve, keep_alive):
    together = threading.Barrier(3, timeout=2)
    front = serve(lambda _: Reply.of(together.wait()))
    assert sorted(fetched(*[front.url] * 3, keep_alive=keep_alive)) == [(200, b"0"), (200, b"1"), (200, b"2")]


@pytest.mark.parametrize(("open_files", "connections"), [(1024, 1), (20, 2)])
def test_the_sdk_never_retries_and_keeps_a_connection_only_if_there_is_room(
    serve, monkeypatch, open_files, connections
):
    monkeypatch.setattr(clients, "open_files", lambda _: open_files)
    requests = []
    front = serve(lambda request: requests.append(request) or refusal(request, "InternalError", 500))

    async def call_twice():
        async with clients.Clients(None, 1, TLS) as shared:
            for _ in range(2):
                with pytest.raises(exceptions.ClientError):
                    client = await shared.get("sqs", "eu-west-1")
                    await client.call("ListQueues", {}, ReadOnlyCredentials("key", "secret", None, None))

    asyncio.run(call_twice())
    assert (len(requests), front.connections) == (2, connections)


@pytest.mark.parametrize(("bypassed", "is_proxied"), [("127.0.0.1", False), ("other", True)])
def test_a_proxy_is_used_unless_the_host_bypasses_it(serve, monkeypatch, bypassed, is_proxied):
    proxy, origin = (serve(lambda _, name=name: Reply(name)) for name in (b"proxy", b"origin"))
    for name, value in {"http_proxy": proxy.url.removeprefix("http://"), "no_proxy": bypassed}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    assert fetched(origin.url) == [(200, b"proxy" if is_proxied else b"origin")]
