"""Turns of phrase that messages share."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

MOST_NAMED = 5


def first_few(items: Iterable[object], total: int, separator: str = ", ") -> str:
    """Such as "1, 2, 3, 4, 5 and 7 more". No more of the `total` items are read than are named."""
    named = separator.join(map(str, islice(items, MOST_NAMED)))
    return f"{named} and {total - MOST_NAMED:,} more" if total > MOST_NAMED else named


def brief(value: float, spread: float = math.inf) -> str:
    """To three digits, or to as many more as tell values that lie `spread` apart."""
    more = math.log10(abs(value) / spread) if 0 < spread < abs(value) < math.inf else 0
    rounded = float(f"{value:.{min(max(3, 2 + int(more)), 15)}g}")
    return f"{rounded:,.15g}" if 1e-4 <= abs(rounded) < 1e15 else f"{rounded:.15g}"


def listed(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if len(words) > 8:
        words = [*words[:7], f"{len(words) - 7} more"]
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
