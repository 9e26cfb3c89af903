from collections.abc import Sequence

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.estimation.exact.base import Exact
from mlepipe.estimation.location_scale import score_from
from mlepipe.estimation.newton import Score
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block
from mlepipe.statistics.sums import PowerSumsAt

# log(1 + u) / u as a series, for shapes so small that its derivatives would cancel.
_SERIES = np.polynomial.Polynomial([(-1) ** k / (k + 1) for k in range(11)])


class Estimator(Exact):
    def score(self, params: Floats) -> Score:
        sums = self.sample[PowerSumsAt(_terms, params)]
        score = score_from(sums, -self.n * np.log(params[1]), self.n, (0, 1, 2))
        unit = 1 + params[2]  # the terms are derivatives in the shape, not in log(1 + shape)
        score.gradient[2] *= unit
        score.hessian[2] *= unit
        score.hessian[:, 2] *= unit
        score.hessian[2, 2] += score.gradient[2]
        return score


def _terms(block: Block, loc: Floats, scale: Floats, shape: Floats) -> Sequence[Floats]:
    z, xi = (block.x - loc) / scale, np.where(shape == 0, 1e-100, shape)
    u = xi * z
    y_z = 1 / (1 + u)
    ratio = z * y_z
    # y = log(1 + u) / xi is a standard Gumbel; y_s and y_ss are its derivatives in the shape.
    y = elementary.log1p(u) / xi
    y_s = (ratio - y) / xi
    y_ss = (ratio * ratio + 2 * y_s) / -xi
    if (np.abs(xi) < 1e-4).any():
        near = np.abs(u) < 0.01
        y_s = np.where(near, z * z * _SERIES.deriv()(u), y_s)
        y_ss = np.where(near, z * z * z * _SERIES.deriv(2)(u), y_ss)
    tail = elementary.exp(-y)
    by_y = tail - (1 + xi)
    pull = tail * y_s + 1
    return (
        z,
        -(1 + xi) * y - tail,
        by_y * y_z,
        (by_y * -xi - tail) * y_z * y_z,
        by_y * y_s - y,
        (pull + by_y * ratio) * -y_z,
        by_y * y_ss - (pull + 1) * y_s,
    )
