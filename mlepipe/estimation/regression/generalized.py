"""A regression for any family that names a linked parameter, and for any observations."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval, Numbers
from mlepipe.distributions.base import Remarks
from mlepipe.distributions.support import LABELS
from mlepipe.errors import DataError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.regression import refusals
from mlepipe.estimation.regression.least_squares import INFLATION, RESIDUAL, Solution
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.passes import Response, SquaredScoresAt
from mlepipe.estimation.regression.region import Region
from mlepipe.estimation.regression.search import Search
from mlepipe.estimation.regression.starts import Linearized
from mlepipe.estimation.regression.surface import RegressionSurface
from mlepipe.estimation.rules import Rule
from mlepipe.estimation.standard_terms import LAWS
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.bordered import Basis
from mlepipe.statistics.design import Design
from mlepipe.statistics.extent import EXTENT
from mlepipe.statistics.gamma_functions import peak_log_mass
from mlepipe.statistics.moments import MOMENTS
from mlepipe.statistics.sums import Sums

_NOT_LOGISTIC = (
    "Column {!r} holds only two outcomes, but the family 'logistic' is for measurements. For a "
    "logistic regression, use the family 'bernoulli'."
)


def _peak_terms(block: Block) -> list[Floats]:
    return [peak_log_mass(block.x)]


_SATURATED = Sums(_peak_terms, counts=True)


class _Marginal(Likelihood):
    """The response alone, under the same family: it knows what rows are possible."""

    def support_rule(self) -> Rule:
        rule = super().support_rule()
        advice = "Leave the zeros out, and fit whether a row is 0 with the family bernoulli."
        return rule._replace(advice_on_zero=rule.advice_on_zero and advice)


class Generalized(Regression):
    """Newton steps, with one pass over the rows for each."""

    one_pass = False
    tolerated_loss = 1e8  # least squares gives only a basis and a start
    saturated: Floats | None = None  # of Poisson counts: the log-likelihood of a perfect fit
    censored: Floats
    peak: Floats  # the log-likelihood at the estimates
    informative: Floats
    _has_zeros = True

    @cached_property
    def guessed(self) -> Design:
        if self.link.is_location:
            return self.design
        return replace(self.design, transform=Linearized(self.link, self.design.transform))

    # The first pass.

    def _marginal(self, sample: Sample) -> Likelihood:
        own = {name: value for name, value in self.fixed.items() if name in self.family.names}
        marginal = _Marginal(self.family, sample, own)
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
            share = self.mean_guess / 4 + 0.5
            is_same = abs(share - 0.5) * self.n > self.n / 2 - 0.25
            self.no_maximum(is_same & self.intercept, "every row has the same outcome")
            return
        sample = self.sample.rebound(predictors=())
        if not np.array_equal(sample[EXTENT].missing, self.missing):  # gaps in a predictor
            sample = self.sample
            sample.request(self._marginal_requests(sample), more=True)
        marginal = self.marginal = self._marginal(sample)
        marginal.n, marginal.ok, marginal.errors = self.n, self.ok, self.errors
        refusals.too_few_rows(self)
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
            self.guessed = replace(self.design, transform=Linearized(self.link, None, least))
        if self.family.name == "logistic":
            is_binary = np.isclose(sample[MOMENTS].sd ** 2, mean * (1 - mean), 1e-9, 0)
            self.fail(is_binary & (extent.low == 0), DataError(_NOT_LOGISTIC.format(sample.name)))
        super().screen()

    @property
    def mean_guess(self) -> Floats:
        """The mean of the rows' guesses at η."""
        return self.products(self.precise).mean_response

    def n_censored(self) -> Floats:
        return self.censored

    # The search.

    @property
    def basis(self) -> Basis:
        """Whitening each row is dear. Where it is safe, the sums are whitened instead. Many levels
        inflate the variances with no near collinearity."""
        safe = max(self.n_coef, 10) ** 2
        return self.basis_for(bool((self.solution.figures[self.ok, INFLATION] > safe).any()))

    @property
    def response(self) -> Response:
        binding, standard = self.sample.binding, LAWS.get(self.family.name)
        by_event = (
            bool(standard and standard.by_event) and binding.has_only_events and not self._has_zeros
        )
        return Response(
            self.link,
            self.observations,
            self.origin / self.unit if self.link.is_location else None,
            binding.is_complete or by_event,
        )

    def estimate(self) -> Floats:
        solution = self.solve()
        if self.variance_powers.any() and self.sample.binding.is_complete:
            self.no_maximum(
                solution.figures[:, RESIDUAL] < 1e-28,
                "the terms fit every row exactly, so nothing shows how far the values spread",
            )
        search = Search(self)
        found, self.peak, inverse = search.run()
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
        scaled[:, 0] += self.origin
        return np.vstack([self.coefficients(scaled), found[count:]])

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
        is_size_free = self.family.support.whole and not self.is_held.all()
        return is_size_free or bool(self.variance_powers.any())

    @property
    def _rows_for_spread(self) -> tuple[Floats, Floats]:
        """How many rows tell of the spread, as censored ones do only in part; and how many normal
        values would tell as much (Satterthwaite)."""
        n = np.where(self.n > self.n_coef, self.n, np.nan)
        if not self.variance_powers.any():
            return n, n
        # The log of a coefficient's error moves with that of the spread, and as much with a shape.
        each = zip(self.link.others, self.variance_powers, strict=True)
        slopes = np.array([0.5 / power if power else not own.edges for own, power in each])
        alike = 0.5 / (np.diagonal(self.joint_covariance(), 0, 1, 2)[:, -len(slopes) :] @ slopes**2)
        rows = np.minimum(np.maximum(2 * alike, np.maximum(n - self.censored, self.n_coef + 1)), n)
        return rows, np.minimum(alike, rows)

    @property
    def shortfall(self) -> Floats:
        return 1 / (1 - self.n_coef / self._rows_for_spread[0])

    @property
    def df(self) -> Floats:
        return np.maximum(self._rows_for_spread[1] / self.shortfall, 1)

    @property
    def allowance(self) -> Numbers:
        return np.sqrt(self.shortfall)

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        coef, others = super().intervals(estimates, level), Region(self).intervals(level)
        return np.vstack([coef[0], others[0]]), np.vstack([coef[1], others[1]])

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
