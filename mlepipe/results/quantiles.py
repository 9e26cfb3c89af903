"""A fitted quantile and its confidence interval."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.newton import invert
from mlepipe.likelihood.pivots import drawn_interval, wilson
from mlepipe.likelihood.profile import function_bounds
from mlepipe.likelihood.support import LABELS
from mlepipe.likelihood.zero_adjusted import ZeroAdjusted


def quantile_with_bounds(family: Family, q: float, level: float) -> list[float]:
    estimate = family.ppf(q, *family.params)
    certain = not np.any(family.n_free) or family.is_point_mass(*family.params[:, 0])
    bounds = (estimate, estimate) if certain else _bounds(family, q, level)
    estimate, lower, upper = (np.ravel(value)[0] for value in (estimate, *bounds))
    # Near an end that the data's extreme sets, an exact interval may miss the biased estimate.
    return [float(estimate), float(min(lower, estimate)), float(max(upper, estimate))]


def _bounds(family: Family, q: float, level: float) -> Interval:
    quantile = partial(family.ppf, q)
    if family.support is LABELS and len(family.params) > 1:
        # The least levels whose cumulative share may, and must, reach q.
        shares = wilson(family.n * family.params.cumsum(axis=0).clip(0, 1), family.n, level)
        upper, lower = (quantile(*np.diff(each, axis=0, prepend=0)) for each in shares)
        return lower, upper
    if family.n_free == 1:  # the quantile rises or falls with the one free parameter
        ends = [quantile(*np.where(np.isnan(e), family.params, e)) for e in family.intervals(level)]
        return np.minimum(*ends), np.maximum(*ends)
    if isinstance(family, ZeroAdjusted):
        zero = family.params[0]
        if not 0 < zero[0] <= wilson(zero * family.n, family.n, level)[1][0] < q:
            return _roughly(family, quantile, level)
    elif family.support.whole:
        if not family.free(family.params).any():  # only zeros: all that is bounded is their share
            least_share = wilson(family.n, family.n, level)[0]
            return 0 * family.n, np.where(least_share >= q, 0.0, np.inf)
        return _roughly(family, quantile, level)
    return family.exact_quantile_interval(q, level) or function_bounds(family, quantile, level)


def _roughly(family: Family, quantile: Any, level: float) -> Interval:
    """For a quantile with steps or a kink: by the normal approximation in local coordinates."""
    params = family.params
    covariance = invert(-family.score(params).hessian, family.free(params))[0][:, :, 0]

    def draw(random: np.random.Generator, size: tuple[int, int]) -> Sequence[Any]:
        steps = random.multivariate_normal(np.zeros(len(params)), covariance, 4000)
        return list(family.moved(params, steps.T)[:, :, None])

    return drawn_interval(quantile, draw, level)
