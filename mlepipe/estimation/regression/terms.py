"""From the factors that a call names to the terms of a regression and their labels."""

import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.regression.formulas import MAX_DEGREE, Formula, Wanted
from mlepipe.estimation.regression.learning import learned
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.columns import sorted_labels
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.design import Design, Factor, Term
from mlepipe.statistics.expressions import Call, Expression, Variable
from mlepipe.statistics.levels import LEVELS, LevelCounts

MAX_TERMS = 1000
TIMES = (Kind.DATES, Kind.DURATIONS)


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


@dataclass(frozen=True)
class FactorLevels(Statistic):
    """The labels of one factor in the rows that count."""

    expression: Expression

    def reduce(self, block: Block) -> LevelCounts:
        rows = block.counted()
        values, levels, _, exact = Factor("", self.expression).read(rows)
        own = Block(values, codes=rows.codes, n_groups=rows.n_groups, levels=levels, exact=exact)
        return LEVELS.reduce(own)

    def merge(self, earlier: LevelCounts, later: LevelCounts) -> LevelCounts:
        return LEVELS.merge(earlier, later)

    def widen(self, state: LevelCounts, n_groups: int) -> LevelCounts:
        return LEVELS.widen(state, n_groups)

    def pooled(self, state: LevelCounts, groups: np.ndarray) -> LevelCounts:
        return LEVELS.pooled(state, groups)


@dataclass(frozen=True)
class Terms:
    columns: tuple[Hashable, ...]
    kinds: tuple[Kind, ...]
    design: Design
    intercept: bool
    formula: str | None = None

    @property
    def each(self) -> tuple[Term, ...]:
        return self.design.terms

    @cached_property
    def degrees(self) -> tuple[int, ...]:
        """By factor."""
        highest = {term.parts[0][0]: term.power for term in self.each if term.power > 1}
        return tuple(highest.get(factor, 1) for factor in range(len(self.design.factors)))

    def named(self, terms: Iterable[int]) -> str:
        """The columns behind some terms (counted from 1), with the terms if they differ."""
        chosen = [self.each[term - 1] for term in terms]
        if not chosen:
            return "the intercept"
        used = (self.columns[v.position] for term in chosen for v in self.design.variables(term))
        columns, labels = list(dict.fromkeys(used)), [term.label for term in chosen]
        text = listed([*map(repr, columns)])
        if labels != [*map(str, columns)]:
            text += f" ({listed(labels)})"
        return f"column {text}" if len(columns) == 1 else f"columns {text}"

    def remarks(self) -> Iterator[str]:
        for column, kind in zip(self.columns, self.kinds, strict=True):
            if kind in TIMES:
                yield f"{column!r} is measured in seconds; dates count from 1970-01-01 UTC."
        alone = {term.parts for term in self.each}
        for position, (label, expression, levels) in enumerate(self.design.factors):
            if not levels:
                continue
            is_column = isinstance(expression, Variable)
            place = expression.position if isinstance(expression, Variable) else 0
            name = self.columns[place] if is_column else label
            if ((position, 0),) not in alone:
                spanned = self.intercept or any(level == 0 for _, level in self._of_levels(alone))
                zero = "" if spanned else ", whose effect is held at 0"
                yield f"The baseline of {name!r} is {levels[0]!r}{zero}."
            if is_column and self.kinds[place] is Kind.LABELS and label == str(name):
                yield from _if_mistaken_for_labels(name, levels)

    def _of_levels(self, products: Iterable[tuple[tuple[int, int], ...]]) -> list[tuple[int, int]]:
        return [part for parts in products for part in parts if self.design.factors[part[0]].levels]


def _if_mistaken_for_labels(name: Hashable, levels: Sequence[Hashable]) -> Iterator[str]:
    texts = pd.Series(levels, dtype=object).map(str)
    for what, converter, is_one in (
        ("numbers", "pd.to_numeric", pd.to_numeric(texts, errors="coerce").notna()),
        ("dates", "pd.to_datetime", texts.str.match(r"\d{1,4}([-/.])\d\d?\1\d")),
    ):
        if is_one.mean() > 0.5:
            yield (
                f"{name!r} holds {what} as text, so each is a level of its own. For one slope, "
                f"convert it with {converter}."
            )


