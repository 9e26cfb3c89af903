"""The formulas to paste, taken from the sheet and calculated by LibreOffice."""

import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mlepipe
from tests.examples import EXAMPLES, draw
from tests.examples import options as options_of
from tests.xlsx.inspection import libreoffice, needs_libreoffice, rows

SHARES = (0.013, 0.31, 0.52, 0.77, 0.994)
DRAWS = 4000


def samples(n=300):
    """A column for each family, named after it."""
    random = np.random.default_rng(0)
    some = random.random(n) < 0.7
    return {name: draw(name, n) for name in EXAMPLES} | {
        "bernoulli": some.astype(int),
        "categorical": random.integers(1, 5, n),
        "poisson": random.poisson(4, n),
        "geometric": random.geometric(0.2, n) - 1,
        "negative_binomial": random.negative_binomial(1.7, 0.3, n),
        "zero_inflated_poisson": random.poisson(5, n) * some,
        "beta": random.beta(2, 5, n),
        "uniform": random.uniform(-3, 8, n),
        "normal": random.normal(-5, 2, n),
        "lognormal": random.lognormal(-1, 0.6, n),
        "laplace": random.laplace(-2, 3, n),
        "logistic": random.logistic(-2, 3, n),
        "gumbel": random.gumbel(-2, 3, n),
        "student_t": 2 * random.standard_t(3.5, n) - 4,
        "gev": -random.weibull(3, n),
        "exponential": random.exponential(2e-6, n),
        "gamma": random.gamma(2.5, 1e7, n),
        "weibull": 7 * random.weibull(1.6, n),
        "loglogistic": np.exp(random.logistic(1, 0.3, n)),
        "pareto": 3 * (1 + random.pareto(2.5, n)),
        "inverse_gaussian": random.wald(3, 5, n),
        "zero_adjusted_gamma": random.gamma(2, 3, n) * some,
        "binomial": random.binomial(12, 0.3, n),
    }


def as_saved(formula):
    """Files spell the functions of Excel 2010 with a prefix, which Excel adds on pasting."""
    return re.sub(r"\b[A-Z]+\.(DIST|INV|S\.)", r"_xlfn.\g<0>", formula)


def test_there_is_a_sample_for_every_family():
    assert set(mlepipe.list_families().index) <= set(samples())


@needs_libreoffice
def test_pasted_formulas_give_the_fitted_distribution(folder):
    frame = pd.DataFrame(samples())
    frame.to_excel("book.xlsx", index=False)
    families = {name: name for name in frame} | {
        name: f"{name}:12" for name in frame if options_of(name)
    }
    results = mlepipe.fit_workbook("book.xlsx", families=families)
    assert list(results["family"]) == list(frame)

    pasted, expected, mixtures = openpyxl.Workbook(), [], []
    for name, _, purpose, formula, *_ in rows(Path("book.mle.xlsx")):
        if str(formula).startswith("="):
            family = name.removeprefix("zero_adjusted_")
            options = {"zero_adjusted": True} if family != name else {}
            options |= options_of(family)
            dist = frame.mle.fit(name, family, **options).dist
            if formula.count("RAND()") > 1:
                mixtures.append((name, formula, dist))
                continue
            for share in SHARES:
                x, row = float(dist.ppf(share)), len(expected) + 1
                # With RAND() held at a share, a draw is that quantile.
                placed = re.sub(r"\bA1\b", f"A{row}", formula).replace("RAND()", str(share))
                pasted.active.append([x, as_saved(placed)])
                expected.append((name, purpose, x if "RAND()" in formula else float(dist.cdf(x))))
    # A draw from several random numbers is no quantile, so compare its distribution.
    draws = pasted.create_sheet("Draws")
    for _ in range(DRAWS):
        draws.append([as_saved(formula) for _, formula, _ in mixtures])
    pasted.save("pasted.xlsx")
    [calculated] = libreoffice([Path("pasted.xlsx")], folder / "calculated")

    assert {name for name, _, _ in expected} == set(frame)
    wrong = [
        (*case, row[1])
        for case, row in zip(expected, rows(calculated, "Sheet"), strict=True)
        if row[1] != pytest.approx(case[2], rel=1e-7)
    ]
    assert wrong == []
    for (name, _, dist), drawn in zip(mixtures, np.array(rows(calculated, "Draws")).T, strict=True):
        points = dist.ppf(np.array(SHARES))
        # Five standard errors: LibreOffice's random numbers take no seed.
        shares = (drawn[:, None] <= points).mean(axis=0)
        assert shares == pytest.approx(dist.cdf(points), abs=2.5 / DRAWS**0.5), name
