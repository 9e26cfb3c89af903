"""What the user asked for, and finding the columns that it names."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mlepipe.errors import MleError, WorkbookError, nearest
from mlepipe.tables.settings import Settings


class OptionError(MleError):
    """The call is wrong whatever the files hold."""


@dataclass(frozen=True)
class Options:
    sheets: Sequence[str] = ()
    cell_range: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    families: Mapping[str, str] = field(default_factory=dict)
    events: Mapping[str, str] = field(default_factory=dict)
    by: str | None = None
    linear: Sequence[tuple[str, str]] = ()
    in_place: bool = False
    force: bool = False
    dry_run: bool = False
    # Called in the process that has to compile a kernel, so it must be picklable.
    on_compile: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        try:
            self.settings  # noqa: B018
        except MleError as error:
            raise OptionError(str(error)) from None
        if self.families:
            _check_families(self.families.values())
        for option, (first, second) in self._pairs():
            if first == second:
                raise OptionError(f"{option} names {first!r} twice; it takes two different columns")
        for option, name in self._named_columns():
            if name == self.by and option != "--by":
                raise OptionError(f"{name!r} is the column of --by, so {option} cannot name it")

    @property
    def settings(self) -> Settings:
        return Settings(self.cell_range, self.encoding, self.decimal)

    def check_columns(self, tables: Sequence[Sequence[str]]) -> None:
        """Raise unless every option finds its columns among these tables' headers."""
        known = [name for names in tables for name in names]
        for option, name in self._named_columns():
            if name not in known and not (option == "--event" and negated(name, known)):
                raise WorkbookError(f"{option}: no column is named {name!r}{_hint(name, known)}")
        for x, y in self.linear:
            if not any(x in names and y in names for names in tables):
                raise WorkbookError(f"--linear: {x!r} and {y!r} are not in the same table")

    def _pairs(self) -> list[tuple[str, tuple[str, str]]]:
        events = [("--event", pair) for pair in self.events.items()]
        return events + [("--linear", pair) for pair in self.linear]

    def _named_columns(self) -> list[tuple[str, str]]:
        named = [("--family", name) for name in self.families]
        named += [(option, name) for option, pair in self._pairs() for name in pair]
        return named + ([] if self.by is None else [("--by", self.by)])


def negated(status: str, known: Collection[str]) -> str | None:
    """The column that "not censored" names, unless a column has that very name."""
    column = status.removeprefix("not ")
    return column if status not in known and column in known else None


def _check_families(names: Iterable[str]) -> None:
    from mlepipe.api.catalogue import list_families
    from mlepipe.selection import family_and_options

    known = list_families()
    for choice in names:
        name, options = family_and_options(choice)
        name = name.removeprefix("zero_adjusted_")
        if name not in known.index:
            raise OptionError(f"--family: no family is named {choice!r}{_hint(name, known.index)}")
        if ("trials" in known.loc[name, "options"]) != bool(options):
            form = name if options else f"{name}:12, with its number of trials"
            raise OptionError(f"--family: write {form}")


def _hint(name: str, known: Sequence[str]) -> str:
    names = list(dict.fromkeys(known))
    # Under a header of several rows, people give its last row.
    close = [each for each in names if each.lower().endswith(f" / {name.lower()}")]
    if close := close or nearest(name, names, cutoff=0.6):
        return f"; did you mean {close[0]!r}?"
    shown = ", ".join(map(repr, names[:25]))
    return f"; there are {shown}{', …' if len(names) > 25 else ''}" if shown else ""
