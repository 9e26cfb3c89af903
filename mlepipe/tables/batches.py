"""Read a CSV file of any size in batches, by the decisions that a sheet would get.

A sample from both ends fixes the header, the types and the closing rows. polars reads the
records between, as cheaply as the file allows: it starts with the wanted columns alone, parsed as
floats, and goes back to the failing batch with more care each time that proves too little.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from mlepipe.errors import DataError, unknown_column
from mlepipe.tables.arithmetic import Sums
from mlepipe.tables.columns import Typed, type_column
from mlepipe.tables.conversion import BadValue, convert
from mlepipe.tables.decimals import proven_mark
from mlepipe.tables.dialect import find_dialect
from mlepipe.tables.grid import Grid, column_letters
from mlepipe.tables.sample import PlainCopy, padded, take_sample
from mlepipe.tables.screening import Screen

_WIDER_SAMPLE = 20_000


@dataclass
class _Care:
    """How closely polars has to look. `extra` are fields read besides the wanted ones."""

    as_text: bool
    extra: list[str]


class _LookCloser(Exception):
    """The fields that were read cannot tell whether each record is an observation."""


class CsvFile:
    """A CSV or TSV file, gzipped or not. `columns` names its columns; `notes` are for the user."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            self._open(whole_file=False)
        except DataError:
            self._open(whole_file=True)
        sample = self._sample
        grid = sample.layout.grid
        self._places = [grid.left + column for column in sample.layout.names]
        self.columns = [
            name or f"Column {column_letters(grid.left + column)}"
            for column, name in sample.layout.names.items()
        ]
        self.notes = sample.notes
        self._width = max(map(len, sample.rows))
        self._fields = [str(place) for place in range(self._width)]
        self._mark = proven_mark(grid.flags[sample.layout.rows])
        self._types: dict[str, Typed] = {}
        self._screen = Screen(sample)
        self._kept = np.isin(np.arange(len(sample.rows)), sample.observations)
        self._skipped: list[np.ndarray] = []
        self._clean = sample.head  # records known to have no field too many
        if sample.tail and (names := [self.columns[c] for c in self._screen.closing_outliers()]):
            self._drop_closing_sum(names)

    def _open(self, *, whole_file: bool) -> None:
        self._copy = PlainCopy(self.path, find_dialect(self.path, whole_file=whole_file))
        self._original = self._copy  # a rewritten copy has lost the fields that were too many
        self._sample = take_sample(self._copy, self.path.name)

    def batches(self, names: Sequence[str], rows: int) -> Iterator[pl.DataFrame]:
        """The observations in these columns, in file order, at most `rows` at a time.

        Numbers are Float64, TRUE/FALSE is Boolean, and all else is String; missing is null.
        """
        fields = {name: self._field(name) for name in names}
        types = {field: self._type(field, name) for name, field in fields.items()}
        self._skipped = []
        for first, frame, kept in self._records(types, rows):
            if kept is not None and not kept.all():
                self._skipped.append(first + np.flatnonzero(~kept))
                frame = frame.filter(pl.Series(kept))
            columns = {}
            for name, field in fields.items():
                column = frame[field]
                try:
                    columns[name] = convert(column, types[field])
                except BadValue as bad:
                    place = bad.place if kept is None else int(np.flatnonzero(kept)[bad.place])
                    line = self._copy.lines.of(first + place)
                    raise DataError(
                        f"{self.path}, row {line}, column {name!r}: {column[bad.place]!r} {bad.why}"
                    ) from None
            batch = pl.DataFrame(columns)
            yield from (batch.slice(start, rows) for start in range(0, batch.height, rows))

    def type_of(self, name: str) -> Typed:
        return self._type(self._field(name), name)

    def line_of(self, row_index: int) -> int:
        """The 1-based line of the file for a 0-based row that `batches` has given."""
        head = np.flatnonzero(~self._kept[: self._sample.head])
        skipped = np.unique(np.concatenate([head, *self._skipped]))
        before = np.searchsorted(skipped - np.arange(len(skipped)), row_index, side="right")
        return self._copy.lines.of(row_index + int(before))

    def _field(self, name: str) -> str:
        if name not in self.columns:
            raise unknown_column(name, self.columns)
        if self.columns.count(name) > 1:
            raise DataError(f"{self.path} has several columns named {name!r}")
        return str(self._places[self.columns.index(name)])

    def _type(self, field: str, name: str) -> Typed:
        if field not in self._types:
            layout = self._sample.layout
            column = int(field) - layout.grid.left
            typed = type_column(layout.grid, layout.rows, column, self._mark)
            if self._sample.tail and (typed.problem or self._screen.is_unseen(column)):
                seen = layout.grid.cells[layout.rows, column].tolist()
                try:
                    found = self._other_cells(field, seen)
                except pl.exceptions.PolarsError:
                    self._rewrite()
                    found = self._other_cells(field, seen)
                grid = Grid.from_rows([[cell] for cell in seen] + found)
                typed = type_column(grid, np.arange(grid.height), 0, self._mark)
            if typed.problem:
                raise DataError(f"{self.path}, column {name!r}: {typed.problem}")
            self._types[field] = typed
        return self._types[field]

    def _other_cells(self, field: str, seen: list[str | None]) -> list[tuple[str]]:
        """The first cells of a column that differ from all of those seen."""
        _, scan = self._scan({})
        others = scan.select(field).filter(~pl.col(field).is_in([cell or "" for cell in seen]))
        return others.head(_WIDER_SAMPLE).collect(engine="streaming").rows()

    def _drop_closing_sum(self, names: list[str]) -> None:
        """Leave out the last row if it is the sum of the whole file, which no sample can show."""
        totals, last = np.zeros(len(names)), np.zeros(len(names))
        try:
            for batch in self.batches(names, 1 << 18):
                totals, last = totals + batch.sum().row(0), np.array(batch.row(-1), float)
        except DataError:
            return  # it is raised again when those columns are asked for
        if Sums(np.array([totals - last, last])).of_sum(1, 0, 1, fewest=1) >= 2:
            self._kept[self._sample.observations[-1]] = False

    def _records(
        self, types: dict[str, Typed], rows: int
    ) -> Iterator[tuple[int, pl.DataFrame, np.ndarray | None]]:
        """Runs of records: the number of the first, their fields, and which to keep (None: all)."""
        sample = self._sample
        yield 0, self._frame(sample.rows[: sample.head], types), self._kept[: sample.head]
        if not sample.tail:
            return
        done = sample.head
        care = _Care(not self._screen.is_plain(types), self._screen.first_fields(types))
        clean = self._clean_records()
        while True:
            try:
                for frame in self._middle(types, care, done, rows):
                    while self._clean < done + frame.height:
                        self._clean = max(self._clean, next(clean, sys.maxsize))
                    if care.extra == self._fields:
                        kept = self._screen.observations(frame, types)
                    elif self._screen.is_doubtful(frame, types):
                        raise _LookCloser
                    else:
                        kept = None
                    yield done, frame, kept
                    done += frame.height
                break
            except _LookCloser:
                care.extra = self._screen.more_fields(care.extra, self._fields)
            except pl.exceptions.PolarsError as error:
                if care.as_text and self._copy.is_rewritten:
                    raise DataError(f"{self.path} cannot be read: {error}") from error
                if care.as_text:
                    self._rewrite()
                care.as_text = True
        yield done, self._frame(sample.rows[sample.head :], types), self._kept[sample.head :]

    def _clean_records(self) -> Iterator[int]:
        from mlepipe.tables.ragged import clean_records  # a short file needs no compiler

        sample = self._sample
        header = [len(sample.rows[sample.layout.grid.top + row]) for row in sample.layout.header]
        width = max(header, default=self._width)
        if any("".join(sample.rows[row][width:]).strip() for row in sample.observations):
            width = self._width  # something else stands beside the table
        return clean_records(self._original, sample.lines[sample.head], sample.head, width)

    def _frame(self, rows: list[list[str]], types: dict[str, Typed]) -> pl.DataFrame:
        rows = [padded(row, self._width) for row in rows]
        columns = {field: [row[int(field)] or None for row in rows] for field in types}
        return pl.DataFrame(columns, dict.fromkeys(types, pl.String))

    def _rewrite(self) -> None:
        """Go on from a copy in which stray quotes, short rows and late accents are put right."""
        if not self._copy.is_rewritten:
            self._copy = PlainCopy(self.path, find_dialect(self.path), self._width)

    def _scan(self, floats: dict[str, type[pl.Float64]]) -> tuple[int, pl.LazyFrame]:
        """The file from a record near the end of the head, and the number of that record."""
        sample = self._sample
        # polars takes the number of fields from the first line that it reads.
        full = [r for r in range(sample.head) if len(sample.rows[r]) == self._width]
        if not full or full[-1] < sample.observations[0]:
            self._rewrite()
        first = sample.head if self._copy.is_rewritten else full[-1]
        return first, pl.scan_csv(
            self._copy.for_polars(),
            has_header=False,
            separator=self._copy.dialect.separator,
            skip_lines=sample.lines[first],
            schema=dict.fromkeys(self._fields, pl.String) | floats,
            truncate_ragged_lines=True,
            glob=False,
        )

    def _middle(
        self, types: dict[str, Typed], care: _Care, done: int, rows: int
    ) -> Iterator[pl.DataFrame]:
        """The records from number `done` up to the sample's tail."""
        numeric = [field for field, typed in types.items() if typed.holds == "numbers"]
        first, scan = self._scan({} if care.as_text else dict.fromkeys(numeric, pl.Float64))
        fields = list(dict.fromkeys([*types, *care.extra]))
        # Many extra fields make a batch large, so it gets fewer rows.
        size = max(rows * len(types) // len(fields), 1000) if len(care.extra) > 1 else rows
        skip, tail = done - first, self._sample.tail
        held = pl.DataFrame()
        for frame in scan.select(fields).collect_batches(chunk_size=max(size, 1000)):
            frame, skip = frame.slice(skip), max(skip - frame.height, 0)
            if held.height and frame.height < tail:
                frame = pl.concat([held, frame])
            elif held.height:
                yield held
            held = frame
        if held.height > tail:
            yield held.head(held.height - tail)
