"""Whether a function's role may use the keys of its queues, where one piece declares the key and the whole role."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declared, Value
from infrawise_py.model.facts import Fact, Gap, Many, attempt, unseal
from infrawise_py.providers.aws.declared.linker import Linker
from infrawise_py.providers.aws.declared.policies import key_statements
from infrawise_py.providers.aws.declared.spelling import ANOTHER, arn_of, spelled_out
from infrawise_py.providers.aws.declared.values import choice
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.policies.evaluation import Request, judge, statements
from infrawise_py.providers.aws.policies.requests import KEY_ACTIONS
from infrawise_py.providers.aws.policies.truth import Truth, either, every, like
from infrawise_py.providers.aws.resources import Encrypted, Function

# None of Lambda's own execution roles grants a key.
_EXECUTION_ROLE = re.compile(
    r"(arn:[^/]*:iam::aws:policy/(service-role/)?)?AWSLambda(\w+ExecutionRole|Execute|Role|ENIManagementAccess)"
)
_NOT_WHOLE = Gap("a function's role, or a policy of it, is outside the linted code", by_design=True)


def with_locks(stack: Linker, inventory: AwsInventory) -> Many[Function]:
    def judged(function: Function) -> Function:
        needs = {
            each.source: ("kms:Decrypt",)
            for each in inventory.mappings_of(function).known()
            if attempt(each.is_active).value
        }
        wanted: dict[str, tuple[str, ...]] = {**needs, unseal(function.dead_letter_target, None) or "": KEY_ACTIONS}
        holders = (each for id in wanted if isinstance(each := inventory.resources.get(id), Encrypted))
        keyed = {each.arn: key for each in holders if (key := stack.get(unseal(each.kms_key, None) or "", "KMS::Key"))}
        if not keyed or (declared := stack.get(function.arn, "Lambda::Function")) is None:
            return function
        if (role := _role(stack, declared.at("Role"))) is None or stack.all("KMS::Grant"):
            return replace(function, locked_out_of=Fact.unread(_NOT_WHOLE))
        verdicts = {id: every(_may_use(stack, role, key, action) for action in wanted[id]) for id, key in keyed.items()}
        locked = tuple(id for id, verdict in verdicts.items() if verdict is False)
        if None in verdicts.values() and not locked:
            return replace(function, locked_out_of=Fact.unread(_NOT_WHOLE))
        return replace(function, locked_out_of=Fact("Role lacks the key of", locked, role.site, function.arn))

    functions = inventory.functions
    return Many(map(judged, functions.known()), functions.gap) if stack.all("KMS::Key") else functions


def _role(stack: Linker, named: Value) -> Declared | None:
    return stack.find(
        Value(named.text if marks.LINK.fullmatch(named.text) else named.text.rpartition("/")[2]), "IAM::Role"
    )


def _may_use(stack: Linker, role: Declared, key: Declared, action: str) -> Truth:
    def others(text: str) -> str | None:
        """A reference to another key or role means that one."""
        found = stack.find(Value(text), "KMS::Key") or stack.find(Value(text), "IAM::Role")
        return None if found is None or found in (key, role) or not marks.LINK.fullmatch(text) else ANOTHER

    arn = arn_of(stack, key)
    own = judge(spelled_out(stack, list(_statements(stack, role)), others), Request(None, action, arn))
    return either([own, judge(key_statements(stack, key, others)[0], Request(arn_of(stack, role), action, arn))])


def _statements(stack: Linker, role: Declared) -> Iterator[object]:
    """None stands for those that cannot be seen."""
    if role.doubt or stack.may_grant(role.id) or {role.id, marks.ANYTHING} & stack.exposed:
        yield None
    documents = [each.at("PolicyDocument") for each in role.at("Policies").each()]
    managed = role.at("ManagedPolicyArns").each()
    for other in stack.all("IAM::Policy", "IAM::ManagedPolicy", "IAM::RolePolicy", "IAM::Attachment"):
        named = other.at("Roles").otherwise(other.at("RoleName")).each()
        roles = [_role(stack, each) for each in named]
        # A role from outside the code cannot be one that AWS names at random.
        is_unsure = any(
            found is None
            and (choice(each) or stack.name_of(role))
            and like(each.text, stack.name_of(role) or marks.hole("")) is not False
            for found, each in zip(roles, named, strict=True)
        )
        if role in roles or is_unsure:
            documents.append(other.at("PolicyDocument"))
            managed += other.at("PolicyArn").each()
    for each in managed:
        if (policy := stack.find(each, "IAM::ManagedPolicy")) is not None:
            documents.append(policy.at("PolicyDocument"))
        elif not _EXECUTION_ROLE.fullmatch(each.text):
            yield None
    for document in documents:
        yield from statements(document.data)
