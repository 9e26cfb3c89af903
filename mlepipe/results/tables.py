"""Fitted models as tables, one row for each group."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.results.parts import ModelPart
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

_TEXT = pd.Series([""]).dtype  # object before pandas 3


class Texts(NamedTuple):
    """A text column that needs no Python loop over a million groups."""

    choices: list[Any]
    codes: np.ndarray


def result_columns(estimates: Estimates) -> list[tuple[str, Any]]:
    """The columns of `Fit.to_frame()`."""
    model = estimates.model
    names = model.table_names()
    return [
        ("family", model.name),
        *count_columns(model.sample, estimates.n, estimates.missing, estimates.n_censored),
        *zip(names, estimates.params, strict=True),
        *zip([f"{name}_se" for name in names], estimates.se, strict=True),
        *model.extra_columns().items(),
        *estimates.criteria().items(),
    ]


def count_columns(
    sample: Sample, n: Floats, missing: Floats, censored: Floats
) -> list[tuple[str, Any]]:
    columns = [("n", whole(n)), ("n_missing", whole(missing))]
    return [*columns, ("n_censored", whole(censored))] if sample.binding.is_censored else columns


def as_frame(columns: list[tuple[str, Any]], rows: Any, index: pd.Index) -> pd.DataFrame:
    """The `rows` of each column: an array, `Texts`, or a text to repeat. Names may repeat."""
    arrays = []
    for _, values in columns:
        if isinstance(values, str):
            arrays.append(_one_text(values).take(np.zeros(len(index), np.intp)))
        elif isinstance(values, Texts):
            arrays.append(_texts(values.choices).take(values.codes[rows]))
        else:
            arrays.append(values[rows])
    frame = pd.DataFrame(dict(enumerate(arrays)), index, copy=False)
    frame.columns = _index_of(*(name for name, _ in columns)).copy(deep=True)
    return frame


# pandas takes as long to make these as a small group's fit takes.
@lru_cache(maxsize=64)
def _index_of(*names: str) -> pd.Index:
    return pd.Index(names)


@lru_cache(maxsize=64)
def _one_text(text: str) -> Any:
    return _texts([text])


def _texts(texts: list[Any]) -> Any:
    return pd.Series(texts, dtype=_TEXT).values


def _group_table(estimates: Estimates, positions: np.ndarray, index: pd.Index) -> pd.DataFrame:
    status: list[tuple[str, Any]] = [("status", "fitted"), ("reason", "")]
    if estimates.errors:
        codes, reasons = np.zeros(len(estimates.n), np.intp), {"": 0}
        for group, error in estimates.errors.items():
            codes[group] = reasons.setdefault(str(error), len(reasons))
        status = [
            ("status", Texts(["fitted", "failed"], np.sign(codes))),
            ("reason", Texts(list(reasons), codes)),
        ]
    table = as_frame(result_columns(estimates) + status, positions, index)
    table.attrs["notes"] = [*estimates.model.sample.notes, *shared_notes([estimates])]
    return table


def of_parts(parts: Sequence[ModelPart], index: pd.Index) -> pd.DataFrame:
    """Each row of the index belongs to one part. A column stays before those that it preceded."""
    if len(parts) == 1:
        return _group_table(parts[0].estimates, parts[0].groups, index)
    each = [_group_table(part.estimates, part.groups, pd.Index(part.rows)) for part in parts]
    columns: list[str] = []
    for names in dict.fromkeys(tuple(table.columns) for table in each):
        place = len(columns)
        for name in reversed(names):
            if name not in columns:
                columns.insert(place, name)
            place = columns.index(name)
    table = pd.concat(each).sort_index()[columns].set_axis(index)
    if "n_censored" in columns:
        table["n_censored"] = table["n_censored"].fillna(0).astype(np.int64)
    table.attrs["notes"] = list(dict.fromkeys(n for own in each for n in own.attrs["notes"]))
    return table


def shared_notes(fitted: Sequence[Estimates]) -> list[str]:
    """What holds for all groups alike, such as which label is the success."""
    remarks = (remark for estimates in fitted for remark in estimates.remarks())
    return [text for groups, text in remarks if np.ndim(groups) == 0 and groups]


def groups_of(sample: Sample, rows: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """The positions and keys of the groups that have `rows`, or only rows of weight 0."""
    if not sample.source.keys:
        return np.zeros(1, np.intp), pd.RangeIndex(1)
    present = rows != 0
    if sample.binding.threshold is not None and not present.all():
        present |= sample.rows.rebound(threshold=None)[EXTENT].n > 0
    if (weights := sample.binding.weights) is not None and not present.all():
        extent = Sample(sample.source, type(sample.binding)(weights))[EXTENT]
        present = extent.n + extent.missing > 0
    return sample.source.arrange(present)


def keys_of(sample: Sample, rows: np.ndarray) -> dict[int, Hashable]:
    """As `groups_of`, by position. Without groups there is one, whose key is None."""
    if not sample.source.keys:
        return {0: None}
    positions, index = groups_of(sample, rows)
    return dict(zip(positions.tolist(), index.tolist(), strict=True))


def crossed(outer: pd.Index, inner: pd.Index) -> pd.MultiIndex:
    """Each key of `outer` with each value of `inner`."""
    first, second = (
        each if isinstance(each, pd.MultiIndex) else pd.MultiIndex.from_arrays([each])
        for each in (outer, inner)
    )
    codes = [
        *(each.repeat(len(second)) for each in first.codes),
        *(np.tile(each, len(first)) for each in second.codes),
    ]
    levels, names = [*first.levels, *second.levels], [*first.names, *second.names]
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def whole(counts: np.ndarray) -> np.ndarray:
    """Counts as integers. Invalid weights may have left a failed group without one."""
    return np.where(np.abs(counts) < 2**63, counts, 0).astype(np.int64)
