"""What importing costs, and the first run after installation against a later one."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import HEADER, Row

ROOT = Path(__file__).resolve().parents[1]


def seconds(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    compileall.compile_dir(ROOT / "mlepipe", quiet=1)
    print(HEADER)
    ours, alone = (
        min(seconds("-c", f"import {name}") for _ in range(9)) for name in ("mlepipe", "pandas")
    )
    print(Row("`import mlepipe`", ours, "`import pandas`", alone, 1 / 1.15))
    book = ROOT / "workbooks" / "mail.xlsx"
    runs = {
        "the command": ["-m", "mlepipe", "fit", book, "--dry-run"],
        "a normal fit": ["-c", "import mlepipe, pandas; pandas.Series([1, 2.5]).mle.normal()"],
    }
    for name, arguments in runs.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds(*arguments, NUMBA_CACHE_DIR=cache) for _ in range(4))
        print(Row(f"first run of {name}", first, "a later run", min(later), 1 / 6))


if __name__ == "__main__":
    main()
