"""The catalogue. Each module of this package holds one family and gives it its name."""

import importlib
import pkgutil
from functools import cache

from mlepipe.distributions.base import Distribution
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


def distribution_named(name: str, **options: object) -> Distribution:
    """The inverse of a distribution's `name` and `options`."""
    plain = family_named(name.removeprefix(PREFIX))(**options)
    if not name.startswith(PREFIX):
        return plain
    if not plain.support.is_positive:
        raise MleError(f"{plain.name} is no family of positive values to adjust for zeros.")
    return ZeroAdjusted(plain)
