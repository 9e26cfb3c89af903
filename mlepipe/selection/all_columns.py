"""Every column of a table, as `fit_all` asks for it."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import pandas as pd

from mlepipe.errors import MleError, unknown_column
from mlepipe.selection.candidates import contenders_from
from mlepipe.selection.names import hints
from mlepipe.selection.roles import frames
from mlepipe.selection.roles.resolving import Instructions
from mlepipe.selection.survey import Survey
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.role_options import Companion, read_companion

_REPORT_FIELDS = (
    *("status", "reason", "family", "n", "n_missing", "n_censored", "mean", "params", "se"),
    *("loglik", "aic", "bic", "verdict", "notes"),
)


def column_table(
    source: Source, roles: Mapping[str, Any], as_is: Any, families: object = None
) -> pd.DataFrame:
    """`roles` are the keywords of `fit_all`."""
    columns, extra = list(source.columns), list[Hashable]()
    given = {role: value for role, value in roles.items() if value is not None}
    for role, value in given.items():
        if not isinstance(value, Hashable | Mapping):
            source, given[role] = source.with_values(role, value)
            extra.append(given[role])
    known = dict.fromkeys([*columns, *extra])
    is_one = isinstance(as_is, Hashable) and (
        as_is in known or not isinstance(as_is, tuple | frozenset)
    )
    plain = [as_is] if is_one else list(as_is)
    companions = _companions(source, given, [*known, *source.level_names])
    for column in (*plain, *(value for value, _ in companions)):
        source.kind(column)  # an unknown name is the caller's error, not a column's
    known |= dict.fromkeys(each.column for each in companions.values() if each.number is None)
    known |= dict.fromkeys(value for value, _ in companions)
    notes, turned = list[str](), ""
    if isinstance(source, FrameSource):
        turned = "" if companions or plain else frames.why_turned(source)
        source, notes = frames.tidied(source)
    own_list, said = contenders_from(families), Instructions(companions, plain, withheld=turned)
    survey = Survey(source, {column: column for column in known}, said)
    found = {report.column: report for report in survey.reports(own_list)}
    for report in found.values():
        report.notes += notes
    return pd.DataFrame(
        [[getattr(found[column], name) for name in _REPORT_FIELDS] for column in columns],
        pd.Index(columns, name="column", tupleize_cols=False),
        list(_REPORT_FIELDS),
    )


def _companions(
    source: Source, given: Mapping[str, Any], known: Collection[Hashable]
) -> dict[tuple[Hashable, str], Companion]:
    def read(role: str, text: Hashable) -> Companion:
        if (companion := read_companion(role, text, known)) is None:
            raise unknown_column(text, source.columns)
        if companion.number is None:
            source.kind(companion.column)
        return companion

    shared = {r: read(r, text) for r, text in given.items() if not isinstance(text, Mapping)}
    if others := [role for role in shared if role not in ("weights", "event")]:
        raise MleError(f"{others[0]}= maps each column to its companion, as in {{'x': 'flag'}}.")
    found = {
        (value, role): read(role, text)
        for role, pairs in given.items()
        if role not in shared
        for value, text in pairs.items()
    }
    serving = {companion.column for companion in (*shared.values(), *found.values())}
    values = [column for column in source.columns if column not in serving]
    if "event" in shared:  # for the columns named like durations, or else for all numbers
        numbers = [c for c in values if source.kind(c) in (Kind.NUMBERS, Kind.DURATIONS)]
        durations = [c for c in numbers if hints(c).duration] or numbers
        found |= {(column, "event"): shared["event"] for column in durations}
    if "weights" in shared:
        found |= {(column, "weights"): shared["weights"] for column in values}
    return found
