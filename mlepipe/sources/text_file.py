"""A CSV file as a part of a scanned table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.base import Kind
from mlepipe.sources.parts import Columns, Part, as_text, batch_rows, to_pandas


class TextFile(Part):
    def __init__(self, path: Path) -> None:
        from mlepipe.tables.batches import CsvFile

        self.title = str(path)
        self._file = CsvFile(path)
        self.columns, self.notes = self._file.columns, self._file.notes

    def kind(self, name: str) -> Kind | None:
        typed = self._file.type_of(name)
        return _TEXT_KINDS.get(typed.holds, Kind.LABELS) if typed.used.any() else None

    def batches(self, names: Sequence[str]) -> Iterator[Columns]:
        for frame in self._file.batches(names, batch_rows(names)):
            yield {column.name: to_pandas(column) for column in frame}

    def place(self, row: int) -> str:
        return f"row {self._file.line_of(row)} of {self.title}"

    def as_key(self, name: str, keys: pd.Series) -> pd.Series:
        if keys.dtype != float:
            return as_text(keys) if self.kind(name) in (Kind.LABELS, Kind.DATES) else keys
        if (keys.abs() >= 2**53).any():
            raise DataError(
                f"Column {name!r} of {self.title} has numbers too long to tell its groups apart. "
                "Scan pd.read_csv(path, chunksize=..., dtype=...) instead."
            )
        return keys.astype("int64") if (keys % 1 == 0).all() else keys


_TEXT_KINDS = {"numbers": Kind.NUMBERS, "dates": Kind.DATES, "true/false values": Kind.FLAGS}
