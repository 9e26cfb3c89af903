"""Spotting a duration that stands beside a column which marks censoring."""

from collections.abc import Hashable, Mapping, Sequence

from mlepipe.selection.names import hints


def durations_among(
    columns: Sequence[Hashable], names: Mapping[Hashable, Hashable]
) -> list[Hashable]:
    return [column for column in columns if hints(names.get(column, column)).duration]


def markers_among(columns: Sequence[Hashable]) -> list[Hashable]:
    return [c for c in columns if hints(c).censoring or hints(c).event or hints(c).status]


def warnings(
    columns: Sequence[Hashable],
    kinds: Mapping[Hashable, str],
    names: Mapping[Hashable, Hashable],
    explained: set[Hashable],
) -> dict[Hashable, tuple[bool, str]]:
    """For each duration that may be censored: whether plainly so, and what to tell the user.

    `explained` holds the durations and markers that the user has paired already.
    """
    amounts = [c for c in columns if kinds.get(c) in ("positive", "unit", "zeros", "counts")]
    found: dict[Hashable, tuple[bool, str]] = {}
    for position, marker in enumerate(columns):
        name = names.get(marker, marker)
        named = hints(name)
        if kinds.get(marker) != "two" or marker in explained:
            continue
        plain = named.censoring or named.event
        if not plain and not named.status:
            continue
        durations = durations_among(amounts, names)
        if not durations and (named.censoring or str(name).casefold() == "event"):
            durations = [c for c in columns[max(position - 1, 0) : position + 2] if c in amounts][
                :1
            ]
        for duration in durations:
            if duration not in explained and not found.get(duration, (False,))[0]:
                found[duration] = plain, _advice(names.get(duration, duration), name, plain)
    return found


def _advice(duration: Hashable, marker: Hashable, plain: bool) -> str:
    reverse = hints(marker).censoring
    option = f"{duration}={'not ' * reverse}{marker}"
    option = f'"{option}"' if " " in option else option
    keyword = f"event=df[{marker!r}] == 0" if reverse else f"event={marker!r}"
    how = f"--event {option} (in Python, {keyword})"
    if plain:
        return f"a duration beside {marker!r}, which marks censoring: fit it with {how}"
    return f"If {marker!r} says which durations are complete (1) or censored (0), use {how}."
