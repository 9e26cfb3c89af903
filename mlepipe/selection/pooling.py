"""The rows of columns in one form, whatever their sheets said beside them, and their common fit."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mlepipe.distributions.support import REALS
from mlepipe.errors import MleError
from mlepipe.estimation.observations import Observations
from mlepipe.records import ColumnReport, Questions
from mlepipe.results import tables
from mlepipe.selection import kinds
from mlepipe.selection.candidates import Contender
from mlepipe.selection.descriptions.comparisons import compare
from mlepipe.selection.examined import Examined, diagnosis_of
from mlepipe.selection.reports import column_reports
from mlepipe.selection.roles import tallies
from mlepipe.selection.survey import Survey
from mlepipe.sources.base import Binding, Kind
from mlepipe.sources.frame import FrameSource
from mlepipe.sources.sample import Sample
from mlepipe.statistics.base import Statistic
from mlepipe.statistics.block import Block
from mlepipe.statistics.levels import LEVELS
from mlepipe.tables.role_options import BOUND_ROLES

MAX_ROWS = 20_000_000  # of one pool, which is held in memory
VALUE, MEMBER = "value", "member"
# Each role's column, and what it holds for the rows of a member that lacks it.
_NEUTRAL = {"weights": 1.0, "truncated_below": -np.inf, "truncated_above": np.inf}


@dataclass(kw_only=True)
class PoolPart(ColumnReport):
    """A column that was read for a pool, and not fitted."""

    rows: pd.DataFrame
    asked_family: str
    own_list: Sequence[Contender]


def pool_parts(survey: Survey) -> list[ColumnReport]:
    """In place of its reports. A column without rows for a pool has a plain one that says why."""
    with np.errstate(all="ignore"):
        for column, each in survey.examined():
            try:
                survey.found[column] = [_part(each)]
            except MleError as error:
                survey.found[column] = [each.unfitted("failed", str(error))]
    return survey.finished()


def _part(column: Examined) -> ColumnReport:
    report = column.unfitted(
        "fitted" if column.is_wanted else "skipped", column.diagnosis.of(0).why
    )
    column.account({0: report})
    if not report.n or (rows := _rows_of(column.sample, report.n)) is None:
        return report
    return PoolPart(
        **vars(report), rows=rows, asked_family=column.family, own_list=column.sized_list
    )


def _rows_of(sample: Sample, n: float) -> pd.DataFrame | None:
    """Labels with their counts; or the ends of each row, and any other roles. None for dates."""
    if sample.kind in (Kind.LABELS, Kind.FLAGS):
        counts = sample.rows[LEVELS].counts
        weights = [count[0] for count in (counts or {}).values()]
        labels = pd.Series(list(counts or ()), dtype=object).infer_objects()
        return pd.DataFrame({VALUE: labels, "weights": weights}) if counts else None
    if sample.kind is not Kind.NUMBERS:
        return None
    if n > MAX_ROWS and sample.binding.weights is None:
        raise MleError(f"it has more than {MAX_ROWS:,} values")
    return sample.rows[_Rows(Observations(sample.binding, REALS))]


@dataclass(frozen=True)
class _Rows(Statistic):
    observations: Observations
    is_remembered = False

    def reduce(self, block: Block) -> list[pd.DataFrame]:
        block, binding = block.counted(), self.observations.binding
        lower, upper = self.observations.seen(block)
        columns = {VALUE: lower, "weights": block.weights, "exposure": block.exposure}
        if binding.is_censored:
            columns["upper"] = upper
        if binding.is_truncated:
            columns |= zip(BOUND_ROLES, self.observations.windows(block), strict=True)
        return [pd.DataFrame({k: v for k, v in columns.items() if v is not None}, dtype=float)]

    def finish(self, state: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(state, ignore_index=True)


def _joined(members: Mapping[str, pd.DataFrame]) -> tuple[FrameSource, Binding]:
    """With the column `MEMBER`, and the plainest binding that describes all rows."""
    sizes = [len(rows) for rows in members.values()]
    if sum(sizes) > MAX_ROWS:
        raise MleError(f"a pool holds {MAX_ROWS:,} values, and this one has {sum(sizes):,}")
    if len({"exposure" in rows for rows in members.values()}) > 1:
        raise MleError("only some of them have an exposure or trials")
    if len({rows[VALUE].dtype.kind in "fiub" for rows in members.values()}) > 1:
        raise MleError("some of them hold numbers, and others text")
    flags = {rows[VALUE].dtype.kind == "b" for rows in members.values()}
    frame = pd.concat(members.values(), ignore_index=True).fillna(_NEUTRAL)
    frame[VALUE] = frame[VALUE].astype(float) if len(flags) > 1 else frame[VALUE]
    frame = frame.drop(
        columns=[c for c in _NEUTRAL if c in frame and frame[c].eq(_NEUTRAL[c]).all()]
    )
    if "upper" in frame:
        upper = frame.pop("upper").fillna(frame[VALUE])
        if ((upper == frame[VALUE]) | (upper == np.inf)).all():
            frame["event"] = upper < np.inf
        elif ((upper == frame[VALUE]) | (frame[VALUE] == -np.inf)).all():
            frame["left_censored"], frame[VALUE] = frame[VALUE] == -np.inf, upper
        else:
            frame["upper"] = upper
    binding = Binding(VALUE)._replace(**{role: role for role in frame.columns[1:]})
    frame[MEMBER] = pd.Categorical.from_codes(np.arange(len(sizes)).repeat(sizes), list(members))
    return FrameSource(frame), binding


def pooled_report(name: str, members: Mapping[str, PoolPart], questions: Questions) -> ColumnReport:
    source, binding = _joined({key: member.rows for key, member in members.items()})
    first = next(iter(members.values()))
    family = first.asked_family
    titles: dict[Hashable, Hashable] = {VALUE: name}
    with np.errstate(all="ignore"):
        sample, diagnosis = kinds.examine(Sample(source, binding, titles=titles), as_is=True)
        report = column_reports(
            sample, diagnosis_of(sample, diagnosis), family, questions, first.own_list
        )[0]
        apart = Sample(source.grouped([MEMBER]), binding, titles=titles)
        keys = tables.keys_of(apart, np.arange(apart.source.shape()[1]) < len(members))
        compare(report, apart, keys, questions, is_forced=family != "auto")
        if binding.is_censored:
            report.mean = float(tallies.rows_by_kind(sample, 1)[1][0])
            report.notes.insert(0, f"{report.n_censored:,} of the values are censored.")
    report.column, report.unit, report.number_format = name, first.unit, first.number_format
    report.n_missing = sum(each.n_missing for each in members.values())
    for trait in ("is_life", "is_maximum", "has_nondetects"):
        setattr(report, trait, any(getattr(each, trait) for each in members.values()))
    return report
