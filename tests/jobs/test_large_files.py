from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlepipe import scan
from mlepipe.jobs import sizes
from mlepipe.jobs.coefficients import MAX_POINTS
from mlepipe.jobs.options import RegressionRequest
from mlepipe.jobs.regressions import fit_regressions
from mlepipe.selection.roles.resolving import Instructions
from mlepipe.selection.survey import Survey
from tests.jobs.conftest import records, refused
from tests.xlsx.inspection import text_of

OPTIONS = ["--by", "shop", "--family", "y=gamma", "--linear", "x", "y"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x = random.normal(20, 3, 1200)
    shops = random.choice(["a", "b"], len(x))
    return pd.DataFrame({"shop": shops, "x": x, "y": x + random.gamma(3, 4, len(x))}).round(6)


def assert_same(found, expected):
    assert [r["status"] for r in found] == ["fitted"] * 6
    for one, other in zip(found, expected, strict=True):
        keys = ("column", "group", "family", "n")
        assert [one[key] for key in keys] == [other[key] for key in keys]
        assert one["params"] == pytest.approx(other["params"], rel=1e-9)


def test_parquet_gives_what_a_sheet_gives(frame):
    frame.to_excel("book.xlsx", index=False)
    frame.to_parquet("data.parquet")
    assert_same(records("data.parquet", *OPTIONS), records("book.xlsx", *OPTIONS))
    assert "y against x (shop: a)" in text_of(Path("data.mle.xlsx"))
    assert "--range" in refused("data.parquet", "--range", "A1:B9")
    assert "did you mean 'shop'" in refused("data.parquet", "--by", "shops")


def test_the_size_of_a_csv_file_does_not_change_its_results(frame, monkeypatch):
    frame.to_csv("data.csv", index=False, sep=";", decimal=",")
    as_sheet = records("data.csv", *OPTIONS)
    monkeypatch.setattr(sizes, "SHEET_ROWS", 1000)
    scanned = records("data.csv", *OPTIONS)
    assert (as_sheet[0]["range"], scanned[0]["range"]) == ("B2:B1201", "B2:B1201")
    assert_same(scanned, as_sheet)


def test_the_chart_of_a_scanned_line_samples_each_group():
    x = np.arange(40_000.0)
    is_rare = x % 1000 == 0
    rows = pd.DataFrame({"x": x, "y": np.where(is_rare, -x, x + x % 7), "rare": is_rare})
    rows.loc[1, "x"] = np.nan
    batches = [rows[start : start + 3000] for start in range(0, len(rows), 3000)]
    said = Instructions(as_is=["x", "y"])
    survey = Survey(scan(batches).source, {name: name for name in rows}, said, by="rare")
    (report, common), (_, rare) = fit_regressions(survey, RegressionRequest("", ["y", "x"]))
    assert (report.n, report.n_missing) == (39_959, 1)
    assert report.mean == pytest.approx(rows.dropna().query("not rare").y.mean())
    assert rare.points == [(value, -value) for value in x[is_rare]]
    xs, ys = np.array(common.points).T
    assert len(xs) == MAX_POINTS
    assert (ys == xs + xs % 7).all()
    assert np.quantile(xs, [0, 0.5, 1]) == pytest.approx([0, 20_000, 40_000], abs=2000)


def test_a_damaged_parquet_file_gets_a_reason():
    Path("data.parquet").write_text("no table")
    assert "Cannot read" in refused("data.parquet")
