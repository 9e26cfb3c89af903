"""The base of every family: a family fills in the mathematics, and inherits the rest."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mlepipe.errors import MleError
from mlepipe.likelihood import screening
from mlepipe.likelihood.bounds import least
from mlepipe.likelihood.excel_templates import Templates
from mlepipe.likelihood.model import Interval, Model
from mlepipe.likelihood.newton import Ascent, Score, ascend, invert
from mlepipe.likelihood.parameters import Parameter
from mlepipe.likelihood.profile import parameter_bounds
from mlepipe.likelihood.support import EXPOSURES, LABELS, REALS, Support
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.offenders import Offenders
from mlepipe.statistics.sums import Sums, SumsAt


class Candidacy(NamedTuple):
    """How a family stands in the automatic choice."""

    kinds: tuple[str, ...] = ()  # of "counts", "positive", "unit" and "signed"
    familiarity: int = 9  # among near ties the lowest wins
    handicap: float = 0.0  # the lead in AICc that it needs beyond that
    min_n: int = 0


def _observed(block: Block) -> list[Any]:
    return [block.event]


EVENT_COUNT = Sums(_observed)


class Family(Model):
    """A distribution for one column. Its docstring is its help, and its file's name is its name.

    A family gives `statistics`, `score`, `cdf`, `ppf` and `scipy`, and either `start`, from which
    Newton's method climbs, or an `estimate` of its own.
    """

    parameters: Sequence[Parameter]
    support: Support = REALS
    extent_support: Support = EXPOSURES
    options: ClassVar[tuple[str, ...]] = ()  # keywords beside `weights` and fixed parameters
    sufficient: ClassVar[bool] = False  # whether `statistics` determine an uncensored likelihood
    candidacy = Candidacy()
    excel_cdf = ""  # a formula in {x} and the parameters
    excel_ppf = ""  # a formula in {q} and the parameters
    _ascent: Ascent | None = None

    def __init_subclass__(cls) -> None:
        cls.name = cls.__module__.rpartition(".")[2]

    def __init__(self, sample: Sample, fixed: Mapping[str, Any], **settings: Any) -> None:
        self.sample = sample
        self.settings = settings
        self.censored = sample.binding.event is not None
        self.fixed = {}
        for name, value in fixed.items():
            self.fixed[name] = self.check_value(name, value)
        self._side_rules = screening.side_rules(sample, self.extent_support)

    # The mathematics.

    def statistics(self) -> Sequence[Statistic]:
        """The first pass. It starts with `Moments`, `Extent` or `Levels`, and a value outside the
        support must show in one of its moments or its extent."""
        raise NotImplementedError

    def start(self) -> Sequence[Any]:
        raise NotImplementedError

    def score(self, params: np.ndarray) -> Score:
        raise NotImplementedError

    def cdf(self, x: Any, *params: Any) -> np.ndarray:
        raise NotImplementedError

    def ppf(self, q: Any, *params: Any) -> np.ndarray:
        raise NotImplementedError

    def scipy(self, stats: Any, *params: Any) -> Any:
        """The frozen distribution. `stats` is handed in because it is slow to import."""
        raise NotImplementedError

    def exact_interval(self, name: str, level: float) -> Interval | None:
        """An interval from a pivot, where one exists. The others come from the profile."""
        return None

    def exact_quantile_interval(self, q: float, level: float) -> Interval | None:
        return None

    def interior(self) -> np.ndarray:
        """The estimates, with any that lie on a boundary moved just inside it."""
        return self.params

    def limit(self, *params: float) -> tuple[type["Family"], Sequence[float]] | None:
        """The simpler family that this one becomes on a boundary, with its parameters."""
        return None

    @classmethod
    def excel_templates(cls, *params: float) -> Templates:
        """A family overrides this where some parameters need another formula."""
        return Templates(cls.excel_cdf, cls.excel_ppf)

    # What follows from it.

    @property
    def names(self) -> Sequence[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def n_free(self) -> Any:
        return len(self.parameters) - len(self.fixed)

    @property
    def one_pass(self) -> bool:
        return self.sufficient and not self.censored

    @property
    def events(self) -> np.ndarray:
        """The number of rows that are not censored."""
        return self.sample[EVENT_COUNT][0] if self.censored else self.n

    def frozen(self, *params: float) -> Any:
        """The SciPy distribution; on a boundary, the limiting one."""
        from scipy import stats

        from mlepipe.likelihood.distributions import finite

        family, values = self.limit(*params) or (type(self), params)
        if self.is_point_mass(*params):
            return finite([float(self.ppf(0.5, *params))], [1.0])
        return family.scipy(self, stats, *values)

    def mean_and_variance(self, *params: float) -> tuple[float, float]:
        if self.moments_cancel(*params):
            # The trapezoid rule on the log-odds scale converges geometrically.
            q = 1 / (1 + np.exp(np.arange(-140, 141) / 4))
            median = self.ppf(0.5, *params)
            offsets, weights = self.ppf(q, *params) - median, q * (1 - q) / 4
            shift = offsets @ weights
            return float(median + shift), float((offsets - shift) ** 2 @ weights)
        dist = self.frozen(*params)
        mean, variance = np.nan_to_num([dist.mean(), dist.var()], nan=np.inf, posinf=np.inf)
        return float(mean), float(variance)  # SciPy gives NaN for some moments that diverge

    def moments_cancel(self, *params: float) -> bool:
        """Whether SciPy's variance would be the small difference of two large moments."""
        if self.support.lower != 0 or self.support.closed or self.is_point_mass(*params):
            return False
        low, high = self.ppf(np.array([0.25, 0.75]), *params)
        return bool(high - low < 0.01 * low)

    def is_point_mass(self, *params: float) -> bool:
        spreadless = self.units(np.array(params)) == 0
        return bool(spreadless.all()) and not self.support.whole and self.support is not LABELS

    def check_value(self, name: str, value: Any) -> float:
        for parameter in self.parameters:
            if parameter.name == name:
                if not isinstance(value, Real) or not parameter.admits(float(value)):
                    raise MleError(f"{name} must be {parameter.allowed}, not {value!r}.")
                return float(value)
        known = ", ".join([*self.names, "weights", *self.options])
        raise TypeError(f"{self.name} has no parameter or option {name!r}; it has {known}.")

    def requests(self) -> list[Request]:
        screening.require_numbers(self.sample, self.name, labels_too=self.support is LABELS)
        binding, requests = self.sample.binding, []
        for statistic in self.statistics():
            requests.append((binding, statistic))
        for rule in self._side_rules:
            requests.append((binding, Offenders(rule, rule.role)))
        if self.censored:
            requests.append((binding, EVENT_COUNT))
        return requests

    def screen(self) -> None:
        for rule in self._side_rules:
            screening.reject_outside(self, rule)
        for statistic in self.statistics():
            doubts = self.support.doubts(self.sample[statistic])
            if doubts is not None and (doubts & self.ok).any():
                screening.reject_outside(self, self.support)
        screening.require_rows(self, self.least_rows())
        if self.censored and self.n_free:
            marker = self.sample.title(self.sample.binding.event)
            advice = f"Check that {marker!r} is true or 1 where the event was observed"
            self.no_maximum(self.events == 0, f"every row is censored. {advice}")

    def least_rows(self) -> int:
        return max(self.n_free, 1)

    def estimate(self) -> np.ndarray:
        return self.climb(self.start())

    def climb(self, start: Sequence[Any]) -> np.ndarray:
        """Newton's method from `start`. A parameter that starts on its boundary stays there."""
        return self.accept(self.ascent_from(start))

    def ascent_from(self, start: Sequence[Any], groups: Any = None) -> Ascent:
        params = np.where(
            self.ok if groups is None else self.ok & groups, self.with_fixed(start), np.nan
        )
        return ascend(self, params, self.free(params))

    def accept(self, ascent: Ascent) -> np.ndarray:
        self._ascent = ascent
        if self.n_free:
            self.no_maximum(
                ~ascent.converged,
                "the likelihood keeps rising towards the edge of the parameters' range. Try a "
                "family with fewer parameters, or hold one fixed",
            )
        return ascent.params

    def require_spread(self, spread: np.ndarray) -> None:
        if not self.fixed and not least(spread) > 0:
            why = "all its values are equal, so the likelihood has no maximum"
            self.no_maximum(spread == 0, why)

    def with_fixed(self, values: Sequence[Any]) -> np.ndarray:
        params = np.empty((len(values), len(self.n)))
        for row, parameter in enumerate(self.parameters):
            params[row] = self.fixed.get(parameter.name, values[row])
        return params

    def second_look(
        self, rough: np.ndarray, poor: np.ndarray, terms: Callable[..., Any], *params: np.ndarray
    ) -> np.ndarray:
        """`rough`, but where cancellation made it `poor`, the mean of a term from one more pass."""
        poor = poor & self.ok
        if not (self.sample.can_reread and np.count_nonzero(poor)):
            return rough
        total = self.sample[SumsAt(terms, np.where(poor, params, np.nan))][0]
        return np.where(poor, total / self.n, rough)

    def _partners(self, params: np.ndarray) -> list[Any]:
        each = self.parameters
        return [params[self.names.index(p.partner)] if p.partner else 1.0 for p in each]

    def units(self, params: np.ndarray) -> np.ndarray:
        units = np.empty(params.shape)
        for row, partner in enumerate(self._partners(params)):
            units[row] = self.parameters[row].unit(params[row], partner)
        return units

    def moved(self, params: np.ndarray, step: np.ndarray) -> np.ndarray:
        partners = self._partners(params)
        each = enumerate(self.parameters)
        return np.array([p.moved(params[row], step[row], partners[row]) for row, p in each])

    def free(self, params: np.ndarray) -> np.ndarray:
        """Which parameters are neither fixed nor on a boundary."""
        inside = np.isfinite(np.log(self.units(params)))
        return inside & ~self._held() if self.fixed else inside

    def _held(self) -> np.ndarray:
        return np.array([name in self.fixed for name in self.names], bool)[:, None]

    @cached_property
    def _peak(self) -> Score:
        return self.score(self.params)

    def loglik_at(self, params: np.ndarray) -> np.ndarray:
        loglik = (self._peak if params is self.params else self.score(params)).loglik
        return np.where(np.isnan(loglik), -np.inf, loglik)

    def loglik(self) -> np.ndarray:
        return self.loglik_at(self.params) if self._ascent is None else self._ascent.loglik

    def information(self) -> np.ndarray:
        if self._ascent is not None and not self.one_pass:
            return self._ascent.information
        return -self._peak.hessian

    def _local_covariance(self) -> tuple[np.ndarray, np.ndarray]:
        units = self.units(self.params)
        units[self._held() | np.isinf(units)] = np.nan
        return units, invert(self.information(), self.free(self.params))[0]

    def standard_errors(self) -> np.ndarray:
        units, local = self._local_covariance()
        return units * np.sqrt(np.diagonal(local).T)

    def covariance(self) -> np.ndarray:
        units, local = self._local_covariance()
        return units * local * units[:, None]

    def intervals(self, level: float) -> Interval:
        lower, upper = np.full((2, *self.params.shape), np.nan)
        for row, name in enumerate(self.names):
            if name not in self.fixed:
                exact = self.exact_interval(name, level)
                lower[row], upper[row] = exact or parameter_bounds(self, row, level)
        return lower, upper
