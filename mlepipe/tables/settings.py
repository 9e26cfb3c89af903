"""What the user can settle about how a file is read."""

from dataclasses import dataclass

from mlepipe.errors import DataError, MleError
from mlepipe.tables.addresses import Selection, parse_selection

_KEYWORDS = {"--range": "cell_range", "--encoding": "encoding", "--decimal": "decimal"}


def unsettled(message: str) -> DataError:
    """An error whose message may name an option, with what that is called in Python."""
    hints = (f" (in Python: {word}=)" for option, word in _KEYWORDS.items() if option in message)
    return DataError(message + "".join(hints))


@dataclass(frozen=True)
class Settings:
    cell_range: str | None = None
    encoding: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.cell_range is not None and self.selection is None:
            raise MleError(
                f"{self.cell_range!r} is not a range: --range takes cells such as A1:F200, or "
                "several runs of rows in the same columns, such as A1:F20,A22:F200"
            )
        if self.decimal not in (None, ".", ","):
            raise MleError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise MleError(
                f"--encoding takes a name such as utf-8 or cp1252, not {self.encoding!r}"
            ) from None

    @property
    def selection(self) -> Selection | None:
        return None if self.cell_range is None else parse_selection(self.cell_range)
