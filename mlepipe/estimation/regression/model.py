"""What all regressions share: their terms, their first pass, and the checks on their columns."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Remarks
from mlepipe.distributions.support import REALS
from mlepipe.errors import DataError, FitError, MleError
from mlepipe.estimation import rules, screening
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Maximum, Model
from mlepipe.estimation.regression import least_squares
from mlepipe.estimation.regression.least_squares import DEPENDENT, INFLATION, LOSS, Solution
from mlepipe.estimation.regression.terms import Terms, distinct
from mlepipe.estimation.rules import Rule
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.conditional import Columns
from mlepipe.statistics.cross_products import CrossProducts, PowerProducts, Products
from mlepipe.statistics.design import Design, Powers

_TOLERATED_LOSS = 1e3  # rough sums then still give about 13 digits
_NARROW = 3  # for so few terms, double-double sums cost less than reading a file twice
_TABLE_COLUMNS = ("family", "n", "n_missing", "loglik", "aic", "bic", "status", "reason")


@dataclass(frozen=True)
class _Infinite:
    position: int

    def __call__(self, block: Block) -> np.ndarray:
        return np.isinf(block.predictors[self.position].values)


class Regression(Model):
    """Coefficients are estimated for whitened columns (see `least_squares`), and then mapped back.

    The solver's arrays begin with the axis of groups, and always have a place for the intercept.
    """

    own_names: tuple[str, ...] = ()  # parameters beside the coefficients
    groups_first = ("solution", "effects", "powers", "_covariance", "_columns")
    params: Floats
    solution: Solution
    effects: np.ndarray  # the coefficients of the whitened columns
    powers: Powers | None = None
    _covariance: Floats | None = None  # of `effects`, where that took a pass over the rows

    def __init__(self, sample: Sample, intercept: bool, degree: int) -> None:
        if intercept not in (True, False) or isinstance(intercept, float):
            raise MleError(f"intercept must be True or False, not {intercept!r}.")
        self.sample, self.intercept, self.fixed = sample, bool(intercept), {}
        self.first = 0 if intercept else 1
        self._side_rules = rules.side_rules(sample)
        self.terms = Terms(sample, degree)
        self.design = Design(self.terms.columns, self.terms.levels)
        self.n_coef = len(self.terms.each) + self.intercept
        self.curved = degree > 1
        self.unscreened = sample.rebound(unscreened=True)
        streamed = sample.can_reread and not sample.source.in_memory
        narrow = len(self.terms.each) <= _NARROW
        self.precise = not sample.can_reread or (streamed and narrow)

    @property
    def chosen_settings(self) -> dict[str, Any]:
        """The constructor's keywords beside `intercept` and `degree`."""
        return {}

    def like(self, sample: Sample) -> Self:
        return type(self)(sample, self.intercept, max(self.terms.degrees), **self.chosen_settings)

    def maximize(self) -> Maximum:
        self.params = self.estimate()
        self.params[:, ~self.ok] = np.nan
        if not self.ok.any():
            return Maximum(self.params, self.params, np.nan * self.n)
        return Maximum(self.params, self.standard_errors(), self.loglik())

    def restore(self, params: Floats, solution: Solution, covariance: Floats | None) -> None:
        """Takes over what an earlier fit found. `n` and `powers` must be set already.

        The solution holds the final effects. Their covariance may be None where it follows from
        the noise.
        """
        self.params, self.solution, self.effects = params, solution, solution.effects
        self._covariance = covariance

    # What a model adds.

    @abstractmethod
    def estimate(self) -> Floats:
        """The estimates, by parameter and group. Fails the groups that have none."""

    @abstractmethod
    def loglik(self) -> Floats:
        """At the estimates, without reading the data again."""

    @abstractmethod
    def effect_covariance(self) -> np.ndarray:
        """The covariance of `effects`."""

    def response_exponent(self) -> Any:
        """`effects` give the linear predictor × 2 to this power, less `response_shift`."""
        return 0

    def response_shift(self) -> Any:
        return 0.0

    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The expected response at a value of the linear predictor."""
        return eta

    def residual_unit(self, mean: np.ndarray) -> Any:
        """What puts the residuals of rows with these means on one scale."""
        return 1.0

    @abstractmethod
    def critical_value(self, level: float) -> Any:
        """How many standard errors an interval reaches to each side."""

    @abstractmethod
    def tail_area(self, statistic: np.ndarray) -> np.ndarray:
        """The probability of an estimate this many standard errors or more below the truth."""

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
        extent = self.sample.binding.exposure
        return None if extent == "exposure=" else extent

    @property
    def n_free(self) -> int:
        return self.n_coef + len(self.own_names) - len(self.fixed)

    def check_value(self, name: str, value: Any) -> float:
        if name not in self.names:
            raise TypeError(f"This fit has no parameter {name!r}; it has {', '.join(self.names)}.")
        if not isinstance(value, Real) or not math.isfinite(value):
            raise MleError(f"{name} must be a finite number, not {value!r}.")
        return float(value)

    # The first pass.

    def requests(self) -> list[Request]:
        return [
            (self.unscreened.binding, CrossProducts(self.design, self.precise)),
            *((self.sample.binding, screening.offenders(rule)) for rule in self._side_rules),
        ]

    def screen(self) -> None:
        for rule in self._side_rules:
            screening.reject(self, rule)
        self._reject_infinities(self.unscreened[CrossProducts(self.design, self.precise)])
        for n in set(self.n[self.n < self.n_coef].tolist()):
            columns = self.terms.named(range(1, len(self.terms.each) + 1))
            message = (
                f"Column {self.sample.name!r} has too few values: {n:.0f} usable, and "
                f"{self.n_coef} coefficients for {columns} need at least {self.n_coef}."
            )
            self.fail(self.n == n, DataError(message))

    def _reject_infinities(self, products: Products) -> None:
        if np.isfinite(products.sums).all():
            return
        *doubted, response = ~np.isfinite(products.squares[self.ok, 1:]).all(axis=0)
        if response:
            screening.reject(self, rules.inside(REALS, self.name))
        for term, doubt in zip(self._plain_terms(), doubted, strict=True):
            if doubt:
                rule = f"that should be {REALS.text}"
                screening.reject(self, Rule(_Infinite(term.predictor), rule, role=term.predictor))

    def _plain_terms(self) -> list[Any]:
        return [term for term in self.terms.each if term.power == 1]

    def solve(self) -> Solution:
        """Least squares, with a further pass if rounding or powers call for one."""
        plain = np.zeros((0, 2), np.intp), np.zeros((0, 0))
        for precise in (self.precise, True):
            products = self.unscreened[CrossProducts(self.design, precise)]
            solution = least_squares.solve(products, self.intercept or self.curved, *plain)
            if (solution.figures[:, LOSS] <= _TOLERATED_LOSS).all():
                break
        if self.curved:
            solution = self._solve_with_powers(solution)
        self.solution = solution
        self._reject_dependent()
        return solution

    def _solve_with_powers(self, plain: Solution) -> Solution:
        degrees = self.terms.degrees
        starts = [term.predictor for term in self._plain_terms()]
        columns = [1 + starts.index(position) for position in range(len(degrees))]
        scale, shift = plain.scale[:, columns], plain.shift[:, columns]
        self.powers = Powers(degrees, scale, shift, self.intercept)
        curved = [(j, term.predictor) for j, term in enumerate(self.terms.each) if term.power == 2]
        runs = np.array([(j, degrees[position]) for j, position in curved], np.intp)
        origins = np.ascontiguousarray(shift[:, [position for _, position in curved]])
        products = self.unscreened[PowerProducts(self.design, self.powers)]
        return least_squares.solve(products, self.intercept, runs, origins)

    def _reject_dependent(self) -> None:
        dependent = self.solution.figures[:, DEPENDENT].astype(np.intp) * self.ok
        if not np.count_nonzero(dependent):
            return
        groups = np.flatnonzero(dependent)
        involved = np.abs(self.solution.whitening[groups, dependent[groups]]) > 1e-7
        for terms, mask in self.patterns(groups, involved):
            if len(terms) > 1:
                why = "are collinear: one is a combination of the others. Leave one out"
                if len({self.terms.each[term - 1].predictor for term in terms}) == 1:
                    why = "has too few different values for these terms"
            else:
                why = f"is {'constant' if self.intercept else 'always 0'}: no effect can be fitted"
            self.fail(mask, DataError(f"C{self.terms.named(terms)[1:]} {why}."))

    def patterns(self, groups: np.ndarray, involved: np.ndarray) -> Iterable[tuple[Any, Any]]:
        """Each set of terms that is `involved` in some of the `groups`, with a mask of those."""
        kinds, which = np.unique(involved[:, 1:], axis=0, return_inverse=True)
        for kind, row in enumerate(kinds):
            mask = np.zeros(len(self.n), bool)
            mask[groups[which.ravel() == kind]] = True
            yield (1 + np.flatnonzero(row)).tolist(), mask

    # From whitened columns to the user's terms.

    @cached_property
    def _exponents(self) -> np.ndarray:
        exponents = np.frexp(self.solution.scale[:, :-1])[1] - 1
        exponents[:, 0] = 0
        for j, term in enumerate(self.terms.each if self.powers else (), start=1):
            if self.powers and self.powers.degrees[term.predictor] > 1:
                scale = self.powers.scale[:, term.predictor]
                exponents[:, j] = term.power * (np.frexp(scale)[1] - 1)
        return (exponents.T - self.response_exponent())[self.first :]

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

    def scaled_covariance(self) -> np.ndarray:
        """Of the coefficients, each times a power of two that keeps it from overflowing."""
        basis = self.solution.to_terms[:, :-1, self.first :]
        return (basis.transpose(0, 2, 1) @ self.effect_covariance() @ basis).transpose(1, 2, 0)

    def standard_errors(self) -> np.ndarray:
        variances = np.maximum(np.diagonal(self.scaled_covariance()).T, 0)
        return np.ldexp(np.sqrt(variances), self._exponents)

    def covariance(self, estimates: Estimates) -> np.ndarray:
        return np.ldexp(self.scaled_covariance(), self._exponents + self._exponents[:, None])

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        coef = estimates.params[: self.n_coef]
        half = self.critical_value(level) * estimates.se[: self.n_coef]
        return coef - half, coef + half

    def pass_columns(self, whitened: bool, raw_response: bool) -> Columns:
        scale, shift = self.solution.scale.copy(), self.solution.shift.copy()
        if raw_response:
            scale[:, -1], shift[:, -1] = 1.0, 0.0
        whitening = self.solution.whitening if whitened else None
        return Columns(self.design, self.powers, scale, shift, whitening)

    def remarks(self, params: Floats) -> Remarks:
        for remark in self.terms.remarks(self.intercept):
            yield True, remark
        yield (
            (self.solution.figures[:, INFLATION] > 1e10) & (not self.curved),
            "The predictors are nearly collinear, so the data says little about each one alone.",
        )
