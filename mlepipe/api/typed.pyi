# Written by `python -m tools.write_stub`. Do not edit.
# ruff: noqa
# fmt: off
# mypy: disable-error-code="misc, override, overload-overlap, overload-cannot-match, assignment"
# pyright: reportIncompatibleMethodOverride=false, reportOverlappingOverload=false
from collections.abc import ItemsView, Iterable, ValuesView
from typing import Generic, Literal, TypeAlias, TypedDict, TypeVar, Unpack, overload

import polars as pl
from numpy.typing import ArrayLike

from mlepipe.arrays import Floats
from mlepipe.results import distribution_fit, fits
from mlepipe.results.regression import fits as regressions
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any
import pandas as pd
from mlepipe.distributions.scipy_family import Generator
from mlepipe.sources.by import Key

_ByRow: TypeAlias = Hashable | ArrayLike | pd.Series  # a column's name, or its values
_Polars: TypeAlias = pl.DataFrame | pl.LazyFrame | pl.Series
_One = TypeVar("_One")
_Many = TypeVar("_Many")

class Fit(distribution_fit.DistributionFit, regressions.LinearFit, regressions.RatioFit):
    """A fit of any kind. It has those of these members that suit its model."""
    def at(self, values: Any = None, /, **named: object) -> Fit: ...
    @overload
    def cdf(self, x: pl.Expr, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Expr:
        """P(X ≤ x): of numbers, a Series, or a frame that holds the fitted column."""
    @overload
    def cdf(self, x: _Polars, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Series: ...
    @overload
    def cdf(self, x: float | str, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> float: ...
    @overload
    def cdf(self, x: pd.DataFrame | pd.Series, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pd.Series: ...
    @overload
    def cdf(self, x: ArrayLike, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> Floats: ...
    @overload
    def sf(self, x: pl.Expr, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Expr:
        """P(X > x), of whatever `cdf` takes: `df.assign(tail=fit.sf)`."""
    @overload
    def sf(self, x: _Polars, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Series: ...
    @overload
    def sf(self, x: float | str, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> float: ...
    @overload
    def sf(self, x: pd.DataFrame | pd.Series, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pd.Series: ...
    @overload
    def sf(self, x: ArrayLike, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> Floats: ...
    @overload
    def logpdf(self, x: pl.Expr, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Expr:
        """The log of the density, or of a count's or label's probability. Takes what `cdf` does."""
    @overload
    def logpdf(self, x: _Polars, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Series: ...
    @overload
    def logpdf(self, x: float | str, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> float: ...
    @overload
    def logpdf(self, x: pd.DataFrame | pd.Series, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> pd.Series: ...
    @overload
    def logpdf(self, x: ArrayLike, *, exposure: _ByRow = ..., trials: _ByRow = ...) -> Floats: ...
    @overload
    def predict(self, frame: pl.Expr) -> pl.Expr: ...
    @overload
    def predict(self, frame: _Polars) -> pl.Series: ...
    @overload
    def predict(self, frame: object) -> pd.Series: ...
    @overload
    def predict_interval(self, frame: _Polars, level: float = ...) -> pl.DataFrame: ...
    @overload
    def predict_interval(self, frame: object, level: float = ...) -> pd.DataFrame: ...

class Fits(fits.Fits):
    """One fit for each group. It maps the key of each group that has a fit to its `Fit`."""
    def __getitem__(self, key: Hashable) -> Fit: ...
    def get(self, key: Hashable, default: _One = ...) -> Fit | _One: ...
    def values(self) -> ValuesView[Fit]: ...
    def items(self) -> ItemsView[Any, Fit]: ...
    @overload
    def cdf(self, x: pl.Expr, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Expr:
        """P(X ≤ x) for each row of a frame under its own group's fit; NaN without one.

        `by` gives the rows' keys, if the frame does not hold them as the fitted one did. Plain
        numbers without `by` are held against every group."""
    @overload
    def cdf(self, x: _Polars, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Series: ...
    @overload
    def cdf(self, x: object, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pd.Series: ...
    @overload
    def sf(self, x: pl.Expr, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Expr:
        """P(X > x), of whatever `cdf` takes: `df.assign(tail=fits.sf)`."""
    @overload
    def sf(self, x: _Polars, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Series: ...
    @overload
    def sf(self, x: object, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pd.Series: ...
    @overload
    def logpdf(self, x: pl.Expr, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Expr:
        """The log of the density, or of a count's or label's probability. Takes what `cdf` does."""
    @overload
    def logpdf(self, x: _Polars, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pl.Series: ...
    @overload
    def logpdf(self, x: object, *, by: Key = ..., exposure: _ByRow = ..., trials: _ByRow = ...) -> pd.Series: ...
    @overload
    def predict(self, frame: pl.Expr, *, by: Key = ...) -> pl.Expr: ...
    @overload
    def predict(self, frame: _Polars, *, by: Key = ...) -> pl.Series: ...
    @overload
    def predict(self, frame: pd.DataFrame, *, by: Key = ...) -> pd.Series: ...

class FitOrFits(Fit, Fits):
    """Where only the data says which it is. The members in which they differ are `Any`."""
    def __getattr__(self, name: str) -> Any: ...
    aic: Any
    bic: Any
    cdf: Any
    coef: Any
    cov: Any
    dist: Any
    family: Any
    formula: Any
    intercept: Any
    loglik: Any
    logpdf: Any
    mean: Any
    membership: Any
    n: Any
    n_censored: Any
    n_missing: Any
    notes: Any
    params: Any
    plot: Any
    predict: Any
    pvalues: Any
    r2: Any
    resid_sd: Any
    se: Any
    sf: Any
    slope: Any
    tvalues: Any
    unit: Any
    variance: Any
    verdict: Any

def from_json(text: str | bytes) -> FitOrFits:
    """The `Fit` or `Fits` that `to_json` wrote. Reading it runs no code."""

class _Bernoulli(TypedDict, total=False):
    weights: _ByRow
    success: Hashable
    p: float | None

class _Beta(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    components: int | Literal["auto"]
    alpha: float | None
    beta: float | None
    zero: float | None

class _BetaBinomial(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    trials: _ByRow
    components: int | Literal["auto"]
    alpha: float | None
    beta: float | None

class _Binomial(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    trials: _ByRow
    components: int | Literal["auto"]
    p: float | None

class _Burr(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    shape1: float | None
    shape2: float | None
    scale: float | None
    zero: float | None
    shift: float | None

class _Categorical(TypedDict, total=False):
    weights: _ByRow

class _Exponential(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    rate: float | None
    zero: float | None
    shift: float | None

class _Gamma(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    shape: float | None
    scale: float | None
    zero: float | None
    shift: float | None

class _GeneralizedGamma(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    mu: float | None
    sigma: float | None
    q: float | None
    zero: float | None
    shift: float | None

class _GeneralizedPareto(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    threshold: float | None
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    scale: float | None
    shape: float | None
    zero: float | None
    shift: float | None

class _Geometric(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    p: float | None

class _Gev(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None
    shape: float | None

class _Gumbel(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None

class _GumbelMin(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None

class _InverseGaussian(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    mu: float | None
    shape: float | None
    zero: float | None
    shift: float | None

class _JohnsonSu(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None
    gamma: float | None
    delta: float | None

class _Laplace(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None

class _LogPearson3(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    mu: float | None
    sigma: float | None
    skew: float | None
    zero: float | None
    shift: float | None

class _Logistic(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None

class _Loglogistic(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    shape: float | None
    scale: float | None
    zero: float | None
    shift: float | None

class _Lognormal(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    ddof: int
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    mu: float | None
    sigma: float | None
    zero: float | None
    shift: float | None

class _NegativeBinomial(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    exposure: _ByRow
    components: int | Literal["auto"]
    mu: float | None
    size: float | None

class _Normal(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    ddof: int
    components: int | Literal["auto"]
    mu: float | None
    sigma: float | None

class _Pareto(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    components: int | Literal["auto"]
    shape: float | None
    scale: float | None
    zero: float | None

class _Pearson3(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    mu: float | None
    sigma: float | None
    skew: float | None

class _Pert(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    a: float | None
    mode: float | None
    b: float | None

class _Poisson(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    exposure: _ByRow
    components: int | Literal["auto"]
    rate: float | None

class _SkewNormal(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    loc: float | None
    scale: float | None
    shape: float | None

class _StudentT(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    df: float | None
    loc: float | None
    scale: float | None

class _Triangular(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    a: float | None
    mode: float | None
    b: float | None

class _Uniform(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    a: float | None
    b: float | None

class _Weibull(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    zero_adjusted: bool
    shifted: bool
    components: int | Literal["auto"]
    shape: float | None
    scale: float | None
    zero: float | None
    shift: float | None

class _ZeroInflatedNegativeBinomial(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    zero: float | None
    mu: float | None
    size: float | None

class _ZeroInflatedPoisson(TypedDict, total=False):
    weights: _ByRow
    event: _ByRow
    left_censored: _ByRow
    upper: _ByRow
    truncated_below: _ByRow
    truncated_above: _ByRow
    components: int | Literal["auto"]
    zero: float | None
    rate: float | None

class _Fitter(Generic[_One, _Many]):
    @overload
    def fit(self, column: Hashable, family: str | Generator='auto', *, by: None=None, weights: _ByRow=..., event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., exposure: _ByRow=..., trials: _ByRow=..., zero_adjusted: bool=..., shifted: bool=..., as_is: bool=..., components: int | Literal['auto']=..., threshold: float | None=..., ddof: int=..., success: Hashable=..., families: Iterable[Any] | None=..., **keywords: Any) -> _One:
        """Fits `family`, or else the one that suits the column best.

        A family is a name, or any distribution of SciPy's, such as `scipy.stats.nakagami`.
        With `by`, or a list of columns, it returns `Fits`. The automatic choice takes `weights`,
        censoring and truncation. It raises `DataError` for a column that it would skip, such as
        identifiers or dates."""
    @overload
    def fit(self, column: Hashable, family: str | Generator='auto', *, by: Key, weights: _ByRow=..., event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., exposure: _ByRow=..., trials: _ByRow=..., zero_adjusted: bool=..., shifted: bool=..., as_is: bool=..., components: int | Literal['auto']=..., threshold: float | None=..., ddof: int=..., success: Hashable=..., families: Iterable[Any] | None=..., **keywords: Any) -> _Many: ...
    @overload
    def fit(self, column: list[Any] | pd.Index, family: str | Generator='auto', *, by: Key=None, weights: _ByRow=..., event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., exposure: _ByRow=..., trials: _ByRow=..., zero_adjusted: bool=..., shifted: bool=..., as_is: bool=..., components: int | Literal['auto']=..., threshold: float | None=..., ddof: int=..., success: Hashable=..., families: Iterable[Any] | None=..., **keywords: Any) -> _Many: ...
    @overload
    def regress(self, formula: str, family: str='normal', *, by: None=None, weights: _ByRow=..., event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., exposure: _ByRow=..., trials: _ByRow=..., success: Hashable=..., robust: bool=..., **keywords: Any) -> _One:
        """A regression by formula, such as `regress("hours ~ log(load) * alloy", "weibull")`.

        The terms act on the family's location, on the log of its scale or mean, or on its log-odds.
        It takes the family's keywords for weights, censoring, truncation, exposure and trials, and
        a value for any other parameter holds that fixed.

        robust: standard errors that hold even if the family or its constant spread is wrong
        by: keys of groups; it then returns `Fits`"""
    @overload
    def regress(self, formula: str, family: str='normal', *, by: Key, weights: _ByRow=..., event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., exposure: _ByRow=..., trials: _ByRow=..., success: Hashable=..., robust: bool=..., **keywords: Any) -> _Many: ...
    @overload
    def linear(self, x: Hashable | Sequence[Hashable], y: Hashable, *, intercept: bool=True, degree: int=1, weights: Any=None, sigma: float | None=None, robust: bool=False, by: None=None) -> _One:
        """Least squares: y = intercept + coefficients × x + normal noise.

        x: a column or a list of them; text and categorical ones give a term for each level
        intercept: False makes the fit pass through the origin
        degree: adds the powers of each numeric predictor up to this one
        weights: how often each row occurs: whole numbers, 0 or more
        sigma: holds the standard deviation of the noise fixed
        robust: standard errors that allow the noise to differ from row to row (HC1)
        by: keys of groups; it then returns `Fits`"""
    @overload
    def linear(self, x: Hashable | Sequence[Hashable], y: Hashable, *, intercept: bool=True, degree: int=1, weights: Any=None, sigma: float | None=None, robust: bool=False, by: Key) -> _Many: ...
    @overload
    def logistic_regression(self, x: Hashable | Sequence[Hashable], y: Hashable, *, intercept: bool=True, degree: int=1, weights: Any=None, success: Hashable=None, robust: bool=False, by: None=None) -> _One:
        """The log-odds of a yes/no outcome y as a linear function of x. Options as for `linear`.

        success: the label that counts as a success; by default as for `bernoulli`"""
    @overload
    def logistic_regression(self, x: Hashable | Sequence[Hashable], y: Hashable, *, intercept: bool=True, degree: int=1, weights: Any=None, success: Hashable=None, robust: bool=False, by: Key) -> _Many: ...
    @overload
    def poisson_regression(self, x: Hashable | Sequence[Hashable], y: Hashable, *, intercept: bool=True, degree: int=1, weights: Any=None, exposure: Any=None, robust: bool=False, by: None=None) -> _One:
        """The log of the rate of a count y as a linear function of x. Options as for `linear`.

        exposure: the time or amount at risk in each row"""
    @overload
    def poisson_regression(self, x: Hashable | Sequence[Hashable], y: Hashable, *, intercept: bool=True, degree: int=1, weights: Any=None, exposure: Any=None, robust: bool=False, by: Key) -> _Many: ...
    @overload
    def maximize(self, column: Hashable, logpdf: Callable[..., Any], start: Mapping[str, float], weights: Any=None, *, bounds: Mapping[str, tuple[float | None, float | None]] | None=None, logcdf: Callable[..., Any] | None=None, logsf: Callable[..., Any] | None=None, by: None=None, event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., **keywords: Any) -> _One:
        """Maximises the sum of your own `logpdf(x, **params)`, which gets arrays of x.

        start: a first value for each parameter; pass one as a keyword to hold it fixed
        bounds: (lower, upper) for some of the parameters, with None for no bound
        logcdf: like `logpdf`; it allows censoring and truncation, and gives quantiles
        logsf: the log of the upper tail, where 1 − CDF would have too few digits"""
    @overload
    def maximize(self, column: Hashable, logpdf: Callable[..., Any], start: Mapping[str, float], weights: Any=None, *, bounds: Mapping[str, tuple[float | None, float | None]] | None=None, logcdf: Callable[..., Any] | None=None, logsf: Callable[..., Any] | None=None, by: Key, event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., **keywords: Any) -> _Many: ...
    @overload
    def bernoulli(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Bernoulli]) -> _One:
        """Two outcomes: yes or no, 1 or 0, or any two labels.

        `p` is the share of successes. Success is 1, true or yes; of other labels, the last in sorted
        order, unless `success=` names it."""
    @overload
    def bernoulli(self, column: Hashable, *, by: Key, **keywords: Unpack[_Bernoulli]) -> _Many: ...
    @overload
    def bernoulli(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Bernoulli]) -> _Many: ...
    @overload
    def beta(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Beta]) -> _One:
        """Proportions strictly between 0 and 1.

        Density x^(alpha − 1) (1 − x)^(beta − 1) / B(alpha, beta)."""
    @overload
    def beta(self, column: Hashable, *, by: Key, **keywords: Unpack[_Beta]) -> _Many: ...
    @overload
    def beta(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Beta]) -> _Many: ...
    @overload
    def beta(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def beta_binomial(self, column: Hashable, *, by: None = None, **keywords: Unpack[_BetaBinomial]) -> _One:
        """Successes out of `trials` that vary more than a binomial's, as defects do from lot to lot.

        Each row has its own p, from a beta with `alpha` and `beta`. Counts that are not overdispersed
        lead to the binomial, its limit."""
    @overload
    def beta_binomial(self, column: Hashable, *, by: Key, **keywords: Unpack[_BetaBinomial]) -> _Many: ...
    @overload
    def beta_binomial(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_BetaBinomial]) -> _Many: ...
    @overload
    def beta_binomial(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def binomial(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Binomial]) -> _One:
        """Successes out of a known number of `trials` (a number or a column).

        P(x) = C(trials, x) p^x (1 − p)^(trials − x). The estimate is successes over trials."""
    @overload
    def binomial(self, column: Hashable, *, by: Key, **keywords: Unpack[_Binomial]) -> _Many: ...
    @overload
    def binomial(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Binomial]) -> _Many: ...
    @overload
    def binomial(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def burr(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Burr]) -> _One:
        """Losses and incomes, with a body and a power-law tail that are shaped apart (type XII).

        Survival (1 + (x / scale)^shape1)^−shape2. At shape2 = 1 it is the log-logistic. It nears the
        Weibull as shape2 grows, and the Pareto as it shrinks."""
    @overload
    def burr(self, column: Hashable, *, by: Key, **keywords: Unpack[_Burr]) -> _Many: ...
    @overload
    def burr(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Burr]) -> _Many: ...
    @overload
    def burr(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def categorical(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Categorical]) -> _One:
        """Labels, codes or ratings: one share for each level.

        The parameters are `p[label]`, and their estimates the observed shares. In `dist`, numbers stand
        for themselves and text labels for their positions 0, 1, 2, …"""
    @overload
    def categorical(self, column: Hashable, *, by: Key, **keywords: Unpack[_Categorical]) -> _Many: ...
    @overload
    def categorical(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Categorical]) -> _Many: ...
    @overload
    def categorical(self, column: Hashable, **keywords: Any) -> Any: ...
    @overload
    def exponential(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Exponential]) -> _One:
        """Waiting times at a constant hazard.

        Density rate · exp(−rate · x). The estimate is the number of events over the total time."""
    @overload
    def exponential(self, column: Hashable, *, by: Key, **keywords: Unpack[_Exponential]) -> _Many: ...
    @overload
    def exponential(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Exponential]) -> _Many: ...
    @overload
    def exponential(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def gamma(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Gamma]) -> _One:
        """Positive, right-skewed amounts such as claims, rainfall and service times.

        Density x^(shape − 1) exp(−x / scale) / (Γ(shape) scale^shape). The mean is shape · scale."""
    @overload
    def gamma(self, column: Hashable, *, by: Key, **keywords: Unpack[_Gamma]) -> _Many: ...
    @overload
    def gamma(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Gamma]) -> _Many: ...
    @overload
    def gamma(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def generalized_gamma(self, column: Hashable, *, by: None = None, **keywords: Unpack[_GeneralizedGamma]) -> _One:
        """Lifetimes and amounts, in a family that holds the gamma, the Weibull and the lognormal.

        log x = mu + sigma · log(q² G) / q, where G is a gamma of shape 1 / q² (Prentice's form). It is
        the lognormal at q = 0, the Weibull at q = 1, and the gamma at q = sigma."""
    @overload
    def generalized_gamma(self, column: Hashable, *, by: Key, **keywords: Unpack[_GeneralizedGamma]) -> _Many: ...
    @overload
    def generalized_gamma(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_GeneralizedGamma]) -> _Many: ...
    @overload
    def generalized_gamma(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def generalized_pareto(self, column: Hashable, *, by: None = None, **keywords: Unpack[_GeneralizedPareto]) -> _One:
        """Excesses over a high threshold, such as large losses and flood peaks.

        Survival (1 + shape (x − threshold) / scale)^(−1 / shape). A positive shape is heavy-tailed,
        0 is the exponential, and a negative one has an upper end."""
    @overload
    def generalized_pareto(self, column: Hashable, *, by: Key, **keywords: Unpack[_GeneralizedPareto]) -> _Many: ...
    @overload
    def generalized_pareto(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_GeneralizedPareto]) -> _Many: ...
    @overload
    def generalized_pareto(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def geometric(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Geometric]) -> _One:
        """Failures before the first success: 0, 1, 2, …

        P(x) = p (1 − p)^x. The estimate is 1 / (1 + mean)."""
    @overload
    def geometric(self, column: Hashable, *, by: Key, **keywords: Unpack[_Geometric]) -> _Many: ...
    @overload
    def geometric(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Geometric]) -> _Many: ...
    @overload
    def geometric(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def gev(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Gev]) -> _One:
        """Maxima with any kind of tail: the generalised extreme value distribution.

        CDF exp(−(1 + shape (x − loc) / scale)^(−1 / shape)). A positive shape is heavy-tailed, 0 is
        the Gumbel, and a negative one has an upper end. SciPy's `c` is minus the shape."""
    @overload
    def gev(self, column: Hashable, *, by: Key, **keywords: Unpack[_Gev]) -> _Many: ...
    @overload
    def gev(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Gev]) -> _Many: ...
    @overload
    def gev(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def gumbel(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Gumbel]) -> _One:
        """Maxima, such as yearly floods, with an exponential upper tail.

        CDF exp(−exp(−(x − loc) / scale)). For minima, see `gumbel_min`."""
    @overload
    def gumbel(self, column: Hashable, *, by: Key, **keywords: Unpack[_Gumbel]) -> _Many: ...
    @overload
    def gumbel(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Gumbel]) -> _Many: ...
    @overload
    def gumbel(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def gumbel_min(self, column: Hashable, *, by: None = None, **keywords: Unpack[_GumbelMin]) -> _One:
        """Minima, such as the weakest link or the yearly lowest temperature.

        Survival exp(−exp((x − loc) / scale)). The logarithm of a Weibull has this distribution."""
    @overload
    def gumbel_min(self, column: Hashable, *, by: Key, **keywords: Unpack[_GumbelMin]) -> _Many: ...
    @overload
    def gumbel_min(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_GumbelMin]) -> _Many: ...
    @overload
    def gumbel_min(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def inverse_gaussian(self, column: Hashable, *, by: None = None, **keywords: Unpack[_InverseGaussian]) -> _One:
        """Positive, right-skewed times to reach a threshold.

        Density √(shape / 2πx³) exp(−shape (x − mu)² / (2 mu² x)). The variance is mu³ / shape."""
    @overload
    def inverse_gaussian(self, column: Hashable, *, by: Key, **keywords: Unpack[_InverseGaussian]) -> _Many: ...
    @overload
    def inverse_gaussian(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_InverseGaussian]) -> _Many: ...
    @overload
    def inverse_gaussian(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def johnson_su(self, column: Hashable, *, by: None = None, **keywords: Unpack[_JohnsonSu]) -> _One:
        """Values of either sign with any skew and heavy tails, such as returns.

        gamma + delta · asinh((x − loc) / scale) is a standard normal. Lighter tails lead to its limits:
        a shifted lognormal, and the normal."""
    @overload
    def johnson_su(self, column: Hashable, *, by: Key, **keywords: Unpack[_JohnsonSu]) -> _Many: ...
    @overload
    def johnson_su(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_JohnsonSu]) -> _Many: ...
    @overload
    def johnson_su(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def laplace(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Laplace]) -> _One:
        """Symmetric values with a sharp peak and exponential tails.

        Density exp(−|x − loc| / scale) / (2 scale). The estimates are the median and the mean absolute
        deviation from it; standard errors come from the expected information."""
    @overload
    def laplace(self, column: Hashable, *, by: Key, **keywords: Unpack[_Laplace]) -> _Many: ...
    @overload
    def laplace(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Laplace]) -> _Many: ...
    @overload
    def laplace(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def log_pearson3(self, column: Hashable, *, by: None = None, **keywords: Unpack[_LogPearson3]) -> _One:
        """Yearly floods, as hydrologists model them: log10 x is a Pearson type III.

        The parameters are the mean, deviation and skewness of log10 x. At skew = 0 it is the lognormal."""
    @overload
    def log_pearson3(self, column: Hashable, *, by: Key, **keywords: Unpack[_LogPearson3]) -> _Many: ...
    @overload
    def log_pearson3(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_LogPearson3]) -> _Many: ...
    @overload
    def log_pearson3(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def logistic(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Logistic]) -> _One:
        """Symmetric measurements with tails a little heavier than the normal's.

        CDF 1 / (1 + exp(−(x − loc) / scale))."""
    @overload
    def logistic(self, column: Hashable, *, by: Key, **keywords: Unpack[_Logistic]) -> _Many: ...
    @overload
    def logistic(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Logistic]) -> _Many: ...
    @overload
    def logistic(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def loglogistic(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Loglogistic]) -> _One:
        """Positive amounts and lifetimes with a power-law upper tail.

        CDF 1 / (1 + (x / scale)^−shape). The scale is the median."""
    @overload
    def loglogistic(self, column: Hashable, *, by: Key, **keywords: Unpack[_Loglogistic]) -> _Many: ...
    @overload
    def loglogistic(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Loglogistic]) -> _Many: ...
    @overload
    def loglogistic(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def lognormal(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Lognormal]) -> _One:
        """Positive, right-skewed amounts whose logarithm is normal.

        `mu` and `sigma` are the mean and the deviation of log x; the median is e^mu."""
    @overload
    def lognormal(self, column: Hashable, *, by: Key, **keywords: Unpack[_Lognormal]) -> _Many: ...
    @overload
    def lognormal(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Lognormal]) -> _Many: ...
    @overload
    def lognormal(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def negative_binomial(self, column: Hashable, *, by: None = None, **keywords: Unpack[_NegativeBinomial]) -> _One:
        """Counts that vary more than a Poisson's.

        The mean is `mu` (times the `exposure`) and the variance mu + mu² / size. Counts that are not
        overdispersed give size = inf, which is the Poisson."""
    @overload
    def negative_binomial(self, column: Hashable, *, by: Key, **keywords: Unpack[_NegativeBinomial]) -> _Many: ...
    @overload
    def negative_binomial(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_NegativeBinomial]) -> _Many: ...
    @overload
    def negative_binomial(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def normal(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Normal]) -> _One:
        """Symmetric measurements: the bell curve.

        Density exp(−(x − mu)² / 2 sigma²) / (sigma √2π). The estimates are the mean and the root mean
        squared deviation; `ddof=1` divides by n − 1 instead of n."""
    @overload
    def normal(self, column: Hashable, *, by: Key, **keywords: Unpack[_Normal]) -> _Many: ...
    @overload
    def normal(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Normal]) -> _Many: ...
    @overload
    def normal(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def pareto(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Pareto]) -> _One:
        """Large losses, incomes and sizes above a threshold: a power law (type I).

        Survival (scale / x)^shape from x = scale. The scale's estimate is the least value; it has no
        standard error in the usual sense, but its interval is exact."""
    @overload
    def pareto(self, column: Hashable, *, by: Key, **keywords: Unpack[_Pareto]) -> _Many: ...
    @overload
    def pareto(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Pareto]) -> _Many: ...
    @overload
    def pareto(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def pearson3(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Pearson3]) -> _One:
        """Skewed values of either sign: a gamma, shifted and perhaps mirrored (Pearson type III).

        The parameters are its mean, deviation and skewness. It ends at mu − 2 sigma / skew, and at
        skew = 0 it is the normal."""
    @overload
    def pearson3(self, column: Hashable, *, by: Key, **keywords: Unpack[_Pearson3]) -> _Many: ...
    @overload
    def pearson3(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Pearson3]) -> _Many: ...
    @overload
    def pearson3(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def pert(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Pert]) -> _One:
        """Durations and costs between a least and a greatest value, with a smooth peak.

        A beta from a to b whose mean is (a + 4 mode + b) / 6."""
    @overload
    def pert(self, column: Hashable, *, by: Key, **keywords: Unpack[_Pert]) -> _Many: ...
    @overload
    def pert(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Pert]) -> _Many: ...
    @overload
    def pert(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def poisson(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Poisson]) -> _One:
        """Counts of independent events.

        P(x) = rate^x e^−rate / x!. With `exposure`, a row's mean is rate · exposure. The estimate is
        the total count over the total exposure."""
    @overload
    def poisson(self, column: Hashable, *, by: Key, **keywords: Unpack[_Poisson]) -> _Many: ...
    @overload
    def poisson(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Poisson]) -> _Many: ...
    @overload
    def poisson(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def skew_normal(self, column: Hashable, *, by: None = None, **keywords: Unpack[_SkewNormal]) -> _One:
        """Measurements with a mild skew and tails like the normal's.

        Density 2 φ(z) Φ(shape · z) / scale, where z = (x − loc) / scale. At shape = 0 it is the normal,
        and at ±inf a half-normal."""
    @overload
    def skew_normal(self, column: Hashable, *, by: Key, **keywords: Unpack[_SkewNormal]) -> _Many: ...
    @overload
    def skew_normal(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_SkewNormal]) -> _Many: ...
    @overload
    def skew_normal(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def student_t(self, column: Hashable, *, by: None = None, **keywords: Unpack[_StudentT]) -> _One:
        """Symmetric values with heavy tails, such as returns.

        (x − loc) / scale follows Student's t with `df` degrees of freedom. Tails no heavier than the
        normal's give df = inf."""
    @overload
    def student_t(self, column: Hashable, *, by: Key, **keywords: Unpack[_StudentT]) -> _Many: ...
    @overload
    def student_t(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_StudentT]) -> _Many: ...
    @overload
    def student_t(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def triangular(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Triangular]) -> _One:
        """Values between a least and a greatest one, with a sharp peak.

        The density rises in a straight line from a to the mode, and falls in one to b."""
    @overload
    def triangular(self, column: Hashable, *, by: Key, **keywords: Unpack[_Triangular]) -> _Many: ...
    @overload
    def triangular(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Triangular]) -> _Many: ...
    @overload
    def triangular(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def uniform(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Uniform]) -> _One:
        """Values spread evenly between two ends.

        Density 1 / (b − a). The estimates are the least and the greatest value. They have no standard
        error in the usual sense, but their intervals are exact."""
    @overload
    def uniform(self, column: Hashable, *, by: Key, **keywords: Unpack[_Uniform]) -> _Many: ...
    @overload
    def uniform(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Uniform]) -> _Many: ...
    @overload
    def uniform(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def weibull(self, column: Hashable, *, by: None = None, **keywords: Unpack[_Weibull]) -> _One:
        """Lifetimes and strengths, with a hazard that rises or falls.

        Survival exp(−(x / scale)^shape). A shape above 1 means wear-out, and below 1 early failures."""
    @overload
    def weibull(self, column: Hashable, *, by: Key, **keywords: Unpack[_Weibull]) -> _Many: ...
    @overload
    def weibull(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_Weibull]) -> _Many: ...
    @overload
    def weibull(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def zero_inflated_negative_binomial(self, column: Hashable, *, by: None = None, **keywords: Unpack[_ZeroInflatedNegativeBinomial]) -> _One:
        """Overdispersed counts with more zeros than a negative binomial's.

        A row is a structural zero with probability `zero`, and otherwise a negative binomial with the
        mean `mu` and the variance mu + mu² / size."""
    @overload
    def zero_inflated_negative_binomial(self, column: Hashable, *, by: Key, **keywords: Unpack[_ZeroInflatedNegativeBinomial]) -> _Many: ...
    @overload
    def zero_inflated_negative_binomial(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_ZeroInflatedNegativeBinomial]) -> _Many: ...
    @overload
    def zero_inflated_negative_binomial(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...
    @overload
    def zero_inflated_poisson(self, column: Hashable, *, by: None = None, **keywords: Unpack[_ZeroInflatedPoisson]) -> _One:
        """Counts with more zeros than a Poisson's.

        A row is a structural zero with probability `zero`, and otherwise Poisson with mean `rate`."""
    @overload
    def zero_inflated_poisson(self, column: Hashable, *, by: Key, **keywords: Unpack[_ZeroInflatedPoisson]) -> _Many: ...
    @overload
    def zero_inflated_poisson(self, column: list[Any] | pd.Index, *, by: Key = None, **keywords: Unpack[_ZeroInflatedPoisson]) -> _Many: ...
    @overload
    def zero_inflated_poisson(self, column: Hashable, *, components: int, **keywords: Any) -> Any: ...

class Groups(_Fitter[pd.DataFrame, pd.DataFrame]):
    """Each method returns a table with one row for each group."""

class Scan(_Fitter[Fit, Fits]):
    """Maximum-likelihood fits of this table's columns: `df.mle.gamma("loss")`.

    There is one method for each family; `mlepipe.list_families()` lists them."""
    @property
    def columns(self) -> list[Hashable]:
        """The names of the table's columns. A stream must be opened to learn them."""
    def compare(self, column: Hashable, *, weights: _ByRow=..., event: _ByRow=..., left_censored: _ByRow=..., upper: _ByRow=..., truncated_below: _ByRow=..., truncated_above: _ByRow=..., families: Iterable[Any] | None=..., as_is: bool=..., **keywords: Any) -> pd.DataFrame:
        """The candidates of the automatic choice, best first. Takes the keywords of `fit`."""
    def fit_all(self, weights: Any=None, event: Any=None, *, left_censored: Mapping[Hashable, Hashable] | None=None, upper: Mapping[Hashable, Hashable] | None=None, truncated_below: Mapping[Hashable, Hashable] | None=None, truncated_above: Mapping[Hashable, Hashable] | None=None, exposure: Mapping[Hashable, Hashable] | None=None, as_is: Hashable | Collection[Hashable]=(), families: Any=None) -> pd.DataFrame:
        """Chooses and fits a family for every column, and returns one row for each.

        Flags, weights and bounds are recognised, and serve their columns. To name them yourself,
        map each column to its companion, as in `event={"hours": "state:F"}`. A single `weights`
        column applies to all others, and a single `event` to those named like durations, or else
        to all numbers. The columns in `as_is` are taken at face value. `families` lists your own
        candidates for the columns of counts and measurements."""
    def groupby(self, keys: Key) -> Groups:
        """Fits by group: each method returns a DataFrame with one row for each."""
