"""Turning rows that break a rule into errors that name them."""

from numbers import Real

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.distributions.support import Support
from mlepipe.errors import DataError
from mlepipe.estimation.model import Model
from mlepipe.estimation.rules import Rule
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import ExtentSummary
from mlepipe.statistics.moments import MomentsSummary
from mlepipe.statistics.offenders import Offenders


def doubts(support: Support, summary: object) -> Mask | np.bool_:
    """The groups in which a statistic shows a value outside the support."""
    if isinstance(summary, MomentsSummary):
        return ~np.isfinite(summary.mean)
    if not isinstance(summary, ExtentSummary):
        return np.False_
    outside = ~support.spans(summary.low, summary.high) & (summary.n > 0)
    return outside | (summary.fractional > 0) if support.whole else outside


def require_numbers(sample: Sample, purpose: str, labels_too: bool = False) -> None:
    kind = sample.kind
    if kind is Kind.NUMBERS or kind is Kind.FLAGS or (labels_too and kind is Kind.LABELS):
        return
    # One word among numerals and ranges is the cell to correct.
    for is_text in (_is_word, _is_text) if kind is Kind.LABELS else ():
        if not (found := list(sample.rebound(upper=None)[Offenders(is_text)].values())):
            continue
        count = sum(count for count, _ in found)
        raise DataError(
            f"Column {sample.name!r} has text in {_values(count)}, and {purpose} needs "
            f"numbers; the first is {found[0][1]}. Correct them; in pandas, see pd.to_numeric."
        )
    advice = " Convert them to a number of days or seconds." if kind is Kind.DATES else ""
    raise DataError(f"Column {sample.name!r} holds {kind.value}; {purpose} needs numbers.{advice}")


def _is_word(block: Block) -> Mask:
    from mlepipe.sources.cells import are_words

    assert block.levels is not None
    return _by_row(block, are_words(block.levels))


def _is_text(block: Block) -> Mask:
    assert block.levels is not None
    return _by_row(block, np.array([not isinstance(label, Real) for label in block.levels], bool))


def _by_row(block: Block, by_label: Mask) -> Mask:
    return np.append(by_label, False)[np.nan_to_num(block.x, nan=-1).astype(int)]


def offenders(rule: Rule) -> Offenders:
    return Offenders(rule.breaks, rule.role, rule.needs_rows)


def breaches(sample: Sample, rule: Rule) -> dict[int, DataError]:
    """For each group that has a row which breaks the rule."""
    column = sample.name if rule.role == "x" else sample.title(sample.binding.named(rule.role))
    errors = {}
    for group, (count, first) in sample[offenders(rule)].items():
        hint = (first.startswith(("0 ", "0.0 ")) and rule.advice_on_zero) or rule.advice
        message = f"Column {column!r} has {_values(count)} {rule.text}; the first is {first}."
        errors[group] = DataError(f"{message} {hint}".strip())
    return errors


def reject(model: Model, rule: Rule, sample: Sample | None = None) -> None:
    for group, error in breaches(sample or model.sample, rule).items():
        model.fail_one(group, error)


def require_rows(model: Model, needed: int, where: str = "") -> None:
    if np.count_nonzero(few := model.n < needed):
        for n in np.unique(model.n[few]):
            model.fail(
                model.n == n,
                DataError(
                    f"Column {model.sample.name!r} has too few values{where}: {n:.0f} usable, "
                    f"and {model.name} needs at least {needed}."
                ),
            )


def _values(count: int) -> str:
    return "1 value" if count == 1 else f"{count:,} values"
