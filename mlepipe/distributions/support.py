"""The values that a distribution, or a column beside it, may take."""

from dataclasses import dataclass

import numpy as np

from mlepipe.arrays import Floats, Mask


@dataclass(frozen=True)
class Support:
    """Finite numbers between two ends."""

    text: str
    lower: float = -np.inf
    upper: float = np.inf
    closed: bool = False
    whole: bool = False
    has_atom: bool = False  # of a continuous support: `lower` has a probability of its own
    advice: str = ""
    advice_on_zero: str = ""

    def spans(self, low: Floats, high: Floats) -> Mask:
        if not self.closed:
            return (low > self.lower) & (high < self.upper)
        return (low >= self.lower) & (high <= self.upper) & (low > -np.inf) & (high < np.inf)

    def excludes(self, values: Floats) -> Mask:
        outside = ~self.spans(values, values)
        return outside | (np.floor(values) != values) if self.whole else outside

    @property
    def floor(self) -> float:
        """The greatest number at which the CDF is still 0."""
        if self.whole:
            return self.lower - 1
        return float(np.nextafter(self.lower, -np.inf)) if self.has_atom else self.lower

    @property
    def is_positive(self) -> bool:
        return self.lower == 0 and not (self.whole or self.has_atom)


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
