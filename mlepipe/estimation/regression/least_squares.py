"""The normal equations, solved in double-double for each group.

Squaring the condition number costs 32-digit numbers no more than QR costs doubles, and unlike a QR
factor, cross-products merge by addition.

Three sets of coordinates occur. The user's terms have the coefficients that are reported.
*Standard* columns z are the same, centred (given an intercept) and scaled to a size near 1.
*Whitened* columns u = whitening × z are uncorrelated, with a mean square of 1.
"""

import math
from typing import NamedTuple

import numpy as np

from mlepipe.statistics import double_double as dd
from mlepipe.statistics.compiling import inner, kernel
from mlepipe.statistics.cross_products import Products
from mlepipe.statistics.product_kernels import (
    ROUGH,
    SCALE,
    SHIFT,
    cell,
    rescale,
    reshift,
)
from mlepipe.statistics.tiles import HIGH, LOW

RESIDUAL, TOTAL, INFLATION, LOSS, DEPENDENT = range(5)
# A term is collinear with earlier ones when they leave less of its variance than the first share,
# or less than the second and no more than the rounding of data written with 15 digits.
_UNSOLVABLE, _SUSPECT, _DATA_ROUNDING = 1e-22, 1e-6, 1e-14
_EXACT_FIT = 1e-31  # a residual sum of squares below this share is the solver's own rounding


class Solution(NamedTuple):
    """Each array begins with an axis of groups. Index 0 is the intercept, zero if there is none."""

    scale: np.ndarray  # z = value × scale − shift; the response is the last column
    shift: np.ndarray
    whitening: np.ndarray  # for a group with a dependent term, that row holds the dependency
    effects: np.ndarray  # the coefficients of the standard response on u
    to_terms: np.ndarray  # row j: the terms' coefficients that make u_j. Last row: the estimates
    figures: np.ndarray  # by RESIDUAL and TOTAL (mean squares), INFLATION, LOSS and DEPENDENT


def solve(products: Products, intercept: bool, runs: np.ndarray, origins: np.ndarray) -> Solution:
    """`runs` has the first column and the degree of each polynomial, `origins` its shift by group.

    `to_terms` is in units of the columns' scales, or for a polynomial of the powers of its x's.
    INFLATION is the largest variance inflation factor, LOSS the factor by which the rounding of
    rough sums grows, and DEPENDENT the first collinear column, or 0.
    """
    frame = products.frame.copy()
    groups, _, width = frame.shape
    size = width - 1
    whitening, to_terms = np.zeros((groups, size, size)), np.zeros((groups, width, size))
    effects, figures = np.zeros((groups, size)), np.zeros((groups, 5))
    first = 0 if intercept else 1
    _solve(frame, products.sums.copy(), first, runs, origins, whitening, effects, to_terms, figures)
    return Solution(frame[:, SCALE], frame[:, SHIFT], whitening, effects, to_terms, figures)


@inner
def _standardise(frame: np.ndarray, sums: np.ndarray, g: int, first: int) -> None:
    n = sums[g, HIGH, 0]
    for j in range(1, frame.shape[2]):
        mean = frame[g, SHIFT, j] + sums[g, HIGH, cell(j, j) - j] / n
        reshift(frame, sums, g, j, 0.0 if first else mean)
        spread = math.sqrt(sums[g, HIGH, cell(j, j)] / n)
        if 0 < spread < np.inf:
            rescale(frame, sums, g, j, min(frame[g, SCALE, j] * dd.unit_scale(spread), 2.0**1000))


@inner
def _eliminate(
    sums: np.ndarray, g: int, j: int, first: int, rows: np.ndarray, pivots: np.ndarray
) -> None:
    """Gram-Schmidt: `rows[j]` becomes the combination of columns that is the residual of column j
    on those before it, and `pivots[j]` that residual's sum of squares.

    Above the diagonal, `rows[k, j]` keeps the coefficient of column j on residual k.
    """
    for k in range(first, j + 1):
        total = (sums[g, HIGH, cell(j, k)], sums[g, LOW, cell(j, k)])
        for m in range(first, k):
            known = (rows[j, m, HIGH], rows[j, m, LOW])
            total = dd.subtract(total, dd.multiply(known, (rows[m, k, HIGH], rows[m, k, LOW])))
        rows[j, k, HIGH], rows[j, k, LOW] = total
        if k < j:
            ratio = dd.divide(total, (pivots[k, HIGH], pivots[k, LOW]))
            rows[k, j, HIGH], rows[k, j, LOW] = ratio
    pivots[j, HIGH], pivots[j, LOW] = rows[j, j, HIGH], rows[j, j, LOW]
    rows[j, j, HIGH], rows[j, j, LOW] = 1.0, 0.0
    for k in range(first, j):
        ratio = (-rows[k, j, HIGH], -rows[k, j, LOW])
        rows[j, k, HIGH] = rows[j, k, LOW] = 0.0
        for m in range(first, k + 1):
            part = dd.multiply(ratio, (rows[k, m, HIGH], rows[k, m, LOW]))
            rows[j, m, HIGH], rows[j, m, LOW] = dd.add((rows[j, m, HIGH], rows[j, m, LOW]), part)


