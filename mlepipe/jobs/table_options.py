"""The options in terms of one table's columns."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mlepipe.errors import WorkbookError
from mlepipe.jobs.options import Options, RegressionRequest
from mlepipe.selection.roles.resolving import Instructions
from mlepipe.tables.role_options import Companion, read_companion


class TableOptions(NamedTuple):
    """A column's label is its name, or its position if it has a namesake."""

    labels: list[Hashable]
    said: Instructions
    by: str | None
    models: list[RegressionRequest]

    @classmethod
    def of(cls, names: Sequence[str], options: Options, place: str) -> "TableOptions":
        counts, places = Counter(names), defaultdict[Hashable, list[int]](list)
        labels: list[Hashable] = [n if counts[n] == 1 else at for at, n in enumerate(names)]
        for position, name in enumerate(names):
            places[name].append(position)

        def nearest(companion: Companion, position: int) -> Companion:
            """Each result may have a qualifier of the same name. Of two, it is the right one."""
            found = places.get(companion.column)
            if not found:
                return companion
            best = min(found, key=lambda other: abs(other - position - 0.25))
            return companion._replace(column=labels[best])

        by = options.by if options.by in counts else None
        models = [model for model in options.models if all(n in counts for n in model.columns)]
        needed = [(model.option, name) for model in models for name in model.columns]
        for option, name in ([] if by is None else [("--by", by)]) + needed:
            if counts[name] > 1:
                raise WorkbookError(
                    f"{option}: {place} has {counts[name]} columns named {name!r}; "
                    "choose the cells with --sheet and --range"
                )
        companions = {
            (labels[position], role): nearest(companion, position)
            for role, pairs in options.companions.items()
            for value, given in pairs.items()
            if (companion := read_companion(role, given, places))
            for position in places.get(value, ())
        }
        named = list(zip(labels, names, strict=True))
        families = {label: options.families[n] for label, n in named if n in options.families}
        as_is = {label for label, name in named if name in options.as_is}
        return cls(labels, Instructions(companions, as_is, families), by, models)

    @property
    def serving(self) -> set[Hashable]:
        """The columns that an option needs for the sake of others."""
        companions = (companion.column for companion in self.said.companions.values())
        named = (name for model in self.models for name in model.columns)
        return {self.by, *companions, *named} - {None}
