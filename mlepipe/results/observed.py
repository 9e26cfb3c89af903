"""The data's own quantiles, from the nonparametric estimate that matches what was seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.support import LABELS, REALS
from mlepipe.errors import MleError
from mlepipe.estimation import nonparametric
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.gathering import Rows
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nodes import by_other_rule
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.ranges import just_below
from mlepipe.estimation.threshold import ALL_ROWS
from mlepipe.results.empirical import coarse_steps
from mlepipe.sources.order import observed_quantiles
from mlepipe.statistics.ordering import search_keys

# So many rows are read again even though a sketch would do: from memory, and from anywhere else.
_FEW_IN_MEMORY, _FEW_ELSEWHERE = 1 << 20, 1 << 16


def observed(fit: Estimates[Likelihood], q: Sequence[float]) -> Floats:
    """By q and group. NaN where the data does not reach so far, or is gone or too large to read."""
    if (rows := fit.model.refined.get(ALL_ROWS)) is not None:
        return _of_whole_column(fit, rows, q)
    shares = np.array(q)[:, None]
    for basis in _bases(fit):
        try:
            found = _quantiles(basis, shares)
        except MleError:  # the rows have changed, or could be read only once
            continue
        is_reached = fit.n * np.minimum(shares, 1 - shares) >= 0.5 - 1e-9
        return np.where(fit.ok & is_reached, found, np.nan)
    return np.full((len(q), len(fit.n)), np.nan)


def _of_whole_column(fit: Estimates[Likelihood], rows: Floats, q: Sequence[float]) -> Floats:
    """Of a fit above a threshold."""
    column = fit.model.sample.rows.rebound(threshold=None)
    model = Likelihood(fit.model.distribution, column, fit.model.fixed)
    if column.binding.is_truncated:  # how much was cut off, such a fit cannot tell
        return np.full((len(q), len(rows)), np.nan)
    model.observations = replace(model.observations, support=REALS)
    return observed(replace(fit, model=model, n=rows, ok=fit.ok & (rows > 0)), q)


def _bases(fit: Estimates[Likelihood]) -> list[Estimates[Likelihood]]:
    """The fit on its rows and on its sketch, as far as each may be used, the better one first."""
    sample = fit.model.sample
    rows, has_sketch = sample.rows, sample.is_sketched and not sample.binding.has_own_windows
    if isinstance(fit.model, Labelled) or (has_sketch and by_other_rule(sample) is None):
        return [fit]
    if sample.binding.exposure is not None or not fit.ok.any():  # the rows share no distribution
        return []
    most: float = _FEW_ELSEWHERE
    if rows.layout.in_memory:
        most = _FEW_IN_MEMORY if has_sketch else np.inf
    may_read = rows.can_reread and bool(fit.n.sum() <= most)
    return [fit.on_rows()] * may_read + [fit] * has_sketch


def _quantiles(fit: Estimates[Likelihood], q: Floats) -> Floats:
    model, sample = fit.model, fit.model.sample
    if model.support is LABELS:
        assert isinstance(model, Labelled)
        shares = model.label_counts(fit.params)[1] / fit.n
        return model.distribution.ppf(q, *shares[-len(model.names) :])
    if sample.binding.is_complete:
        return observed_quantiles(sample, q[:, 0], fit.ok)
    if fit.n.sum() > _FEW_IN_MEMORY and not sample.is_sketched:
        return quantiles_in(coarse_steps(fit), fit, q)
    seen = sample[Rows(model.observations, fit.ok)]
    return quantiles_in(nonparametric.estimate(seen.ranges, seen.windows, len(fit.n), 1e-6), fit, q)


def quantiles_in(steps: Steps, fit: Estimates[Likelihood], q: Floats) -> Floats:
    """By q and group: interpolated within a range; NaN in one that is open or beyond the window.

    Like the fitted ones they are those before truncation, so the fit says how much was cut off.
    """
    model, groups = fit.model, np.arange(len(fit.n))
    start, stop = model.distribution.cdf(np.array([steps.lower, steps.upper]), *fit.params)
    q = np.where((start < q) & (q <= stop), (q - start) / (stop - start), np.nan)
    if not len(steps.high):
        return np.nan * q
    wanted = search_keys(groups, np.nan_to_num(q) - 1e-12)
    step = search_keys(steps.group, steps.after).searchsorted(wanted)
    step = np.minimum(step, len(steps.high) - 1)
    low, high, before, after = (v[step] for v in (steps.low, steps.high, steps.before, steps.after))
    x = high - (high - low) * np.clip((after - q) / (after - before), 0, 1)
    # A range from the end of the support is open as well, unless it holds a single value.
    is_open = (low <= model.observations.floor) & (high > model.support.lower) | np.isinf(high)
    is_single = low >= just_below(high, model.support.whole)
    x = np.where(is_single, high, np.where(is_open, np.nan, x))
    x = np.where((steps.group[step] == groups) & (after >= q - 1e-12) & np.isfinite(x), x, np.nan)
    return np.ceil(x) + 0.0 if model.support.whole else x
