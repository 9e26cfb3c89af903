"""What the fitting loop and a `Fit` need of any model, a distribution or a regression."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mlepipe.errors import FitError, MleError
from mlepipe.sources.base import Request
from mlepipe.sources.sample import Sample

Interval = tuple[np.ndarray, np.ndarray]


class Model(ABC):
    """A model of one sample. Every array ends in an axis of groups, of length 1 without any."""

    name = ""
    sample: Sample
    fixed: dict[str, float]
    # Set by the fitting loop.
    n: np.ndarray
    missing: np.ndarray
    ok: np.ndarray
    errors: dict[int, MleError]
    params: np.ndarray

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The parameters' names."""

    @property
    @abstractmethod
    def n_free(self) -> Any:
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
    def estimate(self) -> np.ndarray:
        """The estimates, by parameter and group. Fails the groups that have none."""

    @abstractmethod
    def loglik_at(self, params: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def loglik(self) -> np.ndarray:
        """At the estimates, without reading the data again."""

    @abstractmethod
    def standard_errors(self) -> np.ndarray: ...

    @abstractmethod
    def covariance(self) -> np.ndarray: ...

    @abstractmethod
    def intervals(self, level: float) -> Interval: ...

    @abstractmethod
    def check_value(self, name: str, value: Any) -> float:
        """The value that a user gave for a parameter, or an error that says what is allowed."""

    def table_names(self) -> Sequence[str]:
        """The parameters' names where they stand beside `n`, `loglik` and the like."""
        return self.names

    def extra_columns(self) -> dict[str, np.ndarray]:
        """Figures that tables show beside the parameters."""
        return {}

    def remarks(self) -> Iterable[tuple[Any, str]]:
        """Notes for the user, each with a mask of the groups that it concerns."""
        return ()

    def fail(self, groups: Any, error: MleError) -> None:
        """Gives up on the groups of a mask. The first reason given for a group stands."""
        if np.count_nonzero(groups):
            self.errors.update(dict.fromkeys(np.flatnonzero(groups & self.ok).tolist(), error))
            self.ok &= ~np.asarray(groups)

    def no_maximum(self, groups: Any, why: str) -> None:
        if np.count_nonzero(groups):
            message = f"Column {self.sample.name!r} has no {self.name} fit: {why}."
            self.fail(groups, FitError(message))

    def fail_one(self, group: int, error: MleError) -> None:
        if self.ok[group]:
            self.errors[group], self.ok[group] = error, False

    def notes(self, group: int) -> list[str]:
        with np.errstate(all="ignore"):
            remarks = list(self.remarks())
        return [text for groups, text in remarks if np.broadcast_to(groups, self.n.shape)[group]]
