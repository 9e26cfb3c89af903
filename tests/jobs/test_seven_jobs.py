"""The commands of docs/jobs.md, with their figures held against SciPy's own likelihoods."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, optimize, special, stats

from tests.excel_rules import calculate
from tests.jobs.conftest import EXAMPLES, records
from tests.xlsx.inspection import SCHEMAS, SHEET, faults, parts, rows, schema_errors, text_of

PAGE = (EXAMPLES.parent / "docs" / "jobs.md").read_text("utf-8")
COMMANDS = {
    Path(found[0]).stem: found
    for found in map(shlex.split, re.findall(r"^mlepipe fit (.*)", PAGE, re.M))
}


@pytest.fixture(autouse=True)
def workbooks(folder):
    shutil.copytree(EXAMPLES, "workbooks", ignore=shutil.ignore_patterns("*.mle.*"))


def run(job):
    """The results with a fit, and the text of the sheet, which holds what the manual quotes."""
    found = [record for record in records(*COMMANDS[job]) if record["status"] == "fitted"]
    text = text_of(*output_of(job))
    section = next(part for part in PAGE.split("\n## ") if f"workbooks/{job}" in part)
    quoted = re.findall(r"^> (.*?)\\?$", section, re.M)
    assert quoted
    assert [line for line in quoted if line not in text] == []
    prose = [line for line in text.split("\n") if not line.startswith("=")]
    python = re.compile(r"\w=|\(\)|\b(None|nan|inf|True|False)\b|`")
    assert list(filter(python.search, prose)) == []
    path = output_of(job)[0]
    assert faults(path) == set()
    if SCHEMAS.is_dir():
        ours = filter(re.compile(r"(sheet|chart|drawing|styles)\d*\.xml$").search, parts(path))
        assert schema_errors(path, list(ours)) == set()
    return found, text


def output_of(job):
    if job == "months":
        return Path("year.xlsx"), "MLE report"
    return Path(f"workbooks/{job}.mle.xlsx"), SHEET


def data(job):
    return pd.read_excel(f"workbooks/{job}.xlsx", header=3)


def answer(record, question, at=None):
    [found] = [a for a in record["answers"] if a["question"] == question and at in (None, a["at"])]
    return found["estimate"], found["lower"], found["upper"]


def maximum(loglik, start):
    options = {"xatol": 1e-8, "fatol": 1e-11, "maxiter": 5000}
    found = optimize.minimize(lambda p: -loglik(*p), start, method="Nelder-Mead", options=options)
    return found.x, -found.fun


def profile(loglik, start, other):
    """The estimate and the 95% bounds of the first parameter; `other` brackets the second."""
    (best, _), peak = maximum(loglik, start)

    def drop(value):
        found = optimize.minimize_scalar(lambda s: -loglik(value, s), bounds=other)
        return peak + found.fun - stats.chi2.ppf(0.95, 1) / 2

    return best, optimize.brentq(drop, best / 3, best), optimize.brentq(drop, best, 3 * best)


def charts(job):
    found = parts(output_of(job)[0])
    titles = (re.search(r"<a:t>(.*?)<", c.decode()) for n, c in found.items() if "charts/" in n)
    return [title[1] for title in titles]


def test_two_designs_of_a_bearing():
    (a, b), _ = run("bearings")
    table = data("bearings")

    def loglik(rows, shape, scale):
        z, failed = (rows["Hours"].to_numpy() / scale) ** shape, rows["F/S"].eq("F").to_numpy()
        return rows["Qty"].to_numpy() @ (failed * np.log(shape * z / rows["Hours"].to_numpy()) - z)

    for record, (_, own) in zip((a, b), table.groupby("Design"), strict=True):
        b10 = profile(
            lambda x, k, own=own: loglik(own, k, x / (-np.log(0.9)) ** (1 / k)), (2e3, 2), (0.5, 8)
        )
        assert answer(record, "quantile", 0.1) == approx(b10, rel=1e-4)
        hazard = profile(
            lambda h, k, own=own: loglik(own, k, 2e3 / (h * h) ** (1 / k)), (0.2, 2), (0.5, 8)
        )
        assert answer(record, "above") == approx(
            np.exp(-(np.array(hazard)[[0, 2, 1]] ** 2)), rel=1e-4
        )
    each = [table, *(own for _, own in table.groupby("Design"))]
    whole, *apart = (maximum(lambda k, s, own=own: loglik(own, k, s), (2, 6e3))[1] for own in each)
    assert a["pvalue_equal"] == approx(stats.chi2.sf(2 * (sum(apart) - whole), 2), rel=1e-5)
    assert charts("bearings")[0] == "Hours (all rows): share that survives"
    assert "Hours (Design: B): Weibull probability plot" in charts("bearings")
    assert b"barChart" not in b"".join(parts(output_of("bearings")[0]).values())


def test_concentrations_below_a_limit():
    (lead, arsenic), _ = run("wells")
    table = data("wells")
    cells = table["Lead"].astype(str)
    cases = [
        (lead, cells.str.lstrip("<").astype(float), cells.str.startswith("<")),
        (arsenic, table["Arsenic"], table["Arsenic qualifier"].notna()),
    ]
    limits = [r[3] for r in rows(output_of("wells")[0]) if r[2] == "upper limit of the mean"]
    for (record, x, below), limit in zip(cases, limits, strict=True):

        def loglik(mean, sigma, logs=np.log(x.to_numpy()), below=below.to_numpy()):  # noqa: B008
            z = (logs - np.log(mean) + sigma**2 / 2) / sigma
            return special.log_ndtr(z[below]).sum() - (z[~below] ** 2 / 2 + np.log(sigma)).sum()

        assert (record["n"], record["n_censored"]) == (48, below.sum())
        mean = profile(loglik, (2, 1), (0.1, 4))
        assert answer(record, "mean") == approx(mean, rel=1e-4)
        assert mean[0] + 0.6 * (mean[2] - mean[0]) < limit < mean[2]


def test_losses_under_a_deductible_and_a_limit():
    [loss], _ = run("losses")
    table = data("losses")
    logs, entry = np.log(table["Loss"].to_numpy()), np.log(table["Deductible"].to_numpy())
    capped, z = table["Loss"].eq(table["Limit"]).to_numpy(), stats.norm.ppf(0.995)

    def loglik(point, sigma):
        mu = np.log(point) - z * sigma
        exact = -(((logs[~capped] - mu) / sigma) ** 2 / 2 + np.log(sigma)).sum()
        return exact + np.sum(
            [stats.norm.logsf(x, mu, sigma).sum() for x in (logs[capped], entry)]
            * np.array([1, -1])
        )

    assert answer(loss, "quantile", 0.995) == approx(
        profile(loglik, (6e4, 1.2), (0.5, 3)), rel=1e-4
    )
    fitted = stats.lognorm(loss["params"]["sigma"], scale=np.exp(loss["params"]["mu"]))
    beyond = integrate.quad(fitted.isf, 0, 0.005)[0] / 0.005
    assert answer(loss, "tail_mean")[0] == approx(beyond, rel=1e-5)


def test_the_hundred_year_flood():
    [flood], _ = run("floods")
    flow = data("floods")["Peak flow"].to_numpy()
    best, _ = maximum(lambda *p: stats.genextreme.logpdf(flow, *p).sum(), (-0.1, 120, 40))
    level, lower, upper = answer(flood, "quantile", 0.99)
    assert level == approx(stats.genextreme.ppf(0.99, *best), rel=1e-5)

    def drop(level):
        def loglik(c, scale):
            loc = level - scale * (1 - (-np.log(0.99)) ** c) / c
            return np.maximum(stats.genextreme.logpdf(flow, c, loc, scale), -1e6).sum()

        return flood["loglik"] - maximum(loglik, (-0.05 if level < 400 else -0.45, 45))[1]

    assert [drop(lower), drop(upper)] == approx([stats.chi2.ppf(0.95, 1) / 2] * 2, rel=1e-4)
    rivals = {rival["family"]: answer(rival, "quantile")[0] for rival in flood["rivals"]}
    assert rivals["gumbel"] == approx(stats.gumbel_r.ppf(0.99, *stats.gumbel_r.fit(flow)))
    assert rivals["lognormal"] == approx(stats.lognorm.ppf(0.99, *stats.lognorm.fit(flow, floc=0)))


def test_diameters_of_two_machines():
    (_, shafts), text = run("shafts")
    x = data("shafts")["Diameter"].to_numpy()[3:]
    shares, mu, sigma = np.array([0.5, 0.5]), np.array([73.99, 74.02]), np.array([0.01, 0.01])
    for _ in range(500):  # by EM
        weights = shares * np.exp(-(((x[:, None] - mu) / sigma) ** 2) / 2) / sigma
        weights /= weights.sum(axis=1, keepdims=True)
        shares, mu = weights.mean(axis=0), x @ weights / weights.sum(axis=0)
        sigma = np.sqrt(((x[:, None] - mu) ** 2 * weights).sum(axis=0) / weights.sum(axis=0))

    def cdf(value):
        return stats.norm.cdf(value, mu, sigma) @ shares

    low, median, high = (
        optimize.brentq(lambda v, q=q: cdf(v) - q, 73, 75) for q in (0.00135, 0.5, 0.99865)
    )
    ppk = min((74.04 - median) / (high - median), (median - 73.96) / (median - low))
    assert (shafts["n"], shafts["family"]) == (160, "normal_mixture")
    assert answer(shafts, "ppk")[0] == approx(ppk, rel=1e-4)
    assert answer(shafts, "out_of_spec")[0] == approx(cdf(73.96) + 1 - cdf(74.04), rel=1e-3)
    assert "--by Machine" in text


def test_service_times_are_drawn_in_days():
    [calls], _ = run("calls")
    cells = openpyxl.load_workbook("workbooks/calls.xlsx").active["B"][4:]
    seconds = [60 * cell.value.minute + cell.value.second for cell in cells]
    fitted = stats.gamma(*stats.gamma.fit(seconds, floc=0))
    assert answer(calls, "above", 600)[0] == approx(fitted.sf(600))
    draw, cdf = (row[3] for row in rows(output_of("calls")[0]) if str(row[3]).startswith("="))
    assert calculate(draw, rand=lambda: 0.3) == approx(fitted.ppf(0.3) / 86_400)
    assert calculate(cdf, 270 / 86_400) == approx(fitted.cdf(270))


def test_twelve_months():
    (*months, pooled), _ = run("months")
    logs = [
        np.log(pd.read_excel(path).iloc[:, 0])
        for path in sorted(Path("workbooks/months").glob("*[0-9].xlsx"))
    ]
    every = pd.concat(logs)
    assert len(months) == 12
    assert (pooled["pooled"], pooled["n"], pooled["family"]) == (True, len(every), "lognormal")
    assert list(pooled["params"].values()) == approx([every.mean(), every.std(ddof=0)])
    ratio = sum(len(own) * np.log(every.var(ddof=0) / own.var(ddof=0)) for own in logs)
    assert pooled["pvalue_equal"] == approx(stats.chi2.sf(ratio, 22), rel=1e-6, abs=0)
    assert [m["params"]["mu"] for m in pooled["members"]] == approx([own.mean() for own in logs])
    assert [m["name"] for m in pooled["members"] if m["differs"]] == ["2025-07", "2025-12"]
    assert "differ from the other 10 files" in text_of(Path("workbooks/months/2025-03.mle.xlsx"))
