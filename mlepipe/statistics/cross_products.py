"""Sums of products of a regression's columns: a constant 1, the terms, and the response."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlepipe.errors import DataError
from mlepipe.statistics import double_double as dd
from mlepipe.statistics import tiles
from mlepipe.statistics.base import Statistic, padded
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import kernel
from mlepipe.statistics.design import Design, Powers
from mlepipe.statistics.tiles import HIGH, LOW, Table

MAX_CELLS = 50_000_000  # groups times the square of the number of columns
SCALE, SHIFT, ROUGH = 0, 1, 2
_CHEAP_PRODUCTS = 20_000  # so few cost less in double-double than the call does
_PROBES = 9


class Products(NamedTuple):
    """Each column enters as value × scale − shift, with a power of two as its scale.

    `frame` is by group, then SCALE, SHIFT or ROUGH, then column. ROUGH is the part of the column's
    sum of squares that was added up in plain doubles, and so measures the rounding error.
    `sums` is by group, then HIGH or LOW, then `cell`.
    """

    missing: np.ndarray
    frame: np.ndarray
    sums: np.ndarray

    @property
    def n(self) -> np.ndarray:
        return self.sums[:, HIGH, 0]


@dataclass(frozen=True)
class CrossProducts(Statistic):
    """Long ungrouped blocks are summed in plain doubles unless `precise`; the rest in pairs."""

    design: Design
    precise: bool = False

    def reduce(self, block: Block) -> Products:
        return _reduce(block, self.design, None, self.precise)

    def merge(self, earlier: Products, later: Products) -> Products:
        frame, sums = earlier.frame.copy(), earlier.sums.copy()
        _merge(frame, sums, later.frame.copy(), later.sums.copy())
        return Products(earlier.missing + later.missing, frame, sums)

    def widen(self, state: Products, n_groups: int) -> Products:
        return Products(*(padded(part, n_groups) for part in state))


class PowerProducts(CrossProducts):
    """The same with polynomial terms, always in double-double."""

    __eq__ = object.__eq__
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, design: Design, powers: Powers) -> None:
        super().__init__(design, True)
        self.powers = powers

    def reduce(self, block: Block) -> Products:
        return _reduce(block, self.design, self.powers, True)


def _reduce(block: Block, design: Design, powers: Powers | None, precise: bool) -> Products:
    width, groups = design.width(powers) + 2, block.n_groups
    if groups * width**2 > MAX_CELLS:
        raise DataError(
            f"{groups:,} groups of {width - 2:,} terms are too many to fit at once: groups × "
            f"(terms + 2)² may be at most {MAX_CELLS:,}. Fit the groups in several parts."
        )
    cells = width * (width + 1) // 2
    state = Products(np.zeros(groups), np.zeros((groups, 3, width)), np.zeros((groups, 2, cells)))
    precise = precise or block.codes is not None or block.x.size * cells <= _CHEAP_PRODUCTS
    for piece in design.pieces(block, powers):
        table = Table(piece, [*design.terms(piece, powers), design.response(piece)])
        if precise:
            codes = np.zeros(0, np.intp) if table.codes is None else table.codes
            _add_precisely(table.addresses, table.size, codes, *state)
        else:
            _add_roughly(table.addresses, table.size, *state)
    state.missing[:] += block.dropped
    return state


@kernel
def cell(j: int, k: int) -> int:
    """Where the product of two columns lies in the packed lower triangle."""
    row = max(j, k)
    return row * (row + 1) // 2 + min(j, k)


@kernel
def rescale(frame: np.ndarray, sums: np.ndarray, g: int, j: int, scale: float) -> None:
    ratio = scale / frame[g, SCALE, j]
    frame[g, SCALE, j] = scale
    frame[g, SHIFT, j] *= ratio
    frame[g, ROUGH, j] = frame[g, ROUGH, j] * ratio * ratio
    for part in range(2):
        sums[g, part, cell(j, j)] *= ratio
        for k in range(frame.shape[2]):
            sums[g, part, cell(j, k)] *= ratio


@kernel
def reshift(frame: np.ndarray, sums: np.ndarray, g: int, j: int, shift: float) -> None:
    """Adds a multiple of the constant column to column j, as a row and then as a column."""
    gap = dd.exact_sum(frame[g, SHIFT, j], -shift)
    frame[g, SHIFT, j] = shift
    # The square takes the column's total twice: once before that has moved, and once after.
    for step in range(frame.shape[2] + 1):
        k = step - 1 if step else j
        to, source = cell(j, k), cell(np.int64(0), k)
        moved = dd.multiply(gap, (sums[g, HIGH, source], sums[g, LOW, source]))
        sums[g, HIGH, to], sums[g, LOW, to] = dd.add((sums[g, HIGH, to], sums[g, LOW, to]), moved)


@kernel
def _merge(frame: np.ndarray, sums: np.ndarray, later_frame: np.ndarray, later: np.ndarray) -> None:
    for g in range(len(frame)):
        if later[g, HIGH, 0] == 0:
            continue
        for j in range(frame.shape[2]):
            if sums[g, HIGH, 0] == 0:
                frame[g, SCALE, j] = later_frame[g, SCALE, j]
                frame[g, SHIFT, j] = later_frame[g, SHIFT, j]
            elif j > 0:
                scale = min(frame[g, SCALE, j], later_frame[g, SCALE, j])
                rescale(frame, sums, g, j, scale)
                rescale(later_frame, later, g, j, scale)
                reshift(later_frame, later, g, j, frame[g, SHIFT, j])
            frame[g, ROUGH, j] += later_frame[g, ROUGH, j]
        for c in range(sums.shape[2]):
            sums[g, HIGH, c], sums[g, LOW, c] = dd.add(
                (sums[g, HIGH, c], sums[g, LOW, c]), (later[g, HIGH, c], later[g, LOW, c])
            )


@kernel
def _value(address: int, row: int, absent: float) -> float:
    return tiles.doubles(address, row, 1)[0] if address else absent


@kernel
def _add_precisely(
    addresses: np.ndarray,
    size: int,
    codes: np.ndarray,
    missing: np.ndarray,
    frame: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Row by row. A group's first row gives its shifts, so a constant column sums to exactly 0."""
    width = len(addresses)
    high, low = np.ones(width), np.zeros(width)
    for i in range(size):
        g = codes[i] if codes.size else 0
        weight, complete = _value(addresses[0, HIGH], i, 1.0), True
        for j in range(1, width):
            high[j], low[j] = _value(addresses[j, HIGH], i, 0.0), _value(addresses[j, LOW], i, 0.0)
            complete &= high[j] == high[j]
        missing[g] += not complete
        if not (complete and weight > 0):
            continue
        for j in range(1, width):
            if sums[g, HIGH, 0] == 0:
                frame[g, SCALE, j] = dd.unit_scale(abs(high[j]))
                frame[g, SHIFT, j] = high[j] * frame[g, SCALE, j]
            elif abs(high[j]) * frame[g, SCALE, j] > 2.0**64:
                rescale(frame, sums, g, j, dd.unit_scale(abs(high[j])))
            high[j], low[j] = dd.deviation(high[j], low[j], frame[g, SCALE, j], frame[g, SHIFT, j])
        c = np.uint64(0)  # unsigned, so that the inner loop vectorises
        for j in range(width):
            weighted = dd.multiply((high[j], low[j]), (weight, 0.0))
            for k in range(j + 1):
                product = dd.multiply(weighted, (high[k], low[k]))
                total = dd.add((sums[g, HIGH, c], sums[g, LOW, c]), product)
                sums[g, HIGH, c], sums[g, LOW, c] = total
                c += np.uint64(1)


