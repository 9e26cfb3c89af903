"""Numbers that are no observations: missing-value codes, and a single impossible value."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.support import REALS
from mlepipe.estimation.nodes import leaving_out
from mlepipe.estimation.observations import Observations
from mlepipe.selection.names import hints
from mlepipe.sources.base import Kind, Stray
from mlepipe.sources.order import observed_quantiles
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.bins import Bins
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, read_only
from mlepipe.statistics.extent import EXTENT, ExtentSummary
from mlepipe.statistics.moments import MOMENTS

Finder: TypeAlias = Callable[[Sample, Sequence[Hashable]], dict[int, list[Stray]]]

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 11) for part in range(4)]
# Surveys number their reasons for a missing answer down from the nines, or repeat another digit.
_NEIGHBOURS = [
    float(text)
    for size in range(2, 7)
    for text in ("9" * (size - 1) + "8", "9" * (size - 1) + "7", "8" * size, "7" * size)
]
_FILLS = [32767, 32768, 65535, 2**31 - 1, 2**31, 1e20, 1e30, 1e36, 9.96921e36, 3.4028235e38, 999.25]
_SMALL = [-1, -2, -3, -7, -8, -9]
_WRITTEN = np.array(
    [sign * c for c in (*_NINES, *_NEIGHBOURS, *_FILLS) for sign in (1, -1)] + _SMALL
)
_SINGLE = _WRITTEN[(_WRITTEN % 1 != 0) | (abs(_WRITTEN) >= 1e20)].astype(np.float32)
CODES = np.unique(np.append(_WRITTEN, _SINGLE))
LEAST_AROUND = 20  # the other values that it takes to call one impossible, or 98 a code


def without_strays(sample: Sample, finders: Sequence[Finder] = ()) -> Sample:
    """Of a whole column. Without `finders`, by all of them."""
    for find in finders or FINDERS if sample.kind is Kind.NUMBERS and not sample.unit else ():
        if found := find(sample, [sample.name]):
            sample = leaving_out(sample, found[0])
    return sample


def codes_in(sample: Sample, names: Sequence[Hashable]) -> dict[int, list[Stray]]:
    """By group, each of which is a whole column: the usual codes that lie apart from the rest."""
    extent = sample[EXTENT]
    asked = np.flatnonzero((_is_code(extent.low) | _is_code(extent.high)) & (extent.n > 0))
    if not len(asked):
        return {}
    rest, like_prices, counts = sample[_Codes(Observations(sample.binding, REALS))]
    found = {}
    for group in asked.tolist():
        own = ExtentSummary(*(field[group] for field in rest))
        present = np.flatnonzero(counts[group] > 0)
        values, times = CODES[present], np.rint(counts[group, present])
        if not own.n:  # all are like codes, as in a column of 1 and −1
            continue
        is_code = _below(values, times, own, names[group]) | _above(values, times, own)
        is_code &= (values < 0) | (2 * like_prices[group] < own.n)
        if is_code.any():
            found[group] = [
                Stray(value, _code_note(value, int(count)))
                for value, count in zip(values[is_code].tolist(), times[is_code], strict=True)
            ]
    return found


def _is_code(x: Floats) -> Mask:
    return CODES.take(CODES.searchsorted(x), mode="clip") == x


def _below(values: Floats, times: Floats, rest: ExtentSummary, name: Hashable) -> Mask:
    is_small, span = np.isin(values, _SMALL), rest.high - rest.low
    low = min([rest.low, *values[is_small]])
    is_far = low - values > span * np.where((values > -100) & (times == 1), 3, 1)
    found = ~is_small & (values < 0) & (is_far | ((low >= 0) & ((values < -900) | (times > 1))))
    if rest.low < 0 or not span or not is_small.any() or hints(name).signed:
        return found
    # Small codes must not continue the values, as those of a scale from −2 to 2 would.
    nearest, count = values[is_small].max(), times[is_small].sum()
    if rest.fractional:
        is_apart = count > 1 or (rest.low > 0 and rest.low - nearest > span / 4)
    else:
        is_apart = rest.low >= 1 or (nearest <= -7 and (count > 1 or -nearest > span))
        is_apart |= is_small.sum() == 1 and span >= 10 and count >= max(5, 3 * rest.zeros)
    is_scale = np.isin([-1, -2], values).all() and rest.high == -values[is_small].min()
    return found | (is_small & is_apart & ~is_scale)


def _above(values: Floats, times: Floats, rest: ExtentSummary) -> Mask:
    """A single 99 may well be a count, so it must lie further out than a repeated or longer one."""
    gap, span = values - rest.high, rest.high - rest.low
    is_far = (gap > span) & ((times > 1) | (gap > np.where(values < 100, 3, 1) * abs(rest.high)))
    is_far &= (values > 0) & ((span > 0) | (values > 900))
    # Few values say little of their range, and two of 98 may well lie beyond it.
    is_clear = (rest.n >= LEAST_AROUND) | (gap > 3 * abs(rest.high))
    is_plain = ((times > 1) & is_clear) | ~np.isin(values, _NEIGHBOURS)
    return is_far & (is_plain | (is_far & is_plain).any())


def _code_note(value: float, count: int) -> str:
    text = f"{value:.7g}" if value % 1 or abs(value) > 1e15 else f"{value:.0f}"
    values = f"{count:,} values" if count > 1 else "1 value"
    return f"Left out as a missing-value code: {text} ({values})."


class _Codes(Statistic):
    """How often each code occurs, where the other values lie, and how many of those end in 9."""

    is_remembered = False

    def __init__(self, observations: Observations) -> None:
        self.observations = observations

    def reduce(self, block: Block) -> tuple[Floats, Floats]:
        block = block.counted()
        x, size = as_doubles(block.x), len(CODES) + 2
        is_code = _is_code(x)
        if self.observations.binding.is_censored:  # a limit of 999 is no code, but −999 is
            is_code &= np.equal(*self.observations.seen(block)) | (x < 0)
        ends_in_9 = (x % 10 == 9) | (np.rint(100 * x) % 100 == 99)
        place = np.where(is_code, CODES.searchsorted(x) + 2, ends_in_9)
        counts = np.bincount(block.groups * size + place, block.weights, block.n_groups * size)
        rest = block.replace(x=read_only(np.where(is_code, np.nan, x)))
        return EXTENT.reduce(rest), counts.reshape(-1, size).astype(float)

    def merge(self, earlier: Sequence[Floats], later: Sequence[Floats]) -> tuple[Floats, Floats]:
        return EXTENT.merge(earlier[0], later[0]), earlier[1] + later[1]

    def widen(self, state: Sequence[Floats], n_groups: int) -> Sequence[Floats]:
        return state  # a stream is asked about whole columns only

    def finish(self, state: Sequence[Floats]) -> tuple[ExtentSummary, Floats, Floats]:
        return EXTENT.finish(state[0]), state[1][:, 1], state[1][:, 2:]


def impossible_in(sample: Sample, names: Sequence[Hashable]) -> dict[int, list[Stray]]:
    """By group, the one value that alone would make positive amounts into another kind."""
    extent = sample[EXTENT]
    n, low = extent.n, extent.low
    asked = (n > LEAST_AROUND) & (extent.high > 0) & ((low < 0) | (low == 0) & (extent.zeros == 1))
    asked &= np.isfinite(extent.high - low) & sample.binding.is_complete
    if not asked.any():
        return {}
    start = np.where(asked, np.nextafter(low, np.inf), np.nan)
    rest = sample[Bins(start[:, None], extent.high[:, None], 1)]
    least = rest.low[:, 0, 0]
    asked &= (least >= 0) & (abs(n - 1 - rest.weight[:, 0, 0]) < 1e-6)
    asked &= [not hints(name).signed for name in names]
    if not asked.any():
        return {}
    tenth, median = observed_quantiles(sample, [0.1, 0.5], asked, 0.01)
    is_far = least - low > 3 * (tenth - least)
    # Values that crowd against 0, and cross it only once, have their end there.
    is_crowded = (sample[MOMENTS].sd > 0.9 * sample[MOMENTS].mean) & (n >= 50)
    asked &= np.where(low < 0, is_far | is_crowded, is_far & (2 * least > median + 1e-9 * median))
    asked &= (low < 0) | (extent.fractional > 0) | (least > 3)  # a count may be 0
    found = {}
    for group in np.flatnonzero(asked).tolist():
        others = "above 0" if least[group] > 0 else "0 or more"
        note = f"Left out as impossible: {low[group]:.7g}, since all other values are {others}."
        found[group] = [Stray(float(low[group]), note)]
    return found


FINDERS: tuple[Finder, ...] = (codes_in, impossible_in)
