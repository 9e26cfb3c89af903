"""`fit.verdict` of a named family, and the cause that a bad one is given."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlepipe
from mlepipe.estimation.calls import fit_family
from mlepipe.results.verdict import GOOD, POOR_ALONE, ROUGH, TOO_FEW, judge
from mlepipe.sources.frame import FrameSource
from tests.examples import draw
from tests.simulations import true_family_passes
from tests.sources.ways import pieces

RANDOM = np.random.default_rng(0)
LOGNORMAL = RANDOM.lognormal(3, 0.5, 1000)


def judged(values, family, **keywords):
    fit = fit_family(FrameSource(pd.DataFrame({"x": values})), "x", family, keywords)
    verdicts = judge(fit)
    return verdicts.words(chosen=False)[0], verdicts.notes(fit.ok, chosen=False).get(0)


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("family", ["normal", "exponential", "weibull", "uniform", "poisson"])
def test_the_true_family_fits_well(family, rounded):
    for n, columns in [(50, 100), (400, 50), (100_000, 1)]:
        assert true_family_passes(family, n, columns, rounded) >= 0.9


def test_a_long_column_is_judged_by_the_size_of_the_misfit():
    normal = RANDOM.normal(0, 1, 300_000)
    assert judged((2 * normal).round(), "normal")[0] == GOOD
    assert judged(normal + RANDOM.uniform(-1.5, 1.5, len(normal)), "normal")[0] == GOOD
    assert judged(RANDOM.standard_t(8, len(normal)), "normal")[0] == ROUGH
    assert judged(normal + 8 * (RANDOM.random(len(normal)) < 0.4), "normal")[0] == POOR_ALONE


@pytest.mark.parametrize(
    ("values", "family", "cause"),
    [
        (RANDOM.normal(20, 1, 400) + np.tile([0, 5], 200), "normal", "two humps or more, which"),
        (np.minimum(LOGNORMAL, 40), "lognormal", "pile up at the highest value, 40, which may be"),
        (np.maximum(LOGNORMAL, 10), "lognormal", "pile up at the lowest value, 10,"),
        (
            np.append(LOGNORMAL, [9999] * 20),
            "lognormal",
            "20 values lie far above the rest, at 9,999",
        ),
        (LOGNORMAL, "normal", f"99% point of the values is {np.sort(LOGNORMAL)[989]:.3g}, not"),
        (-LOGNORMAL, "normal", "the lower tail is heavier than fitted"),
        (RANDOM.poisson(6, 500) * (RANDOM.random(500) < 0.8), "poisson", "the lowest value, 0"),
    ],
)
def test_a_bad_verdict_names_its_cause(values, family, cause):
    verdict, note = judged(values, family)
    assert verdict == POOR_ALONE and note.startswith("It fits poorly: ") and cause in note


def test_few_values_cannot_tell_and_labels_cannot_misfit():
    assert judged(LOGNORMAL[:12], "lognormal")[0] == TOO_FEW
    assert judged(np.minimum(LOGNORMAL, 6), "weibull", event=LOGNORMAL < 6)[0] == TOO_FEW
    assert judged(np.repeat(["0-10", "10-25", ">25"], 50), "gamma")[0] == TOO_FEW
    assert pd.Series([*"abc"] * 20).mle.categorical().verdict == ""
    assert pd.Series([0, 1] * 20).mle.bernoulli().verdict == ""


def test_many_zeros_hide_no_misfit_of_the_rest():
    x = np.append(np.zeros(20_000), LOGNORMAL)
    assert judged(x, "lognormal", zero_adjusted=True)[0] == GOOD
    assert judged(x, "exponential", zero_adjusted=True)[0] == POOR_ALONE


def test_rows_with_their_own_exposure_or_trials():
    size = RANDOM.integers(5, 40, 1000)
    varied = RANDOM.poisson(0.3 * size * RANDOM.gamma(2, 0.5, 1000))
    assert judged(RANDOM.poisson(0.3 * size), "poisson", exposure=size)[0] == GOOD
    assert judged(varied, "poisson", exposure=size)[0] == POOR_ALONE
    assert judged(varied, "negative_binomial", exposure=size)[0] == GOOD
    assert judged(RANDOM.binomial(size, 0.3), "binomial", trials=size)[0] == GOOD
    assert (
        judged(RANDOM.binomial(size, RANDOM.beta(2, 4, 1000)), "binomial", trials=size)[0] != GOOD
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([30, 300]), st.sampled_from([2.0**-600, 2.0**600]))
def test_weights_and_the_unit_change_nothing(seed, n, unit):
    x = np.ceil(draw("gamma", n, seed))
    values, counts = np.unique(x, return_counts=True)
    assert judged(x, "lognormal") == judged(values, "lognormal", weights=counts)
    assert judged(x, "lognormal")[0] == judged(x * unit, "lognormal")[0]


def test_it_is_found_when_asked_for_and_then_stored(monkeypatch):
    frame, passes, run = pd.DataFrame({"x": LOGNORMAL}), [], FrameSource.run
    monkeypatch.setattr(FrameSource, "run", lambda *a, **k: passes.append(1) or run(*a, **k))
    fit = frame.mle.normal("x")
    assert len(passes) == 1
    stored = mlepipe.from_json(fit.to_json()), pickle.loads(pickle.dumps(fit))
    streamed = mlepipe.scan(pieces(frame, 300)).normal("x")
    assert [each.verdict for each in (fit, *stored, streamed)] == [POOR_ALONE] * 4


def test_a_fit_is_still_stored_after_its_file_has_gone(tmp_path):
    pd.DataFrame({"x": LOGNORMAL}).to_csv(path := tmp_path / "x.csv", index=False)
    fit = mlepipe.scan(path).normal("x")
    path.unlink()
    assert mlepipe.from_json(fit.to_json()).params.equals(fit.params)


def test_named_fits_by_group():
    x = np.hstack([LOGNORMAL, np.log(LOGNORMAL), [1.0, 2.0, 4.0], [np.nan]])
    fits = pd.Series(x).mle.normal(by=np.repeat([*"abcd"], [1000, 1000, 3, 1]))
    assert fits.verdict.tolist() == [POOR_ALONE, GOOD, TOO_FEW, ""]
    assert [fit.verdict for fit in fits.values()] == [POOR_ALONE, GOOD, TOO_FEW]
