"""One table within its rectangle: header, observations, and the rows that are neither."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mlepipe.tables.evidence import SUMMARY, Evidence, Role, RowRoles, resolve
from mlepipe.tables.grid import Grid, RowBlock
from mlepipe.tables.header import column_names, find_header
from mlepipe.tables.profile import RowProfile
from mlepipe.tables.survey import Effort, RowSurvey
from mlepipe.tables.thresholds import (
    DOUBT,
    MOST_PASSES,
    SAMPLE_ROWS,
    SURE,
)

_BLOCK_CELLS = 1 << 18


@dataclass(eq=False)
class Layout:
    """Rows and columns are counted within `grid`, but those of `verdicts` on the sheet."""

    grid: Grid
    header: list[int]
    start: int  # of the rows under the header
    rows: np.ndarray
    names: dict[int, str]  # by column; "" without a header
    verdicts: RowRoles
    profile: RowProfile | None


def lay_out(grid: Grid, header: list[int] | None = None, areas: np.ndarray | None = None) -> Layout:
    """Read a grid as one table. With `areas` (see `RowSurvey`), its rows are the table's."""
    if header is None:
        header, start = find_header(grid)
    else:
        start = header[-1] + 1 if header else 0
    filled = np.flatnonzero(grid.kinds.any(axis=1))
    rows, above = filled[filled >= start], np.setdiff1d(filled[filled < start], header)
    reason = "a title, note or setting above the table"
    verdicts, profile = resolve([Evidence(above + grid.top, Role.TITLE, SURE, reason)]), None
    if len(rows):
        start, size = int(rows[0]), max(_BLOCK_CELLS // grid.width, SAMPLE_ROWS)
        profile = RowProfile(grid, header, start)

        def blocks(_: RowSurvey) -> Iterator[Grid]:
            return (grid.part(top, top + size) for top in range(start, grid.height, size))

        survey = first_survey(profile, areas, is_whole=grid.height - start <= SAMPLE_ROWS)
        for block in blocks(survey):
            survey.take(block)
        verdicts += settle(survey, blocks)[0]
        # If all the rows are too long, they stay, so that their columns can say so.
        if not np.isin(rows + grid.top, verdicts.rows[verdicts.roles == Role.BROKEN]).all():
            rows = np.setdiff1d(rows, verdicts.left_out.rows - grid.top, assume_unique=True)
    named = column_names(grid, header)
    used = grid.kinds[rows].any(axis=0) | grid.kinds[header[-1:]].any(axis=0)
    names = {column: named[column] for column in np.flatnonzero(used).tolist()}
    if len(names) == 1 and len(rows):  # in a table of one column, a blank row is a missing value
        rows = np.union1d(rows, np.setdiff1d(np.arange(rows[0], rows[-1]), filled))
    return Layout(grid, header, start, rows, names, verdicts, profile)


def first_survey(profile: RowProfile, areas: np.ndarray | None, *, is_whole: bool) -> RowSurvey:
    """The head of a table gets every effort. The rest starts with what that showed to be needed."""
    survey = RowSurvey(
        profile, Effort(profile.summable, True, is_whole, profile.constants), None, areas
    )
    if is_whole:
        return survey
    survey.take(profile.head)
    verdicts = survey.finish()
    glance = Effort(profile.glanced, False, False, profile.constants, survey.categories(verdicts))
    return RowSurvey(profile, survey.next_effort(verdicts, glance), None, areas)


def settle(
    survey: RowSurvey, blocks: Callable[[RowSurvey], Iterable[RowBlock]]
) -> tuple[RowRoles, int]:
    """The verdicts and the last observation, given a survey that has taken all the blocks.

    Once subtotals are set aside their own totals show, so it is repeated until nothing changes.
    """
    verdicts, wavering = survey.finish(), np.empty(0, int)
    for _ in range(MOST_PASSES):
        effort = survey.next_effort(verdicts, survey.effort)
        if effort == survey.effort and not len(survey.unsettled):
            break
        survey = RowSurvey(survey.profile, effort, survey.aside, survey.areas)
        for block in blocks(survey):
            survey.take(block)
        verdicts = survey.finish()
    else:  # rows whose role changes from pass to pass are as ambiguous as any
        wavering = survey.unsettled
    if len(signed := survey.profile.signed_sums):
        wavering = np.union1d(wavering, np.setdiff1d(signed, verdicts.left_out.rows))
    if len(wavering):
        doubts = [Evidence(wavering, Role.SUMMARY, DOUBT, SUMMARY)]
        verdicts = verdicts.where(~np.isin(verdicts.rows, wavering))
        verdicts += resolve(doubts, trust_rows=survey.areas is not None)
    return verdicts, survey.last_row
