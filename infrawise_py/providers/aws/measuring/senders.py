"""Measures a rule or a topic. CloudWatch counts by the sender, so all its targets get the same facts."""

from msgspec.structs import asdict, replace

from infrawise_py.model.facts import Gap, Unknown, read
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.measuring import onsets
from infrawise_py.providers.aws.measuring.catalog import SENDERS
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.symptoms import Refusals

MIXED_SUBSCRIBERS = Gap("its topic also has subscribers of other kinds, whose failures count with them", by_design=True)


def refusals(meter: Meter, inventory: AwsInventory, trigger: PushTrigger) -> Refusals | None:
    if trigger.source in meter.mixed_topics:
        raise Unknown(MIXED_SUBSCRIBERS)
    metrics = SENDERS[trigger.kind]
    if not meter.total(metrics.failed.of(trigger.source)):
        return None
    failed, deliveries = meter.recent(metrics.failed.of(trigger.source), metrics.deliveries.of(trigger.source))
    symptom = onsets.events(meter, failed, deliveries)
    if symptom is None:
        return None
    tried = deliveries.since(symptom.since.timestamp()).total
    if not metrics.deliveries_include_failed:
        tried += symptom.count

    siblings = read(inventory.triggers_from(trigger.source))
    have_dlqs = {read(sibling.dead_letter_target) is not None for sibling in siblings if sibling.is_active()}
    if True not in have_dlqs:
        lost = symptom.count
    elif False not in have_dlqs:
        lost = meter.total(metrics.not_dead_lettered.of(trigger.source))
    else:
        lost = max(symptom.count - meter.total(metrics.dead_lettered.of(trigger.source)), 0)
    return Refusals(**asdict(replace(symptom, out_of=max(tried, symptom.count))), lost=lost)
