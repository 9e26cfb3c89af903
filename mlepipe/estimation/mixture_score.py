"""A mixture's score, from the derivatives of each component and the chain rule."""

from collections.abc import Callable, Iterable

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.mixture import Mixture
from mlepipe.estimation import row_scores
from mlepipe.estimation.newton import Score
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, summing_kernel
from mlepipe.statistics.sums import SumsAt

_REMOTE = 1e-30  # a component's part of a row, beyond which its own figures may have overflowed
_CACHED = 1 << 14  # rows times components


class MixtureSums(SumsAt):
    def __init__(
        self,
        mixture: Mixture,
        params: Floats,
        split: Callable[[Block], Iterable[Block]],
        is_derived: bool,
    ) -> None:
        terms = row_scores.by_hand if is_derived else row_scores.by_differences
        super().__init__(terms, params, mixture.support.whole, split)
        self._mixture, values = mixture, mixture.apart(params)
        self._shares, self._own = values[0], values[1:]
        if not is_derived:
            self._own = row_scores.stencil_around(mixture.component, self._own)
        self.piece_length = _CACHED // mixture.components

    def add(self, rows: Block, state: Floats | None) -> Floats:
        own, logs, groups = self._own, np.log(self._shares), rows.groups
        if rows.codes is not None:
            own, logs = own.take(groups, axis=-1), logs.take(groups, axis=-1)
        terms = self.terms(self._mixture.component, rows, own)
        parts = logs + terms[0]
        largest = parts.max(axis=0)
        posterior = elementary.exp(parts - largest)
        total, size = posterior.sum(axis=0), len(self.params)
        posterior /= total
        state = np.zeros((1 + size + size**2, rows.n_groups, 1)) if state is None else state
        weights = as_doubles(np.ones(len(total)) if rows.weights is None else rows.weights)
        loglik = largest + elementary.log(total)
        _add(loglik, posterior, np.ascontiguousarray(terms), len(own) + 1, weights, groups, state)
        return state

    def score(self, sums: Floats, informative: Floats) -> Score:
        """The sums are in the logarithms of shares that need not add up to 1."""
        shares, size = self._shares, len(self.params)
        gradient, hessian = sums[1 : 1 + size], sums[1 + size :].reshape(size, size, -1)
        rows, eye = slice(None, None, size // len(shares)), np.eye(len(shares))[..., None]
        idle = self._mixture.idle_direction(shares)
        expected, across = gradient[rows].sum(axis=0) * shares, idle * idle[:, None]
        hessian[rows, rows] -= expected * (eye - shares[:, None])
        slopes = (1 - shares[:, None]) * (eye - across)
        gradient[rows] = np.einsum("kg,klg->lg", gradient[rows] - expected, slopes)
        hessian[rows] = np.einsum("kjg,klg->ljg", hessian[rows], slopes)
        hessian[:, rows] = np.einsum("jkg,klg->jlg", hessian[:, rows], slopes)
        hessian[rows, rows] -= informative * across
        return Score(sums[0], gradient, hessian)


@summing_kernel
def _add(
    loglik: Floats,
    posterior: Floats,
    terms: Floats,
    width: int,
    weights: Floats,
    groups: np.ndarray,
    sums: Floats,
) -> None:
    """Adds the score, a run of one group's rows at a time. `terms` are by component, and are
    overwritten. Each has `width` parameters with its share, whose slope is 1."""
    size = width * len(posterior)
    for k in range(len(posterior)):
        for i in range(len(groups)):
            terms[0, k, i] = 1.0
        for row in range(len(terms)):
            for i in range(len(groups)):
                terms[row, k, i] = 0.0 if posterior[k, i] < _REMOTE else terms[row, k, i]
    first = last = np.uint64(0)
    while last < len(groups):
        first, g = last, groups[last]
        while last < len(groups) and groups[last] == g:
            sums[0, g, 0] += weights[last] * loglik[last]
            last += np.uint64(1)
        for p in range(size):
            (k, a), place = divmod(p, width), 1 + size + p * size
            for q in range(p, size):
                (m, b), total = divmod(q, width), 0.0
                for i in range(first, last):
                    part = weights[i] * posterior[k, i] * ((k == m) - posterior[m, i])
                    total += part * terms[a, k, i] * terms[b, m, i]
                if k == m:  # the component's own second derivative, or for its share, its slope
                    row, own = a * width - a * (a + 1) // 2 + b, 0.0
                    for i in range(first, last):
                        own += weights[i] * posterior[k, i] * terms[row, k, i]
                    total += own if a else 0.0
                    sums[1 + q, g, 0] += 0.0 if a else own
                sums[place + q, g, 0] += total
                sums[1 + size + q * size + p, g, 0] = sums[place + q, g, 0]
