"""What to tell the user about the rows of a table that are not plain observations."""

from collections.abc import Callable, Sequence

import numpy as np

from mlepipe.phrases import MOST_NAMED, first_few
from mlepipe.tables.addresses import Box
from mlepipe.tables.asides import NEXT_GROUP
from mlepipe.tables.evidence import Role, RowRoles
from mlepipe.tables.thresholds import DOUBT

RowNumber = Callable[[int], int]


def row_on_sheet(row: int) -> int:
    return row + 1


def _named(rows: np.ndarray, number: RowNumber) -> str:
    return f"row{'s' * (len(rows) > 1)} {first_few(map(number, map(int, rows)), len(rows))}"


def notes_on(
    verdicts: RowRoles, matters: np.ndarray, number: RowNumber = row_on_sheet
) -> list[str]:
    """`matters` says which of the rows hold a value of the column that the notes are for."""
    if not len(verdicts.rows):
        return []
    relevant = verdicts.where(matters)
    remarked, left_out = relevant.where(relevant.weights < DOUBT), relevant.left_out
    notes = [
        f"Row {number(row)} repeats the header for another group; the groups were counted together."
        for row in verdicts.rows[verdicts.reasons == NEXT_GROUP][:1].tolist()
    ]
    for (row, reason), role in zip(
        remarked.listed(MOST_NAMED).items(), remarked.roles, strict=False
    ):
        what = "a total" if role == Role.SUMMARY else reason
        notes.append(f"Row {number(row)} may be {what}, but was counted as an observation.")
    if len(rows := left_out.rows[left_out.roles > Role.TITLE]):
        notes.append(f"Not counted as observations: {_named(rows, number)}.")
    return notes


def why_withheld(
    ambiguous: RowRoles, table: Box, option: Callable[[str], str], number: RowNumber = row_on_sheet
) -> str:
    """`option` gives what the user must type to read a range."""
    rows = ambiguous.rows
    them = "them" if len(rows) > 1 else "it"
    what = f"{_named(rows, number)} may be {ambiguous.reasons[0]}, or data"
    advice = f"count {them} with {option(str(table))}"
    if len(rows) > MOST_NAMED:
        return f"{what}; {advice}, or delete them, or name ranges around them with commas between"
    return f"{what}; {advice}, or leave {them} out with {option(_without(table, rows.tolist()))}"


def _without(table: Box, rows: Sequence[int]) -> str:
    runs = zip([table.top, *(row + 1 for row in rows)], [*rows, table.bottom], strict=True)
    return ",".join(
        str(table._replace(top=top, bottom=bottom)) for top, bottom in runs if top < bottom
    )
