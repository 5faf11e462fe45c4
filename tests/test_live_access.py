"""How a scan learns its account, an organization's accounts and their regions. The replies are canned."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest
from botocore import exceptions

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.providers.aws.live import access
from infrawise_py.providers.aws.live.access import Caller
from infrawise_py.providers.aws.live.connections import tls_context
from infrawise_py.providers.aws.live.failures import Failure
from tests.build import ACCOUNT, REGION
from tests.canned import DENIED, CannedAws, by, configuration, functions
from tests.tables import cases
from tests.test_live_calls import session
from tests.virtual_time import now, run

IDENTITY = SimpleNamespace(clients=SimpleNamespace(get=lambda name, region: asyncio.sleep(0)))
KNOWN, HANGS, DOWN = {"Account": "222222222222"}, "hangs", Failure("unreachable")


def identified(monkeypatch, sts, listing, regions="abcd"):
    """Returns the caller, and where and when each call was sent. `sts` has each region's answer."""
    sent = []

    def transport(_, context):
        async def send(call, params):
            sent.append((call.client, context.region, now(), *params.items()))
            reply = sts[context.region] if call.client == "sts" else listing
            await asyncio.sleep(60 if reply == HANGS else 1)
            if isinstance(reply, Exception):
                raise reply
            return reply if isinstance(reply, Failure) else call.decode(dict(reply), context)

        return SimpleNamespace(send=send)

    monkeypatch.setattr(access, "Transport", transport)

    async def identify():
        return await access.identify(session(), IDENTITY, regions), now()

    return *run(identify()), sent


ONE_FUNCTION = ("MaxItems", 1)
TWO_FUNCTIONS = functions(configuration(), configuration(FunctionArn="unused"))


@cases(
    ("sts", "listing", "caller", "took", "sent"),
    {
        "the first region answers": ({"a": KNOWN}, {}, ("222222222222", "a"), 1, [("sts", "a", 0)]),
        "it refuses": ({"a": DENIED, "b": KNOWN}, {}, ("222222222222", "b"), 2, [("sts", "a", 0), ("sts", "b", 1)]),
        "it hangs": ({"a": HANGS, "b": KNOWN}, {}, ("222222222222", "b"), 2.5, [("sts", "a", 0), ("sts", "b", 1.5)]),
        "three refuse, and Lambda answers": (
            dict.fromkeys("abc", DENIED),
            TWO_FUNCTIONS,
            (ACCOUNT, "a"),
            4,
            [("sts", "a", 0), ("sts", "b", 1), ("sts", "c", 2), ("lambda", "a", 3, ONE_FUNCTION)],
        ),
        "Lambda has no function to tell by": (
            dict.fromkeys("abc", DOWN),
            {},
            ("unknown", "a"),
            4,
            [("sts", "a", 0), ("sts", "b", 1), ("sts", "c", 2), ("lambda", "a", 3, ONE_FUNCTION)],
        ),
    },
)
def test_who_the_caller_is(monkeypatch, sts, listing, caller, took, sent):
    assert identified(monkeypatch, sts, listing) == (Caller(*caller), took, sent)


@cases(
    ("outcome", "message"),
    {
        "nothing can be reached": (DOWN, "Cannot reach AWS in a. Check"),
        "a bad endpoint": (ValueError("Invalid: http://me:SECRET@host"), "is not usable: Invalid: http://host$"),
    },
)
def test_a_caller_that_cannot_be_known(monkeypatch, outcome, message):
    with pytest.raises(InfrawiseError, match=message):
        identified(monkeypatch, dict.fromkeys("abc", outcome), outcome)


def answering(monkeypatch, **replies):
    monkeypatch.setattr(access, "Transport", lambda *_: CannedAws(**replies))


STATES = [{"State": "ACTIVE"}, {"Status": "ACTIVE"}, {"State": "CLOSED", "Status": "ACTIVE"}, {"State": "A"}, {}]
FIRST_PAGE = {"Accounts": [{"Id": str(n), "Name": f"n{n}", **state} for n, state in enumerate(STATES)]}


@pytest.mark.parametrize(("second_page", "reasons"), [({}, []), (DENIED, ["denied"])])
def test_the_active_accounts_of_an_organization(monkeypatch, second_page, reasons):
    answering(monkeypatch, ListAccounts=by("NextToken", {None: FIRST_PAGE | {"NextToken": "a"}, "a": second_page}))
    accounts, unread = run(access.list_accounts(IDENTITY, Caller(ACCOUNT, REGION)))
    assert (accounts, [entry.reason for entry in unread]) == ({"0": "n0", "1": "n1"}, reasons)


