"""Records of a CSV file as the cells of a sheet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlepipe.errors import DataError
from mlepipe.tables.csv.dialect import Dialect
from mlepipe.tables.csv.records import Reader, Records
from mlepipe.tables.grid import MAX_CELLS, Grid, most
from mlepipe.tables.header import holds_value
from mlepipe.tables.spelling import EMPTY, NUMBER
from mlepipe.tables.thresholds import SAMPLE_ROWS


def read_sheet(reader: Reader, top: int = 0, bottom: int | None = None) -> Grid:
    """The records from `top` to `bottom`, or to the end of the file."""
    grids, height, width = [Grid.from_rows([])], 0, 0
    for block in blocks_between(reader, top, bottom, ahead=bottom is None):
        height, width = height + block.height, max(width, block.width)
        if height * width > MAX_CELLS:
            raise DataError(f"it is too large: the limit is {MAX_CELLS:,} cells")
        grids.append(block.take(np.arange(block.height)))
    grid = replace(Grid.stacked(grids), top=top, separator=reader.dialect.separator)
    if grid.height and not top:
        _place_row_names(grid, reader.dialect)
    return grid


def blocks_between(
    reader: Reader, top: int, bottom: int | None, *, ahead: bool
) -> Iterator[Records]:
    for block in reader.blocks(lambda block: None, ahead=ahead):
        stop = block.top + block.height
        block.crop(top, stop if bottom is None else bottom)
        if block.height:
            block.frame(0, None)
            yield block
        if bottom is not None and stop >= bottom:
            return


def read_rows(reader: Reader, rows: np.ndarray) -> Grid:
    """Some records, given in ascending order."""
    grids = [Grid.from_rows([])]
    for block in blocks_between(reader, 0, int(rows[-1]) + 1, ahead=True) if len(rows) else ():
        chosen = rows[slice(*np.searchsorted(rows, [block.top, block.top + block.height]))]
        if len(chosen):
            grids.append(block.take(chosen - block.top))
    return Grid.stacked(grids)


def _place_row_names(grid: Grid, dialect: Dialect) -> None:
    """R's `write.table` gives the column of row names no field in the header. Give it one."""
    assert grid.lengths is not None
    body, width = grid.part(1, SAMPLE_ROWS), int(grid.lengths[0]) + 1
    body = body.take(np.flatnonzero(body.kinds.any(axis=1)))
    if not body.height or np.any(body.lengths != width) or holds_value(grid.kinds[0]).any():
        return
    names = body.cells[:, 0]
    if not grid.kinds[0, : width - 1].all() or not body.kinds[:, width - 1].any():
        return
    are_numbers = (body.kinds[:, 0] == NUMBER).all()
    is_counted = are_numbers and (body.numbers[:, 0] == np.arange(len(names)) + 1).all()
    # A title over rows of two fields, or decimal commas without quotes, would look the same.
    is_whole = (body.numbers[:, :width] % 1 == 0).all(axis=0)
    is_unclear = width == 2 or (dialect.separator == "," and (is_whole[1:] & is_whole[:-1]).any())
    is_header_next = not holds_value(body.kinds[0]).any() and most(
        holds_value(body.kinds).any(axis=1)
    )
    is_plain = dialect.is_quoted or (is_counted and width > 2) or not is_unclear
    if is_plain and len(set(names)) == len(names) and not is_header_next:
        for array, empty in ((grid.cells, ""), (grid.kinds, EMPTY)):
            array[0] = [empty, *array[0, :-1]]
        grid.lengths[0] += 1
