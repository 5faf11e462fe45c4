"""A scan of live accounts: decides the scopes, and spreads them over the machine's cores."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from aiobotocore.session import AioSession
from msgspec.structs import replace

from infrawise_py.base import log
from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.files import MAX_JSON_BYTES, PathLike
from infrawise_py.base.processes import PYTHON, python_environment
from infrawise_py.base.writing import check_writable
from infrawise_py.checking.config import Config
from infrawise_py.model.reading import Reading, Unread
from infrawise_py.providers.aws.live import access
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.options import ReadOptions
from infrawise_py.providers.aws.live.recording import READS, RECORDING_VERSION, RecordedScope, Recording, save_recording
from infrawise_py.providers.aws.live.services.functions import LIST_FUNCTIONS
from infrawise_py.providers.aws.live.transport import keep_bodies_out_of_logs, sockets_allowed
from infrawise_py.providers.aws.runs.job import (
    ANY_REGION,
    Event,
    Finished,
    Job,
    Notice,
    Planned,
    Target,
    assessor,
    combined,
    refused,
)
from infrawise_py.providers.aws.runs.observer import Observer
from infrawise_py.providers.aws.runs.where import Where
from infrawise_py.providers.aws.runs.worker import give_up, run_job
from infrawise_py.report.types import Report

# Starting a worker costs about as much CPU as reading this many small scopes.
SCOPES_PER_WORKER = 6
TYPICAL_REGIONS = 17


async def read_live(
    where: Where, options: ReadOptions, config: Config, observer: Observer, record: PathLike | None
) -> Report:
    keep_bodies_out_of_logs()
    read_at = datetime.now(UTC).replace(microsecond=0)
    assess, session = assessor(where.source, config), access.open_session(where.profile)
    if record:
        check_writable(record, "recording")
    home = access.home_region(session) or ("us-east-1" if where.all_regions else None)
    if not (where.regions or home):
        raise InfrawiseError("No region is set. Pass --region or --all-regions, or set one in the profile.")
    regions = list(dict.fromkeys([await access.check_region(session, name) for name in where.regions or [home or ""]]))
    await access.check_credentials(session)
    caller = await access.identify(session, regions)
    accounts: dict[str, str | None] = dict.fromkeys(where.accounts or [caller.account])
    unlisted: list[Unread] = []
    if where.org:
        accounts, unlisted = await access.list_accounts(session, caller)
    job = Job(
        targets=await _targets(session, caller, where, accounts, None if where.all_regions else tuple(regions)),
        options=options,
        config=config,
        read_at=read_at,
        home_region=caller.region,
        profile=where.profile,
        role=where.role,
        external_id=where.external_id,
        source=None if where.source is None else os.fspath(where.source),
        record=bool(record),
        verbose=log.enabled(),
    )
    results = await _run(job, session, assess, 1 if access.prompts_for_mfa(session) else where.workers, observer)
    if results and all(result.report.scopes[0].status == "failed" for result in results):
        reasons = {entry.reason for result in results for entry in result.report.unread}
        if reasons in ({"expired"}, {"clock-skew"}):
            access.refuse(session, caller.region, [Failure(*reasons)])
    for failure in unlisted:  # The accounts that the listing did not reach are one failed scope, of this shard's own.
        rest = RecordedScope("unlisted" + (f"-{where.shard.index}" if where.shard is not None else ""), ANY_REGION)
        results.append(refused(rest, replace(failure, scope=f"{rest.account}/{rest.region}"), read_at, options, config))
    if record:
        scopes = [result.recorded for result in results]
        save_recording(
            record,
            Recording(
                RECORDING_VERSION, read_at, replace(options, rate=None, downstreams=()), scopes, where.shard, READS
            ),
        )
    return combined([result.report for result in results], read_at, options, config, where.shard)


async def _targets(
    session: AioSession,
    caller: access.Caller,
    where: Where,
    accounts: dict[str, str | None],
    regions: tuple[str, ...] | None,
) -> tuple[Target, ...]:
    chosen = sorted(accounts.keys() - set(where.excluded))
    if not chosen:
        raise InfrawiseError("There is no account to sweep: none is active, or all are excluded.")
    if regions is None and not where.role:
        # Known here, one account's regions can be spread over the workers.
        enabled = await access.list_regions(session, caller.account, caller.region)
        regions = None if isinstance(enabled, Failure) else tuple(enabled)
    return tuple(Target(account, accounts[account], regions) for account in chosen if where.in_shard(account))


async def _run(
    job: Job, session: AioSession, assess: Callable[[Reading], Report], workers: int | None, observer: Observer
) -> list[Finished]:
    results: list[Finished] = []
    expected = {target.account: len(target.regions or ()) or TYPICAL_REGIONS for target in job.targets}
    total = sum(expected.values())
    alone = total == 1

    def hear(event: Event) -> None:
        if isinstance(event, Notice):
            observer.notice(event.text)
            return
        if isinstance(event, Finished):
            results.append(event)
            if event.recorded.region == ANY_REGION:
                expected[event.recorded.account] = 1
        elif len(job.targets) > 1:
            expected[event.account] = len(event.regions)
        if not alone:
            observer.progress(len(results), sum(expected.values()), "scopes")

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    shares = _split(job.targets, min(workers or min(cores, total // SCOPES_PER_WORKER), sockets_allowed() // 4))
    if len(shares) > 1:
        await asyncio.gather(*(_in_worker(replace(job, targets=share), hear) for share in shares))
    else:
        await run_job(
            job, session, assess, hear, (lambda done, asked: observer.progress(done, asked, "calls")) if alone else None
        )
    return results


def _split(targets: tuple[Target, ...], workers: int) -> list[tuple[Target, ...]]:
    if len(targets) == 1 and (regions := targets[0].regions):
        return [(replace(targets[0], regions=regions[at::workers]),) for at in range(min(workers, len(regions)))]
    return [targets[at::workers] for at in range(min(workers, len(targets)))]


async def _in_worker(job: Job, hear: Callable[[Event], None]) -> None:
    """A plain subprocess, so that a caller's script needs no `__main__` guard and a death costs only this job."""
    owed = {target.account: set(target.regions or [ANY_REGION]) for target in job.targets}
    process = await asyncio.create_subprocess_exec(
        *(*PYTHON, "-m", "infrawise_py.providers.aws.runs.worker"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=python_environment(),
        limit=MAX_JSON_BYTES,
    )
    assert process.stdin is not None and process.stdout is not None
    try:
        process.stdin.write(msgspec.json.encode(job) + b"\n")  # It stays open: the worker ends when it closes.
        while (line := await process.stdout.readline()).endswith(b"\n"):
            event: Event = msgspec.json.decode(line, type=Event)
            if isinstance(event, Planned):
                owed[event.account] = set(event.regions)
            elif isinstance(event, Finished):
                owed[event.recorded.account].discard(event.recorded.region)
            hear(event)
    finally:
        process.stdin.close()
        if not process.stdout.at_eof():
            with suppress(ProcessLookupError):
                process.kill()
        await process.wait()
    for target in job.targets:
        for region in sorted(owed[target.account]):
            hear(give_up(job, target, region, LIST_FUNCTIONS, f"{target.account}/{region}", Failure("worker-died")))
