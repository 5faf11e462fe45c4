"""A bucket reports objects that are put, and not those that are uploaded in parts.

An upload in parts ends with CompleteMultipartUpload, and never with a Put. The AWS CLI and the SDKs' transfer managers
switch to it for large files, the CLI at 8 MB. So small test files arrive, and large ones are skipped in silence.

Severity: verify, for a notification of s3:ObjectCreated:Put, or a rule that takes only PutObject. No change is needed
if every object is written by one PutObject. Quiet if another notification or rule gives that target the rest.

Use s3:ObjectCreated:*, or add CompleteMultipartUpload.

https://docs.aws.amazon.com/AmazonS3/latest/userguide/notification-how-to-event-types-and-destinations.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.inventory import group, remembered
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.rules._shared import rule, sender_name


@remembered
def _subjects(inventory: AwsInventory) -> Many[PushTrigger]:
    triggers = inventory.notifications + inventory.rule_targets
    return triggers.unless(lambda trigger: trigger.managed or read(trigger.uploads) == "none")


@remembered
def _by_target(inventory: AwsInventory) -> dict[str, tuple[PushTrigger, ...]]:
    return group(_subjects(inventory).known(), lambda trigger: trigger.target)


def _buckets(trigger: PushTrigger) -> set[str]:
    """Returns the names of the buckets that it reports on. It is empty if those may be any."""
    return set(map(arns.short_name, [trigger.source] if trigger.kind == "s3" else trigger.buckets))


@rule("misses-multipart", _subjects, passes_the_rest=True)
def check(inventory: AwsInventory, trigger: PushTrigger) -> Verdict | Dormant | None:
    def gives_the_rest(other: PushTrigger) -> bool:
        own, others = _buckets(trigger), _buckets(other)
        may_share_a_bucket = not (own and others and own.isdisjoint(others))
        return may_share_a_bucket and read(other.uploads) == "multipart" and other.is_active()

    if read(trigger.uploads) != "put":
        return None
    if not trigger.is_active():
        return Dormant.SWITCHED_OFF
    gap = _subjects(inventory).gap or inventory.handed(trigger.target, "pushing")
    if Many(_by_target(inventory)[trigger.target], gap).first(gives_the_rest):
        return None
    if trigger.kind == "s3":
        taken, advice = "ObjectCreated:Put", "Notify it of s3:ObjectCreated:*, or add CompleteMultipartUpload."
    else:
        taken, advice = "PutObject", "Add CompleteMultipartUpload beside PutObject in the rule's pattern."
    return Verdict(
        severity=Severity.VERIFY,
        message=f"The {sender_name(inventory, trigger)} takes {taken} and not CompleteMultipartUpload, so "
        f"{inventory.name(trigger.target)} never hears of a file that is uploaded in parts, as the AWS CLI does from "
        "8 MB. No change is needed if every object is written whole.",
        values="no CompleteMultipartUpload",
        resource=trigger.target,
        related=[trigger.source],
        fix=Fix(advice),
    )
