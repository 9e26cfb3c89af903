"""Every family, regression and feature, by each interface and size, beside the fastest peer.

`python -m benchmarks.sweep [WORD ...]`; words pick models, interfaces and numbers of rows. It ends
with a table for each interface, and the cases that miss their target, worst first.
"""

import compileall
import subprocess
import sys
import tempfile
from functools import cached_property, partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

import mlepipe
import mlepipe.dask
import mlepipe.polars
from benchmarks import peers
from benchmarks.features import FEATURES
from benchmarks.timing import HEADER, Row, best_times, read_once

SIZES = (100, 10_000, 1_000_000, 20_000_000)
FEATURE_SIZES = (60, 5_000, 1_000_000)
LARGE = 1_000_000
ITERATIVE = {"gamma", "beta", "gumbel", "logistic", "weibull", "loglogistic", "student_t", "gev"}
ITERATIVE |= {"negative_binomial"}
PATIENCE = 0.1  # seconds; a peer that took longer is not run on a million rows or more
_LOOPED_GROUPS = 5
# All but the fit itself of a script that reports what the results sheet does.
_SCRIPT = """
import sys, numpy as np, pandas as pd, {library}
path = sys.argv[1]
frame = pd.read_parquet(path) if path.endswith("parquet") else pd.read_excel(path)
shown = {{
    name: [*np.quantile(x, [0.05, 0.25, 0.5, 0.75, 0.95, 0.995]), *np.histogram(x, 30)[0]]
    for name, x in frame.select_dtypes("number").items()
}}
pd.DataFrame(shown).to_excel(path + ".fits.xlsx")
"""


def timed(calls):
    return best_times(calls, turn=0.02, turns=4, budget=0.4)


