"""Regression against the fastest peers: `python -m benchmarks.regression [WORD ...]`.

Words pick the cases whose title holds one of them. Our time includes the standard errors; each peer
gets the data in its own format beforehand, and must reach the same coefficients. The word
`differences` shows what the derivatives that are derived by hand save.
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import lifelines
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from scipy import special, stats
from sklearn import linear_model

import mlepipe  # noqa: F401  (registers .mle)
from benchmarks.timing import best_time, duration

Peers = dict[str, Callable[[], Any]]  # each returns the slopes
SIZES = [(100, 10), (10_000, 10), (1_000_000, 10), (100_000, 100)]
TARGETS = {"linear": 3, "logistic_regression": 4, "poisson_regression": 4}
FAMILY_TARGETS = {"gamma": 2, "negative_binomial": 15, "weibull": 20}  # the Weibull is censored
MOST_MEGABYTES = 50


class Case(NamedTuple):
    method: str
    rows: int
    predictors: int
    target: float | None

    @property
    def title(self) -> str:
        return f"{self.method.removesuffix('_regression')} {self.rows:,} x {self.predictors}"


def cases() -> Iterator[Case]:
    yield Case("linear", 20_000_000, 1, 3)
    for method, target in (TARGETS | FAMILY_TARGETS).items():
        for size in SIZES:
            yield Case(method, *size, target if size == (1_000_000, 10) else None)


def table(case: Case) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(case.predictors, case.rows))
    eta = 0.3 + random.normal(size=case.predictors) @ x / np.sqrt(case.predictors)
    if case.method == "linear":
        y = eta + random.normal(size=case.rows)
    elif case.method == "logistic_regression":
        y = random.binomial(1, special.expit(eta))
    elif case.method == "gamma":
        y = random.gamma(2, np.exp(eta) / 2)
    elif case.method == "negative_binomial":
        y = random.negative_binomial(2, 2 / (2 + np.exp(eta)))
    elif case.method == "weibull":
        y = np.exp(eta) * random.weibull(1.5, case.rows)
    else:
        y = random.poisson(np.exp(eta))
    frame = pd.DataFrame({**{f"x{j}": column for j, column in enumerate(x)}, "y": y})
    if case.method == "weibull":
        end = random.exponential(3, case.rows)
        frame["y"], frame["failed"] = np.minimum(y, end), y <= end
    return frame


def predictors(case: Case) -> list[str]:
    return [f"x{j}" for j in range(case.predictors)]


def fitted(case: Case, frame: pd.DataFrame) -> Any:
    if case.method in TARGETS:
        fit = getattr(frame.mle, case.method)(predictors(case), "y")
    else:
        event = "failed" if "failed" in frame else None
        fit = frame.mle.regress(f"y ~ {' + '.join(predictors(case))}", case.method, event=event)
    return fit, fit.se


def peers(case: Case, frame: pd.DataFrame) -> Peers:
    names, y = predictors(case), frame["y"].to_numpy()
    polar = pl.from_pandas(frame)
    if case.predictors == 1:
        line = [pl.cov("x0", "y") / pl.var("x0"), *(pl.mean(c).alias(f"{c} mean") for c in frame)]
        return {
            "polars": lambda: polar.select(*line, pl.var("y")).row(0)[:1],
            "linregress": lambda: [stats.linregress(frame["x0"].to_numpy(), y).slope],
        }
    x = frame[names].to_numpy()
    design = sm.add_constant(x)
    if case.method == "linear":
        query = polars_ds.lin_reg(*names, target="y", add_bias=True)
        return {
            "polars-ds": lambda: polar.select(query).item().to_numpy()[:-1],
            "scikit-learn": lambda: linear_model.LinearRegression().fit(x, y).coef_,
            "statsmodels": lambda: sm.OLS(y, design).fit().params[1:],
        }
    if case.method == "weibull":
        fitter = lifelines.WeibullAFTFitter
        return {"lifelines": lambda: fitter().fit(frame, "y", "failed").params_["lambda_"][names]}
    if case.method == "negative_binomial":
        model = sm.NegativeBinomial
        return {"statsmodels": lambda: model(y, design).fit(disp=False, maxiter=200).params[1:-1]}
    if case.method == "gamma":
        family, classic = "gamma", None
        learner = partial(linear_model.GammaRegressor, alpha=0)
    elif case.method == "logistic_regression":
        family, classic = "binomial", sm.Logit
        learner = partial(linear_model.LogisticRegression, C=np.inf)
    else:
        family, classic = "poisson", sm.Poisson
        learner = partial(linear_model.PoissonRegressor, alpha=0)
    return {
        "glum": lambda: GeneralizedLinearRegressor(family=family, alpha=0).fit(x, y).coef_,
        "scikit-learn lbfgs": lambda: learner().fit(x, y).coef_.ravel(),
        "scikit-learn newton": lambda: learner(solver="newton-cholesky").fit(x, y).coef_.ravel(),
    } | ({"statsmodels": lambda: classic(y, design).fit(disp=False).params[1:]} if classic else {})


def peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report(case: Case) -> None:
    frame = table(case)
    ours = partial(fitted, case, frame)
    slopes = ours()[0].coef.to_numpy()[1:]
    time.sleep(0.3)  # idle BLAS threads go on spinning for a while
    own, memory, times = best_time(ours), peak_megabytes(ours), {}
    for name, peer in peers(case, frame).items():
        np.testing.assert_allclose(peer(), slopes, atol=5e-3, err_msg=name)
        times[name] = best_time(peer)
    ratio = min(times.values()) / own
    verdict = ""
    if case.target:
        verdict = f", target {case.target}x {'met' if ratio >= case.target else 'MISSED'}"
        verdict += "" if memory < MOST_MEGABYTES else f", {MOST_MEGABYTES} MB MISSED"
    print(f"{case.title}: ours {duration(own)}, {memory:.1f} MB; {ratio:.1f}x{verdict}")
    print("    " + ", ".join(f"{name} {duration(each)}" for name, each in times.items()))


def report_differences() -> None:
    from mlepipe.estimation.regression import rows

    for method in [*list(TARGETS)[1:], *FAMILY_TARGETS]:
        case = Case(method, 100_000, 10, None)
        ours = partial(fitted, case, table(case))
        own = best_time(ours)
        with mock.patch.dict(rows.LAWS, clear=True), mock.patch.dict(rows.EXACT, clear=True):
            general = best_time(ours)
        print(f"{case.title}: {duration(own)} by hand, {duration(general)} by differences")


def main(words: list[str]) -> None:
    warnings.simplefilter("ignore")
    for case in cases():
        if not words or any(word in case.title for word in words):
            report(case)
    if "differences" in words:
        report_differences()


if __name__ == "__main__":
    main(sys.argv[1:])
