"""Censoring, the wider models, the choice and the questions: each with its data and its peers.

The data is unlike that of the other benchmarks, so that nothing has been tuned to it.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, stats

from benchmarks.peers import Work

LIVES = stats.weibull_min(2.7, scale=8_300)
TRACES = stats.lognorm(1.3, scale=0.04)
CLAIMS = stats.gamma(0.8, scale=2_600)
FLOODS = stats.genextreme(-0.12, 410, 95)
DELAYS = stats.nakagami(1.9, scale=35)
WIDE = {
    "generalized_pareto": (stats.genpareto(0.35, scale=12), {"floc": 0}),
    "burr": (stats.burr12(2.2, 1.7, scale=900), {"floc": 0}),
    "generalized_gamma": (stats.gengamma(2.5, 0.9, scale=40), {"floc": 0}),
    "pearson3": (stats.pearson3(0.8, 300, 70), {}),
    "skew_normal": (stats.skewnorm(3, 21, 0.4), {}),
    "johnson_su": (stats.johnsonsu(-0.7, 1.4, 3, 11), {}),
    "triangular": (stats.triang(0.3, 4, 17), {}),
    "gumbel_min": (stats.gumbel_l(510, 14), {}),
}


def drawn(dist, **companions):
    """A table with x from `dist`. A companion gives a column from the table so far."""

    def table(rows):
        random = np.random.default_rng(rows)
        frame = pd.DataFrame({"x": dist.rvs(rows, random)})
        return frame.assign(**{name: partial(make, random) for name, make in companions.items()})

    return table


def stopped(rows):
    random = np.random.default_rng(rows)
    life, end = LIVES.rvs(rows, random), random.uniform(3_000, 14_000, rows)
    return pd.DataFrame({"x": np.minimum(life, end), "failed": life <= end})


def undetected(rows):
    random = np.random.default_rng(rows)
    x, limit = TRACES.rvs(rows, random), random.choice([0.01, 0.02, 0.05], rows)
    return pd.DataFrame({"x": np.maximum(x, limit), "nondetect": x < limit})


def as_typed(rows):
    frame = undetected(rows)
    signs = np.where(frame["nondetect"], "<", "")
    return pd.DataFrame({"x": signs + frame["x"].round(4).astype(str)})


def inspected(rows):
    random = np.random.default_rng(rows)
    every = random.choice([500.0, 720.0, 1_000.0], rows)
    last = LIVES.rvs(rows, random) // every * every
    return pd.DataFrame({"x": last + 1, "to": last + every})


def claimed(rows):
    random = np.random.default_rng(rows)
    deductible = random.choice([100.0, 250.0, 1_000.0], rows)
    x = CLAIMS.isf(random.random(rows) * CLAIMS.sf(deductible))
    return pd.DataFrame({"x": x, "deductible": deductible})


def two_humps(rows):
    random = np.random.default_rng(rows)
    is_slow = random.random(rows) < 0.22
    return pd.DataFrame({"x": random.normal(np.where(is_slow, 148, 103), np.where(is_slow, 13, 7))})


def surpyval(name, **columns):
    def fit(frame):
        import surpyval

        given = {key: make(frame).to_numpy() for key, make in columns.items()}
        return getattr(surpyval, name).fit(**{"x": frame["x"].to_numpy()} | given)

    return fit


def scipy_fit(family, data=lambda frame: frame["x"].to_numpy(), **fixed):
    return lambda frame: family.fit(data(frame), **fixed)


def scikit_mixture(frame, counts=(2,)):
    from sklearn.mixture import GaussianMixture

    x = frame[["x"]].to_numpy()
    return min(GaussianMixture(count, random_state=0).fit(x).bic(x) for count in counts)


def scipy_choice(frame):
    x = frame["x"].to_numpy()
    fits = [(each, each.fit(x, floc=0)) for each in (stats.lognorm, stats.gamma, stats.weibull_min)]
    fits += [(each, each.fit(x)) for each in (stats.norm, stats.gumbel_r)]
    return min(each.nnlf(found, x) for each, found in fits)


def _statuses(frame):
    return 1 - frame["failed"].astype(int)


def _nondetects(frame):
    return -frame["nondetect"].astype(int)


def _parsed(frame):
    text = frame["x"]
    return pd.DataFrame({"x": text.str.lstrip("<").astype(float), "nondetect": text.str[0] == "<"})


def _with_lifelines(frame):
    from lifelines import WeibullFitter

    return WeibullFitter().fit(frame["x"], frame["failed"])


def _accelerated(frame):
    from lifelines import WeibullAFTFitter

    logged = frame[["x", "failed"]].assign(load=np.log(frame["load"]))
    return WeibullAFTFitter().fit(logged, "x", "failed")


def _rayleigh(x, sigma):
    return np.log(x) - 2 * np.log(sigma) - (x / sigma) ** 2 / 2


def _minimized(frame):
    x = frame["x"].to_numpy()
    return optimize.minimize(lambda p: -_rayleigh(x, p[0]).mean(), [10.0], bounds=[(1e-9, None)])


def _scipy_answer(family, answer, **fixed):
    return lambda frame: answer(family(*family.fit(frame["x"].to_numpy(), **fixed)))


def fitting(name, table, family, peers, flags=None, ask=None, **options):
    """A feature that is one call of `fit`, and perhaps one question."""
    if flags is not None and isinstance(family, str) and "--family" not in flags:
        flags = ["--family", f"x={family}", *flags]
    chosen = () if family is None else (family,)

    def fit(mle, **by):
        found = mle.fit("x", *chosen, **options, **by)
        return ask(found) if ask else found

    return Work(name, table, fit, peers, flags, target=2.0)


RIGHT = {
    "SciPy": scipy_fit(
        stats.weibull_min,
        lambda frame: stats.CensoredData.right_censored(frame["x"], ~frame["failed"]),
        floc=0,
    ),
    "surpyval": surpyval("Weibull", c=_statuses),
    "lifelines": _with_lifelines,
}
_LEFT = surpyval("LogNormal", c=_nondetects)
_EVENT = ["--event", "x=failed"]

FEATURES = [
    fitting("right_censored", stopped, "weibull", RIGHT, _EVENT, event="failed"),
    fitting(
        "censored_gamma",
        stopped,
        "gamma",
        {"surpyval": surpyval("Gamma", c=_statuses)},
        _EVENT,
        event="failed",
    ),
    fitting(
        "left_censored",
        undetected,
        "lognormal",
        {"surpyval": _LEFT},
        ["--left-censored", "x=nondetect"],
        left_censored="nondetect",
    ),
    fitting("typed", as_typed, "lognormal", {"surpyval": lambda frame: _LEFT(_parsed(frame))}, []),
    fitting(
        "intervals",
        inspected,
        "weibull",
        {"surpyval": surpyval("Weibull", x=lambda f: f[["x", "to"]], c=lambda f: f["x"] * 0 + 2)},
        ["--upper", "x=to"],
        upper="to",
    ),
    fitting(
        "truncated",
        claimed,
        "gamma",
        {"surpyval": surpyval("Gamma", tl=lambda frame: frame["deductible"])},
        ["--truncated-below", "x=deductible"],
        truncated_below="deductible",
    ),
    fitting(
        "weighted",
        drawn(LIVES, count=lambda random, frame: random.integers(1, 9, len(frame))),
        "weibull",
        {"surpyval": surpyval("Weibull", n=lambda frame: frame["count"])},
        ["--weights", "x=count"],
        weights="count",
    ),
    *(
        fitting(name, drawn(dist), name, {"SciPy": scipy_fit(dist.dist, **fixed)}, [])
        for name, (dist, fixed) in WIDE.items()
    ),
    fitting(
        "shifted",
        drawn(stats.weibull_min(2.1, 640, 300)),
        "weibull",
        {"SciPy": scipy_fit(stats.weibull_min)},
        ["--family", "x=shifted_weibull"],
        shifted=True,
    ),
    fitting(
        "mixture",
        two_humps,
        "normal",
        {"scikit-learn": scikit_mixture},
        ["--family", "x=normal_mixture"],
        components=2,
    ),
    fitting(
        "components",
        two_humps,
        "normal",
        {"scikit-learn": partial(scikit_mixture, counts=(1, 2, 3, 4))},
        components="auto",
    ),
    fitting(
        "scipy_object",
        drawn(DELAYS),
        stats.nakagami,
        {"SciPy": scipy_fit(stats.nakagami, floc=0)},
        loc=0,
    ),
    fitting("choice", drawn(CLAIMS), None, {"SciPy": scipy_choice}, []),
    fitting("choice_of_misfit", two_humps, None, {"SciPy": scipy_choice}, []),
    fitting(
        "censored_choice",
        stopped,
        None,
        {
            "surpyval": lambda frame: [
                surpyval(name, c=_statuses)(frame) for name in ("Weibull", "LogNormal", "Gamma")
            ]
        },
        _EVENT,
        event="failed",
    ),
    fitting(
        "quantile",
        stopped,
        "weibull",
        RIGHT,
        [*_EVENT, "--quantile", "0.1"],
        lambda fit: fit.quantile(0.1, side="lower"),
        event="failed",
    ),
    fitting(
        "return_level",
        drawn(FLOODS),
        "gev",
        {"SciPy": _scipy_answer(stats.genextreme, lambda dist: dist.isf(0.01))},
        ["--quantile", "0.99"],
        lambda fit: fit.return_level(100),
    ),
    fitting(
        "tail_mean",
        drawn(CLAIMS),
        "gamma",
        {"SciPy": _scipy_answer(stats.gamma, lambda d: d.expect(lb=d.isf(0.01)) * 100, floc=0)},
        ["--quantile", "0.99"],
        lambda fit: fit.tail_mean(0.99),
    ),
    fitting(
        "capability",
        drawn(LIVES),
        "weibull",
        {"SciPy": _scipy_answer(stats.weibull_min, lambda d: d.ppf([0.00135, 0.5]), floc=0)},
        ["--spec", "x=500:20000"],
        lambda fit: fit.capability(lower=500, upper=20_000),
    ),
    Work(
        "maximize",
        drawn(DELAYS),
        lambda mle, **by: mle.maximize(
            "x",
            _rayleigh,
            start={"sigma": 10.0},
            bounds={"sigma": (0, None)},
            **by,
        ),
        {"SciPy": _minimized},
        target=2.0,
    ),
    Work(
        "regress",
        lambda rows: stopped(rows).assign(load=np.random.default_rng(1).uniform(2, 9, rows)),
        lambda mle, **by: mle.regress("x ~ log(load)", family="weibull", event="failed", **by),
        {"lifelines": _accelerated},
        ["--family", "x=weibull", *_EVENT, "--regress", "x ~ log(load)"],
        target=2.0,
    ),
]
