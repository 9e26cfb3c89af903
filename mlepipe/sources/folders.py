"""A folder of files as one table. Folders named like `year=2024` give it further columns."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.sources.agreement import kind_of
from mlepipe.sources.base import Kind
from mlepipe.sources.batch import Batch
from mlepipe.sources.parts import Part, as_text
from mlepipe.tables.ranges import column_of

_PARQUET, _TEXT = (".parquet", ".parq", ".pq"), (".csv", ".tsv", ".csv.gz", ".tsv.gz")
_MISSING = "__HIVE_DEFAULT_PARTITION__"
# Their folders also hold rows that were replaced or deleted.
_VERSIONED = {
    "_delta_log": "a Delta table. Pass polars.scan_delta(path)",
    "metadata/*.metadata.json": "an Iceberg table. Pass polars.scan_iceberg(path)",
    ".hoodie": "a Hudi table. Pass a query of it",
}


def files_in(folder: Path, is_parquet: Callable[[Path], bool]) -> list[Path]:
    """Its Parquet files at any depth, or else its CSV files. Writers' own files are passed over."""
    for sign, advice in _VERSIONED.items():
        if any(folder.glob(sign)):
            raise MleError(f"{folder} is {advice}, which knows which of its files are current.")
    files = sorted(_visible(folder))
    parquet = [
        file
        for file in files
        if file.suffix.lower() in _PARQUET or (not file.suffix and is_parquet(file))
    ]
    text = [file for file in files if file.name.lower().endswith(_TEXT)]
    if parquet and text:
        raise MleError(
            f"{folder} has both Parquet and CSV files. Name one kind, as in "
            f"{str(folder / '**' / '*.parquet')!r}."
        )
    return parquet or text


def _visible(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if not path.is_dir():
            yield path
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link may lead back up
            yield from _visible(path)


def partition_texts(path: Path, root: Path) -> dict[str, str | None]:
    """What the folders between `root` and a file say of its rows."""
    named = (folder.partition("=") for folder in path.relative_to(root).parts[:-1])
    return {
        unquote(name): None if text in (_MISSING, "") else unquote(text)
        for name, is_partition, text in named
        if name and is_partition
    }


def partition_table(
    texts: Mapping[Path, Mapping[str, str | None]], is_text: Callable[[str], bool]
) -> dict[str, pd.Series]:
    """Each partition's value for each file, in the type that suits them all."""
    (first, names), *others = texts.items()
    for path, own in others:
        if own.keys() != names.keys():
            raise DataError(
                f"{first} lies in folders for {list(names)}, but {path} in folders for "
                f"{list(own)}. Scan the two layouts apart."
            )
    return {
        name: _typed(pd.Series([own[name] for own in texts.values()], dtype=object), is_text(name))
        for name in names
    }


_READERS: list[tuple[str, Callable[[str], object], str]] = [
    (r"[-+]?\d{1,18}", int, "Int64"),
    (r"[-+]?\d{0,15}(\.\d+([eE][-+]?\d+)?|(?<=\d))|\de[-+]\d+", float, "float64"),
    (r"(?i)true|false", lambda text: text.lower() == "true", "boolean"),
    (r"\d{4}-\d\d-\d\d", date.fromisoformat, "datetime64[ms]"),
    (r"\d{4}-\d\d-\d\d[ T][\d:.]+", datetime.fromisoformat, "datetime64[us]"),
]


def _typed(texts: pd.Series, is_text: bool) -> pd.Series:
    distinct = texts.dropna().unique()
    for pattern, read, dtype in () if is_text else _READERS:
        if all(re.fullmatch(pattern, text) for text in distinct):
            with suppress(ValueError):  # such as the 31st of February
                values = dict(zip(distinct, map(read, distinct), strict=True))
                if len(set(values.values())) == len(distinct):  # 01 and 1 stay apart
                    found = pd.Series([values.get(text) for text in texts], dtype=dtype)
                    plain = getattr(found.dtype, "numpy_dtype", dtype)
                    return found if found.hasnans else found.astype(plain)
    return texts.astype("category")


class FileInFolders(Part):
    """A file with the columns that its folders give it. Its own columns of those names prevail."""

    def __init__(self, file: Part, table: Mapping[str, pd.Series], row: int) -> None:
        self._file, self._row = file, row
        self._given: dict[Hashable, pd.Series] = {
            name: values for name, values in table.items() if name not in file.columns
        }
        self.title, self.reads_ranges = file.title, file.reads_ranges
        self.columns = [*file.columns, *self._given]

    def _is_own(self, name: Any) -> bool:
        return column_of(name) not in self._given

    def kind(self, name: Any) -> Kind | None:
        return self._file.kind(name) if self._is_own(name) else kind_of(self._given[name])

    def batches(self, names: Sequence[Any]) -> Iterator[Batch]:
        own = list(filter(self._is_own, names)) or [self._file.columns[0]]  # for its length
        for batch in self._file.batches(own):
            rows = np.full(len(batch[own[0]]), self._row)
            yield {
                name: batch[name]
                if self._is_own(name)
                else pd.Series(self._given[column_of(name)].array.take(rows), copy=False)
                for name in names
            }

    def holds_ranges(self, name: Any) -> bool | None:
        return self._file.holds_ranges(name) if self._is_own(name) else False

    def settle(self, names: Sequence[Any]) -> None:
        self._file.settle(list(filter(self._is_own, names)))

    def scale(self, name: Any) -> str:
        return self._file.scale(name) if self._is_own(name) else ""

    def notes_on(self, name: Any) -> Sequence[str]:
        return self._file.notes_on(name) if self._is_own(name) else ()

    def place(self, row: int) -> str:
        return self._file.place(row)

    def level_order(self, name: Any) -> Sequence[Hashable] | None:
        return self._file.level_order(name) if self._is_own(name) else None

    def as_key(self, name: Any, keys: pd.Series) -> pd.Series:
        if self._is_own(name):
            return self._file.as_key(name, keys)
        return as_text(keys) if self.kind(name) is Kind.LABELS else keys
