"""A ledger as strict JSON. Every later release must read every version that was ever written."""

import json
from typing import Any

import numpy as np

from mlepipe.api.accumulator.ledger import VALUES, Ledger
from mlepipe.api.accumulator.statistics import decoded, encoded
from mlepipe.errors import DataError
from mlepipe.sources.base import Kind

_FORMAT, _VERSION = "mlepipe.Accumulator", 1
_KINDS = {
    "numbers": Kind.NUMBERS,
    "flags": Kind.FLAGS,
    "labels": Kind.LABELS,
    "dates": Kind.DATES,
    "durations": Kind.DURATIONS,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}


def to_json(ledger: Ledger) -> str:
    def column(name: str, key: str) -> dict[str, Any]:
        return {
            "name": name,
            "holds": _KIND_NAMES[ledger.kinds[key]] if key in ledger.kinds else None,
        }

    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "family": ledger.family,
        "options": ledger.options,
        "values": column(ledger.name, VALUES) | {"level_order": ledger.level_order},
        "predictors": [column(name, name) for name in ledger.predictors],
        "per_row": ledger.roles,
        "statistics": {name: encoded(name, state) for name, state in ledger.states.items()},
    }
    labels = [*getattr(ledger.states.get("levels"), "counts", ()), *(ledger.level_order or ())]
    for value in [*labels, *ledger.options.values()]:
        if not isinstance(value, str | int | float | np.integer | np.floating | np.bool_):
            raise DataError(f"An Accumulator stores only text and numbers, not {value!r}.")
    try:
        return json.dumps(document, allow_nan=False, default=np.generic.item)
    except ValueError:
        raise DataError(
            f"Column {ledger.name!r} has a value that is too large for {ledger.family}, or lies "
            "outside its support."
        ) from None


def from_json(text: str | bytes) -> Ledger:
    try:
        document = json.loads(text)
        if document["format"] != _FORMAT:
            raise ValueError(f"its format is {document['format']!r}")
        version = document["version"]
        ledger = _read(document) if version == _VERSION else None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        why = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise DataError(f"This is not the JSON of an Accumulator: {why}.") from error
    if ledger is None:
        raise DataError(
            f"This Accumulator was stored in version {version!r} of the format, and this release "
            f"reads version {_VERSION}. Upgrade mlepipe."
        )
    return ledger


def _read(document: dict[str, Any]) -> Ledger:
    values, roles = document["values"], tuple(document["per_row"])
    predictors = {column["name"]: column["holds"] for column in document["predictors"]}
    holds = {VALUES: values["holds"], **predictors}
    ledger = Ledger(
        document["family"],
        dict(document["options"]),
        values["name"],
        tuple(predictors),
        roles,
        {name: _KINDS[kind] for name, kind in holds.items() if kind is not None},
        None if values["level_order"] is None else tuple(values["level_order"]),
        {
            name: decoded(name, fields, len(predictors), "exposure" in roles)
            for name, fields in document["statistics"].items()
        },
    )
    return ledger.extended(None) if ledger.states else ledger  # raises if a statistic is absent
