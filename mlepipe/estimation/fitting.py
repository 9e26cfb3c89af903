"""The one path from a model and its sample to estimates, for every source and all groups."""

from typing import TypeVar

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.errors import FitError
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.model import Maximum, Model

M = TypeVar("M", bound=Model)


def estimate(model: M, wanted: Mask | None = None) -> Estimates[M]:
    """Fits each `wanted` group. One that cannot be fitted gets NaN and an entry in `errors`."""
    with np.errstate(all="ignore"):
        first = model.sample.request(model.requests(), not model.one_pass)[0]
        model.n, model.missing, model.errors = first.n, first.missing, {}
        model.ok = first.n == first.n if wanted is None else wanted.copy()
        model.screen()
        if (wanted is None and not model.errors) or model.ok.any():
            maximum = model.maximize()
        else:
            nothing = np.full((len(model.names), len(model.n)), np.nan)
            maximum = Maximum(nothing, nothing, np.nan * model.n)
        if np.count_nonzero(lost := np.isnan(maximum.params)):
            message = f"Column {model.sample.name!r} has no finite {model.name} fit."
            model.fail(lost.any(axis=0), FitError(message))
        counts = model.n, model.missing, model.n_censored()
    estimates = Estimates(model, *maximum, *counts, model.ok, model.errors)
    return estimates.restricted(model.ok) if model.errors or wanted is not None else estimates
