"""Makes most of a scan's calls from the SDK's parts and without its events.

That halves their CPU time. It is used only once the client has made a call to the address, and with the kind of
signature, that this would.
"""

import os
from typing import Any
from urllib.parse import urlencode, urlsplit

from botocore import auth, parsers, serialize
from botocore.awsrequest import prepare_request_dict
from botocore.exceptions import ClientError
from msgspec import Struct

from infrawise_py.providers.aws.live.genuine import check_answer

# The SDK has no special handling for what is asked of these, and their regional address serves every account.
PLAIN_CLIENTS = (
    *("apigateway", "apigatewayv2", "cloudwatch", "dynamodbstreams", "events", "kinesis", "lambda", "pipes"),
    *("resourcegroupstaggingapi", "scheduler", "sns", "sqs"),
)


class _Headers(dict[str, str]):
    def get_all(self, name: str) -> list[str]:
        return [self[name]]


class _Signer(auth.SigV4Auth):  # type: ignore[misc]  # botocore has no type hints.
    def headers_to_sign(self, request: "_Request") -> _Headers:
        named = ((name.lower(), value) for name, value in request.headers.items())
        return _Headers(each for each in named if each[0] not in auth.SIGNED_HEADERS_BLACKLIST)


class _Request(Struct):
    """As much of one as the signer and the session look at."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    context: dict[str, Any] = {}
    params: None = None
    stream_output: bool = False


class Shortcut:
    def __init__(self, client: Any) -> None:
        self.is_open = False
        self._meta, self._session = client.meta, client._endpoint.http_session
        self._service = service = client.meta.service_model
        self._serializer = serialize.create_serializer(service.resolved_protocol, include_validation=False)
        self._parser = parsers.create_parser(service.resolved_protocol)
        self._headers = {"Host": urlsplit(self._meta.endpoint_url).netloc.rpartition("@")[2]}
        self._headers |= {"Accept": "application/json"} if service.service_name == "apigateway" else {}
        if service.service_name in PLAIN_CLIENTS:
            self._meta.events.register("before-send", self._compare)

    def _compare(self, request: Any, **_: object) -> None:
        signed, agent = (os.fsdecode(request.headers.get(name, "")) for name in ("Authorization", "User-Agent"))
        scope = f"/{self._meta.region_name}/{self._service.signing_name}/aws4_request"
        self._headers["User-Agent"] = agent
        is_the_same = f"{request.url}/".startswith(self._meta.endpoint_url.rstrip("/") + "/")
        self.is_open = is_the_same and signed.startswith("AWS4-HMAC-SHA256 ") and scope in signed

    async def call(self, operation: str, params: dict[str, Any], credentials: Any) -> dict[str, Any]:
        """It returns and raises what the client would."""
        model = self._service.operation_model(operation)
        parts = self._serializer.serialize_to_request(params, model)
        prepare_request_dict(parts, self._meta.endpoint_url)
        body = urlencode(parts["body"], doseq=True).encode() if isinstance(parts["body"], dict) else parts["body"]
        request = _Request(parts["method"], parts["url"], parts["headers"] | self._headers, body or None)
        _Signer(credentials, self._service.signing_name, self._meta.region_name).add_auth(request)
        response = await self._session.send(request)
        reply = {"status_code": response.status_code, "headers": response.headers, "body": await response.content}
        check_answer(model, reply)
        parsed: dict[str, Any] = self._parser.parse(reply, model.output_shape)
        if response.status_code >= 300:
            raise ClientError(parsed, operation)
        return parsed
