"""Compiled kernels are reused until a source changes, and a bad cache costs only time."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
import pytest

import mlepipe
from mlepipe.statistics import kernel_cache
from mlepipe.statistics.compiling import kernel, on_first_compile, patient_kernel


def doubled(x):
    return 2 * x


def compiles(value=21):
    """Whether a new process would have to compile. It must give the right answer either way."""
    started = []
    with on_first_compile(lambda: started.append(True)):
        assert kernel(doubled)(value) == value + value
    return bool(started)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_each_signature_is_compiled_once(cache):
    assert [compiles(value) for value in (21, 0.25, 21, 0.25)] == [True, True, False, False]


def test_closures_are_kept_apart(cache):
    def adding(step):
        return kernel(lambda x: x + step)

    assert [adding(step)(1) for step in (1, 2, 1)] == [2, 3, 2]


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:999] + bytes([content[999] ^ 1]) + content[1000:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_replaced(cache, damage):
    compiles()
    (file,) = files_in(cache)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_write_that_fails_halfway(cache, monkeypatch, code):
    def write_half(path, content, write=Path.write_bytes):
        write(path, content[: len(content) // 2])
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        assert [compiles(), compiles()] == [True, True]
    assert [compiles(), compiles()] == [True, False]


def test_no_writable_folder(monkeypatch):
    def refuse(**_):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # how numba tries each folder
    assert [compiles(), compiles()] == [True, True]
    assert patient_kernel(doubled)(np.ones(1)) == 2


def test_a_folder_that_vanishes_or_becomes_a_file(cache):
    compiled = kernel(doubled)
    assert compiled(1) == 2
    shutil.rmtree(cache)
    assert compiled(0.25) == 0.5
    assert not compiles(0.25)
    shutil.rmtree(cache)
    cache.touch()
    assert compiled(1j) == 2j


def test_a_patient_kernel_waits_only_until_it_is_cached(cache):
    assert not numba.extending.is_jitted(patient_kernel(doubled))
    compiles()
    assert numba.extending.is_jitted(patient_kernel(doubled))


def test_a_process_that_outlives_an_upgrade_stores_nothing(cache, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_fingerprint", lambda: "the next release")
    assert compiles()
    assert not files_in(cache)


CALLER = """
from mlepipe.planted_constant import STEP
from mlepipe.statistics.compiling import kernel

@kernel
def stepped(x):
    return x + STEP
"""
CALL = "from mlepipe.planted import stepped as f; print(f(1), len(f.stats.cache_hits))"


def test_a_change_in_another_file_retires_the_old_kernels(tmp_path):
    package = tmp_path / "mlepipe"
    shutil.copytree(mlepipe.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "planted.py").write_text(CALLER)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": "cache"}

    def result_and_hits(step):
        (package / "planted_constant.py").write_text(f"STEP = {step}")
        command = [sys.executable, "-B", "-c", CALL]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [result_and_hits(step) for step in (1, 1, 5)] == ["2 0", "2 1", "6 0"]
    assert len(files_in(tmp_path / "cache")) == 1
