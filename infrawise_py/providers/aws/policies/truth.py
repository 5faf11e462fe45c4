"""Logic in which None is "cannot tell", and the matching of texts that may have unknown parts."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from infrawise_py.iac import marks

Truth = bool | None
_POLICY_VARIABLE = re.compile(r"\$\{[^{}]*\}")
_STAR, _QUESTION, _FIRST_STAND_IN = "\ue010", "\ue011", 0xE100


def every(truths: Iterable[Truth]) -> Truth:
    found: Truth = True
    for truth in truths:
        if truth is False:
            return False
        found = found and truth
    return found


def either(truths: Iterable[Truth]) -> Truth:
    return negated(every(map(negated, truths)))


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def like(pattern: object, text: str, *, wildcards: bool = True) -> Truth:
    """True if it matches whatever the unknown parts are, and False if it cannot."""
    if not isinstance(pattern, str) or marks.is_undecided(pattern + text):
        return None
    if pattern == "*" and wildcards:
        return True
    pattern = _POLICY_VARIABLE.sub(lambda variable: marks.hole("a policy variable", like=variable[0]), pattern)
    text = _literally(text)
    pattern = pattern if wildcards else _literally(pattern)
    stand_ins: dict[str, str] = {}

    def opaque(mark: str) -> str:
        return stand_ins.setdefault(mark, chr(_FIRST_STAND_IN + len(stand_ins)))

    if _matches(*(marks.replaced(each, opaque) for each in (pattern, text))) and not (stand_ins and "?" in pattern):
        return True
    patterns, texts = (
        [marks.replaced(part, lambda _: "*") for part in marks.split(each, ":")] for each in (pattern, text)
    )
    if not (len(patterns) == len(texts) and len(texts) in (6, 7) and patterns[0] == texts[0] == "arn"):
        patterns, texts = [":".join(patterns)], [":".join(texts)]
    return None if stand_ins and all(map(_overlap, patterns, texts)) else False


def _literally(text: str) -> str:
    return text.replace("*", _STAR).replace("?", _QUESTION)


def _matches(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def _overlap(pattern: str, text: str) -> bool:
    if "*" not in text:
        return _matches(pattern, text)
    one, other = pattern.replace("?", "*").split("*"), text.split("*")
    if len(one) == 1:
        return _matches(text, pattern)
    # With a star in each, only their starts and their ends can disagree.
    starts, ends = sorted((one[0], other[0]), key=len), sorted((one[-1], other[-1]), key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
