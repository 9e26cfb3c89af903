"""What all regressions share: their terms, their first pass, and the checks on their columns."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Mask, Numbers
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.links import link_of
from mlepipe.distributions.support import REALS
from mlepipe.errors import DataError, FitError, MleError
from mlepipe.estimation import pivots, rules, screening
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Maximum, Model
from mlepipe.estimation.regression import least_squares
from mlepipe.estimation.regression.least_squares import DEPENDENT, INFLATION, LOSS, Solution
from mlepipe.estimation.regression.terms import Terms, distinct
from mlepipe.estimation.rules import Rule
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.bordered import Basis
from mlepipe.statistics.cross_products import CrossProducts, PowerProducts, Products
from mlepipe.statistics.design import Design, Powers, Term
from mlepipe.statistics.expressions import Variable

_NARROW = 3  # for so few terms, double-double sums cost less than reading a file twice
_TABLE_COLUMNS = (
    *("family", "n", "n_missing", "n_censored"),
    *("loglik", "aic", "bic", "status", "reason"),
)


@dataclass(frozen=True)
class _Infinite:
    design: Design
    term: int  # among the plain ones, or −1 for the response

    def __call__(self, block: Block) -> Mask:
        design = self.design
        return np.concatenate(
            [
                np.isinf([*design.values(piece, None), design.response(piece)][self.term].high)
                for piece in design.pieces(block, None)
            ]
        )


class Regression(Model):
    """Coefficients are estimated for whitened columns (see `least_squares`), and then mapped back.

    The solver's arrays begin with the axis of groups, and always have a place for the intercept.
    """

    groups_first = ("solution", "effects", "powers", "_covariance")
    tolerated_loss = 1e3  # rough sums then still give about 13 digits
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
        self.design = self.guessed = terms.design  # least squares is on the latter's response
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
    def unit(self) -> Floats:
        """`effects` give the linear predictor times this power of two, less `response_shift`."""

    @abstractmethod
    def response_shift(self) -> Floats: ...

    @property
    @abstractmethod
    def has_t(self) -> bool:
        """Whether intervals allow for a spread that is itself estimated."""

    @property
    def allowance(self) -> Numbers:
        """By how much they widen the standard errors for that, beside using Student's t."""
        return 1.0

    def unbiased_others(self) -> list[Floats]:
        """The parameters beside the coefficients, as intervals are centred on them."""
        return list(self.params[self.n_coef :])

    @property
    def df(self) -> Floats:
        return np.where(self.n > self.n_coef, self.n - self.n_coef, np.nan)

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

    def response_exponent(self) -> np.ndarray:
        return np.frexp(self.unit)[1] - 1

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
        return None if extent in ("exposure=", "trials=") else extent

    @property
    def n_free(self) -> int:
        return self.n_coef + len(self.own_names) - len(self.fixed)

    def check_value(self, name: str, value: Any) -> float:
        if name in self.own_names:
            parameter = self.link.others[self.own_names.index(name)]
            if not isinstance(value, Real) or not parameter.admits(float(value)):
                raise MleError(f"{name} must be {parameter.allowed}, not {value!r}.")
            return float(value)
        if name not in self.names:
            raise TypeError(f"This fit has no parameter {name!r}; it has {', '.join(self.names)}.")
        if not isinstance(value, Real) or not math.isfinite(value):
            raise MleError(f"{name} must be a finite number, not {value!r}.")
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
        self._reject_infinities(self.products(self.precise))
        self.require_rows()

    def require_rows(self) -> None:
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
        if response and self.design.transform is None:
            screening.reject(self, rules.inside(REALS, self.name))
        elif response:
            screening.reject(self, Rule(_Infinite(self.design, -1), "that cannot be computed"))
        for place in np.flatnonzero(doubted).tolist():
            term = self.design.plain_terms[place]
            column = self.design.variables(term)[0].position
            rule = f"for which {term.label} is infinite or undefined"
            if self._is_column(term):
                rule = f"that should be {REALS.text}"
            screening.reject(self, Rule(_Infinite(self.design, place), rule, role=column))

    def _is_column(self, term: Term) -> bool:
        factors = (self.design.factors[factor] for factor, _ in term.parts)
        return len(term.parts) == 1 and isinstance(next(factors).expression, Variable)

    def solve(self) -> Solution:
        """Least squares, with a further pass if rounding or powers call for one."""
        plain = np.zeros((0, 2), np.intp), np.zeros((0, 0))
        for precise in (self.precise, True):
            solution = least_squares.solve(
                self.products(precise), self.intercept or self.curved, *plain
            )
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
        self._reject_dependent()
        return solution

    def solved(self, products: Products) -> Solution:
        """Least squares on all the terms."""
        curved = [
            (j, term.parts[0][0]) for j, term in enumerate(self.terms.each) if term.power == 2
        ]
        runs = np.array([(j, self.terms.degrees[factor]) for j, factor in curved], np.intp)
        origins = np.zeros((0, 0))
        if self.powers:
            origins = np.ascontiguousarray(self.powers.shift[:, [factor for _, factor in curved]])
        return least_squares.solve(products, self.intercept, runs.reshape(-1, 2), origins)

    def _reject_dependent(self) -> None:
        dependent = self.solution.figures[:, DEPENDENT].astype(np.intp) * self.ok
        if not np.count_nonzero(dependent):
            return
        groups = np.flatnonzero(dependent)
        involved = np.abs(self.solution.whitening[groups, dependent[groups]]) > 1e-7
        for terms, mask in self.patterns(groups, involved):
            if len(terms) > 1:
                why = "are collinear: one is a combination of the others. Leave one out"
                chosen = (self.design.variables(self.terms.each[term - 1]) for term in terms)
                if len({variable for each in chosen for variable in each}) == 1:
                    why = "has too few different values for these terms"
            elif len(self.design.variables(self.terms.each[terms[0] - 1])) > 1:
                why = "have too few combinations of values for this term. Merge rare levels"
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
            if self.powers and len(term.parts) == 1 and self.terms.degrees[term.parts[0][0]] > 1:
                scale = self.powers.scale[:, term.parts[0][0]]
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

    def scaled_covariance(self) -> Floats:
        """Of the parameters, each in a unit that keeps it from overflowing."""
        joint, size = self.joint_covariance(), self.effects.shape[1]
        basis = np.zeros((*joint.shape[:2], len(self.names)))
        basis[:, :size, : self.n_coef] = self.solution.to_terms[:, :-1, self.first :]
        basis[:, size:, self.n_coef :] = np.eye(len(self.own_names))
        return (basis.transpose(0, 2, 1) @ joint @ basis).transpose(1, 2, 0)

    def _units(self) -> tuple[Floats, np.ndarray]:
        """Those of `scaled_covariance`, as factors and powers of two. NaN for what has no error."""
        own = self.link.units(self.params[self.n_coef :])
        held = np.array([name in self.fixed for name in self.own_names], bool)[:, None]
        factors, exponents = np.frexp(np.where(held | np.isinf(own), np.nan, own))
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
