"""Several searches for each group at once, as if each had a group of its own."""

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.newton import Score


class Copies:
    """A likelihood with all its groups several times over."""

    def __init__(self, model: Likelihood, count: int) -> None:
        self._model, self._count = model, count
        self.informative = self.of(model.informative)

    def of(self, by_group: np.ndarray) -> np.ndarray:
        return np.concatenate([by_group] * self._count, axis=-1)

    def moved(self, params: Floats, step: Floats) -> Floats:
        return self._model.moved(self.apart(params), self.apart(step)).reshape(params.shape)

    def score(self, params: Floats) -> Score:
        loglik, gradient, hessian = self._model.scores(self.apart(params))
        return Score(*(each.reshape(*each.shape[:-2], -1) for each in (loglik, gradient, hessian)))

    def apart(self, params: Floats) -> Floats:
        """By parameter, copy and group."""
        return params.reshape(len(params), self._count, -1)
