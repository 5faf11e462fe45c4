"""Reads buckets' declared notifications. All those from one bucket to one target make one trigger."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from infrawise_py.iac.declared import ABSENT, Declared, Value, table
from infrawise_py.iac.eval import unknowns
from infrawise_py.model.facts import Fact, Gap
from infrawise_py.model.inventory import group
from infrawise_py.model.resource import Written
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.matching import buckets_named_in
from infrawise_py.providers.aws.declared.push_triggers import SELF_GRANTED, push_trigger, qualified
from infrawise_py.providers.aws.declared.stack import Identity
from infrawise_py.providers.aws.declared.values import shown
from infrawise_py.providers.aws.reasoning.uploads import (
    DEAD_KEY_FILTERS,
    UPLOADS,
    Selector,
    dead_key_filters,
    uploads_of_notifications,
)
from infrawise_py.providers.aws.resources import PushTrigger, Uploads

# For each kind of notification: the S3 API's word for it, the key that names its target, and its service.
_KINDS = {
    "Lambda": ("LambdaFunction", "Function", "lambda"),
    "Queue": ("Queue", "Queue", "sqs"),
    "Topic": ("Topic", "Topic", "sns"),
}


class _Notification(NamedTuple):
    declared: Declared  # It has the id of its trigger.
    bucket: str
    target: Identity
    written: Written
    entry: Value

    @property
    def events(self) -> Value:
        return self.entry.at("Event").otherwise(self.entry.at("Events"))

    def key_filter(self, part: str) -> Value:
        """Returns its "prefix" or its "suffix", which each language writes in its own way."""
        entry = self.entry
        for rule in entry.at("Filter", "S3Key", "Rules").otherwise(entry.at("Filter", "Key", "FilterRules")).each():
            if rule.at("Name").gap or rule.at("Name").string.lower() == part:
                return rule.at("Name") if rule.at("Name").gap else rule.at("Value")
        given = (rule.at(part) for rule in entry.at("Rules").each())
        return next((setting for setting in given if setting.data is not None), entry.at(f"Filter{part}"))

    @property
    def filter_gap(self) -> Gap | None:
        return self.key_filter("prefix").gap or self.key_filter("suffix").gap

    @property
    def is_filtered(self) -> bool:
        """Tells whether it may leave some keys out. A filter that cannot be read may."""
        selector = self.selector()
        return bool(selector.prefix or selector.suffix or self.entry.at("Filter").gap)

    def selector(self) -> Selector:
        """Returns what it selects. An unknown part of a filter is a token that equals only itself."""
        prefix, suffix = (unknowns.replaced(self.key_filter(part).string, _token) for part in ("prefix", "suffix"))
        return Selector([shown(event) for event in self.events.each()], str(prefix), str(suffix))


def _token(part: unknowns.UnknownText) -> str:
    return f"<{unknowns.shown(part).encode(errors='replace').hex()}>"


def notifications(stack: Linker) -> Iterator[PushTrigger]:
    for alike in group(_declared_notifications(stack), lambda notification: notification.declared.id).values():
        # A finding points at the trigger, so that stands where the fault is.
        declared, bucket, target, written, _ = max(reversed(alike), key=_is_faulty)
        yield push_trigger(
            stack,
            declared,
            "s3",
            bucket,
            target,
            written=written,
            echoes=_may_write_back(stack, alike),
            uploads=_uploads(declared, alike),
            dead_key_filters=_dead_key_filters(declared, alike),
        )


def _declared_notifications(stack: Linker) -> Iterator[_Notification]:
    for declared in stack.all("S3::Bucket", "S3::Notification", "Custom::S3BucketNotifications"):
        bucket = declared.id if declared.type == "S3::Bucket" else _bucket_named_by(stack, declared)
        yield from _notifications_of(stack, declared, bucket)
    for declared in stack.all("Custom::S3"):  # The Serverless Framework's, for a bucket that exists already.
        bucket = _bucket_named_by(stack, declared)
        function = stack.link(declared.at("FunctionName"), f"{declared.id}.FunctionName", "lambda", "pushing")
        function = function._replace(qualifier=shown(declared.at("FunctionQualifier")) or None)
        for entry in declared.at("BucketConfigs").each() or [ABSENT]:
            yield _Notification(declared, bucket, function, Written(), entry)


def _bucket_named_by(stack: Linker, declared: Declared) -> str:
    return stack.link(declared.at("BucketName"), f"{declared.id}.BucketName", "s3").id


def _notifications_of(stack: Linker, declared: Declared, bucket: str) -> Iterator[_Notification]:
    configuration = declared.at("NotificationConfiguration")
    for kind, (api_kind, target_key, service) in _KINDS.items():
        # The CDK's custom resource spells these as the API does.
        entries = configuration.at(f"{kind}Configurations").otherwise(configuration.at(f"{api_kind}Configurations"))
        for entry in entries.each():
            arn = entry.at(target_key).otherwise(entry.at(f"{api_kind}Arn"))
            target = stack.link(arn, f"{declared.id}.{kind}Configurations", service, "pushing")
            properties = table(arn.origin, **{SELF_GRANTED: declared.at(SELF_GRANTED)})
            part = declared.part(qualified(f"{bucket}#{target.id}", target.qualifier), "", properties)
            yield _Notification(part, bucket, target, Written(stack.spelling(target.id, arn)), entry)


def _is_faulty(notification: _Notification) -> tuple[bool, bool]:
    selectors = [notification.selector()]
    return bool(dead_key_filters(selectors)), uploads_of_notifications(selectors) == "put"


def _uploads(trigger: Declared, alike: Sequence[_Notification]) -> Fact[Uploads]:
    selectors = [notification.selector() for notification in alike]
    uploads = uploads_of_notifications(selectors)
    gaps = [notification.events.gap for notification in alike]
    if uploads == "put" and any(selector.takes("CompleteMultipartUpload") for selector in selectors):
        gaps += (notification.filter_gap for notification in alike)  # It turns on which keys each one takes.
    gap = next(filter(None, gaps), None)
    puts = (notification for notification in alike if uploads_of_notifications([notification.selector()]) == "put")
    origin = next(puts, alike[0]).declared.site
    return Fact.unread(gap) if gap else Fact(UPLOADS, uploads, origin, trigger.id)


def _dead_key_filters(trigger: Declared, alike: Sequence[_Notification]) -> Fact[tuple[str, ...]]:
    flaws = dead_key_filters([notification.selector() for notification in alike])
    gap = next(filter(None, (notification.filter_gap for notification in alike)), None)
    return Fact.unread(gap) if gap and not flaws else Fact(DEAD_KEY_FILTERS, flaws, trigger.site, trigger.id)


def _may_write_back(stack: Linker, alike: Sequence[_Notification]) -> Fact[bool]:
    """Says whether a function's environment names the bucket that notifies it of every object."""
    bucket, function = alike[0].bucket, alike[0].target.id
    declared_function, declared_bucket = stack.get(function, "Lambda::Function"), stack.any(bucket)
    variables = ABSENT if declared_function is None else declared_function.at("Environment", "Variables")
    texts = [text for text in unknowns.strings(variables.data) if not unknowns.is_undecided(text)]
    name = bucket if declared_bucket is None else unknowns.label(stack.name_of(declared_bucket))
    is_referred_to = any(target.resource == bucket for target in unknowns.references(texts))
    is_named = bool(name) and name in {*map(unknowns.label, texts), *buckets_named_in(texts)}
    is_filtered = all(notification.is_filtered for notification in alike)
    return Fact("NamedInEnvironment", (is_referred_to or is_named) and not is_filtered, variables.origin, function)
