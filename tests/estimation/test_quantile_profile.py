"""Quantiles that are searched for together get the bounds that each gets alone."""

import numpy as np
import pandas as pd
import pytest

from mlepipe.estimation.answers import Answers
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.questions import Quantile
from mlepipe.sources.base import Binding
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from tests.examples import draw

SHARES = (0.01, 0.5, 0.995)


@pytest.mark.parametrize("event", [None, "seen"])
@pytest.mark.parametrize("family", ["gamma", "weibull", "gev", "student_t", "negative_binomial"])
def test_together_as_alone(family, event):
    rows = np.arange(341)
    lots = np.searchsorted([1, 41], rows, "right")  # the first is too small for a fit
    frame = pd.DataFrame({"x": draw(family, len(rows)), "lot": lots, "seen": rows % 5 > 0})
    sample = Sample(FrameSource(frame).grouped(["lot"]), Binding("x", event=event))
    estimates = estimate(likelihood_on(sample, family, {}))
    together, alone = Answers(estimates, shares=SHARES), Answers(estimates)
    for question in map(Quantile, SHARES):
        expected = np.array(alone.to(question))
        assert np.isfinite(expected[:, 2]).all()
        np.testing.assert_allclose(together.to(question), expected, rtol=1e-9)


def test_a_dask_frame_scores_all_points_in_one_pass_too():
    dd = pytest.importorskip("dask.dataframe")
    import mlepipe.dask  # noqa: F401

    frame = pd.DataFrame({"x": draw("weibull", 300), "lot": np.arange(300) // 100})
    found = []
    for rows in (frame, dd.from_pandas(frame, npartitions=3)):
        estimates = rows.mle.weibull("x", by="lot")._parts[0].estimates
        found.append(np.sort(Answers(estimates, shares=SHARES).to(Quantile(0.5)), axis=1))
    np.testing.assert_allclose(*found, rtol=1e-7)
