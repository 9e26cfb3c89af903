"""Files and Dask beside their peers: `python -m benchmarks.streaming [speed] [memory]`.

It writes about 2 GB to the temporary folder. The peak memory is read from /proc, so on Linux.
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


def streamed_moments(query):
    return query.select(mean=pl.col("x").mean(), var=pl.col("x").var()).collect(engine="streaming")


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
    race(
        "normal from CSV, 5M",
        lambda: mlepipe.scan(csv).normal("x"),
        {"polars": lambda: streamed_moments(pl.scan_csv(csv))},
        0.9,
    )
    ddf = dd.from_pandas(data.to_pandas(), npartitions=8).persist()
    race(
        "normal on Dask, 20M in 8 partitions",
        lambda: ddf.mle.normal("x"),
        {"Dask": lambda: dask.compute(ddf["x"].mean(), ddf["x"].var())},
        2,
    )


def memory(folder):
    short, long = folder / "10M.parquet", folder / "100M.parquet"
    table(10 * MILLION).select("x").write_parquet(short)
    pl.concat([pl.scan_parquet(short)] * 10).sink_parquet(long)
    print("| peak memory from Parquet | 10M rows | 100M rows | target |\n|---|---|---|---|")
    for family in ("normal", "weibull"):
        mlepipe.scan(short).fit("x", family)  # so that no child has to compile
        low, high = (
            int(subprocess.check_output([sys.executable, "-c", PEAK, path, family])) / 1024
            for path in (short, long)
        )
        verdict = "met" if high < min(600, low + 100) else "missed"
        print(f"| {family} | {low:.0f} MB | {high:.0f} MB | 600 MB, and 100 MB more: {verdict} |")


def main():
    parts = {"speed": speed, "memory": memory}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
