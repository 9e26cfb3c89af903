import numpy as np
import pandas as pd
import pytest

from mlepipe.estimation import multistart


@pytest.mark.parametrize(
    "options", [{"components": 2}, {"shifted": True}, {"shifted": True, "mu": 2.5, "sigma": 0.4}]
)
def test_groups_in_several_batches_get_the_fits_that_they_get_alone(options, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.lognormal(2.2 + 0.7 * (rng.random(700) < 0.3), 0.15)
    rows = pd.DataFrame({"x": x, "key": rng.integers(0, 7, 700)})
    alone = [own.mle.lognormal("x", **options).params for _, own in rows.groupby("key")]
    monkeypatch.setattr(multistart, "_RANKS", 250)
    monkeypatch.setattr(multistart, "_COPIED_ROWS", 1000)
    found = rows.mle.lognormal("x", by="key", **options).params
    np.testing.assert_allclose(found, alone, rtol=1e-6)
