"""Formulas to paste into Excel, in its own parameterisation."""

from typing import Any

import numpy as np

from mlepipe.likelihood.family import Family
from mlepipe.likelihood.support import LABELS

DRAW, CDF = "Random draw", "P(X ≤ A1)"
_MOST_STEPS = 400  # a formula may have 8,192 characters
_LONGEST_TEXT = 255


def formulas(family: Family, group: int) -> dict[str, str]:
    params = family.params[:, group].tolist()
    if family.is_point_mass(*params):
        return {}
    if family.support is LABELS and not family.excel_cdf:
        return _level_formulas(family, group)
    simpler, values = family.limit(*params) or (family, params)
    names = [parameter.name for parameter in simpler.parameters]
    known = {
        name: _number(value)
        for name, value in (*family.settings.items(), *zip(names, values, strict=True))
    }
    found = {CDF: simpler.excel_cdf.format(x="A1", **known)}
    if simpler.excel_ppf:
        found[DRAW] = simpler.excel_ppf.format(q="RAND()", **known)
    elif family.support.whole:  # Excel inverts no count distribution but the binomial
        low, high = family.ppf(np.array([1e-9, 1 - 1e-9]), *params)
        if high - low < _MOST_STEPS:
            found[DRAW] = f"{low - 1:.0f}+{_position(family.cdf(np.arange(low, high), *params))}"
    return {purpose: f"={found[purpose]}" for purpose in (DRAW, CDF) if found.get(purpose)}


def _level_formulas(family: Any, group: int) -> dict[str, str]:
    labels, _, shares = family.tally()
    constants = [_constant(label) for label in labels]
    if len(labels) > _MOST_STEPS / 4 or sum(map(len, constants)) > 4000 or not all(constants):
        return {}
    position = _position(shares[:-1, group].cumsum())
    return {DRAW: f"=CHOOSE({position},{','.join(constants)})"}


def _position(steps: np.ndarray) -> str:
    """From 1: the step of a cumulative distribution on which a random number falls."""
    return f"MATCH(RAND(),{{{','.join(f'{round(step, 10):.10G}' for step in (0, *steps))}}})"


def _constant(label: Any) -> str:
    """A label as a literal, or nothing if a formula cannot hold it."""
    if isinstance(label, int | float):
        return str(label).upper()
    text = str(label)
    return (
        '"' + text.replace('"', '""') + '"'
        if text.isprintable() and len(text) <= _LONGEST_TEXT
        else ""
    )


def _number(value: float) -> str:
    return f"({value:.15G})" if value < 0 else f"{value:.15G}"
