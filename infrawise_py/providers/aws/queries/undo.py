"""Writes the command that takes a recent change back."""

from collections.abc import Iterator, Sequence
from shlex import quote

from msgspec import UNSET

from infrawise_py.base.words import some
from infrawise_py.model.fixes import Change, ChangeKind
from infrawise_py.providers.aws import arns, settings
from infrawise_py.providers.aws.compared import ALIAS_VERSION, ENABLED, FILTER
from infrawise_py.providers.aws.fixes.api import rule_target
from infrawise_py.providers.aws.fixes.writers import cli
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.changes import settings_now
from infrawise_py.providers.aws.reasoning.paths import MessagePath
from infrawise_py.providers.aws.resources import Function, Mapping, Queue
from infrawise_py.report.diagnosis import Command, RecentChange

_HOLDERS: dict[type, ChangeKind] = {Function: "function", Mapping: "mapping", Queue: "queue"}


def undo_command(changes: Sequence[RecentChange], inventory: AwsInventory, path: MessagePath) -> Command | None:
    """Returns the command that undoes the first change, with the others of the same call.

    There is none if no old value is known, or if the settings have been changed again since.
    """
    if not (changes and inventory.live):
        return None
    first = changes[0]
    now = settings_now(inventory, path).get(first.resource, {})
    old = {}
    for change in changes:
        if change.call == first.call and change.setting and now.get(change.setting, UNSET) == change.to:
            # Whatever came before, the way back from "off" is "on".
            old[change.setting] = True if (change.setting, change.to) == (ENABLED, False) else change.from_
    old = {name: value for name, value in old.items() if value is not UNSET}
    if holder := _HOLDERS.get(type(inventory.resources.get(first.resource))):
        ends = tuple(first.ends) if holder == "mapping" else ()
        blocks = list(_blocks(holder, old, now))
        undone = [name for names, _, _ in blocks for name in names]
        command = cli.as_text([Change(holder, first.resource, key, value, ends=ends) for _, key, value in blocks])
    else:
        undone, command = list(old), _of_a_rule_or_an_alias(first.resource, old)
    if not command:
        return None
    name = inventory.name(first.ends[-1] if first.ends else first.resource)
    return Command(purpose=f"To undo the change to {some(undone)} of {name}", command=command, undoes=True)


def _blocks(
    holder: ChangeKind, old: dict[str, object], now: dict[str, object]
) -> Iterator[tuple[list[str], str, object]]:
    """Yields the names of some changed settings, the API's parameter that holds them, and its whole old value."""
    if ENABLED in old:
        yield [ENABLED], ENABLED, old[ENABLED]
    if old.get(FILTER, UNSET) is None:  # Of a filter that was there, only the digest is known.
        yield [FILTER], FILTER, {}
    rows = settings.of(holder, "state")
    for key in dict.fromkeys(row.path[0] for row in rows if row.name in old):
        parts = [row for row in rows if row.path[0] == key]
        values = {row.path[1:]: (now | old).get(row.name, UNSET) for row in parts}
        if UNSET not in values.values() and (value := _parameter(key, values)) is not UNSET:
            yield [row.name for row in parts if row.name in old], key, value


def _parameter(key: str, values: dict[tuple[str, ...], object]) -> object:
    """Builds a parameter from its parts, by their paths within it. It is UNSET if the CLI writer has no such form."""
    if () in values:
        value = values[()]
        if value == []:
            return "[]"
        return UNSET if value is None and key != settings.RESERVATION else value
    if key == "DestinationConfig":
        (destination,) = values.values()
        return {"OnFailure": {"Destination": destination or ""}}
    block = {path[0]: value for path, value in values.items() if value is not None}
    if key == "RedrivePolicy":
        return block if "deadLetterTargetArn" in block else ""
    return block or ({"TargetArn": ""} if key == "DeadLetterConfig" else {})


def _of_a_rule_or_an_alias(arn: str, old: dict[str, object]) -> str:
    region = f"--region {quote(arns.parse(arn).region)}"
    function, alias = arns.split_qualifier(arn)
    if alias and isinstance(version := old.get(ALIAS_VERSION), str):
        options = f"--function-name {quote(function)} \\\n  --name {quote(alias)} --function-version {quote(version)}"
        return f"aws lambda update-alias {region} \\\n  {options}"
    if arns.parse(arn).service == "events" and ENABLED in old:
        bus, rule, _ = rule_target(arn)
        verb = "enable-rule" if old[ENABLED] else "disable-rule"
        return f"aws events {verb} {region} \\\n  --event-bus-name {quote(bus)} --name {quote(rule)}"
    return ""
