"""Importing this registers `.mle` on Dask frames and series."""

from typing import Any

try:
    import dask.dataframe as dd
    from dask.dataframe.extensions import register_dataframe_accessor, register_series_accessor
except ImportError as error:
    raise ImportError(
        'mlepipe.dask needs Dask. In a clone of mlepipe, run: pip install ".[dask]"'
    ) from error

from mlepipe.api.methods import Methods, SeriesMethods
from mlepipe.sources.partitions import DaskSource


@register_dataframe_accessor("mle")
@register_series_accessor("mle")
class DaskAccessor:
    """Maximum-likelihood fits, computed at once on the current scheduler: `ddf.mle.gamma("x")`."""

    def __new__(cls, data: Any) -> Any:
        if isinstance(data, dd.Series):
            name = "values" if data.name is None else data.name
            return SeriesMethods(DaskSource(data.to_frame(name)))
        return Methods(DaskSource(data))
