"""Probability paper as numbers, for any way of drawing it.

    plot = probability_plot(fit, fine_estimate(fit))

Each `x` goes across, on a logarithmic axis if `plot.paper.is_log`. Each share `q` goes up, at
`plot.paper.height(q)`, and `plot.ticks()` gives round shares to label.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.families import plain_name
from mlepipe.estimation.answers import Answers
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.questions import Quantile
from mlepipe.estimation.ranges import just_below
from mlepipe.estimation.threshold import of_whole_column
from mlepipe.results.empirical import Empirical, is_plain, quantiles_of
from mlepipe.results.truncated import Truncated

POINTS = 400
_SKEWED = 15  # times the median, beyond which the upper tail squeezes the rest against the axis


class Paper(NamedTuple):
    name: str
    height: Callable[[Floats], Floats]
    share: Callable[[Floats], Floats]  # its inverse
    is_log: bool = False


def _smallest(q: Floats) -> Floats:
    return np.log(-np.log1p(-q))


def _from_smallest(z: Floats) -> Floats:
    return -np.expm1(-np.exp(z))


def _largest(q: Floats) -> Floats:
    return -np.log(-np.log(q))


def _from_largest(z: Floats) -> Floats:
    return np.exp(-np.exp(-z))


def _exponential(q: Floats) -> Floats:
    return -np.log1p(-q)


def _from_exponential(z: Floats) -> Floats:
    return -np.expm1(-z)


_NORMAL = Paper("normal", special.ndtri, special.ndtr)
_LOGNORMAL = Paper("lognormal", special.ndtri, special.ndtr, True)
_WEIBULL = Paper("Weibull", _smallest, _from_smallest, True)
GUMBEL = Paper("Gumbel", _largest, _from_largest)
_OWN = {  # on which the family, or its usual special case, is a straight line
    "normal": _NORMAL,
    "lognormal": _LOGNORMAL,
    "log_pearson3": _LOGNORMAL,
    "weibull": _WEIBULL,
    "exponential": _WEIBULL,
    "gumbel": GUMBEL,
    "gev": GUMBEL,
    "generalized_pareto": Paper("exponential", _exponential, _from_exponential),
    "gumbel_min": Paper("smallest extreme value", _smallest, _from_smallest),
    "logistic": Paper("logistic", special.logit, special.expit),
    "loglogistic": Paper("log-logistic", special.logit, special.expit, True),
}


def paper_for(model: Likelihood, *data: Empirical) -> Paper:
    """The family's own; else normal paper, with a logarithmic axis if the data calls for one."""
    own = _OWN.get(plain_name(model.name))
    if own is not None and (not own.is_log or all(is_positive(model, each) for each in data)):
        return (
            own._replace(is_log=calls_for_log(model, *data)) if own.name == "exponential" else own
        )
    return _LOGNORMAL if calls_for_log(model, *data) else _NORMAL


def is_positive(model: Likelihood, data: Empirical) -> bool:
    """But for zeros that have a share of their own."""
    high = data.steps.high
    return bool(((high > 0) | ((high == 0) & model.support.has_atom)).all() and high.max() > 0)


def calls_for_log(model: Likelihood, *data: Empirical) -> bool:
    """Whether measurements are positive, and most of them small beside the greatest."""
    if model.support.whole or not all(is_positive(model, each) for each in data):
        return False
    middles, highs = np.array([_middle_and_high(each.steps) for each in data]).T
    return bool(highs.max() > _SKEWED * middles.min())


def _middle_and_high(steps: Steps) -> Floats:
    zeros = steps.after[0] * (steps.high[0] == 0)
    found = quantiles_of(steps, zeros + (1 - zeros) * np.array([0.5, 0.995]))
    ends = np.append(steps.low, steps.high)
    return np.where(np.isfinite(found), found, ends[np.isfinite(ends)].max(initial=0))


def are_ranges(fit: Estimates[Likelihood], data: Empirical) -> np.ndarray:
    """The steps that are more than a single value, or a cell of a fine grid."""
    steps = data.steps
    is_fine = data.is_binned & (steps.after - steps.before < 1 / POINTS**2)
    is_wide = steps.low < just_below(steps.high, fit.model.support.whole)
    is_least = steps.high == fit.model.support.lower
    return is_wide & ~is_fine & ~is_least & (not is_plain(fit.model))


class Quantiles(NamedTuple):
    q: Floats
    x: Floats


class Band(NamedTuple):
    """The interval of each quantile, as `Fit.quantile` gives it. An end may be 0 or infinite."""

    q: Floats
    lower: Floats
    upper: Floats


class ProbabilityPlot(NamedTuple):
    paper: Paper
    points: Quantiles
    line: Quantiles
    band: Band

    def ticks(self, most: int = 11) -> Floats:
        return ticks_on(self.paper, self.line.q[0], self.line.q[-1], most)


def probability_plot(
    fit: Estimates[Likelihood],
    data: Empirical,
    paper: Paper | None = None,
    most_points: int = POINTS,
    knots: int = 21,
    level: float = 0.95,
) -> ProbabilityPlot:
    """Of one group. Each of the band's `knots` costs the interval of a quantile."""
    paper = paper or paper_for(fit.model, data)
    points = plotting_positions(fit, data, paper, most_points)
    reach = span_of(fit, paper, points.q)
    return ProbabilityPlot(
        paper, points, line_of(fit, paper, reach), band_of(fit, paper, reach, knots, level)
    )


