"""Registers `.mle` with pandas. Nothing heavy is imported until it is first used."""

from functools import cache
from typing import Any

import pandas as pd


@cache
def _classes() -> tuple[Any, Any, Any]:
    from mlepipe.api.methods import Methods, SeriesMethods
    from mlepipe.sources.frame import FrameSource

    return Methods, SeriesMethods, FrameSource


@pd.api.extensions.register_dataframe_accessor("mle")
@pd.api.extensions.register_series_accessor("mle")
class Accessor:
    """Maximum-likelihood fits: `df.mle.gamma("loss")`, `df["loss"].mle.gamma()`."""

    def __new__(cls, data: pd.DataFrame | pd.Series) -> Any:
        on_table, on_series, source = _classes()
        return (on_series if isinstance(data, pd.Series) else on_table)(source(data))
