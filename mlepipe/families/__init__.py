"""The catalogue. Each module of this package holds one family and gives it its name."""

import importlib
import pkgutil
from functools import cache

import pandas as pd

from mlepipe.errors import MleError, nearest
from mlepipe.likelihood.family import Family

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


@cache
def family_named(name: str) -> type[Family]:
    if name not in NAMES:
        raise MleError(
            f"There is no family {name!r}. Did you mean {nearest(name, NAMES)[0]!r}? "
            f"The families are {', '.join(NAMES)}."
        )
    members = vars(importlib.import_module(f"{__name__}.{name}")).values()
    return next(
        member
        for member in members
        if isinstance(member, type) and issubclass(member, Family) and member.name == name
    )


def list_families() -> pd.DataFrame:
    """The families by name, with their parameters, support, options and use."""
    rows = {
        name: {
            "parameters": ", ".join(parameter.name for parameter in family.parameters),
            "support": family.support.text,
            "options": ", ".join(family.options),
            "description": (family.__doc__ or "").partition("\n")[0],
        }
        for name, family in zip(NAMES, map(family_named, NAMES), strict=True)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("family")
