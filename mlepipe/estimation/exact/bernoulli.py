from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.support import Support
from mlepipe.errors import DataError
from mlepipe.estimation import pivots, rules, screening
from mlepipe.estimation.exact.base import Labelled, proportion_score
from mlepipe.estimation.newton import Score
from mlepipe.estimation.rules import Rule
from mlepipe.sources.base import Kind
from mlepipe.sources.columns import flag_of, sorted_labels
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.levels import LEVELS


class Estimator(Labelled):
    settings = ("success",)
    outcomes: Sequence[Hashable] = (0, 1)  # failure, success
    wins: Sequence[Hashable] | None = None  # every spelling of success, unless that is just 1

    def __init__(
        self,
        distribution: Distribution,
        sample: Sample,
        fixed: Mapping[str, Any],
        success: Hashable = None,
    ) -> None:
        super().__init__(distribution, sample, fixed)
        self.success = success

    def statistics(self) -> Sequence[Statistic]:
        numeric = self.sample.kind is not Kind.LABELS and self.success is None
        return (EXTENT if numeric else LEVELS,)

    def screen(self) -> None:
        if self.statistics()[0] is EXTENT:
            extent = self.sample[EXTENT]
            self.successes = extent.n - extent.zeros
            if screening.doubts(_ZERO_OR_ONE, extent).any():
                self._count_labels()
        else:
            self._count_labels()
        super().screen()

    def _count_labels(self) -> None:
        counts = self.sample[LEVELS].counts
        labels = sorted_labels(counts or (), None)
        flags = [flag_of(label) for label in labels]
        named = self.success
        if counts is None or (len(labels) > 2 and None in flags):
            self._reject_strays(counts or {}, flags)
            wins = [label for label, flag in zip(labels, flags, strict=True) if flag]
        elif named is not None:
            wins = [label for label in labels if _matches(label, named)]
            if len(labels) > 1 and not wins:
                raise DataError(
                    f"Column {self.sample.name!r} has no label {named!r}; it has "
                    f"{labels[0]!r} and {labels[-1]!r}."
                )
        elif None not in flags:
            wins = [label for label, flag in zip(labels, flags, strict=True) if flag]
        elif len(labels) == 1 or not self.sample.can_reread:
            raise DataError(
                f"Column {self.sample.name!r} has the label {labels[0]!r}, which may be the "
                "success or the failure. Name the success with success=."
            )
        else:
            wins = labels[1:]
        if counts is not None:
            self.successes = sum((counts[label] for label in wins), 0 * self.n)
        elif self.statistics()[0] is LEVELS:
            self.fail(
                self.ok, DataError(f"Column {self.sample.name!r} has far more than two labels.")
            )
        self.wins = wins
        losses = [label for label in labels if label not in wins]
        if None in flags or named is not None or self.sample.kind is Kind.LABELS:
            self.outcomes = (losses[0] if losses else _OTHER, wins[0] if wins else named or "yes")

    def _reject_strays(self, counts: dict[Hashable, Floats], flags: list[bool | None]) -> None:
        if self.sample.kind is not Kind.LABELS and self.success is None:
            screening.reject(self, rules.inside(_ZERO_OR_ONE, self.name))
            return
        common = sorted(counts, key=lambda label: -counts[label].sum())[:2]
        if True in flags and False in flags:
            common = [label for label in counts if flag_of(label) is not None]
        shown = ", ".join(map(repr, common))
        rule = f"beside {shown}, and bernoulli needs two labels" if common else "of many kinds"
        advice = "For more labels, use categorical."
        screening.reject(self, Rule(_Beside(tuple(common)), rule, advice))
        if self.success is not None or not (True in flags and False in flags):
            self.fail(self.ok, DataError(f"Column {self.sample.name!r} has more than two labels."))

    def estimate(self) -> Floats:
        return self.with_fixed([self.successes / self.n])

    def score(self, params: Floats) -> Score:
        return proportion_score(self.successes, self.n, params[0])

    def exact_interval(self, name: str, params: Floats, level: float) -> Interval:
        return pivots.wilson(self.successes, self.n, level)

    def label_counts(self, params: Floats) -> tuple[Sequence[Hashable], Floats, Floats]:
        p = params[0]
        return (
            self.outcomes,
            np.array([self.n - self.successes, self.successes]),
            np.array([1 - p, p]),
        )

    @property
    def numbers_of(self) -> Callable[[Hashable], float] | None:
        if self.outcomes == (0, 1):
            return None

        def number(label: Hashable) -> float:
            if any(_matches(label, win) for win in self.wins or self.outcomes[1:]):
                return 1.0
            has_no_failures = self.outcomes[0] == _OTHER
            return 0.0 if has_no_failures or _matches(label, self.outcomes[0]) else np.inf

        return number

    def labels_at(self, numbers: Floats) -> np.ndarray:
        if self.outcomes == (0, 1):
            return numbers.astype(bool if self.sample.kind is Kind.FLAGS else np.int64)
        return pd.Series(self.outcomes).to_numpy()[numbers.astype(np.intp)]

    def remarks(self, params: Floats) -> Remarks:
        yield self.outcomes != (0, 1), f"Success is {self.outcomes[1]!r}."
        yield self.successes == 0, "There are no successes, so the estimate is on its boundary, 0."
        yield (
            self.successes == self.n,
            "There are no failures, so the estimate is on its boundary, 1.",
        )


_OTHER = "other"  # the failure, where there has been none
_ZERO_OR_ONE = Support("0 and 1", 0, 1, closed=True, whole=True)


def _matches(label: Hashable, named: Hashable) -> bool:
    return label == named or (flag_of(named) is not None and flag_of(label) == flag_of(named))


@dataclass(frozen=True)
class _Beside:
    labels: tuple[Any, ...]

    def __call__(self, block: Block) -> Mask:
        if block.levels is None:
            return ~np.isin(block.x, self.labels)
        return ~np.isin(
            block.x, [i for i, label in enumerate(block.levels) if label in self.labels]
        )
