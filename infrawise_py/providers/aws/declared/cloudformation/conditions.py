"""Evaluates the functions of a template's conditions.

A template has only text, so a truth is "true", "false", or a placeholder that names the input which it waits for.
"""

from collections.abc import Collection

from infrawise_py.iac.choices import Choices
from infrawise_py.iac.eval import logic, placeholders

_TRUTHS = {"true": True, "false": False}


def truth(value: object) -> logic.Truth:
    """Returns an evaluated condition as True or False, or None if it is neither."""
    return _TRUTHS.get(value) if isinstance(value, str) else None


def _as_text(answer: logic.Truth, waits_for: str) -> str:
    return placeholders.undecided(waits_for) if answer is None else str(answer).lower()


def equal(left: object, right: object, choices: Choices, never_empty: Collection[str]) -> str:
    """Evaluates Fn::Equals. `never_empty` holds the unknown texts that are sure to have something in them."""
    left, right = (choices.revealed(side) if isinstance(side, str) else side for side in (left, right))
    if not placeholders.has_unknown(left):  # From here on, the left side is unknown if either is.
        left, right = right, left
    answer: logic.Truth = None
    if isinstance(left, str) and isinstance(right, str):
        answer = _equal_texts(left, right, choices, never_empty)
    elif left == right or not placeholders.has_unknown(left):
        answer = left == right
    return _as_text(answer, placeholders.first_name(left) or "")


def _equal_texts(left: str, right: str, choices: Choices, never_empty: Collection[str]) -> logic.Truth:
    answer = logic.equal(left, right)
    if isinstance(answer, bool):
        return answer
    if placeholders.is_undecided(left + right):
        return None
    if right == "" and left in never_empty:
        return False
    if not placeholders.is_unknown(right) and not placeholders.may_be(left, right):  # No input would make it so.
        return False
    if placeholders.sole_label(left) and not placeholders.is_unknown(right):
        return choices.equal(left, right)
    unnamed = f"text made from {placeholders.first_name(left) or ''}"
    sides = ((placeholders.label(side) or unnamed) if side else '""' for side in (left, right))
    return choices.test(left, " = ".join(sides), like=left + right)


def combined(function: str, parts: list[object]) -> str:
    """Evaluates Fn::And, Fn::Or or Fn::Not."""
    truths = list(map(truth, parts))
    answer: logic.Truth
    if function == "And":
        answer = logic.all_of(truths)
    elif function == "Or":
        answer = logic.any_of(truths)
    else:
        answer = None if None in truths else logic.negate(truths[0])
    return _as_text(answer, placeholders.first_name(parts) or "a condition")
