"""Tests of fit whose p-values allow for the estimated parameters.

The textbook tables assume known parameters and are far too lenient. Continuous fits therefore get
a parametric bootstrap, whose samples are all refitted at once, as groups.
"""

import zlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.calls import likelihood_of
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.exact.zero_adjusted import SeparateZeros
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.empirical import STREAMED_BINS, cumulative, fine_cells, quantiles_of
from mlepipe.results.histograms import expected_below
from mlepipe.sources.base import Binding
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Cells

_REPLICATES = 999
_EVENTS_PER_REPLICATE = 300  # by then the scaled statistics hardly depend on the sample's size
_MOST_ROWS_PER_REPLICATE = 5000
_LEAST_EXPECTED = 5.0
_MOST_CLASSES = 60


def goodness_of_fit(estimates: Estimates[Likelihood]) -> pd.DataFrame:
    if isinstance(estimates.model, SeparateZeros):
        table = goodness_of_fit(estimates.model.positive_part(estimates))
        if (
            zero := estimates.model.fixed.get("zero")
        ) is not None:  # an estimated share fits by construction
            gap = estimates.model.zeros[0] - estimates.n[0] * zero
            statistic = gap**2 / (estimates.n[0] * zero * (1 - zero)) if gap else 0.0
            table.loc["chi2"] = statistic, special.chdtrc(1, statistic)
        return table
    if estimates.model.distribution.support.whole or estimates.model.distribution.support is LABELS:
        return _table({"chi2": _chi_square(estimates)})
    params = estimates.params[:, 0].tolist()
    if estimates.model.distribution.is_point_mass(*params):
        raise MleError(
            f"All values of {estimates.model.sample.name!r} are equal: there is no fit to test."
        )
    cells, n = fine_cells(estimates), estimates.n[0]
    observed = _distances(
        estimates, cells, estimates.params[:, 0], estimates.model.distribution.frozen(*params)
    )
    simulated, size = _simulated_distances(estimates, cells)
    simulated[0] *= _ks_factor(size) / _ks_factor(n)
    pvalues = (1 + (simulated >= observed[:, None]).sum(axis=1)) / (1 + simulated.shape[1])
    pvalues[np.isinf(observed) & np.isinf(simulated).all(axis=1)] = np.nan
    table = _table(dict(zip(["ks", "cvm", "ad"], zip(observed, pvalues, strict=True), strict=True)))
    if not estimates.model.sample.source.in_memory:
        table.attrs["note"] = f"The statistics come from a histogram of {STREAMED_BINS:,} bins."
    return table


def _table(rows: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["statistic", "pvalue"])
    return table.rename_axis("test")


def _ks_factor(n: float) -> float:
    """Makes the KS distance comparable across sample sizes, to second order."""
    return np.sqrt(n) + 0.17


def _distances(
    estimates: Estimates[Likelihood], cells: Cells, params: Any, dist: Any = None
) -> np.ndarray:
    """KS, Cramér-von Mises and Anderson-Darling, along the last axis of `cells`.

    The latter two are integrals over u = F(x), taken exactly step by step. With censoring they end
    at the last observation, beyond which the data says nothing.
    """
    after = cumulative(cells)
    before = np.concatenate([0 * after[..., :1], after[..., :-1]], axis=-1)
    u = low = high = estimates.model.distribution.cdf(cells.high, *params)
    if cells.low is not cells.high:
        low = estimates.model.distribution.cdf(cells.low, *params)
        u = (low + high) / 2
    log_u, log_rest = np.log(u), np.log1p(-u)
    if dist is not None:  # the far tails, where u has rounded to 0 or 1
        log_u[u < 1e-300] = dist.logcdf(cells.high[u < 1e-300])
        log_rest[u > 1 - 1e-9] = dist.logsf(cells.low[u > 1 - 1e-9])
    ks = np.maximum(after - high, low - before).max(axis=-1)
    # Summed by parts: each step of the data's distribution contributes at its own u.
    rise, middle, last = after - before, (after + before) / 2, after[..., -1]
    cvm = (rise * ((u - middle) ** 2 + rise**2 / 12)).sum(axis=-1)
    logs = np.where(rise > 0, middle * log_u + (1 - middle) * log_rest, 0.0)
    ad = -2 * (rise * logs).sum(axis=-1)
    if estimates.model.sample.binding.is_censored:
        end = u[..., -1]
        cvm += (end - last) ** 3 / 3
        ad += (
            last**2 * log_u[..., -1]
            - end
            - np.where(last < 1, (1 - last) ** 2 * log_rest[..., -1], 0)
        )
    else:
        ad -= 1
    n = cells.weight.sum(axis=-1)
    return np.array([ks, n * cvm, n * ad])


