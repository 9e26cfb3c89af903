"""What the automatic choice says about one column, as plain data.

It stands apart, so that a process which only prints these need not load the engine.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from math import inf, nan
from typing import Literal, NamedTuple

Status = Literal["fitted", "skipped", "failed"]
FLAG_ROLES = ("event", "left_censored")  # the roles of columns that mark censoring


class Candidate(NamedTuple):
    """One family that was considered; `delta` is its AICc above the lowest."""

    family: str
    status: Status
    reason: str
    loglik: float = nan
    aic: float = nan
    aicc: float = nan
    bic: float = nan
    delta: float = nan


class Specification(NamedTuple):
    """What a sheet gives beside a column's values. NaN stands for what it does not give."""

    lower: float = nan
    upper: float = nan
    nominal: float = nan

    @property
    def limits(self) -> tuple[float, float] | None:
        """Infinite where one is not given; None without either."""
        ends = max(-inf, self.lower), min(inf, self.upper)  # NaN wins no comparison
        return None if ends == (-inf, inf) else ends


class Questions(NamedTuple):
    """What is asked of a column, beyond what every column answers."""

    quantiles: tuple[float, ...] = ()
    above: tuple[float, ...] = ()
    below: tuple[float, ...] = ()
    spec: tuple[float, float] | None = None  # an end that is not given is infinite


Topic = Literal["mean", "quantile", "tail_mean", "above", "below", "ppk", "out_of_spec"]


class Answer(NamedTuple):
    """With its 95% interval. `observed` is NaN where the data does not say."""

    question: Topic
    at: float | tuple[float, float] | None
    estimate: float
    lower: float
    upper: float
    observed: float = nan
    is_asked: bool = False
    is_beyond: bool = False  # it rests on the family's shape where there are no values
    upper_limit: float = nan  # one-sided, for the mean of values with non-detects


class Rival(NamedTuple):
    """A family that fits about as well, and its answers to what was asked."""

    family: str
    delta: float  # its AICc above that of the family in use
    answers: list[Answer]
    disagrees: list[bool]  # for each answer


class Histogram(NamedTuple):
    """Observed and expected counts in at most 30 bars."""

    labels: list[str]
    observed: list[float]
    expected: list[float]
    is_ordered: bool = True


class Path(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]


class Cumulative(NamedTuple):
    """The share up to each value."""

    observed: Path
    fitted: Path
    is_stepped: bool  # else the data says nothing between its points
    is_log: bool
    condition: str = ""  # "given a value over 500"


class PaperPlot(NamedTuple):
    """A probability plot. Each y is a height on the paper."""

    paper: str
    is_log: bool
    points: Path
    fitted: Path
    band: tuple[Path, Path]  # each point's 95% range, if the fit were the truth
    ticks: list[tuple[float, str]]


Picture = Histogram | Cumulative | PaperPlot


class Member(NamedTuple):
    """One of the groups that are compared."""

    key: Hashable
    n: int
    params: dict[str, float]
    answers: list[Answer]
    differs: bool = False  # it is one of a few that stand apart from all the others
    curve: Cumulative | None = None


class Comparison(NamedTuple):
    """The likelihood-ratio test that groups share one member of the family."""

    family: str
    statistic: float
    df: int
    pvalue: float
    members: list[Member]
    n_unfitted: int = 0  # groups that the family could not be fitted to


@dataclass
class ColumnReport:
    """One column, or one group of it. Figures that do not exist are NaN or empty."""

    column: Hashable
    status: Status
    reason: str = ""
    group: Hashable = None
    n: int = 0
    n_missing: int = 0
    mean: float = nan  # of the exact values with their weights, also for a skipped column
    treated_as: str = ""  # "counts"
    why: str = ""  # "whole numbers, 0 or more, with a median of 3"
    n_censored: int = 0
    understood: str = ""  # "12 failed, 58 still running, going by 'F/S'."; the first note too
    spec: Specification | None = None
    unit: str = ""  # "seconds" for durations, of which a spreadsheet's own unit is the day
    number_format: str = ""  # for durations, as the sheet shows them: "mm:ss" or "[h]:mm:ss"
    family: str | None = None
    options: dict[str, object] = field(default_factory=dict)  # of its distribution
    params: dict[str, float] = field(default_factory=dict)
    se: dict[str, float] = field(default_factory=dict)
    loglik: float = nan
    aic: float = nan
    bic: float = nan
    notes: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    verdict: str = ""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)  # 95%
    sentence: str = ""  # what its answers do not say
    answers: list[Answer] = field(default_factory=list)
    rivals: list[Rival] = field(default_factory=list)
    is_life: bool = False  # its values are times to failure
    is_maximum: bool = False  # its name says that each value is the greatest of a period
    has_nondetects: bool = False  # some values lie below a limit, and no others are censored
    # Few columns are drawn, so this waits to be called. It holds on to the rows.
    pictures: Callable[[], Sequence[Picture]] | None = None
    whole: "ColumnReport | None" = None  # of a group: all the rows of its column
    comparison: Comparison | None = None  # of such a whole, or of a pool
    # Purpose ("Random draw", "P(X ≤ A1)") to an Excel formula, "=" included.
    formulas: dict[str, str] = field(default_factory=dict)
