"""Each row's log-likelihood, with its derivatives in η and in the family's other parameters.

Differences serve every family and every kind of row. The commonest cases are derived by hand,
which makes their fits about ten times faster: see `python -m benchmarks.regression differences`.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers
from mlepipe.distributions.families.negative_binomial import POISSON_SIZE
from mlepipe.distributions.links import Link
from mlepipe.distributions.location_scale import ShapeScale
from mlepipe.estimation.differences import (
    MOST_CURVATURE,
    along_axes,
    relative_to_first,
    stencil_steps,
)
from mlepipe.estimation.observations import log_probabilities
from mlepipe.estimation.standard_terms import LAWS
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, inner, kernel
from mlepipe.statistics.gamma_functions import LOG_ROOT_2PI, peak_log_mass, remainders

_DIFFERENCED_ROWS = 2048  # each is taken at up to 25 points
_ATTEMPTS, _CUT = 4, 0.05


class TermPlaces(NamedTuple):
    """Where an array of derivatives, by term and row, holds each. Coordinate 0 is that of η, and
    the terms that involve it come first."""

    value: int
    gradient: np.ndarray
    hessian: np.ndarray
    length: int


@cache
def term_places(size: int) -> TermPlaces:
    gradient = np.array([1, *range(size + 2, 2 * size + 1)])
    hessian = np.zeros((size, size), np.intp)
    hessian[0, 1:] = range(2, size + 1)
    rest = tuple(1 + each for each in np.triu_indices(size - 1))
    hessian[rest] = 2 * size + 1 + np.arange(len(rest[0]))
    return TermPlaces(
        size + 1, gradient, np.maximum(hessian, hessian.T), 2 * size + 1 + len(rest[0])
    )


def derivatives(link: Link, part: Block, eta: Floats, others: Floats) -> Floats:
    """Of one of `Observations.parts`, in local coordinates. `others` is by parameter and group."""
    name, out = link.family.name, np.empty((term_places(1 + len(others)).length, eta.size))
    if name in LAWS and (part.lower is None or part.upper is None):
        _standard(link, part, eta, others, out)
    elif name in EXACT and part.lower is None and part.upper is None:
        EXACT[name](link, part, eta, others, out)
    else:
        for start in range(0, eta.size, _DIFFERENCED_ROWS):
            rows = slice(start, start + _DIFFERENCED_ROWS)
            own = part.select(rows)
            point = [eta[rows], *(_by_row(each, own) for each in others)]
            out[:, rows] = _differenced(link, own, point, np.ones((len(point), 1)), _ATTEMPTS)
    return out


def _by_row(by_group: Floats, part: Block) -> Floats:
    return by_group if part.codes is None else by_group.take(part.codes)


def _differenced(
    link: Link, part: Block, point: Sequence[Floats], lengths: Floats, attempts: int
) -> Floats:
    """Rows that are sharply curved, or whose steps leave the support, get shorter `lengths`."""
    (eta, *others), places = point, term_places(len(point))
    steps = stencil_steps(len(point))[..., None] * lengths[:, None]
    near = eta + link.width(*others) * steps[0], *link.moved_others(others, list(steps[1:]))
    changes = relative_to_first(log_probabilities(link.family, part, *link.params(*near)))
    slopes, bends = along_axes(changes[1:], len(point))
    out = np.empty((places.length, eta.size))
    out[places.value], out[places.gradient] = changes[0], slopes / lengths
    out[places.hessian] = bends / (lengths * lengths[:, None])
    curvature = abs(np.diagonal(bends).T)
    is_gentle = (curvature < MOST_CURVATURE).all(axis=0) & np.isfinite(bends).all(axis=(0, 1))
    if attempts > 1 and len(rows := np.flatnonzero(~is_gentle & np.isfinite(changes[0]))):
        is_known = np.isfinite(bends).all(axis=(0, 1))
        shorter = lengths * np.where(is_known, 1 / np.sqrt(np.clip(curvature, 1, 1e8)), _CUT)
        point = [each if each.size == 1 else each[rows] for each in point]
        out[:, rows] = _differenced(link, part.select(rows), point, shorter[:, rows], attempts - 1)
    return out


def _standard(link: Link, part: Block, eta: Floats, others: Floats, out: Floats) -> None:
    """A local step (a, b) turns z into (z − a) e^−b; a shape is the reciprocal of that scale."""
    family, law, width = link.family, LAWS[link.family.name], np.asarray(link.width(*others))
    logs = None if link.is_location else elementary.log(part.x)
    z = (part.x if logs is None else logs) - eta
    z /= _by_row(width, part)
    exact: Numbers = 0.0
    if part.event is not None and law.by_event:
        terms, exact = law.by_event(z, part.event), part.event
    elif part.lower is None and part.upper is None:
        terms, exact = law.density(z), 1.0
    else:
        terms = law.lower_tail(z) if part.lower is None else law.upper_tail(z)
    jacobian = _by_row(np.log(width), part) + (0.0 if logs is None else logs)
    np.subtract(terms[0], exact * jacobian, out=out[3])
    np.negative(exact, out=out[4])
    _from_z(z, *map(as_doubles, terms[1:]), -1.0 if isinstance(family, ShapeScale) else 1.0, out)


@kernel
def _from_z(z: Floats, slope: Floats, curve: Floats, sign: float, out: Floats) -> None:
    for i in range(z.size):
        cross = curve[i] * z[i] + slope[i]
        out[0, i], out[1, i], out[2, i] = curve[i], -slope[i], sign * cross
        out[4, i], out[5, i] = sign * (out[4, i] - slope[i] * z[i]), cross * z[i]


def _gamma(link: Link, part: Block, eta: Floats, others: Floats, out: Floats) -> None:
    shape, rest = others[0], remainders(others[0])
    peak = 0.5 * np.log(shape) - LOG_ROOT_2PI - rest.stirling
    logs = elementary.log(part.x)
    misfit = logs - eta
    np.multiply(elementary.exp(misfit), -(own := _by_row(shape, part)), out=out[0])
    out[2] = np.subtract(-own, out[0], out=out[1])
    misfit *= own
    misfit -= out[1]
    np.subtract(misfit, logs, out=out[3])
    out[3] += _by_row(peak, part)
    np.add(misfit, _by_row(shape * rest.gap, part), out=out[4])
    np.add(out[4], _by_row(shape * shape * rest.slope, part), out=out[5])


def _exponential(link: Link, part: Block, eta: Floats, others: Floats, out: Floats) -> None:
    ratio = part.x * elementary.exp(-eta)
    out[0], out[1], out[2] = -ratio, ratio - 1, -ratio - eta


def _binomial(link: Link, part: Block, eta: Floats, others: Floats, out: Floats) -> None:
    x, trials = part.x, part.exposure
    if trials is None:
        trials = np.full(x.size, float(getattr(link.family, "trials", 1)))
    _successes(eta, x, as_doubles(trials), out)
    if link.family.row_size:
        out[2] -= np.log1p(trials) + special.betaln(trials - x + 1, x + 1)


@kernel
def _successes(eta: Floats, x: Floats, trials: Floats, out: Floats) -> None:
    for i in range(eta.size):
        out[1, i] = -abs(eta[i])
    elementary.exp_into(out[1], out[0])
    elementary.log_into(out[0], True, out[2])
    for i in range(eta.size):
        larger, failures = 1 / (1 + out[0, i]), trials[i] - x[i]
        smaller = out[0, i] * larger
        p, q = (larger, smaller) if eta[i] > 0 else (smaller, larger)
        out[0, i], out[1, i] = -trials[i] * p * q, x[i] * q - failures * p
        out[2, i] = (-failures if eta[i] > 0 else x[i]) * eta[i] - trials[i] * out[2, i]


def _by_count(function: Callable[[Floats], Floats], x: Floats) -> tuple[Floats, np.ndarray]:
    """A table of the function by term and count, and each row's place in it."""
    if x.size > 64 and (most := x.max()) < x.size / 4 and x.min() >= 0:
        return function(np.arange(most + 1)), x.astype(np.intp)
    return function(x), np.arange(x.size)


