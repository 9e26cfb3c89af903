"""Samples from a fit, seen in the way that the data was, and all refitted at once as groups."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.distributions.support import LABELS
from mlepipe.estimation import nonparametric
from mlepipe.estimation.calls import likelihood_of
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.gathering import Rows, Seen
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.nonparametric import Steps
from mlepipe.estimation.ranges import Ranges
from mlepipe.estimation.schemes import Scheme
from mlepipe.results.empirical import quantiles_of, steps_of
from mlepipe.results.rows import drawn
from mlepipe.results.truncated import Truncated
from mlepipe.sources.base import Binding
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from mlepipe.statistics.bins import Cells


class Refits(NamedTuple):
    """Each sample's fit, and its own distribution."""

    fit: Estimates[Likelihood]
    steps: Steps


def simulate_plain(fit: Estimates[Likelihood], cells: Cells, shape: tuple[int, int]) -> Refits:
    """`shape` is the number of samples, and their size."""
    random, is_censored = _generator(fit), fit.model.sample.binding.is_censored
    x = fit.model.distribution.frozen(*fit.params[:, 0].tolist()).rvs(shape, random_state=random)
    x = _inside(fit.model, x)
    event = np.ones_like(x)
    if is_censored:  # censoring times follow their own Kaplan-Meier estimate
        reverse = steps_of(cells._replace(events=cells.weight - cells.events))
        limit = np.nan_to_num(quantiles_of(reverse, random.random(shape)), nan=np.inf)
        x, event = np.minimum(x, limit), 1.0 * (x <= limit)
    order = np.argsort(x, axis=1)
    x, event = np.take_along_axis(x, order, 1), np.take_along_axis(event, order, 1)
    frame = pd.DataFrame({"x": x.ravel(), "event": event.ravel()})
    source = FrameSource(frame, np.repeat(np.arange(shape[0]), shape[1]), shape[0])
    refit = _fitted(fit.model, source, Binding("x", event="event" if is_censored else None))
    return Refits(refit, steps_of(Cells(np.ones(shape), event, x, x)))


def simulate(fit: Estimates[Likelihood], seen: Seen, sizes: np.ndarray) -> Estimates[Likelihood]:
    """Samples of these sizes, under the scheme of the rows `seen`."""
    model, random = fit.model, _generator(fit)
    scheme = Scheme(seen.ranges, seen.windows, model.support.whole, random)
    design = random.integers(len(scheme.windows.weight), size=sizes.sum())
    ends = scheme.windows.lower[design], scheme.windows.upper[design]
    x = Truncated(model.distribution, fit.params, *ends).ppf(random.random(len(design)))
    group, weight = np.arange(len(sizes)).repeat(sizes), np.ones(len(x))
    ranges = Ranges(group, *scheme.observed(design, _inside(model, x)), weight)
    return refit(model, ranges, Ranges(group, *ends, weight), len(sizes))


def simulate_exact(fit: Estimates[Likelihood], sizes: np.ndarray) -> Estimates[Likelihood]:
    """Samples of these sizes, of exact values or of labels."""
    x = drawn(fit.model, fit.params, sizes.sum(), _generator(fit))[0]
    frame = pd.DataFrame({"x": x if fit.model.support is LABELS else _inside(fit.model, x)})
    source = FrameSource(frame, np.arange(len(sizes)).repeat(sizes), len(sizes))
    return _fitted(fit.model, source, Binding("x"))


def refit(
    model: Likelihood, ranges: Ranges, windows: Ranges, n_groups: int
) -> Estimates[Likelihood]:
    """The same model for other rows, each given by its range and its window."""
    whole, given = model.support.whole, model.sample.binding
    is_exact = ranges.is_exact(whole)
    rows = {  # as a user would give them
        "group": ranges.group,
        "x": np.where(is_exact, ranges.upper, ranges.lower + whole),
        "upper": ranges.upper,
        "truncated_below": windows.lower + whole,
        "truncated_above": windows.upper,
        "weights": ranges.weight,
    }
    roles = [role for role in rows if "truncated" in role and getattr(given, role) is not None]
    roles += [] if is_exact.all() else ["upper"]
    frame = pd.DataFrame(rows).groupby(["group", "x", *roles], sort=False, as_index=False)
    frame = frame["weights"].sum()
    columns: dict[str, Any] = {role: role for role in roles}
    binding = Binding("x", "weights", window=given.window, **columns)
    return _fitted(model, FrameSource(frame, frame["group"].to_numpy(), n_groups), binding)


def with_steps(fit: Estimates[Likelihood]) -> Refits:
    seen = fit.model.sample[Rows(fit.model.observations, fit.ok)]
    return Refits(fit, nonparametric.estimate(seen.ranges, seen.windows, len(fit.n), 1e-5))


def _fitted(model: Likelihood, source: FrameSource, binding: Binding) -> Estimates[Likelihood]:
    sample = Sample(source, binding)
    return estimate(likelihood_of(model.distribution, sample, model.fixed, **model.chosen_settings))


def _generator(fit: Estimates[Likelihood]) -> np.random.Generator:
    """The same for the same fit, but not for all: their simulation errors would add up."""
    digits = " ".join(f"{value:.5g}" for value in fit.params[:, 0])
    return np.random.default_rng(zlib.crc32(digits.encode()))


def _inside(model: Likelihood, x: Floats) -> Floats:
    """A draw may have rounded to an end of the support."""
    least = np.finfo(float).tiny if model.support.is_positive else -np.inf
    most = np.nextafter(model.support.upper, 0)
    return np.clip(x, least, model.support.upper if model.support.whole else most)
