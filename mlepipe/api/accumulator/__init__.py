"""`Accumulator`: a fit whose rows arrive over time, and are not kept."""

import copy
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from mlepipe.api.accumulator import storage
from mlepipe.api.accumulator.batches import read_batch
from mlepipe.api.accumulator.state import AUTO, KeptSource, State
from mlepipe.api.accumulator.updating import added, cannot_keep, keepable_model, updated
from mlepipe.api.methods import Methods
from mlepipe.distributions.scipy_family import Generator, name_and_options
from mlepipe.distributions.zero_adjusted import PREFIX
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import CENSORING, TRUNCATION
from mlepipe.estimation.fitting import estimate
from mlepipe.results.fits import Fits
from mlepipe.results.stored.ledger import LINEAR, REGRESSIONS, Ledger

if TYPE_CHECKING:
    from mlepipe.api.typed import FitOrFits


class Accumulator:
    """What a fit needs of any number of rows, in fixed memory.

    `Accumulator("weibull").update(monday).update(tuesday).fit()`. Accumulators can be added,
    pickled and stored as JSON. `family` may be "auto". `options` are those of the family's method
    that do not vary by row, such as `sigma=1`, `success="yes"`, `trials=10` or `components=2`.
    """

    __module__ = "mlepipe"  # what a stored pickle refers to

    def __init__(self, family: str | Generator = AUTO, **options: Any) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        for role, value in options.items():
            is_by_row = isinstance(value, str) or not isinstance(value, Hashable)
            if role in ("weights", "exposure", "by", *CENSORING) or (
                role in (*TRUNCATION, "trials") and is_by_row
            ):
                raise TypeError(f"Pass {role}= to update, with the rows that it belongs to.")
        family, made_with = name_and_options(family)
        if made_with:
            raise MleError(
                "An Accumulator cannot store your own distribution. Use 'auto', and pass it to fit."
            )
        if family in REGRESSIONS and family != LINEAR:
            raise cannot_keep(family, "it reads the rows several times")
        if "families" in options:
            raise TypeError("Pass families= to fit: an 'auto' Accumulator keeps enough for any.")
        if family == AUTO and (others := options.keys() - {*TRUNCATION, "as_is"}):
            raise TypeError(f"To use {others.pop()}=, name a family.")
        if options.pop("zero_adjusted", False):
            family = PREFIX + family.removeprefix(PREFIX)
        self._state = State(Ledger(family, options))
        # So that a wrong call fails at once.
        keepable_model(State(replace(self._state.ledger, predictors=("x",))))
        storage.require_storable(self._state)

    def update(
        self,
        x: Any,
        y: Any = None,
        *,
        weights: Any = None,
        event: Any = None,
        left_censored: Any = None,
        upper: Any = None,
        truncated_below: Any = None,
        truncated_above: Any = None,
        exposure: Any = None,
        trials: Any = None,
        by: Any = None,
    ) -> "Accumulator":
        """Adds rows: `update(values)`, or `update(x, y)` for "linear". Returns this accumulator.

        The keywords are those of `df.mle`, with a value for each row in the place of a column's
        name. A batch with an invalid value raises `DataError` and leaves the state as it was.
        """
        given = {"weights": weights, "event": event, "exposure": exposure, "trials": trials}
        given |= {"left_censored": left_censored, "upper": upper}
        given |= {"truncated_below": truncated_below, "truncated_above": truncated_above}
        roles = {role: values for role, values in given.items() if values is not None}
        ledger = self._state.ledger
        if twice := roles.keys() & ledger.options.keys():
            raise TypeError(f"{twice.pop()}= was already given when this Accumulator was made.")
        if ledger.family == LINEAR and set(roles) - {"weights"}:
            raise TypeError("Beside x and y, linear takes only weights= and by=.")
        if ledger.family == AUTO and (sizes := roles.keys() & {"exposure", "trials"}):
            raise TypeError(f"To use {sizes.pop()}=, name a family.")
        self._keep(updated(self._state, read_batch(self._state, x, y, roles, by)))
        return self

    def _keep(self, state: State) -> None:
        storage.require_storable(state, self._state)  # or it would be refused only tonight
        self._state = state

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        total = copy.copy(self)
        total._keep(added(self._state, other._state))
        return total

    def __radd__(self, other: Any) -> "Accumulator":
        """Lets `sum` start from 0."""
        return copy.copy(self) if isinstance(other, int) and other == 0 else NotImplemented

    def __copy__(self) -> "Accumulator":
        twin = object.__new__(type(self))
        twin._state = self._state
        return twin

    def fit(self, family: str | Generator | None = None, **options: Any) -> "FitOrFits":
        """The `Fit` of all rows so far, or with groups their `Fits`. Later updates change neither.

        An "auto" accumulator can also fit any `family` that you name, with its `options`.
        """
        state, ledger = self._state, self._state.ledger
        if state.is_new:
            raise DataError("This Accumulator has no values yet. Call update first.")
        if ledger.family != AUTO and (options or family not in (None, ledger.family)):
            raise MleError(
                f"This Accumulator has kept only what its own {ledger.family} fit needs. To choose "
                "the family or its options later, use Accumulator('auto')."
            )
        source = KeptSource(state)
        if ledger.family == LINEAR:
            from mlepipe.results.regression.fits import LinearFit

            estimates = estimate(ledger.model(source))
            return cast(
                "FitOrFits", Fits.of(estimates, LinearFit) if state.keys else LinearFit(estimates)
            )
        if given := options.keys() & {"weights", "by", *CENSORING, *TRUNCATION}:
            raise TypeError(f"Pass {given.pop()}= to update, with the rows that it belongs to.")
        family = family or ledger.family
        keywords = {**ledger.options, **ledger.role_columns, **options}
        keywords |= {"by": list(source.keys)} if state.keys else {}
        return Methods(source.ungrouped()).fit(ledger.name, family, **keywords)

    @property
    def n(self) -> int:
        """Observations so far, in all groups: the sum of the weights."""
        state = self._state
        if state.sketch is not None:
            return int(sum(shard.extent[:, 0].sum() for shard in state.sketch))
        if state.ledger.family == AUTO or state.is_new:
            return int(sum(levels.n.sum() for levels in state.ledger.states.values()))
        return int(estimate(state.ledger.model(KeptSource(state))).n.sum())

    def to_json(self) -> str:
        """Strict JSON, which this and every later release can read."""
        return storage.to_json(self._state)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Accumulator":
        accumulator = cls.__new__(cls)
        accumulator.__setstate__(text)
        return accumulator

    def __getstate__(self) -> str:
        return self.to_json()

    def __setstate__(self, text: str | bytes) -> None:
        self._state = storage.from_json(text)

    def __repr__(self) -> str:
        ledger, keys = self._state.ledger, self._state.keys
        options = "".join(f", {name}={value!r}" for name, value in ledger.options.items())
        groups = f" in {keys.size:,} groups" if keys else ""
        return f"<Accumulator({ledger.family!r}{options}) of {self.n:,} observations{groups}>"
