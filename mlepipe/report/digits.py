"""Numbers as text and as cells, with the digits that their uncertainty leaves."""

import math
from functools import lru_cache
from typing import NamedTuple

from mlepipe.tables.durations import DAY, MINUTES, clock_text
from mlepipe.xlsx.draft import Cell, storable
from mlepipe.xlsx.looks import Look, look_of_share, look_with_places

_LONGEST = 1e4 * DAY  # a spreadsheet shows no time beyond its last date, nor below 0


class Estimate(NamedTuple):
    value: float
    lower: float = math.nan
    upper: float = math.nan

    @property
    def places(self) -> int:
        """The decimals that show two digits of its distance from the nearer bound."""
        return _places(*self)

    def places_of(self, value: float) -> int:
        """Fewer for a far bound; more, if one on the same side of 0 would lack two digits."""
        places, distance = self.places, abs(value - self.value)
        if 0 < distance < math.inf:
            places = min(places, 3 - _magnitude(distance))
        if self.lower < 0 < self.upper or value % 1 == 0 or not math.isfinite(value):
            return places
        return max(places, 1 - _magnitude(value))


class Scale(NamedTuple):
    """Of plain numbers; of shares; or of seconds, which are shown in the format `clock`."""

    is_share: bool = False
    clock: str = ""

    def text(self, value: float, like: Estimate | None = None) -> str:
        """With the digits of the estimate that it belongs to."""
        if not math.isfinite(value):
            return "–" if math.isnan(value) else "−∞" if value < 0 else "∞"
        like = like or Estimate(value)
        if self.is_share:
            return _percent(value, like)
        places = like.places_of(value)
        if self.clock and abs(value) < _LONGEST:
            return clock_text(value, self.clock, min(max(places - 1, 0), 3))
        if value and not 1e-6 <= abs(value) < 1e12:
            return f"{value:.{min(max(places + _magnitude(value), 1), 14)}e}"
        places = max(places, min(0, 2 - _magnitude(value)))
        return f"{round(value, places) + 0.0:,.{max(places, 0)}f}"

    def exactly(self, value: float) -> str:
        """A figure that the user gave."""
        if self.clock:
            return clock_text(value, self.clock, 2 * bool(value % 1))
        return f"{value:,.12g}"

    def with_interval(self, estimate: Estimate) -> str:
        value, lower, upper = (self.text(x, estimate) for x in estimate)
        is_bounded = estimate.lower < estimate.upper
        return f"{value} ({lower} to {upper})" if is_bounded else value

    def cell(self, value: float, like: Estimate | None = None) -> Cell:
        like = like or Estimate(value)
        if not math.isfinite(value):
            return Cell(storable(value), Look.GENERAL)
        if self.is_share:
            return Cell(value, look_of_share(value))
        if not self.clock:
            return Cell(value, look_with_places(value, like.places_of(value)))
        if not 0 <= value < _LONGEST:
            return Cell(self.text(value, like), Look.GENERAL)
        look = Look.FINE_MINUTES if like.places > 1 else Look.MINUTES
        # Readers give a time back to the millisecond, and the sheet's checksum must survive that.
        return Cell(round(value, 3) / DAY, look if self.clock == MINUTES else Look.HOURS)

    def cells(self, estimate: Estimate) -> list[Cell]:
        return [self.cell(x, estimate) for x in estimate]


PLAIN, SHARES = Scale(), Scale(is_share=True)


def p_text(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"


@lru_cache(maxsize=256)  # each of an answer's cells asks
def _places(value: float, lower: float, upper: float) -> int:
    finite = [x for x in (value, lower, upper) if math.isfinite(x)]
    arms = [arm for x in finite if 0 < (arm := abs(x - value)) < math.inf]
    size = max(map(abs, finite), default=0.0)
    places = 1 - _magnitude(min(arms)) if arms else 3 - _magnitude(size)
    places = min(places, 14 - _magnitude(size))
    return min(places, 0) if all(x % 1 == 0 for x in finite) else places


def _percent(share: float, like: Estimate) -> str:
    """Only a share that is 0 or 1 is shown as that."""
    if not 0 < share < 1:
        return f"{share:.0%}"
    if share < 1e-6 or share > 1 - 1e-6:
        return "under 0.0001%" if share < 0.5 else "over 99.9999%"
    places = Estimate(*(100 * x for x in like)).places if like.lower < like.upper else 1
    nearer = 100 * min(share, 1 - share)
    least = 1 - _magnitude(nearer)  # for two digits of the share, and of its complement
    return f"{share:.{min(max(min(places, least + 1), least, 0), 5)}%}"


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value else 0
