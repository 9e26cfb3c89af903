"""Linear regression with normal noise."""

from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Remarks
from mlepipe.errors import MleError
from mlepipe.estimation import pivots, screening
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.pivots import normal_quantile
from mlepipe.estimation.regression.least_squares import RESIDUAL, TOTAL, Solution
from mlepipe.estimation.regression.model import Regression
from mlepipe.sources.sample import Sample
from mlepipe.statistics.conditional import DerivativesAt, Link
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI

_SOLVER_ROUNDING = 1e-28  # where the columns have a size near 1


class Linear(Regression):
    """y = coefficients × terms + noise, where the noise is normal with one `sigma` for all rows."""

    name = "linear"
    own_names = ("sigma",)

    def __init__(
        self,
        sample: Sample,
        intercept: bool = True,
        degree: int = 1,
        sigma: float | None = None,
        robust: bool = False,
    ) -> None:
        screening.require_numbers(sample, self.name)
        if robust not in (True, False):
            raise MleError(f"robust must be True or False, not {robust!r}.")
        super().__init__(sample, intercept, degree)
        self.robust = robust
        if sigma is not None:
            self.fixed = {"sigma": self.check_value("sigma", sigma)}

    @property
    def one_pass(self) -> bool:
        return self.precise and not (self.curved or self.robust)

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return {"robust": self.robust, **self.fixed}

    def check_value(self, name: str, value: Any) -> float:
        if name == "sigma" and not (isinstance(value, Real) and 0 < float(value) < np.inf):
            raise MleError(f"sigma must be a finite number above 0, not {value!r}.")
        return super().check_value(name, value)

    def estimate(self) -> np.ndarray:
        solution = self.solve()
        self._read_off(solution)
        if self.robust and self.ok.any():
            columns = self.pass_columns(whitened=True, raw_response=False)
            coef = np.where(self.ok[:, None], self.effects, np.nan)
            meat = self.unscreened[DerivativesAt(columns, Link.IDENTITY, coef)].information
            self._covariance = meat * ((self.residual > 0) / (self.n * self.df))[:, None, None]
        params = np.empty((self.n_coef + 1, len(self.n)))
        scaled = solution.to_terms[:, -1]
        is_rounding = (self.residual == 0)[:, None] & (np.abs(scaled) < _SOLVER_ROUNDING)
        params[:-1] = self.coefficients(np.where(is_rounding, 0.0, scaled))
        params[-1] = self.fixed.get("sigma", self.rms)
        return params

    def _read_off(self, solution: Solution) -> None:
        self.effects, self.unit = solution.effects, solution.scale[:, -1]
        self.residual = solution.figures[:, RESIDUAL]  # the mean square, in the response's scale
        self.df = np.where(self.n > self.n_coef, self.n - self.n_coef, np.nan)
        self.rms = np.sqrt(self.residual) / self.unit

    def restore(self, params: Floats, solution: Solution, covariance: Floats | None) -> None:
        super().restore(params, solution, covariance)
        self._read_off(solution)

    @property
    def resid_sd(self) -> np.ndarray:
        return self.rms * np.sqrt(self.n / self.df)

    @property
    def noise(self) -> np.ndarray:
        """The standard deviation that errors and intervals rest on."""
        return self.params[-1] if self.fixed else self.resid_sd

    def extra_columns(self) -> dict[str, np.ndarray]:
        if not self.ok.any():
            return dict.fromkeys(["resid_sd", "r2"], np.full(len(self.n), np.nan))
        with np.errstate(all="ignore"):
            # From the explained part, not from 1 − the rest, so that a small R² keeps its digits.
            explained = (self.effects[:, 1:] ** 2).sum(axis=1)
            r2 = explained / (explained + self.residual)
            r2[~(self.solution.figures[:, TOTAL] > 0)] = np.nan
            figures = {"resid_sd": self.resid_sd, "r2": r2}
        return {name: np.where(self.ok, values, np.nan) for name, values in figures.items()}

    def response_exponent(self) -> np.ndarray:
        return np.frexp(self.unit)[1] - 1

    def response_shift(self) -> np.ndarray:
        return self.solution.shift[:, -1]

    def effect_covariance(self) -> np.ndarray:
        if self._covariance is not None:
            return self._covariance
        return (
            np.eye(self.effects.shape[1]) * ((self.noise * self.unit) ** 2 / self.n)[:, None, None]
        )

    def standard_errors(self) -> np.ndarray:
        errors = np.full(self.params.shape, np.nan)
        if self.robust:
            errors[:-1] = super().standard_errors()
        else:  # without squaring the noise, which may be 1e200 times the response if it is fixed
            lengths = np.sqrt((self.solution.to_terms[:, :-1, self.first :] ** 2).sum(axis=1)).T
            mantissa, exponent = np.frexp(self.noise / np.sqrt(self.n))
            exponents = self._exponents + self.response_exponent() + exponent
            errors[:-1] = np.ldexp(lengths * mantissa, exponents)
        if not self.fixed:
            errors[-1] = np.where(self.df > 0, self.rms / np.sqrt(2 * self.n), np.nan)
        return errors

    def covariance(self, estimates: Estimates) -> np.ndarray:
        matrix = np.pad(super().covariance(estimates), [(0, 1), (0, 1), (0, 0)])
        if self.fixed:
            matrix[-1] = matrix[:, -1] = np.nan
        matrix[-1, -1] = self.standard_errors()[-1] ** 2
        return matrix

    @property
    def known_noise(self) -> bool:
        return bool(self.fixed) and not self.robust

    def critical_value(self, level: float) -> Any:
        return normal_quantile(level) if self.known_noise else pivots.t_quantile(self.df, level)

    def tail_area(self, statistic: np.ndarray) -> np.ndarray:
        return special.ndtr(-statistic) if self.known_noise else special.stdtr(self.df, -statistic)

    def intervals(self, estimates: Estimates, level: float) -> Interval:
        lower, upper = super().intervals(estimates, level)
        rms = np.nan * self.rms if self.fixed else self.rms
        low, high = pivots.sigma_interval(rms, self.n, self.df, level)
        return np.vstack([lower, low]), np.vstack([upper, high])

    def _loglik(self, rms: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        loglik = -self.n * (np.log(sigma) + LOG_ROOT_2PI + 0.5 * (rms / sigma) ** 2)
        return np.where(sigma > 0, loglik, np.where(rms == 0, np.inf, -np.inf))

    def loglik(self) -> np.ndarray:
        return self._loglik(self.rms, self.params[-1])

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        added = np.hypot.reduce(self.effects_moved(params), axis=1) / self.unit
        return self._loglik(np.hypot(self.rms, added), params[-1])

    def remarks(self, params: Floats) -> Remarks:
        yield from super().remarks(params)
        yield (
            self.n == self.n_coef,
            "There are only as many rows as coefficients, so the noise cannot be estimated.",
        )
        yield (
            (self.residual == 0) & (self.df > 0),
            "The fit is exact, to within rounding" + ("." if self.fixed else ", so sigma is 0."),
        )
        yield self.robust, "Standard errors are robust to unequal noise (HC1)."
