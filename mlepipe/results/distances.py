"""How far a fitted distribution function lies from the data's."""

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.ranges import greatest
from mlepipe.results.truncated import Truncated

_AT_0, _AT_1 = np.array([[[0], [-np.inf], [0]], [[1], [0], [-np.inf]]])  # as `_probabilities`


def distances(steps: Steps, fitted: Truncated, n: Floats | float, to_end: bool = True) -> Floats:
    """KS, Cramér-von Mises and Anderson-Darling, each by group.

    The latter two are integrals over u = F(x), taken exactly where the steps are flat. Across a
    step of some width, the gap runs straight from one end to the other. A step that is open at
    one end is left out, and so is all beyond the last step unless `to_end`.
    """
    group, after, before, is_first = steps.group, steps.after, steps.before, steps.is_first
    fitted, support = fitted.at(group), fitted.distribution.support
    high = low = _probabilities(fitted, steps.high)
    is_atom = support.has_atom & (steps.high == support.lower) & (steps.low < steps.high)
    wide = np.flatnonzero(steps.low < steps.high)
    wide = wide[(np.nextafter(steps.low[wide], np.inf) < steps.high[wide]) | is_atom[wide]]
    if len(wide):
        low = high.copy()
        low[:, wide] = _probabilities(fitted.at(wide), steps.low[wide])
    start = np.roll(high, 1, axis=1)
    start[:, is_first] = _AT_0
    cvm, ad = _along_flats(before, start, low)

    (near, far), width = (
        (low[0, wide] - before[wide], high[0, wide] - after[wide]),
        high[0] - low[0],
    )
    is_closed = np.isfinite(low[1, wide] + high[2, wide])
    across = np.where(is_closed, width[wide] * (near**2 + near * far + far**2) / 3, 0)
    middle = np.exp(np.logaddexp(low[1:, wide], high[1:, wide])) / 2
    cvm[wide] += across
    ad[wide] += np.where(across > 0, across / middle.prod(axis=0), 0)
    if to_end:
        last = np.flatnonzero(steps.is_last)
        beyond = _along_flats(np.ones(len(last)), high[:, last], _AT_1)
        cvm[last], ad[last] = cvm[last] + beyond[0], ad[last] + beyond[1]
    n_groups = len(steps.lower)
    ks = greatest(group, np.maximum(abs(after - high[0]), abs(before - low[0])), n_groups)
    return np.array([ks, *(n * np.bincount(group, each, n_groups) for each in (cvm, ad))])


def _probabilities(fitted: Truncated, x: Floats) -> Floats:
    """u, log u and log(1 − u), also in the far tails, where u has rounded to 0 or 1."""
    u = fitted.cdf(x)
    found = np.array([u, np.log(u), np.log1p(-u)])
    left, right = np.flatnonzero(u < 1e-300), np.flatnonzero(u > 1 - 1e-9)
    found[1, left], found[2, right] = (
        fitted.at(left).logcdf(x[left]),
        fitted.at(right).logsf(x[right]),
    )
    return found


def _along_flats(level: Floats, start: Floats, stop: Floats) -> tuple[Floats, Floats]:
    """The integrals of (u − level)², and of that over u (1 − u)."""
    near, far, (width, log_rise, log_fall) = start[0] - level, stop[0] - level, stop - start
    # Nothing is lost with a NaN: it is a weight of 0 on an infinite end, or a flat of no length.
    ad = np.fmax(level**2 * log_rise, 0) + np.fmax(-((1 - level) ** 2) * log_fall, 0) - width
    return width * (near * near + near * far + far * far) / 3, ad
