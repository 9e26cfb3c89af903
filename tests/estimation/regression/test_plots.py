import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mlepipe import MleError
from tests.estimation.regression.test_families import fitted, made, observed

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    matplotlib.pyplot.close("all")


def test_the_picture_holds_the_data_the_line_and_the_residuals(shop):
    fit = shop.mle.linear("price", "spend")
    left, right = fit.plot().axes
    x, y = left.lines[0].get_data()
    assert_allclose(y, fit.intercept + fit.slope * x)
    assert_allclose(left.collections[-1].get_offsets(), shop[["price", "spend"]])
    assert_allclose(right.collections[0].get_offsets()[:, 1], shop.spend - fit.predict(shop))


@pytest.mark.parametrize("x", [[r"$\bad$"], ["region"], ["age", "region"]])
def test_any_model_is_drawn_from_a_bounded_sample(shops, regress, x):
    shops[r"$\bad$"] = shops.price
    shops["region"] += r" $\bad$"
    figure = regress(shops.mle, x).plot()
    figure.savefig(io.BytesIO(), format="png", dpi=20)
    points = figure.axes[1].collections[0].get_offsets()
    assert len(points) == min(len(shops), 3000)
    assert np.isfinite(points).all()


def test_changed_data_is_noticed(shop):
    fit = shop.mle.linear("price", "spend")
    shop.loc[3, "price"] += 1
    with pytest.raises(MleError, match="changed"):
        fit.plot()


@pytest.mark.parametrize(
    ("family", "scheme"), [("weibull", "right"), ("poisson", "truncated"), ("bernoulli", "exact")]
)
def test_the_residuals_of_a_true_family_are_standard_normal(family, scheme):
    rows, keywords, _ = observed(
        made(family, 2000), family, "exact" if scheme == "truncated" else scheme
    )
    if scheme == "truncated":
        rows, keywords = rows[rows.y >= 2], {"truncated_below": 2}
    drawn = fitted(rows, family, **keywords).plot().axes[1].collections
    residuals = np.concatenate([each.get_offsets()[:, 1] for each in drawn])
    assert len(residuals) == len(rows)
    assert stats.kstest(residuals, "norm").pvalue > 0.05
