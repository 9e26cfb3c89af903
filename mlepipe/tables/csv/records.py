"""A file's records, a piece at a time. A cell is read only when it is asked for."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from mlepipe.errors import DataError
from mlepipe.tables.csv import fields, tokenizer
from mlepipe.tables.csv.dialect import Dialect
from mlepipe.tables.csv.text import LONGEST_RECORD_BYTES, pieces
from mlepipe.tables.decimals import settle_mark
from mlepipe.tables.grid import SHAPE, CellValues, Grid, cell_text, read_texts
from mlepipe.tables.spelling import NUMBER, TEXT, read_text
from mlepipe.tables.words import CUES

_AS_IS = np.arange(256, dtype=np.uint8)
_AS_SHAPE = np.frombuffer(bytes(range(256)).translate(SHAPE), np.uint8).copy()
_read_shape = lru_cache(1 << 17)(read_text)


class Records:
    """A `RowBlock` of a CSV file. `top` counts the records before it."""

    def __init__(self, text: bytes, dialect: Dialect) -> None:
        self._text, self._dialect = text, dialect
        self._bytes = np.frombuffer(text.ljust(8), np.uint8)  # kernels read eight bytes at a time
        separator = ord(dialect.separator)
        self._is_full, self._is_wordy = tokenizer.glance(self._bytes, separator)
        # Fresh memory is slow, so room for the worst case comes second.
        for bytes_a_field in (5, 1):
            ends, firsts = (
                np.empty(len(text) // bytes_a_field + 2 * tokenizer.STRETCH, np.int32) for _ in "ef"
            )
            count, self.inner_lines = tokenizer.split(self._bytes, separator, ends, firsts)
            if count >= 0:
                break
        self._ends, self._firsts = ends[: firsts[count] + 1], firsts[: count + 1]
        self.rest = text[self._ends[-1] + 1 :]  # a record whose quote is still open
        self.top = self._left = self.width = 0
        self._spans: dict[int, np.ndarray] = {}
        self._cells: dict[int, CellValues] = {}
        self._labels: dict[int, np.ndarray] = {}

    def frame(self, left: int, width: int | None) -> None:
        """Say which columns are the block's, before any is read. By default, all from `left` on."""
        self._left = left
        self.width = int(self.lengths.max(initial=0)) if width is None else width

    def crop(self, top: int, bottom: int) -> None:
        """Keep only the records between these rows of the file."""
        start, stop = max(top - self.top, 0), max(min(bottom - self.top, self.height), 0)
        if stop - start < self.height:
            self._firsts, self.top = self._firsts[start : stop + 1], self.top + start
            self._spans, self._cells, self._labels = {}, {}, {}
            for name in ("lengths", "present"):
                vars(self).pop(name, None)

    @property
    def height(self) -> int:
        return max(len(self._firsts) - 1, 0)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self._firsts) - self._left

    @cached_property
    def present(self) -> np.ndarray:
        if self._is_full and self.lengths.min(initial=self.width) >= self.width:
            return np.ones((self.width, self.height), bool)
        spans = (self._span(column) for column in range(self.width))
        return np.array([span[:, 0] != span[:, 1] for span in spans]).reshape(
            self.width, self.height
        )

    def filled_beyond(self, width: int) -> np.ndarray:
        """The rows that hold anything after their first `width` fields."""
        rows = np.flatnonzero(self.lengths > width)
        starts = self._ends[self._firsts[rows] + self._left + width]
        stops = self._ends[self._firsts[rows + 1]]
        rows, spans = rows[stops - starts > 1], np.column_stack([starts, stops])[stops - starts > 1]
        codes, texts = self._distinct(spans, _AS_IS)
        return rows[
            np.array([bool(t.strip(' "\r' + self._dialect.separator)) for t in texts], bool)[codes]
        ]

    def _span(self, column: int) -> np.ndarray:
        if column not in self._spans:
            spans = self._spans[column] = np.empty((self.height, 2), np.int32)
            tokenizer.locate(self._bytes, self._ends, self._firsts, self._left + column, spans)
        return self._spans[column]

    def read(self, column: int, rows: np.ndarray | None = None) -> CellValues:
        if column in self._cells:
            cells = self._cells[column]
            return cells if rows is None else CellValues(*(array[rows] for array in cells))
        spans = self._span(column) if rows is None else self._span(column)[rows]
        cells = CellValues(*(np.empty(len(spans), dtype) for dtype in (np.uint8, float, np.uint8)))
        if fields.read_plain_numbers(self._bytes, spans, fields.powers_of_ten(), *cells):
            # Texts that differ only in their digits are of one kind, unless that is a number.
            rest = np.flatnonzero(cells.kinds == TEXT)
            codes, shapes = self._distinct(spans[rest], _AS_SHAPE)
            found = np.array([_read_shape(text)[0] for text in shapes], np.uint8)
            cells.kinds[rest] = found[codes]
            if len(rest := rest[found[codes] == NUMBER]):
                codes, texts = self._distinct(spans[rest], _AS_IS)
                for array, values in zip(cells, read_texts(texts), strict=True):
                    array[rest] = values[codes]
        settle_mark(cells, self._dialect.decimal)
        if rows is None:
            self._cells[column] = cells
        return cells

    def _distinct(self, spans: np.ndarray, alike: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes, firsts = np.empty((2, len(spans)), np.int32)
        count = fields.number_distinct(self._bytes, spans, alike, codes, firsts)
        return codes, self._decode(spans[firsts[:count]])

    def _decode(self, spans: np.ndarray) -> np.ndarray:
        texts = np.empty(len(spans), object)
        if len(spans):
            sizes = spans[:, 1] - spans[:, 0] + 1
            stops = sizes.cumsum()
            joined = self._bytes[np.arange(stops[-1]) + np.repeat(spans[:, 1] + 1 - stops, sizes)]
            joined[joined == 0], joined[stops - 1] = ord(" "), 0
            text = joined.tobytes().decode().replace('""', '"')
            texts[:] = text.split("\0")[:-1]
            if "  " in text or not text.replace("\0", "").isprintable():
                texts[:] = list(map(cell_text, texts))
        return texts

    def texts(self, column: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._distinct(self._span(column)[rows], _AS_IS)

    def may_be_label(self, column: int) -> np.ndarray:
        return self._wording(column) == fields.HAS_CUE

    def may_be_words(self, column: int) -> np.ndarray:
        return self._wording(column) > 0

    def _wording(self, column: int) -> np.ndarray:
        if column not in self._labels:
            found = self._labels[column] = np.zeros(self.height, np.uint8)
            if self._is_wordy:
                fields.find_cues(self._bytes, self._span(column), _cue_table(), found)
        return self._labels[column]

    def take(self, rows: np.ndarray) -> Grid:
        shape = len(rows), self.width
        cells, numbers = np.empty(shape, object), np.empty(shape)
        kinds, flags = np.empty((2, *shape), np.uint8)
        for column in range(self.width):
            cells[:, column] = self._decode(self._span(column)[rows])
            kinds[:, column], numbers[:, column], flags[:, column] = self.read(column, rows)
        merges = np.empty((0, 4), int)
        return Grid(cells, kinds, numbers, flags, merges, lengths=self.lengths[rows])

    def inner_line_ends(self) -> np.ndarray:
        """For each line end within quotes, the row of its record."""
        is_feed = self._bytes[: self._ends[-1]] == tokenizer.LINE_FEED
        if b"\r" in self._text:
            is_feed |= (self._bytes == tokenizer.RETURN)[: len(is_feed)] & (
                self._bytes[1 : len(is_feed) + 1] != tokenizer.LINE_FEED
            )
        bounds = self._ends[self._firsts]
        is_feed[bounds[1:-1]] = False
        return np.searchsorted(bounds, np.flatnonzero(is_feed)) - 1

    def lines_of(self, rows: np.ndarray) -> Iterator[tuple[int, list[bytes]]]:
        """The lines of those of these records that hold separators enough for two."""
        separators = np.flatnonzero(self._bytes == ord(self._dialect.separator))
        bounds = self._ends[self._firsts[[rows, rows + 1]]]
        is_long = np.diff(np.searchsorted(separators, bounds), axis=0)[0] >= 2 * (
            self._dialect.width - 1
        )
        for row, start, stop in zip(
            rows[is_long].tolist(), *bounds[:, is_long].tolist(), strict=True
        ):
            yield row, self._text[start + 1 : stop].splitlines()


@cache
def _cue_table() -> np.ndarray:
    table = np.zeros(fields.CUE_SLOTS, bool)
    for cue in {case(cue) for cue in CUES for case in (str.lower, str.upper, str.title)}:
        slot = 0
        for letter in cue.encode():
            slot = (slot * fields.CUE_FACTOR + (letter | fields.LOWER_CASE)) % fields.CUE_SLOTS
        table[slot] = True
    return table


class Reader:
    """Reads a file's records as often as asked, and learns on which lines they stand."""

    def __init__(self, path: Path, dialect: Dialect, threads: int = 1) -> None:
        self.path, self.dialect, self._threads = path, dialect, threads
        self._checked = 0  # records
        self._inner_lines = [np.empty(0, int)]  # a record's number, once for each line end in it

    def line_of(self, record: int) -> int:
        """The 1-based line where a 0-based record starts, if it has been read."""
        self._inner_lines = [np.concatenate(self._inner_lines)]
        return 1 + record + int(np.searchsorted(self._inner_lines[0], record))

    def blocks(
        self, prepare: Callable[[Records], object], *, ahead: bool = True
    ) -> Iterator[Records]:
        """`prepare` frames each block. It runs ahead on threads, so it may read cells as well."""

        def parse(text: bytes) -> Records:
            block = Records(text if text.endswith(b"\n") else text + b"\n", self.dialect)
            prepare(block)
            return block

        top, rest = 0, b""
        for text, block in self._parsed(parse, self._threads * ahead):
            if rest:  # the piece began within quotes, which its thread could not know
                block = parse(rest + text)
            block.top, top, rest = top, top + block.height, block.rest
            self._check_quotes(block)
            if len(rest) > LONGEST_RECORD_BYTES:
                break
            if block.height:
                yield block
        if rest:
            raise self._open_quote(top)

    def _parsed(
        self, parse: Callable[[bytes], Records], threads: int
    ) -> Iterator[tuple[bytes, Records]]:
        texts = pieces(self.path, self.dialect.encoding)
        yield from ((text, parse(text)) for text in islice(texts, 1 if threads > 1 else None))
        coming: deque[tuple[bytes, Future[Records]]] = deque()
        with ThreadPoolExecutor(max(threads, 1)) as pool:
            while True:
                wanted = threads + 1 - len(coming)
                coming.extend((text, pool.submit(parse, text)) for text in islice(texts, wanted))
                if not coming:
                    return
                text, future = coming.popleft()
                yield text, future.result()

    def _check_quotes(self, block: Records) -> None:
        """A quote that opens a field by mistake is closed by the next one, many rows later."""
        if block.top < self._checked or not (block.inner_lines and block.height):
            return
        inner = block.inner_line_ends()
        for row, lines in block.lines_of(np.unique(inner)):
            if self.dialect.are_records(lines):
                raise self._open_quote(block.top + row, int(np.searchsorted(inner, row)))
        self._inner_lines.append(inner + block.top)
        self._checked = block.top + block.height

    def _open_quote(self, record: int, unlisted_lines: int = 0) -> DataError:
        line = self.line_of(record) + unlisted_lines
        return DataError(
            f"{self.path.name}: a quote on row {line} is not closed, and takes in the next rows"
        )
