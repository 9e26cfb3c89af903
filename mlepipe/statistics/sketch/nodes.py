"""From a cell's sums to nodes and weights that integrate polynomials of degree 5 exactly.

Lobatto's rule has the cell's least and greatest value among its four nodes, so extremes and ties
stay as they were. Gauss's rule has three. Where a function's sixth derivative keeps its sign across
the cell, the true sum lies between the two.
"""

import math

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.compiling import inner, kernel
from mlepipe.statistics.sketch.cells import HIGH, LANES, LOW, POWERS, locate, side_of
from mlepipe.statistics.sketch.grid import LENGTH, SPLIT, START, STRAY, CellGrid
from mlepipe.statistics.sketch.points import Points

_NOISE = 1e-13  # in a mean of powers of u; a rule takes fewer nodes rather than follow it


def nodes_of(grid: CellGrid, table: Floats, n_series: int) -> tuple[Points, Points, bool]:
    """By Lobatto's rule and by Gauss's, and whether both are just the values themselves."""
    cells = table.reshape(-1, LANES)
    used = np.flatnonzero(cells[:, 0] > 0)
    groups = grid.whole[:, START].searchsorted(used, "right") - 1
    series, slots = np.divmod(used - grid.whole[groups, START], grid.whole[groups, LENGTH])
    used, groups, series = (each[slots != STRAY] for each in (used, groups, series))
    x, weights = np.zeros((2, 2, len(used), 4))
    is_exact = _place_nodes(cells, used, groups, grid.real, grid.whole, x, weights)
    groups, series, found = groups.astype(np.int32), series.astype(np.uint8), []
    for rule in range(2):
        kept = np.flatnonzero(weights[rule] > 0)
        cell = kept >> 2
        found.append(
            Points(x[rule].take(kept), weights[rule].take(kept), groups[cell], series[cell])
        )
    return found[0], found[1], is_exact


@kernel
def _place_nodes(
    cells: Floats,
    used: np.ndarray,
    groups: np.ndarray,
    real: Floats,
    whole: np.ndarray,
    x: Floats,
    weights: Floats,
) -> bool:
    """`x` and `weights` are indexed by rule, cell and node."""
    all_exact, means = True, np.empty(POWERS)
    for c in range(used.size):
        count, low, high = cells[used[c], 0], -cells[used[c], LOW], cells[used[c], HIGH]
        side = side_of(real, whole, groups[c], low < real[groups[c], SPLIT])
        a, b = locate(low, side)[1], locate(high, side)[1]
        for power in range(POWERS):
            means[power] = cells[used[c], power] / count
        if low == high:
            places, shares, is_exact = (a, a, a, a), (1.0, 0.0, 0.0, 0.0), True
        else:
            places, shares = _lobatto(means, a, b)
            is_exact = abs(b - a) > 0.01 and shares[2] + shares[3] == 0
        is_whole = low == np.floor(low) and high == np.floor(high) and high - low <= 3
        for rule in range(2):
            if rule == 1 and not (is_exact or is_whole):
                places, shares = _gauss(means, min(a, b), max(a, b))
                all_exact = False
            for node in range(4):
                way = (places[node] - a) / (b - a) if a != b else node % 2
                value = high if way >= 1 else low + max(way, 0.0) * (high - low)
                weight = count * shares[node]
                if is_whole and abs(value - np.rint(value)) < 1e-6:
                    value = np.rint(value)
                elif weight > 0:
                    is_whole = False
                if (is_exact or is_whole) and abs(weight - np.rint(weight)) < 1e-9 * count:
                    weight = np.rint(weight)
                x[rule, c, node], weights[rule, c, node] = value, weight
    return all_exact


_Nodes = tuple[tuple[float, float, float, float], tuple[float, float, float, float]]


@inner
def _two_nodes(mass: float, mean: float, variance: float, third: float) -> tuple[float, ...]:
    """Gauss's rule for a measure with these central moments: two places and their masses."""
    lean = third / variance / 2
    root = math.sqrt(lean * lean + variance)
    share = 0.5 + 0.5 * lean / root
    return mean + lean - root, mean + lean + root, mass * share, mass * (1 - share)