WAS_DENIED = "organizations:ListAccounts was denied."


@cases(
    ("failure", "cause"),
    {
        "none": (
            Failure("error", "AWSOrganizationsNotInUseException"),
            f"Account {ACCOUNT} is not in an organization.",
        ),
        "a member": (DENIED, f"{WAS_DENIED} It works only in the management account or a delegated administrator."),
        "a policy": (Failure("denied", "A", "session policy"), f"{WAS_DENIED} A policy (session policy) forbids it."),
        "an outage": (Failure("unavailable", "Down"), "organizations:ListAccounts failed at AWS."),
        "a wrong clock": (
            Failure("clock-skew"),
            "organizations:ListAccounts was refused because this machine's clock is wrong.",
        ),
    },
)
def test_an_organization_that_cannot_be_listed(monkeypatch, failure, cause):
    answering(monkeypatch, ListAccounts=failure)
    with pytest.raises(InfrawiseError) as raised:
        run(access.list_accounts(IDENTITY, Caller(ACCOUNT, REGION)))
    assert str(raised.value) == f"{cause} You can name accounts with --account."


def regions(**statuses):
    return {"Regions": [{"RegionName": name, "OptInStatus": status} for name, status in statuses.items()]}


@cases(
    ("reply", "expected"),
    {
        "some": (regions(c="opted-in", b="not-opted-in", a=None), ["a", "c"]),
        "none": (regions(b="not-opted-in"), Failure("malformed")),
        "denied": (DENIED, DENIED),
    },
)
def test_the_enabled_regions(monkeypatch, reply, expected):
    answering(monkeypatch, DescribeRegions=reply)
    assert run(access.list_regions(IDENTITY, ACCOUNT, REGION)) == expected


def test_a_role_that_is_refused_on_renewal_gives_no_keys():
    keys = {"AccessKeyId": "a", "SecretAccessKey": "b", "SessionToken": "c", "Expiration": "2000-01-01T00:00:00Z"}
    replies = iter([{"Credentials": keys}, DENIED])

    async def renew():
        identity = await access.enter(None, CannedAws(AssumeRole=lambda _: next(replies)), "role", None)
        await identity.credentials.get_frozen_credentials()

    with pytest.raises(exceptions.CredentialRetrievalError, match="assume-role: denied"):
        run(renew())


@cases(
    ("code", "message"),
    {
        "expired": ("ExpiredToken", "have expired (AssumeRole: ExpiredToken). Log in again"),
        "denied": ("AccessDenied", "were refused (AssumeRole: AccessDenied). Log in again"),
        "wrong keys": ("InvalidToken", "were refused (AssumeRole: InvalidToken). Log in again"),
        "a wrong clock": (
            "RequestTimeTooSkewed",
            "were refused (AssumeRole: RequestTimeTooSkewed). Set this machine's",
        ),
    },
)
def test_a_profile_whose_role_is_refused(code, message):
    async def refuse():
        raise exceptions.ClientError({"Error": {"Code": code}}, "AssumeRole")

    with pytest.raises(InfrawiseError) as raised:
        run(access.checked_credentials(SimpleNamespace(**vars(session()), get_credentials=refuse)))
    assert str(raised.value).startswith(f"The credentials {message}")


@cases(
    ("config", "message"),
    {
        "no profiles": ("", "Create it with: aws configure$"),
        "other profiles": ("[profile prod]", r"Did you mean prod\?$"),
        "a broken file": ("[profile", "Mend that file.$"),
    },
)
def test_a_profile_that_cannot_be_opened(monkeypatch, config, message):
    Path("config").write_text(config)
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    with pytest.raises(InfrawiseError, match=message):
        access.open_session("prad")


def test_the_form_of_a_region():
    opened = access.open_session(None)
    assert run(access.check_region(opened, " EU-Novel-12 ")) == "eu-novel-12"
    with pytest.raises(InfrawiseError, match="eu-west-1"):
        run(access.check_region(opened, "eu-west1"))


@cases(
    ("variable", "content", "message"),
    {
        "absent": (
            "AWS_CA_BUNDLE",
            None,
            "Cannot read the CA bundle ca: No such file or directory. Check AWS_CA_BUNDLE.",
        ),
        "not PEM": (
            "REQUESTS_CA_BUNDLE",
            "x",
            "The CA bundle ca is not a file of PEM certificates. Check REQUESTS_CA_",
        ),
    },
)
def test_a_bad_ca_bundle(monkeypatch, variable, content, message):
    monkeypatch.setenv(variable, "ca")
    if content:
        Path("ca").write_text(content)
    with pytest.raises(InfrawiseError, match=message):
        tls_context(access.open_session(None))
