"""What the fitting loop and a `Fit` need of any model, a distribution or a regression."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from mlepipe.arrays import Floats, Interval, Mask
from mlepipe.distributions.base import Remarks
from mlepipe.errors import FitError, MleError
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample

if TYPE_CHECKING:
    from mlepipe.estimation.estimates import Estimates


class Maximum(NamedTuple):
    """What a solver hands over."""

    params: Floats
    se: Floats
    loglik: Floats
    information: Floats | None = None  # in local coordinates, for a model that has those


class Model(ABC):
    """A model of one sample. Every array ends in an axis of groups, of length 1 without any."""

    name = ""
    groups_first: ClassVar[tuple[str, ...]] = ()  # members whose arrays begin with that axis
    sample: Sample
    fixed: dict[str, float]
    # Set by the fitting loop.
    n: Floats
    missing: Floats
    ok: Mask  # the groups that have not failed so far
    errors: dict[int, MleError]

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The parameters' names."""

    @property
    @abstractmethod
    def n_free(self) -> int | np.ndarray:
        """How many parameters are estimated: a number, or one for each group."""

    @property
    @abstractmethod
    def one_pass(self) -> bool:
        """Whether the first pass is all that a fit needs."""

    @abstractmethod
    def requests(self) -> list[Request]:
        """The first pass. The first statistic's finished form has `n` and `missing`."""

    @abstractmethod
    def screen(self) -> None:
        """Fails the groups whose data cannot be used."""

    @abstractmethod
    def maximize(self) -> Maximum:
        """Fails the groups that have no maximum."""

    @abstractmethod
    def loglik_at(self, params: Floats) -> Floats: ...

    @abstractmethod
    def covariance(self, estimates: "Estimates") -> Floats: ...

    @abstractmethod
    def intervals(self, estimates: "Estimates", level: float) -> Interval: ...

    @abstractmethod
    def check_value(self, name: str, value: object) -> float:
        """The value that a user gave for a parameter, or an error that says what is allowed."""

    def on(self, sample: Sample) -> Self:
        """This fitted model, but reading another form of the sample from now on."""
        model = copy.copy(self)
        model.sample = sample
        return model

    def like(self, sample: Sample) -> Self:
        """The same model of other rows, or of another form of them, yet to be fitted."""
        raise NotImplementedError

    def of_group(self, group: int) -> Self:
        """This fitted model for one of its groups alone."""
        model, groups = copy.copy(self), np.array([group])

        def narrowed(value: Any, axis: int) -> Any:
            if isinstance(value, np.ndarray) and value.ndim and value.shape[axis] == len(self.n):
                return value.take(groups, axis)
            if isinstance(value, dict):
                return {key: narrowed(each, axis) for key, each in value.items()}
            if isinstance(value, tuple) and hasattr(value, "_make"):
                return value._make(narrowed(each, axis) for each in value)
            if isinstance(value, Model):
                return value.of_group(group)
            return value.pooled(groups) if isinstance(value, Sample) else value

        for name, value in vars(self).items():
            axis = 0 if name in self.groups_first else -1
            setattr(model, name, {} if name == "errors" else narrowed(value, axis))
        return model

    def changed(self, params: Floats, values: dict[str, float]) -> Floats:
        """A copy of the parameters, with these values in place."""
        params = params.copy()
        for name, value in values.items():
            params[self.names.index(name)] = value
        return params

    def n_censored(self) -> Floats:
        return np.zeros(len(self.n))

    def table_names(self) -> Sequence[str]:
        """The parameters' names where they stand beside `n`, `loglik` and the like."""
        return self.names

    def extra_columns(self) -> dict[str, Floats]:
        """Figures that tables show beside the parameters."""
        return {}

    def remarks(self, params: Floats) -> Remarks:
        return ()

    def fail(self, groups: Mask | np.bool_, error: MleError) -> None:
        """Gives up on the groups of a mask. The first reason given for a group stands."""
        if np.count_nonzero(groups):
            self.errors.update(dict.fromkeys(np.flatnonzero(groups & self.ok).tolist(), error))
            self.ok &= ~np.asarray(groups)

    def no_maximum(self, groups: Mask | np.bool_, why: str) -> None:
        if np.count_nonzero(groups):
            message = f"Column {self.sample.name!r} has no {self.name} fit: {why}."
            self.fail(groups, FitError(message))

    def fail_one(self, group: int, error: MleError) -> None:
        if self.ok[group]:
            self.errors[group], self.ok[group] = error, False
