"""Regressions by group. Each is fitted as it would be alone: with its own levels, and with
transforms that learn from its own rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mlepipe.arrays import Mask
from mlepipe.errors import DataError
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import RegressionCall
from mlepipe.estimation.regression.learning import learns
from mlepipe.estimation.regression.levels import level_counts
from mlepipe.results import tables
from mlepipe.results.parts import ModelPart
from mlepipe.sources.base import Source
from mlepipe.statistics.extent import EXTENT

_ROWS_PER_FIT = 5000  # a pass over so many takes as long as a small fit does


def fit_groups(call: RegressionCall) -> tuple[list[ModelPart], pd.Index]:
    """The first part has the groups that the model of all rows serves, and those that fail."""
    sample, formula, model = call.sample, call.formula, call.model()
    counts = [n for each in level_counts(formula, sample).values() for n in each.values()]
    present = np.array(counts) > 0
    is_usual = np.atleast_1d(present.all(axis=0) | ~present.any(axis=0))
    if is_learned := any(learns(f.expression) for f in (*formula.factors, formula.transform) if f):
        is_usual = np.zeros(len(sample[EXTENT].n), bool)
    whole = estimate(model, None if is_usual.all() else is_usual)
    groups, index = tables.groups_of(sample, whole.n + whole.missing)
    rows, is_left = np.zeros(len(whole.n), np.intp), np.ones(len(whole.n), bool)
    rows[groups] = np.arange(len(groups))
    parts, errors = [], dict(whole.errors)
    for own in groups[:, None] if is_learned else _alike(present, ~is_usual, sample.layout):
        try:
            if len(own) == 1:
                found, places = estimate(call.model(sample.pooled(own))), np.zeros(1, np.intp)
            else:
                wanted = np.isin(np.arange(len(rows)), own)
                found, places = estimate(call.model(groups=own), wanted), own
        except DataError as error:
            errors |= dict.fromkeys(own.tolist(), error)
        else:
            parts.append(ModelPart(found, places, rows[own]))
            is_left[own] = False
    left = groups[is_left[groups]]
    return [ModelPart(replace(whole, errors=errors), left, rows[left]), *parts], index


def _alike(present: Mask, wanted: Mask, source: Source) -> Iterator[np.ndarray]:
    """Groups that have the same levels; one at a time where that is quicker."""
    if len(groups := np.flatnonzero(wanted)):
        which = np.unique(present[:, groups], axis=1, return_inverse=True)[1].ravel()
        for places in pd.Series(which).groupby(which).indices.values():
            are_few = source.in_memory and len(places) * _ROWS_PER_FIT < source.shape()[0]
            yield from groups[places, None] if are_few else [groups[places]]
