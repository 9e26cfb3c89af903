"""The automatic choice as `fit`, `compare`, `fit_all` and the command present it."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mlepipe.errors import DataError, MleError
from mlepipe.estimation.calls import OBSERVATION_KEYWORDS, bind
from mlepipe.estimation.nodes import sketched
from mlepipe.records import ColumnReport
from mlepipe.results import tables
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fits import Fits, Part
from mlepipe.results.verdict import judge
from mlepipe.selection import censoring, kinds
from mlepipe.selection.censoring import durations_among
from mlepipe.selection.choice import choose_among
from mlepipe.selection.survey import Survey
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample

_KEYWORDS = ("weights", *OBSERVATION_KEYWORDS, "as_is")
_REPORT_FIELDS = (
    *("status", "reason", "family", "n", "n_missing", "mean", "params", "se"),
    *("loglik", "aic", "bic", "verdict", "notes"),
)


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
    """What the column is, and any advice on censoring. A plainly censored duration is refused."""
    sample = _sample(source, column, keywords)
    sample, diagnosis = kinds.examine(sample, keywords.get("as_is", False))
    if sample.binding.is_censored:
        return sample, diagnosis, []
    columns, kind_of = list(source.columns), {column: diagnosis.of(0).kind}
    for marker in censoring.markers_among(columns):
        with suppress(MleError):  # a column that cannot be read marks nothing
            kind_of[marker] = kinds.diagnose(Sample(source, Binding(marker)), [marker]).of(0).kind
    # Other durations only matter in that they keep a mere neighbour from being taken for one.
    kind_of = dict.fromkeys(durations_among(columns, {}), "positive") | kind_of
    plain, advice = censoring.warnings(columns, kind_of, {}, set()).get(column, (False, ""))
    if plain:
        raise DataError(f"Column {column!r} is skipped: it is {advice}, or name a family.")
    return sample, diagnosis, [advice] if advice else []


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


def column_table(source: Source, weights: Any, event: Any) -> pd.DataFrame:
    columns = list(source.columns)
    if weights is not None and not isinstance(weights, Hashable):
        source, weights = source.with_values("weights", weights)
    if event is not None and not isinstance(event, Hashable | Mapping):
        source, event = source.with_values("event", event)
    events = dict(event) if isinstance(event, Mapping) else _censored_by(source, event, weights)
    for column in (weights, *events, *events.values()):
        if column is not None:
            source.kind(column)  # an unknown name is the caller's error, not a column's
    roles = {weights: "the weights", **dict.fromkeys(events.values(), "the event marker")}
    roles.pop(None, None)
    survey = Survey(source, events=events, weights=weights, detailed=False)
    reports = survey.reports([column for column in dict.fromkeys(columns) if column not in roles])
    found = {report.column: report for report in reports}
    rows = [found.get(c) or ColumnReport(c, "skipped", f"it holds {roles[c]}") for c in columns]
    for report in reports:
        if report.column in events and report.status == "fitted":
            report.notes.append(f"Censored where {events[report.column]!r} is false.")
    return pd.DataFrame(
        [[getattr(report, name) for name in _REPORT_FIELDS] for report in rows],
        pd.Index(columns, name="column", tupleize_cols=False),
        list(_REPORT_FIELDS),
    )


def _censored_by(source: Source, event: Hashable, weights: Hashable) -> dict[Hashable, Hashable]:
    """One event column applies to the columns named like durations, or else to all numbers."""
    if event is None:
        return {}
    others = [column for column in source.columns if column not in (event, weights)]
    numbers = [column for column in others if source.kind(column) is Kind.NUMBERS]
    return dict.fromkeys(durations_among(numbers, {}) or numbers, event)


def report_columns(
    data: pd.DataFrame | Source,
    *,
    names: Mapping[Hashable, Hashable] | None = None,
    families: Mapping[Hashable, str] | None = None,
    events: Mapping[Hashable, Any] | None = None,
    by: Hashable = None,
) -> list[ColumnReport]:
    """All that the results sheet says of each column, or of each group of it.

    `names` gives the columns' headers, `families` the user's own choices, and `events` each
    censored column's marker. A column that cannot be fitted gets a report that says why.
    """
    source = FrameSource(data) if isinstance(data, pd.DataFrame) else data
    survey = Survey(source, names or {}, families or {}, events or {}, by=by)
    return survey.reports([column for column in source.columns if by is None or column != by])
