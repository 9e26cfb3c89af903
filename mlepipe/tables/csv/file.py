"""One table of a CSV file of any size, read in batches by the rules for a sheet.

The head of the file shows the table and the types of its columns. The first pass gives out values
as if every row were an observation of those types, and meanwhile surveys the rows and takes a
census of the cells. If either proves it wrong, it ends in `Reread`.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, Reread, unknown_column
from mlepipe.tables.account import notes_on
from mlepipe.tables.columns import MISSING, ColumnType, Holds, Values, read_values
from mlepipe.tables.csv.census import Census
from mlepipe.tables.csv.dialect import find_dialect
from mlepipe.tables.csv.records import Reader, Records
from mlepipe.tables.csv.table import StreamedTable
from mlepipe.tables.header import name_or_letter
from mlepipe.tables.odds import ClosingSum
from mlepipe.tables.settings import Settings, unsettled
from mlepipe.tables.thresholds import SAMPLE_ROWS

_ALIKE = {Holds.ANSWERS: Holds.LABELS, Holds.NOTHING: Holds.NUMBERS}  # to whoever takes the values


class CsvFile:
    """A CSV or TSV file, gzipped or not. `columns` names the columns of its table."""

    def __init__(self, path: Path, settings: Settings, threads: int = 1) -> None:
        self.path = path
        self.reader = Reader(path, find_dialect(path, settings), threads)
        self.table = table = StreamedTable(self.reader, settings.selection)
        self._places = list(table.names)
        self.columns = [
            name_or_letter(name, table.left + place) for place, name in table.names.items()
        ]
        self._types: dict[int, ColumnType] = {}
        self._closing_sums: dict[int, int | None] = {}  # known once a column's type is final

    def place_of(self, name: str) -> int:
        """Among the table's columns."""
        if name not in self.columns:
            raise unknown_column(name, self.columns)
        if self.columns.count(name) > 1:
            raise DataError(f"{self.path} has several columns named {name!r}")
        return self._places[self.columns.index(name)]

    def type_of(self, name: str) -> ColumnType:
        """As far as it is known. What it `holds` stays, or else reading ends in an error."""
        column = self.place_of(name)
        if column not in self._types:
            census = self._census(column, times=1)
            if np.isin(self.table.head.read(column).kinds, MISSING).all():
                for block in self.table.blocks([column]):
                    rows = np.flatnonzero(~np.isin(block.read(column).kinds, MISSING))
                    if len(rows := np.intersect1d(rows, self.table.observations(block))):
                        census = self._census(column, times=0)
                        census.add(block, column, rows[:SAMPLE_ROWS], 1)
                        break
            self._types[column] = census.column_type()
        return self._types[column]

    def _census(self, column: int, times: int) -> Census:
        census, table = Census(self.table.profile.mark, self.reader.dialect.decimal), self.table
        census.add(table.head, column, table.head_rows, times)
        return census

    def notes_on(self, name: str) -> list[str]:
        """Complete once the column has been read."""
        verdicts, line_of = self.table.verdicts, self.reader.line_of
        notes = notes_on(verdicts, np.ones(len(verdicts.rows), bool), line_of)
        notes += [f"Column {name!r}: {note}" for note in self.type_of(name).notes]
        if (row := self._closing_sums.get(self.place_of(name))) is not None:
            notes.append(f"Left out of {name!r}: row {line_of(row)}, the sum of the cells above.")
        return [*self.table.notes, *(f"{self.path.name}: {note}" for note in notes)]

    def line_of(self, row: int) -> int:
        """The 1-based line of the file for a 0-based row that `batches` has given."""
        return self.reader.line_of(self.table.record_of(row))

    def settle(self, names: Sequence[str]) -> None:
        """Read until `batches` of these columns has nothing left to learn."""
        while not all(self.place_of(name) in self._closing_sums for name in names):
            with suppress(Reread):
                for _ in self.batches(names):
                    pass

    def batches(self, names: Sequence[str]) -> Iterator[dict[str, Values]]:
        """The observations in these columns, in file order."""
        columns = {name: self.place_of(name) for name in names}
        types = {name: self.type_of(name) for name in names}
        unsure = [name for name in names if columns[name] not in self._closing_sums]
        censuses = {name: self._census(columns[name], times=0) for name in unsure}
        sums = {name: ClosingSum() for name in unsure if types[name].holds == Holds.NUMBERS}
        error = None
        self.table.require_no_doubt()
        for block, rows in self.table.read(list(columns.values())):
            if error:  # it may lie in a row that turns out to be no observation
                continue
            batch = {name: read_values(block, columns[name], rows, types[name]) for name in names}
            for name in unsure:
                censuses[name].take(block, columns[name], rows)
                error = error or self._misfit(block, rows, name, batch[name])
            for name, closing in sums.items():
                closing.take(block.top, rows, np.asarray(batch[name]))
            for name in set(names) - set(unsure):
                if (total := self._closing_sums[columns[name]]) is not None:
                    records = block.top + (np.arange(block.height) if rows is None else rows)
                    batch[name] = np.where(records == total, np.nan, batch[name])
            if not error:
                yield batch
        self.table.require_no_doubt()
        if error:
            raise error
        final = {name: self._final_type(name, census) for name, census in censuses.items()}
        changed = [name for name in unsure if final[name] != types[name]]
        for name in unsure:
            self._types[columns[name]] = final[name]
            if name not in changed:
                self._closing_sums[columns[name]] = sums[name].row() if name in sums else None
        if changed or any(self._closing_sums[columns[name]] is not None for name in sums):
            raise Reread

    def _error(self, row: int, name: str, why: str) -> DataError:
        return unsettled(f"{self.path}, row {self.reader.line_of(row)}, column {name!r}: {why}")

    def _misfit(
        self, block: Records, rows: np.ndarray | None, name: str, values: Values
    ) -> DataError | None:
        """The first cell that a column of numbers or flags cannot hold."""
        column, holds = self.place_of(name), self.type_of(name).holds
        if holds not in (Holds.NUMBERS, Holds.FLAGS) or not (is_missing := pd.isna(values)).any():
            return None
        places = np.flatnonzero(is_missing)
        places = places if rows is None else rows[places]
        if not len(places := places[~np.isin(block.read(column, places).kinds, MISSING)][:1]):
            return None
        why = "is not a number" if holds == Holds.NUMBERS else "is neither TRUE nor FALSE"
        return self._error(
            block.top + int(places[0]), name, f"{block.texts(column, places)[1][0]!r} {why}"
        )

    def _final_type(self, name: str, census: Census) -> ColumnType:
        first, final = self.type_of(name), census.column_type()
        if final.problem.why:
            raise self._error(census.row_of(final.problem.cell), name, final.problem.why)
        if _ALIKE.get(first.holds, first.holds) != _ALIKE.get(final.holds, final.holds):
            why = f"it starts with {first.holds}, but from here on must be read as {final.holds}"
            raise self._error(census.row_of(""), name, f"{why}; give it one type throughout")
        return final
