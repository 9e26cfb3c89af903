"""Which rows are the sum of their neighbours, and how unlikely that is by chance.

Evidence is counted in decimal digits that agree: 3 = 1 + 2 has less than one, and
4111.2 = 2374.4 + 1736.8 more than four. Arrays have a row for each column of the table.
"""

from typing import NamedTuple

import numpy as np

from mlepipe.statistics.compiling import patient_kernel
from mlepipe.tables.thresholds import (
    AGREEING_SHARE,
    FEWEST_ROWS,
    MATCHES_A_ROW,
    PARENT_EXCESS,
    ROUNDED_STEPS,
    SIGN,
    SURE,
)

EXACT = 1e-9  # of a sum, what adding doubles may cost
_SIGNIFICANT_DIGITS = 12


def step_of(numbers: np.ndarray) -> np.ndarray:
    """For each row of `numbers`, the largest power of ten that they are all multiples of."""
    largest = np.abs(numbers).max(axis=-1, initial=0)
    scale = 10.0 ** np.floor(np.log10(np.where(largest > 1e-200, largest, 1)))
    powers = scale[..., None] * 10.0 ** -np.arange(_SIGNIFICANT_DIGITS)
    multiples = numbers[..., None, :] / powers[..., None]
    exact = (np.abs(multiples - multiples.round()) <= 1e-14 * np.abs(multiples)).all(axis=-1)
    exact[..., -1] = True
    return np.take_along_axis(powers, exact.argmax(axis=-1)[..., None], -1)[..., 0]


class Scales(NamedTuple):
    """What the first rows show of each column's numbers."""

    sample: np.ndarray  # sorted
    steps: np.ndarray
    spreads: np.ndarray
    is_signed: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Scales":
        low, high = (f.reduce(numbers, axis=1, initial=np.nan) for f in (np.fmin, np.fmax))
        steps = step_of(np.nan_to_num(numbers))
        return cls(np.sort(numbers), steps, np.nan_to_num(high - low), (low < 0) & (high > 0))

    def take(self, columns: list[int] | slice) -> "Scales":
        return Scales(*(array[columns] for array in self))

    def times_seen(self, values: np.ndarray) -> np.ndarray:
        each = zip(self.sample, values, strict=True)
        return np.array([s.searchsorted(v, "right") - s.searchsorted(v) for s, v in each])


@patient_kernel
def _walk(
    addends: np.ndarray,
    values: np.ndarray,
    is_hinted: np.ndarray,
    way: int,
    reach: int,
    tolerance: tuple[float, float, float],
    is_signed: bool,
    found: np.ndarray,
) -> int:
    """Adds up the neighbours of each row, but for `reach` at either end, until they pass it.

    Lists the row with each distance at which the sum matched, and with 0 if it tops them all.
    """
    size, (step, rounded_from, slack) = values.size - 2 * reach, tolerance
    own, hinted = values[reach:], is_hinted[reach:]
    # Few rows match or top their next four, and that much can be seen of several rows at once.
    a, b = addends[reach + way :], addends[reach + 2 * way :]
    c, d = addends[reach + 3 * way :], addends[reach + 4 * way :]
    is_possible = np.empty(size, np.bool_)
    for i in range(size):
        value, two = abs(own[i]), abs(a[i]) + abs(b[i])
        three = two + abs(c[i])
        error = min(abs(two - value), abs(three - value), three + abs(d[i]) - value)
        is_near = error <= slack * value + (2 * step if value > rounded_from else 0.0)
        is_possible[i] = (value > 0) & (hinted[i] | (is_near & (value > 9 * step)))
    count = 0
    for i in range(size):
        if not is_possible[i]:
            continue
        value, any_sign = own[i], is_signed and hinted[i]
        rounding = step if abs(value) > rounded_from else 0.0
        total, mass, terms, most = 0.0, 0.0, 0, count + len(found) // values.size - 1
        for distance in range(1, reach + 1):
            addend = addends[reach + i + distance * way]
            if addend != 0:
                total, mass, terms = total + addend, mass + abs(addend), terms + 1
                allowed = slack * abs(value) + rounding * np.sqrt(terms - 1)
                if mass > abs(value) + allowed and not any_sign:
                    break
                if abs(total - value) <= allowed and count < most and (terms > 1 or hinted[i]):
                    found[count, 0], found[count, 1] = reach + i, distance
                    count += 1
        if mass <= abs(value):
            found[count, 0], found[count, 1] = reach + i, 0
            count += 1
    return count


