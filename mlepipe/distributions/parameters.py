"""Kinds of parameter.

Derivatives are taken in *local coordinates*, which have no units: a step δ multiplies a positive
parameter by e^δ, moves a location by δ scales, and adds δ to a share's log-odds. The solver
therefore behaves the same for data near 1e-200 and 1e200.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from mlepipe.arrays import Floats, Numbers


@dataclass(frozen=True)
class Parameter:
    """Any real number."""

    name: str
    partner: str | None = None  # the parameter that sets the length of a step
    edges: tuple[float, ...] = ()  # ends of its range at which the distribution still exists
    rivals: tuple[float, ...] = ()  # values near which a small sample may have a second maximum
    kinked: bool = False  # the log-density has a kink or a jump where x equals it
    end: Literal["lower", "upper", None] = None  # of the support, if it is one
    is_tied: bool = False  # it cannot change alone, as a share of a mixture cannot
    lower: ClassVar[float] = -np.inf
    upper: ClassVar[float] = np.inf
    allowed: ClassVar[str] = "a finite number"

    def admits(self, value: float) -> bool:
        return self.lower < value < self.upper

    def unit(self, value: Floats, partner: Numbers) -> Floats:
        """The derivative of the parameter with respect to its local coordinate."""
        return partner + 0 * value

    def moved(self, value: Floats, step: Floats, partner: Numbers) -> Floats:
        return value + partner * step


class Positive(Parameter):
    """With a partner, steps are divided by it: a Weibull's scale moves by 1/shape in its log."""

    lower = 0.0
    allowed = "above 0 and finite"

    def unit(self, value: Floats, partner: Numbers) -> Floats:
        return value if self.partner is None else value / partner

    def moved(self, value: Floats, step: Floats, partner: Numbers) -> Floats:
        return value * np.exp(step if self.partner is None else step / partner)


class Signed(Parameter):
    """A shape of either sign, whose steps grow with its size."""

    def unit(self, value: Floats, partner: Numbers) -> Floats:
        return np.hypot(1, value)

    def moved(self, value: Floats, step: Floats, partner: Numbers) -> Floats:
        return np.sinh(np.arcsinh(value) + step)


class TailShape(Parameter):
    """The extreme value index."""

    lower = -1.0  # below it the likelihood is unbounded
    allowed = "above −1 and finite"

    def unit(self, value: Floats, partner: Numbers) -> Floats:
        return 1 + value

    def moved(self, value: Floats, step: Floats, partner: Numbers) -> Floats:
        return value + (1 + value) * np.expm1(step)


@dataclass(frozen=True)
class Rate(Positive):
    """A mean count, which may be 0."""

    edges: tuple[float, ...] = (0.0,)
    allowed = "0 or more and finite"

    def admits(self, value: float) -> bool:
        return 0 <= value < np.inf


@dataclass(frozen=True)
class Share(Parameter):
    edges: tuple[float, ...] = (0.0, 1.0)
    lower = 0.0
    upper = 1.0
    allowed = "between 0 and 1"

    def admits(self, value: float) -> bool:
        return 0 <= value <= 1

    def unit(self, value: Floats, partner: Numbers) -> Floats:
        return value * (1 - value)

    def moved(self, value: Floats, step: Floats, partner: Numbers) -> Floats:
        return value / (value + (1 - value) * np.exp(-step))


@dataclass(frozen=True)
class Bounded(Parameter):
    """Within bounds that a user gave, of which one may be infinite."""

    ends: tuple[float, float] = (0.0, np.inf)

    @classmethod
    def of(cls, name: str, lower: float, upper: float) -> "Bounded":
        edges = tuple(end for end in (lower, upper) if np.isfinite(end))
        return cls(name, edges=edges, ends=(lower, upper))

    def __post_init__(self) -> None:
        lower, upper = self.ends
        vars(self).update(lower=lower, upper=upper, allowed=f"from {lower:g} to {upper:g}")

    def admits(self, value: float) -> bool:
        return self.lower <= value <= self.upper and abs(value) < np.inf

    def unit(self, value: Floats, partner: Numbers) -> Floats:
        if len(self.edges) == 1:
            return abs(value - self.edges[0])
        return (value - self.lower) * ((self.upper - value) / (self.upper - self.lower))

    def moved(self, value: Floats, step: Floats, partner: Numbers) -> Floats:
        if len(self.edges) == 1:
            return value + (value - self.edges[0]) * np.expm1(
                step if self.edges[0] == self.lower else -step
            )
        growth, share = np.expm1(step), (value - self.lower) / (self.upper - self.lower)
        return value + self.unit(value, partner) * growth / (1 + share * growth)
