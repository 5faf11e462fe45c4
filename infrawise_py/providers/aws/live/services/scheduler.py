"""Reads EventBridge Scheduler's schedules."""

from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Quota, Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Page, Reply
from infrawise_py.providers.aws.live.services.events import EventTarget
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.resources import PushTrigger


class Schedule(Reply, frozen=True):
    name: str = ""
    arn: str = ""
    group_name: str = "default"
    state: str | None = None
    schedule_expression: str = ""
    target: EventTarget = EventTarget()


class Schedules(Page, frozen=True):
    schedules: tuple[Schedule, ...] = ()


_scheduler = Service("scheduler", 50)
LIST_SCHEDULES = _scheduler("ListSchedules", Schedules, root=True)
GET_SCHEDULE = _scheduler("GetSchedule", Schedule, quota=Quota("GetSchedule", 250), since=2)


async def read_schedules(gateway: Gateway, pick: Pick, *, has_queues: bool) -> Many[PushTrigger]:
    async def read_schedule(item: Schedule) -> Many[PushTrigger]:
        # Its DLQ matters only as the role of a queue, and whether it recurs only for a function.
        facts = {"dead_letter_target": Fact.unread(Gap("the region has no queue, so it was not read", by_design=True))}
        if has_queues or arns.target_kind(item.target.arn) == "function":
            reply = await gateway.get(GET_SCHEDULE, item.arn, Name=item.name, GroupName=item.group_name)
            if not isinstance(reply, Failure):
                described = Facts(GET_SCHEDULE.operation, item.arn)
                facts["dead_letter_target"] = described("DeadLetterConfig", reply.target.dead_letter_config.arn or None)
                facts["recurring"] = described("Recurring", reply.schedule_expression.startswith(("rate", "cron")))
            elif reply.gone:
                return Many()
            elif reply.reason != "predates":
                facts = dict.fromkeys(("dead_letter_target", "recurring"), Fact.unread(reply.gap(GET_SCHEDULE)))
        fact = Facts(LIST_SCHEDULES.operation, item.arn)
        active = fact("Enabled", item.state != "DISABLED")
        return Many([push_trigger(fact, "scheduler", item.arn, item.target.arn, active=active, **facts)])

    listed = (await gateway.pages(LIST_SCHEDULES, MaxResults=100)).items(lambda page: page.schedules)
    schedules = {item.arn: item for item in listed.known()}
    picked = await pick({arn: [item.target.arn] for arn, item in schedules.items()}, GET_SCHEDULE)
    return await gathered((read_schedule(schedules[arn]) for arn in picked.known()), listed)
