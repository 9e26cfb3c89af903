"""How well the chosen family fits, by the size of the misfit as well as by its significance."""

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.ranges import greatest
from mlepipe.results.empirical import coarse_steps, fitted_like

GOOD, ROUGH, POOR = "fits well", "fits roughly", "none of these fits well"
POOR_ALONE = "fits poorly"  # of a family that was asked for
# A gap between the two CDFs counts when it is large both in itself and in units of 1/√n. Chance
# passes 1.0 about one time in fifty and 1.25 one in a thousand, when parameters are estimated.
_ROUGH_GAP, _ROUGH_CHANCE = 0.02, 1.0
_POOR_GAP, _POOR_CHANCE = 0.05, 1.25
# The fit follows little of the noise that censoring and truncation add, so a gap of 1/√n must be
# three standard errors of that.
_ADDED_NOISE = 3.0**2


def verdicts(
    fit: Estimates[Likelihood], steps: Steps | None = None, chosen: bool = True
) -> tuple[np.ndarray, Floats]:
    """Each fitted group's verdict, and the largest gap between its two CDFs that is no chance."""
    n_groups = len(fit.n)
    if fit.model.support is LABELS:
        return np.full(n_groups, GOOD), np.zeros(n_groups)
    group, gap, size = _gaps(fit, coarse_steps(fit) if steps is None else steps)
    chance = gap * np.sqrt(size)
    rough, poor = (
        greatest(group[chance > level], gap[chance > level], n_groups)
        for level in (_ROUGH_CHANCE, _POOR_CHANCE)
    )
    words = [POOR if chosen else POOR_ALONE, ROUGH]
    return np.select([poor > _POOR_GAP, rough > _ROUGH_GAP], words, GOOD), np.maximum(rough, 0)


def _gaps(fit: Estimates[Likelihood], steps: Steps) -> tuple[np.ndarray, Floats, Floats]:
    """After each step: its group, the gap, and how many complete rows would be as precise there."""
    support, value, at = fit.model.support, steps.high, np.arange(len(steps.high))
    if not support.whole:
        # Halfway to the next value, so that mere rounding shows no gap.
        at = np.flatnonzero(steps.group[1:] == steps.group[:-1])
        halfway = value[at] / 2 + steps.low[at + 1] / 2
        value = np.where((value[at] == 0) & (support.lower == 0), 0, halfway)
    group, reached, n = steps.group[at], steps.after[at], fit.n[steps.group[at]]
    gap = abs(fitted_like(fit, steps).at(group).cdf(value) - reached)
    if fit.model.sample.binding.is_complete:
        return group, gap, n
    added = np.maximum(steps.variance[at] - reached * (1 - reached) / n, 0)
    return group, gap, 1 / (1 / n + _ADDED_NOISE * added)


def verdict_note(verdict: str, gap: float) -> list[str]:
    if verdict == GOOD:
        return []
    start = verdict.capitalize() if verdict == POOR else f"It {verdict}"
    return [f"{start}: a fitted probability is off by up to {100 * gap:.0f} percentage points."]
