"""Maximum-likelihood fitting for pandas and Excel. Importing it registers `.mle`."""

from mlepipe.errors import DataError, FitError, MleError, WorkbookError

__all__ = ["DataError", "FitError", "MleError", "WorkbookError"]
