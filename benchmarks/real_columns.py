"""Holds the automatic choice against real columns, for docs/choosing.md.

Run as `python -m benchmarks.real_columns CLONE development|held-out`, where CLONE is a clone of
github.com/vincentarelbundock/Rdatasets at commit 1dcc2bf.

Hashes pick the columns. A package's hash assigns it to one of the two sets. The data sets of 250 to
100,000 rows are taken in the order of their hashes, at most three of a package. Each gives the
first of its numeric columns, by hash, that has 250 values or more and over 20 different ones.
"""

import hashlib
import io
import itertools
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
from scipy import stats

import mlepipe

COLUMNS, PER_PACKAGE, FACTOR = 120, 3, 1.5


def digest(*names):
    return int(hashlib.sha256("/".join(names).encode()).hexdigest(), 16)


def columns_of(clone, which):
    def read(path):
        text = subprocess.run(["git", "-C", clone, "show", f"HEAD:{path}"], capture_output=True)
        if text.returncode:
            return pd.DataFrame()
        return pd.read_csv(io.BytesIO(text.stdout), low_memory=False, encoding_errors="replace")

    index, taken = read("datasets.csv").query("250 <= Rows <= 100_000"), Counter()
    for package, item in sorted(index[["Package", "Item"]].values, key=lambda key: digest(*key)):
        if digest(package) % 2 != (which == "held-out") or taken[package] == PER_PACKAGE:
            continue
        frame = read(f"csv/{package}/{item}.csv").drop(columns="rownames", errors="ignore")
        for name in sorted(frame.select_dtypes("number"), key=lambda c: digest(package, item, c)):
            if frame[name].count() >= 250 and frame[name].nunique() > 20:
                taken[package] += 1
                yield f"{package}/{item}", frame[name].dropna()
                break


def own_interval(values, q):
    """The 99% interval of a quantile from order statistics, which ends at the extremes."""
    ranks = stats.binom.ppf([0.005, 0.995], len(values), q).astype(int) + np.array([-1, 0])
    return values[ranks.clip(0, len(values) - 1)]


def measured(column):
    start = time.perf_counter()
    fit = column.mle.fit()
    seconds, values = time.perf_counter() - start, np.sort(column.to_numpy(float))
    for note in fit.notes:
        if note.startswith("Left out as"):
            values = values[~np.isclose(values, float(note.split(": ")[1].split()[0].rstrip(",")))]
    points = fit.dist.ppf([0.01, 0.99])
    low, high = np.array([own_interval(values, q) for q in (0.01, 0.99)]).T
    nearest = np.clip(points, low, high)
    half_unit = np.diff(np.unique(values)).min() / 2
    with np.errstate(all="ignore"):
        ratio = np.where(points == nearest, 1, points / nearest)
    return {
        "n": fit.n,
        "family": fit.family,
        "verdict": fit.verdict,
        "inside": (points == nearest).all(),
        "inside as rounded": (abs(points - nearest) <= half_unit).all(),
        "far outside": not ((ratio < FACTOR) & (ratio > 1 / FACTOR)).all(),
        "seconds": seconds,
    }


def main(columns):
    rows = {}
    for source, column in itertools.islice(columns, COLUMNS):
        try:
            rows[f"{source}:{column.name}"] = measured(column)
        except mlepipe.MleError as error:
            print(f"{source}: {error}")
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.to_string(float_format="{:.2f}".format))
    flags = ["inside", "inside as rounded", "far outside"]
    print(table.groupby("verdict").agg({"n": "size"} | dict.fromkeys(flags, "sum")))
    print(f"{len(table)} columns:", table[flags].mean().round(3).to_dict())
    print("Seconds:", table["seconds"].quantile([0.5, 0.9, 1]).round(2).to_dict())


if __name__ == "__main__":
    main(columns_of(*sys.argv[1:]))
