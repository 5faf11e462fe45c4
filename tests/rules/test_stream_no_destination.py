import pytest

from infrawise_py.providers.aws.rules.stream_no_destination import check
from tests.build import DENIED, consumer, expect, kinesis

CASES = {
    "no retries": (consumer(kinesis(maximum_retry_attempts=0, on_failure=None)), "medium", "0 retries"),
    "by age": (consumer(kinesis(maximum_retry_attempts=-1, maximum_record_age=60, on_failure=None)), "medium", "60 s"),
    "has one": (consumer(kinesis()), "quiet"),
    "never gives up": (consumer(kinesis(maximum_retry_attempts=-1, on_failure=None)), "quiet"),
    "unread": (consumer(kinesis(on_failure=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_stream_no_destination(name):
    expect(check, *CASES[name])
