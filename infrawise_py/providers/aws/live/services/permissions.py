"""Judges the resource policies of functions, queues and topics. Only the verdicts are kept."""

import asyncio
from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from infrawise_py.model.facts import Fact, Many, gap_of, unseal
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import NOT_UNDERSTOOD
from infrawise_py.providers.aws.live.calls import ApiCall, Quota
from infrawise_py.providers.aws.live.failures import PREDATES, Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Raw, Reply, Withheld
from infrawise_py.providers.aws.live.services import sns, sqs
from infrawise_py.providers.aws.live.services.functions import LAMBDA, ask_about_version
from infrawise_py.providers.aws.live.services.sqs import AttributesReply
from infrawise_py.providers.aws.live.sourcing import Facts, push_trigger
from infrawise_py.providers.aws.policies.evaluation import NO_TEXT, RegionalName, Request, statements
from infrawise_py.providers.aws.policies.regions import principal_name, regional_name
from infrawise_py.providers.aws.policies.requests import ACTIONS, admission, callers, sending
from infrawise_py.providers.aws.resources import Admission, Alarm, PushTrigger
from infrawise_py.providers.aws.triggers import PUSHED, SOURCE_NOUNS, PushKind


class FunctionPolicy(Reply, frozen=True):
    policy: Withheld
    callers: tuple[PushKind, ...] | None = ()


def _redact_function_policy(raw: Raw, _: Context) -> Raw:
    text = raw.get("Policy", NO_TEXT)
    policy = statements(text)
    return {"Policy": Withheld(text), "Callers": None if None in policy else list(callers(policy))}


GET_POLICY = LAMBDA("GetPolicy", FunctionPolicy, _redact_function_policy, quota=Quota("GetPolicy", 15), since=2)


def _ask_policy(
    gateway: Gateway, function: str, qualifier: str | None = None
) -> asyncio.Future[FunctionPolicy | Failure]:
    return ask_about_version(gateway, GET_POLICY, function, qualifier)


async def read_callers(gateway: Gateway, function: str) -> Many[PushTrigger]:
    """Returns a trigger for each kind of caller that only the function's permissions show."""
    reply = await _ask_policy(gateway, function)
    if isinstance(reply, Failure):
        return Many([], reply.gap(GET_POLICY) if reply.leaves_unread else None)
    if reply.callers is None:
        return Many([], NOT_UNDERSTOOD)
    return Many(
        push_trigger(Facts(GET_POLICY.operation, f"{function}#{kind}"), kind, SOURCE_NOUNS[kind], function)
        for kind in reply.callers
    )


async def senders_named(gateway: Gateway, arn: str, senders: Collection[str]) -> set[str]:
    """Returns those of the senders that the policy of a function, a queue or a topic names, if it can be read."""
    reply: FunctionPolicy | AttributesReply | Failure
    if not gateway.holds(arn) or arns.target_kind(arn) not in ACTIONS:
        return set()
    if arns.target_kind(arn) == "queue":
        reply = await sqs.ask_attributes(gateway, arn)
    elif arns.target_kind(arn) == "topic":
        reply = await gateway.try_to_get(sns.GET_TOPIC, arn, TopicArn=arn)
    else:
        reply = await gateway.try_to_get(GET_POLICY, arn, FunctionName=arns.short_name(arn))
    if isinstance(reply, Failure) or reply.policy is None:
        return set()
    return {sender for sender in senders if reply.policy.ask(f"names {sender}", partial(_names, sender))}


def _names(sender: str, policy: object) -> bool:
    text = str(policy).replace("\\/", "/")
    if arns.parse(sender).service == "apigateway":  # A policy has it as arn:aws:execute-api:REGION:ACCOUNT:ID/PATH.
        return f":{sender.rpartition('/')[2]}/" in text
    return f'"{sender}"' in text


