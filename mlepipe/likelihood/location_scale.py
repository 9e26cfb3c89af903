"""Families in which z = (x − loc) / scale, or the same on log x, has a fixed density."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mlepipe.likelihood.family import Family
from mlepipe.likelihood.newton import Score
from mlepipe.likelihood.parameters import Parameter, Positive
from mlepipe.likelihood.support import POSITIVE
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import LOG_MOMENTS, MOMENTS, MomentsSummary
from mlepipe.statistics.sums import PowerSumsAt, Sums


def _observed_logs(block: Block) -> list[np.ndarray]:
    return [block.event * elementary.log(block.x)]


OBSERVED_LOGS = Sums(_observed_logs)


def _terms(
    standardize: Callable[..., Any], density: Callable[..., Any], block: Block, *params: Any
) -> Any:
    z, shape = standardize(block.x, *params)
    return z, density(z, block.event, *shape)


class LocationScale(Family):
    """A subclass gives `density`, and the mean and deviation of z to start from."""

    parameters: Sequence[Parameter] = (Parameter("loc", "scale"), Positive("scale"))
    logged: ClassVar[bool] = False
    order: ClassVar[tuple[int, ...]] = (0, 1)  # of (location, scale, shape), as `parameters` has it
    standard_mean: ClassVar[float] = 0.0
    standard_sd: ClassVar[float] = 1.0
    steep_side: ClassVar[int] = 0  # ±1 if the density dies like exp(−e^|z|) on that side

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        """The log-density l (the log-survival where `event` is 0), l′ and l″ in z.

        With a shape s in local coordinates, ∂l/∂s, ∂l′/∂s and ∂²l/∂s² follow.
        """
        raise NotImplementedError

    @staticmethod
    def standardize(x: np.ndarray, *params: Any) -> tuple[np.ndarray, Sequence[Any]]:
        """z, and the shape parameter if there is one."""
        loc, scale, *shape = params
        return (x - loc) / scale, shape

    def spread(self, params: np.ndarray) -> np.ndarray:
        """The scale of x, or of log x."""
        return params[self.order.index(1)]

    def statistics(self) -> Sequence[Statistic]:
        statistics: list[Statistic] = [LOG_MOMENTS if self.logged else MOMENTS]
        if self.steep_side:
            statistics.append(EXTENT)
        return [*statistics, OBSERVED_LOGS] if self.logged and self.censored else statistics

    @property
    def moments(self) -> MomentsSummary:
        return self.sample[LOG_MOMENTS if self.logged else MOMENTS]

    def start(self) -> Sequence[Any]:
        return self.location_and_scale(*(self.fixed.get(name) for name in self.names))

    def location_and_scale(self, loc: Any, scale: Any) -> tuple[Any, Any]:
        """Starting values by moments for whichever is None."""
        moments = self.moments
        self.require_spread(moments.sd)
        if self.steep_side:
            # An outlier on the steep side would overflow, or cost one Newton step per unit of z.
            extent = self.sample[EXTENT]
            edge = extent.high if self.steep_side > 0 else extent.low
            edge, largest_z = np.log(edge) if self.logged else edge, np.log(self.n) + 1
        if scale is None:
            centre = moments.mean if loc is None else loc
            scale = np.hypot(moments.sd, moments.mean - centre) / self.standard_sd
            if self.steep_side:
                scale = np.maximum(scale, abs(edge - centre) / (largest_z + 10))
        if loc is None:
            loc = moments.mean - self.standard_mean * scale
            if self.steep_side:
                excess = np.maximum(self.steep_side * (edge - loc) - largest_z * scale, 0)
                loc = loc + self.steep_side * excess
        return loc, scale

    def log_jacobian(self) -> Any:
        """Σ log x over the observed rows, for a family on log x."""
        return self.sample[OBSERVED_LOGS][0] if self.censored else self.n * self.moments.mean

    def power_sums(self, params: np.ndarray) -> np.ndarray:
        return self.sample[PowerSumsAt(partial(_terms, self.standardize, self.density), params)]

    def score(self, params: np.ndarray) -> Score:
        sums, events, size = self.power_sums(params), self.events, len(self.order)
        slope, curve = sums[1], sums[2]
        loglik = sums[0][0] - events * np.log(self.spread(params))
        if self.logged:
            loglik -= self.log_jacobian()
        gradient, hessian = np.empty((size, len(events))), np.empty((size, size, len(events)))
        a, b = self.order.index(0), self.order.index(1)  # these steps turn z into (z − a) e^−b
        by_z, by_log_z = slope[0], slope[1]
        gradient[a], gradient[b] = -by_z, -(by_log_z + events)
        hessian[a, a], hessian[b, b] = curve[0], curve[2] + by_log_z
        hessian[a, b] = hessian[b, a] = curve[1] + by_z
        if size == 3:
            c, (first, mixed, second) = self.order.index(2), sums[3:]
            gradient[c], hessian[c, c] = first[0], second[0]
            hessian[a, c] = hessian[c, a] = -mixed[0]
            hessian[b, c] = hessian[c, b] = -mixed[1]
        return Score(loglik, gradient, hessian)


class ShapeScale(LocationScale):
    """z = shape · log(x / scale)."""

    parameters = (Positive("shape"), Positive("scale", "shape"))
    support = POSITIVE
    options = ("event", "zero_adjusted")
    logged = True
    order = (1, 0)

    @staticmethod
    def standardize(x: np.ndarray, *params: Any) -> tuple[np.ndarray, Sequence[Any]]:
        shape, scale = params
        z = elementary.log(x / scale)
        z *= shape
        return z, ()

    def spread(self, params: np.ndarray) -> np.ndarray:
        return 1 / params[0]

    def start(self) -> Sequence[Any]:
        shape, scale = self.fixed.get("shape"), self.fixed.get("scale")
        loc, spread = self.location_and_scale(scale and np.log(scale), shape and 1 / shape)
        return 1 / spread, np.exp(loc)

    def score(self, params: np.ndarray) -> Score:
        score = super().score(params)
        # The shape is the reciprocal of the spread.
        score.gradient[0] *= -1
        score.hessian[0, 1] *= -1
        score.hessian[1, 0] *= -1
        return score
