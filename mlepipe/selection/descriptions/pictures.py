"""The figures behind a fit's charts."""

from itertools import pairwise

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.pivots import normal_quantile
from mlepipe.records import ColumnReport, Cumulative, Histogram, PaperPlot, Path, Picture
from mlepipe.results import histograms
from mlepipe.results import paper as papers
from mlepipe.results.empirical import Empirical, condition_of, fitted_like
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.selection.descriptions.observed import Observed, one_group
from mlepipe.selection.entries import on_sketch
from mlepipe.statistics.extent import EXTENT
from mlepipe.tables.durations import clock_text

_POINTS = 40  # on paper, where every point of the tails is kept
_STEPS = 60
_CURVE = 32
_KNOTS = 11  # of a band, and of a line on paper that is about straight
_LEAST_LOG_SPAN = 5  # the ratio of the ends, below which a logarithmic axis has no ticks to show


def pictures_of(
    fit: Estimates[Likelihood], group: int, observed: Observed, steps: Steps, report: ColumnReport
) -> list[Picture]:
    """Bars only where every value was counted; and a probability plot."""
    with np.errstate(all="ignore"):
        own, data = one_group(on_sketch(fit, observed.sample), group, steps)
        if not len(data.steps.high) or fit.model.distribution.is_point_mass(*own.params[:, 0]):
            return []
        first: Picture | None
        if fit.model.sample.binding.is_complete:
            first = _histogram(fit, group, observed, data.steps, report.number_format)
        else:
            first = cumulative(own, data, float(fit.model.sample[EXTENT].high[group]))
        asked = [a.at for a in report.answers if a.is_asked and a.question == "quantile"]
        second = _on_paper(own, data, steps.of(group), np.array(asked, float))
    return [picture for picture in (first, second) if picture]


def _histogram(
    fit: Estimates[Likelihood], group: int, observed: Observed, steps: Steps, clock: str
) -> Histogram:
    support, (bars, counts) = fit.model.support, observed.bars
    edges = bars.edges(group)
    expected = histograms.expected_in(fit, group, edges, steps)
    places = 0 if edges[1] - edges[0] >= 1 else 2
    text = [
        clock_text(edge, clock, places) if clock else f"{edge:,.12g}" for edge in edges.tolist()
    ]
    if support.whole and not clock:
        labels = [f"{a:.0f}" + f"–{b - 1:.0f}" * int(b - a > 1) for a, b in pairwise(edges)]
    else:
        labels = [("–" if edges[0] >= 0 else " to ").join(pair) for pair in pairwise(text)]
    if len(labels) > 1:
        labels[-1] = f"≥ {text[-2]}"
        if edges[0] > support.lower:
            labels[0] = f"< {text[1]}"
    return Histogram(labels, counts[group, : len(labels)].tolist(), expected.tolist())


def cumulative(fit: Estimates[Likelihood], data: Empirical, last: float) -> Cumulative | None:
    """Of one group. `last` is the greatest value or limit, up to which the data reach."""
    steps, support = data.steps, fit.model.support
    is_range = papers.are_ranges(fit, data)
    is_open = np.isinf(steps.high) | (steps.low <= support.floor)
    is_stepped = not (is_range & ~is_open).any()
    known = np.isfinite(steps.high)
    x, y = steps.high[known], steps.after[known]
    if not known[-1] and np.isfinite(steps.low[-1]):
        last = steps.low[-1]
    if not len(x):
        return None
    if len(x) > _STEPS:
        kept = np.unique(y.searchsorted(np.linspace(y[0], y[-1], _STEPS)).clip(max=len(y) - 1))
        x, y = x[kept], y[kept]
    if is_stepped and not is_range[0]:
        x, y = np.append(x[0], x), np.append(0.0, y)
    if is_stepped and last > x[-1]:
        x, y = np.append(x, last), np.append(y, y[-1])
    is_log = papers.calls_for_log(fit.model, data) and x[0] > 0
    low, high = (
        (x[0] / 1.5, x[-1] * 1.2) if is_log else x[[0, -1]] + np.array([-0.15, 0.03]) * np.ptp(x)
    )
    low, high = max(low, support.lower, steps.lower[0]), min(high, support.upper, steps.upper[0])
    grid = (np.geomspace if is_log else np.linspace)(low, high, _CURVE)
    grid = np.unique(grid.round().clip(0)) if support.whole else grid
    fitted = Path(grid.tolist(), fitted_like(fit, steps).cdf(grid).tolist())
    condition = condition_of(fit, steps)
    return Cumulative(Path(x.tolist(), y.tolist()), fitted, is_stepped, is_log, condition)


def _on_paper(
    fit: Estimates[Likelihood], data: Empirical, coarse: Steps, asked: Floats
) -> PaperPlot | None:
    family, paper = fit.model.distribution, papers.paper_for(fit.model, data)
    points = papers.plotting_positions(fit, data, paper, _POINTS)
    if len(points.q) < 2 or points.x[0] == points.x[-1]:
        return None
    heights = paper.height(points.q)
    ends = paper.height(np.append(points.q[[0, -1]], asked))
    bottom, top = np.array([ends.min(), ends.max()]) + np.array([-0.05, 0.05]) * np.ptp(ends)
    is_straight = paper.name.lower() == fit.model.name
    along = np.linspace(bottom, top, _KNOTS if is_straight else _CURVE)
    knots = np.linspace(heights[0], heights[-1], _KNOTS)
    shares = np.concatenate([paper.share(along), *_scatter_of(fit, coarse, paper.share(knots))])
    x = family.ppf(np.nan_to_num(shares, nan=0.5), *fit.params)
    x = np.where(np.isnan(shares) | ((x <= 0) & paper.is_log), np.nan, x)
    line, lower, upper = np.split(x, [len(along), len(along) + _KNOTS])
    span = np.concatenate([points.x, line])
    is_log = paper.is_log and np.nanmax(span) > _LEAST_LOG_SPAN * np.nanmin(span)
    least, most = paper.share(np.array([bottom, top])).tolist()
    ticks = papers.ticks_on(paper, least, most, most=8)
    return PaperPlot(
        paper.name,
        bool(is_log),
        Path(points.x.tolist(), heights.tolist()),
        Path(line.tolist(), along.tolist()),
        (Path(lower.tolist(), knots.tolist()), Path(upper.tolist(), knots.tolist())),
        list(zip(paper.height(ticks).tolist(), map(papers.percent, ticks.tolist()), strict=True)),
    )


def _scatter_of(fit: Estimates[Likelihood], steps: Steps, q: Floats) -> Floats:
    """The fitted shares between which a point that is plotted at q should lie; NaN for 0 and 1.

    An observed share's arcsine has a variance that depends on its number of rows alone.
    """
    window, n = fitted_like(fit, steps), fit.n
    start, mass = 0.0, 1.0
    if window.is_cut:
        start = window.distribution.cdf(steps.lower, *fit.params).item()
        mass = np.exp(window.log_mass).item()
    q = np.clip((q - start) / mass, 0, 1)
    if (known := (steps.variance > 0) & (steps.after > 0) & (steps.after < 1)).any():
        worth = (steps.after * (1 - steps.after) / steps.variance)[known]
        n = np.minimum(np.interp(q, steps.after[known], worth), n)
    reach = normal_quantile(DEFAULT_LEVEL) / (2 * np.sqrt(n))
    angles = np.arcsin(np.sqrt(q)) + np.array([[-1], [1]]) * reach
    return np.where((angles > 0) & (angles < np.pi / 2), start + mass * np.sin(angles) ** 2, np.nan)
