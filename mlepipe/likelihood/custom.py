"""A user's own log-density, maximised with numerical derivatives."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import FitError, MleError
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.newton import Ascent, Score, ascend
from mlepipe.likelihood.parameters import Parameter
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import SumsAt

# A difference step is sized to bend the mean log-density by this much. Five-point formulas then
# lose about as little to truncation as to rounding, whatever the parameter's scale.
_BEND = 1e-5
_ROUNDS = 4


@dataclass
class _LogDensities:
    logpdf: Callable[..., Any]
    names: Sequence[str]
    points: np.ndarray
    forgiving: bool

    def __call__(self, block: Block, _: Any) -> list[np.ndarray]:
        return [self._at(block.x, point) for point in self.points.tolist()]

    def _at(self, x: np.ndarray, point: list[float]) -> np.ndarray:
        try:
            values = np.asarray(self.logpdf(x, **dict(zip(self.names, point, strict=True))), float)
        except (ArithmeticError, ValueError):  # such as math.log of a negative trial value
            if not self.forgiving:
                raise
            return np.full(x.size, np.nan)
        if values.shape != x.shape:
            raise MleError("logpdf must return one log-density for each value of x, not their sum.")
        return values


class Custom(Family):
    def __init__(
        self, sample: Sample, logpdf: Callable[..., Any], start: Mapping[str, float]
    ) -> None:
        start = start.to_dict() if isinstance(start, pd.Series) else start
        if not isinstance(start, Mapping) or not start:
            raise MleError('start= must give each parameter a first value, such as {"a": 1.0}.')
        self.parameters = [Parameter(name) for name in start]
        super().__init__(sample, {})
        self._logpdf: Any = logpdf
        self._start = np.array([[self.check_value(*pair)] for pair in start.items()])
        self._steps = 1e-3 * np.where(self._start == 0, 1.0, abs(self._start))[:, 0]
        self._units = self._steps.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_logpdf": None}  # often a lambda, and of no use without the data

    def statistics(self) -> Sequence[Statistic]:
        return (MOMENTS,)

    def estimate(self) -> np.ndarray:
        params = self._start
        if not np.isfinite(self._logliks(params.T, forgiving=False)[0]):
            raise FitError(
                f"The log-likelihood of {self.sample.name!r} is not finite at start=. Choose "
                "values at which every row is possible."
            )
        self._calibrate(params[:, 0])
        for _ in range(_ROUNDS):  # the natural units near the maximum may be far from the start's
            self._units = self._steps / np.sqrt(_BEND)
            ascent = ascend(self, params, self.free(params), longest_step=np.inf)
            params = ascent.params
            axes = self._calibrate(params[:, 0])
            if (
                ascent.converged[0]
                and (abs(np.log(self._steps / self._units / np.sqrt(_BEND))) < 2).all()
            ):
                break
        self._require_smooth_peak(ascent, axes)
        return self.accept(ascent)

    def _require_smooth_peak(self, ascent: Ascent, axes: np.ndarray) -> None:
        """Standard errors mean nothing at a kink or along a ridge."""
        far_down, down, centre, up, far_up = axes
        near, far = 2 * centre - up - down, (2 * centre - far_up - far_down) / 4
        unused = (axes == centre).all(axis=0)
        if ascent.converged[0] and not unused.any():
            sizes = np.sqrt(np.diag(ascent.information[:, :, 0]))
            values, vectors = np.linalg.eigh(ascent.information[:, :, 0] / np.outer(sizes, sizes))
            unused = (abs(vectors[:, 0]) > 0.1) & (values[0] < 1e-7)
        self.no_maximum(
            unused.any(),
            f"the data does not determine {', '.join(itertools.compress(self.names, unused))}",
        )
        self.no_maximum(
            ~ascent.converged | (abs(near - far) > 0.01 * near).any(),
            "no smooth maximum was found. Try another start=, and check that the likelihood has a "
            "maximum, and that logpdf has no kink and computes in float64",
        )

    def _partners(self, params: np.ndarray) -> list[Any]:
        return list(self._units)

    def _logliks(self, points: np.ndarray, forgiving: bool = True) -> np.ndarray:
        terms = _LogDensities(self._logpdf, self.names, points, forgiving)
        return self.sample[SumsAt(terms, [[0.0]])][:, 0]

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self._logliks(params.T), nan=-np.inf, neginf=-np.inf)

    def _calibrate(self, point: np.ndarray) -> np.ndarray:
        """Sizes the steps, and returns the log-likelihood at −2 to 2 steps along each axis."""
        for _ in range(30):
            offsets = np.multiply.outer([-2, -1, 1, 2], np.diag(self._steps))
            values = self._logliks(np.vstack([point, *(point + offsets)]))
            axes = np.insert(values[1:].reshape(4, -1), 2, values[0], axis=0)
            wanted = _BEND * max(self.n[0], 1e-3 * abs(values[0]))
            # A slope limits the step too, or it would grow without end where there is no bend.
            bend = np.maximum(abs(axes[1] + axes[3] - 2 * axes[2]), abs(axes[3] - axes[1]) / 1e4)
            factor = np.where(np.isfinite(axes).all(axis=0), np.sqrt(wanted / bend), 0.1)
            if not np.isfinite(values[0]) or (abs(np.log(factor)) < 1).all():
                break
            self._steps = self._steps * np.clip(factor, 0.01, 100)
        return axes

    def score(self, params: np.ndarray) -> Score:
        point = params[:, 0]
        far_down, down, centre, up, far_up = self._calibrate(point)
        gradient = (8 * (up - down) - (far_up - far_down)) / 12
        hessian = np.diag((16 * (up + down) - (far_up + far_down) - 30 * centre) / 12)
        if pairs := list(itertools.combinations(range(len(point)), 2)):
            axes = np.diag(self._steps)
            offsets = np.multiply.outer([-2, -1, 1, 2], [axes[i] + axes[j] for i, j in pairs])
            far, near, other_near, other_far = self._logliks(np.vstack(point + offsets)).reshape(
                4, -1
            )
            diagonal = (16 * (near + other_near) - (far + other_far) - 30 * centre[0]) / 12
            for (i, j), bend in zip(pairs, diagonal, strict=True):
                hessian[i, j] = hessian[j, i] = (bend - hessian[i, i] - hessian[j, j]) / 2
        scale = self._units / self._steps
        return Score(
            centre[:1], (gradient * scale)[:, None], (hessian * np.outer(scale, scale))[..., None]
        )
