"""Evidence that a row is the sum or the mean of other rows, and not alike by chance.

Evidence is counted in decimal digits that agree: 3 = 1 + 2 has half a digit of it, and
4111.2 = 2374.4 + 1736.8 more than four.
"""

from collections.abc import Iterator

import numpy as np

_ROUNDING_DIGITS = 2.5  # a sum that is off by rounding counts only if this many digits agree
_LONGEST_GROUP = 4096
MOST_CHILDREN = 60
_COLUMNS_SCREENED = 6
_HIDDEN_SHARE = 0.15  # of a parent, that its children may fall short by


class Sums:
    """The numbers of a table's rows, of which those that are set aside add up to nothing."""

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = numbers
        self._addends = _zero_for_nan(numbers)
        self._is_aside = np.zeros(len(numbers), bool)
        self.step = _steps(numbers)

    def set_aside(self, rows: int | list[int]) -> None:
        self._addends[rows], self._is_aside[rows] = 0, True

    def put_back(self, row: int) -> None:
        self._addends[row], self._is_aside[row] = _zero_for_nan(self.numbers[row]), False

    def of_sum(self, row: int, start: int, stop: int, fewest: int = 2) -> float:
        """Evidence that `row` adds up the rows from `start` to `stop`."""
        value, addends = self.numbers[row], self._addends[start:stop]
        size = np.abs(value)
        error = np.abs(np.einsum("rc->c", addends) - value)
        compared = size > 0
        if not (error <= self.step * np.sqrt(len(addends)) + 1e-9 * size)[compared].any():
            return 0.0
        count = (addends != 0).sum(axis=0)
        with np.errstate(all="ignore"):
            step = _steps(np.vstack([value, addends[:50]]))
            digits = np.log10(size / np.maximum(step, 2 * error))
            # To be many times the largest addend is evidence too.
            outlying = np.clip((size / np.abs(addends).max(axis=0) - 2) / 2, 0, 3)
        rounded = (error <= self.step * np.sqrt(count)) & (digits >= _ROUNDING_DIGITS)
        agrees = compared & (count >= fewest) & (rounded | (error <= 1e-9 * size))
        if not agrees.any() or 4 * agrees.sum() < compared.sum():
            return 0.0
        doubt = min(1.5, 0.5 * (compared & ~agrees).sum())
        return max(0.1, float((digits + outlying)[agrees].sum()) - doubt)

    def is_at_least_sum(self, row: int, start: int, stop: int) -> bool:
        """Whether `row` is about as large as three or more rows together, in most columns."""
        part, value = self._addends[start:stop], self.numbers[row]
        # Subtotals among the rows inflate their sum, so far above the largest will do as well.
        enough = np.minimum(0.9 * part.sum(axis=0), 2 * part.max(axis=0, initial=0))
        large = (value >= enough) & ((part > 0).sum(axis=0) >= 3)
        return bool(2 * large.sum() > np.isfinite(value).sum())

    def tops_those_above(self, row: int) -> bool:
        """Whether `row` is larger than each of the rows just above it, in most columns."""
        above = self._addends[max(row - 5, 0) : row].max(axis=0, initial=0)
        return bool(2 * (self.numbers[row] > above).sum() > np.isfinite(self.numbers[row]).sum())

    def of_statistic(self, row: int, start: int, stop: int, *, mean_only: bool = False) -> float:
        """Evidence that, in every column, `row` is a usual statistic of the given rows."""
        digits = []
        for column in np.flatnonzero(np.isfinite(self.numbers[row])):
            value, part = self.numbers[row, column], self.numbers[start:stop, column]
            part = part[np.isfinite(part) & ~self._is_aside[start:stop]]
            with np.errstate(all="ignore"):
                if len(part) < 2 or not 0 < (spread := np.ptp(part)) < np.inf:
                    continue
                statistics = [part.mean()]
                if not mean_only:
                    deviations = [part.std(ddof=0), part.std(ddof=1)]
                    statistics += [*np.quantile(part, [0, 0.5, 1]), len(part)]
                    statistics += [*deviations, *np.square(deviations)]
                error = np.nanmin(np.abs(np.array(statistics) - value))
            step = _steps(np.array([[value]]))[0]
            if not error <= 0.51 * min(step, self.step[column]):
                return 0.0
            digits.append(max(0.1, np.log10(spread / min(step, self.step[column]))))
        return float(sum(digits))

    def ends_of_children(self, start: int, stop: int) -> dict[int, int]:
        """For rows from `start` to `stop`, where three or more end that may add up to them."""
        columns = np.flatnonzero(self._addends.any(axis=0))[:_COLUMNS_SCREENED]
        part = self._addends[start : stop + MOST_CHILDREN, columns]
        rows = np.arange(stop - start)[:, None]
        lasts = np.minimum(rows + np.arange(3, MOST_CHILDREN + 1), len(part) - 1)
        children = np.cumsum(part.any(axis=1))
        children = children[lasts] - children[rows]
        agreeing = np.zeros(lasts.shape)
        parents = _zero_for_nan(self.numbers[start:stop, columns]).T[:, :, None]
        for sums, value, step in zip(
            part.cumsum(axis=0).T, parents, self.step[columns], strict=True
        ):
            error, size = np.abs(sums[lasts] - (sums[rows] + value)), np.abs(value)
            is_exact = error <= 1e-9 * size
            # Exact sums outrank rounded ones, so that a small last child is not cut off.
            agreeing += (is_exact | ((error <= 3 * step) & (size > 300 * step))) + is_exact / 100
        agreeing[children < 3] = 0
        found = np.flatnonzero(3 * agreeing.max(axis=1) > 2 * len(columns))
        ends = lasts[found, agreeing[found].argmax(axis=1)] + 1
        return dict(zip((found + start).tolist(), (ends + start).tolist(), strict=True))

    def near_sums(self, start: int, stop: int) -> list[int]:
        """Rows that divide up those from `start` to `stop`, each nearly the sum of its share."""
        parents = []
        while start < stop:
            value = self._addends[start]
            below, value = self._addends[start + 1 : stop, value != 0], value[value != 0]
            fits = 2 * (np.cumsum(below, axis=0) <= 1.02 * value).sum(axis=1) > len(value)
            children = below[: np.append(fits, False).argmin()]
            if children.any(axis=1).sum() < 3:
                return []
            is_near = np.abs(children.sum(axis=0) - value) <= _HIDDEN_SHARE * value
            # In a ranking, each row is nearly the sum of the next few, but not far above them.
            if 2 * (is_near & (value > 1.5 * children.max(axis=0))).sum() <= len(value):
                return []
            parents.append(start)
            start += 1 + len(children)
        return parents

    def running_sums(self, start: int, stop: int, direction: int) -> Iterator[tuple[int, int, int]]:
        """Rows that may add up their neighbours since the last summary: (row, start, stop).

        Direction 1 looks for sums under their addends, -1 for sums over them. A row that the
        caller sets aside starts a new group.
        """
        order = range(start, stop)[::direction]
        window = 64
        while len(order) > 2:
            seen = order[:window]
            part = self._addends[min(seen[0], seen[-1]) :][: len(seen)][::direction]
            error = np.abs(np.cumsum(part, axis=0) - 2 * part)
            slack = np.where(np.abs(part) > 300 * self.step, 3 * self.step, 0)
            agrees = (error <= slack + 1e-9 * np.abs(part)) & (part != 0)
            likely = agrees.any(axis=1) & (4 * agrees.sum(axis=1) >= (part != 0).sum(axis=1))
            for place in (np.flatnonzero(likely[2:])[:10] + 2).tolist():
                row = seen[place]
                yield (row, seen[0], row) if direction > 0 else (row, row + 1, seen[0] + 1)
                if self._is_aside[row]:
                    order, window = order[place + 1 :], 64
                    break
            else:
                if window >= min(len(order), _LONGEST_GROUP):
                    return
                window *= 8


def _zero_for_nan(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers), 0.0, numbers)


def _steps(numbers: np.ndarray) -> np.ndarray:
    """For each column, the largest power of ten that its first values are multiples of."""
    sample = _zero_for_nan(numbers[:50])
    largest = np.abs(sample).max(axis=0, initial=0)
    scale = 10.0 ** np.floor(np.log10(np.clip(largest, 1e-200, None)))
    powers = scale * 10.0 ** -np.arange(12)[:, None]
    multiples = sample / powers[:, None, :]
    exact = (np.abs(multiples - np.round(multiples)) <= 1e-13 * np.abs(multiples)).all(axis=1)
    exact[-1] = True
    return powers[exact.argmax(axis=0), np.arange(len(scale))]


def closes_with_sum(values: np.ndarray) -> int | None:
    """The place of the total that closes a column shorter than its table, if there is one."""
    if not np.isnan(values[-1]):
        return None
    filled = np.flatnonzero(~np.isnan(values))
    if len(filled) < 4:
        return None
    last = int(filled[-1])
    with np.errstate(over="ignore", invalid="ignore"):
        return last if Sums(values[:, None]).of_sum(last, 0, last, fewest=3) >= 3 else None
