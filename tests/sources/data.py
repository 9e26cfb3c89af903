"""One table with a column for every family, and the calls that each source must answer alike."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import mlepipe.dask  # noqa: F401  (registers .mle)
from mlepipe.distributions.families import NAMES
from tests.examples import options


def table(n=1200):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "real": 50 + 3 * rng.standard_t(5, n),
            "positive": 4 * rng.weibull(1.6, n),
            "unit": rng.beta(2, 5, n),
            "counts": rng.negative_binomial(3, 0.4, n) * (rng.random(n) < 0.8),
            "rain": rng.gamma(2, 3, n) * (rng.random(n) < 0.6),
            "flag": rng.random(n) < 0.3,
            "label": rng.choice(["red", "green", "blue"], n),
            "weight": rng.integers(0, 4, n),
            "seen": rng.random(n) < 0.7,
            "years": rng.uniform(0.5, 2, n),
            "tries": rng.integers(60, 70, n),
            # Groups go on appearing to the end, and not in sorted order.
            "shop": 90 - 7 * (np.arange(n) // (n // 4)),
            "region": rng.choice(np.array(["north", "east", None]), n),
        }
    )
    frame.loc[rng.random(n) < 0.05, ["real", "positive", "label"]] = None
    return frame


COLUMN_OF = {
    **dict.fromkeys(NAMES, "positive"),
    **dict.fromkeys(["normal", "laplace", "logistic", "gumbel", "student_t", "uniform"], "real"),
    **dict.fromkeys(["poisson", "geometric", "negative_binomial", "binomial"], "counts"),
    **dict.fromkeys(["zero_inflated_poisson", "zero_inflated_negative_binomial"], "counts"),
    **dict.fromkeys(["gumbel_min", "johnson_su", "skew_normal"], "real"),
    "beta_binomial": "counts",
    "bernoulli": "flag",
    "categorical": "label",
    "beta": "unit",
}
CALLS = [
    *(
        (family, column, {"trials": "tries"} if options(family) else {})
        for family, column in COLUMN_OF.items()
    ),
    ("weibull", "positive", {"event": "seen", "weights": "weight"}),
    ("gamma", "positive", {"event": "seen"}),
    ("exponential", "positive", {"event": "seen"}),
    ("gamma", "rain", {"zero_adjusted": True, "weights": "weight"}),
    ("poisson", "counts", {"exposure": "years"}),
    ("laplace", "real", {"weights": "weight"}),
    ("normal", "real", {"sigma": 2.0}),
]


def call_id(call):
    return "-".join([call[0], *call[2]])


def assert_same(found, expected):
    """Two fits, or two tables of them."""
    if not isinstance(expected, pd.DataFrame):
        found, expected = found.to_frame(), expected.to_frame()
    errors = [name for name in expected if str(name).endswith("_se")]  # may come from differences
    # Those of a PERT move in the sixth digit with the order of the rows.
    rtol = 1e-4 if (expected.get("family", pd.Series()) == "pert").any() else 1e-7
    pd.testing.assert_frame_equal(found, expected, rtol=rtol, atol=0, check_index_type=True)
    found, expected = found.drop(columns=errors), expected.drop(columns=errors)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=0)


def chunks(frame, size):
    return (frame.iloc[start : start + size] for start in range(0, len(frame), size))


def partitioned(frame, size=400):
    """With empty partitions at the start, in the middle and at the end."""
    first, *rest = chunks(frame, size)
    pieces = [frame[:0], first, frame[:0], *rest, frame[:0]]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda i: pieces[i], range(len(pieces)), meta=frame[:0])
