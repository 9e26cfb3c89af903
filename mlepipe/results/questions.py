"""The questions that a `Fit` and `Fits` both answer, as tables."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlepipe.arrays import Floats
from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.answers import Answers, IntervalEstimate, Side
from mlepipe.estimation.questions import Mean, Probability, Quantile, Question, TailMean
from mlepipe.results import tables
from mlepipe.results.fit import DEFAULT_LEVEL, checked_level
from mlepipe.results.parts import ModelPart
from mlepipe.results.rivals import disagreements
from mlepipe.results.rows import Seed, draws_of
from mlepipe.results.stored.approximation import NormalApproximation
from mlepipe.results.unchanging import Unchanging
from mlepipe.results.values import in_fitted_units

_COLUMNS = ("estimate", "lower", "upper")


class Answering(Unchanging):
    """Each method returns `estimate`, `lower` and `upper`, with a row for each value asked about.

    With `side="lower"` or `"upper"` only that bound is sought; the other is the range's end.
    """

    def _asked(self) -> tuple[Sequence[ModelPart], pd.Index | None]:
        """The fitted distributions, and the keys of their groups if they have any."""
        raise NotImplementedError

    def quantile(
        self, q: ArrayLike, level: float = DEFAULT_LEVEL, side: Side = "both"
    ) -> pd.DataFrame:
        """The values below which a share `q` lies. A one-sided bound is a tolerance limit.

        `observed` is the data's own quantile, where the data reaches so far and is at hand.
        """
        from mlepipe.results.observed import observed

        index = _shares(q)
        return self._answered(
            index, _each(Quantile, index), level, side, lambda p: observed(p.estimates, [*index])
        )

    def probability(
        self,
        above: ArrayLike | None = None,
        below: ArrayLike | None = None,
        level: float = DEFAULT_LEVEL,
        side: Side = "both",
    ) -> pd.DataFrame:
        """P(X > above) or P(X ≤ below); with both, P(above < X ≤ below)."""
        given = {
            k: self._values(k, v) for k, v in (("above", above), ("below", below)) if v is not None
        }
        if not given:
            raise MleError("Give above=, below= or both, such as probability(above=100).")
        if len({len(values) for values in given.values()} - {1}) > 1:
            raise MleError("above= and below= must have the same number of values.")
        lower, upper = np.broadcast_arrays(given.get("above", -np.inf), given.get("below", np.inf))
        if len(given) == 1:
            index = pd.Index(*given.values(), name=next(iter(given)))
        elif (lower < upper).all():
            index = pd.MultiIndex.from_arrays([lower, upper], names=list(given))
        else:
            raise MleError("above= must be less than below=: the range between them is asked for.")
        questions = list(map(Probability, lower.tolist(), upper.tolist()))
        return self._answered(index, lambda asked: list(map(asked.to, questions)), level, side)

    def mean_interval(self, level: float = DEFAULT_LEVEL, side: Side = "both") -> pd.DataFrame:
        """The mean of the distribution. One that does not exist is infinite, and a note says so."""
        index = pd.Index(["mean"], name="question")
        return _with_word_on_tails(
            self._answered(index, lambda a: [a.to(Mean())], level, side), side
        )

    def return_level(
        self, period: ArrayLike, level: float = DEFAULT_LEVEL, side: Side = "both"
    ) -> pd.DataFrame:
        """What one value in `period` exceeds: the quantile 1 − 1/period."""
        index = pd.Index(_numbers("period", period), name="period")
        if not ((index > 1) & (index < 2**53)).all():
            raise MleError(f"period must be above 1 and finite, such as 100, not {period!r}.")
        return self._answered(index, _each(Quantile, 1 - 1 / index), level, side)

    def tail_mean(
        self, q: ArrayLike, level: float = DEFAULT_LEVEL, side: Side = "both"
    ) -> pd.DataFrame:
        """The mean of the greatest share 1 − q of the values (TVaR, expected shortfall)."""
        index = _shares(q)
        return _with_word_on_tails(self._answered(index, _each(TailMean, index), level, side), side)

    def capability(
        self,
        lower: float | None = None,
        upper: float | None = None,
        level: float = DEFAULT_LEVEL,
        side: Side = "both",
    ) -> pd.DataFrame:
        """Against these limits: `ppk` by the percentile method, and the share `out_of_spec`."""
        if lower is None and upper is None:
            raise MleError("Give lower=, upper= or both: the limits of the specification.")
        low = self._values("lower", -np.inf if lower is None else lower)
        high = self._values("upper", np.inf if upper is None else upper)
        if not (low.size == high.size == 1 and low < high and np.isfinite([low, high]).any()):
            raise MleError("lower= and upper= must be one number each, and lower= the lesser.")
        limits = low.item(), high.item()
        index = pd.Index(["ppk", "out_of_spec"], name="question")
        table = self._answered(
            index, lambda a: [a.ppk(*limits), a.out_of_spec(*limits)], level, side
        )
        supports = (part.estimates.model.support for part in self._asked()[0])
        if any(support.whole or support is LABELS for support in supports):
            _note(table, "Ppk is for measurements; counts and labels have none.")
        return table

    def sample(self, n: int, seed: Seed = None) -> pd.Series:
        """`n` random values, or labels; with groups, so many for each that has a fit."""
        return draws_of(*self._asked(), n, seed)

    def _values(self, name: str, values: object) -> Floats:
        unit = next((part.estimates.model.sample.unit for part in self._asked()[0]), None)
        return _numbers(name, in_fitted_units(values, unit, f"{name}="))

    def _answered(
        self,
        index: pd.Index,
        answer: Callable[[Answers], Sequence[IntervalEstimate]],
        level: float,
        side: Side,
        observed: Callable[[ModelPart], Floats] | None = None,
    ) -> pd.DataFrame:
        _check(level, side)
        (parts, keys), notes = self._asked(), []
        columns = [*_COLUMNS, *["observed"] * (observed is not None)]
        cells = np.full((1 if keys is None else len(keys), len(index), len(columns)), np.nan)
        with self._reading():
            for part in parts if len(index) else ():
                found = np.array(answer(Answers(part.estimates, level, side)))
                notes += disagreements(part, answer, found, index, keys)
                if observed is not None:
                    found = np.concatenate([found, observed(part)[:, None]], axis=1)
                cells[part.rows] = found[..., part.groups].transpose(2, 0, 1)
                if isinstance(model := part.estimates.model, NormalApproximation):
                    notes += model.caveats(level if side == "both" else 2 * level - 1, joint=True)
        index = index if keys is None else tables.crossed(keys, index)
        table = pd.DataFrame(cells.reshape(-1, len(columns)), index, columns)
        for note in dict.fromkeys(notes):
            _note(table, note)
        return table


def _each(
    kind: Callable[[float], Question], values: pd.Index
) -> Callable[[Answers], list[IntervalEstimate]]:
    return lambda asked: [asked.to(kind(value)) for value in values]


def _check(level: float, side: str) -> None:
    if side not in ("both", "lower", "upper"):
        raise MleError(f"side must be 'both', 'lower' or 'upper', not {side!r}.")
    if checked_level(level) <= 0.5 and side != "both":
        raise MleError(f"A one-sided bound needs a level above 0.5, not {level!r}.")


def _numbers(name: str, values: object) -> Floats:
    try:
        numbers = np.array(values, float, ndmin=1)
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim > 1 or np.isnan(numbers).any():
        raise MleError(f"{name} must be a number or a list of numbers, not {values!r}.")
    return numbers


def _shares(q: object) -> pd.Index:
    index = pd.Index(_numbers("q", q), name="q")
    if not ((index > 0) & (index < 1)).all():
        raise MleError(f"q must lie strictly between 0 and 1, not {q!r}.")
    return index


def _note(table: pd.DataFrame, text: str) -> None:
    table.attrs.setdefault("notes", []).append(text)


def _with_word_on_tails(table: pd.DataFrame, side: Side) -> pd.DataFrame:
    is_infinite = np.isinf(table["estimate"])
    if is_infinite.any():
        _note(table, "An infinite mean does not exist: the fitted tail is too heavy to have one.")
    sought = table[["lower", "upper"] if side == "both" else [side]]
    if np.isinf(sought[~is_infinite]).any(axis=None):
        _note(table, "A bound is infinite where the data allows a tail too heavy to have a mean.")
    return table
