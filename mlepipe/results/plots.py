"""Pictures of a fitted distribution, and of a likelihood."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.empirical import cumulative, fine_cells, quantiles_of
from mlepipe.results.figures import new_figure
from mlepipe.results.histograms import count_bars, expected_in
from mlepipe.statistics.bins import Cells

_DATA, _FIT = "#9db7d5", "#c0392b"
_POINTS = 400
_CONTOURS = {0.5: "dotted", 0.95: "solid", 0.99: "dashed"}


def distribution_figure(estimates: Estimates[Likelihood]) -> Any:
    name = str(estimates.model.sample.name)
    if estimates.model.distribution.support is LABELS:
        figure, axes = new_figure(1)
        _shares(axes[0], estimates)
    else:
        if estimates.model.distribution.is_point_mass(*estimates.params[:, 0]):
            raise MleError(f"All values of {name!r} are equal: there is no curve to draw.")
        cells = fine_cells(estimates)
        varying = (
            estimates.model.sample.binding.exposure is not None
        )  # each row has its own distribution
        figure, axes = new_figure(1 if varying else 3)
        _density(axes[0], estimates, cells)
        if not varying:
            _cdf(axes[1], estimates, cells)
            _quantiles(axes[2], estimates, cells)
    for each in axes[:2]:
        each.set_xlabel(name, parse_math=False)
        each.legend(frameon=False)
    binned = "" if estimates.model.sample.source.in_memory else ", from a fine histogram"
    figure.suptitle(
        f"{estimates.model.name} fit of {name} (n = {estimates.n[0]:,.0f}{binned})",
        parse_math=False,
    )
    return figure


def _shares(axes: Any, estimates: Estimates[Likelihood]) -> None:
    assert isinstance(estimates.model, Labelled)
    labels, counts, shares = estimates.model.label_counts(estimates.params)
    at = np.arange(len(labels))
    axes.bar(at, counts[:, 0] / estimates.n[0], color=_DATA, label="data")
    axes.plot(at, shares[:, 0], "o", color=_FIT, label="fit")
    if len(shares) == len(estimates.params):
        axes.vlines(at, *np.hstack(estimates.intervals(0.95)).T, color=_FIT, label="95% interval")
    axes.set_xticks(at, map(str, labels), parse_math=False, rotation=45 * (len(at) > 6))
    axes.set_ylabel("share")


def _density(axes: Any, estimates: Estimates[Likelihood], cells: Cells) -> None:
    rows = cells._replace(events=cells.weight)
    low, high = quantiles_of(rows, np.array([0.005, 0.995]))[:, None]
    bars = count_bars(estimates.model.sample, low, high, estimates.model.distribution.support.whole)
    edges, n = bars.edges(0), estimates.n[0]
    width = bars.width[0]
    if estimates.model.distribution.support.whole:
        middles = edges[:-1] + (width - 1) / 2
        axes.bar(
            middles, bars.observed[0, : len(middles)] / n, 0.9 * width, color=_DATA, label="data"
        )
        axes.plot(
            middles, expected_in(estimates, 0, edges) / n, "o-", ms=4, color=_FIT, label="fit"
        )
        axes.set_ylabel("probability")
        return
    reached = np.append(0.0, cumulative(cells))[np.searchsorted(cells.high, edges - 1e-9 * width)]
    label = "Kaplan-Meier" if estimates.model.sample.binding.is_censored else "data"
    if "zero" in estimates.model.names and edges[0] == 0:  # the zeros are no part of the density
        reached[0], label = cumulative(cells)[0] * (cells.high[0] == 0), f"{label} above 0"
    heights = np.diff(reached) / width
    axes.stairs(heights, edges, fill=True, color=_DATA, label=label)
    grid = np.linspace(
        max(edges[0], estimates.model.distribution.support.lower), edges[-1], _POINTS
    )
    density = np.diff(estimates.model.distribution.cdf(grid, *estimates.params[:, 0])) / np.diff(
        grid
    )
    axes.plot((grid[1:] + grid[:-1]) / 2, density, color=_FIT, label="fit")
    axes.set_ylim(0, 1.1 * max(heights.max(), min(density.max(), 2 * heights.max())))
    axes.set_ylabel("density")


def _cdf(axes: Any, estimates: Estimates[Likelihood], cells: Cells) -> None:
    shown = np.unique(np.linspace(0, len(cells.high) - 1, _POINTS).astype(int))
    x, label = (
        cells.high[shown],
        "Kaplan-Meier" if estimates.model.sample.binding.is_censored else "data",
    )
    axes.step(
        [x[0], *x], [0, *cumulative(cells)[shown]], where="post", color="#4a76a8", label=label
    )
    grid = np.union1d(x, np.linspace(x[0], x[-1], _POINTS))
    style = "steps-post" if estimates.model.distribution.support.whole else "default"
    axes.plot(
        grid,
        estimates.model.distribution.cdf(grid, *estimates.params[:, 0]),
        color=_FIT,
        ds=style,
        label="fit",
    )
    axes.set_ylabel("cumulative probability")
    if _spans_decades(x):
        axes.set_xscale("log")


def _quantiles(axes: Any, estimates: Estimates[Likelihood], cells: Cells) -> None:
    n = estimates.n[0]
    if n <= _POINTS:
        q = (np.arange(n) + 0.5) / n
    else:  # denser in the tails, where fits fail
        q = special.expit(np.linspace(-1, 1, _POINTS) * np.log(2 * n - 1))
    observed = quantiles_of(cells, q)
    fitted = estimates.model.distribution.ppf(q, *estimates.params[:, 0])[~np.isnan(observed)]
    observed = observed[~np.isnan(observed)]
    ends = [min(fitted[0], observed[0]), max(fitted[-1], observed[-1])]
    axes.plot(ends, ends, color=_FIT)
    axes.plot(fitted, observed, "o", ms=3, color="#4a76a8")
    axes.set(xlabel="fitted quantile", ylabel="observed quantile")
    if fitted[0] > 0 and _spans_decades(observed):
        axes.set(xscale="log", yscale="log")


def _spans_decades(x: np.ndarray) -> bool:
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
        axes.plot(grids[0], heights, color="#4a76a8")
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
