"""Columns in memory, plain and by group. Name sections to run only those."""

import sys
import tracemalloc
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

import mlepipe  # noqa: F401
from benchmarks.peers import SCIPY
from benchmarks.timing import HEADER, race, read_once
from tests.examples import draw, options

LARGE = 20_000_000
RANDOM = np.random.default_rng(2027)


def ours(frame, family, **keywords):
    return lambda: getattr(frame.mle, family)("x", **options(family), **keywords)


def moments_peers(frame):
    table, column = pl.from_pandas(frame[["x"]]), frame["x"]
    return {
        "polars": lambda: table.select(pl.col("x").mean().alias("mean"), pl.col("x").var()),
        "pandas": lambda: (column.mean(), column.std()),
    }


def core():
    frame = pd.DataFrame({"x": draw("normal", LARGE, 1)})
    connection = duckdb.connect()
    connection.register("frame", frame)
    peers = moments_peers(frame) | {
        "SciPy": lambda: stats.norm.fit(frame["x"]),
        "DuckDB": lambda: connection.sql("select avg(x), var_pop(x) from frame").fetchall(),
    }
    race("normal, 20M", ours(frame, "normal"), peers, 2)
    closed = ["normal", "uniform", "bernoulli", "poisson", "gamma", "pareto", "inverse_gaussian"]
    for family in (*closed, "laplace"):
        frame = pd.DataFrame({"x": draw(family, LARGE, 1)})
        read = partial(read_once, frame["x"].to_numpy())
        race(f"{family}, 20M, against reading", ours(frame, family), {"one read": read}, 1 / 1.5)
    frame = pd.DataFrame({"x": draw("normal", 1000, 1)})
    race("normal, 1,000", ours(frame, "normal"), {"pandas": moments_peers(frame)["pandas"]}, 0.5)


def families():
    """Those that have a target of their own. The sweep has all."""
    targets = {"student_t": 100, "gev": 100, "weibull": 30}
    targets |= dict.fromkeys(["gamma", "beta", "gumbel", "logistic"], 4)
    for family, n, target in [*((f, 10**6, t) for f, t in targets.items()), ("gamma", LARGE, 8)]:
        frame = pd.DataFrame({"x": draw(family, n, 1)})
        peers = {"SciPy": partial(SCIPY[family], frame["x"].to_numpy())}
        race(f"{family}, {n:,}", ours(frame, family), peers, target)


def variety():
    n = 5_000_000
    x = pd.Series(draw("normal", n, 2) * 10)
    gaps = x.mask(RANDOM.random(n) < 0.1)
    columns = {
        "float32": x.astype("float32"),
        "int16": x.astype("int16"),
        "int64": x.astype("int64"),
        "10% NaN": gaps,
        "nullable Float64, gaps": gaps.astype("Float64"),
        "nullable Int64, gaps": gaps.round().astype("Int64"),
        "Arrow": x.astype("double[pyarrow]"),
        "Arrow, gaps": gaps.astype("double[pyarrow]"),
        "strided": pd.Series(np.repeat(x.to_numpy(), 3)[::3], copy=False),
    }
    for name, column in columns.items():
        frame = pd.DataFrame({"x": column}, copy=False)
        race(f"normal, 5M, {name}", ours(frame, "normal"), moments_peers(frame), 2)
    read = {"one read": partial(read_once, frame["x"].to_numpy())}
    race("normal, 5M, strided, against reading", ours(frame, "normal"), read, 1 / 1.5)
    frame = pd.DataFrame({"x": x, "w": RANDOM.integers(0, 5, n)})
    weighted = {"NumPy": lambda: np.cov(frame["x"], fweights=frame["w"])}
    race("normal, 5M, weights", ours(frame, "normal", weights="w"), weighted, 2)


