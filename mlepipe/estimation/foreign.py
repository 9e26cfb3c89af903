"""The likelihood of mathematics that is not ours, which may have kinks and ridges anywhere."""

import itertools
from typing import Self

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.likelihood import LEVEL, Likelihood
from mlepipe.estimation.newton import Ascent, ascend
from mlepipe.sources.sample import Sample

_PASSES, _PASSES_FROM_SKETCH = 80, 6
_FINE = 0.02
_REACH = 0.05  # in standard errors, at which a peak's shape is checked
_UNDETERMINED = 3e-9  # the least eigenvalue of the information, as a matrix of correlations


class ForeignLikelihood(Likelihood):
    """A maximum is believed only once the likelihood has the shape of a smooth peak around it."""

    _fineness = 1.0
    origin: tuple[Floats, Floats]  # where the search began, and the log-likelihood there

    def like(self, sample: Sample) -> Self:
        model = super().like(sample)
        model._fineness = self._fineness
        if model.on_sketch:
            model.origin = self.origin
        return model

    def check_sketch(self) -> None:
        """It is forgotten unless the rows give the same height where its search began."""
        if self.on_sketch:
            gap = abs(self.loglik_at(self.origin[0]) - self.origin[1])
            self.on_sketch = self.on_sketch if (gap < 1e-7 * self.n)[self.ok].all() else None

    def newton(self, start: Floats, groups: Mask, longest_step: float = 2.0) -> Ascent:
        start = np.where(groups, start, np.nan)
        passes = _PASSES_FROM_SKETCH if self.on_sketch else _PASSES
        best = self._checked(start, longest_step, passes)
        # One value close to an end of the support would be enough to spoil the differences.
        if (lost := ~best.converged & np.isfinite(best.loglik)).any():
            # On a level ridge, finer ones would take their own rounding for a peak.
            lost &= ~self.undetermined(best).any(axis=0)
        if self._fineness == 1 and lost.any():
            self._fineness = _FINE
            again = self._checked(np.where(lost, best.params, np.nan), 2.0, min(passes, 15))
            self._fineness = _FINE if again.converged.any() else 1.0
            best = best.replaced(again.converged, again)
        return best

    def fineness(self, params: Floats) -> float:
        return self._fineness

    def _checked(self, start: Floats, longest_step: float, passes: int) -> Ascent:
        ascent = ascend(self, start, self.free(start), longest_step, LEVEL, passes=passes)
        return ascent._replace(converged=ascent.converged & self.is_smooth_peak(ascent))

    def is_smooth_peak(self, ascent: Ascent) -> Mask:
        """Differences across a kink would settle beside the maximum, with any curvature."""
        params = np.where(ascent.converged, ascent.params, np.nan)
        size, free = len(params), self.regular(params)
        if not ascent.converged.any():
            return ascent.converged
        lengths = np.minimum(_REACH / np.sqrt(np.diagonal(ascent.information).T), 0.01)
        steps = np.kron([0, -2, -1, 1, 2], np.eye(size))[:, size - 1 :, None]
        points = self.moved(params[:, None], steps * np.where(free, lengths, 0.0)[:, None])
        heights = self.logliks(np.where(free[:, None], points, params[:, None]))
        far_down, down, up, far_up = (heights[0] - heights[1:]).reshape(4, size, -1)
        near, far, slope = up + down, (far_up + far_down) / 4, (8 * (up - down) - far_up + far_down)
        room = 0.02 * near + 1e-13 * abs(heights[0])
        is_parabola = (abs(near - far) < room) & (abs(slope / 12) < room)
        return (is_parabola | ~free).all(axis=0) & ~self.undetermined(ascent).any(axis=0)

    def undetermined(self, ascent: Ascent) -> Mask:
        """The parameters along which the likelihood is level, alone or together."""
        free, size = self.regular(ascent.params), len(ascent.params)
        information = np.where(free & free[:, None], ascent.information, np.eye(size)[..., None])
        sizes = np.sqrt(abs(np.diagonal(information).T))
        matrices = np.nan_to_num(information / sizes / sizes[:, None], posinf=0, neginf=0)
        values, vectors = np.linalg.eigh(matrices.transpose(2, 0, 1))
        is_level = (abs(values) < _UNDETERMINED)[:, None] & (abs(vectors) > 0.1)
        return np.any(is_level, axis=2).T & np.isfinite(information).all(axis=(0, 1))

    def refuse_undetermined(self, ascent: Ascent) -> None:
        found = self.undetermined(ascent) & ~ascent.converged & self.ok
        if found.any():  # a straight slope has no curvature either
            aside = self.loglik_at(self.moved(ascent.params, 1.0 * found))
            found &= ascent.settled | np.isclose(aside, ascent.loglik, rtol=1e-13, atol=0)
        for names in np.unique(found[:, found.any(axis=0)], axis=1).T:
            self.no_maximum(
                (names == found.T).all(axis=1),
                f"the data does not determine {', '.join(itertools.compress(self.names, names))}",
            )
