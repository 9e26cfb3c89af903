"""A function's extreme over a confidence ellipsoid, for all groups at once."""

from collections.abc import Callable

import numpy as np

from mlepipe.arrays import Floats, Numbers

_STEPS, _NUDGE = 30, 1e-3


def extreme_on_ellipsoid(
    function: Callable[[Floats], Floats], covariance: Floats, reach: Numbers, sign: int
) -> Floats:
    """The function takes steps from the centre, by coordinate, point and group. From the best of
    the coordinates' own extremes, each round goes to the point farthest along the slope."""
    variances, axes = np.linalg.eigh(covariance.transpose(2, 0, 1))
    root = (axes * np.sqrt(np.maximum(variances, 0))[:, None]).transpose(1, 2, 0)
    size, deviations = len(root), np.sqrt(np.diagonal(covariance).T)

    def heights(points: Floats) -> Floats:
        return sign * function(np.einsum("ijg,jpg->ipg", root, points))

    own = np.nan_to_num(root / deviations[:, None], posinf=0, neginf=0).swapaxes(0, 1)
    starts = sign * reach * np.hstack([own, -own])
    at_starts = heights(starts)
    best = at_starts.max(axis=0)
    point = starts[:, at_starts.argmax(axis=0), np.arange(root.shape[2])]
    nudges = _NUDGE * np.hstack([np.zeros((size, 1)), np.eye(size), -np.eye(size)])[..., None]
    for _ in range(_STEPS):
        around = heights(point[:, None] + nudges)
        best, slope = np.maximum(best, around[0]), np.subtract(*np.split(around[1:], 2))
        ahead = reach * slope / np.hypot.reduce(slope, axis=0)
        if not (abs(ahead - point) > 1e-5).any():
            break
        point = np.where(np.isnan(ahead).any(axis=0), point, ahead)
    return sign * best
