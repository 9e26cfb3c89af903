"""Which groups of a result each of its models covers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlepipe.estimation.estimates import Estimates


class ModelPart(NamedTuple):
    """The groups that one model covers. `rows` are their places in the index of the `Fits`."""

    estimates: Estimates
    groups: np.ndarray
    rows: np.ndarray
    remarks: Callable[[int], Sequence[str]] = lambda group: ()  # notes beside the model's own
    known: Callable[[int], Mapping[str, Any]] = lambda group: {}  # such as a group's verdict
    rivals: Sequence[Estimates] = ()  # other families, in the groups that they fit about as well

    def fitted(self) -> "ModelPart":
        ok = self.estimates.ok[self.groups]
        return self._replace(groups=self.groups[ok], rows=self.rows[ok])


def places_of(parts: Sequence[ModelPart], rows: int | None = None) -> np.ndarray:
    """By row of the index: its part, or −1, and its group there. By default the rows end with the
    first that lies beyond all parts."""
    if rows is None:
        rows = 2 + max((int(part.rows.max()) for part in parts), default=-1)
    places = np.full((2, rows), -1)
    for place, part in enumerate(parts):
        places[0, part.rows], places[1, part.rows] = place, part.groups
    return places
