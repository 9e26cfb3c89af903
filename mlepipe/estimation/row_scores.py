"""Each row's log-probability with its derivatives, for likelihoods that are built on a family's.

The terms are the value, the slopes, and the upper triangle of the second derivatives.
"""

from functools import cache

import numpy as np

from mlepipe.arrays import Floats
from mlepipe.distributions.base import Distribution
from mlepipe.distributions.location_scale import LocationScale, ShapeScale
from mlepipe.estimation.differences import along_axes, stencil_steps
from mlepipe.estimation.exact import negative_binomial
from mlepipe.estimation.observations import log_probabilities
from mlepipe.estimation.standard_terms import LAWS
from mlepipe.sources.base import Binding
from mlepipe.statistics import elementary
from mlepipe.statistics.block import Block

upper_triangle = cache(np.triu_indices)


def is_derived(family: Distribution, binding: Binding) -> bool:
    """Whether `by_hand` serves all rows."""
    if family.name in LAWS:
        return binding.is_complete or binding.has_only_events
    return family.name == "negative_binomial" and binding.is_complete


def by_hand(family: Distribution, part: Block, params: Floats) -> Floats:
    if not isinstance(family, LocationScale):
        return np.array(negative_binomial.terms(part, *params))
    z, law = family.standardize(part.x, *params), LAWS[family.name]
    is_exact = part.lower is None
    value, slope, curve = law.density(z) if is_exact else law.upper_tail(z)
    if is_exact:
        value = value - elementary.log(family.spread(*params) * (part.x if family.logged else 1))
    cross = z * curve + slope  # a local step (a, b) turns z into (z − a) e^−b
    if isinstance(family, ShapeScale):  # its shape comes first, and is the reciprocal of a spread
        return np.array([value, z * slope + is_exact, -slope, z * cross, -cross, curve])
    return np.array([value, -slope, -is_exact - z * slope, curve, cross, z * cross])


def stencil_around(family: Distribution, params: Floats) -> Floats:
    """By parameter, then by point, and then as `params` is."""
    steps = stencil_steps(len(params))
    return family.moved(params[:, None], steps.reshape(*steps.shape, *[1] * (params.ndim - 1)))


def by_differences(family: Distribution, part: Block, stencil: Floats) -> Floats:
    values = log_probabilities(family, part, *stencil)
    slopes, bends = along_axes(values[1:] - values[0], len(stencil))
    return np.concatenate([values[:1], slopes, bends[upper_triangle(len(stencil))]])