def _log_mean(part: Block, eta: Floats) -> Floats:
    return eta if part.exposure is None else eta + elementary.log(part.exposure)


def _poisson(link: Link, part: Block, eta: Floats, others: Floats, out: Floats) -> None:
    table, places = _by_count(lambda x: np.array([elementary.log(x), peak_log_mass(x)]), part.x)
    _counts(_log_mean(part, eta), part.x, table, places, out)


@inner
def _shortfall(x: float, mean: float, log_ratio: float) -> float:
    """As `poisson_shortfall`, given log(mean / x)."""
    d = log_ratio
    series = d * d * (1 / 2 + d * (1 / 6 + d * (1 / 24 + d * (1 / 120 + d * (1 / 720)))))
    return mean if x == 0 else x * series if abs(d) < 0.01 else (mean - x) - x * d


@kernel
def _counts(eta: Floats, x: Floats, table: Floats, places: np.ndarray, out: Floats) -> None:
    elementary.exp_into(eta, out[0])
    for i in range(eta.size):
        out[1, i], out[2, i] = table[0, np.uint64(places[i])], table[1, np.uint64(places[i])]
    for i in range(eta.size):
        mean = out[0, i]
        out[2, i] -= _shortfall(x[i], mean, eta[i] - out[1, i])
        out[0, i], out[1, i] = -mean, x[i] - mean


