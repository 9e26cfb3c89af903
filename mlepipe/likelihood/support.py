"""The values that a family, or a column beside it, may hold."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mlepipe.likelihood.bounds import greatest, least
from mlepipe.statistics.block import Block
from mlepipe.statistics.extent import ExtentSummary
from mlepipe.statistics.moments import MomentsSummary


@dataclass(frozen=True)
class Support:
    """Finite numbers between two ends. Calling it marks the rows of a block that lie outside."""

    text: str
    lower: float = -np.inf
    upper: float = np.inf
    closed: bool = False
    whole: bool = False
    role: str = "x"
    advice: str = ""
    advice_on_zero: str = ""

    def __call__(self, block: Block) -> np.ndarray:
        values = getattr(block, self.role)
        outside = ~self.spans(values, values)
        return outside | (np.floor(values) != values) if self.whole else outside

    def spans(self, low: Any, high: Any) -> Any:
        if not self.closed:
            return (low > self.lower) & (high < self.upper)
        return (low >= self.lower) & (high <= self.upper) & (low > -np.inf) & (high < np.inf)

    def doubts(self, summary: Any) -> np.ndarray | None:
        """The groups in which a statistic shows a value outside; None if it shows none."""
        if isinstance(summary, MomentsSummary):
            is_finite = -np.inf < least(summary.mean) <= greatest(summary.mean) < np.inf
            return None if is_finite else ~np.isfinite(summary.mean)
        if not isinstance(summary, ExtentSummary):
            return None
        is_broken = self.whole and greatest(summary.fractional) > 0
        if not is_broken and self.spans(least(summary.low), greatest(summary.high)):
            return None
        outside = ~self.spans(summary.low, summary.high) & (summary.n > 0)
        outside |= (summary.fractional > 0) & self.whole
        return outside if outside.any() else None


def not_a_number(block: Block) -> np.ndarray:
    """Marks the labels of a text column that are no numbers."""
    assert block.levels is not None
    text = np.array([not isinstance(label, Real) for label in block.levels] + [False])
    return text[np.nan_to_num(block.x, nan=-1).astype(int)]


REALS = Support("finite numbers")
POSITIVE = Support(
    "finite numbers above 0",
    lower=0,
    advice_on_zero="If exact zeros belong in the column, pass zero_adjusted=True.",
)
NON_NEGATIVE = Support("finite numbers, 0 or more", lower=0, closed=True)
UNIT_INTERVAL = Support(
    "numbers strictly between 0 and 1", 0, 1, advice_on_zero=POSITIVE.advice_on_zero
)
COUNTS = Support("whole numbers, 0 or more", lower=0, closed=True, whole=True)
LABELS = Support("labels")

WEIGHTS = Support(
    COUNTS.text,
    lower=0,
    closed=True,
    whole=True,
    role="weights",
    advice="A weight says how often its row occurs; sampling weights would give wrong standard "
    "errors.",
)
EVENTS = Support(
    "true/false, yes/no or 1/0",
    0,
    1,
    closed=True,
    whole=True,
    role="event",
    advice="True means observed and false right-censored; recode 1/2 as 0/1 first.",
)
EXPOSURES = Support(POSITIVE.text, lower=0, role="exposure")
TRIALS = Support(COUNTS.text, lower=0, closed=True, whole=True, role="exposure")
