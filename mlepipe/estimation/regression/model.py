"""What all regressions share: least squares on their terms, and the way back from its columns."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Mask, Numbers
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.families.binomial import Binomial
from mlepipe.distributions.links import link_of
from mlepipe.distributions.parameters import Parameter
from mlepipe.distributions.support import LABELS
from mlepipe.errors import FitError, MleError
from mlepipe.estimation import pivots, rules, screening
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Maximum, Model
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.regression import least_squares, refusals
from mlepipe.estimation.regression.least_squares import INFLATION, LOSS, Solution
from mlepipe.estimation.regression.terms import Terms, distinct
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bordered import Basis
from mlepipe.statistics.cross_products import CrossProducts, PowerProducts, Products
from mlepipe.statistics.design import Design, Powers

_NARROW = 3  # for so few terms, double-double sums cost less than reading a file twice
_NO_RUNS = np.zeros((0, 2), np.intp), np.zeros((0, 0))
_TABLE_COLUMNS = (
    *("family", "n", "n_missing", "n_censored"),
    *("loglik", "aic", "bic", "status", "reason"),
)


def exponent_of(power_of_two: Floats) -> np.ndarray:
    return np.frexp(power_of_two)[1] - 1


class Regression(Model):
    """Coefficients are estimated for whitened columns (see `least_squares`), and then mapped back.

    The solver's arrays begin with the axis of groups, and always have a place for the intercept.
    """

    groups_first = ("solution", "effects", "powers", "_covariance")
    tolerated_loss = 1e3  # rough sums then still give about 13 digits
    law: Distribution  # the family, with two outcomes as a count of 0 or 1
    params: Floats
    solution: Solution
    effects: Floats  # the coefficients of the whitened columns
    remade: Callable[[Sample], "Regression"]
    powers: Powers | None = None
    success: Hashable = None  # the label that counts as 1, if it is no plain yes
    known_errors: Mapping[int, MleError] = MappingProxyType({})  # from before the first pass
    _covariance: Floats | None = None  # as `joint_covariance`, where that took a pass over the rows

    def __init__(
        self,
        sample: Sample,
        terms: Terms,
        family: Distribution,
        fixed: Mapping[str, Any],
        robust: bool = False,
        name: str | None = None,
    ) -> None:
        if robust not in (True, False):
            raise MleError(f"robust must be True or False, not {robust!r}.")
        self.sample, self.terms, self.family, self.robust = sample, terms, family, bool(robust)
        self.name, self.link = name or family.name, link_of(family)
        self.own_names = [parameter.name for parameter in self.link.others]
        self.intercept, self.first = terms.intercept, 0 if terms.intercept else 1
        self.design, self.law = terms.design, Binomial(1) if family.support is LABELS else family
        self.n_coef = len(terms.each) + self.intercept
        self.curved = max(terms.degrees, default=1) > 1
        for keyword in fixed.keys() - self.own_names:
            held = " or ".join(self.own_names) or "no parameter"
            raise TypeError(f"A {family.name} regression has no {keyword!r}; it can hold {held}.")
        self.fixed = {keyword: self.check_value(keyword, v) for keyword, v in fixed.items()}
        self._side_rules = rules.side_rules(sample, family.row_size)
        streamed = sample.can_reread and not sample.source.in_memory
        narrow = len(self.terms.each) <= _NARROW
        self.precise = not sample.can_reread or (streamed and narrow)

    @property
    def unscreened(self) -> Sample:
        """For the statistics that find the predictors' gaps themselves."""
        return self.sample.rebound(unscreened=True)

    @property
    def observations(self) -> Observations:
        return Observations(self.sample.binding, self.law.support)

    @cached_property
    def guessed(self) -> Design:
        """What least squares is taken on."""
        return self.design

    @property
    def others(self) -> Floats:
        """The parameters beside the coefficients."""
        return self.params[self.n_coef :]

    def maximize(self) -> Maximum:
        self.params = self.estimate()
        self.params[:, ~self.ok] = np.nan
        if not self.ok.any():
            return Maximum(self.params, self.params, np.nan * self.n)
        return Maximum(self.params, self.standard_errors(), self.loglik())

    def restore(self, estimates: Estimates, solution: Solution, covariance: Floats | None) -> None:
        """Takes over what an earlier fit found. `n` and `powers` must be set already.

        The solution holds the final effects. Their covariance may be None where it follows from
        the noise.
        """
        self.params, self.solution, self.effects = estimates.params, solution, solution.effects
        self._covariance = covariance

    def like(self, sample: Sample) -> "Regression":
        """The same call on another form of the sample, yet to be fitted."""
        return self.remade(sample)

    # What a model adds.

    @abstractmethod
    def estimate(self) -> Floats:
        """The estimates, by parameter and group. Fails the groups that have none."""

    @abstractmethod
    def loglik(self) -> Floats:
        """At the estimates, without reading the data again."""

    @abstractmethod
    def joint_covariance(self) -> Floats:
        """Of `effects`, and then of the other parameters' local coordinates."""

    @property
    @abstractmethod
    def has_t(self) -> bool:
        """Whether the coefficients' intervals allow for a spread that is itself estimated."""

    @property
    def is_held(self) -> Mask:
        """By other parameter."""
        return np.array([name in self.fixed for name in self.own_names], bool)

    @property
    def variance_powers(self) -> Floats:
        """As the link has them, but 0 for a parameter that is held."""
        return self.link.variance_powers * ~self.is_held

    @property
    def df(self) -> Floats:
        return np.where(self.n > self.n_coef, self.n - self.n_coef, np.nan)

    @property
    def shortfall(self) -> Floats:
        """The factor by which fitting the coefficients leaves the estimated variance too small."""
        return self.n / self.df

    @property
    def allowance(self) -> Numbers:
        """By how much the standard errors must still be widened for that."""
        return 1.0

    def critical_value(self, level: float) -> Numbers:
        """How many standard errors an interval reaches to each side."""
        if not self.has_t:
            return pivots.normal_quantile(level)
        return pivots.t_quantile(self.df, level) * self.allowance

    def tail_area(self, statistic: Floats) -> Floats:
        """The probability of an estimate this many standard errors or more below the truth."""
        if not self.has_t:
            return special.ndtr(-statistic)
        return special.stdtr(self.df, -statistic / self.allowance)

    # Names.

    def _labels(self, taken: Iterable[str], suffixes: Sequence[str]) -> list[str]:
        own = ["intercept", *self.own_names]
        taken = [*taken, *(name + suffix for name in own for suffix in suffixes)]
        labels = distinct((term.label for term in self.terms.each), taken, suffixes)
        return ["intercept"][self.first :] + labels + own[1:]

    @cached_property
    def names(self) -> Sequence[str]:
        return self._labels((), [""])

    def table_names(self) -> Sequence[str]:
        return self._labels([*_TABLE_COLUMNS, *self.extra_columns()], ["", "_se"])

    @property
    def exposure_column(self) -> Hashable:
        """None without an exposure, or if it was given as values."""
        column = self.sample.binding.exposure
        return None if column in ("exposure=", "trials=") else column

    @property
    def n_free(self) -> int:
        return self.n_coef + len(self.own_names) - len(self.fixed)

    def check_value(self, name: str, value: Any) -> float:
        if name not in self.names:
            raise TypeError(f"This fit has no parameter {name!r}; it has {', '.join(self.names)}.")
        parameter = next((each for each in self.link.others if each.name == name), Parameter(name))
        if not isinstance(value, Real) or not parameter.admits(float(value)):
            raise MleError(f"{name} must be {parameter.allowed}, not {value!r}.")
        return float(value)

    # The first pass.

    def requests(self) -> list[Request]:
        return [
            (self.unscreened.binding, CrossProducts(self.guessed, self.precise)),
            *((self.sample.binding, screening.offenders(rule)) for rule in self._side_rules),
        ]

    def products(self, precise: bool) -> Products:
        return self.unscreened[CrossProducts(self.guessed, precise)]

    def screen(self) -> None:
        for group, error in self.known_errors.items():
            self.fail_one(group, error)
        for rule in self._side_rules:
            screening.reject(self, rule)
        refusals.infinite_values(self, self.products(self.precise))
        refusals.too_few_rows(self)

    def solve(self) -> Solution:
        """Least squares, with a further pass if rounding or powers call for one."""
        centred = self.intercept or self.curved
        for precise in (self.precise, True):
            solution = least_squares.solve(self.products(precise), centred, *_NO_RUNS)
            if (solution.figures[:, LOSS] <= self.tolerated_loss).all():
                break
        if self.curved:
            terms = enumerate(self.design.plain_terms, 1)
            alone = {term.parts[0][0]: place for place, term in terms if len(term.parts) == 1}
            columns = [alone.get(factor, 0) for factor in range(len(self.design.factors))]
            scale, shift = solution.scale[:, columns], solution.shift[:, columns]
            self.powers = Powers(self.terms.degrees, scale, shift, self.intercept)
            solution = self.solved(self.unscreened[PowerProducts(self.guessed, self.powers)])
        self.solution = solution
        refusals.collinear(self)
        return solution

    def solved(self, products: Products) -> Solution:
        """Least squares on all the terms."""
        curved = [(j, t.parts[0][0]) for j, t in enumerate(self.terms.each) if t.power == 2]
        runs = np.array([(j, self.terms.degrees[factor]) for j, factor in curved], np.intp)
        origins = self.powers.shift.take([f for _, f in curved], 1) if self.powers else _NO_RUNS[1]
        return least_squares.solve(products, self.intercept, runs.reshape(-1, 2), origins)

    # From whitened columns to the user's terms.

    @property
    def unit(self) -> Floats:
        """`effects` give the linear predictor times this power of two, less `origin`."""
        return self.solution.scale[:, -1] if self.link.is_location else np.ones(len(self.n))

    @property
    def origin(self) -> Floats:
        return self.solution.shift[:, -1] * self.link.is_location

    @cached_property
    def _exponents(self) -> np.ndarray:
        exponents = exponent_of(self.solution.scale[:, :-1])
        exponents[:, 0] = 0
        for j, term in enumerate(self.terms.each if self.powers else (), start=1):
            if self.powers and len(term.parts) == 1 and self.terms.degrees[term.parts[0][0]] > 1:
                exponents[:, j] = term.power * exponent_of(self.powers.scale[:, term.parts[0][0]])
        return (exponents.T - exponent_of(self.unit))[self.first :]

    def coefficients(self, scaled: np.ndarray) -> np.ndarray:
        """Estimates in the units of `Solution.to_terms` as parameters, by term and group."""
        scaled = scaled.T[self.first :]
        coef = np.ldexp(scaled, self._exponents)
        lost = np.isinf(coef) | ((np.abs(coef) < 1e-310) & (np.abs(scaled) > 1e-10))
        if np.count_nonzero(lost):
            message = (
                f"A coefficient for {self.sample.name!r} is beyond the range of floating-point "
                "numbers. Change the units of the columns."
            )
            self.fail(lost.any(axis=0), FitError(message))
        return coef

    def effects_moved(self, params: np.ndarray) -> np.ndarray:
        """How far `effects` must move to give the coefficients in `params`."""
        change = np.ldexp(params[: self.n_coef] - self.params[: self.n_coef], -self._exponents)
        basis = self.solution.to_terms[:, self.first : -1, self.first :].transpose(0, 2, 1)
        moved = np.zeros(self.effects.shape)
        moved[:, self.first :] = np.linalg.solve(basis, change.T[..., None])[..., 0]
        return moved

    def scaled_covariance(self) -> Floats:
        """Of the parameters, each in a unit that keeps it from overflowing."""
        joint, size = self.joint_covariance(), self.effects.shape[1]
        basis = np.zeros((*joint.shape[:2], len(self.names)))
        basis[:, :size, : self.n_coef] = self.solution.to_terms[:, :-1, self.first :]
        basis[:, size:, self.n_coef :] = np.eye(len(self.own_names))
        return (basis.transpose(0, 2, 1) @ joint @ basis).transpose(1, 2, 0)

    def _units(self) -> tuple[Floats, np.ndarray]:
        """Those of `scaled_covariance`, as factors and powers of two. NaN for what has no error."""
        own = self.link.units(self.others)
        factors, exponents = np.frexp(np.where(self.is_held[:, None] | np.isinf(own), np.nan, own))
        exponents = np.vstack([self._exponents, exponents])
        return np.vstack([np.ones(self._exponents.shape), factors]), exponents

    def standard_errors(self) -> Floats:
        factors, exponents = self._units()
        variances = np.maximum(np.diagonal(self.scaled_covariance()).T, 0)
        return np.ldexp(factors * np.sqrt(variances), exponents)

    def covariance(self, estimates: Estimates) -> Floats:
        factors, exponents = self._units()
        scaled = factors * self.scaled_covariance() * factors[:, None]
        return np.ldexp(scaled, exponents + exponents[:, None])

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        coef = estimates.params[: self.n_coef]
        half = self.critical_value(level) * estimates.se[: self.n_coef]
        return coef - half, coef + half

    def basis_for(self, whitened: bool) -> Basis:
        scale, shift = (np.ascontiguousarray(each) for each in self.solution[:2])
        whitening = self.solution.whitening if whitened else None
        return Basis(self.design, self.powers, scale, shift, whitening)

    def remarks(self, params: Floats) -> Remarks:
        yield self.success is not None, f"Success is {self.success!r}."
        for remark in self.terms.remarks():
            yield True, remark
        yield (
            (self.solution.figures[:, INFLATION] > 1e10) & (not self.curved),
            "The predictors are nearly collinear, so the data says little about each one alone.",
        )
