"""What the results sheet shows beside a fit: quantiles, bars and a sentence."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.distributions.support import LABELS
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.records import ColumnReport, Histogram, QuantilePair
from mlepipe.results import histograms
from mlepipe.results.histograms import MAX_BARS
from mlepipe.results.observed import quantiles_in
from mlepipe.results.verdict.causes import to_digits
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95, 0.995)


class Observed:
    """The data's own quantiles and bars, for all groups of a sample whichever family won them."""

    def __init__(self, sample: Sample, wanted: Mask, counts: Mask) -> None:
        self.quantiles = observed_quantiles(sample, QUANTILES, wanted)
        extent = sample[EXTENT]
        # A long tail goes into an open-ended bar instead of squeezing all the others.
        low, high = self.quantiles[0], self.quantiles[-2]
        room = np.where(high > low, high - low, np.inf)
        start = np.nan_to_num(np.maximum(extent.low, low - 0.7 * room))
        stop = np.nan_to_num(np.minimum(extent.high, high + 0.7 * room))
        self.bars = histograms.round_bars(sample, start, stop, counts)
        self.counts = (
            histograms.counts_in(sample, self.bars) if sample.binding.is_complete else None
        )


def describe(
    fit: Estimates[Likelihood],
    reports: Mapping[int, ColumnReport],
    observed: Observed | None,
    steps: Steps | None,
) -> None:
    """Completes the reports of the fitted groups."""
    model = fit.model
    if model.support is LABELS:
        for group, report in reports.items():
            _describe_labels(fit, group, report)
        return
    if (size := model.sample.binding.exposure) is not None:  # each row has its own distribution
        for group, report in reports.items():
            each, params = model.distribution.for_rows(np.array(1.0), *fit.params[:, group])
            mean, title = each.mean_and_variance(*map(float, params))[0], model.sample.title(size)
            report.sentence = f"The average count is {mean:.3g} for each unit of {title!r}."
        return
    assert observed is not None and steps is not None
    fitted = model.distribution.ppf(np.array(QUANTILES)[:, None], *fit.params)
    quantiles = observed.quantiles
    if not model.sample.binding.is_complete:
        quantiles = quantiles_in(steps, fit, np.array(QUANTILES)[:, None])
    for group, report in reports.items():
        own, seen = steps.of(group), quantiles[:, group]
        report.quantiles = list(
            map(QuantilePair, QUANTILES, fitted[:, group].tolist(), seen.tolist())
        )
        report.histogram = _histogram(fit, group, observed, own) if len(own.high) else None
        report.sentence = _sentence(fit, group, report)


def _sentence(fit: Estimates[Likelihood], group: int, report: ColumnReport) -> str:
    model, binding = fit.model, fit.model.sample.binding
    low, _, median, _, high, _ = (pair.fitted for pair in report.quantiles)
    digits = 3 + max(0, int(math.log10(abs(median) / (high - low)))) if median and high > low else 3
    middle = f"nine in ten lie between {to_digits(low, digits)} and {to_digits(high, digits)}"
    if model.support.whole:
        mean = report.mean
        if not binding.is_complete:
            mean = model.distribution.mean_and_variance(*fit.params[:, group].tolist())[0]
        text = f"the average count is {to_digits(mean, digits)}, and about {middle}."
    elif binding.event is not None:
        text = f"half last beyond {to_digits(median, digits)}, and {middle}."
    else:
        text = f"a typical value is {to_digits(median, digits)}, and {middle}."
    causes = ["censoring"] * binding.is_censored + ["truncation"] * binding.is_truncated
    text = f"Allowing for {' and '.join(causes)}, {text}" if causes else text[0].upper() + text[1:]
    zeros = f"{report.params['zero']:.0%} are exactly 0. " if model.support.has_atom else ""
    return zeros + text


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
    fit: Estimates[Likelihood], group: int, observed: Observed, steps: Steps
) -> Histogram:
    model, whole = fit.model, fit.model.support.whole
    edges = histograms.known_edges(model, steps, observed.bars.edges(group))
    if observed.counts is None:
        counts = np.round(fit.n[group] * histograms.shares_in(steps, edges, whole), 6)
    else:
        counts = observed.counts[group, : len(edges) - 1]
    expected = histograms.expected_in(fit, group, edges, steps)
    text = [f"{edge:.12g}" for edge in edges]
    if whole:
        labels = [f"{a:.0f}" + f"–{b - 1:.0f}" * int(b - a > 1) for a, b in pairwise(edges)]
    else:
        labels = [f"{low} to {high}" for low, high in pairwise(text)]
    if len(labels) > 1:
        labels[-1] = f"≥ {text[-2]}"
        if edges[0] > max(model.support.lower, steps.lower[0] + whole) or np.isinf(edges[0]):
            labels[0] = f"< {text[1]}"
    # Of lifetimes, the open last bar would hold all that outlived the study, and dwarf the rest.
    shown = max(len(labels) - (model.sample.binding.event is not None and not whole), 1)
    return Histogram(labels[:shown], counts[:shown].tolist(), expected[:shown].tolist())
