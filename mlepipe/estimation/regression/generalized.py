"""Logistic and Poisson regression: Newton steps, one pass over the rows for each."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Remarks
from mlepipe.distributions.families.bernoulli import Bernoulli
from mlepipe.distributions.support import COUNTS
from mlepipe.estimation import rules, screening
from mlepipe.estimation.exact import bernoulli
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.newton import ascend, invert
from mlepipe.estimation.pivots import normal_quantile
from mlepipe.estimation.regression.least_squares import INFLATION, RESIDUAL, Solution
from mlepipe.estimation.regression.model import Regression
from mlepipe.estimation.regression.surface import Surface
from mlepipe.sources.base import Kind, Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block
from mlepipe.statistics.conditional import Link
from mlepipe.statistics.extent import COUNT_EXTENT
from mlepipe.statistics.gamma_functions import peak_log_mass
from mlepipe.statistics.sums import Sums

_ROUNDS = 25
_WORST_INFLATION = 1e11  # beyond it, the information leaves standard errors under five digits


class Generalized(Regression):
    link: Link
    ratio = ""  # what the exponential of a coefficient is called
    separation = ""  # what it means that the likelihood rises for ever in some direction
    one_pass = False
    constant: Any = 0.0  # the part of the log-likelihood that the passes leave out
    total: np.ndarray  # the sum of the response
    peak: np.ndarray  # the log-likelihood at the estimates

    @abstractmethod
    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """The intercept without any predictor, and effects guessed from least squares."""

    @abstractmethod
    def is_poor(self, surface: Surface, guess: np.ndarray) -> np.ndarray: ...

    def estimate(self) -> np.ndarray:
        solution = self.solve()
        whitened = bool((solution.figures[self.ok, INFLATION] > 100).any())
        self._columns = self.pass_columns(whitened, raw_response=True)
        surface = self._surface()
        effects = self._start(surface)
        free = np.ones(effects.shape, bool)
        free[0] = self.intercept
        unsettled = self.ok.copy()
        for attempt in range(_ROUNDS):
            ascent = ascend(surface, np.where(unsettled, effects, np.nan), free)
            effects = np.where(unsettled, ascent.params, effects)
            stuck = unsettled & ~ascent.converged
            # The solver judges a step by the average row. One rare level may still be on its way.
            unsettled &= ~stuck & ~surface.has_settled(effects, patient=attempt < 2)
            self._reject_separated(surface.escape, stuck & surface.separated)
            self._give_up(stuck)
            if not unsettled.any():
                break
        self._give_up(unsettled)
        self.effects, self.peak = effects.T, surface.loglik_near(effects) + self.constant
        information = surface.latest.information.transpose(1, 2, 0)
        inverse, definite = invert(information, free)
        inflation = np.diagonal(inverse) * np.diagonal(information)
        self._give_up(~definite | ~(inflation.max(axis=1) < _WORST_INFLATION))
        self._covariance = inverse.transpose(2, 0, 1)
        return self.coefficients((self.effects[:, None] @ solution.to_terms[:, :-1])[:, 0])

    def restore(self, params: Floats, solution: Solution, covariance: Floats | None) -> None:
        super().restore(params, solution, covariance)
        # With these, `loglik_at` gets as far as asking for the rows, and is refused.
        self._columns, self.total = self.pass_columns(False, raw_response=True), self.n

    def _surface(self) -> Surface:
        whitening = self.solution.whitening
        return Surface(self.unscreened, self._columns, self.link, whitening, self.n, self.total)

    def _start(self, surface: Surface) -> np.ndarray:
        level, guess = self.starts()
        plain = np.zeros(guess.shape)
        if not self.intercept:
            return plain
        plain[0] = level
        guess = np.where(self.ok, guess, np.nan)
        return np.where(self.is_poor(surface, guess), plain, guess)

    def _reject_separated(self, escape: np.ndarray, separated: np.ndarray) -> None:
        groups = np.flatnonzero(separated & self.ok)
        if not len(groups):
            return
        standard = np.abs(escape[groups, None] @ self.solution.whitening[groups])[:, 0]
        involved = standard >= 0.05 * standard[:, 1:].max(axis=1, keepdims=True)
        for terms, mask in self.patterns(groups, involved):
            self.no_maximum(
                mask,
                f"by {self.terms.named(terms)}, {self.separation} (separation), so a coefficient "
                "would be infinite. Leave such a predictor out, or merge its rare levels",
            )

    def _give_up(self, groups: np.ndarray) -> None:
        if np.count_nonzero(groups & self.ok):
            columns = self.terms.named(range(1, len(self.terms.each) + 1))
            self.no_maximum(
                groups,
                f"no maximum was found for {columns}. Look for extreme values among them, and for "
                "near separation of the outcomes",
            )

    def effect_covariance(self) -> np.ndarray:
        assert self._covariance is not None
        return self._covariance

    def critical_value(self, level: float) -> float:
        return normal_quantile(level)

    def tail_area(self, statistic: np.ndarray) -> np.ndarray:
        return special.ndtr(-statistic)

    def loglik(self) -> np.ndarray:
        return self.peak

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        effects = self.effects + self.effects_moved(params)
        loglik = self._surface().derivatives(effects).loglik + self.constant
        return np.where(np.isnan(loglik), -np.inf, loglik)


class Logistic(Generalized):
    """The log-odds of success are linear in the terms."""

    name = "logistic_regression"
    link = Link.LOGIT
    ratio = "odds ratio"
    separation = "the outcome of some or all rows is told without error"

    def __init__(
        self, sample: Sample, intercept: bool = True, degree: int = 1, success: Hashable = None
    ) -> None:
        screening.require_numbers(sample, self.name, labels_too=True)
        super().__init__(sample, intercept, degree)
        self.outcome = bernoulli.Estimator(Bernoulli(), sample, {}, success)
        sample.request(self.outcome.requests(), more=True)  # or a file would be parsed twice
        estimate(self.outcome)
        wins = self.outcome.wins
        if wins is not None or sample.kind is Kind.LABELS:
            self.design = replace(self.design, successes=tuple(wins or ()))

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return {"success": self.outcome.success}

    def screen(self) -> None:
        for group, error in self.outcome.errors.items():
            if self.n[group] > 0:
                self.fail_one(group, error)
        super().screen()
        if self.ok.any():
            self.total = self.outcome.successes
            same = (self.total == 0) | (self.total == self.n)
            self.no_maximum(same & self.intercept, "every row has the same outcome")

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Fisher's discriminant: the maximum if the terms are normal within each outcome."""
        share, unit = self.total / self.n, self.solution.scale[:, -1]
        spread = share * (1 - share)
        residual = np.maximum(self.solution.figures[:, RESIDUAL] / unit**2, 0.1 * spread)
        guess = self.solution.effects.T / (unit * residual)
        guess[0] = special.logit(share) + (share - 0.5) * (spread - residual) / (spread * residual)
        return special.logit(share), guess

    def is_poor(self, surface: Surface, guess: np.ndarray) -> np.ndarray:
        failures = self.n - self.total
        plain = special.xlogy(self.total, self.total / self.n)
        plain += special.xlogy(failures, failures / self.n)
        return ~(surface.score(guess).loglik >= plain)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return special.expit(eta)

    def residual_unit(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(mean * (1 - mean))

    def remarks(self, params: Floats) -> Remarks:
        outcomes = self.outcome.outcomes
        yield outcomes != (0, 1), f"Success is {outcomes[1]!r}."
        yield from super().remarks(params)


def _count_terms(block: Block) -> list[Any]:
    exposure = np.ones(block.x.size) if block.exposure is None else block.exposure
    return [block.x, peak_log_mass(block.x), exposure]


_COUNT_SUMS = Sums(_count_terms, counts=True)


class Poisson(Generalized):
    """The log of the rate, per unit of exposure, is linear in the terms."""

    name = "poisson_regression"
    link = Link.LOG
    ratio = "rate ratio"
    separation = "rows whose counts are all 0 are set apart from the rest"

    def __init__(self, sample: Sample, intercept: bool = True, degree: int = 1) -> None:
        screening.require_numbers(sample, self.name)
        super().__init__(sample, intercept, degree)
        self._response = sample.rebound(predictors=())

    def requests(self) -> list[Request]:
        binding = self._response.binding
        return [*super().requests(), (binding, COUNT_EXTENT), (binding, _COUNT_SUMS)]

    def screen(self) -> None:
        counts = self._response
        if not np.array_equal(counts[COUNT_EXTENT].missing, self.missing):  # gaps in a predictor
            counts = self.sample
            counts.request([(counts.binding, COUNT_EXTENT), (counts.binding, _COUNT_SUMS)], True)
        if screening.doubts(COUNTS, counts[COUNT_EXTENT]).any():
            screening.reject(self, rules.inside(COUNTS, self.name))
        super().screen()
        self.total, self.constant, self._exposure = counts[_COUNT_SUMS]
        self.no_maximum((self.total == 0) & self.intercept, "every count is 0")

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Stein's identity makes this the maximum if the terms are jointly normal."""
        level = np.log(self.total / self._exposure)
        guess = self.solution.effects.T * self.n / (self.solution.scale[:, -1] * self.total)
        guess[0] = level - 0.5 * (guess[1:] ** 2).sum(axis=0)
        return level, guess

    def is_poor(self, surface: Surface, guess: np.ndarray) -> np.ndarray:
        score = surface.score(guess)
        return ~(np.abs(score.gradient).max(axis=0) < 0.5 * self.total * surface.unit(guess))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(eta)

    def residual_unit(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(mean)

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        yield (
            self.exposure_column is None and self.sample.binding.exposure is not None,
            "The exposure is no column, so predict() gives the rate for one unit of it.",
        )
        # For Poisson counts, the deviance per row is about 1, and on average never above 1.2.
        deviance, df = 2 * (self.constant - self.peak), self.n - self.n_coef
        yield (
            special.chdtrc(df, deviance / 1.2) < 1e-3,
            "The counts vary more than Poisson counts would (overdispersion), so the standard "
            "errors are too small and the intervals too narrow.",
        )
