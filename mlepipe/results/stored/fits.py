"""A fit as strict JSON. Every later release must read every version that was ever written.

What the document states comes back to the bit. Its statistics, or else its covariance, answer all
further questions.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results.fit import Fit
from mlepipe.results.stored import families
from mlepipe.results.stored.figures import Figures, written
from mlepipe.results.stored.ledger import REGRESSIONS, Ledger
from mlepipe.results.stored.strict import Fields, Format, typed

FORMAT = Format("mlepipe.Fit", 1, "a fit")


def to_json(
    estimates: Estimates, notes: Sequence[str], intervals: Floats | None, verdict: str | None = None
) -> str:
    if isinstance(estimates.model, Likelihood):
        ledger, more = families.written(estimates)
    else:
        from mlepipe.results.stored import regressions

        ledger, more = regressions.written(estimates)
    return FORMAT.write(
        {
            "family": ledger.family,
            **written(estimates, intervals),
            "verdict": verdict,
            "notes": list(notes),
            **ledger.fields(matched=False),
            **more,
        }
    )


def from_json(text: str | bytes) -> Fit:
    """The fit that `to_json` wrote, in this release or an earlier one. Reading it runs no code."""
    with np.errstate(all="ignore"):
        return FORMAT.read(text, _read)


from_json.__module__ = "mlepipe"  # what a stored pickle refers to


def _read(document: Fields) -> Fit:
    figures, ledger = Figures.read(document), Ledger.read(document)
    ledger = replace(ledger, options={**ledger.options, **figures.fixed})
    if ledger.family in REGRESSIONS:
        from mlepipe.results.stored import regressions

        kind, estimates = regressions.read(document, ledger, figures)
    else:
        kind, estimates = families.read(document, ledger, figures)
    if list(estimates.model.names) != figures.names:
        names = ", ".join(estimates.model.names)
        raise ValueError(f"the parameters of {ledger.family} are {names}")
    notes = tuple(typed(note, str, "a note") for note in typed(document["notes"], list, "notes"))
    text = json.dumps(document)
    known = {"default_intervals": figures.intervals, "covariance": figures.covariance}
    verdict = typed(document.get("verdict") or "", str, "verdict")
    return kind._restored(estimates, json=text, notes=notes, verdict=verdict, **known)
