"""The nonparametric maximum-likelihood estimate of censored and truncated values, by group.

It is Turnbull's. Kaplan and Meier's, its reverse and the truncated product-limit are special cases.
"""

from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.estimation import turnbull
from mlepipe.estimation.ranges import Ranges, running_sums
from mlepipe.estimation.spans import supported_span
from mlepipe.estimation.turnbull import Runs
from mlepipe.statistics.ordering import in_order

_NEGLIGIBLE = 1e-12


class Steps(NamedTuple):
    """A distribution function by group, which rises to `after` somewhere in `(low, high]`.

    It is flat between its steps, and says nothing inside them. It is conditional on
    `(lower, upper]`, which has one entry for each group.
    """

    group: np.ndarray
    low: np.ndarray
    high: np.ndarray
    after: np.ndarray
    variance: np.ndarray  # of `after`, roughly
    lower: np.ndarray
    upper: np.ndarray

    @property
    def is_first(self) -> np.ndarray:
        return np.diff(self.group, prepend=-1) > 0

    @property
    def is_last(self) -> np.ndarray:
        return np.diff(self.group, append=len(self.lower)) > 0

    @property
    def before(self) -> np.ndarray:
        before = np.zeros(len(self.after))
        before[1:] = np.where(self.group[1:] > self.group[:-1], 0.0, self.after[:-1])
        return before

    def around(self, x: Floats) -> np.ndarray:
        """The step of one group that has x strictly inside it; −1 where none has."""
        step = np.minimum(self.high.searchsorted(x), len(self.high) - 1)
        return np.where((self.low[step] < x) & (x < self.high[step]), step, -1)

    def select(self, steps: np.ndarray | slice) -> "Steps":
        return self._replace(**{name: getattr(self, name)[steps] for name in self._fields[:5]})

    def within(self, since: Numbers, until: Numbers) -> "Steps":
        """With one open step in place of all that lie before `since`, and one after `until`."""
        early, late = self.high <= since, self.low >= until
        is_inside = ~early & ~late
        # A step that lies across either limit stays whole.
        follows = np.where(np.roll(is_inside, 1) & ~self.is_first, np.roll(self.high, 1), -np.inf)
        precedes = np.where(np.roll(is_inside, -1) & ~self.is_last, np.roll(self.low, -1), np.inf)
        lower, upper = self.lower[self.group], self.upper[self.group]
        merged = self._replace(
            low=np.select([early, late], [lower, np.maximum(until, follows)], self.low),
            high=np.select([early, late], [np.minimum(since, precedes), upper], self.high),
            after=np.where(late, 1.0, self.after),
        )
        last_early = early & (self.is_last | ~np.roll(early, -1))
        return merged.select(is_inside | last_early | (late & (self.is_first | ~np.roll(late, 1))))

    def of(self, group: int) -> "Steps":
        own, one = self.select(slice(*self.group.searchsorted([group, group + 1]))), [group]
        return own._replace(group=own.group - group, lower=self.lower[one], upper=self.upper[one])


class Innermost(NamedTuple):
    """The intervals that can hold mass, and the runs of them that the ranges and windows are."""

    cells: Ranges  # their weight is their mass
    ranges: Runs
    windows: Runs


def innermost(ranges: Ranges, windows: Ranges, n_groups: int, tolerance: float = 1e-9) -> Innermost:
    """The estimate itself, conditional on the union of the windows."""
    # Mass gains by moving past the start of a range or the end of a window, and loses by moving
    # past the other two. So it lies where one of the former is followed by one of the latter.
    parts = ranges.upper, windows.lower, ranges.lower, windows.upper
    group, ends = np.concatenate([ranges.group, windows.group] * 2), np.concatenate(parts)
    order = in_order(group, ends)
    opens, group, ends = order >= len(order) // 2, group[order], ends[order]
    begins = np.append(opens[:-1] & ~opens[1:] & (group[:-1] == group[1:]), False)[: len(order)]
    passed = np.empty_like(order)
    passed[order] = begins.cumsum() - begins
    stop, entry, first, close = np.split(passed, np.cumsum([len(part) for part in parts[:-1]]))
    seen, seeable = Runs(first, stop, ranges.weight), Runs(entry, close, windows.weight)

    at, edges = np.flatnonzero(begins), np.arange(n_groups + 1)
    cuts = group[at].searchsorted(edges)
    # The solver has a closed form for delayed entry with right-censoring, so it is shown the mirror
    # image of their opposites.
    is_mirrored = _leaning(seen, seeable, ranges.group, windows.group, cuts) < 0

    def local(runs: Runs, owner: np.ndarray) -> tuple[Runs, np.ndarray]:
        start, end, flip = cuts[owner], cuts[owner + 1], is_mirrored[owner]
        first = np.where(flip, end - runs.stop, runs.first - start)
        own = Runs(first, first + runs.stop - runs.first, np.array(runs.weight, float))
        return own, owner.searchsorted(edges)

    mass = turnbull.maximize(
        cuts, *local(seen, ranges.group), *local(seeable, windows.group), tolerance
    )
    owner, cell = group[at], np.arange(len(at))
    mass = mass[np.where(is_mirrored[owner], cuts[owner] + cuts[owner + 1] - 1 - cell, cell)]
    return Innermost(Ranges(owner, ends[at], ends[at + 1], mass), seen, seeable)


