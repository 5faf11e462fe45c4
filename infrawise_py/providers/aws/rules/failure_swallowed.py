"""A handler catches every error of a record's work, and only logs it.

The invocation then succeeds, so the record is gone: it is not retried, and it reaches no dead-letter queue or
destination.

Severity: medium where the source has a dead-letter queue or a destination, or the mapping has ReportBatchItemFailures,
since somebody meant failures to be kept; otherwise verify. It is quiet where the handler raises again, reports,
forwards or stores the record, catches one narrow error, or lets only one step among several fail.

Raise the error again, or report the record. Suppress the finding if such records may be dropped.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.handlers import cite, known, where
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import batched_mappings, consumer_name, related_arns, rule


@rule("failure-swallowed", batched_mappings, needs=Needs.HANDLER)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    if not read(mapping.swallows):
        return None
    takes_a_list = mapping.reports_item_failures()
    kept = inventory.queue(mapping.source).dead_letter_target if mapping.kind == "sqs" else mapping.on_failure
    target = known(kept)
    cite(mapping)
    message = (
        f"{consumer_name(inventory, mapping)} catches any error in a record's work and returns as if it had "
        f"succeeded{where(mapping.swallows)}, so a failed record from {inventory.name(mapping.source)} is not retried"
    )
    if target:
        severity, ending = Severity.MEDIUM, f", and never reaches {inventory.name(target)}."
    elif takes_a_list:
        severity, ending = Severity.MEDIUM, "."
    else:
        severity, ending = Severity.VERIFY, ". No change is needed if such a record may be dropped."
    if takes_a_list:
        advice = "Return the record's identifier in batchItemFailures there."
    else:
        advice = "Raise the error again there."
    caution = "A record that always fails is then retried until it expires, unless it has somewhere to go."
    return Verdict(
        severity=severity,
        message=message + ending,
        values="errors are only logged",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix(advice, caution=None if target else caution),
    )
