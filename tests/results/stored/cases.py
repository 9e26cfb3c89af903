"""Fits of every kind, and all that one answers without its rows.

`python -m tests.results.stored.cases NEW.zip` freezes both, as the installed release gives them.
"""

import json
import pickle
import sys
import zipfile
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd

import mlepipe


def _predictors(price):
    """Depends on nothing random, so that frozen predictions can be asked for again."""
    row = np.arange(len(price))
    return pd.DataFrame(
        {
            "price": price,
            "year": 2000 + 3 * price,
            "huge": 1e200 * price,
            "shop": np.array(["north", "south", "west"], object)[row % 3],
            "member": row % 5 < 2,
            "size": pd.Categorical.from_codes(row // 2 % 3, ["S", "M", "L"]),
            "band": pd.cut(price, [0, 2.5, 4, 10]),
            "day": pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(row * 31, "h"),
            "age": pd.to_timedelta(row * 7, "min"),
            "years": 0.5 + row % 4,
            ("lab", 7): np.sqrt(price),
        }
    )


NEW_ROWS = _predictors(np.array([1.25, 2.0, np.nan, 3.5, 4.75, 6.0]))


def _table(n=120):
    rng = np.random.default_rng(12)
    table = _predictors(rng.uniform(1, 5, n))
    price, life = table["price"], 900 * rng.weibull(1.8, n)
    return table.assign(
        real=rng.normal(3, 2, n),
        heavy=rng.standard_t(3, n),
        even=rng.uniform(1, 4, n),
        loss=np.where(np.arange(n) < 3, np.nan, rng.gamma(2, 150, n)),
        share=rng.beta(2, 5, n),
        narrow=1000 + rng.normal(0, 0.1, n),
        rain=rng.gamma(2, 4, n) * (rng.random(n) < 0.6),
        hours=life.clip(max=1000),
        failed=life < 1000,
        large=1e200 * life,
        small=1e-200 * life,
        count=rng.integers(1, 4, n),
        visits=rng.negative_binomial(2, 0.3, n),
        crowd=rng.poisson(1e12, n),
        claims=rng.poisson(table["years"] * np.exp(0.2 * price)),
        zero=0,
        money=[Decimal(k) / 4 for k in rng.integers(1, 4, n).tolist()],
        spend=3 + 2 * price + rng.normal(0, price),
        exact=1 + 2 * table["years"],
        bought=rng.random(n) < 1 / (1 + np.exp(3 - price)),
        answer=rng.choice(["agree", "differ"], n),
        reply=rng.choice(["yes", "Y", "no"], n),
        code=rng.choice([1, 2], n),
        inspected=life // 300 * 300,
        next_inspected=life // 300 * 300 + 300,
        entered=life * rng.uniform(0, 0.5, n),
        lab=[f"{x:.1f}" if x > 400 else "<400" for x in life],
        waited=pd.to_timedelta(life, "s"),
        waited_at_most=pd.to_timedelta(life + 100, "s"),
    )


TABLE = _table()


def _rayleigh(x, sigma):
    return np.log(x) - 2 * np.log(sigma) - (x / sigma) ** 2 / 2


def _bell(x, centre, width):
    return -np.log(width) - ((x - centre) / width) ** 2 / 2


_COLUMNS = {
    "loss": "exponential gamma inverse_gaussian loglogistic lognormal pareto weibull",
    "real": "gev gumbel laplace logistic normal",
    "heavy": "student_t",
    "even": "uniform student_t",
    "share": "beta",
    "visits": "geometric negative_binomial poisson zero_inflated_poisson",
    "count": "categorical negative_binomial zero_inflated_poisson",
    "zero": "bernoulli laplace negative_binomial normal poisson uniform",
    "narrow": "gamma inverse_gaussian",
    "crowd": "poisson",
    "large": "gamma normal weibull",
    "small": "gamma gumbel weibull",
    "bought": "bernoulli categorical",
    "answer": "bernoulli",
    "reply": "bernoulli",
    **dict.fromkeys(["shop", "size", "band", "money"], "categorical"),
}
_CENSORED = "exponential gamma loglogistic lognormal normal weibull".split()
_CALLS = [
    *((name, (column,), {}) for column, names in _COLUMNS.items() for name in names.split()),
    *((name, ("hours",), {"event": "failed"}) for name in _CENSORED),
    *(
        (name, ("rain",), {"zero_adjusted": True, **more})
        for name in ("exponential", "gamma", "weibull")
        for more in ({}, {"event": "failed"}, {"zero": 0.5})
    ),
    ("gamma", ("narrow",), {"zero_adjusted": True}),
    ("weibull", ("loss",), {"zero_adjusted": True}),
    ("pareto", ("rain",), {"zero_adjusted": True}),
    ("normal", ("real",), {"ddof": 1, "weights": "count"}),
    ("normal", ("real",), {"mu": 3}),
    ("normal", (("lab", 7),), {}),
    ("gamma", ("loss",), {"scale": 100}),
    ("gamma", ("hours",), {"event": "failed", "shape": 2}),
    ("weibull", ("loss",), {"shape": 1.5}),
    ("weibull", ("loss",), {"shape": 1.5, "scale": 300}),
    ("student_t", ("heavy",), {"df": 4}),
    ("laplace", ("real",), {"loc": 3}),
    ("pareto", ("loss",), {"scale": 1}),
    ("uniform", ("even",), {"a": 0}),
    ("categorical", ("shop",), {"p[west]": 0.25}),
    ("bernoulli", ("answer",), {"success": "agree"}),
    ("binomial", ("count",), {"trials": 5}),
    ("binomial", ("bought",), {"trials": "count"}),
    ("poisson", ("claims",), {"exposure": "years", "weights": "count"}),
    ("negative_binomial", ("visits",), {"exposure": "years"}),
    *(("fit", (column,), {}) for column in ("loss", "heavy", "rain", "visits", "shop", "bought")),
    ("fit", ("hours",), {"event": "failed"}),
    ("bernoulli", ("code",), {}),
    ("lognormal", ("lab",), {}),
    ("gamma", ("waited",), {}),
    ("weibull", ("waited",), {"upper": "waited_at_most"}),
    ("weibull", ("inspected",), {"upper": "next_inspected"}),
    ("weibull", ("hours",), {"event": "failed", "truncated_below": "entered"}),
    ("normal", ("real",), {"left_censored": "member", "truncated_above": 20}),
    ("pareto", ("hours",), {"event": "failed"}),
    ("uniform", ("even",), {"event": "failed"}),
    ("laplace", ("real",), {"event": "failed"}),
    ("gamma", ("rain",), {"zero_adjusted": True, "left_censored": "member"}),
    ("poisson", ("count",), {"truncated_below": 1}),
    ("binomial", ("count",), {"trials": 5, "event": "failed"}),
    ("binomial", ("bought",), {"trials": "count", "event": "failed"}),
    ("linear", ("age", "spend"), {}),
    ("linear", ("price", "waited"), {}),
    ("logistic_regression", ("price", "code"), {}),
    ("linear", ("price", "spend"), {}),
    ("linear", ("price", "spend"), {"intercept": False, "sigma": 3}),
    ("linear", ("year", "spend"), {"degree": 4}),
    ("linear", (["shop", "price"], "spend"), {"degree": 2, "intercept": False}),
    ("linear", (["price", "size", "member"], "spend"), {"robust": True, "weights": "count"}),
    ("linear", (["day", "band", ("lab", 7)], "spend"), {}),
    ("linear", ("huge", "spend"), {}),
    ("linear", ("price", "small"), {}),
    ("linear", ("years", "exact"), {}),
    ("logistic_regression", (["price", "shop"], "bought"), {}),
    ("logistic_regression", ("year", "answer"), {"degree": 2}),
    ("logistic_regression", ("day", "answer"), {"success": "agree", "intercept": False}),
    ("poisson_regression", (["price", "size"], "claims"), {"exposure": "years"}),
    ("poisson_regression", ("price", "visits"), {"weights": "count"}),
]


def _called(method, arguments, keywords):
    words = [method, *map(str, arguments), *(f"{k}={v}" for k, v in keywords.items())]
    return " ".join(words), lambda: getattr(TABLE.mle, method)(*arguments, **keywords)


def _with_changed_rows():
    table = TABLE[["hours"]].copy()
    fit = table.mle.weibull("hours")
    table.loc[0, "hours"] = 1.0
    return fit


def _accumulated(family, *columns, **options):
    return mlepipe.Accumulator(family, **options).update(*(TABLE[name] for name in columns)).fit()


CASES = {
    **dict(_called(*call) for call in _CALLS),
    "maximize rayleigh": lambda: TABLE.mle.maximize("hours", _rayleigh, {"sigma": 100.0}),
    "maximize bell": lambda: TABLE.mle.maximize("real", _bell, {"centre": 0.0, "width": 1.0}),
    "maximize unnamed": lambda: TABLE["hours"].rename(None).mle.maximize(_rayleigh, {"sigma": 9.0}),
    "scan gamma": lambda: mlepipe.scan([TABLE[:50], TABLE[50:]]).gamma("loss"),
    "scan weibull": lambda: mlepipe.scan([TABLE[:50], TABLE[50:]]).weibull("loss"),
    "scan linear": lambda: mlepipe.scan([TABLE[:50], TABLE[50:]]).linear("price", "spend"),
    "accumulated gamma": lambda: _accumulated("gamma", "rain", zero_adjusted=True),
    "accumulated bernoulli": lambda: _accumulated("bernoulli", "bought"),
    "accumulated categorical": lambda: _accumulated("categorical", "size"),
    "accumulated linear": lambda: _accumulated("linear", "price", "spend"),
    "exposure as values": lambda: TABLE.mle.poisson_regression(
        "price", "claims", exposure=TABLE["years"].to_numpy()
    ),
    "changed rows": _with_changed_rows,
}


@cache
def fitted(case):
    return CASES[case]()


def _elsewhere(fit):
    values = fit.params
    if fit.family == "categorical":
        return fit.loglik_at(**dict.fromkeys(values.index, 1 / len(values)))
    return fit.loglik_at(**{values.index[0]: 0.9 * values.iloc[0] or 0.1})


_ATTRIBUTES = "family n n_missing n_censored unit notes params se cov loglik aic bic mean variance"
# What every stored fit gives just as it did with its rows.
REPORTED = {
    **{name: lambda fit, name=name: getattr(fit, name) for name in _ATTRIBUTES.split()},
    "conf_int": lambda fit: fit.conf_int(),
    "to_frame": lambda fit: fit.to_frame(),
    "dist": lambda fit: fit.dist.ppf([0.2, 0.55, 0.9]),
    "predict": lambda fit: fit.predict(NEW_ROWS),
    "predict_interval": lambda fit: fit.predict_interval(NEW_ROWS, 0.8),
    "summary": lambda fit: fit.summary(),
    "ratios": lambda fit: fit.ratios(0.9),
}
# What it gives only if its likelihood needs no rows.
DERIVED = {
    "conf_int(0.8)": lambda fit: fit.conf_int(0.8),
    "quantile": lambda fit: fit.quantile([0.1, 0.9]).iloc[:, :3],
    "loglik_at": _elsewhere,
}


def _plain(value):
    if isinstance(value, pd.Series):
        value = value.to_frame()
    if isinstance(value, pd.DataFrame):
        labels = [list(map(str, axis)) for axis in value.axes]
        return [labels, value.to_numpy(object).tolist()]
    return np.asarray(value).tolist()


def answers(fit, questions=REPORTED | DERIVED):
    """As lists of text and numbers. A question that the fit refuses is left out."""
    found = {}
    for name, question in questions.items():
        try:
            found[name] = _plain(question(fit))
        except (AttributeError, mlepipe.MleError):
            continue
    return found


def _freeze(path):
    """Each pickle, under its case's name, with the answers of the fit that it opened as."""
    stored = {case: pickle.dumps(fitted(case)) for case in CASES}
    given = {case: answers(pickle.loads(content)) for case, content in stored.items()}
    fits = [fitted("gamma loss"), fitted("linear price spend"), fitted("weibull loss")]
    others = {
        "containers": pickle.dumps(
            {"list": fits, "again": fits[0], "sums": mlepipe.Accumulator("normal").update([1, 3])}
        ),
        "object array": pickle.dumps(np.array(fits, object)),
        "protocol 0": pickle.dumps(fits, 0),
        "protocol 2": pickle.dumps(fits, 2),
    }
    with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        archive.writestr("pickles", pickle.dumps(stored | others))
        archive.writestr("answers.json", json.dumps(given))


if __name__ == "__main__":
    _freeze(sys.argv[1])
