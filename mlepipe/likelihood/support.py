"""The values that a family, or a column beside it, may hold."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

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
        values, (least, greatest) = getattr(block, self.role), self._ends
        outside = ~((values >= least) & (values <= greatest))
        return outside | (np.floor(values) != values) if self.whole else outside

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The outermost doubles inside. As arrays, they are not rounded to a column's dtype."""
        ends = np.array([self.lower, self.upper], float)
        ends = np.nan_to_num(ends) if self.closed else np.nextafter(ends, [np.inf, -np.inf])
        return ends[:1], ends[1:]

    def doubts(self, summary: Any) -> np.ndarray | None:
        """The groups in which a statistic shows a value outside; None if it shows none."""
        if isinstance(summary, MomentsSummary):
            finite = np.isfinite(summary.mean)
            return ~finite if np.count_nonzero(finite) < finite.size else None
        if not isinstance(summary, ExtentSummary):
            return None
        least, greatest = self._ends
        outside = (summary.low < least) | (summary.high > greatest)
        if self.whole and np.count_nonzero(summary.fractional):
            outside |= summary.fractional > 0
        if np.count_nonzero(outside):
            outside &= summary.n > 0
            return outside if outside.any() else None
        return None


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
EXPOSURES = Support(POSITIVE.text, lower=0, role="extent")
TRIALS = Support(COUNTS.text, lower=0, closed=True, whole=True, role="extent")
