"""Fitting a few of many groups, without a search that passes over all of them."""

from dataclasses import replace

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample

_LEAST_IDLE = 32  # groups


def estimate_among(model: Likelihood, wanted: Mask) -> Estimates[Likelihood]:
    """As `estimate`. The maxima are sought in copies of the wanted groups, and then checked."""
    sample, source, groups = model.sample, model.sample.source, np.flatnonzero(wanted)
    is_plain = isinstance(source, FrameSource) and not sample.binding.ranges
    if not is_plain or len(wanted) < len(groups) + _LEAST_IDLE:
        return estimate(model, wanted)
    assert isinstance(source, FrameSource)
    start = np.full((len(model.names), len(wanted)), np.nan)
    few = source.of_groups(wanted, sample.binding.columns)
    found = estimate(model.like(Sample(few, sample.binding, sample.name)))
    start[:, groups] = found.params
    errors = {int(groups[place]): error for place, error in found.errors.items()}
    model.warm_start = start
    estimates = estimate(model, wanted & ~np.isnan(start).any(axis=0))
    model.warm_start = None
    return replace(estimates, errors={**estimates.errors, **errors})
