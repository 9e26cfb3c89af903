"""Times `mlepipe fit`, as a whole process, beside scripts that do the same job.

Run as `python -m benchmarks.workbooks [large] [small] [batch] [shapes] [scaling] [columns]`; the
default is all, which takes a few minutes. It needs the `bench` extra, and `os.wait4` for the memory
(not on Windows).
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

OURS = ["-m", "mlepipe", "fit"]
PEERS = Path(__file__).with_name("workbook_peers.py")


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process


def write_book(path, rows, columns=10, sheets=1, seed=0):
    import numpy as np
    import xlsxwriter

    random = np.random.default_rng(seed)
    draws = [
        lambda: random.normal(100, 12, rows),
        lambda: random.lognormal(3, 0.6, rows),
        lambda: random.gamma(2.5, 8, rows),
        lambda: 50 * random.weibull(1.7, rows),
        lambda: random.exponential(20, rows),
    ]
    path.parent.mkdir(exist_ok=True)
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        for _ in range(sheets):
            sheet = book.add_worksheet()
            table = np.column_stack([draws[column % len(draws)]() for column in range(columns)])
            sheet.write_row(0, 0, [f"measure {column}" for column in range(columns)])
            # A child's peak memory starts from this process's size, so convert row by row.
            for row, values in enumerate(table.round(4) + 0.0001, 1):
                sheet.write_row(row, 0, values.tolist())
    return path


def write_text_book(path, rows):
    """Keys, remarks and categories, beside two columns of numbers."""
    import numpy as np
    import xlsxwriter

    random = np.random.default_rng(0)
    words = np.array(["late", "box", "damaged", "called", "refund", "ok", "twice", "door", "rain"])
    columns = {
        "ticket": (f"T-{row:07d}" for row in range(rows)),
        "email": (f"user{n}@example.org" for n in random.integers(0, rows, rows)),
        "remark": (" ".join(random.choice(words, 6)) for _ in range(rows)),
        **{f"tag {j}": random.choice(words[: 3 + j], rows).tolist() for j in range(5)},
        "minutes": random.gamma(2.5, 8, rows).tolist(),
        "cost": random.lognormal(3, 0.6, rows).tolist(),
    }
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for place, (name, values) in enumerate(columns.items()):
            sheet.write_column(0, place, [name, *values])
    return path


def write_lab_book(path, columns):
    """Results and their flags of non-detects, in turn."""
    import numpy as np
    import xlsxwriter

    random = np.random.default_rng(0)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for place in range(0, columns, 2):
            x = random.lognormal(0, 1, 200).round(3)
            sheet.write_column(0, place, [f"pcb {place}", *np.maximum(x, 0.5).tolist()])
            sheet.write_column(0, place + 1, [f"pcb {place} cens", *(x < 0.5).tolist()])
    return path


def measure(command, source, repeats):
    """The fastest run of `command(files)`, each on a fresh copy of the file or folder."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            originals = sorted(source.iterdir()) if source.is_dir() else [source]
            files = [shutil.copy(original, folder) for original in originals]
            start = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, *command, *files],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                raise SystemExit(f"{command} failed on {source.name}")
            runs.append(
                Run(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
            )
    return min(runs)


def ours(source, repeats=3):
    return measure(OURS, source, repeats)


def compare(work, source, peers):
    """`peers` maps a script to its repeats and to the ratio aimed at."""
    own = ours(source)
    for script, (repeats, target) in peers.items():
        peer = measure([str(PEERS), script], source, repeats)
        print(
            f"{work:<16} mlepipe {own.seconds:6.2f} s {own.megabytes:5.0f} MB | "
            f"{script:<9} {peer.seconds:6.2f} s {peer.megabytes:5.0f} MB | "
            f"{peer.seconds / own.seconds:5.1f}x (target {target}x)",
            flush=True,
        )


def large(folder):
    book = write_book(folder / "large.xlsx", 200_000)
    compare("200,000 x 10", book, {"pandas": (1, 20), "fastexcel": (3, 2)})


def small(folder):
    compare("200 x 10", write_book(folder / "small.xlsx", 200), {"pandas": (3, 1)})


def batch(folder):
    for seed in range(200):
        write_book(folder / "batch" / f"{seed}.xlsx", 200, seed=seed)
    compare("200 small files", folder / "batch", {"pandas": (1, 5)})


def shapes(folder):
    both = {"pandas": (1, 1), "fastexcel": (3, 1)}
    compare("100 sheets", write_book(folder / "sheets.xlsx", 200, sheets=100), both)
    compare("200 x 2,000", write_book(folder / "wide.xlsx", 200, columns=2000), both)
    compare("50,000 x 10 text", write_text_book(folder / "text.xlsx", 50_000), both)


def scaling(folder):
    base = {"rows": 2_000, "columns": 20, "sheets": 2}
    once = ours(write_book(folder / "base.xlsx", **base)).seconds
    for dimension, size in base.items():
        tenfold = ours(write_book(folder / "tenfold.xlsx", **base | {dimension: 10 * size})).seconds
        print(
            f"10 x the {dimension:<7} {once:6.2f} s to {tenfold:6.2f} s | "
            f"{tenfold / once:5.1f}x the time (at most 12x)",
            flush=True,
        )


def columns(folder):
    writers = {"plain": partial(write_book, rows=200), "flagged": write_lab_book}
    for name, write in writers.items():
        few, many = (ours(write(folder / "wide.xlsx", columns=n), 1).seconds for n in (100, 1000))
        print(
            f"100 to 1,000 {name:<7} {few:6.2f} s to {many:6.2f} s | "
            f"{many / few:5.1f}x the time (at most 12x)",
            flush=True,
        )


def main(names):
    cases = {case.__name__: case for case in (large, small, batch, shapes, scaling, columns)}
    if unknown := set(names) - set(cases):
        raise SystemExit(f"unknown: {', '.join(unknown)}; the cases are {', '.join(cases)}")
    with tempfile.TemporaryDirectory() as name:
        # A first run of each program compiles its bytecode, and fills our kernel cache.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(name) / "bytecode")
        first = write_book(Path(name) / "first.xlsx", 10_000)
        for command in (OURS, [str(PEERS), "pandas"], [str(PEERS), "fastexcel"]):
            measure(command, first, repeats=1)
        for case in names or cases:
            cases[case](Path(name))


if __name__ == "__main__":
    main(sys.argv[1:])
