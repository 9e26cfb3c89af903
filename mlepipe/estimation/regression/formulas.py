"""The factors of a regression and their products, from a formula or from a list of columns."""

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.regression.factors import CONSTANTS, FactorReader, Wanted
from mlepipe.estimation.regression.grammar import DOT, FormulaText
from mlepipe.sources.base import Source
from mlepipe.statistics.expressions import RESPONSE, Variable, variables_of

_LONGEST, _MOST_PRODUCTS = 100_000, 10_000


class Formula(NamedTuple):
    response: Hashable
    columns: tuple[Hashable, ...]
    factors: tuple[Wanted, ...]
    products: tuple[tuple[int, ...], ...]  # of factors, by their positions
    intercept: bool
    text: str | None = None
    transform: Wanted | None = None  # of the response


def parse(text: str, source: Source | None, taken: Sequence[Hashable] = ()) -> Formula:
    """A dot stands for every column but the response and those `taken` for other roles."""
    if not isinstance(text, str):
        raise MleError(f"A formula is text, such as 'y ~ x', not {text!r}.")
    if len(text) > _LONGEST:
        raise MleError(f"A formula may have at most {_LONGEST:,} characters.")
    try:
        return _formula(FormulaText(text), source, taken)
    except RecursionError:
        raise MleError("The formula is nested too deeply.") from None


def named_columns(text: str) -> tuple[list[str], list[str]]:
    """The names in the response and in the terms, for finding the table that a formula means."""
    formula = parse(text, None)
    constants = CONSTANTS.keys() - {factor.label for factor in formula.factors}
    names = (str(name) for name in formula.columns if name)
    return [str(formula.response)], [n for n in names if n.rpartition(".")[2] not in constants]


def _formula(text: FormulaText, source: Source | None, taken: Sequence[Hashable]) -> Formula:
    reader = FactorReader(text, source)
    left, terms, names = text.read()
    response, *more = reader.wanted(left)
    y, *others = reader.columns
    if more or others or response.has_levels:
        raise text.wrong("the response must be one column, or a function of one")
    if source is not None and any(DOT in term for term in terms):
        terms = text.read(name for name in source.columns if name not in (y, *taken)).terms
    if not terms:
        raise text.wrong("it has neither a term nor an intercept")
    places: dict[Wanted, int] = {}
    products: list[tuple[int, ...]] = []
    for term in filter(None, terms):
        each = [[places.setdefault(w, len(places)) for w in reader.wanted(f)] for f in term]
        if len(products) + math.prod(map(len, each)) > _MOST_PRODUCTS:
            raise text.wrong("it has too many terms")
        products += (product[::-1] for product in itertools.product(*reversed(each)))
    if any(Variable(RESPONSE) in variables_of(factor.expression) for factor in places):
        raise text.wrong(f"{y!r} stands on both sides")
    transform = None if isinstance(response.expression, Variable) else response
    columns = tuple(reader.columns[1:])
    for name in names:  # a mistyped name after a minus would take nothing away
        reader.wanted(name)
    return Formula(y, columns, tuple(places), tuple(products), [] in terms, text.text, transform)


def additive(source: Source, x: Any, y: Hashable, intercept: bool = True) -> Formula:
    """Each column of `x` by itself. A tuple is one name if the table has such a column."""
    several = isinstance(x, list | pd.Index | np.ndarray) or (
        isinstance(x, tuple) and x not in list(source.columns)
    )
    columns = tuple(x) if several else (x,)
    if not columns:
        raise MleError("A regression needs at least one predictor.")
    if not all(isinstance(name, Hashable) for name in (*columns, y)):
        raise MleError("Name the columns: one or a list for x, and then one for y.")
    if len(set(columns)) < len(columns):
        twice = next(name for name in columns if columns.count(name) > 1)
        raise DataError(f"Column {twice!r} is named twice, and so is collinear with itself.")
    if intercept not in (True, False) or isinstance(intercept, float):
        raise MleError(f"intercept must be True or False, not {intercept!r}.")
    factors = tuple(Wanted(str(name), Variable(place)) for place, name in enumerate(columns))
    return Formula(y, columns, factors, tuple((j,) for j in range(len(columns))), bool(intercept))