def plotting_positions(
    fit: Estimates[Likelihood], data: Empirical, paper: Paper, most: int = POINTS
) -> Quantiles:
    """Each value at the middle of its step, and each range at its ends.

    Truncated data tells only shares within its window. They are placed within the window's fitted
    probability, so that the line stays that of the whole distribution.
    """
    steps, is_range = data.steps, are_ranges(fit, data)
    before, after = steps.before, steps.after
    is_value = ~is_range & (after > before)  # a censored row makes no step
    x = np.concatenate([steps.high[is_value], steps.low[is_range], steps.high[is_range]])
    q = np.concatenate([(before + after)[is_value] / 2, before[is_range], after[is_range]])
    is_shown = (q > 0) & (q < 1) & np.isfinite(x) & (x > (0 if paper.is_log else -np.inf))
    is_shown &= (x != 0) | (not fit.model.support.has_atom)
    if (cut := Truncated(fit.model.distribution, fit.params, steps.lower, steps.upper)).is_cut:
        q = fit.model.distribution.cdf(steps.lower, *fit.params) + q * np.exp(cut.log_mass)
        is_shown &= (q > 0) & (q < 1)
    q = 1 - share * (1 - q) if (share := _share_modelled(fit)) < 1 else q
    x, q = np.sort(x[is_shown]), np.sort(q[is_shown])
    if len(q) > most:  # evenly up the paper, which keeps every point of the tails
        z = paper.height(q)
        kept = np.unique(z.searchsorted(np.linspace(z[0], z[-1], most)).clip(max=len(z) - 1))
        x, q = x[kept], q[kept]
    return Quantiles(q, x)


def _share_modelled(fit: Estimates[Likelihood]) -> float:
    """Of the column's values, where a fit describes only those above a threshold."""
    return 1.0 if (whole := of_whole_column(fit)) is fit else whole.params[0].item()


def span_of(fit: Estimates[Likelihood], paper: Paper, q: Floats) -> tuple[float, float]:
    """The shares between which to draw: a little beyond the points, and at least 1 to 99%."""
    low, high = paper.height(np.array([q.min(initial=0.5), q.max(initial=0.5)]))
    low, high = paper.share(np.array([low, high]) + np.array([-0.04, 0.04]) * (high - low))
    low, high = max(low, q.min(initial=0.5) / 5), min(high, 1 - (1 - q.max(initial=0.5)) / 5)
    low, high = np.clip([low, high], [1e-15, 0.99], [0.01, 1 - 1e-15])
    if fit.model.support.has_atom:  # below that, every quantile is 0
        zeros = fit.model.distribution.cdf(0.0, *fit.params).item()
        low = max(low, zeros + (1 - zeros) * 1e-3, q.min(initial=0.5) if zeros else 0)
        high = max(high, 1 - (1 - low) / 100)
    if (share := _share_modelled(fit)) < 1:
        low, high = 1 - share * (1 - 1e-6), max(high, 1 - share / 100)
    return float(low), float(high)


def _evenly(paper: Paper, span: tuple[float, float], count: int) -> Floats:
    low, high = paper.height(np.array(span))
    return paper.share(np.linspace(low, high, count))


def line_of(
    fit: Estimates[Likelihood], paper: Paper, span: tuple[float, float], count: int = 200
) -> Quantiles:
    q, fit = _evenly(paper, span, count), of_whole_column(fit)
    return Quantiles(q, fit.model.distribution.ppf(q, *fit.params))


def band_of(
    fit: Estimates[Likelihood], paper: Paper, span: tuple[float, float], knots: int, level: float
) -> Band:
    q = _evenly(paper, span, knots)
    asked = Answers(fit, level, shares=q.tolist())
    bounds = np.array([asked.to(Quantile(each))[1:] for each in q.tolist()]).reshape(-1, 2)
    return Band(q, *bounds.T)


def ticks_on(paper: Paper, low: float, high: float, most: int = 11) -> Floats:
    """Round shares, the roundest first served, as far as they have room."""
    tails = [0.1**power for power in range(1, 13)]
    wanted = [0.5, *(q for tail in tails for q in (tail, 1 - tail)), 0.05, 0.95, 0.25, 0.75]
    wanted += [0.02, 0.98, 0.005, 0.995, 0.2, 0.8, 0.3, 0.7, 0.4, 0.6]
    bottom, top = paper.height(np.array([low, high])).tolist()
    room = (top - bottom) / (1.6 * most)
    taken: dict[float, float] = {}
    for q, z in zip(wanted, paper.height(np.array(wanted)).tolist(), strict=True):
        is_wanted = bottom - 1e-9 <= z <= top + 1e-9 and len(taken) < most
        if is_wanted and all(abs(z - other) > room for other in taken.values()):
            taken[q] = z
    return np.sort(list(taken))


def percent(q: float) -> str:
    """A tick's label, with all of its nines."""
    return f"{100 * q:.11f}".rstrip("0").rstrip(".") + "%"
