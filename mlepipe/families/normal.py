from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import special

from mlepipe.errors import MleError
from mlepipe.likelihood import pivots
from mlepipe.likelihood.family import Candidacy
from mlepipe.likelihood.location_scale import LocationScale
from mlepipe.likelihood.model import Interval
from mlepipe.likelihood.parameters import Parameter, Positive
from mlepipe.likelihood.profile import normal_quantile
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI


class Normal(LocationScale):
    """Symmetric measurements: the bell curve.

    Density exp(−(x − mu)² / 2 sigma²) / (sigma √2π). The estimates are the mean and the root mean
    squared deviation; `ddof=1` divides by n − 1 instead of n.
    """

    parameters = (Parameter("mu", "sigma"), Positive("sigma"))
    options: ClassVar[tuple[str, ...]] = ("event", "ddof")
    sufficient = True
    candidacy = Candidacy(("positive", "signed"), familiarity=0)
    excel_cdf = "NORM.DIST({x},{mu},{sigma},TRUE)"
    excel_ppf = "NORM.INV({q},{mu},{sigma})"

    def least_rows(self) -> int:
        ddof = self.settings.get("ddof", 0)
        if ddof != 0 and (not isinstance(ddof, Integral) or ddof < 0 or self.censored):
            raise MleError(f"ddof={ddof!r}: give a whole number, 0 or more, and no event=.")
        return max(self.n_free, ddof + 1)

    def estimate(self) -> np.ndarray:
        if self.censored:
            return super().estimate()
        moments = self.moments
        sigma = moments.sd if "mu" not in self.fixed else self._deviation(self.fixed["mu"])
        if ddof := self.settings.get("ddof"):
            sigma = sigma * np.sqrt(self.n / (self.n - ddof))
        return self.with_fixed([moments.mean, sigma])

    def _offset(self, mu: Any) -> np.ndarray:
        return (self.moments.mean - mu) + self.moments.mean_low

    def _deviation(self, mu: Any) -> np.ndarray:
        return np.hypot(self.moments.sd, self._offset(mu))

    @staticmethod
    def density(z: np.ndarray, event: Any, *shape: Any) -> Sequence[np.ndarray]:
        value, slope, curve = -0.5 * z * z - LOG_ROOT_2PI, -z, np.full(z.size, -1.0)
        censored = np.flatnonzero(event == 0)
        z = z[censored]
        hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
        value[censored], slope[censored] = special.log_ndtr(-z), -hazard
        curve[censored] = -hazard * (hazard - z)
        return value, slope, curve

    def power_sums(self, params: np.ndarray) -> Any:
        if self.censored:
            return super().power_sums(params)
        (mu, sigma), n = params, self.n
        first = n * self._offset(mu) / sigma
        second = n * (self._deviation(mu) / sigma) ** 2
        return [-second / 2 - n * LOG_ROOT_2PI], [-first, -second], [-n, -first, -second]

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        spike = (params[1] == 0) & (params[0] == self.moments.mean)
        return np.where(spike, np.inf, super().loglik_at(params))

    def information(self) -> np.ndarray:
        return super().information() if self.censored else np.diag([1, 2])[..., None] * self.n

    def exact_interval(self, name: str, level: float) -> Interval | None:
        if self.censored:
            return None
        mu, n = self.params[0], self.n
        if name == "sigma":
            return pivots.sigma_interval(
                self._deviation(mu), n, n - ("mu" not in self.fixed), level
            )
        if "sigma" in self.fixed:
            half = normal_quantile(level) * self.fixed["sigma"] / np.sqrt(n)
        else:
            half = pivots.t_quantile(n - 1, level) * self.moments.sd / np.sqrt(n - 1)
        return mu - half, mu + half

    def exact_quantile_interval(self, q: float, level: float) -> Interval | None:
        if self.censored or self.n.max() > 10_000:  # by then the profile is as good, and safer
            return None
        from scipy import stats

        tails, df = [[(1 - level) / 2], [(1 + level) / 2]], self.n - 1
        t = stats.nct.ppf(tails, df, special.ndtri(q) * np.sqrt(self.n))
        ends = self.params[0] + t * self.moments.sd / np.sqrt(df)
        lower, upper = np.exp(ends) if self.logged else ends
        return lower, upper

    def remarks(self) -> Iterable[tuple[Any, str]]:
        yield self.params[1] == 0, "All values are equal, so sigma is 0."
        if ddof := self.settings.get("ddof"):
            yield "sigma" not in self.fixed, f"sigma divides by n − {ddof}, not by n."

    def cdf(self, x: Any, mu: Any, sigma: Any) -> np.ndarray:
        return special.ndtr((x - mu) / sigma)

    def ppf(self, q: Any, mu: Any, sigma: Any) -> np.ndarray:
        return mu + sigma * special.ndtri(q)

    def scipy(self, stats: Any, mu: float, sigma: float) -> Any:
        return stats.norm(mu, sigma)
