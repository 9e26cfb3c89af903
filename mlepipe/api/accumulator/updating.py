"""Which fits can be kept in fixed memory, and how more rows enter a ledger."""

from dataclasses import replace

from mlepipe.errors import MleError
from mlepipe.estimation.calls import TRUNCATION
from mlepipe.estimation.fitting import estimate
from mlepipe.estimation.model import Model
from mlepipe.results.stored.ledger import LINEAR, Ledger, StoredSource
from mlepipe.sources.base import Source


def needs_rows(what: str) -> MleError:
    return MleError(
        f"{what} cannot be kept in fixed memory, because its fit reads the rows several times. "
        "Keep the batches, and use mlepipe.scan."
    )


def one_pass_model(ledger: Ledger, source: StoredSource, weighted: bool = False) -> Model:
    model = ledger.model(source, weights="weights=" if weighted else None)
    if not model.one_pass:
        varied = [*ledger.roles, *(f"{name}=" for name in TRUNCATION if name in ledger.options)]
        varied += ["degree= or robust="] if ledger.family == LINEAR else []
        raise needs_rows(" with ".join([model.name, *varied]))
    return model


def extended(ledger: Ledger, rows: Source | None, weighted: bool = False) -> Ledger:
    """With more rows. Raises if one is invalid, but not if they are too few for a fit yet."""
    source = StoredSource(ledger, rows)
    found = estimate(one_pass_model(ledger, source, weighted))
    if found.errors and (source.saw_offenders or (source.counts_labels and found.n[0] > 0)):
        raise found.errors[0]
    return replace(ledger, states=source.states)
