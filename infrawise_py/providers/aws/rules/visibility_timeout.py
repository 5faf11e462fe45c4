"""A queue's visibility timeout is too short for the function that polls it.

A message becomes visible again when the timeout ends, even while the function is still working on it, and is then
processed twice. AWS advises six times the function's timeout, plus the batching window, which leaves Lambda time to
retry a throttled batch. A mapping on an alias or a version is held to that version's timeout, and one on a durable
function to its ExecutionTimeout if that is longer, since the mapping waits for the whole execution.

Severity: high below timeout + window; medium below 6 × timeout + window; low below 6 × (timeout + window).
A medium or a low is verify where the handler extends the timeout itself, or uses Powertools' idempotency.

Raise the visibility timeout to 6 × (timeout + window), or lower the function's timeout.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-configure.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import optional_text, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.fixes.queues import visibility_for, visibility_needed
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.handlers import known, where
from infrawise_py.providers.aws.reasoning.measured import period
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, related_arns, rule


@rule(
    "visibility-timeout",
    lambda inventory: inventory.active_mappings("sqs"),
    safe_fix="a longer timeout, unless that takes fewer receives or is over 900 s on a FIFO queue",
    worse=Worse("the ratio of the two timeouts", lambda visibility, *needed: share(sum(needed), visibility)),
)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    queue = inventory.queue(mapping.source)
    visibility = read(queue.visibility_timeout)
    timeout, window = inventory.longest_run(mapping), read(mapping.batching_window)
    advised = visibility_for(timeout, window)
    if visibility >= advised:
        return None
    if visibility < timeout + window:
        severity, harm = Severity.HIGH, "a message can be delivered again while it is still being processed"
    elif visibility < 6 * timeout + window:
        severity, harm = Severity.MEDIUM, "a throttled batch can reappear before Lambda has retried it, and run twice"
    else:
        severity, harm = Severity.LOW, "there is little room to retry a throttled batch"
    function = inventory.function(mapping.function)
    observed = optional_text(
        lambda: f" Its p99 duration was {read(function.duration_p99):.3g} s in {period(inventory)}."
    )
    for fact, words in (
        (mapping.extends_visibility, "extends the timeout itself"),
        (mapping.idempotent, "is idempotent"),
    ):
        if severity in (Severity.MEDIUM, Severity.LOW) and known(fact):
            severity = Severity.VERIFY
            observed += f" Its handler {words}{where(fact)}. No change is needed if that covers every record."
    plus_window = f" after a {window} s batching window" if window else ""
    needed = max(advised, visibility_needed(inventory, queue))
    sum_of = f"is 6 × ({timeout} + {window})" if window else f"is 6 × {timeout}"
    why = sum_of if needed == advised else "its slowest consumer needs"
    return Verdict(
        severity=severity,
        message=f"{queue.name} hides a message for {visibility} s, and {consumer_name(inventory, mapping)} may run for "
        f"{timeout} s{plus_window}, so {harm}.{observed}",
        values=f"visibility {visibility} s, timeout {timeout} s" + (f", window {window} s" if window else ""),
        resource=queue.arn,
        related=related_arns(mapping),
        fix=Fix(
            f"Raise the visibility timeout to {needed} s, which {why}.",
            (change(queue, "VisibilityTimeout", needed),),
            caution="A failed message then waits that long before its next try.",
            safe=True,
        ),
    )
