"""Takes apart and matches ARNs, URLs and names that may have unknown parts.

Regular expressions and the policy matcher work on the encoded form of such text. The readers call these functions
instead, so that they only ever hold a `Text`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from infrawise_py.iac.eval.logic import Truth
from infrawise_py.iac.eval.unknowns import Text, UnknownText, decode, encode, replaced
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.policies.wildcards import like
from infrawise_py.providers.aws.reasoning import keys
from infrawise_py.providers.aws.reasoning.references import bucket_names, references
from infrawise_py.providers.aws.reasoning.watches import used_by_composite

_QUEUE_URL = re.compile(r"https://sqs\.[^/]+/[^/]+/(.+)")
_TYPE_PREFIX = re.compile(r"^(function:|stream/|stateMachine:)")


class DeclaredArn(NamedTuple):
    """The parts of an ARN. All of them are empty for text that is no ARN."""

    service: Text
    region: Text
    account: Text
    resource: Text


def parse_arn(text: Text) -> DeclaredArn:
    arn = arns.parse(encode(text))
    return DeclaredArn(decode(arn.service), decode(arn.region), decode(arn.account), decode(arn.resource))


def without_type_prefix(resource: Text) -> Text:
    """Removes a start such as `function:` from the last part of an ARN."""
    return decode(_TYPE_PREFIX.sub("", encode(resource)))


def queue_name_in(url: Text) -> Text:
    """Returns the name at the end of a queue's URL, or empty text if it is no such URL."""
    groups = captured(_QUEUE_URL, url)
    return groups[0] if groups else ""


def captured(pattern: re.Pattern[str], text: Text) -> tuple[Text, ...] | None:
    """Returns the groups of a pattern that matches the whole text. A group that took no part is empty."""
    match = pattern.fullmatch(encode(text))
    return None if match is None else tuple(map(decode, match.groups("")))


def contains(pattern: str | re.Pattern[str], text: Text) -> bool:
    """Says whether a regular expression matches somewhere in the text, or in the name of an unknown part of it."""
    return re.search(pattern, encode(text)) is not None


def literally(text: Text) -> str:
    """Returns a regular expression that matches exactly this text, for use with `contains`."""
    return re.escape(encode(text))


def after_last(text: Text, separator: str) -> Text:
    """Returns what follows the last separator, or the whole text if it has none."""
    return decode(encode(text).rpartition(separator)[2])


def unknown_parts(text: Text) -> list[UnknownText]:
    """Returns the unknown parts of the text, in order."""
    parts: list[UnknownText] = []

    def collect(part: UnknownText) -> UnknownText:
        parts.append(part)
        return part

    replaced(text, collect)
    return parts


def matches_pattern(pattern: Text, text: Text) -> Truth:
    """Says whether text matches a policy's pattern, with its `*` and `?`. None means that it cannot be told."""
    return like(pattern, text)


def is_same_name(name: Text, other: Text) -> Truth:
    """Says whether two names are the same. None means that it depends on their unknown parts."""
    return like(name, other, wildcards=False)


def managed_key_alias(key: Text) -> str | None:
    """Returns the alias, such as alias/aws/sqs, if the text names a key that AWS manages."""
    return keys.managed_alias(encode(key))


def resources_named_in(texts: Iterable[Text]) -> list[str]:
    """Returns the queues, topics and database hosts that the texts spell out."""
    return references(map(encode, texts), "", "")


def buckets_named_in(texts: Iterable[Text]) -> set[str]:
    return bucket_names(map(encode, texts))


def alarms_named_in(composite_rule: Text) -> list[Text]:
    """Returns the names, ARNs and references in the rule of a composite alarm."""
    return [decode(operand) for operand in used_by_composite(encode(composite_rule))]
