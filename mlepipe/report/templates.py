"""Each family's Excel formulas, in Excel's own parameterisation.

A formula must hold for any number in {x}. Excel gives #NUM! for an overflow anywhere in it, and for
an argument outside the support. So beyond the support, and so far into a tail that a double cannot
tell the difference, a formula gives 0 or 1 itself.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special


class Templates(NamedTuple):
    cdf: str  # in {x} and the parameters
    ppf: str = ""  # in {q}, which stands once, and the parameters


def templates_for(family: str, params: Sequence[float]) -> Templates:
    """Empty for a family that has none."""
    found = _TEMPLATES.get(family, Templates(""))
    return found if isinstance(found, Templates) else found(*params)


def number(value: float) -> str:
    return f"({value:.15G})" if value < 0 else f"{value:.15G}"


def _bounded(zero_if: str, one_if: str, between: str) -> str:
    return f"IF({zero_if},0,IF({one_if},1,{between}))"


def _within_scales(most: str, near: str) -> str:
    """`near` holds up to `most` scales from the location."""
    return f"IF(ABS({{x}}-{{loc}})/{most}>{{scale}},IF({{x}}<{{loc}},0,1),{near})"


def _constant(value: str) -> Templates:
    """For a distribution that has only one value."""
    return Templates(f"IF({{x}}<{value},0,1)", value)


def _counts(mean: str, cdf: str = "{}") -> Templates:
    """A Poisson's CDF, perhaps inside another."""
    poisson = f"POISSON.DIST(INT({{x}}),{mean},TRUE)"
    return Templates(_bounded("{x}<0", f"{{x}}/2>{mean}+50", cdf.replace("{}", poisson)))


def _binomial(p: float) -> Templates:
    if not 0 < p < 1:
        return _constant("{trials}" if p else "0")
    cdf = _bounded("{x}<0", "{x}>={trials}", "BINOM.DIST(INT({x}),{trials},{p},TRUE)")
    return Templates(cdf, "BINOM.INV({trials},{p},{q})")


def _geometric(p: float) -> Templates:
    log = "LN(1-{p})" if p > 1e-6 else "(-{p}*(1+{p}/2))"  # 1-p would lose a small p's digits
    cdf = _bounded("{x}<0", "{x}/40>1/{p}", f"1-EXP((INT({{x}})+1)*{log})")
    return Templates(cdf, f"INT(LN(1-{{q}})/{log})")


def _negative_binomial(mu: float, size: float) -> Templates:
    """NEGBINOM.DIST would truncate the size. The smaller share keeps its digits."""
    if size > 1e9 * mu:  # as good as a Poisson, and beyond the precision of BETA.DIST
        return _counts("{mu}")
    cdf = "BETA.DIST({size}/({size}+{mu}),{size},INT({x})+1,TRUE)"
    if size > mu:
        cdf = "1-BETA.DIST({mu}/({size}+{mu}),INT({x})+1,{size},TRUE)"
    return Templates(_bounded("{x}<0", "{x}/2>{mu}+50*(1+{mu}/{size})", cdf))


_GUMBEL = Templates(
    _within_scales("700", "EXP(-EXP(({loc}-{x})/{scale}))"), "{loc}-{scale}*LN(-LN({q}))"
)


def _gev(loc: float, scale: float, shape: float) -> Templates:
    if abs(shape) < 1e-8:  # Excel has no log1p, so here the Gumbel is the more exact
        return _GUMBEL
    cdf = _within_scales(
        "1E+300",
        "IF({shape}*(({x}-{loc})/{scale})<=-1,IF({x}<{loc},0,1),"
        "EXP(-EXP(MIN(700,-LN(1+{shape}*(({x}-{loc})/{scale}))/{shape}))))",
    )
    return Templates(cdf, "{loc}+{scale}*((-LN({q}))^(-{shape})-1)/{shape}")


