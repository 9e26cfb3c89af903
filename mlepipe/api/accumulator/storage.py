"""A ledger as strict JSON. Every later release must read every version that was ever written."""

import numpy as np

from mlepipe.api.accumulator.updating import extended
from mlepipe.errors import DataError
from mlepipe.results.stored.ledger import Ledger
from mlepipe.results.stored.statistics import is_finite
from mlepipe.results.stored.strict import Fields, Format

FORMAT = Format("mlepipe.Accumulator", 1, "an Accumulator")


def to_json(ledger: Ledger) -> str:
    labels = [*getattr(ledger.states.get("levels"), "counts", ()), *(ledger.level_order or ())]
    for value in [*labels, *ledger.options.values()]:
        if not isinstance(value, str | int | float | np.integer | np.floating | np.bool_):
            raise DataError(f"An Accumulator stores only text and numbers, not {value!r}.")
    _require_finite(ledger)
    return FORMAT.write(ledger.fields(matched=True))


def from_json(text: str | bytes) -> Ledger:
    return FORMAT.read(text, _read)


def _read(document: Fields) -> Ledger:
    ledger = Ledger.read(document)
    _require_finite(ledger)
    return extended(ledger, None) if ledger.states else ledger  # raises if a statistic is absent


def _require_finite(ledger: Ledger) -> None:
    if not all(map(is_finite, ledger.states.values())):
        raise DataError(
            f"Column {ledger.name!r} has a value that is too large for {ledger.family}, or lies "
            "outside its support."
        )
