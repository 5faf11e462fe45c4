"""Tells whether a service can use the key that a queue or a topic is encrypted under."""

import re
from typing import NamedTuple

from infrawise_py.model.facts import Gap, Unknown, read
from infrawise_py.providers.aws.resources import Encrypted

AWS_MANAGED = "alias/aws/sqs"
GONE = "gone"
_UNUSABLE = {
    "Disabled": "is disabled",
    "PendingDeletion": "is pending deletion",
    "PendingReplicaDeletion": "is pending deletion",
    GONE: "does not exist",
}


def managed_alias(key: str) -> str | None:
    """Returns the alias, such as alias/aws/sqs, if the key is one that AWS manages."""
    match = re.search(r"(?:^|:)(alias/aws/[\w-]+)$", key)
    return match[1] if match else None


def is_usable(state: str) -> bool:
    return state not in _UNUSABLE


class KeyRefusal(NamedTuple):
    words: str  # They follow the name of the encrypted resource.
    is_by_policy: bool  # Otherwise nobody can use the key.


def refusal(holder: Encrypted, service: str, *, as_a_role: bool = False) -> KeyRefusal | None:
    """Says why a service cannot use a resource's key. Returns None if it can."""
    if (key := read(holder.kms_key)) is None:
        return None
    principal = f"{service}.amazonaws.com"
    if alias := managed_alias(key):
        if as_a_role:
            return None
        return KeyRefusal(f"which is encrypted under {alias}, a key that {principal} may not use", is_by_policy=True)
    state = read(holder.key_state)
    if not is_usable(state):
        return KeyRefusal(f"whose key {_UNUSABLE[state]}", is_by_policy=False)
    if as_a_role or {service, "*"} & set(read(holder.key_admits)):
        return None
    if service in holder.key_doubts:
        raise Unknown(Gap(f"the key of {holder.name} has a policy that cannot be judged for {principal}"))
    return KeyRefusal(f"whose key's policy does not admit {principal}", is_by_policy=True)
