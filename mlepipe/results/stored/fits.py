"""A fit as strict JSON. Every later release must read every version that was ever written.

What the document states comes back to the bit. Its statistics, or else its covariance, answer all
further questions.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.fit import Fit
from mlepipe.results.stored import families
from mlepipe.results.stored.figures import Figures, written
from mlepipe.results.stored.ledger import Ledger
from mlepipe.results.stored.packing import UNGROUPED, Packing
from mlepipe.results.stored.strict import Fields, StoredFormat, stated_format, typed

FORMAT = StoredFormat("mlepipe.Fit", 1, "a fit")


def to_json(
    estimates: Estimates, notes: Sequence[str], intervals: Floats | None, verdict: str | None = None
) -> str:
    ends = None if intervals is None else intervals[..., None]
    fields = written_model(estimates, ends, UNGROUPED)
    return FORMAT.write(fields | {"verdict": verdict, "notes": list(notes)})


def written_model(
    estimates: Estimates, intervals: Floats | None, layout: Packing
) -> dict[str, Any]:
    if isinstance(estimates.model, Likelihood):
        ledger, more = families.written(estimates, layout)
    else:
        from mlepipe.results.stored import regressions

        ledger, more = regressions.written(estimates, layout)
    figures = written(estimates, intervals, layout)
    return {"family": ledger.family, **figures, **ledger.fields(False, layout), **more}


def from_json(text: str | bytes) -> Any:
    """The `Fit` or `Fits` that `to_json` wrote, in this release or an earlier one. Reading it runs
    no code."""
    from mlepipe.results.stored import groups

    with np.errstate(all="ignore"):
        if stated_format(text) == groups.FORMAT.name:
            return groups.FORMAT.read(text, groups.read)
        return FORMAT.read(text, _read)


from_json.__module__ = "mlepipe"  # what a stored pickle refers to


def read_model(document: Fields, layout: Packing) -> tuple[type[Fit], Estimates, Figures]:
    figures, ledger = Figures.read(document, layout), Ledger.read(document, layout)
    ledger = replace(ledger, options={**ledger.options, **figures.fixed})
    if "solution" in document:
        from mlepipe.results.stored import regressions

        kind, estimates = regressions.read(document, ledger, figures, layout)
    else:
        kind, estimates = families.read(document, ledger, figures, layout)
    if list(estimates.model.names) != figures.names:
        names = ", ".join(estimates.model.names)
        raise ValueError(f"the parameters of {ledger.family} are {names}")
    return kind, estimates, figures


def _read(document: Fields) -> Fit:
    kind, estimates, figures = read_model(document, UNGROUPED)
    notes = tuple(typed(note, str, "a note") for note in typed(document["notes"], list, "notes"))
    text = json.dumps(document)
    arrays = {"default_intervals": figures.intervals, "covariance": figures.covariance}
    known = {name: values[..., 0] for name, values in arrays.items() if values is not None}
    verdict = typed(document.get("verdict") or "", str, "verdict")
    fit = kind(estimates)
    fit._remember(json=text, notes=notes, verdict=verdict, **known)  # so that all stays to the bit
    return fit
