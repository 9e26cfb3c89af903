from collections.abc import Hashable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution, Frozen
from mlepipe.distributions.parameters import Parameter, Share
from mlepipe.distributions.support import LABELS


class Categorical(Distribution):
    """Labels, codes or ratings: one share for each level.

    The parameters are `p[label]`, and their estimates the observed shares. In `dist`, numbers stand
    for themselves and text labels for their positions 0, 1, 2, …
    """

    parameters: Sequence[Parameter] = (Share("p[label]"),)
    support = LABELS

    def __init__(self, labels: Sequence[Hashable] = ("label",), numeric: bool = False) -> None:
        self.labels, self.numeric = labels, numeric
        names = [f"p[{label}]" for label in labels]
        if len(set(names)) < len(names):  # such as 1 beside "1"
            names = [f"p[{label!r}]" for label in labels]
        self.parameters = [Share(name) for name in names]
        self.values = np.array(labels, float) if numeric else np.arange(len(labels))

    @property
    def options(self) -> dict[str, Any]:
        return {"labels": self.labels, "numeric": self.numeric}

    def _log_share(self, relation: np.ufunc, x: Floats, shares: Sequence[Floats]) -> Floats:
        each = zip(shares, self.values, strict=True)
        return np.log(sum(share * relation(value, x) for share, value in each))

    def logpdf(self, x: Floats, *shares: Floats) -> Floats:
        return self._log_share(np.equal, x, shares)

    def logcdf(self, x: Floats, *shares: Floats) -> Floats:
        return self._log_share(np.less_equal, x, shares)

    def logsf(self, x: Floats, *shares: Floats) -> Floats:
        return self._log_share(np.greater, x, shares)

    def ppf(self, q: Floats, *shares: Floats) -> Floats:
        passed = sum((q > total + 1e-12 for total in np.cumsum(shares, axis=0)[:-1]), 0)
        return self.values[passed] + 0 * shares[0]

    def mean(self, *shares: Floats) -> Floats:
        return np.tensordot(self.values, shares, 1)

    def excess(self, x: Floats, *shares: Floats) -> Floats:
        each = zip(shares, self.values, strict=True)
        return sum((share * np.maximum(value - x, 0) for share, value in each), 0 * x)

    def scipy(self, stats: ModuleType, *shares: float) -> Frozen:
        from mlepipe.distributions.frozen import finite

        return finite(self.values, shares)
