"""A family's parameters as a regression has them: a linear predictor η, and the others."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.parameters import Parameter, Positive, Share
from mlepipe.statistics import elementary


class Link:
    """η is the location."""

    ratio = ""  # what the exponential of a coefficient is called, if it has a meaning

    def __init__(self, family: Distribution) -> None:
        self.family = family
        self.others: Sequence[Parameter] = [p for p in family.parameters if p.name != family.linked]
        names = [parameter.name for parameter in self.others]
        self._row = len(names)
        self._partner: int | None = None
        for row, parameter in enumerate(family.parameters):
            if parameter.name == family.linked:
                self._row = row
                self._partner = names.index(parameter.partner) if parameter.partner else None

    @property
    def is_location(self) -> bool:
        """Whether η is in the units of the values."""
        return type(self) is Link

    def linear(self, value: Floats) -> Floats:
        """The link function."""
        return value

    def value(self, eta: Floats) -> Floats:
        """Its inverse."""
        return eta

    def params(self, eta: Floats, *others: Floats) -> Sequence[Floats]:
        """The family's own."""
        return self.arranged(self.value(eta), *others)

    def split(self, *params: Floats) -> Sequence[Floats]:
        """η and the others."""
        return (self.linear(params[self._row]), *params[: self._row], *params[self._row + 1 :])

    def mean(self, eta: Floats, *others: Floats) -> Floats:
        """Of the family; for counts out of trials, the share."""
        return eta + self.family.mean(*self.params(np.zeros(1), *others))

    def jacobian(self, eta: float) -> Floats:
        """The derivatives of the family's local coordinates, by those of η and the others."""
        return np.array(self.arranged(*np.eye(1 + len(self.others))))

    def arranged(self, linked: Floats, *others: Floats) -> Sequence[Floats]:
        return (*others[: self._row], linked, *others[self._row :])

    def width(self, *others: Floats) -> Numbers:
        """The change in η that is a step of 1 in local coordinates."""
        return 1.0 if self._partner is None else others[self._partner]

    def moved_others(self, others: Sequence[Floats], steps: Sequence[Floats]) -> list[Floats]:
        each = zip(self.others, others, steps, strict=True)
        return [parameter.moved(value, step, 1.0) for parameter, value, step in each]

    @property
    def variance_powers(self) -> list[float]:
        """By other parameter, the power of the variance that it goes with; 0 if it is no spread."""
        powers = [-1.0 * (p.lower == 0 and not p.edges) for p in self.others]
        if self._partner is not None:
            powers[self._partner] = 0.5 if self.width(*[np.array(2.0)] * len(powers)) > 1 else -0.5
        return powers

    def units(self, others: Floats) -> Floats:
        """The derivative of each of the others with respect to its local coordinate."""
        each = zip(self.others, others, strict=True)
        return np.reshape([parameter.unit(value, 1.0) for parameter, value in each], others.shape)


class _Log(Link):
    """η is the log of a scale or a mean."""

    def __init__(self, family: Distribution) -> None:
        super().__init__(family)
        self.ratio = "rate ratio" if family.support.whole else "ratio"

    def linear(self, value: Floats) -> Floats:
        return elementary.log(value)

    def value(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def mean(self, eta: Floats, *others: Floats) -> Floats:
        if not others or self.family.linked == "mean" or self.family.support.whole:
            return np.exp(eta)
        return np.exp(eta) * self.family.mean(*self.params(np.zeros(1), *others))

    def width(self, *others: Floats) -> Numbers:
        return 1 / super().width(*others)


class _LocationOfLog(_Log):
    width = Link.width

    def params(self, eta: Floats, *others: Floats) -> Sequence[Floats]:
        return (eta, *others)

    def split(self, *params: Floats) -> Sequence[Floats]:
        return params


class _Logit(Link):
    """η is the log-odds of a share."""

    ratio = "odds ratio"

    def linear(self, value: Floats) -> Floats:
        return elementary.log(value) - elementary.log(1 - value)

    def value(self, eta: Floats) -> Floats:
        return special.expit(eta)

    def mean(self, eta: Floats, *others: Floats) -> Floats:
        return special.expit(eta)


class _ExponentialMean(_Log):
    def __init__(self, family: Distribution) -> None:
        super().__init__(family)
        self.others = ()

    def params(self, eta: Floats, *others: Floats) -> Sequence[Floats]:
        return (np.exp(-eta),)

    def split(self, *params: Floats) -> Sequence[Floats]:
        return (-np.log(params[0]),)

    def jacobian(self, eta: float) -> Floats:
        return -np.eye(1)


class _GammaMean(_Log):
    def __init__(self, family: Distribution) -> None:
        super().__init__(family)
        self.others = family.parameters[:1]

    def params(self, eta: Floats, *others: Floats) -> Sequence[Floats]:
        return others[0], np.exp(eta) / others[0]

    def split(self, *params: Floats) -> Sequence[Floats]:
        return np.log(params[0]) + np.log(params[1]), params[0]

    def jacobian(self, eta: float) -> Floats:
        return np.array([[0.0, 1.0], [1.0, -1.0]])


class _BetaMean(_Logit):
    def __init__(self, family: Distribution) -> None:
        super().__init__(family)
        self.others = (Positive("precision"),)  # alpha + beta

    def params(self, eta: Floats, *others: Floats) -> Sequence[Floats]:
        return special.expit(eta) * others[0], special.expit(-eta) * others[0]

    def split(self, *params: Floats) -> Sequence[Floats]:
        return np.log(params[0] / params[1]), params[0] + params[1]

    def jacobian(self, eta: float) -> Floats:
        return np.array([[special.expit(-eta), 1.0], [-special.expit(eta), 1.0]])


_OF_MEANS = {"exponential": _ExponentialMean, "gamma": _GammaMean, "beta": _BetaMean}


def link_of(family: Distribution) -> Link:
    """The link follows from the range of the parameter that the family names."""
    if family.linked == "mean":
        return _OF_MEANS[family.name](family)
    assert family.linked is not None
    parameter = family.parameters[family.names.index(family.linked)]
    if isinstance(parameter, Share):
        return _Logit(family)
    if isinstance(parameter, Positive):
        return _Log(family)
    return _LocationOfLog(family) if family.support.lower == 0 else Link(family)
