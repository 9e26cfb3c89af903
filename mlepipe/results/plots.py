"""Pictures of a fitted distribution, and of a likelihood."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.ranges import just_below
from mlepipe.results import histograms
from mlepipe.results.empirical import Empirical, fine_estimate, fitted_like, is_plain, step_reaching
from mlepipe.results.figures import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DATA, _LINE, _FIT = "#9db7d5", "#4a76a8", "#c0392b"
_POINTS = 400
_DECADES = 500  # a ratio of the ends from which classes need a logarithmic axis
_CONTOURS = {0.5: "dotted", 0.95: "solid", 0.99: "dashed"}


def distribution_figure(fit: Estimates[Likelihood]) -> "Figure":
    model, name, remarks = fit.model, str(fit.model.sample.name), [f"n = {fit.n[0]:,.0f}"]
    if model.support is LABELS:
        figure, axes = new_figure(1)
        _shares(axes[0], fit)
    else:
        if model.distribution.is_point_mass(*fit.params[:, 0]):
            raise MleError(f"All values of {name!r} are equal: there is no curve to draw.")
        data = fine_estimate(fit)
        if not len(data.steps.high):
            raise MleError(
                f"The truncation windows of {name!r} overlap too little to draw a curve."
            )
        is_common = model.sample.binding.exposure is None  # else each row has its own distribution
        figure, axes = new_figure(3 if is_common else 1)
        (_masses if model.support.whole else _density)(axes[0], fit, data)
        if is_common:
            _cdf(axes[1], fit, data)
            _quantiles(axes[2], fit, data)
        remarks += [f"{fit.n_censored[0]:,.0f} censored"] * int(fit.n_censored[0] > 0)
        remarks += _condition(fit, data) + ["from a fine histogram"] * int(data.is_binned)
    for each in axes[:2]:
        each.set_xlabel(name, parse_math=False)
        if each.get_legend() is None:
            each.legend(frameon=False)
    figure.suptitle(f"{model.name} fit of {name} ({', '.join(remarks)})", parse_math=False)
    return figure


def _condition(fit: Estimates[Likelihood], data: Empirical) -> list[str]:
    support, lower, upper = fit.model.support, data.steps.lower[0], data.steps.upper[0]
    bounds = [f"from {lower + support.whole:g}"] * int(lower > support.floor)
    bounds += [f"up to {upper:g}"] * int(upper < support.upper)
    return [f"given a value {' '.join(bounds)}"] if bounds else []


def _shares(axes: "Axes", estimates: Estimates[Likelihood]) -> None:
    assert isinstance(estimates.model, Labelled)
    labels, counts, shares = estimates.model.label_counts(estimates.params)
    at = np.arange(len(labels))
    axes.bar(at, counts[:, 0] / estimates.n[0], color=_DATA, label="data")
    axes.plot(at, shares[:, 0], "o", color=_FIT, label="fit")
    if len(shares) == len(estimates.params):
        axes.vlines(at, *np.hstack(estimates.intervals(0.95)).T, color=_FIT, label="95% interval")
    axes.set_xticks(at, map(str, labels), parse_math=False, rotation=45 * (len(at) > 6))
    axes.set_ylabel("share")


def _edges(fit: Estimates[Likelihood], data: Empirical) -> Floats:
    """Of bars that cover all but the outermost half per cent on either side."""
    model, steps = fit.model, data.steps
    outer = np.minimum(step_reaching(steps, np.array([0.005, 0.995])), len(steps.high) - 1)
    ends = np.append(steps.low[outer] + model.support.whole, steps.high[outer])
    ends = ends[np.isfinite(ends)]
    bars = histograms.round_bars(
        model.sample, ends.min()[None], ends.max()[None], model.support.whole
    )
    return histograms.known_edges(model, steps, bars.edges(0))


def _masses(axes: "Axes", fit: Estimates[Likelihood], data: Empirical) -> None:
    edges = _edges(fit, data)
    shares = histograms.shares_in(data.steps, edges, True)
    expected = histograms.expected_in(fit, 0, edges, data.steps) / fit.n[0]
    edges[0] = max(edges[0], 0)
    widths = np.diff(edges)
    is_open, usual = np.isinf(widths), np.nan_to_num(widths.min(), posinf=1)
    widths[is_open] = usual
    # A class that is wider than the others is spread over its values.
    heights, middles = shares * usual / widths, edges[:-1] + (widths - 1) / 2
    expected, bars = expected * usual / widths, np.array([middles, heights, widths - 0.1 * usual])
    axes.bar(*bars[:, ~is_open], color=_DATA, label=data.name or "data")
    axes.plot(middles[~is_open], expected[~is_open], "o-", ms=4, color=_FIT, label="fit")
    if is_open.any():
        axes.bar(
            *bars[:, is_open], label=f"{edges[-2]:g} or more", fc="none", ec=_DATA, hatch="///"
        )
        axes.plot(middles[is_open], expected[is_open], "o", ms=4, color=_FIT)
    axes.locator_params("x", integer=True)
    axes.set_ylabel("probability")


def _density(axes: "Axes", fit: Estimates[Likelihood], data: Empirical) -> None:
    steps, support, label = data.steps, fit.model.support, data.name or "data"
    edges = _edges(fit, data)
    reached = histograms.shares_below(steps, edges, False)
    if support.has_atom and edges[0] == 0:  # the zeros are no part of the density
        reached[0], label = steps.after[0] * (steps.high[0] == 0), f"{label} above 0"
    is_finite = np.isfinite(edges)
    known = edges[is_finite]
    heights = np.diff(reached[is_finite]) / np.diff(known)
    if len(heights):
        axes.stairs(heights, known, fill=True, color=_DATA, label=label)
    is_log = known[0] > 0 and known[-1] > _DECADES * known[0] and not is_plain(fit.model)
    start, stop = np.where(is_finite[[0, -1]], known[[0, -1]], _widened(fit, data, known, is_log))
    grid = (np.geomspace if is_log else np.linspace)(start, stop, 2 * _POINTS + 1)[1::2]
    density = fitted_like(fit, steps).pdf(grid)
    axes.plot(grid, density, color=_FIT, label="fit")
    # Values that were not seen get no bar. Their share stands beside the fit's area for them.
    for side, unseen, text, hatch in (
        (0, grid < known[0], f"{reached[1]:.0%} below {known[0]:g}", "///"),
        (-1, grid > known[-1], f"{1 - reached[-2]:.0%} above {known[-1]:g}", "\\" * 3),
    ):
        if not is_finite[side]:
            axes.fill_between(
                grid, density, where=unseen, label=text, fc="none", ec=_DATA, hatch=hatch
            )
    axes.set_ylabel("density")
    if is_log:
        axes.set(xscale="log", yscale="log")
        return
    tallest, lines = heights.max(initial=0) or density.max(), (~is_finite).sum()
    axes.set_ylim(0, (1.1 + 0.2 * lines) * max(tallest, min(density.max(), 2 * tallest)))
    if lines:
        axes.legend(frameon=False, loc="upper right")


def _widened(fit: Estimates[Likelihood], data: Empirical, x: Floats, is_log: bool) -> Floats:
    """A little more than the span of x, to show a range that is open."""
    ends = np.log(x[[0, -1]]) if is_log else x[[0, -1]]
    ends = ends + np.array([-0.12, 0.12]) * (ends[1] - ends[0] or abs(ends[0]) or 1.0)
    least = max(fit.model.support.lower, data.steps.lower[0] + fit.model.support.whole)
    most = min(fit.model.support.upper, data.steps.upper[0])
    return np.clip(np.exp(ends) if is_log else ends, least, most)


def _cdf(axes: "Axes", fit: Estimates[Likelihood], data: Empirical) -> None:
    steps, whole = data.steps, fit.model.support.whole
    evenly = np.linspace(0, len(steps.high) - 1, _POINTS).astype(int)
    shown = np.union1d(evenly, np.flatnonzero(steps.after - steps.before > 1 / _POINTS))
    low, high, before, after = (
        field[shown] for field in (steps.low + whole, steps.high, steps.before, steps.after)
    )
    is_range = _is_range(fit, data)[shown]
    x = np.append(low[is_range & (low > fit.model.support.floor)], high)
    x = np.sort(x[np.isfinite(x)])
    is_log = _spans_decades(x)
    start, stop = np.where(is_range[[0, -1]], _widened(fit, data, x, is_log), x[[0, -1]])
    low, high = np.clip([np.where(is_range, low, high), high], start, stop)
    # Inside a range the curve is not known: it runs somewhere through a box.
    corners = np.array([[low, before], [low, np.where(is_range, np.nan, before)], [high, after]])
    if is_range.any():
        curve = corners.transpose(1, 2, 0).reshape(2, -1)
        boxes = np.array([low, after - before, high - low, before])[:, is_range]
        axes.bar(*boxes, align="edge", color=_DATA, alpha=0.5)
    else:
        curve = np.array([[high[0], *high], [0, *after]])
    axes.step(*curve, where="post", color=_LINE, label=data.name or "data")
    grid = np.union1d(x, (np.geomspace if is_log else np.linspace)(start, stop, _POINTS))
    style = "steps-post" if whole else "default"
    axes.plot(grid, fitted_like(fit, steps).cdf(grid), color=_FIT, ds=style, label="fit")
    axes.set(ylabel="cumulative probability", xscale="log" if is_log else "linear")


def _is_range(fit: Estimates[Likelihood], data: Empirical) -> np.ndarray:
    """The steps that are more than a single value, or a cell of a fine grid."""
    steps = data.steps
    is_fine = data.is_binned & (steps.after - steps.before < 1 / _POINTS**2)
    is_wide = steps.low < just_below(steps.high, fit.model.support.whole)
    is_least = steps.high == fit.model.support.lower
    return is_wide & ~is_fine & ~is_least & (not is_plain(fit.model))


def _quantiles(axes: "Axes", fit: Estimates[Likelihood], data: Empirical) -> None:
    n, steps, is_range = fit.n[0], data.steps, _is_range(fit, data)
    if n <= _POINTS:
        q = (np.arange(n) + 0.5) / n
    else:  # denser in the tails, where fits fail
        q = special.expit(np.linspace(-1, 1, _POINTS) * np.log(2 * n - 1))
    step = step_reaching(steps, q)
    is_known = ~np.append(is_range, True)[step]
    # A range shows only the quantiles at its ends.
    ranges = np.flatnonzero(is_range)[:: 1 + is_range.sum() // _POINTS]
    q = np.concatenate([q[is_known], steps.before[ranges], steps.after[ranges]])
    observed = np.concatenate([steps.high[step[is_known]], steps.low[ranges], steps.high[ranges]])
    is_inner = (q > 0) & (q < 1)
    observed, fitted = (
        np.sort(observed[is_inner]),
        fitted_like(fit, steps).ppf(np.sort(q[is_inner])),
    )
    axes.set(xlabel="fitted quantile", ylabel="observed quantile")
    if not len(observed):
        return
    ends = [min(fitted[0], observed[0]), max(fitted[-1], observed[-1])]
    axes.plot(ends, ends, color=_FIT)
    axes.plot(fitted, observed, "o", ms=3, color=_LINE)
    if fitted[0] > 0 and _spans_decades(observed):
        axes.set(xscale="log", yscale="log")


def _spans_decades(x: Floats) -> bool:
    return bool(x[0] > 0 and x[-1] > 20 * np.median(x))


def likelihood_figure(estimates: Estimates, names: Sequence[str]) -> Any:
    model = estimates.model
    free = [name for name in model.names if name not in model.fixed]
    names = names or [name for name in free if np.isfinite(_estimate(estimates, name))][:2]
    if not 1 <= len(names) <= 2 or not set(names) <= set(model.names):
        raise MleError(f"Name one or two of the parameters {', '.join(model.names)}.")
    if not np.isfinite(estimates.loglik[0]):
        raise MleError("The likelihood has no finite maximum to draw.")
    simplex = model.name == "categorical"  # one share moves, and the others make room
    names = names[:1] if simplex else names
    rows = [model.names.index(name) for name in names]
    lower, upper = np.hstack(estimates.intervals(0.95))[rows].T
    cheap = model.one_pass or model.n[0] < 10_000  # each point may cost a pass over the data
    grids = [
        _grid(estimates, *each, 81 if len(names) == 1 else 51 if cheap else 21)
        for each in zip(names, lower, upper, strict=True)
    ]

    def loglik(*values: float) -> float:
        params = estimates.params.copy()
        if simplex:
            params *= (1 - values[0]) / (1 - params[rows[0]])
        params[rows, 0] = values
        return model.loglik_at(params)[0]

    figure, (axes,) = new_figure(1)
    peak, best = estimates.loglik[0], estimates.params[rows, 0]
    heights = np.vectorize(loglik)(*np.meshgrid(*grids))
    if len(names) == 1:
        axes.plot(grids[0], heights, color=_LINE)
        axes.plot(best, peak, "o", color=_FIT, label="maximum")
        axes.axhline(peak - special.chdtri(1, 0.05) / 2, color="grey", ls=":", label="95% level")
    else:
        heights = np.maximum(heights, peak - 30)
        filled = axes.contourf(
            *grids,
            heights,
            np.linspace(peak - 12, peak, 13),
            cmap="Blues",
            alpha=0.6,
            extend="both",
        )
        figure.colorbar(filled, label="log-likelihood", format="%.1f")
        axes.plot(*best, "o", color=_FIT, label="maximum")
        for level, style in _CONTOURS.items():
            drop = -np.log1p(-level)  # half the chi-square quantile for two parameters
            axes.contour(
                *grids, heights, [peak - drop], colors="k", linewidths=0.8, linestyles=style
            )
            axes.plot([], [], "k", ls=style, lw=0.8, label=f"{level:.0%} region")
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1] if len(names) == 2 else "log-likelihood", parse_math=False)
    axes.set_title(f"{model.name} likelihood of {model.sample.name}", parse_math=False)
    axes.legend()
    return figure


def _estimate(estimates: Estimates, name: str) -> float:
    return estimates.params[estimates.model.names.index(name), 0]


def _grid(estimates: Estimates, name: str, lower: float, upper: float, size: int) -> np.ndarray:
    """Values through the estimate, reaching about twice as far as its interval, where allowed."""
    best = _estimate(estimates, name)
    reaches = np.array([best - lower, upper - best])
    reaches[~np.isfinite(reaches)] = abs(best) or 1.0
    if reaches.min() > 0:  # a far end would leave the peak between two points
        reaches = np.minimum(reaches, 6 * reaches.min())
    reaches = np.maximum(reaches, 0.15 * reaches.max())
    below, above = np.linspace(0, 2 * reaches, size // 2 + 1).T
    allowed = []
    for value in [*(best - below[:0:-1]), *(best + above)]:
        try:
            allowed.append(estimates.model.check_value(name, value))
        except MleError:
            continue
    return np.array(allowed)
