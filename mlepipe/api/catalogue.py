"""The families as users see them listed."""

import pandas as pd

from mlepipe.distributions.families import NAMES, family_named
from mlepipe.estimation.calls import options_of


def list_families() -> pd.DataFrame:
    """The families by name, with their parameters, support, options and use."""
    rows = {
        name: {
            "parameters": ", ".join(parameter.name for parameter in family.parameters),
            "support": family.support.text,
            "options": ", ".join(options_of(name)),
            "description": (family.__doc__ or "").partition("\n")[0],
        }
        for name, family in zip(NAMES, map(family_named, NAMES), strict=True)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("family")