def level_counts(formula: Formula, sample: Sample) -> dict[int, dict[Hashable, np.ndarray]]:
    """By factor that has levels: how many rows each group has of each. One pass serves them all."""
    wanted = {
        position: FactorLevels(learned(factor.expression, sample))
        for position, factor in enumerate(formula.factors)
        if _has_levels(factor, formula.columns, sample.layout)
    }
    sample.request([(sample.binding, each) for each in wanted.values()], more=True)
    found = {}
    for position, statistic in wanted.items():
        if (counts := sample[statistic].counts) is None:
            raise DataError(
                f"Column {_name_of(formula, position)!r} has more than {LEVELS.limit:,} different "
                "labels, or too many for so many groups, and each would be a term. If it holds "
                "numbers or dates as text, convert it first."
            )
        found[position] = counts
    return found


def _name_of(formula: Formula, position: int) -> Hashable:
    label, expression, *_ = formula.factors[position]
    return formula.columns[expression.position] if isinstance(expression, Variable) else label


def _has_levels(factor: Wanted, columns: Sequence[Hashable], source: Source) -> bool:
    if not isinstance(factor.expression, Variable):
        return bool(factor.has_levels)
    kind = source.kind(column := columns[factor.expression.position])
    if kind is Kind.OTHER or (kind in TIMES and factor.has_levels):
        what = "have levels" if factor.has_levels else "be a predictor"
        raise DataError(f"Column {column!r} holds {kind.value}; it cannot {what}.")
    if factor.has_levels is not None:
        return factor.has_levels
    return kind is Kind.LABELS or (kind not in TIMES and source.level_order(column) is not None)


def terms_for(
    formula: Formula, sample: Sample, degree: int = 1, groups: np.ndarray | None = None
) -> Terms:
    """With the levels that occur in the `groups`, or in any group."""
    if not isinstance(degree, Integral) or not 1 <= degree <= MAX_DEGREE:
        raise MleError(f"degree must be a whole number from 1 to {MAX_DEGREE}, not {degree!r}.")
    source, counts, factors = sample.layout, level_counts(formula, sample), []
    own = slice(None) if groups is None else groups
    for position, (label, expression, _, first) in enumerate(formula.factors):
        levels = None
        if position in counts:
            name = _name_of(formula, position)
            order = source.level_order(name) if isinstance(expression, Variable) else None
            seen = {level for level, rows in counts[position].items() if rows[own].any()}
            if unknown := [level for level in first if level not in counts[position]]:
                raise DataError(f"Column {name!r} has no level {unknown[0]!r}.")
            levels = _ordered(name, seen, order)
            levels = tuple(sorted(levels, key=lambda each: (*first, each).index(each)))
        factors.append(Factor(label, learned(expression, sample), levels))
    kinds = tuple(source.kind(column) for column in formula.columns)
    terms = coded(factors, formula.products, formula.intercept)
    terms = _with_runs(terms, factors) if degree == 1 else raised(terms, factors, kinds, degree)
    _require_few(len(terms))
    transform = formula.transform and learned(formula.transform.expression, sample)
    design = Design(tuple(factors), tuple(terms), transform)
    return Terms(formula.columns, kinds, design, formula.intercept, formula.text)


def _require_few(count: int) -> None:
    if count > MAX_TERMS:
        raise DataError(f"The predictors make {count:,} terms; the limit is {MAX_TERMS:,}.")


def coded(
    factors: Sequence[Factor], products: Iterable[tuple[int, ...]], intercept: bool
) -> list[Term]:
    """A factor's first level has a term only where no earlier terms span it, as in formulaic."""
    spanned: set[frozenset[int]] = {frozenset()} if intercept else set()
    terms: list[Term] = []
    for product in products:
        labelled = [factor for factor in product if factors[factor].levels]
        _require_few(2 ** len(labelled) - 1)
        for firsts in _unspanned(labelled, frozenset(product) - set(labelled), spanned):
            choices = [
                [(f, k) for k in range(firsts.get(f, 0), len(factors[f].levels or [None]))]
                for f in product
                if f in firsts or f not in labelled
            ]
            _require_few(len(terms) + math.prod(map(len, choices)))
            for parts in itertools.product(*reversed(choices)):  # the first factor varies fastest
                labels = (_label(factors[factor], level) for factor, level in parts[::-1])
                terms.append(Term(":".join(labels), parts[::-1]))
    return terms


