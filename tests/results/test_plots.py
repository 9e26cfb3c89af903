"""What each kind of plot shows."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from pytest import approx
from scipy import stats

import mlepipe
from mlepipe import MleError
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


def test_probability_paper_is_straight_and_its_band_is_that_of_the_quantiles():
    x = np.sort(draw("weibull", 40))
    result = fit("weibull", x)
    (axes,) = result.plot("probability").axes
    shown = drawn(axes)
    assert shown["data"].get_xydata() == approx(np.column_stack([x, (np.arange(40) + 0.5) / 40]))
    across, up = axes.transData.transform(shown["fit"].get_xydata()).T
    assert np.corrcoef(across, up)[0, 1] == approx(1, abs=1e-12)
    corners = shown["95% interval"].get_paths()[0].vertices
    q = np.unique(corners[:, 1])[10]
    expected = result.quantile(q).iloc[0][["lower", "upper"]]
    assert np.unique(corners[corners[:, 1] == q, 0]) == approx(expected.to_numpy())
    assert "50%" in [label.get_text() for label in axes.get_yticklabels()]


def test_only_failures_are_points():
    x, failed = np.array([1.0, 2, 3, 4, 5]), np.array([1, 0, 1, 1, 0])
    points = drawn(fit("weibull", x, event=failed).plot("probability").axes[0])["Kaplan-Meier"]
    reached = stats.ecdf(stats.CensoredData.right_censored(x, 1 - failed)).cdf.evaluate(
        [0, 1, 3, 4]
    )
    assert points.get_xydata() == approx(
        np.column_stack([[1, 3, 4], (reached[1:] + reached[:-1]) / 2])
    )


def test_truncated_points_lie_along_the_whole_distribution():
    x = draw("lognormal", 3000)
    result = fit("lognormal", x[x > np.median(x)], truncated_below=np.median(x))
    values, q = drawn(result.plot("probability").axes[0])["data"].get_data()
    assert q == approx(result.dist.cdf(values), abs=0.03) and q[0] > 0.3


def test_return_levels_reach_beyond_the_data():
    result = fit("gev", draw("gev", 50))
    shown = drawn(result.plot("return").axes[0])
    periods, levels = shown["fit"].get_data()
    assert levels == approx(result.dist.isf(1 / periods)) and periods[-1] == approx(1000)
    assert shown["data"].get_xdata()[-1] == approx(100)


def test_return_periods_above_a_threshold_count_every_row():
    x = np.random.default_rng(0).exponential(size=2000)
    result = fit("generalized_pareto", x, threshold=3)
    shown = drawn(result.plot("return").axes[0])
    periods, levels = (each[[0, -1]] for each in shown["fit"].get_data())
    assert levels == approx(result.return_level(periods)["estimate"].to_numpy())
    assert shown["data"].get_xydata()[-1] == approx([4000, x.max()])


def test_a_skewed_column_gets_a_log_axis_on_which_areas_are_probabilities():
    rng = np.random.default_rng(0)
    figure = fit("lognormal", rng.lognormal(0, 2, 2000)).plot()
    assert [axes.get_xscale() for axes in figure.axes] == ["log"] * 3
    shown = drawn(figure.axes[0])
    heights, edges, _ = shown["data"].get_data()
    x, density = shown["fit"].get_data()
    assert heights @ np.diff(np.log10(edges)) == approx(0.99, abs=0.002)
    assert density.mean() * np.ptp(np.log10(x)) == approx(0.99, abs=0.01)
    assert (
        fit("lognormal", rng.lognormal(0, 0.3, 2000)).plot("cdf").axes[0].get_xscale() == "linear"
    )


@pytest.mark.parametrize("kind", ["density", "cdf", "qq", "probability", "return"])
def test_fits_are_laid_over_data_that_is_drawn_once(kind):
    x, axes = draw("gamma", 60), pyplot.subplots()[1]
    for family in ("gamma", "lognormal"):
        assert fit(family, x).plot(kind, ax=axes) is axes
    (together,) = fit("gamma", x).plot(kind, candidates=["gamma", "lognormal"]).axes
    for each in (axes, together):
        shown, labels = drawn(each), each.get_legend_handles_labels()[1]
        assert shown["gamma"].get_color() != shown["lognormal"].get_color()
        assert labels.count("data") == (kind != "qq")
    assert len(pyplot.get_fignums()) == 2


def test_candidates_of_a_long_column_can_be_drawn_twice():
    chosen = pd.Series(np.random.default_rng(0).standard_t(3, 200_000)).mle.fit()
    for _ in range(2):
        assert "laplace" in drawn(chosen.plot("cdf", candidates=["laplace"]).axes[0])


def test_near_ties_are_drawn_on_request():
    chosen = pd.Series(draw("gamma", 25)).mle.fit()
    _, first, *others = drawn(chosen.plot("cdf", candidates=True).axes[0])
    assert first == chosen.family and others and all(name in str(chosen.notes) for name in others)


def test_groups_are_laid_over_each_other():
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"k": np.arange(12).repeat(np.arange(10, 22))})
    rows["x"], rows["l"] = rng.gamma(3, 1 + rows["k"]), rng.choice(["a", "b"], len(rows))
    fits = rows.mle.gamma("x", by="k")
    figure = fits.plot("cdf")
    shown = drawn(figure.axes[0])
    assert list(shown) == list(map(str, range(2, 12))) and "10 largest" in figure.get_suptitle()
    x, cdf = shown["5"].get_data()
    assert cdf == approx(fits[5].dist.cdf(x))
    assert list(drawn(fits.plot("probability", groups=[0, 7]).axes[0])) == ["0", "7"]
    assert "11" in drawn(rows.mle.categorical("l", by="k").plot().axes[0])


def test_an_accumulator_is_drawn_from_its_sketch():
    x = np.random.default_rng(2).weibull(2, 100_000)
    shown = drawn(mlepipe.Accumulator("weibull").update(x).fit().plot("density").axes[0])
    heights, edges, _ = shown["data"].get_data()
    assert heights * np.diff(edges) == approx(np.histogram(x, edges)[0] / len(x), abs=0.005)


def test_a_figure_that_a_notebook_has_shown_is_not_shown_again(monkeypatch):
    figure = fit("gamma", draw("gamma", 30)).plot("cdf")
    figure._repr_mimebundle_()
    assert pyplot.get_fignums()
    monkeypatch.setattr(
        matplotlib, "get_backend", lambda: "module://matplotlib_inline.backend_inline"
    )
    figure._repr_mimebundle_()
    assert not pyplot.get_fignums()


def test_wrong_calls_leave_no_figure():
    result = fit("gamma", draw("gamma", 30))
    for call, message in (
        (lambda: result.plot("hist"), "'density', 'cdf'"),
        (lambda: result.plot(ax=[None]), "one matplotlib Axes"),
        (lambda: result.plot(candidates=["poisson"]), "counts"),
        (lambda: pd.Series(["a", "b"]).mle.categorical().plot("qq"), "no order"),
    ):
        with pytest.raises(MleError, match=message):
            call()
    assert not pyplot.get_fignums()
