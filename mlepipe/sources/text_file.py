"""A CSV file as a part of a scanned table."""

from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from mlepipe.errors import DataError
from mlepipe.sources.base import Kind
from mlepipe.sources.batch import Batch
from mlepipe.sources.parts import Part, as_text
from mlepipe.sources.threads import thread_count
from mlepipe.statistics.levels import EXACT_BELOW
from mlepipe.tables.columns import Holds
from mlepipe.tables.csv.file import CsvFile
from mlepipe.tables.ranges import RangeCells
from mlepipe.tables.settings import Settings

_KINDS = {
    Holds.NOTHING: None,
    Holds.NUMBERS: Kind.NUMBERS,
    Holds.DATES: Kind.DATES,
    Holds.DURATIONS: Kind.DURATIONS,
    Holds.FLAGS: Kind.FLAGS,
}


class TextFile(Part):
    reads_ranges = True

    def __init__(self, path: Path, settings: Settings) -> None:
        self.title = str(path)
        self.file = CsvFile(path, settings, thread_count())
        self.columns = self.file.columns

    def kind(self, name: str) -> Kind | None:
        return _KINDS.get(self.file.type_of(name).holds, Kind.LABELS)

    def holds_ranges(self, name: str) -> bool | None:
        return self.file.holds_ranges(name)

    def settle(self, names: Sequence[Hashable]) -> None:
        self.file.settle(names)

    def batches(self, names: Sequence[Hashable]) -> Iterator[Batch]:
        for batch in self.file.batches(names):
            yield {
                name: values if isinstance(values, RangeCells) else pd.Series(values, copy=False)
                for name, values in batch.items()
            }

    def scale(self, name: Hashable) -> str:
        return self.file.type_of(name).scale

    def notes_on(self, name: Hashable) -> Sequence[str]:
        return self.file.notes_on(name)

    def place(self, row: int) -> str:
        return f"row {self.file.line_of(row)} of {self.title}"

    def as_key(self, name: str, keys: pd.Series) -> pd.Series:
        if keys.dtype != float:
            return as_text(keys) if self.kind(name) in (Kind.LABELS, Kind.DATES) else keys
        if (keys.abs() >= EXACT_BELOW).any():
            raise DataError(
                f"Column {name!r} of {self.title} has numbers too long to tell its groups apart. "
                "Scan pd.read_csv(path, chunksize=..., dtype=...) instead."
            )
        return keys.astype("int64") if (keys % 1 == 0).all() else keys