def _inverse_gaussian(mu: float, shape: float) -> Templates:
    """The CDF is Φ(a) + exp(2 shape / mu) Φ(−b), whose factors overflow on a narrow column.

    Their product is φ(a) times Mills' ratio of b. There b is over 20, so a short series serves.
    """
    a, b = (f"SQRT({{shape}}/{{x}})*({{x}}/{{mu}}{sign}1)" for sign in "-+")
    product = f"EXP(2*{{shape}}/{{mu}})*NORM.S.DIST(-{b},TRUE)"
    if shape > 100 * mu:
        series = "{{1,-1,3,-15,105,-945}}"  # of 1/b, 1/b³, …, as an array in a template
        product = f"NORM.S.DIST({a},FALSE)*SERIESSUM({b},-1,-2,{series})"
    far_below, far_above = "{x}<MIN({mu}/2,{shape}/6000)", "{x}/2>{mu}*MAX(1,200*{mu}/{shape})"
    return Templates(_bounded(far_below, far_above, f"NORM.S.DIST({a},TRUE)+{product}"))


def _burr(shape1: float, shape2: float, scale: float) -> Templates:
    z = "{shape1}*(LN({x})-LN({scale}))"
    hazard = f"{{shape2}}*(MAX({z},0)+LN(1+EXP(-MIN(700,ABS({z})))))"
    draw = "{scale}*((1-{q})^(-1/{shape2})-1)^(1/{shape1})" if shape2 > 0.06 else ""  # overflows
    return Templates(f"IF({{x}}<=0,0,1-EXP(-MIN(700,{hazard})))", draw)


_NEARLY_NORMAL = 5e-4  # in Prentice's q: a gamma's cube root is normal, to the formulas' precision


def _nearly_normal(z: str, q: float, square: float, cube: float) -> str:
    """The CDF from a cubic in z for the normal score."""
    z = f"MAX(-40,MIN(40,{z}))"
    cubic = f"{z}*(1+{z}*({number(square * q)}+{z}*{number(cube * q * q)}))"
    return f"NORM.S.DIST({number(q / 3)}+{cubic},TRUE)"


def _gamma_over_mean(q: float) -> str:
    """A draw of q² G, which rises with the random number if q is positive, and else falls."""
    if abs(q) < _NEARLY_NORMAL:
        return f"({number(1 - q * q / 9)}+{number(q / 3)}*NORM.S.INV({{q}}))^3"
    return f"GAMMA.INV({'{q}' if q > 0 else '1-{q}'},{number(q**-2)},{number(q * q)})"


def _generalized_gamma(mu: float, sigma: float, q: float) -> Templates:
    w = "(LN({x})-{mu})/{sigma}"
    if abs(q) < 1e-8:
        return _LOGNORMAL
    k, log_g = number(q**-2), f"({number(q)}*{w}+{number(-2 * np.log(abs(q)))})"
    power = f"EXP(MAX(-700,{k}*{log_g}-{number(special.gammaln(1 + q**-2))}))"
    gamma = f"GAMMA.DIST(EXP(MIN({log_g},{number(np.log(2 * q**-2 + 100))})),{k},1,TRUE)"
    cdf = f"{'1-' * (q < 0)}IF({log_g}<-40,{power},{gamma})"
    cdf = _nearly_normal(w, q, 1 / 6, 1 / 54) if abs(q) < _NEARLY_NORMAL else cdf
    log_draw = f"LN({_gamma_over_mean(q)})"
    if abs(q) > 2:  # G would underflow
        log_draw = f"(LN(GAMMA.INV({{q}},1+{k},{number(q * q)}))+LN(RAND())/{k})"
    return Templates(f"IF({{x}}<=0,0,{cdf})", f"EXP({{mu}}+{number(sigma / q)}*{log_draw})")


def _pearson3(mu: float, sigma: float, skew: float) -> Templates:
    q, z = skew / 2, "({x}-{mu})/{sigma}"
    if abs(q) < 1e-8:
        return _NORMAL
    k = number(q**-2)
    g = f"MAX(0,MIN({k}+{z}/{number(q)},2*{k}+100))"
    cdf = f"{'1-' * (q < 0)}GAMMA.DIST({g},{k},1,TRUE)"
    cdf = _nearly_normal(z, q, -1 / 3, 5 / 27) if abs(q) < _NEARLY_NORMAL else cdf
    cdf = _within_scales("1E+9", cdf).replace("{loc}", "{mu}").replace("{scale}", "{sigma}")
    return Templates(cdf, f"{{mu}}+{number(sigma / q)}*({_gamma_over_mean(q)}-1)")


