"""Finds when too large a share of something went wrong, such as of a function's runs or a queue's receives."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws.measuring.onsets import CALM
from infrawise_py.providers.aws.measuring.series import STEP, Series, charts

_CLEAR_SHARES = (0.5, 0.25)


def excess(series: Series, other: Series) -> list[float]:
    """Subtracts one counter from another. A period can be negative, where it makes up for the one before."""
    return [count - less for count, less in zip(series.counts, other.counts, strict=True)]


class Share(NamedTuple):
    """Says how much of a whole must go wrong, from some onset until now, for that to be trouble."""

    fraction: float
    fewest: int

    def may_be_reached(self, bad: Sequence[float], whole: Series) -> bool:
        """Tells from coarse points whether fine ones could show it. It may have begun at the very end of a period."""
        steps = (whole.edges[1] - whole.edges[0]) / STEP
        bad_since = whole_after = 0.0
        for bad_here, whole_here in zip(reversed(bad), reversed(whole.counts), strict=True):
            bad_since += bad_here
            if bad_since >= max(self.fewest, self.fraction * (whole_after + whole_here / steps)):
                return True
            whole_after += whole_here
        return False

    def is_reached(self, bad: Sequence[float], whole: Series) -> bool:
        """Tells whether it holds from the start of some period until now."""
        sums = zip(accumulate(reversed(bad)), accumulate(reversed(whole.counts)), strict=True)
        return any(bad_since >= max(self.fewest, self.fraction * whole_since) for bad_since, whole_since in sums)

    def spell(self, bad: Sequence[float], whole: Series) -> "Spell | None":
        """Finds the onset. A clear failure is looked for first, so that an earlier blip is not taken for its start."""
        for fraction in (*(clear for clear in _CLEAR_SHARES if clear > self.fraction), self.fraction):
            excess = [part - fraction * total for part, total in zip(bad, whole.counts, strict=True)]
            length, most = _best_prefix(excess[::-1])
            start = len(bad) - length
            while start and bad[start - 1] > 0 and bad[start - 1] >= self.fraction * whole.counts[start - 1]:
                start -= 1
            if most >= 0 and sum(bad[start:]) >= self.fewest:
                return self._from(self._earliest_alike(start, bad, whole), bad, whole)
        return None

    def _earliest_alike(self, start: int, bad: Sequence[float], whole: Series) -> int:
        """Moves an onset back over a time that was half as bad or worse, since any share has its worse moments."""
        if start == 0:
            return 0
        fraction = max(sum(bad[start:]) / max(sum(whole.counts[start:]), 1) / 2, self.fraction)
        before = [part - fraction * total for part, total in zip(bad[:start], whole.counts[:start], strict=True)]
        length, most = _best_prefix(before[::-1])
        return start - length if most >= self.fewest else start

    def burst(self, bad: Sequence[float], whole: Series) -> "Spell | None":
        """Finds the worst stretch, however well things have gone since."""
        excess = [part - self.fraction * total for part, total in zip(bad, whole.counts, strict=True)]
        lowest = best = 0.0
        start = end = candidate = 0
        for position, running in enumerate(accumulate(excess), 1):
            if running <= lowest:
                lowest, candidate = running, position
            elif running - lowest > best:
                best, start, end = running - lowest, candidate, position
        return self._from(start, bad, whole) if sum(bad[start:end]) >= self.fewest else None

    def _from(self, start: int, bad: Sequence[float], whole: Series) -> "Spell":
        totals = whole.counts
        length, _ = _best_prefix([bad[index] - self.fraction / 2 * totals[index] for index in range(start, len(bad))])
        end = start + length
        # A few good runs prove nothing where most were good anyway.
        expected_after = sum(totals[end:]) * sum(bad[start:end]) / max(sum(totals[start:end]), 1)
        has_stopped = whole.end - whole.edges[end] >= CALM and expected_after >= 3
        before = sum(totals[:start])
        began_earlier = before <= whole.total / 10 and sum(bad[:start]) >= self.fraction / 2 * before
        return Spell.between(start, end if has_stopped else None, bad, whole, began_earlier=began_earlier)


class Spell(NamedTuple):
    """Holds the positions between which a share was too high, and the sums between them."""

    start: int
    end: int | None  # None while it goes on.
    bad: int
    whole: int
    began_earlier: bool  # Nothing before it shows that all was well.

    @staticmethod
    def between(start: int, end: int | None, bad: Sequence[float], whole: Series, *, began_earlier: bool) -> "Spell":
        return Spell(start, end, round(sum(bad[start:end])), round(sum(whole.counts[start:end])), began_earlier)

    def seconds(self, series: Series) -> int:
        return (series.end if self.end is None else series.edges[self.end]) - series.edges[self.start]

    def symptom(self, *series: Series) -> Symptom:
        since = series[0].time(self.start)
        return Symptom(
            since=since,
            until=None if self.end is None else series[0].time(self.end),
            began_earlier=self.began_earlier and self.start <= 1,
            count=self.bad,
            out_of=max(self.whole, self.bad),
            series=charts(since, *series),
        )


def _best_prefix(amounts: Sequence[float]) -> tuple[int, float]:
    """Returns the length of the shortest prefix that has the greatest sum, and that sum."""
    sums = list(accumulate(amounts))
    most = max(sums)
    return sums.index(most) + 1, most
