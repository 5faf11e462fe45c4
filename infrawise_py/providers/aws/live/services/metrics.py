"""Reads CloudWatch's series in batches, and lists which resources have a metric."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator

from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws.live.calls import Quota
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.alarms import CLOUDWATCH
from infrawise_py.providers.aws.measuring.catalog import Metric
from infrawise_py.providers.aws.measuring.meter import Grid, Listed, Query
from infrawise_py.providers.aws.measuring.series import Series, as_datetime

MOST_QUERIES = 500  # In one request.
MOST_POINTS = 100_800  # In one reply. A further page would be billed again.
NOT_RECORDED = "NotRecorded"  # The status that a replay gives to a query that its recording lacks.
_REASONS = {"InternalError": "unavailable", "Forbidden": "denied"}  # By the status of one query.


class MetricResult(Reply, frozen=True):
    id: str
    values: tuple[float, ...] = ()
    times: tuple[int, ...] = ()  # In seconds since the epoch. Recordings up to 0.2.0 have none.
    status_code: str | None = None


class MetricData(Page, frozen=True):
    metric_data_results: tuple[MetricResult, ...] = ()


class Dimension(Reply, frozen=True):
    name: str
    value: str


class ListedMetric(Reply, frozen=True):
    dimensions: tuple[Dimension, ...] = ()


class ListedMetrics(Page, frozen=True):
    metrics: tuple[ListedMetric, ...] = ()


def _with_plain_times(raw: Raw, _: Context) -> Raw:
    results = []
    for result in raw.get("MetricDataResults", []):
        results.append(result | {"Times": [int(moment.timestamp()) for moment in result.get("Timestamps", [])]})
    return {"MetricDataResults": results}


# `why` makes this call unasked, so every policy has it.
GET_METRIC_DATA = CLOUDWATCH(
    "GetMetricData", MetricData, _with_plain_times, root=True, quota=Quota("GetMetricData", 50)
)
LIST_METRICS = CLOUDWATCH(
    "ListMetrics", ListedMetrics, root=True, quota=Quota("ListMetrics", 25), when="metrics", since=3
)


async def list_metrics(gateway: Gateway, metrics: Iterable[Metric]) -> Listed:
    """Finds the dimensions under which each metric has been written in the last two weeks.

    That only saves other calls, so a metric whose listing fails is left out, and the scan stays complete.
    """

    async def dimension_sets(metric: Metric) -> set[frozenset[tuple[str, str]]] | None:
        params = {"Namespace": metric.namespace, "MetricName": metric.name}
        if isinstance(await gateway.try_to_get(LIST_METRICS, gateway.scope.key, **params), Failure):
            return None
        listed = (await gateway.pages(LIST_METRICS, **params)).items(lambda page: page.metrics)
        if listed.gap:
            return None
        return {frozenset((pair.name, pair.value) for pair in item.dimensions) for item in listed.known()}

    answers = dict(zip(metrics, await asyncio.gather(*map(dimension_sets, metrics)), strict=True))
    return {metric: answer for metric, answer in answers.items() if answer is not None}


async def read_series(gateway: Gateway, queries: Iterable[Query]) -> dict[Query, Fact[Series]]:
    answers = await asyncio.gather(*(_read_batch(gateway, batch) for batch in _batches(queries)))
    return {query: fact for answer in answers for query, fact in answer.items()}


def _batches(queries: Iterable[Query]) -> Iterator[list[Query]]:
    """Groups the queries of one span of time, in numbers whose points fit one reply."""
    by_grid: defaultdict[Grid, list[Query]] = defaultdict(list)
    for query in sorted(queries):
        by_grid[query.grid].append(query)
    for grid, alike in by_grid.items():
        size = min(MOST_QUERIES, MOST_POINTS // len(grid.edges))
        yield from (alike[start : start + size] for start in range(0, len(alike), size))


def _request(key: str, query: Query) -> dict[str, object]:
    metric = query.probe.metric
    dimensions = [{"Name": name, "Value": value} for name, value in query.probe.dimensions]
    named = {"Namespace": metric.namespace, "MetricName": metric.name, "Dimensions": dimensions}
    return {"Id": key, "MetricStat": {"Metric": named, "Period": query.grid.period, "Stat": metric.statistic}}


async def _read_batch(gateway: Gateway, queries: list[Query]) -> dict[Query, Fact[Series]]:
    grid, keyed = queries[0].grid, {f"m{index}": query for index, query in enumerate(queries)}
    listing = await gateway.pages(
        GET_METRIC_DATA,
        MetricDataQueries=[_request(key, query) for key, query in keyed.items()],
        StartTime=as_datetime(grid.start).isoformat(),
        EndTime=as_datetime(grid.end).isoformat(),
    )
    parts: defaultdict[str, list[MetricResult]] = defaultdict(list)
    for result in listing.items(lambda page: page.metric_data_results).known():
        parts[result.id].append(result)

    def fact(key: str, query: Query) -> Fact[Series]:
        name = query.probe.metric.name
        status = (parts[key][-1].status_code or "Complete") if parts[key] else None
        if status == "Complete":
            return Fact(name, _series(query, parts[key]), GET_METRIC_DATA.operation, query.probe.resource)
        if status == NOT_RECORDED:
            return Fact.unread(Gap(f"{name} is not in the recording"))
        if listing.gap:
            return Fact.unread(listing.gap)
        # The request succeeded, so nothing else would tell that the scan is incomplete.
        failure = Failure(_REASONS.get(status or "", "malformed"), status)
        gateway.note_unread(GET_METRIC_DATA, query.probe.resource, failure)
        return Fact.unread(Gap(f"CloudWatch answered {status or 'nothing'} for {name}"))

    return {query: fact(key, query) for key, query in keyed.items()}


def _series(query: Query, parts: list[MetricResult]) -> Series:
    """Puts each point in its period. CloudWatch rounds a start that is over 15 days ago, so the nearest one counts."""
    grid, metric, edges = query.grid, query.probe.metric, query.grid.edges
    scale = 1000 if metric.unit == "ms" else 1
    points: list[float | None] = [None] * (len(edges) - 1)
    for part in parts:
        for moment, value in zip(part.times or [grid.start] * len(part.values), part.values, strict=False):
            index = min(max(round((moment - grid.start) / grid.period), 0), len(points) - 1)
            earlier = points[index] or 0
            points[index] = earlier + value if metric.is_counter else max(earlier, value / scale)
    return Series(query.probe, edges, tuple(points))
