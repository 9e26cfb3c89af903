"""Tests of fit whose p-values allow for the estimated parameters.

The textbook tables assume known parameters and complete data, and are far too lenient. So all but
tables of counts and labels get a parametric bootstrap.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.errors import MleError
from mlepipe.estimation import nonparametric
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.exact.zero_adjusted import SeparateZeros
from mlepipe.estimation.gathering import Rows, Seen
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.multistart import MultistartLikelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.results import bootstrap, empirical
from mlepipe.results.bootstrap import Refits
from mlepipe.results.distances import distances
from mlepipe.results.histograms import expected_below

REPLICATES = 999
_EVENTS_PER_REPLICATE = 300  # by then the scaled statistics hardly depend on the sample's size
_MOST_ROWS_PER_REPLICATE = 5000
_MOST_TURNBULL_ROWS = 1000
# Ranges are dear to refit, and so are more than two parameters: those get fewer replicates.
_MOST_REFITTED_RANGES, _FEWEST_REPLICATES = 500_000, 199
_LEAST_EXPECTED = 5.0
_MOST_CLASSES = 60


def goodness_of_fit(fit: Estimates[Likelihood], replicates: int = REPLICATES) -> pd.DataFrame:
    model = fit.model
    if isinstance(model, SeparateZeros):
        table = goodness_of_fit(model.positive_part(fit), replicates)
        if (zero := model.fixed.get("zero")) is not None:  # an estimated share cannot misfit
            gap = model.zeros[0] - fit.n[0] * zero
            statistic = gap**2 / (fit.n[0] * zero * (1 - zero)) if gap else 0.0
            table.loc["chi2"] = statistic, special.chdtrc(1, statistic)
        return table
    if isinstance(model, Labelled):
        _, counts, shares = model.label_counts(fit.params)
        possible = (shares[:, 0] > 0) | (counts[:, 0] > 0)
        return _chi_square(fit, counts[possible, 0], fit.n[0] * shares[possible, 0])
    if model.distribution.is_point_mass(*fit.params[:, 0]):
        raise MleError(f"All values of {model.sample.name!r} are equal: there is no fit to test.")
    if not empirical.is_plain(model) or model.support.has_atom:
        return _of_ranges(fit, empirical.fine_rows(fit), replicates)
    cells = empirical.fine_cells(fit)
    steps = empirical.steps_of(cells, model.support.whole)
    if model.support.whole:
        return _chi_square(fit, *_classes(fit, steps))
    size = _replicate_size(fit)
    if isinstance(model, MultistartLikelihood):
        replicates = min(replicates, _FEWEST_REPLICATES)
    simulated = bootstrap.simulate_plain(fit, cells, (replicates, size))
    table = _by_simulation(Refits(fit, steps), simulated, size, model.sample.binding.is_complete)
    if not model.sample.source.in_memory:
        bins = empirical.STREAMED_BINS
        table.attrs["note"] = f"The statistics come from a histogram of {bins:,} bins."
    return table


def _of_ranges(fit: Estimates[Likelihood], seen: Seen, replicates: int) -> pd.DataFrame:
    model, n = fit.model, fit.n[0]
    is_table = seen.is_table
    if model.support.whole and is_table:
        return _chi_square(
            fit, *_classes(fit, nonparametric.estimate(seen.ranges, seen.windows, 1))
        )
    if model.sample.binding.exposure is not None:
        raise MleError(
            f"The rows of {model.sample.name!r} differ in their {model.distribution.row_size}, "
            "and their ranges overlap. No test of fit allows for both."
        )
    # Turnbull's estimate may settle as slowly as the cube root of n, so that the distances of small
    # samples say nothing of a large one's.
    is_scalable = is_table or seen.estimator != "Turnbull"
    most = _MOST_ROWS_PER_REPLICATE if is_scalable else _MOST_TURNBULL_ROWS
    some = model.sample[Rows(model.observations, fit.ok, most / n)] if n > most else seen
    size, note = _replicate_size(fit) if is_scalable else int(some.ranges.weight.sum()), ""
    if is_scalable or n <= most:
        data = Refits(fit, nonparametric.estimate(seen.ranges, seen.windows, 1))
        if empirical.holds_too_many(fit):
            note = "The statistics come from ranges merged on a fine grid."
    else:
        data = bootstrap.with_steps(bootstrap.refit(model, some.ranges, some.windows, 1))
        note = f"The tests use a random {size:,} of the {n:,.0f} rows."
        if not data.fit.ok[0]:
            raise MleError(f"{note} Those say too little to have a {model.name} fit of their own.")
    affordable = _MOST_REFITTED_RANGES // size if model.n_free <= 2 else 0
    sizes = np.full(min(replicates, max(affordable, _FEWEST_REPLICATES)), size)
    table = _by_simulation(
        data, bootstrap.with_steps(bootstrap.simulate(data.fit, some, sizes)), size
    )
    if note:
        table.attrs["note"] = note
    return table


def _replicate_size(fit: Estimates[Likelihood]) -> int:
    n = fit.n[0]
    enough = _EVENTS_PER_REPLICATE * n / fit.model.informative[0]
    return int(min(n, enough, _MOST_ROWS_PER_REPLICATE))


def _by_simulation(data: Refits, samples: Refits, size: int, to_end: bool = True) -> pd.DataFrame:
    model, n = data.fit.model, data.fit.n[0]
    too_few = MleError(f"{model.sample.name!r} has too few values to test a {model.name} fit.")
    if not len(data.steps.high):
        raise too_few
    statistics = observed = _distances(data, n, to_end)[:, 0]
    since, until = _reach(samples)
    if size < n and since < until and (data.steps.high[0] < since or data.steps.low[-1] > until):
        # Where censoring thins out the rows, the data reaches further than a smaller sample, and
        # its last steps are too noisy for that sample's distances to judge.
        data, samples = (Refits(fit, steps.within(since, until)) for fit, steps in (data, samples))
        observed = _distances(data, n, to_end)[:, 0]
    simulated = _distances(samples, size, to_end)
    simulated = simulated[:, samples.fit.ok & (simulated[0] >= 0)]
    if simulated.shape[1] < len(samples.fit.ok) / 10:
        raise too_few
    simulated[0] *= _ks_factor(size) / _ks_factor(n)
    # A fit that meets every step leaves only rounding, which must not decide.
    is_as_far = simulated >= observed[:, None] - 1e-7
    pvalues = (1 + is_as_far.sum(axis=1)) / (1 + simulated.shape[1])
    pvalues[np.isinf(observed) & np.isinf(simulated).all(axis=1)] = np.nan
    rows = zip(statistics, pvalues, strict=True)
    return _table(dict(zip(["ks", "cvm", "ad"], rows, strict=True)))


def _distances(refits: Refits, n: float, to_end: bool) -> Floats:
    return distances(refits.steps, empirical.fitted_like(refits.fit, refits.steps), n, to_end)


def _reach(samples: Refits) -> tuple[float, float]:
    """From where and up to where nine in ten of the samples' distributions are known."""
    steps, support = samples.steps, samples.fit.model.support
    first, last = steps.select(steps.is_first), steps.select(steps.is_last)
    is_open = first.low <= np.maximum(first.lower[first.group], support.floor)
    starts = np.where(is_open & (first.high > support.lower), first.high, -np.inf)
    ends = np.where((last.high >= last.upper[last.group]) | (last.after < 1), last.low, np.inf)
    since = np.quantile(np.append(starts, -np.inf), 0.9, method="higher")
    return float(since), float(np.quantile(np.append(ends, np.inf), 0.1, method="lower"))


