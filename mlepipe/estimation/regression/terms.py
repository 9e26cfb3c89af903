"""From the factors that a call names to the terms of a regression and their labels."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd

from mlepipe.errors import MleError
from mlepipe.estimation.regression.coding import coded, raised, with_powers_marked
from mlepipe.estimation.regression.factors import MAX_DEGREE
from mlepipe.estimation.regression.formulas import Formula
from mlepipe.estimation.regression.learning import learned
from mlepipe.estimation.regression.levels import TIMES, levels_of
from mlepipe.phrases import listed
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.design import Design, Factor, Term
from mlepipe.statistics.expressions import Variable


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

    def named(self, chosen: Sequence[Term]) -> str:
        """The columns behind some terms, with the terms if they differ."""
        if not chosen:
            return "the intercept"
        used = (self.columns[v.position] for term in chosen for v in self.design.variables(term))
        columns, labels = list(dict.fromkeys(used)), [term.label for term in chosen]
        text = listed([*map(repr, columns)])
        if labels != [*map(str, columns)]:
            text += f" ({listed(labels)})"
        return f"column {text}" if len(columns) == 1 else f"columns {text}"

    @property
    def _spans_a_constant(self) -> bool:
        parts = (part for term in self.each for part in term.parts)
        return self.intercept or any(self.design.factors[f].levels and not k for f, k in parts)

    def remarks(self) -> Iterator[str]:
        for column, kind in zip(self.columns, self.kinds, strict=True):
            if kind in TIMES:
                yield f"{column!r} is measured in seconds; dates count from 1970-01-01 UTC."
        alone = {term.parts for term in self.each}
        for position, (label, expression, levels) in enumerate(self.design.factors):
            place = expression.position if isinstance(expression, Variable) else None
            name = label if place is None else self.columns[place]
            if levels and ((position, 0),) not in alone:
                zero = "" if self._spans_a_constant else ", whose effect is held at 0"
                yield f"The baseline of {name!r} is {levels[0]!r}{zero}."
            if place is not None and self.kinds[place] is Kind.LABELS and label == str(name):
                yield from _if_mistaken_for_labels(name, levels or ())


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


def terms_for(
    formula: Formula, sample: Sample, degree: int = 1, groups: np.ndarray | None = None
) -> Terms:
    """With the levels that occur in the `groups`, or in any group."""
    if not isinstance(degree, Integral) or not 1 <= degree <= MAX_DEGREE:
        raise MleError(f"degree must be a whole number from 1 to {MAX_DEGREE}, not {degree!r}.")
    levels = levels_of(formula, sample, groups)
    factors = [
        Factor(factor.label, learned(factor.expression, sample), levels.get(position))
        for position, factor in enumerate(formula.factors)
    ]
    kinds = tuple(map(sample.layout.kind, formula.columns))
    terms = coded(factors, formula.products, formula.intercept)
    terms = (
        raised(terms, factors, kinds, degree) if degree > 1 else with_powers_marked(terms, factors)
    )
    transform = formula.transform and learned(formula.transform.expression, sample)
    design = Design(tuple(factors), tuple(terms), transform)
    return Terms(formula.columns, kinds, design, formula.intercept, formula.text)


def distinct(labels: Iterable[str], taken: Iterable[str], suffixes: Sequence[str]) -> list[str]:
    """The labels, marked where they, with one of the suffixes, would repeat a name."""
    used, result = set(taken), []
    for label in labels:
        while any(label + suffix in used for suffix in suffixes):
            label += " (column)"
        used.update(label + suffix for suffix in suffixes)
        result.append(label)
    return result
