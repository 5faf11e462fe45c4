"""Judges a stack's triggers and alarms by their targets' policies, whichever stacks of the run declare those."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from infrawise_py.iac.declared import Declared, Value
from infrawise_py.iac.eval import unknowns
from infrawise_py.iac.eval.unknowns import Text, encode
from infrawise_py.model.facts import NOT_ASKED, Fact, Gap, Many, gap_of, unseal
from infrawise_py.model.location import NOWHERE
from infrawise_py.providers.aws.declared.build import Built
from infrawise_py.providers.aws.declared.cross_stack import CrossStackView, Node
from infrawise_py.providers.aws.declared.expansion import (
    ACCOUNT,
    ANOTHER,
    arn_of,
    expanded,
    expanded_statements,
    gives_its_arn,
    has_an_arn,
)
from infrawise_py.providers.aws.declared.grantors import Target, find_grantor, find_own_grantor
from infrawise_py.providers.aws.declared.matching import is_same_name, parse_arn
from infrawise_py.providers.aws.declared.neighbours import Neighbours
from infrawise_py.providers.aws.declared.policies import ResourcePolicy
from infrawise_py.providers.aws.inventory import ELSEWHERE, NOT_UNDERSTOOD, AwsInventory
from infrawise_py.providers.aws.policies.evaluation import RegionalName
from infrawise_py.providers.aws.policies.regions import principal_name, regional_name
from infrawise_py.providers.aws.policies.requests import admission, default_topic_statement, sending
from infrawise_py.providers.aws.resources import OTHER_ACTION, Admission, Alarm, Encrypted, PushTrigger
from infrawise_py.providers.aws.triggers import PUSHED

_REGION_DECIDES = Gap(
    "SNS's principal for a topic in an opt-in region depends on its target's region",
    way="Give --parameter AWS::Region=VALUE, or the provider's region",
)
_TYPES_WITH_A_POLICY = ("SQS::Queue", "SNS::Topic", "Lambda::Function")
_ACCOUNT_POSITION = 4  # Among the parts of an ARN.


class _Run(NamedTuple):
    """The stack that is being judged, and its views of the others."""

    subject: Built
    view: CrossStackView
    neighbours: Neighbours


class _PolicyIn(NamedTuple):
    built: Built
    policy: ResourcePolicy


def with_admissions(
    inventory: AwsInventory, subject: Built, view: CrossStackView, neighbours: Neighbours
) -> AwsInventory:
    """Adds to each trigger and alarm whether the policies of what it sends to let it."""
    run = _Run(subject, view, neighbours)
    judged: dict[str, Any] = {}
    for row in PUSHED.values():
        listing = inventory.listings[row.listing]
        if row.as_a_service and listing.known():
            judged[row.listing] = Many((_judged(run, inventory, trigger) for trigger in listing.known()), listing.gap)
    if alarms := inventory.alarms.known():
        judged["alarms"] = Many((_judged_alarm(run, inventory, alarm) for alarm in alarms), inventory.alarms.gap)
    return dataclasses.replace(inventory, **judged) if judged else inventory


def _judged_alarm(run: _Run, inventory: AwsInventory, alarm: Alarm) -> Alarm:
    original = run.subject.inventory.resources.get(alarm.arn)
    if alarm.arn in inventory.cross_stack or not isinstance(original, Alarm):
        return alarm
    refusing, doubts, origin = [], {}, alarm.site or NOWHERE
    for topic in unseal(original.actions, ()):
        if topic == OTHER_ACTION:
            continue
        sending = _Sending(run, "cloudwatch", original.name, topic)
        verdict, _ = sending.verdict()
        id = run.view.local_id(sending.target)
        if gap := gap_of(verdict):
            doubts[id] = gap
        elif unseal(verdict, None) in ("refuses", "denies"):
            if sending.grantor() is None:
                refusing.append(id)
            else:
                doubts[id] = Gap(f"the policy of {id} may be changed at run time")
    return replace(alarm, refused_by=Fact("Refused by", tuple(refusing), origin, alarm.arn), policy_doubts=doubts)


def _judged(run: _Run, inventory: AwsInventory, trigger: PushTrigger) -> PushTrigger:
    original = run.subject.inventory.resources.get(trigger.arn)  # This has the ids that its own stack uses.
    if trigger.arn in inventory.cross_stack or not isinstance(original, PushTrigger):
        return trigger
    facts: dict[str, object] = {}
    policy_holders: dict[str, str] = {}

    def judge(sending: _Sending, admission_field: str, grantor_field: str) -> None:
        verdict, holder = sending.verdict()
        facts[admission_field] = verdict
        if holder is not None:
            policy_holders[run.view.local_id(sending.target)] = holder
        if unseal(verdict, "allows") != "allows" and (grantor := sending.grantor()) is not None:
            facts[grantor_field] = grantor

    service = PUSHED[trigger.kind].service
    if original.target and gap_of(trigger.admission) is NOT_ASKED:
        to_target = _Sending(run, service, original.source, original.target, qualifier=trigger.qualifier)
        judge(to_target, "admission", "grantor")
        facts |= to_target.details_of_target()
    dlq = unseal(original.dead_letter_target, None)
    if dlq and gap_of(trigger.dead_letter_admission) is NOT_ASKED:
        to_dlq = _Sending(run, service, original.source, dlq, is_dead_letter=True)
        judge(to_dlq, "dead_letter_admission", "dead_letter_grantor")
    return replace(trigger, written=replace(trigger.written, policies=policy_holders), **facts)


class _Sending:
    """A service's sending to one resource, on behalf of a topic, a rule, a bucket or an alarm."""

    def __init__(
        self,
        run: _Run,
        service: str,
        source: str,
        target: str,
        *,
        qualifier: str | None = None,
        is_dead_letter: bool = False,
    ) -> None:
        self._subject, self._view, self._neighbours = run
        self._service, self._qualifier = service, qualifier
        self._source = self._view.declaration(Node(self._subject, source))
        self.target = self._view.declaration(Node(self._subject, target))
        self._owner = self.target.built
        self._declared = self._owner.stack.get(self.target.id, *_TYPES_WITH_A_POLICY)
        self._regional = None
        if service == "sns" and not is_dead_letter:  # A subscription's dead-letter queue is in its topic's region.
            self._regional = self._regional_name(source)

    def verdict(self) -> tuple[Fact[Admission], str | None]:
        """Returns the policies' answer, and the resource to which a fix would add a statement."""
        declared = self._declared
        if declared is None:
            return Fact.unread(self._view.why_not_joined(self.target) or ELSEWHERE), None
        policies = [_PolicyIn(user, policy) for user, id in self._users() for policy in user.policies.get(id, ())]
        answer = self._certain_answer(declared, policies)
        if isinstance(answer, Gap):
            return Fact.unread(answer), None
        is_function = declared.type == "Lambda::Function"
        # A second policy would replace a queue's or a topic's, but a function's permissions add up.
        can_be_added_to = answer == "no policy" or (answer == "refuses" and is_function)
        if can_be_added_to and self._owner.stack.is_exposed(declared):
            answer = "no policy here"
        origin = policies[0].policy.holder.site if policies else declared.site
        fact: Fact[Admission] = Fact("Policy", answer, origin, self._view.local_id(self.target))
        if is_function or answer == "allows" or not policies:
            return fact, None
        built, policy = policies[0]
        return fact, policy.holder.id if built is self._subject else f"{built.deployment.source}#{policy.holder.id}"

    def _certain_answer(self, declared: Declared, policies: list[_PolicyIn]) -> Admission | Gap:
        """Returns the policies' answer, unless something that is not known could change it."""
        answer = self._answer(declared, policies)
        doubt = next((policy.holder.doubt for _, policy in policies if policy.holder.doubt), None)
        if doubt:
            sure_to_exist = [entry for entry in policies if not entry.policy.holder.doubt]
            if (answer == "allows") != (self._answer(declared, sure_to_exist) == "allows"):
                return doubt
        if answer is None:
            gaps = [doubt, *(_why_not_understood(policy) for _, policy in policies)]
            if self._regional is not None and self._regional.is_required is None:
                gaps.append(_REGION_DECIDES)
            return next(filter(None, gaps), NOT_UNDERSTOOD)
        if answer == "allows":
            return answer
        return next(self._unseen_policies(declared), answer)

    def grantor(self) -> Fact[str | None] | None:
        """Returns what may change the policy at run time, in any stack that uses the target."""
        if self._declared is None:
            return None
        target = Target(self._owner.stack, self._declared)
        for user in dict.fromkeys(node.built for node in self._users()):
            grantor = find_grantor(target, user.declarations, user.stack, partial(self._means_target, user))
            if grantor is not None:
                return grantor
        return None

    def details_of_target(self) -> dict[str, object]:
        """Returns the trigger's fields for a regional principal, and for what may grant it its target's key."""
        details: dict[str, object] = {}
        if self._regional is not None and self._regional.is_required:
            details["principal"] = principal_name(self._service, self._regional)
        key_grantor = self._key_grantor()
        if key_grantor is not None:
            details["key_grantor"] = key_grantor
        return details

    def _key_grantor(self) -> Fact[str | None] | None:
        owner = self._owner
        target = owner.inventory.resources.get(self.target.id)
        if not isinstance(target, Encrypted) or self._service in unseal(target.key_admits, (self._service,)):
            return None
        key = owner.stack.get(unseal(target.kms_key, None) or "", "KMS::Key")
        if key is None:
            return None
        grantor = find_own_grantor(owner.declarations, owner.stack, key)
        if grantor is None and (gap := self._neighbours.unread_grant(owner, key)):
            return Fact.unread(gap)
        return grantor

    def _users(self) -> list[Node]:
        """Returns the target as its own stack calls it, and as every other that uses it does."""
        return [self.target, *self._view.outside_references(self._owner).get(self.target.id, ())]

    def _means_target(self, user: Built, text: Text) -> bool:
        return self._view.meant_by(user, text) == self.target

    def _answer(self, declared: Declared, policies: list[_PolicyIn]) -> Admission | None:
        stack = self._owner.stack
        kind = stack.identity_of(declared.id).target_kind
        arn, source_arn = arn_of(stack, declared), self._source_arn()
        qualifier = self._qualifier if kind == "function" else None
        resource = arn + f":{qualifier}" if qualifier else arn
        account = self._source_account(source_arn)
        request = sending(self._service, kind, resource, source_arn, account, self._regional)
        if kind == "topic" and not policies:
            answer = admission([default_topic_statement(encode(arn), encode(ACCOUNT))], request)
            return "no policy" if answer == "refuses" else answer
        statements: list[object] = []
        for user, policy in policies:
            substitute = partial(self._substitute, user)
            statements += expanded_statements(user.stack, policy.statements_for(qualifier), substitute)
        return admission(statements, request)

    def _regional_name(self, source: str) -> RegionalName | None:
        target_region = _region(self.target)
        topic = self._subject.stack.outside.get(source)
        if topic is not None and (topic_region := parse_arn(topic.outside or "").region):
            return regional_name(encode(topic_region), target_region)
        return regional_name(_region(self._source), target_region) if target_region else None

    def _source_account(self, source_arn: Text) -> Text:
        if self._source.built.stack.any(self._source.id) is not None or self._service == "s3":
            return ACCOUNT
        parts = unknowns.split(source_arn, ":")
        return parts[_ACCOUNT_POSITION] if len(parts) > _ACCOUNT_POSITION else unknowns.unknown("its account")

    def _source_arn(self) -> Text:
        stack, id = self._source.built.stack, self._source.id
        declared = stack.any(id)
        if declared is not None and has_an_arn(declared):
            return arn_of(stack, declared)
        if id not in stack.outside:
            return unknowns.unknown(f"the ARN of {id}")
        written = stack.outside[id].outside or ""
        return expanded(stack, "arn:aws:s3:::" + written if self._service == "s3" else written)

    def _substitute(self, user: Built, text: Text) -> Text | None:
        """A reference to one resource is known to mean that one and no other, whatever their names turn out to be."""
        if not unknowns.sole_label(text):
            return None
        node = self._view.meant_by(user, text)
        declared = node.built.stack.any(node.id)
        if declared is None or not has_an_arn(declared):
            return None
        reference = unknowns.sole_reference(text)
        if reference and Node(user, reference.resource) == node and not gives_its_arn(declared, reference.attribute):
            return None
        source = self._source.built.stack.any(self._source.id)
        are_both_created = source is not None and has_an_arn(source) and not source.outside and not declared.outside
        if are_both_created and node not in (self._source, self.target):
            return ANOTHER
        return arn_of(node.built.stack, declared)

    def _unseen_policies(self, target: Declared) -> Iterator[Gap]:
        """Yields the ways in which the target may have a policy that is not among those found."""
        yield from filter(None, (target.doubt, *(user.stack.may_grant(id) for user, id in self._users())))
        for policy in self._owner.policies_on_outsiders:
            if self._may_be_on(target, policy):
                yield Gap(f"{policy.holder.id} may or may not be a policy of {target.id}")
        if gap := self._neighbours.unread_grant(self._owner, target):
            yield gap

    def _may_be_on(self, target: Declared, policy: ResourcePolicy) -> bool:
        """Says whether a policy, on something that no stack declares, may turn out to name the target."""
        stack = self._owner.stack
        name = stack.name_of(target)
        if not name or policy.target.service != stack.identity_of(target.id).service:
            return False
        if self._view.declaration(Node(self._owner, policy.target.id)).built is not self._owner:
            return False
        named = unknowns.split(policy.target.outside or unknowns.unknown(""), ":")[-1]
        return is_same_name(expanded(stack, named), expanded(stack, name)) is not False


def _region(node: Node) -> str:
    """Returns the region that a resource is deployed to, or empty text if the code does not say."""
    declared = node.built.stack.any(node.id)
    if declared is None:
        return ""
    region = declared.at("Region").otherwise(declared.shared.at("region")).string
    region = region or Value(node.built.declarations.region).string
    return region if isinstance(region, str) else ""


def _why_not_understood(policy: ResourcePolicy) -> Gap | None:
    """Returns the gap of the first text in a policy that is undecided, or is an input and nothing more."""
    for text in unknowns.strings(policy.document.data):
        is_an_input = unknowns.sole_label(text) and not unknowns.sole_reference(text)
        if is_an_input or unknowns.is_undecided(text):
            return Value(text).gap
    return None
