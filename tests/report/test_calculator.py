"""The live formulas of the sheet, and what a rerun keeps of them."""

import datetime
import re
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from mlepipe.report.sheet.stamp import VALUE_PROMPT
from tests.jobs.conftest import fit, records, refused
from tests.jobs.test_overwriting import edit
from tests.xlsx.inspection import SHEET, libreoffice, needs_libreoffice, rows, text_of

FROZEN = Path(__file__).with_name("frozen")
BOOK = Path("book.xlsx")
FAMILIES = {
    "=1+1": "normal",
    "counts": "negative_binomial",
    "heavy": "student_t",
    "humps": "normal_mixture",
    "zeros": "zero_adjusted_gamma",
    "wald": "inverse_gaussian",
    "late": "shifted_exponential",
    "wait time": "gamma",
}
OPTIONS = [part for pair in FAMILIES.items() for part in ("--family", "=".join(pair))]


@pytest.fixture
def book():
    random, n = np.random.default_rng(0), 120
    columns = [
        random.normal(-5, 2, n),
        random.negative_binomial(3, 0.3, n),
        random.standard_t(3, n),
        random.normal(np.where(random.random(n) < 0.4, 0, 9)),
        random.gamma(2, 3, n) * (random.random(n) < 0.7),
        random.wald(3, 5, n),
        7 + random.exponential(2, n),
        [datetime.timedelta(seconds=int(x)) for x in random.gamma(3, 80, n)],
    ]
    workbook = openpyxl.Workbook()
    workbook.active.append(list(FAMILIES))
    workbook.active["A1"].data_type = "s"
    for row in zip(*columns, strict=True):
        workbook.active.append(row)
    workbook.save(BOOK)
    return BOOK


def calculators(path):
    """By column: its row's number, and its value, two probabilities, share and point."""
    found = enumerate(rows(path), 1)
    return {row[0]: (at, *row[3:6], *row[7:]) for at, row in found if row[2] == VALUE_PROMPT}


def seconds(value):
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value


def type_in(path, typed):
    places = {name: row[0] for name, row in calculators(path).items()}

    def change(workbook):
        for name, (value, share) in typed.items():
            workbook[SHEET].cell(places[name], 4).value = value
            workbook[SHEET].cell(places[name], 8).value = share

    edit(path, change)


def truths(found):
    p = {record["column"]: list(record["params"].values()) for record in found}
    (mu, size), humps, (zero, shape, scale) = p["counts"], p["humps"], p["zeros"]
    return {
        "=1+1": stats.norm(*p["=1+1"]).cdf,
        "counts": stats.nbinom(size, size / (size + mu)).cdf,
        "heavy": stats.t(*p["heavy"]).cdf,
        "humps": lambda x: stats.norm.cdf(x, humps[1::3], humps[2::3]) @ humps[::3],
        "zeros": lambda x: zero + (1 - zero) * stats.gamma.cdf(x, shape, scale=scale),
        "wald": stats.invgauss(p["wald"][0] / p["wald"][1], scale=p["wald"][1]).cdf,
        "late": stats.expon(p["late"][1], 1 / p["late"][0]).cdf,
        "wait time": stats.gamma(p["wait time"][0], scale=p["wait time"][1]).cdf,
    }


def assert_right(path, cdfs):
    assert list(calculators(path)) == list(cdfs)
    for name, (_, *cells) in calculators(path).items():
        x, below, above, share, point = map(seconds, cells)
        assert (below, above) == approx((cdfs[name](x), 1 - cdfs[name](x)), abs=1e-7), name
        step = 1 if name == "counts" else 2e-3 if name == "wait time" else 1e-5
        assert cdfs[name](point - step) < share <= cdfs[name](point + step * (step < 1)) or (
            name == "zeros" and point == 0 and share < cdfs[name](0)
        ), name


@needs_libreoffice
def test_typed_figures_are_answered_and_kept(book, folder):
    cdfs = truths(records(book, "--in-place", *OPTIONS))
    assert_right(book, cdfs)  # as cached
    typed = dict.fromkeys(FAMILIES, (8.5, 0.0002)) | {"wait time": (1 / 288, 0.9995)}
    type_in(book, typed | {"counts": (3, 0.62), "heavy": (-40, 0.99999)})
    [saved] = libreoffice([book], folder / "saved")
    assert_right(saved, cdfs)
    before = calculators(saved)
    fit(saved, "--in-place", *OPTIONS)
    assert_right(saved, cdfs)
    assert {k: (v[1], v[4]) for k, v in calculators(saved).items()} == {
        k: (v[1], v[4]) for k, v in before.items()
    }