def _negative_binomial(link: Link, part: Block, eta: Floats, others: Floats, out: Floats) -> None:
    """As the estimator of that name has it, with what depends on the count alone from a table."""
    by_group = np.minimum(others[0], POISSON_SIZE)
    size, at = _by_row(by_group, part), [_by_row(each, part) for each in remainders(by_group)]

    def of_count(x: Floats) -> Floats:
        above = remainders(x + size)
        peak = peak_log_mass(x) - 0.5 * np.log1p(x / size) + (above.stirling - at[0])
        return np.array([elementary.log(x), peak, at[1] - above.gap, at[2] - above.slope])

    if part.codes is None:
        table, places = _by_count(of_count, part.x)
    else:
        table, places = of_count(part.x), np.arange(eta.size)
    _counts(_log_mean(part, eta), part.x, table, places, out)
    _overdispersed(part.x, np.broadcast_to(size, eta.shape).copy(), table, places, out)


@kernel
def _overdispersed(x: Floats, size: Floats, table: Floats, places: np.ndarray, out: Floats) -> None:
    """Corrects what `_counts` has left in `out`."""
    for i in range(x.size):
        out[4, i] = (size[i] + x[i]) / (size[i] - out[0, i])
    elementary.log_into(out[4], False, out[3])
    for i in range(x.size):
        out[4, i], out[5, i] = table[2, np.uint64(places[i])], table[3, np.uint64(places[i])]
    for i in range(x.size):
        k, mean, residual = size[i], -out[0, i], out[1, i]
        inverse = 1 / (k + mean)
        d, share = residual * inverse, k * inverse
        series = d * d * (-1 / 2 + d * (1 / 3 + d * (-1 / 4 + d * (1 / 5 - d / 6))))
        bend = series if abs(d) < 1e-3 else out[3, i] - d
        out[3, i] = out[2, i] + (k + x[i]) * bend + residual * d
        out[4, i] = k * (bend + out[4, i])
        out[5, i] = out[4, i] + k * k * (d * d / (k + x[i]) + out[5, i])
        out[0, i] = -mean * share * (k + x[i]) * inverse
        out[1, i], out[2, i] = k * d, mean * share * d


EXACT = {
    "exponential": _exponential,
    "gamma": _gamma,
    "bernoulli": _binomial,
    "binomial": _binomial,
    "poisson": _poisson,
    "negative_binomial": _negative_binomial,
}
