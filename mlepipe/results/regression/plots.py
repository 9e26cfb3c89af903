"""A regression's picture: the data with the fitted curve and its band, and the residuals."""

from typing import TYPE_CHECKING

import numpy as np

from mlepipe.estimation.regression.linear import Linear
from mlepipe.estimation.regression.model import Regression
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.results.plots.figures import new_figure
from mlepipe.results.regression.curves import curve_of, fitted_at, residuals_of
from mlepipe.results.regression.points import Scatter, axis_of, points_of
from mlepipe.sources.base import Kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_POINTS = 3000
_DATA, _FIT = "#4c78a8", "#c8452f"


def regression_figure(model: Regression) -> "Figure":
    points = points_of(model, MAX_POINTS)
    figure, (left, right) = new_figure(2)
    response, exposure = str(model.sample.name), model.sample.binding.exposure
    fitted = fitted_at(model, points)
    if axis_of(model) is not None:
        _draw_curve(left, model, points)
        per = "" if exposure is None else f" per unit of {str(exposure).removesuffix('=')}"
        _label(left, str(model.terms.columns[0]), response + per)
    else:
        _scatter(left, fitted, points.y, points)
        ends = [fitted.min(), fitted.max()]
        left.plot(ends, ends, color=_FIT, label="fit")
        _label(left, f"fitted {response}", response)
    left.legend(frameon=False, fontsize="small")
    _scatter(right, fitted, residuals_of(model, points), points)
    right.axhline(0, color=_FIT)
    plain = isinstance(model, Linear)
    _label(right, f"fitted {response}", "residual" if plain else "quantile residual")
    title = f"{model.name} fit of {response}, n = {model.n[0]:,.0f}"
    if len(points.x) == MAX_POINTS < model.n[0]:
        title += f" ({MAX_POINTS:,} rows shown)"
    figure.suptitle(title, parse_math=False)
    return figure


def _draw_curve(axes: "Axes", model: Regression, points: Scatter) -> None:
    x, levels = points.x, axis_of(model)
    grid, curve, lower, upper, error, what = curve_of(model, points)
    band = f"{DEFAULT_LEVEL:.0%} interval of the {what}"
    if levels:
        x = x + 0.4 * (np.arange(len(x)) * 0.618 % 1 - 0.5)  # spread, so that ties show
        axes.vlines(grid, lower, upper, color=_FIT, label=band)
        axes.plot(grid, curve, "o", color=_FIT, label="fit")
        axes.set_xticks(grid, list(map(str, levels)), parse_math=False)
    else:
        if model.terms.kinds[0] is Kind.DATES:
            x, grid = ((1e6 * seconds).astype("datetime64[us]") for seconds in (x, grid))
        axes.plot(grid, curve, color=_FIT, label="fit")
        axes.fill_between(grid, lower, upper, color=_FIT, alpha=0.25, linewidth=0, label=band)
        if isinstance(model, Linear):
            half = model.critical_value(DEFAULT_LEVEL) * np.hypot(error, model.noise)
            axes.plot(grid, curve - half, ":", color=_FIT, label="the same for a new value")
            axes.plot(grid, curve + half, ":", color=_FIT)
    _scatter(axes, x, points.y / points.exposure, points)
    if x.dtype.kind == "M" or (levels and sum(len(str(level)) + 2 for level in levels) > 40):
        axes.tick_params(axis="x", labelrotation=45)


def _scatter(axes: "Axes", x: np.ndarray, y: np.ndarray, points: Scatter) -> None:
    """A point's area shows its weight."""
    area = np.clip(14 * points.weight / np.median(points.weight), 3, 200)
    alpha = 0.7 if len(x) < 300 else 0.25
    if (censored := points.is_censored).any():
        shown = x[censored], y[censored], area[censored]
        axes.scatter(
            *shown, "none", marker="D", edgecolors=_DATA, alpha=alpha, zorder=0, label="censored"
        )
    x, y, area = (each[~censored] for each in (x, y, area))
    axes.scatter(x, y, area, color=_DATA, alpha=alpha, linewidths=0, zorder=0)


def _label(axes: "Axes", x: str, y: str) -> None:
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
