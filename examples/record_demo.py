"""Builds a small shop in moto's server, and records a scan of it as the demo. Run: python -m examples.record_demo"""

import json
import os
import random
from itertools import accumulate

from examples.account import Account
from examples.local_aws import LocalAws, environment
from infrawise_py.scan import DEMO, scan

QUEUE_METRICS = {
    "sent": "NumberOfMessagesSent",
    "received": "NumberOfMessagesReceived",
    "deleted": "NumberOfMessagesDeleted",
    "visible": "ApproximateNumberOfMessagesVisible",
    "age": "ApproximateAgeOfOldestMessage",
}


def build_shop(shop):
    database = {
        "DATABASE_URL": f"postgres://shop:example-password@{shop.database('orders-db', max_connections=100)}/shop"
    }
    placed = shop.topic("order-placed")

    # Checkout is synchronous, and shares the unreserved pool with every uncapped consumer.
    shop.http_api("storefront", shop.function("checkout", timeout=25, environment=database | {"TOPIC_ARN": placed}))

    # An open ramp in front of a small database.
    orders = shop.queue("orders", visibility=180)
    shop.mapping(orders, shop.function("process-order", timeout=30, environment=database), cap=None)
    shop.subscribe(placed, orders, dlq=shop.dlq("undelivered"))

    # A reservation that was meant to respect the mail provider's rate limit.
    emails = shop.queue("emails", visibility=90, receives=1)
    shop.mapping(emails, shop.function("send-email", timeout=15, reserved=2), cap=None, BatchSize=1)
    for _ in range(14):
        shop["sqs"].send_message(QueueUrl=shop.url(f"{emails}-dlq"), MessageBody="order confirmation")

    # The timeout was raised after the mapping was made, and the queue stayed at its defaults.
    invoices = shop.queue("invoices", visibility=30, dlq=None)
    shop.mapping(invoices, shop.function("render-invoice", timeout=120), cap=5, partial=False)

    # Paused during an incident, and forgotten.
    shop.mapping(shop.queue("refunds"), shop.function("issue-refund", reserved=0), cap=5)

    # A stream consumer with the default retries.
    shop.mapping(shop.stream("clicks", shards=4), shop.function("rank-products", reserved=10))

    # Nothing keeps an event that it fails on.
    shop.rule("stock-low", shop.function("reorder-stock"))

    # Healthy: it is in no finding.
    shop.mapping(shop.queue("payments.fifo"), shop.function("charge-card", reserved=20), cap=20)

    teams = {"checkout": "checkout process-order charge-card issue-refund", "billing": "render-invoice send-email"}
    for team, names in (teams | {"catalog": "rank-products reorder-stock"}).items():
        for name in names.split():
            shop.tag(shop["lambda"].get_function_configuration(FunctionName=name)["FunctionArn"], {"team": team})


def measure_shop(shop):
    """Writes the last four hours of the shop's metrics, in five-minute points."""
    chance = random.Random(1)

    def about(level, points=48):
        return [round(level * chance.uniform(0.85, 1.15)) for _ in range(points)]

    def function(name, **series):
        for metric, values in series.items():
            shop.measure("AWS/Lambda", metric, *values, FunctionName=name)

    def queue(name, **series):
        for metric, values in series.items():
            shop.measure("AWS/SQS", QUEUE_METRICS[metric], *values, QueueName=name)

    # A newsletter overran the reservation, and what was throttled is in the dead-letter queue.
    sent, throttles = about(40, 42) + about(260, 6), [0] * 42 + [1, 3, 2, 4, 2, 2]
    handled = [arrived - throttled for arrived, throttled in zip(sent, throttles, strict=True)]
    function("send-email", Invocations=handled, Errors=[0] * 48, Throttles=throttles, Duration=about(900))
    function("send-email", ConcurrentExecutions=[1] * 42 + [2] * 6)
    queue("emails", sent=sent, received=sent, deleted=handled, age=[1] * 48)
    queue("emails-dlq", visible=[None] * 42 + list(accumulate(throttles[42:])))

    # Every run has failed for an hour and a half, and each event is dropped after its third.
    dropped = about(12, 18)
    failed = [3 * events for events in dropped]
    function("reorder-stock", Invocations=about(12, 30) + failed, Errors=[0] * 30 + failed, Duration=about(300))
    function("reorder-stock", AsyncEventsDropped=dropped)

    orders, invoices = about(300), about(20)
    function("process-order", Invocations=orders, Duration=about(3700), ConcurrentExecutions=about(56))
    queue("orders", sent=orders, received=orders, deleted=orders, age=[4] * 48)
    function("render-invoice", Invocations=invoices, Duration=about(22_000))
    queue("invoices", sent=invoices, received=invoices, deleted=invoices, age=[25] * 48)
    function("checkout", Invocations=orders, Duration=about(400))


def main():
    aws = LocalAws()
    try:
        os.environ.update(environment(aws.url))
        shop = Account(aws)
        build_shop(shop)
        measure_shop(shop)
        scan(record=DEMO, all_functions=True, metrics=True)
    finally:
        aws.close()
    # It holds the replies for those two options, and plays as a default scan unless they are given.
    recording = json.loads(DEMO.read_text())
    recording["options"] = {"ownerKeys": recording["options"]["ownerKeys"]}
    DEMO.write_text(json.dumps(recording).replace('{"operation"', '\n{"operation"') + "\n")  # A line for each call.


if __name__ == "__main__":
    main()
