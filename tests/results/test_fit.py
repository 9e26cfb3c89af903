"""What a `Fit` promises: it never changes, and never answers from changed data."""

import copy
import pickle
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import mlepipe
from tests.examples import EXAMPLES, draw, fit
from tests.maxima import FAMILIES

mpl.use("agg")


@pytest.fixture
def frame():
    return pd.DataFrame({"x": draw("weibull", 200)})


def test_a_fit_never_changes(frame):
    result = frame.mle.weibull("x")
    before = repr(result), result.conf_int()
    with pytest.raises(AttributeError):
        result.shape = 1
    for table in (
        result.params,
        result.se,
        result.cov,
        result.conf_int(),
        result.to_frame()[["shape"]],
    ):
        table.iloc[0] = -1
    assert copy.deepcopy(result).loglik_at(shape=1) < result.loglik
    pd.testing.assert_frame_equal(result.conf_int(), before[1])
    assert isinstance(result, mlepipe.Fit)


@pytest.mark.parametrize(
    "member",
    [
        lambda f: f.gof(),
        lambda f: f.plot(),
        lambda f: f.conf_int(0.9),
        lambda f: f.loglik_at(shape=2),
    ],
)
def test_changed_data_is_refused(frame, member):
    result = frame.mle.weibull("x")
    frame.loc[3, "x"] = 1.0
    with pytest.raises(mlepipe.MleError, match="changed"):
        member(result)
    assert np.isfinite(result.to_frame().iloc[0, 1:].astype(float)).all()


def test_one_pass_families_need_no_data(frame):
    result = frame.mle.gamma("x")
    expected = result.loglik_at(shape=2), result.conf_int(0.9)
    frame["x"] = 0
    assert result.loglik_at(shape=2) == expected[0]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).conf_int(0.9), expected[1])


def test_the_accessor_keeps_no_state(frame):
    frame["x"] = frame["x"].astype(object)
    first = frame.mle.normal("x").mu
    frame["x"] = frame["x"] + 1
    assert frame.mle.normal("x").mu == pytest.approx(first + 1)


def test_to_frame_has_the_documented_columns(frame):
    assert frame.mle.normal("x").to_frame().columns.tolist() == (
        "family n n_missing mu sigma mu_se sigma_se loglik aic bic".split()
    )


@pytest.mark.filterwarnings("ignore:Glyph")
def test_users_text_stays_text():
    result = pd.Series(["<b>", "\x1b[31m", "$x^$"], name="<i>$a_$").mle.categorical()
    assert "\x1b" not in repr(result)
    assert "<b>" not in result._repr_html_()
    assert "<i>" not in result._repr_html_()
    result.plot().canvas.draw()


def test_wrong_arguments(frame):
    result = frame.mle.normal("x")
    for call in (
        lambda: result.conf_int(95),
        lambda: result.quantile(1),
        lambda: result.loglik_at(sigma=-1),
    ):
        with pytest.raises(mlepipe.MleError):
            call()
    with pytest.raises(TypeError, match="mu, sigma"):
        result.loglik_at(sd=1)


@pytest.mark.parametrize("family", EXAMPLES)
def test_every_family_can_be_plotted_and_tested(family):
    result = fit(family, draw(family, 120))
    assert result.plot().axes[0].has_data()
    peak = result.plot_loglik().axes[0].get_legend_handles_labels()[0][0]
    assert peak.get_xdata()[0] == result.params.iloc[0]
    if family not in FAMILIES:  # their 999 refits take seconds; `test_limits` tests a few
        assert not (result.gof()["pvalue"] < 0.002).any()
    pyplot.close("all")


def test_a_barely_determined_likelihood_can_be_plotted():
    result = pd.Series([1.0, 2, 3, 4, 5]).mle.weibull(event=[1, 0, 0, 0, 0])
    assert result.plot_loglik().axes[0].has_data()


def test_a_missing_extra_says_how_to_install_it(frame, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install .*\[plot\]"):
        frame.mle.normal("x").plot()
