"""A mapping's filter has stopped letting anything through.

Its source still delivers, and its function, which used to run, no longer does. The filter was changed, or the messages
were. Lambda deletes a message that the filter rejects, so it reaches no DLQ, and nothing counts an error.

Severity: high. Needs --metrics. It takes an hour without a run, twice as long as its usual pauses, and enough messages
for ten runs at the usual share. Time in which the source had no traffic is no pause. Quiet if the function never ran. A
function with other triggers needs the mapping's own metrics (MetricsConfig).

Compare the filter with a recent message: it matches by exact letter case, and on a queue only under "body". Disabling
the mapping stops the loss meanwhile.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-eventfiltering.html
"""

from infrawise_py.base.words import count
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import measurement, was_idle
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, may_be_unable_to_invoke, related_arns, rule


def _subjects(inventory: AwsInventory) -> Many[Mapping]:
    return inventory.active_mappings().unless(lambda mapping: read(mapping.filter_digest) is None)


@rule("filter-drops-all", _subjects, needs=Needs.METRICS, passes_the_rest=True, follows_load=True)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if was_idle(mapping.silence):
        return Dormant.MOOT
    silence = measurement(mapping.silence)
    if silence is None:
        return None
    if not (silence.is_unusual and silence.was_working):
        return Dormant.MOOT
    if may_be_unable_to_invoke(inventory, mapping):
        return Dormant.MASKED
    source = inventory.name(mapping.source)
    if mapping.kind == "sqs":
        passed_by = f"{count(silence.count, 'message')} were deleted from {source}"
    else:
        passed_by = f"{count(silence.count, 'record')} went through {source}"
    return Verdict(
        severity=Severity.HIGH,
        message=f"{passed_by} {when(silence)}, and its filter let none of them through to "
        f"{consumer_name(inventory, mapping)}, which used to run.",
        values="nothing passes the filter",
        resource=mapping.function,
        related=related_arns(mapping),
        symptom=silence,
        fix=Fix(
            "Compare the filter with a recent message, letter case included. "
            f"To stop the loss meanwhile, disable the mapping {mapping.name}."
        ),
    )
