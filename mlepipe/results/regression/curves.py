"""What a picture of a regression draws beside its rows: the curve, fitted values and residuals."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.estimation.regression.linear import Linear
from mlepipe.estimation.regression.model import Regression
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.results.regression.points import Scatter, axis_of
from mlepipe.results.regression.prediction import linear_predictor, mean_at
from mlepipe.statistics.block import Block, Predictor

_NUDGE = 1e-4
_SEED = 902_731  # not one with which the rows themselves may have been simulated


class Curve(NamedTuple):
    x: Floats  # for labels, their positions
    typical: Floats
    lower: Floats
    upper: Floats
    error: Floats  # of the linear predictor
    what: str


def _has_mean(model: Regression) -> bool:
    return bool(np.isfinite(mean_at(model, np.zeros(1))).all())


def typical_at(model: Regression, eta: Floats) -> Floats:
    """The mean, or the median where there is none."""
    if _has_mean(model):
        return mean_at(model, eta)
    return model.family.ppf(np.array(0.5), *model.link.params(eta, *model.others))


def fitted_at(model: Regression, points: Scatter) -> Floats:
    return typical_at(model, points.eta) * points.exposure


def curve_of(model: Regression, points: Scatter, length: int = 200) -> Curve:
    """Along the only predictor. The band allows for the other parameters too."""
    x, levels, link = points.x, axis_of(model), model.link
    grid = np.arange(len(levels), dtype=float) if levels else np.linspace(x.min(), x.max(), length)
    block = Block(np.zeros(len(grid)), predictors=(Predictor(grid, levels or None),))
    eta, error, *shared = linear_predictor(model, block, with_error=True)
    variance, others = error**2, list(model.others)
    if others and _has_mean(model) and not isinstance(model, Linear):
        steps = _NUDGE * np.hstack([np.eye(len(others)), -np.eye(len(others))])
        near = link.linear(link.mean(np.zeros(1), *link.moved_others(others, list(steps))))
        slopes = np.nan_to_num(np.subtract(*np.split(near + 0 * steps[0], 2)) / (2 * _NUDGE))
        own = model.joint_covariance()[0, -len(others) :, -len(others) :]
        variance = variance + 2 * slopes @ shared + slopes @ own @ slopes
    half = model.critical_value(DEFAULT_LEVEL) * np.sqrt(variance)
    typical, lower, upper = (typical_at(model, eta + side * half) for side in (0, -1, 1))
    return Curve(grid, typical, lower, upper, error, "mean" if _has_mean(model) else "median")


def residuals_of(model: Regression, points: Scatter) -> Floats:
    """Of a line, plain ones. Else standard normal ones, from each value's place in its own
    distribution (Dunn and Smyth, 1996); that of a count or a range is drawn from all it spans."""
    if isinstance(model, Linear):
        return points.y - points.eta
    family, params = model.law, model.link.params(points.eta, *model.others)
    if model.sample.binding.exposure is not None:
        family, params = family.for_rows(points.exposure, *params)
    share = np.random.default_rng(_SEED).random(len(points.x))
    tails = []
    for tail, near in ((family.log_up_to, 0), (family.log_above, 1)):
        ends, window = (np.exp(tail(each, *params)) for each in (points.range, points.window))
        tails.append(
            (ends[0] + share * (ends[1] - ends[0]) - window[near]) / np.ptp(window, axis=0)
        )
    below, above = tails
    return np.clip(np.where(below < above, special.ndtri(below), -special.ndtri(above)), -38, 38)
