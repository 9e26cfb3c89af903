"""Sums of any terms that a family writes in NumPy: the score of every iterative fit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mlepipe.arrays import Floats
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, group_at, kernel, summing_kernel, weight_at

_PIECE = 1 << 16  # shorter pieces leave the threads queueing for the interpreter lock

RowTerms: TypeAlias = Callable[..., Sequence[np.ndarray] | np.ndarray]


class _Summing(Statistic):
    """Finishes as an array by term and group."""

    terms: RowTerms
    counts: bool  # the values are expected to be counts, which can be tabulated first
    piece_length = _PIECE

    def reduce(self, block: Block) -> Floats:
        state = None
        with np.errstate(all="ignore"):
            for piece in (block.tabulated() if self.counts else block).pieces(self.piece_length):
                for rows in self.parts(piece):
                    state = self.add(rows, state)
        assert state is not None
        return self.kept(state.transpose(1, 0, 2))

    def finish(self, state: Floats) -> Floats:
        return state.T

    def parts(self, piece: Block) -> Iterable[Block]:
        return [_with_doubles(piece.counted())]

    def add(self, rows: Block, state: Floats | None) -> Floats:
        return add_powers(self.terms(rows), rows.x, rows, state)

    def kept(self, state: Floats) -> Floats:
        return state[:, :, 0].copy()


@dataclass(frozen=True)
class Sums(_Summing):
    """The weighted sum of each array that `terms(block)` returns, over the rows that count."""

    terms: RowTerms
    counts: bool = False


class SumsAt(_Summing):
    """Sums of `terms(block, *params)`, where each row meets the parameters of its own group.

    `params` is indexed by parameter, then perhaps by point, and last by group. Groups with a NaN
    parameter are passed over, so that a solver pays only for those at work. The terms of a
    likelihood come with `split`, which deals a piece's rows out into blocks of one kind.
    """

    is_remembered = False

    def __init__(
        self,
        terms: RowTerms,
        params: ArrayLike,
        counts: bool = False,
        split: Callable[[Block], Iterable[Block]] | None = None,
    ) -> None:
        self.terms, self.counts, self.split = terms, counts, split
        self.params = np.asarray(params, float)
        idle = np.isnan(self.params).any(axis=0)
        if idle.ndim > 1:
            idle, self.piece_length = idle.all(axis=0), 2 * _PIECE // len(idle)
        self._groups = ~idle if np.count_nonzero(idle) else None

    def parts(self, piece: Block) -> Iterable[Block]:
        rows = _with_doubles(piece.counted(self._groups))
        return [rows] if self.split is None else self.split(rows)

    def params_of(self, rows: Block) -> Floats:
        if rows.codes is not None:
            return self.params.take(rows.codes, axis=-1)
        return self.params if self.params.ndim > 2 else self.params[:, 0]

    def add(self, rows: Block, state: Floats | None) -> Floats:
        return add_powers(self.terms(rows, *self.params_of(rows)), rows.x, rows, state)


class PowerSumsAt(SumsAt):
    """`terms` returns z and then arrays v; gives Σv, Σvz and Σvz² by term, power and group."""

    def finish(self, state: Floats) -> Floats:
        return state.transpose(1, 2, 0)

    def add(self, rows: Block, state: Floats | None) -> Floats:
        z, *terms = self.terms(rows, *self.params_of(rows))
        return add_powers(terms, z, rows, state)

    def kept(self, state: Floats) -> Floats:
        return state


def add_powers(
    terms: Sequence[Floats] | Floats, z: Floats, rows: Block, state: Floats | None
) -> Floats:
    """Adds each term times 1, z and z² to a state by term, group and power, or to a new one."""
    if state is None:
        state = np.zeros((len(terms), rows.n_groups, 3))
    z = as_doubles(z)
    for row, term in enumerate(terms):
        if rows.codes is None:
            _add(as_doubles(term), z, rows.weights, state, row)
        else:
            _add_grouped(as_doubles(term), z, rows.weights, rows.codes, state, row)
    return state


def _with_doubles(piece: Block) -> Block:
    return piece if piece.x.dtype == np.float64 else piece.replace(x=as_doubles(piece.x))


@summing_kernel
def _add(term: np.ndarray, z: np.ndarray, weights: Any, sums: np.ndarray, row: int) -> None:
    plain, first, second = 0.0, 0.0, 0.0
    for i in range(term.size):
        value = term[i] * weight_at(weights, i)
        plain += value
        value *= z[i]
        first += value
        second += value * z[i]
    sums[row, 0, 0] += plain
    sums[row, 0, 1] += first
    sums[row, 0, 2] += second


@kernel
def _add_grouped(
    term: np.ndarray, z: np.ndarray, weights: Any, codes: np.ndarray, sums: np.ndarray, row: int
) -> None:
    own = sums[row]
    for i in range(term.size):
        value, g = term[i] * weight_at(weights, i), group_at(codes, i, len(own))
        own[g, 0] += value
        own[g, 1] += value * z[i]
        own[g, 2] += value * z[i] * z[i]
