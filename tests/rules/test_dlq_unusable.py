import pytest
from msgspec.structs import replace

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.dlq_unusable import check
from tests.build import (
    DENIED,
    attachment,
    consumer,
    dlq,
    expect,
    in_code,
    push,
    q,
)

RIVALS = (attachment("A", "a"), attachment("B", "b"))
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
    "no policy in this code": (
        consumer(push("sns", dead_letter_admission="no policy here")),
        "medium",
        "in this code, so",
        "[policy does",
    ),
    "a denial": (
        consumer(push("sns", dead_letter_admission="denies")),
        "medium",
        "denies sns.amazonaws.com for that source, so",
    ),
    "the key, though the policy is unread": (
        consumer(dlq(kms_key="alias/aws/sqs"), push("sns", dead_letter_admission=DENIED)),
        "medium",
        "[key does",
    ),
    "something may grant it": (
        consumer(push("sns", dead_letter_admission="refuses", dead_letter_grantor="Hook")),
        "verify",
        "Hook may grant",
    ),
    "but not the key": (
        consumer(
            dlq(kms_key="alias/aws/sqs"), push("sns", dead_letter_admission="refuses", dead_letter_grantor="Hook")
        ),
        "medium",
    ),
    "managed": (consumer(replace(push("eventbridge", dead_letter_admission="refuses"), managed=True)), "passed"),
    "switched off": (consumer(push("eventbridge", active=False)), Dormant.SWITCHED_OFF),
    "the queue is gone": (consumer(push("sns", dead_letter_target=q("gone")), missing=[q("gone")]), Dormant.MOOT),
    "two policies that overwrite each other": (
        consumer(push("sns", dead_letter_target=q(), dead_letter_admission="refuses"), *RIVALS),
        Dormant.MOOT,
    ),
    "a policy that admits it": (consumer(push("sns")), "passed"),
    "an output": (in_code(dlq(), push("sns", dead_letter_admission="no policy here")), "medium", "in this code"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_unusable(name):
    expect(check, *CASES[name])
