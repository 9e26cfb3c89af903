"""How far the root of the likelihood ratio is from standard normal, in a small sample.

The two ends of a profile interval err in opposite ways, which cancel. One end alone does not: at 30
values, a 95% bound for a far quantile holds 92 times in 100. The modified root r + log(q/r)/r
removes that. Here q has its Bayesian form, which needs only the likelihood's own derivatives, and a
prior that is flat in locations and in the logarithms of scales. For the quantiles of a
location-scale family, that prior's bounds are exact.
"""

from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Distribution
from mlepipe.estimation.newton import Score
from mlepipe.estimation.quantities import Quantity

if TYPE_CHECKING:
    from mlepipe.estimation.likelihood import Likelihood

LARGEST_SHIFT = 1.5  # of the root; so large a one only says that there are very few values


def root_shift(
    model: "Likelihood", quantity: Quantity, best: Floats, peak: Score, point: Floats, free: Mask
) -> Floats:
    """What to add to the root that a bound aims at, from a `point` of the quantity's profile.

    `peak` is the score at the `best` parameters. NaN where the profile has no regular shape.
    """
    score = model.score(point)
    section, steepness = _along_level(quantity.score(point), score, free)
    root = np.sqrt(2 * (peak.loglik - score.loglik))
    log_q = np.log(abs(steepness)) + (_log_volume(section, free) - _log_volume(peak, free)) / 2
    log_q += _log_prior(model.distribution, best, free) - _log_prior(
        model.distribution, point, free
    )
    shift = np.clip((np.log(root) - log_q) / root, -LARGEST_SHIFT, LARGEST_SHIFT)
    # On a likelihood with kinks, a search ends only near the profile.
    is_near = np.hypot.reduce(section.gradient, axis=0) < 0.5 * abs(steepness)
    return np.where(is_near & (root > 0.05), shift, np.nan)


def _along_level(quantity: Score, likelihood: Score, free: Mask) -> tuple[Score, Floats]:
    """The Lagrangian's derivatives along the surface on which the quantity keeps its value, with a
    curvature of 1 across it; and the slope of the log-likelihood across it."""
    slope, gradient = (np.where(free, each.gradient, 0.0) for each in (quantity, likelihood))
    size = np.hypot.reduce(slope, axis=0)
    normal = slope / size
    multiplier = (gradient * normal).sum(axis=0)
    hessian = likelihood.hessian - multiplier * (quantity.hessian / size)
    across = normal * normal[:, None]
    along = np.eye(len(free))[..., None] - across
    hessian = np.einsum(
        "ijg,jkg,klg->ilg", along, np.where(free & free[:, None], hessian, 0), along
    )
    return Score(likelihood.loglik, gradient - multiplier * normal, hessian - across), multiplier


def _log_volume(score: Score, free: Mask) -> Floats:
    """The log of the determinant of the information."""
    identity = np.eye(len(free))[..., None]
    matrices = np.where(free & free[:, None], -score.hessian, identity).transpose(2, 0, 1)
    is_known = np.isfinite(matrices).all(axis=(1, 2), keepdims=True)
    sign, size = np.linalg.slogdet(np.where(is_known, matrices, 0.0))
    return np.where(sign > 0, size, np.nan)


def _log_prior(family: Distribution, params: Floats, free: Mask) -> Floats:
    """Its density in local coordinates."""
    plain = [each.unit(value, 1.0) for each, value in zip(family.parameters, params, strict=True)]
    return np.where(free, np.log(family.units(params) / plain), 0.0).sum(axis=0)
