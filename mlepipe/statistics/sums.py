"""Sums of any terms that a family writes in NumPy: the score of every iterative fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, group_at, kernel, summing_kernel, weight_at

_PIECE = 1 << 16  # shorter pieces leave the threads queueing for the interpreter lock

# glibc hands freed memory back to the system until it has seen a block of this size freed (see
# M_MMAP_THRESHOLD in mallopt(3)). Faulting a piece's temporaries in anew would double a fit's time.
np.empty(16 << 20, np.uint8)


@dataclass(frozen=True)
class Sums(Statistic):
    """The weighted sum of each array that `terms(block)` returns, over the rows that count.

    The finished form is indexed by term, then group.
    """

    terms: Callable[..., Sequence[np.ndarray]]
    counts: bool = False  # the values are expected to be counts, which can be tabulated first

    def reduce(self, block: Block) -> np.ndarray:
        state = None
        with np.errstate(all="ignore"):
            for piece in (block.tabulated() if self.counts else block).pieces(_PIECE):
                piece = self._rows(piece)
                z, terms = self._evaluate(piece)
                if state is None:
                    state = np.zeros((len(terms), block.n_groups, 3))
                z = as_doubles(z)
                for row, term in enumerate(terms):
                    if piece.codes is None:
                        _add(as_doubles(term), z, piece.weights, state, row)
                    else:
                        _add_grouped(as_doubles(term), z, piece.weights, piece.codes, state, row)
        assert state is not None
        return self._kept(state.transpose(1, 0, 2))

    def finish(self, state: np.ndarray) -> np.ndarray:
        return state.T

    def _rows(self, piece: Block) -> Block:
        return _with_doubles(piece.counted())

    def _evaluate(self, piece: Block) -> tuple[np.ndarray, Sequence[np.ndarray]]:
        return piece.x, self.terms(piece)

    def _kept(self, state: np.ndarray) -> np.ndarray:
        return state[:, :, 0].copy()


class SumsAt(Sums):
    """Sums of `terms(block, *params)`, where each row meets the parameters of its own group.

    Groups with a NaN parameter are passed over, so that a solver pays only for those at work.
    """

    __eq__ = object.__eq__
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, terms: Callable[..., Any], params: Any, counts: bool = False) -> None:
        super().__init__(terms, counts)
        self.params = np.asarray(params, float)
        idle = np.isnan(self.params)
        self._groups = ~idle.any(axis=0) if np.count_nonzero(idle) else None

    def _rows(self, piece: Block) -> Block:
        return _with_doubles(piece.counted(self._groups))

    def _terms(self, piece: Block) -> Any:
        if piece.codes is None:
            return self.terms(piece, *self.params[:, 0].flat)
        return self.terms(piece, *self.params.take(piece.codes, axis=1))

    def _evaluate(self, piece: Block) -> tuple[np.ndarray, Sequence[np.ndarray]]:
        return piece.x, self._terms(piece)


class PowerSumsAt(SumsAt):
    """`terms` returns z and a list of arrays v; gives Σv, Σvz and Σvz² by term, power and group."""

    def finish(self, state: np.ndarray) -> np.ndarray:
        return state.transpose(1, 2, 0)

    def _evaluate(self, piece: Block) -> tuple[np.ndarray, Sequence[np.ndarray]]:
        return self._terms(piece)

    def _kept(self, state: np.ndarray) -> np.ndarray:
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
