"""Any distribution of `scipy.stats`, or of the user's made with its classes, as one of ours."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.base import Distribution, Frozen, Start, Summary
from mlepipe.distributions.parameters import Parameter, Positive, Share, Signed
from mlepipe.distributions.support import Support
from mlepipe.errors import MleError, nearest

Generator: TypeAlias = Any  # an rv_continuous or rv_discrete; importing those is slow
SCIPY, CUSTOM = "scipy.", "custom"
_WHOLE_NUMBERS = Support("whole numbers", closed=True, whole=True)
_PROBES = (1.0, 3.0, 0.3, -0.3, 1.5, 10.0, 0.7, -3.0, 0.05, 50.0)  # the likeliest shapes first
_MOST_STARTS, _LONG = 64, 1000


def is_foreign(name: str) -> bool:
    """Whether the mathematics under this name is SciPy's or the user's."""
    return name.startswith((SCIPY, CUSTOM + "."))


def name_and_options(family: object) -> tuple[str, dict[str, Any]]:
    """What `distribution_named` takes, from a name or a SciPy distribution."""
    if isinstance(family, str):
        return family, {}
    from scipy import stats

    kinds = stats.rv_continuous, stats.rv_discrete
    if isinstance(frozen := getattr(family, "dist", None), kinds):
        raise MleError(
            f"Give scipy.stats.{frozen.name} itself, without calling it. To hold a parameter "
            "fixed, pass it as a keyword."
        )
    if not isinstance(family, kinds):
        raise MleError(
            "A family is one name, such as 'gamma' or 'auto', or a distribution of one variable "
            f"such as scipy.stats.nakagami, not {family!r}."
        )
    own: Generator = getattr(stats, str(family.name), None)
    if type(own) is type(family) and (own.a, own.b) == (family.a, family.b):
        return SCIPY + own.name, {}
    return f"{CUSTOM}.{family.name}", {"generator": family}


def _generator_named(name: str) -> Generator:
    """Only ever one of SciPy's own distributions, since a stored fit chooses the name."""
    from scipy import stats

    kinds = stats.rv_continuous, stats.rv_discrete
    known = {SCIPY + key: each for key, each in vars(stats).items() if isinstance(each, kinds)}
    if name not in known:
        raise MleError(f"There is no family {name!r}. Did you mean {nearest(name, known)[0]!r}?")
    return known[name]


