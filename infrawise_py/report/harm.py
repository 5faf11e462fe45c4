"""Tells whether a finding has got worse where it already was: as a whole, and in each case of each deployment."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from infrawise_py.model.verdicts import Worse
from infrawise_py.report.checks import Failure, Harm
from infrawise_py.report.types import Finding


def overlap(case: Mapping[str, str], other: Mapping[str, str]) -> bool:
    """Tells whether two cases of a deployment's inputs can hold at once."""
    return all(other.get(name, value) == value for name, value in case.items())


class Growth(NamedTuple):
    """Measures a finding against the values with which it was last reported as new or worsened.

    That catches a slow climb, and does not take the end of a pause for one.
    """

    worse: Worse | None
    is_paused: bool

    def compared(self, before: Finding, now: Finding, *, is_wider: bool) -> Finding:
        """Returns `now` marked as worsened or unchanged. `is_wider` says that it has reached another deployment."""
        last_reported = _as_a_whole(before).reported_values or before.values
        if is_wider or _has_begun_anew(before, now) or self._has_grown_anywhere(before, now, last_reported):
            shown = last_reported if last_reported != now.values else None
            return replace(now, change="worsened", reported_values=shown, reported_severity=None)
        whole = self._remembering([_as_a_whole(before)], _as_a_whole(now))
        failures = []
        for failure in now.fails_in:
            harms = [self._remembering(_earlier_harms(before, now, failure, harm), harm) for harm in failure.harms]
            failures.append(replace(failure, harms=harms))
        return replace(
            now,
            change="unchanged",
            reported_values=whole.reported_values,
            reported_severity=whole.reported_severity,
            fails_in=failures,
        )

    def _has_grown_anywhere(self, before: Finding, now: Finding, last_reported: str) -> bool:
        """Tells whether the finding has grown in any case of any deployment, or as a whole."""
        pairs = []
        for failure in now.fails_in:
            for harm in failure.harms:
                pairs.append((_earlier_harms(before, now, failure, harm), harm))
        whole_now = _as_a_whole(now)
        if pairs and all(earlier for earlier, _ in pairs):
            # The whole shows the values of one deployment, and perhaps not the same one as before.
            whole_now = replace(whole_now, values=last_reported)
        if now.rule_severity is not None:  # The configuration sets its severity, in every deployment.
            pairs = [(earlier, replace(harm, severity=earlier[0].severity)) for earlier, harm in pairs if earlier]
        if any(self._has_grown_in_its_case(earlier, harm) for earlier, harm in pairs):
            return True
        return self._has_grown(_as_a_whole(before), whole_now)

    def _has_grown_in_its_case(self, earlier: list[Harm], now: Harm) -> bool:
        """Compares one case with the earlier cases that overlap it.

        A case can cover several earlier ones, once the input that told them apart changes nothing.
        """
        covered = [old for old in earlier if now.case.items() <= old.case.items()]
        if covered:
            return any(self._has_grown(old, now) for old in covered)
        return bool(earlier) and all(self._has_grown(old, now) for old in earlier)

    def _has_grown(self, before: Harm, now: Harm) -> bool:
        severity = before.reported_severity or before.severity
        if now.severity is not severity:
            return now.severity.rank > severity.rank
        return self.worse is not None and self.worse.holds(before.reported_values or before.values, now.values)

    def _remembering(self, earlier: list[Harm], now: Harm) -> Harm:
        """Adds the last reported values while they creep up, and the last severity while a pause lowers it."""
        if not earlier:
            return now
        severity = earlier[0].reported_severity or earlier[0].severity
        since = earlier[0].reported_values or earlier[0].values
        is_lowered = self.is_paused and now.severity.rank < severity.rank
        creeps = self.worse is not None and self.worse.holds(since, now.values, slack=False)
        return replace(
            now, reported_severity=severity if is_lowered else None, reported_values=since if creeps else None
        )


def _has_begun_anew(before: Finding, now: Finding) -> bool:
    """Tells whether harm is observed that the earlier report measured and did not see, or saw come to an end."""
    if now.observed is None:
        return False
    if before.observed is None:
        return before.traffic is not None
    return before.observed.until is not None and now.observed.until is None


def _as_a_whole(finding: Finding) -> Harm:
    return Harm(
        severity=finding.severity,
        values=finding.values,
        reported_severity=finding.reported_severity,
        reported_values=finding.reported_values if finding.change == "unchanged" else None,
    )


def _earlier_harms(before: Finding, now: Finding, failure: Failure, harm: Harm) -> list[Harm]:
    """Returns the earlier harms in the same case.

    They are those of the same deployment, or else of any that may have been renamed to it.
    """
    same = [old for old in before.fails_in if old.deployment == failure.deployment]
    if not same:
        current = {other.deployment for other in now.fails_in}
        left = [old for old in before.fails_in if old.deployment not in current]
        same = [old for old in left if old.deployment.short_name == failure.deployment.short_name] or left
    return [earlier for old in same for earlier in old.harms if overlap(earlier.case, harm.case)]
