"""The members of a fit that describe a distribution."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mlepipe.arrays import Floats
from mlepipe.estimation import soundness
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.fit import Fit
from mlepipe.results.foreign import takes_polars
from mlepipe.results.parts import ModelPart
from mlepipe.results.plots import PlotKind
from mlepipe.results.questions import Answering
from mlepipe.results.rows import Size, Table, as_series, memberships, scored_rows
from mlepipe.results.scoring import Function

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Candidates: TypeAlias = bool | Iterable[str]


class DistributionFit(Fit, Answering):
    """A family fitted to one column. It never changes, and each parameter is also an attribute."""

    _model: Likelihood
    _rivals: Sequence[Estimates]

    def __init__(
        self,
        estimates: Estimates,
        remarks: Sequence[str] = (),
        verdict: str | None = None,
        rivals: Sequence[Estimates] = (),
    ) -> None:
        """An automatic choice knows its `verdict`, and the `rivals` that fit about as well."""
        super().__init__(estimates, remarks)
        self._remember(rivals=rivals)
        if verdict is not None:
            self._remember(verdict=verdict)

    @property
    def verdict(self) -> str:
        """How well the family suits the data, such as "fits well". Empty for labels, which cannot
        misfit, and where nothing of the rows was kept to judge by."""
        return self._verdict

    @cached_property
    def _verdict(self) -> str:
        from mlepipe.results.verdict import words_for

        with self._reading():
            return str(words_for(self._estimates)[0])

    @property
    def dist(self) -> Any:
        """The frozen `scipy.stats` distribution; on a boundary, the limiting one."""
        with np.errstate(all="ignore"):
            return self._model.distribution.frozen(*self._estimates.params[:, 0].tolist())

    @property
    def mean(self) -> float:
        """The mean of the fitted distribution."""
        return self._mean_and_variance()[0]

    @property
    def variance(self) -> float:
        """The variance of the fitted distribution."""
        return self._mean_and_variance()[1]

    def _mean_and_variance(self) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            return self._model.distribution.mean_and_variance(
                *self._estimates.params[:, 0].tolist()
            )

    def _asked(self) -> tuple[Sequence[ModelPart], None]:
        first = np.zeros(1, np.intp)
        return [ModelPart(self._estimates, first, first, rivals=self._rivals)], None

    @overload
    def cdf(self, x: Table, *, exposure: Size = None, trials: Size = None) -> pd.Series: ...
    @overload
    def cdf(self, x: float, *, exposure: Size = None, trials: Size = None) -> float: ...
    @overload
    def cdf(self, x: ArrayLike, *, exposure: Size = None, trials: Size = None) -> Floats: ...
    @takes_polars
    def cdf(self, x: Any, *, exposure: Size = None, trials: Size = None) -> Any:
        """P(X ≤ x): of numbers, a Series, or a frame that holds the fitted column."""
        return self._scored("cdf", x, exposure=exposure, trials=trials)

    @overload
    def sf(self, x: Table, *, exposure: Size = None, trials: Size = None) -> pd.Series: ...
    @overload
    def sf(self, x: float, *, exposure: Size = None, trials: Size = None) -> float: ...
    @overload
    def sf(self, x: ArrayLike, *, exposure: Size = None, trials: Size = None) -> Floats: ...
    @takes_polars
    def sf(self, x: Any, *, exposure: Size = None, trials: Size = None) -> Any:
        """P(X > x), of whatever `cdf` takes: `df.assign(tail=fit.sf)`."""
        return self._scored("sf", x, exposure=exposure, trials=trials)

    @overload
    def logpdf(self, x: Table, *, exposure: Size = None, trials: Size = None) -> pd.Series: ...
    @overload
    def logpdf(self, x: float, *, exposure: Size = None, trials: Size = None) -> float: ...
    @overload
    def logpdf(self, x: ArrayLike, *, exposure: Size = None, trials: Size = None) -> Floats: ...
    @takes_polars
    def logpdf(self, x: Any, *, exposure: Size = None, trials: Size = None) -> Any:
        """The log of the density, or of a count's or label's probability. Takes what `cdf` does."""
        return self._scored("logpdf", x, exposure=exposure, trials=trials)

    @takes_polars
    def membership(self, x: Any, *, exposure: Size = None, trials: Size = None) -> pd.DataFrame:
        """Each value's probability of having come from each component of a mixture."""
        rows = x if isinstance(x, pd.Series | pd.DataFrame) else as_series(x)
        scored = partial(self._scored, x=rows, exposure=exposure, trials=trials)
        return memberships(self._asked()[0], scored)

    def _scored(self, function: Function, x: Any, **sizes: Size) -> Any:
        parts, name = self._asked()[0], self._model.sample.name
        if isinstance(x, pd.Series | pd.DataFrame):
            return scored_rows(function, parts, x, name, sizes)
        found = scored_rows(function, parts, as_series(x), name, sizes).to_numpy()
        return found.reshape(np.shape(x)).copy() if np.ndim(x) else float(found[0])

    def _loglik_at(self, params: Floats) -> Floats:
        return soundness.loglik_at(self._estimates, params)

    def gof(self) -> pd.DataFrame:
        """Tests of fit, with p-values that allow for the estimated parameters."""
        from mlepipe.results.goodness import goodness_of_fit

        with self._reading():
            return goodness_of_fit(self._estimates.on_rows())

    @overload
    def plot(
        self, kind: PlotKind | None = None, ax: None = None, *, candidates: Candidates = False
    ) -> "Figure": ...
    @overload
    def plot(
        self, kind: PlotKind | None = None, ax: "Axes" = ..., *, candidates: Candidates = False
    ) -> "Axes": ...
    def plot(
        self,
        kind: PlotKind | None = None,
        ax: "Axes | None" = None,
        *,
        candidates: Candidates = False,
    ) -> "Figure | Axes":
        """The fit against the data. Without a `kind`: the density, the CDF and the quantiles.

        kind: "density", "cdf", "qq", "probability" (paper, with a band) or "return" (levels)
        ax: draws on these axes, over any earlier fit, and returns them
        candidates: other families to fit and draw too; True for an automatic choice's near ties
        """
        from mlepipe.results.plots.distribution import fit_figure, refitted

        names = () if isinstance(candidates, bool) else candidates
        with self._reading():
            each = (
                refitted(self._estimates, n) for n in ([names] if isinstance(names, str) else names)
            )
            return fit_figure(
                self._estimates, self._rivals if candidates is True else [*each], kind, ax
            )
