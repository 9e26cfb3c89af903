"""Tests of fit for values that were censored or truncated."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats
from statsmodels.duration.survfunc import SurvfuncRight

from mlepipe.distributions.families import distribution_named
from mlepipe.errors import MleError
from mlepipe.results.truncated import Truncated
from tests.examples import draw, fit
from tests.simulations import ALL_SCHEMES, rejection_rates, seen_in_part, true_and_wrong


def fitted(family, scheme, n, true=None):
    frame, keywords = seen_in_part(scheme, true or family, n, 0)
    return frame, frame.mle.fit("x", family, **keywords)


@pytest.mark.parametrize("scheme", ALL_SCHEMES)
def test_a_true_family_is_seldom_rejected_and_a_wrong_one_always(scheme):
    true, wrong = true_and_wrong(scheme)
    assert max(rejection_rates(true, 60, 25, scheme, replicates=39).values()) <= 0.2
    assert min(rejection_rates(wrong, 900, 1, scheme, true, replicates=39).values()) == 1


def test_truncated_statistics_are_those_of_the_conditional_distribution():
    frame, result = fitted("lognormal", "truncated", 150)
    u = 1 - result.dist.sf(frame["x"]) / result.dist.sf(frame["entry"][0])
    known = {"loc": 0, "scale": 1}
    expected = [
        stats.kstest(u, "uniform").statistic,
        stats.cramervonmises(u, "uniform").statistic,
        stats.goodness_of_fit(stats.uniform, u, known_params=known, n_mc_samples=2).statistic,
    ]
    assert result.gof()["statistic"].tolist() == approx(expected)


def test_nondetects_are_compared_from_their_limit_on():
    x = np.sort(draw("lognormal", 40))
    result = fit("lognormal", np.maximum(x, 2), left_censored=x < 2)
    u, start = result.dist.cdf(x), result.dist.cdf(2)
    ends = [start, *u[x >= 2], 1]

    def integral(weight):
        def term(v, level):
            return (level - v) ** 2 * weight(v)

        flats = zip(ends, ends[1:], np.arange((x < 2).sum(), 41) / 40, strict=False)
        return 40 * sum(integrate.quad(term, a, b, (level,))[0] for a, b, level in flats)

    expected = [integral(lambda v: 1), integral(lambda v: 1 / (v * (1 - v)))]
    assert result.gof()["statistic"].tolist()[1:] == approx(expected)


def test_an_exact_value_on_the_limit_does_not_swallow_the_nondetects():
    x = draw("lognormal", 200).round(1)
    assert (x == 2).any()
    result = fit("lognormal", np.maximum(x, 2), left_censored=x < 2)
    assert result.gof().loc["ks", "statistic"] < 0.08


def test_delayed_entry_is_compared_with_the_product_limit():
    frame, _ = seen_in_part("delayed entry", "weibull", 120, 0)
    frame = frame.assign(entry=frame["entry"].clip(lower=1), died=frame["upper"] < np.inf)
    frame = frame[frame["x"] > 1]
    result = frame.mle.weibull("x", event="died", truncated_below="entry")
    curve = SurvfuncRight(frame["x"], frame["died"], entry=frame["entry"])
    times, levels = np.append(curve.surv_times, frame["x"].max()), np.append(1, curve.surv_prob)
    survival = result.dist.sf(times) / result.dist.sf(1)
    expected = max(abs(survival - levels).max(), abs(survival[:-1] - levels[1:]).max())
    assert result.gof().loc["ks", "statistic"] == approx(expected)


def test_classes_are_compared_at_their_ends():
    table = pd.DataFrame({"x": [0, 1, 2, 4, 6], "to": [1, 2, 4, 6, None], "k": [9, 30, 41, 12, 8]})
    result = table.mle.gamma("x", upper="to", weights="k")
    expected = abs(table["k"].cumsum()[:4] / 100 - result.dist.cdf([1, 2, 4, 6])).max()
    assert result.gof().loc["ks", "statistic"] == approx(expected)


def test_counts_in_classes_keep_pearsons_test():
    counts = [40, 55, 78, 27]
    cells = pd.Series(["1", "2", "3-4", "5 or more"])
    result = cells.mle.poisson(weights=counts, truncated_below=1)
    shares = np.diff(result.dist.cdf([0, 1, 2, 4, np.inf])) / result.dist.sf(0)
    assert result.gof().loc["chi2"].tolist() == approx(stats.chisquare(counts, 200 * shares, 1))


def test_counts_with_exposures():
    exposure = np.random.default_rng(0).uniform(1, 2, 400)
    x = np.random.default_rng(1).poisson(1.5 * exposure)
    x, exposure = x[x > 0], exposure[x > 0]
    result = fit("poisson", np.minimum(x, 4), exposure=exposure, event=x < 4, truncated_below=1)
    rows = stats.poisson(result.rate * exposure)
    shares = np.diff(rows.cdf([[0], [1], [2], [3], [np.inf]]), axis=0) / rows.sf(0)
    expected = stats.chisquare(np.bincount(np.minimum(x, 4))[1:], shares.sum(axis=1), 1)
    assert result.gof().loc["chi2"].tolist() == approx(expected)
    with pytest.raises(MleError, match="differ in their exposure, and their ranges overlap"):
        fit("poisson", x, exposure=exposure, event=exposure < 1.8).gof()


def test_zeros_are_tested_with_the_rest_where_they_may_hide_below_a_limit():
    x = draw("gamma", 300) * (np.arange(300) % 3 > 0)
    hidden = (x < 4) & (np.arange(300) % 2 == 0)
    keywords = {"left_censored": hidden, "zero_adjusted": True}
    assert fit("gamma", np.where(hidden, 4, x), **keywords).gof()["pvalue"].min() > 0.05
    assert fit("exponential", np.where(hidden, 4, x), **keywords).gof()["pvalue"].max() < 0.01


def test_many_overlapping_ranges_are_tested_on_a_random_part():
    table = fitted("weibull", "current status", 20_000)[1].gof()
    assert "of the 20,000 rows" in table.attrs["note"] and table["pvalue"].min() > 0.01


@pytest.mark.parametrize("window", [(-1, 2), (9, np.inf), (-np.inf, -40), (50, 50.1)])
def test_a_window_far_in_a_tail(window):
    ours = Truncated(distribution_named("normal"), np.array([[0.0], [1.0]]), *window)
    theirs, q = stats.truncnorm(*window), np.array([0.01, 0.5, 0.99])
    with np.errstate(all="ignore"):
        x = ours.ppf(q)
        assert x == approx(theirs.ppf(q)) and ours.cdf(x) == approx(q)
        assert ours.pdf(x) == approx(theirs.pdf(x)) and ours.logsf(x) == approx(np.log1p(-q))
