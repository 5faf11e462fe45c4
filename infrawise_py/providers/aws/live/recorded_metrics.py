"""Replays metrics query by query, since another release or other options would put them in other requests."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from infrawise_py.providers.aws.live.calls import Params
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.services.metrics import NOT_RECORDED, MetricData, MetricResult


class _Query(msgspec.Struct, frozen=True, rename="pascal"):
    id: str
    metric_stat: dict[str, object]


class _Request(msgspec.Struct, frozen=True, rename="pascal"):
    metric_data_queries: list[_Query]
    start_time: str
    end_time: str

    def keyed(self) -> Iterator[tuple[str, bytes]]:
        """Yields the id of each query, with a key that is equal for two that ask the same."""
        for query in self.metric_data_queries:
            yield query.id, msgspec.json.encode([self.start_time, self.end_time, query.metric_stat], order="sorted")


class RecordedMetrics:
    """Holds every part of every recorded answer, by its query."""

    def __init__(self) -> None:
        self._parts: dict[bytes, list[MetricResult]] = {}
        self._failures: dict[bytes, Failure] = {}

    def add(self, params: Params, answer: MetricData | Failure) -> None:
        """Takes one recorded page. It raises `msgspec.ValidationError` if the request is damaged."""
        keys = dict(msgspec.convert(params, _Request).keyed())
        if isinstance(answer, Failure):
            self._failures |= dict.fromkeys(keys.values(), answer)
            return
        for key in keys.values():
            self._parts.setdefault(key, [])
        for result in answer.metric_data_results:
            if result.id in keys:
                self._parts[keys[result.id]].append(result)

    def answer(self, params: Params) -> MetricData | Failure:
        if not (self._parts or self._failures):
            return Failure("not-recorded")
        results = []
        for query_id, key in msgspec.convert(params, _Request).keyed():
            if key in self._failures:
                return self._failures[key]
            parts = self._parts.get(key, [MetricResult(query_id, status_code=NOT_RECORDED)])
            # Pages are not recorded in their order. Each but the last of a query says that there is more.
            in_order = sorted(parts, key=lambda part: part.status_code != "PartialData")
            results += [replace(part, id=query_id) for part in in_order]
        return MetricData(metric_data_results=tuple(results))
