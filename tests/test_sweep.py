"""Many accounts and regions: one bad scope never spoils the rest."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from benchmarks.estate import Estate, account_of, operation, refusal
from examples.account import Account
from infrawise_py.render import render
from infrawise_py.scan import InfrawiseError, merge, scan, sweep
from tests.conftest import INFRAWISE, run

pytestmark = pytest.mark.usefixtures("impatient")
ORG = {"org": True, "role": "audit", "all_regions": True, "workers": 1}


def statuses(report):
    return {(scope.account[-1], scope.region): scope.status for scope in report.scopes}


def test_an_organization_on_moto(aws, shop):
    organizations = shop["organizations"]
    organizations.create_organization()
    ids = {
        name: organizations.create_account(AccountName=name, Email=f"{name}@example.com")["CreateAccountStatus"][
            "AccountId"
        ]
        for name in ("payments", "closed", "excluded")
    }
    organizations.close_account(AccountId=ids["closed"])
    keys = shop["sts"].assume_role(RoleArn=f"arn:aws:iam::{ids['payments']}:role/a", RoleSessionName="set-up")[
        "Credentials"
    ]
    payments = Account(
        aws,
        "eu-west-1",
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
        aws_session_token=keys["SessionToken"],
    )
    payments.mapping(payments.queue("jobs", visibility=1), payments.function("worker"))
    report = sweep(org=True, role="audit", exclude_accounts=[ids["excluded"]], regions=["us-east-1", "eu-west-1"])
    assert report.complete
    assert sorted({scope.account_name for scope in report.scopes}) == ["master", "payments"]
    assert [(f.rule, f.account, f.region) for f in report.findings] == [
        ("visibility-timeout", ids["payments"], "eu-west-1")
    ]


def test_a_refused_role_and_a_denied_region_fail_only_themselves(serve):
    estate = Estate(10, accounts=3, regions=2)

    def answer(request):
        refused = operation(request) == "AssumeRole" and estate.accounts[1].encode() in request.body
        closed = (account_of(request), request.signed("region")) == (estate.accounts[2], "eu-west-1")
        return refusal(request, "AccessDenied", 403) if refused or closed else estate.answer(request)

    serve(answer)
    report = sweep(**ORG, record="sweep.json")
    assert statuses(report) == {
        ("1", "eu-west-1"): "complete",
        ("1", "us-east-1"): "complete",
        ("2", "*"): "failed",
        ("3", "eu-west-1"): "failed",
        ("3", "us-east-1"): "complete",
    }
    assert len(report.functions) == 30
    assert run("sweep", "--replay", "sweep.json", "--format", "json", status=3).stdout == render(report, "json")


def test_a_list_of_accounts_that_breaks_off_is_swept_as_far_as_it_goes(serve):
    estate = Estate(0, accounts=21)
    serve(lambda r: refusal(r, "ServiceException", 500) if b'"NextToken"' in r.body else estate.answer(r))
    report = sweep(**ORG)
    assert [scope.status for scope in report.scopes] == ["complete"] * 20 + ["failed"]
    assert [(entry.operation, entry.scope) for entry in report.unread] == [("ListAccounts", "unlisted/*")]


def test_the_external_id_and_the_partition_reach_sts(serve):
    estate, asked = Estate(1), []
    serve(lambda request: asked.append(request.body.decode()) or estate.answer(request))
    sweep(accounts=["2222-2222-2222"], role="audit", external_id="xyz", regions=["cn-north-1"])
    (assumed,) = (body for body in asked if "AssumeRole" in body)
    assert "arn%3Aaws-cn%3Aiam%3A%3A222222222222%3Arole%2Faudit" in assumed
    assert "ExternalId=xyz" in assumed


def test_credentials_that_are_about_to_expire_are_renewed(serve):
    estate = Estate(3)
    estate.session_seconds = 60
    serve(estate.answer)
    assert sweep(**ORG).complete
    assert estate.calls["AssumeRole"] > 1


def test_an_empty_region_costs_a_few_calls(serve):
    estate = Estate(0)
    serve(estate.answer)
    scan()
    assert estate.calls.total() <= 8


def test_merged_shards_equal_the_whole_and_a_missing_one_is_an_error(serve):
    serve(Estate(10, accounts=4).answer)
    whole, shards = sweep(**ORG), [sweep(**ORG, shard=f"{index}/7") for index in range(1, 8)]
    assert any(not shard.scopes for shard in shards)
    assert render(replace(merge(shards), read_at=whole.read_at), "json") == render(whole, "json")
    with pytest.raises(InfrawiseError, match="Shard 1/7 is missing"):
        merge(shards[1:])
    with pytest.raises(InfrawiseError, match="More than one report covers"):
        merge([whole, whole])


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds the workers through /proc")
def test_a_worker_that_dies_loses_only_its_own_scopes(serve):
    estate = Estate(10, accounts=2, regions=2, latency=0.2)
    serve(estate.answer)
    command = [INFRAWISE, "sweep", "--org", "--role", "audit", "--all-regions", "--workers", "2", "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while estate.calls["AssumeRole"] < 2 and process.poll() is None:
            time.sleep(0.02)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        os.kill(int(children[0]), signal.SIGKILL)
        report = json.loads(process.communicate()[0])
    assert process.returncode == 3
    assert [scope["status"] for scope in report["scopes"]].count("complete") == 2
    assert {entry["reason"] for entry in report["unread"]} == {"worker-died"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(serve, ending):
    estate = Estate(3000, accounts=2, quotas=True)
    serve(estate.answer)
    command = [INFRAWISE, "sweep", "--org", "--role", "audit", "--workers", "2"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while estate.calls["AssumeRole"] < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(ending)
        process.stderr.read()  # The workers share it, so it ends when they do.
    assert estate.calls["GetFunctionConcurrency"] < len(estate.reserved)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"role": "audit"}, "either --org or --account"),
        ({"org": True}, "Give --role"),
        ({"role": "audit", "accounts": ["123"]}, "12 digits"),
        ({"role": "audit", "org": True, "shard": "0/2"}, "I from 1 to N"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InfrawiseError, match=message):
        sweep(**options)
