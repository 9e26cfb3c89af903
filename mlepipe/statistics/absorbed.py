"""A regression's sums where one factor has many levels.

Within a level, the factor's columns are constants. So the other columns are summed by level, as if
by group, and the sums for the factor follow from those of the column of ones.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics.block import Block
from mlepipe.statistics.bordered import Basis, PieceColumns
from mlepipe.statistics.compiling import read_only
from mlepipe.statistics.expressions import level_positions

_LEAST_ROWS, _LEAST_LEVELS = 4096, 20
_LEAST_SHARE = 0.75  # of the terms; sums by group take some ten times as long


def factor_to_absorb(basis: Basis, block: Block) -> int | None:
    """One that stands in no interaction, if that pays."""
    terms, is_plain = basis.design.terms, basis.whitening is None and basis.powers is None
    if len(terms) < _LEAST_LEVELS or block.x.size < _LEAST_ROWS or block.codes is not None:
        return None
    ((factor, count),) = Counter(f for term in terms for f, _ in term.parts).most_common(1)
    is_alone = count == sum(term.parts[0][0] == factor for term in terms if len(term.parts) == 1)
    return factor if is_plain and is_alone and count >= _LEAST_SHARE * len(terms) else None


class Absorbed:
    """It stands for the `PieceColumns` of the piece that it gave last."""

    def __init__(self, basis: Basis, position: int) -> None:
        design, self._factor = basis.design, basis.design.factors[position]
        levels = np.array([-1, *(dict(term.parts).get(position, -1) for term in design.terms)])
        self._kept, own = np.flatnonzero(levels < 0), np.flatnonzero(levels >= 0)
        self._own, self._levels = own, levels[own]
        self._scale, self._shift = basis.scale[0, own, None], basis.shift[0, own, None]
        self._count = len(self._factor.levels or ())
        factors = tuple(f._replace(levels=None) if f is self._factor else f for f in design.factors)
        rest = replace(
            design, factors=factors, terms=tuple(design.terms[j - 1] for j in self._kept[1:])
        )
        scale, shift = (
            np.tile(each[0, [*self._kept, -1]], (self._count, 1))
            for each in (basis.scale, basis.shift)
        )
        self._rest = Basis(rest, None, scale, shift, None)

    def pieces(self, block: Block, longest: int) -> Iterator[tuple[Block, "Absorbed"]]:
        for piece in self._rest.design.pieces(block, None, longest):
            codes = level_positions(self._factor.read(piece), self._factor.levels or ())
            if codes.min() < 0:
                piece, codes = piece.select(np.flatnonzero(codes >= 0)), codes[codes >= 0]
            self._columns = PieceColumns(
                self._rest, piece.replace(codes=read_only(codes), n_groups=self._count)
            )
            self.x = self._columns.x
            yield piece, self

    def combined(self, coef: Floats) -> tuple[Floats, Floats]:
        by_level, own = np.tile(coef[0, self._kept], (self._count, 1)), coef[0, self._own]
        by_level[:, 0] -= own @ self._shift[:, 0]
        by_level[self._levels, 0] += own * self._scale[:, 0]
        return self._columns.combined(by_level)

    def add(self, terms: Floats, borders: int, sums: Floats) -> None:
        kept, own, size, count = self._kept, self._own, len(self._kept), sums.shape[2]
        by_level = np.zeros((self._count, size + len(terms) - 1, size))
        self._columns.add(terms, borders, by_level)
        lines, added = [*kept, *range(count, sums.shape[1])], np.zeros(sums.shape[1:])
        added[np.ix_(lines, kept)] = by_level.sum(axis=0)
        added[np.ix_(lines, own)] = self._times_own(by_level[..., 0]).T
        added[np.ix_(own, kept)] = added[np.ix_(kept, own)].T
        added[np.ix_(own, own)] = self._times_own(self._times_own(np.diag(by_level[:, 0, 0])).T)
        sums[0] += np.tril(added)

    def _times_own(self, by_level: Floats) -> Floats:
        """The sums over all levels, with each of the factor's columns as a weight."""
        return self._scale * by_level[self._levels] - self._shift * by_level.sum(axis=0)
