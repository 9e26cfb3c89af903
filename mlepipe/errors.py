"""The exceptions that mlepipe raises for bad input and failed fits."""

import difflib
from collections.abc import Hashable, Iterable
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)


class MleError(ValueError):
    """Base of every error that mlepipe raises on purpose."""


class DataError(MleError):
    """The data cannot be used as given; the message names the place and the cause."""


class RangesFound(DataError):
    """A column that began as plain numbers holds a range, such as "<0.5", further on."""

    def __init__(self, message: str, column: Hashable = None) -> None:
        super().__init__(message)
        self.column = column


class NoRows(DataError):
    """A file holds at most a header."""


class FitError(MleError):
    """The likelihood has no finite maximum, or the solver did not reach it."""


class ForkError(MleError):
    """The rows cannot be read in this process, because it was forked."""


class WorkbookError(MleError):
    """A file could not be read, or its results could not be written safely."""


class Reread(Exception):
    """The rows that a file has just given out were not its observations. It now knows better."""


def nearest(name: Hashable, known: Iterable[Name], most: int = 1, cutoff: float = 0) -> list[Name]:
    """The known names that are most like a mistyped one, whatever their letter case."""
    spelled = {str(each).strip().casefold(): each for each in known}
    close = difflib.get_close_matches(str(name).strip().casefold(), spelled, most, cutoff)
    return [spelled[each] for each in close]


def unknown_column(name: Hashable, columns: Iterable[Hashable]) -> KeyError:
    hints = [f" Did you mean {column!r}?" for column in nearest(name, columns)]
    return KeyError(f"There is no column {name!r}.{''.join(hints)}")
