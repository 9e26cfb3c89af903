"""Formulas to paste into Excel, in its own parameterisation."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mlepipe.likelihood.excel_templates import Templates
from mlepipe.likelihood.family import Family
from mlepipe.likelihood.support import LABELS
from mlepipe.likelihood.zero_adjusted import ZeroAdjusted

DRAW, CDF = "Random draw", "P(X ≤ A1)"
_MOST_STEPS = 400  # a formula may have 8,192 characters
_LONGEST_TEXT = 255  # in a formula, in UTF-16 units
_LEAST_NUMBER, _GREATEST_NUMBER = 1e-300, 1e300  # Excel's range, with room for the arithmetic


def formulas(family: Family, group: int) -> dict[str, str]:
    if family.support is LABELS and not family.excel_cdf:
        return _level_formulas(family, group)
    cdf, draw = _filled_in(family, family.params[:, group].tolist())
    return {purpose: f"={text}" for purpose, text in ((DRAW, draw), (CDF, cdf)) if text}


def _filled_in(family: Family, params: Sequence[float]) -> Templates:
    """Either formula is empty where Excel has none."""
    if isinstance(family, ZeroAdjusted):
        zero, (cdf, draw) = _number(params[0]), _filled_in(family.positive, params[1:])
        return Templates(
            cdf and f"IF(A1<0,0,{zero}+(1-{zero})*({cdf}))", draw and f"IF(RAND()<{zero},0,{draw})"
        )
    simpler, values = family.limit(*params) or (type(family), params)
    if family.is_point_mass(*params) or not all(map(_is_in_range, values)):
        return Templates("")
    names = [parameter.name for parameter in simpler.parameters]
    known = {
        name: _number(value)
        for name, value in (*family.settings.items(), *zip(names, values, strict=True))
    }
    templates = simpler.excel_templates(*values)
    cdf, draw = (template.format(x="A1", q="RAND()", **known) for template in templates)
    if not draw and family.support.whole:  # Excel inverts no count distribution but the binomial
        low, high = family.ppf(np.array([1e-9, 1 - 1e-9]), *params)
        if high - low < _MOST_STEPS:
            draw = f"{low - 1:.0f}+{_position(family.cdf(np.arange(low, high), *params))}"
    return Templates(cdf, draw)


def _level_formulas(family: Any, group: int) -> dict[str, str]:
    labels, _, shares = family.tally()
    constants = [_constant(label) for label in labels]
    if len(labels) > _MOST_STEPS / 4 or sum(map(_length, constants)) > 4000 or not all(constants):
        return {}
    position = _position(shares[:-1, group].cumsum())
    return {DRAW: f"=CHOOSE({position},{','.join(constants)})"}


def _position(steps: np.ndarray) -> str:
    """From 1: the step of a cumulative distribution on which a random number falls."""
    return f"MATCH(RAND(),{{{','.join(f'{round(step, 10):.10G}' for step in (0, *steps))}}})"


def _constant(label: Hashable) -> str:
    """A label as a literal, or nothing if a formula cannot hold it."""
    if isinstance(label, int | float):
        return str(label).upper() if _is_in_range(label) else ""
    text = str(label)
    if not text.isprintable() or _length(text) > _LONGEST_TEXT:
        return ""
    return '"' + text.replace('"', '""') + '"'


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _is_in_range(value: float) -> bool:
    return value == 0 or _LEAST_NUMBER <= abs(value) <= _GREATEST_NUMBER


def _number(value: float) -> str:
    return f"({value:.15G})" if value < 0 else f"{value:.15G}"
