"""What families that fit about as well would answer, where that differs."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.estimation.answers import Answers, IntervalEstimate, PointAnswers
from mlepipe.phrases import brief
from mlepipe.results.parts import ModelPart

_LEAST_GAP, _LEAST_REACH = 0.05, 0.5  # of the estimate, and of the way to its bound on that side
_MOST_NOTES = 20


def gaps_that_matter(others: Floats, own: Floats, lower: Floats, upper: Floats) -> Floats:
    """How far other estimates lie from one that has these bounds; 0 where that is little."""
    gaps = np.nan_to_num(others - own, posinf=np.inf, neginf=-np.inf)
    reach = np.nan_to_num(np.where(gaps > 0, upper - own, own - lower), posinf=0.0)
    least = np.maximum(_LEAST_GAP * abs(own), _LEAST_REACH * reach)
    return np.where(abs(gaps) > least, abs(gaps), 0)


def disagreements(
    part: ModelPart,
    answer: Callable[[Answers], Sequence[IntervalEstimate]],
    found: Floats,
    index: pd.Index,
    keys: pd.Index | None,
) -> list[str]:
    """`found` is indexed by question, by estimate or bound, and by group."""
    if not part.rivals:
        return []
    own, lower, upper = found[:, :3, part.groups].swapaxes(0, 1)
    others = np.array([np.array(answer(PointAnswers(rival)))[:, 0] for rival in part.rivals])
    gaps = gaps_that_matter(others[..., part.groups], own, lower, upper)
    notes, places = [], np.argwhere(gaps.max(axis=0).T > 0).tolist()
    for place, question in places[:_MOST_NOTES]:
        rival = int(gaps[:, question, place].argmax())
        other, gap = others[rival, question, part.groups[place]], gaps[rival, question, place]
        asked = (
            index[question]
            if index.name == "question"
            else f"{index.name or 'range'} {index[question]}"
        )
        where = (
            "" if keys is None else f" in group {keys[part.rows[place : place + 1]].tolist()[0]!r}"
        )
        notes.append(
            f"For {asked}{where}, {part.rivals[rival].model.name} fits about as well and gives "
            f"{brief(other, gap)} instead of {brief(own[question, place], gap)}."
        )
    more = len(places) - _MOST_NOTES
    return notes + [f"Near-tied families disagree on {more:,} more answers."] * (more > 0)
