"""The automatic choice as `fit` and `compare` present it."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, RangesFound
from mlepipe.estimation.calls import OBSERVATION_KEYWORDS, bind
from mlepipe.estimation.estimates import Estimates
from mlepipe.estimation.nodes import leaving_out, sketched
from mlepipe.estimation.screening import require_numbers
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fits import Fits
from mlepipe.results.parts import ModelPart
from mlepipe.results.verdict import WORDS
from mlepipe.selection import kinds
from mlepipe.selection.candidates import contenders_from
from mlepipe.selection.contest import choose_among
from mlepipe.selection.remarks import notes_by_group, rival_estimates
from mlepipe.selection.roles.alone import check_alone
from mlepipe.selection.subgroups import Subgroups, wants_explaining
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.sample import Sample
from mlepipe.statistics.extent import EXTENT

_KEYWORDS = ("weights", *OBSERVATION_KEYWORDS, "families", "as_is")


def _sample(source: Source, column: Hashable, keywords: Mapping[str, Any]) -> Sample:
    if unknown := [key for key in keywords if key not in _KEYWORDS]:
        raise TypeError(
            f"The automatic choice takes {', '.join(_KEYWORDS)}. "
            f"To use {unknown[0]}=, name a family."
        )
    return bind(source, column, keywords)[0]


def _examine(
    source: Source, column: Hashable, keywords: Mapping[str, Any], split: Sample | None = None
) -> tuple[Sample, kinds.Diagnosis]:
    """What the column is. One that a neighbour censors, or may, is refused.

    `split` is the same column by group. A stream is then read once, for the sketch of that.
    """
    sample, as_is = _sample(source, column, keywords), keywords.get("as_is", False)
    if not as_is:
        check_alone(sample)
    if split is not None and split.can_reread and not source.in_memory:
        with suppress(RangesFound):
            if (sketch := sketched(split)).is_sketched:
                sample = sketch.pooled(np.arange(len(sketch[EXTENT].n)))
    sample, diagnosis = kinds.examine(sample, as_is)
    if keywords.get("families") is not None:
        require_numbers(sample, "a list of families")
        diagnosis = kinds.diagnose_groups(sample, kinds.POSITIVE)  # as amounts, whatever they seem
    return sample, diagnosis


def choose_fit(source: Source, column: Hashable, keywords: Mapping[str, Any]) -> DistributionFit:
    own_list = contenders_from(keywords.get("families"))
    with np.errstate(all="ignore"):
        sample, diagnosis = _examine(source, column, keywords)
        choice = choose_among(sample, diagnosis, own_list=own_list)
        estimates = choice.require_fit()
        notes = [f"Treated as {choice.treated_as(0)}: {diagnosis.of(0).why}."]
        notes += notes_by_group(choice)[0]
        verdict = WORDS[choice.verdicts()[0]]
        if wants_explaining(estimates.model.name, verdict):
            notes += Subgroups(source).notes(sample.binding, {}, in_python=True)
    return DistributionFit(estimates, notes, verdict, rival_estimates(choice))


def comparison(source: Source, column: Hashable, keywords: Mapping[str, Any]) -> pd.DataFrame:
    if "by" in keywords:
        raise TypeError(
            "compare() ranks the families of one sample, and takes no by=. Call it on one group's "
            f"rows, or use fit({column!r}, by=...) for each group's choice."
        )
    own_list = contenders_from(keywords.get("families"))
    with np.errstate(all="ignore"):
        sample, diagnosis = _examine(source, column, keywords)
        choice = choose_among(sample, diagnosis, every_candidate=True, own_list=own_list)
        chosen = choice.require_fit().model.name
        table = pd.DataFrame(choice.candidates(0)).set_index("family")
    table["chosen"] = table.index == chosen
    return table[["loglik", "aic", "aicc", "bic", "delta", "status", "reason", "chosen"]]


def choose_by_group(
    whole: Source, grouped: Source, column: Hashable, keywords: Mapping[str, Any]
) -> Fits:
    """Each group's own choice. A row has the parameters of its family, and NaN for the others."""
    own_list = contenders_from(keywords.get("families"))
    with np.errstate(all="ignore"):
        split = _sample(grouped, column, keywords)
        sample, overall = _examine(whole, column, keywords, split)
        finding = overall.of(0)
        plain = finding in (kinds.EMPTY, kinds.FEW, kinds.CONSTANT) and sample.kind is Kind.NUMBERS
        if not finding.kind and not plain:
            raise DataError(f"Column {sample.name!r} is skipped: {finding.why}. Name a family.")
        ranges, strays = sample.binding.ranges, sample.binding.strays
        sample = split.rebound(ranges=ranges, zeros_are_exact=sample.binding.zeros_are_exact)
        if strays and not (sample.can_reread and grouped.in_memory):
            sample = leaving_out(sketched(sample), strays)
        else:
            sample = sketched(sample.rebound(strays=strays))
        diagnosis = kinds.diagnose_groups(sample, finding)
        choice = choose_among(sample, diagnosis, own_list=own_list)
        notes, tied = notes_by_group(choice), rival_estimates(choice)
        winners, censored = choice.winners(), kinds.censored_rows(sample, diagnosis)
        estimates: dict[str, np.ndarray] = {}
        errors: dict[str, np.ndarray] = {}
        figures = dict.fromkeys(["loglik", "aic", "bic"], np.full(len(diagnosis.n), np.nan))
        for won in winners:
            for table, names, values in (
                (estimates, won.model.names, won.params),
                (errors, [f"{name}_se" for name in won.model.names], won.se),
                (figures, list(figures), won.criteria().values()),
            ):
                for name, value in zip(names, values, strict=True):
                    table[name] = np.where(won.ok, value, table.get(name, np.nan))
    status = np.where(choice.winner >= 0, 0, np.where(diagnosis.has_kind(""), 1, 2))
    reasons = ["", *(finding.why for finding in diagnosis.findings)]
    which = np.where(status == 1, diagnosis.which + 1, 0)
    for group in np.flatnonzero(status == 2).tolist():
        which[group] = len(reasons)
        reasons.append(choice.status(group)[1])
    columns = [
        (
            "family",
            tables.Texts([*(e.estimates.model.name for e in choice.entries), None], choice.winner),
        ),
        *tables.count_columns(sample, diagnosis.n, diagnosis.missing, censored),
        *(estimates | errors | figures).items(),
        ("status", tables.Texts(["fitted", "skipped", "failed"], status)),
        ("reason", tables.Texts(reasons, which)),
        ("verdict", tables.Texts(list(WORDS), verdicts := choice.verdicts())),
        ("notes", _notes_column(winners, notes, len(status))),
    ]
    groups, index = tables.groups_of(sample, diagnosis.n + diagnosis.missing)
    result = tables.as_frame(columns, groups, index)
    labelled = winners if finding.kind in kinds.LABEL_KINDS else []
    result.attrs["notes"] = [*sample.notes, *tables.shared_notes(labelled)]

    def remarks(group: int) -> list[str]:
        return notes.get(group, [])

    def known(group: int) -> dict[str, Any]:
        own = [each.of_group(group) for each in tied if each.ok[group]]
        return {"verdict": WORDS[verdicts[group]], "rivals": own}

    parts = [
        ModelPart(won, groups, np.arange(len(groups)), remarks, known, tied) for won in winners
    ]
    return Fits(parts, index, name=sample.name, table=result)


def _notes_column(
    winners: Sequence[Estimates], notes: Mapping[int, list[str]], size: int
) -> np.ndarray:
    """A list for each group. What holds for all of them alike stands in the table's `attrs`."""
    column = np.fromiter((list(notes.get(group, ())) for group in range(size)), object, size)
    for won in winners:
        for groups, text in won.remarks():
            for group in np.flatnonzero(groups & won.ok) if np.ndim(groups) else ():
                column[group].append(text)
    return column
