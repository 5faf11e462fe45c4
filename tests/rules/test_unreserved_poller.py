import pytest

from infrawise_py.providers.aws.rules.unreserved_poller import check
from tests.build import DENIED, consumer, expect, function, kinesis, mapping, queue, stream

CASES = {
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
}


@pytest.mark.parametrize("name", CASES)
def test_unreserved_poller(name):
    expect(check, *CASES[name])
