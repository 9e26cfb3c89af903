"""One table of a CSV file of any size, read in batches by the rules for a sheet.

The head of the file shows the table and the types of its columns. The first pass gives out values
as if every row were an observation of those types, and meanwhile surveys the rows and takes a
census of the cells. If either proves it wrong, it ends in `Reread`.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, RangesFound, Reread, unknown_column
from mlepipe.tables.account import notes_on
from mlepipe.tables.columns import MISSING, ColumnType, Holds, Values, read_ranges, read_values
from mlepipe.tables.csv.census import Census
from mlepipe.tables.csv.dialect import find_dialect
from mlepipe.tables.csv.records import Reader, Records
from mlepipe.tables.csv.table import StreamedTable
from mlepipe.tables.header import name_or_letter
from mlepipe.tables.odds import ClosingSum
from mlepipe.tables.range_cells import NEITHER, is_inexact
from mlepipe.tables.ranges import RangeCells, RangesOf, column_of
from mlepipe.tables.settings import Settings, unsettled
from mlepipe.tables.thresholds import SAMPLE_ROWS

_ALIKE = {Holds.ANSWERS: Holds.LABELS, Holds.NOTHING: Holds.NUMBERS}  # to whoever takes the values
_SUMMED = (Holds.NUMBERS, Holds.RANGES)
_MISFITS = {
    Holds.NUMBERS: "is not a number",
    Holds.RANGES: NEITHER,
    Holds.FLAGS: "is neither TRUE nor FALSE",
}


class CsvFile:
    """A CSV or TSV file, gzipped or not. `columns` names the columns of its table.

    Where a method takes a name, `RangesOf` that name asks for the column as ranges.
    """

    def __init__(self, path: Path, settings: Settings, threads: int = 1) -> None:
        self.path = path
        self.reader = Reader(path, find_dialect(path, settings), threads)
        self.table = table = StreamedTable(self.reader, settings.selection)
        self._places = list(table.names)
        self.columns = [
            name_or_letter(name, table.left + place) for place, name in table.names.items()
        ]
        self._types: dict[Hashable, ColumnType] = {}
        self._closing_sums: dict[Hashable, int | None] = {}  # known once a column's type is final

    def place_of(self, name: Hashable) -> int:
        """Among the table's columns."""
        places = [
            p for p, c in zip(self._places, self.columns, strict=True) if c == column_of(name)
        ]
        if not places:
            raise unknown_column(column_of(name), self.columns)
        if len(places) > 1:
            raise DataError(f"{self.path} has several columns named {column_of(name)!r}")
        return places[0]

    def type_of(self, name: Hashable) -> ColumnType:
        """As far as it is known. What it `holds` stays, or else reading ends in an error."""
        if name not in self._types:
            self._types[name] = self._first_census(name).column_type()
        return self._types[name]

    def holds_ranges(self, name: str) -> bool | None:
        """Going by the column's first cells; None if those are all numbers."""
        if self.type_of(name).holds == Holds.NOTHING:
            return None
        return self._first_census(name).as_ranges().holds_ranges()

    def _first_census(self, name: Hashable) -> Census:
        column = self.place_of(name)
        if np.isin(self.table.head.read(column).kinds, MISSING).all():
            for block in self.table.blocks([column]):
                is_given = ~np.isin(block.read(column).kinds, MISSING)
                if len(rows := np.flatnonzero(is_given & self.table.are_observations(block))):
                    census = self._census(name, times=0)
                    census.add(block, column, rows[:SAMPLE_ROWS], 1)
                    return census
        return self._census(name, times=1)

    def _census(self, name: Hashable, times: int) -> Census:
        table, decimal = self.table, self.reader.dialect.decimal
        census = Census(
            table.profile.mark, decimal, str(column_of(name)), of_ranges=isinstance(name, RangesOf)
        )
        census.add(table.head, self.place_of(name), table.head_rows, times)
        return census

    def notes_on(self, name: Hashable) -> list[str]:
        """Complete once the column has been read."""
        verdicts, line_of, title = self.table.verdicts, self.reader.line_of, column_of(name)
        notes = notes_on(verdicts, np.ones(len(verdicts.rows), bool), line_of)
        notes += [f"Column {title!r}: {note}" for note in self.type_of(name).notes]
        if (row := self._closing_sums.get(name)) is not None:
            notes.append(f"Left out of {title!r}: row {line_of(row)}, the sum of the cells above.")
        return [*self.table.notes, *(f"{self.path.name}: {note}" for note in notes)]

    def line_of(self, row: int) -> int:
        """The 1-based line of the file for a 0-based row that `batches` has given."""
        return self.reader.line_of(self.table.record_of(row))

    def settle(self, names: Sequence[Hashable]) -> None:
        """Read until `batches` of these columns has nothing left to learn."""
        while not all(name in self._closing_sums for name in names):
            with suppress(Reread):
                for _ in self.batches(names):
                    pass

    def batches(self, names: Sequence[Hashable]) -> Iterator[dict[Hashable, Values | RangeCells]]:
        """The observations in these columns, in file order."""
        columns = {name: self.place_of(name) for name in names}
        types = {name: self.type_of(name) for name in names}
        unsure = [name for name in names if name not in self._closing_sums]
        censuses = {name: self._census(name, times=0) for name in unsure}
        sums = {name: ClosingSum() for name in unsure if types[name].holds in _SUMMED}
        error = None
        self.table.require_no_doubt()
        for block, rows in self.table.read(list(columns.values())):
            if error:  # it may lie in a row that turns out to be no observation
                continue
            batch = {name: self._read(block, columns[name], rows, types[name]) for name in names}
            for name in unsure:
                censuses[name].take(block, columns[name], rows)
                error = error or self._misfit(block, rows, name, batch[name])
            for name, closing in sums.items():
                closing.take(block.top, rows, _exact_values(batch[name]))
            for name in set(names) - set(unsure):
                if (total := self._closing_sums[name]) is not None:
                    records = block.top + (np.arange(block.height) if rows is None else rows)
                    batch[name] = _blanked(batch[name], records == total)
            if not error:
                yield batch
        self.table.require_no_doubt()
        if error:
            raise error
        final = {name: self._final_type(name, census) for name, census in censuses.items()}
        changed = [name for name in unsure if final[name] != types[name]]
        for name in unsure:
            self._types[name] = final[name]
            if name not in changed:
                self._closing_sums[name] = sums[name].row() if name in sums else None
        if changed or any(self._closing_sums[name] is not None for name in sums):
            raise Reread

    def _read(
        self, block: Records, column: int, rows: np.ndarray | None, typed: ColumnType
    ) -> Values | RangeCells:
        if typed.holds == Holds.RANGES:
            return read_ranges(block, column, rows, typed.mark, self.reader.dialect.decimal)
        return read_values(block, column, rows, typed)

    def _error(self, row: int, name: Hashable, why: str) -> DataError:
        line = self.reader.line_of(row)
        return unsettled(f"{self.path}, row {line}, column {column_of(name)!r}: {why}")

    def _misfit(
        self, block: Records, rows: np.ndarray | None, name: Hashable, values: Values | RangeCells
    ) -> DataError | None:
        """The first cell that a column of numbers, ranges or flags cannot hold."""
        column, holds = self.place_of(name), self.type_of(name).holds
        if holds not in _MISFITS:
            return None
        is_missing = values.is_missing if isinstance(values, RangeCells) else pd.isna(values)
        if not len(places := np.flatnonzero(is_missing)):
            return None
        places = places if rows is None else rows[places]
        if not len(places := places[~np.isin(block.read(column, places).kinds, MISSING)][:1]):
            return None
        row, text = block.top + int(places[0]), block.texts(column, places)[1][0]
        error = self._error(row, name, f"{text!r} {_MISFITS[holds]}")
        if holds == Holds.NUMBERS and is_inexact(text):
            return RangesFound(f"{error} but a range, which cannot be used here", name)
        return error

    def _final_type(self, name: Hashable, census: Census) -> ColumnType:
        first, final = self.type_of(name), census.column_type()
        if final.problem.why:
            raise self._error(census.row_of(final.problem.cell), name, final.problem.why)
        if {first.holds, final.holds} <= {Holds.DATES, Holds.DURATIONS}:
            return first  # as on a sheet, the first cells tell them apart
        if _ALIKE.get(first.holds, first.holds) != _ALIKE.get(final.holds, final.holds):
            why = f"it starts with {first.holds}, but from here on must be read as {final.holds}"
            raise self._error(census.row_of(""), name, f"{why}; give it one type throughout")
        return final


def _exact_values(values: Values | RangeCells) -> np.ndarray:
    return values.exact_values if isinstance(values, RangeCells) else np.asarray(values)


def _blanked(values: Values | RangeCells, gaps: np.ndarray) -> Values | RangeCells:
    if isinstance(values, RangeCells):
        return RangeCells(np.where(gaps, np.nan, values.ends), values.is_strict & ~gaps)
    return np.where(gaps, np.nan, values)
