"""Rows labelled Nominal, USL, LSL or Tolerance, which give a specification and no observation."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from mlepipe.records import Specification
from mlepipe.tables.decimals import nearby_mark, with_mark
from mlepipe.tables.grid import Grid, most
from mlepipe.tables.names import REMARK
from mlepipe.tables.spelling import TEXT, fold
from mlepipe.tables.thresholds import FEWEST_ROWS, LABEL_COLUMNS, NEIGHBOURS, SAMPLE_ROWS
from mlepipe.tables.words import SPECIFICATION, VOCABULARY, words_of

SPECIFIED = "a specification, not an observation"
MOST_ROWS = 12  # from either end of a table
_SPREADS = 10  # by which values may miss a specification that is still theirs
_SIGNED = re.compile(r"(\+/?-|±|[-+])? ?(\d*[.,]?\d+)")


@lru_cache(maxsize=1 << 12)
def spec_row(text: str) -> str | None:
    """The list of `SPECIFICATION` that holds this label."""
    words = words_of(REMARK.sub("", text))
    found = next((name for name in SPECIFICATION if words in VOCABULARY[name]), None)
    signs = set(fold(text)) & {"+", "-"}
    if found == "tolerance" and len(signs) == 1:  # +Tol and Tol-
        return "upper_tolerance" if "+" in signs else "lower_tolerance"
    return found


def specification_of(cells: Mapping[str, float | str]) -> Specification | None:
    """From one column's cell in each `spec_row`. A tolerance may be typed ±0.05 or +0.1/-0.2."""
    given = {row: cell for row, cell in cells.items() if not isinstance(cell, str)}
    if isinstance(text := cells.get("tolerance"), str):
        rows = {"+": "upper_tolerance", "-": "lower_tolerance"}
        for sign, digits in _SIGNED.findall(fold(text)):
            given[rows.get(sign, "tolerance")] = float(digits.replace(",", "."))
    nominal, either = given.get("nominal", math.nan), abs(given.get("tolerance", math.nan))
    above, below = (given.get(row, either) for row in ("upper_tolerance", "lower_tolerance"))
    lower = given.get("lower_limit", round(nominal - abs(below), 12))
    upper = given.get("upper_limit", round(nominal + above, 12))
    found = Specification(lower, upper, nominal)
    return None if all(map(math.isnan, found)) or lower >= upper else found


def _label_of(grid: Grid, row: int) -> tuple[int, str | None]:
    """The column of the row's label, and its `spec_row`."""
    for column in np.flatnonzero(grid.kinds[row])[:LABEL_COLUMNS].tolist():
        if grid.kinds[row, column] == TEXT and (found := spec_row(grid.text(row, column))):
            return column, found
    return 0, None


def specification_rows(grid: Grid, *, at_end: bool) -> np.ndarray:
    """Those among the first or the last filled rows. Amid the others, Target is a shop."""
    filled = np.flatnonzero(grid.filled)
    ends = filled[-MOST_ROWS:] if at_end else filled[:MOST_ROWS]
    ends = ends[(grid.kinds[ends, :LABEL_COLUMNS] == TEXT).any(axis=1)]
    found = {row: label for row in ends.tolist() if (label := _label_of(grid, row))[1]}
    names = {name for _, name in found.values()}
    if not found or len(names) < len(found) or 2 * len(found) > len(filled) + FEWEST_ROWS:
        return filled[:0]
    if len(found) == 1:
        ((row, (column, _)),) = found.items()
        others = filled[(filled != row) & (grid.kinds[filled, column] == TEXT)]
        are_names = most([not re.search(r"\d", grid.text(r, column)) for r in others[:NEIGHBOURS]])
        is_plain = words_of(grid.text(row, column))[0] in ("usl", "lsl", "upper", "lower")
        if are_names and 2 * len(others) > len(filled) and not is_plain:
            return filled[:0]
    return np.array(list(found))


def specifications(grid: Grid, rows: Iterable[int]) -> dict[int, Specification]:
    """What these rows give for each column of the grid."""
    cells: dict[int, dict[str, float | str]] = defaultdict(dict)
    mark = nearby_mark(grid.part(bottom=SAMPLE_ROWS))
    for row in rows:
        first, name = _label_of(grid, row)
        for column in np.flatnonzero(grid.kinds[row]).tolist() if name else ():
            if name and column > first:
                _, numbers, flags = grid.read(column, np.array([row]))
                number = float(with_mark(numbers, flags, mark)[0])
                cells[column][name] = grid.text(row, column) if math.isnan(number) else number
    found = {column: specification_of(own) for column, own in cells.items()}
    return {column: spec for column, spec in found.items() if spec}


def suits(spec: Specification, values: np.ndarray) -> bool:
    """Whether the values lie about where a specification that stands elsewhere would have them."""
    given, middle = np.array(spec), np.nanmedian(values)
    room = max(np.nanmax(given) - np.nanmin(given), _SPREADS * np.nanstd(values))
    return bool(np.nanmin(given) - room <= middle <= np.nanmax(given) + room)
