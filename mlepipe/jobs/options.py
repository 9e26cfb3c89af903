"""What the user asked for, and finding the columns that it names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlepipe.errors import MleError, WorkbookError, nearest
from mlepipe.jobs.questions import Given, read_limits, read_share, read_value
from mlepipe.records import Questions, Specification
from mlepipe.tables.durations import MINUTES
from mlepipe.tables.role_options import OPTIONS, family_and_options, read_companion
from mlepipe.tables.settings import Settings

_ROLES = {option: role for role, option in OPTIONS.items()}


class OptionError(MleError):
    """The call is wrong whatever the files hold."""


class RegressionRequest(NamedTuple):
    """A regression, or without a `formula` a straight line."""

    formula: str
    columns: list[str]  # those that it names, the response first

    @property
    def option(self) -> str:
        return "--regress" if self.formula else "--linear"


@dataclass(frozen=True)
class Options:
    sheets: Sequence[str] = ()
    cell_range: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    families: Mapping[str, str] = field(default_factory=dict)
    # For each role of `role_options.OPTIONS`, the companion of each column, as it was typed.
    companions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    as_is: Sequence[str] = ()
    rows: bool = False
    by: str | None = None
    linear: Sequence[tuple[str, str]] = ()
    regress: Sequence[str] = ()
    quantiles: Sequence[float | str] = ()
    above: Mapping[str, Sequence[Given]] = field(default_factory=dict)
    below: Mapping[str, Sequence[Given]] = field(default_factory=dict)
    spec: Mapping[str, str | tuple[Given | None, Given | None]] = field(default_factory=dict)
    pool: bool = False
    only_gathers: bool = False  # the rows for the pools, without a fit
    in_place: bool = False
    force: bool = False
    dry_run: bool = False
    # Called in the process that has to compile a kernel, so it must be picklable.
    on_compile: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        try:
            self.settings, self.models  # noqa: B018
            for name in ("", *self.above, *self.below, *self.spec):
                self.questions_for(name, None, MINUTES)
        except MleError as error:
            raise OptionError(str(error)) from None
        if self.families:
            _check_families(self.families.values())
        for option, first, second in self._pairs():
            if first == second:
                raise OptionError(f"{option} names {first!r} twice; it takes two different columns")
            if option in _ROLES and first in self.as_is:
                raise OptionError(f"--as-is {first!r} gives it no companion, but {option} does")
        for option, name in self._named_columns():
            if name == self.by and option != "--by":
                raise OptionError(f"{name!r} is the column of --by, so {option} cannot name it")

    @property
    def settings(self) -> Settings:
        return Settings(self.cell_range, self.encoding, self.decimal)

    @property
    def models(self) -> list[RegressionRequest]:
        models = [RegressionRequest("", [y, x]) for x, y in self.linear]
        for text in dict.fromkeys(self.regress):
            from mlepipe.estimation.regression.formulas import named_columns

            models.append(
                RegressionRequest(text, [name for side in named_columns(text) for name in side])
            )
        return models

    def questions_for(self, name: str, spec: Specification | None, clock: str) -> Questions:
        """`spec` is what the sheet gives, and `clock` the column's format if it holds durations."""
        limits = read_limits(self.spec[name], clock) if name in self.spec else spec and spec.limits
        above, below = (
            tuple(dict.fromkeys(read_value(option, x, clock) for x in values.get(name, ())))
            for option, values in (("--above", self.above), ("--below", self.below))
        )
        return Questions(
            tuple(dict.fromkeys(map(read_share, self.quantiles))), above, below, limits
        )

    def check_columns(self, tables: Sequence[Sequence[str]]) -> None:
        """Raise unless every option finds its columns among these tables' headers."""
        known = [name for names in tables for name in names]
        companions = {(option, second) for option, _, second in self._pairs()}
        for option, name in self._named_columns():
            role = _ROLES.get(option, "") if (option, name) in companions else ""
            if not read_companion(role, name, set(known)):
                raise WorkbookError(f"{option}: no column is named {name!r}{_hint(name, known)}")
        for option, first, second in self._pairs():
            role = _ROLES.get(option, "")
            if not any(first in names and read_companion(role, second, names) for names in tables):
                raise WorkbookError(f"{option}: {first!r} and {second!r} are not in the same table")
        for text, needed in self.models:
            if not any(set(needed) <= set(names) for names in tables):
                raise WorkbookError(f"--regress: the columns of {text!r} are not in one table")

    @property
    def named_columns(self) -> set[str]:
        return {name for _, name in self._named_columns()}

    def _pairs(self) -> list[tuple[str, str, str]]:
        """Each after its option."""
        roles = self.companions.items()
        served = [(OPTIONS[role], *pair) for role, pairs in roles for pair in pairs.items()]
        return served + [("--linear", *pair) for pair in self.linear]

    def _named_columns(self) -> list[tuple[str, str]]:
        named = [("--family", name) for name in self.families]
        for option in ("as_is", "above", "below", "spec"):
            named += [("--" + option.replace("_", "-"), name) for name in getattr(self, option)]
        named += [(option, name) for option, *pair in self._pairs() for name in pair]
        named += [(model.option, name) for model in self.models for name in model.columns]
        return named + ([] if self.by is None else [("--by", self.by)])


def _check_families(choices: Iterable[str]) -> None:
    from mlepipe.distributions.families import NAMES, plain_name
    from mlepipe.estimation.calls import options_of

    for choice in choices:
        name, options = family_and_options(choice)
        if (plain := plain_name(name)) not in NAMES:
            raise OptionError(f"--family: no family is named {choice!r}{_hint(plain, NAMES)}")
        takes = options_of(plain)
        asked = {"shifted": "shifted_", "zero_adjusted": "zero_adjusted_", "components": "_mixture"}
        for option, affix in asked.items():
            if affix in name and option not in takes:
                raise OptionError(f"--family: {plain} has no form {name}")
        if "trials" in options and "trials" not in takes:
            raise OptionError(f"--family: write {name}")


def _hint(name: str, known: Sequence[str]) -> str:
    names = list(dict.fromkeys(known))
    # Under a header of several rows, people give its last row.
    close = [each for each in names if each.lower().endswith(f" / {name.lower()}")]
    if close := close or nearest(name, names, cutoff=0.6):
        return f"; did you mean {close[0]!r}?"
    shown = ", ".join(map(repr, names[:25]))
    return f"; there are {shown}{', …' if len(names) > 25 else ''}" if shown else ""
