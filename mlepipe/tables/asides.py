"""Rows whose numbers are no observations of their own: page footers, standard errors, parts."""

import re

import numpy as np
import pandas as pd

from mlepipe.tables.grid import Grid
from mlepipe.tables.spelling import EMPTY, MARKER, MONEY, NUMBER, QUANTITY, TEXT

_PAGE = r"(?:page|seite|p[aá]gina)[ :|]*"
_PAGE_WORD = re.compile(_PAGE, re.IGNORECASE)
_FOOTER = re.compile(rf"{_PAGE}(?P<page>\d{{1,4}})(?P<of> (?:of|von|de|sur|/) \d+)?", re.IGNORECASE)
_PART = re.compile(r"\W*(?:of which|o/w|thereof|davon|darunter|di cui|waarvan)\b", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[] ?[-−]?\d*[.,]?\d+ ?[)\]]\**")
_UNCERTAINTY = re.compile(
    r"\W*(?:s\.?[ed]|(?:robust )?(?:std|standard)[. ]*err(?:ors?)?"
    r"|[tzp](?:[- ](?:stat(?:istic)?|value|ratio)s?)?)\W*",
    re.IGNORECASE,
)
# Tables of estimates and reports with parts are written to be read, so they are short.
_LONGEST_REPORT = 2000


def page_footers(grid: Grid, rows: np.ndarray, usual: float) -> list[int]:
    """Rows such as "Page | 1". `usual` is how many cells an observation fills."""
    kinds = grid.kinds[rows]
    worded = np.flatnonzero((kinds == TEXT).any(axis=1) & (np.count_nonzero(kinds, axis=1) <= 4))
    short = rows[worded]
    first = grid.cells[short, (kinds[worded] == TEXT).argmax(axis=1)]
    words = [text for text in pd.unique(first) if _PAGE_WORD.fullmatch(str(text).strip())]
    found = {
        row: match
        for row in short[pd.Index(first).isin(words)].tolist()
        if (match := _FOOTER.fullmatch(" ".join(grid.row_text(row))))
    }
    pages = [int(match["page"]) for match in found.values()]
    if rows[-1] in found and pages == list(range(1, len(pages) + 1)):
        return list(found)
    # Page is a surname too, so the row must differ from an observation in some other way.
    return [
        row
        for row, match in found.items()
        if match["of"] or len(grid.row_text(row)) < usual or not grid.kinds[row - 1].any()
    ]


def parts_of_rows(grid: Grid, rows: np.ndarray) -> list[int]:
    """Rows such as "of which: diesel", whose numbers the row above them already holds."""
    if len(rows) > _LONGEST_REPORT:
        return []
    places = (grid.kinds[rows] != EMPTY).argmax(axis=1)
    parts = [
        int(row)
        for row, place in zip(rows[1:], places[1:], strict=True)
        if _PART.match(grid.text(row, place))
    ]
    # Under a single whole, the parts are the table.
    return parts if len(rows) - len(parts) > 1 else []


def uncertainties(grid: Grid, rows: np.ndarray) -> tuple[list[int], list[int]]:
    """Rows of standard errors or t values under their estimates: the sure and the possible.

    Excel turns a typed (0.12) into -0.12, so plain negative numbers are possible ones too.
    """
    if len(rows) > _LONGEST_REPORT:
        return [], []
    pairs = rows[1:][(np.diff(rows) == 1) & ~(grid.numbers[rows[1:], 1:] > 0).any(axis=1)]
    under = [row for row in pairs.tolist() if _may_qualify_row_above(grid, row)]
    named = [row for row in under if _UNCERTAINTY.fullmatch(grid.text(row, 0))]
    unnamed = [row for row in under if not grid.kinds[row, 0] and grid.kinds[row - 1, 0]]
    typed = [row for row in unnamed if all(map(_BRACKETED.fullmatch, grid.row_text(row)))]
    # Accounts bracket their losses on labelled rows as well, and often in whole amounts.
    others = np.setdiff1d(rows, named + typed)
    negatives = grid.cells[others][grid.numbers[others] < 0]
    is_account = any(str(cell).lstrip().startswith("(") for cell in negatives)
    has_decimals = (grid.numbers[typed] % 1 > 0).any()
    is_pattern = (grid.kinds[typed] != EMPTY).sum() > 1
    if is_pattern and has_decimals and not is_account:
        return sorted(named + typed), []
    return named, unnamed if len(unnamed) > 1 and 4 * len(unnamed) >= len(rows) else []


def _may_qualify_row_above(grid: Grid, row: int) -> bool:
    """Whether each value of a row is negative or in brackets, and stands under a number."""
    columns = np.flatnonzero(~np.isin(grid.kinds[row, 1:], (EMPTY, MARKER))) + 1
    return bool(
        len(columns)
        and np.isin(grid.kinds[row - 1, columns], (NUMBER, QUANTITY)).all()
        and not (grid.flags[row] & MONEY).any()
        and all(
            grid.numbers[row, column] < 0 or _BRACKETED.fullmatch(grid.text(row, column))
            for column in columns.tolist()
        )
    )
