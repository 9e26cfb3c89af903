"""Families in which z = (x − loc) / scale, or the same on log x, has a fixed distribution."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Start, Summary
from mlepipe.distributions.parameters import Parameter, Positive
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import log_failure
from mlepipe.statistics import elementary


class LocationScale(Distribution):
    """A subclass gives the distribution of z, and its mean and deviation to start from."""

    parameters: Sequence[Parameter] = (Parameter("loc", "scale"), Positive("scale"))
    has_quick_ppf = True
    logged: ClassVar[bool] = False
    standard_mean: ClassVar[float] = 0.0
    standard_sd: ClassVar[float] = 1.0
    steep_side: ClassVar[int] = 0  # ±1 if the density dies like exp(−e^|z|) on that side

    def standard_logpdf(self, z: Floats) -> Floats:
        raise NotImplementedError

    def standard_logcdf(self, z: Floats) -> Floats:
        raise NotImplementedError

    def standard_logsf(self, z: Floats) -> Floats:
        """As it stands, for a symmetric family."""
        return self.standard_logcdf(-z)

    def standard_ppf(self, q: Floats) -> Floats:
        raise NotImplementedError

    def standardize(self, x: Floats, *params: Any) -> Floats:
        loc, scale = params
        return ((elementary.log(x) if self.logged else x) - loc) / scale

    def spread(self, *params: Any) -> Floats:
        """The scale of x, or of log x."""
        return params[1]

    def logpdf(self, x: Floats, *params: Any) -> Floats:
        value = self.standard_logpdf(self.standardize(x, *params)) - np.log(self.spread(*params))
        return value - np.log(x) if self.logged else value

    def logcdf(self, x: Floats, *params: Any) -> Floats:
        return self.standard_logcdf(self.standardize(x, *params))

    def logsf(self, x: Floats, *params: Any) -> Floats:
        return self.standard_logsf(self.standardize(x, *params))

    def ppf(self, q: Floats, *params: Any) -> Floats:
        loc, scale = params
        value = loc + scale * self.standard_ppf(q)
        return np.exp(value) if self.logged else value

    def mean(self, *params: Any) -> Floats:
        return super().mean(*params) if self.logged else params[0] + params[1] * self.standard_mean

    def start(self, data: Summary) -> Start:
        return self.location_and_scale(data, *(data.fixed.get(name) for name in self.names))

    def location_and_scale(
        self, data: Summary, loc: Numbers | None, scale: Numbers | None
    ) -> tuple[Numbers, Numbers]:
        """Starting values by moments for whichever is None."""
        mean, sd = (data.log_mean, data.log_sd) if self.logged else (data.mean, data.sd)
        if self.steep_side:
            # An outlier on the steep side would overflow, or cost one Newton step per unit of z.
            edge = data.high if self.steep_side > 0 else data.low
            edge, largest_z = np.log(edge) if self.logged else edge, np.log(data.n) + 1
        if scale is None:
            centre = mean if loc is None else loc
            scale = np.hypot(sd, mean - centre) / self.standard_sd
            if self.steep_side:
                scale = np.maximum(scale, abs(edge - centre) / (largest_z + 10))
        if loc is None:
            loc = mean - self.standard_mean * scale
            if self.steep_side:
                excess = np.maximum(self.steep_side * (edge - loc) - largest_z * scale, 0)
                loc = loc + self.steep_side * excess
        return loc, scale


class ShapeScale(LocationScale):
    """z = shape · log(x / scale)."""

    parameters = (Positive("shape"), Positive("scale", "shape"))
    support = POSITIVE
    logged = True

    def standardize(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        z = elementary.log(x / scale)
        z *= shape
        return z

    def spread(self, shape: Floats, scale: Floats) -> Floats:
        return 1 / shape

    def ppf(self, q: Floats, shape: Floats, scale: Floats) -> Floats:
        return scale * np.exp(self.standard_ppf(q) / shape)

    def start(self, data: Summary) -> Start:
        shape, scale = data.fixed.get("shape"), data.fixed.get("scale")
        loc, spread = self.location_and_scale(data, scale and np.log(scale), shape and 1 / shape)
        return 1 / spread, np.exp(loc)


class LogisticLaw(LocationScale):
    """z is a standard logistic."""

    standard_sd = np.pi / np.sqrt(3)

    def standard_logpdf(self, z: Floats) -> Floats:
        return 2 * special.log_expit(abs(z)) - abs(z)

    def standard_logcdf(self, z: Floats) -> Floats:
        return special.log_expit(z)

    def standard_ppf(self, q: Floats) -> Floats:
        return special.logit(q)


class MinimumLaw(LocationScale):
    """z is the logarithm of a standard exponential."""

    standard_mean, standard_sd, steep_side = -np.euler_gamma, np.pi / np.sqrt(6), 1

    def standard_logpdf(self, z: Floats) -> Floats:
        return z - np.exp(z)

    def standard_logcdf(self, z: Floats) -> Floats:
        return log_failure(z)

    def standard_logsf(self, z: Floats) -> Floats:
        return -np.exp(z)

    def standard_ppf(self, q: Floats) -> Floats:
        return np.log(-np.log1p(-q))
