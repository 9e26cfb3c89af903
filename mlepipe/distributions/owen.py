"""The skew normal's CDF, from forms of Owen's integral that neither cancel nor underflow."""

from functools import cache

import numpy as np
from scipy import special

from mlepipe.arrays import Floats
from mlepipe.distributions.tails import log_complement, patched

_FAR = 3.0  # in shape · z


@cache
def _rules() -> tuple[Floats, Floats]:
    """Nodes and weights of Gauss's rules: on (0, 1), and on (0, ∞) under e^−s."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    return np.array([(nodes + 1) / 2, weights / 2]), np.array(np.polynomial.laguerre.laggauss(20))


def log_skew_cdf(z: Floats, shape: Floats) -> Floats:
    h, a = np.broadcast_arrays(abs(z), np.minimum(abs(shape), 1e150))
    light = patched(np.full(h.shape, -np.inf), a * h <= _FAR, _log_near, h, a)
    light = patched(light, (a * h > _FAR) & (h < np.inf), _log_far, h, a)
    both = np.log(2) + special.log_ndtr(-h)  # the light and the heavy tail together
    heavy = np.where(both > -np.inf, both + log_complement(light - both), both)
    # Where the heavy tail holds nearly all, its complement is a sum of two small terms.
    rest = np.logaddexp(np.log(special.erf(h / np.sqrt(2))), light)
    heavy, rest = (
        np.where(rest < -1, log_complement(rest), heavy),
        np.where(rest < -1, rest, log_complement(heavy)),
    )
    below, above = np.where(shape > 0, [light, rest], [heavy, log_complement(light)])
    return np.where(np.isnan(h + a), np.nan, np.where(z > 0, above, below))


def _scaled_owen(h: Floats, a: Floats) -> Floats:
    """2 T(h, a) exp(h² / 2), for a up to 1 and a · h up to `_FAR`."""
    nodes, weights = _rules()[0]
    t = np.multiply.outer(a, nodes)
    return np.exp(-((h[:, None] * t) ** 2) / 2) / (1 + t * t) @ weights * a / np.pi


def _log_near(h: Floats, a: Floats) -> Floats:
    """Of P(Z < −h) at the shape a: Φ(−h) − 2 T(h, a). Beyond a = 1, by Owen's reciprocity."""
    is_steep, root = a > 1, np.sqrt(2)
    depth = np.where(is_steep, a * h, h)
    owen, normal = _scaled_owen(depth, np.minimum(a, 1 / a)), special.erfcx(depth / root) / 2
    scaled = np.where(is_steep, owen - normal * special.erf(h / root), normal - owen)
    return np.log(scaled) - depth * depth / 2


def _log_far(h: Floats, a: Floats) -> Floats:
    """The same as ∫ exp(−h² (1 + t²) / 2) / (π (1 + t²)) over t > a."""
    (nodes, weights), depth = _rules()[1], a * h
    stretch = 1 + np.multiply.outer(2 / depth / depth, nodes)  # (t / a)²
    total = 1 / (np.sqrt(stretch) * (1 + (a * a)[:, None] * stretch)) @ weights
    return np.log(total / np.pi) - np.log(depth) - np.log(h) - (h * h + depth * depth) / 2
