"""Whether the body or a tail differs from the data by more than chance and more than matters."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.estimation.ranges import greatest
from mlepipe.results.verdict.checkpoints import LUMPY, Checkpoints, Compared

NONE, SLIGHT, GROSS = range(3)

# What chance gives about once in fifty: to Anderson and Darling's statistic, by the number of
# smooth parameters that were estimated, and to the largest deviance of any checkpoint.
_OVERALL_CHANCE = np.array([3.3, 1.8, 1.05, 0.9, 0.8, 0.7])
_LOCAL_CHANCE = 3.4**2
# A fit follows much of the noise of complete rows, but little of what censoring and truncation add.
_ADDED_OVERALL, _ADDED_LOCAL = 2.5, 1.3
_BEYOND_DOUBT = 1.5  # times those, which chance gives about once in a thousand
# Two humps bend the gaps into a wave, which is sought apart since the overall statistic is slow to
# see it. It has one period where a spread was estimated, and two under a uniform.
_ONE_WAVE_CHANCE, _TWO_WAVES_CHANCE = 0.19, 0.115

# What matters: slightly, and grossly.
_GAPS = (0.02, 0.05)  # between the two distribution functions
_ODDS = (1.3, 2.0)  # between the two probabilities of a tail
_SHIFTS = (0.1, 0.33)  # of a tail's quantile, as a share of its distance from the median or from 0
_TAIL, _FAR_TAILS = 0.1, (0.001, 0.005)  # a tail starts at the first, and ends at the others
_POINT, _POINT_LEVEL, _POINT_LEAST_N = 0.01, 0.005, 250  # the 1% and 99% points' own intervals


class Misfit(NamedTuple):
    """By group: NONE, SLIGHT or GROSS for each part."""

    body: np.ndarray
    lower_tail: np.ndarray
    upper_tail: np.ndarray
    gap: Floats  # the largest between the two distribution functions
    points_outside: np.ndarray  # of the 1% and 99% points, outside the data's 99% intervals

    @property
    def rank(self) -> np.ndarray:
        """The lower the better. Between fits of one verdict, the two points decide."""
        return 3 * self.worst + self.points_outside

    @property
    def worst(self) -> np.ndarray:
        return np.maximum(self.body, np.maximum(self.lower_tail, self.upper_tail))


def misfit_at(points: Checkpoints, n_smooth: np.ndarray, comparison: Compared | None) -> Misfit:
    group, n_groups, deviance = points.group, len(n_smooth), points.deviance()
    overall, gap = _overall(points, deviance, n_smooth), _largest_gap(points, deviance, n_groups)
    if points.added.any():
        points = points.leniently()
        deviance = points.deviance() / (1 + _ADDED_LOCAL * points.added)
    gaps = abs(points.seen - points.fitted)
    body, tails = np.zeros(n_groups, int), np.zeros((2, n_groups), int)

    def mark(own: Checkpoints, degree: int) -> None:
        tails[1 * (own.seen + own.fitted > 1), own.group] = degree

    is_outside = np.zeros((2, n_groups), bool)
    if (is_far := (deviance > 4) & (points.n >= _POINT_LEAST_N)).any():
        own = _with_point_outside(points.select(is_far))
        is_high = own.seen + own.fitted > 1
        is_outside[1 * is_high, own.group] = True
        mark(_shifted(own, comparison, np.where(is_high, 1 - _POINT, _POINT), _SHIFTS[-1]), SLIGHT)
    for degree, certainty in ((SLIGHT, 1.0), (GROSS, _BEYOND_DOUBT)):
        body[(overall > certainty) & (gap > _GAPS[degree - 1])] = degree
        if (is_clear := deviance > certainty * _LOCAL_CHANCE).any():
            body[group[is_clear & (gaps > _GAPS[degree - 1])]] = degree
            mark(_with_tail_off(points.select(is_clear), comparison, degree), degree)
    return Misfit(body, tails[0], tails[1], gap, is_outside.sum(axis=0))


def _overall(points: Checkpoints, deviance: Floats, n_smooth: np.ndarray) -> Floats:
    """By group, the misfit along the whole range, as a multiple of what chance gives."""
    group, widths, noise = points.group, _widths(points), 1 + _ADDED_OVERALL * points.added
    chance = _OVERALL_CHANCE[np.minimum(n_smooth, len(_OVERALL_CHANCE) - 1)]
    waves = np.select([n_smooth >= 2, n_smooth == 0], [1, -2])
    wave = np.sin(2 * np.pi * waves[group] * points.fitted) * np.sqrt(points.n / noise)
    hollow = np.bincount(group, widths * wave * (points.seen - points.fitted), len(waves))
    return np.maximum(
        np.bincount(group, widths * deviance / noise, len(waves)) / chance,
        hollow / np.where(waves == 1, _ONE_WAVE_CHANCE, _TWO_WAVES_CHANCE),
    )


def _largest_gap(points: Checkpoints, deviance: Floats, n_groups: int) -> Floats:
    """Where few rows are at risk, a wide gap says nothing of the size of the misfit. Where the
    whole estimate is lumpy, the gap is taken as that of a smooth wave with the same mean."""
    group, gaps = points.group, abs(points.seen - points.fitted)
    is_telling = deviance > 1 + _ADDED_LOCAL * points.added
    gap = np.maximum(greatest(group, gaps * is_telling, n_groups), 0)
    if not points.added.any():
        return gap
    widths = _widths(points)
    is_lumpy = np.bincount(group, widths * (points.added > LUMPY), n_groups) > 0.5
    wave = np.pi / 2 * np.bincount(group, widths * gaps, n_groups)
    return np.where(is_lumpy, np.minimum(gap, wave), gap)


def _widths(points: Checkpoints) -> Floats:
    """The fitted probability that each checkpoint stands for."""
    is_new = np.diff(points.group, prepend=-1) > 0
    before = np.where(is_new, 0.0, np.roll(points.fitted, 1))
    after = np.where(np.roll(is_new, -1), 1.0, np.roll(points.fitted, -1))
    return (after - before) / 2


def _tails(points: Checkpoints) -> tuple[Floats, Floats]:
    """The data's and the fit's probability of the nearer tail."""
    is_low = points.seen + points.fitted < 1
    seen, fitted = (np.where(is_low, p, 1 - p) for p in (points.seen, points.fitted))
    return seen, fitted


def _with_point_outside(points: Checkpoints) -> Checkpoints:
    """Those that show the fit's 1% or 99% point outside the data's 99% interval for it."""
    (seen, fitted), size = _tails(points), points.n / (1 + _ADDED_LOCAL * points.added)
    count, expected = np.rint(seen * size), _POINT * size
    too_few = (count == 0) & (size >= _POINT_LEAST_N)
    too_few |= special.pdtr(count, expected) < _POINT_LEVEL
    too_many = special.pdtrc(count - 1, expected) < 2 * _POINT_LEVEL
    return points.select(np.where(fitted > _POINT, too_few, too_many))


def _with_tail_off(points: Checkpoints, comparison: Compared | None, degree: int) -> Checkpoints:
    """Both a tail's probability and its quantile must be off."""
    tails, end, odds = _tails(points), _FAR_TAILS[degree - 1], _ODDS[degree - 1]
    least, most = np.minimum(*tails), np.maximum(*tails)
    points = points.select((least < _TAIL) & (most > end) & (most > odds * least))
    level = points.seen.clip(end / odds, 1 - end / odds)  # nothing counts beyond a tail's end
    return _shifted(points, comparison, level, _SHIFTS[degree - 1])


def _shifted(
    points: Checkpoints, comparison: Compared | None, level: Floats, shift: float
) -> Checkpoints:
    """Those from which the fit's quantile at `level` lies further than the `shift`."""
    if comparison is None or not len(level):
        return points
    steps = comparison.steps
    halves = (steps.before < 0.5) & (steps.after >= 0.5)
    median, is_positive = np.zeros(len(steps.lower)), np.ones(len(steps.lower), bool)
    median[steps.group[halves]] = np.where(np.isinf(steps.high), steps.low, steps.high)[halves]
    is_positive[steps.group[steps.high < 0]] = False
    distance = abs(points.x - median[points.group])
    distance = np.where(is_positive[points.group], np.minimum(distance, abs(points.x)), distance)
    towards = np.sign(level - points.fitted)
    reached = comparison.fitted.at(points.group).cdf(points.x + towards * shift * distance)
    return points.select(towards * (level - reached) > 0)
