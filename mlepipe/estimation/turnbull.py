"""The masses that maximise Σ w log P(range) − Σ w log P(window), where both are runs of cells.

Each round takes three steps, none of which lowers the likelihood. The first alone gives the
product-limit estimate where that applies. The last, the iterative convex minorant, empties the
cells that the other two would only starve.
"""

from typing import NamedTuple

import numpy as np

from mlepipe.statistics.compiling import inner, kernel

# A few dozen rounds are usual. These limits are for a supremum that is only approached, as where
# truncation lets a window's probability shrink without end.
_FEWEST_ROUNDS, _MOST_ROUNDS, _MOST_VISITS = 100, 5000, 50_000_000
_ROUNDING = 1e-11  # of a derivative, for each cell that its running sum has passed
# Where all who are at risk die, this much survives, so that later entrants keep their estimate.
_LEAST_SURVIVAL = 1e-9


class Runs(NamedTuple):
    """Weighted runs of cells, from `first` up to but not including `stop`."""

    first: np.ndarray
    stop: np.ndarray
    weight: np.ndarray


@kernel
def maximize(
    cells: np.ndarray,
    ranges: Runs,
    range_cuts: np.ndarray,
    windows: Runs,
    window_cuts: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Each cell's mass. Group g owns `cells[g]:cells[g + 1]`, and its runs count from there.

    It stops once no cell's derivative exceeds `tolerance`, relative to its share of the windows.
    """
    masses = np.empty(cells[-1])
    for g in range(len(cells) - 1):
        seen = _part(ranges, range_cuts[g], range_cuts[g + 1])
        seeable = _part(windows, window_cuts[g], window_cuts[g + 1])
        mass = masses[cells[g] : cells[g + 1]]
        for j in range(mass.size):
            mass[j] = 1 / mass.size
        affordable = _MOST_VISITS // max(seen.weight.size, 1)
        for _ in range(min(max(affordable, _FEWEST_ROUNDS), _MOST_ROUNDS)):
            _product_limit_step(mass, seen, seeable)
            if _self_consistency_step(mass, seen, seeable, tolerance + _ROUNDING * mass.size):
                break
            _convex_minorant_step(mass, seen, seeable)
    return masses


@inner
def _part(runs: Runs, start: int, stop: int) -> Runs:
    return Runs(runs.first[start:stop], runs.stop[start:stop], runs.weight[start:stop])


@inner
def _survival(mass: np.ndarray) -> np.ndarray:
    """Summed from the top, where delayed entry leaves the smallest masses."""
    survival = np.zeros(mass.size + 1)
    for j in range(mass.size - 1, -1, -1):
        survival[j] = survival[j + 1] + mass[j]
    return survival


@inner
def _probability(survival: np.ndarray, runs: Runs, i: int) -> float:
    return max(survival[runs.first[i]] - survival[runs.stop[i]], 1e-290)


@inner
def _slopes(survival: np.ndarray, runs: Runs) -> np.ndarray:
    """The derivatives of Σ w log P(run) in the survival function."""
    slopes = np.zeros(survival.size)
    for i in range(runs.weight.size):
        slope = runs.weight[i] / _probability(survival, runs, i)
        slopes[runs.first[i]] += slope
        slopes[runs.stop[i]] -= slope
    return slopes


@inner
def _product_limit_step(mass: np.ndarray, ranges: Runs, windows: Runs) -> None:
    """An EM step in the hazards, which has nothing to impute for entry or right-censoring."""
    survival, size = _survival(mass), mass.size
    slopes, entering = np.zeros(size + 1), np.zeros(size + 1)
    for i in range(ranges.weight.size):
        if ranges.stop[i] == size:
            entering[ranges.first[i]] -= ranges.weight[i]
        else:
            slope = ranges.weight[i] / _probability(survival, ranges, i)
            slopes[ranges.first[i]] += slope
            slopes[ranges.stop[i]] -= slope
    for i in range(windows.weight.size):
        unseen = windows.weight[i] * survival[windows.stop[i]] / _probability(survival, windows, i)
        entering[windows.first[i]] += windows.weight[i] + unseen
        entering[windows.stop[i]] -= unseen
    left, at_risk, slope = 1.0, 0.0, 0.0
    for j in range(size):
        at_risk, slope = at_risk + entering[j], slope + slopes[j]
        deaths = mass[j] * slope
        hazard = min(deaths / at_risk, 1 - _LEAST_SURVIVAL) if min(deaths, at_risk) > 1e-11 else 0.0
        mass[j] = left * hazard if j < size - 1 else left
        left, at_risk = left * (1 - hazard), at_risk - deaths


@inner
def _self_consistency_step(mass: np.ndarray, ranges: Runs, windows: Runs, tolerance: float) -> bool:
    """Says whether the masses were optimal already, and then leaves them as they are."""
    survival, ratio = _survival(mass), np.ones(mass.size)
    gains, losses = _slopes(survival, ranges), _slopes(survival, windows)
    gain, loss, worst, total = 0.0, 0.0, 0.0, 0.0
    for j in range(mass.size):
        gain, loss = gain + gains[j], loss + losses[j]
        if loss > 0.5:  # a window adds at least its weight
            ratio[j] = max(gain, 0.0) / loss
        worst, total = max(worst, ratio[j]), total + mass[j] * ratio[j]
    if not worst > 1 + tolerance:
        return True
    for j in range(mass.size):
        mass[j] *= ratio[j] / total
    return False


@inner
def _convex_minorant_step(mass: np.ndarray, ranges: Runs, windows: Runs) -> None:
    """Newton's step in the survival function with a diagonal Hessian, kept monotone."""
    survival, curvature = _survival(mass), np.zeros(mass.size + 1)
    gains, losses = _slopes(survival, ranges), _slopes(survival, windows)
    for i in range(ranges.weight.size):
        bend = ranges.weight[i] / _probability(survival, ranges, i) ** 2
        curvature[ranges.first[i]] += bend
        curvature[ranges.stop[i]] += bend
    trial = survival.copy()
    for j in range(1, mass.size):
        curvature[j] = max(curvature[j], abs(losses[j]) / survival[j], 1.0)
        trial[j] += (gains[j] - losses[j]) / curvature[j]
    _pool_adjacent_violators(trial[1:-1], curvature[1:-1])
    for _ in range(8):
        if _log_ratio(trial, survival, ranges) >= _log_ratio(trial, survival, windows):
            for j in range(mass.size):
                mass[j] = max(trial[j] - trial[j + 1], 0.0)
            return
        for j in range(trial.size):
            trial[j] = (trial[j] + survival[j]) / 2


@inner
def _log_ratio(trial: np.ndarray, survival: np.ndarray, runs: Runs) -> float:
    """How much Σ w log P(run) rises; NaN if a run would be left empty."""
    total = 0.0
    for i in range(runs.weight.size):
        ratio = _probability(trial, runs, i) / _probability(survival, runs, i)
        total += runs.weight[i] * np.log(ratio) if ratio > 1e-3 else np.nan
    return total


@inner
def _pool_adjacent_violators(values: np.ndarray, weights: np.ndarray) -> None:
    """Puts the nearest falling sequence within [0, 1] in place of `values`; spoils `weights`."""
    starts, pools = np.zeros(values.size + 1, np.int64), 0
    for j in range(values.size):
        value, weight, starts[pools] = values[j], weights[j], j
        while pools and values[pools - 1] < value:
            pools -= 1
            weight += weights[pools]
            value += (values[pools] - value) * (weights[pools] / weight)
        values[pools], weights[pools] = value, weight
        pools += 1
    for j in range(values.size - 1, -1, -1):
        pools -= j < starts[pools - 1]
        values[j] = min(max(values[pools - 1], 0.0), 1.0)
