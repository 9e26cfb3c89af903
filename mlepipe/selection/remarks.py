"""What a user should know of each group's choice: near ties, and why a fit is bad."""

from collections import defaultdict

import numpy as np

from mlepipe.arrays import Mask
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.soundness import TOO_ROUGH
from mlepipe.phrases import brief
from mlepipe.results.verdict import LEAST_VALUES
from mlepipe.selection.choice import MOST_BELOW_ZERO, TIE, Choice
from mlepipe.selection.entries import Entry

DISAGREEMENT = 0.1  # of a quantile's distance from the median
_TAIL = 0.99


def rivals(choice: Choice) -> list[tuple[Entry, Mask]]:
    """Each entry with the groups in which it lost, but fits about as well as the winner."""
    found, level = [], np.full(len(choice.winner), np.nan)
    names = np.array([*(entry.name for entry in choice.entries), ""])[choice.winner]
    for entry, groups in choice.wins():
        is_count = entry.estimates.model.support.whole and not choice.is_own_list
        level[groups] = np.nan if is_count else entry.figures["aicc"][groups]
    for entry in choice.entries:
        groups = (entry.figures["aicc"] <= level + TIE) & (names != entry.name)
        if entry.below_zero is not None:
            groups &= entry.below_zero <= MOST_BELOW_ZERO
        if entry.verdicts is not None:
            groups &= entry.verdicts.misfit.worst == 0
        if groups.any():
            found.append((entry, groups))
    return found


def rival_estimates(choice: Choice) -> list[Estimates]:
    return [entry.estimates.restricted(groups) for entry, groups in rivals(choice)]


def notes_by_group(choice: Choice) -> defaultdict[int, list[str]]:
    notes: defaultdict[int, list[str]] = defaultdict(list)
    for group, note in _ties(choice).items():
        notes[group].append(note)
    was_compared = np.sum([entry.listed for entry in choice.entries], axis=0) > 1
    is_tentative = was_compared & (choice.diagnosis.n < LEAST_VALUES) & (choice.winner >= 0)
    for group in np.flatnonzero(is_tentative).tolist():
        notes[group].append(f"With fewer than {LEAST_VALUES} values, the choice is tentative.")
    for group, names in _without_rows(choice).items():
        notes[group].append(f"Left out, since an Accumulator keeps no rows: {', '.join(names)}.")
    for entry, groups in choice.wins():
        assert entry.verdicts is not None
        for group, note in entry.verdicts.notes(groups, chosen=True).items():
            notes[group].append(note)
    return notes


def _without_rows(choice: Choice) -> dict[int, dict[str, None]]:
    found: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for name, groups in choice.left_out.items():
        for group in np.flatnonzero(groups).tolist():
            found[group][name] = None
    for entry in () if choice.sample.rows.can_reread else choice.entries:
        for group, error in entry.estimates.errors.items():
            if str(error).endswith(TOO_ROUGH):
                found[group][entry.name] = None
    return found


def _ties(choice: Choice) -> dict[int, str]:
    if not (tied := rivals(choice)):
        return {}
    size, anywhere = len(choice.winner), np.any([groups for _, groups in tied], axis=0)
    median, own, other = np.full((3, size), np.nan)
    for entry, groups in choice.wins():
        if (groups := groups & anywhere).any():
            median[groups], own[groups] = _points(entry, groups, 0.5, _TAIL)
    names: defaultdict[int, dict[str, None]] = defaultdict(dict)
    furthest, gap = np.zeros(size, int), DISAGREEMENT * abs(own - median)
    for place, (entry, groups) in enumerate(tied):
        point = np.full(size, np.nan)
        (point[groups],) = _points(entry, groups, _TAIL)
        further = abs(point - own) > gap
        furthest[further], other[further] = place, point[further]
        gap = np.where(further, abs(point - own), gap)
        for group in np.flatnonzero(groups).tolist():
            names[group][entry.name] = None
    found = {group: f"These fit about as well: {', '.join(own)}." for group, own in names.items()}
    unit = f" {choice.sample.unit}" if choice.sample.unit else ""
    for group in np.flatnonzero(np.isfinite(other)).tolist():
        rival, fitted = (brief(float(v[group]), gap[group]) for v in (other, own))
        name = tied[furthest[group]][0].name
        found[group] += (
            f" Under {name}, the {_TAIL:.0%} point is {rival} instead of {fitted}{unit}."
        )
    return found


def _points(entry: Entry, groups: Mask, *q: float) -> np.ndarray:
    estimates = entry.estimates
    return estimates.model.distribution.ppf(np.array(q)[:, None], *estimates.params[:, groups])
