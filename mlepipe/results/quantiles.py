"""A fitted quantile and its confidence interval."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import invert
from mlepipe.estimation.pivots import drawn_interval, wilson
from mlepipe.estimation.profile import Profile


def quantile_with_bounds(estimates: Estimates[Likelihood], q: float, level: float) -> list[float]:
    model, params = estimates.model, estimates.params
    value = model.distribution.ppf(np.array(q), *params)
    certain = not np.any(model.n_free) or model.distribution.is_point_mass(*params[:, 0])
    bounds = (value, value) if certain else _bounds(estimates, q, level)
    value, lower, upper = (np.ravel(each)[0] for each in (value, *bounds))
    # Near an end that the data's extreme sets, an exact interval may miss the biased estimate.
    return [float(value), float(min(lower, value)), float(max(upper, value))]


def _bounds(estimates: Estimates[Likelihood], q: float, level: float) -> Interval:
    model, params, n = estimates.model, estimates.params, estimates.n
    support, quantile = model.distribution.support, partial(model.distribution.ppf, np.array(q))
    if support is LABELS and len(params) > 1:
        # The least levels whose cumulative share may, and must, reach q.
        shares = wilson(n * params.cumsum(axis=0).clip(0, 1), n, level)
        upper, lower = (quantile(*np.diff(each, axis=0, prepend=0)) for each in shares)
        return lower, upper
    if model.n_free == 1:  # the quantile rises or falls with the one free parameter
        ends = [quantile(*np.where(np.isnan(e), params, e)) for e in estimates.intervals(level)]
        return np.fmin(*ends), np.fmax(*ends)
    profile = Profile(estimates, level)
    if support.has_atom and "zero" not in model.fixed:
        most_zeros = (model.exact_interval("zero", params, level) or profile.of_parameter(0))[1]
        if not most_zeros[0] < q:
            return _roughly(estimates, quantile, level)
    elif support.has_atom and params[0, 0] >= q:
        return 0 * n, 0 * n
    elif support.whole:
        if not model.free(params).any():  # only zeros: all that is bounded is their share
            return 0 * n, np.where(wilson(n, n, level)[0] >= q, 0.0, np.inf)
        return _roughly(estimates, quantile, level)
    return model.exact_quantile_interval(q, params, level) or profile.of_function(quantile)


def _roughly(
    estimates: Estimates[Likelihood], quantile: Callable[..., Floats], level: float
) -> Interval:
    """For a quantile with steps or a kink: by the normal approximation in local coordinates."""
    model, params = estimates.model, estimates.params
    assert estimates.information is not None
    covariance = invert(estimates.information, model.regular(params))[0][:, :, 0]

    def draw(random: np.random.Generator, size: tuple[int, int]) -> Sequence[Floats]:
        steps = random.multivariate_normal(np.zeros(len(params)), covariance, 4000)
        return list(model.distribution.moved(params, steps.T)[:, :, None])

    return drawn_interval(quantile, draw, level)
