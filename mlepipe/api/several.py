"""`Fits` from models that are fitted one after another."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.api.components import ComponentChoice
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import fit_family
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.model import Model
from mlepipe.results import tables
from mlepipe.results.fit import Fit
from mlepipe.results.fits import Columns, Fits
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
        return Fits(fit_family(source.detached(), name, family, keywords))

    each = list(map(fitted, columns))
    index = pd.Index(columns, name="column", tupleize_cols=False)
    if source.keys:
        keys = [tables.crossed(index[[i]], fits._index) for i, fits in enumerate(each)]
        index = keys[0].append(keys[1:])
    return Fits.stacked(each, index, Columns(columns))


def fit_apart(sample: Sample, model_of: Callable[[Sample], Model], kind: type[Fit]) -> Fits:
    """For a model that takes one group at a time."""
    model_of(sample).requests()  # a wrong call, or a column of the wrong kind, fails at once
    extent = sample[EXTENT]
    groups, index = tables.groups_of(sample, extent.n + extent.missing)
    if not len(groups):
        raise DataError(f"Column {sample.name!r} has no rows.")
    own = (model_of(sample.pooled(np.array([group]))) for group in groups)
    found = [estimate(model) for model in own]
    return Fits.stacked([Fits(each, kind) for each in found], index, sample.name)
