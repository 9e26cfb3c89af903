"""The likelihoods of the families between two ends, with a mode."""

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.differences import differentiate_finely
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.kinked import KinkedLikelihood, is_below, without_derivatives
from mlepipe.estimation.likelihood import LEVEL
from mlepipe.estimation.limits import WideLikelihood
from mlepipe.estimation.newton import Ascent, Score, Surface, ascend
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics.sums import SumsAt

_A, _MODE, _B = range(3)
_FEWEST, _MOST, _WORK = 24, 256, 60_000  # modes at once; and modes times rows, between those
_ANCHORS, _FINALISTS = 10, 6
_PASSES = 15
_CELLS = 3  # on each side of the best mode, for the next round
_MANY_ROWS = 5000  # from here the ends hardly depend on the mode, so all modes share them


class SmoothPeakLikelihood(WideLikelihood):
    small_sample = 40

    def climb(self, surface: Surface, start: Floats, free: Mask) -> Ascent:
        """A section may be highest against a wall, where an end meets the mode or a value."""
        if surface is self:
            return super().climb(surface, start, free)
        ascent = ascend(surface, start, free, level=LEVEL, passes=_PASSES)
        if not (lost := ~ascent.converged & ~np.isnan(start).any(axis=0)).any():
            return ascent
        start = np.where(lost, ascent.params, np.nan)
        return ascent.replaced(lost, without_derivatives(self).climb(surface, start, free))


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

    def _with_best_ends(self, points: Floats, enough: float = 0.0) -> Floats:
        start, surface = points.reshape(len(points), -1), _HeldModes(self, points.shape[1])
        free = np.broadcast_to(surface.varied[:, None], start.shape)
        return ascend(surface, start, free, level=LEVEL, enough=enough).params.reshape(points.shape)


class _HeldModes:
    """Several modes for each group, as if each had a group of its own."""

    def __init__(self, model: PeakLikelihood, count: int) -> None:
        self._model, self.moved = model, model.distribution.moved
        self.informative = np.tile(model.informative, count)
        self.varied: Mask = ~model.held[:, 0] & (np.arange(3) != _MODE)

    def score(self, params: Floats) -> Score:
        def changes(steps: Floats) -> Floats:
            points = self.moved(params[:, None], steps).reshape(3, -1, len(self._model.n))
            is_wanted = np.isfinite(points.sum(axis=0)).any(axis=1)
            logliks = np.full(points.shape[1:], np.nan)
            if is_wanted.any():
                logliks[is_wanted] = self._model.logliks(points[:, is_wanted])
            logliks = logliks.reshape(steps.shape[1:])
            return np.vstack([logliks[:1], logliks[1:] - logliks[0]])

        fineness = np.ravel(self._model.fineness(params.reshape(3, -1, len(self._model.n))))
        return differentiate_finely(changes, self.varied, self.informative, fineness)
