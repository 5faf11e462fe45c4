import pytest

from infrawise_py.providers.aws.rules.kafka_no_destination import check
from tests.build import DENIED, consumer, expect, mapping

CASES = {
    "defaults": (
        consumer(mapping("t", kind="kafka", maximum_retry_attempts=-1, on_failure=None)),
        "low",
        "provisioned",
    ),
    "destination": (consumer(mapping("t", kind="kafka", maximum_retry_attempts=-1)), "quiet"),
    "bounded": (consumer(mapping("t", kind="kafka", on_failure=None)), "quiet"),
    "unread": (consumer(mapping("t", kind="kafka", on_failure=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_kafka_no_destination(name):
    expect(check, *CASES[name])
