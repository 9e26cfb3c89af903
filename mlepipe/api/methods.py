"""The methods of `.mle`, the same for frames, groups, files and Dask."""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from mlepipe.api.components import ComponentChoice
from mlepipe.api.several import fit_apart, fit_each
from mlepipe.distributions import families
from mlepipe.distributions.scipy_family import Generator, name_and_options
from mlepipe.errors import MleError
from mlepipe.estimation.calls import bind, fit_family, options_of
from mlepipe.estimation.custom import custom_likelihood
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fit import Fit
from mlepipe.results.fits import Fits
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.by import Key, is_on_column, keys_in
from mlepipe.sources.sample import Sample

_SHOWN_COLUMNS = 30


class Fitter:
    """One method for each family, and `fit`. `mlepipe.list_families()` lists them."""

    def __init__(self, source: Source, ungrouped: Source | None = None) -> None:
        self._source, self._ungrouped = source, ungrouped

    @property
    def source(self) -> Source:
        """A fresh view for each call, so that nothing read from the rows outlives it."""
        return self._source.detached()

    def fit(
        self,
        column: Hashable | list[Hashable],
        family: str | Generator = "auto",
        *,
        by: Key = None,
        **keywords: Any,
    ) -> Any:
        """Fits `family`, or else the one that suits the column best.

        A family is a name, or any distribution of SciPy's, such as `scipy.stats.nakagami`.
        With `by`, or a list of columns, it returns `Fits`. The automatic choice takes `weights`,
        censoring and truncation. It raises `DataError` for a column that it would skip, such as
        identifiers or dates.
        """
        family, made_with = name_and_options(family)
        keywords |= made_with
        if family != "auto" and keywords.get("families") is not None:
            raise MleError("Give either one family, or families= to choose among.")
        source = self._split(by)
        if isinstance(column, list | pd.Index):
            return self._shown(fit_each(source, list(column), family, keywords))
        if family != "auto" and keywords.get("components") == "auto":
            choice = ComponentChoice(source, column, family, keywords)
            return self._shown(choice.fits()) if source.keys else choice.fit()
        if family != "auto":
            return self._result(fit_family(source, column, family, keywords), DistributionFit)
        from mlepipe import selection

        if not source.keys:
            return selection.choose_fit(source, column, keywords)
        whole = (self._ungrouped or self._source).detached()
        return self._shown(selection.choose_by_group(whole, source, column, keywords))

    def regress(
        self, formula: str, family: str = "normal", *, by: Key = None, **keywords: Any
    ) -> Any:
        """A regression by formula, such as `regress("hours ~ log(load) * alloy", "weibull")`.

        The terms act on the family's location, on the log of its scale or mean, or on its log-odds.
        It takes the family's keywords for weights, censoring, truncation, exposure and trials, and
        a value for any other parameter holds that fixed.

        robust: standard errors that hold even if the family or its constant spread is wrong
        by: keys of groups; it then returns `Fits`
        """
        from mlepipe.api.regressions import fit_formula

        found = fit_formula(self._split(by), formula, family, keywords)
        return self._shown(found) if isinstance(found, Fits) else found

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
        by: Key = None,
    ) -> Any:
        """Least squares: y = intercept + coefficients × x + normal noise.

        x: a column or a list of them; text and categorical ones give a term for each level
        intercept: False makes the fit pass through the origin
        degree: adds the powers of each numeric predictor up to this one
        weights: how often each row occurs: whole numbers, 0 or more
        sigma: holds the standard deviation of the noise fixed
        robust: standard errors that allow the noise to differ from row to row (HC1)
        by: keys of groups; it then returns `Fits`
        """
        options = {"degree": degree, "weights": weights, "sigma": sigma, "robust": robust}
        return self._regressed(by, "linear", x, y, intercept, options)

    def logistic_regression(
        self,
        x: Hashable | Sequence[Hashable],
        y: Hashable,
        *,
        intercept: bool = True,
        degree: int = 1,
        weights: Any = None,
        success: Hashable = None,
        robust: bool = False,
        by: Key = None,
    ) -> Any:
        """The log-odds of a yes/no outcome y as a linear function of x. Options as for `linear`.

        success: the label that counts as a success; by default as for `bernoulli`
        """
        options = {"degree": degree, "weights": weights, "success": success, "robust": robust}
        return self._regressed(by, "logistic_regression", x, y, intercept, options)

    def poisson_regression(
        self,
        x: Hashable | Sequence[Hashable],
        y: Hashable,
        *,
        intercept: bool = True,
        degree: int = 1,
        weights: Any = None,
        exposure: Any = None,
        robust: bool = False,
        by: Key = None,
    ) -> Any:
        """The log of the rate of a count y as a linear function of x. Options as for `linear`.

        exposure: the time or amount at risk in each row
        """
        options = {"degree": degree, "weights": weights, "exposure": exposure, "robust": robust}
        return self._regressed(by, "poisson_regression", x, y, intercept, options)

    def _regressed(
        self, by: Key, name: str, x: Any, y: Hashable, intercept: bool, options: Mapping[str, Any]
    ) -> Any:
        from mlepipe.api.regressions import fit_regression
        from mlepipe.estimation.regression.formulas import additive

        source = self._split(by)
        found = fit_regression(source, additive(source, x, y, intercept), name, options)
        return self._shown(found) if isinstance(found, Fits) else found

    def maximize(
        self,
        column: Hashable,
        logpdf: Callable[..., Any],
        start: Mapping[str, float],
        weights: Any = None,
        *,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        logcdf: Callable[..., Any] | None = None,
        logsf: Callable[..., Any] | None = None,
        by: Key = None,
        **keywords: Any,
    ) -> Any:
        """Maximises the sum of your own `logpdf(x, **params)`, which gets arrays of x.

        start: a first value for each parameter; pass one as a keyword to hold it fixed
        bounds: (lower, upper) for some of the parameters, with None for no bound
        logcdf: like `logpdf`; it allows censoring and truncation, and gives quantiles
        logsf: the log of the upper tail, where 1 − CDF would have too few digits
        """
        functions = {"logpdf": logpdf, "logcdf": logcdf, "logsf": logsf}
        sample, fixed = bind(self._split(by), column, {"weights": weights, **keywords})
        if logcdf and sample.kind is Kind.LABELS and sample.source.holds_ranges(column):
            sample = sample.rebound(ranges=True)
        kind = Fit if logcdf is None else DistributionFit

        def model_of(own: Sample) -> Likelihood:
            return custom_likelihood(own, functions, start, bounds, fixed)

        if not sample.source.keys:
            return kind(estimate_soundly(model_of(sample)))
        return self._shown(fit_apart(sample, model_of, kind))

    def _split(self, by: Key) -> Source:
        """The rows in the groups that `by`, or an earlier `groupby`, asks for."""
        if by is None:
            return self.source
        if self._ungrouped is not None:
            raise MleError("Give the keys either to groupby or as by=, not to both.")
        source = self.source
        keys = keys_in(by, source)
        if not source.in_memory and not all(map(is_on_column, keys)):
            raise MleError("Give the keys as names of columns, or as Groupers with key=.")
        return source.grouped(keys)

    def _result(self, estimates: Estimates, kind: type[Fit]) -> Any:
        is_grouped = estimates.model.sample.layout.keys
        return self._shown(Fits.of(estimates, kind)) if is_grouped else kind(estimates)

    def _shown(self, fits: Fits) -> Fits | pd.DataFrame:
        """`groupby` gives tables."""
        return fits if self._ungrouped is None else fits._table


