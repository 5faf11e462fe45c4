"""Reads a job's scopes side by side. As a program, it takes a job on stdin and writes events to stdout."""

import asyncio
import dataclasses
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import msgspec
from aiobotocore.session import AioSession

from infrawise_py.base import log
from infrawise_py.base.processes import prepare_streams
from infrawise_py.model.reading import Reading
from infrawise_py.providers.aws.live import access
from infrawise_py.providers.aws.live.calls import Call
from infrawise_py.providers.aws.live.crawler import Crawl
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway, unread_entry
from infrawise_py.providers.aws.live.neighbourhood import Neighbourhood
from infrawise_py.providers.aws.live.recording import RecordedScope, recorded_calls
from infrawise_py.providers.aws.live.replies import Context
from infrawise_py.providers.aws.live.services.accounts import ASSUME_ROLE
from infrawise_py.providers.aws.live.services.ec2 import DESCRIBE_REGIONS
from infrawise_py.providers.aws.live.transport import (
    SOCKETS_PER_SCOPE,
    Transport,
    keep_bodies_out_of_logs,
    sockets_allowed,
)
from infrawise_py.providers.aws.rules import all_rules
from infrawise_py.providers.aws.runs.job import (
    ANY_REGION,
    Event,
    Finished,
    Job,
    Notice,
    Planned,
    Target,
    assessor,
    refused,
)
from infrawise_py.report.types import Report

WARM_UP_DELAY = 0.25


def give_up(job: Job, target: Target, region: str, call: Call[Any], resource: str, failure: Failure) -> Finished:
    entry = unread_entry(call, resource, failure, f"{target.account}/{region}")
    return refused(RecordedScope(target.account, region, target.name), entry, job.read_at, job.options, job.config)


async def run_job(
    job: Job,
    session: AioSession,
    assess: Callable[[Reading], Report],
    emit: Callable[[Event], None],
    on_call: Callable[[int, int], None] | None = None,
) -> None:
    at_once = max(1, sockets_allowed() // SOCKETS_PER_SCOPE)
    scope_slots, account_slots = asyncio.Semaphore(at_once), asyncio.Semaphore(at_once)

    async def read_scope(inside: AioSession, target: Target, region: str) -> None:
        context = Context(target.account, region, job.options.tag_keys, job.options.owner_keys)
        async with scope_slots, Transport(inside, context, job.options.rate) as sender:
            gateway = Gateway(sender, target.account, region, job.options, on_call)
            reading = await (Neighbourhood if job.options.focus else Crawl)(gateway, job.read_at).run(
                lambda text: emit(Notice(text))
            )
        recorded = RecordedScope(
            target.account, region, target.name, calls=recorded_calls(gateway) if job.record else []
        )
        emit(Finished(assess(dataclasses.replace(reading, account_name=target.name)), recorded))

    async def read_account(sts: Transport, target: Target) -> None:
        async with account_slots:
            inside = session
            if job.role:
                role = access.role_arn(job.home_region, target.account, job.role)
                if isinstance(inside := await access.enter(session, sts, role, job.external_id), Failure):
                    for region in target.regions or [ANY_REGION]:
                        emit(give_up(job, target, region, ASSUME_ROLE, role, inside))
                    return
            regions = target.regions or await access.list_regions(inside, target.account, job.home_region)
            if isinstance(regions, Failure):
                emit(give_up(job, target, ANY_REGION, DESCRIBE_REGIONS, target.account, regions))
                return
            emit(Planned(target.account, tuple(regions)))
            await asyncio.gather(*(read_scope(inside, target, region) for region in regions))

    warming = asyncio.get_running_loop().call_later(WARM_UP_DELAY, _load_rules)
    try:
        async with Transport(session, Context("caller", job.home_region)) as sts:
            await asyncio.gather(*(read_account(sts, target) for target in job.targets))
    finally:
        warming.cancel()


def _load_rules() -> None:
    """Done while the first reads wait for their answers or for the quota, so that nothing waits for it at the end."""
    all_rules()


def _end_with_the_parent() -> None:
    """However the parent ends, its side of the pipe closes."""
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C reaches the whole process group; the parent speaks for it.
    prepare_streams()
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        return
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    job = msgspec.json.decode(line, type=Job)
    if job.verbose:
        log.enable()

    def emit(event: Event) -> None:
        sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
        sys.stdout.buffer.flush()

    keep_bodies_out_of_logs()
    try:
        asyncio.run(run_job(job, access.open_session(job.profile), assessor(job.source, job.config), emit))
    except Exception as error:  # The parent reports the scopes that were lost.
        sys.exit(f"A worker stopped: {type(error).__name__}")


if __name__ == "__main__":
    main()
