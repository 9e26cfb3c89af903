from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlepipe
from mlepipe.jobs import sizes
from tests.jobs.conftest import records, refused
from tests.xlsx.inspection import parts, rows, text_of


@pytest.fixture
def lives():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"unit load": random.uniform(1, 9, 400).round(2), "alloy": ["A", "B"] * 200}
    )
    frame["day"] = pd.Timestamp("2022") + pd.to_timedelta(random.integers(0, 900, 400), "D")
    life = np.exp(7 - 0.3 * frame["unit load"]) * random.weibull(4, 400)
    frame["hours"], frame["failed"] = (
        life.clip(upper=500).round(2),
        np.where(life < 500, "yes", "no"),
    )
    frame["faults"] = random.negative_binomial(2, 2 / (2 + np.exp(0.25 * frame["unit load"])))
    frame.to_csv("lives.csv", index=False)
    return frame


def regressions(*options):
    quick = ["--family", "unit load=uniform"] * ("unit load" in Path("lives.csv").read_text()[:99])
    return [each for each in records("lives.csv", *options, *quick) if "formula" in each]


def assert_same(record, fit):
    assert (record["family"], record["n"], record["n_censored"]) == (
        fit.family,
        fit.n,
        fit.n_censored,
    )
    assert record["params"] == pytest.approx(fit.params.to_dict(), rel=1e-8)
    assert record["se"] == pytest.approx(fit.se.to_dict(), rel=1e-6)
    assert record["pvalues"] == pytest.approx(fit.pvalues.to_dict(), rel=1e-4)


@pytest.mark.parametrize("is_large", [False, True])
def test_the_response_keeps_its_censoring_and_gets_its_family(lives, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(sizes, "SHEET_ROWS", 100)
    formulas = "hours ~ `unit load`", "faults ~ `unit load` + alloy + day"
    life, counts = regressions("--regress", formulas[0], "--regress", formulas[1])
    assert_same(life, lives.mle.regress(formulas[0], "weibull", event="failed"))
    assert_same(counts, lives.mle.regress(formulas[1], "negative_binomial"))
    assert (life["column"], life["range"]) == ("hours", "D2:D401")
    output = Path("lives.mle.xlsx")
    start = [formulas[0], "weibull", "unit load", pytest.approx(life["params"]["unit load"])]
    assert start in [row[:4] for row in rows(output)]
    assert "one more in unit load changes hours by -2" in text_of(output)
    [chart] = [
        each.decode()
        for each in parts(output).values()
        if b"Fitted mean" in each and b"<c:ser>" in each
    ]
    has_dots = ['"circle"' in series for series in chart.split("<c:ser>")[1:]]
    assert has_dots == [False, True, True, False]  # the line is on top, whichever end is drawn last


def test_a_named_family_groups_and_codes(lives):
    coded = lives.assign(**{"unit load": lives["unit load"].mask(lives.index % 50 == 0, -999)})
    coded.to_csv("lives.csv", index=False)
    formula = "hours ~ log(`unit load`)"
    table = mlepipe.fit_workbook(
        "lives.csv", regress=formula, families={"hours": "lognormal"}, by="alloy"
    )
    fits = lives[lives.index % 50 > 0].mle.regress(formula, "lognormal", event="failed", by="alloy")
    found = table[table.formula.notna()]
    assert list(found.group) == ["A", "B"]
    for _, record in found.iterrows():
        assert_same(record, fits[record.group])


def test_a_regression_that_fails_keeps_its_row(lives):
    lives.assign(limit=["<1", *["2"] * 399]).to_csv("lives.csv", index=False)
    formulas = "day ~ alloy", "hours ~ log(alloy)", "hours ~ limit", "faults ~ `unit load`"
    options = [word for formula in formulas for word in ("--regress", formula)]
    found = regressions(*options, "--family", "faults=geometric")
    words = "neither numbers", "needs numbers", "cells such as", "one of the families"
    assert [
        (each["status"], word in each["reason"]) for each, word in zip(found, words, strict=True)
    ] == [("failed", True)] * 4


def test_a_wrong_formula_changes_nothing(lives):
    assert "back-quotes" in refused("lives.csv", "--regress", "hours ~ unit load", status=2)
    assert "did you mean 'alloy'" in refused("lives.csv", "--regress", "hours ~ aloy")


def test_a_header_is_never_code(lives):
    code = "open('made', 'w')"
    lives[["unit load", "faults"]].rename(columns={"unit load": code}).to_csv(
        "lives.csv", index=False
    )
    [found] = regressions("--regress", "faults ~ .")
    assert list(found["params"])[:2] == ["intercept", code]
    assert not Path("made").exists()
