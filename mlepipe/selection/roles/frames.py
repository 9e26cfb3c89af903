"""A frame that was read from a sheet still has the sheet's layout. The reader's rules find it."""

import datetime
from collections.abc import Hashable

import numpy as np
import pandas as pd

from mlepipe.phrases import first_few
from mlepipe.sources.base import Kind
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.durations import as_timedeltas, duration_format, seconds_of
from mlepipe.tables.grid import Grid
from mlepipe.tables.orientation import MOST_VARIABLES, weight_of_rows
from mlepipe.tables.specification import MOST_ROWS, spec_row, specification_rows
from mlepipe.tables.template import UnusedRows
from mlepipe.tables.thresholds import DOUBT, FEWEST_ROWS, LABEL_COLUMNS, SAMPLE_ROWS, SURE

_MOST_CELLS = 1_000_000  # of a frame that may be a template


def tidied(source: FrameSource) -> tuple[FrameSource, list[str]]:
    """Without rows of a specification or unused ones, and with cells such as 04:35 as durations.
    The notes are for every column."""
    frame, notes = source.data, []
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique or len(frame) < 2:
        return source, []
    keep = np.ones(len(frame), bool)
    for find, what in ((_specified, "a specification"), (_unused, "unused rows of a template")):
        if len(rows := find(frame)):
            keep[rows] = False
            named = first_few(frame.index[rows], len(rows))
            notes.append(f"Left out as {what}: row{'s' * (len(rows) > 1)} {named}.")
    if notes:
        source = source.where(keep)
    return source.replacing(_retyped(source, numbers_too=bool(notes))), notes


def _grid(frame: pd.DataFrame) -> Grid:
    if frame.index.dtype.kind == "O":  # its labels are a column on the sheet
        frame = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(allow_duplicates=True)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    day = datetime.date.min  # the rules need only know that it is one
    return Grid.from_rows([[day if isinstance(c, pd.Timestamp) else c for c in r] for r in rows])


def _specified(frame: pd.DataFrame) -> np.ndarray:
    ends = np.arange(-MOST_ROWS, MOST_ROWS) % len(frame)
    first = frame.iloc[ends, :LABEL_COLUMNS]
    labels = [*first.index, *first.to_numpy(object).ravel()]
    if not any(isinstance(label, str) and spec_row(label) for label in labels):
        return ends[:0]
    head, tail = (
        _grid(part.iloc[:, :SAMPLE_ROWS])
        for part in (frame.head(SAMPLE_ROWS), frame.tail(SAMPLE_ROWS))
    )
    last = specification_rows(tail, at_end=True) + len(frame) - tail.height
    return np.union1d(specification_rows(head, at_end=False), last)


def _unused(frame: pd.DataFrame) -> np.ndarray:
    last = frame.iloc[-1].tolist() if frame.size <= _MOST_CELLS else []
    has_zero = any(isinstance(cell, int | float) and cell == 0 for cell in last)
    if not (has_zero and any(pd.isna(cell) is True for cell in last)):
        return np.empty(0, int)
    grid = _grid(frame)
    detector = UnusedRows(grid.part(bottom=SAMPLE_ROWS))
    detector.take(grid, grid.filled > 0)
    return detector.evidence(np.empty(0, int), SURE).rows


def _retyped(source: FrameSource, numbers_too: bool) -> dict[Hashable, pd.Series]:
    """With `numbers_too`, also the numbers that a cell such as ±0.05 had turned into text."""
    frame, found = source.data, {}
    for label, dtype in zip(frame.columns, frame.dtypes, strict=True):
        if dtype.kind != "O" or source.kind(label) not in (Kind.LABELS, Kind.DATES):
            continue
        column = frame[label]
        if form := duration_format(column.head(SAMPLE_ROWS).dropna().to_numpy(object), str(label)):
            seconds = seconds_of(column.to_numpy(object), form)
            found[label] = pd.Series(as_timedeltas(seconds))
        elif (
            numbers_too
            and (numbers := pd.to_numeric(column, errors="coerce")).count() == column.count()
        ):
            found[label] = numbers
    return found


def why_turned(source: FrameSource) -> str:
    """Why no column is fitted, if the variables seem to run along the rows."""
    frame = source.data
    if not isinstance(frame, pd.DataFrame) or not 1 < len(frame) <= MOST_VARIABLES:
        return ""
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    if len(frame) >= len(is_numeric) or np.count_nonzero(~is_numeric) > FEWEST_ROWS:
        return ""
    if is_numeric[0] and frame.index.dtype.kind != "O":
        return ""
    labels = list(map(str, frame.index if is_numeric[0] else frame.iloc[:, 0]))
    numbers = frame.loc[:, is_numeric]
    names = list(map(str, numbers.columns))
    if weight_of_rows(labels, names, numbers.to_numpy(float, na_value=np.nan)) < DOUBT:
        return ""
    indexed = "df" if is_numeric[0] else f"df.set_index({frame.columns[0]!r})"
    return (
        f"the variables may run along the rows: if they do, use {indexed}.T.mle.fit_all() (in the "
        f"command, --rows); to fit the columns, use as_is=[{numbers.columns[0]!r}]"
    )