@inner
def _take_away(vector: np.ndarray, to: int, source: int, factor: float) -> None:
    part = dd.multiply((vector[source, HIGH], vector[source, LOW]), (factor, 0.0))
    vector[to, HIGH], vector[to, LOW] = dd.subtract((vector[to, HIGH], vector[to, LOW]), part)


@inner
def _expand(
    vector: np.ndarray, frame: np.ndarray, g: int, first: int, runs: np.ndarray, origins: np.ndarray
) -> None:
    """Turns coefficients of the standard columns into those of the terms, in place."""
    for j in range(1, len(vector)):
        _take_away(vector, np.int64(0), j, frame[g, SHIFT, j])
    for run in range(len(runs)):
        start, degree = runs[run, 0], runs[run, 1]
        for j in range(start, start + degree):
            vector[j, HIGH] *= frame[g, SCALE, j]
            vector[j, LOW] *= frame[g, SCALE, j]
        for lowest in range(first, degree):  # Taylor's shift, by repeated synthetic division
            for power in range(degree - 1, lowest - 1, -1):
                to = start + power - 1 if power else 0
                _take_away(vector, to, start + power, origins[g, run])


@kernel
def _solve(
    frame: np.ndarray,
    sums: np.ndarray,
    first: int,
    runs: np.ndarray,
    origins: np.ndarray,
    whitening: np.ndarray,
    effects: np.ndarray,
    to_terms: np.ndarray,
    figures: np.ndarray,
) -> None:
    width = frame.shape[2]
    last = width - 1
    rows, pivots = np.zeros((width, width, 2)), np.zeros((width, 2))
    vector = np.zeros((width, 2))
    for g in range(len(frame)):
        n = sums[g, HIGH, 0]
        if not n > 0:
            continue
        _standardise(frame, sums, g, first)
        for j in range(first, width):
            _eliminate(sums, g, j, first, rows, pivots)
            left, own = pivots[j, HIGH], sums[g, HIGH, cell(j, j)]
            if j > 0 and first == 0:  # the shift is only the double nearest to the mean
                centred = own - rows[0, j, HIGH] ** 2 * n
                own = centred if centred > 1e-15 * own else 0.0
            squares, rough, offsets = 0.0, 0.0, 0.0
            for k in range(max(first, 1), j + 1):
                weight = rows[j, k, HIGH] ** 2
                squares += weight * sums[g, HIGH, cell(k, k)]
                rough += weight * frame[g, ROUGH, k]
                offsets += weight * n * frame[g, SHIFT, k] ** 2
            if frame[g, ROUGH, 0] > 0:
                # The residual's rounding averages out over many runs, and harms only sigma.
                allowance = min(max(math.sqrt(n / 1000), 1.0), 100.0) if j == last else 1.0
                loss = rough / left / allowance
                figures[g, LOSS] = max(figures[g, LOSS], loss) if left > 0 <= loss else np.inf
            if j == last:
                exact = left <= _EXACT_FIT * squares * math.sqrt(n)
                figures[g, RESIDUAL], figures[g, TOTAL] = 0.0 if exact else left / n, own / n
            elif j > 0:
                lost = left <= _SUSPECT * own and left <= _DATA_ROUNDING**2 * offsets
                if lost or not left > _UNSOLVABLE * squares:
                    figures[g, DEPENDENT] = j
                    for k in range(first, j + 1):
                        whitening[g, j, k] = rows[j, k, HIGH] if own > 0 or k == j else 0.0
                    break
                figures[g, INFLATION] = max(figures[g, INFLATION], squares / left)
            size = -1.0 if j == last else math.sqrt(n / left)
            for k in range(width):
                vector[k, HIGH] = rows[j, k, HIGH] if first <= k <= j else 0.0
                vector[k, LOW] = rows[j, k, LOW] if first <= k <= j else 0.0
                if k < last and j < last:
                    whitening[g, j, k] = size * vector[k, HIGH]
                elif first <= k < last:
                    effects[g, k] = rows[k, j, HIGH] * math.sqrt(pivots[k, HIGH] / n)
            _expand(vector, frame, g, first, runs, origins)
            for k in range(first, last):
                to_terms[g, j, k] = size * vector[k, HIGH] + 0.0
