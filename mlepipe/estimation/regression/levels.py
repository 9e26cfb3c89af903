"""The levels of a regression's factors, from the rows that it uses."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from mlepipe.errors import DataError
from mlepipe.estimation.regression.factors import Wanted
from mlepipe.estimation.regression.formulas import Formula
from mlepipe.estimation.regression.learning import learned
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.columns import sorted_labels
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.design import Factor
from mlepipe.statistics.expressions import Expression, Variable
from mlepipe.statistics.levels import LevelCounts, Levels

TIMES = (Kind.DATES, Kind.DURATIONS)


@dataclass(frozen=True)
class FactorLevels(Levels):
    """The labels of one factor in the rows that count."""

    expression: Expression = field(kw_only=True)

    def reduce(self, block: Block) -> LevelCounts:
        rows = block.counted()
        values, levels, _, exact = Factor("", self.expression).read(rows)
        own = Block(values, codes=rows.codes, n_groups=rows.n_groups, levels=levels, exact=exact)
        return super().reduce(own)


def level_counts(formula: Formula, sample: Sample) -> dict[int, dict[Hashable, np.ndarray]]:
    """By factor that has levels: how many rows each group has of each. One pass serves them all."""
    wanted = {
        position: FactorLevels(expression=learned(factor.expression, sample))
        for position, factor in enumerate(formula.factors)
        if _has_levels(factor, formula.columns, sample.layout)
    }
    sample.request([(sample.binding, each) for each in wanted.values()], more=True)
    found = {}
    for position, statistic in wanted.items():
        if (counts := sample[statistic].counts) is None:
            raise DataError(
                f"Column {_name_of(formula, position)!r} has more than {statistic.limit:,} "
                "different labels, or too many for so many groups, and each would be a term. If it "
                "holds numbers or dates as text, convert it first."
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


def levels_of(
    formula: Formula, sample: Sample, groups: np.ndarray | None
) -> dict[int, tuple[Hashable, ...]]:
    """By factor that has levels: those in the `groups`, or in any group, baseline first."""
    found, own = {}, slice(None) if groups is None else groups
    for position, counts in level_counts(formula, sample).items():
        name, (_, expression, _, first) = _name_of(formula, position), formula.factors[position]
        if unknown := [level for level in first if level not in counts]:
            raise DataError(f"Column {name!r} has no level {unknown[0]!r}.")
        order = sample.layout.level_order(name) if isinstance(expression, Variable) else None
        levels = _ordered(name, {level for level, n in counts.items() if n[own].any()}, order)
        found[position] = tuple(sorted(levels, key=lambda each: (*first, each).index(each)))
    return found


def _ordered(
    column: Hashable, labels: set[Hashable], order: Sequence[Hashable] | None
) -> list[Hashable]:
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
    return levels
