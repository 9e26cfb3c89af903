"""Sums of products of a regression's columns: a constant 1, the terms, and the response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlepipe.errors import DataError
from mlepipe.statistics import product_kernels as kernels
from mlepipe.statistics.base import Statistic, padded
from mlepipe.statistics.block import Block
from mlepipe.statistics.design import Design, Powers
from mlepipe.statistics.tiles import HIGH, Table

MAX_CELLS = 50_000_000  # groups times the square of the number of columns
_CHEAP_PRODUCTS = 20_000  # so few cost less in double-double than the call does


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
        return np.fmin(self.sums[:, HIGH, 0], np.inf)  # an infinite weight makes the pair NaN

    @property
    def squares(self) -> np.ndarray:
        """The diagonal, by group and column."""
        return self.sums[:, HIGH, np.arange(1, self.frame.shape[2] + 1).cumsum() - 1]

    @property
    def mean_response(self) -> np.ndarray:
        scale, shift, _ = self.frame[..., -1].T
        return (shift + self.sums[:, HIGH, -self.frame.shape[2]] / self.n) / scale

    def reordered(self, terms: Sequence[int]) -> "Products":
        """With the terms, counted from 0, in this order."""
        order = np.array([0, *(term + 1 for term in terms), len(terms) + 1])
        pairs = zip(*(order[side] for side in np.tril_indices(len(order))), strict=True)
        cells = [kernels.cell(j, k) for j, k in pairs]
        return Products(self.missing, self.frame.take(order, axis=2), self.sums.take(cells, axis=2))


@dataclass(frozen=True)
class CrossProducts(Statistic):
    """Long ungrouped blocks are summed in plain doubles unless `precise`; the rest in pairs."""

    design: Design
    precise: bool = False

    def reduce(self, block: Block) -> Products:
        return products_of(block, self.design, None, self.precise)

    def merge(self, earlier: Products, later: Products) -> Products:
        frame, sums = earlier.frame.copy(), earlier.sums.copy()
        kernels.merge(frame, sums, later.frame.copy(), later.sums.copy())
        return Products(earlier.missing + later.missing, frame, sums)

    def widen(self, state: Products, n_groups: int) -> Products:
        return Products(*(padded(part, n_groups) for part in state))


class PowerProducts(CrossProducts):
    """The same with polynomial terms, always in double-double."""

    __eq__ = object.__eq__
    is_remembered = False

    def __init__(self, design: Design, powers: Powers) -> None:
        super().__init__(design, True)
        self.powers = powers

    def reduce(self, block: Block) -> Products:
        return products_of(block, self.design, self.powers, True)


def products_of(block: Block, design: Design, powers: Powers | None, precise: bool) -> Products:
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
        table = Table(piece, [*design.values(piece, powers), design.response(piece)])
        if precise:
            kernels.add_precisely(table.addresses, table.size, table.codes, *state)
        else:
            kernels.add_roughly(table.addresses, table.size, *state)
    block.add_dropped(state.missing)
    return state
