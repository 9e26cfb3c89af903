"""Likelihoods with several maxima: many starts climb at once on a few rows, and the best on all."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.distributions.base import Start
from mlepipe.estimation.likelihood import LEVEL, Likelihood
from mlepipe.estimation.newton import Ascent, Score, ascend
from mlepipe.estimation.thinning import Thinned, is_window, joined, weights_of
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.ordering import in_order
from mlepipe.statistics.sums import SumsAt

Summing = Callable[[SumsAt], Floats]
_TRIAL_PASSES, ROUGH = 22, 1e-7
_LAG, _BEHIND = 3, 1.0  # in passes, and in log-likelihood
_PASSES = 60  # from a trial's maximum
_COPIED_ROWS, _RANKS = 1 << 18, 1 << 14  # at a time: for trials, and of the groups that get starts


class MultistartLikelihood(Likelihood):
    """A subclass takes its derivatives row by row, so that any rows can be summed."""

    def score_over(self, summing: Summing, params: Floats, informative: Floats) -> Score:
        raise NotImplementedError

    def score(self, params: Floats) -> Score:
        return self.score_over(self.sample.__getitem__, params, self.informative)

    def thinned(self) -> list[Block]:
        return self.sample[Thinned(self.observations)]

    def trials(
        self, rows: list[Block], starts: Floats, free: Mask | bool = True, bar: Numbers = np.nan
    ) -> Ascent:
        """Rough maxima of the thinned rows. The arrays are indexed by start before the group.

        With a `bar`, trials stop that gain little on it, or on a higher one that has finished.
        """
        size, count, groups = starts.shape
        params = np.where(self.ok, starts, np.nan).reshape(size, -1)
        surface = _Trials(self, rows, count, bar)
        found = ascend(
            surface, params, self.free(params) & free, passes=_TRIAL_PASSES, enough=ROUGH
        )
        return Ascent._make(np.reshape(each, (*each.shape[:-1], count, groups)) for each in found)

    def polished(self, start: Floats) -> Ascent:
        ascent = ascend(self, start, self.free(start), level=LEVEL, passes=_PASSES)
        return self.unless_flat(ascent)

    def on_edges(self, ascent: Ascent) -> Ascent:
        """A climb that has not converged may have been heading for edges, such as df = inf."""
        start, lost = ascent.params, ~ascent.converged & np.isfinite(ascent.loglik)
        if not (lost.any() and any(self.edges())):
            return ascent
        for row, edge in self.edges():
            moved = np.where(lost, start, np.nan)
            moved[row] = edge
            start = np.where(self.loglik_at(moved) > ascent.loglik - 0.01, moved, start)
        lost &= (start != ascent.params).any(axis=0)
        return ascent.replaced(lost, self.polished(np.where(lost, start, np.nan)))


class _Trials:
    """Each start of each group is a group of its own."""

    def __init__(
        self, model: MultistartLikelihood, rows: list[Block], count: int, bar: Numbers
    ) -> None:
        parts = [part.select(part.groups.argsort(kind="stable")) for part in rows]
        self._parts = [(part, np.bincount(part.groups, minlength=part.n_groups)) for part in parts]
        self._batch = 1 + _COPIED_ROWS // max(1, sum(sizes.max() for _, sizes in self._parts))
        self._model, self.moved, self._bar = model, model.moved, bar
        self.informative = np.tile(model.informative, count)
        self._heights = [np.full((count, len(model.n)), -np.inf)] * _LAG

    def score(self, params: Floats) -> Score:
        """Only of those still at work."""
        working, size = np.flatnonzero(~np.isnan(params).any(axis=0)), len(params)
        found = Score(*(np.zeros((size,) * axes + params.shape[1:]) for axes in range(3)))
        for first in range(0, len(working), self._batch):
            trials = working[first : first + self._batch]
            summing = partial(self._sums, trials % len(self._model.n))
            own = self._model.score_over(summing, params[:, trials], self.informative[trials])
            for whole, each in zip(found, own, strict=True):
                whole[..., trials] = each
        found.gradient[:, self._laggards(found.loglik, working)] = 0
        return found

    def _sums(self, groups: np.ndarray, statistic: SumsAt) -> Floats:
        state = None
        for part, sizes in self._parts:
            for piece in _rows_of(part, sizes, groups).pieces(statistic.piece_length):
                state = statistic.add(piece, state)
        assert state is not None
        return state[..., 0]

    def _laggards(self, loglik: Floats, working: np.ndarray) -> Mask:
        """Those that lie below the bar or a finished trial, and gain little on it. They stop."""
        heights, is_done = self._heights[-1].copy(), np.ones(self._heights[-1].shape, bool)
        heights.flat[working], is_done.flat[working] = np.fmax(loglik, heights.flat)[working], False
        gap = np.maximum(heights.max(axis=0, where=is_done, initial=-np.inf), self._bar) - heights
        is_slow = heights - self._heights[0] < 0.05 * gap
        self._heights = [*self._heights[1:], heights]
        return (is_slow & (gap > _BEHIND)).ravel()


def _rows_of(part: Block, sizes: np.ndarray, groups: np.ndarray) -> Block:
    """A copy of its group's rows for each entry of `groups`. The part is sorted by group."""
    firsts, sizes = (sizes.cumsum() - sizes)[groups], sizes[groups]
    codes = np.arange(len(groups)).repeat(sizes)
    rows = np.arange(len(codes)) + (firsts - sizes.cumsum() + sizes)[codes]
    return part.select(rows).replace(codes=read_only(codes), n_groups=len(groups))


