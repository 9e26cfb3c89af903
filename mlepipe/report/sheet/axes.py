"""Axes whose ends are round numbers just beyond what is drawn."""

import math
from collections.abc import Iterable

from mlepipe.xlsx.draft import Axis

SHARES = Axis("", 0, 1, 0.2, number="0%")
_MOST_STEPS = 7


def axis_around(values: Iterable[float], title: str = "", is_log: bool = False) -> Axis:
    finite = [x for x in values if math.isfinite(x) and (x > 0 or not is_log)]
    low, high = min(finite, default=0.0), max(finite, default=0.0)
    if not 1e-300 < high - low < 1e300:
        return Axis(title)
    if is_log:  # Excel puts the ticks at powers of ten times the lower end
        least, decade = 10.0 ** math.floor(math.log10(low)), 10.0 ** math.floor(math.log10(high))
        most = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= high)
        return Axis(title, least, most, is_log=True, number=_number_format(least, high))
    decade = 10.0 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    step = next(decade * f for f in (1, 2, 5, 10) if (high - low) / (decade * f) <= _MOST_STEPS)
    least, most = math.floor(low / step) * step, math.ceil(high / step) * step
    return Axis(title, least, most, step, number=_number_format(step, max(high, -low)))


def _number_format(step: float, size: float) -> str:
    return "#,##0" if step >= 1 and size < 1e10 else "General"
