"""From the arguments of a call such as `gamma(column, **keywords)` to its likelihood."""

from collections.abc import Hashable, Mapping
from datetime import timedelta
from decimal import Decimal
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.distributions.base import Distribution
from mlepipe.distributions.families import distribution_named, family_named, plain_name
from mlepipe.distributions.limits import WideDistribution
from mlepipe.distributions.mixture import MOST_COMPONENTS, SUFFIX, Mixture
from mlepipe.distributions.peaked import Peaked
from mlepipe.distributions.scipy_family import ScipyFamily, is_foreign
from mlepipe.distributions.shifted import SHIFTED, Shifted, can_shift
from mlepipe.distributions.support import LABELS
from mlepipe.distributions.user_density import UserDensity
from mlepipe.distributions.zero_adjusted import PREFIX, ZeroAdjusted
from mlepipe.errors import DataError, MleError, RangesFound
from mlepipe.estimation.custom import Custom
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact import estimator_for
from mlepipe.estimation.exact.zero_adjusted import SeparateZeros
from mlepipe.estimation.kinked import KinkedLikelihood
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.limits import WideLikelihood
from mlepipe.estimation.location_scale import StandardizedLikelihood
from mlepipe.estimation.mixture import KinkedMixtureLikelihood, MixtureLikelihood
from mlepipe.estimation.peak import PeakLikelihood, SmoothPeakLikelihood
from mlepipe.estimation.scipy_likelihood import ScipyLikelihood
from mlepipe.estimation.shifted import ShiftedLikelihood
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.estimation.standard_terms import LAWS
from mlepipe.estimation.threshold import ThresholdLikelihood
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.sample import Sample

CENSORING = ("event", "left_censored", "upper")
TRUNCATION = ("truncated_below", "truncated_above")
OBSERVATION_KEYWORDS = (*CENSORING, *TRUNCATION)
_ROLES = {
    **{keyword: keyword for keyword in ("weights", "exposure", *OBSERVATION_KEYWORDS)},
    "trials": "exposure",
}


def bind(
    source: Source, column: Hashable, keywords: Mapping[str, Any]
) -> tuple[Sample, dict[str, Any]]:
    """Gives their roles to the keywords that name columns or hold values, and returns the rest."""
    if not isinstance(column, Hashable):
        raise MleError("Give the name of one column. fit_all() fits every column of a table.")
    roles: dict[str, Any] = {}
    rest, bounds = options_given(keywords), {}
    for keyword, value in keywords.items():
        if value is None or keyword in rest:
            continue
        if keyword in TRUNCATION and isinstance(value, timedelta | np.timedelta64):
            if source.kind(column) is not Kind.DURATIONS:
                raise DataError(f"{keyword}= is a duration, but column {column!r} holds none.")
            bounds[keyword] = pd.Timedelta(value) / pd.Timedelta(seconds=1)
        elif keyword in TRUNCATION and isinstance(value, Real | Decimal):
            bounds[keyword] = float(value)
        else:
            if not isinstance(value, Hashable) or getattr(value, "ndim", 0) > 0:  # or Dask's
                source, value = source.with_values(keyword, value)
            roles[_ROLES[keyword]] = value
    if bounds:
        roles["window"] = _window(**bounds)
    return Sample(source, Binding(column, **roles)), rest


