"""Short columns, fitted as the groups of one, so that a solver's steps are paid for once."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.records import ColumnReport, Questions
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender
from mlepipe.selection.contest import choose_among
from mlepipe.selection.reports import chosen_reports
from mlepipe.selection.strays import FINDERS
from mlepipe.sources.base import Binding, Stray
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from mlepipe.tables.names import read_name

MOST_ROWS = 8192
_MOST_COLUMNS = 256


class ShortColumn(NamedTuple):
    source: FrameSource
    label: Hashable
    title: Hashable
    questions: Questions | None


def stacked_reports(
    columns: Sequence[ShortColumn], own_list: Sequence[Contender]
) -> Iterator[tuple[ColumnReport | None, list[Stray]]]:
    """For each column, with the values that it left out. None for one that must be fitted alone:
    labels differ from column to column, and an error must cite its own row."""
    for start in range(0, len(columns), _MOST_COLUMNS):
        stack = columns[start : start + _MOST_COLUMNS]
        titles = [column.title for column in stack]
        values = [c.source.column(c.label).read_doubles(0, len(c.source.data)) for c in stack]
        sample, strays = _stacked(values, titles)
        diagnosis = kinds.diagnose(sample, titles)
        choice = choose_among(sample, diagnosis, kinds.NUMBER_KINDS, own_list=own_list)
        labels = {group: column.label for group, column in enumerate(stack)}
        asked = {group: c.questions for group, c in enumerate(stack) if c.questions is not None}
        for group, report in enumerate(chosen_reports(choice, labels, asked or None)):
            report.notes += [stray.note for stray in strays[group]]
            report.is_maximum = read_name(titles[group]).has("maximum")
            is_done = diagnosis.of(group).kind not in kinds.LABEL_KINDS
            yield report if is_done and report.status != "failed" else None, strays[group]


def _stacked(columns: list[Floats], titles: Sequence[Hashable]) -> tuple[Sample, list[list[Stray]]]:
    """Each column as a group without its strays, and those by group."""
    values, codes = np.concatenate(columns), np.arange(len(columns)).repeat([*map(len, columns)])
    strays: list[list[Stray]] = [[] for _ in titles]

    def stack() -> Sample:
        series = pd.Series(values, name="x", copy=False)
        return Sample(FrameSource(series, codes, len(columns)), Binding("x"))

    sample = stack()
    for find in FINDERS:
        for group, own in (found := find(sample, titles)).items():
            rows = values[slice(*codes.searchsorted([group, group + 1]))]
            rows[np.isin(rows, [stray.value for stray in own])] = np.nan
            strays[group] += own
        sample = stack() if found else sample
    return sample, strays
