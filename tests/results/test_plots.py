"""What the panels of a censored or truncated fit show."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from pytest import approx

from tests.examples import draw, fit
from tests.simulations import seen_in_part

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(axes):
    handles, labels = axes.get_legend_handles_labels()
    return dict(zip(labels, handles, strict=True))


@pytest.mark.parametrize(
    ("scheme", "name"),
    [
        ("truncated", "data"),
        ("right censored", "Kaplan-Meier"),
        ("left censored", "reverse Kaplan-Meier"),
        ("delayed entry", "product-limit"),
        ("right truncated", "product-limit"),
        ("current status", "Turnbull"),
        ("doubly truncated", "Turnbull"),
    ],
)
def test_the_curve_has_its_name_and_follows_a_true_fit(scheme, name):
    frame, keywords = seen_in_part(scheme, "weibull", 3000, 0)
    curves = drawn(frame.mle.weibull("x", **keywords).plot().axes[1])
    x, y = curves[name].get_data()
    assert np.nanmedian(abs(y - np.interp(x, *curves["fit"].get_data()))) < 0.03


def test_the_fit_is_conditional_on_the_window():
    x = draw("gamma", 600)
    result = fit("gamma", x[(x > 4) & (x < 15)], truncated_below=4, truncated_above=15)
    figure, (start, stop) = result.plot(), result.dist.cdf([4, 15])
    assert "given a value from 4 up to 15" in figure.get_suptitle()
    at, density = drawn(figure.axes[0])["fit"].get_data()
    assert density == approx(result.dist.pdf(at) / (stop - start))
    at, cdf = drawn(figure.axes[1])["fit"].get_data()
    assert cdf == approx((result.dist.cdf(at) - start) / (stop - start))


def test_nondetects_get_a_share_and_no_bar():
    x = draw("lognormal", 200)
    axes = fit("lognormal", np.maximum(x, 2.5), left_censored=x < 2.5).plot().axes
    shown = drawn(axes[0])
    heights, edges, _ = shown["reverse Kaplan-Meier"].get_data()
    assert edges[0] == approx(2.5) and f"{np.mean(x < 2.5):.0%} below 2.5" in shown
    assert heights * np.diff(edges) == approx(np.histogram(x, edges)[0] / 200)
    assert axes[2].lines[1].get_ydata().min() == approx(2.5)


def test_counts_in_classes():
    cells = pd.Series(["1", "2", "3-4", "5 or more"])
    result = cells.mle.poisson(weights=[40, 55, 78, 27], truncated_below=1)
    shown = drawn(result.plot().axes[0])
    assert shown["Turnbull"].datavalues == approx([0.2, 0.275, 0.39 / 2])
    assert shown["5 or more"].datavalues == approx([0.135])
    assert shown["fit"].get_ydata()[0] == approx(result.dist.pmf(1) / result.dist.sf(0))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("salinity", {"upper": "upper"}),
        ("smokedfish", {"upper": "upper"}),
        ("turbine", {"upper": "upper", "weights": "count"}),
        ("fremale", {"event": "died", "truncated_below": "entry"}),
    ],
)
def test_published_data(shared, name, keywords):
    frame = pd.read_csv(shared / "reference" / "observed" / f"{name}.csv")
    figure = frame.mle.weibull("exit" if "exit" in frame else "lower", **keywords).plot()
    figure.canvas.draw()
    assert ("product-limit" if "exit" in frame else "Turnbull") in drawn(figure.axes[1])
