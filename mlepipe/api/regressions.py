"""A regression from its call to its `Fit`, or to `Fits` in which each group has its own levels."""

from collections.abc import Mapping
from typing import Any

from mlepipe.errors import MleError, RangesFound
from mlepipe.estimation.calls import options_given
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.regression.calls import METHODS, RegressionCall
from mlepipe.estimation.regression.formulas import Formula, parse
from mlepipe.results import tables
from mlepipe.results.fits import Fits
from mlepipe.results.regression.fits import RegressionFit, kind_of
from mlepipe.results.regression.groups import fit_groups
from mlepipe.sources.base import Source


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
    if not source.keys:
        model = call.model()
        return kind_of(model)(estimate(model))
    parts, index = fit_groups(call)
    table = tables.of_parts(parts, index)
    if len({tuple(part.estimates.model.names) for part in parts}) > 1:
        table.attrs["notes"] = [
            *(note for note in table.attrs["notes"] if not note.startswith("The baseline")),
            "Not every group has every level. A group's baseline is the first level that it has.",
        ]
    return Fits(parts, index, kind_of(parts[0].estimates.model), call.sample.name, table)
