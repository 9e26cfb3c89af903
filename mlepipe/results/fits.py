"""The results of fitting by group, or of fitting several columns."""

import html
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias, overload

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.errors import FitError, MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fit import DEFAULT_LEVEL, Fit, checked_level
from mlepipe.results.group_scoring import Columns, GroupScoring
from mlepipe.results.parts import ModelPart, places_of
from mlepipe.results.plots import PlotKind
from mlepipe.results.stored.approximation import NormalApproximation
from mlepipe.sources.columns import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mlepipe.results.equality import Pooled

Keys: TypeAlias = Iterable[Hashable] | None
_SHOWN_ROWS, _DRAWN_GROUPS = 12, 10


class Fits(GroupScoring, Mapping[Hashable, Fit]):
    """One fit for each group. It maps the key of each group that has a fit to its `Fit`.

    Tables have a row for every group, with NaN where it has no fit; `to_frame()` says why.
    """

    _table: pd.DataFrame

    def __init__(
        self,
        parts: Sequence[ModelPart],
        index: pd.Index,
        kind: type[Fit] = DistributionFit,
        name: Hashable = None,
        table: pd.DataFrame | None = None,
    ) -> None:
        """At most one of the `parts` has a fit for any row of the `index`. `kind` is the class of
        a group's fit. By default the `name` and the `table` follow from the parts."""
        name = parts[0].estimates.model.sample.name if name is None and parts else name
        table = tables.of_parts(parts, index) if table is None else table
        self._remember(parts=parts, table=table, index=index, kind=kind, name=name)
        self._release()

    @classmethod
    def of(cls, estimates: Estimates, kind: type[Fit] | None = None) -> Self:
        """Of one model for all groups. A regression must name its `kind`."""
        groups, index = tables.groups_of(estimates.model.sample, estimates.n + estimates.missing)
        kind = kind or (DistributionFit if isinstance(estimates.model, Likelihood) else Fit)
        return cls([ModelPart(estimates, groups, np.arange(len(groups)))], index, kind)

    @classmethod
    def of_columns(cls, each: Mapping[Hashable, "Fits"], is_grouped: bool) -> Self:
        """One below the other. The keys are the column, and then any group."""
        columns = pd.Index(list(each), name="column", tupleize_cols=False)
        parts: list[ModelPart] = []
        keys: list[pd.Index] = []
        for place, fits in enumerate(each.values()):
            start, column = sum(map(len, keys)), columns[[place]]
            parts += [part._replace(rows=part.rows + start) for part in fits._parts]
            keys.append(tables.crossed(column, fits._index) if is_grouped else column)
        index = keys[0].append(keys[1:]) if is_grouped else columns
        return cls(parts, index, name=Columns(each))

    __eq__, __hash__ = object.__eq__, object.__hash__

    def to_json(self) -> str:
        """Strict JSON without the rows, which `mlepipe.from_json` reads in every later release."""
        from mlepipe.results.stored.groups import to_json

        with self._reading():
            return to_json(self)

    def _release(self) -> None:
        for part in self._parts:
            part.estimates.model.sample.release()

    # One group.

    @cached_property
    def _places(self) -> np.ndarray:
        """By row: its place in `_fitted`, or -1, and its group there."""
        return places_of(self._fitted, len(self._index))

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
        return self._fit_at(self._row_of(key))

    def _fit_at(self, row: int) -> Any:
        place, group = self._places[:, row].tolist()
        if place < 0:
            raise self._failure(row)
        part = self._fitted[place]
        with np.errstate(all="ignore"):
            estimates = part.estimates.of_group(group)
            fit = self._kind(estimates, part.remarks(group))
        fit._remember(group=partial(self._group_title, row), **part.known(group))
        return fit

    def _group_title(self, row: int) -> str:
        key = self._key_at(row)
        keys = zip(self._index.names, key if self._index.nlevels > 1 else [key], strict=True)
        named = list(keys)[isinstance(self._name, Columns) :]
        return ", ".join(f"{'key' if name is None else name} = {shown(key)}" for name, key in named)

    def _key_at(self, row: int) -> Any:
        return self._index[row : row + 1].tolist()[0]

    def _failure(self, row: int) -> MleError:
        own = (p.estimates.errors.get(g) for p in self._parts for g in p.groups[p.rows == row])
        kind = next((type(error) for error in own if error is not None), FitError)
        reason = str(self._table["reason"].iloc[row]).rstrip(".")
        return kind(f"Group {self._key_at(row)!r} has no fit: {reason}.")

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
            if name in ("mean", "variance") and issubclass(self._kind, DistributionFit):
                return self._moment(name)
            if hasattr(self._kind, name):
                raise AttributeError(f"{name} belongs to the fit of one group: fits[key].{name}.")
        raise AttributeError(f"These fits have no member {name!r}.")

    def _moment(self, name: str) -> pd.Series:
        values = np.full(len(self._index), np.nan)
        with np.errstate(all="ignore"):
            for estimates, groups, rows, *_ in self._fitted:
                family, params = estimates.model.distribution, estimates.params[:, groups]
                if name == "mean":
                    values[rows] = np.where(np.isnan(mean := family.mean(*params)), np.inf, mean)
                else:
                    values[rows] = [family.mean_and_variance(*own)[1] for own in params.T.tolist()]
        return pd.Series(values, self._index, name=name)

    def __dir__(self) -> list[str]:
        columns = (name for name in (*self._names, *self._table.columns) if name.isidentifier())
        return [*super().__dir__(), *columns]

    @property
    def notes(self) -> pd.Series:
        """The notes of each group, as its `Fit` has them."""
        return pd.Series(self._notes, self._index, name="notes", copy=True)

    @cached_property
    def _notes(self) -> np.ndarray:
        notes = np.empty(len(self._index), object)
        notes.fill(())
        for estimates, groups, rows, remarks, *_ in self._fitted:
            shared, shape = estimates.model.sample.notes, estimates.n.shape
            own = [(np.broadcast_to(mask, shape), text) for mask, text in estimates.remarks()]
            for group, row in zip(groups.tolist(), rows.tolist(), strict=True):
                texts = (text for mask, text in own if mask[group])
                notes[row] = (*remarks(group), *shared, *texts)
        return notes

    @property
    def verdict(self) -> pd.Series:
        """How well each group's family suits it, as `Fit.verdict` says. Empty without a fit."""
        return pd.Series(self._verdicts, self._index, name="verdict", copy=True)

    @cached_property
    def _verdicts(self) -> np.ndarray:
        from mlepipe.results.verdict import words_for

        if "verdict" in self._table:
            return self._table["verdict"].to_numpy(object)
        words = np.full(len(self._index), "", object)
        with self._reading():
            for estimates, groups, rows, *_ in self._asked()[0]:
                words[rows] = words_for(estimates)[groups]
        return words

    def conf_int(self, level: float = DEFAULT_LEVEL) -> pd.DataFrame:
        """Confidence intervals by group and parameter, as `Fit.conf_int` gives them."""
        checked_level(level)
        with self._reading():
            found = [part.estimates.intervals(level) for part in self._fitted]
        lower, upper = (self._by_parameter(ends[side] for ends in found) for side in (0, 1))
        index = tables.crossed(self._index, pd.Index(self._names, name="parameter"))
        table = pd.DataFrame({"lower": lower.ravel(), "upper": upper.ravel()}, index)
        models = (part.estimates.model for part in self._fitted)
        stored = (model for model in models if isinstance(model, NormalApproximation))
        if notes := [*dict.fromkeys(note for m in stored for note in m.caveats(level, False))]:
            table.attrs["notes"] = notes
        if len({tuple(part.estimates.model.names) for part in self._fitted}) < 2:
            return table
        return table[self.params.notna().to_numpy().ravel()]  # each has its own family's

    def test_equal(self) -> pd.Series:
        """The likelihood-ratio test that all groups with a fit share one: statistic, df, pvalue."""
        from mlepipe.results.equality import equality_test

        with self._reading():
            return equality_test(self._fitted, self._pooled, len(self._index))

    @cached_property
    def _pooled(self) -> "Pooled":
        from mlepipe.results.equality import pooled_fit

        return pooled_fit(self._fitted)

    @overload
    def plot(
        self, kind: PlotKind | None = None, ax: None = None, *, groups: Keys = None
    ) -> "Figure": ...
    @overload
    def plot(
        self, kind: PlotKind | None = None, ax: "Axes" = ..., *, groups: Keys = None
    ) -> "Axes": ...
    def plot(
        self, kind: PlotKind | None = None, ax: "Axes | None" = None, *, groups: Keys = None
    ) -> "Figure | Axes":
        """The groups laid over each other, with the `kind` and `ax` of a single fit's plot.

        groups: the keys of those to draw; by default the ten that have the most rows
        """
        from mlepipe.results.plots.distribution import groups_figure

        if not issubclass(self._kind, DistributionFit):
            raise MleError("These fits are drawn one group at a time: fits[key].plot().")
        if groups is None:
            fitted = np.flatnonzero(self._places[0] >= 0)
            largest = np.argsort(-self._table["n"].to_numpy()[fitted], kind="stable")
            groups = self._index[np.sort(fitted[largest[:_DRAWN_GROUPS]])]
            more = f", the {_DRAWN_GROUPS} largest drawn" * (len(fitted) > _DRAWN_GROUPS)
        else:
            groups, more = [groups] if isinstance(groups, str) else groups, ""
        each = {key: self[key]._estimates for key in groups}
        if not each:
            raise MleError("There is no fitted group to draw.")
        with self._reading():
            return groups_figure(each, self._title() + more, kind, ax)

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
