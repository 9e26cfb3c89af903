"""The members of `Fits` that hold each row against its own group's fit."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import MleError
from mlepipe.results import tables
from mlepipe.results.fit import Fit
from mlepipe.results.foreign import columns_of, takes_polars
from mlepipe.results.parts import ModelPart, places_of
from mlepipe.results.questions import Answering
from mlepipe.results.rows import Size, Table, as_series, memberships, scored_rows
from mlepipe.results.scoring import Function, Reader, runs_of
from mlepipe.sources.by import Key
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.matching import keys_for, places_in


class Columns(tuple[Hashable, ...]):
    """The name of fits that are of several columns. One column's name may be a tuple too."""


class GroupScoring(Answering):
    _parts: Sequence[ModelPart]
    _index: pd.Index
    _kind: type[Fit]
    _name: Hashable  # of the column

    @cached_property
    def _fitted(self) -> list[ModelPart]:
        return [part for part in map(ModelPart.fitted, self._parts) if len(part.rows)]

    def _asked(self) -> tuple[Sequence[ModelPart], pd.Index]:
        if not issubclass(self._kind, Answering):
            raise MleError("This needs a fitted distribution, which these fits do not have.")
        return self._fitted, self._index

    @takes_polars
    def cdf(self, x: Any, *, by: Key = None, exposure: Size = None, trials: Size = None) -> Any:
        """P(X ≤ x) for each row of a frame under its own group's fit; NaN without one.

        `by` gives the rows' keys, if the frame does not hold them as the fitted one did. Plain
        numbers without `by` are held against every group.
        """
        return self._scored("cdf", x, by, exposure=exposure, trials=trials)

    @takes_polars
    def sf(self, x: Any, *, by: Key = None, exposure: Size = None, trials: Size = None) -> Any:
        """P(X > x), of whatever `cdf` takes: `df.assign(tail=fits.sf)`."""
        return self._scored("sf", x, by, exposure=exposure, trials=trials)

    @takes_polars
    def logpdf(self, x: Any, *, by: Key = None, exposure: Size = None, trials: Size = None) -> Any:
        """The log of the density, or of a count's or label's probability. Takes what `cdf` does."""
        return self._scored("logpdf", x, by, exposure=exposure, trials=trials)

    @takes_polars
    def membership(
        self, x: Any, *, by: Key = None, exposure: Size = None, trials: Size = None
    ) -> pd.DataFrame:
        """Each row's probability of having come from each component of its group's mixture."""
        scored = partial(self._scored, x=x, by=by, exposure=exposure, trials=trials)
        return memberships(self._asked()[0], scored)

    def _scored(self, function: Function, x: Any, by: Key, **sizes: Size) -> Table:
        parts, index = self._asked()
        if by is None and not isinstance(x, pd.Series | pd.DataFrame):
            values = as_series(x)
            each = values.take(np.tile(np.arange(len(values)), len(index)))
            places = np.arange(len(index)).repeat(len(values))
            found = scored_rows(
                function, parts, each, None, sizes, lambda _: lambda i, j: places[i:j]
            )
            return found.set_axis(tables.crossed(index, pd.Index(values)) if np.ndim(x) else index)
        rows = x if isinstance(x, pd.Series | pd.DataFrame) else as_series(x)
        if isinstance(by, pd.Series) and rows is not x and len(by) == len(rows):
            rows = rows.set_axis(by.index)
        if not isinstance(self._name, Columns):
            groups = partial(self._places_of_rows, index, by)
            return scored_rows(function, parts, rows, self._name, sizes, groups)
        if not isinstance(rows, pd.DataFrame):
            raise MleError("These fits are of several columns. Give a frame that holds them.")
        by_column = {}
        for column in self._name:
            own = np.flatnonzero(index.get_level_values(0).isin([column]))
            within = [p._replace(rows=p.rows - own[0]) for p in parts if p.rows[0] in own]
            grouped = (
                partial(self._places_of_rows, index[own].droplevel(0), by)
                if index.nlevels > 1
                else None
            )
            by_column[column] = scored_rows(function, within, rows, column, sizes, grouped)
        return pd.DataFrame(by_column)

    def _columns_read(self) -> list[Key]:
        own = (name for part in self._parts for name in columns_of(part.estimates))
        return [*own, *self._by, *(self._name if isinstance(self._name, Columns) else [self._name])]

    def _places_of_rows(self, index: pd.Index, by: Key, rows: FrameSource) -> Reader:
        fitted = self._parts[0].estimates.model.sample.rows if self._parts else None
        return places_in(index, keys_for(rows, by, self._by, fitted), rows)

    @cached_property
    def _by(self) -> Sequence[Key]:
        if not self._parts:
            return list(self._index.names)
        return self._parts[0].estimates.model.sample.rows.layout.reusable_keys()

    @takes_polars
    def predict(self, frame: pd.DataFrame, *, by: Key = None) -> pd.Series:
        """Each row's expected response under its own group's regression; NaN without one."""
        from mlepipe.results.regression.prediction import mean_at, predict

        if not hasattr(self._kind, "predict"):
            raise MleError("Only regressions predict. For a distribution, use cdf, sf or logpdf.")
        rows = self._places_of_rows(self._index, by, FrameSource(frame))(0, len(frame))
        places, groups = places_of(self._fitted).take(rows, axis=1, mode="clip")
        found = np.full(len(frame), np.nan)
        for place, own in runs_of(places) if len(frame) else ():
            if place >= 0:
                model, codes = self._fitted[place].estimates.model, groups[own]
                (size, eta), _ = predict(model, frame.iloc[own], False, groups=codes)
                found[own] = size * mean_at(model, eta, codes)
        return pd.Series(found, frame.index, name=self._name)
