import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import optimize, stats

import mlepipe
from mlepipe.cli import main
from tests.jobs.conftest import fit, records, refused
from tests.xlsx.inspection import SHEET, assert_intact, parts, rows, text_of

SIZES = [0.2, 0.5, 0.7, 1.2, 0.1, 0.4, 0.7, 0.8, 0.5, 1.2]


def write(*table, name="book.xlsx"):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Data"
    for row in table:
        workbook.active.append(row)
    workbook.save(name)
    return name


def by_column(*arguments):
    return {record["column"]: record for record in records(*arguments)}


def test_json_has_the_documented_fields():
    book = write(["spam", "size"], *zip([1] * 7 + [0] * 3, SIZES, strict=True))
    spam, size = records(book, "--family", "size=normal")
    assert (spam["family"], spam["params"]) == ("bernoulli", {"p": pytest.approx(0.7)})
    expected = {
        **{"file": "book.xlsx", "sheet": "Data", "column": "size", "range": "B2:B11"},
        **{"status": "fitted", "reason": "", "n": 10, "n_missing": 0, "family": "normal"},
        "mean": pytest.approx(0.63),
        "params": pytest.approx({"mu": 0.63, "sigma": 0.352278}, rel=1e-5),
        "se": pytest.approx({"mu": 0.1114, "sigma": 0.0788}, rel=1e-3),
        "loglik": pytest.approx(-3.756, rel=1e-3),
        "aic": pytest.approx(11.51, rel=1e-3),
    }
    assert {key: size[key] for key in expected} == expected


def test_json_has_null_for_infinity_and_a_mean_for_a_skipped_column():
    book = write(["n", "same"], *([count, 5] for count in [2, 3, 3, 4, 3, 2, 4, 3]))
    counts, same = records(book, "--family", "n=negative_binomial")
    assert counts["params"] == {"mu": pytest.approx(3), "size": None}
    assert (same["status"], same["n"], same["mean"]) == ("skipped", 8, 5)


def test_an_error_cell_is_left_out_and_listed_by_address():
    [record] = records(write(["size"], *([size] for size in SIZES), ["#DIV/0!"], [0.63]))
    assert (record["n"], record["mean"]) == (11, pytest.approx(0.63))
    assert "A12" in " ".join(record["notes"])
    assert ["size", "Data!A12", "#DIV/0!"] in [row[:3] for row in rows(Path("book.mle.xlsx"))]


def test_a_workbook_with_nothing_to_fit_still_gets_the_sheet():
    assert records(write()) == []
    assert "Nothing to fit" in text_of(Path("book.mle.xlsx"))


def test_a_csv_file_gets_the_results_alone_and_the_reason():
    Path("data.csv").write_text("size\n" + "\n".join(map(str, SIZES)))
    assert "results sheet alone" in fit("data.csv").stderr
    assert openpyxl.load_workbook("data.mle.xlsx").sheetnames == [SHEET]
    assert "in place" in refused("data.csv", "--in-place")
    assert "Nope" in refused("data.csv", "--sheet", "Nope")


def test_the_examples_give_what_they_were_drawn_from(examples):
    mail, claims = by_column("mail.xlsx"), by_column("claims.xlsx")
    families = [mail[name]["family"] for name in ("spam", "size", "attachments", "folder")]
    assert families == ["bernoulli", "lognormal", "poisson", "categorical"]
    assert (mail["message id"]["status"], mail["received"]["status"]) == ("skipped", "skipped")
    loss = claims["loss"]
    assert (loss["family"], loss["n"], loss["range"]) == ("lognormal", 598, "D5:D604")
    assert claims["earlier claims"]["family"] == "negative_binomial"
    assert_intact(Path("claims.xlsx"), Path("claims.mle.xlsx"))


def test_event_gives_the_censored_fit(examples):
    assert "still running" in by_column("pumps.xlsx")["hours"]["notes"][0]
    hours = by_column("pumps.xlsx", "--event", "hours=failed", "--family", "hours=weibull")["hours"]
    expected = pd.read_excel("pumps.xlsx", header=3, engine="openpyxl").mle.weibull(
        "hours", event="failed"
    )
    assert hours["params"] == pytest.approx(expected.params.to_dict())


def test_by_fits_each_group_and_rows_without_one():
    keys = [1, 2, None] * 10
    sizes = np.random.default_rng(0).normal(50, 5, 30)
    found = records(write(["shop", "size"], *zip(keys, sizes, strict=True)), "--by", "shop")
    assert {record["group"]: record["mean"] for record in found} == pytest.approx(
        {key: sizes[start::3].mean() for start, key in enumerate(keys[:3])}
    )
    assert "size (shop: blank)" in text_of(Path("book.mle.xlsx"))


def test_by_tells_a_blank_label_from_a_column_that_is_skipped_whole():
    table = [[key, size, 5] for key in ("a", None) for size in SIZES]
    printed = fit(write(["shop", "size", "same"], *table), "--by", "shop").stdout
    labels = [line.split("  ")[1] for line in printed.splitlines()[2:5]]
    assert labels == ["size (shop: a)", "size (shop: blank)", "same"]


