"""The generalised Pareto above a threshold. Expected values come from SciPy's densities."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe import DataError, MleError
from tests.observed import climb

X = pd.Series(np.random.default_rng(0).standard_t(3, 1500) * 4, name="x")


def test_the_danish_excesses(shared):
    cases = json.loads((shared / "reference/observed/expected.json").read_text("utf-8"))
    [case] = [case for case in cases if "threshold" in case["call"]]
    fit = eval(case["call"], {"df": pd.read_csv(shared / "reference" / case["file"])})
    assert (fit.n, fit.n_missing, fit.loglik) == (109, 0, approx(case["loglik"], rel=1e-10))
    assert fit.params.to_dict() == approx(case["params"], rel=1e-9)
    assert fit.se.to_dict() == approx(case["se"], rel=1e-7)


@pytest.mark.parametrize("threshold", [6, 0, -1])
def test_answers_are_for_the_whole_column(threshold):
    fit, share = X.mle.generalized_pareto(threshold=threshold), (threshold < X).mean()
    tail = stats.genpareto(fit.shape, threshold, fit.scale)
    assert fit.loglik == approx(tail.logpdf(X[threshold < X]).sum())
    row = fit.quantile(0.99).iloc[0]
    assert row[["estimate", "observed"]].tolist() == approx(
        [tail.isf(0.01 / share), X.quantile(0.99)]
    )
    assert fit.probability(above=30).iloc[0, 0] == approx(share * tail.sf(30))
    beyond = tail.expect(lb=row["estimate"], conditional=True)
    assert fit.tail_mean(0.99).iloc[0, 0] == approx(beyond)
    loaded = mlepipe.from_json(fit.to_json()).quantile(0.99).iloc[0]
    assert loaded.iloc[:3].tolist() == approx(row.iloc[:3].tolist(), rel=0.04)


def test_the_share_above_is_uncertain_too():
    fit, excess = X.mle.generalized_pareto(threshold=6), X[X > 6] - 6

    def height(share, shape, scale):
        tail = stats.genpareto.logpdf(excess, shape, scale=scale).sum()
        return np.nan_to_num(tail + stats.binom.logpmf(fit.n, 1500, share), nan=-np.inf)

    best = [fit.n / 1500, fit.shape]
    for end in fit.quantile(0.95).iloc[0, 1:3]:
        held = climb(
            lambda p, end=end: height(*p, (end - 6) / stats.genpareto.isf(0.05 / p[0], p[1])), best
        )
        assert height(*best, fit.scale) - held[0] == approx(1.9207, abs=2e-3)


def test_nothing_is_said_of_what_lies_below():
    fit = X.mle.generalized_pareto(threshold=6)
    for ask in (lambda: fit.quantile(0.5), lambda: fit.probability(above=5), fit.mean_interval):
        with pytest.raises(MleError, match="only the values above its threshold, 6"):
            ask()


def test_groups_and_long_files():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.pareto(3, 60_000), "g": random.integers(0, 2, 60_000)})
    frame.loc[:9, "x"], frame.loc[10:19, ["x", "g"]] = np.nan, [0.1, 2]
    fits = mlepipe.scan([frame[:999], frame[999:]]).generalized_pareto("x", threshold=0.7, by="g")
    table, answers = fits.to_frame(), fits.quantile(0.99)
    assert "too few values above the threshold" in table.loc[2, "reason"]
    for group in (0, 1):
        x = frame["x"][frame["g"] == group]
        alone = (x[x > 0.7] - 0.7).mle.generalized_pareto()
        assert (fits[group].n, fits[group].n_missing) == (alone.n, x.isna().sum())
        assert fits[group].params.tolist() == approx(alone.params.tolist(), rel=1e-9)
        expected = 0.7 + alone.dist.isf(0.01 * x.count() / alone.n)
        assert answers.loc[(group, 0.99), "estimate"] == approx(expected)
        assert fits[group].quantile(0.99).iloc[0, :3].tolist() == approx(
            answers.iloc[group, :3].tolist()
        )


def test_censoring_on_either_side_of_it():
    capped = X.clip(upper=20).mle.generalized_pareto(threshold=6, event=X < 20)
    excess = (X[X > 6].clip(upper=20) - 6).mle.generalized_pareto(event=X[X > 6] < 20)
    assert capped.params.tolist() == approx(excess.params.tolist())
    assert capped.quantile(0.95).iloc[0, 0] == approx(X.quantile(0.95), rel=0.1)
    with pytest.raises(MleError, match="share of the values above the threshold is unknown"):
        X.mle.generalized_pareto(threshold=6, event=X > -9).quantile(0.99)
    with pytest.raises(DataError, match="either side of the threshold"):
        X.mle.generalized_pareto(threshold=6, upper=X + 1)


def test_it_is_plotted_and_tested_as_the_tail():
    fit = X.mle.generalized_pareto(threshold=6)
    assert fit.verdict == "fits well"
    assert (fit.gof()["pvalue"] > 0.01).all()
    assert fit.plot().axes[0].get_xlim()[0] > 0
