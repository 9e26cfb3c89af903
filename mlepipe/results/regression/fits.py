"""The results of regressions."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mlepipe.estimation.regression.linear import Linear
from mlepipe.estimation.regression.model import Regression
from mlepipe.results.fit import DEFAULT_LEVEL, Fit, checked_level
from mlepipe.results.foreign import takes_polars
from mlepipe.results.regression import prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mlepipe.results.distribution_fit import DistributionFit


class RegressionFit(Fit):
    """A fitted regression. `conf_int` gives each coefficient ± a multiple of its standard error."""

    _model: Regression

    @property
    def coef(self) -> pd.Series:
        """`intercept` first, if there is one, then one entry for each term."""
        return self.params.iloc[: self._model.n_coef]

    @property
    def intercept(self) -> float:
        """0 for a fit through the origin."""
        return float(self._model.params[0, 0]) if self._model.intercept else 0.0

    @property
    def slope(self) -> float:
        """The coefficient of the only term."""
        if len(self._model.terms.each) != 1:
            raise AttributeError("slope")
        return float(self._model.params[self._model.n_coef - 1, 0])

    @property
    def tvalues(self) -> pd.Series:
        """Each coefficient divided by its standard error; NaN in an exact fit, where that is 0."""
        errors = self.se.iloc[: self._model.n_coef]
        return (self.coef / errors.where(errors > 0)).rename("t")

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, for the hypothesis that a coefficient is 0."""
        t = self.tvalues
        return pd.Series(2 * self._model.tail_area(np.abs(t.to_numpy())), t.index, name="p")

    def loglik_at(self, /, **params: float) -> float:
        """The log-likelihood at other values. `slope` stands for the only term."""
        model = self._model
        if "slope" in params and "slope" not in model.names and len(model.terms.each) == 1:
            params[model.names[model.n_coef - 1]] = params.pop("slope")
        return super().loglik_at(**params)

    @takes_polars
    def predict(self, frame: Any) -> pd.Series:
        """The expected response for each row of `frame`; NaN where a predictor is missing.

        With one predictor, its values alone will do.
        """
        (size, eta), index = prediction.predict(self._model, frame, with_error=False)
        mean = size * prediction.mean_at(self._model, eta)
        return pd.Series(mean, index, name=self._model.sample.name)

    def at(
        self, values: Mapping[Hashable, object] | pd.Series | None = None, /, **named: object
    ) -> "DistributionFit":
        """The response's distribution for one value of each predictor: `at(temp=130)`.

        It answers every question, with intervals that allow for all the estimated parameters.
        A mapping, or a row of a frame, takes names that are no keywords.
        """
        from mlepipe.results.regression.conditional import conditional_fit

        return conditional_fit(self._estimates, {} if values is None else dict(values), named)

    @property
    def formula(self) -> str | None:
        """As it was given to `regress`."""
        return self._model.terms.formula

    def plot(self) -> "Figure":
        """The data with the fitted curve and its 95% band, and the residuals."""
        from mlepipe.results.regression.plots import regression_figure

        with self._reading():
            return regression_figure(self._model)

    def summary(self) -> pd.DataFrame:
        """The table that the fit prints."""
        t = self.tvalues.rename("t" if self._model.has_t else "z")
        return pd.concat([self.params, self.se, t, self.pvalues, self._ranges()], axis=1)

    _summary = summary

    def _ranges(self) -> pd.DataFrame:
        return self.conf_int().add_prefix("95% ")

    def _title(self) -> str:
        columns = self._model.terms.columns
        on = repr(columns[0]) if len(columns) == 1 else f"{len(columns)} predictors"
        return f" on {on}: n = ".join(super()._title().rsplit(": n = ", 1))


class LinearFit(RegressionFit):
    """`sigma` divides by n. `resid_sd`, on which errors and intervals rest, divides by n − p."""

    _model: Linear

    @property
    def resid_sd(self) -> float:
        return float(self._model.extra_columns()["resid_sd"][0])

    @property
    def r2(self) -> float:
        """The share of the variance explained; of the sum of squares without an intercept."""
        return float(self._model.extra_columns()["r2"][0])

    @takes_polars
    def predict_interval(self, frame: Any, level: float = DEFAULT_LEVEL) -> pd.DataFrame:
        """`estimate`, `lower` and `upper` for one new observation at each row of `frame`."""
        model, level = self._model, checked_level(level)
        (_, estimate, error, _), index = prediction.predict(model, frame, with_error=True)
        half = model.critical_value(level) * np.hypot(error, model.noise)
        bounds = {"estimate": estimate, "lower": estimate - half, "upper": estimate + half}
        return pd.DataFrame(bounds, index)

    def _footer(self) -> list[str]:
        return [f"r2 {self.r2:.6g}   resid_sd {self.resid_sd:.6g}", *super()._footer()]


class RatioFit(RegressionFit):
    """A regression whose coefficients are the logs of ratios: of odds, rates, means or scales."""

    def ratios(self, level: float = DEFAULT_LEVEL) -> pd.DataFrame:
        """exp(coefficient) as `estimate`, with `lower` and `upper`.

        For the intercept, that is the odds, rate, mean or scale where every term is 0.
        """
        with np.errstate(over="ignore"):
            bounds = self.conf_int(level).iloc[: self._model.n_coef]
            return pd.concat([self.coef, bounds], axis=1).apply(np.exp)

    def _ranges(self) -> pd.DataFrame:
        ratios, ends = self.ratios(), super()._ranges()
        ends.iloc[: self._model.n_coef] = ratios.iloc[:, 1:]
        return pd.concat([ratios["estimate"].rename(self._model.link.ratio), ends], axis=1)


def kind_of(model: Regression) -> type[RegressionFit]:
    if isinstance(model, Linear):
        return LinearFit
    return RatioFit if model.link.ratio else RegressionFit