def ranked_values(thinned: list[Block]) -> tuple[Floats, Floats]:
    """The thinned values in order, and their weights, by rank and group. The padding weighs 0.

    A range counts as its one end or its middle, and a count as its rate for one unit of exposure.
    """
    blocks, n_groups = [], thinned[0].n_groups
    for part in thinned:
        if not is_window(part):
            x = part.x if part.upper is None else part.x / 2 + part.upper / 2
            x = x if part.exposure is None else x / np.maximum(part.exposure, 1e-300)
            blocks.append(Block(x, weights_of(part), codes=part.groups, n_groups=n_groups))
    rows = joined(blocks)
    rows = rows.select(in_order(rows.groups, rows.x))
    sizes = np.bincount(rows.groups, minlength=n_groups)
    ranks = np.arange(rows.x.size) - (sizes.cumsum() - sizes)[rows.groups]
    values, weights = np.full((sizes.max(), n_groups), -np.inf), np.zeros((sizes.max(), n_groups))
    values[ranks, rows.groups], weights[ranks, rows.groups] = rows.x, rows.weights
    return np.maximum.accumulate(values), weights


def in_batches(starts: Callable[..., Start], *by_group: Floats) -> Start:
    """The `starts` of arrays that end in the groups. The first holds ranked values, and the work
    takes a copy of those for every start."""
    ranks, count = by_group[0].shape
    step = 1 + _RANKS // ranks
    batches = ([each[..., g : g + step] for each in by_group] for g in range(0, count, step))
    return list(np.concatenate([np.broadcast_arrays(*starts(*each)) for each in batches], axis=-1))


class WeightedSummary:
    """The `Summary` of values in order along the first axis. Further axes act as groups."""

    def __init__(
        self, values: Floats, weights: Floats, fixed: Mapping[str, float], tied_sd: Floats
    ) -> None:
        """`tied_sd` stands in for a deviation of 0."""
        self._values, self._weights = np.broadcast_arrays(values, weights)
        self.fixed, self.n = fixed, self._weights.sum(axis=0)
        self.mean, sd = self._moments(self._values)
        self.sd = np.where(sd > 1e-14 * abs(self.mean), sd, tied_sd)

    def _moments(self, values: Floats) -> tuple[Floats, Floats]:
        shares = np.where(np.isfinite(values), self._weights, 0.0)
        shares, values = shares / shares.sum(axis=0), np.where(shares > 0, values, 0.0)
        mean = (shares * values).sum(axis=0)
        gaps = np.sqrt(shares) * abs(values - mean)
        largest = gaps.max(axis=0) + np.finfo(float).tiny
        return mean, largest * np.sqrt(((gaps / largest) ** 2).sum(axis=0))

    @cached_property
    def _log_moments(self) -> tuple[Floats, Floats]:
        return self._moments(np.log(self._values))

    @property
    def log_mean(self) -> Floats:
        return self._log_moments[0]

    @property
    def log_sd(self) -> Floats:
        return np.where(self._log_moments[1] > 1e-14, self._log_moments[1], self.sd / self.mean)

    @property
    def low(self) -> Floats:
        return self._values.min(axis=0, where=self._weights > 0, initial=np.inf)

    @property
    def high(self) -> Floats:
        return self._values.max(axis=0, where=self._weights > 0, initial=-np.inf)

    def quantiles(self, q: Sequence[float], slack: float) -> Floats:
        reached = self._weights.cumsum(axis=0)
        ranks = np.array([((reached >= p * self.n) & (reached > 0)).argmax(axis=0) for p in q])
        return np.take_along_axis(self._values, ranks, axis=0)
