"""`Accumulator`: a fit whose rows arrive over time, and are not kept."""

import copy
from dataclasses import replace
from typing import Any

from mlepipe.api.accumulator import storage
from mlepipe.api.accumulator.batches import arranged_like, read_batch, united
from mlepipe.api.accumulator.updating import extended, needs_rows, one_pass_model
from mlepipe.distributions.zero_adjusted import PREFIX
from mlepipe.errors import DataError
from mlepipe.estimation.fitting import estimate
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.stored.ledger import LINEAR, Ledger, StoredSource


class Accumulator:
    """The sufficient statistics of one family, in fixed memory.

    `Accumulator("gamma").update(monday).update(tuesday).fit()`. Accumulators can be added, pickled
    and stored as JSON. `options` are those of the family's method that do not vary by row, such as
    `sigma=1`, `success="yes"`, `trials=10` or `zero_adjusted=True`.
    """

    __module__ = "mlepipe"  # what a stored pickle refers to

    def __init__(self, family: str, **options: Any) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        for role in ("weights", "event", "exposure"):
            if role in options:
                raise TypeError(f"Pass {role}= to update, with the rows that it belongs to.")
        for role in ("left_censored", "upper"):
            if role in options:
                raise needs_rows(f"{family} with {role}=")
        if family == "auto" or family.endswith("_regression"):
            raise needs_rows(f"{family!r}")
        if options.pop("zero_adjusted", False):
            family = PREFIX + family.removeprefix(PREFIX)
        self._ledger = Ledger(family, options)
        trial = replace(self._ledger, predictors=("x",))  # so that a wrong call fails at once
        one_pass_model(trial, StoredSource(trial))
        storage.to_json(self._ledger)

    def update(
        self,
        x: Any,
        y: Any = None,
        *,
        weights: Any = None,
        event: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> "Accumulator":
        """Adds rows: `update(values)`, or `update(x, y)` for "linear". Returns this accumulator.

        A batch with an invalid value raises `DataError` and leaves the state as it was.
        """
        given = {"weights": weights, "event": event, "exposure": exposure, "trials": trials}
        roles = {role: values for role, values in given.items() if values is not None}
        if "trials" in roles and "trials" in self._ledger.options:
            raise TypeError("trials= was already given when this Accumulator was made.")
        if self._ledger.family == LINEAR and set(roles) - {"weights"}:
            raise TypeError("Beside x and y, linear takes only weights=.")
        described, rows = read_batch(self._ledger, x, y, roles)
        self._keep(extended(united(self._ledger, described), rows, "weights" in roles))
        return self

    def _keep(self, ledger: Ledger) -> None:
        storage.to_json(ledger)  # what could not be stored tonight is refused now
        self._ledger = ledger

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        total, later = copy.copy(self), arranged_like(self._ledger, other._ledger)
        if later.states:
            total._keep(extended(united(self._ledger, later), StoredSource(later)))
        else:
            united(later, self._ledger)  # the families must still agree
        return total

    def __radd__(self, other: Any) -> "Accumulator":
        """Lets `sum` start from 0."""
        return copy.copy(self) if isinstance(other, int) and other == 0 else NotImplemented

    def fit(self) -> Any:
        """The fit of all rows so far. Later updates do not change it."""
        ledger = self._ledger
        if not ledger.states:
            raise DataError("This Accumulator has no values yet. Call update first.")
        estimates = estimate(ledger.model(StoredSource(ledger)))
        if ledger.family != LINEAR:
            return DistributionFit(estimates)
        from mlepipe.results.regression.fits import LinearFit

        return LinearFit(estimates)

    @property
    def n(self) -> int:
        """Observations so far: the sum of the weights."""
        if not self._ledger.states:
            return 0
        model = self._ledger.model(StoredSource(self._ledger))
        return int(estimate(model).n[0])

    def to_json(self) -> str:
        """Strict JSON, which this and every later release can read."""
        return storage.to_json(self._ledger)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Accumulator":
        accumulator = cls.__new__(cls)
        accumulator.__setstate__(text)
        return accumulator

    def __getstate__(self) -> str:
        return self.to_json()

    def __setstate__(self, text: str | bytes) -> None:
        self._ledger = storage.from_json(text)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._ledger.options.items())
        return f"<Accumulator({self._ledger.family!r}{options}) of {self.n:,} observations>"