def test_linear_adds_coefficients_and_a_scatter_chart():
    book = write(["x", "y"], *zip([1, 2, 3, 4, 5], [101, 99, 100, 102, 98], strict=True))
    line = records(book, "--linear", "x", "y")[-1]
    assert (line["family"], line["column"], line["n"], line["mean"]) == ("linear", "y", 5, 100)
    assert (line["params"]["intercept"], line["params"]["x"]) == pytest.approx((100.9, -0.3))
    assert line["se"]["x"] == pytest.approx((9.1 / 3 / 10) ** 0.5)
    output = Path("book.mle.xlsx")
    assert ["y against x", "linear", "x", pytest.approx(-0.3)] in [row[:4] for row in rows(output)]
    assert sum(b"<a:t>y against x<" in content for content in parts(output).values()) == 1


def test_linear_follows_by_and_keeps_a_failed_line():
    table = [["a", x, 2 * x + x % 2] for x in range(6)] + [["b", 1, y] for y in range(6)]
    found = records(write(["g", "x", "y"], *table), "--by", "g", "--linear", "x", "y")
    lines = [(r["group"], r["status"]) for r in found if r["family"] == "linear"]
    assert lines == [("a", "fitted"), ("b", "failed")]


def test_a_line_takes_censoring_weights_and_codes():
    table = [[x + x % 2 / 3, 3 * x + x % 4, "F" if x % 3 else "S", 1 + x % 2] for x in range(1, 15)]
    table[4][0], table[6][0] = "broken", -999
    book = write(["load", "hours", "F/S", "Qty"], *table)
    line = records(book, "--linear", "load", "hours", "--dry-run")[-1]
    assert (line["family"], line["n"], line["n_censored"]) == ("linear", 17, 6)
    assert "Left out: A6 (broken)." in line["notes"]
    x, y, state, count = map(np.array, zip(*table[:4], table[5], *table[7:], strict=True))

    def loss(params):
        normal = stats.norm(params[0] + params[1] * x, params[2])
        return -count @ np.where(state == "F", normal.logpdf(y), normal.logsf(y))

    best = optimize.minimize(loss, [1, 3, 1], method="Nelder-Mead", tol=1e-9).x
    assert list(line["params"].values()) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("model", [["--linear", "hours", "wear"], ["--regress", "wear ~ hours"]])
def test_a_censored_predictor_is_refused(model):
    table = [[3 * x + x % 4, "F" if x % 3 else "S", x + x % 5 / 3] for x in range(1, 15)]
    book = write(["hours", "F/S", "wear"], *table)
    assert "'F/S' says that some" in records(book, *model, "--dry-run")[-1]["reason"]
    assert records(book, *model, "--as-is", "hours", "--dry-run")[-1]["n"] == 14


def test_a_flag_as_the_response_keeps_the_weights_of_its_rows():
    table = [[3 * x + x % 4, int(x % 3 > 0), 1 + x % 2, x % 5 + x / 9] for x in range(1, 15)]
    book = write(["hours", "failed", "Qty", "load"], *table)
    assert records(book, "--regress", "failed ~ load", "--dry-run")[-1]["n"] == 21


def test_linear_on_text_says_so(examples):
    line = records("mail.xlsx", "--linear", "folder", "size")[-1]
    assert line["status"] == "failed"
    assert "'folder' holds text" in line["reason"]


def test_sheet_and_range_choose_the_cells(book):
    [record] = records(book, "--sheet", "Data", "--range", "A1:A11")
    assert (record["range"], record["n"]) == ("A2:A11", 10)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--family", "Size=gamma"], 1, "did you mean 'size'"),
        (["--family", "size=gama"], 2, "did you mean 'gamma'"),
        (["--family", "size"], 2, "COLUMN=FAMILY"),
        (["--family", "size=gamma", "--family", "size=normal"], 2, "twice"),
        (["--event", "size=died"], 1, "'died'"),
        (["--by", "shop"], 1, "'shop'"),
        (["--by", "size", "--family", "size=gamma"], 2, "--by"),
        (["--linear", "size", "height"], 1, "'height'"),
        (["--linear", "size", "size"], 2, "twice"),
        (["--sheet", "Nope"], 1, "Nope"),
        (["--range", "nonsense"], 2, "nonsense"),
        (["--jobs", "0"], 2, "--jobs"),
        (["--in-place", "-o", "x.xlsx"], 2, "exclude"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(book, options, status, words):
    assert words in refused(book, *options, status=status)


def test_a_name_that_stands_twice_cannot_serve_as_a_key():
    book = write(["a", "a", "b"], *([x, x * x, x + 0.5] for x in SIZES))
    assert "2 columns named 'a'" in refused(book, "--by", "a")


def test_the_table_shows_no_control_characters():
    Path("data.csv").write_text('"\x1b]0;x\x07si\u202eze\n!"\n1.5\n2.5\n4.1\n', encoding="utf-8")
    printed = fit("data.csv").stdout
    assert "\\x07si\\u202eze !" in printed
    assert all(line.isprintable() for line in printed.split("\n"))


def test_the_module_runs_in_an_ascii_locale():
    write(["größe 大"], *([size] for size in SIZES))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "mlepipe", "fit", "book.xlsx"]
    printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert "größe \\u5927".encode("cp1252") in printed


def test_families_lists_the_catalogue():
    lines = CliRunner().invoke(main, ["families"]).stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == list(mlepipe.list_families().index)


def test_real_workbooks_are_processed_and_kept_intact(shared):
    result = fit(shared / "workbooks", "-o", "out", "--jobs", 1, status=1)
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    assert len(errors) == 1
    assert "pass_protected" in errors[0]
    for source in (shared / "workbooks").glob("*.xls[xm]"):
        if "protect" not in source.name.lower():
            assert_intact(source, Path("out", f"{source.stem}.mle{source.suffix}"))
