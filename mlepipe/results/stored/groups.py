"""`Fits` as strict JSON. Each model is stored as a fit is, with an array for each figure."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import MleError
from mlepipe.estimation.estimates import Estimates
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.equality import Pooled
from mlepipe.results.fit import DEFAULT_LEVEL
from mlepipe.results.fits import Fits
from mlepipe.results.group_scoring import Columns
from mlepipe.results.parts import ModelPart
from mlepipe.results.stored import keys
from mlepipe.results.stored.fits import read_model, written_model
from mlepipe.results.stored.labels import read_label, write_label
from mlepipe.results.stored.packing import Packing, pack, unpack
from mlepipe.results.stored.strict import (
    Fields,
    Json,
    StoredFormat,
    read_count,
    read_numbers,
    typed,
    write_numbers,
)

FORMAT = StoredFormat("mlepipe.Fits", 1, "fits by group")


def to_json(fits: Fits) -> str:
    pooled = verdicts = None
    with suppress(MleError):  # it cannot be had; all else can still be stored
        pooled = {"loglik": write_numbers(fits._pooled.loglik), "df": fits._pooled.df}
        pooled["pvalue"] = write_numbers(fits._pooled.pvalue)
    with suppress(MleError):
        verdicts = (
            _written_column(fits.verdict) if issubclass(fits._kind, DistributionFit) else None
        )
    table = fits._table
    return FORMAT.write(
        {
            "name": write_label(fits._name),
            "of_columns": isinstance(fits._name, Columns),
            "groups": keys.write_index(table.index),
            "by": list(map(keys.write_finder, fits._by)),
            "table": [{"name": name, **_written_column(column)} for name, column in table.items()],
            "notes": table.attrs.get("notes", []),
            "group_notes": _written_column(fits.notes),
            "verdicts": verdicts,
            "pooled": pooled,
            "models": list(map(_written_part, fits._fitted)),
        }
    )


def _written_part(part: ModelPart) -> Fields:
    estimates, intervals = part.estimates, None
    if not estimates.model.one_pass:  # or they follow from its statistics
        with suppress(MleError):
            intervals = np.stack(estimates.intervals(DEFAULT_LEVEL), axis=1)
    layout = Packing(len(part.rows), part.groups)
    where = {"n_groups": len(part.rows), "rows": pack(part.rows)}
    return where | written_model(estimates, intervals, layout)


def _written_column(column: pd.Series) -> Fields:
    """Numbers, or else the distinct texts, or lists of texts, and each row's place among them."""
    if column.dtype.kind in "if":
        return {
            "holds": "counts" if column.dtype.kind == "i" else "numbers",
            "values": pack(column.to_numpy()),
        }
    holds_lists = len(column) and isinstance(column.iloc[0], list | tuple)
    codes, distinct = pd.factorize(column.map(tuple) if holds_lists else column)
    holds = "lists" if holds_lists else "texts"
    return {"holds": holds, "distinct": list(distinct), "values": pack(codes + 1)}


def read(document: Fields) -> Fits:
    index = keys.read_index(document["groups"])
    size, name = len(index), read_label(document["name"])
    columns = [(typed(c["name"], str, "a name"), _read_column(c, size)) for c in document["table"]]
    table = tables.as_frame(columns, slice(None), index)
    table.attrs["notes"] = list(_texts(document["notes"]))
    if typed(document["of_columns"], bool, "of_columns"):
        name = Columns(typed(name, tuple, "name"))
    by = list(map(keys.read_finder, document["by"]))
    if len(by) != index.nlevels - isinstance(name, Columns) or "reason" not in table:
        raise ValueError("its keys or its table are incomplete")
    notes = np.fromiter(map(tuple, _read_column(document["group_notes"], size)), object, size)
    verdicts = np.full(size, "", object)
    if document["verdicts"] is not None:
        stored = _read_column(document["verdicts"], size)
        verdicts = np.array(stored.choices, object)[stored.codes]
    kinds, parts = [], []
    for fields in typed(document["models"], list, "models"):
        rows = unpack(fields, "rows", read_count(fields, "n_groups")).astype(np.intp)
        kind, estimates, _ = read_model(fields, Packing(len(rows)))
        kinds.append(kind)
        parts.append(_part(estimates, rows, notes=notes, verdict=verdicts))
    taken = np.concatenate([np.zeros(0, np.intp), *(part.rows for part in parts)])
    if len(set(kinds)) > 1 or len(np.intersect1d(taken, np.arange(size))) < len(taken):
        raise ValueError("its models do not match its groups")
    fits = Fits(parts, index, kinds[0] if kinds else DistributionFit, name, table)
    fits._remember(by=by, notes=notes, verdicts=verdicts)
    if document["pooled"]:
        pooled = {"pvalue": None, **document["pooled"]}  # release 0.4.0 wrote none
        loglik, pvalue = (float(read_numbers(pooled, name)) for name in ("loglik", "pvalue"))
        fits._remember(pooled=Pooled(loglik, read_count(pooled, "df"), pvalue))
    return fits


def _part(estimates: Estimates, rows: np.ndarray, **by_row: np.ndarray) -> ModelPart:
    def known(group: int) -> dict[str, Any]:
        return {name: values[rows[group]] for name, values in by_row.items()}

    return ModelPart(estimates, np.arange(len(rows)), rows, known=known)


def _read_column(fields: Fields, size: int) -> Any:
    """As `tables.as_frame` takes it."""
    values, holds = unpack(fields, "values", size), fields["holds"]
    if holds == "numbers":
        return values
    if not (values % 1 == 0).all() or (values < 0).any():
        raise ValueError("a count is no whole number")
    if holds == "counts":
        return values.astype(np.int64)
    codes, distinct = values.astype(np.intp), typed(fields["distinct"], list, "distinct")
    if (codes > len(distinct)).any():
        raise ValueError("a text is missing")
    if holds == "texts":
        return tables.Texts([None, *_texts(distinct)], codes)
    lists: Sequence[Iterable[str]] = [(), *map(_texts, distinct)]
    return np.fromiter((list(lists[code]) for code in codes), object, size)


def _texts(values: Json) -> tuple[str, ...]:
    return tuple(typed(text, str, "a text") for text in typed(values, list, "a list of texts"))
