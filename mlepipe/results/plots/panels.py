"""Each kind of panel, for one fit and its data. Several layers may share a panel."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results import histograms
from mlepipe.results.empirical import Empirical, fitted_like, step_reaching
from mlepipe.results.paper import POINTS, Paper, are_ranges

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAINT: dict[str, Any] = {"alpha": 0.6, "lw": 0.8}
_UNSEEN = 2e-4  # a tail of a CDF with less in it would only stretch the axis


class Layer(NamedTuple):
    fit: Estimates[Likelihood]
    data: Empirical
    label: str
    colour: str
    data_colours: tuple[str, str] | None  # of areas and of lines; None if it is there already
    is_one_of_many: bool = False  # lots of data, which must not hide each other

    @property
    def data_label(self) -> str:
        return "_data" if self.is_one_of_many else self.data.name or "data"


class AxisScales(NamedTuple):
    """What all layers of a panel share."""

    is_log: bool
    paper: Paper


def density(axes: "Axes", layer: Layer, scales: AxisScales) -> None:
    if layer.fit.model.support.whole:
        _masses(axes, layer)
    else:
        _density(axes, layer, scales.is_log)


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


def _log_edges(fit: Estimates[Likelihood], data: Empirical) -> Floats:
    """The same in equal ratios."""
    steps = data.steps
    zeros = steps.after[0] * (steps.high[0] == 0)
    outer = step_reaching(steps, zeros + (1 - zeros) * np.array([0.005, 0.995]))
    outer = np.minimum(outer, len(steps.high) - 1)
    ends = np.append(steps.low[outer], steps.high[outer])
    ends = ends[np.isfinite(ends) & (ends > np.finfo(float).tiny)]
    count = int(np.clip(1.3 * np.sqrt(fit.n[0]), 6, 1.5 * histograms.MAX_BARS))
    edges = np.geomspace(ends.min() / 1.001, ends.max() * 1.001, count + 1)
    values = steps.high[np.isfinite(steps.high)]
    if 2 < len(values) < fit.n[0] / 2 and not are_ranges(fit, data)[1:-1].any():
        # Rounded values stand for half a unit on either side, so no bar may be narrower.
        unit = np.diff(values).min()
        if unit < 2 * ends.min() and np.allclose(np.rint(values / unit) * unit, values, 1e-6):
            edges = np.unique(np.floor(edges / unit + 0.5 * (edges == edges[-1])) + 0.5) * unit
            edges = np.union1d(edges, ends.min() - unit / 2)
    return histograms.known_edges(fit.model, steps, edges)


def _masses(axes: "Axes", layer: Layer) -> None:
    fit, data = layer[:2]
    edges = _edges(fit, data)
    shares = histograms.shares_in(data.steps, edges, True)
    expected = histograms.expected_in(fit, 0, edges, data.steps) / fit.n[0]
    edges[0] = max(edges[0], 0)
    widths = np.diff(edges)
    is_open, usual = np.isinf(widths), np.nan_to_num(widths.min(), posinf=1)
    widths[is_open] = usual
    # A class that is wider than the others is spread over its values.
    unit = 1 if layer.is_one_of_many else usual
    heights, middles = shares * unit / widths, edges[:-1] + (widths - 1) / 2
    expected, bars = expected * unit / widths, np.array([middles, heights, widths - 0.1 * usual])
    if layer.data_colours and layer.is_one_of_many:
        outline = np.append(edges[:-1], edges[-2] + widths[-1]) - 0.5
        axes.stairs(heights, outline, color=layer.colour, **_FAINT)
    elif layer.data_colours:
        area = layer.data_colours[0]
        axes.bar(*bars[:, ~is_open], color=area, label=layer.data_label)
        if is_open.any():
            label = f"{edges[-2]:g} or more"
            axes.bar(*bars[:, is_open], label=label, fc="none", ec=area, hatch="///")
    axes.plot(middles[~is_open], expected[~is_open], "o-", ms=4, c=layer.colour, label=layer.label)
    if is_open.any():
        axes.plot(middles[is_open], expected[is_open], "o", ms=4, color=layer.colour)
    axes.locator_params("x", integer=True)
    axes.set_ylabel("probability")


def _density(axes: "Axes", layer: Layer, is_log: bool) -> None:
    """On a logarithmic axis it is that of log₁₀ x, so that areas are still probabilities."""
    fit, data, label = *layer[:2], layer.data_label
    steps, support = data.steps, fit.model.support
    edges = (_log_edges if is_log else _edges)(fit, data)
    reached = histograms.shares_below(steps, edges, False)
    if support.has_atom and steps.high[0] == 0:  # the zeros are no part of the density
        reached[0], label = max(reached[0], steps.after[0]), f"{label} above 0"
    is_finite = np.isfinite(edges) & (edges > (np.finfo(float).tiny if is_log else -np.inf))
    known = edges[is_finite]
    heights = np.diff(reached[is_finite]) / np.diff(np.log10(known) if is_log else known)
    start, stop = np.where(is_finite[[0, -1]], known[[0, -1]], _widened(fit, data, known, is_log))
    grid = (np.geomspace if is_log else np.linspace)(start, stop, 2 * POINTS + 1)[1::2]
    is_possible = ~support.excludes(grid) & (grid > steps.lower) & (grid <= steps.upper)
    curve = np.where(is_possible, fitted_like(fit, steps).pdf(grid), 0)
    curve = curve * grid * np.log(10) if is_log else curve
    top = axes.get_ylim()[1] if axes.has_data() else 0.0
    if layer.data_colours and len(heights):
        style = _FAINT if layer.is_one_of_many else {"fill": True}
        axes.stairs(heights, known, color=layer.data_colours[0], label=label, **style)
    axes.plot(grid, curve, color=layer.colour, label=layer.label)
    # Values that were not seen get no bar. Their share stands beside the fit's area for them.
    for side, unseen, text, hatch in (
        (0, grid < known[0], f"{reached[1]:.0%} below {known[0]:g}", "///"),
        (-1, grid > known[-1], f"{1 - reached[-2]:.0%} above {known[-1]:g}", "\\" * 3),
    ):
        if not is_finite[side] and layer.data_colours and not layer.is_one_of_many:
            area = layer.data_colours[0]
            axes.fill_between(
                grid, curve, where=unseen, label=text, fc="none", ec=area, hatch=hatch
            )
    axes.set(
        ylabel="density per decade" if is_log else "density", xscale="log" if is_log else "linear"
    )
    tallest, lines = heights.max(initial=0) or curve.max(), (~is_finite).sum()
    axes.set_ylim(0, max(top, (1.1 + 0.2 * lines) * max(tallest, min(curve.max(), 2 * tallest))))


def _widened(fit: Estimates[Likelihood], data: Empirical, x: Floats, is_log: bool) -> Floats:
    """A little more than the span of x, to show a range that is open."""
    ends = np.log(x[[0, -1]]) if is_log else x[[0, -1]]
    ends = ends + np.array([-0.12, 0.12]) * (ends[1] - ends[0] or abs(ends[0]) or 1.0)
    least = max(fit.model.support.lower, data.steps.lower[0] + fit.model.support.whole)
    most = min(fit.model.support.upper, data.steps.upper[0])
    return np.clip(np.exp(ends) if is_log else ends, least, most)


def cdf(axes: "Axes", layer: Layer, scales: AxisScales) -> None:
    fit, data, is_log = *layer[:2], scales.is_log
    steps, whole = data.steps, fit.model.support.whole
    evenly = np.linspace(0, len(steps.high) - 1, POINTS).astype(int)
    rising = np.flatnonzero(np.diff(np.floor(POINTS * steps.after), prepend=0))
    shown = np.union1d(evenly, rising)
    shown = (
        shown[(steps.after[shown] > _UNSEEN) & (steps.before[shown] < 1 - _UNSEEN)]
        if steps.after[-1] > 0.5
        else shown
    )
    low, high, before, after = (
        field[shown] for field in (steps.low + whole, steps.high, steps.before, steps.after)
    )
    is_range = are_ranges(fit, data)[shown]
    x = np.append(low[is_range & (low > fit.model.support.floor)], high)
    x = np.sort(x[np.isfinite(x) & (x > (np.finfo(float).tiny if is_log else -np.inf))])
    start, stop = np.where(is_range[[0, -1]], _widened(fit, data, x, is_log), x[[0, -1]])
    low, high = np.clip([np.where(is_range, low, high), high], start, stop)
    # Inside a range the curve is not known: it runs somewhere through a box.
    corners = np.array([[low, before], [low, np.where(is_range, np.nan, before)], [high, after]])
    if is_range.any():
        curve = corners.transpose(1, 2, 0).reshape(2, -1)
    else:
        curve = np.array([[high[0], *high], [after[0] * (is_log and steps.high[0] == 0), *after]])
    if layer.data_colours:
        area, line = layer.data_colours
        boxes = np.array([low, after - before, high - low, before])[:, is_range]
        if is_range.any():
            axes.bar(*boxes, align="edge", color=area, alpha=0.15 if layer.is_one_of_many else 0.5)
        style = _FAINT if layer.is_one_of_many else {}
        axes.step(*curve, where="post", color=line, label=layer.data_label, **style)
    grid = np.union1d(x, (np.geomspace if is_log else np.linspace)(start, stop, POINTS))
    drawn = "steps-post" if whole else "default"
    axes.plot(grid, fitted_like(fit, steps).cdf(grid), c=layer.colour, ds=drawn, label=layer.label)
    axes.set(ylabel="cumulative probability", xscale="log" if is_log else "linear")


def quantiles(axes: "Axes", layer: Layer, scales: AxisScales) -> None:
    fit, data = layer[:2]
    n, steps, is_range = fit.n[0], data.steps, are_ranges(fit, data)
    if n <= POINTS:
        q = (np.arange(n) + 0.5) / n
    else:  # denser in the tails, where fits fail
        q = special.expit(np.linspace(-1, 1, POINTS) * np.log(2 * n - 1))
        q = (np.unique(np.floor(q * n)) + 0.5) / n
    step = step_reaching(steps, q)
    is_known = ~np.append(is_range, True)[step]
    # A range shows only the quantiles at its ends.
    ranges = np.flatnonzero(is_range)[:: 1 + is_range.sum() // POINTS]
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
    is_positive = (fitted > 0) & (observed > 0)
    if is_log := scales.is_log and (is_positive.all() or fit.model.support.has_atom):
        fitted, observed = fitted[is_positive], observed[is_positive]
    ends = observed[[0, -1]]
    is_alone = layer.data_colours and not layer.is_one_of_many and layer.label == "fit"
    axes.plot(ends, ends, color=layer.colour if is_alone else "grey", lw=1.5 if is_alone else 0.8)
    colour = layer.data_colours[1] if layer.data_colours and is_alone else layer.colour
    axes.plot(fitted, observed, "o", ms=3, color=colour, label="_fit" if is_alone else layer.label)
    if is_log:
        axes.set(xscale="log", yscale="log")
