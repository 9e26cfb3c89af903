"""The members of a fit that describe a distribution."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.estimation import soundness
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.fit import Fit
from mlepipe.results.parts import Part
from mlepipe.results.questions import Questions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DistributionFit(Fit, Questions):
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
        self.__dict__["_rivals"] = rivals
        if verdict is not None:
            self.__dict__["_verdict"] = verdict

    @property
    def verdict(self) -> str:
        """How well the family suits the data, such as "fits well". Empty for labels, which cannot
        misfit, and where nothing of the rows was kept to judge by."""
        return self._verdict

    @cached_property
    def _verdict(self) -> str:
        from mlepipe.results.verdict import judge

        if not self._model.sample.can_reread:
            return ""
        with self._reading():
            return str(judge(self._estimates).words(chosen=False)[0])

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

    def _asked(self) -> tuple[Sequence[Part], None]:
        first = np.zeros(1, np.intp)
        return [Part(self._estimates, first, first, rivals=self._rivals)], None

    def _loglik_at(self, params: Floats) -> Floats:
        return soundness.loglik_at(self._estimates, params)

    def gof(self) -> pd.DataFrame:
        """Tests of fit, with p-values that allow for the estimated parameters."""
        from mlepipe.results.goodness import goodness_of_fit

        with self._reading():
            return goodness_of_fit(self._estimates.on_rows())

    def plot(self) -> "Figure":
        """The fitted density, CDF and quantiles against the data."""
        from mlepipe.results import plots

        with self._reading():
            return plots.distribution_figure(self._estimates.on_rows())