def labels():
    n = 5_000_000
    for family, words in (("bernoulli", ["no", "yes"]), ("categorical", list("abcdefgh"))):
        text = pd.Series(words).take(RANDOM.integers(0, len(words), n)).reset_index(drop=True)
        for dtype in ("string[pyarrow]", "object", "category"):
            frame = pd.DataFrame({"x": text.astype(dtype)})
            table = pl.from_pandas(frame)
            peers = {"pandas": frame["x"].value_counts, "polars": table["x"].value_counts}
            race(f"{family}, 5M, {dtype}", ours(frame, family), peers, 2)


def censored():
    import lifelines
    import surpyval

    life, limit = draw("weibull", 2_000_000, 1).reshape(2, -1)
    x, event = np.minimum(life, 1.3 * limit), life <= 1.3 * limit
    data = stats.CensoredData.right_censored(x, ~event)
    peers = {
        "SciPy": lambda: stats.weibull_min.fit(data, floc=0),
        "lifelines": lambda: lifelines.WeibullFitter().fit(x, event),
        "surpyval": lambda: surpyval.Weibull.fit(x, c=1 - event),
    }
    frame = pd.DataFrame({"x": x, "event": event})
    race("censored weibull, 1M", ours(frame, "weibull", event="event"), peers, 10)


def intervals():
    import surpyval

    life, (before, after) = draw("weibull", 10**6, 1), RANDOM.uniform(1, 1.5, (2, 10**6))
    frame = pd.DataFrame({"x": life / before, "to": life * after})
    peers = {"surpyval": partial(surpyval.Weibull.fit, frame.to_numpy(), c=np.full(10**6, 2))}
    fit = ours(frame, "weibull", upper="to")
    race("weibull, 1M distinct intervals", fit, peers, 10)
    print(f"| memory beyond those | {peak_bytes(fit) / 1e6:.1f} MB | | | under 50 MB |")


def peak_bytes(call):
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def choice():
    from fitter import Fitter

    def scipy_candidates(x, names):
        return [SCIPY[name](x) for name in names]

    for family in ("normal", "gamma"):
        frame = pd.DataFrame({"x": draw(family, 1_000_000, 1)})
        x, names = frame["x"].to_numpy(), frame.mle.compare("x").index
        peers = {"SciPy": partial(scipy_candidates, x, names)}
        race(f"choice, 1M {family}", partial(frame.mle.fit, "x"), peers, 10)
    long = pd.Series(draw("lognormal", 20_000_000, 1))
    wholes = (40 * long / long.median()).round()
    coded = long.where(np.arange(len(long)) % 100 > 0, -999)
    for title, column in (("lognormal", long), ("whole", wholes), ("1% are -999", coded)):
        peers = {"our normal fit": column.mle.normal}
        race(f"choice and verdict, 20M, {title}", column.mle.fit, peers, 0.1)
    del long, wholes, coded
    same = ["norm", "lognorm", "gamma", "weibull_min", "expon", "fisk", "pareto", "uniform"]
    peers = {"fitter": lambda: Fitter(x, distributions=same, timeout=600).fit()}
    race("choice, 1M gamma, against fitter", partial(frame.mle.fit, "x"), peers, 50)
    wide = pd.DataFrame(draw("gamma", 400_000, 1).reshape(200, 2000))
    peers = {"SciPy": lambda: [scipy_candidates(wide[c].to_numpy(), names) for c in wide]}
    race("fit_all, 2,000 columns of 200", wide.mle.fit_all, peers, 10)


def grouped_peers(frame, with_polars=True, names="key"):
    peers = {"pandas": lambda: frame.groupby(names, observed=True)["x"].agg(["mean", "std"])}
    if with_polars:
        table = pl.from_pandas(frame)
        peers["polars"] = lambda: table.group_by(names).agg(m=pl.mean("x"), s=pl.std("x"))
    return peers


