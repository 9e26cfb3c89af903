"""A profile bound without derivatives: a cloud of points moves towards its best, and takes their
shape, as in Hansen's evolution strategy. One pass over the rows serves the whole cloud."""

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.estimation.quantities import Quantity

_POINTS = 64
_WEIGHTS = np.log(16.5 / np.arange(1, 17))[:, None]  # of the best points, by rank
_WEIGHTS /= _WEIGHTS.sum()
_MEMORY = 0.3  # the share of the cloud's shape that a generation keeps
_TOLERANCE = 1e-7  # of the way that the quantity has come


def outermost(
    quantity: Quantity, start: Floats, free: Mask, target: Floats, generations: int
) -> tuple[Floats, Mask]:
    """The point of the region that has the greatest position, and where the cloud has closed on it.

    The draws are the same for every group and every call. Groups that start at NaN stay there.
    """
    model, origin, groups = quantity.model, quantity.position(start), np.arange(start.shape[1])
    random, eye = np.random.default_rng(0), np.eye(len(start))
    spread = free * np.where(model.at_ends(start), 1 / model.n, 0.5 / np.sqrt(model.informative))
    shape = eye * spread.T[:, None] ** 2
    centre, point, reached, working = start, start, origin, ~np.isnan(origin)
    for _ in range(generations):
        if not working.any():
            break
        draws = random.standard_normal((len(start), _POINTS // 2))
        root = np.linalg.cholesky(shape * (1 + 1e-13 * eye) + 1e-300 * eye)
        steps = np.clip(root @ np.hstack([draws, -draws]), -2, 2).transpose(1, 2, 0)
        points = np.where(free[:, None], model.moved(centre[:, None], steps), start[:, None])
        points = np.where(working, points, np.nan)
        room = np.fmax(
            np.where(model.is_astray(points), np.nan, model.logliks(points) - target), -np.inf
        )
        positions = np.fmax(quantity.position(np.where(room >= 0, points, np.nan)), -np.inf)
        best = np.lexsort([-room, -positions], axis=0)[: len(_WEIGHTS)]
        positions, steps = positions[best, groups], steps[:, best, groups]
        point = np.where(positions[0] > reached, points[:, best[0], groups], point)
        reached = np.maximum(positions[0], reached)
        centre = np.where(free, model.moved(centre, (_WEIGHTS * steps).sum(axis=1)), start)
        latest = np.einsum("ipg,jpg->gij", _WEIGHTS * steps, steps)
        shape = _MEMORY * shape + (1 - _MEMORY) * latest
        working &= ~(positions[0] - positions[-1] <= _TOLERANCE * (reached - origin))
        working &= reached < np.inf
    return point, ~working
