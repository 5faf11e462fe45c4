import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.unreserved_poller import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    function,
    kinesis,
    mapping,
    queue,
    stream,
)

CASES = {
    "kafka": (consumer(mapping("topic", kind="kafka")), "verify", "one invocation per partition"),
    "a broker": (consumer(mapping("broker", kind="mq")), "verify", "as far as its source allows"),
    "kafka beside a queue": (consumer(mapping(cap=None), mapping("topic", kind="kafka")), "verify", "at least 1250"),
    "fifo": (consumer(mapping("a.fifo", cap=None), queue("a.fifo")), "verify", "one per message group"),
    "six are summed": (consumer(*(mapping(name, cap=None) for name in "abcdef")), "verify", "+ 1250)"),
    "seven are not": (
        consumer(*(mapping(name, cap=None) for name in "abcdefg")),
        "verify",
        "8750 concurrent invocations.",
    ),
    "open ramp": (consumer(mapping(cap=None)), "verify", 1250, "Cap the mapping"),
    "once for two queues": (consumer(mapping(cap=None), mapping("more", cap=None), queue("more")), "verify", 2500),
    "stream": (consumer(kinesis(parallelization_factor=3), stream(shards=4)), "verify", "to 12 "),
    "stands without the shard count": (consumer(kinesis(), stream(shards=DENIED)), "verify"),
    "capped": (consumer(), "quiet"),
    "provisioned pollers are a cap": (consumer(mapping(cap=None, maximum_pollers=5)), "quiet"),
    "reserved": (consumer(function(reserved=50), mapping(cap=None)), "quiet"),
    "reserved zero": (consumer(function(reserved=0), mapping(cap=None)), "quiet"),
    "disabled": (consumer(mapping(cap=None, state="Disabled")), "quiet"),
    "managed instances": (consumer(function(managed_instances=True), mapping(cap=None)), "quiet"),
    "reservation denied": (consumer(function(reserved=DENIED), mapping(cap=None)), "unknown"),
    "a stream beside a capped queue": (
        consumer(kinesis(), stream(shards=4)),
        "verify",
        "bound the function. Takes 14 ",
    ),
    "a stream beside an open queue": (
        consumer(mapping(cap=None), kinesis(), stream(shards=4)),
        "verify",
        "; 24 is a starting point",
    ),
    "a stream alone": (
        account(function(), kinesis(), stream(shards=1)),
        "verify",
        "(1 shards × parallelization 1)",
        "; 1 is a starting point",
    ),
    "never fewer than five with a queue": (consumer(mapping(cap=2), kinesis(), stream(shards=1)), "verify", "Takes 5 "),
    "kafka starts at 20": (account(function(), mapping("topic", kind="kafka")), "verify", "; 20 is a starting point"),
    "zero keeps it dormant": (consumer(function(reserved=0), mapping(cap=None)), Dormant.SWITCHED_OFF),
    "a stream, in a spent pool": (account(function(), kinesis(), stream(), pool=100), "verify", "one for each shard"),
    "a queue beside it": (consumer(mapping(cap=None), kinesis(), stream(), pool=100), "verify", "Cap each SQS mapping"),
}


@pytest.mark.parametrize("name", CASES)
def test_unreserved_poller(name):
    expect(check, *CASES[name])