def test_what_was_typed_follows_its_column_whatever_it_is(book):
    fit(book, "--in-place")
    type_in(book, {"wald": ("abc", 7), "late": ("=Sheet!G2", 0.5), "heavy": (None, 0.25)})
    edit(book, lambda workbook: workbook.active.delete_cols(2))
    fit(book, "--in-place")
    found = calculators(book)
    assert found["wald"][1:] == ("abc", "", "", 7, "")
    assert openpyxl.load_workbook(book)[SHEET].cell(found["late"][0], 4).value == "=Sheet!G2"
    assert found["heavy"][4] == 0.25


@pytest.mark.parametrize("change", [0.5, "=D3*2", None])
def test_a_changed_result_is_an_edit(book, change):
    fit(book, "--in-place")
    row = calculators(book)["wald"][0]
    edit(book, lambda workbook: setattr(workbook[SHEET].cell(row, 5), "value", change))
    assert "was edited" in refused(book, "--in-place")


def test_only_the_calculator_has_formulas_and_they_hold_no_text_of_the_users(book):
    fit(book, *OPTIONS)
    cells = [cell for row in openpyxl.load_workbook("book.mle.xlsx")[SHEET].rows for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    formulas = [cell for cell in cells if cell.data_type == "f"]
    assert min(cell.column for cell in formulas) > 1
    assert not any(re.search(r"[!']|\"[^\",)]", cell.value) for cell in formulas)
    assert max(len(str(cell.value)) for cell in cells) < 2000


@needs_libreoffice
def test_the_documented_lookups_find_each_estimate(folder):
    random = np.random.default_rng(0)
    pd.DataFrame({"size": random.normal(9, 2, 90), "share": random.beta(2, 5, 90)}).to_excel(
        BOOK, index=False
    )
    found = records(BOOK, "--in-place", "--quantile", "0.9", "--family", "share=beta")
    wanted = [(r["column"], *pair) for r in found for pair in r["params"].items()]
    wanted += [(r["column"], "90% point", r["answers"][4]["estimate"]) for r in found]
    assert ("share", "beta") in [each[:2] for each in wanted]  # a family's name too
    page = (Path(__file__).parents[2] / "docs" / "sheet.md").read_text("utf-8")
    lookup = re.search(r"^=SUMIFS.*", page, re.M)[0]

    def add_lookups(workbook):
        sheet = workbook.create_sheet("Mine")
        for column, name, _ in wanted:
            sheet.append([lookup.replace('"size"', f'"{column}"').replace('"mu"', f'"{name}"')])

    edit(BOOK, add_lookups)
    [saved] = libreoffice([BOOK], folder / "saved")
    assert [row[0] for row in rows(saved, "Mine")] == approx([each[2] for each in wanted])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_the_sheets_and_summaries_of_every_format_are_replaced(version, suffix):
    shutil.copy(FROZEN / f"sheet-{version}.xlsx", BOOK)
    summary = shutil.copy(FROZEN / f"summary-{version}.{suffix}", f"summary.{suffix}")
    assert f"Sheet format {version}," in text_of(BOOK)
    found = records(".", "--in-place", "--summary", summary)
    assert {(record["file"], record["sheet"]) for record in found} == {("book.xlsx", "Data")}
    assert "Sheet format 2," in text_of(BOOK)
    if version > 1:
        assert calculators(BOOK)["size"][1] == 12.5


@pytest.mark.parametrize("version", [1, 2])
def test_and_known_to_be_edited_or_renamed(version):
    shutil.copy(FROZEN / f"sheet-{version}.xlsx", BOOK)
    edit(BOOK, lambda workbook: workbook[SHEET].cell(3, 1, "mine"))
    assert "was edited" in refused(BOOK, "--in-place")
    edit(BOOK, lambda workbook: setattr(workbook[SHEET], "title", "March"))
    assert {record["sheet"] for record in records(BOOK, "--in-place")} == {"Data"}
