"""How well the chosen family fits, by the size of the misfit as well as by its significance."""

import numpy as np

from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.empirical import coarse_cells, cumulative
from mlepipe.statistics.bins import Cells

GOOD, ROUGH, POOR = "fits well", "fits roughly", "none of these fits well"
POOR_ALONE = "fits poorly"  # of a family that was asked for
# A gap between the two CDFs counts when it is large both in itself and in units of 1/√n. Chance
# passes 1.0 about one time in fifty and 1.25 one in a thousand, when parameters are estimated.
_ROUGH_GAP, _ROUGH_CHANCE = 0.02, 1.0
_POOR_GAP, _POOR_CHANCE = 0.05, 1.25


def cells_around(estimates: Estimates[Likelihood]) -> Cells:
    """The data of the fitted groups, in cells laid out by the fit's own quantiles."""
    low, median, high = estimates.model.distribution.ppf(
        np.array([[0.1], [0.5], [0.9]]), *_settled(estimates)
    )
    spread = np.where(high > low, high - low, 1.0)
    # A fit that piles up against 0 needs cells that shrink towards it.
    piled = (low >= 0) & (low < 0.01 * spread) & (not estimates.model.distribution.support.whole)
    centre = np.where(estimates.ok, np.where(piled, 0.0, median), np.nan)
    return coarse_cells(
        estimates.model.sample, centre, np.where(piled & (low > 0), low, 0.05 * spread)
    )


def _settled(estimates: Estimates[Likelihood]) -> np.ndarray:
    return np.where(estimates.ok, estimates.params, np.nan)


def verdicts(
    estimates: Estimates[Likelihood], cells: Cells | None = None, chosen: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Each fitted group's verdict, and the largest gap between its two CDFs."""
    gap = np.zeros(len(estimates.n))
    if estimates.model.distribution.support is not LABELS:
        cells = cells or cells_around(estimates)
        group, cell = np.divmod(np.flatnonzero(cells.weight > 0), cells.weight.shape[1])
        reached, value = cumulative(cells)[group, cell], cells.high[group, cell]
        if not estimates.model.distribution.support.whole:
            # Halfway to the next value, so that mere rounding shows no gap.
            inner = np.flatnonzero(group[1:] == group[:-1])
            halfway = value[inner] / 2 + cells.low[group, cell][inner + 1] / 2
            exact_zero = (value[inner] == 0) & (estimates.model.distribution.support.lower == 0)
            value, group, reached = np.where(exact_zero, 0, halfway), group[inner], reached[inner]
        np.fmax.at(
            gap,
            group,
            abs(estimates.model.distribution.cdf(value, *estimates.params[:, group]) - reached),
        )
    chance = gap * np.sqrt(estimates.n - estimates.n_censored)
    poor = (gap > _POOR_GAP) & (chance > _POOR_CHANCE)
    rough = (gap > _ROUGH_GAP) & (chance > _ROUGH_CHANCE)
    return np.select([poor, rough], [POOR if chosen else POOR_ALONE, ROUGH], GOOD), gap


def verdict_note(verdict: str, gap: float) -> list[str]:
    if verdict == GOOD:
        return []
    start = verdict.capitalize() if verdict == POOR else f"It {verdict}"
    return [f"{start}: a fitted probability is off by up to {100 * gap:.0f} percentage points."]
