"""A regression's linear predictor for a run of rows, and the sums XᵀWX with their border.

Neither needs the design matrix: the columns are gathered a few rows at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics import tiles
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, inner, kernel, summing_kernel
from mlepipe.statistics.design import Design, Powers, Values
from mlepipe.statistics.tiles import TILE, Table

_UNMIXED = np.empty((0, 0, 0))


class Basis(NamedTuple):
    """How a pass forms its columns: 1 and the terms, each as value × scale − shift."""

    design: Design
    powers: Powers | None
    scale: Floats
    shift: Floats
    whitening: Floats | None  # a lower triangle that then mixes them


class PieceColumns:
    """Those of one piece of a block. Arrays of coefficients and sums begin with the group."""

    def __init__(self, basis: Basis, piece: Block) -> None:
        self.x = as_doubles(piece.x)  # its gaps count, as those of the terms do
        self._table = table = Table(
            piece, [*basis.design.values(piece, basis.powers), Values(self.x)]
        )
        whitening = _UNMIXED if basis.whitening is None else basis.whitening
        self._rows = table.addresses, table.codes, basis.scale, basis.shift, whitening

    def combined(self, coef: Floats) -> tuple[Floats, Floats]:
        """Each row's sum of the columns times `coef`, and its weight. Both are 0 at a gap."""
        eta, weights = np.empty((2, self._table.size))
        _combine_all(*self._rows, coef, eta, weights)
        return eta, weights

    def add(self, terms: Floats, borders: int, sums: Floats) -> None:
        """Adds weighted sums over the rows, for the `terms` in turn. The first, times each pair of
        columns, goes into a lower triangle. The next `borders`, times each column, go into a line
        each below it, and the others into the beginning of a line each."""
        _add(*self._rows, terms, borders, sums)


@inner
def _combine(rows: Floats, count: int, size: int, coef: Floats, codes: Any, out: Floats) -> None:
    """The first `count` rows, each times its coefficient, summed."""
    for i in range(size):
        out[i] = 0.0
    for j in range(count):
        if codes is None:
            factor = coef[0, j]
            for i in range(size):
                out[i] += factor * rows[j, i]
        else:
            for i in range(size):
                out[i] += coef[codes[i], j] * rows[j, i]


@inner
def _whiten(rows: Floats, size: int, whitening: Floats, codes: Any, room: Floats) -> None:
    for j in range(whitening.shape[1] - 1, 0, -1):
        _combine(rows, j + 1, size, whitening[:, j], codes, room)
        for i in range(size):
            rows[j, i] = room[i]


@kernel
def _combine_all(
    addresses: np.ndarray,
    codes: Any,
    scale: Floats,
    shift: Floats,
    whitening: Floats,
    coef: Floats,
    eta: Floats,
    weights: Floats,
) -> None:
    width = len(addresses)
    run, rows = tiles.run_length(width), tiles.room(width)
    for start in range(0, eta.size, run):
        size, own = min(run, eta.size - start), tiles.codes_from(codes, start)
        tiles.gather(addresses, start, size, own, scale, shift, rows, weights[start:])
        _whiten(rows, size, whitening, own, eta[start:])
        _combine(rows, width - 1, size, coef, own, eta[start:])


@summing_kernel
def _dot(left: Floats, right: Floats, size: int) -> float:
    total = 0.0
    for i in range(size):
        total += left[i] * right[i]
    return total


@kernel
def _add(
    addresses: np.ndarray,
    codes: Any,
    scale: Floats,
    shift: Floats,
    whitening: Floats,
    terms: Floats,
    borders: int,
    sums: Floats,
) -> None:
    width, n_rows = len(addresses), terms.shape[1]
    count, run = width - 1, tiles.run_length(width)
    tiled = (count + TILE - 1) // TILE * TILE
    rows, weighted = tiles.room(width), tiles.room(width)[:tiled]
    weights, term, products = np.empty(run), np.empty(run), np.empty((tiled, tiled))
    for start in range(0, n_rows, run):
        size, own = min(run, n_rows - start), tiles.codes_from(codes, start)
        tiles.gather(addresses, start, size, own, scale, shift, rows, weights)
        _whiten(rows, size, whitening, own, term)
        for t in range(len(terms)):
            given = terms[t, start:]
            for i in range(size):
                term[i] = given[i] * weights[i] if weights[i] > 0 else 0.0
            line, length = count + t - 1, count if t <= borders else 1
            if codes is not None:
                for i in range(size):
                    g = codes[start + i]
                    for j in range(length):
                        value = term[i] * rows[j, i]
                        if t:
                            sums[g, line, j] += value
                        for k in range(0 if t else j + 1):
                            sums[g, j, k] += value * rows[k, i]
            elif t:
                for j in range(length):
                    sums[0, line, j] += _dot(term, rows[j], size)
            else:
                tiles.weigh(rows, count, term, size, weighted)
                tiles.multiply(weighted, rows[:tiled], size, products)
                for j in range(count):
                    for k in range(j + 1):
                        sums[0, j, k] += products[j, k]
