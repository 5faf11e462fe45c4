import pytest

from infrawise_py.providers.aws.rules.events_lost import check
from tests import canned
from tests.build import expect, q
from tests.weeks import (
    WHOLE_DAY,
    behind,
    on_a_queue,
    on_a_stream,
    rule_account,
    steps,
)

DROPPING = {"worker AsyncEventsDropped": steps(None, (50, 100))}
DLQ = {"DeadLetterConfig": {"TargetArn": q("dead")}}
DESTINATION = {"DestinationConfig": {"OnFailure": {"Destination": q("dead")}}}
UNDELIVERED = {"worker DestinationDeliveryFailures": steps(None, (10, 3))}
CASES = {
    "dropped": (behind(rule_account(), DROPPING), "high", "lost 1000 events since Dec 31 23:11 UTC: Lambda gave"),
    "dropped this morning": (
        behind(rule_account(), {"worker AsyncEventsDropped": steps(None, (600, 1), (590, None))}),
        "high",
        "lost 2 events from Dec 31 14:01 UTC to Dec 31 14:11 UTC",
    ),
    "dropped all day": (behind(rule_account(), {"worker AsyncEventsDropped": 1}), "high", "288 events since before"),
    "dropped last week": (
        behind(rule_account(), {"worker AsyncEventsDropped": steps(5, (WHOLE_DAY, None))}),
        "passed",
    ),
    "taken by a destination": (behind(rule_account(on_failure=q("dead")), DROPPING), "passed"),
    "taken by a DLQ": (behind(rule_account(**DLQ), DROPPING), "passed"),
    "perhaps taken by an alias's destination": (
        behind(rule_account(on_failure=q("dead"), qualifier=":live"), DROPPING),
        "unknown",
    ),
    "the destinations are denied": (
        behind(rule_account(), DROPPING, ListFunctionEventInvokeConfigs=canned.DENIED),
        "unknown",
    ),
    "refused by the DLQ": (
        behind(rule_account(**DLQ), DROPPING | {"worker DeadLetterErrors": steps(None, (5, 4))}),
        "high",
        "lost 4 events",
        "write them to its DLQ",
    ),
    "refused by the destination": (behind(rule_account(on_failure=q("dead")), UNDELIVERED), "high", "lost 6 events"),
    "refused by a mapping's destination": (on_a_stream(UNDELIVERED, **DESTINATION), "high", "is not FIFO"),
    "a loop": (on_a_queue({"worker RecursiveInvocationsDropped": steps(None, (5, 1))}), "high", "lost 1 invocation"),
    "discarded by a mapping": (on_a_stream({"m0 DroppedEventCount": steps(0, (5, 80))}), "high", "on clicks gave up"),
    "in two ways": (
        behind(rule_account(), DROPPING | {"worker RecursiveInvocationsDropped": steps(None, (5, 1))}),
        "high",
        "no destination or DLQ. worker lost 1 invocation",
        "[1001 lost]",
    ),
    "none": (on_a_queue(), "passed"),
    "just one": (
        behind(rule_account(), {"worker AsyncEventsDropped": steps(None, (5, 1))}),
        "high",
        "lost 1 event since Dec 31 23:56 UTC: Lambda gave up on it,",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_events_lost(name):
    expect(check, *CASES[name])
