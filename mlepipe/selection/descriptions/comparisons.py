"""Groups side by side, under the one family that suits all their rows."""

from collections.abc import Hashable, Mapping
from contextlib import suppress

import numpy as np
from scipy import special

from mlepipe.arrays import Mask
from mlepipe.distributions.mixture import SUFFIX
from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.calls import likelihood_on
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.estimation.soundness import estimate_soundly
from mlepipe.records import Answer, ColumnReport, Comparison, Cumulative, Member, Questions
from mlepipe.results.empirical import coarse_steps
from mlepipe.results.equality import equality_test, pooled_fit
from mlepipe.results.parts import ModelPart
from mlepipe.selection.descriptions.answers import answers_by_group
from mlepipe.selection.descriptions.observed import one_group
from mlepipe.selection.descriptions.pictures import cumulative
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

MAX_CURVES = 12
_MOST_APART = 4  # groups that are named
_LEVEL = 0.05  # at which any of the groups is named by chance
_LEVEL_OF_REST = 0.01  # above this, the others are taken to be alike


def compare(
    whole: ColumnReport,
    sample: Sample,
    keys: Mapping[int, Hashable],
    questions: Questions,
    is_forced: bool,
) -> None:
    """Gives `whole` the comparison of the sample's groups, or a note on why there is none."""
    if whole.family is None or len(keys) < 2:
        return
    name, options = whole.family, {k: v for k, v in whole.options.items() if k != "labels"}
    if name.endswith(SUFFIX) and not is_forced:  # the humps of all rows are often just the groups
        name, _ = name.removesuffix(SUFFIX), options.pop("components")
    try:
        fit = estimate_soundly(likelihood_on(sample.rows, name, options))
        fit = fit.restricted(np.isfinite(fit.loglik))  # equal values have no likelihood to compare
        if np.count_nonzero(fit.ok) < 2:
            raise MleError(f"{name} can be fitted to fewer than two of them")
        statistic, df, pvalue, notes = _test(fit, fit.ok)
    except MleError as error:
        whole.notes.append(f"The groups could not be compared: {str(error).rstrip('.')}.")
        return
    apart = _apart(fit, df) if pvalue < _LEVEL else np.zeros(len(fit.n), bool)
    answers: dict[int, list[Answer]] = {}
    curves: dict[int, Cumulative | None] = {}
    if whole.answers and fit.model.support is not LABELS:
        answers = answers_by_group(fit, dict.fromkeys(keys, questions), None, None, usual=(0.5,))
        curves = _curves(fit, apart)
    members = [
        Member(
            key,
            int(fit.n[group]),
            dict(zip(fit.model.names, fit.params[:, group].tolist(), strict=True)),
            answers.get(group, []),
            bool(apart[group]),
            curves.get(group),
        )
        for group, key in keys.items()
        if fit.ok[group]
    ]
    whole.comparison = Comparison(name, statistic, df, pvalue, members, len(keys) - len(members))
    whole.notes += notes


def _test(fit: Estimates[Likelihood], groups: Mask) -> tuple[float, int, float, list[str]]:
    own = np.flatnonzero(groups)
    parts = [ModelPart(fit, own, np.arange(len(own)))]
    test = equality_test(parts, pooled_fit(parts), len(own))
    notes = test.attrs.get("notes", [])
    return float(test["statistic"]), int(test["df"]), float(test["pvalue"]), notes


def _apart(fit: Estimates[Likelihood], df: int) -> Mask:
    """The few groups that differ from the typical one, if all the others are then alike.

    A pooled fit would be pulled towards them, and make the others seem to differ too.
    """
    count, nobody = int(fit.ok.sum()), np.zeros(len(fit.n), bool)
    typical = np.median(fit.params[:, fit.ok], axis=1, keepdims=True)
    if fit.model.support is LABELS and len(typical) > 1:
        typical = typical / typical.sum()
    ratio = 2 * (fit.loglik - fit.model.loglik_at(np.where(fit.ok, typical, np.nan)))
    ratio /= 1 + np.pi / (2 * count)  # a median is itself unsure
    apart = fit.ok & (special.chdtrc(df / (count - 1), ratio) < _LEVEL / count)
    if 0 < np.count_nonzero(apart) <= min(_MOST_APART, (count - 1) // 2):
        with suppress(MleError):
            return apart if _test(fit, fit.ok & ~apart)[2] >= _LEVEL_OF_REST else nobody
    return nobody


def _curves(fit: Estimates[Likelihood], apart: Mask) -> dict[int, Cumulative | None]:
    """Of those that stand apart, and of the largest."""
    order = np.lexsort((-fit.n, ~apart))
    drawn = order[fit.ok[order]][:MAX_CURVES]
    steps = coarse_steps(fit.restricted(np.isin(np.arange(len(fit.n)), drawn)))
    last = fit.model.sample[EXTENT].high
    return {g: cumulative(*one_group(fit, g, steps), float(last[g])) for g in drawn.tolist()}
