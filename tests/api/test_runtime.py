"""Threads, forks, read-only installations and imports."""

import gc
import inspect
import multiprocessing
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from mlepipe.api.methods import Methods
from mlepipe.estimation import contour, newton
from mlepipe.sources.frame import FrameSource
from mlepipe.statistics.compiling import kernel
from tests.examples import draw, fit

SOLVER_STEPS = [
    (newton, "_begin"),
    (newton, "_advance"),
    (newton, "_invert"),
    (contour, "_advance"),
]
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


def test_a_solver_gives_the_same_bits_before_and_after_it_is_compiled(monkeypatch):
    def results():
        fits = [fit(family, draw(family, 40)) for family in ("weibull", "gev", "student_t")]
        return b"".join(
            np.r_[f.params, f.se, f.conf_int().to_numpy().ravel()].tobytes() for f in fits
        )

    found = []
    for compile_it in (lambda function: function, kernel):
        for module, name in SOLVER_STEPS:
            monkeypatch.setattr(module, name, compile_it(inspect.unwrap(getattr(module, name))))
        found.append(results())
    assert found[0] == found[1]


def test_a_fit_keeps_its_frame_no_longer_than_itself():
    frame = pd.DataFrame({"x": draw("weibull", 50)})
    alive = weakref.ref(frame["x"].to_numpy().base)
    gc.disable()
    try:
        Methods(FrameSource(frame)).weibull("x")
        del frame
        assert alive() is None
    finally:
        gc.enable()


def test_importing_loads_nothing_heavy():
    heavy = "{'numba', 'scipy', 'polars', 'openpyxl', 'matplotlib'}"
    assert python(f"import sys, mlepipe; print(sorted({heavy} & set(sys.modules)))") == "[]"
