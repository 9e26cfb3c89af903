"""A regression for any family that names a linked parameter, and for any observations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Mask, Numbers
from mlepipe.distributions.base import Distribution, Remarks
from mlepipe.distributions.links import Link
from mlepipe.distributions.support import COUNTS, LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.observations import Observations
from mlepipe.estimation.regression.least_squares import INFLATION, RESIDUAL, Solution
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.passes import Response, SquaredScoresAt
from mlepipe.estimation.regression.search import RegressionSurface, Search
from mlepipe.estimation.regression.terms import Terms
from mlepipe.estimation.standard_terms import LAWS
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.bordered import Basis
from mlepipe.statistics.compiling import as_doubles
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.gamma_functions import peak_log_mass
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import Sums

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(12)
_WEIGHTS /= _WEIGHTS.sum()


@dataclass(frozen=True)
class _Linearized:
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


def _peak_terms(block: Block) -> list[Floats]:
    return [peak_log_mass(block.x)]


_SATURATED = Sums(_peak_terms, counts=True)


class Generalized(Regression):
    """Newton steps, with one pass over the rows for each."""

    one_pass = False
    tolerated_loss = 1e8  # least squares gives only a basis and a start
    saturated: Floats | None = None  # of Poisson counts: the log-likelihood of a perfect fit
    censored: Floats
    peak: Floats  # the log-likelihood at the estimates
    informative: Floats
    _has_zeros = True

    def __init__(
        self,
        sample: Sample,
        terms: Terms,
        family: Distribution,
        fixed: Mapping[str, Any],
        robust: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(sample, terms, family, fixed, robust, name)
        if not self.link.is_location:
            self.guessed = replace(
                self.design, transform=_Linearized(self.link, terms.design.transform)
            )

    # The first pass.

    def _marginal(self, sample: Sample) -> Likelihood:
        """The response alone, under the same family: it knows what rows are possible."""
        own = {name: value for name, value in self.fixed.items() if name in self.family.names}
        marginal = Likelihood(self.family, sample, own)
        marginal.name = self.name
        return marginal

    def _marginal_requests(self, sample: Sample) -> list[Request]:
        if self.family.support is LABELS:
            return []
        is_plain_poisson = self.family.name == "poisson" and sample.binding.is_complete
        return self._marginal(sample).requests() + [(sample.binding, _SATURATED)] * is_plain_poisson

    def requests(self) -> list[Request]:
        return [*super().requests(), *self._marginal_requests(self.sample.rebound(predictors=()))]

    def screen(self) -> None:
        self.censored, self.informative = 0 * self.n, self.n
        if self.family.support is LABELS:
            super().screen()
            share = self._mean_guess() / 4 + 0.5
            is_same = abs(share - 0.5) * self.n > self.n / 2 - 0.25
            self.no_maximum(is_same & self.intercept, "every row has the same outcome")
            return
        sample = self.sample.rebound(predictors=())
        if not np.array_equal(sample[EXTENT].missing, self.missing):  # gaps in a predictor
            sample = self.sample
            sample.request(self._marginal_requests(sample), more=True)
        marginal = self.marginal = self._marginal(sample)
        marginal.n, marginal.ok, marginal.errors = self.n, self.ok, self.errors
        self.require_rows()
        marginal.screen()
        marginal.require_spread()
        self.censored, extent = marginal.n_censored(), sample[EXTENT]
        self._has_zeros, mean = bool(extent.zeros[self.ok].any()), sample[MOMENTS].mean
        has_ones = (extent.high[self.ok] == self.family.support.upper).any()
        if self.family.support.whole:
            self.informative = self.n * np.maximum(mean, 1)
            self.no_maximum((extent.high == 0) & self.intercept, "every count is 0")
            if (sample.binding, _SATURATED) in sample.known:
                self.saturated = sample[_SATURATED][0]
        elif self.guessed is not self.design and (self._has_zeros or has_ones):
            least = max(float(mean[self.ok].min()) / 100, 1e-300)
            self.guessed = replace(self.design, transform=_Linearized(self.link, None, least))
        super().screen()

    def _mean_guess(self) -> Floats:
        """The mean of the rows' guesses at η."""
        return self.products(self.precise).mean_response

    def n_censored(self) -> Floats:
        return self.censored

    # The search.

    @property
    def unit(self) -> Floats:
        """`effects` give η times this, less `response_shift`."""
        return self.solution.scale[:, -1] if self.link.is_location else np.ones(len(self.n))

    def response_shift(self) -> Floats:
        return self.solution.shift[:, -1] * self.link.is_location

    @property
    def basis(self) -> Basis:
        return self.basis_for(bool((self.solution.figures[self.ok, INFLATION] > 100).any()))

    @property
    def response(self) -> Response:
        binding, support = self.sample.binding, self.family.support
        law = LAWS.get(self.family.name)
        by_event = bool(law and law.by_event) and binding.has_only_events and not self._has_zeros
        return Response(
            self.link,
            Observations(binding, COUNTS if support is LABELS else support),
            self.response_shift() / self.unit if self.link.is_location else None,
            binding.is_complete or by_event,
        )

    def estimate(self) -> Floats:
        solution = self.solve()
        if self.has_t and self.sample.binding.is_complete:
            self.no_maximum(
                solution.figures[:, RESIDUAL] < 1e-28,
                "the terms fit every row exactly, so nothing shows how far the values spread",
            )
        search = Search(self)
        found, self.peak, inverse = search.run(self._guess(), self._plain_start)
        count, covariance = search.surface.count, inverse.transpose(2, 0, 1)
        if self.robust and self.ok.any():
            meat = search.surface.sums(np.where(self.ok, found, np.nan), SquaredScoresAt).hessian
            free = search.free(found).T
            covariance = (
                covariance @ np.where(free[:, None] & free[..., None], meat, 0) @ covariance
            )
        units = np.ones(found.shape)
        units[:count] = search.surface.width(found)
        self._covariance = covariance * units.T[:, None] * units.T[..., None]
        self.effects = found[:count].T
        scaled = (self.effects[:, None] @ self.solution.to_terms[:, :-1])[:, 0]
        scaled[:, 0] += self.response_shift()
        return np.vstack([self.coefficients(scaled), found[count:]])

    def _guess(self) -> Floats:
        """Least squares on the rows' guesses, and the family's own start for what is left."""
        solution, scale = self.solution, self.solution.scale[:, -1]
        effects = solution.effects.T * (self.unit / scale)
        origin = (solution.shift[:, -1] - self.response_shift()) / scale
        centre = effects[0] / self.unit + origin
        spread = np.sqrt(np.maximum(solution.figures[:, RESIDUAL], 1e-24)) / scale
        if self.family.support is LABELS and self.intercept:
            return self._discriminant(effects, centre, spread)
        if self.family.support.whole or self.family.support is LABELS:
            effects[0] = centre
            return self._with_others(effects, [2 + 0 * self.n] * len(self.link.others))
        eta, *others = self.link.split(*self._start_for(_Residuals(self, centre, spread)))
        effects[0] = eta * self.unit
        return self._with_others(effects, others)

    def _discriminant(self, effects: Floats, centre: Floats, spread: Floats) -> Floats:
        """Fisher's: the maximum if the terms are normal within each outcome."""
        share = centre / 4 + 0.5
        variance = share * (1 - share)
        residual = np.maximum((spread / 4) ** 2, 0.1 * variance)
        guess = effects / (4 * residual)
        guess[0] = special.logit(share) + (share - 0.5) * (1 / residual - 1 / variance)
        return guess

    def _start_for(self, data: Any) -> list[Floats]:
        return [value + 0 * self.n for value in next(self.family.starts(data))]

    def _plain_start(self) -> Floats:
        """The family's start for the response alone, under which every row is possible."""
        effects = np.zeros(self.solution.effects.T.shape)
        if self.family.support is LABELS or self.family.support.whole:
            effects[0] = self._mean_guess()
            return self._with_others(effects, [1 + 0 * self.n] * len(self.link.others))
        eta, *others = self.link.split(*self._start_for(self.marginal.summary()))
        effects[0] = eta * self.unit - self.response_shift()
        return self._with_others(effects, others)

    def _with_others(self, effects: Floats, others: Sequence[Floats]) -> Floats:
        effects[0] *= self.intercept
        each = zip(self.own_names, others, strict=True)
        return np.vstack([effects, *(self.fixed.get(name, v) + 0 * self.n for name, v in each)])

    def reject_separated(self, escape: Floats, separated: Mask) -> None:
        """`escape` is the direction on the standard columns."""
        groups = np.flatnonzero(separated & self.ok)
        if not len(groups) or not self.terms.each:
            self.give_up(separated)
            return
        what = "rows whose counts are all 0 are set apart from the rest"
        if self.sample.binding.is_censored:
            what = "rows that are all censored on one side are set apart from the rest"
        elif self.link.ratio == "odds ratio":
            what = "the outcome of some or all rows is told without error"
        elif self.sample.binding.is_truncated or not self.family.support.whole:
            what = "rows that all have the least or greatest possible value are set apart"
        sizes = abs(escape[groups])
        involved = sizes >= 0.05 * sizes[:, 1:].max(axis=1, keepdims=True)
        for terms, mask in self.patterns(groups, involved):
            self.no_maximum(
                mask,
                f"by {self.terms.named(terms)}, {what} (separation), so a coefficient would be "
                "infinite. Leave such a predictor out, or merge its rare levels",
            )

    def give_up(self, groups: Mask) -> None:
        if np.count_nonzero(groups & self.ok):
            columns = self.terms.named(range(1, len(self.terms.each) + 1))
            advice = "for near separation of the outcomes"
            if len(self.own_names) > len(self.fixed):
                advice = f"try fewer terms, or hold {' or '.join(self.own_names)} fixed"
            self.no_maximum(
                groups,
                f"no maximum was found for {columns}. Look for extreme values among them, and "
                + advice,
            )

    # The result.

    def restore(self, estimates: Estimates, solution: Solution, covariance: Floats | None) -> None:
        super().restore(estimates, solution, covariance)
        self.peak, self.censored = estimates.loglik, estimates.n_censored
        self.informative = self.n  # so `loglik_at` gets as far as asking for the rows

    def joint_covariance(self) -> Floats:
        assert self._covariance is not None
        return self._covariance

    @property
    def has_t(self) -> bool:
        each = zip(self.own_names, self.link.variance_powers, strict=True)
        return any(power and name not in self.fixed for name, power in each)

    @property
    def allowance(self) -> Numbers:
        """An estimated spread is too small by this factor, as a line's `sigma` is."""
        return np.sqrt(self.n / self.df) if self.has_t else 1.0

    def unbiased_others(self) -> list[Floats]:
        """Without the bias that the log of a normal's variance would have."""
        others = list(self.params[self.n_coef :])
        if not self.has_t:
            return others
        bias = np.log(self.n / self.df) + 1 / self.df
        return self.link.moved_others(others, [each * bias for each in self.link.variance_powers])

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        """The others' are symmetric in their local coordinates, such as the log of a shape."""
        errors = estimates.se[self.n_coef :] / self.link.units(estimates.params[self.n_coef :])
        step = self.critical_value(level) * errors
        centre = self.unbiased_others()
        ends = (self.link.moved_others(centre, list(side * step)) for side in (-1, 1))
        each = zip(super().intervals(estimates, level), ends, strict=True)
        lower, upper = (np.vstack([coef, *own]) for coef, own in each)
        return lower, upper

    def loglik(self) -> Floats:
        return self.peak

    def loglik_at(self, params: Floats) -> Floats:
        effects = self.effects + self.effects_moved(params)
        loglik = RegressionSurface(self).sums(np.vstack([effects.T, params[self.n_coef :]])).loglik
        return np.where(np.isnan(loglik), -np.inf, loglik)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        if self.family.row_size and self.exposure_column is None:
            per = "rate for one unit of it" if self.family.row_size == "exposure" else "share"
            verb = "is" if self.family.row_size == "exposure" else "are"
            yield (
                self.sample.binding.exposure is not None,
                f"The {self.family.row_size} {verb} no column, so predict() gives the {per}.",
            )
        if any(parameter.edges for parameter in self.link.others):
            natural = self.link.params(1 + 0 * self.n, *params[self.n_coef :])
            yield from self.family.remarks(np.array(natural))
        if self.saturated is not None and not self.robust:
            # For Poisson counts, the deviance per row is about 1, and on average never above 1.2.
            yield (
                special.chdtrc(self.n - self.n_coef, 2 * (self.saturated - self.peak) / 1.2) < 1e-3,
                "The counts vary more than Poisson counts would (overdispersion), so the standard "
                "errors are too small and the intervals too narrow.",
            )
        yield self.robust, "Standard errors are robust to a wrong family (sandwich)."
