"""Why a fit is bad, in plain words."""

import math

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.mixture import SUFFIX
from mlepipe.estimation.nonparametric import Steps
from mlepipe.phrases import brief
from mlepipe.results.verdict.checkpoints import Compared
from mlepipe.results.verdict.misfit import Misfit

_PILE, _LEAST_PILE = 4.0, 0.02  # times the share of any step nearby; and a share in itself
_KNOTS = 40
# By the width of a window in knots: what chance gives to the depth of a valley, in deviations.
_VALLEY_CHANCE = {2: 4.8, 4: 3.8, 8: 2.7, 12: 1.6}
_APART = 1.5  # interquartile ranges


def causes(comparison: Compared | None, misfit: Misfit, groups: np.ndarray) -> list[str]:
    """For each of these groups, all of which misfit."""
    gaps = [
        f"a fitted probability is off by up to {_points(gap)}"
        for gap in misfit.gap[groups].tolist()
    ]
    if comparison is None or not len(groups):
        return gaps
    steps, n = comparison.steps, comparison.n[groups]
    knots = _quantiles(steps, groups, (np.arange(_KNOTS + 1) + 0.5) / (_KNOTS + 1))
    valleys, piles = _valleys(knots, n), _piles(comparison)
    if comparison.fitted.distribution.name.endswith(SUFFIX):  # it has humps of its own
        valleys[:] = np.nan
    apart = _apart(comparison, groups, knots)
    tails = [
        (_tail_words(comparison, groups, side), degrees[groups])
        for side, degrees in (("upper", misfit.upper_tail), ("lower", misfit.lower_tail))
    ]
    found = []
    for place, group in enumerate(groups.tolist()):
        shape = piles.get(group) or apart.get(group)
        if not shape and not math.isnan(valley := valleys[place]):
            spread = knots[place, -1] - knots[place, 0]
            shape = f"the values form two humps or more, which part near {brief(valley, spread)}"
        off = [words[place] for words, degrees in tails if degrees[place] and words[place]]
        # A light tail is mostly the fit's answer to some other fault.
        tail = next(
            (words for words in off if "heavier" in words), "" if shape or not off else off[0]
        )
        found.append(", and ".join(filter(None, [shape, tail])) or gaps[place])
    return found


def _points(gap: float) -> str:
    return f"{100 * gap:.0f} percentage points" if gap >= 0.015 else "1 percentage point"


def _quantiles(steps: Steps, groups: np.ndarray, q: Floats) -> Floats:
    """By group and q; NaN where the data does not say. A step is spread over the room that is
    nearer to it than to its neighbours, but no further than to the nearer of them."""
    before = np.where(steps.is_first, np.inf, steps.low - np.roll(steps.high, 1))
    after = np.where(steps.is_last, np.inf, np.roll(before, -1))
    room = np.nan_to_num(np.minimum(before, after) / 2, posinf=0.0)
    at = (2 * steps.group + steps.after).searchsorted(2 * groups[:, None] + q - 1e-9)
    at = np.minimum(at, len(steps.group) - 1)
    way = (q - steps.before[at]) / (steps.after - steps.before)[at]
    x = (steps.low - room)[at] + way * (steps.high - steps.low + 2 * room)[at]
    return np.where(
        (steps.group[at] == groups[:, None]) & (way <= 1.001) & np.isfinite(x), x, np.nan
    )


def _valleys(knots: Floats, n: Floats) -> Floats:
    """Where the values are much sparser than somewhere on either side, or else NaN.

    Humps of positive values may show only among their logarithms.
    """
    found, depth = np.full(len(n), np.nan), np.ones(len(n))
    for scale in (knots, np.log(knots)):
        for width, deviations in _VALLEY_CHANCE.items():
            room = scale[:, width:] - scale[:, :-width]
            left = np.fmin.accumulate(room, axis=1)
            right = np.fmin.accumulate(room[:, ::-1], axis=1)[:, ::-1]
            # The logarithm of the room that m values take has a deviation of 1/√m.
            chance = np.maximum(deviations / np.sqrt(n * width / _KNOTS), np.log(1.5))
            own = np.nan_to_num(np.log(room / np.maximum(left, right))) / chance[:, None]
            rows, at = np.arange(len(n)), own.argmax(axis=1)
            middle = (scale[rows, at] + scale[rows, at + width]) / 2
            middle = middle if scale is knots else np.exp(middle)
            found = np.where(own[rows, at] > depth, middle, found)
            depth = np.maximum(depth, own[rows, at])
    return found