async def read_admissions(gateway: Gateway, trigger: PushTrigger, gone: Collection[str]) -> dict[str, object]:
    """Says whether the policies of a trigger's target and DLQ admit it. The keys are fields of `PushTrigger`."""
    if trigger.managed or unseal(trigger.uses_role, False) or not unseal(trigger.active, True):
        return {}
    ends = {"admission": trigger.target, "dead_letter_admission": unseal(trigger.dead_letter_target, None) or ""}
    due = {
        field: arn
        for field, arn in ends.items()
        if arns.target_kind(arn) in ACTIONS and gateway.holds(arn) and arn not in gone
    }
    facts: dict[str, object] = {field: await _admission(gateway, trigger, arn) for field, arn in due.items()}
    if (regional := _regional_name(trigger, trigger.target)) is not None and regional.is_required:
        facts["principal"] = principal_name("sns", regional)
    return facts


async def with_topic_policies(gateway: Gateway, alarm: Alarm, topics: Collection[str]) -> Alarm:
    """Notes on an alarm which of its topics refuse it. `topics` are those that could be read."""
    source = alarm.arn.rsplit("#", 2)[0]
    refusing, doubts = [], {}
    for topic in filter(topics.__contains__, unseal(alarm.actions, ())):
        request = sending("cloudwatch", "topic", topic, source, gateway.account)
        verdict = _verdict(sns.GET_TOPIC, await sns.ask_topic(gateway, topic), topic, f"{source} {topic}", request)
        if gap := gap_of(verdict):
            doubts[topic] = gap
        elif unseal(verdict, None) in ("refuses", "denies"):
            refusing.append(topic)
    refused_by = Fact("Refused by", tuple(refusing), sns.GET_TOPIC.operation, alarm.arn)
    return replace(alarm, refused_by=refused_by, policy_doubts=doubts)


def _verdict(
    call: ApiCall[Reply],
    reply: FunctionPolicy | AttributesReply | Failure,
    target: str,
    question: str,
    request: Request,
) -> Fact[Admission]:
    """Judges a request by the policy in a reply. A recording keeps the answer under `question`."""
    if isinstance(reply, Failure):
        has_none = reply.gone and call is GET_POLICY
        return Fact("Policy", "no policy", call.operation, target) if has_none else Fact.unread(reply.gap(call))
    if reply.policy is None or not reply.policy.can_answer(question):
        return Fact.unread(PREDATES)
    answer = reply.policy.ask(question, lambda text: admission(statements(text), request))
    return Fact.unread(NOT_UNDERSTOOD) if answer is None else Fact("Policy", answer, call.operation, target)


def _regional_name(trigger: PushTrigger, target: str) -> RegionalName | None:
    if trigger.kind != "sns":
        return None
    return regional_name(arns.parse(trigger.source).region, arns.parse(target).region)


async def _admission(gateway: Gateway, trigger: PushTrigger, target: str) -> Fact[Admission]:
    """Judges whether the target's policy lets the trigger's service send to it."""
    kind, account = arns.target_kind(target), arns.parse(trigger.source).account or gateway.account
    qualifier = trigger.qualifier if kind == "function" else None
    resource = f"{target}:{qualifier}" if qualifier else target
    request = sending(
        PUSHED[trigger.kind].service, kind, resource, trigger.source, account, _regional_name(trigger, target)
    )

    def verdict(call: ApiCall[Reply], reply: FunctionPolicy | AttributesReply | Failure) -> Fact[Admission]:
        return _verdict(call, reply, target, f"{trigger.source} {resource}", request)

    if kind == "queue":
        return verdict(sqs.GET_QUEUE_ATTRIBUTES, await sqs.ask_attributes(gateway, target))
    if kind == "topic":
        return verdict(sns.GET_TOPIC, await sns.ask_topic(gateway, target))
    direct = verdict(GET_POLICY, await _ask_policy(gateway, target, qualifier))
    if qualifier and unseal(direct, None) in ("no policy", "refuses"):
        # The function's own policy may name its aliases. If that is unread, so is the answer.
        of_function = verdict(GET_POLICY, await _ask_policy(gateway, target))
        if unseal(of_function, None) in ("allows", None):
            return of_function
    return direct
