"""Reads the provisioned concurrency of a function's aliases and versions."""

from infrawise_py.model.facts import Fact, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Page, Reply
from infrawise_py.providers.aws.live.services.functions import LAMBDA
from infrawise_py.providers.aws.resources import Function, WarmCapacity


class Provisioned(Reply, frozen=True):
    function_arn: str
    allocated_provisioned_concurrent_executions: int = 0


class ProvisionedConfigs(Page, frozen=True):
    provisioned_concurrency_configs: tuple[Provisioned, ...] = ()


LIST_PROVISIONED = LAMBDA("ListProvisionedConcurrencyConfigs", ProvisionedConfigs, when="metrics")


async def read_warm_capacity(gateway: Gateway, function: Function) -> Many[WarmCapacity]:
    def capacity_from(config: Provisioned) -> WarmCapacity:
        arn = f"{config.function_arn}#provisioned"
        allocated = config.allocated_provisioned_concurrent_executions
        return WarmCapacity(
            arn=arn,
            name=arns.short_name(config.function_arn),
            function=function.arn,
            qualifier=config.function_arn.rpartition(":")[2],
            allocated=Fact("Allocated", allocated, LIST_PROVISIONED.operation, arn),
        )

    listing = await gateway.pages(LIST_PROVISIONED, function.arn, FunctionName=function.name)
    return listing.items(lambda page: map(capacity_from, page.provisioned_concurrency_configs))