@patient_kernel
def follow_running_sum(
    addends: np.ndarray, step: float, reach: int, state: np.ndarray, found: np.ndarray
) -> None:
    """Flags each row that is the sum of all since the last such row, if that is beyond `reach`.

    Where signs are mixed, a sum need not stand out. `state` carries the sum and its length.
    """
    total, length = state[0], state[1]
    for row in range(addends.size):
        if abs(addends[row] - total) < step / 2 + EXACT * abs(total) and length > reach:
            found[row], total, length = True, 0.0, 0.0
        else:
            total, length = total + addends[row], length + 1
    state[0], state[1] = total, length


def find_spans(
    addends: np.ndarray,
    values: np.ndarray,
    is_hinted: np.ndarray,
    scales: Scales,
    reach: int,
    slack: float = EXACT,
) -> tuple[np.ndarray, np.ndarray]:
    """(row, start, stop) of the spans that add up to a row in some column, and the outlying rows."""
    found = np.empty((addends.shape[1] * (MATCHES_A_ROW + 1), 2), np.int32)
    keys = [np.empty(0, int)]
    for column, step in enumerate(scales.steps.tolist()):
        lanes = addends[column], values[column], is_hinted
        tolerance = step, ROUNDED_STEPS * step, slack
        for way in (-1, 1) if slack == EXACT else (1,):
            count = _walk(*lanes, way, reach, tolerance, bool(scales.is_signed[column]), found)
            rows, distances = found[:count].T.astype(int)
            keys.append(rows << 32 | rows + way * distances)
    rows, other = np.divmod(np.unique(np.concatenate(keys)), 1 << 32)
    spans = np.array([rows, np.minimum(other, rows + 1), np.maximum(other + 1, rows)])
    return spans[:, other != rows], rows[other == rows]


