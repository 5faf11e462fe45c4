"""Reads the integrations of API Gateway's REST, HTTP and WebSocket APIs with functions."""

import re
from collections.abc import Iterator

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import ApiCall, Quota, Service
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.reasoning.integrations import (
    HTTP_TIMEOUT_MILLIS,
    REST_TIMEOUT_MILLIS,
    integration_id,
    is_asynchronous,
    one_per_target,
)
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.triggers import UNRESOLVED

_FUNCTION_ARN = re.compile(r"arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w.-]+(?::[^/:]+)?(?=/|$)")


class Api(Reply, frozen=True):
    api_id: str
    name: str = ""
    protocol_type: str = "REST"


class Apis(Page, frozen=True):
    items: tuple[Api, ...] = ()


class Integration(Reply, frozen=True):
    function: str | None = None  # None when a stage variable picks it.
    timeout_in_millis: int | None = None
    asynchronous: bool = False


class Integrations(Page, frozen=True):
    integrations: tuple[Integration, ...] = ()


def _redact_rest_apis(raw: Raw, _: Context) -> Raw:
    return {"Items": [{"ApiId": item["id"], "Name": item.get("name", "")} for item in raw.get("items", [])]}


def _integration(uri: str | None, timeout: int | None, parameters: Raw | None) -> Iterator[Raw]:
    """Yields the kept fields of an integration, if it is with a function. An HTTP backend's URL can hold a key."""
    if uri and ":lambda:" in uri:
        match = _FUNCTION_ARN.search(uri)
        yield {
            "Function": match[0] if match else None,
            "TimeoutInMillis": timeout,
            "Asynchronous": is_asynchronous(parameters or {}),
        }


def _redact_rest_integrations(raw: Raw, _: Context) -> Raw:
    kept: list[Raw] = []
    for resource in raw.get("items", []):
        for method in (resource.get("resourceMethods") or {}).values():
            item = method.get("methodIntegration") or {}
            kept += _integration(item.get("uri"), item.get("timeoutInMillis"), item.get("requestParameters"))
    return {"Integrations": kept}


def _redact_http_integrations(raw: Raw, _: Context) -> Raw:
    kept: list[Raw] = []
    for item in raw.get("Items", []):
        kept += _integration(item.get("IntegrationUri"), item.get("TimeoutInMillis"), item.get("RequestParameters"))
    return {"Integrations": kept}


_rest = Service("apigateway", 10, ("position", "position"), ("NotFoundException",))
GET_REST_APIS = _rest("GetRestApis", Apis, _redact_rest_apis, root=True, action="GET")
GET_REST_RESOURCES = _rest(
    "GetResources", Integrations, _redact_rest_integrations, action="GET", quota=Quota("GetResources", 2.5, 5)
)
_http = Service("apigatewayv2", 10, gone=("NotFoundException",), iam="apigateway")
GET_APIS = _http("GetApis", Apis, root=True, action="GET", not_offered="BadRequestException")
GET_INTEGRATIONS = _http("GetIntegrations", Integrations, _redact_http_integrations, action="GET")


async def read_integrations(gateway: Gateway, pick: Pick) -> Many[PushTrigger]:
    async def read_all(call: ApiCall[Apis], of_one: ApiCall[Integrations], **params: object) -> Many[PushTrigger]:
        listed = (await gateway.pages(call, **params)).items(lambda page: page.items)
        apis = {_arn_of(gateway, api): api for api in listed.known()}
        picked = await pick(dict.fromkeys(apis, ()), of_one)
        return await gathered((_read_api(gateway, apis[arn]) for arn in picked.known()), listed, picked)

    return await gathered(
        [read_all(GET_REST_APIS, GET_REST_RESOURCES, limit=500), read_all(GET_APIS, GET_INTEGRATIONS)]
    )


def _arn_of(gateway: Gateway, api: Api) -> str:
    path = "restapis" if api.protocol_type == "REST" else "apis"
    return arns.build("apigateway", gateway.region, "", f"/{path}/{api.api_id}")


async def _read_api(gateway: Gateway, api: Api) -> Many[PushTrigger]:
    arn = _arn_of(gateway, api)
    if api.protocol_type == "REST":
        call = GET_REST_RESOURCES
        listing = await gateway.pages(call, arn, restApiId=api.api_id, embed=["methods"], limit=500)
    else:
        call = GET_INTEGRATIONS
        listing = await gateway.pages(call, arn, ApiId=api.api_id)
    default = HTTP_TIMEOUT_MILLIS if api.protocol_type == "HTTP" else REST_TIMEOUT_MILLIS

    def trigger(integration: Integration) -> PushTrigger:
        endpoint = integration.function or "(stage variable)"
        fact = Facts(call.operation, integration_id(arn, *arns.split_qualifier(endpoint), integration.asynchronous))
        return push_trigger(
            fact,
            "api",
            arn,
            endpoint,
            name=api.name or api.api_id,
            target_kind="function" if integration.function else UNRESOLVED,
            asynchronous=fact("Asynchronous", integration.asynchronous),
            timeout_millis=fact.or_default("TimeoutInMillis", integration.timeout_in_millis, default),
        )

    integrations = listing.items(lambda page: map(trigger, page.integrations))
    return Many(one_per_target(integrations.known()), integrations.gap)
