"""Turning rows that break a rule into errors that name them."""

from collections.abc import Callable

import numpy as np

from mlepipe.errors import DataError
from mlepipe.likelihood.bounds import least
from mlepipe.likelihood.model import Model
from mlepipe.likelihood.support import EVENTS, WEIGHTS, Support, not_a_number
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.offenders import Offenders


def side_rules(sample: Sample, extent: Support) -> list[Support]:
    """The rules for the columns that stand beside x."""
    rules = []
    for role, column in sample.binding.side_columns:
        rules.append(rule := {"weights": WEIGHTS, "event": EVENTS, "exposure": extent}[role])
        kind = sample.source.kind(column)
        if kind in (Kind.DATES, Kind.OTHER) or (kind is Kind.LABELS and rule is not EVENTS):
            raise DataError(
                f"Column {sample.title(column)!r} must hold {rule.text}, not {kind.value}."
            )
    return rules


def require_numbers(sample: Sample, purpose: str, labels_too: bool = False) -> None:
    kind = sample.kind
    if kind is Kind.NUMBERS or kind is Kind.FLAGS or (labels_too and kind is Kind.LABELS):
        return
    if kind is Kind.LABELS and (found := list(sample[Offenders(not_a_number)].values())):
        count = sum(count for count, _ in found)
        raise DataError(
            f"Column {sample.name!r} has text in {_values(count)}, and {purpose} needs "
            f"numbers; the first is {found[0][1]}. Correct them; in pandas, see pd.to_numeric."
        )
    advice = " Convert them to a number of days or seconds." if kind is Kind.DATES else ""
    raise DataError(f"Column {sample.name!r} holds {kind.value}; {purpose} needs numbers.{advice}")


def reject(
    model: Model,
    breaks: Callable[[Block], np.ndarray],
    rule: str,
    advice: str = "",
    role: str | int = "x",
    advice_on_zero: str = "",
) -> None:
    """Fails each group that has a row which `breaks` the `rule`."""
    sample = model.sample
    column = sample.name if role == "x" else sample.title(sample.binding.named(role))
    for group, (count, first) in sample[Offenders(breaks, role)].items():
        hint = advice_on_zero if advice_on_zero and first.startswith(("0 ", "0.0 ")) else advice
        message = f"Column {column!r} has {_values(count)} {rule}; the first is {first}. {hint}"
        model.fail_one(group, DataError(message.strip()))


def reject_outside(model: Model, support: Support) -> None:
    rule = f"outside the support of {model.name} ({support.text})"
    if support.role != "x":
        rule = f"that should be {support.text}"
    reject(model, support, rule, support.advice, support.role, support.advice_on_zero)


def require_rows(model: Model, needed: int) -> None:
    if not least(model.n) >= needed:
        for n in np.unique(model.n[model.n < needed]):
            model.fail(
                model.n == n,
                DataError(
                    f"Column {model.sample.name!r} has too few values: {n:.0f} usable, and "
                    f"{model.name} needs at least {needed}."
                ),
            )


def _values(count: int) -> str:
    return "1 value" if count == 1 else f"{count:,} values"
