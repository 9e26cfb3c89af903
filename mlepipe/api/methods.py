"""The methods of `.mle`, the same for frames, groups, files and Dask."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from mlepipe.distributions import families
from mlepipe.errors import MleError
from mlepipe.estimation.calls import bind, fit_family, options_of
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fit import Fit
from mlepipe.results.tables import group_table
from mlepipe.sources.base import Source


class Fitter:
    """One method for each family, and `fit`. `mlepipe.list_families()` lists them."""

    def __init__(self, source: Source, ungrouped: Source | None = None) -> None:
        self._source, self._ungrouped = source, ungrouped

    @property
    def source(self) -> Source:
        """A fresh view for each call, so that nothing read from the rows outlives it."""
        return self._source.detached()

    def fit(self, column: Hashable, family: str = "auto", **keywords: Any) -> Any:
        """Fits `family`, or else the one that suits the column best.

        The automatic choice takes `weights`, censoring and truncation. It raises `DataError` for a
        column that it would skip, such as identifiers or dates.
        """
        if not isinstance(family, str):
            raise MleError(f"family must be one name, such as 'gamma' or 'auto', not {family!r}.")
        if family != "auto":
            return self._result(fit_family(self.source, column, family, keywords), DistributionFit)
        from mlepipe import selection

        if self._ungrouped is None:
            return selection.choose_fit(self.source, column, keywords)
        return selection.choose_by_group(self._ungrouped.detached(), self.source, column, keywords)

    def linear(
        self,
        x: Hashable | Sequence[Hashable],
        y: Hashable,
        *,
        intercept: bool = True,
        degree: int = 1,
        weights: Any = None,
        sigma: float | None = None,
        robust: bool = False,
    ) -> Any:
        """Least squares: y = intercept + coefficients × x + normal noise.

        x: a column or a list of them; text and categorical ones give a term for each level
        intercept: False makes the fit pass through the origin
        degree: adds the powers of each numeric predictor up to this one
        weights: how often each row occurs: whole numbers, 0 or more
        sigma: holds the standard deviation of the noise fixed
        robust: standard errors that allow the noise to differ from row to row (HC1)
        """
        from mlepipe.estimation.regression.linear import Linear
        from mlepipe.estimation.regression.terms import sample_for
        from mlepipe.results.regression.fits import LinearFit

        sample = sample_for(self.source, x, y, weights=weights)
        return self._result(estimate(Linear(sample, intercept, degree, sigma, robust)), LinearFit)

    def logistic_regression(
        self,
        x: Hashable | Sequence[Hashable],
        y: Hashable,
        *,
        intercept: bool = True,
        degree: int = 1,
        weights: Any = None,
        success: Hashable = None,
    ) -> Any:
        """The log-odds of a yes/no outcome y as a linear function of x. Options as for `linear`.

        success: the label that counts as a success; by default as for `bernoulli`
        """
        from mlepipe.estimation.regression.generalized import Logistic
        from mlepipe.estimation.regression.terms import sample_for
        from mlepipe.results.regression.fits import RatioFit

        sample = sample_for(self.source, x, y, weights=weights)
        return self._result(estimate(Logistic(sample, intercept, degree, success)), RatioFit)

    def poisson_regression(
        self,
        x: Hashable | Sequence[Hashable],
        y: Hashable,
        *,
        intercept: bool = True,
        degree: int = 1,
        weights: Any = None,
        exposure: Any = None,
    ) -> Any:
        """The log of the rate of a count y as a linear function of x. Options as for `linear`.

        exposure: the time or amount at risk in each row
        """
        from mlepipe.estimation.regression.generalized import Poisson
        from mlepipe.estimation.regression.terms import sample_for
        from mlepipe.results.regression.fits import RatioFit

        sample = sample_for(self.source, x, y, weights=weights, exposure=exposure)
        return self._result(estimate(Poisson(sample, intercept, degree)), RatioFit)

    def _result(self, estimates: Estimates, kind: type[Fit]) -> Any:
        return group_table(estimates) if self._source.keys else kind(estimates)


class Methods(Fitter):
    """Maximum-likelihood fits of this table's columns: `df.mle.gamma("loss")`.

    There is one method for each family; `mlepipe.list_families()` lists them.
    """

    def compare(self, column: Hashable, **keywords: Any) -> pd.DataFrame:
        """The candidates of the automatic choice, best first. Takes the keywords of `fit`."""
        from mlepipe import selection

        return selection.comparison(self.source, column, keywords)

    def fit_all(self, weights: Any = None, event: Any = None) -> pd.DataFrame:
        """Chooses and fits a family for every column, and returns one row for each.

        `event` maps durations to their markers. A single column applies to those named like
        durations, or to every numeric column if none is.
        """
        from mlepipe import selection

        return selection.column_table(self.source, weights, event)

    def maximize(
        self,
        column: Hashable,
        logpdf: Callable[..., Any],
        start: Mapping[str, float],
        weights: Any = None,
    ) -> Fit:
        """Maximises the sum of your own `logpdf(x, **params)`, which gets arrays of x."""
        from mlepipe.estimation.custom import Custom

        sample, _ = bind(self.source, column, {"weights": weights})
        return Fit(estimate(Custom(sample, logpdf, start)))

    def groupby(self, keys: Hashable | Sequence[Hashable]) -> Fitter:
        """Fits by group: each method returns a DataFrame with one row for each."""
        names = list(keys) if isinstance(keys, list | pd.Index) else [keys]
        if not names:
            raise MleError("groupby needs at least one column.")
        if not self._source.in_memory and not all(map(pd.api.types.is_hashable, names)):
            raise MleError("Give the keys of groupby as names of columns.")
        return Fitter(self.source.grouped(names), self._source)


class SeriesMethods:
    """Maximum-likelihood fits of this column: `s.mle.gamma()`.

    There is one method for each family; `mlepipe.list_families()` lists them. Keywords that name a
    column of a table, such as `weights` and `event`, here take a Series or an array.
    """

    def __init__(self, source: Source) -> None:
        self._table, self._column = Methods(source), source.columns[0]

    def fit(self, family: str = "auto", **keywords: Any) -> DistributionFit:
        """Fits `family`, or else the one that suits the column best."""
        return self._table.fit(self._column, family, **keywords)

    def compare(self, **keywords: Any) -> pd.DataFrame:
        """The candidates of the automatic choice, best first."""
        return self._table.compare(self._column, **keywords)

    def maximize(
        self, logpdf: Callable[..., Any], start: Mapping[str, float], weights: Any = None
    ) -> Fit:
        """Maximises the sum of your own `logpdf(x, **params)`, which gets arrays of x."""
        return self._table.maximize(self._column, logpdf, start, weights)


_OPTION_HELP = {
    "weights": "how often each row occurs: whole numbers, 0 or more",
    "event": "true or 1 where the value was observed, false or 0 where it is right-censored",
    "left_censored": "true or 1 where the real value is at most this one",
    "upper": "the upper end of each row's range; a missing end is open",
    "truncated_below": "values below this could not have been recorded: a number, or a column",
    "truncated_above": "the same for values above it",
    "exposure": "the time or amount at risk in each row",
    "trials": "the number of trials: one number, or a column",
    "ddof": "divide the squared deviations by n − ddof",
    "success": "the label that counts as a success",
    "zero_adjusted": "fit the share of exact zeros, and this family to the rest",
}


def _add_methods(name: str) -> None:
    def on_table(self: Fitter, column: Hashable, **keywords: Any) -> Any:
        return self.fit(column, name, **keywords)

    def on_series(self: SeriesMethods, **keywords: Any) -> DistributionFit:
        return self.fit(name, **keywords)

    family = families.family_named(name)
    lines = [
        f"{option}: {_OPTION_HELP.get(option, '')}" for option in ("weights", *options_of(name))
    ]
    held = ", ".join(parameter.name for parameter in family.parameters)
    text = "\n".join(
        [inspect.getdoc(family) or "", "", f"{held}: pass a value to hold it fixed", *lines]
    )
    for owner, method in ((Fitter, on_table), (SeriesMethods, on_series)):
        method.__name__, method.__qualname__, method.__doc__ = name, name, text
        setattr(owner, name, method)


for _name in families.NAMES:
    _add_methods(_name)
