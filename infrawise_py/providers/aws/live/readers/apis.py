"""API Gateway: the integrations of REST, HTTP and WebSocket APIs with functions."""

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live import calls, replies
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.readers import Facts, gathered
from infrawise_py.providers.aws.live.readers.push import push_trigger
from infrawise_py.providers.aws.reasoning.integrations import (
    HTTP_TIMEOUT_MILLIS,
    REST_TIMEOUT_MILLIS,
    integration_id,
    one_per_target,
)
from infrawise_py.providers.aws.resources import UNRESOLVED, PushTrigger


async def read_integrations(gateway: Gateway) -> Many[PushTrigger]:
    async def read_all(call: calls.Call[replies.Apis], **params: object) -> Many[PushTrigger]:
        apis = (await gateway.pages(call, **params)).items(lambda page: page.items)
        return await gathered((_read_api(gateway, api) for api in apis.known()), apis)

    return await gathered([read_all(calls.GET_REST_APIS, limit=500), read_all(calls.GET_APIS)])


async def _read_api(gateway: Gateway, api: replies.Api) -> Many[PushTrigger]:
    rest = api.protocol_type == "REST"
    arn = arns.build("apigateway", gateway.region, "", f"/{'restapis' if rest else 'apis'}/{api.api_id}")
    if rest:
        call = calls.GET_REST_RESOURCES
        listing = await gateway.pages(call, arn, restApiId=api.api_id, embed=["methods"], limit=500)
    else:
        call = calls.GET_INTEGRATIONS
        listing = await gateway.pages(call, arn, ApiId=api.api_id)
    default = HTTP_TIMEOUT_MILLIS if api.protocol_type == "HTTP" else REST_TIMEOUT_MILLIS

    def trigger(integration: replies.Integration) -> PushTrigger:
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
