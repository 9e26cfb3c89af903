"""What the rows of a call must keep to. Each rule marks the rows of a block that break it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlepipe.arrays import Floats, Mask
from mlepipe.distributions.support import COUNTS, POSITIVE, Support
from mlepipe.errors import DataError, MleError
from mlepipe.estimation.observations import Observations, given_ends
from mlepipe.records import FLAG_ROLES
from mlepipe.sources.base import Kind
from mlepipe.sources.sample import Sample
from mlepipe.statistics.block import Block

_FLAGS = Support("true/false, yes/no or 1/0", 0, 1, closed=True, whole=True)
_SIDE_SUPPORTS = {
    "weights": replace(
        COUNTS,
        advice="A weight says how often its row occurs; sampling weights would give wrong "
        "standard errors.",
    ),
    "event": replace(
        _FLAGS,
        text="true/false, yes/no, 1/0 or words such as F/S and failed/suspended",
        advice="True means observed and false right-censored; recode 1/2 as 0/1 first.",
    ),
    "left_censored": replace(_FLAGS, advice="True means that the real value is at most this one."),
    "exposure": Support(POSITIVE.text, lower=0),
    "trials": COUNTS,
}


class Rule(NamedTuple):
    breaks: Callable[[Block], np.ndarray]
    text: str  # follows "has 3 values"
    advice: str = ""
    role: str | int = "x"  # whose value a message cites
    advice_on_zero: str = ""
    needs_rows: bool = False  # a breach would not show among the nodes of a sketch


@dataclass(frozen=True)
class _Outside:
    support: Support
    role: str

    def __call__(self, block: Block) -> Mask:
        return self.support.excludes(getattr(block, self.role))


def inside(support: Support, name: str) -> Rule:
    text = f"outside the support of {name} ({support.text})"
    return Rule(_Outside(support, "x"), text, support.advice, "x", support.advice_on_zero)


def side_rules(sample: Sample, row_size: str | None = None) -> list[Rule]:
    """For the columns that stand beside x. One of the wrong type is an error at once."""
    rules = []
    for role, column in sample.binding.side_columns:
        support = _SIDE_SUPPORTS.get(row_size or role if role == "exposure" else role)
        kind = sample.source.kind(column)
        if support is None:
            _require_same_scale(sample, column, kind)
            continue
        if kind not in (Kind.NUMBERS, Kind.FLAGS, *[Kind.LABELS] * (role in FLAG_ROLES)):
            raise DataError(
                f"Column {sample.title(column)!r} must hold {support.text}, not {kind.value}."
            )
        if kind is not Kind.FLAGS or role not in FLAG_ROLES:
            text = f"that should be {support.text}"
            rules.append(Rule(_Outside(support, role), text, support.advice, role, needs_rows=True))
    return rules


def _require_same_scale(sample: Sample, column: Hashable, kind: Kind) -> None:
    """Of a column of ends or bounds."""
    allowed = (Kind.DURATIONS,) if sample.unit else (Kind.NUMBERS, Kind.FLAGS)
    if kind not in allowed and sample.kind in (Kind.NUMBERS, Kind.FLAGS):
        raise DataError(
            f"Column {sample.title(column)!r} must hold {allowed[0].value}, as {sample.name!r} "
            f"does, not {kind.value}."
        )


def scheme_rules(observations: Observations) -> list[Rule]:
    """That each row's ends, flags and bounds agree with each other."""
    binding, rules = observations.binding, []
    flags = (binding.event is not None) + (binding.left_censored is not None)
    if binding.has_ranges:
        rules.append(Rule(_reversed, "above the upper end of its row", needs_rows=True))
    if flags == 2:
        advice = "A row is either below its value or above it: check both flags."
        rules.append(Rule(_flagged_twice, "censored on both sides", advice, needs_rows=True))
    if flags and binding.has_ranges:
        advice = "For the age at which a row came under observation, use truncated_below=."
        rules.append(
            Rule(_flagged_range, "with a range that its flag contradicts", advice, needs_rows=True)
        )
    if binding.is_truncated:
        advice = "Truncation means that such a value could not have been recorded."
        rules.append(
            Rule(
                _OutsideWindow(observations),
                "outside its truncation bounds",
                advice,
                needs_rows=binding.has_own_windows,
            )
        )
    return rules


def _reversed(block: Block) -> Mask:
    return np.greater(*given_ends(block))


def _flagged_twice(block: Block) -> Mask:
    return (block.event == 0) & (block.left_censored == 1)  # type: ignore[return-value]


def _flagged_range(block: Block) -> Mask:
    lower, upper = given_ends(block)
    above, below = block.event == 0, block.left_censored == 1
    return (lower != upper) & ((above & (upper < np.inf)) | (below & (lower > -np.inf)))


@dataclass(frozen=True)
class _OutsideWindow:
    observations: Observations

    def __call__(self, block: Block) -> Mask:
        below, above = self.observations.bounds(block)
        if not self.observations.binding.is_censored:
            return (block.x < below) | (block.x > above)
        lower, upper = self.observations.seen(block)
        is_exact, is_class = lower == upper, np.isfinite(upper - lower) & (lower != upper)
        # A class may reach over a bound, as long as some of it lies inside.
        outside = ~is_class & ((block.x < below) | (block.x > above))
        return outside | (~is_exact & np.greater_equal(*self.observations.ranges(block)))


@dataclass(frozen=True)
class _Impossible:
    observations: Observations
    support: Support  # the family's, narrowed by fixed parameters

    def __call__(self, block: Block) -> Mask:
        family, x = self.observations.support, block.x
        strays = np.isinf(x) | ((np.floor(x) != x) & family.whole)
        for end in given_ends(block):
            strays |= np.isfinite(end) & ((end < family.lower) | (end > family.upper))
        lower, upper = self.observations.seen(block)
        strays |= (upper <= self.support.floor) | (lower >= self.support.upper)
        return np.where(lower == upper, self.support.excludes(x), strays)


def possible(observations: Observations, support: Support, name: str) -> Rule:
    """As `inside`, but a range may end where the support does, as a life censored at 0 does."""
    rule = inside(support, name)
    is_censored = observations.binding.is_censored
    return rule._replace(breaks=_Impossible(observations, support)) if is_censored else rule


@dataclass(frozen=True)
class _AboveTrials:
    trials: float | None

    def __call__(self, block: Block) -> Mask:
        least = given_ends(block)[0]
        if block.left_censored is not None:
            least = least * (1 - block.left_censored)
        return least > trials_of(block, self.trials)


def trials_of(block: Block, trials: float | None) -> Floats:
    """The number that all rows share, or else each row's own."""
    return np.full(block.x.size, trials, float) if block.exposure is None else block.exposure


def within_trials(sample: Sample, trials: float | None, family: str = "binomial") -> Rule:
    if sample.binding.exposure is None and not (trials and trials >= 1 and trials % 1 == 0):
        raise MleError(f"{family} needs trials=: a whole number, 1 or more, or a column.")
    return Rule(_AboveTrials(trials), "above the trials")
