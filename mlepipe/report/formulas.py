"""Formulas to paste into Excel, in its own parameterisation."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mlepipe.distributions.base import Distribution
from mlepipe.distributions.families import distribution_named
from mlepipe.distributions.families.categorical import Categorical
from mlepipe.distributions.mixture import Mixture
from mlepipe.distributions.shifted import Shifted
from mlepipe.distributions.zero_adjusted import ZeroAdjusted
from mlepipe.records import ColumnReport
from mlepipe.report.templates import Templates, number, templates_for
from mlepipe.tables.durations import DAY

DRAW, CDF = "Random draw", "P(X ≤ A1)"
LONGEST = 1_200  # characters; nobody can check or paste more
_MOST_STEPS = 80  # of a table in a formula
_TRIALS = 1e9
_LONGEST_TEXT = 255  # in a formula, in UTF-16 units
_LEAST_NUMBER, _GREATEST_NUMBER = 1e-300, 1e300  # Excel's range, with room for the arithmetic


def formulas(distribution: Distribution, params: Sequence[float], unit: int = 1) -> dict[str, str]:
    """`unit` is the sheet's own, in units of the fit."""
    if isinstance(distribution, Categorical):
        found = _level_formulas(distribution.labels, params)
    else:
        with np.errstate(all="ignore"):
            cdf, draw = _filled_in(distribution, params)
        if unit != 1:
            cdf, draw = cdf.replace("A1", f"(A1*{unit})"), draw and f"({draw})/{unit}"
        found = {purpose: f"={text}" for purpose, text in ((DRAW, draw), (CDF, cdf)) if text}
    return {purpose: text for purpose, text in found.items() if _length(text) <= LONGEST}


def both_ways(distribution: Distribution, params: Sequence[float]) -> Templates:
    """The probability up to A1, and the quantile at A1 if a draw is a short function of it."""
    cdf, draw = _filled_in(distribution, params)
    is_inverse = draw.count("RAND()") == 1 and not distribution.support.whole
    return Templates(cdf, draw.replace("RAND()", "A1") * is_inverse)


def distribution_of(report: ColumnReport) -> Distribution:
    assert report.family is not None
    return distribution_named(report.family, **report.options)


def add_formulas(report: ColumnReport) -> None:
    if report.family is not None:
        distribution = distribution_of(report)
        if distribution.row_size == "trials" and not report.options.get("trials"):
            return  # each row has its own
        unit = DAY if report.number_format else 1
        report.formulas = formulas(distribution, list(report.params.values()), unit)
        if (threshold := report.options.get("threshold")) is not None:
            given = f", given a value above {threshold:g}"
            report.formulas = {purpose + given: text for purpose, text in report.formulas.items()}


def _filled_in(distribution: Distribution, params: Sequence[float]) -> Templates:
    """Either formula is empty where Excel has none."""
    if isinstance(distribution, Shifted | Mixture):
        return _wrapped(distribution, params)
    if isinstance(distribution, ZeroAdjusted):
        zero, (cdf, draw) = number(params[0]), _filled_in(distribution.positive, params[1:])
        return Templates(
            cdf and f"IF(A1<0,0,{zero}+(1-{zero})*({cdf}))", draw and f"IF(RAND()<{zero},0,{draw})"
        )
    simpler, values = distribution.limit(*params) or (distribution, params)
    if distribution.is_point_mass(*params) or not all(
        np.isinf(v) or _is_in_range(v) for v in values
    ):
        return Templates("")
    given: dict[str, Any] = {"threshold": 0, **distribution.options} | dict(
        zip(simpler.names, values, strict=True)
    )
    known = {name: number(value) for name, value in given.items()}
    templates = templates_for(simpler.name, values)
    cdf, draw = (template.format_map(known | {"x": "A1", "q": "RAND()"}) for template in templates)
    if not draw and simpler.support.whole:  # Excel inverts no count distribution but the binomial
        low, high = simpler.ppf(np.array([1e-9, 1 - 1e-9]), *values)
        if high - low < _MOST_STEPS:
            steps = simpler.cdf(np.arange(low, high), *values)
            draw = f"{low - 1:.0f}+{_position(steps)}"
            place = f"MIN(INT(A1),{high:.0f})+{number(1 - low)}"
            cdf = cdf or f"IF(A1<{low:.0f},0,INDEX({_array([*steps, 1])},{place}))"
        elif high < _TRIALS / 1000:
            draw = _by_rare_trials(simpler.name).format_map(known)
    return Templates(cdf, draw)


def _by_rare_trials(family: str) -> str:
    """A Poisson count is a binomial one of very many trials, and the others have a random rate."""
    rate = "{rate}" if family.endswith("poisson") else "GAMMA.INV(RAND(),{size},{mu}/{size})"
    draw = f"BINOM.INV({_TRIALS:.0f},{rate}/{_TRIALS:.0f},RAND())"
    if family.startswith("zero_inflated_"):
        draw = f"IF(RAND()<{{zero}},0,{draw})"
    return draw * family.endswith(("poisson", "negative_binomial"))


def _wrapped(distribution: Shifted | Mixture, params: Sequence[float]) -> Templates:
    if isinstance(distribution, Shifted):
        cdf, draw = _filled_in(distribution.positive, params[:-1])
        return Templates(
            cdf.replace("A1", f"(A1{-params[-1]:+.15G})"), draw and f"{draw}{params[-1]:+.15G}"
        )
    shares, *own = distribution.apart(np.array(params))
    cdfs, draws = zip(
        *(_filled_in(distribution.component, each) for each in np.array(own).T.tolist()),
        strict=True,
    )
    cdf = "+".join(f"{share:.15G}*({each})" for share, each in zip(shares, cdfs, strict=True))
    draw = f"CHOOSE({_position(shares.cumsum()[:-1])},{','.join(draws)})"
    return Templates(f"MIN(1,{cdf})" * all(cdfs), draw * all(draws))


def _level_formulas(labels: Sequence[Hashable], shares: Sequence[float]) -> dict[str, str]:
    constants = [_constant(label) for label in labels]
    if len(labels) > _MOST_STEPS or not all(constants):
        return {}
    return {DRAW: f"=CHOOSE({_position(np.cumsum(shares[:-1]))},{','.join(constants)})"}


def _position(steps: np.ndarray) -> str:
    """From 1: the step of a cumulative distribution on which a random number falls."""
    return f"MATCH(RAND(),{_array([0, *steps])})"


def _array(shares: Sequence[float]) -> str:
    return f"{{{','.join(f'{round(share, 10):.10G}' for share in shares)}}}"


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
