"""Numbers that are no sample, rows that are no observation, durations, and variables in rows."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import mlepipe
from mlepipe.jobs import running
from mlepipe.jobs.options import Options
from mlepipe.jobs.planning import plan
from tests.selection.roles.conftest import WAYS, advice, csv_of, table

FLOW = np.random.default_rng(0).lognormal(3, 0.5, 12).round(2)
NOISE = np.random.default_rng(1).uniform(0, 1, 12).round(2)
AXES = {
    "Lat": 51 + NOISE,
    "Easting": (52000 + 900 * NOISE).round(),
    "Breitengrad": 48 + NOISE,
    "DecYear": 2001.3 + np.cumsum(NOISE),
    "Month": [3, 7, 1, 12, 5, 5, 9, 2, 8, 11, 4, 6],
    "depth": np.arange(12) * 0.25,
    "position": (np.arange(12) / 12).round(3),
    "Time (s)": np.cumsum([0, *(1 + 0.4 * NOISE[1:])]).round(2),
    "so far": np.cumsum(FLOW).round(2),
    "Cumulative rain": np.cumsum(NOISE).round(2),
    "Reporting limit": np.resize([0.01, 0.02, 0.05], 12),
    "volts": np.repeat([200, 250, 350], 4),
    "Run": np.resize([1, 2, 3], 12),
    "USL": np.resize([80.5, 90.5], 12),
}


@pytest.mark.parametrize("name", AXES)
def test_an_axis_is_not_fitted_unless_asked(fitted, name):
    text = csv_of([name, "flow"], AXES[name], FLOW)
    found = fitted(text)
    assert (found[name]["status"], found["flow"]["status"]) == ("skipped", "fitted")
    assert fitted(text, *advice(found[name]["reason"])[0])[name]["status"] == "fitted"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        (
            "Cycles to failure",
            [1860, 1990, 2040, 1901, 1955, 1932, 1877, 2011, 1968, 1899, 1944, 2003],
        ),
        ("time", np.sort(FLOW[::-1] * NOISE + 1)),
        ("sorted counts", [0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5]),
        ("lat (ms)", 20 + 30 * NOISE),
        ("glucose mg/dl", 80 + 30 * NOISE),
    ],
)
def test_what_only_looks_like_an_axis(fitted, name, values):
    assert fitted(csv_of([name, "flow"], values, FLOW))[name]["status"] == "fitted"


@pytest.mark.parametrize("gap", ["", " / "])
def test_a_block_of_settings_is_no_table(fitted, gap):
    block = "Station,Elm,Altitude,410 / Basin,North,Easting,52000 / Code,X7,Area,12 / "
    assert list(fitted(block + gap + table(Year=range(1990, 2002), Peak=FLOW))) == ["Year", "Peak"]


DIAMETERS = np.random.default_rng(0).normal(74, 0.01, 50).round(3)
PARTS = "".join(f"{part + 1},{value} / " for part, value in enumerate(DIAMETERS))
LIMITS = "Nominal,74 / USL,74.05 / LSL,73.95 / "
HEADER = "Part,Diameter / "
SPECIFIED = {
    "under the header": HEADER + LIMITS + PARTS,
    "above the header": LIMITS + HEADER + PARTS,
    "set apart": LIMITS + " / " + HEADER + PARTS,
    "at the end": HEADER + PARTS + LIMITS,
    "with a sign": HEADER + "Target,74 / Tolerance,±0.05 / " + PARTS,
    "in two rows": HEADER + "Nominal,74 / +Tol,0.05 / -Tol,-0.05 / " + PARTS,
    "in German": HEADER + "Sollwert,74 / OSG,74.05 / USG,73.95 / " + PARTS,
}


def reports(path, **options):
    (task,) = plan([path], None, None, options := Options(dry_run=True, **options))
    return {
        finding.column: finding.report
        for finding in running.run_together([task], options, ())[0].findings
    }


@pytest.mark.parametrize("layout", SPECIFIED)
def test_a_specification_reaches_the_report(tmp_path, layout):
    (path := tmp_path / "parts.csv").write_text(SPECIFIED[layout].replace(" / ", "\n"), "utf-8")
    found = reports(path)
    diameter = found["Diameter"]
    assert (diameter.n, diameter.mean) == (50, approx(DIAMETERS.mean(), abs=1e-9))
    assert (diameter.spec, found["Part"].spec) == ((73.95, 74.05, 74), None)


def test_a_large_file_keeps_its_specification(tmp_path, monkeypatch):
    (path := tmp_path / "parts.csv").write_text((HEADER + LIMITS + PARTS * 8).replace(" / ", "\n"))
    monkeypatch.setattr(running, "is_large", lambda *_: True)
    diameter = reports(path)["Diameter"]
    assert (diameter.n, diameter.spec) == (400, (73.95, 74.05, 74))


def test_a_specification_in_the_columns(tmp_path):
    text = table(Diameter=DIAMETERS, LSL=[73.95] * 50, USL=[74.05] * 50)
    (path := tmp_path / "parts.csv").write_text(text)
    assert reports(path)["Diameter"].spec[:2] == (73.95, 74.05)


@pytest.mark.parametrize("way", ["xlsx", "frame", "scan"])
@pytest.mark.parametrize("layout", ["under the header", "at the end", "with a sign"])
def test_a_specification_is_no_observation(fitted, way, layout):
    assert fitted(SPECIFIED[layout], way=way)["Diameter"]["n"] == 50


def test_a_specification_in_an_index_or_a_stream():
    frame = pd.DataFrame({"d": [74.05, 73.95, *DIAMETERS]}, ["USL", "LSL", *map(str, range(50))])
    assert frame.mle.fit_all().loc["d", "n"] == 50
    stream = pl.DataFrame({"part": list(frame.index), "d": frame["d"].to_numpy()})
    assert "USL, LSL give a specification" in mlepipe.scan(stream).fit_all().loc["d", "reason"]


def test_a_shop_called_target_counts(fitted):
    shops = ["Target", "Aldi", "Costco", "Kroger", "Lidl", "Spar"]
    assert fitted(table(shop=shops, sales=FLOW[:6]))["sales"]["n"] == 6


DAYS = ["2024-01-03", "2024-02-03", "2024-02-09", "2024-03-01"]
USED = table(event=[1, 2, 3, 4], date=DAYS, volume=[12.5, 7.1, 22.4, 9.3]).strip()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("unused", [3, 400])
def test_unused_rows_of_a_template(fitted, way, unused):
    text = USED + "".join(f" / {row + 5},,0" for row in range(unused))
    volume = fitted(text, way=way)["volume"]
    assert (volume["n"], volume["mean"]) == (4, approx(12.825))


def test_unused_rows_above_a_total_and_within_a_named_range(fitted):
    text = USED + " / 5,,0 / 6,,0 / 7,,0"
    assert fitted(text + " / Total,,51.3")["volume"]["n"] == 4
    assert fitted(text, "--range", "A1:C8")["volume"]["n"] == 7


def test_zeros_amid_the_rows_or_in_full_rows_count(fitted):
    amid = USED.replace("2024-02-03,7.1", ",0") + " / 5,,0 / 6,,0"
    full = USED + " / 5,2024-03-02,0 / 6,2024-03-05,0"
    assert [fitted(text)["volume"]["n"] for text in (amid, full)] == [6, 6]


SECONDS = [275, 130, 665, 55, 380, 1510]


@pytest.mark.parametrize(
    ("shown", "factor", "expected"), [("mm:ss", 1, "mm:ss"), ("[h]:mm:ss", 100, "[h]:mm:ss")]
)
def test_cells_formatted_as_durations(tmp_path, shown, factor, expected):
    book = openpyxl.Workbook()
    book.active.append(["x", "arrival"])
    for row, seconds in enumerate(SECONDS, 2):
        book.active.append([seconds * factor / 86400, datetime.time(9, row)])
        book.active.cell(row, 1).number_format = shown
    book.save(path := tmp_path / "calls.xlsx")
    found = reports(path, families={"x": "exponential"})
    assert found["x"].params == approx({"rate": 1 / np.mean(SECONDS) / factor})
    assert (found["x"].unit, found["x"].number_format) == ("seconds", expected)
    assert found["arrival"].status == "skipped"


@pytest.mark.parametrize("way", WAYS)
def test_durations_typed_as_text(fitted, way):
    short = [f"{each // 60}:{each % 60:02}" for each in SECONDS]
    long = [f"{each // 60 * 3}:{each % 60:02}:00" for each in SECONDS]
    found = fitted(table(Service__time=short, y=long, Time=[f"1{n}:05" for n in range(6)]), way=way)
    assert found["Service time"]["mean"] == approx(np.mean(SECONDS))
    assert found["y"]["mean"] == approx(np.mean([s // 60 * 10800 + s % 60 * 60 for s in SECONDS]))
    assert found["Time"]["status"] == "skipped"


def test_times_of_day_are_durations_on_request(fitted):
    text = table(Time=["4:35", "2:10", "11:05", "6:20"])
    assert fitted(text, *advice(fitted(text)["Time"]["reason"])[0])["Time"]["mean"] == 362.5


def rows(labels, means, width, header=None):
    values = np.random.default_rng(3).normal(1, 0.1, (len(means), width)) * np.c_[means]
    lines = [
        ",".join([label, *map(str, row)])
        for label, row in zip(labels, values.round(3), strict=True)
    ]
    head = [",".join(["", *(header.format(n + 1) for n in range(width))])] if header else []
    return " / ".join(head + lines), values.round(3)


@pytest.mark.parametrize("header", [None, "{}", "Sample {}"])
def test_variables_along_the_rows(fitted, header):
    text, values = rows(["mass", "length", "width"], [5, 70, 20], 12, header)
    found, row = fitted(text, way="xlsx"), 2 + bool(header)
    assert (found["length"]["range"], found["length"]["n"]) == (f"B{row}:M{row}", 12)
    assert found["length"]["mean"] == approx(values[1].mean())


def test_rows_that_may_be_variables_wait_for_an_option(fitted):
    text, values = rows(["mass", "length", "width", "depth"], [5, 70, 20, 300], 7, "S{}")
    reason = fitted(text)["S1"]["reason"]
    by_row, by_column = (fitted(text, *options) for options in advice(reason))
    assert by_row["depth"]["mean"] == approx(values[3].mean())
    assert {by_column[name]["status"] for name in ("S1", "S7")} == {"fitted"}
    assert ".T.mle.fit_all()" in fitted(text, way="frame")["S1"]["reason"]


def test_rows_names_the_cells_as_the_sheet_has_them(fitted):
    text = "Weights / mass,4.1,oops,5.3,2.2,7.9 / part,a,b,c,d,e / size,11,14,12,19,13"
    mass = fitted(text, "--rows")["mass"]
    assert (mass["range"], mass["n"], mass["notes"][0]) == ("B2:F2", 4, "Left out: C2 (oops).")


def test_a_heading_such_as_0_to_6_among_amounts_is_no_interval(fitted):
    amounts = fitted(table(people=[7000, 12000, "0 - 6", 27000, 9000, 31000]))["people"]
    assert (amounts["n"], amounts["n_censored"]) == (5, 0)
