import pytest

from infrawise_py.providers.aws.rules.dlq_unusable import check
from tests.build import DENIED, consumer, dlq, expect, push

CASES = {
    "its policy": (consumer(push("sns", dead_letter_admission="refuses")), "medium", "policy of dead"),
    "its key": (consumer(dlq(kms_key="alias/aws/sqs"), push("eventbridge")), "medium", "alias/aws/sqs"),
    "both": (
        consumer(dlq(kms_key="alias/aws/sqs"), push("sns", dead_letter_admission="no policy")),
        "medium",
        "Switch",
    ),
    "admitted": (consumer(push("sns")), "quiet"),
    "a role": (consumer(push("eventbridge", dead_letter_admission="refuses", uses_role=True)), "quiet"),
    "denied": (consumer(push("sns", dead_letter_admission=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_unusable(name):
    expect(check, *CASES[name])
