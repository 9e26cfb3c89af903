from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.families.gumbel import Gumbel
from mlepipe.likelihood.excel_templates import Templates, within_scales
from mlepipe.likelihood.location_scale import LocationScale
from mlepipe.likelihood.parameters import Parameter
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics import elementary
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.moments import MOMENTS

# log(1 + u) / u as a series, for shapes so small that its derivatives would cancel.
_SERIES = np.polynomial.Polynomial([(-1) ** k / (k + 1) for k in range(11)])
_QUANTILES = np.exp(-np.log(2) * np.array([3, 1, 1 / 3]))  # evenly spaced for the Gumbel


class _Shape(Parameter):
    lower = -1.0  # below it the likelihood is unbounded
    allowed = "above −1 and finite"

    def moved(self, value: np.ndarray, step: np.ndarray, partner: Any) -> np.ndarray:
        return np.where(value + step > self.lower, value + step, np.nan)


class Gev(LocationScale):
    """Maxima with any kind of tail: the generalised extreme value distribution.

    CDF exp(−(1 + shape (x − loc) / scale)^(−1 / shape)). A positive shape is heavy-tailed, 0 is
    the Gumbel, and a negative one has an upper end. SciPy's `c` is minus the shape.
    """

    parameters = (*LocationScale.parameters, _Shape("shape"))
    order = (0, 1, 2)
    excel_cdf = within_scales(
        "1E+300",
        "IF({shape}*(({x}-{loc})/{scale})<=-1,IF({x}<{loc},0,1),"
        "EXP(-EXP(MIN(700,-LN(1+{shape}*(({x}-{loc})/{scale}))/{shape}))))",
    )
    excel_ppf = "{loc}+{scale}*((-LN({q}))^(-{shape})-1)/{shape}"

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        xi = np.where(shape[0] == 0, 1e-100, shape[0])
        u = xi * z
        y_z = 1 / (1 + u)
        ratio = z * y_z
        # y = log(1 + u) / xi is a standard Gumbel; y_s and y_ss are its derivatives in the shape.
        y = elementary.log1p(u) / xi
        y_s = (ratio - y) / xi
        y_ss = (ratio * ratio + 2 * y_s) / -xi
        if (np.abs(xi) < 1e-4).any():
            near = np.abs(u) < 0.01
            y_s = np.where(near, z * z * _SERIES.deriv()(u), y_s)
            y_ss = np.where(near, z * z * z * _SERIES.deriv(2)(u), y_ss)
        tail = elementary.exp(-y)
        by_y = tail - (1 + xi)
        pull = tail * y_s + 1
        return (
            -(1 + xi) * y - tail,
            by_y * y_z,
            (by_y * -xi - tail) * y_z * y_z,
            by_y * y_s - y,
            (pull + by_y * ratio) * -y_z,
            by_y * y_ss - (pull + 1) * y_s,
        )

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        """Excel has no log1p, so near a shape of 0 the Gumbel is the more exact."""
        if abs(params[2]) < 1e-8:
            return Gumbel.excel_templates(*params[:2])
        return super().excel_templates(*params)

    def statistics(self) -> Sequence[Statistic]:
        return MOMENTS, EXTENT

    def estimate(self) -> np.ndarray:
        self.require_spread(self.moments.sd)
        low, median, high = observed_quantiles(self.sample, _QUANTILES.tolist(), self.ok, 0.002)
        shape = np.nan_to_num(
            np.log((high - median) / (median - low)) / np.log(3), neginf=0, posinf=0
        )
        spread = np.where(high > low, high - low, self.moments.sd)
        ascent = self.ascent_from(self._start(np.maximum(shape, -0.7), median, spread))
        for retry in (0.0, 0.6):  # a rough sample's quantiles may point towards an edge
            if (failed := self.ok & ~ascent.converged).any():
                again = self.ascent_from(self._start(retry, median, spread), failed)
                ascent = ascent.replaced(failed, again)
        return self.accept(ascent)

    def _start(self, shape: Any, median: np.ndarray, spread: np.ndarray) -> Sequence[Any]:
        """Matches the quantiles, then widens until every value lies well inside the support."""
        shape = self.fixed.get("shape", shape) + 0 * median
        low, middle, high = (self.ppf(q, 0, 1, shape) for q in _QUANTILES)
        scale = self.fixed.get("scale", spread / (high - low))
        loc = self.fixed.get("loc", median - scale * middle)
        extent, tail = self.sample[EXTENT], 0.05 / self.n
        for _ in range(60):
            below = self.ppf(tail, loc, scale, shape) - extent.low
            above = (extent.high - self.ppf(1 - tail**2, loc, scale, shape)) * (shape < 0)
            outside = self.ok & ((below > 0) | (above > 0))
            if not outside.any():
                break
            if "shape" not in self.fixed:
                shape = np.where(outside, 0.9 * shape, shape)
            if "scale" not in self.fixed:
                scale = np.where(outside, 1.1 * scale + 0.1 * np.maximum(below, 0), scale)
            elif "loc" not in self.fixed:
                loc = loc + np.where(below > 0, -below, np.maximum(above, 0))
        return loc, scale, shape

    def moments_cancel(self, *params: float) -> bool:
        return abs(params[2]) < 0.01

    def cdf(self, x: Any, loc: Any, scale: Any, shape: Any) -> np.ndarray:
        shape = np.where(shape == 0, 1e-100, shape)
        return np.exp(-np.exp(-np.log1p(np.maximum(shape * (x - loc) / scale, -1)) / shape))

    def ppf(self, q: Any, loc: Any, scale: Any, shape: Any) -> np.ndarray:
        gumbel = -np.log(-np.log(q))
        return loc + scale * gumbel * special.exprel(shape * gumbel)

    def scipy(self, stats: Any, loc: float, scale: float, shape: float) -> Any:
        return stats.genextreme(-shape, loc, scale)
