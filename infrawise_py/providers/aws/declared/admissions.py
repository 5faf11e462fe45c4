"""Judges a piece's triggers by their targets' policies, whichever pieces of the run declare those."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declared, Value
from infrawise_py.model.facts import NOT_ASKED, Fact, Gap, Many, gap_of, unseal
from infrawise_py.providers.aws.declared.borrowing import Borrowing, Node
from infrawise_py.providers.aws.declared.build import Built
from infrawise_py.providers.aws.declared.policies import Given
from infrawise_py.providers.aws.declared.spelling import (
    ACCOUNT,
    ANOTHER,
    arn_of,
    gives_its_arn,
    has_an_arn,
    spelled,
    spelled_out,
)
from infrawise_py.providers.aws.inventory import ELSEWHERE, NOT_UNDERSTOOD, AwsInventory
from infrawise_py.providers.aws.policies.requests import admission, default_topic_statement, sending
from infrawise_py.providers.aws.policies.truth import like
from infrawise_py.providers.aws.resources import Admission, PushTrigger
from infrawise_py.providers.aws.triggers import PUSHED, as_target

_FIELDS = ("admission", "dead_letter_admission")


def with_admissions(inventory: AwsInventory, own: Built, borrowing: Borrowing) -> AwsInventory:
    def judged(trigger: PushTrigger) -> PushTrigger:
        written = own.reading.inventory.resources.get(trigger.arn)  # With the ids that its own piece uses.
        if trigger.arn in inventory.borrowed or not isinstance(written, PushTrigger):
            return trigger
        facts: dict[str, Any] = {}
        holders: dict[str, str] = {}
        for field, target in zip(_FIELDS, (written.target, unseal(written.dead_letter_target, None)), strict=True):
            if target and gap_of(getattr(trigger, field)) is NOT_ASKED:
                sending = _Sending(own, borrowing, trigger, written.source, target)
                facts[field], holder = sending.verdict()
                holders |= {} if holder is None else {borrowing.id(sending.target): holder}
        return replace(trigger, written=replace(trigger.written, policies=holders), **facts)

    listings = (row.listing for row in PUSHED.values() if row.as_a_service)
    due = {name: inventory.listings[name] for name in listings if inventory.listings[name].known()}
    judged_all: dict[str, Any] = {name: Many(map(judged, each.known()), each.gap) for name, each in due.items()}
    return dataclasses.replace(inventory, **judged_all) if due else inventory


class _Sending:
    def __init__(self, own: Built, borrowing: Borrowing, trigger: PushTrigger, source: str, target: str) -> None:
        self._own, self._borrowing, self._trigger = own, borrowing, trigger
        self._source, self.target = borrowing.home((own, source)), borrowing.home((own, target))

    def verdict(self) -> tuple[Fact[Admission], str | None]:
        """With what holds the policy."""
        owner, id = self.target
        declared = owner.stack.get(id, "SQS::Queue", "SNS::Topic", "Lambda::Function")
        if declared is None:
            return Fact.unread(self._borrowing.why_not_joined(self.target) or ELSEWHERE), None
        kind, arn = as_target(owner.stack.identify(Value(marks.link(id)), id).service), arn_of(owner.stack, declared)
        qualifier = self._trigger.qualifier if kind == "function" else None
        source = self._source_arn()
        account = (
            ACCOUNT
            if self._source[0].stack.any(self._source[1]) or self._trigger.kind == "s3"
            else [*marks.split(source, ":"), *[marks.hole("its account")] * 5][4]
        )
        request = sending(
            PUSHED[self._trigger.kind].service, kind, f"{arn}:{qualifier}" if qualifier else arn, source, account
        )
        users = [self.target, *self._borrowing.strangers(owner).get(id, ())]
        found = [(user, given) for user, name in users for given in user.policies.get(name, ())]

        def judged(policies: list[tuple[Built, Given]]) -> Admission | None:
            given = [
                each
                for user, policy in policies
                for each in spelled_out(user.stack, policy.on(qualifier), partial(self._identified, user))
            ]
            by_default = [default_topic_statement(arn, ACCOUNT)] * (kind == "topic" and not policies)
            answer = admission(given or by_default, request)
            return "no policy" if answer == "refuses" and by_default else answer

        sure = [each for each in found if not each[1].holder.doubt]
        answer, unsure = judged(found), next(filter(None, (given.holder.doubt for _, given in found)), None)
        if unsure and (answer == "allows") != (judged(sure) == "allows"):
            return Fact.unread(unsure), None
        if answer is None:
            return Fact.unread(
                unsure or next(filter(None, (_waits_for(given) for _, given in found)), NOT_UNDERSTOOD)
            ), None
        if answer != "allows" and (gap := next(self._unseen(users, declared), None)):
            return Fact.unread(gap), None
        if answer == "no policy" and {id, marks.ANYTHING} & owner.stack.exposed:
            answer = "no policy here"
        holder = next(
            (f"{user.deployment.source}#" * (user is not self._own) + given.holder.id for user, given in found), None
        )
        origin = found[0][1].holder.site if found else declared.site
        return Fact(
            "Policy", answer, origin, self._borrowing.id(self.target)
        ), None if kind == "function" or answer == "allows" else holder

    def _source_arn(self) -> str:
        owner, id = self._source
        if (declared := owner.stack.any(id)) is not None and has_an_arn(declared):
            return arn_of(owner.stack, declared)
        named = owner.stack.outside.get(id)
        text = marks.hole(f"the ARN of {id}") if named is None else named.outside or ""
        return spelled(owner.stack, f"arn:aws:s3:::{text}" if self._trigger.kind == "s3" and named else text)

    def _identified(self, user: Built, text: str) -> str | None:
        """A reference to one resource is known to mean that one and no other, whatever their names turn out to be."""
        if not marks.sole_label(text):
            return None
        owner, id = node = self._borrowing.meant(user, text)
        declared, source = owner.stack.any(id), self._source[0].stack.any(self._source[1])
        attributes = [attribute for linked, attribute in marks.links(text) if (user, linked) == node]
        if (
            declared is None
            or not has_an_arn(declared)
            or not all(gives_its_arn(declared, each) for each in attributes)
        ):
            return None
        are_both_made = source is not None and not (source.outside or declared.outside) and has_an_arn(source)
        return ANOTHER if are_both_made and node not in (self._source, self.target) else arn_of(owner.stack, declared)

    def _unseen(self, users: list[Node], target: Declared) -> Iterator[Gap]:
        """The ways in which it may have a policy that is not among those found."""
        yield from filter(None, (target.doubt, *(user.stack.may_grant(name) for user, name in users)))
        owner = self.target[0]
        name, service = owner.stack.name_of(target), owner.stack.identify(Value(marks.link(target.id)), "").service
        for given in owner.loose_policies:
            if name and given.target.service == service and self._borrowing.home((owner, given.target.id))[0] is owner:
                named = marks.split(given.target.outside or marks.hole(""), ":")[-1]
                if like(spelled(owner.stack, named), spelled(owner.stack, name), wildcards=False) is not False:
                    yield Gap(f"{given.holder.id} may or may not be a policy of {target.id}")


def _waits_for(given: Given) -> Gap | None:
    unknown = (text for text in marks.texts(given.document.data) if marks.is_undecided(text) or marks.sole_label(text))
    return next((Value(text).gap for text in unknown if marks.is_undecided(text) or not any(marks.links(text))), None)