def _simulated_distances(estimates: Estimates[Likelihood], cells: Cells) -> tuple[np.ndarray, int]:
    # The same seed for the same fit, but not for all: their simulation errors would add up.
    seed = zlib.crc32(" ".join(f"{value:.5g}" for value in estimates.params[:, 0]).encode())
    n, random = estimates.n[0], np.random.default_rng(seed)
    size = int(
        min(
            n,
            _EVENTS_PER_REPLICATE * n / max((estimates.n - estimates.n_censored)[0], 1),
            _MOST_ROWS_PER_REPLICATE,
        )
    )
    shape = (_REPLICATES, size)
    x = estimates.model.distribution.frozen(*estimates.params[:, 0].tolist()).rvs(
        shape, random_state=random
    )
    if estimates.model.distribution.support.lower == 0:
        x = np.clip(
            x, np.finfo(float).tiny, np.nextafter(estimates.model.distribution.support.upper, 0)
        )
    event = np.ones(shape)
    if (
        estimates.model.sample.binding.is_censored
    ):  # censoring times follow their own Kaplan-Meier estimate
        reverse = cells._replace(events=cells.weight - cells.events)
        limit = np.nan_to_num(quantiles_of(reverse, random.random(shape)), nan=np.inf)
        x, event = np.minimum(x, limit), 1.0 * (x <= limit)
    order = np.argsort(x, axis=1)
    x, event = np.take_along_axis(x, order, 1), np.take_along_axis(event, order, 1)
    frame = pd.DataFrame({"x": x.ravel(), "event": event.ravel()})
    source = FrameSource(frame, np.repeat(np.arange(_REPLICATES), size), _REPLICATES)
    sample = Sample(
        source, Binding("x", event="event" if estimates.model.sample.binding.is_censored else None)
    )
    refit = estimate(
        likelihood_of(
            estimates.model.distribution,
            sample,
            estimates.model.fixed,
            **estimates.model.chosen_settings,
        )
    )
    if refit.ok.sum() < 100:
        raise MleError(
            f"{estimates.model.sample.name!r} has too few values to test a "
            f"{estimates.model.name} fit."
        )
    x = x[refit.ok]
    kept = Cells(np.ones(x.shape), event[refit.ok], x, x)
    return _distances(estimates, kept, refit.params[:, refit.ok, None]), size


def _chi_square(estimates: Estimates[Likelihood]) -> tuple[float, float]:
    """Pearson's test, on classes pooled until each expects five rows."""
    if isinstance(estimates.model, Labelled):
        _, counts, shares = estimates.model.label_counts(estimates.params)
        possible = (shares[:, 0] > 0) | (counts[:, 0] > 0)
        observed, expected = counts[possible, 0], estimates.n[0] * shares[possible, 0]
    else:
        observed, expected = _classes(estimates)
    statistic = float(((observed - expected) ** 2 / expected).sum())
    df = len(observed) - 1 - np.ravel(estimates.model.n_free)[0]
    if estimates.model.distribution.support.whole and len(observed) > 1:
        df = max(df, 1)  # the estimates used more than the classes, so this errs towards leniency
    return statistic, special.chdtrc(df, statistic) if df > 0 else np.nan


def _classes(estimates: Estimates[Likelihood]) -> tuple[np.ndarray, np.ndarray]:
    cells, n = fine_cells(estimates), estimates.n[0]
    low, high = max(cells.low[0] - 5, 0), cells.high[-1] + 5
    reach = np.arange(low, min(high, low + _MOST_CLASSES) + 1)
    if reach[-1] < high:  # classes that follow the data's gaps would bias the test
        if estimates.model.sample.binding.exposure is None:
            q = np.arange(1, _MOST_CLASSES) / _MOST_CLASSES
            reach = np.unique(estimates.model.distribution.ppf(q, *estimates.params[:, 0]))
        else:
            reach = np.unique(np.floor(np.geomspace(low + 1, high + 1, _MOST_CLASSES))) - 1
    tops, below = [], [0.0]
    for top, expected in zip(reach, expected_below(estimates, 0, reach + 1), strict=True):
        if expected - below[-1] >= _LEAST_EXPECTED and n - expected >= _LEAST_EXPECTED:
            tops.append(top)
            below.append(expected)
    counted = np.append(0.0, cells.weight.cumsum())[np.searchsorted(cells.high, tops, "right")]
    return np.diff([0.0, *counted, n]), np.diff([*below, n])
