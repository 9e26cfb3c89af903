"""Importing this registers `.mle` on polars frames, lazy or not, and on polars series."""

import polars as pl

from mlepipe.api.polars_methods import FrameMethods, SeriesMethods

pl.api.register_dataframe_namespace("mle")(FrameMethods)
pl.api.register_lazyframe_namespace("mle")(FrameMethods)
pl.api.register_series_namespace("mle")(SeriesMethods)
