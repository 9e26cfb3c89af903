"""The log-likelihood around its maximum."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.results.plots.figures import FIT, LINE, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONTOURS = {0.5: "dotted", 0.95: "solid", 0.99: "dashed"}


def likelihood_figure(estimates: Estimates, names: Sequence[str]) -> "Figure":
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
        axes.plot(grids[0], heights, color=LINE)
        axes.plot(best, peak, "o", color=FIT, label="maximum")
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
        axes.plot(*best, "o", color=FIT, label="maximum")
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
