"""A queue's delivery is paused, or its trigger is disabled.

Severity: verify. No other rule judges what is switched off. No change is needed if the pause is meant.

Switch it on before its messages expire.

https://developers.cloudflare.com/queues/configuration/pause-purge/
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.delivery import Deliveries, Delivery
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.rules._shared import delivery_rule


@delivery_rule("mapping-disabled", even_if_off=True)
def check(_: Deliveries, delivery: Delivery) -> Verdict | None:
    if read(delivery.active):
        return None
    return Verdict(
        severity=Severity.VERIFY,
        message=f"{delivery.name} is switched off, so its messages wait. No change is needed if the pause is meant.",
        values="disabled",
        fix=Fix("Switch it on before they expire, or remove it."),
    )
