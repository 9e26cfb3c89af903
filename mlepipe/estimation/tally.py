"""How many rows of each kind a sample has, and how far their ranges reach."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.observations import Observations
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.compiling import as_doubles, group_at, kernel, weight_at

_GREATEST_LOWER, _LEAST_UPPER, _ENDS = 3, 4, 5


class RowKinds(NamedTuple):
    censored: Floats
    below: Floats  # of those, the rows without a lower end
    above: Floats
    greatest_lower: Floats
    least_upper: Floats  # of the rows that cannot be an exact zero, where those have a share


@dataclass(frozen=True)
class Tally(Statistic):
    """Its state also sums the ends and bounds, so that a fit notices if any of them changes."""

    observations: Observations

    def reduce(self, block: Block) -> Floats:
        state, scheme = self.widen(np.zeros((0, 6)), block.n_groups), self.observations
        support = scheme.support
        ends = (
            scheme.floor,
            float(support.upper),
            np.finfo(float).tiny if support.has_atom else -np.inf,
        )
        for piece in block.pieces(1 << 16):
            piece = piece.counted()
            lower, upper = map(as_doubles, scheme.seen(piece))
            _add(lower, upper, piece.weights, piece.codes, ends, state)
            for bound in (piece.truncated_below, piece.truncated_above):
                if bound is not None:
                    state[0, _ENDS] += bound.sum(where=np.isfinite(bound))
        return state

    def merge(self, earlier: Floats, later: Floats) -> Floats:
        state = earlier + later
        for column, combine in ((_GREATEST_LOWER, np.maximum), (_LEAST_UPPER, np.minimum)):
            state[:, column] = combine(earlier[:, column], later[:, column])
        return state

    def widen(self, state: Floats, n_groups: int) -> Floats:
        empty = np.tile([0, 0, 0, -np.inf, np.inf, 0], (n_groups - len(state), 1))
        return np.concatenate([state, empty])

    def finish(self, state: Floats) -> RowKinds:
        return RowKinds(*state.T[:_ENDS])


@kernel
def _add(
    lower: Floats,
    upper: Floats,
    weights: Floats | None,
    codes: np.ndarray | None,
    ends: tuple[float, float, float],
    state: Floats,
) -> None:
    floor, ceiling, least = ends
    for i in range(lower.size):
        g = np.uint64(0) if codes is None else group_at(codes, i, len(state))
        low, high = lower[i], upper[i]
        weight = weight_at(weights, i) * (low != high)
        state[g, 0] += weight
        state[g, 1] += weight * (low <= floor)
        state[g, 2] += weight * (high >= ceiling)
        state[g, _GREATEST_LOWER] = max(state[g, _GREATEST_LOWER], low)
        may_be_atom = (low < least) & ((low == high) | (low <= floor))
        state[g, _LEAST_UPPER] = min(state[g, _LEAST_UPPER], np.inf if may_be_atom else high)
        state[g, _ENDS] += high if high < np.inf else 0.0
