"""Which records in the middle of a large CSV file are observations.

Fields are named by their 0-based place in the record.
"""

import numpy as np
import polars as pl

from mlepipe.tables.columns import Typed
from mlepipe.tables.header import value_columns
from mlepipe.tables.labels import Label, label_columns, read_label
from mlepipe.tables.layout import ABOVE, BELOW, HEADING, REPEATED_HEADER
from mlepipe.tables.sample import Sample
from mlepipe.tables.spelling import COMMA, EMPTY, LONE_COMMA, MARKER, MONEY, NUMBER, PERCENT, TEXT


class Screen:
    """Carries what the sample showed over to the records that it does not hold."""

    def __init__(self, sample: Sample) -> None:
        layout = self._layout = sample.layout
        grid = self._grid = layout.grid
        self._kinds = grid.kinds[layout.rows]
        self._width = max(map(len, sample.rows))
        self._filled = (self._kinds != EMPTY).mean(axis=0)
        self._numeric = value_columns(self._kinds) & (self._kinds == NUMBER).any(axis=0)
        self._header = [sample.rows[grid.top + row] for row in layout.header]
        # A total of the rows before it is at least as large as the sum of the head.
        head = layout.rows[layout.rows + grid.top < sample.head]
        with np.errstate(over="ignore"):
            sizes = np.nan_to_num(np.abs(grid.numbers[head]))
            self._large = np.maximum(0.9 * sizes.sum(axis=0), 3 * sizes.max(axis=0, initial=0))
        summaries = [
            row
            for row, why in layout.left_out.items()
            if why not in (ABOVE, BELOW, HEADING, REPEATED_HEADER) and row < layout.rows[-1]
        ]
        self._label_columns = label_columns(grid.kinds[[*layout.rows, *summaries]]).tolist()
        self._summary_labels = {
            read_label(grid.text(row, column))
            for row in summaries
            for column in self._label_columns
        } - {Label.NONE, Label.MAYBE}

    def _column(self, field: str) -> int:
        return int(field) - self._grid.left

    def is_unseen(self, column: int) -> bool:
        """Whether the sample holds nothing that tells this column's type."""
        return bool(np.isin(self._kinds[:, column], (EMPTY, MARKER)).all())

    def is_plain(self, types: dict[str, Typed]) -> bool:
        """Whether polars could have parsed every number of the sample by itself."""
        for field, typed in types.items():
            if typed.holds == "numbers":
                column = self._column(field)
                flags = self._grid.flags[self._layout.rows, column]
                spelled = (flags & (COMMA | LONE_COMMA | PERCENT | MONEY)).any()
                others = ~np.isin(self._kinds[:, column], (EMPTY, NUMBER))
                if typed.mark == "," or spelled or others.any():
                    return False
        return True

    def closing_outliers(self) -> list[int]:
        """The table's columns whose last number is far beyond all the others."""
        sizes = np.nan_to_num(np.abs(self._grid.numbers[self._layout.rows]))
        beyond = self._numeric & (sizes[-1] / 5 > sizes[:-1].max(axis=0, initial=0))
        return [place for place, column in enumerate(self._layout.names) if beyond[column]]

    def first_fields(self, types: dict[str, Typed]) -> list[str]:
        """The fields to read from the start, besides the wanted ones."""
        if self._summary_labels:
            return [str(place) for place in range(self._width)]
        has_gaps = all(self._filled[self._column(field)] < 1 for field in types)
        return self.more_fields([], []) if has_gaps else []

    def more_fields(self, extra: list[str], every: list[str]) -> list[str]:
        """First the fullest field, which tells a missing value from a blank row; then all."""
        return every if extra else [str(self._grid.left + int(self._filled.argmax()))]

    def is_doubtful(self, frame: pl.DataFrame, types: dict[str, Typed]) -> bool:
        """Whether a record may be blank, a header or a total, going by these few fields."""
        for field, typed in types.items():
            column = frame[field]
            if column.dtype == pl.String:
                if any((column == name).any() for name in self._names(field)):
                    return True
                if typed.holds != "numbers":
                    continue
            if (self._as_numbers(column, typed) >= self._bound(field)).any():
                return True
        if not all(column.null_count() for column in frame) or len(self._layout.names) == 1:
            return False
        return frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()

    def _names(self, field: str) -> list[str]:
        return [row[int(field)] for row in self._header if int(field) < len(row)]

    def _bound(self, field: str) -> float:
        return float(self._large[self._column(field)]) or np.inf

    def _as_numbers(self, column: pl.Series, typed: Typed) -> pl.Series:
        """Roughly, for their size alone."""
        if column.dtype != pl.String:
            return column
        whole = column.str.replace_all("." if typed.mark == "," else ",", "", literal=True)
        return whole.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    def observations(self, frame: pl.DataFrame, types: dict[str, Typed]) -> np.ndarray:
        """Which of these records, with all their fields, are observations."""
        own = [str(self._grid.left + column) for column in self._layout.names]
        text = {field: pl.col(field).cast(pl.String).str.strip_chars() for field in own}
        filled = pl.sum_horizontal((cell != "").fill_null(False) for cell in text.values())
        dropped = (filled == 0) & (len(own) > 1)
        for header in self._header:
            dropped |= pl.all_horizontal(
                text[field].fill_null("") == header[int(field)].strip()
                for field in own
                if int(field) < len(header)
            )
        worded = [field for field in own if (self._kinds[:, self._column(field)] == TEXT).any()]
        if worded and self._filled.sum() > 2.5:
            dropped |= (filled == 1) & pl.any_horizontal(text[field] != "" for field in worded)
        is_large = pl.Series(np.zeros(frame.height, bool))
        for field, typed in types.items():
            if typed.holds == "numbers":
                numbers = self._as_numbers(frame[field], typed)
                is_large |= (numbers >= self._bound(field)).fill_null(False)
        for column in self._label_columns or [0]:
            field = str(self._grid.left + column)
            if frame[field].dtype == pl.String:
                dropped |= self._is_summary(frame[field], is_large)
        return ~frame.select(dropped.fill_null(False)).to_series().to_numpy()

    def _is_summary(self, texts: pl.Series, is_large: pl.Series) -> pl.Series:
        candidates = texts if self._summary_labels else texts.filter(is_large)
        labels = {text: read_label(text) for text in candidates.drop_nulls().unique()}
        known = [text for text, label in labels.items() if label in self._summary_labels]
        totals = [t for t, label in labels.items() if label in (Label.TOTAL, Label.NAMES_TOTAL)]
        return texts.is_in(known) | (texts.is_in(totals) & is_large)
