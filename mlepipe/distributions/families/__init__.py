"""The catalogue. Each module of this package holds one family and gives it its name."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from mlepipe.distributions.base import Distribution
from mlepipe.distributions.mixture import SUFFIX, Mixture
from mlepipe.distributions.scipy_family import ScipyFamily, is_foreign
from mlepipe.distributions.shifted import SHIFTED, Shifted, can_shift
from mlepipe.distributions.support import LABELS
from mlepipe.distributions.zero_adjusted import PREFIX, ZeroAdjusted
from mlepipe.errors import MleError, nearest

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


@cache
def family_named(name: str) -> type[Distribution]:
    if name not in NAMES:
        raise MleError(
            f"There is no family {name!r}. Did you mean {nearest(name, NAMES)[0]!r}? "
            f"The families are {', '.join(NAMES)}."
        )
    module = importlib.import_module(f"{__name__}.{name}")
    return next(
        member
        for member in vars(module).values()
        if isinstance(member, type)
        and issubclass(member, Distribution)
        and member.__module__ == module.__name__
    )


def plain_name(name: str) -> str:
    """Of the family inside any wrappers."""
    return name.removeprefix(PREFIX).removeprefix(SHIFTED).removesuffix(SUFFIX)


def distribution_named(name: str, components: Any = 2, **options: object) -> Distribution:
    """The inverse of a distribution's `name` and `options`."""
    if is_foreign(plain_name(name)):
        if name != plain_name(name):
            raise MleError(f"{plain_name(name)} cannot be shifted, mixed or adjusted for zeros.")
        return ScipyFamily(name, **options)
    found = family_named(plain_name(name))(**options)
    if name.removeprefix(PREFIX).startswith(SHIFTED):
        if not can_shift(found):
            raise MleError(f"{found.name} cannot be shifted: its values do not run from 0 upwards.")
        found = Shifted(found)
    if name.endswith(SUFFIX):
        if found.support is LABELS or isinstance(found, Shifted):
            raise MleError(f"There is no mixture of {found.name}.")
        found = Mixture(found, components)
    if name.startswith(PREFIX):
        if not found.support.is_positive:
            raise MleError(f"{found.name} is no family of positive values to adjust for zeros.")
        found = ZeroAdjusted(found)
    return found
