"""How a scan's scopes are dealt out to workers and come back. The workers are threads, so that this is quick."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from benchmarks.estate import REGIONS, Estate, operation, refusal
from infrawise_py.base import log
from infrawise_py.base.errors import InfrawiseError
from infrawise_py.base.observer import Observer
from infrawise_py.checking.config import Config
from infrawise_py.lint.source import read_source
from infrawise_py.providers.aws.live.options import ReadOptions
from infrawise_py.providers.aws.live.recording import RecordedScope, Recording, save_recording
from infrawise_py.providers.aws.runs import live, worker
from infrawise_py.providers.aws.runs.job import Event, Job, Planned, Target
from infrawise_py.providers.aws.runs.live import read_live
from infrawise_py.providers.aws.runs.replay import read_recording
from infrawise_py.providers.aws.runs.where import Where
from tests.build import NOW
from tests.code import consumer_hcl
from tests.tables import cases

FEW_CALLS = ReadOptions(skip=("events", "s3", "sns", "sqs"))


class ThreadWorkers:
    """Runs each job in a thread. A worker that `dies` loses its last answer, which is a finished scope."""

    def __init__(self, dies=False, **changed):
        self._dies, self._changed = dies, changed
        self.shares = []

    def answers(self, line):
        job = msgspec.structs.replace(msgspec.json.decode(line, type=Job), **self._changed)
        self.shares.append([(target.account[-1], target.regions) for target in job.targets])
        return self._lines(job)

    def _lines(self, job):
        lines = []
        with ThreadPoolExecutor() as pool:
            pool.submit(worker.work, msgspec.json.encode(job), lines.append, read_source).result()
        yield from lines[:-1] if self._dies else lines


def scanned(workers, /, **where):
    progress, notices = [], []
    observer = Observer(lambda *counts: progress.append(counts), notices.append)
    report = asyncio.run(read_live(Where(**where), FEW_CALLS, Config(), observer, None, workers, read_source))
    return report, progress, notices


def test_accounts_are_dealt_out_and_a_dead_worker_loses_only_what_it_owed(serve, impatient):
    serve(Estate(0, accounts=4).answer)
    workers = ThreadWorkers(dies=True)
    report, progress, _ = scanned(workers, org=True, role="audit", all_regions=True, workers=2)
    assert workers.shares == [[("2", None), ("4", None)]]
    assert [(entry.reason, entry.scope[-9:]) for entry in report.unread] == [("worker-died", "us-east-1")]
    assert sorted(scope.status for scope in report.scopes) == ["complete", "complete", "complete", "failed"]
    assert (progress[0], progress[-1]) == ((0, 3 * 17 + 1, "scopes"), (4, 4, "scopes"))


def test_regions_are_dealt_out_and_a_worker_that_cannot_start_says_so(serve, impatient):
    serve(Estate(0).answer)
    workers = ThreadWorkers(profile="absent")
    report, progress, notices = scanned(workers, regions=["us-east-1", "eu-west-1"], workers=3)
    assert workers.shares == [[("1", ("eu-west-1",))]]
    assert [(entry.reason, entry.scope[-9:]) for entry in report.unread] == [("worker-not-ready", "eu-west-1")]
    assert [notice.partition(".")[0] for notice in notices] == ["A worker could not start"]
    assert progress[-1] == (2, 2, "scopes")


class SilentWorkers:
    """Keeps the job of each worker, and answers nothing."""

    def __init__(self):
        self.jobs = []

    def answers(self, line):
        self.jobs.append(msgspec.json.decode(line, type=Job))
        return iter([])


def refusing(estate, **codes):
    def answer(request):
        code = codes.get(operation(request))
        return refusal(request, code) if code else estate.answer(request)

    return answer


def sweep_of(accounts, regions=1, **more):
    return {"accounts": [f"{n:012}" for n in range(accounts)], "regions": REGIONS[:regions], "role": "audit", **more}


@cases(
    ("where", "cores", "sockets", "shares"),
    {
        "too few scopes for a second process": (sweep_of(11), 8, 1000, []),
        "six scopes for each": (sweep_of(12), 8, 1000, [6]),
        "regions count as scopes": (sweep_of(9, 2), 8, 1000, [3, 3]),
        "one for each core": (sweep_of(9, 2), 2, 1000, [4]),
        "an account of unknown regions counts for 17": (sweep_of(2, 0, all_regions=True), 8, 1000, [1]),
        "as many as are asked for": (sweep_of(7, workers=3), 1, 1000, [2, 2]),
        "no more than there are accounts": (sweep_of(2, 2, workers=3), 8, 1000, [1]),
        "16 sockets for each": (sweep_of(4, workers=4), 8, 48, [1, 1]),
        "a socket short": (sweep_of(4, workers=4), 8, 47, [2]),
        "hardly any sockets": (sweep_of(4, workers=4), 8, 1, []),
    },
)
def test_how_many_workers_start(serve, impatient, monkeypatch, where, cores, sockets, shares):
    monkeypatch.setattr(live, "cores", lambda: cores)
    monkeypatch.setattr(live, "sockets_allowed", lambda: sockets)
    serve(refusing(Estate(0), AssumeRole="AccessDenied"))
    workers = SilentWorkers()
    report, progress, _ = scanned(workers, **where)
    assert [len(job.targets) for job in workers.jobs] == shares
    assert progress[-1] == (len(report.scopes), len(report.scopes), "scopes")


def test_a_profile_that_prompts_for_a_code_stays_in_one_process(serve, impatient, monkeypatch):
    serve(refusing(Estate(0), AssumeRole="AccessDenied"))
    Path("config").write_text("[default]\nmfa_serial = device\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    workers = SilentWorkers()
    scanned(workers, **sweep_of(4, workers=2))
    assert workers.jobs == []


def test_a_worker_is_told_all_that_the_scan_was(serve, impatient):
    serve(refusing(Estate(0), AssumeRole="AccessDenied"))
    Path("code").mkdir()
    Path("code/main.tf").write_text(consumer_hcl())
    workers = SilentWorkers()
    report, _, _ = scanned(workers, **sweep_of(2, 2, workers=2, external_id="id", source=Path("code")))
    target = Target("000000000001", None, REGIONS[:2])
    told = {"home_region": REGIONS[0], "regions": 2, "role": "audit", "external_id": "id", "source": "code"}
    assert workers.jobs == [Job(targets=(target,), options=FEW_CALLS, config=Config(), read_at=report.read_at, **told)]
    assert report.read_at.microsecond == 0


@cases(
    ("denied", "scopes"),
    {
        "they are listed here, and dealt out": ({}, {"eu-west-1": "complete", "us-east-1": "failed"}),
        "they cannot be listed": ({"DescribeRegions": "UnauthorizedOperation"}, {"*": "failed"}),
    },
)
def test_all_regions_of_one_account(serve, impatient, monkeypatch, denied, scopes):
    serve(refusing(Estate(0, regions=2), **denied))
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    report, _, _ = scanned(SilentWorkers(), all_regions=True, workers=2)
    assert {scope.region: scope.status for scope in report.scopes} == scopes


@pytest.mark.parametrize("record", [False, True])
@pytest.mark.parametrize("verbose", [False, True])
def test_a_worker_records_and_logs_only_if_its_job_says_so(serve, impatient, monkeypatch, record, verbose):
    serve(Estate(0).answer)
    enabled, lines = [], []
    monkeypatch.setattr(log, "enable", lambda: enabled.append(True))
    target = Target("1" * 12, "shop", REGIONS[:1])
    usual = {"options": FEW_CALLS, "config": Config(), "read_at": NOW, "home_region": REGIONS[0], "regions": 1}
    asked = {name: True for name, is_asked in {"record": record, "verbose": verbose}.items() if is_asked}
    with ThreadPoolExecutor() as pool:
        job = msgspec.json.encode(Job(targets=(target,), **usual, **asked))
        pool.submit(worker.work, job, lines.append, read_source).result()
    planned, finished = (msgspec.json.decode(line, type=Event) for line in lines)
    assert (planned, finished.report.scopes[0].account_name) == (Planned(target.account, target.regions), "shop")
    assert (bool(finished.recorded.calls), bool(enabled)) == (record, verbose)


def test_a_refused_role_is_named(serve, impatient):
    serve(refusing(Estate(0), AssumeRole="AccessDenied"))
    report, _, _ = scanned(SilentWorkers(), **sweep_of(1))
    assert [entry.resource for entry in report.unread] == ["arn:aws:iam::000000000000:role/audit"]


def test_one_scope_counts_its_progress_in_calls(serve, impatient):
    serve(Estate(0).answer)
    _, progress, _ = scanned(SilentWorkers())
    assert {unit for _, _, unit in progress} == {"calls"}
    assert [done for done, _, _ in progress] == list(range(1, progress[-1][1] + 1))


@cases(
    ("where", "lists_early"),
    {
        "one region": ({}, True),
        "two regions": ({"regions": REGIONS[:2]}, False),
        "a role": (sweep_of(1), False),
    },
)
def test_the_listings_of_one_scope_do_not_wait_for_its_account(serve, impatient, where, lists_early):
    estate, has_listed, waits = Estate(0), threading.Event(), []

    def answer(request):
        if operation(request) == "ListEventSourceMappings":
            has_listed.set()
        if operation(request) == "GetCallerIdentity":
            waits.append(has_listed.wait(5 if lists_early else 0.1))
        return estate.answer(request)

    serve(answer)
    report, _, _ = scanned(SilentWorkers(), **where)
    assert (waits[0], estate.calls["ListEventSourceMappings"]) == (lists_early, len(report.scopes))


@cases(
    ("codes", "where", "message"),
    {
        "every role meets expired keys": ({"AssumeRole": "ExpiredToken"}, sweep_of(2), "credentials have expired"),
        "every role meets a wrong clock": ({"AssumeRole": "RequestTimeTooSkewed"}, sweep_of(2), "out of date"),
        "every account is excluded": ({}, sweep_of(1, excluded=["0" * 12]), "There is no account to sweep"),
    },
)
def test_a_sweep_that_can_read_nothing_ends(serve, impatient, codes, where, message):
    serve(refusing(Estate(0), **codes))
    with pytest.raises(InfrawiseError, match=message):
        scanned(SilentWorkers(), **where)


def replayed(scopes, **where):
    recorded = [RecordedScope(*scope.split("/")) for scope in scopes]
    save_recording(Path("scan.json"), Recording(1, NOW, FEW_CALLS, recorded))
    report = asyncio.run(read_recording("scan.json", Where(**where), ReadOptions(), Config(), read_source))
    return [scope.key for scope in report.scopes]


@cases(
    ("scopes", "where", "expected"),
    {
        "all": (["1/a", "2/b"], {}, ["1/a", "2/b"]),
        "one region": (["1/a", "2/b"], {"regions": ["b"]}, ["2/b"]),
        "one account": (["1/a", "2/b"], {"accounts": ["1"]}, ["1/a"]),
        "all but one": (["1/a", "2/b"], {"excluded": ["1"]}, ["2/b"]),
        "an account whose regions are not known may have any": (["1/a", "2/*"], {"regions": ["c"]}, ["2/*"]),
        "a region that it lacks": (["1/a"], {"regions": ["c"]}, "has no region c. It holds a."),
        "many regions": ([f"1/{n}" for n in range(10)], {"regions": ["c"]}, ", 7 and 2 more"),
        "an account that it lacks": (["1/a"], {"accounts": ["3"]}, "has no account 3"),
        "nothing": ([], {}, "holds no scope"),
    },
)
def test_which_recorded_scopes_are_replayed(scopes, where, expected):
    if isinstance(expected, str):
        with pytest.raises(InfrawiseError, match=expected):
            replayed(scopes, **where)
    else:
        assert replayed(scopes, **where) == expected
