"""A regression from its call to its `Fit`, or to `Fits` in which each group has its own levels."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError, RangesFound
from mlepipe.estimation.calls import options_given
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import METHODS, RegressionCall
from mlepipe.estimation.regression.formulas import Formula, parse
from mlepipe.estimation.regression.learning import learns
from mlepipe.estimation.regression.terms import level_counts
from mlepipe.results import tables
from mlepipe.results.fits import Fits
from mlepipe.results.parts import ModelPart
from mlepipe.results.regression.fits import RegressionFit, kind_of
from mlepipe.sources.base import Source
from mlepipe.statistics.extent import EXTENT

_ROWS_PER_FIT = 5000  # a pass over so many takes as long as a small fit does


def fit_formula(
    source: Source, text: str, family: str, keywords: Mapping[str, Any]
) -> RegressionFit | Fits:
    if not isinstance(family, str) or family in METHODS:
        raise MleError(f"family must be the name of one, such as 'normal', not {family!r}.")
    roles = keywords.keys() - options_given(keywords).keys()
    taken = [each for each in map(keywords.get, roles) if isinstance(each, str | int | tuple)]
    formula = parse(text, source, [*taken, *source.keys])
    try:
        return fit_regression(source, formula, family, keywords)
    except RangesFound as found:
        if found.column != formula.response:
            raise
        return fit_regression(source.detached(), formula, family, keywords, ranges=True)


def fit_regression(
    source: Source, formula: Formula, name: str, keywords: Mapping[str, Any], ranges: bool = False
) -> RegressionFit | Fits:
    call = RegressionCall(source, formula, name, keywords, ranges=ranges)
    if source.keys:
        return _joined(*fit_groups(call), call)
    model = call.model()
    return kind_of(model)(estimate(model))


def fit_groups(call: RegressionCall) -> tuple[list[ModelPart], pd.Index]:
    """Groups that have the same levels share a model. Each is fitted as it would be alone."""
    sample, factors = call.sample, (*call.formula.factors, *filter(None, [call.formula.transform]))
    if any(learns(factor.expression) for factor in factors):
        return _fit_alone(call)
    model = call.model()
    counts = [n for each in level_counts(call.formula, sample).values() for n in each.values()]
    present = np.array(counts) > 0
    is_usual = np.atleast_1d(present.all(axis=0) | ~present.any(axis=0))
    whole = estimate(model, None if is_usual.all() else is_usual)
    groups, index = tables.groups_of(sample, whole.n + whole.missing)
    if is_usual.all():
        return [ModelPart(whole, groups, np.arange(len(groups)))], index
    rows = np.full(len(is_usual), -1)
    rows[groups] = np.arange(len(groups))
    parts, errors, is_left = [], dict(whole.errors), np.ones(len(is_usual), bool)
    for own, found in _by_levels(call, present, ~is_usual):
        if isinstance(found, MleError):
            errors |= dict.fromkeys(own.tolist(), found)
        else:
            places = own if found.model.sample.layout.keys else np.zeros(1, np.intp)
            parts.append(ModelPart(found, places, rows[own]))
            is_left[own] = False
    left = groups[is_left[groups]]
    return [ModelPart(replace(whole, errors=errors), left, rows[left]), *parts], index


def _by_levels(
    call: RegressionCall, present: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, Estimates | MleError]]:
    """Groups with their estimates. A few that have levels of their own are fitted one by one."""
    sample, groups = call.sample, np.flatnonzero(wanted)
    _, which = np.unique(present[:, groups], axis=1, return_inverse=True)
    order = which.ravel().argsort(kind="stable")
    for own in np.split(groups[order], 1 + np.flatnonzero(np.diff(which.ravel()[order]))):
        try:
            if sample.layout.in_memory and len(own) * _ROWS_PER_FIT < sample.layout.shape()[0]:
                each = [(g, estimate(call.model(sample.pooled(g)))) for g in own[:, None]]
            else:
                mask = np.isin(np.arange(len(wanted)), own)
                each = [(own, estimate(call.model(groups=own), mask))]
        except DataError as error:
            yield own, error
        else:
            yield from each


def _fit_alone(call: RegressionCall) -> tuple[list[ModelPart], pd.Index]:
    """Where a transform learns from the rows, it learns from those of the group."""
    sample = call.sample
    extent = sample[EXTENT]
    groups, index = tables.groups_of(sample, extent.n + extent.missing)
    parts, errors = [], {}
    for row, group in enumerate(groups.tolist()):
        try:
            found = estimate(call.model(sample.pooled(np.array([group]))))
            parts.append(ModelPart(found, np.zeros(1, np.intp), np.array([row])))
        except DataError as error:
            errors[row] = error
    if errors or not parts:  # the model of all rows stands in for theirs
        whole = estimate(call.model(), np.zeros(len(extent.n), bool))
        rows = np.array(list(errors), np.intp)
        failed = replace(whole, errors={groups[row]: error for row, error in errors.items()})
        parts.append(ModelPart(failed, groups[rows], rows))
    return parts, index


def _joined(parts: list[ModelPart], index: pd.Index, call: RegressionCall) -> Fits:
    table = tables.of_parts(parts, index)
    if len({tuple(part.estimates.model.names) for part in parts}) > 1:
        table.attrs["notes"] = [
            *(note for note in table.attrs["notes"] if not note.startswith("The baseline")),
            "Not every group has every level. A group's baseline is the first level that it has.",
        ]
    return Fits(parts, index, kind_of(parts[0].estimates.model), call.sample.name, table)
