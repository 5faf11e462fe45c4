"""Reads EventBridge Scheduler's schedules."""

import re
from datetime import datetime, timedelta

from infrawise_py.iac.declared import Value
from infrawise_py.model.facts import Fact, Many
from infrawise_py.providers.aws.live.calls import Quota, Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.events import EventTarget
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, moment, push_trigger
from infrawise_py.providers.aws.reasoning.api_targets import action_of, arn_of, target_of
from infrawise_py.providers.aws.resources import PushTrigger

_ANY_TIME_ZONE = timedelta(hours=12)  # A schedule's time is in its own zone, which is at most this far behind UTC.


class Schedule(Reply, frozen=True):
    name: str = ""
    arn: str = ""
    group_name: str = "default"
    state: str | None = None
    schedule_expression: str = ""
    end_date: datetime | None = None
    target: EventTarget = EventTarget()
    # Where its target is a call of an API: what its input names, and whether that invokes a function as an event.
    calls: str | None = None
    is_an_event: bool = False


class Schedules(Page, frozen=True):
    schedules: tuple[Schedule, ...] = ()


def _redact_schedule(raw: Raw, context: Context) -> Raw:
    target = Value(raw.get("Target"))
    arguments = target.at("Input").parsed()
    service, named = target_of(action_of(target.at("Arn")) or "", arguments)
    if called := arn_of(service, named, context.region, context.account):
        return raw | {"Calls": called, "IsAnEvent": arguments.at("InvocationType").data == "Event"}
    return raw


_scheduler = Service("scheduler", 50)
LIST_SCHEDULES = _scheduler("ListSchedules", Schedules, root=True, since=4)
GET_SCHEDULE = _scheduler("GetSchedule", Schedule, _redact_schedule, quota=Quota("GetSchedule", 250), since=4)


def _is_spent(schedule: Schedule, now: datetime) -> bool:
    """Tells whether its last run is past. Scheduler keeps such a schedule, and calls it enabled."""
    once = re.fullmatch(r"at\((.*)\)", schedule.schedule_expression.strip())
    ends = [moment(once[1]) if once else None, moment(schedule.end_date)]
    return any(end + _ANY_TIME_ZONE < now for end in ends if end)


async def read_schedules(gateway: Gateway, pick: Pick, now: datetime) -> Many[PushTrigger]:
    async def read_schedule(item: Schedule) -> Many[PushTrigger]:
        reply = await gateway.get(GET_SCHEDULE, item.arn, Name=item.name, GroupName=item.group_name)
        facts: dict[str, object]
        target = item.target.arn
        if not isinstance(reply, Failure):
            described = Facts(GET_SCHEDULE.operation, item.arn)
            facts = {
                "dead_letter_target": described("DeadLetterConfig", reply.target.dead_letter_config.arn or None),
                "recurring": described("Recurring", reply.schedule_expression.startswith(("rate", "cron"))),
                "spent": described("Last run is past", _is_spent(reply, now)),
            }
            if reply.calls:
                target, facts["asynchronous"] = reply.calls, described("Asynchronous", reply.is_an_event)
                facts["calls_an_api"] = True
        elif reply.gone:
            return Many()
        else:
            facts = dict.fromkeys(("dead_letter_target", "spent"), Fact.unread(reply.gap(GET_SCHEDULE)))
            if reply.reason != "predates":  # A release that did not read this took no schedule to recur.
                facts["recurring"] = facts["spent"]
        fact = Facts(LIST_SCHEDULES.operation, item.arn)
        active = fact("Enabled", item.state != "DISABLED")
        return Many([push_trigger(fact, "scheduler", item.arn, target, active=active, **facts)])

    listed = (await gateway.pages(LIST_SCHEDULES, MaxResults=100)).items(lambda page: page.schedules)
    schedules = {item.arn: item for item in listed.known()}
    picked = await pick({arn: [item.target.arn] for arn, item in schedules.items()}, GET_SCHEDULE)
    return await gathered((read_schedule(schedules[arn]) for arn in picked.known()), listed)
