"""Closed forms, pivots and hand-derived scores for exact data, in a file named for the family.

A family needs none of this: without a file here, it is fitted by the general likelihood.
"""

import importlib
import pkgutil
from functools import cache

from mlepipe.estimation.likelihood import Likelihood

_NAMES = frozenset(module.name for module in pkgutil.iter_modules(__path__))


@cache
def estimator_for(name: str) -> type[Likelihood] | None:
    if name not in _NAMES:
        return None
    return importlib.import_module(f"{__name__}.{name}").Estimator
