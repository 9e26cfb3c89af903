"""What a result says of the roles: what was understood, or why there is no fit and what to do."""

from collections.abc import Hashable

from mlepipe.selection.roles.evidence import DETECTION_LIMIT, LIMIT, TRIALS, Doubt, Remedy
from mlepipe.selection.roles.resolving import ColumnRole
from mlepipe.tables.role_options import OPTIONS, quoted

_SERVICES = {
    "event": "it says which values of {!r} are complete",
    "left_censored": "it says which values of {!r} are below a limit",
    "upper": "it holds the upper ends of {!r}",
    "truncated_below": "it holds the bounds under which {!r} is not recorded",
    "truncated_above": "it holds the bounds over which {!r} is not recorded",
    "weights": "it holds the weights of {!r}",
    "exposure": "it holds the exposure of {!r}",
    TRIALS: "it holds the trials of {!r}",
    LIMIT: "it holds the limits of {!r}",
    DETECTION_LIMIT: "it holds the detection limits of {!r}",
}
_USES = {
    "weights": "Each row counts as often as {!r} says.",
    "exposure": "The counts are per unit of {!r}.",
    TRIALS: "The counts are out of {!r}.",
    "truncated_below": "Values under {!r} could not be recorded.",
    "truncated_above": "Values over {!r} could not be recorded.",
}


def as_is_option(title: Hashable, in_python: bool) -> str:
    return f"as_is=[{title!r}]" if in_python else f"--as-is {quoted(str(title))}"


def why_not_fitted(role: ColumnRole, in_python: bool) -> str:
    if role.withheld:
        return role.withheld
    if role.serves:
        return _SERVICES[role.serves.role].format(role.serves.value.title)
    as_is = as_is_option(role.column.title, in_python)
    if role.no_sample or role.doubt is None:
        return f"{role.no_sample}; to fit it all the same, use {as_is}"
    doubt = role.doubt
    choices = [
        f"{choice.when}, use {_option(doubt, choice, in_python)}" for choice in doubt.choices
    ]
    choices.append(f"to take the cells at face value, use {as_is}")
    return f"{doubt.why}{':' if doubt.choices else ';'} {'; '.join(choices)}"


def _option(doubt: Doubt, choice: Remedy, in_python: bool) -> str:
    title, companion = (choice.value or doubt.value).title, choice.companion
    option = f"{OPTIONS[choice.role]} {quoted(f'{title}={companion}')}"
    if not in_python:
        return option
    given = str(companion) if companion.negated or companion.label else companion.column
    return f"{choice.role}={ {title: given} } (in the command, {option})"


def _has_failures(role: ColumnRole) -> bool:
    links = role.links
    return "event" in links and "left_censored" not in links and not role.column.name.has("loss")


def is_life(role: ColumnRole, is_censored: bool) -> bool:
    """Whether the values are times to failure: flagged so, or censored and named so."""
    names = [role.column.name, *(link.companion.name for link in role.links.values())]
    is_named = any(name.has("life", "failures") or "failed" in name.words for name in names)
    return _has_failures(role) or (is_censored and is_named)


def what_was_understood(
    role: ColumnRole, n: float, below: float, above: float, between: float
) -> str:
    """Given how many rows there are, and how many of each kind of range."""
    links, exact = role.links, n - below - above - between
    flags = [
        links[r].companion.title for r in ("event", "left_censored", "upper", LIMIT) if r in links
    ]
    has_failures = _has_failures(role)
    beyond = (
        "still running" if has_failures else "at the limit" if LIMIT in links else "above a limit"
    )
    counted = {
        "failed" if has_failures else "exact": exact,
        "below a limit": below,
        "failed within a range" if has_failures else "in a range": between,
        beyond: above,
    }
    sentences = []
    if flags or exact < n:
        parts = ", ".join(f"{count:,.0f} {what}" for what, count in counted.items() if count)
        going_by = " and ".join(map(repr, dict.fromkeys(flags)))
        sentences.append(f"{parts}, going by {going_by}." if flags else f"{parts}.")
    sentences += [text.format(links[r].companion.title) for r, text in _USES.items() if r in links]
    sentences += [_USES[r].replace("!r", ":g").format(bound) for r, bound in role.window.items()]
    return " ".join(sentences)