class Methods(Fitter):
    """Maximum-likelihood fits of this table's columns: `df.mle.gamma("loss")`.

    There is one method for each family; `mlepipe.list_families()` lists them.
    """

    @property
    def columns(self) -> list[Hashable]:
        """The names of the table's columns. A stream must be opened to learn them."""
        return list(self.source.columns)

    def __repr__(self) -> str:
        try:
            title, kinds = self.source.outline()
        except (MleError, OSError) as error:
            return f"<mlepipe scan that cannot be read: {error}>"
        if kinds is None:
            return f"<mlepipe scan of {title}, not yet opened>"
        shown = [f"{name!r}: {kind.value}" if kind else repr(name) for name, kind in kinds.items()]
        rest = [f"and {len(shown) - _SHOWN_COLUMNS:,} more"] * (len(shown) > _SHOWN_COLUMNS)
        return "\n  ".join([f"<mlepipe scan of {title}>", *shown[:_SHOWN_COLUMNS], *rest])

    def compare(self, column: Hashable, **keywords: Any) -> pd.DataFrame:
        """The candidates of the automatic choice, best first. Takes the keywords of `fit`."""
        from mlepipe import selection

        return selection.comparison(self.source, column, keywords)

    def fit_all(
        self,
        weights: Any = None,
        event: Any = None,
        *,
        left_censored: Mapping[Hashable, Hashable] | None = None,
        upper: Mapping[Hashable, Hashable] | None = None,
        truncated_below: Mapping[Hashable, Hashable] | None = None,
        truncated_above: Mapping[Hashable, Hashable] | None = None,
        exposure: Mapping[Hashable, Hashable] | None = None,
        as_is: Hashable | Collection[Hashable] = (),
        families: Any = None,
    ) -> pd.DataFrame:
        """Chooses and fits a family for every column, and returns one row for each.

        Flags, weights and bounds are recognised, and serve their columns. To name them yourself,
        map each column to its companion, as in `event={"hours": "state:F"}`. A single `weights`
        column applies to all others, and a single `event` to those named like durations, or else
        to all numbers. The columns in `as_is` are taken at face value. `families` lists your own
        candidates for the columns of counts and measurements.
        """
        from mlepipe import selection

        roles = {
            **{"weights": weights, "event": event, "left_censored": left_censored, "upper": upper},
            **{"truncated_below": truncated_below, "truncated_above": truncated_above},
            "exposure": exposure,
        }
        return selection.column_table(self.source, roles, as_is, families)

    def groupby(self, keys: Key) -> Fitter:
        """Fits by group: each method returns a DataFrame with one row for each."""
        if keys is None:
            raise MleError("groupby needs at least one column.")
        return Fitter(self._split(keys), self._source)


