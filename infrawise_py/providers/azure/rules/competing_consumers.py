"""Two functions of one app read the same queue or subscription.

Each message goes to only one of them.

Severity: verify, once for each app, if both are enabled and name the same entity and connection. No change is needed if
they do the same work.

Give each its own subscription to a topic.

https://learn.microsoft.com/azure/service-bus-messaging/service-bus-queues-topics-subscriptions
"""

from infrawise_py.base.words import count, some
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.inventory import group
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.azure.provider import App, AzureInventory
from infrawise_py.rules._shared import cite, rule, workers


@rule("competing-consumers", workers)
def check(inventory: AzureInventory, app: App) -> Verdict | None:
    own = inventory.deliveries.where(
        lambda each: each.worker == app.arn and inventory.is_running(each) and read(each.reads)
    )
    rivals = [
        each
        for each in group(own.known(), lambda each: attempt(read, each.reads).value or "").values()
        if len(each) > 1
    ]
    if not rivals:
        read(own)
        return None
    for each in rivals[0]:
        cite(each)
    return Verdict(
        severity=Severity.VERIFY,
        message=f"{some([each.name for each in rivals[0]])} read the same entity, so each message goes to only one of "
        "them. No change is needed if they do the same work."
        + f" The same holds for {some([each.name for more in rivals[1:] for each in more])}."
        * (len(rivals) > 1),
        values=count(len(rivals[0]), "consumer"),
        related=[each.arn for same in rivals for each in same],
        fix=Fix("If each must see every message, give each its own subscription to a topic."),
    )
