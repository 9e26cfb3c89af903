"""The simpler distributions that wide families come ever closer to, on the edges of their range."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.distributions.base import Distribution, Start, Summary
from mlepipe.distributions.limits import WideDistribution
from mlepipe.distributions.parameters import Parameter, Positive
from mlepipe.distributions.support import POSITIVE
from mlepipe.distributions.tails import log_complement
from mlepipe.statistics import elementary
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI


class PowerFunction(Distribution):
    """CDF (x / scale)^shape, up to x = scale."""

    parameters = (Positive("shape"), Positive("scale", "shape", kinked=True, end="upper"))
    support = POSITIVE

    def logpdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return np.where(x > scale, -np.inf, np.log(shape / x) + self.logcdf(x, shape, scale))

    def logcdf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return -shape * elementary.log1p(np.maximum(scale - x, 0) / x)

    def logsf(self, x: Floats, shape: Floats, scale: Floats) -> Floats:
        return log_complement(self.logcdf(x, shape, scale))

    def start(self, data: Summary) -> Start:
        return 1 / (np.log(data.high) - data.log_mean), data.high


class _Sided(Distribution):
    """Highest at one end of its support: the lower one if `side` is 1, and the upper if −1."""

    def __init__(self, side: int) -> None:
        self.side = side

    def log_beyond(self, x: Floats, first: Floats, second: Floats, /) -> Floats:
        """Of the probability of a value farther from that end."""
        raise NotImplementedError

    def logcdf(self, x: Floats, *params: Floats) -> Floats:
        beyond = self.log_beyond(x, *params)
        return log_complement(beyond) if self.side > 0 else beyond

    def logsf(self, x: Floats, *params: Floats) -> Floats:
        beyond = self.log_beyond(x, *params)
        return beyond if self.side > 0 else log_complement(beyond)


class HalfNormal(_Sided):
    def __init__(self, side: int) -> None:
        super().__init__(side)
        loc = Parameter("loc", "scale", kinked=True, end="lower" if side > 0 else "upper")
        self.parameters = (loc, Positive("scale"))

    def logpdf(self, x: Floats, loc: Floats, scale: Floats) -> Floats:
        z = self.side * (x - loc) / scale
        return np.where(z < 0, -np.inf, np.log(2 / scale) - z * z / 2 - LOG_ROOT_2PI)

    def log_beyond(self, x: Floats, loc: Floats, scale: Floats) -> Floats:
        return np.log(2) + special.log_ndtr(np.minimum(self.side * (loc - x) / scale, 0))

    def start(self, data: Summary) -> Start:
        loc = data.fixed.get("loc", data.low if self.side > 0 else data.high)
        return loc, np.hypot(data.sd, data.mean - loc)


class Ramp(_Sided):
    """Between a and b, a beta with one parameter at 1, and the other at `power`."""

    has_moving_end = True

    def __init__(self, side: int, power: int) -> None:
        super().__init__(side)
        self.power = power
        a, b = Parameter("a", kinked=True, end="lower"), Parameter("b", kinked=True, end="upper")
        self.parameters = (a, Parameter("b")) if side > 0 else (Parameter("a"), b)

    def clearance(self, params: Floats, low: Floats, high: Floats) -> Floats:
        return np.exp(self._room(high if self.side > 0 else low, *params))

    def _room(self, x: Floats, a: Floats, b: Floats) -> Floats:
        """The log of the share of the range that lies beyond x."""
        return elementary.log(np.minimum((b - x if self.side > 0 else x - a) / (b - a), 1))

    def logpdf(self, x: Floats, a: Floats, b: Floats) -> Floats:
        value = np.log(self.power / (b - a)) + (self.power - 1) * self._room(x, a, b)
        return np.where((a <= x) & (x <= b), value, -np.inf)

    def log_beyond(self, x: Floats, a: Floats, b: Floats) -> Floats:
        return np.where(a < b, self.power * self._room(x, a, b), np.nan)

    def start(self, data: Summary) -> Start:
        near, far = (data.low, data.high)[:: self.side]
        width = np.maximum(
            (self.power + 1) * abs(data.mean - near), abs(far - near) + data.sd / np.sqrt(data.n)
        )
        return (near, near + self.side * width)[:: self.side]

    def partners(self, params: Floats) -> Sequence[Numbers]:
        return [params[1] - params[0]] * 2


class SkewedLognormal(WideDistribution):
    """A shifted lognormal with its long tail on either side; at shape 0, the normal.

    log(1 + shape (x − median) / scale) / shape is a standard normal.
    """

    parameters = (Parameter("median", "scale"), Positive("scale"), Parameter("shape"))
    name = "skewed_lognormal"

    def is_unbounded(self, params: Floats, low: Floats, high: Floats) -> Mask:
        """At any maximum, the nearest value's normal score is greater than the shape."""
        shape = params[2]
        score = abs(self._as_normal(np.where(shape > 0, low, high), *params))
        return (score < 0.7 * abs(shape)) & (score * abs(shape) > 3)

    def _as_normal(self, x: Floats, median: Floats, scale: Floats, shape: Floats) -> Floats:
        shape = np.where(shape == 0, 1e-100, shape)
        return elementary.log1p(shape * ((x - median) / scale)) / shape

    def logpdf(self, x: Floats, median: Floats, scale: Floats, shape: Floats) -> Floats:
        z = self._as_normal(x, median, scale, shape)
        return np.where(np.isinf(z), -np.inf, -z * (z / 2 + shape) - np.log(scale) - LOG_ROOT_2PI)

    def logcdf(self, x: Floats, *params: Floats) -> Floats:
        return special.log_ndtr(self._as_normal(x, *params))

    def logsf(self, x: Floats, *params: Floats) -> Floats:
        return special.log_ndtr(-self._as_normal(x, *params))

    def starts(self, data: Summary) -> Iterator[Start]:
        low, median, high = data.quantiles(special.ndtr([-1, 0, 1]).tolist(), 0.01)
        shape = np.nan_to_num(np.log((high - median) / (median - low)), posinf=0, neginf=0)
        scale = np.where(high > low, (high - low) / 2 * shape / np.sinh(shape + 1e-300), data.sd)
        scale = np.where(scale > 0, scale, data.sd)
        room = np.where(shape > 0, median - data.low, data.high - median)
        yield median, scale, np.sign(shape) * np.minimum(abs(shape), 0.9 * scale / room)
        yield data.mean, data.sd, 0.0
