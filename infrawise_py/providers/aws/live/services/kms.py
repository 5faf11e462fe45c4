"""The KMS keys of the queues that AWS services send to."""

import json

from msgspec.structs import replace

from infrawise_py.model.facts import Fact, Gap, unseal
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import OUT_OF_SCOPE
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts
from infrawise_py.providers.aws.reasoning import keys
from infrawise_py.providers.aws.reasoning.keys import admitted_services
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.triggers import PUSHED


class KeyMetadata(Reply, frozen=True):
    arn: str = ""
    key_manager: str | None = None
    key_state: str = "Enabled"


class Key(Reply, frozen=True):
    key_metadata: KeyMetadata = KeyMetadata()


class KeyPolicy(Reply, frozen=True):
    admits: tuple[str, ...] | None = ()  # None if the policy has a form that is not understood.


def _redact_key_policy(raw: Raw, _: Context) -> Raw:
    return {"Admits": admitted_services(json.loads(raw["Policy"]))}


_LED_TO_BY = (frozenset({"sqs"}), frozenset(row.service for row in PUSHED.values() if row.as_a_service))
_kms = Service("kms", 50, gone=("NotFoundException",))
DESCRIBE_KEY = _kms("DescribeKey", Key, led_to_by=_LED_TO_BY)
GET_KEY_POLICY = _kms("GetKeyPolicy", KeyPolicy, _redact_key_policy, led_to_by=_LED_TO_BY)


async def with_key(gateway: Gateway, queue: Queue) -> Queue:
    key = unseal(queue.kms_key, None)
    if key is None or keys.is_aws_managed(key):
        return queue
    if arns.parse(key).service and not gateway.holds(key):
        return replace(queue, key_admits=Fact.unread(OUT_OF_SCOPE))
    described = await gateway.get(DESCRIBE_KEY, key, KeyId=key)
    if isinstance(described, Failure):
        return replace(queue, key_admits=Fact.unread(described.gap(DESCRIBE_KEY)))
    if described.key_metadata.key_manager == "AWS":
        return replace(queue, kms_key=Fact("KmsMasterKeyId", keys.AWS_MANAGED, "DescribeKey", queue.arn))
    if (state := described.key_metadata.key_state) != "Enabled":
        return replace(queue, key_admits=Fact.unread(Gap(f"the key of {queue.name} is {state}")))
    arn = described.key_metadata.arn or key
    policy = await gateway.get(GET_KEY_POLICY, arn, KeyId=arn, PolicyName="default")
    if isinstance(policy, Failure):
        return replace(queue, key_admits=Fact.unread(policy.gap(GET_KEY_POLICY)))
    return replace(queue, key_admits=Facts("GetKeyPolicy", arn).required("AdmittedServices", policy.admits))
