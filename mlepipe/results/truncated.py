"""A fitted distribution, given that the value lies in a window."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.tails import patched
from mlepipe.estimation.observations import log_between

_FAINT = 1e-7  # a window with less probability is lost in the rounding of the CDF


@dataclass(frozen=True)
class Truncated:
    """To `(lower, upper]`. The ends and each of the parameters broadcast against the argument."""

    distribution: Distribution
    params: Floats
    lower: Numbers = -np.inf
    upper: Numbers = np.inf

    def at(self, places: np.ndarray) -> "Truncated":
        """Of the groups or rows at these places."""
        if self.params[0].size == np.size(self.lower) == np.size(self.upper) == 1:
            return self
        lower, upper, *params = np.broadcast_arrays(self.lower, self.upper, *self.params)
        chosen = np.array([each[places] for each in params])
        return Truncated(self.distribution, chosen, lower[places], upper[places])

    @cached_property
    def is_cut(self) -> bool:
        support = self.distribution.support
        return bool(np.count_nonzero((self.lower > support.floor) | (self.upper < support.upper)))

    @cached_property
    def log_mass(self) -> Floats:
        return self._log_between(self.lower, self.upper)

    def cdf(self, x: Numbers) -> Floats:
        return np.exp(self.logcdf(x)) if self.is_cut else self.distribution.cdf(x, *self.params)

    def logcdf(self, x: Numbers) -> Floats:
        share = self._log_between(self.lower, np.minimum(x, self.upper)) - self.log_mass
        return np.minimum(share, 0)

    def logsf(self, x: Numbers) -> Floats:
        share = self._log_between(np.maximum(x, self.lower), self.upper) - self.log_mass
        return np.minimum(share, 0)

    def pdf(self, x: Floats) -> Floats:
        """For x in the window and the support."""
        return np.exp(self.distribution.logpdf(x, *self.params) - self.log_mass)

    def ppf(self, q: Floats) -> Floats:
        if not self.is_cut:
            return self.distribution.ppf(q, *self.params)
        start, mass = self.distribution.cdf(self.lower, *self.params), np.exp(self.log_mass)
        x = self.distribution.ppf(np.where(mass < _FAINT, 0.5, start + q * mass), *self.params)
        x = patched(x, mass < _FAINT, self._bisected, q, self.lower, self.upper, *self.params)
        least = np.nextafter(self.lower, np.inf)
        return np.clip(x, np.ceil(least) if self.distribution.support.whole else least, self.upper)

    def _bisected(self, q: Floats, lower: Floats, upper: Floats, *params: Floats) -> Floats:
        own = Truncated(self.distribution, np.array(params), lower, upper)
        low, high = (np.arcsinh(np.nan_to_num(end)) for end in (lower, upper))
        for _ in range(64):
            middle = (low + high) / 2
            is_reached = own.cdf(np.sinh(middle)) >= q
            low, high = np.where(is_reached, low, middle), np.where(is_reached, middle, high)
        return np.round(np.sinh(high)) if self.distribution.support.whole else np.sinh(high)

    def _log_between(self, lower: Numbers, upper: Numbers) -> Floats:
        """For any ends."""
        distribution, support = self.distribution, self.distribution.support
        lower, upper, *params = np.broadcast_arrays(lower, upper, *self.params)
        if support.whole:
            lower, upper = np.floor(lower), np.floor(upper)
        is_empty = (upper <= np.maximum(lower, support.floor)) | (lower >= support.upper)
        has_lower = (lower > support.floor) & ~is_empty
        has_upper = (upper < support.upper) & ~is_empty
        value = np.where(is_empty, -np.inf, 0.0)
        value = patched(value, has_lower & ~has_upper, distribution.logsf, lower, *params)
        value = patched(value, has_upper & ~has_lower, distribution.logcdf, upper, *params)
        between = partial(log_between, distribution)
        return patched(value, has_lower & has_upper, between, lower, upper, *params)
