"""What a formula computes from a row's columns. It is data, and can name only `FUNCTIONS`."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.statistics.block import Block, Predictor

RESPONSE = -1  # in place of a predictor's position
_ELEMENTARY = (
    "log log2 log10 log1p exp exp2 expm1 sqrt cbrt square reciprocal absolute negative sign floor "
    "ceil sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh add subtract multiply divide "
    "floor_divide remainder power minimum maximum less less_equal greater greater_equal equal "
    "not_equal logical_and logical_or logical_not"
)
# Each with its number of arguments. Stored fits name them, so none may ever go.
FUNCTIONS: dict[str, tuple[Callable[..., np.ndarray], int]] = {
    **{name: (getattr(np, name), getattr(np, name).nin) for name in _ELEMENTARY.split()},
    "logit": (special.logit, 1),
    "expit": (special.expit, 1),
    "clip": (np.clip, 3),
    "where": (np.where, 3),
}


@dataclass(frozen=True)
class Variable:
    """A column's numbers, or its dates and durations in seconds."""

    position: int

    def column(self, block: Block) -> Predictor:
        if self.position == RESPONSE:
            return Predictor(block.x, block.levels, exact=block.exact)
        return block.predictors[self.position]

    def __call__(self, block: Block) -> Floats:
        values, _, ticks, _ = self.column(block)
        return values / ticks if ticks > 1 else values.astype(float, copy=False)


@dataclass(frozen=True)
class IsIn:
    """1 where a column has one of the labels, and else 0."""

    variable: Variable
    labels: tuple[Hashable, ...]

    def __call__(self, block: Block) -> Floats:
        column = self.variable.column(block)
        found = level_positions(column, self.labels) >= 0
        return np.where(column.values == column.values, found, np.nan)


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Expression | float", ...]

    def __call__(self, block: Block) -> Floats:
        """NaN where a column is missing, and infinite where the result is undefined."""
        with np.errstate(all="ignore"):
            values = np.asarray(self._computed(block), float)
        return marked(values, self.variables, block)

    def _computed(self, block: Block) -> Numbers:
        given = [
            each._computed(block) if isinstance(each, Call) else _value(each, block)
            for each in self.arguments
        ]
        values = FUNCTIONS[self.function][0](*given)
        if values.dtype == bool:  # a comparison would hide a NaN
            return np.where(np.isnan(given[0]) | np.isnan(given[-1]), np.nan, values)
        return np.where(np.isnan(given[0]), np.nan, values) if self.function == "where" else values

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variables_of(self)))


Expression: TypeAlias = Variable | IsIn | Call


def _value(argument: Variable | IsIn | float, block: Block) -> Numbers:
    return argument if isinstance(argument, float) else argument(block)


def variables_of(expression: Expression | float) -> Iterator[Variable]:
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from variables_of(argument)
    elif isinstance(expression, IsIn):
        yield expression.variable
    elif isinstance(expression, Variable):
        yield expression


def marked(values: Floats, variables: Sequence[Variable], block: Block) -> Floats:
    """So that an undefined result is refused, as an infinite one is, and not dropped as missing."""
    if (is_undefined := np.isnan(values)).any():
        values = np.where(is_undefined, np.inf, values)
    for variable in variables:
        column = variable.column(block).values
        if column.dtype.kind == "f" and (gaps := np.isnan(column)).any():
            values = np.where(gaps, np.nan, values)
    return values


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
