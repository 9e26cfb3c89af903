"""From the columns that a call names to the terms of a regression and their labels."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import bind
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.columns import sorted_labels
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.levels import LEVELS, LevelCounts

MAX_TERMS = 1000
MAX_DEGREE = 20
TIMES = (Kind.DATES, Kind.DURATIONS)


class Term(NamedTuple):
    label: str
    predictor: int  # its position among the predictors
    power: int = 1


def sample_for(source: Source, x: Any, y: Hashable, **roles: Any) -> Sample:
    """The response with its predictors. A tuple is one name if the table has such a column."""
    several = isinstance(x, list | pd.Index | np.ndarray) or (
        isinstance(x, tuple) and x not in list(source.columns)
    )
    predictors = tuple(x) if several else (x,)
    if not predictors:
        raise MleError("A regression needs at least one predictor.")
    if not all(isinstance(name, Hashable) for name in (*predictors, y)):
        raise MleError("Name the columns: one or a list for x, and then one for y.")
    if len(set(predictors)) < len(predictors):
        twice = next(name for name in predictors if predictors.count(name) > 1)
        raise DataError(f"Column {twice!r} is named twice, and so is collinear with itself.")
    sample, _ = bind(source, y, roles)
    sample.binding = sample.binding._replace(predictors=predictors)
    return sample


@dataclass(frozen=True)
class PredictorLevels(Statistic):
    """The labels of one predictor in the rows that count, all groups together."""

    position: int

    def reduce(self, block: Block) -> LevelCounts:
        counted = block.counted()
        values, levels, _, exact = counted.predictors[self.position]
        return LEVELS.reduce(Block(values, levels=levels, exact=exact))

    def merge(self, earlier: LevelCounts, later: LevelCounts) -> LevelCounts:
        return LEVELS.merge(earlier, later)

    def widen(self, state: LevelCounts, n_groups: int) -> LevelCounts:
        return state

    def pooled(self, state: LevelCounts, groups: np.ndarray) -> LevelCounts:
        return state


class Terms:
    """Learning the levels of text and categorical predictors costs one pass for them all."""

    columns: tuple[Hashable, ...]
    kinds: list[Kind]
    levels: tuple[tuple[Hashable, ...] | None, ...]
    degrees: tuple[int, ...]
    each: list[Term]

    def __init__(self, sample: Sample, degree: int) -> None:
        if not isinstance(degree, Integral) or not 1 <= degree <= MAX_DEGREE:
            raise MleError(f"degree must be a whole number from 1 to {MAX_DEGREE}, not {degree!r}.")
        self.columns = sample.binding.predictors
        self.kinds = [sample.source.kind(column) for column in self.columns]
        self.levels = self._learn_levels(sample)
        self.degrees = tuple(
            1 if levels or kind is Kind.FLAGS else int(degree)
            for levels, kind in zip(self.levels, self.kinds, strict=True)
        )
        if degree > max(self.degrees):
            raise MleError(f"degree={degree} needs a numeric predictor.")
        self.each = [term for position in range(len(self.columns)) for term in self._of(position)]
        if len(self.each) > MAX_TERMS:
            raise DataError(
                f"The predictors make {len(self.each):,} terms; the limit is {MAX_TERMS:,}."
            )

    def _learn_levels(self, sample: Sample) -> tuple[tuple[Hashable, ...] | None, ...]:
        orders = {}
        for position, (column, kind) in enumerate(zip(self.columns, self.kinds, strict=True)):
            if kind is Kind.OTHER:
                raise DataError(f"Column {column!r} holds {kind.value}; it cannot be a predictor.")
            order = sample.source.level_order(column)
            if kind is Kind.LABELS or (order is not None and kind not in TIMES):
                orders[position] = order
        sample.request([(sample.binding, PredictorLevels(p)) for p in orders], more=True)
        return tuple(
            _ordered(column, sample[PredictorLevels(p)].counts, orders[p]) if p in orders else None
            for p, column in enumerate(self.columns)
        )

    def _of(self, position: int) -> list[Term]:
        name, levels = self.columns[position], self.levels[position]
        if levels:
            return [Term(f"{name}[{level}]", position) for level in levels[1:]]
        higher = range(2, self.degrees[position] + 1)
        return [Term(str(name), position), *(Term(f"{name}^{k}", position, k) for k in higher)]

    def named(self, terms: Iterable[int]) -> str:
        """The columns behind some terms (counted from 1), with the terms if they differ."""
        chosen = [self.each[term - 1] for term in terms]
        columns = list(dict.fromkeys(term.predictor for term in chosen))
        text = listed([repr(self.columns[position]) for position in columns])
        if any(term.label != str(self.columns[term.predictor]) for term in chosen):
            text += f" ({listed([term.label for term in chosen])})"
        return f"column {text}" if len(columns) == 1 else f"columns {text}"

    def remarks(self, intercept: bool) -> Iterable[str]:
        for column, kind, levels in zip(self.columns, self.kinds, self.levels, strict=True):
            if kind in TIMES:
                yield f"{column!r} is measured in seconds; dates count from 1970-01-01 UTC."
            elif levels:
                zero = "" if intercept else ", whose effect is held at 0"
                yield f"The baseline of {column!r} is {levels[0]!r}{zero}."
                numbers = pd.to_numeric(pd.Series(levels, dtype=object).map(str), errors="coerce")
                if kind is Kind.LABELS and numbers.notna().mean() > 0.5:
                    yield (
                        f"{column!r} holds numbers as text, so each is a level of its own. For "
                        "one slope, convert it with pd.to_numeric."
                    )


def _ordered(
    column: Hashable, labels: Collection[Any] | None, order: Sequence[Hashable] | None
) -> tuple[Hashable, ...]:
    if labels is None:
        raise DataError(
            f"Column {column!r} has more than {LEVELS.limit:,} different labels, and each would be "
            "a term. If it holds numbers or dates as text, convert it first."
        )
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
