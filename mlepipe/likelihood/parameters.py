"""Kinds of parameter.

Derivatives are taken in *local coordinates*, which have no units: a step δ multiplies a positive
parameter by e^δ, moves a location by δ scales, and adds δ to a share's log-odds. The solver
therefore behaves the same for data near 1e-200 and 1e200.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True)
class Parameter:
    """Any real number. `partner` names the parameter that sets the length of a step."""

    name: str
    partner: str | None = None
    lower: ClassVar[float] = -np.inf
    upper: ClassVar[float] = np.inf
    allowed: ClassVar[str] = "a finite number"

    def admits(self, value: float) -> bool:
        return self.lower < value < self.upper

    def unit(self, value: np.ndarray, partner: Any) -> np.ndarray:
        """The derivative of the parameter with respect to its local coordinate."""
        return partner + 0 * value

    def moved(self, value: np.ndarray, step: np.ndarray, partner: Any) -> np.ndarray:
        return value + partner * step


class Positive(Parameter):
    """With a partner, steps are divided by it: a Weibull's scale moves by 1/shape in its log."""

    lower = 0.0
    allowed = "above 0 and finite"

    def unit(self, value: np.ndarray, partner: Any) -> np.ndarray:
        return value if self.partner is None else value / partner

    def moved(self, value: np.ndarray, step: np.ndarray, partner: Any) -> np.ndarray:
        return value * np.exp(step if self.partner is None else step / partner)


class Rate(Positive):
    """A mean count, which may be 0."""

    allowed = "0 or more and finite"

    def admits(self, value: float) -> bool:
        return 0 <= value < np.inf


class Share(Parameter):
    lower, upper = 0.0, 1.0
    allowed = "between 0 and 1"

    def admits(self, value: float) -> bool:
        return 0 <= value <= 1

    def unit(self, value: np.ndarray, partner: Any) -> np.ndarray:
        return value * (1 - value)

    def moved(self, value: np.ndarray, step: np.ndarray, partner: Any) -> np.ndarray:
        growth = np.expm1(step)
        return value + value * (1 - value) * growth / (1 + value * growth)
