"""Nodes that merge by being put together, and shrink by passing through cells again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.sketch.cells import add_to_cells, empty_table
from mlepipe.statistics.sketch.grid import CellGrid, choose_grid
from mlepipe.statistics.sketch.nodes import nodes_of
from mlepipe.statistics.sketch.points import Points, joined

N_SERIES = 3
_FEW_GROUPS = 8
_FINE_BITS, _COARSE_BITS = 6, 4  # for few groups, and for many, whose cells must fit the cache
_FEW_POINTS, _POINTS_PER_GROUP = 1 << 13, 1 << 11
_FEW_STRAYS, _ROUNDS = 1 << 11, 4


class Quadrature(NamedTuple):
    """`main` and `check` hold the nodes of the two rules, each made only from its own kind. So the
    gap between their sums bounds the error of either, however often they have shrunk."""

    main: tuple[Points, ...] = ()
    check: tuple[Points, ...] | None = None  # None while the nodes are the values themselves
    settled: int = 0  # how many nodes the last shrinking left

    @property
    def size(self) -> int:
        return sum(len(points.x) for points in self.main)

    def plus(self, other: "Quadrature") -> "Quadrature":
        check = None
        if self.check or other.check:
            check = (*(self.check or self.main), *(other.check or other.main))
        return Quadrature((*self.main, *other.main), check, max(self.settled, other.settled))

    def moved_by(self, distances: Floats) -> "Quadrature":
        """Each group's nodes by its own distance."""
        main, check = (
            tuple(points._replace(x=points.x + distances[points.groups]) for points in rule or ())
            for rule in (self.main, self.check)
        )
        return self._replace(main=main, check=check or None)

    def kept_small(self, n_groups: int, growth: float = 3.0) -> "Quadrature":
        """Shrinks only after it has grown by some factor, so that a node is seldom handled."""
        few = max(growth * _FEW_POINTS, _POINTS_PER_GROUP * n_groups)
        return self if self.size <= max(few, growth * self.settled) else self.shrunk(n_groups)

    def shrunk(self, n_groups: int, coarser: int = 0) -> "Quadrature":
        """With cells 2^coarser times as wide as usual."""
        bits = _bits_for(n_groups) - coarser
        found = _condensed(joined(self.main), n_groups, bits)
        if self.check:
            check = _condensed(joined(self.check), n_groups, bits)
            found = found._replace(check=check.check or check.main)
        return found._replace(settled=found.size)


def _bits_for(n_groups: int) -> int:
    return _FINE_BITS if n_groups <= _FEW_GROUPS else _COARSE_BITS


def _from_table(grid: CellGrid, table: Floats, n_series: int) -> Quadrature:
    main, check, is_exact = nodes_of(grid, table, n_series)
    return Quadrature((main,), None if is_exact else (check,))


def _condensed(points: Points, n_groups: int, bits: int) -> Quadrature:
    """Strays, such as a far cluster, get cells of their own while they are many."""
    found = Quadrature()
    for _ in range(_ROUNDS):
        if len(points.x) <= _FEW_STRAYS:
            break
        grid = choose_grid(points, n_groups, N_SERIES, bits)
        table = empty_table(grid)
        strays = add_to_cells(points, grid, table)
        found, before = found.plus(_from_table(grid, table, N_SERIES)), len(points.x)
        if len((points := strays).x) > 0.9 * before:
            break
    return found.plus(Quadrature((points,)))


class Condenser:
    """Takes the blocks of one task. Its cells stay open from block to block, while they fit."""

    def __init__(self, n_groups: int, n_series: int, piece_length: int, few: int = 128) -> None:
        """Up to `few` values for each group are kept as they are."""
        self._few = max(_FEW_POINTS, few * n_groups)
        self._n_groups, self._n_series, self._length = n_groups, n_series, piece_length
        self._done = Quadrature()
        self._open: tuple[CellGrid, Floats] | None = None

    def pieces(self, points: Points) -> Iterator[slice]:
        """Adds the points, and gives each piece out while it is still in the cache."""
        size, strays = len(points.x), 0
        is_few = self._open is None and size <= self._few
        if self._open is None and not is_few:
            grid = choose_grid(points, self._n_groups, self._n_series, _bits_for(self._n_groups))
            self._open = grid, empty_table(grid)
        for start in range(0, max(size, 1), self._length):
            piece = points.select(rows := slice(start, start + self._length))
            if self._open is not None:
                piece = add_to_cells(piece, *self._open)
            if len(piece.x):
                if self._open is not None and all(column is None for column in piece[1:]):
                    values, counts = np.unique(piece.x, return_counts=True)  # often one, a code
                    piece = Points(values, 1.0 * counts)
                strays += len(piece.x)
                found = Quadrature((piece.filled(self._n_groups),))
                self._done = self._done.plus(found).kept_small(self._n_groups)
            yield rows
        if 4 * strays > size:  # the values have drifted
            self.close()

    def close(self) -> Quadrature:
        if self._open is not None:
            self._done, self._open = self._done.plus(_from_table(*self._open, self._n_series)), None
        return self._done