def _leaning(
    ranges: Runs, windows: Runs, owner: np.ndarray, window_owner: np.ndarray, cuts: np.ndarray
) -> np.ndarray:
    """By group, positive if truncation is mostly below, or else censoring mostly to the right."""
    n_groups = len(cuts) - 1

    def balance(runs: Runs, group: np.ndarray) -> np.ndarray:
        upwards = 1.0 * (runs.stop == cuts[group + 1]) - (runs.first == cuts[group])
        return np.bincount(group, upwards * runs.weight, n_groups)

    wide = ranges._replace(weight=ranges.weight * (ranges.stop - ranges.first > 1))
    truncation = balance(windows, window_owner)
    return np.where(truncation != 0, truncation, balance(wide, owner))


def estimate(ranges: Ranges, windows: Ranges, n_groups: int, tolerance: float = 1e-9) -> Steps:
    """The estimate where the risk sets support it. Every range must lie in its own window."""
    windows = windows.pooled()  # mostly all rows share one
    span = supported_span(ranges, windows, n_groups)
    found = innermost(ranges, windows, n_groups, tolerance)
    group, low, high, mass = found.cells
    inside = (low >= span.lower[group]) & (high <= span.upper[group])
    total = np.bincount(group, mass * inside, n_groups)[group]
    mass = np.divide(mass, total, out=np.zeros(len(mass)), where=inside & (total > 0))
    mass[mass < _NEGLIGIBLE] = 0
    after = np.minimum(running_sums(group, mass), 1)
    steps = Steps(group, low, high, after, _variance(found, mass, after), span.lower, span.upper)
    steps = steps.select(mass > 0)
    # The last step ends at 1 for certain, but where it lies is as unsure as the level before it.
    is_last = steps.is_last
    variance = np.where(is_last & ~steps.is_first, np.roll(steps.variance, 1), steps.variance)
    steps = steps._replace(after=np.where(is_last, 1.0, steps.after), variance=variance)
    return steps.within(span.since[steps.group], span.until[steps.group])


def _variance(found: Innermost, mass: np.ndarray, after: np.ndarray) -> np.ndarray:
    """From three variances, each of which takes part of the truth as known, and so is too small.

    Two are Greenwood's, from either end. The third is that of one level with all others fixed,
    which is what counts when each row was inspected once.
    """
    group, size = found.cells.group, len(mass)
    upwards = _greenwood(group, mass, found.ranges, found.windows)
    mirrored = (Runs(size - runs.stop, size - runs.first, runs.weight) for runs in found[1:])
    downwards = _greenwood(group.max(initial=0) - group[::-1], mass[::-1], *mirrored)[::-1]

    first, stop, weight = found.ranges
    level = np.append(0, (mass > 0).cumsum())  # cells without mass share their neighbour's
    probability = after[stop - 1] - after[first] + mass[first]
    bend = weight / np.maximum(probability, _NEGLIGIBLE) ** 2 * (level[stop] > level[first])
    starts_late, ends_early = after[first] - mass[first] > 1e-9, after[stop - 1] < 1 - 1e-9
    bend /= 1 + (starts_late & ends_early)  # its other end is as unsure as this one
    information = np.bincount(level[stop], bend, size + 1)
    information += np.bincount(level[first], bend * starts_late, size + 1)
    local = 1 / np.maximum(information[level[1:]], 1)
    return np.hypot(np.maximum(upwards, np.roll(downwards, -1)), local)


def _greenwood(group: np.ndarray, mass: np.ndarray, ranges: Runs, windows: Runs) -> np.ndarray:
    size = len(mass)
    is_open = np.append(group[1:] != group[:-1], True)[ranges.stop - 1]
    leaving = np.bincount(np.where(is_open, ranges.first, ranges.stop), ranges.weight, size + 1)
    at_risk = (np.bincount(windows.first, windows.weight, size + 1) - leaving).cumsum()[:-1]
    return greenwood(group, mass, 1 - running_sums(group, mass), at_risk)


def greenwood(
    group: np.ndarray, mass: np.ndarray, survival: np.ndarray, at_risk: np.ndarray
) -> np.ndarray:
    """The variance of a product-limit estimate, which has this `survival` after each `mass`."""
    odds = np.divide(mass, survival, out=np.zeros(len(mass)), where=survival > 1e-9)
    return survival**2 * running_sums(group, odds / np.maximum(at_risk, 1))
