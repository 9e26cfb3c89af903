"""Threads, forks, read-only installations and imports."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.examples import draw

FRAME = pd.DataFrame({"x": draw("weibull", 700_000), "g": np.arange(700_000) % 11})


def answers(_=None):
    mle = FRAME.mle
    fits = [mle.normal("x").params, mle.weibull("x").params, mle.groupby("g").gamma("x")["shape"]]
    return pd.concat(fits).to_numpy().tobytes()


def python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    seen = set()
    for threads in ("1", "2", "7"):
        monkeypatch.setenv("MLEPIPE_THREADS", threads)
        seen.add(answers())
    assert len(seen) == 1


def test_fits_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(answers, range(8))) == {answers()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fits_after_a_fork():
    expected = answers()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answers).get(timeout=120) == expected


def test_no_writable_cache_folder():
    code = """
import tempfile, pandas as pd, mlepipe
def refuse(*args, **kwargs):
    raise PermissionError
tempfile.TemporaryFile = refuse  # how numba tries each cache folder
print(pd.Series([1.0, 3.0]).mle.uniform().b)
"""
    assert python(code) == "3.0"


def test_importing_loads_nothing_heavy():
    heavy = "{'numba', 'scipy', 'polars', 'openpyxl', 'matplotlib'}"
    assert python(f"import sys, mlepipe; print(sorted({heavy} & set(sys.modules)))") == "[]"