def _log_pearson3(*params: float) -> Templates:
    cdf, draw = _pearson3(*params)
    return Templates(f"IF({{x}}<=0,0,{cdf.replace('{x}', 'LOG10({x})')})", f"10^({draw})")


def _generalized_pareto(scale: float, shape: float) -> Templates:
    z = "(({x}-{threshold})/{scale})"
    hazard, excess = f"LN(1+{{shape}}*{z})/{{shape}}", "((1-{q})^(-{shape})-1)/{shape}"
    if abs(shape) < 1e-8:
        hazard, excess = z, "-LN(1-{q})"
    cdf = f"IF({{shape}}*{z}<=-1,1,1-EXP(-MIN(700,{hazard})))"
    cdf = _bounded("{x}<={threshold}", "({x}-{threshold})/1E+300>{scale}", cdf)
    return Templates(cdf, f"{{threshold}}+{{scale}}*{excess}")


def _skew_normal(loc: float, scale: float, shape: float) -> Templates:
    """Owen's T by Gauss's rule, and beyond a shape of ±1 by his reciprocity."""
    z, angle = "({x}-{loc})/{scale}", np.arctan(shape)
    normal = f"NORM.S.DIST({z},TRUE)"
    half, whole = number(np.sin(angle)), number(np.cos(angle))
    draw = f"{{loc}}+{{scale}}*({half}*ABS(NORM.S.INV({{q}}))+{whole}*NORM.S.INV(RAND()))"
    if np.isinf(shape):
        cdf = f"MAX(0,2*{normal}-1)" if shape > 0 else f"MIN(1,2*{normal})"
        return Templates(_within_scales("40", cdf), draw)
    steep, (nodes, weights) = max(abs(shape), 1), np.polynomial.legendre.leggauss(8)
    reach = shape / steep**2
    stretch = 1 + (reach * (nodes + 1) / 2) ** 2
    factors, rates = (
        "{{" + ",".join(f"{each:.12G}" for each in values) + "}}"
        for values in (weights * reach / (2 * np.pi * stretch), -stretch / 2)
    )
    owen = f"SUMPRODUCT({factors},EXP(MIN(600,SUMSQ({number(steep)}*{z}))*{rates}))"
    cdf = f"{normal}-{owen}"
    if steep > 1:
        cdf = f"{int(shape < 0)}+NORM.S.DIST({{shape}}*{z},TRUE)*(2*{normal}-1)+{owen}"
    return Templates(_within_scales("40", f"MAX(0,MIN(1,{cdf}))"), draw)


def _pert(a: float, mode: float, b: float) -> Templates:
    share = (mode - a) / (b - a)
    shapes = f"{number(1 + 4 * share)},{number(5 - 4 * share)}"
    cdf = _bounded("{x}<={a}", "{x}>={b}", f"BETA.DIST(({{x}}-{{a}})/({{b}}-{{a}}),{shapes},TRUE)")
    return Templates(cdf, f"{{a}}+({{b}}-{{a}})*BETA.INV({{q}},{shapes})")


def _zero_inflated_negative_binomial(zero: float, mu: float, size: float) -> Templates:
    return Templates(f"IF({{x}}<0,0,{{zero}}+(1-{{zero}})*{_negative_binomial(mu, size).cdf})")


