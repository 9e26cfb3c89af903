"""--quantile, --above, --below, --spec and --pool, and the comparison of groups."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe.cli import main
from tests.jobs.conftest import fit, records, refused
from tests.jobs.test_seven_jobs import answer
from tests.xlsx.inspection import SHEET, rows, text_of

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(50, 2, 200).round(2), RANDOM.lognormal(0, 1, 200)


def saved(name="book.xlsx", **columns):
    frame = pd.DataFrame(columns)
    frame.to_csv(name, index=False) if name.endswith("csv") else frame.to_excel(name, index=False)
    return name


def answer_rows(path="book.mle.xlsx"):
    return {(row[0], row[2]): row[3:] for row in rows(Path(path))}


def test_each_question_goes_to_its_own_column():
    asked = "--above", "x=53", "--above", "x=90", "--below", "y=0.5", "--spec", "x=44:55"
    x, y = records(saved(x=X, y=Y), *asked, "--quantile", "2.5%", "--quantile", "0.9")
    normal = stats.norm(X.mean(), X.std())
    assert answer(x, "above", 53)[0] == approx(normal.sf(53))
    assert answer(x, "ppk")[0] == approx((55 - X.mean()) / (3 * X.std()), rel=1e-4)
    assert answer(x, "out_of_spec", [44, 55])[0] == approx(normal.cdf(44) + normal.sf(55))
    assert answer(x, "tail_mean")[0] == approx(normal.expect(lb=normal.ppf(0.9), conditional=True))
    logs = np.log(Y)
    spread = stats.nct.ppf([0.025, 0.975], 199, stats.norm.ppf(0.025) * 200**0.5) / 200**0.5
    assert answer(y, "quantile", 0.025)[1:] == approx(
        np.exp(logs.mean() + spread * logs.std(ddof=1))
    )
    assert [a["question"] for a in y["answers"]] == [
        "mean",
        *["quantile"] * 7,
        "tail_mean",
        "below",
    ]
    found = answer_rows()
    assert found["x", "share above 53"][3] == approx((X > 53).mean())
    assert found["x", "share above 90"][3:5] == [0, "beyond the data"]
    assert found["y", "share at or below 0.5"][3] == approx((Y <= 0.5).mean())
    assert found["y", "mean beyond the 90% point"][3] == approx(np.sort(Y)[-20:].mean(), rel=1e-3)


def test_python_takes_the_same_options():
    times = [f"{s // 60}:{s % 60:02}" for s in (30 + 100 * Y).astype(int)]
    options = {
        "above": {"x": [53], "wait time": datetime.timedelta(minutes=5)},
        "spec": {"x": (None, 55)},
    }
    frame = mlepipe.fit_workbook(saved(x=X, **{"wait time": times}), quantiles=0.9, **options)
    asked = "--above", "x=53", "--above", "wait time=5:00", "--spec", "x=:55", "--quantile", "0.9"
    assert list(frame["answers"]) == [record["answers"] for record in records("book.xlsx", *asked)]
    assert frame["answers"][0][-1]["at"] == [None, 55]


@pytest.mark.parametrize(
    ("option", "given", "status", "words"),
    [
        ("--quantile", "99.5", 2, "between 0 and 1"),
        ("--above", "x=many", 2, "takes a number"),
        ("--below", "x=nan", 2, "takes a number"),
        ("--spec", "x=5:3", 2, "a lower one and a higher one"),
        ("--spec", "x=5", 2, "LOW:HIGH"),
        ("--spec", "x=:", 2, "takes a limit"),
        ("--above", "z=1", 1, "no column is named 'z'"),
        ("--above", "x=4:30", 1, "holds no durations"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(option, given, status, words):
    assert words in refused(saved(x=X), option, given, status=status)


def test_labels_and_thresholds_say_what_they_cannot_answer():
    book = saved(colour=RANDOM.choice(["red", "blue"], 200), y=Y, Q1=RANDOM.integers(1, 6, 200))
    asked = "--above", "colour=1", "--above", "y=0.1", "--above", "y=9", "--above", "Q1=3"
    colour, y, rating = records(book, *asked, "--family", "y=generalized_pareto:1.5")
    assert "no answer" in colour["notes"][-1]
    assert answer(y, "above", 0.1) == (None,) * 3
    shape, _, scale = stats.genpareto.fit(Y[Y > 1.5], floc=1.5)
    expected = (Y > 1.5).mean() * stats.genpareto.sf(9, shape, 1.5, scale)
    assert answer(y, "above", 9)[0] == approx(expected, rel=1e-3)
    assert answer_rows()["y", "share above 9"][3] == approx((Y > 9).mean())
    assert answer(rating, "above")[0] == approx(pd.read_excel(book)["Q1"].gt(3).mean())


def test_under_a_bad_verdict_the_observed_figures_lead():
    fit(saved(y=Y), "--family", "y=normal", "--above", "y=3")
    sheet = openpyxl.load_workbook("book.mle.xlsx")[SHEET]
    assert (sheet["B3"].value, sheet["B3"].fill.fgColor.rgb) == ("fits poorly", "FFFBE0DD")
    first, *_, second, _ = sheet["C3"].value.split("\n")
    assert first.startswith(f"Share above 3: {(Y > 3).mean():.1%} observed; the fit says")
    assert second.startswith(f"In the data, the median is {np.median(Y):.2f}")


def test_groups_that_are_alike_and_labels_that_are_not():
    site = np.repeat(["a", "b", "c", None], 50)
    colour = np.where(RANDOM.random(200) < np.where(site == "c", 0.9, 0.3), "red", "blue")
    found = records(saved(site=site, x=X, colour=colour), "--by", "site")
    assert len(found) == 8
    ratio = sum(50 * np.log(X.var() / own.var()) for own in X.reshape(4, 50))
    assert found[0]["pvalue_equal"] == approx(stats.chi2.sf(ratio, 6))
    table = pd.crosstab(np.arange(200) // 50, colour)
    expected = stats.chi2_contingency(table, lambda_="log-likelihood").pvalue
    assert found[4]["pvalue_equal"] == approx(expected, rel=1e-6, abs=0)
    text = text_of(Path("book.mle.xlsx"))
    assert "The 4 groups do not differ by more than chance" in text
    assert "c differs from the other 3 groups" in text


def test_a_pool_keeps_what_each_sheet_says_of_its_values():
    below = Y[:120] < 0.5
    saved("a.xlsx", Lead=[("<0.5" if y < 0.5 else y) for y in Y[:60]])
    saved("b.csv", lead=np.maximum(Y[60:120], 0.5), lead_cens=below[60:])
    saved("c.csv", lead=Y[120:198])
    saved("d.csv", lead=Y[198:])  # too few for a fit of its own
    Path("e.xlsx").write_text("no workbook")
    pooled = records(".", "--pool", "--family", "lead=lognormal", "--sheet", "Sheet1", status=1)
    assert not any(record.get("pooled") for record in pooled)
    *_, pooled = records(".", "--pool", "--jobs", "1", status=1)
    flags = np.append(below, [False] * 80)
    whole = pd.Series(np.where(flags, 0.5, Y)).mle.lognormal(left_censored=flags)
    assert (pooled["n"], pooled["n_censored"]) == (200, below.sum())
    assert pooled["loglik"] == approx(whole.loglik)
    assert "Not in the pool: e.xlsx" in pooled["notes"][0]


def test_the_sheets_of_one_workbook_are_pooled_with_their_weights_and_bounds():
    with pd.ExcelWriter("book.xlsx") as writer:
        first = {"Loss": 500 + 900 * Y[:80], "Deductible": 500}
        pd.DataFrame(first).to_excel(writer, sheet_name="North", index=False)
        classes = {"Loss": ["under 1000", "1000-2500", "over 2500"], "Claims": [38, 41, 27]}
        pd.DataFrame(classes).to_excel(writer, sheet_name="South", index=False)
    results = mlepipe.fit_workbook("book.xlsx", pool=True, families={"Loss": "lognormal"})
    [(params, n, loglik)] = results.loc[results["pooled"], ["params", "n", "loglik"]].to_numpy()
    fitted = stats.lognorm(params["sigma"], scale=np.exp(params["mu"]))
    expected = (fitted.logpdf(first["Loss"]) - fitted.logsf(500)).sum()
    expected += np.log(np.diff(fitted.cdf([0, 1000, 2500, np.inf]))) @ classes["Claims"]
    assert (n, loglik) == (186, approx(expected))
    assert rows(Path("book.mle.xlsx"))[2][::8] == ["Loss (pooled)", "2 sheets"]


def test_what_cannot_be_pooled_says_why():
    saved("a.csv", x=X)
    assert "Nothing was pooled" in fit("a.csv", "--pool").stderr
    saved("b.csv", x=RANDOM.choice(["red", "blue", "green"], 50))
    assert "some of them hold numbers" in records("a.csv", "b.csv", "--pool")[-1]["reason"]


def test_groups_that_cannot_be_compared_say_why():
    first, *_ = records(saved(g=["a"] * 199 + ["b"], y=Y), "--by", "g")
    assert first["notes"][-1].startswith("The groups could not be compared")


@pytest.mark.parametrize(
    ("values", "option", "words"),
    [
        (np.append(Y[:30], 0), "x=gamma", "put zero_adjusted_ before"),
        (Y[:30] ** 3, "x=shifted_weibull", "Leave shifted_ out"),
        (np.repeat([1.0, 2, 3], 5), "x=normal_mixture:3", "leave out their number"),
    ],
)
def test_advice_has_no_word_of_python(values, option, words):
    name = saved(x=values, y=X[: len(values)])
    assert (
        words
        in CliRunner()
        .invoke(main, ["fit", str(name), "--dry-run", "--json", "--family", option])
        .stdout
    )


def test_a_note_on_trials_has_no_word_of_python():
    name = saved(defective=[1, 0, 3, 2, 1, 4], inspected=[20, 25, 40, 30, 22, 50])
    notes = records(name, "--exposure", "defective=inspected", "--family", "defective=binomial")[0][
        "notes"
    ]
    assert "The trials vary by row; the fitted distribution is that of one trial." in notes
