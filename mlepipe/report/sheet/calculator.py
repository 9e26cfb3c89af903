"""For each fit, a value's probability and a probability's value, in live formulas.

The formulas hold the fit's parameters as numbers, and refer to nothing but cells of this sheet.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.distributions.base import Distribution
from mlepipe.records import Answer
from mlepipe.report import formulas
from mlepipe.report.findings import Finding
from mlepipe.report.sheet.layout import ACROSS, add_alert, add_heading, lead, left, right
from mlepipe.report.sheet.stamp import SHARE_PROMPT, VALUE_PROMPT, Typed, TypedKey
from mlepipe.report.templates import number
from mlepipe.report.wording import estimate_of
from mlepipe.tables.durations import DAY
from mlepipe.xlsx.draft import Cell, Draft, storable
from mlepipe.xlsx.letters import column_letters
from mlepipe.xlsx.looks import Look, look_with_places

MAX_CALCULATORS = 200
_SHARE = 0.95  # until another is typed
_SEARCH_ROWS = 4  # of halvings, each in a cell
_NEWER_FUNCTION = re.compile(r"\b[A-Z]+(?:\.[A-Z]+)+\(")  # files spell these with a prefix


class _Fit(NamedTuple):
    distribution: Distribution
    params: list[float]
    points: dict[object, Answer]
    cdf: str  # of A1


def add_calculators(
    draft: Draft, findings: Sequence[Finding], typed: Mapping[TypedKey, Typed]
) -> None:
    fits = [finding for finding in findings if formulas.CDF in finding.report.formulas]
    fits = [finding for finding in fits if _points(finding).keys() >= {0.1, 0.5, 0.9, 0.995}]
    if not fits:
        return
    remark = "Type in the yellow cells. A run with --in-place keeps what you typed."
    has_times = any(finding.report.number_format for finding in fits)
    add_heading(
        draft, "Calculator", remark + " Type a time with its hours, as 0:04:30." * has_times
    )
    shares = right("Value", "At or below", "Above")
    draft.add(*left("Column", "Family", ""), *shares, *left(""), *right("Share", "Its point"))
    seen: Counter[str] = Counter()
    for finding in fits[:MAX_CALCULATORS]:
        label = " ".join(str(storable(finding.label) or "").split())
        seen[label] += 1
        own = (typed.get((label, prompt, seen[label])) for prompt in (VALUE_PROMPT, SHARE_PROMPT))
        with np.errstate(all="ignore"):
            _add_row(draft, finding, *own)
    if len(fits) > MAX_CALCULATORS:
        add_alert(draft, f"Only {MAX_CALCULATORS} of {len(fits):,} fits have a calculator.")


def _points(finding: Finding) -> dict[object, Answer]:
    """Those that a number can hold. A fit to labels, or above a threshold, lacks some."""
    each = (answer for answer in finding.report.answers if answer.question == "quantile")
    return {answer.at: answer for answer in each if abs(answer.estimate) < 1e290}


def _add_row(draft: Draft, finding: Finding, value: Typed | None, share: Typed | None) -> None:
    report, row = finding.report, len(draft.rows) + 1
    distribution, params = formulas.distribution_of(report), list(report.params.values())
    cdf, ppf = formulas.both_ways(distribution, params)
    fit = _Fit(distribution, params, _points(finding), cdf)
    unit = DAY if report.number_format else 1  # how many of the fit's units make one of the sheet's
    usual = fit.points[0.9]
    places = 0 if unit > 1 else estimate_of(usual).places_of(usual.estimate)
    value = value or Typed(round(usual.estimate, places) / unit)
    share = share or Typed(_SHARE)
    below = above = point = math.nan
    if isinstance(x := storable(value.value), float):
        below = float(fit.distribution.cdf(x * unit, *fit.params))
        above = 1 - below
    if isinstance(q := storable(share.value), float) and 0 < q < 1:
        point = float(fit.distribution.ppf(np.array(q), *fit.params))
    scaled = f"D{row}" if unit == 1 else f"(D{row}*{unit})"
    is_share = f"AND(N(H{row})>0,N(H{row})<1)"
    inverse, search = ppf.replace("A1", f"H{row}"), list[Cell]()
    if not inverse:
        inverse, search = _search(fit, row, point)
    look = Look.HOURS if unit > 1 else look_with_places(usual.estimate, places + 1)
    look = Look.WHOLE if fit.distribution.support.whole and unit == 1 else look
    inverse = inverse if unit == 1 else f"({inverse})/{unit}"
    draft.add(
        *lead(finding),
        Cell(VALUE_PROMPT, Look.PROMPT),
        Cell(value.value, Look.HOURS_INPUT if unit > 1 else Look.INPUT, formula=value.formula),
        _live(below, Look.FINE_PERCENT, f'IF(ISNUMBER(D{row}),{fit.cdf.replace("A1", scaled)},"")'),
        _live(above, Look.FINE_PERCENT, f'IF(ISNUMBER(E{row}),1-E{row},"")'),
        Cell(SHARE_PROMPT, Look.PROMPT),
        Cell(share.value, Look.PERCENT_INPUT, formula=share.formula),
        _live(point / unit, look, f'IF({is_share},{inverse},"")'),
    )
    for start in range(0, len(search), ACROSS - 1):
        draft.add(Cell(None), *search[start : start + ACROSS - 1], height=13, folded=True)


def _search(fit: _Fit, row: int, point: float) -> tuple[str, list[Cell]]:
    """Bisection in the folded rows below, where Excel has no inverse; and the formula of its end.

    It halves a logarithm, or else an inverse hyperbolic sine, so that it reaches far tails.
    """
    support = fit.distribution.support
    points = {q: answer.estimate for q, answer in fit.points.items()}
    is_log = support.lower == 0 and not support.whole and points[0.995] > 0
    middle = points[0.5] or points[0.995] if is_log else points[0.5]
    spread = points[0.9] - points[0.1] or 1.0
    x, last, step, cells = middle, number(middle), 32.0 if is_log else 12.0, []
    for place in range(_SEARCH_ROWS * (ACROSS - 1)):
        way = f"IF({fit.cdf.replace('A1', last)}<N(H{row}),1,-1)*{number(step)}"
        change = step if x < point else -step
        if is_log:
            x, formula = x * math.exp(change), f"{last}*EXP({way})"
        else:
            x = middle + spread * math.sinh(math.asinh((x - middle) / spread) + change)
            position = f"ASINH(({last}-{number(middle)})/{number(spread)})"
            formula = f"{number(middle)}+{number(spread)}*SINH({position}+{way})"
        cells.append(_live(x, Look.GENERAL, formula))
        below, column = divmod(place, ACROSS - 1)
        last, step = f"{column_letters(column + 1)}{row + 1 + below}", step / 2
    if support.has_atom:
        return f"IF(H{row}<={number(fit.params[0])},0,{last})", cells
    return f"ROUND({last},0)" if support.whole else last, cells


def _live(value: float, look: Look, formula: str) -> Cell:
    # Programs differ in how they save TRUE, and the checksum reads a formula's numbers.
    saved = _NEWER_FUNCTION.sub(r"_xlfn.\g<0>", formula).replace("TRUE", "1").replace("FALSE", "0")
    return Cell(value, look, formula=saved)
