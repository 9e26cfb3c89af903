"""Finds the rows that are the sum of their neighbours in some column.

Arrays have a row for each column of the table.
"""

import numpy as np

from mlepipe.statistics.compiling import patient_kernel
from mlepipe.tables.odds import EXACT, Scales
from mlepipe.tables.thresholds import FEWEST_ROWS, LEAST_STEPS, MATCHES_A_ROW, ROUNDED_STEPS


@patient_kernel
def _walk(
    addends: np.ndarray,
    values: np.ndarray,
    is_hinted: np.ndarray,
    way: int,
    reach: int,
    tolerance: tuple[float, float, float, float],
    is_signed: bool,
    found: np.ndarray,
) -> int:
    """Adds up the neighbours of each row, but for `reach` at either end, until they pass it.

    Lists the row with each distance at which the sum matched, and with 0 if it tops them all.
    """
    size, (step, least, rounded_from, slack) = values.size - 2 * reach, tolerance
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
        is_possible[i] = (value > 0) & (hinted[i] | (is_near & (value >= least)))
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
    addends: np.ndarray, step: float, state: np.ndarray, found: np.ndarray
) -> None:
    """Flags the rows that close or open a group, if sums divide the table up from its start.

    Where signs are mixed, a sum need not stand out. `state` carries both sums and their lengths.
    """
    total, length, parent, children, count = state
    for row in range(addends.size):
        value, allowed = addends[row], step / 2 + EXACT * abs(addends[row])
        if abs(value - total) < allowed and abs(total) > ROUNDED_STEPS * step and length > 1:
            found[row], total, length = True, 0.0, 0.0
        else:
            total, length = total + value, length + 1
        is_complete = (
            abs(parent - children) < step / 2 + EXACT * abs(parent) and count >= FEWEST_ROWS
        )
        if is_complete or not count:
            found[row], parent, children, count = True, value, 0.0, 1.0
        else:
            children, count = children + value, count + 1
    state[0], state[1], state[2], state[3], state[4] = total, length, parent, children, count


def find_spans(
    addends: np.ndarray,
    values: np.ndarray,
    is_hinted: np.ndarray,
    scales: Scales,
    reach: int,
    slack: float = EXACT,
) -> tuple[np.ndarray, np.ndarray]:
    """(row, start, stop) of each span that adds up to a row in a column; the outlying rows."""
    found = np.empty((addends.shape[1] * (MATCHES_A_ROW + 1), 2), np.int32)
    keys = [np.empty(0, int)]
    for column, step in enumerate(scales.steps.tolist()):
        lanes = addends[column], values[column], is_hinted
        tolerance = step, LEAST_STEPS * step, ROUNDED_STEPS * step, slack
        for way in (-1, 1) if slack == EXACT else (1,):
            count = _walk(*lanes, way, reach, tolerance, bool(scales.is_signed[column]), found)
            rows, distances = found[:count].T.astype(int)
            keys.append(rows << 32 | rows + way * distances)
    rows, other = np.divmod(np.unique(np.concatenate(keys)), 1 << 32)
    spans = np.array([rows, np.minimum(other, rows + 1), np.maximum(other + 1, rows)])
    return spans[:, other != rows], rows[other == rows]
