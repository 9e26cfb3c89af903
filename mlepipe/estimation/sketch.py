"""One pass over a sample that keeps all that any smooth likelihood needs of it.

Exact values, lower ends and upper ends each add a sum of one function of one variable, and so do
the truncation bounds. Each is a series of a quadrature. Rows with two ends are tabulated.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.support import REALS
from mlepipe.estimation.observations import Observations
from mlepipe.sources.base import Binding
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, kernel
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.sketch.pairs import NO_PAIRS, Pairs, distinct_pairs, merged_pairs
from mlepipe.statistics.sketch.points import Points
from mlepipe.statistics.sketch.quadrature import N_SERIES, Condenser, Quadrature

EXACT, LOWER_END, UPPER_END = range(N_SERIES)
MOST_NODES = 1 << 22  # as where a stream has a great many small groups
_PIECE = 1 << 19  # shorter ones leave the threads queueing for the interpreter lock


class Ends(NamedTuple):
    """Ranges that include both their ends."""

    single: Quadrature = Quadrature()
    double: Pairs | None = NO_PAIRS  # None once they are too many


class Sketched(NamedTuple):
    extent: Floats  # the state of `EXTENT`
    rows: Ends = Ends()
    windows: Ends = Ends()  # where the rows have their own

    @property
    def is_whole(self) -> bool:
        """Whether it has had room for everything."""
        return self.rows.double is not None and self.windows.double is not None

    @property
    def is_lossless(self) -> bool:
        return self.rows.single.check is None and self.windows.single.check is None


_LOST = Ends(double=None)


class _OpenEnds:
    def __init__(self, single: Condenser) -> None:
        self.single = single
        self.double: Pairs | None = NO_PAIRS

    def points_of(self, block: Block, lower: Floats, upper: Floats) -> Points:
        """Keeps the rows that have two ends, and returns the others."""
        x, series, weights = np.empty(len(lower)), np.empty(len(lower), np.uint8), block.weights
        if doubles := _sort_ends(*map(as_doubles, (block.x, lower, upper)), x, series):
            lower = np.where(np.isnan(block.x), np.nan, lower) if np.isnan(block.x).any() else lower
            pairs = distinct_pairs(lower, upper, weights, block.codes, block.n_groups)
            self.double = merged_pairs([self.double, pairs], block.n_groups)
        points = Points(x, weights, block.codes, series)
        return points.select(np.flatnonzero(x == x)) if 2 * doubles > len(x) else points

    def closed(self) -> Ends:
        return _LOST if self.double is None else Ends(self.single.close(), self.double)


@dataclass
class _Open:
    extent: Floats
    rows: _OpenEnds
    windows: _OpenEnds


@dataclass(frozen=True)
class Sketch(Statistic):
    binding: Binding
    origins: tuple[float, ...] = ()  # by group; nodes are measured from it, and lie densest there
    rows_per_group, task_factor, takes_flags = 1 << 13, 2, True

    def reduce(self, block: Block) -> Sketched:
        return self.closed(self.extend(None, block))

    def extend(self, state: _Open | None, block: Block) -> _Open:
        size, binding = block.n_groups, self.binding
        if state is None:
            series = N_SERIES if binding.is_censored else 1, N_SERIES
            ends = (_OpenEnds(self.condenser(size, count)) for count in series)
            state = _Open(np.zeros((size, 6)), *ends)
        if state.rows.double is None or state.windows.double is None:
            return state
        with np.errstate(all="ignore"):
            if binding.has_own_windows:
                bounds = Observations(binding, REALS).bounds(block)
                lower, upper = (np.broadcast_to(end, block.x.shape) for end in bounds)
                windows = self._measured(state.windows.points_of(block, lower, upper))
                list(state.windows.single.pieces(windows))
            points = self._measured(self._points(state.rows, block))
            for piece in state.rows.single.pieces(points):
                if piece.stop >= len(points.x):  # rows with two ends may have been left out
                    piece = slice(piece.start, None)
                own = block.select(piece).replace(dropped=None if piece.start else block.dropped)
                state.extent = EXTENT.merge(state.extent, EXTENT.reduce(own))
        return state

    def condenser(self, n_groups: int, n_series: int) -> Condenser:
        return Condenser(n_groups, n_series, max(_PIECE, 64 * n_groups))

    def _measured(self, points: Points) -> Points:
        if not self.origins:
            return points
        origins = np.array(self.origins)[0 if points.groups is None else points.groups]
        return points._replace(x=points.x - origins)

    def _points(self, kept: _OpenEnds, block: Block) -> Points:
        binding = self.binding
        if not binding.is_censored:
            return Points(block.x, block.weights, block.codes)
        if not (binding.has_ranges or binding.has_own_windows):
            series = np.zeros(block.x.size, np.uint8)
            if block.event is not None:
                series = (block.event == 0).view(np.uint8)
            if block.left_censored is not None:
                series = np.maximum(series, UPPER_END * (block.left_censored == 1).view(np.uint8))
            return Points(block.x, block.weights, block.codes, series)
        observations = Observations(binding, REALS)
        lower, upper = observations.seen(block)
        if binding.has_own_windows:  # they are kept apart from their rows, so cut to them now
            below, above = observations.bounds(block)
            is_range = lower != upper
            lower = np.where(lower < below, just_under(below), lower)
            upper = np.minimum(upper, above)
            # A censored count that is cut to one value still counts as censored.
            lower = np.where(is_range & (lower == upper), np.nextafter(lower, -np.inf), lower)
        return kept.points_of(block, lower, upper)

    def closed(self, state: _Open) -> Sketched:
        with np.errstate(all="ignore"):
            return Sketched(state.extent, state.rows.closed(), state.windows.closed())

    def merge(self, earlier: Sketched, later: Sketched) -> Sketched:
        size, both = len(later.extent), []
        for first, second in zip(earlier[1:], later[1:], strict=True):
            double = merged_pairs([first.double, second.double], size)
            with np.errstate(all="ignore"):
                single = first.single.plus(second.single).kept_small(size)
            both.append(
                _LOST if double is None or single.size > MOST_NODES else Ends(single, double)
            )
        return Sketched(EXTENT.merge(earlier.extent, later.extent), *both)

    def widen(self, state: Sketched, n_groups: int) -> Sketched:
        return state._replace(extent=EXTENT.widen(state.extent, n_groups))

    def pooled(self, state: Sketched, groups: np.ndarray) -> Sketched:
        chosen = np.zeros(len(state.extent), bool)
        chosen[groups] = True

        def own(rows: Any) -> Any:
            kept = np.flatnonzero(chosen[rows.groups])
            return rows._make(each[kept] for each in rows)._replace(groups=0 * rows.groups[kept])

        def ends(single: Quadrature, double: Pairs | None) -> Ends:
            main, check = (rule and tuple(map(own, rule)) for rule in (single.main, single.check))
            return Ends(Quadrature(main or (), check), double and own(double))

        return Sketched(EXTENT.pooled(state.extent, groups), *(ends(*each) for each in state[1:]))


def just_under(bound: Numbers) -> Floats:
    """A bound of 0 includes the exact zeros, where a lower end of 0 would not."""
    return np.where(np.equal(bound, 0), np.nextafter(0, -1), bound)


@kernel
def _sort_ends(present: Floats, lower: Floats, upper: Floats, x: Floats, series: np.ndarray) -> int:
    """Gives each row its one end, or else NaN. Counts those that have two."""
    doubles = 0
    for i in range(x.size):
        a, b = lower[i], upper[i]
        has_lower, has_upper = a > -np.inf, b < np.inf
        series[i] = EXACT if a == b else LOWER_END if has_lower else UPPER_END
        is_single = ((a == b) | (has_lower != has_upper)) & (present[i] == present[i])
        x[i] = (a if has_lower else b) if is_single else np.nan
        doubles += has_lower & has_upper & (a != b)
    return doubles
