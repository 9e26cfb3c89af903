"""The results of fitting by group, or of fitting several columns."""

import html
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.errors import FitError, MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fit import DEFAULT_LEVEL, Fit, checked_level
from mlepipe.results.parts import Part
from mlepipe.results.questions import Questions

_SHOWN_ROWS = 12


class Fits(Questions, Mapping[Hashable, Fit]):
    """One fit for each group. It maps the key of each group that has a fit to its `Fit`.

    Tables have a row for every group, with NaN where it has no fit; `to_frame()` says why.
    """

    _parts: Sequence[Part]
    _index: pd.Index
    _kind: type[Fit]
    _table: pd.DataFrame
    _name: Hashable  # of the column

    def __init__(self, estimates: Estimates, kind: type[Fit] | None = None) -> None:
        """`kind` is the class of a group's fit, which a regression must name."""
        sample = estimates.model.sample
        groups, index = tables.groups_of(sample, estimates.n + estimates.missing)
        kind = kind or (DistributionFit if isinstance(estimates.model, Likelihood) else Fit)
        table = tables.group_table(estimates, groups, index)
        self._hold([Part(estimates, groups, np.arange(len(groups)))], table, kind, sample.name)

    @classmethod
    def joined(
        cls, parts: Sequence[Part], table: pd.DataFrame, kind: type[Fit], name: Hashable
    ) -> Self:
        """Of several models, at most one of which has a fit for any row of the `table`."""
        fits = cls.__new__(cls)
        fits._hold(parts, table, kind, name)
        return fits

    @classmethod
    def stacked(cls, each: Sequence["Fits"], index: pd.Index, name: Hashable) -> Self:
        """One below the other, under a new index."""
        starts = np.cumsum([0, *(len(fits._index) for fits in each)])
        parts = [
            part._replace(rows=part.rows + start)
            for fits, start in zip(each, starts, strict=False)
            for part in fits._parts
        ]
        table = tables.stacked([fits._table for fits in each], index)
        return cls.joined(parts, table, each[0]._kind, name)

    def _hold(
        self, parts: Sequence[Part], table: pd.DataFrame, kind: type[Fit], name: Hashable
    ) -> None:
        self.__dict__.update(_parts=parts, _table=table, _index=table.index, _kind=kind, _name=name)
        self._release()

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("Fits never change. To hold a parameter fixed, pass it to the fit.")

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __copy__(self) -> "Fits":
        return self

    def __deepcopy__(self, memo: Any) -> "Fits":
        return self

    def _release(self) -> None:
        for part in self._parts:
            part.estimates.model.sample.release()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            self._release()

    # One group.

    @cached_property
    def _fitted(self) -> list[Part]:
        return [part for part in map(Part.fitted, self._parts) if len(part.rows)]

    @cached_property
    def _places(self) -> np.ndarray:
        """By row: its place in `_fitted`, or -1, and its group there."""
        places = np.full((2, len(self._index)), -1)
        for place, part in enumerate(self._fitted):
            places[0, part.rows], places[1, part.rows] = place, part.groups
        return places

    def _row_of(self, key: Hashable) -> int:
        index = self._index
        is_whole = index.nlevels == 1 or (isinstance(key, tuple) and len(key) == index.nlevels)
        spellings = [key]
        if pd.api.types.is_scalar(key) and pd.isna(key):
            spellings = list(index[index.isna()]) if is_whole else []
        for spelling in spellings if is_whole else ():
            try:
                found = index.get_loc(spelling)
            except (KeyError, TypeError, pd.errors.InvalidIndexError):
                break
            rows = [found] if isinstance(found, int | np.integer) else np.arange(len(index))[found]
            if len(rows) == 1:
                return int(rows[0])
        shown = ", ".join(map(repr, index[:3])) + (", …" if len(index) > 3 else "")
        raise KeyError(f"There is no group {key!r}. The groups are {shown}.")

    def __getitem__(self, key: Hashable) -> Any:
        """The group's `Fit`. For a group without one, raises the reason."""
        row = self._row_of(key)
        place, group = self._places[:, row].tolist()
        if place < 0:
            raise self._failure(row)
        part = self._fitted[place]
        with np.errstate(all="ignore"):
            return self._kind(
                part.estimates.of_group(group), part.remarks(group), **part.known(group)
            )

    def _failure(self, row: int) -> MleError:
        own = (p.estimates.errors.get(g) for p in self._parts for g in p.groups[p.rows == row])
        kind = next((type(error) for error in own if error is not None), FitError)
        reason = str(self._table["reason"].iloc[row]).rstrip(".")
        return kind(f"Group {self._index[row : row + 1].tolist()[0]!r} has no fit: {reason}.")

    def __contains__(self, key: object) -> bool:
        try:
            return isinstance(key, Hashable) and bool(self._places[0, self._row_of(key)] >= 0)
        except KeyError:
            return False

    def get(self, key: Hashable, default: Any = None) -> Any:
        return super().get(key, default) if key in self else default

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._index[self._places[0] >= 0])

    def __len__(self) -> int:
        return sum(len(part.rows) for part in self._fitted)

    # All groups.

    def _asked(self) -> tuple[Sequence[Part], pd.Index]:
        if not issubclass(self._kind, Questions):
            raise MleError("This needs a fitted distribution, which these fits do not have.")
        return self._fitted, self._index

    def to_frame(self) -> pd.DataFrame:
        """A row for each group: its family, counts, parameters, errors, criteria and status."""
        return self._table.copy()

    @cached_property
    def _names(self) -> list[str]:
        parts = self._fitted or self._parts[:1]
        return list(dict.fromkeys(name for part in parts for name in part.estimates.model.names))

    def _by_parameter(self, figures: Iterable[Floats]) -> Floats:
        """By row and parameter, from each fitted part's figures by parameter and group."""
        table = np.full((len(self._index), len(self._names)), np.nan)
        for part, values in zip(self._fitted, figures, strict=True):
            columns = [self._names.index(name) for name in part.estimates.model.names]
            table[part.rows[:, None], columns] = values[:, part.groups].T
        return table

    @property
    def params(self) -> pd.DataFrame:
        """A row for each group, and a column for each parameter."""
        return pd.DataFrame(
            self._by_parameter(part.estimates.params for part in self._fitted),
            self._index,
            self._names,
        )

    @property
    def se(self) -> pd.DataFrame:
        """Standard errors, laid out as `params`."""
        return pd.DataFrame(
            self._by_parameter(part.estimates.se for part in self._fitted), self._index, self._names
        )

    def __getattr__(self, name: str) -> pd.Series:
        """A parameter, or another column of `to_frame()`, by group."""
        if not name.startswith("_"):
            if name in self._names:
                return self.params[name]
            if name in self._table.columns:
                return self._table[name].copy()
            if name == "n_censored":
                return pd.Series(0, self._index, name=name)
            if hasattr(self._kind, name):
                raise AttributeError(f"{name} belongs to the fit of one group: fits[key].{name}.")
        raise AttributeError(f"These fits have no member {name!r}.")

    def __dir__(self) -> list[str]:
        columns = (name for name in (*self._names, *self._table.columns) if name.isidentifier())
        return [*super().__dir__(), *columns]

    @property
    def notes(self) -> pd.Series:
        """The notes of each group, as its `Fit` has them."""
        notes = np.empty(len(self._index), object)
        notes.fill(())
        for estimates, groups, rows, remarks, *_ in self._fitted:
            shared, shape = estimates.model.sample.notes, estimates.n.shape
            own = [(np.broadcast_to(mask, shape), text) for mask, text in estimates.remarks()]
            for group, row in zip(groups.tolist(), rows.tolist(), strict=True):
                texts = (text for mask, text in own if mask[group])
                notes[row] = (*remarks(group), *shared, *texts)
        return pd.Series(notes, self._index, name="notes")

    def conf_int(self, level: float = DEFAULT_LEVEL) -> pd.DataFrame:
        """Confidence intervals by group and parameter, as `Fit.conf_int` gives them."""
        checked_level(level)
        with self._reading():
            found = [part.estimates.intervals(level) for part in self._fitted]
        lower, upper = (self._by_parameter(ends[side] for ends in found) for side in (0, 1))
        index = tables.crossed(self._index, pd.Index(self._names, name="parameter"))
        table = pd.DataFrame({"lower": lower.ravel(), "upper": upper.ravel()}, index)
        if len({tuple(part.estimates.model.names) for part in self._fitted}) < 2:
            return table
        return table[self.params.notna().to_numpy().ravel()]  # each has its own family's

    def _title(self) -> str:
        families = {part.estimates.model.name for part in self._fitted or self._parts}
        family = f"{families.pop()} fits" if len(families) == 1 else "Fits"
        keys = " and ".join(repr(name) for name in self._index.names if name is not None)
        failed = len(self._index) - len(self)
        return (
            f"{family} of {self._name!r}{keys and ' by ' + keys}: "
            f"{len(self._index):,} groups" + (f", {failed:,} without a fit" if failed else "")
        )

    def __repr__(self) -> str:
        text = self._table.to_string(max_rows=_SHOWN_ROWS, max_colwidth=40, na_rep="-")
        return "\n".join([self._title(), text, *self._table.attrs.get("notes", ())])

    def _repr_html_(self) -> str:
        table = self._table.to_html(max_rows=_SHOWN_ROWS, na_rep="–", border=0)
        footer = "<br>".join(map(html.escape, self._table.attrs.get("notes", ())))
        return f"<div><strong>{html.escape(self._title())}</strong>{table}<p>{footer}</p></div>"