class SeriesMethods:
    """Maximum-likelihood fits of this column: `s.mle.gamma()`.

    There is one method for each family; `mlepipe.list_families()` lists them. Keywords that name a
    column of a table, such as `weights` and `event`, here take a Series or an array.
    """

    def __init__(self, source: Source) -> None:
        self._table, self._column = Methods(source), source.columns[0]

    def fit(self, family: str | Generator = "auto", **keywords: Any) -> Any:
        """Fits `family`, or else the one that suits the column best."""
        return self._table.fit(self._column, family, **keywords)

    def compare(self, **keywords: Any) -> pd.DataFrame:
        """The candidates of the automatic choice, best first."""
        return self._table.compare(self._column, **keywords)

    def maximize(
        self,
        logpdf: Callable[..., Any],
        start: Mapping[str, float],
        weights: Any = None,
        **keywords: Any,
    ) -> Any:
        """Maximises the sum of your own `logpdf(x, **params)`. Keywords as for a table."""
        return self._table.maximize(self._column, logpdf, start, weights, **keywords)


_OPTION_HELP = {
    "by": "keys of groups, as pandas' groupby takes them; it then returns Fits",
    "weights": "how often each row occurs: whole numbers, 0 or more",
    "event": "true or 1 where the value was observed, false or 0 where it is right-censored",
    "left_censored": "true or 1 where the real value is at most this one",
    "upper": "the upper end of each row's range; a missing end is open",
    "truncated_below": "values below this could not have been recorded: a number, or a column",
    "truncated_above": "the same for values above it",
    "exposure": "the time or amount at risk in each row",
    "trials": "the number of trials: one number, or a column",
    "threshold": "fit only the values above this; questions are answered for the whole column",
    "ddof": "divide the squared deviations by n − ddof",
    "success": "the label that counts as a success",
    "shifted": "add the parameter `shift`, at which the values begin",
    "components": 'fit a mixture of so many, or with "auto" the best of 1 to 4',
    "zero_adjusted": "fit the share of exact zeros, and this family to the rest",
}


def _add_methods(name: str) -> None:
    def on_table(self: Fitter, column: Hashable, **keywords: Any) -> Any:
        return self.fit(column, name, **keywords)

    def on_series(self: SeriesMethods, **keywords: Any) -> Any:
        return self.fit(name, **keywords)

    family = families.family_named(name)
    lines = [
        f"{option}: {_OPTION_HELP.get(option, '')}"
        for option in ("by", "weights", *options_of(name))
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
