"""Lists the settings that two reports are compared by, under AWS's names. What is not listed here is no setting."""

from msgspec import UNSET, UnsetType, structs

from infrawise_py.model.fixes import ChangeKind
from infrawise_py.model.resource import Compared, Resource
from infrawise_py.providers.aws import settings
from infrawise_py.providers.aws.resources import Function, Mapping, Queue
from infrawise_py.providers.aws.triggers import PUSH_LISTINGS

ENABLED = "Enabled"
ALIAS_VERSION = "FunctionVersion"
FILTER = "FilterCriteria"  # Its value is a digest, since a pattern can hold a secret.
_STATES = {"Enabled": True, "Enabling": True, "Disabled": False, "Disabling": False}


def is_enabled(state: object) -> bool | UnsetType:
    """Tells whether a mapping in this state is enabled. A state such as "Updating" does not say."""
    return _STATES.get(str(state), UNSET)


def _version(versions: object) -> object:
    """Gives an alias's one version, or the list of those between which it is weighted."""
    return versions[0] if isinstance(versions, list) and len(versions) == 1 else versions


def _invoke_settings(configs: object) -> object:
    if not isinstance(configs, list):
        return UNSET
    return sorted(({key: config[key] for key in sorted(config) if key != "declaredAs"} for config in configs), key=str)


def _fixable(holder: ChangeKind, kind: type[Resource]) -> list[Compared]:
    keys = {info.name: info.encode_name for info in structs.fields(kind)}
    return [Compared(keys[row.field], row.name) for row in settings.of(holder, "state")]


_KEY = Compared("kmsKey", "KmsMasterKeyId")
_OF_PUSH_TRIGGERS = [
    Compared("active", ENABLED),
    Compared("deadLetterTarget", "DeadLetterConfig"),
    Compared("timeoutMillis", "TimeoutInMillis"),
    Compared("filterDigest", FILTER),
]
# By the key of each stored listing.
COMPARED = {
    "functions": [
        *_fixable("function", Function),
        Compared("role", "Role"),
        Compared("invokeConfigs", "EventInvokeConfig", _invoke_settings),
    ],
    "versions": [Compared("versions", ALIAS_VERSION, _version), Compared("timeout", "Timeout")],
    "mappings": [
        Compared("state", ENABLED, is_enabled),
        *_fixable("mapping", Mapping),
        Compared("filterDigest", FILTER),
    ],
    "queues": [*_fixable("queue", Queue), _KEY],
    "topics": [_KEY],
    "streams": [Compared("shards", "Shards"), Compared("retention", "RetentionSeconds")],
    "warm_capacity": [Compared("allocated", "ProvisionedConcurrentExecutions")],
    **dict.fromkeys(PUSH_LISTINGS, _OF_PUSH_TRIGGERS),
    "subscriptions": [*_OF_PUSH_TRIGGERS, Compared("raw", "RawMessageDelivery")],
    "tasks": [Compared("timeout", "TimeoutSeconds"), Compared("concurrency", "MaxConcurrency")],
}
