"""Each row's probability or density under the fit of its own group."""

from collections.abc import Callable, Hashable, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.exceedances import Exceedances
from mlepipe.distributions.support import LABELS
from mlepipe.errors import DataError
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.threshold import of_whole_column
from mlepipe.results.parts import ModelPart, places_of
from mlepipe.sources.base import Kind
from mlepipe.sources.columns import Column
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.threads import map_in_order

Function: TypeAlias = Literal["cdf", "sf", "logpdf"] | int  # a number is a component of a mixture
Reader: TypeAlias = Callable[[int, int], np.ndarray]  # of the rows from one position to another
_TASK, _PIECE = 1 << 19, 1 << 17  # shorter ones leave the threads queueing for the lock


def scores(
    function: Function,
    parts: Sequence[ModelPart],
    source: FrameSource,
    column: Hashable,
    groups: Reader | None = None,
    size: Hashable | float = None,
) -> Floats:
    """`groups` gives each row's place in the index of the fits. `size` is the column of the rows'
    exposures or trials, or one number for all."""
    length = int(source.shape()[0])
    found, (part_at, group_at) = np.empty(length), places_of(parts)
    fitted = [of_whole_column(part.estimates) for part in parts]
    models = [estimates.model for estimates in fitted]
    with np.errstate(all="ignore"):
        points = [each.model.distribution.is_point_mass(*each.params) for each in fitted]
    is_all_first = not part_at[:-1].any()  # one model, and it has a fit for every group
    readers: dict[object, Reader] = {}
    for model in models:
        if _reading(model) not in readers:
            readers[_reading(model)] = _values(model, source, column, function)
    read_sizes = None if size is None else _numbers(source, size)
    step = max(_PIECE // (1 + max((len(model.names) // 4 for model in models), default=0)), 256)

    def fill(start: int) -> None:
        stop = min(start + _TASK, length)
        rows = None if groups is None else groups(start, stop)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            place, group = np.zeros((2, 1), np.intp)
            if rows is not None:  # what lies beyond the places has no fit
                own_rows = rows[first - start : last - start]
                group = group_at.take(own_rows, mode="clip")
                if not (is_all_first and group.min() >= 0):
                    place = part_at.take(own_rows, mode="clip")
            values = {key: read(first, last) for key, read in readers.items()}
            sizes, out = read_sizes(first, last) if read_sizes else None, found[first:last]
            for which, own in runs_of(place):
                if which < 0:
                    out[own] = np.nan
                    continue
                model, params = models[which], fitted[which].params
                x, sized = values[_reading(model)][own], None if sizes is None else sizes[own]
                with np.errstate(all="ignore"):
                    out[own] = _at(
                        function, model.distribution, x, params, points[which], group[own], sized
                    )

    list(map_in_order(fill, range(0, length, _TASK)))
    return found


def runs_of(place: np.ndarray) -> list[tuple[int, slice | np.ndarray]]:
    """Each place that occurs, with the rows that have it."""
    if (least := int(place.min())) == place.max():
        return [(least, slice(None))]
    order = place.argsort(kind="stable")
    runs = np.split(order, 1 + np.flatnonzero(np.diff(place[order])))
    return [(int(place[rows[0]]), rows) for rows in runs]


def _at(
    function: Function,
    family: Distribution,
    x: Floats,
    params: Floats,
    is_point: Mask,
    group: np.ndarray,
    size: Floats | None,
) -> Floats:
    own: Sequence[Floats] = [values.take(group, mode="wrap") for values in params]
    if size is not None and family.row_size:
        family, own = family.for_rows(size, *own)
    if isinstance(function, int):
        return np.where(family.support.excludes(x), np.nan, family.membership(function, x, *own))
    if function == "logpdf":
        value = family.logpdf(x, *own)
        if not (family.support.spans(x.min(), x.max()) and not family.support.whole):
            value = np.where(family.support.excludes(x), -np.inf, value)
    else:
        value = (family.survival if function == "sf" else family.cdf)(x, *own)
    if is_point.any():
        at = family.ppf(np.array(0.5), *own)
        spike = np.where(x == at, np.inf, -np.inf)
        value = np.where(
            is_point[group], {"cdf": x >= at, "sf": x < at, "logpdf": spike}[function], value
        )
    is_unknown = np.isnan(x if size is None else x + size)
    if isinstance(family, Exceedances):
        is_unknown |= x < family.tail.support.lower
    return np.where(is_unknown, np.nan, value) if is_unknown.any() else value


def _reading(model: Likelihood) -> object:
    """Models that share this read a column alike."""
    return id(model) if model.support is LABELS else model.sample.binding.strays


def _values(model: Likelihood, source: FrameSource, name: Hashable, function: Function) -> Reader:
    """As the model's distribution takes them. A cell that is a range has no one value."""
    column, sample = source.column(name), model.sample
    kind = column.kind
    if isinstance(model, Labelled) and (numbered := model.numbers_of) is not None:
        codes, labels = pd.factorize(column.original)
        lookup = np.array([*map(numbered, labels), np.nan], float)
        if function != "logpdf":  # a label that the fit has not seen has no place in the order
            lookup[np.isinf(lookup)] = np.nan
        return lambda start, stop: lookup.take(codes[start:stop])
    if kind is Kind.LABELS and model.support is not LABELS:
        lower, upper = source.ranges_in(name).ends
        return lambda start, stop: np.where(
            lower[start:stop] == upper[start:stop], lower[start:stop], np.nan
        )
    if kind not in (Kind.NUMBERS, Kind.FLAGS) and not (kind is Kind.DURATIONS and sample.unit):
        fitted = "durations" if sample.unit else "numbers"
        raise DataError(f"Column {name!r} holds {kind.value}, but the fit is of {fitted}.")
    if strays := [stray.value for stray in sample.binding.strays]:
        return lambda start, stop: _without(strays, column.read_doubles(start, stop))
    return column.read_doubles


def _without(strays: list[float], x: Floats) -> Floats:
    return np.where(np.isin(x, strays), np.nan, x)


def _numbers(source: FrameSource, size: Hashable | float) -> Reader:
    if isinstance(size, float):
        return lambda start, stop: np.full(stop - start, size)
    column: Column = source.column(size)
    if column.kind not in (Kind.NUMBERS, Kind.FLAGS, Kind.DURATIONS):
        raise DataError(f"Column {size!r} holds {column.kind.value}, and not numbers.")
    return lambda start, stop: _without_negatives(column.read_doubles(start, stop))


def _without_negatives(sizes: Floats) -> Floats:
    return np.where(sizes >= 0, sizes, np.nan)
