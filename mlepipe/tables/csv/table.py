"""Which records of a CSV file are the observations of its table, learnt as the file is read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from mlepipe.errors import DataError, NoRows, Reread
from mlepipe.tables.account import why_withheld
from mlepipe.tables.addresses import UNBOUNDED, Box, Selection
from mlepipe.tables.asides import OVERLONG
from mlepipe.tables.csv.records import Reader, Records
from mlepipe.tables.csv.sheet import read_rows, read_sheet
from mlepipe.tables.evidence import Role
from mlepipe.tables.layout import Layout, first_survey, lay_out, settle
from mlepipe.tables.number_headers import could_head
from mlepipe.tables.regions import find_tables, table_in, table_starts
from mlepipe.tables.settings import unsettled
from mlepipe.tables.spelling import TEXT
from mlepipe.tables.survey import RowSurvey
from mlepipe.tables.thresholds import NEIGHBOURS, SAMPLE_ROWS, TAIL_ROWS

_MOST_SUSPECTS = 5000  # distinct cells at which another table may start


class StreamedTable:
    """Until the file has been read once, all its filled records pass for observations."""

    def __init__(self, reader: Reader, selection: Selection | None) -> None:
        self._reader, self._selection, self.notes = reader, selection, list[str]()
        layout, others, self._is_settled = self._find(selection)
        grid, profile = layout.grid, layout.profile
        assert profile is not None
        self.profile, self.names = profile, layout.names
        self.left, self._width = grid.left, grid.width
        self._top = grid.top + (layout.header[0] if layout.header else layout.start)
        self._start, self._others = grid.top + layout.start, list[tuple[int, int, bool]]()
        for other in others:
            if other.grid.top < self._start < other.grid.top + other.grid.height:
                self.notes = [
                    f"{reader.path.name} holds tables side by side; the longest was read."
                ]
            else:
                names = list(other.names.values())
                is_alike = any(names) and names == list(self.names.values())
                self._others.append((other.grid.top, len(other.rows), is_alike))
        self._bottom = selection.box.bottom if selection else UNBOUNDED
        self.verdicts, self._last_row = layout.verdicts, grid.top + int(layout.rows[-1])
        self.head = grid.part(layout.start) if self._is_settled else profile.head
        rows = layout.rows - layout.start
        self.head_rows = rows[rows < self.head.height]
        self.first_row = grid.top + int(layout.rows[0])
        self._cuts: list[tuple[int, int]] = []  # observations and records before each block
        self._located: tuple[int, np.ndarray] | None = None
        if self._is_settled:
            self._bottom = grid.top + grid.height
            self._check_whole()
        else:
            self.verdicts = self.verdicts.where(self.verdicts.roles == Role.TITLE)
            self._last_row = UNBOUNDED

    def _find(self, selection: Selection | None) -> tuple[Layout, list[Layout], bool]:
        """The table, any others in the head of the file, and whether that is all of the file."""
        top, size = max(selection.box.top - 1, 0) if selection else 0, SAMPLE_ROWS + 4 * NEIGHBOURS
        while True:
            grid = read_sheet(self._reader, top, top + size)
            is_whole = grid.height < size or bool(selection and selection.box.bottom <= top + size)
            if selection:
                tables = [table for table in [table_in(grid, selection)] if table]
            else:
                tables = find_tables(grid)[0]
            # A table that goes on beyond the head is taken for the longest, until it ends.
            going_on = [
                table
                for table in tables
                if table.grid.height >= table.start + SAMPLE_ROWS
                and table.grid.top + table.grid.height > top + size - NEIGHBOURS
            ]
            if layout := max(
                tables if is_whole else going_on, key=lambda t: len(t.rows), default=None
            ):
                others, region = [table for table in tables if table is not layout], layout.grid
                body = grid.part(region.top - top + layout.start).trimmed()
                self._body_width = body.left + body.width
                if region.left == grid.trimmed().left > 0 and not selection:
                    # A margin that is empty so far may hold the label of a total further down.
                    rows = region.top, region.top + region.height
                    layout = lay_out(grid.part(*rows, 0, region.left + region.width))
                return layout, others, is_whole
            if is_whole:
                error = DataError if selection or np.count_nonzero(grid.filled) > 1 else NoRows
                raise error(f"{self._reader.path.name} holds no table with data")
            size *= 4

    @property
    def box(self) -> Box:
        left, right = min(self.names), max(self.names) + 1
        return Box(self._top, self._last_row + 1, self.left + left, self.left + right)

    def blocks(self, columns: Sequence[int], survey: RowSurvey | None = None) -> Iterator[Records]:
        """The records under the header, with these columns, and those of the survey, read ahead."""

        def prepare(block: Records) -> None:
            block.frame(self.left, self._width)
            block.present  # noqa: B018
            summed = self.profile.numeric[list(survey.effort.columns)].tolist() if survey else []
            for column in (*columns, *summed):
                block.read(column)
            for column in self.profile.named_columns if survey else ():
                block.may_be_label(column)

        for block in self._reader.blocks(prepare):
            stop = block.top + block.height
            block.crop(self._start, self._bottom)
            if block.height:
                yield block
            if stop >= self._bottom:
                return

    def are_observations(self, block: Records) -> np.ndarray:
        kept = np.any(block.present, axis=0)
        if len(self.names) == 1:  # a blank row is then a missing value
            kept[max(self.first_row - block.top, 0) : max(self._last_row + 1 - block.top, 0)] = True
        rows = self.verdicts.rows
        among = slice(*np.searchsorted(rows, [block.top, block.top + block.height]))
        kept[self.verdicts.where(among).left_out.rows - block.top] = False
        return np.asarray(kept)

    def read(self, columns: Sequence[int]) -> Iterator[tuple[Records, np.ndarray | None]]:
        """Each block with its observations, or None for all. At first, it may end in `Reread`."""
        survey = None if self._is_settled else self._survey()
        suspects: dict[object, int] = {}
        self._cuts, self._located, count, stop, follows_gap = [], None, 0, self._start, False
        for block in self.blocks(columns, survey):
            if survey:
                survey.take(block)
                follows_gap = self._note_suspects(block, suspects, follows_gap)
                self._check_beyond(block)
            kept, stop = self.are_observations(block), block.top + block.height
            rows = None if kept.all() else np.flatnonzero(kept)
            self._cuts.append((count, block.top))
            count += block.height if rows is None else len(rows)
            yield block, rows
        if survey:
            assumed = len(self.verdicts.rows)
            is_cut = self._end_at_next_table(np.array(list(suspects.values()), int), stop)
            self._judge(self._survey() if is_cut else survey, is_fed=not is_cut)
            has_blank_end = len(self.names) == 1 and self._last_row + 1 < stop
            if is_cut or has_blank_end or len(self.verdicts.left_out.rows) > assumed:
                raise Reread
        self._check_whole()

    def settle(self) -> None:
        """Read the file once, if that is still to do, so that `verdicts` and `box` are final."""
        with suppress(Reread):
            for _ in () if self._is_settled else self.read(()):
                pass
        self._check_whole()

    def _survey(self) -> RowSurvey:
        return first_survey(self.profile, self._selection and self._selection.areas, is_whole=False)

    def _judge(self, survey: RowSurvey, *, is_fed: bool) -> None:
        for block in () if is_fed else self.blocks((), survey):
            survey.take(block)
        verdicts, self._last_row = settle(survey, lambda later: self.blocks((), later))
        self.verdicts, self._is_settled = self.verdicts + verdicts, True

    def _check_whole(self) -> None:
        for row in self.verdicts.rows[self.verdicts.reasons == OVERLONG][:1].tolist():
            raise self._overlong(row)
        for top, length, is_alike in self._others:
            self._meet(top, length, is_alike)

    def _overlong(self, row: int) -> DataError:
        return DataError(f"{self._reader.path.name}, row {self._reader.line_of(row)}: {OVERLONG}")

    def require_no_doubt(self) -> None:
        if len((ambiguous := self.verdicts.ambiguous).rows):
            why = why_withheld(ambiguous, self.box, "--range {}".format, self._reader.line_of)
            raise unsettled(f"{self._reader.path.name}: {why}")

    def _check_beyond(self, block: Records) -> None:
        """Fields to the right of the header and of the first rows belong to no column."""
        width = max(self._body_width - self.left, self.profile.named_fields)
        if not self._selection and block.lengths.max() > width:
            for row in block.filled_beyond(width)[:1].tolist():
                raise self._overlong(block.top + row)

    def _note_suspects(
        self, block: Records, suspects: dict[object, int], follows_gap: bool
    ) -> bool:
        """Rows that may be the header of another table. Of those that are alike, one will do."""
        has_value, profile = self.profile.has_plain_value(block), self.profile
        if self._selection or not len(profile.numeric) or (has_value.all() and not follows_gap):
            return False
        after_gap = np.append(follows_gap, ~has_value[:-1])
        for column in np.flatnonzero(profile.valued).tolist():
            rows = np.flatnonzero(~has_value & block.present[column])
            rows = rows[block.read(column, rows).kinds == TEXT]
            if column == profile.numeric[-1] and len(profile.numeric) > 1:
                opening = np.flatnonzero(has_value & after_gap)
                codes, texts = block.texts(column, opening)
                is_name = np.isin(texts, [header[column] for header in profile.header])[codes]
                rows = np.append(
                    rows, opening[could_head(block.read(column, opening), self._width) | is_name]
                )
            codes, texts = block.texts(column, rows)
            for row, text in zip(rows.tolist(), texts[codes], strict=True):
                if len(suspects) < _MOST_SUSPECTS:
                    suspects.setdefault((column, text, after_gap[row]), block.top + row)
        return not has_value[-1]

    def _end_at_next_table(self, suspects: np.ndarray, stop: int) -> bool:
        """Whether another table starts at one of these rows, going by the rows around them."""
        if not len(suspects):
            return False
        around = np.arange(-2 * NEIGHBOURS, 2 * NEIGHBOURS)
        rows = np.unique(np.append(self._top, suspects)[:, None] + around)
        rows = rows[(rows >= self._top) & (rows < stop)]
        grid = read_rows(self._reader, rows).part(left=self.left, right=self.left + self._width)
        cuts = [cut for cut in table_starts(grid) if rows[cut] > self._start]
        if cuts:
            self._bottom = int(rows[cuts[0] + (grid.filled[cuts[0] :] > 0).argmax()])
            later = (
                [grid.text(r, c) for c in range(grid.width)] for r in range(cuts[0], grid.height)
            )
            is_alike = any(row in self.profile.header for row in later)
            self._others.append((self._bottom, stop - self._bottom, is_alike))
        return bool(cuts)

    def _meet(self, top: int, length: int, is_alike: bool) -> None:
        """Another table is passed over, if it is too short to be a part of this one."""
        name, line = self._reader.path.name, self._reader.line_of(top)
        if is_alike or length > min(self._bottom - self._start, TAIL_ROWS):
            columns = str(self.box._replace(top=0, bottom=1)).replace("1", "")
            raise unsettled(
                f"{name} holds several tables, one from row {line}; name the cells of one with "
                f"--range, or read them as one with --range {columns}"
            )
        self.notes = [
            f"{name} holds several tables; the longest was read, and not that from row {line}."
        ]

    def record_of(self, row: int) -> int:
        """The record that was given out as this observation."""
        before, top = max(cut for cut in self._cuts if cut[0] <= row)
        if not self._located or self._located[0] != top:
            block = next(block for block in self.blocks(()) if block.top == top)
            self._located = top, np.flatnonzero(self.are_observations(block))
        return top + int(self._located[1][row - before])
