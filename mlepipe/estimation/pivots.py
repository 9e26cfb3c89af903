"""Exact intervals that several families share."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval

_POINTS_PER_TAIL, _MOST_POINTS, _CELLS = 250, 1e6, 1 << 16


def normal_quantile(level: float) -> float:
    return float(special.ndtri(0.5 + level / 2))


def wilson(successes: Floats, trials: Floats, level: float) -> Interval:
    square = normal_quantile(level) ** 2
    centre = successes + square / 2
    half = np.sqrt(square * (successes * (trials - successes) / trials + square / 4))
    lower = successes**2 / (trials * (centre + half))  # the other root, without its cancellation
    return lower, np.where(successes == trials, 1.0, (centre + half) / (trials + square))


def gamma_quantiles(lower_shape: Floats, upper_shape: Floats, level: float) -> Interval:
    """Half the chi-square quantiles at twice these degrees of freedom."""
    tail = (1 - level) / 2
    lower = np.where(lower_shape > 0, special.gammaincinv(lower_shape, tail), 0.0)
    return lower, special.gammainccinv(upper_shape, tail)


def sigma_interval(root_mean_square: Floats, n: Floats, df: Floats, level: float) -> Interval:
    low, high = gamma_quantiles(df / 2, df / 2, level)
    return root_mean_square * np.sqrt(n / (2 * high)), root_mean_square * np.sqrt(n / (2 * low))


def t_quantile(df: Floats, level: float) -> Floats:
    return special.stdtrit(df, 0.5 + level / 2)


def beyond_extreme(df: Floats, level: float) -> Floats:
    """The t with (1 + t)^−df = 1 − level: how far an end may lie beyond the data's extreme."""
    return np.expm1(-np.log1p(-level) / df)


def noncentral_t_quantiles(df: Floats, centre: Floats, level: float) -> Floats:
    """Both ends, by group. Groups of one size share the work."""
    _, first, which = np.unique(df, return_index=True, return_inverse=True)
    sizes = zip(df[first].tolist(), centre[first].tolist(), strict=True)
    return np.array([_noncentral_t_ends(*each, level) for each in sizes]).T[:, which]


@lru_cache(maxsize=1024)  # SciPy searches for each, and columns and files often have one length
def _noncentral_t_ends(df: float, centre: float, level: float) -> Floats:
    return special.nctdtrit(df, centre, [(1 - level) / 2, (1 + level) / 2])


def noncentralities(df: Floats, t: Floats, level: float) -> Floats:
    """Both ends of the interval for a noncentral t's centre; NaN where SciPy's CDF gives out."""
    wanted, spread = normal_quantile(level) * np.array([[1], [-1]]), np.sqrt(1 + t * t / (2 * df))
    centre, step = t - wanted * spread, 0.01 * spread
    missed = special.ndtri(special.nctdtr(df, centre, t)) - wanted
    for _ in range(12):  # the secant method, on a scale on which the CDF is nearly straight
        centre = centre + step
        miss = special.ndtri(special.nctdtr(df, centre, t)) - wanted
        step, missed = np.where(abs(miss) > 1e-10, step * miss / (missed - miss), 0.0), miss
        step = np.clip(step, -spread, spread)
        if not (abs(step) > 0).any():
            break
    return np.where(abs(missed) < 1e-6, centre, np.nan)


def pivoted_interval(
    function: Callable[..., Floats],
    pivots: Callable[[float, Floats, Floats], Sequence[Floats]],
    params_from: Callable[..., Sequence[Floats]],
    params: Floats,
    n: Floats,
    level: float,
) -> Interval:
    """For any function of two parameters, from an even spread of their two pivots.

    `pivots(n, u, v)` gives those from two uniform numbers, and `params_from(*params, *pivots)` the
    parameters that they imply.
    """
    tail, bounds = (1 - level) / 2, np.full((2, len(n)), np.nan)
    u, v = _lattice(min(_POINTS_PER_TAIL / tail, _MOST_POINTS))
    ranks = [int(tail * len(u)), len(u) - 1 - int(tail * len(u))]
    is_fitted = ~np.isnan(params).any(axis=0)
    for size in np.unique(n[is_fitted]):
        own, groups = pivots(size, u, v), np.flatnonzero(is_fitted & (n == size))
        for some in np.array_split(groups, 1 + len(groups) * len(u) // _CELLS):
            values = function(*params_from(*params[:, some, None], *own))
            bounds[:, some] = np.partition(values, ranks, axis=1)[:, ranks].T
    return bounds[0], bounds[1]


def _lattice(least: float) -> tuple[Floats, Floats]:
    """Fibonacci's, which covers the unit square far more evenly than random points do."""
    stride, size = 1, 2
    while size < least:
        stride, size = size, stride + size
    places = np.arange(size)
    return (places + 0.5) / size, (places * stride % size + 0.5) / size