def _apart(comparison: Compared, groups: np.ndarray, knots: Floats) -> dict[int, str]:
    """The few values that lie beyond a wide gap: for positive ones, wide among their logarithms."""
    steps, _, n = comparison
    first, third = np.full((2, len(n)), np.nan)
    first[groups], third[groups] = knots[:, _KNOTS // 4], knots[:, -1 - _KNOTS // 4]
    first, third, start, stop = first[steps.group], third[steps.group], steps.high, steps.low
    stop = np.where(steps.is_last, np.nan, np.roll(stop, -1))
    share = np.minimum(steps.after, 1 - steps.after)
    by_ratio = np.log(stop / start) / np.log(third / first)
    width = np.where((first > 0) & (start > 0), by_ratio, (stop - start) / (third - first))
    at = np.flatnonzero((width > _APART) & (third > first) & (share > 0.001) & (share < 0.25))
    found = {}
    for step in at[share[at].argsort()].tolist():
        count, gap = round(share[step] * n[steps.group[step]]), stop[step] - start[step]
        side = (
            f"above the rest, at {brief(stop[step], gap / 100)} or more"
            if steps.after[step] > 0.5
            else f"below the rest, at {brief(start[step], gap / 100)} or less"
        )
        values = f"{count:,} values lie" if count > 1 else "1 value lies"
        found[int(steps.group[step])] = f"{values} far {side}"
    return found


def _piles(comparison: Compared) -> dict[int, str]:
    """Each group's largest share on a single value, if the fit and the values nearby have none."""
    steps, fitted, n = comparison
    share, whole = steps.after - steps.before, fitted.distribution.support.whole
    nearby = np.zeros(len(share))
    for shift in (-2, -1, 1, 2):
        is_own = np.roll(steps.group, shift) == steps.group
        nearby = np.maximum(nearby, np.roll(share, shift) * is_own)
    is_pile = (share > _PILE * nearby) & (share >= _LEAST_PILE) & (share * n[steps.group] >= 5)
    # A cell may hold a few more values beside the pile.
    is_pile &= (steps.high - steps.low <= 0.02 * abs(steps.high) + whole) & np.isfinite(steps.high)
    at = np.flatnonzero(is_pile)
    if whole:
        own = fitted.at(steps.group[at])
        at = at[share[at] > 1.2 * (own.cdf(steps.high[at]) - own.cdf(steps.low[at]))]
    found, is_first, is_last = {}, steps.is_first, steps.is_last
    for step in at[share[at].argsort()].tolist():
        place = "the lowest value, " * int(is_first[step]) or "the highest value, " * int(
            is_last[step]
        )
        value = steps.low[step] if is_first[step] and not whole else steps.high[step]
        found[int(steps.group[step])] = (
            f"{share[step]:.0%} of the values pile up at {place}{brief(value, abs(value) / 1e4)}"
            + ", which may be a limit" * bool(place and value)
        )
    return found


def _tail_words(comparison: Compared, groups: np.ndarray, side: str) -> list[str]:
    """With the percentage point of that tail which is off by most."""
    steps, fitted, n = comparison
    tail = np.array([0.05, 0.01, 0.001])
    q = 1 - tail if side == "upper" else tail
    at = (2 * steps.group + steps.after).searchsorted(2 * groups[:, None] + q - 1e-9)
    at = np.minimum(at, len(steps.group) - 1)
    seen = np.where(steps.after[at] >= q - 1e-9, steps.high[at], np.nan)
    expected = fitted.at(groups).ppf(q[:, None]).T
    own = fitted.at(groups).cdf(seen.T).T
    off = abs(np.log(np.maximum(1 - own if side == "upper" else own, 1e-9) / tail))
    is_known = (steps.group[at] == groups[:, None]) & np.isfinite(seen) & (seen != expected)
    is_known &= n[groups, None] * tail >= [0, 0.2, 1]
    best = np.where(is_known, np.minimum(off, 1) * [1, 1.5, 0.7], -1).argmax(axis=1)
    found = []
    for row, level in enumerate(best.tolist()):
        data, fit = float(seen[row, level]), float(expected[row, level])
        weight = "heavier" if (data > fit) == (side == "upper") else "lighter"
        apart = abs(data - fit) / 10
        which = " above 0" * fitted.distribution.support.has_atom
        found.append(
            f"the {side} tail is {weight} than fitted: the {100 * q[level]:g}% point of the values"
            f"{which} is {brief(data, apart)}, not {brief(fit, apart)}"
            if is_known[row, level]
            else ""
        )
    return found
