"""Turns of phrase that messages share."""

from collections.abc import Iterable
from itertools import islice

MOST_NAMED = 5


def first_few(items: Iterable[object], total: int, separator: str = ", ") -> str:
    """Such as "1, 2, 3, 4, 5 and 7 more". No more of the `total` items are read than are named."""
    named = separator.join(map(str, islice(items, MOST_NAMED)))
    return f"{named} and {total - MOST_NAMED:,} more" if total > MOST_NAMED else named