@inner
def _lobatto(m: Floats, a: float, b: float) -> _Nodes:
    """The inner nodes are Gauss's for the measure times (u − a)(b − u), which is 0 at the ends."""
    if a == b:
        return (a, b, a, a), (0.5, 0.5, 0.0, 0.0)
    total, product = a + b, a * b
    mass = total * m[1] - product - m[2]
    mean = (total * m[2] - product * m[1] - m[3]) / mass
    square = (total * m[3] - product * m[2] - m[4]) / mass
    cube = (total * m[4] - product * m[3] - m[5]) / mass
    variance = square - mean * mean
    for inner_nodes in range(2 if mass * variance > _NOISE else 1, -1, -1):
        p, q, at_p, at_q = mean, mean, mass, 0.0
        if inner_nodes == 2:
            p, q, at_p, at_q = _two_nodes(
                mass, mean, variance, cube - mean * (3 * variance + mean**2)
            )
        gap_p, gap_q = (p - a) * (b - p), (q - a) * (b - q)
        if inner_nodes and mass > _NOISE and gap_p > 0 and gap_q > 0:
            at_p, at_q = at_p / gap_p, at_q / gap_q
            at_b = (m[1] - a - at_p * (p - a) - at_q * (q - a)) / (b - a)
            if at_b > 0 and at_b + at_p + at_q < 1:
                return (a, b, p, q), (1 - at_b - at_p - at_q, at_b, at_p, at_q)
    at_b = min(max((m[1] - a) / (b - a), 1e-15), 1 - 1e-15)
    return (a, b, a, a), (1 - at_b, at_b, 0.0, 0.0)


@inner
def _gauss(m: Floats, low: float, high: float) -> _Nodes:
    """The nodes are the roots of the measure's orthogonal cubic, in units of its deviation."""
    mean = m[1]
    variance = m[2] - mean**2
    if not variance > _NOISE:
        return (mean, mean, mean, mean), (1.0, 0.0, 0.0, 0.0)
    third = m[3] - 3 * mean * m[2] + 2 * mean**3
    fourth = m[4] - 4 * mean * m[3] + 6 * mean**2 * m[2] - 3 * mean**4
    fifth = m[5] - 5 * mean * m[4] + 10 * mean**2 * m[3] - 10 * mean**3 * m[2] + 4 * mean**5
    sd = math.sqrt(variance)
    skew, kurtosis = third / (variance * sd), fourth / variance**2
    room = kurtosis - skew * skew - 1
    if room * variance**2 > _NOISE:
        # z³ + a z² + b z + c is orthogonal to 1, z and z².
        a = (skew * (kurtosis + 1) - fifth / (variance**2 * sd)) / room
        b, c = -kurtosis - a * skew, -skew - a
        radius = math.sqrt(max(a * a - 3 * b, 0.0)) / 3
        cosine = (a * b / 6 - a**3 / 27 - c / 2) / radius**3
        along = math.cos(math.acos(min(max(cosine, -1.0), 1.0)) / 3)
        across = math.sqrt(3 * max(1 - along * along, 0.0))
        z1, z2 = radius * (-along - across) - a / 3, radius * (across - along) - a / 3
        z3 = 2 * radius * along - a / 3
        w1, w3 = (1 + z2 * z3) / ((z1 - z2) * (z1 - z3)), (1 + z1 * z2) / ((z3 - z1) * (z3 - z2))
        first, last, slack = mean + sd * z1, mean + sd * z3, 1e-9 * (high - low)
        if first > low - slack and last < high + slack and w1 > 0 and w3 > 0 and w1 + w3 < 1:
            return (first, mean + sd * z2, last, mean), (w1, 1 - w1 - w3, w3, 0.0)
    p, q, at_p, at_q = _two_nodes(1.0, mean, variance, third)
    return (p, q, mean, mean), (at_p, at_q, 0.0, 0.0)
