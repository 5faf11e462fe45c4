import pytest

from infrawise_py.providers.aws.rules.mapping_disabled import check
from tests.build import DENIED, consumer, expect, mapping

CASES = {
    "stopped by Lambda": (consumer(mapping(state="Disabled", stop_reason="ESM_CONFIG_NOT_VALID")), "quiet"),
    "disabled": (consumer(mapping(state="Disabled")), "verify"),
    "updating": (consumer(mapping(state="Updating")), "quiet"),
    "being deleted": (consumer(mapping(state="Deleting")), "quiet"),
    "an unfamiliar state": (consumer(mapping(state="Hibernating")), "quiet"),
    "state unread": (consumer(mapping(state=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_mapping_disabled(name):
    expect(check, *CASES[name])
