"""Wide families, whose likelihood may rise all the way to a simpler one on an edge."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask, Numbers
from mlepipe.distributions.base import Distribution, Remarks, Start

# Where the parameters could not tell one limiting distribution from another, as two infinities
# cannot, they stop this short of the limit. Their log-density is as close to the limit's.
LEAST_GAP = 1e-12
_NUDGE = 1e-6


class Limit(NamedTuple):
    family: Distribution
    gap: Callable[..., Floats]  # of the wide family's parameters: their distance from the limit
    near: Callable[..., Start]  # those parameters, from a gap (or 0) and the limit's own
    own: Callable[..., Start]  # the limit's parameters, from the wide family's
    held: tuple[str, ...]  # the wide family's parameters that have no standard error there
    keeps: Mapping[str, str]  # those that the limit has too, with its names for them
    note: str

    def at(self, gap: Numbers, own: Start | Floats) -> Floats:
        return np.array(np.broadcast_arrays(*self.near(np.asarray(gap), *own)))

    def is_reached(self, params: Floats | Sequence[float]) -> Mask:
        return self.gap(*np.asarray(params)) < 2 * LEAST_GAP


class WideDistribution(Distribution):
    limits: Sequence[Limit] = ()
    unbounded = ""  # says why there is no maximum, where `is_unbounded`

    def is_unbounded(self, params: Floats, low: Floats, high: Floats) -> Mask:
        """Where there is no maximum ahead, but only a spike on the least or the greatest value."""
        return np.zeros(params.shape[1:], bool)

    def is_stationary(self, params: Floats) -> Mask:
        """Where the likelihood is level for any data, so that a search may stop at no maximum."""
        return np.zeros(params.shape[1:], bool)

    def moved_far(self, params: Floats, step: Floats) -> Floats:
        """On a limit, in its coordinates: the parameters' own would soon curve away from it."""
        moved, nudged = self.moved(params, step), self.moved(params, _NUDGE * step)
        for limit in reversed(self.limits):
            if (is_reached := limit.is_reached(params)).any():
                own, ahead = (np.array(limit.own(*each)) for each in (params, nudged))
                way = np.nan_to_num((ahead - own) / (_NUDGE * limit.family.units(own)))
                moved = np.where(is_reached, limit.at(0.0, limit.family.moved(own, way)), moved)
        return moved

    def on_limits(self, params: Floats) -> Mask:
        found = np.zeros(params.shape, bool)
        for limit in reversed(self.limits):
            held = np.isin(self.names, limit.held).reshape(-1, *[1] * (params.ndim - 1))
            found = np.where(limit.is_reached(params), held, found)
        return found

    def reached(self, params: Sequence[float]) -> Limit | None:
        return next((limit for limit in self.limits if limit.is_reached(params)), None)

    def limit(self, *params: float) -> tuple[Distribution, Sequence[float]] | None:
        from mlepipe.distributions.families import NAMES

        if (found := self.reached(params)) is None or found.family.name not in NAMES:
            return None
        values = [float(value) for value in found.own(*params)]
        return found.family.limit(*values) or (found.family, values)

    def remarks(self, params: Floats) -> Remarks:
        taken = np.zeros(params.shape[1:], bool)
        for limit in self.limits:
            yield limit.is_reached(params) & ~taken, limit.note
            taken = taken | limit.is_reached(params)


def short_of(gap: Numbers) -> Floats:
    return np.maximum(gap, LEAST_GAP)


def beyond(end: Floats, log_factor: Floats) -> Floats:
    """A positive `end` times a factor, and at least the next double on that side."""
    return np.nextafter(end * np.exp(log_factor), np.where(log_factor > 0, np.inf, 0))