def _table(rows: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["statistic", "pvalue"])
    return table.rename_axis("test")


def _ks_factor(n: float) -> float:
    """Makes the KS distance comparable across sample sizes, to second order."""
    return np.sqrt(n) + 0.17


def _chi_square(fit: Estimates[Likelihood], observed: Floats, expected: Floats) -> pd.DataFrame:
    statistic = float(((observed - expected) ** 2 / expected).sum())
    df = len(observed) - 1 - np.ravel(fit.model.n_free)[0]
    if fit.model.support.whole and len(observed) > 1:
        df = max(df, 1)  # the estimates used more than the classes, so this errs towards leniency
    return _table({"chi2": (statistic, special.chdtrc(df, statistic) if df > 0 else np.nan)})


def _classes(fit: Estimates[Likelihood], steps: Steps) -> tuple[Floats, Floats]:
    """Observed and expected counts, in classes pooled until each expects five rows."""
    n, fitted = fit.n[0], empirical.fitted_like(fit, steps)
    ends = np.append(steps.low + 1, steps.high)
    low, high = max(ends.min() - 5, 0), ends[ends < np.inf].max() + 5
    reach = np.arange(low, min(high, low + _MOST_CLASSES) + 1)
    if reach[-1] < high:  # classes that follow the data's gaps would bias the test
        if fit.model.sample.binding.exposure is None:
            reach = fitted.ppf(np.arange(1, _MOST_CLASSES) / _MOST_CLASSES)
        else:
            reach = np.floor(np.geomspace(low + 1, high + 1, _MOST_CLASSES)) - 1
    around = steps.around(reach)  # no class may end inside a range
    inside = around[around >= 0]
    reach = np.unique(np.concatenate([reach[around < 0], steps.low[inside], steps.high[inside]]))
    reach = reach[np.isfinite(reach)]
    tops, below = [], [0.0]
    for top, expected in zip(reach, expected_below(fit, 0, reach + 1, steps), strict=True):
        if expected - below[-1] >= _LEAST_EXPECTED and n - expected >= _LEAST_EXPECTED:
            tops.append(top)
            below.append(expected)
    counted = np.round(n * np.append(0.0, steps.after)[steps.high.searchsorted(tops, "right")])
    return np.diff([0.0, *counted, n]), np.diff([*below, n])
