"""A sheet's column of numbers among cells such as <0.5 and ND, in the form that frames have it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.tables.columns import ColumnType, Holds, type_of_ranges
from mlepipe.tables.decimals import with_mark
from mlepipe.tables.grid import Grid, cell_text, most
from mlepipe.tables.names import read_name
from mlepipe.tables.range_cells import TypedRanges
from mlepipe.tables.spelling import LONE_COMMA, LONE_POINT, MARKER, NUMBER, TEXT, split_unit
from mlepipe.tables.thresholds import MOST_CATEGORIES, SLIP_RATIO, SUMMARY_SHARE
from mlepipe.tables.words import is_word


class Inexact(NamedTuple):
    typed: ColumnType
    values: np.ndarray  # numbers, ranges spelled in one way, and None


def read_inexact(
    grid: Grid,
    place: int,
    rows: np.ndarray,
    title: str,
    plain: ColumnType,
    nearby_mark: str,
    decimal: str | None,
) -> Inexact | None:
    """None unless the column is numbers and ranges, but for a few strays."""
    kinds = grid.kinds[:, place][rows]
    if plain.holds not in (Holds.NUMBERS, Holds.LABELS):
        return None
    worded = np.flatnonzero((kinds >= TEXT) & (kinds <= MARKER))
    glance = grid.cells[rows[worded[:MOST_CATEGORIES]], place]
    if not len(worded) or (
        plain.holds == Holds.LABELS and not _ranges_in(glance, decimal)[1].any()
    ):
        return None
    codes, texts = grid.texts(place, rows[worded])
    typed, is_inexact, unit = _ranges_in(texts, decimal)
    # Alone, n.d. is as often "no data".
    is_marker = np.zeros(len(texts), bool)
    is_marker[codes] = kinds[worded] == MARKER
    name = read_name(title)
    if not (is_inexact & ~is_marker).any() and not (
        is_inexact.any() and "unit" in name.every | name.remark
    ):
        return None
    exact = np.count_nonzero(kinds == NUMBER) + np.count_nonzero(typed.is_number[codes])
    inexact = np.count_nonzero(is_inexact[codes])
    strays = np.count_nonzero(~(is_inexact | typed.is_number | is_marker)[codes])
    if strays > (exact + inexact) * (1 if exact > inexact else SUMMARY_SHARE):
        return None
    if not exact and not typed.is_range.any():
        return None
    _, numbers, flags = grid.read(place, rows)
    is_typed = (kinds == NUMBER) & (flags > 0)  # as text, with a mark or a sign
    spelled = pd.unique(grid.cells[rows[is_typed], place]) if is_typed.any() else texts[:0]
    every = TypedRanges.of(np.append(typed.texts, spelled), decimal) if len(spelled) else typed
    found = type_of_ranges(every, nearby_mark)
    if not exact and not strays and not (typed.ends.flags & (LONE_POINT | LONE_COMMA)).any():
        return None  # a frame reads them alike, and as categories they keep their spelling
    ranges, is_unread = typed.read(found.mark)
    given = with_mark(numbers, flags, found.mark)
    if _are_labels(ranges.ends[:, is_inexact], given[kinds == NUMBER], bool(exact), bool(strays)):
        return None
    values = given.astype(object)
    values[kinds != NUMBER] = None
    cells = [None if is_unread[row] else ranges[row] for row in range(len(texts))]
    values[worded] = np.array(cells, object)[codes]
    if unit:
        found.notes.append(f"The values were read as numbers in the unit '{unit}'.")
    return Inexact(found, values)


def _are_labels(ends: np.ndarray, numbers: np.ndarray, has_exact: bool, has_strays: bool) -> bool:
    """Whether ranges name something: they overlap among words, or are unlike the numbers."""
    lower, upper = ends[:, np.argsort(ends[0])]
    if not has_exact:
        return has_strays and bool((upper[:-1] > lower[1:]).any())
    if not len(numbers) or np.isnan(ends).any() or len(lower) > SUMMARY_SHARE * len(numbers):
        return False
    sizes = abs(numbers[numbers != 0])
    return bool(
        len(sizes)
        and (SLIP_RATIO * abs(upper) < np.median(sizes)).all()
        and (upper < sizes.min()).all()
    )


def _ranges_in(cells: np.ndarray, decimal: str | None) -> tuple[TypedRanges, np.ndarray, str]:
    """The texts as ranges, which of them are not exact, and a unit that stands after them."""
    texts = [cell_text(cell) for cell in cells]
    parts = [split_unit(text.lstrip("<>≤≥= ")) for text in texts]
    units = {part[1] for part in parts if part} - {"U", "J", "UJ"}
    has_unit = (
        len(units) == 1
        and most([bool(part) for part in parts])
        and not TypedRanges.of(np.array(texts, object)).is_range.all()
    )
    if unit := units.pop() if has_unit else "":
        texts = [
            t[: t.rfind(unit)].strip() if p and p[1] == unit else t
            for t, p in zip(texts, parts, strict=True)
        ]
    typed = TypedRanges.of(np.array(texts, object), decimal)
    return typed, typed.is_range | typed.lacks_limit, unit


def hides_large_values(text: str) -> bool:
    """TNTC, runout, >LOQ: to leave such a cell out would drop one of the largest values."""
    return is_word(text, "beyond_cell") or text.startswith((">", "≥"))
