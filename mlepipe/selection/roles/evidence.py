"""What detectors say about columns. `resolving` alone turns it into roles."""

from typing import NamedTuple, TypeAlias

from mlepipe.records import FLAG_ROLES, Specification
from mlepipe.selection.roles.excerpt import ColumnExcerpt
from mlepipe.sources.readings import Reading
from mlepipe.tables.role_options import Companion

DETECTION_LIMIT, TRIALS, LIMIT = "detection_limit", "trials", "limit"  # roles without an option
CENSORING = {*FLAG_ROLES, LIMIT, "upper"}


class RoleLink(NamedTuple):
    """`companion` serves `value` in this role."""

    value: ColumnExcerpt
    role: str
    companion: ColumnExcerpt
    reading: Reading | None = None


class Remedy(NamedTuple):
    """One way to settle a doubt, and when it is right: "if 1 means failed"."""

    when: str
    role: str
    companion: Companion  # by its title
    value: ColumnExcerpt | None = None  # if it is not the column in doubt


class Doubt(NamedTuple):
    """`value` is withheld, until the user gives it a companion or takes it as it is."""

    value: ColumnExcerpt
    about: ColumnExcerpt
    why: str
    choices: list[Remedy]
    # `about` serves one column at most, so that giving it to another settles this doubt too.
    is_exclusive: bool = False

    @property
    def is_on_censoring(self) -> bool:
        return all(choice.role in CENSORING for choice in self.choices)


class NoSample(NamedTuple):
    """The column's numbers were not drawn from anything: an axis, a limit, a setting."""

    column: ColumnExcerpt
    why: str


class Specified(NamedTuple):
    """Columns such as LSL and USL give this one's specification."""

    column: ColumnExcerpt
    spec: Specification


Evidence: TypeAlias = RoleLink | Doubt | NoSample | Specified