def groups():
    x = draw("normal", LARGE, 1)
    for count in (1000, 100_000):
        codes = RANDOM.integers(0, count, LARGE)
        labels = np.array([f"shop {i}" for i in range(count)], object)
        keys = {
            "integer": lambda c=codes: c,
            "categorical": lambda c=codes, t=labels: pd.Categorical.from_codes(c, t),
            "sorted": lambda c=codes: np.sort(c),
            "skewed": lambda n=count: np.minimum(RANDOM.zipf(1.3, LARGE), n),
            "text": lambda c=codes, t=labels: pd.Series(t).take(c).array,
        }
        for kind, make in keys.items():
            frame = pd.DataFrame({"x": x, "key": make()}, copy=False)
            peers = grouped_peers(frame, with_polars=kind != "text")
            target = {"integer": 8, "categorical": 8, "text": 1}.get(kind, 2)
            fit = partial(lambda f: f.mle.groupby("key").normal("x"), frame)
            race(f"normal, 20M, {count:,} {kind} keys", fit, peers, target)


def other_keys():
    n = 5_000_000
    x, codes = draw("normal", n, 1), RANDOM.integers(0, 1000, n)
    keys = {
        "float": {"key": codes / 4},
        "date": {"key": np.datetime64("2024-01-01", "us") + codes * np.timedelta64(1, "D")},
        "sparse integer": {"key": codes * 1_000_003},
        "nullable integer": {"key": pd.Series(codes, dtype="Int64").mask(codes == 7)},
        "true/false": {"key": codes < 300},
        "two integer": {"key": codes // 30, "other": codes % 30},
    }
    for kind, columns in keys.items():
        frame, names = pd.DataFrame({"x": x, **columns}), list(columns)
        fit = partial(lambda f, by: f.mle.groupby(by).normal("x"), frame, names)
        race(f"normal, 5M, {kind} keys", fit, grouped_peers(frame, names=names), 2)


def group_sizes():
    """polars has its own copy here, and gives no pandas result. The sweep has it convert both."""
    for n, count in ((100, 5), (10_000, 100), (LARGE, 1_000_000)):
        frame = pd.DataFrame({"x": draw("normal", n, 1), "key": RANDOM.integers(0, count, n)})
        fit = partial(lambda f: f.mle.groupby("key").normal("x"), frame)
        race(f"normal, {n:,}, {count:,} groups", fit, grouped_peers(frame), 1 if n < 10**6 else 2)


def iterative_groups():
    cases = [("weibull", 10_000, 100)]
    iterative = ["weibull", "gamma", "beta", "gumbel", "logistic", "student_t", "gev"]
    cases += [(family, 300, 20) for family in iterative]
    for family, count, target in cases:
        rows = draw(family, count * 50, 1).reshape(count, 50)
        frame = pd.DataFrame({"x": rows.ravel(), "key": np.repeat(np.arange(count), 50)})
        peers = {
            "SciPy loop": lambda f=frame, s=SCIPY[family]: [s(x) for _, x in f.groupby("key")["x"]]
        }
        fit = partial(lambda f, name: f.mle.groupby("key").fit("x", name), frame, family)
        race(f"{family}, {count:,} groups of 50", fit, peers, target)


def memory():
    x = pd.Series(draw("poisson", LARGE, 1))
    for dtype in ("float64", "float16", "int8", "Int64", "double[pyarrow]", "category"):
        frame = pd.DataFrame({"x": x.astype(dtype)})
        peaks = [peak_bytes(ours(frame, family)) for family in ("normal", "poisson", "gumbel")]
        print(f"| memory beyond 20M {dtype} | {max(peaks) / 1e6:.1f} MB | | | under 20 MB |")


SECTIONS = [
    core,
    families,
    variety,
    labels,
    other_keys,
    censored,
    intervals,
    choice,
    groups,
    group_sizes,
    iterative_groups,
    memory,
]


def main(wanted=()):
    print(HEADER)
    for section in SECTIONS:
        if not wanted or section.__name__ in wanted:
            section()


if __name__ == "__main__":
    main(sys.argv[1:])
