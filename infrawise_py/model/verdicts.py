"""How bad a finding is, and how much of a rule could be decided."""

from enum import StrEnum
from typing import Literal

CoverageStatus = Literal["checked", "partial", "blocked", "not-applicable", "not-run"]


class Severity(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    VERIFY = "verify"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {Severity.HIGH: 3, Severity.MEDIUM: 2, Severity.LOW: 1, Severity.VERIFY: 0}
