"""The terms of a regression, and how the rows of a block become their values."""

import functools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.statistics import double_double as dd
from mlepipe.statistics.block import Block, Predictor
from mlepipe.statistics.compiling import kernel, read_only
from mlepipe.statistics.expressions import (
    Expression,
    Variable,
    level_positions,
    marked,
    variables_of,
)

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

    degrees: tuple[int, ...]  # by factor
    scale: np.ndarray  # by group and factor
    shift: np.ndarray
    intercept: bool


class Factor(NamedTuple):
    """A column, or something computed from columns. Its `levels` begin with the baseline."""

    label: str
    expression: Expression
    levels: tuple[Hashable, ...] | None = None

    def read(self, block: Block) -> Predictor:
        if isinstance(self.expression, Variable):
            return self.expression.column(block)
        return Predictor(self.expression(block))


class Term(NamedTuple):
    """A product of factors. Each part is a factor's position and, for labels, that of a level."""

    label: str
    parts: tuple[tuple[int, int], ...]
    power: int = 1  # above 1 it follows the lower powers of the same single factor


@dataclass(frozen=True)
class Design:
    factors: tuple[Factor, ...]
    terms: tuple[Term, ...]
    transform: Callable[[Block], Floats] | None = None  # gives the response, unless x is that

    def __hash__(self) -> int:
        return hash(len(self.terms))  # a sample knows few designs, and looks them up often

    def width(self, powers: Powers | None) -> int:
        return len(self.terms) if powers else len(self.plain_terms)

    @functools.cached_property
    def plain_terms(self) -> list[Term]:
        return [term for term in self.terms if term.power == 1]

    def variables(self, term: Term) -> list[Variable]:
        each = (variables_of(self.factors[factor].expression) for factor, _ in term.parts)
        return list(dict.fromkeys(variable for own in each for variable in own))

    @functools.cached_property
    def _given(self) -> list[int]:
        """The predictors that are terms as they stand."""
        alone = (self.factors[t.parts[0][0]] for t in self.plain_terms if len(t.parts) == 1)
        return [
            factor.expression.position
            for factor in alone
            if isinstance(factor.expression, Variable) and factor.levels is None
        ]

    def pieces(self, block: Block, powers: Powers | None, longest: int = 0) -> Iterator[Block]:
        """The block, cut short enough that the terms which must be computed take little room."""
        computed = self.width(powers) + 1
        if powers is None:
            computed -= sum(block.predictors[each].values.dtype == _DOUBLE for each in self._given)
            computed -= block.x.dtype == _DOUBLE and self.transform is None
        if not (computed or longest) and block.codes is None:
            return iter([block])
        return block.pieces(min(max(_PIECE_CELLS // max(computed, 1), 512), longest or 1 << 16))

    def values(self, block: Block, powers: Powers | None) -> list[Values]:
        """Of each term; without `powers`, only of the plain ones."""
        factors = [_encoded(factor, block) for factor in self.factors]
        found: list[Values] = []
        for term in self.plain_terms:
            position, level = term.parts[0]
            if len(term.parts) > 1:
                each = (factors[factor][level].high for factor, level in term.parts)
                with np.errstate(all="ignore"):
                    product = functools.reduce(np.multiply, each)
                is_clean = not np.isnan(product).any()
                found.append(
                    Values(product if is_clean else marked(product, self.variables(term), block))
                )
            elif powers is None or powers.degrees[position] == 1:
                found.append(factors[position][level])
            else:
                found += _powers(factors[position][0], block.groups, powers, position)
        return found

    def response(self, block: Block) -> Values:
        return _numbers(Predictor(block.x if self.transform is None else self.transform(block)))


def _encoded(factor: Factor, block: Block) -> list[Values]:
    """Its numbers, or the indicator of each level."""
    column = factor.read(block)
    if factor.levels is None:
        return [_numbers(column)]
    places = np.arange(len(factor.levels))[:, None]
    rows = (level_positions(column, factor.levels) == places).astype(float)
    if column.values.dtype.kind == "f":
        rows[:, np.isnan(column.values)] = np.nan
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
