"""Maximum-likelihood fitting for pandas and Excel. Importing it registers `.mle`."""

import importlib
from typing import TYPE_CHECKING

from mlepipe import forking as forking  # notes which process this is
from mlepipe.api import accessor as accessor
from mlepipe.errors import DataError, FitError, MleError, WorkbookError

if TYPE_CHECKING:
    from mlepipe.api.accumulator import Accumulator
    from mlepipe.api.catalogue import list_families
    from mlepipe.api.loading import load
    from mlepipe.api.scanning import scan
    from mlepipe.api.typed import Fit, Fits, from_json
    from mlepipe.jobs.api import fit_workbook

__all__ = [
    "Accumulator",
    "DataError",
    "Fit",
    "FitError",
    "Fits",
    "MleError",
    "WorkbookError",
    "fit_workbook",
    "from_json",
    "list_families",
    "load",
    "scan",
]

# These need numba, SciPy or polars, so they are imported when first used.
_HOMES = {
    "Accumulator": "api.accumulator",
    "Fit": "results.fit",
    "Fits": "results.fits",
    "fit_workbook": "jobs.api",
    "from_json": "results.stored.fits",
    "list_families": "api.catalogue",
    "load": "api.loading",
    "scan": "api.scanning",
}


if not TYPE_CHECKING:  # or they would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'mlepipe' has no attribute {name!r}")
        return getattr(importlib.import_module(f"mlepipe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
