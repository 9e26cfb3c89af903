"""Fitted models as tables, one row for each group."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlepipe.likelihood.model import Model
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

_TEXT = pd.Series([""]).dtype  # object before pandas 3


class Texts(NamedTuple):
    """A text column that needs no Python loop over a million groups."""

    choices: list[Any]
    codes: np.ndarray


def criteria(model: Model) -> dict[str, np.ndarray]:
    """The log-likelihood, AIC and BIC of each group."""
    with np.errstate(all="ignore"):
        loglik = np.where(model.ok, model.loglik() if model.ok.any() else np.nan, np.nan)
        k = model.n_free
        return {
            "loglik": loglik,
            "aic": 2 * k - 2 * loglik,
            "bic": k * np.log(model.n) - 2 * loglik,
        }


def standard_errors(model: Model) -> np.ndarray:
    with np.errstate(all="ignore"):
        return (
            np.where(model.ok, model.standard_errors(), np.nan) if model.ok.any() else model.params
        )


def result_columns(model: Model) -> list[tuple[str, Any]]:
    """The columns of `Fit.to_frame()`."""
    names = model.table_names()
    return [
        ("family", model.name),
        ("n", whole(model.n)),
        ("n_missing", whole(model.missing)),
        *zip(names, model.params, strict=True),
        *zip([f"{name}_se" for name in names], standard_errors(model), strict=True),
        *model.extra_columns().items(),
        *criteria(model).items(),
    ]


def as_frame(columns: list[tuple[str, Any]], rows: Any, index: pd.Index) -> pd.DataFrame:
    """The `rows` of each column: an array, `Texts`, or a text to repeat. Names may repeat."""
    arrays = []
    for _, values in columns:
        if isinstance(values, str):
            arrays.append(_repeated(values, len(index)))
        elif isinstance(values, Texts):
            arrays.append(_texts(values.choices).take(values.codes[rows]))
        else:
            arrays.append(values[rows])
    names = labels([name for name, _ in columns])
    # The checks of the public constructor would be a third of a small table's time.
    return pd.DataFrame._from_arrays(arrays, names, index, verify_integrity=False)


def labels(names: Sequence[str]) -> pd.Index:
    """pandas takes longer to make an index of text than a small fit takes."""
    index = _index_of(*names)
    return index.copy(deep=True) if index.dtype == object else index.view()  # objects can be set


@lru_cache(maxsize=64)
def _index_of(*names: str) -> pd.Index:
    return pd.Index(names)


def _repeated(text: str, length: int) -> Any:
    run = _run_of(text)
    return run[:length].copy() if length <= len(run) else run.take(np.zeros(length, np.intp))


@lru_cache(maxsize=64)
def _run_of(text: str) -> Any:
    return _texts([text] * 1024)


def _texts(texts: list[Any]) -> Any:
    return pd.Series(texts, dtype=_TEXT).values


def group_table(model: Model) -> pd.DataFrame:
    status: list[tuple[str, Any]] = [("status", "fitted"), ("reason", "")]
    if model.errors:
        codes, reasons = np.zeros(len(model.n), np.intp), {"": 0}
        for group, error in model.errors.items():
            codes[group] = reasons.setdefault(str(error), len(reasons))
        status = [
            ("status", Texts(["fitted", "failed"], np.sign(codes))),
            ("reason", Texts(list(reasons), codes)),
        ]
    positions, index = groups_of(model.sample, model.n + model.missing)
    table = as_frame(result_columns(model) + status, positions, index)
    table.attrs["notes"] = [*model.sample.notes, *shared_notes([model])]
    return table


def shared_notes(models: list[Any]) -> list[str]:
    """What holds for all groups alike, such as which label is the success."""
    with np.errstate(all="ignore"):
        remarks = [remark for model in models if model.ok.any() for remark in model.remarks()]
    return [text for groups, text in remarks if np.ndim(groups) == 0 and groups]


def groups_of(sample: Sample, rows: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """The positions and keys of the groups that have `rows`, or only rows of weight 0."""
    present = rows != 0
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


def whole(counts: np.ndarray) -> np.ndarray:
    """Counts as integers. Invalid weights may have left a failed group without one."""
    return np.where(np.abs(counts) < 2**63, counts, 0).astype(np.int64)
