"""Fitted models as tables, one row for each group."""

from typing import Any

import numpy as np
import pandas as pd

from mlepipe.likelihood.model import Model
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

_TEXT = pd.Series([""]).dtype  # object before pandas 3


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
    """The `rows` of each column. A text is repeated, and names may repeat."""
    values = [repeated(v, len(index)) if isinstance(v, str) else v[rows] for _, v in columns]
    frame = pd.DataFrame(dict(enumerate(values)), index=index, copy=False)
    frame.columns = pd.Index([name for name, _ in columns])
    return frame


def repeated(text: str, length: int) -> Any:
    return texts([text], np.zeros(length, np.intp))


def texts(choices: list[Any], codes: np.ndarray) -> Any:
    """A text column, built without a Python loop over a million groups."""
    return pd.array(choices, dtype=_TEXT).take(codes)


def group_table(model: Model) -> pd.DataFrame:
    codes = np.zeros(len(model.n), np.intp)
    reasons = {"": 0}
    for group, error in model.errors.items():
        codes[group] = reasons.setdefault(str(error), len(reasons))
    status = [
        ("status", texts(["fitted", "failed"], np.sign(codes))),
        ("reason", texts(list(reasons), codes)),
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


def whole(counts: np.ndarray) -> np.ndarray:
    """Counts as integers. Invalid weights may have left a failed group without one."""
    return np.where(np.abs(counts) < 2**63, counts, 0).astype(np.int64)
