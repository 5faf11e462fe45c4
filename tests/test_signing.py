"""Clients are shared between accounts, and no call is ever signed for the wrong one."""

import json
import re
from collections import Counter
from urllib.parse import unquote

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from msgspec.structs import replace

from benchmarks.estate import Estate, account_of, operation
from examples.record_demo import build_shop
from infrawise_py.providers.aws.live import shortcut
from infrawise_py.render import render
from infrawise_py.scan import scan, sweep
from tests.test_scan_delivery import table
from tests.test_sweep import ORG

pytestmark = pytest.mark.usefixtures("impatient")


def is_signed_with(request, secret):
    """As AWS checks it: over the headers that the signature names, as they arrived."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    names, signature = re.search(r"SignedHeaders=(\S+), Signature=(\w+)", headers["authorization"]).groups()
    signed = {name: headers[name] for name in names.split(";")}
    arrived = AWSRequest(request.method, f"http://{headers['host']}{request.path}", signed, request.body)
    arrived.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(request.signed("key"), secret), request.signed("service"), request.signed("region"))
    return signature == signer.signature(signer.string_to_sign(arrived, signer.canonical_request(arrived)), arrived)


@pytest.mark.parametrize("session_seconds", [3600, 60], ids=["lasting", "always renewed"])
def test_each_call_has_the_keys_of_the_account_that_it_asks_about(serve, session_seconds):
    estate, seen = Estate(60, accounts=6, regions=2, latency=0.002), []
    estate.session_seconds = session_seconds

    def answer(request):
        seen.append(request)
        reply = estate.answer(request)
        if role := re.search(rb"<AccessKeyId>role(\d+)", reply.body):
            reply.body = reply.body.replace(b"role-secret", b"secret" + role[1]).replace(b"role-token", role[1])
        return reply

    front = serve(answer)
    report = sweep(**ORG)
    own = [each for each in seen if each.signed("service") in ("sts", "organizations")]
    assert all(is_signed_with(each, "not-a-real-secret") for each in own)
    inside = [each for each in seen if each not in own]
    for request in inside:
        account = account_of(request)
        assert is_signed_with(request, f"secret{account}")
        assert request.headers["X-Amz-Security-Token"] == account
        assert set(re.findall(r"(?<=[:/])\d{12}\b", unquote(request.path) + request.body.decode())) <= {account}
    # A call that names no account was answered for its signer, and the answer was filed under that account.
    assert all(f":{each.scope.partition('/')[0]}:" in each.arn for each in report.functions)
    assert (report.complete, len(report.functions)) == (True, 60 * 12)
    assert len(set(Counter(map(account_of, inside)).values())) == 1
    assert front.connections < len(seen) / 2


def test_the_shortcut_sends_and_reads_what_the_client_does(aws, shop, serve, monkeypatch):
    build_shop(shop)
    shop.mapping(table(shop), shop.function("changes"))
    make, runs = shortcut.Shortcut.__init__, []

    def opened_at_once(self, client):
        make(self, client)
        self.is_open = client.meta.service_model.service_name in shortcut.PLAIN_CLIENTS

    monkeypatch.setattr(shortcut.Shortcut, "__init__", opened_at_once)
    plain = shortcut.PLAIN_CLIENTS
    for clients in (plain, ()):
        monkeypatch.setattr(shortcut, "PLAIN_CLIENTS", clients)
        seen = []
        serve(lambda request, seen=seen: seen.append(request) or aws.answer(request))
        report = scan(all_functions=True)
        runs.append((seen, report))

    def sent(requests):
        varying = re.compile(r"(?i)authorization|host|user-agent|x-amz-date|amz-sdk-.*")
        kept = (
            {name: value for name, value in each.headers.items() if not varying.fullmatch(name)} for each in requests
        )
        return sorted(
            json.dumps([operation(a), a.path, a.body.hex(), b], sort_keys=True)
            for a, b in zip(requests, kept, strict=True)
        )

    (short, one), (whole, other) = runs
    services = {each.signed("service") for each in short if "amz-sdk-request" not in each.headers}
    assert len(services) == len(plain) - 1  # Both API Gateways sign alike.
    assert sent(short) == sent(whole)
    assert render(replace(one, read_at=other.read_at), "json") == render(other, "json")
