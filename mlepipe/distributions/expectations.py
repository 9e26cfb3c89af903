"""Means and expected excesses of any distribution, as integrals of its tails.

They are smooth in the parameters, so that a profile can take their differences.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from mlepipe.arrays import Floats, Numbers

if TYPE_CHECKING:
    from mlepipe.distributions.base import Distribution

_KNOTS = np.array([1e-9, 1e-5, 0.02, 0.5, 0.98, 1 - 1e-5, 1 - 1e-9])
# Takahasi and Mori's rules: between two knots, and in logarithms from the last knot on.
_WAY = np.arange(-15, 16) / 5.5
_PLACES = special.expit(np.pi * np.sinh(_WAY))
_WEIGHTS = np.cosh(_WAY) * _PLACES * _PLACES[::-1]
_WEIGHTS /= _WEIGHTS.sum()
_OUT = np.arange(-12, 52) / 4
_LOG_REACH = np.pi / 2 * np.sinh(_OUT)
_LOG_WEIGHTS = _LOG_REACH + np.log(np.pi / 8 * np.cosh(_OUT))
_MEASURED = np.count_nonzero(_LOG_REACH < 150)  # further out, the tail goes on as a power
_MOST_TERMS, _MOST_CELLS = 1 << 20, 1 << 20


def mean_of(family: "Distribution", *params: Numbers) -> Floats:
    median = family.ppf(np.array(0.5), *params)
    if family.support.whole:
        has_floor = family.support.lower == 0
        least = 0 * median if has_floor else family.ppf(np.array(1e-17), *params)
        return least + family.excess(least, *params)
    return median + _beyond(family, median, 1, *params) - _beyond(family, median, -1, *params)


def excess_of(family: "Distribution", x: Floats, *params: Numbers) -> Floats:
    return _summed(family, x, *params) if family.support.whole else _beyond(family, x, 1, *params)


def _beyond(family: "Distribution", x: Floats, side: int, *params: Numbers) -> Floats:
    """The integral of the tail on one side of x. It works on side × x, so upwards."""
    x, *params = np.broadcast_arrays(side * x, *params)  # type: ignore[assignment]
    lead = (slice(None), *[None] * x.ndim)

    def log_tail(y: Floats) -> Floats:
        return family.log_above(y, *params) if side > 0 else family.log_up_to(-y, *params)

    knots = (side * family.ppf(_KNOTS[lead], *params))[::side]
    last, unit = np.maximum(knots[-1], x), (knots[-1] - knots[-2]) / 9
    kinks = [side * value for p, value in zip(family.parameters, params, strict=True) if p.kinked]
    knots = np.sort(np.clip([x, *knots, *kinks], x, last), axis=0)
    total = _far_tail(log_tail, last, unit, lead)
    for start, width in zip(knots, np.diff(knots, axis=0), strict=False):
        if (width > 0).any():
            heights = np.exp(log_tail(start + width * _PLACES[lead]))
            total = total + width * np.tensordot(_WEIGHTS, heights, 1)
    return total


def _far_tail(
    log_tail: Callable[[Floats], Floats], start: Floats, unit: Floats, lead: tuple
) -> Floats:
    near, far = np.split(_LOG_REACH, [_MEASURED])
    logs = np.fmax(log_tail(start + unit * np.exp(near)[lead]), -np.inf)
    power = np.nan_to_num((logs[-2] - logs[-1]) / (near[-1] - near[-2]), nan=np.inf)
    logs = np.concatenate([logs, logs[-1] - power * (far - near[-1])[lead]])
    total = unit * np.exp(logs + _LOG_WEIGHTS[lead]).sum(axis=0)
    return np.where(unit > 0, np.where(power > 1 + 1e-9, total, np.inf), 0 * unit)


def _summed(family: "Distribution", x: Floats, *params: Numbers) -> Floats:
    """The sum of the chances of exceeding x, x + 1 and so on, in ever longer runs."""
    x, *params = np.broadcast_arrays(x, *params)  # type: ignore[assignment]
    survival = partial(_survival, family, params)
    start = np.maximum(x, family.ppf(np.array(1e-17), *params))
    total, length, done = start - x, 32, 0
    while done < _MOST_TERMS:
        terms = survival(np.add.outer(np.arange(done, done + length), start))
        total, done = total + terms.sum(axis=0), done + length
        if not (terms[-1] * done > 1e-15 * total).any():
            return total
        length = max(min(done, _MOST_CELLS // max(x.size, 1)), 32)
    end = start + done - 0.5
    power = np.log2(survival(np.floor(end / 2)) / terms[-1])
    rest = np.where(power > 1 + 1e-5, end * terms[-1] / (power - 1), np.inf)
    return total + np.where(terms[-1] > 0, rest, 0.0)


def _survival(family: "Distribution", params: tuple[Numbers, ...], x: Floats) -> Floats:
    return np.exp(family.log_above(x, *params))