def _unspanned(
    labelled: Sequence[int], numeric: frozenset[int], spanned: set[frozenset[int]]
) -> list[dict[int, int]]:
    """What a product adds to `spanned`: sets of factors, each with its first coded level."""
    pieces: list[dict[int, int]] = []
    for size in range(len(labelled) + 1):
        for subset in itertools.combinations(labelled, size):
            if (whole := numeric.union(subset)) in spanned:
                continue
            spanned.add(whole)
            piece = dict.fromkeys(subset, 1)
            # A piece and the same without one factor are that factor with all its levels.
            while lesser := [
                (other, factor)
                for other in pieces
                for factor in piece.keys() - other.keys()
                if {**other, factor: 1} == piece
            ]:
                pieces.remove(lesser[0][0])
                piece[lesser[0][1]] = 0
            pieces.append(piece)
    return pieces


def _label(factor: Factor, level: int) -> str:
    return f"{factor.label}[{factor.levels[level]}]" if factor.levels else factor.label


def raised(
    terms: Iterable[Term], factors: Sequence[Factor], kinds: Sequence[Kind], degree: int
) -> list[Term]:
    """Each numeric column, followed by its powers."""
    found = []
    for term in terms:
        found.append(term)
        if not factors[column := term.parts[0][0]].levels and kinds[column] is not Kind.FLAGS:
            found += (Term(f"{term.label}^{k}", term.parts, k) for k in range(2, degree + 1))
    if degree > max(term.power for term in found):
        raise MleError(f"degree={degree} needs a numeric predictor.")
    return found


def _with_runs(terms: Iterable[Term], factors: Sequence[Factor]) -> list[Term]:
    """Marks x + I(x**2) + I(x**3) as powers, which then keep all their digits."""
    found: list[Term] = []
    for term in terms:
        if found and len(term.parts) == len(found[-1].parts) == 1:
            last, factor = found[-1], factors[term.parts[0][0]]
            base = factors[last.parts[0][0]]
            is_next = factor.expression == Call("power", (base.expression, last.power + 1.0))
            if is_next and not (base.levels or factor.levels) and last.power < MAX_DEGREE:
                term = Term(term.label, last.parts, last.power + 1)
        found.append(term)
    return found


def _ordered(
    column: Hashable, labels: Collection[Any], order: Sequence[Hashable] | None
) -> tuple[Hashable, ...]:
    if not labels:
        raise DataError(f"Column {column!r} has no value in a row that is otherwise complete.")
    if order is None:
        levels = sorted_labels(labels, None)
    else:  # the categories' own spelling: True, not 1
        levels = [label for label in list(order) if label in labels]
    if len(levels) == 1:
        raise DataError(
            f"Column {column!r} is constant ({levels[0]!r}), so it has no effect to fit."
        )
    if order is None and isinstance(levels[0], Real) and not isinstance(levels[-1], Real):
        raise DataError(
            f"Column {column!r} mixes numbers with text such as {levels[-1]!r}. Convert it with "
            "pd.to_numeric, or make it categorical."
        )
    return tuple(levels)


def listed(words: Sequence[str]) -> str:
    if len(words) > 8:
        words = [*words[:7], f"{len(words) - 7} more"]
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def distinct(labels: Iterable[str], taken: Iterable[str], suffixes: Sequence[str]) -> list[str]:
    """The labels, marked where they, with one of the suffixes, would repeat a name."""
    used, result = set(taken), []
    for label in labels:
        while any(label + suffix in used for suffix in suffixes):
            label += " (column)"
        used.update(label + suffix for suffix in suffixes)
        result.append(label)
    return result
