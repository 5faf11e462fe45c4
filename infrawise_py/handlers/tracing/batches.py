"""The imagined batch of each kind of source."""

from collections.abc import Callable, Sequence

from infrawise_py.handlers.tracing.values import Obj, Opaque, Seq, Value

IDENTIFIED_BY = {"sqs": "messageId", "kinesis": "sequenceNumber", "dynamodb": "sequenceNumber"}
Part = Callable[[str], Opaque]


def _typed(part: Part, **fields: Value) -> Obj:
    return Obj({**fields}, is_typed=True, rest=part("body"))


def _record(kind: str, position: int) -> Obj:
    def part(name: str) -> Opaque:
        is_sure = name != "body"
        return Opaque(frozenset({(position, name)}), truth=is_sure or None, is_plain=True)

    absent = {"messageId": None, "kinesis": None, "dynamodb": None}
    shared = absent | {
        "eventSource": f"aws:{kind}",
        "eventSourceARN": Opaque(truth=True),
        "awsRegion": Opaque(truth=True),
    }
    if kind == "sqs":
        own = {name: part(name) for name in ("messageId", "receiptHandle", "body")}
        record = _typed(part, **shared | own | {"attributes": _typed(part, MessageGroupId="the one group")})
    else:
        inner = _typed(part, sequenceNumber=part("sequenceNumber"))
        record = _typed(
            part, **shared | {"eventID": part("eventID"), kind: inner, "change": inner}
        )  # Go calls it Change.
    return record


def batch(kind: str, positions: Sequence[int]) -> Obj:
    return Obj({"Records": Seq([_record(kind, position) for position in positions])}, is_typed=True)
