"""Fits that stand on the sketch, against their targets. Name sections to run only those."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

import mlepipe
from benchmarks.columns import LARGE, RANDOM, ours, peak_bytes
from benchmarks.peers import SCIPY
from benchmarks.streaming import streamed_moments
from benchmarks.timing import HEADER, Row, best_time, race
from tests.examples import draw

MILLION = 10**6
ITERATIVE = ["weibull", "student_t", "gev", "gumbel", "logistic", "loglogistic"]


def against_normal():
    def against(work, frame, fit, times):
        race(f"{work}, 20M", fit, {"our normal": ours(frame, "normal")}, 1 / times)

    for family in ITERATIVE:
        frame = pd.DataFrame({"x": draw(family, LARGE, 7)}, copy=False)
        against(family, frame, ours(frame, family), 5)
    frame = pd.DataFrame({"x": draw("weibull", LARGE, 7), "event": RANDOM.random(LARGE) < 0.7})
    fits = {
        "censored weibull": (ours(frame, "weibull", event="event"), 7),
        "choice with its verdict": (lambda: frame["x"].mle.fit().verdict, 10),
    }
    for work, (fit, times) in fits.items():
        against(work, frame, fit, times)
    peak = max(peak_bytes(fit) for fit, _ in fits.values())
    print(f"| memory beyond those | {peak / 1e6:.1f} MB | | | under 50 MB |")


def parquet():
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"x": draw("gamma", LARGE, 7)}).write_parquet(
            path := Path(folder, "a.parquet")
        )
        peer = {"polars": lambda: streamed_moments(pl.scan_parquet(path))}
        race("choice from Parquet, 20M", lambda: mlepipe.scan(path).fit("x").verdict, peer, 0.6)


def seen_in_part():
    import lifelines
    import surpyval

    x = draw("lognormal", MILLION, 7)
    frame = pd.DataFrame({"x": np.maximum(x, 2.0), "below": x < 2})
    x, below = frame["x"].to_numpy(), frame["below"].to_numpy()
    peers = {
        "SciPy": lambda: stats.lognorm.fit(stats.CensoredData.left_censored(x, below), floc=0),
        "surpyval": lambda: surpyval.LogNormal.fit(x, c=-1 * below),
        "lifelines": lambda: lifelines.LogNormalFitter().fit_left_censoring(x, ~below),
    }
    race("left-censored lognormal, 1M", ours(frame, "lognormal", left_censored="below"), peers, 200)
    kept = draw("lognormal", 2 * MILLION, 8)
    kept = kept[kept > 2][:MILLION]
    peers = {
        "surpyval": lambda: surpyval.LogNormal.fit(kept, tl=2.0),
        "lifelines": lambda: lifelines.LogNormalFitter().fit(kept, entry=np.full(MILLION, 2.0)),
    }
    fit = ours(pd.DataFrame({"x": kept}), "lognormal", truncated_below=2)
    race("truncated lognormal, 1M", fit, peers, 200)
    frame = pd.DataFrame({"x": np.floor(2 * draw("weibull", MILLION, 7))}).eval("to = x + 1")
    peers = {"surpyval": partial(surpyval.Weibull.fit, frame.to_numpy(), c=np.full(MILLION, 2))}
    race("weibull, 1M intervals of few classes", ours(frame, "weibull", upper="to"), peers, 20)


def groups():
    """The loop is timed on 10 groups, and scaled up."""
    key = RANDOM.integers(0, 1000, LARGE)
    for family in ITERATIVE:
        frame = pd.DataFrame({"x": draw(family, LARGE, 7), "key": key}, copy=False)
        fit = partial(frame.mle.groupby("key").fit, "x", family)
        some = [frame["x"].to_numpy()[key == group] for group in range(10)]
        loop = 100 * best_time(partial(lambda f, own: list(map(f, own)), SCIPY[family], some))
        fit()
        print(Row(f"{family}, 1,000 groups of 20,000", best_time(fit), "SciPy loop", loop, 30))
    print(f"| memory beyond those | {peak_bytes(fit) / 1e6:.0f} MB | | | under 500 MB |")


def wrappers():
    from sklearn.mixture import GaussianMixture

    x = RANDOM.normal(np.where(RANDOM.random(MILLION) < 0.3, 10, 14), 1.2)
    peer = {"scikit-learn": lambda: GaussianMixture(2, random_state=0).fit(x[:, None])}
    race("two normals, 1M", ours(pd.DataFrame({"x": x}), "normal", components=2), peer, 30)
    x = 50 + draw("weibull", MILLION, 7)
    peer = {"SciPy": lambda: stats.weibull_min.fit(x)}
    race("shifted weibull, 1M", ours(pd.DataFrame({"x": x}), "weibull", shifted=True), peer, 100)


def wide():
    for family, peer in (("generalized_pareto", stats.genpareto), ("burr", stats.burr12)):
        x = draw(family, MILLION, 8)
        peers = {"SciPy": partial(peer.fit, x, floc=0)}
        race(f"{family}, 1M", ours(pd.DataFrame({"x": x}), family), peers, 100)


def by_object():
    for family, shapes in ((stats.nakagami, [2.5]), (stats.exponweib, [2, 1.5])):
        x = family.rvs(*shapes, scale=3, size=MILLION, random_state=RANDOM)
        peers = {"its own fit": partial(family.fit, x, floc=0)}
        race(
            f"scipy.stats.{family.name}, 1M",
            partial(pd.Series(x).mle.fit, family, loc=0),
            peers,
            20,
        )


def main(wanted=()):
    print(HEADER)
    for section in (against_normal, parquet, seen_in_part, groups, wrappers, wide, by_object):
        if not wanted or section.__name__ in wanted:
            section()


if __name__ == "__main__":
    main(sys.argv[1:])