class ScipyFamily(Distribution):
    """The parameters are SciPy's: the shapes, `loc`, and unless it is discrete, `scale`."""

    def __init__(self, name: str, generator: Generator = None) -> None:
        self.name, self.generator = name, generator or _generator_named(name)
        self._shape_names = (self.generator.shapes or "").replace(",", " ").split()
        shapes = self._allowed_shapes({})
        self.parameters = [*map(_parameter, self._shape_names, shapes)]
        # No search could move these: each shape for which SciPy allowed only whole numbers.
        pairs = zip(self._shape_names, shapes, strict=True)
        self.whole_shapes = [name for name, values in pairs if (values % 1 == 0).all()]
        if hasattr(self.generator, "pmf"):
            self.support = _WHOLE_NUMBERS
            self.parameters += [Parameter("loc")]
        else:
            self.parameters += [Parameter("loc", "scale"), Positive("scale")]

    def _allowed_shapes(self, fixed: Mapping[str, float]) -> Floats:
        """By shape and trial. SciPy gives no support for shapes that it does not allow."""
        probes = _PROBES[: 10 if len(self._shape_names) < 5 else 4]
        axes = [[fixed[name]] if name in fixed else probes for name in self._shape_names]
        places = sorted(itertools.product(*(range(len(axis)) for axis in axes)), key=sum)
        shapes = np.array([[axis[i] for axis, i in zip(axes, p, strict=True)] for p in places]).T
        with np.errstate(all="ignore"):
            lower = np.broadcast_to(self.generator.support(*shapes)[0], len(places))
        return shapes[:, ~np.isnan(lower)]

    def _of(self, method: Callable[..., Floats], x: Floats, params: Any) -> Floats:
        """Some of SciPy's special functions raise at a wild trial value, where others give NaN."""
        if np.ndim(x) == 1 and len(x) > _LONG and all(np.shape(p)[1:] == (1,) for p in params):
            # SciPy would work out what depends on the parameters alone for each x.
            points = zip(*np.broadcast_arrays(*params), strict=True)
            return np.array([self._of(method, x, point) for point in points])
        try:
            return np.asarray(method(x, *params), float)
        except (ArithmeticError, RuntimeError):
            return np.full(np.broadcast(x, *params).shape, np.nan)

    def logpdf(self, x: Floats, *params: Floats) -> Floats:
        is_discrete = self.support.whole
        return self._of(self.generator.logpmf if is_discrete else self.generator.logpdf, x, params)

    def logcdf(self, x: Floats, *params: Floats) -> Floats:
        return self._of(self.generator.logcdf, x, params)

    def logsf(self, x: Floats, *params: Floats) -> Floats:
        return self._of(self.generator.logsf, x, params)

    def ppf(self, q: Floats, *params: Floats) -> Floats:
        return self._of(self.generator.ppf, q, params)

    def scipy(self, stats: ModuleType, *params: float) -> Frozen:
        return self.generator(*params)

    def support_given(self, fixed: Mapping[str, float]) -> Support:
        shapes = self._allowed_shapes(fixed)
        if not shapes.shape[1]:
            held = ", ".join(f"{name}={value:g}" for name, value in fixed.items())
            raise MleError(f"{self.name} does not allow {held or 'any shapes from −3 to 50'}.")
        lower = np.min(self.generator.support(*shapes)[0])
        if "loc" not in fixed or lower < 0 or not (self.support.whole or lower == 0):
            return self.support
        least, whole = fixed["loc"] + lower, self.support.whole
        text = f"{'whole' if whole else 'finite'} numbers, {least:g} or more"
        return Support(text, least, closed=True, whole=whole)

    def starts(self, data: Summary) -> Iterator[Start]:
        """Many shapes, each placed to match the quartiles and then to take in every value."""
        shapes = self._allowed_shapes(data.fixed)[:, :_MOST_STARTS]
        if self.support.whole:
            typical = np.maximum(data.mean - data.fixed["loc"], 0.5)
            grows = [isinstance(parameter, Positive) for parameter in self.parameters[:-1]]
            for each in shapes.T:
                yield *each, 0.0
                yield *np.where(np.array(grows)[:, None], each[:, None] * typical, each[:, None]), 0
            return
        low, median, high = data.quantiles([0.25, 0.5, 0.75], 0.002)
        spread = np.where(high > low, high - low, data.sd)
        quartiles = self.ppf(np.array([[0.25], [0.5], [0.75]]), *shapes)
        ends = np.broadcast_arrays(*self.generator.support(*shapes), quartiles[0])[:2]
        for each, (first, middle, third), *own in zip(shapes.T, quartiles.T, *ends, strict=True):
            yield *each, *_placed(data, median, spread / (third - first), middle, *own)


def _parameter(name: str, allowed: Floats) -> Parameter:
    if not allowed.size or (allowed < 0).any():
        return Signed(name)
    return Share(name, edges=()) if (allowed <= 1).all() else Positive(name)


def _placed(
    data: Summary, median: Floats, scale: Numbers, middle: float, lower: float, upper: float
) -> tuple[Numbers, Numbers]:
    """loc and scale, for a standard form with this median and these ends."""
    margin = data.sd / np.sqrt(data.n) / 2
    low, high = data.low - margin, data.high + margin
    if (loc := data.fixed.get("loc")) is None:
        scale = data.fixed.get("scale", np.maximum(scale, (high - low) / (upper - lower)))
        return np.clip(median - scale * middle, high - scale * upper, low - scale * lower), scale
    scale = np.where((median > loc) & (lower >= 0), (median - loc) / middle, scale)
    if upper > 0:
        scale = np.maximum(scale, (high - loc) / upper)
    if lower > 0:
        return loc, np.minimum(scale, 0.99 * (data.low - loc) / lower)
    return loc, np.maximum(scale, (low - loc) / lower) if lower else scale
