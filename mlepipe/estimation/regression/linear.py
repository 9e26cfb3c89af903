"""The exact estimator of a regression: least squares, for normal values that were all seen."""

import numpy as np

from mlepipe.arrays import Floats, Interval
from mlepipe.distributions.base import Remarks
from mlepipe.estimation import pivots
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.regression.least_squares import RESIDUAL, TOTAL
from mlepipe.estimation.regression.model import Regression, exponent_of
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI

_SOLVER_ROUNDING = 1e-28  # where the columns have a size near 1


class Linear(Regression):
    """y = coefficients × terms + noise, where the noise is normal with one `sigma` for all rows."""

    @property
    def one_pass(self) -> bool:
        return self.precise and not (self.curved or self.robust)

    def estimate(self) -> np.ndarray:
        solution = self.solve()
        self.effects = solution.effects
        if self.robust and self.ok.any():
            from mlepipe.estimation.regression.passes import SquaredResiduals

            coef = np.where(self.ok[:, None], self.effects, np.nan)
            meat = self.unscreened[SquaredResiduals(self.basis_for(whitened=True), coef)]
            self._covariance = meat * ((self.residual > 0) / (self.n * self.df))[:, None, None]
        params = np.empty((self.n_coef + 1, len(self.n)))
        scaled = solution.to_terms[:, -1]
        is_rounding = (self.residual == 0)[:, None] & (np.abs(scaled) < _SOLVER_ROUNDING)
        params[:-1] = self.coefficients(np.where(is_rounding, 0.0, scaled))
        params[-1] = self.fixed.get("sigma", self.rms)
        return params

    @property
    def residual(self) -> Floats:
        """The mean square, in the response's scale."""
        return self.solution.figures[:, RESIDUAL]

    @property
    def rms(self) -> Floats:
        return np.sqrt(self.residual) / self.unit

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

    def joint_covariance(self) -> Floats:
        """Here `_covariance` is that of the effects alone, of which sigma is independent."""
        size = self.effects.shape[1]
        joint = np.zeros((len(self.n), size + 1, size + 1))
        if self._covariance is None:
            variance = (self.noise * self.unit) ** 2 / self.n
            joint[:, range(size), range(size)] = variance[:, None]
        else:
            joint[:, :size, :size] = self._covariance
        joint[:, size, size] = 1 / (2 * self.n)
        return joint

    def standard_errors(self) -> np.ndarray:
        errors = np.full(self.params.shape, np.nan)
        if self.robust:
            errors[:-1] = super().standard_errors()[:-1]
        else:  # without squaring the noise, which may be 1e200 times the response if it is fixed
            lengths = np.sqrt((self.solution.to_terms[:, :-1, self.first :] ** 2).sum(axis=1)).T
            mantissa, exponent = np.frexp(self.noise / np.sqrt(self.n))
            exponents = self._exponents + exponent_of(self.unit) + exponent
            errors[:-1] = np.ldexp(lengths * mantissa, exponents)
        if not self.fixed:
            errors[-1] = np.where(self.df > 0, self.rms / np.sqrt(2 * self.n), np.nan)
        return errors

    @property
    def has_t(self) -> bool:
        return self.robust or not self.fixed

    @property
    def variance_powers(self) -> Floats:
        """Robust errors do not rest on sigma."""
        return super().variance_powers * (not self.robust)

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
