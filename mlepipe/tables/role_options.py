"""How a user says which column serves which. The command reads this before the engine is loaded."""

import math
import shlex
from collections.abc import Collection, Hashable
from contextlib import suppress
from typing import NamedTuple

from mlepipe.records import FLAG_ROLES

# Each role's keyword in Python, and its option.
OPTIONS = {
    "event": "--event",
    "left_censored": "--left-censored",
    "upper": "--upper",
    "truncated_below": "--truncated-below",
    "truncated_above": "--truncated-above",
    "weights": "--weights",
    "exposure": "--exposure",
}
BOUND_ROLES = ("truncated_below", "truncated_above")


class Companion(NamedTuple):
    """A column, or for a bound a number. A flag may be true for one `label`, or `negated`."""

    column: Hashable = None
    negated: bool = False
    label: str | None = None
    number: float | None = None

    def __str__(self) -> str:
        return f"{'not ' * self.negated}{self.column}{f':{self.label}' if self.label else ''}"


def read_companion(role: str, given: Hashable, known: Collection[Hashable]) -> Companion | None:
    """FLAG, "not FLAG", FLAG:label or a number; None if it names none of the `known` columns."""
    if given in known:
        return Companion(given)
    if role in BOUND_ROLES and isinstance(given, str | int | float):
        try:
            return None if math.isnan(number := float(given)) else Companion(number=number)
        except ValueError:
            return None
    if role not in FLAG_ROLES or not isinstance(given, str):
        return None
    for text in dict.fromkeys([given, given.removeprefix("not ")]):
        colons = [place for place, character in enumerate(text[:-1]) if character == ":"]
        for end in (len(text), *reversed(colons)):
            if text[:end] in known:
                return Companion(text[:end], text != given, text[end + 1 :] or None)
    return None


def quoted(text: str) -> str:
    """In double quotes where it can be, since those serve on Windows too."""
    safe = shlex.quote(text)
    return safe if safe == text or set(text) & set('"$`\\!') else f'"{text}"'


def family_and_options(choice: str) -> tuple[str, dict[str, float]]:
    """A family as the command names it: "gamma", "binomial:12", "generalized_pareto:10"."""
    name, _, text = choice.partition(":")
    keyword = "components" if name.endswith("_mixture") else "trials"
    if name.endswith("generalized_pareto"):
        with suppress(ValueError):
            return (
                (name, {"threshold": float(text)}) if math.isfinite(float(text)) else (choice, {})
            )
    return (name, {keyword: int(text)}) if text.isdecimal() else (choice, {})
