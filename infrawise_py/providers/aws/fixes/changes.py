"""A change to one of AWS's resources."""

from infrawise_py.model.fixes import Change, ChangeKind
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue


def change(resource: Function | Mapping | Queue | PushTrigger, setting: str, value: object) -> Change:
    kind: ChangeKind = "function" if isinstance(resource, Function) else "queue"
    ends: tuple[str, ...] = ()
    if isinstance(resource, PushTrigger):
        kind, ends = "subscription" if resource.kind == "sns" else "rule-target", (resource.source, resource.target)
    elif isinstance(resource, Mapping):
        kind, ends = "mapping", (resource.source, resource.function)
    return Change(kind, resource.arn, setting, value, resource.sam_path, ends, resource.written)
