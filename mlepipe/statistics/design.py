"""The terms of a regression, and how the rows of a block become their values."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.statistics import double_double as dd
from mlepipe.statistics.block import Block, Predictor
from mlepipe.statistics.compiling import kernel, read_only

_PIECE_CELLS = 1 << 18
_DOUBLE = np.dtype(float)


class Values(NamedTuple):
    """Contiguous doubles. `low` holds what they round away, if anything."""

    high: np.ndarray
    low: np.ndarray | None = None


class Powers(NamedTuple):
    """Polynomial terms are powers of t = x × scale − shift, which are far from collinear.

    Without an intercept they are x, x t, x t², ..., which span the same curves as x, x², x³, ...
    """

    degrees: tuple[int, ...]  # by predictor
    scale: np.ndarray  # by group and predictor
    shift: np.ndarray
    intercept: bool


@dataclass(frozen=True)
class Design:
    """`levels` has, for each predictor, its labels with the baseline first, or None for numbers."""

    columns: tuple[Hashable, ...]
    levels: tuple[tuple[Hashable, ...] | None, ...]
    successes: tuple[Hashable, ...] | None = None  # the labels of the response that count as 1

    def width(self, powers: Powers | None) -> int:
        degrees = powers.degrees if powers else [1] * len(self.levels)
        each = zip(self.levels, degrees, strict=True)
        return sum(degree if levels is None else len(levels) - 1 for levels, degree in each)

    def pieces(self, block: Block, powers: Powers | None) -> Iterator[Block]:
        """The block, cut short enough that the terms which must be computed take little room."""
        computed = self.width(powers) + 1
        if powers is None:
            given = zip(block.predictors, self.levels, strict=True)
            computed -= sum(each.values.dtype == _DOUBLE and not levels for each, levels in given)
            computed -= block.x.dtype == _DOUBLE and self.successes is None
        if not computed and block.codes is None:
            return iter([block])
        return block.pieces(min(max(_PIECE_CELLS // max(computed, 1), 512), 1 << 16))

    def terms(self, block: Block, powers: Powers | None) -> list[Values]:
        terms: list[Values] = []
        for position, levels in enumerate(self.levels):
            predictor = block.predictors[position]
            if levels is not None:
                terms += _indicators(predictor, levels)
            elif predictor.levels is not None:  # a text file's dates are recognised, not parsed
                raise DataError(
                    f"Column {self.columns[position]!r} holds dates as text, such as "
                    f"{predictor.levels[0]!r}. Convert them first, as with pd.read_csv(path, "
                    "parse_dates=[...], chunksize=100_000), which mlepipe.scan takes too."
                )
            elif powers is None or powers.degrees[position] == 1:
                terms.append(_numbers(predictor))
            else:
                terms += _powers(_numbers(predictor), block.groups, powers, position)
        return terms

    def response(self, block: Block) -> Values:
        column = Predictor(block.x, block.levels, exact=block.exact)
        if self.successes is None:
            return _numbers(column)
        won = level_positions(column, self.successes) >= 0
        return Values(np.where(block.x == block.x, won, np.nan))


def level_positions(predictor: Predictor, levels: Sequence[Hashable]) -> np.ndarray:
    """Each row's place among `levels`, or -1."""
    places = {label: place for place, label in enumerate(levels)}
    if predictor.levels is None:
        numbers = predictor.values if predictor.exact is None else predictor.exact
        codes, distinct = pd.factorize(numbers)
        labels = distinct.tolist()  # a Decimal cannot be compared with NumPy's integers
    else:
        codes, labels = np.fmax(predictor.values, -1).astype(np.intp), predictor.levels
    return np.array([places.get(label, -1) for label in labels] + [-1]).take(codes)


def _indicators(predictor: Predictor, levels: Sequence[Hashable]) -> list[Values]:
    rows = (level_positions(predictor, levels) == np.arange(1, len(levels))[:, None]).astype(float)
    if predictor.values.dtype.kind == "f":
        rows[:, np.isnan(predictor.values)] = np.nan
    return [Values(row) for row in rows]


def _numbers(predictor: Predictor) -> Values:
    values, ticks = predictor.values, predictor.ticks
    if values.dtype.kind == "f" or values.itemsize < 8:
        return Values(np.ascontiguousarray(values, float))
    high, low = np.empty((2, values.size))
    inexact = _split(read_only(values.view(np.int64)), values.dtype.kind == "u", high, low)
    if ticks > 1:
        _divide(high, low, float(ticks))
    return Values(high, low if inexact or ticks > 1 else None)


def _powers(x: Values, groups: np.ndarray, powers: Powers, position: int) -> list[Values]:
    out = np.empty((powers.degrees[position], 2, x.high.size))
    out[0, 0], out[0, 1] = x.high, 0.0 if x.low is None else x.low
    _raise(out, powers.scale[groups, position], powers.shift[groups, position], powers.intercept)
    return [Values(high, low) for high, low in out]


@kernel
def _split(bits: np.ndarray, unsigned: bool, high: np.ndarray, low: np.ndarray) -> int:
    """64-bit integers from their two exact halves. Returns how many need `low`."""
    inexact = 0
    for i in range(bits.size):
        upper = np.float64(np.int32(bits[i] >> 32))
        upper += 2.0**32 if unsigned and upper < 0 else 0.0
        high[i], low[i] = dd.exact_sum(upper * 2.0**32, np.float64(np.uint32(bits[i])))
        inexact += low[i] != 0
    return inexact


@kernel
def _divide(high: np.ndarray, low: np.ndarray, divisor: float) -> None:
    for i in range(high.size):
        high[i], low[i] = dd.divide((high[i], low[i]), (divisor, 0.0))


@kernel
def _raise(out: np.ndarray, scale: np.ndarray, shift: np.ndarray, intercept: bool) -> None:
    """Fills `out`, whose first row holds x, with the terms that `Powers` describes."""
    for i in range(scale.size):
        high, low = out[0, 0, i], out[0, 1, i]
        t = dd.deviation(high, low, scale[i], shift[i])
        term = t if intercept else (high * scale[i], low * scale[i])
        for power in range(out.shape[0]):
            out[power, 0, i], out[power, 1, i] = term
            term = dd.multiply(term, t)
