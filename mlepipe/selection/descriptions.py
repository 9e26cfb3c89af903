"""What the results sheet shows beside a fit: quantiles, bars and a sentence."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.records import ColumnReport, Histogram, QuantilePair
from mlepipe.results.empirical import cumulative, quantiles_of
from mlepipe.results.histograms import MAX_BARS, Bars, count_bars, expected_in
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Cells
from mlepipe.statistics.extent import EXTENT

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.995)


class Observed:
    """The data's own quantiles and bars, for all groups of a sample whichever family won them."""

    def __init__(self, sample: Sample, wanted: np.ndarray, counts: np.ndarray) -> None:
        self.quantiles = observed_quantiles(sample, QUANTILES, wanted)
        extent = sample[EXTENT]
        # A long tail goes into an open-ended bar instead of squeezing all the others.
        low, high = self.quantiles[0], self.quantiles[-2]
        room = np.where(high > low, high - low, np.inf)
        start = np.nan_to_num(np.maximum(extent.low, low - 0.7 * room))
        stop = np.nan_to_num(np.minimum(extent.high, high + 0.7 * room))
        self.bars = count_bars(sample, start, stop, counts)


def describe(
    estimates: Estimates[Likelihood],
    reports: Mapping[int, ColumnReport],
    observed: Observed | None,
    cells: Cells | None,
) -> None:
    """Completes the reports of the groups that `family` was fitted to."""
    if estimates.model.distribution.support is not LABELS:
        params = np.where(estimates.ok, estimates.params, np.nan)
        fitted = estimates.model.distribution.ppf(np.array(QUANTILES)[:, None], *params)
    for group, report in reports.items():
        if estimates.model.distribution.support is LABELS:
            _describe_labels(estimates, group, report)
            continue
        assert observed is not None and cells is not None
        own, seen = None, observed.quantiles[:, group]
        if estimates.model.sample.binding.is_censored:
            own = Cells(*(field[group][cells.weight[group] > 0] for field in cells))
            seen = quantiles_of(own, np.array(QUANTILES))
        report.quantiles = list(
            map(QuantilePair, QUANTILES, fitted[:, group].tolist(), seen.tolist())
        )
        report.histogram = _histogram(estimates, group, observed.bars, own)
        report.sentence = _sentence(estimates, report)


def _sentence(estimates: Estimates[Likelihood], report: ColumnReport) -> str:
    low, _, median, _, high, _ = (pair.fitted for pair in report.quantiles)
    digits = 3 + max(0, int(math.log10(abs(median) / (high - low)))) if median and high > low else 3
    middle = f"nine in ten lie between {_brief(low, digits)} and {_brief(high, digits)}"
    if estimates.model.distribution.support.whole:
        return f"The average count is {_brief(report.mean, digits)}, and about {middle}."
    if estimates.model.sample.binding.is_censored:
        return f"Allowing for censoring, half last beyond {_brief(median, digits)}, and {middle}."
    zeros = f"{report.params['zero']:.0%} are exactly 0. " if "zero" in report.params else ""
    return f"{zeros}A typical value is {_brief(median, digits)}, and {middle}."


def _brief(value: float, digits: int) -> str:
    rounded = float(f"{value:.{min(digits, 15)}g}")
    return f"{rounded:,.15g}" if 1e-4 <= abs(rounded) < 1e15 else f"{rounded:.15g}"


def _describe_labels(estimates: Estimates[Likelihood], group: int, report: ColumnReport) -> None:
    assert isinstance(estimates.model, Labelled)
    labels, counts, shares = estimates.model.label_counts(estimates.params)
    counts, shares = counts[:, group], shares[:, group]
    shown = np.sort(np.argsort(-counts, kind="stable")[:MAX_BARS])
    report.histogram = Histogram(
        [str(labels[i]) for i in shown], counts[shown].tolist(), (report.n * shares[shown]).tolist()
    )
    if len(estimates.model.names) < len(labels):
        low, high = report.intervals["p"]
        report.sentence = (
            f"{shares[1]:.1%} are {labels[1]!r}; the true share is probably between {low:.0%} and "
            f"{high:.0%}."
        )
    else:
        top = int(counts.argmax())
        report.sentence = (
            f"The most common of {np.count_nonzero(counts)} levels is {labels[top]!r}, with "
            f"{shares[top]:.0%}."
        )


def _histogram(
    estimates: Estimates[Likelihood], group: int, bars: Bars, cells: Cells | None
) -> Histogram:
    """`cells` are given for censored data alone."""
    edges = bars.edges(group)
    observed, expected = (
        bars.observed[group, : len(edges) - 1],
        expected_in(estimates, group, edges),
    )
    if cells is not None:  # Kaplan-Meier's counts
        reached = np.append(0.0, cumulative(cells))[np.searchsorted(cells.high, edges[1:-1])]
        observed = estimates.n[group] * np.diff([0.0, *reached, 1.0])
    text = [
        f"{edge:.12g}" for edge in np.round(edges / bars.width[group]) * bars.width[group] + 0.0
    ]
    if estimates.model.distribution.support.whole and bars.width[group] == 1:
        labels = text[:-1]
    elif estimates.model.distribution.support.whole:
        labels = [f"{low:.0f}–{high - 1:.0f}" for low, high in pairwise(edges)]
    else:
        labels = [f"{low} to {high}" for low, high in pairwise(text)]
    if len(labels) > 1:
        labels[-1] = f"≥ {text[-2]}"
        if edges[0] > estimates.model.distribution.support.lower:
            labels[0] = f"< {text[1]}"
    # With censoring, the open last bar would hold all that outlived the study, and dwarf the rest.
    shown = max(len(labels) - estimates.model.sample.binding.is_censored, 1)
    return Histogram(labels[:shown], observed[:shown].tolist(), expected[:shown].tolist())
