"""Ranges, words for censoring and durations, from the call to the estimates."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import mlepipe
from mlepipe.api.methods import Methods
from tests.sources.ways import TYPED, WAYS, csv_source, partitioned, source_of

LIFE = pd.DataFrame({"hours": [310.0, 520, 880, 1400, 1400, 2650, 3000], "state": list("FFSFSFS")})


def peak(loglik, start):
    options = {"xatol": 1e-9, "fatol": 1e-13}
    return optimize.minimize(lambda p: -loglik(*p), start, method="Nelder-Mead", options=options).x


@pytest.mark.parametrize("way", WAYS)
def test_non_detects(way, tmp_path):
    exact = [0.9, 1.4, 2.2, 3.5, 6.1, 12.0]
    frame = pd.DataFrame({"lead": ["<0.5", "<1", *map(str, exact), "2-3", ">20"]})

    def loglik(mu, sigma):
        law = stats.lognorm(sigma, scale=np.exp(mu))
        chances = [*law.pdf(exact), *law.cdf([0.5, 1]), law.cdf(3) - law.cdf(2), law.sf(20)]
        return np.log(chances).sum()

    fit = Methods(source_of(way, frame, tmp_path)).lognormal("lead")
    assert (fit.n, fit.n_censored) == (10, 4)
    assert fit.params.tolist() == pytest.approx(peak(loglik, [1, 1]), rel=1e-6)


@pytest.mark.parametrize(
    ("cell", "counts"),
    [("4 or more", range(4, 60)), (">4", range(5, 60)), ("<2", [0, 1]), ("2 to <4", [2, 3])],
)
def test_the_ends_of_counts(cell, counts):
    exact = [0, 1, 2, 3, 1, 2]

    def loglik(rate):
        law = stats.poisson(rate)
        return law.logpmf(exact).sum() + np.log(law.pmf(list(counts)).sum())

    fit = pd.Series([*exact, cell]).mle.poisson()
    assert fit.params.tolist() == pytest.approx(peak(loglik, [2]), rel=1e-6)


@pytest.mark.parametrize("way", ["csv", "chunks", "dask"])
def test_a_stream_starts_again_when_ranges_turn_up(way, tmp_path):
    values = np.random.default_rng(0).lognormal(size=500).round(2) + 0.01
    is_cut = (values < 0.5) & (np.arange(500) >= 300)
    frame = pd.DataFrame({"x": values}).astype(object).mask(is_cut[:, None], "<0.5")
    parts = [frame[:300].astype(float), frame[300:]]
    if way == "chunks":
        methods = mlepipe.scan(parts)
    else:
        text = frame.to_csv(index=False)
        methods = Methods(partitioned(parts) if way == "dask" else csv_source(tmp_path, text))
    expected = pd.Series(np.where(is_cut, 0.5, values)).mle.lognormal(left_censored=is_cut)
    for fit in (methods.lognormal("x"), methods.fit("x")):
        assert fit.params.tolist() == pytest.approx(expected.params.tolist(), rel=1e-8)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("text", ["ND", "20-10"])
def test_the_error_names_the_cell_that_is_no_range(way, text, tmp_path):
    frame = pd.DataFrame({"x": ["<0.5", "1", text, "2"], "site": list("abcd")})
    with pytest.raises(mlepipe.DataError, match=f"row 4.*'{text}'|'{text}' at row [24]"):
        Methods(source_of(way, frame, tmp_path)).lognormal("x")


@pytest.mark.parametrize("way", TYPED)
def test_durations_with_failures_and_suspensions(way, tmp_path):
    frame = LIFE.assign(hours=pd.to_timedelta(LIFE["hours"], "h"))
    fit = Methods(source_of(way, frame, tmp_path)).exponential("hours", event="state")
    assert fit.params.tolist() == pytest.approx([4 / (3600 * LIFE["hours"].sum())])


def test_t_and_f_are_refused():
    with pytest.raises(mlepipe.DataError, match="'T' at row 2"):
        LIFE.replace("S", "T").mle.weibull("hours", event="state")


def test_a_duration_that_was_stored_as_dates_is_still_a_predictor():
    spans, y = pd.DataFrame({"age": pd.to_timedelta([1, 2, 4], "s")}), [3, 5, 9]
    stored = mlepipe.Accumulator("linear").update(spans, y).to_json()
    line = mlepipe.Accumulator.from_json(stored.replace('"durations"', '"dates"'))
    assert line.update(spans, y).fit().predict(spans).tolist() == pytest.approx(y)
