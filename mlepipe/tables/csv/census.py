"""A few cells that stand for all of a long column, so that its type is decided as on a sheet."""

import numpy as np

from mlepipe.statistics.compiling import kernel
from mlepipe.tables.columns import MISSING, ColumnType, decide_type, type_of_ranges
from mlepipe.tables.decimals import settle_mark
from mlepipe.tables.evidence import first_of_each
from mlepipe.tables.grid import Grid, RowBlock, shapes_of
from mlepipe.tables.range_cells import TypedRanges
from mlepipe.tables.spelling import EMPTY, MONEY, NUMBER, QUANTITY
from mlepipe.tables.thresholds import MOST_CATEGORIES

_COUNT, _FIRST, _LEAST, _GREATEST = range(4)


@kernel
def _tally(kinds: np.ndarray, numbers: np.ndarray, flags: np.ndarray, table: np.ndarray) -> None:
    """For each way to type a number: how many are typed so, the first, the least, the greatest."""
    low, high = np.full(256, np.inf), np.full(256, -np.inf)
    for row in range(len(kinds)):
        if kinds[row] == NUMBER:
            way, size = flags[row], abs(numbers[row])
            if not table[way, _COUNT]:
                table[way, _FIRST] = row
            table[way, _COUNT] += 1
            if size < low[way]:
                low[way], table[way, _LEAST] = size, row
            if size > high[way]:
                high[way], table[way, _GREATEST] = size, row


class Census:
    """Keeps each text that it has met, with its first row and how many cells it stands for."""

    def __init__(
        self, nearby_mark: str, decimal: str | None, title: str, *, of_ranges: bool
    ) -> None:
        self._title = title
        self._nearby_mark, self._decimal, self._of_ranges = nearby_mark, decimal, of_ranges
        self._met: dict[str, list[int]] = {}

    def add(self, block: RowBlock, column: int, rows: np.ndarray, times: np.ndarray | int) -> None:
        codes, texts = block.texts(column, rows)
        each = zip(
            texts[codes], rows.tolist(), np.broadcast_to(times, len(rows)).tolist(), strict=True
        )
        for text, row, count in sorted(each, key=lambda met: met[1]):
            self._met.setdefault(text, [block.top + row, 0])[1] += count

    def take(self, block: RowBlock, column: int, rows: np.ndarray | None) -> None:
        kinds, numbers, flags = block.read(column, rows)
        table = np.zeros((256, 4), int)
        _tally(kinds, numbers, flags, table)
        ways = np.flatnonzero(table[:, _COUNT])
        chosen = [table[ways, _FIRST:].ravel()]
        times = [(table[ways, :1] * [1, 0, 0]).ravel()]
        if table[:, _COUNT].sum() < np.count_nonzero(kinds) or (ways & MONEY).any():
            others = np.flatnonzero(((kinds != NUMBER) & (kinds != EMPTY)) | (flags & MONEY > 0))
            codes, texts = block.texts(column, others if rows is None else rows[others])
            # Beyond the first texts, one stands for its kind, and for each unit and currency.
            is_spelled = np.isin(kinds[others], (NUMBER, QUANTITY)) | self._of_ranges
            groups = np.where(codes <= MOST_CATEGORIES, codes, -1 - kinds[others].astype(int))
            if is_spelled.any() and len(texts) > MOST_CATEGORIES:
                groups[is_spelled] = len(texts) + shapes_of(texts)[0][codes[is_spelled]]
            _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
            chosen.append(others[firsts])
            times.append(counts * (kinds[others[firsts]] != NUMBER))
        places = np.concatenate(chosen)
        self.add(block, column, places if rows is None else rows[places], np.concatenate(times))

    def _as_grid(self) -> tuple[Grid, np.ndarray, np.ndarray]:
        met = sorted(self._met.items(), key=lambda item: item[1][0]) or [("", [0, 0])]
        grid = Grid.from_rows([[text] for text, _ in met])
        settle_mark(grid, self._decimal)
        rows, times = np.array([counted for _, counted in met]).T
        return grid, rows, times

    def as_ranges(self) -> TypedRanges:
        grid = self._as_grid()[0]
        return TypedRanges.of(grid.cells[~np.isin(grid.kinds, MISSING)], self._decimal)

    def column_type(self) -> ColumnType:
        if self._of_ranges:
            return type_of_ranges(self.as_ranges(), self._nearby_mark)
        grid, _, times = self._as_grid()
        return decide_type(grid, 0, np.arange(grid.height), self._nearby_mark, times, self._title)

    def row_of(self, text: str) -> int:
        """The first row with this text; failing that, the first of the latest way of typing."""
        if text in self._met:
            return self._met[text][0]
        grid, rows, _ = self._as_grid()
        ways = grid.kinds[:, 0].astype(int) << 8 | grid.flags[:, 0]
        order = np.argsort(ways, kind="stable")
        return int(rows[order[first_of_each(ways[order])]].max())
