"""A user's own log-density, maximised with numerical derivatives."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.parameters import Parameter
from mlepipe.errors import FitError, MleError
from mlepipe.estimation.differences import STEP
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.model import Maximum
from mlepipe.estimation.newton import Ascent, ascend
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.moments import MOMENTS

_BEND = STEP**2  # of the mean log-density, over one step of the differences
_ROUNDS = 8


class UserDensity(Distribution):
    """Nothing is known of the parameters, so the length of a step in each has to be measured."""

    def __init__(
        self,
        function: Callable[..., Any],
        names: Sequence[str],
        units: Floats,
        forgiving: bool = True,
    ) -> None:
        self.function, self._units, self._forgiving = function, units, forgiving
        self.parameters = [Parameter(name) for name in names]

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return self._units.tolist()

    def logpdf(self, x: Floats, *params: Floats) -> Floats:
        return np.array([self._at(x, point) for point in np.hstack(params).tolist()])

    def _at(self, x: Floats, point: list[float]) -> Floats:
        try:
            values = np.asarray(
                self.function(x, **dict(zip(self.names, point, strict=True))), float
            )
        except (ArithmeticError, ValueError):  # such as math.log of a negative trial value
            if not self._forgiving:
                raise
            return np.full(x.size, np.nan)
        if values.shape != x.shape:
            raise MleError("logpdf must return one log-density for each value of x, not their sum.")
        return values


class Custom(Likelihood):
    distribution: UserDensity

    def __init__(
        self, sample: Sample, logpdf: Callable[..., Any], start: Mapping[str, float]
    ) -> None:
        start = start.to_dict() if isinstance(start, pd.Series) else start
        if not isinstance(start, Mapping) or not start:
            raise MleError('start= must give each parameter a first value, such as {"a": 1.0}.')
        density = UserDensity(logpdf, list(start), np.ones(len(start)), forgiving=False)
        super().__init__(density, sample, {})
        self._start = np.array([[self.check_value(*pair)] for pair in start.items()])
        self._steps = 1e-3 * np.where(self._start == 0, 1.0, abs(self._start))[:, 0]

    def statistics(self) -> Sequence[Statistic]:
        return (MOMENTS,)

    def maximize(self) -> Maximum:
        params = self._start
        if not np.isfinite(self.loglik_at(params)[0]):
            raise FitError(
                f"The log-likelihood of {self.sample.name!r} is not finite at start=. Choose "
                "values at which every row is possible."
            )
        self._use_steps()
        self._calibrate(params[:, 0])
        for _ in range(_ROUNDS):  # the natural units near the maximum may be far from the start's
            steps = self._use_steps()
            ascent = ascend(self, params, self.free(params), longest_step=np.inf)
            params = ascent.params
            axes = self._calibrate(params[:, 0])
            if (abs(np.log(self._steps / steps)) < 1).all():
                break
        self._require_smooth_peak(ascent, axes)
        return self.accept(ascent)

    def _use_steps(self) -> Floats:
        self.distribution = UserDensity(self.distribution.function, self.names, self._steps / STEP)
        return self._steps

    def _require_smooth_peak(self, ascent: Ascent, axes: Floats) -> None:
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

    def _calibrate(self, point: Floats) -> Floats:
        """Sizes the steps, and returns the log-likelihood at −2 to 2 steps along each axis."""
        for _ in range(30):
            offsets = np.multiply.outer([-2, -1, 1, 2], np.diag(self._steps))
            values = self.logliks(np.vstack([point, *(point + offsets)]).T[..., None])[:, 0]
            axes = np.insert(values[1:].reshape(4, -1), 2, values[0], axis=0)
            wanted = _BEND * max(self.n[0], 1e-3 * abs(values[0]))
            # A slope limits the step too, or it would grow without end where there is no bend.
            bend = np.maximum(abs(axes[1] + axes[3] - 2 * axes[2]), abs(axes[3] - axes[1]) / 1e4)
            factor = np.where(np.isfinite(axes).all(axis=0), np.sqrt(wanted / bend), 0.1)
            if not np.isfinite(values[0]) or (abs(np.log(factor)) < 1).all():
                break
            self._steps = self._steps * np.clip(factor, 0.01, 100)
        return axes
