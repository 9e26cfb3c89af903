"""Values that a user holds against a fit, in the terms in which it was fitted."""

from datetime import timedelta

import numpy as np
import pandas as pd

from mlepipe.errors import DataError


def in_fitted_units(values: object, unit: str | None, title: str) -> object:
    """Durations as seconds, for a fit of durations. Anything else stays as it is."""
    held = pd.api.types.infer_dtype(np.ravel(np.asarray(values, object)))
    if held in ("datetime", "datetime64", "date"):
        raise DataError(f"{title} holds dates, but the fitted column does not.")
    is_array = isinstance(values, np.ndarray | np.generic) and values.dtype.kind == "m"
    if not (is_array or isinstance(values, timedelta) or held.startswith("timedelta")):
        return values
    if unit is None:
        raise DataError(f"{title} is a duration, but the fitted column holds none.")
    return pd.to_timedelta(values) / pd.Timedelta(seconds=1)
