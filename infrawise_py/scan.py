"""The Python API. `scan`, `sweep` and `lint` each return a `Report`, and raise `InfrawiseError` on bad input.

>>> report = scan(demo=True)
>>> report.reaches("high")
True
"""

import dataclasses
import re
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

from infrawise_py.base.errors import InfrawiseError, explaining_the_system
from infrawise_py.base.files import DEFAULT_CONFIG, PathLike
from infrawise_py.checking.assess import assess_all
from infrawise_py.checking.config import Config
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.runs.observer import Observer
from infrawise_py.providers.aws.runs.where import Where, account_ids, names, parse_shard
from infrawise_py.providers.catalog import diff, load_config
from infrawise_py.queries.planning import with_plan
from infrawise_py.report.merging import merge
from infrawise_py.report.types import Report, load_report

__all__ = [
    "InfrawiseError",
    "Observer",
    "Report",
    "diff",
    "lint",
    "load_report",
    "lost_account",
    "merge",
    "scan",
    "sweep",
    "with_plan",
]

T = TypeVar("T")
DEMO = Path(__file__).with_name("demo.json")


class ScanOptions(TypedDict, total=False):
    """The command line's options, under the same names."""

    profile: str | None
    regions: Sequence[str]
    all_regions: bool
    fast: bool
    all_functions: bool
    skip: Sequence[str]
    metrics: bool
    days: int | None
    rate: float | None
    workers: int | None
    record: PathLike | None
    replay: PathLike | None
    demo: bool
    config: Config | PathLike | None
    baseline: Report | PathLike | None
    observer: Observer | None


def scan(**options: Unpack[ScanOptions]) -> Report:
    """Reads the account that the credentials belong to."""
    return _read(options, Where())


def sweep(
    *,
    role: str | None = None,
    org: bool = False,
    accounts: Sequence[str] = (),
    exclude_accounts: Sequence[str] = (),
    external_id: str | None = None,
    shard: str | None = None,
    **options: Unpack[ScanOptions],
) -> Report:
    """Reads many accounts through a role in each. `shard` is "I/N"."""
    if not (options.get("replay") or options.get("demo")):
        if org == bool(accounts):
            raise InfrawiseError("Say which accounts to sweep, with either --org or --account.")
        if not role or not re.fullmatch(r"([\w+=,.@-]+/)*[\w+=,.@-]{1,64}", role, re.ASCII):
            raise InfrawiseError("Give --role the name of the role to assume in each account, such as infrawise-audit.")
    if external_id is not None and not re.fullmatch(r"[\w+=,.@:/-]{2,1224}", external_id, re.ASCII):
        raise InfrawiseError("--external-id takes 2 to 1224 letters, digits or +=,.@:/-_ characters.")
    where = Where(
        role=role,
        external_id=external_id,
        org=org,
        accounts=account_ids(accounts),
        excluded=account_ids(exclude_accounts),
        shard=None if shard is None else parse_shard(shard),
    )
    return _read(options, where)


def lost_account(account: str) -> Report:
    """Stands in for an account whose own sweep gave no report, so that a merged report is not complete without it."""
    from infrawise_py.providers.aws.runs.job import lost

    return lost(account_ids([account])[0])


@explaining_the_system()
def lint(
    *paths: PathLike,
    parameters: Mapping[str, str] | None = None,
    var_files: Sequence[PathLike] = (),
    config: Config | PathLike | None = None,
    baseline: Report | PathLike | None = None,
    within: PathLike | None = None,
    exclude: Sequence[str] = (),
    stage: str | None = None,
) -> Report:
    """Runs the same rules on templates and Terraform, with no AWS call. Nothing outside `within` is read."""
    from infrawise_py.iac.discovery import read_code
    from infrawise_py.iac.fence import Fence
    from infrawise_py.iac.readers import Asked
    from infrawise_py.iac.search import Search
    from infrawise_py.providers.aws.declared.deployed import scopes
    from infrawise_py.providers.aws.declared.formats import READERS

    fence = Fence([*paths, *var_files], within)
    if config is None and Path(DEFAULT_CONFIG).is_symlink() and fence.holds(Path.cwd()):
        fence.checked(Path(DEFAULT_CONFIG))
    settings, earlier = _config(config), _baseline(baseline)
    excluded = [*settings.lint.exclude, *([exclude] if isinstance(exclude, str) else exclude)]
    search = Search(fence, excluded)
    asked = Asked(parameters or {}, [Path(file) for file in var_files], stage, fence, search.excludes)
    found = scopes(*read_code(paths, search, asked, READERS), settings, fence)
    report = merge([assess_all(deployments, settings, AWS) for deployments in found])
    return report if earlier is None else diff(earlier, report)


@explaining_the_system()
def _read(options: ScanOptions, where: Where) -> Report:
    from infrawise_py.providers.aws.runs.options import read_options

    if unknown := sorted(options.keys() - ScanOptions.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    config, earlier = _config(options.get("config")), _baseline(options.get("baseline"))
    reads = read_options(
        fast=options.get("fast", False),
        all_functions=options.get("all_functions", False),
        skip=names(options.get("skip", ())),
        metrics=options.get("metrics", False),
        days=options.get("days"),
        rate=options.get("rate"),
        tag_keys=config.tag_keys,
        downstreams=config.downstream,
    )
    where = dataclasses.replace(
        where,
        profile=options.get("profile"),
        regions=[region.lower() for region in names(options.get("regions", ()))],
        all_regions=options.get("all_regions", False),
        workers=options.get("workers"),
    )
    record, replay = options.get("record"), options.get("replay")
    if where.regions and where.all_regions:
        raise InfrawiseError("Give either --region or --all-regions.")
    if options.get("demo") and (replay or record):
        raise InfrawiseError("--demo is a replay already, so it goes with neither --replay nor --record.")
    if replay or options.get("demo"):
        from infrawise_py.providers.aws.runs.replay import read_recording

        if record:
            raise InfrawiseError("--record saves a live scan, so it cannot go with --replay.")
        report = _complete(read_recording(replay or DEMO, where, reads, config))
    else:
        from infrawise_py.providers.aws.runs.live import read_live

        report = _complete(read_live(where, reads, config, options.get("observer") or Observer(), record))
    return report if earlier is None else diff(earlier, report)


def _complete(work: Coroutine[Any, Any, T]) -> T:
    import asyncio  # A lint does not wait for these to load.
    from concurrent.futures import ThreadPoolExecutor

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook or a server has a loop running in this thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _config(config: Config | PathLike | None) -> Config:
    return config if isinstance(config, Config) else load_config(config)


def _baseline(baseline: Report | PathLike | None) -> Report | None:
    return baseline if baseline is None or isinstance(baseline, Report) else load_report(baseline)
