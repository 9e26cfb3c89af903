"""The automatic choice as `fit` and `compare` present it."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError
from mlepipe.estimation.calls import OBSERVATION_KEYWORDS, bind
from mlepipe.estimation.nodes import sketched
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fits import Fits
from mlepipe.results.parts import Part
from mlepipe.results.verdict import judge
from mlepipe.selection import kinds
from mlepipe.selection.choice import choose_among
from mlepipe.selection.roles.alone import check_alone
from mlepipe.sources.base import Kind, Source
from mlepipe.sources.sample import Sample

_KEYWORDS = ("weights", *OBSERVATION_KEYWORDS, "as_is")


def _sample(source: Source, column: Hashable, keywords: Mapping[str, Any]) -> Sample:
    if unknown := [key for key in keywords if key not in _KEYWORDS]:
        raise TypeError(
            f"The automatic choice takes {', '.join(_KEYWORDS)}. "
            f"To use {unknown[0]}=, name a family."
        )
    return bind(source, column, keywords)[0]


def _examine(
    source: Source, column: Hashable, keywords: Mapping[str, Any]
) -> tuple[Sample, kinds.Diagnosis, list[str]]:
    """What the column is, and any advice on its neighbours. A censored one is refused."""
    sample, as_is = _sample(source, column, keywords), keywords.get("as_is", False)
    advice = [] if as_is else check_alone(sample)
    return *kinds.examine(sample, as_is), advice


def choose_fit(source: Source, column: Hashable, keywords: Mapping[str, Any]) -> DistributionFit:
    with np.errstate(all="ignore"):
        sample, diagnosis, advice = _examine(source, column, keywords)
        choice = choose_among(sample, diagnosis)
        estimates, finding = choice.require_fit(), choice.diagnosis.of(0)
        verdicts = judge(estimates)
        notes = [f"Treated as {kinds.TREATED_AS[finding.kind]}: {finding.why}."]
        notes += choice.notes(0, choice.candidates(0))
        notes += verdicts.notes(estimates.ok, True).values()
    return DistributionFit(estimates, notes + advice, verdicts.words()[0])


def comparison(source: Source, column: Hashable, keywords: Mapping[str, Any]) -> pd.DataFrame:
    with np.errstate(all="ignore"):
        choice = choose_among(*_examine(source, column, keywords)[:2], every_candidate=True)
        chosen = choice.require_fit().model.name
        table = pd.DataFrame(choice.candidates(0)).set_index("family")
    table["chosen"] = table.index == chosen
    return table[["loglik", "aic", "aicc", "bic", "delta", "status", "reason", "chosen"]]


def choose_by_group(
    whole: Source, grouped: Source, column: Hashable, keywords: Mapping[str, Any]
) -> Fits:
    """Each group's own choice. A row has the parameters of its family, and NaN for the others."""
    with np.errstate(all="ignore"):
        sample, overall, advice = _examine(whole, column, keywords)
        finding = overall.of(0)
        plain = finding in (kinds.EMPTY, kinds.FEW, kinds.CONSTANT) and sample.kind is Kind.NUMBERS
        if not finding.kind and not plain:
            raise DataError(f"Column {sample.name!r} is skipped: {finding.why}. Name a family.")
        as_read = {"ranges": sample.binding.ranges, "strays": sample.binding.strays}
        sample = sketched(_sample(grouped, column, keywords).rebound(**as_read))
        choice = choose_among(sample, diagnosis := kinds.diagnose_groups(sample, finding))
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
    ]
    groups, index = tables.groups_of(sample, diagnosis.n + diagnosis.missing)
    result = tables.as_frame(columns, groups, index)
    labelled = winners if finding.kind in kinds.LABEL_KINDS else []
    result.attrs["notes"] = [*sample.notes, *advice, *tables.shared_notes(labelled)]

    def remarks(group: int) -> list[str]:
        return [*choice.notes(group, choice.candidates(group)), *advice]

    parts = [Part(won, groups, np.arange(len(groups)), remarks) for won in winners]
    return Fits.joined(parts, result, DistributionFit, sample.name)
