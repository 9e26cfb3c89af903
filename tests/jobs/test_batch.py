import csv
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mlepipe
from mlepipe.jobs import batch
from mlepipe.jobs.batch import run_tasks
from mlepipe.jobs.changes import Changes
from mlepipe.jobs.options import Options
from mlepipe.jobs.planning import Task
from tests.jobs.conftest import fit, records, refused, snapshot
from tests.xlsx.inspection import faults, text_of
from tests.xlsx.made import user_book

TABLE = "x\n1.5\n2.5\n4.1\n3.3\n"


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(TABLE.encode() if name.endswith("sv") else user_book())


def files_of(found):
    return list(dict.fromkeys(Path(record["file"]).as_posix() for record in found))


def outputs():
    return sorted(name for name in snapshot() if ".mle." in name)


def test_a_folder_is_searched_without_our_outputs_and_lock_files():
    make("a.xlsx", "deep/er/b.csv", "~$a.xlsx", ".git/c.xlsx", "notes.md")
    fit("a.xlsx", "-o", "named by me.xlsx")
    for summary in ("all.csv", "all.xlsx", "all.csv", "all.xlsx"):
        assert files_of(records(".", "--summary", summary)) == ["a.xlsx", "deep/er/b.csv"]
    assert outputs() == ["a.mle.xlsx", "deep/er/b.mle.xlsx"]


def test_wildcards_work_with_or_without_a_shell():
    make("a.xlsx", "b [1].xlsx", "c.csv", "~$a.xlsx")
    assert files_of(records("*.xlsx", "a.xlsx")) == ["a.xlsx", "b [1].xlsx"]
    assert files_of(records(*sorted(Path().glob("*.xlsx")))) == ["a.xlsx", "b [1].xlsx"]


def test_two_inputs_never_share_an_output():
    make("data.csv", "data.xlsx", "data.tsv")
    for _ in range(2):
        fit(".")
        assert outputs() == ["data.csv.mle.xlsx", "data.mle.xlsx", "data.tsv.mle.xlsx"]
    assert "data.xlsx:" in text_of(Path("data.mle.xlsx"))


def test_nor_do_they_in_separate_runs():
    make("data.csv", "data.xlsx", "a/data.xlsx", "b/data.xlsx", "c/data.xlsx")
    for _ in range(2):
        fit("data.csv")
        fit("data.xlsx")
        for name in "abc":
            fit(f"{name}/data.xlsx", "-o", "out")
        assert len(outputs()) == 5
    assert "data.csv:" in text_of(Path("data.mle.xlsx"))


def test_an_output_folder_mirrors_the_input_folder():
    make("in/north/data.xlsx", "in/south/data.xlsx")
    fit("in", "-o", "out")
    assert outputs() == ["out/north/data.mle.xlsx", "out/south/data.mle.xlsx"]
    assert "folder" in refused("in", "-o", "one.xlsx", status=2)


def test_a_bad_file_gets_one_line_and_the_rest_go_on():
    make("a.xlsx", "c.xlsx")
    Path("b.xlsx").write_bytes(user_book()[:900])
    Path("empty").mkdir()
    result = fit("a.xlsx", "b.xlsx", "c.xlsx", "gone.xlsx", "empty", status=1)
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    assert sorted(line.split(": ")[1] for line in errors) == ["b.xlsx", "empty", "gone.xlsx"]
    assert outputs() == ["a.mle.xlsx", "c.mle.xlsx"]


def test_several_processes_give_what_one_gives():
    make("a.xlsx", "b.csv", "ü.xlsx")
    alone, written = fit(".", "--json", "--jobs", 1).stdout, snapshot()
    command = [sys.executable, "-m", "mlepipe", "fit", ".", "--json", "--jobs", "2"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == alone
    assert snapshot() == written


class Fatal(Task):
    """Ends the process that takes it on, as the system does when memory runs out."""

    @property
    def error(self):
        if multiprocessing.parent_process():
            os._exit(1)
        return ""


def test_a_file_that_ends_its_process_fails_alone():
    tasks = [Fatal(Path("a"), Path("a.mle.xlsx")), Task(Path("b"), error="its own reason")]
    first, second = run_tasks(tasks, Options(), 2, Changes())
    assert "was ended" in first.error
    assert second.error == "its own reason"


def test_the_summary_has_every_result_and_no_formula():
    sheet = pd.DataFrame({"=1+1": [-1.5, -2.5, -4.1], "a;@b": [1.5, 2.5, 4.1]})
    with pd.ExcelWriter(
        "-x.xlsx", engine_kwargs={"options": {"strings_to_formulas": False}}
    ) as out:
        sheet.to_excel(out, index=False)
    Path("bad.xlsx").write_text("no workbook")
    fit(".", "--summary", "all.csv", status=1)
    with open("all.csv", encoding="utf-8-sig", newline="") as stream:
        first, second, bad = csv.DictReader(stream)
    assert (first["file"], first["column"], second["column"]) == ("'-x.xlsx", "'=1+1", "a;'@b")
    assert (first["parameter_1"], float(first["estimate_1"])) == ("mu", pytest.approx(-2.7))
    assert (bad["file"], bad["status"]) == ("bad.xlsx", "failed")

    fit(".", "--summary", "all.xlsx", status=1)
    cell = openpyxl.load_workbook("all.xlsx")["MLE summary"]["C2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert pd.read_excel("all.xlsx", engine="openpyxl")["estimate_1"][0] == pytest.approx(-2.7)
    assert faults(Path("all.xlsx")) == set()


def test_a_summary_overwrites_only_an_untouched_summary(book):
    make("mine.csv", "mine.xlsx")
    fit(book, "--summary", "all.csv")
    Path("all.csv").write_bytes(Path("all.csv").read_bytes().replace(b"fitted", b"checked"))
    for name in ("mine.csv", "mine.xlsx", "all.csv"):
        assert "--force" in refused(book, "--summary", name)
    fit(book, "--summary", "all.csv", "--force")
    for name in (book, "book.mle.xlsx", "all.txt"):
        assert "--summary" in refused(book, "--summary", name, "--force", status=2)


def test_python_does_the_same_job(book):
    frame = mlepipe.fit_workbook(book, families={"size": "gamma"})
    assert frame.to_dict("records") == records(book, "--family", "size=gamma", "--dry-run")
    assert frame.attrs["outputs"] == ["book.mle.xlsx"]


def test_python_raises_for_one_file_and_warns_for_several(book):
    Path("bad.xlsx").write_text("no workbook")
    with pytest.raises(mlepipe.WorkbookError, match=r"bad\.xlsx"):
        mlepipe.fit_workbook("bad.xlsx")
    with pytest.warns(UserWarning, match=r"bad\.xlsx"):
        frame = mlepipe.fit_workbook(".")
    assert list(frame["status"]) == ["failed", "fitted", "fitted"]


def test_files_that_are_fitted_together_give_what_each_gives_alone(monkeypatch):
    random = np.random.default_rng(0)
    for name, rows in (("a", 30), ("b", 75), ("d", 52)):
        columns = {"x": random.gamma(3, 2, rows), "y": random.poisson(14, rows), "z": [0.5] * rows}
        pd.DataFrame(columns).mask(random.random((rows, 3)) < 0.1, -999).to_csv(
            f"{name}.csv", index=False
        )
    Path("c.xlsx").write_text("no workbook")
    alone = records(".", "--dry-run", status=1)
    monkeypatch.setattr(batch, "_FEWEST_BUNDLES", 1)
    assert records(".", "--dry-run", status=1) == alone
