"""Files, Dask and accumulators beside their peers.

    python -m benchmarks.streaming [speed] [memory] [updates] [partitions]

It writes about 3 GB to the temporary folder. The peak memory is read from /proc, so on Linux.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import polars as pl

import mlepipe
import mlepipe.dask
from benchmarks.timing import HEADER, race

MILLION = 1_000_000
PEAK = """
import re, sys, mlepipe
mlepipe.scan(sys.argv[1]).fit("x", sys.argv[2])
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def table(rows):
    rng = np.random.default_rng(0)
    groups = min(max(rows // 50, 1), 100)
    return pl.DataFrame({"x": 3 * rng.weibull(1.5, rows), "g": rng.integers(0, groups, rows)})


def records(rows):
    rng = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "day": np.datetime64("2020-01-01") + np.arange(rows) // 2000,
            "host": rng.choice(["alpha", "beta", "gamma"], rows),
            "x": rng.gamma(2, 30, rows).round(2),
            "count": rng.poisson(3, rows),
            "change": rng.normal(0, 1, rows).round(4),
        }
    )


def streamed_moments(query):
    return query.select(mean=pl.col("x").mean(), var=pl.col("x").var()).collect(engine="streaming")


def race_csv(work, path):
    peer = {"polars": lambda: streamed_moments(pl.scan_csv(path))}
    race(work, lambda: mlepipe.scan(path).normal("x"), peer, 0.9)


def updates(_):
    """An update by 4,000 groups may take three times the fit of its batch."""
    for rows in (400_000, 4 * MILLION, 12 * MILLION):
        batch = table(rows).to_pandas().assign(g=np.random.default_rng(2).integers(0, 4000, rows))
        for family in ("lognormal", "gamma", "weibull"):
            total = mlepipe.Accumulator(family).update(batch["x"], by=batch["g"])
            race(
                f"8 updates, {family}, {rows:,} rows in 4,000 groups",
                lambda t=total, b=batch: [t.update(b["x"], by=b["g"]) for _ in range(8)],
                {"8 fits": lambda b=batch, f=family: [b.mle.fit("x", f, by="g") for _ in range(8)]},
                1 / 3,
            )


def partitions(folder):
    table(10 * MILLION).write_parquet(folder, partition_by="g")
    moments = {"mean": pl.col("x").mean(), "var": pl.col("x").var()}
    query = pl.scan_parquet(folder).group_by("g").agg(**moments)
    race(
        "normal by partition, 10M rows in 100 folders",
        lambda: mlepipe.scan(folder).normal("x", by="g"),
        {"polars": lambda: query.collect(engine="streaming")},
        0.9,
    )


def speed(folder):
    data, parquet, csv = table(20 * MILLION), folder / "a.parquet", folder / "a.csv"
    data.write_parquet(parquet)
    data.head(5 * MILLION).write_csv(csv)
    print(HEADER)
    race(
        "normal from Parquet, 20M",
        lambda: mlepipe.scan(parquet).normal("x"),
        {"polars": lambda: streamed_moments(pl.scan_parquet(parquet))},
        0.9,
    )
    race_csv("normal from CSV, 5M", csv)
    records(2 * MILLION).write_csv(csv)
    race_csv("the same among six columns with dates and text, 2M", csv)
    ddf = dd.from_pandas(data.to_pandas(), npartitions=8).persist()
    race(
        "normal on Dask, 20M in 8 partitions",
        lambda: ddf.mle.normal("x"),
        {"Dask": lambda: dask.compute(ddf["x"].mean(), ddf["x"].var())},
        2,
    )


def memory(folder):
    rows = table(10 * MILLION).select("x").lazy()
    print("| peak memory | 10M rows | 100M rows | target |\n|---|---|---|---|")
    for suffix, families in (("parquet", ("normal", "weibull")), ("csv", ("normal",))):
        paths = folder / f"10M.{suffix}", folder / f"100M.{suffix}"
        for path, copies in zip(paths, (1, 10), strict=True):
            getattr(pl.concat([rows] * copies), f"sink_{suffix}")(path)
        for family in families:
            mlepipe.scan(paths[0]).fit("x", family)  # so that no child has to compile
            low, high = (
                int(subprocess.check_output([sys.executable, "-c", PEAK, path, family])) / 1024
                for path in paths
            )
            verdict = "met" if high < min(600, low + 100) else "missed"
            target = f"600 MB, and 100 MB more: {verdict}"
            print(f"| {family}, {suffix} | {low:.0f} MB | {high:.0f} MB | {target} |")


def main():
    parts = {"speed": speed, "memory": memory, "updates": updates, "partitions": partitions}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