class Case:
    """One model at one size. Each interface gives our call, and the seconds of each peer."""

    def __init__(self, work, rows, folder, smaller):
        self.work, self.rows, self.folder, self._smaller = work, rows, folder, smaller
        self.model, self.frame, self.fit = work.name, work.table(rows), work.fit

    @cached_property
    def in_memory(self):
        """Each library's time for the frame; for a slow one, its time for fewer rows."""
        slow = {
            name.removesuffix(" >") + " >": seconds
            for name, seconds in self._smaller.items()
            if seconds > PATIENCE and self.rows >= LARGE
        }
        fitters = self.work.peers.items()
        return slow | timed({n: partial(f, self.frame) for n, f in fitters if n + " >" not in slow})

    @cached_property
    def parquet(self):
        path = self.folder / "data.parquet"
        pl.from_pandas(self.frame).write_parquet(path)
        return path

    def _after(self, seconds):
        return {name: seconds + fitting for name, fitting in self.in_memory.items()}

    def _with_polars(self, frame, query):
        """From a million rows, polars gets its own copy beforehand, and keeps its result."""
        if not (expressions := peers.expressions(self.model)):
            return {}
        if self.rows < LARGE:
            return {"polars": lambda: query(pl.from_pandas(frame), expressions).to_pandas()}
        return {"polars": partial(query, pl.from_pandas(frame), expressions)}

    def accessor(self):
        others = timed(self._with_polars(self.frame, pl.DataFrame.select))
        return lambda: self.fit(self.frame.mle), self.in_memory | others

    def groups(self):
        count = min(max(self.rows // 50, 2), 1000)
        frame = self.frame.assign(key=np.random.default_rng(0).integers(0, count, self.rows))
        calls = self._with_polars(frame, lambda table, each: table.group_by("key").agg(each))
        if names := peers.PANDAS.get(self.model):
            calls["pandas"] = lambda: frame.groupby("key")["x"].agg(list(names))
        # A loop's time is that of splitting the table, and of fitting some groups, scaled up.
        rows = frame.groupby("key")
        some = [rows.get_group(key) for key in range(min(count, _LOOPED_GROUPS))]
        splitting = timed({0: lambda: sum(1 for _ in frame.groupby("key"))})[0]
        fitters = self.work.peers.items()
        loops = timed({f"{n} loop": partial(_each, fit, some) for n, fit in fitters})
        loops = {name: splitting + seconds * count / len(some) for name, seconds in loops.items()}
        return lambda: _table(self.fit(frame.mle, by="key")), timed(calls) | loops

    def polars(self):
        frame = pl.from_pandas(self.frame)
        if expressions := peers.expressions(self.model):
            return lambda: self.fit(frame.mle), timed({"polars": lambda: frame.select(expressions)})
        return lambda: self.fit(frame.mle), self.in_memory

    def scan(self):
        path, calls = self.parquet, {"read": partial(pd.read_parquet, self.parquet)}
        if expressions := peers.expressions(self.model):
            calls["polars"] = lambda: pl.scan_parquet(path).select(expressions).collect()
        times = timed(calls)
        return lambda: self.fit(mlepipe.scan(path)), self._after(times.pop("read")) | times

    def dask(self):
        ddf = dd.from_pandas(self.frame, npartitions=2 if self.rows < LARGE else 8).persist()
        return lambda: self.fit(ddf.mle), self._after(timed({0: ddf.compute})[0])

    def command(self):
        if (flags := self.work.flags) is None:
            return None  # the command has no such option
        path = self.parquet if self.rows >= LARGE else self.folder / "data.xlsx"
        if path.suffix == ".xlsx":
            self.frame.to_excel(path, index=False)
        slower = "statsmodels" in " ".join(self.in_memory)
        script = _SCRIPT.format(library="statsmodels.api" if slower else "scipy.stats")
        reading = timed({0: partial(_python, "-c", script, path)})[0]
        return partial(_python, "-m", "mlepipe", "fit", path, "--force", *flags), self._after(
            reading
        )

    def row(self, interface):
        if not (found := getattr(self, interface)()):
            return None
        ours, times = found
        ours()  # loads or compiles the kernels
        seconds, peer = timed({0: ours})[0], min(times, key=times.get)
        target = self.work.target if interface != "command" else 1.0
        if interface in ("accessor", "groups") and self.rows >= LARGE and target < 2:
            columns = [column.to_numpy() for _, column in self.frame.items()]
            columns += [np.ones(self.rows)] * (interface == "groups")
            read = timed({0: lambda: [read_once(column) for column in columns]})[0]
            target = min(2.0, times[peer] / (1.5 * read))
        if interface == "groups" and self.model in ITERATIVE and self.rows >= 10_000:
            target = 20.0
        return Row(f"{self.model}, {interface}, {self.rows:,}", seconds, peer, times[peer], target)


INTERFACES = ["accessor", "groups", "polars", "scan", "dask", "command"]


def _table(found):
    return found.to_frame() if isinstance(found, mlepipe.Fits) else found


def _each(fit, frames):
    return [fit(frame) for frame in frames]


def _python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def _cell(row):
    if row is None:
        return "–"
    ratio = f"{row.ratio:.2g}" if row.ratio < 10 else f"{row.ratio:,.0f}"
    ratio = ">" * row.peer.endswith(">") + ratio
    return ratio if row.ratio >= row.target else f"**{ratio}**"


def main(words):
    compileall.compile_dir(Path(mlepipe.__file__).parent, quiet=1)
    works = {model: peers.work_of(model) for model in peers.MODELS}
    works |= {feature.name: feature for feature in FEATURES}
    models, interfaces = (
        [each for each in choices if each in words] or choices for choices in (works, INTERFACES)
    )
    asked = [int(word) for word in words if word.isdigit()]
    sizes = {name: asked or (SIZES if name in peers.MODELS else FEATURE_SIZES) for name in models}
    found = {}
    print(HEADER)
    for model in models:
        smaller = {}
        for rows in sizes[model]:
            with tempfile.TemporaryDirectory() as folder:
                case = Case(works[model], rows, Path(folder), smaller)
                for interface in interfaces:
                    found[model, interface, rows] = row = case.row(interface)
                    if row:
                        print(row, flush=True)
                smaller = vars(case).get("in_memory", {})
    print(f"\n| model | {' | '.join(interfaces)} |\n|---|{'---|' * len(interfaces)}")
    for model in models:
        cells = [" · ".join(_cell(found[model, i, n]) for n in sizes[model]) for i in interfaces]
        print(f"| {model} | {' | '.join(cells)} |")
    missed = [row for row in found.values() if row and row.ratio < row.target]
    print(f"\n{HEADER}", *sorted(missed, key=lambda row: row.ratio / row.target), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
