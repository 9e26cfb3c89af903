"""The exceptions that mlepipe raises for bad input and failed fits."""


class MleError(ValueError):
    """Base of every error that mlepipe raises on purpose."""


class DataError(MleError):
    """The data cannot be used as given; the message names the place and the cause."""


class FitError(MleError):
    """The likelihood has no finite maximum, or the solver did not reach it."""


class WorkbookError(MleError):
    """A file could not be read, or its results could not be written safely."""
