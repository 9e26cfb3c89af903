"""The result of fitting one model to one column."""

import html
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Model
from mlepipe.results import tables
from mlepipe.results.foreign import columns_of
from mlepipe.results.stored.approximation import NormalApproximation
from mlepipe.results.unchanging import Unchanging

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_LEVEL = 0.95


class Fit(Unchanging):
    """A maximum-likelihood fit. It never changes, and each parameter is also an attribute.

    Tables are built only when asked for. A member that must read the data again first checks that
    the data has not changed; a stored or pickled fit holds no data.
    """

    _estimates: Estimates
    _model: Model
    _remarks: Sequence[str]
    _group: Callable[[], str] = str  # for one of `Fits`, says which it is

    def __init__(self, estimates: Estimates, remarks: Sequence[str] = ()) -> None:
        if estimates.errors:
            raise estimates.errors[0]
        model = estimates.model
        remarks = (*remarks, *model.sample.notes)
        self._remember(estimates=estimates, model=model, remarks=remarks)
        model.sample.release()

    def __getattr__(self, name: str) -> float:
        if not name.startswith("_") and name in (names := self._model.names):
            return float(self._estimates.params[names.index(name), 0])
        raise AttributeError(f"This fit has no member {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._model.names)]

    def to_json(self) -> str:
        """Strict JSON without the rows, which `mlepipe.from_json` reads in every later release."""
        return self._json

    @cached_property
    def _json(self) -> str:
        from mlepipe.results.stored.fits import to_json

        intervals = verdict = None
        with suppress(MleError):  # the data has changed or gone; all else can still be stored
            intervals = self._default_intervals
        with suppress(MleError, OSError):
            verdict = getattr(self, "_verdict", None)
        with self._reading():
            return to_json(self._estimates, self.notes, intervals, verdict)

    def _columns_read(self) -> list[Hashable]:
        return columns_of(self._estimates)

    def _release(self) -> None:
        self._model.sample.release()

    @property
    def family(self) -> str:
        return self._model.name

    @property
    def n(self) -> int:
        """Observations used: the sum of the weights."""
        return int(self._estimates.n[0])

    @property
    def n_missing(self) -> int:
        """Rows dropped for a missing value."""
        return int(self._estimates.missing[0])

    @property
    def n_censored(self) -> int:
        """Those of the `n` observations that were not seen exactly."""
        return int(self._estimates.n_censored[0])

    @property
    def unit(self) -> str | None:
        """For a column of durations "seconds", and otherwise None."""
        return self._model.sample.unit

    @property
    def notes(self) -> tuple[str, ...]:
        return self._notes

    @cached_property
    def _notes(self) -> tuple[str, ...]:
        return (*self._remarks, *self._estimates.notes(0))

    @property
    def _labels(self) -> pd.Index:
        return pd.Index(self._model.names)

    @property
    def params(self) -> pd.Series:
        return pd.Series(self._estimates.params[:, 0], self._labels, name="estimate", copy=True)

    @property
    def se(self) -> pd.Series:
        """Standard errors; NaN for a fixed parameter."""
        return pd.Series(self._estimates.se[:, 0], self._labels, name="se", copy=True)

    @property
    def cov(self) -> pd.DataFrame:
        return pd.DataFrame(self._covariance, self._labels, self._labels, copy=True)

    @cached_property
    def _covariance(self) -> np.ndarray:
        with self._reading():
            return self._estimates.covariance()[:, :, 0]

    def conf_int(self, level: float = DEFAULT_LEVEL) -> pd.DataFrame:
        """Confidence intervals: exact where an exact one exists, else by profile likelihood."""
        bounds = self._default_intervals if level == DEFAULT_LEVEL else self._intervals(level)
        return self._noted(pd.DataFrame(bounds, self._labels, ["lower", "upper"], copy=True), level)

    def _noted(self, table: pd.DataFrame, level: float, joint: bool = False) -> pd.DataFrame:
        """Says so if its intervals are approximate. `joint` ones rest on all parameters at once."""
        model = self._model
        if isinstance(model, NormalApproximation) and (notes := model.caveats(level, joint)):
            table.attrs["notes"] = notes
        return table

    @cached_property
    def _default_intervals(self) -> np.ndarray:
        return self._intervals(DEFAULT_LEVEL)

    def _intervals(self, level: float) -> np.ndarray:
        with self._reading():
            return np.hstack(self._estimates.intervals(checked_level(level)))

    @property
    def loglik(self) -> float:
        """The log-likelihood at `params`, with every constant."""
        return float(self._estimates.loglik[0])

    @property
    def aic(self) -> float:
        return float(self._estimates.criteria()["aic"][0])

    @property
    def bic(self) -> float:
        return float(self._estimates.criteria()["bic"][0])

    def loglik_at(self, /, **params: float) -> float:
        """The log-likelihood of the same data at other values; those left out stay as fitted."""
        model, best = self._model, self._estimates.params
        fitted = dict(zip(model.names, best[:, 0], strict=True))
        given = {
            name: value if fitted.get(name) == value else model.check_value(name, value)
            for name, value in params.items()
        }
        values = model.changed(best, given)
        if np.array_equal(values, best):
            return self.loglik
        with self._reading():
            return float(self._loglik_at(values)[0])

    def _loglik_at(self, params: Floats) -> Floats:
        return self._model.loglik_at(params)

    def to_frame(self) -> pd.DataFrame:
        """One row: the family, the counts, each parameter and its error, and the criteria."""
        return tables.as_frame(tables.result_columns(self._estimates), [0], pd.RangeIndex(1))

    def plot_loglik(self, *names: str) -> "Figure":
        """The log-likelihood around its maximum: a curve for one parameter, contours for two.

        Without `names`, the first two free parameters are shown. The others stay as fitted.
        """
        from mlepipe.results.plots.likelihood import likelihood_figure

        with self._reading():
            return likelihood_figure(self._estimates, names)

    def _summary(self) -> pd.DataFrame:
        """The table of the repr."""
        table = pd.concat([self.params, self.se], axis=1)
        with suppress(MleError):  # the data has changed or gone
            table[["95% lower", "95% upper"]] = self.conf_int()
        return table

    def _title(self) -> str:
        missing = f", {self.n_missing:,} missing" if self.n_missing else ""
        censored = f", {self.n_censored:,} censored" if self.n_censored else ""
        column = repr(self._model.sample.name) + (f" in {self.unit}" if self.unit else "")
        column += f" where {group}" if (group := self._group()) else ""
        return f"{self.family} fit of {column}: n = {self.n:,}{censored}{missing}"

    def _footer(self) -> list[str]:
        figures = f"loglik {self.loglik:.8g}   aic {self.aic:.8g}   bic {self.bic:.8g}"
        held = ", ".join(self._model.fixed)
        return [figures, *([f"Held fixed: {held}."] if held else []), *self.notes]

    def __repr__(self) -> str:
        table = self._summary().rename(index=_printable)
        text = table.to_string(float_format="{:.6g}".format, na_rep="-")
        return "\n".join([self._title(), text, *self._footer()])

    def _repr_html_(self) -> str:
        table = self._summary().to_html(float_format="{:.6g}".format, na_rep="–", border=0)
        footer = "<br>".join(map(html.escape, self._footer()))
        return f"<div><strong>{html.escape(self._title())}</strong>{table}<p>{footer}</p></div>"


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise MleError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return level


def _printable(label: str) -> str:
    return label if label.isprintable() else repr(label)[1:-1]
