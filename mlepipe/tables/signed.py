"""The detector of subtotals among small numbers of both signs.

Such a sum does not stand out, and each could be chance. But chance does not divide up a column.
"""

import numpy as np

from mlepipe.tables.thresholds import DOUBT, NEIGHBOURS


def dividing_sums(numbers: np.ndarray, step: float, is_whole: bool) -> np.ndarray:
    """The places of sums that divide up a column, or its first rows, if that can be no chance."""
    given = np.flatnonzero(np.isfinite(numbers))
    values = np.rint(numbers[given] / step)
    # One row may be left over for a grand total.
    least = len(values) - (1 if is_whole else NEIGHBOURS)
    for leads in (False, True):
        places = _best_division(values, least, leads)
        if len(places):
            return given[places]
    return given[:0]


def _best_division(values: np.ndarray, least: int, leads: bool) -> np.ndarray:
    """Of at least so many rows, into groups whose sum `leads` them or else closes them."""
    through, reach = np.append(0, values.cumsum()), np.ptp(values) + 1
    found: dict[int, tuple[float, list[int]]] = {0: (0, [])}  # by where it stops: digits and sums
    for start in range(len(values)):
        if start not in found:
            continue
        digits, places = found[start]
        stops = np.arange(start + 3, min(start + NEIGHBOURS, len(values)) + 1)
        sums = np.full_like(stops, start) if leads else stops - 1
        is_group = through[stops] - through[start] == 2 * values[sums]
        for stop, place in zip(stops[is_group].tolist(), sums[is_group].tolist(), strict=True):
            # A value that is common matches easily, and each length was tried.
            chance = 1 / reach + (np.count_nonzero(values == values[place]) - 1) / len(values)
            own = digits - np.log10(min(chance * (stop - start - 1), 1))
            own = digits if values[place] in values[places] else own  # a cycle says it only once
            found[stop] = max(found.get(stop, (0, [])), (own, [*places, place]))
    digits, places = max((each for stop, each in found.items() if stop >= least), default=(0, []))
    return np.array(places if digits >= DOUBT else [], int)