_NORMAL = Templates("NORM.DIST({x},{mu},{sigma},TRUE)", "NORM.INV({q},{mu},{sigma})")
_LOGNORMAL = Templates(
    "IF({x}<=0,0,LOGNORM.DIST({x},{mu},{sigma},TRUE))", "LOGNORM.INV({q},{mu},{sigma})"
)
_TEMPLATES: dict[str, Templates | Callable[..., Templates]] = {
    "bernoulli": Templates("IF({x}<0,0,IF({x}<1,1-{p},1))", "IF({q}>1-{p},1,0)"),
    "beta": Templates(
        _bounded("{x}<=0", "{x}>=1", "BETA.DIST({x},{alpha},{beta},TRUE)"),
        "BETA.INV({q},{alpha},{beta})",
    ),
    "binomial": _binomial,
    "burr": _burr,
    "exponential": Templates(
        _bounded("{x}<=0", "{x}/40>1/{rate}", "EXPON.DIST({x},{rate},TRUE)"), "-LN(1-{q})/{rate}"
    ),
    "gamma": Templates(
        _bounded("{x}<=0", "{x}/(2*{shape}+100)>{scale}", "GAMMA.DIST({x},{shape},{scale},TRUE)"),
        "GAMMA.INV({q},{shape},{scale})",
    ),
    "generalized_gamma": _generalized_gamma,
    "generalized_pareto": _generalized_pareto,
    "geometric": _geometric,
    "gev": _gev,
    "gumbel": _GUMBEL,
    "gumbel_min": Templates(
        _within_scales("700", "1-EXP(-EXP(({x}-{loc})/{scale}))"), "{loc}+{scale}*LN(-LN(1-{q}))"
    ),
    "inverse_gaussian": _inverse_gaussian,
    "johnson_su": Templates(
        _within_scales("1E+150", "NORM.S.DIST({gamma}+{delta}*ASINH(({x}-{loc})/{scale}),TRUE)"),
        "{loc}+{scale}*SINH((NORM.S.INV({q})-{gamma})/{delta})",
    ),
    "laplace": Templates(
        _within_scales(
            "700", "IF({x}<{loc},EXP(({x}-{loc})/{scale})/2,1-EXP(({loc}-{x})/{scale})/2)"
        ),
        "{loc}+{scale}*LN({q}/RAND())",
    ),
    "logistic": Templates(
        _within_scales("700", "1/(1+EXP(({loc}-{x})/{scale}))"), "{loc}+{scale}*LN(1/(1-{q})-1)"
    ),
    "loglogistic": Templates(
        "IF({x}<=0,0,1/(1+EXP(MIN(700,{shape}*(LN({scale})-LN({x}))))))",
        "{scale}*(1/(1-{q})-1)^(1/{shape})",
    ),
    "log_pearson3": _log_pearson3,
    "lognormal": _LOGNORMAL,
    "negative_binomial": _negative_binomial,
    "normal": _NORMAL,
    "pareto": Templates(
        "IF({x}<={scale},0,1-EXP({shape}*(LN({scale})-LN({x}))))", "{scale}*(1-{q})^(-1/{shape})"
    ),
    "pearson3": _pearson3,
    "pert": _pert,
    "poisson": lambda rate: _counts("{rate}") if rate else _constant("0"),
    "skew_normal": _skew_normal,
    "student_t": Templates(
        _within_scales(
            # T.DIST would truncate df. Each form would lose digits where the other is used.
            "1E+150",
            "IF(ABS({x}-{loc})<5*{scale},"
            "0.5+SIGN({x}-{loc})*BETA.DIST(Z2/({df}+Z2),0.5,{df}/2,TRUE)/2,"
            "ABS(IF({x}<{loc},0,1)-BETA.DIST({df}/({df}+Z2),{df}/2,0.5,TRUE)/2))",
        ).replace("Z2", "SUMSQ(({x}-{loc})/{scale})"),  # in LibreOffice, ^2 fails on underflow
        "{loc}+{scale}*NORM.S.INV({q})/SQRT(GAMMA.INV(RAND(),{df}/2,2/{df}))",
    ),
    "triangular": Templates(
        _bounded(
            "{x}<={a}",
            "{x}>={b}",
            "IF({x}<{mode},({x}-{a})/({b}-{a})*(({x}-{a})/({mode}-{a})),"
            "1-({b}-{x})/({b}-{a})*(({b}-{x})/({b}-{mode})))",
        ),
        "{mode}+({a}+({b}-{a})*{q}-{mode})*SQRT(RAND())",
    ),
    "uniform": Templates(
        _bounded("{x}<={a}", "{x}>={b}", "({x}-{a})/({b}-{a})"), "{a}+({b}-{a})*{q}"
    ),
    "weibull": Templates(
        _bounded(
            "{x}<=0", "{shape}*(LN({x})-LN({scale}))>4", "WEIBULL.DIST({x},{shape},{scale},TRUE)"
        ),
        "{scale}*(-LN(1-{q}))^(1/{shape})",
    ),
    "zero_inflated_negative_binomial": _zero_inflated_negative_binomial,
    "zero_inflated_poisson": _counts("{rate}", "{zero}+(1-{zero})*{}"),
}
