"""Has one row for each CloudWatch metric that is read, and says how each kind of resource is named there.

A counter has no data point where nothing happened, so there its absence means zero. Any other metric has none where
there was nothing to measure, and its absence gives no number.
"""

from typing import Literal, NamedTuple

from infrawise_py.providers.aws import arns

Dimensions = tuple[tuple[str, str], ...]


class Metric(NamedTuple):
    namespace: str
    name: str
    statistic: Literal["Sum", "Maximum", "Average", "p99"] = "Sum"
    unit: Literal["", "s", "ms"] = ""

    @property
    def is_counter(self) -> bool:
        return self.statistic == "Sum"

    def of(self, arn: str) -> "Probe":
        return Probe(self, arn, _dimensions(arn))

    def of_the_region(self, scope: str) -> "Probe":
        return Probe(self, scope, ())


class Probe(NamedTuple):
    """Names one metric of one resource."""

    metric: Metric
    resource: str
    dimensions: Dimensions


INVOCATIONS = Metric("AWS/Lambda", "Invocations")
ERRORS = Metric("AWS/Lambda", "Errors")
THROTTLES = Metric("AWS/Lambda", "Throttles")
DURATION_P99 = Metric("AWS/Lambda", "Duration", "p99", "ms")
DURATION_AVERAGE = Metric("AWS/Lambda", "Duration", "Average", "ms")
CONCURRENCY = Metric("AWS/Lambda", "ConcurrentExecutions", "Maximum")
UNRESERVED_CONCURRENCY = Metric("AWS/Lambda", "UnreservedConcurrentExecutions", "Maximum")
ITERATOR_AGE = Metric("AWS/Lambda", "IteratorAge", "Maximum", "ms")
PROVISIONED_USE = Metric("AWS/Lambda", "ProvisionedConcurrencyUtilization", "Maximum")
ASYNC_DROPPED = Metric("AWS/Lambda", "AsyncEventsDropped")  # With those that a DLQ or a destination took.
DEAD_LETTER_ERRORS = Metric("AWS/Lambda", "DeadLetterErrors")
DESTINATION_FAILURES = Metric("AWS/Lambda", "DestinationDeliveryFailures")
RECURSION_DROPPED = Metric("AWS/Lambda", "RecursiveInvocationsDropped")
# A mapping has these three only if its MetricsConfig asks for them.
MAPPING_POLLED = Metric("AWS/Lambda", "PolledEventCount")
MAPPING_INVOKED = Metric("AWS/Lambda", "InvokedEventCount")
MAPPING_DROPPED = Metric("AWS/Lambda", "DroppedEventCount")

SENT = Metric("AWS/SQS", "NumberOfMessagesSent")  # Without those that a redrive policy moves.
RECEIVED = Metric("AWS/SQS", "NumberOfMessagesReceived")
DELETED = Metric("AWS/SQS", "NumberOfMessagesDeleted")  # With those that a mapping's filter rejects.
VISIBLE = Metric("AWS/SQS", "ApproximateNumberOfMessagesVisible", "Maximum")
OLDEST_AGE = Metric("AWS/SQS", "ApproximateAgeOfOldestMessage", "Maximum", "s")

INCOMING_RECORDS = Metric("AWS/Kinesis", "IncomingRecords")
RETURNED_RECORDS = Metric("AWS/DynamoDB", "ReturnedRecordsCount")

# Few resources ever have these, so one listing of each tells which to ask about.
RARE = (PROVISIONED_USE, RECURSION_DROPPED, MAPPING_DROPPED, MAPPING_POLLED)


class SenderMetrics(NamedTuple):
    """Holds the metrics of a rule or a topic. Each is of the sender as a whole, never of one target."""

    arriving: Metric
    failed: Metric
    dead_lettered: Metric
    not_dead_lettered: Metric  # Failed, and then refused by the dead-letter queue too.
    deliveries: Metric
    deliveries_include_failed: bool


SENDERS = {
    "eventbridge": SenderMetrics(
        arriving=Metric("AWS/Events", "TriggeredRules"),
        failed=Metric("AWS/Events", "FailedInvocations"),
        dead_lettered=Metric("AWS/Events", "InvocationsSentToDlq"),
        not_dead_lettered=Metric("AWS/Events", "InvocationsFailedToBeSentToDlq"),
        deliveries=Metric("AWS/Events", "Invocations"),
        deliveries_include_failed=True,
    ),
    "sns": SenderMetrics(
        arriving=Metric("AWS/SNS", "NumberOfMessagesPublished"),
        failed=Metric("AWS/SNS", "NumberOfNotificationsFailed"),
        dead_lettered=Metric("AWS/SNS", "NumberOfNotificationsRedrivenToDlq"),
        not_dead_lettered=Metric("AWS/SNS", "NumberOfNotificationsFailedToRedriveToDlq"),
        deliveries=Metric("AWS/SNS", "NumberOfNotificationsDelivered"),
        deliveries_include_failed=False,
    ),
}

_NAMED_BY = {"sqs": "QueueName", "sns": "TopicName", "kinesis": "StreamName"}


def _dimensions(arn: str) -> Dimensions:
    """Returns what CloudWatch calls a resource. It finds nothing unless the set is exactly the one that was written."""
    parsed, name = arns.parse(arn), arns.short_name(arn)
    if parsed.service in _NAMED_BY:
        return ((_NAMED_BY[parsed.service], name),)
    if parsed.service == "events":
        bus = parsed.resource.removeprefix("rule/").rpartition("/")[0]  # Empty on the default bus.
        return (("EventBusName", bus), ("RuleName", name)) if bus else (("RuleName", name),)
    if parsed.service == "dynamodb":
        return (("TableName", name), ("StreamLabel", arn.rpartition("/")[2]), ("Operation", "GetRecords"))
    if parsed.resource.startswith(arns.MAPPING_PREFIX):
        return (("EventSourceMappingUUID", name),)
    function, _, qualifier = name.partition(":")
    return (("FunctionName", function), ("Resource", name)) if qualifier else (("FunctionName", function),)
