"""Where a regression's search sets out: the effects, and then the others, by group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.links import Link
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.regression.least_squares import RESIDUAL
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles

if TYPE_CHECKING:
    from mlepipe.estimation.regression.generalized import Generalized

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(12)
_WEIGHTS /= _WEIGHTS.sum()


@dataclass(frozen=True)
class Linearized:
    """Each row's own guess at η, on which least squares gives a start."""

    link: Link
    transform: Callable[[Block], Floats] | None
    least: float = 0.0  # stands in for 0

    def __call__(self, block: Block) -> Floats:
        family = self.link.family
        x = as_doubles(block.x) if self.transform is None else self.transform(block)
        size = getattr(family, "trials", 1) if block.exposure is None else block.exposure
        with np.errstate(all="ignore"):
            if family.support is LABELS:
                return 4 * x - 2
            if family.support.whole:
                return self.link.linear((x + 0.5) / (size + (family.row_size == "trials")))
            if self.least:
                x = np.clip(x, self.least, family.support.upper - self.least)
            return self.link.linear(x)


class _Residuals:
    """A `Summary` of the values around the average η, if those guesses were normal."""

    def __init__(self, model: "Generalized", centre: Floats, spread: Floats) -> None:
        self.fixed, self.n = model.fixed, model.n
        self._value = lambda z: model.link.value(centre + np.multiply.outer(z, spread))
        values = self._value(_NODES)
        self.mean = _WEIGHTS @ values
        self.sd = np.hypot.reduce(np.sqrt(_WEIGHTS)[:, None] * (values - self.mean), axis=0)
        self.log_mean, self.log_sd = centre, spread
        self.low, self.high = self._value(np.array([-2.0, 2.0]))

    def quantiles(self, q: Sequence[float], slack: float) -> Floats:
        return self._value(special.ndtri(q))


def by_least_squares(model: "Generalized") -> Floats:
    """On the rows' guesses, with the family's own start for what is left."""
    solution, scale = model.solution, model.solution.scale[:, -1]
    effects = solution.effects.T * (model.unit / scale)
    centre = effects[0] / model.unit + (solution.shift[:, -1] - model.origin) / scale
    spread = np.sqrt(np.maximum(solution.figures[:, RESIDUAL], 1e-24)) / scale
    if model.family.support is LABELS and model.intercept:
        return _discriminant(effects, centre, spread)
    if model.law.support.whole:
        return _joined(model, effects, centre, *[2.0] * len(model.own_names))
    eta, *others = _of_family(model, _Residuals(model, centre, spread))
    return _joined(model, effects, eta * model.unit, *others)


def without_terms(model: "Generalized") -> Floats:
    """The family's start for the response alone, under which every row is possible."""
    effects = np.zeros(model.solution.effects.T.shape)
    if model.law.support.whole:
        return _joined(model, effects, model.mean_guess, *[1.0] * len(model.own_names))
    eta, *others = _of_family(model, model.marginal.summary())
    return _joined(model, effects, eta * model.unit - model.origin, *others)


def _discriminant(effects: Floats, centre: Floats, spread: Floats) -> Floats:
    """Fisher's: the maximum if the terms are normal within each outcome."""
    share = centre / 4 + 0.5
    variance = share * (1 - share)
    residual = np.maximum((spread / 4) ** 2, 0.1 * variance)
    guess = effects / (4 * residual)
    guess[0] = special.logit(share) + (share - 0.5) * (1 / residual - 1 / variance)
    return guess


def _of_family(model: "Generalized", data: Any) -> Sequence[Floats]:
    return model.link.split(*(value + 0 * model.n for value in next(model.family.starts(data))))


def _joined(model: "Generalized", effects: Floats, level: Floats, *others: Numbers) -> Floats:
    each = zip(model.own_names, others, strict=True)
    others = tuple(model.fixed.get(name, value) + 0 * model.n for name, value in each)
    return np.vstack([level * model.intercept, effects[1:], *others])
