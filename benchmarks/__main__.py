"""Runs every speed benchmark, each in a process of its own."""

import subprocess
import sys

for name in (
    "startup",
    "columns",
    "one_pass",
    "questions",
    "regression",
    "streaming",
    "workbooks",
    "sweep",
):
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
