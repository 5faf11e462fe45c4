"""AWS on 127.0.0.1: moto's server, behind a front that adds the few reads that moto lacks."""

import http.client
import json
import logging
import re
import threading
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
from moto.server import ThreadedMotoServer

ACCOUNT = "123456789012"
REGION = "us-east-1"
_OWN_HEADERS = ("connection", "content-length", "expect", "transfer-encoding")


def environment(url):
    """Fake credentials, and nothing of the machine's own AWS configuration."""
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "not-a-real-secret",
        "AWS_DEFAULT_REGION": REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        "NO_PROXY": "127.0.0.1",
    }


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    def signed(self, part):
        match = re.search(r"Credential=([^/]*)/\d+/([^/]*)/([^/]*)/", self.headers.get("Authorization", ""))
        return match[("key", "region", "service").index(part) + 1] if match else ""


@dataclass
class Reply:
    body: bytes
    status: int = 200
    headers: tuple = (("Content-Type", "application/json"),)

    @staticmethod
    def of(document, status=200):
        return Reply(json.dumps(document).encode(), status)


class Front(ThreadingHTTPServer):
    """Answers each request with `answer(request)`. A reply of None drops the connection."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.connections = answer, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request, address):
        self.connections += 1
        return True

    def handle_error(self, request, address):
        logging.getLogger(__name__).debug("A request failed", exc_info=True)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle_expect_100(self):
        super().handle_expect_100()
        self.wfile.flush()  # Or each upload to S3 waits a second for its "100 Continue".
        return True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Request(self.command, self.path, dict(self.headers), body))
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in (*reply.headers, ("Content-Length", str(len(reply.body)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET


class LocalAws:
    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self._moto.start()
        self._session = boto3.Session("testing", "not-a-real-secret", region_name=REGION)
        self._front = Front(self.answer)
        self.url = self._front.url
        self.reset()

    def reset(self):
        for path in ("/moto-api/reset", "/moto-api/seed?a=1"):
            self.forward(Request("POST", path, {}, b""))
        self.concurrency_limit = 1000
        self.reservations = {}
        self.provisioned = {}
        self.trail = []  # CloudTrail's records, the newest first.

    def close(self):
        self._front.close()
        self._moto.stop()

    def client(self, service, region=REGION, **credentials):
        return self._session.client(service, region, endpoint_url=self.url, **credentials)

    def answer(self, request):
        function = re.search(r"/functions/(?:[^/]*%3A)?([^/]+)/(concurrency|provisioned-concurrency)", request.path)
        if "/account-settings" in request.path:
            unreserved = self.concurrency_limit - sum(self.reservations.values())
            limits = {"ConcurrentExecutions": self.concurrency_limit, "UnreservedConcurrentExecutions": unreserved}
            return Reply.of({"AccountLimit": limits})
        if function and function[2] == "provisioned-concurrency":
            return Reply.of({"ProvisionedConcurrencyConfigs": self.provisioned.get(function[1], [])})
        if function and request.method != "GET":
            self.reservations[function[1]] = json.loads(request.body or "{}").get("ReservedConcurrentExecutions", 0)
        if request.signed("service") == "cloudtrail":
            return Reply.of({"Events": [{"CloudTrailEvent": json.dumps(record)} for record in self.trail]})
        if request.signed("service") == "monitoring":  # moto fails on a percentile.
            request = replace(request, body=request.body.replace(b'"p99"', b'"Maximum"'))
        return self.forward(request)

    def forward(self, request):
        connection = http.client.HTTPConnection(*self._moto.get_host_and_port())
        try:
            headers = {name: value for name, value in request.headers.items() if name.lower() not in _OWN_HEADERS}
            connection.request(request.method, request.path, request.body, headers)
            response = connection.getresponse()
            kept = tuple(pair for pair in response.getheaders() if pair[0].lower() not in _OWN_HEADERS)
            return Reply(response.read(), response.status, kept)
        finally:
            connection.close()
