"""Provisioned concurrency sits mostly unused.

Its peak use stayed under 20% on all the days that were measured (--days), or it was never invoked. Warm capacity
is billed whether or not it is used, and it is taken from the pool that other functions share.

Severity: medium. Needs --metrics. Capacity that was not invoked for two weeks writes no metric, so unless a trigger
names an alias or a version of its function, it is found only with --all-functions.

Lower it to a little above the observed peak.

https://docs.aws.amazon.com/lambda/latest/dg/provisioned-concurrency.html
"""

from math import ceil

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import every_day
from infrawise_py.providers.aws.resources import WarmCapacity
from infrawise_py.providers.aws.rules._shared import rule


@rule(
    "idle-provisioned-concurrency",
    lambda inventory: inventory.warm_capacity,
    needs=Needs.METRICS,
    worse=Worse("the number of warm instances", lambda warm, _: warm),
)
def check(inventory: AwsInventory, warm: WarmCapacity) -> Verdict | None:
    use, allocated = read(warm.peak_use), read(warm.allocated)
    if use >= 0.2 or not allocated:
        return None
    needed = ceil(allocated * use * 1.25)
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{warm.name} keeps {allocated} environments warm, and used at most {use:.0%} of them in "
        f"{every_day(inventory)}.",
        values=f"{allocated} warm, {use:.0%} used",
        resource=warm.function,
        fix=Fix(
            f"Lower its provisioned concurrency to {needed}, a quarter above the peak."
            if 0 < needed < allocated
            else "Remove its provisioned concurrency."
        ),
    )
