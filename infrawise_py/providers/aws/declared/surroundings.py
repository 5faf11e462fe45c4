"""Declared databases, alarms and tags."""

from collections.abc import Iterator, Sequence

from infrawise_py.iac import marks
from infrawise_py.iac.declared import ABSENT, Declared, Value
from infrawise_py.model.facts import Gap, Many
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.inventory import outside_the_code
from infrawise_py.providers.aws.reasoning.connections import Engine, Limit, connection_limit
from infrawise_py.providers.aws.reasoning.watches import watches
from infrawise_py.providers.aws.resources import Alarm, Database


def databases(stack: Linker) -> Iterator[Database]:
    members = {
        cluster.id: instance
        for instance in reversed(stack.all("RDS::DBInstance"))  # The first is the writer.
        if (cluster := stack.find(instance.at("DBClusterIdentifier"), "RDS::DBCluster")) is not None
    }
    for declared in stack.all("RDS::DBInstance", "RDS::DBCluster", "RDS::DBProxy"):
        is_cluster = declared.type == "RDS::DBCluster"
        instance = members.get(declared.id) if is_cluster else declared
        cluster = declared if is_cluster else stack.find(declared.at("DBClusterIdentifier"), "RDS::DBCluster")
        if instance is None or declared.type == "RDS::DBProxy":
            limit = Limit.unread(Gap("the limit of a proxy, or of a cluster without instances, needs a live account"))
        else:
            limit = _limit(stack, instance, cluster, declared.id)
        yield stack.built(
            Database, declared, hosts=(declared.id,), proxy=declared.type == "RDS::DBProxy", **limit._asdict()
        )


def _limit(stack: Linker, instance: Declared, cluster: Declared | None, id: str) -> Limit:
    def shared(*path: str) -> Value:
        return instance.at(*path).otherwise(ABSENT if cluster is None else cluster.at(*path))

    if cluster is None and instance.at("DBClusterIdentifier").data:
        return Limit.unread(outside_the_code(f"the cluster of {instance.id}"))
    name, size = shared("Engine"), instance.at("DBInstanceClass")
    capacities = (shared("ServerlessV2ScalingConfiguration", key).text for key in ("MaxCapacity", "MinCapacity"))
    acus = (float(text) if text.replace(".", "", 1).isdecimal() else None for text in capacities)
    engine = Engine(name.text.lower(), shared("EngineVersion").text, size.text, *acus)
    chosen = ABSENT
    for kind in ("DBParameterGroup", "DBClusterParameterGroup"):
        named = shared(f"{kind}Name")
        if named.text and not named.text.startswith("default.") and chosen.data is None:
            if (group := stack.find(named, f"RDS::{kind}")) is None:
                return Limit.unread(outside_the_code(f"the parameter group of {instance.id}"))
            chosen = group.at("Parameters", engine.parameter)
    if gap := chosen.gap or name.gap or (None if chosen.text.isdecimal() else size.gap):
        return Limit.unread(gap)
    return connection_limit(engine, chosen.text, chosen.origin, id)


def alarms(stack: Linker) -> Many[Alarm]:
    found, gap = [], None
    for declared in stack.all("CloudWatch::Alarm"):
        try:
            watched = list(watches(declared.properties.data))
        except (AttributeError, KeyError, TypeError):  # A part of it is not the mapping that it should be.
            watched, gap = [], gap or declared.properties.gap or Gap("an alarm is malformed")
        for name, metric in watched:
            queue = stack.find(Value(name), "SQS::Queue")
            if target := name if name == "*" else stack.named(name, "sqs") if queue is None else queue.id:
                watch = declared._replace(id=f"{declared.id}#{target}#{metric}")
                found.append(stack.built(Alarm, watch, queue=target, metric=marks.shown(str(metric))))
                gap = gap or declared.doubt or Value(metric).gap
            elif marks.is_undecided(name):
                gap = gap or Value(name).gap
    return Many(found, gap or stack.unseen.get("alarms"))


def tags(resources: Sequence[Declared], keys: Sequence[str]) -> dict[str, dict[str, str]] | None:
    """None if one that the configuration names is not known."""
    found = {}
    for declared in resources if keys else ():
        setting = declared.at("Tags")
        pairs = setting.entries() or [(each.at("Key").text, each.at("Value")) for each in setting.each()]
        pairs = [*declared.shared.at("stackTags").entries(), *pairs]
        if declared.shared.at("stackTags").gap and not declared.shared.at("stackTags").entries():
            return None
        if any(marks.is_marked(key) or (key in keys and value.gap) for key, value in pairs):
            return None
        found[declared.id] = {key: value.text for key, value in pairs if key in keys}
    return found