def options_given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that give no column its role."""
    return {
        keyword: value
        for keyword, value in keywords.items()
        if value is not None
        and (keyword not in _ROLES or (keyword == "trials" and isinstance(value, Real)))
    }


def _window(
    truncated_below: float = -np.inf, truncated_above: float = np.inf
) -> tuple[float, float]:
    if not truncated_below < truncated_above:
        raise MleError(
            f"truncated_below must be less than truncated_above, but they are "
            f"{truncated_below:g} and {truncated_above:g}."
        )
    return truncated_below, truncated_above


@cache
def options_of(name: str) -> tuple[str, ...]:
    """The keywords that a family takes beside `weights` and fixed parameters."""
    if is_foreign(plain_name(name)):
        return OBSERVATION_KEYWORDS
    family, estimator = family_named(plain_name(name)), estimator_for(plain_name(name))
    return (
        *(() if family.support is LABELS else OBSERVATION_KEYWORDS),
        *filter(None, [family.row_size]),
        *["threshold"] * (plain_name(name) == "generalized_pareto"),
        *(estimator.settings if estimator else ()),
        *["zero_adjusted"] * family.support.is_positive,
        *["shifted"] * can_shift(family),
        *["components"] * (family.support is not LABELS),
    )


def likelihood_for(
    source: Source, column: Hashable, name: str, keywords: Mapping[str, Any]
) -> Likelihood:
    for keyword in ("exposure", "trials"):  # they share a role
        if keywords.get(keyword) is not None:
            _require_option(name, keyword)
    sample, rest = bind(source, column, keywords)
    return likelihood_on(sample, name, rest)


def fit_family(
    source: Source, column: Hashable, name: str, keywords: Mapping[str, Any]
) -> Estimates[Likelihood]:
    model = likelihood_for(source, column, name, keywords)
    try:
        return estimate_soundly(model)
    except RangesFound as found:
        if found.column != column or model.support is LABELS:
            raise
        sample, rest = bind(source.detached(), column, keywords)
        return estimate_soundly(likelihood_on(sample.rebound(ranges=True), name, rest))


def likelihood_on(sample: Sample, name: str, keywords: Mapping[str, Any]) -> Likelihood:
    """For a sample whose columns have their roles already."""
    options, fixed = options_of(name), dict(keywords)
    settings: dict[str, Any] = {}
    is_numeric = "upper" in options
    if sample.binding.ranges or sample.kind is Kind.LABELS or sample.source.is_only_sketch:
        ranges = is_numeric and (
            sample.binding.ranges or sample.source.holds_ranges(sample.binding.x)
        )
        sample = sample if ranges == sample.binding.ranges else sample.rebound(ranges=ranges)
    if not (is_numeric or sample.binding.is_complete):
        given = (k for k in OBSERVATION_KEYWORDS if getattr(sample.binding, k) is not None)
        _require_option(name, next(given, "truncated_below"))
    name, made_with = _wrapped(name, fixed)
    if is_foreign(name) and "generator" in fixed:
        made_with["generator"] = fixed.pop("generator")
    for keyword in fixed.keys() & options:
        (made_with if keyword in ("trials", "threshold") else settings)[keyword] = fixed.pop(
            keyword
        )
    if "threshold" in made_with and name != plain_name(name):
        raise MleError("threshold= does not go with shifted=, components= or zero_adjusted=.")
    distribution = distribution_named(name, **made_with)
    if name.endswith(SUFFIX):
        fixed = _in_each_component(distribution, fixed)
    for keyword in fixed:
        if keyword not in distribution.names and name != "categorical":  # its levels come later
            known = ", ".join([*distribution.names, "weights", *options])
            raise TypeError(f"{name} has no parameter or option {keyword!r}; it has {known}.")
    return likelihood_of(distribution, sample, fixed, **settings)


def _wrapped(name: str, keywords: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Takes out the keywords that ask for a wrapper. Gives the name, and any options, with it."""
    is_adjusted = keywords.pop("zero_adjusted", False) or name.startswith(PREFIX)
    name = name.removeprefix(PREFIX)
    if keywords.pop("shifted", False):
        name = SHIFTED + name.removeprefix(SHIFTED)
    count = keywords.pop("components", 2 if name.endswith(SUFFIX) else 1)
    if isinstance(count, bool) or count not in range(1, MOST_COMPONENTS + 1):
        raise MleError(f'components must be "auto" or 1 to {MOST_COMPONENTS}, not {count!r}.')
    name = PREFIX * bool(is_adjusted) + name.removesuffix(SUFFIX)
    return (name, {}) if count == 1 else (name + SUFFIX, {"components": int(count)})


def _in_each_component(mixture: Distribution, fixed: Mapping[str, Any]) -> dict[str, Any]:
    """`sigma=1` holds every component's. Shares are held together: the last is what remains."""
    held: dict[str, Any] = {}
    for keyword, value in fixed.items():
        own = [name for name in mixture.names if name.startswith(f"{keyword}[")]
        held |= dict.fromkeys(own or [keyword], value)
    shares = [p.name for p in mixture.parameters if p.is_tied]
    if given := [held[name] for name in shares if name in held]:
        rest = 1 - sum(given)
        if len(given) == len(shares) - 1:
            held |= {name: rest for name in shares if name not in held}
        elif len(given) < len(shares) or abs(rest) > 1e-9:
            raise MleError("Hold all shares of a mixture but one, or all with a sum of 1, or none.")
    return held


def likelihood_of(
    distribution: Distribution, sample: Sample, fixed: Mapping[str, Any], **settings: Any
) -> Likelihood:
    """The fastest form of the likelihood that suits what was seen."""
    if isinstance(distribution, ZeroAdjusted) and SeparateZeros.suits(sample.binding):
        own = {name: value for name, value in fixed.items() if name != "zero"}
        rest = sample.rebound(without_zeros=True)
        positive = likelihood_of(distribution.positive, rest, own, **settings)
        if positive.has_score:
            return SeparateZeros(distribution, sample, fixed, positive)
    estimator = estimator_for(distribution.name)
    if estimator and estimator.suits(sample.binding):
        return estimator(distribution, sample, fixed, **settings)
    for name, value in settings.items():
        if value:
            raise MleError(
                f"{name}={value!r} applies only to the plain family, where no row is censored or "
                "truncated."
            )
    if isinstance(distribution, Mixture):
        form = MixtureLikelihood if distribution.is_smooth else KinkedMixtureLikelihood
        return form(distribution, sample, fixed)
    if distribution.name.endswith(SUFFIX):
        raise MleError("A mixture takes zero_adjusted=True only with exact or right-censored rows.")
    if isinstance(distribution, Shifted) and distribution.is_smooth:
        return ShiftedLikelihood(distribution, sample, fixed)
    if distribution.name in LAWS:
        return StandardizedLikelihood(distribution, sample, fixed)
    if isinstance(distribution, ScipyFamily):
        return ScipyLikelihood(distribution, sample, fixed)
    if isinstance(distribution, UserDensity):
        return Custom(distribution, sample, fixed)
    if "threshold" in distribution.options:
        return ThresholdLikelihood(distribution, sample, fixed)
    if isinstance(distribution, Peaked):
        kind = SmoothPeakLikelihood if distribution.is_smooth else PeakLikelihood
        return kind(distribution, sample, fixed)
    if isinstance(distribution, WideDistribution):
        return WideLikelihood(distribution, sample, fixed)
    return (Likelihood if distribution.is_smooth else KinkedLikelihood)(distribution, sample, fixed)


def _require_option(name: str, keyword: str) -> None:
    if keyword not in options_of(plain := plain_name(name)):
        raise MleError(f"{plain} does not take {keyword}=.")
