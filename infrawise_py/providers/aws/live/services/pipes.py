"""Reads EventBridge Pipes."""

from collections import Counter

from infrawise_py.model.facts import Fact, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.filters import Filtered, filter_fact, redact_filters
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.triggers import STREAM_KINDS

_STOPPED_PIPE = ("STOPPED", "STOPPING", "DELETING", "CREATE_FAILED", "START_FAILED")


class Pipe(Reply, frozen=True):
    name: str
    arn: str
    source: str = ""
    target: str = ""
    enrichment: str | None = None
    current_state: str | None = None


class Pipes(Page, frozen=True):
    pipes: tuple[Pipe, ...] = ()


class PipeSettings(Filtered, frozen=True):
    dead_letter_arn: str | None = None


def _redact_pipes(raw: Raw, _: Context) -> Raw:
    def source(item: Raw) -> str:
        # A self-managed Kafka source is a broker's address.
        return str(item["Source"]) if arns.parse(item.get("Source", "")).service else f"kafka:{item['Name']}"

    return {"Pipes": [item | {"Source": source(item)} for item in raw.get("Pipes", [])]}


def _redact_pipe(raw: Raw, _: Context) -> Raw:
    source = raw.get("SourceParameters") or {}
    stream = source.get("KinesisStreamParameters") or source.get("DynamoDBStreamParameters") or {}
    dead_letter = (stream.get("DeadLetterConfig") or {}).get("Arn")
    return redact_filters(source.get("FilterCriteria"), raw.get("KmsKeyIdentifier")) | {"DeadLetterArn": dead_letter}


_pipes = Service("pipes", 10, gone=("NotFoundException",))
LIST_PIPES = _pipes("ListPipes", Pipes, _redact_pipes, root=True, since=4)
DESCRIBE_PIPE = _pipes("DescribePipe", PipeSettings, _redact_pipe)


async def read_pipes(gateway: Gateway, polled: set[str], pick: Pick) -> Many[PushTrigger]:
    """Returns a trigger for each pipe, and for each function that enriches one. `polled` has the mappings' sources."""

    async def read_pipe(pipe: Pipe) -> Many[PushTrigger]:
        fact = Facts(LIST_PIPES.operation, pipe.arn)
        settings: dict[str, object] = {
            "name": pipe.name,
            "active": fact("Enabled", pipe.current_state not in _STOPPED_PIPE),
        }
        # Only a stream's pipe has a DLQ, and a filter matters only where a queue has a second consumer.
        kind = arns.source_kind(pipe.source)
        if kind in STREAM_KINDS or (kind == "sqs" and (pipe.source in polled or readers[pipe.source] > 1)):
            reply = await gateway.get(DESCRIBE_PIPE, pipe.arn, Name=pipe.name)
            if not isinstance(reply, Failure):
                described = Facts(DESCRIBE_PIPE.operation, pipe.arn)
                settings["dead_letter_target"] = described("DeadLetterConfig", reply.dead_letter_arn)
                settings["filter_digest"] = filter_fact(reply, described)
            elif reply.gone:
                return Many()
            else:
                wanted = "filter_digest" if kind == "sqs" else "dead_letter_target"
                settings[wanted] = Fact.unread(reply.gap(DESCRIBE_PIPE))
        triggers = [push_trigger(fact, "pipe", pipe.source, pipe.target, **settings)]
        if pipe.enrichment and arns.target_kind(pipe.enrichment) == "function":
            enriching = Facts(fact.origin, f"{pipe.arn}#enrichment")
            triggers.append(push_trigger(enriching, "pipe", pipe.arn, pipe.enrichment, active=settings["active"]))
        return Many(triggers)

    listed = (await gateway.pages(LIST_PIPES, Limit=100)).items(lambda page: page.pipes)
    readers = Counter(pipe.source for pipe in listed.known())
    pipes = {pipe.arn: pipe for pipe in listed.known()}
    ends = {arn: [pipe.source, pipe.target, pipe.enrichment or ""] for arn, pipe in pipes.items()}
    picked = await pick(ends, DESCRIBE_PIPE)
    return await gathered((read_pipe(pipes[arn]) for arn in picked.known()), listed)
