"""What people would use instead of mlepipe, for each family and regression."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import special, stats

from tests.examples import draw, options

PREDICTORS = ["a", "b", "c"]
REGRESSIONS = ["linear", "logistic_regression", "poisson_regression"]


class Work(NamedTuple):
    name: str
    table: Callable  # of a number of rows
    fit: Callable  # of an accessor, and perhaps `by`
    peers: dict  # by library, a function that fits a pandas frame
    flags: list | None = None  # of the command, if it can do this
    target: float = 1.0


def counts_model(name, x):
    import statsmodels.api as sm

    return getattr(sm, name)(x, np.ones(len(x))).fit(disp=0)


# SciPy's location is fixed where our family has none. Its discrete families have no closed forms,
# so there the peer is the estimate and the log-likelihood written out with NumPy and SciPy.
SCIPY = {
    "normal": stats.norm.fit,
    "uniform": stats.uniform.fit,
    "exponential": partial(stats.expon.fit, floc=0),
    "lognormal": partial(stats.lognorm.fit, floc=0),
    "gamma": partial(stats.gamma.fit, floc=0),
    "beta": partial(stats.beta.fit, floc=0, fscale=1),
    "pareto": partial(stats.pareto.fit, floc=0),
    "inverse_gaussian": partial(stats.invgauss.fit, floc=0),
    "laplace": stats.laplace.fit,
    "gumbel": stats.gumbel_r.fit,
    "logistic": stats.logistic.fit,
    "weibull": partial(stats.weibull_min.fit, floc=0),
    "loglogistic": partial(stats.fisk.fit, floc=0),
    "student_t": stats.t.fit,
    "gev": stats.genextreme.fit,
    "bernoulli": lambda x: stats.bernoulli.logpmf(x, x.mean()).sum(),
    "binomial": lambda x: stats.binom.logpmf(x, 12, x.mean() / 12).sum(),
    "poisson": lambda x: stats.poisson.logpmf(x, x.mean()).sum(),
    "geometric": lambda x: stats.geom.logpmf(x + 1, 1 / (1 + x.mean())).sum(),
    "categorical": lambda x: pd.Series(x).value_counts(normalize=True),
    "negative_binomial": partial(counts_model, "NegativeBinomial"),
    "zero_inflated_poisson": partial(counts_model, "ZeroInflatedPoisson"),
}
MODELS = [*SCIPY, *REGRESSIONS]
_LIBRARIES = {"categorical": "pandas"} | dict.fromkeys(MODELS[-5:], "statsmodels")

# The closed forms as aggregates: what the estimates follow from, and the ends that show whether
# every value lies in the support.
_X = pl.col("x")
PANDAS = {"normal": ["mean", "std"], "uniform": ["min", "max"]}
PANDAS |= dict.fromkeys(["exponential", "poisson", "geometric"], ("mean", "min"))
PANDAS |= dict.fromkeys(["bernoulli", "binomial"], ("mean", "min", "max"))
POLARS = {model: [getattr(_X, name)() for name in names] for model, names in PANDAS.items()} | {
    "lognormal": [_X.log().mean(), _X.log().std()],
    "pareto": [_X.min(), _X.log().mean()],
    "inverse_gaussian": [_X.mean(), (1 / _X).mean(), _X.min()],
    "laplace": [_X.median(), (_X - _X.median()).abs().mean()],
    "categorical": [_X.value_counts().implode()],
}


def table(model, rows, seed=1):
    """The column x, and for a regression its predictors."""
    if model not in REGRESSIONS:
        return pd.DataFrame({"x": draw(model, rows, seed)})
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=rows) for name in PREDICTORS}
    eta = 0.3 + 0.5 * columns["a"] - 0.4 * columns["b"] + 0.2 * columns["c"]
    if model == "linear":
        x = random.normal(eta)
    elif model == "logistic_regression":
        x = random.binomial(1, special.expit(eta))
    else:
        x = random.poisson(np.exp(eta))
    return pd.DataFrame({"x": x, **columns}, copy=False)


def our_fit(model, mle, **by):
    if model in REGRESSIONS:
        return getattr(mle, model)(PREDICTORS, "x", **by)
    return getattr(mle, model)("x", **options(model), **by)


def flags(model):
    if model == "linear":
        return ["--linear", "a", "x", *(f"--family={name}=normal" for name in ["x", *PREDICTORS])]
    if model in REGRESSIONS:
        return None
    return ["--family", "x=" + ":".join(map(str, [model, *options(model).values()]))]


def work_of(model):
    fit = partial(our_fit, model)
    return Work(model, partial(table, model), fit, fitters(model), flags(model))


def fitters(model):
    """By library: a function that fits a pandas frame."""
    library = _LIBRARIES.get(model, "SciPy")
    if model not in REGRESSIONS:
        return {library: lambda frame: SCIPY[model](frame["x"].to_numpy())}
    import statsmodels.api as sm
    from sklearn import linear_model

    classic, learner = {
        "linear": (sm.OLS, linear_model.LinearRegression),
        "logistic_regression": (sm.Logit, partial(linear_model.LogisticRegression, C=np.inf)),
        "poisson_regression": (sm.Poisson, partial(linear_model.PoissonRegressor, alpha=0)),
    }[model]

    def arrays(frame):
        return frame[PREDICTORS].to_numpy(), frame["x"].to_numpy()

    def with_statsmodels(frame):
        x, y = arrays(frame)
        return classic(y, sm.add_constant(x)).fit(**{} if model == "linear" else {"disp": 0})

    return {library: with_statsmodels, "scikit-learn": lambda frame: learner().fit(*arrays(frame))}


def expressions(model):
    """The fit as a polars query, if it has one."""
    if model == "linear":
        import polars_ds

        return [polars_ds.lin_reg(*PREDICTORS, target="x", add_bias=True)]
    return [each.alias(str(place)) for place, each in enumerate(POLARS.get(model, []))]
