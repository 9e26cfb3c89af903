"""How unlikely it is that a row equals the sum of some others by chance.

That is counted in decimal digits that agree: 3 = 1 + 2 has less than one, and
4111.2 = 2374.4 + 1736.8 more than four. Arrays have a row for each column of the table.
"""

from typing import NamedTuple

import numpy as np

from mlepipe.tables.thresholds import (
    AGREEING_SHARE,
    FEWEST_ROWS,
    LEAST_STEPS,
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
    usual: np.ndarray  # the median size, of a signed column only

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Scales":
        sample, last = np.sort(numbers), np.maximum(np.isfinite(numbers).sum(axis=1) - 1, 0)
        places = np.multiply.outer(last, np.linspace(0, 1, 5)).round().astype(int)
        low, lower, _, upper, high = np.nan_to_num(np.take_along_axis(sample, places, 1)).T
        # A total among the first rows must not widen the range.
        spreads = np.minimum(high - low, np.where(upper > lower, 4 * (upper - lower), np.inf))
        given, is_signed = np.nan_to_num(numbers), (low < 0) & (high > 0)
        usual = np.median(np.abs(given), axis=1) * is_signed
        return cls(sample, step_of(given), spreads, is_signed, usual)

    def take(self, columns: list[int] | slice) -> "Scales":
        return Scales(*(array[columns] for array in self))

    def times_seen(self, values: np.ndarray) -> np.ndarray:
        each = zip(self.sample, values, strict=True)
        return np.array([s.searchsorted(v, "right") - s.searchsorted(v) for s, v in each])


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


def _agree(
    value: np.ndarray, total: np.ndarray, terms: np.ndarray, scales: Scales, slack: float
) -> np.ndarray:
    size, step = np.abs(value), scales.steps[:, None]
    rounding = (size > ROUNDED_STEPS * step) * step * np.sqrt(np.maximum(terms - 1, 0))
    return (np.abs(total - value) <= slack * size + rounding) & (size > 0) & (terms > 0)


def sum_over(addends: np.ndarray, spans: np.ndarray) -> np.ndarray:
    through = np.insert(addends.cumsum(axis=-1), 0, 0, axis=-1)
    return np.asarray(through[..., spans[2]] - through[..., spans[1]])


def weigh_near(
    addends: np.ndarray, values: np.ndarray, spans: np.ndarray, scales: Scales, slack: float
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the spans (row, start, stop) that add up to their row, and the digits of each."""
    if len(addends) * AGREEING_SHARE > 1:  # most spans agree in too few columns to be gathered
        value, total = values[:, spans[0]], sum_over(addends, spans)
        agreeing = _agree(value, total, spans[2] - spans[1], scales, slack).sum(axis=0)
        spans = spans[:, agreeing >= AGREEING_SHARE * (value != 0).sum(axis=0)]
    rows, starts, stops = spans
    sizes, step = stops - starts, scales.steps[:, None]
    offsets = sizes.cumsum() - sizes
    parts = addends.take(np.arange(sizes.sum()) + np.repeat(starts - offsets, sizes), axis=1)
    value = values.take(rows, axis=1)

    def over_spans(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
        return np.asarray(operation.reduceat(terms, offsets, axis=1))

    total, terms = over_spans(np.add, parts), over_spans(np.add, (parts != 0).astype(int))
    size, largest = np.abs(value), over_spans(np.maximum, np.abs(parts))
    # Round numbers agree more easily: 300 = 100 + 200 says no more than 3 = 1 + 2. So do shares
    # and minutes, whatever their decimals: 91/60 = 31/60 + 1.
    unit = step * over_spans(np.gcd, np.minimum(np.abs(parts) / step, 2**62).round().astype(int))
    smallest = over_spans(np.fmin, np.where(parts != 0, np.abs(parts), np.nan))
    shares = np.array([largest, smallest]) / size
    unit = np.fmax(unit, size / _denominator(shares, step / size).max(axis=0))
    # A repeated amount, or a series that doubles, is the sum of its neighbours by its nature.
    to_whole, to_quarter = (
        over_spans(np.minimum, np.abs(parts - np.repeat(each, sizes, axis=1)))
        for each in (value, value / 4)
    )
    halves_again = (terms < FEWEST_ROWS) | _agree(value, value + to_quarter, terms, scales, EXACT)
    doubles = _agree(value, 2 * largest, terms, scales, EXACT) & halves_again
    unit[(to_whole <= EXACT * size) | doubles] = np.inf
    digits = _digits(value, total, terms, largest, unit, scales, slack)
    return spans[:, digits >= 0], digits[digits >= 0]


def weigh_far(
    value: np.ndarray, total: np.ndarray, terms: np.ndarray, scales: Scales
) -> np.ndarray:
    """The digits that each value is a sum, of which only the number of terms is known; else NaN."""
    unit = np.where(terms > 1, scales.steps[:, None], np.inf)
    largest = np.maximum(np.abs(total) / terms, (scales.spreads * scales.is_signed / 2)[:, None])
    return _digits(value, total, terms, largest, unit, scales, EXACT)


def _digits(
    value: np.ndarray,
    total: np.ndarray,
    terms: np.ndarray,
    largest: np.ndarray,
    unit: np.ndarray,
    scales: Scales,
    slack: float,
) -> np.ndarray:
    size, agrees = np.abs(value), _agree(value, total, terms, scales, slack)
    # Where signs are mixed, a sum near zero is no easier to hit than a usual value.
    odds = np.maximum(size, scales.usual[:, None]) / np.maximum(unit, 2 * np.abs(total - value))
    excess = size / largest - 1
    # One of a short list of prices is often the sum of others. To top many addends is rare.
    times, tells = scales.times_seen(value), agrees & (odds > 0)
    is_common = (times > 1) & (terms <= FEWEST_ROWS)
    odds = np.where(is_common, np.minimum(odds, scales.sample.shape[1] / times), odds)
    outlying = np.where(is_common, 1, np.maximum(terms * excess, 10**-SIGN))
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
    needed = np.maximum(compared * np.where(evidence >= SIGN, AGREEING_SHARE, 1), 1)
    # Merely to repeat a value makes a group of one only if that value is otherwise rare.
    is_rare = (agrees & (times <= 2) & (size >= LEAST_STEPS * scales.steps[:, None])).any(axis=0)
    # A sum of several rows that tells nothing by itself may still be a link in a chain.
    is_link = is_rare | (agrees & (terms >= FEWEST_ROWS)).any(axis=0)
    return np.where((agreeing >= needed) & ((telling > 0) | is_link), evidence, np.nan)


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
            self._last = float(values[-1])
            self._row = top + (last if rows is None else int(rows[last]))

    def row(self) -> int | None:
        if not self._is_short or self._count <= FEWEST_ROWS:
            return None
        with np.errstate(all="ignore"):
            pair = np.array([[self._last, self._total - self._last]])
            scales = Scales.of(pair)._replace(sample=pair[:, :0])
            digits = weigh_far(pair[:, :1], pair[:, 1:], np.array(self._count - 1), scales)
        return self._row if digits[0] >= SURE else None
