"""Panels whose probabilities have a scale of their own: probability paper, and return levels."""

from typing import TYPE_CHECKING

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.threshold import ALL_ROWS
from mlepipe.results import paper as papers
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.results.paper import GUMBEL, Paper, Quantiles
from mlepipe.results.plots.panels import AxisScales, Layer

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KNOTS, _KNOTS_OF_MANY = 21, 9
_NEAREST = 1e-16  # to 0 and 1, where an axis asks for shares that do not exist
_SHORTEST_PERIOD = 1.01


def probability(axes: "Axes", layer: Layer, scales: AxisScales) -> None:
    """The data of its y axis are shares, so that users can add their own."""
    paper = scales.paper
    points = papers.plotting_positions(layer.fit, layer.data, paper)
    span = papers.span_of(layer.fit, paper, points.q)
    low, high = _joined(span, axes.get_ylim() if axes.has_data() else span)
    shown = axes.get_xlim() if axes.has_data() else None
    axes.set_xscale("log" if paper.is_log else "linear")
    axes.set_yscale("function", functions=(lambda q: paper.height(_inside(q)), paper.share))
    limits = _draw(axes, layer, paper, points, span, is_upright=True)
    ticks = papers.ticks_on(paper, low, high)
    axes.set_yticks(ticks, map(papers.percent, ticks))
    limits = shown if shown and not layer.data_colours else limits
    axes.set(xlim=_joined(limits, shown or limits), ylim=(low, high))
    axes.set_ylabel(f"cumulative probability, {paper.name} paper")


def return_levels(axes: "Axes", layer: Layer, scales: AxisScales) -> None:
    """It reaches at least ten times as far as the data."""
    fit, paper = layer.fit, GUMBEL._replace(is_log=scales.is_log)
    points = papers.plotting_positions(fit, layer.data, paper)
    least = max(papers.span_of(fit, paper, points.q)[0], 1 - 1 / _SHORTEST_PERIOD)
    count = fit.model.refined.get(ALL_ROWS, fit.n)[0]
    longest = 10.0 ** np.clip(np.ceil(np.log10(max(10 * count, 30 / (1 - least)))), 2, 12)
    points = Quantiles(*(each[points.q >= least] for each in points))
    periods = 1 / (1 - least) / 1.15, longest
    earlier = (axes.get_xlim(), axes.get_ylim()) if axes.has_data() else None
    axes.set(xscale="log", yscale="log" if paper.is_log else "linear", xlabel="return period")
    limits = _draw(axes, layer, paper, points, (least, 1 - 1 / longest), is_upright=False)
    across, up = earlier or (periods, limits)
    limits = limits if layer.data_colours else (up[0], limits[1])
    axes.set(xlim=_joined(periods, across), ylim=_joined(limits, up))
    if longest < 1e7:
        axes.xaxis.set_major_formatter("{x:,.0f}")


def _inside(q: Floats) -> Floats:
    return np.clip(q, _NEAREST, 1 - _NEAREST)


def _joined(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    return min(first[0], second[0]), max(first[1], second[1])


def _draw(
    axes: "Axes",
    layer: Layer,
    paper: Paper,
    points: Quantiles,
    span: tuple[float, float],
    is_upright: bool,
) -> tuple[float, float]:
    """Returns the values between which to show it."""

    def placed(curve: Quantiles) -> tuple[Floats, Floats]:
        return (curve.x, curve.q) if is_upright else (1 / (1 - curve.q), curve.x)

    line, band = papers.line_of(layer.fit, paper, span), None
    if layer.data_colours:
        size, label = 3 if len(points.q) > 60 else 4, layer.data_label
        axes.plot(*placed(points), "o", ms=size, color=layer.data_colours[1], label=label)
        knots = _KNOTS_OF_MANY if layer.is_one_of_many else _KNOTS
        band = papers.band_of(layer.fit, paper, span, knots, DEFAULT_LEVEL)
    axes.plot(*placed(line), color=layer.colour, label=layer.label)
    axes.grid(color="0.9", lw=0.6)
    axes.set_axisbelow(True)
    bounds = np.empty((2, 0)) if band is None else np.array(band[1:])
    low, high = _limits(points.x, line.x, bounds.ravel(), paper.is_log)
    if band is not None:
        far = (low / 1e3, high * 1e3) if paper.is_log else (3 * low - 2 * high, 3 * high - 2 * low)
        label = "_band" if layer.is_one_of_many else f"{DEFAULT_LEVEL:.0%} interval"
        fill = axes.fill_betweenx if is_upright else axes.fill_between
        along = band.q if is_upright else 1 / (1 - band.q)
        fill(along, *bounds.clip(*far), color=layer.colour, alpha=0.15, lw=0, label=label)
    return low, high


def _limits(points: Floats, line: Floats, band: Floats, is_log: bool) -> tuple[float, float]:
    """All the points, and as much of the line and then the band as leaves them room."""
    every = (np.log(each) if is_log else each for each in (points, line, band))
    points, line, band = (each[np.isfinite(each)] for each in every)
    own = points if len(points) > 1 and np.ptp(points) else line
    low, high = own.min(), own.max()
    for values, (under, over) in ((line, (0.4, 1.5)), (band, (0.15, 0.4))):
        span = high - low
        low = max(values.min(initial=low), low - under * span)
        high = min(values.max(initial=high), high + over * span)
    ends = np.array([low, high]) + np.array([-0.03, 0.03]) * (high - low or abs(low) or 1.0)
    low, high = np.exp(ends) if is_log else ends
    return float(low), float(high)
