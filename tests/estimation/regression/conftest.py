import numpy as np
import pandas as pd
import pytest


def make_shop(n, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "price": random.uniform(2, 9, n),
            "age": random.integers(18, 80, n),
            "region": random.choice(["North", "South", "East"], n),
            "count": random.integers(0, 4, n),
            "hours": random.uniform(0.5, 3, n),
            "store": random.integers(0, 3, n),
        }
    )
    eta = 0.6 - 0.3 * frame.price + 0.02 * frame.age + 0.5 * (frame.region == "North")
    frame["spend"] = 10 * eta + random.normal(size=n) * frame.price / 3
    frame["bought"] = random.random(n) < 1 / (1 + np.exp(-eta))
    frame["visits"] = random.poisson(np.exp(eta) * frame.hours)
    return frame


@pytest.fixture
def shop():
    return make_shop(400)


@pytest.fixture(params=[400, 30_000], ids=["short", "long"])
def shops(request):
    """Short blocks are summed in double-double at once, long ones in plain doubles first."""
    return make_shop(request.param)


@pytest.fixture(
    params=[
        ("linear", "spend"),
        ("logistic_regression", "bought"),
        ("poisson_regression", "visits"),
    ],
    ids=lambda pair: pair[0],
)
def regress(request):
    """Calls each of the three methods, with a response that suits it, on a `.mle`."""
    method, y = request.param

    def call(methods, x=("price", "age", "region"), **keywords):
        return getattr(methods, method)(list(x), y, **keywords)

    call.y = y
    return call
