"""The likelihoods of the families between two ends, with a mode."""

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.copies import Copies
from mlepipe.estimation.differences import differentiate_finely, relative_to_first
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.kinked import KinkedLikelihood, is_below
from mlepipe.estimation.likelihood import LEVEL
from mlepipe.estimation.limits import WideLikelihood
from mlepipe.estimation.newton import Ascent, Score, ascend
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import SumsAt

_A, _MODE, _B = range(3)
_FEWEST, _MOST, _WORK = 24, 256, 60_000  # modes at once; and modes times rows, between those
_ANCHORS, _FINALISTS = 10, 6
_EXACT = 1e-11  # a gain for each row, which the last step squares
_CELLS = 3  # on each side of the best mode, for the next round
_MANY_ROWS = 5000  # from here the ends hardly depend on the mode, so all modes share them


class SmoothPeakLikelihood(WideLikelihood):
    small_sample = 40


class PeakLikelihood(WideLikelihood, KinkedLikelihood):
    """Each value of the data may be a triangular's mode that is a maximum. With the mode held the
    likelihood is smooth, so many modes are tried at once, ever closer around the best."""

    def sketch_doubt(self, estimates: Estimates) -> Floats:
        """The mode is one of the values, which only the rows have."""
        return np.inf + self.n

    def _from_sketch(self) -> None:
        """Its mode only narrows the search."""

    def search(self) -> Ascent:
        best = np.where(
            self.ok, self.with_fixed(next(self.distribution.starts(self.summary()))), np.nan
        )
        if "mode" in self.fixed:
            best = self._best_of(best, best[_MODE][None])[0]
        else:
            best = self._among_values(best)
        if not self.sample.binding.is_complete:  # the mode may lie between two values
            return self.ascent_from(list(best), self.ok)
        loglik = self.loglik_at(best)
        is_found = np.isfinite(loglik)
        return Ascent(best, loglik, self._information(best), is_found, is_found)

    def _among_values(self, best: Floats) -> Floats:
        last, most = np.maximum(self.n - 1, 1), self.n[self.ok].max()
        count = int(min(np.clip(_WORK / most, _FEWEST, _MOST), most))
        low, high, groups = 0 * last, last, np.arange(len(last))
        if self.on_sketch and self.on_sketch.converged[self.ok].all():
            best, centre = self.on_sketch.params, self._rank_of(self.on_sketch.params[_MODE])
            low, high = np.round(np.clip([centre - last / 100, centre + last / 100], 0, last))
            best = self.distribution.moved(best, 1e-3 * np.array([[-1], [0], [1]]) * ~self.held)
        while True:
            ranks = np.round(np.linspace(low, high, max(count, 2)))
            modes = observed_quantiles(self.sample, (ranks / last).T, self.ok)
            best, place = self._best_of(best, modes)
            if not (high - low >= count)[self.ok].any():
                return best
            reach = np.ceil(_CELLS * (high - low) / (count - 1))
            centre = ranks[place, groups]
            low, high = np.maximum(centre - reach, 0), np.minimum(centre + reach, last)

    def _rank_of(self, mode: Floats) -> Floats:
        return self.sample[SumsAt(is_below, mode[None])][0]

    def _best_of(self, start: Floats, modes: Floats) -> tuple[Floats, np.ndarray]:
        """The highest point with one of these modes, and that mode's place."""
        points = np.repeat(start[:, None], len(modes), axis=1)
        points[_MODE] = modes
        if self.sample.binding.is_complete and not self.fixed:  # there the limits do better
            extent = self.summary()
            points[_MODE, (modes == extent.low) | (modes == extent.high)] = np.nan
        if self.n[self.ok].max() < _MANY_ROWS:
            return self._best_of_few_rows(points)
        for _ in range(1 if self.on_sketch else 2):
            best, _, place = self.highest(points)
            best = self._with_best_ends(best[:, None])[:, 0]
            points[[_A, _B]] = best[[_A, _B], None]
        return best, place

    def _best_of_few_rows(self, points: Floats) -> tuple[Floats, np.ndarray]:
        """The best ends change slowly with the mode. They are found for some modes, interpolated
        for all, and found again for the most likely."""
        count, groups = points.shape[1], np.arange(points.shape[2])
        places = np.arange(count)[:, None] + 0 * groups
        if count > _ANCHORS + _FINALISTS:
            knots = np.round(1 + (count - 3) * np.sin(np.linspace(0, np.pi / 2, _ANCHORS)) ** 2)
            knots = np.unique(knots).astype(int)
            anchors = self._with_best_ends(points[:, knots], enough=1e-4)
            weights = np.array(
                [np.interp(range(count), knots, unit) for unit in np.eye(len(knots))]
            )
            for row in {_A, _B} - set(np.flatnonzero(self.held)):
                points[row] = weights.T @ np.where(
                    np.isnan(anchors[row]), points[row, knots], anchors[row]
                )
            places = np.argsort(-np.fmax(self.logliks(points), -np.inf), axis=0)[:_FINALISTS]
        best, _, place = self.highest(self._with_best_ends(points[:, places, groups]))
        return best, places[place, groups]

    def _with_best_ends(self, points: Floats, enough: float = _EXACT) -> Floats:
        start, copies = points.reshape(len(points), -1), Copies(self, points.shape[1])
        free = np.broadcast_to(self._free_ends[:, None], start.shape)
        return ascend(copies, start, free, level=LEVEL, enough=enough).params.reshape(points.shape)

    @property
    def _free_ends(self) -> Mask:
        return ~self.held[:, 0] & (np.arange(3) != _MODE)

    def scores(self, points: Floats) -> Score:
        """In the ends alone, and in one pass."""
        if self.sample.binding.is_complete:
            return self._scores_of_values(points)

        def changes(steps: Floats) -> Floats:
            moved = self.distribution.moved(points.reshape(3, 1, -1), steps)
            logliks = self.logliks(moved.reshape(3, -1, len(self.n)))
            return relative_to_first(logliks.reshape(steps.shape[1:]))

        rows, fineness = np.tile(self.informative, points.shape[1]), np.ravel(self.fineness(points))
        found = differentiate_finely(changes, self._free_ends, rows, fineness)
        return Score._make(each.reshape(*each.shape[:-1], *points.shape[1:]) for each in found)

    def _scores_of_values(self, points: Floats) -> Score:
        sums = self.sums_at(_height_terms, points).reshape(5, *points.shape[1:])
        (a, mode, b), (log_height, *slopes, by_a, by_b) = points, sums
        gradient, hessian = np.zeros(points.shape), np.zeros((3, *points.shape))
        gradient[[_A, _B]] = slopes[0] + self.n, slopes[1] - self.n
        hessian[_A, _A], hessian[_B, _B] = by_a + self.n, by_b + self.n
        hessian[_A, _B] = hessian[_B, _A] = -self.n
        is_ordered = (a <= mode) & (mode <= b)
        loglik = np.where(is_ordered, log_height + self.n * np.log(2 / (b - a)), np.nan)
        return Score(loglik, gradient, hessian)


def _height_terms(block: Block, a: Floats, mode: Floats, b: Floats) -> Floats:
    """The log of the density's share of its peak, and two derivatives of that in each end."""
    x, is_rising = block.x, block.x < mode
    end = np.where(is_rising, a, b)
    near, far = (b - a) / (end - x), (b - a) / (end - mode)
    slope = np.where(x == mode, 0.0, near - far)
    log, bend = elementary.log(np.fmin(far / near, 1)), -slope * (near + far)
    by_a = is_rising * slope, is_rising * bend
    return np.concatenate([log, by_a[0], slope - by_a[0], by_a[1], bend - by_a[1]])
