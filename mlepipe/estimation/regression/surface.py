"""A regression's likelihood as the Newton solver sees it, with a watch for separation."""

import numpy as np

from mlepipe.estimation.newton import Score
from mlepipe.sources.sample import Sample
from mlepipe.statistics.conditional import Columns, Derivatives, DerivativesAt, Link

_UNWATCHED_PASSES = 6  # most fits have converged by then
_SEPARATED = 1e-10


class Surface:
    """The parameters are the effects of the whitened columns, indexed by effect and group.

    The data are separated if there is a direction that lowers no row's likelihood, however far one
    goes (Albert and Anderson, 1984). Newton's steps then turn into that direction, so each late
    pass tries the last step for it.
    """

    def __init__(
        self,
        sample: Sample,
        columns: Columns,
        link: Link,
        whitening: np.ndarray,
        n: np.ndarray,
        total: np.ndarray,
    ) -> None:
        self._sample, self._columns, self._link, self._rows = sample, columns, link, n
        self.informative = np.maximum(n, total)
        # Whitening each row is dear. Where it is safe, the sums are whitened instead.
        self._outer = whitening if columns.whitening is None else None
        self._passes = 0
        self._at = np.full(whitening.shape[:2], np.nan)
        self.escape = self._at.copy()
        self.separated = np.zeros(len(n), bool)
        self.latest = Derivatives(
            np.nan * n, self._at.copy(), np.full(whitening.shape, np.nan), 0 * n, 0 * n
        )

    def derivatives(self, effects: np.ndarray, probe: np.ndarray | None = None) -> Derivatives:
        """From one pass. Here the arrays are indexed by group first."""
        outer = self._outer
        if outer is None:
            return self._sample[DerivativesAt(self._columns, self._link, effects, probe)]
        coef = (effects[:, None] @ outer)[:, 0]
        probe = None if probe is None else (probe[:, None] @ outer)[:, 0]
        found = self._sample[DerivativesAt(self._columns, self._link, coef, probe)]
        return found._replace(
            gradient=(outer @ found.gradient[..., None])[..., 0],
            information=outer @ found.information @ outer.transpose(0, 2, 1),
        )

    def unit(self, params: np.ndarray) -> np.ndarray:
        """Steps are measured against the effects, so that strong ones are soon reached."""
        return np.maximum(np.abs(params).max(axis=0), 1.0)

    def moved(self, params: np.ndarray, step: np.ndarray) -> np.ndarray:
        return params + step * self.unit(params)

    def score(self, params: np.ndarray) -> Score:
        effects = params.T
        fresh = ~np.isnan(effects[:, 0]) & ~self.separated & (effects != self._at).any(axis=1)
        if fresh.any():
            self._visit(np.where(fresh[:, None], effects, np.nan), fresh)
        loglik, gradient, information, *_ = self.latest
        unit = self.unit(params)
        return Score(
            np.where(self.separated, np.nan, loglik),
            gradient.T * unit,
            information.transpose(1, 2, 0) * -(unit**2),
        )

    def _visit(self, effects: np.ndarray, fresh: np.ndarray) -> None:
        self._passes += 1
        step = effects - self._at
        found = self.derivatives(effects, step if self._passes > _UNWATCHED_PASSES else None)
        for kept, new in zip((*self.latest, self._at), (*found, effects), strict=True):
            kept[fresh] = new[fresh]
        escaping = fresh & (found.against < _SEPARATED * found.along)
        self.escape[escaping] = step[escaping]
        self.separated |= escaping

    def loglik_near(self, params: np.ndarray) -> np.ndarray:
        """At the end of a full Newton step from the last pass, which adds half its slope."""
        return self.latest.loglik + 0.5 * (self.latest.gradient * (params.T - self._at)).sum(axis=1)

    def has_settled(self, params: np.ndarray, patient: bool) -> np.ndarray:
        """Whether the last pass was near enough to `params` for its information to stand.

        Rounding may forbid that. It is then enough that no row's prediction differs much.
        """
        distance = np.sqrt(((params.T - self._at) ** 2).sum(axis=1)) / self.unit(params)
        return distance < np.minimum(1e-9 if patient else 1e-6, 1e-4 / np.sqrt(self._rows))