def _denominator(ratio: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Of a fraction that is simpler than chance would give within `error`; else NaN."""
    found, rest = np.full_like(ratio, np.nan), ratio % 1
    previous, denominator = np.zeros_like(ratio), np.ones_like(ratio)
    while (is_open := np.isnan(found) & (denominator**2 * error < 10**-SURE)).any():
        multiple = ratio * denominator
        fits = is_open & (np.abs(multiple - multiple.round()) <= error * denominator)
        found[fits] = denominator[fits]
        whole, rest = np.divmod(1 / rest, 1)
        previous, denominator = denominator, whole * denominator + previous
    return found


def weigh_spans(
    addends: np.ndarray,
    values: np.ndarray,
    lengths: np.ndarray | None,
    spans: np.ndarray,
    scales: Scales,
    slack: float = EXACT,
) -> np.ndarray:
    """The digits of evidence that each row sums up its span; NaN where it does not.

    With `lengths`, an addend stands for that many rows.
    """
    rows, starts, stops = spans
    sizes, step = stops - starts, scales.steps[:, None]
    offsets = sizes.cumsum() - sizes
    places = np.arange(sizes.sum()) + np.repeat(starts - offsets, sizes)
    parts, value = addends.take(places, axis=1), values.take(rows, axis=1)
    length = 1 if lengths is None else np.maximum(lengths[places], 1)

    def over_spans(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
        return np.asarray(operation.reduceat(terms, offsets, axis=1))

    size, error = np.abs(value), np.abs(over_spans(np.add, parts) - value)
    terms = over_spans(np.add, (parts != 0) * length)
    rounding = (size > ROUNDED_STEPS * step) * step * np.sqrt(np.maximum(terms - 1, 0))
    agrees = (error <= slack * size + rounding) & (size > 0) & (terms > 0)
    # Of a run only the sum is known, which says little of its addends if their signs are mixed.
    unseen = (length > 1) * (scales.spreads * scales.is_signed / 2)[:, None]
    excess = size / over_spans(np.maximum, np.maximum(np.abs(parts) / length, unseen)) - 1

    # Round numbers agree more easily: 300 = 100 + 200 says no more than 3 = 1 + 2.
    units = np.where(length > 1, 1, np.minimum(np.abs(parts) / step, 2**62).round()).astype(int)
    odds = size / np.maximum(step * over_spans(np.gcd, units), 2 * error)
    if lengths is None:  # so do shares and minutes, whatever their decimals: 91/60 = 31/60 + 1
        odds[agrees] = np.fmin(
            odds[agrees], _denominator(1 / (excess + 1)[agrees], (step / size)[agrees])
        )
    # And so do the prices of a short list. But to be far above many addends is rare in itself.
    times = scales.times_seen(value)
    odds = np.where(times > 1, np.minimum(odds, scales.sample.shape[1] / times), odds)
    outlying = np.where(times > 1, 1, np.maximum(terms * excess, 10**-SIGN))

    # A repeated amount, or a series that doubles, is the sum of its neighbours by its nature.
    nearest = over_spans(np.minimum, np.abs(parts / length - np.repeat(value, sizes, axis=1)))
    is_doubled = (
        np.abs(excess - 1) * size <= 2 * step * (size > ROUNDED_STEPS * step) + EXACT * size
    )
    tells = agrees & (nearest > EXACT * size) & ~is_doubled
    # Columns in proportion to each other, such as a price with and without tax, count once.
    alike = (np.diff(np.sort(np.where(tells, excess, np.nan), axis=0), axis=0) < EXACT).sum(axis=0)
    telling, compared, agreeing = (each.sum(axis=0) for each in (tells, size > 0, agrees))
    digits, bonus = (np.log10(np.where(tells, each, 1)).sum(axis=0) for each in (odds, outlying))
    evidence = (digits * (telling - alike) + bonus) / np.maximum(telling, 1)
    evidence = np.maximum(evidence - np.log10(1 + compared - agreeing), 0)
    if slack != EXACT:
        # In a ranking, each row is nearly the sum of the next few, but not far above them.
        is_parent = agrees & (terms >= FEWEST_ROWS) & (excess > PARENT_EXCESS)
        return np.where(2 * is_parent.sum(axis=0) > compared, evidence, np.nan)
    needed = np.maximum(compared * np.where(telling, AGREEING_SHARE, 1), 1)
    return np.where(agreeing >= needed, evidence, np.nan)


class ClosingSum:
    """Finds the total that closes a column shorter than its table, from blocks of its values."""

    def __init__(self) -> None:
        self._total, self._count, self._last, self._row, self._is_short = 0.0, 0, 0.0, 0, False

    def take(self, top: int, rows: np.ndarray | None, values: np.ndarray) -> None:
        """`rows` count from `top`; None stands for all."""
        if not len(values):
            return
        self._is_short, last = bool(np.isnan(values[-1])), len(values) - 1
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isnan(total := values.sum()):
                given = np.flatnonzero(~np.isnan(values))
                last, values = int(given.max(initial=0)), values[given]
                total = values.sum()
        if len(values):
            self._total, self._count = self._total + float(total), self._count + len(values)
            self._last, self._row = (
                float(values[-1]),
                top + (last if rows is None else int(rows[last])),
            )

    def row(self) -> int | None:
        if not self._is_short or self._count <= FEWEST_ROWS:
            return None
        with np.errstate(all="ignore"):
            pair = np.array([[self._total - self._last, self._last]])
            lengths, span = np.array([self._count - 1, 1]), np.array([[1], [0], [1]])
            digits = weigh_spans(
                pair, pair, lengths, span, Scales.of(pair)._replace(sample=pair[:, :0])
            )
        return self._row if digits[0] >= SURE + SIGN else None
