"""`Fits` from models that are fitted one after another."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from mlepipe.api.components import ComponentChoice
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import fit_family
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.model import Model
from mlepipe.results import tables
from mlepipe.results.fit import Fit
from mlepipe.results.fits import Fits
from mlepipe.results.parts import ModelPart
from mlepipe.sources.base import Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT


def fit_each(
    source: Source, columns: list[Hashable], family: str, keywords: Mapping[str, Any]
) -> Fits:
    """One family for each column. With groups, the keys are the column and then the group."""
    if family == "auto":
        raise MleError(
            "Name a family for a list of columns. fit_all() chooses one for every column."
        )
    if not columns or len(set(columns)) < len(columns):
        raise MleError("The list of columns must not be empty, nor name a column twice.")

    def fitted(name: Hashable) -> Fits:
        if keywords.get("components") == "auto":
            return ComponentChoice(source.detached(), name, family, keywords).fits()
        return Fits.of(fit_family(source.detached(), name, family, keywords))

    return Fits.of_columns({name: fitted(name) for name in columns}, bool(source.keys))


def fit_apart(sample: Sample, model_of: Callable[[Sample], Model], kind: type[Fit]) -> Fits:
    """For a model that takes one group at a time."""
    model_of(sample).requests()  # a wrong call, or a column of the wrong kind, fails at once
    extent = sample[EXTENT]
    groups, index = tables.groups_of(sample, extent.n + extent.missing)
    if not len(groups):
        raise DataError(f"Column {sample.name!r} has no rows.")
    parts = [
        ModelPart(estimate(model_of(sample.pooled(group))), np.zeros(1, np.intp), np.array([row]))
        for row, group in enumerate(groups[:, None])
    ]
    return Fits(parts, index, kind, sample.name)
