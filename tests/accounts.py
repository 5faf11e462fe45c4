"""Random accounts, dense enough that the rules meet each other."""

from msgspec.structs import replace

from infrawise_py.model.facts import Fact, Many
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import InvokeConfig
from tests import build
from tests.build import DAY, DENIED, HOST, fn, q


def random_account(random):
    pick = random.choice
    functions = [f"f{number}" for number in range(random.randint(1, 4))]
    queues = [f"q{number}{pick(['', '', '', '.fifo'])}" for number in range(random.randint(1, 5))]

    def some_queue():
        return pick([None, None, None, q(pick(queues)), q(pick([*queues, "gone"]))])

    resources = [build.stream(shards=pick([1, 4, 300])), build.database(pick([3, 20, 100, 5000]), pick([False, True]))]
    for name in functions:
        measures = {
            "throttles": pick([0, 7]),
            "duration_p99": pick([0.1, 0.1, 2.9, 28.0]),
            "duration_average": pick([0.1, 9.0]),
            "iterator_age": pick([0, DAY]),
        }
        resources += [
            build.function(
                name,
                pick([None, None, 0, 1, 2, 4, 5, 30]),
                timeout=pick([3, 30, 900]),
                memory_size=pick([128, 512]),
                runtime=pick(["python3.14", "python3.14", "nodejs16.x"]),
                managed_instances=random.random() < 0.05,
                dead_letter_target=pick([None, None, some_queue()]),
                invoke_configs=pick([(), (InvokeConfig(None, pick([0, 2]), on_failure=some_queue()),)]),
                zones=pick([(), ("a",), ("a", "b")]),
                execution_timeout=pick([None] * 9 + [600]),
                references=tuple(filter(None, [pick([None, HOST]), some_queue()])),
                **measures,
            ),
            build.version("live", pick([3, 600]), name),
        ]
    for name in queues:
        alike = [other for other in (*queues, "gone") if other != name and (".fifo" in other) == (".fifo" in name)]
        resources.append(
            build.queue(
                name,
                visibility=pick([0, 30, 180, 5400, 43_200]),
                receives=pick([1, 3, 5, 20, 1000]),
                retention=pick([60, 3600, 4 * DAY, 14 * DAY]),
                dlq=pick([None, *alike]),
                depth=pick([0, 5]),
                kms_key=pick([None, None, "alias/aws/sqs"]),
                deduplicates=pick([False, True]),
                oldest_message_age=pick([0, 3 * DAY]),
            )
        )
    for _ in range(random.randint(0, 5)):
        kind = pick(["sqs", "sqs", "sqs", "kinesis", "kafka"])
        pollers = pick([None, None, None, 2, 200]) if kind != "kinesis" else None
        retries = {"maximum_retry_attempts": pick([-1, 0, 50]), "on_failure": some_queue()} if kind != "sqs" else {}
        resources.append(
            build.mapping(
                pick(queues) if kind == "sqs" else "clicks",
                pick(functions),
                None if pollers else pick([None, None, 2, 10, 1000]),
                kind,
                pick([None, None, "live"]),
                state=pick(["Enabled"] * 5 + ["Disabled"]),
                batch_size=pick([1, 10]),
                batching_window=pick([0, 0, 300]),
                maximum_pollers=pollers,
                function_response_types=pick([(), ("ReportBatchItemFailures",)]),
                filter_digest=(digest := pick([None, None, "a"])),
                payload_filters=pick([(0, 1), (1, 1)]) if digest else (0, 0),
                **retries,
            )
        )
    for _ in range(random.randint(0, 3)):
        kind = pick(["sns", "eventbridge", "s3", "scheduler", "api", "pipe"])
        target = fn(pick(functions))
        if kind != "api":
            target = pick([target, target, q(pick(queues)), q(pick(queues)), q("gone")])
        source = q(pick(queues)) if kind == "pipe" else None
        verdicts = {name: pick(["allows", "allows", "refuses"]) for name in ("admission", "dead_letter_admission")}
        resources.append(
            build.push(
                kind,
                target,
                source,
                dead_letter_target=some_queue(),
                recurring=pick([False, True]),
                raw=pick([False, False, True]),
                uploads=pick(["none", "put", "multipart"]),
                dead_key_filters=pick([(), (), ("a * in its suffix",)]),
                **verdicts,
            )
        )
    pager = build.topic(kms_key=pick([None, None, "alias/aws/sns"]), subscribers=pick([0, 1]))
    watch = {"actions": pick([(), (pager.arn,)]), "relayed": pick([False, False, True])}
    resources += [
        pager,
        build.alarm(pick(queues), misnamed=random.random() < 0.1, refused_by=pick([(), (), (pager.arn,)]), **watch),
        build.event_rule(target_count=pick([0, 1, 1]), active=pick([False, True])),
        *_random_workflow(random, [*map(fn, functions * 2), q(pick(queues)), q("gone"), pager.arn]),
    ]
    options = {"all_reservations": pick([False, True]), "measured_days": pick([None, 7])}
    return build.account(*resources, pool=pick([10, 100, 110, 1000]), missing=[q("gone")], **options)


def _random_workflow(random, targets):
    pick = random.choice
    tasks = [
        build.task(
            f"Step{number}",
            pick(targets),
            asynchronous=pick([False, False, False, True]),
            timeout=pick([None, 10, 1000]),
            machine_timeout=pick([None, None, 20, 300]),
            waits_for_token=pick([False, False, True]),
            has_limit=pick([False, True]),
            timeout_retries=pick([0, 3]),
            throttle_retries=pick([0, 0, 3]),
            failure_retries=pick([0, 30]),
            concurrency=pick([None, 2, 40]),
        )
        for number in range(random.randint(0, 3))
    ]
    return [build.machine(task_count=len(tasks)), *tasks]


def partly_unread(inventory, random, share):
    """The same account, as a scan in which some reads failed and some listings broke off would see it."""

    def spoiled(resource):
        facts = [name for name in resource.__struct_fields__ if isinstance(getattr(resource, name), Fact)]
        return replace(resource, **{name: Fact.unread(DENIED) for name in facts if random.random() < share})

    parts = {name: getattr(inventory, name) for name in inventory.__dataclass_fields__}
    for name, listing in inventory.listings.items():
        cut = random.random() < share
        kept = [spoiled(item) for item in listing.known() if not cut or random.random() < 0.5]
        parts[name] = Many(kept, DENIED if cut else None)
    if random.random() < share:
        parts["unreserved_pool"] = Fact.unread(DENIED)
    if random.random() < share:
        parts["missing"], parts["unreachable"] = {}, dict.fromkeys(inventory.missing, DENIED)
    return AwsInventory(**parts)
