"""The one path from a model and its sample to estimates, for every source and all groups."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from mlepipe.errors import FitError, MleError
from mlepipe.families import family_named
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.model import Model
from mlepipe.likelihood.zero_adjusted import PREFIX, ZeroAdjusted
from mlepipe.sources.base import Binding, Source
from mlepipe.sources.sample import Sample

AnyModel = TypeVar("AnyModel", bound=Model)
_ROLES = {"weights": "weights", "event": "event", "exposure": "exposure", "trials": "exposure"}


def fit_model(model: AnyModel, wanted: np.ndarray | None = None) -> AnyModel:
    """Fits each `wanted` group. One that cannot be fitted gets NaN and an entry in `errors`."""
    with np.errstate(all="ignore"):
        first = model.sample.request(model.requests(), not model.one_pass)[0]
        model.n, model.missing, model.errors = first.n, first.missing, {}
        model.ok = first.n == first.n if wanted is None else wanted.copy()
        model.screen()
        if (wanted is None and not model.errors) or model.ok.any():
            model.params = model.estimate()
        else:
            model.params = np.empty((len(model.names), len(model.n)))
        if np.count_nonzero(lost := np.isnan(model.params)):
            message = f"Column {model.sample.name!r} has no finite {model.name} fit."
            model.fail(lost.any(axis=0), FitError(message))
        if model.errors or wanted is not None:
            model.params[:, ~model.ok] = np.nan
    return model


def bind(
    source: Source, column: Hashable, keywords: Mapping[str, Any]
) -> tuple[Sample, dict[str, Any]]:
    """Gives their roles to the keywords that name columns or hold values, and returns the rest."""
    if column.__hash__ is None:
        raise MleError("Give the name of one column. fit_all() fits every column of a table.")
    roles: dict[str, Any] = {}
    rest = {}
    for keyword, value in keywords.items():
        if value is None:
            continue
        if keyword not in _ROLES or (keyword == "trials" and isinstance(value, Real)):
            rest[keyword] = value
            continue
        if not isinstance(value, Hashable) or getattr(value, "ndim", 0) > 0:  # Dask's can be hashed
            source, value = source.with_values(keyword, value)
        roles[_ROLES[keyword]] = value
    return Sample(source, Binding(column, **roles)), rest


def family_for(source: Source, column: Hashable, name: str, keywords: Mapping[str, Any]) -> Family:
    """The unfitted model that a call such as `gamma(column, **keywords)` describes."""
    for keyword, value in keywords.items():
        if _ROLES.get(keyword) == "exposure" and value is not None:
            family = family_named(name.removeprefix(PREFIX))
            if keyword not in family.options:
                raise MleError(f"{family.name} does not take {keyword}=.")
    sample, rest = bind(source, column, keywords)
    return family_on(sample, rest, name)


def family_on(sample: Sample, keywords: Mapping[str, Any], name: str) -> Family:
    family = family_named(name.removeprefix(PREFIX))
    if sample.binding.event is not None and "event" not in family.options:
        raise MleError(f"{family.name} does not take event=.")
    adjusted, fixed, settings = name != family.name, {}, {}
    for keyword, value in keywords.items():
        if keyword == "zero_adjusted":
            adjusted = adjusted or value
        elif keyword in family.options:
            settings[keyword] = value
        else:
            fixed[keyword] = value
    if not adjusted:
        return family(sample, fixed, **settings)
    if "zero_adjusted" not in family.options:
        raise MleError(f"{family.name} is no family of positive values to adjust for zeros.")
    return ZeroAdjusted(family, sample, fixed, **settings)