@kernel
def _typical(values: np.ndarray) -> float:
    """The value nearest to the others among a few that are evenly spread; 0 if none is finite."""
    best, least = 0.0, np.inf
    for a in range(_PROBES):
        value, distance = values[a * (values.size - 1) // (_PROBES - 1)], 0.0
        for b in range(_PROBES):
            other = values[b * (values.size - 1) // (_PROBES - 1)]
            distance += abs(value - other) if math.isfinite(other) else 0.0
        if math.isfinite(value) and distance < least:
            best, least = value, distance
    return best


@kernel
def _add_roughly(
    addresses: np.ndarray, size: int, missing: np.ndarray, frame: Any, sums: np.ndarray
) -> None:
    """A poor shift, an overflow or an underflow is not repaired here, but shows in ROUGH."""
    width = len(addresses)
    for j in range(1, width if sums[0, HIGH, 0] == 0 else 0):
        typical = _typical(tiles.doubles(addresses[j, HIGH], 0, size))
        frame[0, SCALE, j] = dd.unit_scale(abs(typical)) if typical else 1.0
        frame[0, SHIFT, j] = typical * frame[0, SCALE, j]
    scale, shift = frame[0, SCALE : SCALE + 1], frame[0, SHIFT : SHIFT + 1]
    run, rows = tiles.run_length(width), tiles.room(width)
    weighted = tiles.room(width) if addresses[0, HIGH] else rows
    weights, products = np.empty(run), np.empty((len(rows), len(rows)))
    for start in range(0, size, run):
        length = min(run, size - start)
        missing[0] += tiles.gather(addresses, start, length, None, scale, shift, rows, weights)
        if addresses[0, HIGH]:
            tiles.weigh(rows, width, weights, length, weighted)
        tiles.multiply(weighted, rows, length, products)
        c = 0
        for j in range(width):
            frame[0, ROUGH, j] += products[j, j] + 1e-280 * products[0, 0]
            for k in range(j + 1):
                total = dd.add((sums[0, HIGH, c], sums[0, LOW, c]), (products[j, k], 0.0))
                sums[0, HIGH, c], sums[0, LOW, c] = total
                c += 1
