"""Exact intervals that several families share."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval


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


def drawn_interval(
    function: Callable[..., Floats],
    draw: Callable[[np.random.Generator, tuple[int, int]], Sequence[Floats]],
    level: float,
) -> Interval:
    """The interval for `function(*params)`, from a fixed set of draws of the parameters' pivots."""
    values = function(*draw(np.random.default_rng(0), (200_000, 1)))
    lower, upper = np.nanquantile(
        values, [(1 - level) / 2, (1 + level) / 2], axis=0, method="nearest"
    )
    return lower, upper
